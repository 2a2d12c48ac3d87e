"""One sort of a model's scores, from which every curve and confusion matrix is read."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.arrays import (
    Bools,
    EntrySizes,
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

# An exact argsort at the speed of a plain sort.


ALL_BUT_SIGN = np.int64(2**63 - 1)


def falling_order(values: Floats) -> tuple[Ints, Bools]:
    """Gives the rows from the highest value down, and which of those places begin a new value.

    >>> [each.tolist() for each in falling_order(np.array([-1.0, 0.5, 0.5 + 1e-16, 0.5]))]
    [[2, 1, 3, 0], [True, True, False, True]]
    """
    keys = np.empty(len(values), np.int64)
    for rows in blocks(len(values)):
        keys[rows] = _falling_keys(values[rows])
    order, like_previous = order_by_leading_bits(keys)
    del keys
    begins_value = ~like_previous

    # Rows that share their leading bits are in row order, which is right only if they tie.
    like_next = np.append(like_previous[1:], False)
    places = np.flatnonzero(like_previous | like_next)
    close = values[order[places]]
    if (close[1:] > close[:-1]).any():
        exact_order = np.argsort(-close, kind="stable")
        order[places] = order[places[exact_order]]
        close = close[exact_order]
    begins_value[places[1:]] = close[1:] != close[:-1]
    return order, begins_value


def _falling_keys(values: Floats) -> NDArray[np.int64]:
    """Gives integers that rise as the values fall. Subtracting from zero gives -0.0 and 0.0 one key."""
    bits = np.subtract(0.0, values, dtype=np.float64).view(np.int64)
    # Read as integers, negative floats are in reverse order until all their other bits are flipped.
    return bits ^ ((bits >> 63) & ALL_BUT_SIGN)


def order_by_leading_bits(keys: NDArray[np.int64]) -> tuple[Ints, Bools]:
    """Gives the rows in order of their keys, which are overwritten, and the places that tie with the one before.

    Each row's number takes the place of its key's last bits, so that sorting the keys carries it along.
    """
    size = len(keys)
    number_bits = np.int64(2 ** size.bit_length() - 1)
    leading_bits = ~number_bits
    for rows in blocks(size):
        keys[rows] = (keys[rows] & leading_bits) | np.arange(rows.start, rows.stop)
    keys.sort()

    order = np.empty(size, index_type(size))
    for rows in blocks(size):
        order[rows] = keys[rows] & number_bits

    ties = np.zeros(size, bool)
    for rows in blocks(size - 1):
        following = slice(rows.start + 1, rows.stop + 1)
        ties[following] = ((keys[following] ^ keys[rows]) & leading_bits) == 0
    return order, ties


# Rankings without ties share their bounds, by number of rows.
_untied_bounds: WeakValueDictionary[int, Ints] = WeakValueDictionary()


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
        """Gives the rows that stand at these places in the order."""
        return places if self.order is None else self.order[places].astype(np.intp)

    def top(self, cut: int) -> Self:
        """Keeps only the runs that this cut takes."""
        return replace(self, bounds=self.bounds[: cut + 1])

    def cumulative(self, values: Floats | Bools | OfRows) -> Totals:
        """Sums `values` over the rows taken, at every cut. Booleans are counted in whole numbers."""
        is_count = not callable(values) and values.dtype == bool
        totals = np.zeros(len(self.bounds), self.bounds.dtype if is_count else np.float64)
        carried = 0
        for block in blocks(int(self.bounds[-1])):
            rows = self.rows(block)
            terms = values(rows) if callable(values) else take(values, rows)
            running = np.cumsum(terms, dtype=totals.dtype)
            running += carried
            carried = running[-1]
            # The cuts from `first` up to `last` end within this block.
            first, last = self.bounds.searchsorted(np.array([block.start, block.stop], self.bounds.dtype), "right")
            has_cut_at_every_row = last - first == len(running)
            if has_cut_at_every_row:
                totals[first:last] = running
            else:
                totals[first:last] = running[self.bounds[first:last] - (block.start + 1)]
        return totals

    def running_weight(self, weight: Floats) -> Totals:
        """Gives the weight taken at every cut."""
        return self.bounds if is_ones(weight) else self.cumulative(weight)

    def rows_taken(self, sizes: EntrySizes) -> Totals:
        """Gives the number of rows taken at every cut."""
        return self.bounds if sizes.are_single else self.cumulative(lambda rows: sizes.rows[rows])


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
        order, begins_run = falling_order(scores)
        every_place = _untied_bounds.get(size)
        if every_place is None:
            every_place = np.arange(size + 1, dtype=order.dtype)
            _untied_bounds[size] = every_place
        if begins_run.all():
            return cls(order, every_place, scores)
        return cls(order, every_place[np.append(begins_run, True)], scores)

    def thresholds(self, cuts: Ints) -> Floats:
        """Gives the lowest score that each cut takes, which is infinite for cut 0."""
        last_places = self.bounds[cuts] - 1
        last_rows = last_places if self.order is None else self.order[last_places]
        return np.where(cuts > 0, self.scores[last_rows], np.inf)

    def threshold(self, cut: int) -> float:
        """Gives the lowest score that one cut takes, as `thresholds` does for several."""
        if cut == 0:
            return np.inf
        last_place = self.bounds[cut] - 1
        last_row = last_place if self.order is None else self.order[last_place]
        return float(self.scores[last_row])

    def cut(self, threshold: float) -> int:
        """Gives the cut that acts on every score >= `threshold`."""
        return bisect_right(range(1, len(self.bounds)), -threshold, key=lambda cut: -self.threshold(cut))

    def cuts(self, thresholds: Floats) -> Ints:
        """Gives the cut of each threshold, as `cut` does for one."""
        return np.searchsorted(-self.thresholds(np.arange(1, len(self.bounds))), -thresholds, "right")

    def best_threshold(self, gains: Floats | OfRows) -> float:
        """Finds the threshold that earns most, given what acting on each row earns."""
        return self.threshold(best_cut(self.cumulative(gains)))


def best_cut(gains: Floats) -> int:
    """Gives the most profitable cut; among equals, the one that acts least."""
    highest = gains.max()
    # Sums that are equal on paper differ in their last bits.
    rounding = 1e-12 * max(highest, -gains.min())
    return int(np.argmax(gains >= highest - rounding))


def reached(running: Totals, amounts: Floats) -> Ints:
    """Gives the last cut at which a running total is at most each amount."""
    if running.dtype.kind != "f":
        # In the total's own type: otherwise all of it would be converted for each search.
        amounts = np.floor(np.minimum(amounts, running[-1])).astype(running.dtype)
    cuts: Ints = running.searchsorted(amounts, "right") - 1
    return cuts


def interpolated(running: Totals, values: Totals, amounts: Floats) -> Floats:
    """Gives `values` where the running total reaches each amount, interpolated linearly across a run."""
    cut = reached(running, amounts)
    next_cut = np.minimum(cut + 1, len(running) - 1)
    run_size = (running[next_cut] - running[cut]).astype(np.float64)
    fraction = np.divide(amounts - running[cut], run_size, out=np.zeros_like(run_size), where=run_size > 0)
    result: Floats = values[cut] + fraction * (values[next_cut] - values[cut])
    return result
