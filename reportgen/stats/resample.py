"""A Bayesian bootstrap of a policy's outcomes, whose cost does not grow with the rows.

Units (rows, or groups) are dealt into at most `BUNDLES` bundles, and each draw gives every bundle an
exponential weight. All policies on a set share those weights, so their differences are paired. Half a
pseudo-row in each confusion cell makes the cells Dirichlet(counts + 1/2), which keeps an interval honest
when one rare, expensive cell decides the money.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, sum_by
from reportgen.stats.budget import Margin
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


@lru_cache(maxsize=1)
def _bundle_weights(seed: int) -> Floats:
    return np.random.default_rng([seed, 1]).standard_exponential((BUNDLES, DRAWS))


def _totals(columns: list[Floats], unit: Ints, seed: int) -> Floats:
    """Each column's total in each draw."""
    bundle = unit % BUNDLES
    totals = np.array([sum_by(bundle, column) for column in columns])
    return totals @ _bundle_weights(seed)[: totals.shape[1]]


def mean_cost(cost: Floats, possible: Floats, weight: Floats, unit: Ints, seed: int, name: str) -> Floats:
    """The observed mean, then its draws, with a share of a pseudo-row at each of the `possible` costs."""
    total, size = _totals([cost * weight, weight], unit, seed)
    rng = np.random.default_rng([seed, 2, crc32(name.encode())])
    # Half a row each, as in a two-by-two table, but never more than four rows in all.
    mass = rng.standard_gamma(min(0.5, 4 / len(possible)), (len(possible), DRAWS)) * weight.sum() / (unit.max() + 1)
    return np.append(np.average(cost, weights=weight), (total + possible @ mass) / (size + mass.sum(axis=0)))


@dataclass(frozen=True)
class Resampler:
    """`gain` is what acting on a row earns over leaving it, and `idle_cost` what leaving it costs."""

    label: Bools
    weight: Floats
    gain: Floats
    idle_cost: Floats
    group: Ints | None
    # Each row's unit, numbered from 0 in random order.
    unit: Ints
    # The (gain, idle cost) of a typical positive and a typical negative, for the pseudo-rows.
    typical: tuple[tuple[float, float], tuple[float, float]]
    seed: int
    # Whether every draw keeps each class's share of the weight.
    fixed_shares: bool = False

    def outcomes(self, acted: Floats, name: str, margin: Margin | None, *, sides: set[bool]) -> Outcomes:
        """Resample the policy that acts on the fraction `acted` of each row.

        `sides` holds True if the policy could act on a new row and False if it could leave one. `name`
        seeds the pseudo-rows, which must be independent between policies.
        """
        columns = _contributions(self.label, acted, self.gain, self.idle_cost)
        observed = np.array([(column * self.weight).sum() for column in columns])
        draws = self._draw(columns)
        added_actions = self._add_pseudo_rows(draws, name, sides)
        if margin is not None:
            self._redo_cut(draws, acted, margin, added_actions)
        draws[:4] = np.maximum(draws[:4], 0)
        draws *= self.weight.sum() / draws[:4].sum(axis=0)
        return Outcomes(*np.column_stack([observed, draws]))

    def _draw(self, columns: list[Floats]) -> Floats:
        if not self.fixed_shares:
            return _totals([column * self.weight for column in columns], self.unit, self.seed)
        draws = np.zeros((len(columns), DRAWS))
        for weight in (self.weight * self.label, self.weight * ~self.label):
            totals = _totals([weight, *(column * weight for column in columns)], self.unit, self.seed)
            draws += totals[1:] * weight.sum() / totals[0]
        return draws

    def _add_pseudo_rows(self, draws: Floats, name: str, sides: set[bool]) -> Floats:
        """Returns the weight that they add to the actions taken."""
        rng = np.random.default_rng([self.seed, 2, crc32(name.encode())])
        added_actions = np.zeros(DRAWS)
        for positive, (gain, idle_cost) in zip([True, False], self.typical, strict=True):
            rows = self.label == positive
            units = by_unit(self.weight * rows if rows.any() else self.weight, self.group)
            unit_weight = units.sum() / np.count_nonzero(units)
            for acts in sorted(sides):
                mass = rng.standard_gamma(0.5, DRAWS) * unit_weight
                row = _contributions(
                    np.array([positive]), np.array([float(acts)]), np.array([gain]), np.array([idle_cost])
                )
                draws += np.array(row) * mass
                added_actions += mass * acts
        return added_actions

    def _redo_cut(self, draws: Floats, acted: Floats, margin: Margin, added_actions: Floats) -> None:
        """Bring each draw back to its budget, by adding or dropping rows like those around the cut."""
        limited = acted * margin.binding
        allowed = np.average(limited, weights=self.weight) * draws[:4].sum(axis=0)
        unspent = allowed - self._draw([limited])[0] - added_actions
        near = self.weight * margin.near
        positive, gain = np.average(self.label, weights=near), np.average(self.gain, weights=near)
        draws += np.outer([positive, 1 - positive, -positive, positive - 1, gain, 0], unspent)
        # A draw cannot drop more rows of a class than it acted on: the rest come from the other class.
        swap = np.minimum(draws[1], 0) - np.minimum(draws[0], 0)
        draws += np.outer([1, -1, -1, 1, self.typical[0][0] - self.typical[1][0], 0], swap)


def _contributions(label: Bools, acted: Floats, gain: Floats, idle_cost: Floats) -> list[Floats]:
    """What one unit of weight on each row adds to each field of `Outcomes`."""
    left = 1 - acted
    return [acted * label, acted * ~label, left * label, left * ~label, acted * gain, idle_cost]
