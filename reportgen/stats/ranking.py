"""One sort of a model's scores, from which every curve and confusion matrix is read."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Self
from weakref import WeakValueDictionary

import numpy as np

from reportgen.stats.arrays import (
    Bools,
    Floats,
    Ints,
    OfRows,
    Positions,
    Totals,
    blocks,
    index_type,
    is_ones,
    is_repeated,
    take,
)
from reportgen.stats.sorting import falling_order

# Rankings without ties share their bounds.
_every_place: WeakValueDictionary[int, Ints] = WeakValueDictionary()


@dataclass(frozen=True)
class Steps:
    """Rows in order, in runs that always move together. Cut k takes the first k runs, which is `bounds[k]` rows.

    With no `order`, the rows are taken as they come.
    """

    order: Ints | None
    bounds: Ints

    @property
    def last_cut(self) -> int:
        return len(self.bounds) - 1

    def rows(self, places: slice) -> Positions:
        return places if self.order is None else self.order[places].astype(np.intp)

    def top(self, cut: int) -> Self:
        return replace(self, bounds=self.bounds[: cut + 1])

    def cumulative(self, values: Floats | Bools | OfRows) -> Totals:
        """The sum of `values` over the rows taken, at every cut."""
        counts = not callable(values) and values.dtype == bool
        of_rows = values if callable(values) else lambda rows: take(values, rows)
        result, so_far = np.zeros(len(self.bounds), self.bounds.dtype if counts else np.float64), 0
        for block in blocks(int(self.bounds[-1])):
            running = np.cumsum(of_rows(self.rows(block)), dtype=result.dtype)
            running += so_far
            first, last = self.bounds.searchsorted(np.array([block.start, block.stop], self.bounds.dtype), "right")
            untied = last - first == len(running)
            result[first:last] = running if untied else running[self.bounds[first:last] - (block.start + 1)]
            so_far = running[-1]
        return result

    def running_weight(self, weight: Floats) -> Totals:
        return self.bounds if is_ones(weight) else self.cumulative(weight)


@dataclass(frozen=True)
class Ranking(Steps):
    """Rows by falling score, with tied rows in one run. Cut 0 acts on nobody.

    >>> ranking = Ranking.of(np.array([0.5, 0.9, 0.5]))
    >>> ranking.cumulative(np.array([5.0, 5.0, -2.0])).tolist()
    [0.0, 5.0, 8.0]
    """

    scores: Floats

    @classmethod
    def of(cls, scores: Floats) -> "Ranking":
        size = len(scores)
        if is_repeated(scores):
            return cls(None, np.array([0, size], index_type(size)), scores)
        order, starts = falling_order(scores)
        if (bounds := _every_place.get(size)) is None:
            bounds = _every_place[size] = np.arange(size + 1, dtype=order.dtype)
        return cls(order, bounds if starts.all() else bounds[np.append(starts, True)], scores)

    def thresholds(self, cuts: Ints) -> Floats:
        """The lowest score that each cut takes."""
        last = self.bounds[cuts] - 1
        return np.where(cuts > 0, self.scores[last if self.order is None else self.order[last]], np.inf)

    def threshold(self, cut: int) -> float:
        last = self.bounds[cut] - 1
        return float(self.scores[last if self.order is None else self.order[last]]) if cut else np.inf

    def cut(self, threshold: float) -> int:
        """The cut that acts on every score >= `threshold`."""
        return bisect_right(range(1, len(self.bounds)), -threshold, key=lambda cut: -self.threshold(cut))

    def best_threshold(self, gains: Floats | OfRows) -> float:
        """The threshold that earns most, given what acting on each row earns."""
        return self.threshold(best_cut(self.cumulative(gains)))


def best_cut(gains: Floats) -> int:
    """The most profitable cut; among equals, the one that acts least."""
    highest = gains.max()
    # Sums that are equal on paper differ in their last bits.
    return int(np.argmax(gains >= highest - 1e-12 * max(highest, -gains.min())))


def reached(running: Totals, amounts: Floats) -> Ints:
    """The last cut at which a running total is at most each amount."""
    # In the total's own type: otherwise all of it would be converted for each search.
    whole = amounts if running.dtype.kind == "f" else np.floor(np.minimum(amounts, running[-1])).astype(running.dtype)
    cuts: Ints = running.searchsorted(whole, "right") - 1
    return cuts


def interpolated(running: Totals, values: Totals, amounts: Floats) -> Floats:
    """`values` where the running total reaches each amount, in a straight line across a run."""
    cut = reached(running, amounts)
    after = np.minimum(cut + 1, len(running) - 1)
    size = (running[after] - running[cut]).astype(np.float64)
    part = np.divide(amounts - running[cut], size, out=np.zeros_like(size), where=size > 0)
    result: Floats = values[cut] + part * (values[after] - values[cut])
    return result
