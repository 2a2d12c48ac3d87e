"""A Bayesian bootstrap (Rubin 1981) of a policy's outcomes, whose cost does not grow with the rows.

1. Units (rows, or groups) are dealt into at most `BUNDLES` bundles, and each quantity is summed by bundle: T[b].
2. Draw d gives bundle b a weight G[b, d] ~ Exponential(1), so its total is sum over b of T[b] * G[b, d].
   All policies on a set share G, so their differences are paired.
3. Each confusion cell gains a pseudo-row of mass Gamma(1/2). That makes the cells Dirichlet(counts + 1/2), which
   keeps an interval honest when one rare, expensive cell decides the money.
4. Where a budget binds, the draw is brought back to the budget (see `recut`).
5. The draw is scaled to the observed total weight.

The last axis of a drawn array holds the observed value, then the draws. An axis of classes is (negative, positive).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, is_ones, is_stored_once, sum_by
from reportgen.stats.budget import Acted, Margin
from reportgen.stats.recut import CELLS, Front, MarginalRow, exact_cut, recut

DRAWS = 2000
BUNDLES = 2000


class Outcomes(NamedTuple):
    """Totals over a set. Element 0 of each array is the observed value; the rest are the draws."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    # What the policy earns over acting on nobody, and what acting on nobody costs.
    gain: Floats
    idle_cost: Floats
    # The weight that is sent to review. `gain` is after its price.
    reviewed: Floats


class Plan(NamedTuple):
    """A policy to resample. `sides` holds True if it could act on a new row, and False if it could leave one."""

    # Seeds the pseudo-rows, which must be independent between models.
    name: str
    acted: Acted
    sides: set[bool]
    margin: Margin | None = None
    # For a policy that picks rows at random: the share that it picks, which is the share of a pseudo-row too.
    at_random: float | None = None
    # Given where so few rows decide the cut that every draw must find its own.
    queue: Front | None = None
    # The part of each row that a person decides. `acted` then counts what that person acts on too.
    reviewed: Acted | None = None


class _Totals(NamedTuple):
    """By class and draw: the actions, those of them that a budget limits, their gain, and the reviews."""

    acted: Floats
    limited: Floats
    gains: Floats
    reviewed: Floats


class _Source(NamedTuple):
    """Where a quantity's totals are found: they are `factor` times those of the table with this index."""

    table: int
    factor: float


@lru_cache(maxsize=1)
def _bundle_weights(seed: int) -> Floats:
    """G[bundle, draw]. The first column counts every bundle once, and so gives the observed value."""
    weights = np.random.default_rng([seed, 1]).standard_exponential((BUNDLES, 1 + DRAWS))
    weights[:, 0] = 1
    return weights


def release_weights() -> None:
    """Free the bundle weights' 32 MB, which are otherwise kept for the next audit."""
    _bundle_weights.cache_clear()


def _pseudo_row_generator(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, 2, crc32(name.encode())])


@lru_cache(maxsize=256)
def _pseudo_rows(seed: int, name: str) -> Floats:
    """mass[class, acted on, draw] ~ Gamma(1/2). The observed value has none."""
    mass = _pseudo_row_generator(seed, name).standard_gamma(0.5, (2, 2, 1 + DRAWS))
    mass[:, :, 0] = 0
    return mass


def mean_cost(cost: Floats, possible: Floats, weight: Floats, unit: Ints, seed: int, name: str) -> Floats:
    """The observed mean cost, then its draws, with a pseudo-row at each of the `possible` costs.

    draw = (drawn total cost + sum(possible * mass)) / (drawn total weight + sum(mass))
    """
    bundle = unit % BUNDLES
    tables = np.array([sum_by(bundle, cost * weight), sum_by(bundle, weight)])
    drawn = tables @ _bundle_weights(seed)[: tables.shape[1]]
    total_cost, total_weight = drawn[:, 1:]

    # Half a row each, as in a two-by-two table, but never more than four rows in all.
    rows_each = min(0.5, 4 / len(possible))
    pseudo_rows = _pseudo_row_generator(seed, name).standard_gamma(rows_each, (len(possible), DRAWS))
    mass = pseudo_rows * weight.mean()

    draws = (total_cost + possible @ mass) / (total_weight + mass.sum(axis=0))
    return np.append(np.average(cost, weights=weight), draws)


@dataclass(frozen=True)
class Resampler:
    """The rows of one set, ready to resample any policy on."""

    label: Bools
    weight: Floats
    bundle: Ints
    # By class: what acting on a typical row earns over leaving it, and what leaving it costs.
    gain: tuple[float, float]
    idle_cost: tuple[float, float]
    seed: int
    # Each row's own gain and its own idle cost, where they differ within a class.
    amounts: tuple[OfRows, OfRows] | None = None
    # Whether every draw keeps each class's share of the weight.
    fixed_shares: bool = False
    # The share that these rows have of all that compete for the budget.
    budget_share: float = 1.0
    review_price: float = 0.0

    def outcomes(self, plans: Sequence[Plan]) -> list[Outcomes]:
        """Each plan's observed outcomes and their draws."""
        # Table 0 is the weight of all rows. With per-row amounts, table 1 is their idle cost.
        tables = [self._bundled(None)]
        if self.amounts:
            _, idle_cost_of = self.amounts
            tables.append(self._bundled(idle_cost_of))
        sources_by_plan = []
        for plan in plans:
            sources_by_plan.append([self._add_table(values, tables) for values in self._quantities(plan)])

        drawn = self._draw(tables)
        everyone = drawn[0]
        idle_cost = drawn[1].sum(axis=0) if self.amounts else np.dot(self.idle_cost, everyone)

        outcomes = []
        for plan, sources in zip(plans, sources_by_plan, strict=True):
            totals = _Totals(*(drawn[source.table] * source.factor for source in sources))
            outcomes.append(self._outcomes(plan, everyone, idle_cost, totals))
        return outcomes

    def _quantities(self, plan: Plan) -> list[OfRows | None]:
        """What gives each of the `_Totals`. None where one is not needed."""
        limited = plan.margin.limited if plan.margin else None
        if self.amounts is None:
            return [plan.acted, limited, None, plan.reviewed]
        gain_of, _ = self.amounts
        return [plan.acted, limited, lambda rows: plan.acted(rows) * gain_of(rows), plan.reviewed]

    def _add_table(self, values: OfRows | None, tables: list[Floats]) -> _Source:
        """Append the table of `values`, unless it is known to be a multiple of the table of all rows."""
        if values is None:
            return _Source(table=0, factor=0.0)
        if isinstance(values, Acted) and is_stored_once(values.code):
            return _Source(table=0, factor=float(values.fraction[values.code[0]]))
        tables.append(self._bundled(values))
        return _Source(table=len(tables) - 1, factor=1.0)

    def _bundled(self, values: OfRows | None) -> Floats:
        """Step 1: T[class, bundle] = sum(value * weight), or the sum of the weights if there are no values."""
        totals = np.zeros(self._slots)
        for rows in blocks(len(self.label)):
            if values is None:
                terms = self.weight[rows]
            elif self._unweighted:
                terms = values(rows)
            else:
                terms = values(rows) * self.weight[rows]
            totals += np.bincount(self._slot[rows], terms, self._slots)
        return np.ascontiguousarray(totals.reshape(-1, 2).T)

    def _draw(self, tables: list[Floats]) -> Floats:
        """Step 2: drawn[table, class, draw] = sum over b of T[table, class, b] * G[b, draw]."""
        bundles = tables[0].shape[1]
        # One product serves every plan, because its cost is mostly that of reading the weights.
        products = np.vstack(tables) @ _bundle_weights(self.seed)[:bundles]
        drawn: Floats = products.reshape(len(tables), 2, -1)
        drawn[:, :, 0] = np.sum(tables, axis=2)
        if self.fixed_shares:
            class_weight = drawn[0]
            observed = class_weight[:, :1]
            drawn *= np.divide(observed, class_weight, out=np.zeros_like(class_weight), where=class_weight > 0)
        return drawn

    def _pseudo_weights(self, plan: Plan) -> tuple[Floats, Floats]:
        """Step 3: the weight of the pseudo-rows that the plan leaves, and of those it acts on, by class and draw."""
        mass = _pseudo_rows(self.seed, plan.name) * self._row_weights[:, None, None]
        treats_all_alike = len(plan.sides) == 1 or plan.at_random is not None
        # At a stated prevalence and fixed costs, that leaves nothing to chance.
        if treats_all_alike and self.fixed_shares and not self.amounts:
            mass = np.zeros_like(mass)
        if plan.at_random is not None:
            return mass[:, 1] * (1 - plan.at_random), mass[:, 1] * plan.at_random
        return mass[:, 0] * (False in plan.sides), mass[:, 1] * (True in plan.sides)

    def _outcomes(self, plan: Plan, everyone: Floats, idle_cost: Floats, totals: _Totals) -> Outcomes:
        """Steps 3 to 5. `idle_cost` is by draw, and `everyone` by class and draw."""
        acted, limited, gains, by_class = totals
        reviewed = by_class.sum(axis=0)
        pseudo_left, pseudo_acted = self._pseudo_weights(plan)
        if plan.queue is not None:
            total = (everyone + pseudo_left + pseudo_acted).sum(axis=0)
            acted, gains, pseudo_acted = self._cut_exactly(plan.queue, acted, gains, pseudo_acted, total)
        fp, tp = acted + pseudo_acted
        tn, fn = everyone - acted + pseudo_left
        real_gain = gains.sum(axis=0) if self.amounts else np.dot(self.gain, acted)
        gain = np.dot(self.gain, pseudo_acted) + real_gain - self.review_price * reviewed
        pseudo_idle_cost = np.dot(self.idle_cost, pseudo_left + pseudo_acted)
        draws = np.array([tp, fp, fn, tn, gain, idle_cost + pseudo_idle_cost, reviewed])

        if plan.queue is None and plan.margin is not None and (marginal := self._marginal_row(plan.margin)) is not None:
            budgeted = acted if plan.margin.limited is None else limited
            spent = budgeted.sum(axis=0) + pseudo_acted.sum(axis=0)
            recut(draws, spent, marginal, self.gain, self.budget_share)

        draws[CELLS] = np.maximum(draws[CELLS], 0)
        observed_weight = everyone[:, 0].sum()
        draws[:, 1:] *= observed_weight / draws[CELLS, 1:].sum(axis=0)
        return Outcomes(*draws)

    def _cut_exactly(
        self, front: Front, acted: Floats, gains: Floats, pseudo_acted: Floats, total: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Step 4, row by row. The observed values in `acted` and `gains` stay as they are."""
        label = self.label[front.rows]
        drawn_weight = self.weight[front.rows, None] * _bundle_weights(self.seed)[self.bundle[front.rows]]
        if self.fixed_shares:
            drawn_weight *= self._class_factors[label.astype(np.intp)]
        taken, pseudo_share = exact_cut(front, drawn_weight, pseudo_acted.sum(axis=0), total)
        by_class = np.array([~label, label], np.float64)
        drawn_acted = by_class @ taken
        drawn_acted[:, 0] = acted[:, 0]
        if self.amounts:
            gain_of, _ = self.amounts
            drawn_gains = (by_class * gain_of(front.rows)) @ taken
            drawn_gains[:, 0] = gains[:, 0]
            gains = drawn_gains
        return drawn_acted, gains, pseudo_acted * pseudo_share

    @cached_property
    def _class_factors(self) -> Floats:
        """By class and draw: what brings the class back to its observed weight."""
        table = self._bundled(None)
        drawn = table @ _bundle_weights(self.seed)[: table.shape[1]]
        factors: Floats = np.divide(drawn[:, :1], drawn, out=np.zeros_like(drawn), where=drawn > 0)
        return factors

    def _marginal_row(self, margin: Margin) -> MarginalRow | None:
        """The average of the rows around the budget's cut, if there are any."""
        weight = self.weight[margin.near]
        if len(weight) == 0:
            return None
        positive = float(np.average(self.label[margin.near], weights=weight))
        if self.amounts is None:
            return MarginalRow(positive, float(np.dot(self.gain, [1 - positive, positive])))
        gain_of, _ = self.amounts
        return MarginalRow(positive, float(np.average(gain_of(margin.near), weights=weight)))

    @cached_property
    def _unweighted(self) -> bool:
        return is_ones(self.weight)

    @cached_property
    def _slot(self) -> Ints:
        """Each row's place in a flat table of bundles by class."""
        slot: Ints = 2 * self.bundle + self.label
        return slot

    @cached_property
    def _slots(self) -> int:
        return 2 * int(self.bundle.max()) + 2

    @cached_property
    def _row_weights(self) -> Floats:
        """By class, the mean weight of a row, which is what a pseudo-row weighs.

        With groups too: a pseudo-row as heavy as a group would drown the evidence of a few large ones.
        """
        if self._unweighted:
            return np.ones(2)
        # A class with no rows borrows the weights of the other.
        return np.array([self.weight[rows if rows.any() else ~rows].mean() for rows in (~self.label, self.label)])
