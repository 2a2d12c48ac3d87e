"""A Bayesian bootstrap of a policy's outcomes, whose cost does not grow with the rows.

Units (rows, or groups) are dealt into at most `BUNDLES` bundles, and each draw gives every bundle an
exponential weight. All policies on a set share those weights, so their differences are paired. Half a
pseudo-row in each confusion cell makes the cells Dirichlet(counts + 1/2), which keeps an interval honest
when one rare, expensive cell decides the money.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, is_ones, is_repeated, sum_by
from reportgen.stats.budget import Acted, Margin
from reportgen.stats.intervals import by_unit

DRAWS = 2000
BUNDLES = 2000


class Outcomes(NamedTuple):
    """Totals over a set. Element 0 of each array is the observed value; the rest are the draws."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    gain: Floats
    idle_cost: Floats


class Plan(NamedTuple):
    """A policy to resample. `sides` holds True if it could act on a new row, and False if it could leave one."""

    # Seeds the pseudo-rows, which must be independent between models.
    name: str
    acted: Acted
    sides: set[bool]
    margin: Margin | None = None


@lru_cache(maxsize=1)
def _bundle_weights(seed: int) -> Floats:
    """The first column counts every bundle once, and so gives the observed value."""
    weights = np.random.default_rng([seed, 1]).standard_exponential((BUNDLES, 1 + DRAWS))
    weights[:, 0] = 1
    return weights


def release_weights() -> None:
    """They are kept for the next audit unless a caller needs their 32 MB back."""
    _bundle_weights.cache_clear()


@lru_cache(maxsize=256)
def _pseudo_rows(seed: int, name: str) -> Floats:
    """By class and side. None are observed."""
    mass = np.random.default_rng([seed, 2, crc32(name.encode())]).standard_gamma(0.5, (2, 2, 1 + DRAWS))
    mass[:, :, 0] = 0
    return mass


def mean_cost(cost: Floats, possible: Floats, weight: Floats, unit: Ints, seed: int, name: str) -> Floats:
    """The observed mean, then its draws, with a share of a pseudo-row at each of the `possible` costs."""
    bundles = np.array([sum_by(unit % BUNDLES, column) for column in (cost * weight, weight)])
    total, size = (bundles @ _bundle_weights(seed)[: bundles.shape[1]])[:, 1:]
    rng = np.random.default_rng([seed, 2, crc32(name.encode())])
    # Half a row each, as in a two-by-two table, but never more than four rows in all.
    mass = rng.standard_gamma(min(0.5, 4 / len(possible)), (len(possible), DRAWS)) * weight.sum() / (unit.max() + 1)
    return np.append(np.average(cost, weights=weight), (total + possible @ mass) / (size + mass.sum(axis=0)))


@dataclass(frozen=True)
class Resampler:
    """A pair of anything is for the negatives, then the positives."""

    label: Bools
    weight: Floats
    group: Ints | None
    bundle: Ints
    # What acting on a typical row earns over leaving it, and what leaving it costs.
    gain: tuple[float, float]
    idle_cost: tuple[float, float]
    seed: int
    # The same two amounts on each row, where they differ within a class.
    amounts: tuple[OfRows, OfRows] | None = None
    # Whether every draw keeps each class's share of the weight.
    fixed_shares: bool = False
    # The share that these rows have of all that compete for the budget.
    budget_share: float = 1.0

    def outcomes(self, plans: Sequence[Plan]) -> list[Outcomes]:
        everyone = self._bundled(None)
        # One product serves every plan, because its cost is mostly that of reading the weights.
        tables = [everyone, *([self._bundled(self.amounts[1])] if self.amounts else [])]
        places = [[self._place(each, tables) for each in self._columns(plan)] for plan in plans]
        weights = _bundle_weights(self.seed)[: everyone.shape[1]]
        drawn = (np.vstack(tables) @ weights).reshape(len(tables), 2, -1)
        drawn[:, :, 0] = np.sum(tables, axis=2)
        if self.fixed_shares:
            drawn *= np.divide(drawn[0, :, :1], drawn[0], out=np.zeros_like(drawn[0]), where=drawn[0] > 0)
        idle_cost = drawn[1].sum(axis=0) if self.amounts else np.dot(self.idle_cost, drawn[0])
        return [
            self._outcomes(plan, drawn[0], idle_cost, *(drawn[place] * factor for place, factor in columns))
            for plan, columns in zip(plans, places, strict=True)
        ]

    def _columns(self, plan: Plan) -> list[OfRows | None]:
        """What to total: the actions, those of them that a budget limits, and their gain."""
        acted, amounts = plan.acted, self.amounts
        gain = amounts and (lambda rows: acted(rows) * amounts[0](rows))
        return [acted, plan.margin.limited if plan.margin else None, gain]

    def _place(self, values: OfRows | None, tables: list[Floats]) -> tuple[int, float]:
        """Which of the tables, times what, gives these totals."""
        if values is None:
            return 0, 0.0
        if isinstance(values, Acted) and is_repeated(values.code):
            return 0, float(values.fraction[values.code[0]])
        tables.append(self._bundled(values))
        return len(tables) - 1, 1.0

    @cached_property
    def _cell(self) -> Ints:
        cell: Ints = 2 * self.bundle + self.label
        return cell

    @cached_property
    def _cells(self) -> int:
        return 2 * int(self.bundle.max()) + 2

    def _bundled(self, values: OfRows | None) -> Floats:
        totals, plain = np.zeros(self._cells), is_ones(self.weight)
        for rows in blocks(len(self.label)):
            each = self.weight[rows] if values is None else values(rows) if plain else values(rows) * self.weight[rows]
            totals += np.bincount(self._cell[rows], each, self._cells)
        return np.ascontiguousarray(totals.reshape(-1, 2).T)

    @cached_property
    def _unit_weights(self) -> Floats:
        """The weight of a typical row or group."""
        if self.group is None and is_ones(self.weight):
            return np.ones(2)
        classes = (self.weight * rows if rows.any() else self.weight for rows in (~self.label, self.label))
        return np.array([units.sum() / np.count_nonzero(units) for units in (by_unit(w, self.group) for w in classes)])

    def _outcomes(
        self, plan: Plan, everyone: Floats, idle_cost: Floats, acted: Floats, limited: Floats, gains: Floats
    ) -> Outcomes:
        # One action for all, at a stated prevalence and fixed costs, leaves nothing to chance.
        is_known = self.fixed_shares and len(plan.sides) == 1 and not self.amounts
        possible = np.array([False in plan.sides, True in plan.sides])[:, None] & (not is_known)
        left_too, acted_too = (
            _pseudo_rows(self.seed, plan.name) * possible * self._unit_weights[:, None, None]
        ).swapaxes(0, 1)
        (fp, tp), (tn, fn) = acted + acted_too, everyone - acted + left_too
        gain = np.dot(self.gain, acted_too) + (gains.sum(axis=0) if self.amounts else np.dot(self.gain, acted))
        draws = np.array([tp, fp, fn, tn, gain, idle_cost + np.dot(self.idle_cost, left_too + acted_too)])
        if plan.margin is not None:
            spent = (acted if plan.margin.limited is None else limited).sum(axis=0) + acted_too.sum(axis=0)
            self._redo_cut(draws, plan.margin, spent)
        draws[:4] = np.maximum(draws[:4], 0)
        draws[:, 1:] *= everyone[:, 0].sum() / draws[:4, 1:].sum(axis=0)
        return Outcomes(*draws)

    def _redo_cut(self, draws: Floats, margin: Margin, spent: Floats) -> None:
        """Bring each draw back to its budget, by adding or dropping rows like those around the cut."""
        size, share, weight = draws[:4].sum(axis=0), self.budget_share, self.weight[margin.near]
        if not len(weight):
            return
        unspent = (spent[0] / size[0] * size - spent)[1:]
        # Rows without labels move the cut too. Another draw's noise stands in for theirs.
        unspent = share * unspent + np.sqrt(share * (1 - share)) * np.roll(unspent, 1)
        positive = float(np.average(self.label[margin.near], weights=weight))
        gain = (
            np.average(self.amounts[0](margin.near), weights=weight)
            if self.amounts
            else np.dot(self.gain, [1 - positive, positive])
        )
        draws[:, 1:] += np.outer([positive, 1 - positive, -positive, positive - 1, gain, 0], unspent)
        # A draw cannot drop more rows of a class than it acted on: the rest come from the other class.
        swap = np.minimum(draws[1], 0) - np.minimum(draws[0], 0)
        draws += np.outer([1, -1, -1, 1, self.gain[1] - self.gain[0], 0], swap)
