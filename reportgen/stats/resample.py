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

from reportgen.stats.arrays import Floats, Ints, sum_by
from reportgen.stats.bundles import Plan, Tables, common_fraction
from reportgen.stats.recut import CELLS, Front, exact_cut, recut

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


class _Totals(NamedTuple):
    """By class and draw: the actions, those of them that a budget limits, their gain, and the reviews."""

    acted: Floats
    limited: Floats
    gains: Floats
    reviewed: Floats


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


def bundles_of_clusters(cluster: Ints) -> Ints:
    """They count down from the last bundle, so that they are drawn apart from the groups, which count up."""
    return BUNDLES - 1 - cluster % BUNDLES


def in_every_way(draws: Sequence[Floats]) -> Floats:
    """Draws that vary as much as those by group and those by cluster together."""
    first, *others = draws
    return first + sum(each - each[..., :1] for each in others) if others else first


def cost_tables(cost: Floats, weight: Floats, unit: Ints) -> Floats:
    """The cost and the weight, by bundle."""
    bundle = unit % BUNDLES
    return np.array([sum_by(bundle, cost * weight), sum_by(bundle, weight)])


def mean_cost(tables: Floats, possible: Floats, rows: int, seed: int, name: str) -> Floats:
    """From `cost_tables`: the observed mean cost, then its draws, with a pseudo-row at each of the `possible` costs.

    draw = (drawn total cost + sum(possible * mass)) / (drawn total weight + sum(mass))
    """
    observed_cost, observed_weight = tables.sum(axis=1)
    drawn = tables @ _bundle_weights(seed)[: tables.shape[1]]
    total_cost, total_weight = drawn[:, 1:]
    # Half a row each, as in a two-by-two table, but never more than four rows in all.
    rows_each = min(0.5, 4 / len(possible))
    pseudo_rows = _pseudo_row_generator(seed, name).standard_gamma(rows_each, (len(possible), DRAWS))
    mass = pseudo_rows * (observed_weight / rows)
    draws = (total_cost + possible @ mass) / (total_weight + mass.sum(axis=0))
    return np.append(observed_cost / observed_weight, draws)


@dataclass(frozen=True)
class Resampler:
    """One set's totals, ready to resample any policy on."""

    # From `Bundles.of_everyone`.
    everyone: Tables
    # The number of rows of each class.
    rows: tuple[int, int]
    # By class: what acting on a typical row earns over leaving it, and what leaving it costs.
    gain: tuple[float, float]
    idle_cost: tuple[float, float]
    seed: int
    # Whether every draw keeps each class's share of the weight.
    fixed_shares: bool = False
    # The share that these rows have of all that compete for the budget.
    budget_share: float = 1.0
    review_price: float = 0.0

    def outcomes(self, plans: Sequence[Plan], tables: Sequence[Tables]) -> list[Outcomes]:
        """Each plan's observed outcomes and their draws, from its tables of `Bundles.of_plan`."""
        drawn = iter(self._draw([table for each in (self.everyone, *tables) for table in each.values()]))
        everyone = next(drawn)
        idle_cost = next(drawn).sum(axis=0) if self._has_amounts else np.dot(self.idle_cost, everyone)
        outcomes = []
        for plan, own_tables in zip(plans, tables, strict=True):
            totals = {name: everyone * (common_fraction(values) or 0) for name, values in plan.quantities.items()}
            totals |= {"gains": 0 * everyone} | {name: next(drawn) for name in own_tables}
            outcomes.append(self._outcomes(plan, everyone, idle_cost, _Totals(**totals)))
        return outcomes

    @property
    def _has_amounts(self) -> bool:
        return "idle_cost" in self.everyone

    @cached_property
    def _row_weights(self) -> Floats:
        """By class, the mean weight of a row, which is what a pseudo-row weighs.

        With groups too: a pseudo-row as heavy as a group would drown the evidence of a few large ones.
        """
        means: Floats = self.everyone["weight"].sum(axis=1) / np.maximum(self.rows, 1)
        # A class with no rows borrows the weights of the other.
        return np.where(means > 0, means, means.max())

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
        mass = _pseudo_rows(self.seed, plan.name + plan.variant) * self._row_weights[:, None, None]
        treats_all_alike = len(plan.sides) == 1 or plan.at_random is not None
        # At a stated prevalence and fixed costs, that leaves nothing to chance.
        if treats_all_alike and self.fixed_shares and not self._has_amounts:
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
        real_gain = gains.sum(axis=0) if self._has_amounts else np.dot(self.gain, acted)
        gain = np.dot(self.gain, pseudo_acted) + real_gain - self.review_price * reviewed
        pseudo_idle_cost = np.dot(self.idle_cost, pseudo_left + pseudo_acted)
        draws = np.array([tp, fp, fn, tn, gain, idle_cost + pseudo_idle_cost, reviewed])

        if plan.queue is None and plan.marginal is not None:
            budgeted = acted if plan.limited is None else limited
            spent = budgeted.sum(axis=0) + pseudo_acted.sum(axis=0)
            recut(draws, spent, plan.marginal, self.gain, self.budget_share)

        draws[CELLS] = np.maximum(draws[CELLS], 0)
        observed_weight = everyone[:, 0].sum()
        draws[:, 1:] *= observed_weight / draws[CELLS, 1:].sum(axis=0)
        return Outcomes(*draws)

    def _cut_exactly(
        self, front: Front, acted: Floats, gains: Floats, pseudo_acted: Floats, total: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Step 4, row by row. The observed values in `acted` and `gains` stay as they are."""
        label = front.label
        drawn_weight = front.weight[:, None] * _bundle_weights(self.seed)[front.bundle]
        if self.fixed_shares:
            drawn_weight *= self._class_factors[label.astype(np.intp)]
        taken, pseudo_share = exact_cut(front, drawn_weight, pseudo_acted.sum(axis=0), total)
        by_class = np.array([~label, label], np.float64)
        drawn_acted = by_class @ taken
        drawn_acted[:, 0] = acted[:, 0]
        if self._has_amounts:
            drawn_gains = (by_class * front.gain) @ taken
            drawn_gains[:, 0] = gains[:, 0]
            gains = drawn_gains
        return drawn_acted, gains, pseudo_acted * pseudo_share

    @cached_property
    def _class_factors(self) -> Floats:
        """By class and draw: what brings the class back to its observed weight."""
        table = self.everyone["weight"]
        drawn = table @ _bundle_weights(self.seed)[: table.shape[1]]
        factors: Floats = np.divide(drawn[:, :1], drawn, out=np.zeros_like(drawn), where=drawn > 0)
        return factors
