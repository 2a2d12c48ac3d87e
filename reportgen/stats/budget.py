"""Spending a limited number of actions down a ranking."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, sum_by
from reportgen.stats.ranking import Ranking

ROUNDING = 1e-12


@dataclass(frozen=True)
class Margin:
    """Where a budget runs out: the rows of the periods in which it does, and the rows around the cut."""

    binding: Bools
    near: Bools


@dataclass(frozen=True)
class Queue:
    """The eligible rows in the order in which a budget reaches them, one queue a period.

    A step is the tied rows of one period. `start` and `end` are in the budget's own unit: a share of the
    period's weight, or weight itself. A budget that ends inside a step takes the same fraction of each of
    its rows, which is the expectation under a random tie-break.

    >>> ranking = Ranking.of(np.array([0.9, 0.8, 0.8, 0.1]))
    >>> Queue.of(ranking, np.ones(4), np.full(4, True), None, relative=False).acted(2).tolist()
    [1.0, 0.5, 0.5, 0.0]
    """

    step_of: Ints
    eligible: Bools
    period: Ints
    start: Floats
    end: Floats

    @classmethod
    def of(cls, ranking: Ranking, weight: Floats, eligible: Bools, period: Ints | None, *, relative: bool) -> "Queue":
        levels = len(ranking.levels)
        if period is None:
            step_of, step_period = ranking.level_of, np.zeros(levels, dtype=np.intp)
        else:
            keys, step_of = np.unique(period * levels + ranking.level_of, return_inverse=True)
            step_period = keys // levels
        size = sum_by(step_of, weight * eligible)
        running = np.concatenate([[0.0], np.cumsum(size)])
        earlier_periods = running[np.searchsorted(step_period, step_period)]
        unit = sum_by(step_period, sum_by(step_of, weight))[step_period] if relative else 1.0
        start, end = (running[:-1] - earlier_periods) / unit, (running[1:] - earlier_periods) / unit
        return cls(step_of, eligible, step_period, start, end)

    def acted(self, limit: float) -> Floats:
        """The fraction of each row that is acted on."""
        whole = self.end <= limit * (1 + ROUNDING)
        split = ~whole & (self.start < limit * (1 - ROUNDING))
        fraction = whole.astype(np.float64)
        fraction[split] = (limit - self.start[split]) / (self.end - self.start)[split]
        return fraction[self.step_of] * self.eligible

    def sweep(self, values: Floats, limits: Floats) -> Floats:
        """The sum of `values` over the rows acted on, at each of the rising `limits`."""
        size = self.end - self.start
        totals = sum_by(self.step_of, values * self.eligible)
        slope = np.divide(totals, size, out=np.zeros_like(totals), where=size > 0)

        def passed(positions: Floats, amounts: Floats) -> Floats:
            first_limit = np.searchsorted(limits, positions)
            return np.cumsum(sum_by(first_limit, amounts, len(limits) + 1))[:-1]

        def open_steps(amounts: Floats) -> Floats:
            return passed(self.start, amounts) - passed(self.end, amounts)

        return passed(self.end, totals) + limits * open_steps(slope) - open_steps(slope * self.start)

    def margin(self, limit: float) -> Margin | None:
        """None when the eligible rows never use up the budget."""
        binds = np.isin(self.period, self.period[self.end > limit * (1 + ROUNDING)])
        if not binds.any():
            return None
        binding = binds[self.step_of]
        rows_taken = self.acted(limit)[binding].sum() / len(np.unique(self.period[binds]))
        # From sample to sample the cut moves by about the square root of the rows above it.
        reach = limit * min(1.0, 2 / np.sqrt(max(rows_taken, 1.0)))
        near = binds & (self.end >= limit - reach) & (self.start <= limit + reach)
        return Margin(binding, near[self.step_of] & self.eligible)
