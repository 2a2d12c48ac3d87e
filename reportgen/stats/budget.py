"""Spending a limited number of actions down a ranking."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, Positions, Totals, is_repeated, repeated, sum_by, take
from reportgen.stats.ranking import Ranking, Steps, interpolated, reached

ROUNDING = 1e-12
# Comparing a byte is so much faster than looking it up that it pays for this many codes.
FEW_CODES = 8


@dataclass(frozen=True)
class Acted:
    """The fraction of each row that is acted on, in a byte a row: `fraction[code]`."""

    code: Ints
    fraction: Floats

    @classmethod
    def of(cls, acts: Bools) -> "Acted":
        return cls(acts.view(np.uint8), np.array([0.0, 1.0]))

    def __call__(self, rows: Positions = slice(None)) -> Floats:
        return self.fraction.take(self.code[rows])

    def rows(self, keep: Positions) -> "Acted":
        return replace(self, code=take(self.code, keep))

    def having(self, wanted: Bools) -> Bools:
        """The rows whose fraction is among the `wanted` ones."""
        return repeated(wanted[self.code[0]], len(self.code)) if is_repeated(self.code) else self._among(wanted)

    def _among(self, wanted: Bools) -> Bools:
        codes = np.flatnonzero(wanted).tolist()
        if len(codes) > FEW_CODES:
            return wanted[self.code]
        return reduce(np.logical_or, (self.code == code for code in codes), np.zeros(len(self.code), bool))


@dataclass(frozen=True)
class Margin:
    """Where a budget runs out: the actions in the periods in which it does, if not in all, and the rows at the cut."""

    limited: Acted | None
    near: Positions


@dataclass(frozen=True)
class Queue:
    """The eligible rows in the order in which a budget reaches them, one period after another.

    A step is the tied rows of one period. A budget that ends inside a step takes the same fraction of each of
    its rows, which is the expectation under a random tie-break.

    >>> ranking = Ranking.of(np.array([0.9, 0.8, 0.8, 0.1]))
    >>> Queue.of(ranking, np.ones(4), 4, None, relative=False).acted(2)().tolist()
    [1.0, 0.5, 0.5, 0.0]
    """

    steps: Steps
    # The weight before each step, the step at which each period begins, and what a limit of 1 allows in it.
    running: Totals
    first: Ints
    unit: Floats
    size: int

    @classmethod
    def of(
        cls, ranking: Ranking, weight: Floats, eligible: Bools | int, period: Ints | None, *, relative: bool
    ) -> "Queue":
        """`eligible` is a mask or a cut. If `relative`, a limit is a share of each period's weight."""
        unit = np.array([weight.sum()]) if period is None else sum_by(period, weight)
        if period is None and isinstance(eligible, int):
            steps: Steps = ranking.top(eligible)
            first = np.array([0, steps.last_cut])
        else:
            order = np.arange(len(weight)) if ranking.order is None else ranking.order
            order = order[: ranking.bounds[eligible]] if isinstance(eligible, int) else order[eligible[order]]
            order = order if period is None else order[np.argsort(period[order], kind="stable")]
            days, scores = np.zeros(len(order), np.intp) if period is None else period[order], ranking.scores[order]
            begins = np.flatnonzero(
                np.append(True, (days[1:] != days[:-1]) | (scores[1:] != scores[:-1]))[: len(order)]
            )
            steps = Steps(order, np.append(begins, len(order)))
            first = np.searchsorted(days[begins], np.arange(len(unit) + 1))
        return cls(steps, steps.running_weight(weight), first, unit if relative else np.ones(len(unit)), len(weight))

    def _stops(self, limits: Floats | float) -> Floats:
        """The running weight at which each period stops."""
        allowed = self.running[self.first[:-1]] + np.multiply.outer(limits, self.unit)
        stops: Floats = np.minimum(allowed, self.running[self.first[1:]])
        return stops

    def _whole(self, limit: float) -> Ints:
        """The cut, in each period, after the last step that is taken whole."""
        return np.minimum(reached(self.running, self._stops(limit * (1 + ROUNDING))), self.first[1:])

    def acted(self, limit: float) -> Acted:
        """Code 1 is a whole row where the budget does not bind, 2 where it does, and 3 on are the split steps."""
        whole, bounds = self._whole(limit), self.steps.bounds
        binds = whole < self.first[1:]
        after = whole + (binds & (self.running[whole] < self._stops(limit * (1 - ROUNDING))))
        size = np.where(after > whole, self.running[after] - self.running[whole], np.inf)
        fraction = np.concatenate([[0.0, 1.0, 1.0], np.abs(self._stops(limit) - self.running[whole]) / size])
        codes = np.column_stack([1 + binds, 3 + np.arange(len(whole)), 0 * whole]).astype(
            np.min_scalar_type(len(fraction))
        )
        edges = bounds[np.column_stack([self.first[:-1], whole, after, self.first[1:]])]
        lengths = np.diff(edges).ravel()
        if lengths.max() == self.size or not lengths.any():
            return Acted(repeated(codes.ravel()[lengths.argmax()] * lengths.any(), self.size), fraction)
        code, taken = np.zeros(self.size, codes.dtype), np.repeat(codes.ravel()[:-1], lengths[:-1])
        code[self.steps.rows(slice(0, len(taken)))] = taken
        return Acted(code, fraction)

    def sweep(self, values: OfRows, limits: Floats) -> Floats:
        """The sum of `values` over the rows acted on, at each of the `limits`."""
        stops = self._stops(limits)
        steps = self.steps.top(min(int(reached(self.running, stops).max()) + 1, self.steps.last_cut))
        totals = steps.cumulative(values)
        before = totals[self.first[:-1]]
        sums: Floats = (interpolated(self.running[: len(totals)], totals, stops) - before).sum(axis=1)
        return sums

    def margin(self, limit: float, acted: Acted) -> Margin | None:
        """None when the eligible rows never use up the budget."""
        whole, bounds = self._whole(limit), self.steps.bounds
        if not (binds := whole < self.first[1:]).any():
            return None
        taken = bounds[whole] - bounds[self.first[:-1]]
        split = acted.fraction[3:] * (bounds[np.minimum(whole + 1, self.steps.last_cut)] - bounds[whole])
        # From sample to sample the cut moves by about the square root of the rows above it.
        reach = limit * min(1.0, 2 / np.sqrt(max((taken + split)[binds].mean(), 1.0)))
        low, high = reached(self.running, self._stops(np.array([limit - reach, limit + reach])))
        starts, stops = bounds[np.minimum(low, whole)][binds], bounds[np.minimum(high + 1, self.first[1:])][binds]
        near = [self.steps.rows(slice(start, stop)) for start, stop in zip(starts, stops, strict=True)]
        limited = None if binds.all() else Acted(acted.code, acted.fraction * (np.arange(len(acted.fraction)) != 1))
        return Margin(limited, np.r_[*near] if near[1:] else near[0])
