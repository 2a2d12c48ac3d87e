"""Spending a limited number of actions down a ranking.

The eligible rows stand in one queue: period after period, and by falling score within a period. A step is the tied
rows of one period, and W[k] is the weight of the first k steps. Period p holds the steps first[p] to first[p + 1], so

    stop[p]     = min(W[first[p]] + limit * unit[p], W[first[p + 1]])    where its budget or its rows run out
    whole[p]    = the last k with W[k] <= stop[p]                        steps before this are taken whole
    fraction[p] = (stop[p] - W[whole[p]]) / (the next step's weight)     taken of each row of the next step

Taking the same fraction of every tied row is the expectation under a random tie-break.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import (
    FEW_CODES,
    Bools,
    EntrySizes,
    Floats,
    Ints,
    OfRows,
    Positions,
    Totals,
    is_level,
    is_stored_once,
    repeated,
    sum_by,
    take,
)
from reportgen.stats.ranking import Ranking, Steps, interpolated, reached

# A limit that is this close to the end of a step, relatively, ends there.
ROUNDING = 1e-12

# The codes that a queue gives to rows.
LEFT = 0
# Taken whole, in a period with budget to spare, and in one whose budget runs out.
WHOLE_UNLIMITED = 1
WHOLE_LIMITED = 2
# The split step of period p has the code FIRST_SPLIT + p.
FIRST_SPLIT = 3


@dataclass(frozen=True, eq=False)
class Acted:
    """The fraction of each row that is acted on, in a byte a row: `fraction[code]`."""

    code: Ints
    fraction: Floats

    @classmethod
    def of(cls, acts: Bools) -> "Acted":
        return cls(acts.view(np.uint8), np.array([0.0, 1.0]))

    @classmethod
    def of_fractions(cls, fractions: Floats) -> "Acted":
        if is_level(fractions):
            return cls(repeated(0, len(fractions)), fractions[:1])
        distinct, code = np.unique(fractions, return_inverse=True)
        return cls(code.astype(np.min_scalar_type(len(distinct))), distinct)

    def __call__(self, rows: Positions = slice(None)) -> Floats:
        code = self.code[rows]
        return np.full(len(code), self.fraction[code[0]]) if is_stored_once(code) else self.fraction.take(code)

    @cached_property
    def taken(self) -> tuple[Ints, Floats]:
        """The rows that are acted on at all, which are usually few, and the fraction of each."""
        rows = np.flatnonzero(self.having(self.fraction != 0))
        return rows, self.fraction.take(take(self.code, rows))

    def rows(self, keep: Positions) -> "Acted":
        return replace(self, code=take(self.code, keep))

    @property
    def is_split(self) -> Bools:
        """The rows that are acted on only in part."""
        return self.having((self.fraction > 0) & (self.fraction < 1))

    def having(self, wanted: Bools) -> Bools:
        """Gives the rows whose fraction is among the `wanted` ones, given as a mask over `fraction`."""
        if is_stored_once(self.code):
            return repeated(wanted[self.code[0]], len(self.code))
        codes = np.flatnonzero(wanted).tolist()
        if len(codes) > FEW_CODES:
            return wanted[self.code]
        found = np.zeros(len(self.code), bool)
        for code in codes:
            found |= self.code == code
        return found


@dataclass(frozen=True)
class Margin:
    """Where a budget runs out."""

    # The actions in the periods in which it does. None if it does in every period.
    limited: Acted | None
    # The rows around the cut.
    near: Positions


@dataclass(frozen=True)
class Queue:
    """The eligible rows in the order in which a budget reaches them.

    >>> ranking = Ranking.of(np.array([0.9, 0.8, 0.8, 0.1]))
    >>> Queue.of(ranking, np.ones(4), 4, None, relative=False).acted(2)().tolist()
    [1.0, 0.5, 0.5, 0.0]
    """

    steps: Steps
    # W: the weight before each step.
    running: Totals
    # The step at which each period begins, and then the number of steps.
    first: Ints
    # The weight that a limit of 1 allows in each period.
    unit: Floats
    # All rows, eligible or not.
    size: int

    @classmethod
    def of(
        cls, ranking: Ranking, weight: Floats, eligible: Bools | int, period: Ints | None, *, relative: bool
    ) -> "Queue":
        """Builds a queue. `eligible` is a mask or a cut. If `relative`, a limit is a share of a period's weight."""
        period_weight = np.array([weight.sum()]) if period is None else sum_by(period, weight)
        periods = len(period_weight)
        steps: Steps
        first: Ints
        if period is None and isinstance(eligible, int):
            steps = ranking.top(eligible)
            first = np.array([0, steps.last_cut])
        else:
            steps, period_of_step = _steps_by_period(ranking, eligible, period)
            first = np.searchsorted(period_of_step, np.arange(periods + 1))
        unit = period_weight if relative else np.ones(periods)
        return cls(steps, steps.running_weight(weight), first, unit, len(weight))

    @property
    def _starts(self) -> Ints:
        """The cut at which each period begins."""
        return self.first[:-1]

    @property
    def _ends(self) -> Ints:
        return self.first[1:]

    def _stops(self, limits: Floats | float) -> Floats:
        """Gives stop[p], with a row for each limit if there are several."""
        allowed = self.running[self._starts] + np.multiply.outer(limits, self.unit)
        stops: Floats = np.minimum(allowed, self.running[self._ends])
        return stops

    def _whole(self, limit: float) -> Ints:
        """Gives whole[p], the cut after the last step that is taken whole."""
        stops = self._stops(limit * (1 + ROUNDING))
        return np.minimum(reached(self.running, stops), self._ends)

    def acted(self, limit: float) -> Acted:
        """Gives the fraction of each row that this limit acts on."""
        whole = self._whole(limit)
        binds = whole < self._ends
        has_budget_left = self.running[whole] < self._stops(limit * (1 - ROUNDING))
        splits = binds & has_budget_left
        after_split = whole + splits

        left_over = np.abs(self._stops(limit) - self.running[whole])
        split_weight = np.where(splits, self.running[after_split] - self.running[whole], np.inf)
        fraction = np.concatenate([[0.0, 1.0, 1.0], left_over / split_weight])

        # Each period is three stretches of the queue: the rows taken whole, the split step, and the rows left.
        periods = len(whole)
        whole_code = np.where(binds, WHOLE_LIMITED, WHOLE_UNLIMITED)
        codes = np.column_stack([whole_code, FIRST_SPLIT + np.arange(periods), np.full(periods, LEFT)])
        codes = codes.astype(np.min_scalar_type(len(fraction)))
        edges = self.steps.bounds[np.column_stack([self._starts, whole, after_split, self._ends])]
        return Acted(self._codes_by_row(codes.ravel(), np.diff(edges).ravel()), fraction)

    def _codes_by_row(self, codes: Ints, lengths: Ints) -> Ints:
        """Gives each row's code, from the codes and lengths of consecutive stretches of the queue."""
        if not lengths.any():
            return repeated(codes.dtype.type(LEFT), self.size)
        if lengths.max() == self.size:
            return repeated(codes[lengths.argmax()], self.size)
        # Zero is LEFT, so the last stretch, which is usually most of the rows, need not be written.
        by_row = np.zeros(self.size, codes.dtype)
        in_queue_order = np.repeat(codes[:-1], lengths[:-1])
        by_row[self.steps.rows(slice(0, len(in_queue_order)))] = in_queue_order
        return by_row

    def sweep(self, values: OfRows, limits: Floats) -> Floats:
        """Gives the sum of `values` over the rows acted on, at each of the `limits`.

        With V the running sum of the values as a function of W, that is sum over p of V(stop[p]) - V(W[first[p]]).
        """
        stops = self._stops(limits)
        furthest_cut = int(reached(self.running, stops).max()) + 1
        totals = self.steps.top(min(furthest_cut, self.steps.last_cut)).cumulative(values)
        at_stops = interpolated(self.running[: len(totals)], totals, stops)
        sums: Floats = (at_stops - totals[self._starts]).sum(axis=1)
        return sums

    def margin(self, limit: float, acted: Acted, sizes: EntrySizes) -> Margin | None:
        """Finds where this limit, which gave `acted`, runs out. It gives None if the eligible rows never use it up."""
        whole = self._whole(limit)
        binds = whole < self._ends
        if not binds.any():
            return None
        near = self._rows_near_cut(limit, acted, whole, binds, self.steps.rows_taken(sizes))
        if binds.all():
            return Margin(None, near)
        fraction = acted.fraction.copy()
        fraction[WHOLE_UNLIMITED] = 0
        return Margin(Acted(acted.code, fraction), near)

    def _rows_near_cut(self, limit: float, acted: Acted, whole: Ints, binds: Bools, taken: Totals) -> Positions:
        """Gives the rows between the limits limit * (1 ± 2 / sqrt(n)), in the periods in which the budget binds.

        n is the mean number of rows acted on in such a period. From sample to sample, the cut moves by about sqrt(n).
        """
        bounds = self.steps.bounds
        whole_rows = taken[whole] - taken[self._starts]
        rows_in_next_step = taken[np.minimum(whole + 1, self.steps.last_cut)] - taken[whole]
        acted_rows = whole_rows + acted.fraction[FIRST_SPLIT:] * rows_in_next_step
        mean_rows = max(acted_rows[binds].mean(), 1.0)
        reach = limit * min(1.0, 2 / np.sqrt(mean_rows))

        low, high = reached(self.running, self._stops(np.array([limit - reach, limit + reach])))
        starts = bounds[np.minimum(low, whole)][binds]
        stops = bounds[np.minimum(high + 1, self._ends)][binds]
        by_period = [self.steps.rows(slice(start, stop)) for start, stop in zip(starts, stops, strict=True)]
        if len(by_period) == 1:
            return by_period[0]
        joined: Ints = np.r_[*by_period]
        return joined


def _steps_by_period(ranking: Ranking, eligible: Bools | int, period: Ints | None) -> tuple[Steps, Ints]:
    """Gives the eligible rows by period and then by falling score, and the period of each step."""
    order = np.arange(len(ranking.scores)) if ranking.order is None else ranking.order
    order = order[: ranking.bounds[eligible]] if isinstance(eligible, int) else order[eligible[order]]
    periods: Ints
    if period is None:
        periods = np.zeros(len(order), np.intp)
    else:
        # In their smallest type, whole numbers are sorted by radix.
        order = order[np.argsort(period[order].astype(np.min_scalar_type(period.max(initial=0))), kind="stable")]
        periods = period[order]
    scores = ranking.scores[order]
    begins_step = np.ones(len(order), bool)
    begins_step[1:] = (periods[1:] != periods[:-1]) | (scores[1:] != scores[:-1])
    starts = np.flatnonzero(begins_step)
    return Steps(order, np.append(starts, len(order))), periods[starts]
