"""Narrow bins for a long column of values, and a quick way to find each value's bin."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from reportgen.stats.arrays import Bools, Floats, Ints, is_stored_once, repeated

# With fewer edges or values, a plain search is as fast as a table.
FEW = 32
CELLS_PER_EDGE = 8


def quantile_edges(values: Floats, most: int) -> Floats:
    """Gives bin edges, half evenly spaced in rank and half in the tails, where rare classes and small budgets lie."""
    ordered = np.sort(values) if len(values) else np.zeros(1)
    furthest = -logit(1 / (len(ordered) + 1))
    shares = np.append(np.linspace(0, 1, most // 2), expit(np.linspace(-furthest, furthest, most // 2)))
    chosen = ordered if len(ordered) <= most else ordered[np.round(shares * (len(ordered) - 1)).astype(np.intp)]
    edges = np.unique(chosen)
    # A value that many rows share gets a bin to itself.
    is_common = np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges) > 1
    return np.union1d(edges, np.nextafter(edges[is_common], np.inf))


@dataclass(frozen=True, eq=False)
class Bins:
    """Bin 0 is below the first edge, and bin k is from edge k - 1 up to the next."""

    edges: Floats

    @cached_property
    def is_tied(self) -> Bools:
        """Marks the bins that can hold only one value."""
        return np.concatenate([[False], self.edges[1:] == np.nextafter(self.edges[:-1], np.inf), [False]])

    def of(self, values: Floats) -> Ints:
        """Gives `np.searchsorted(edges, values, "right")`, several times as fast. No value may be NaN.

        A table gives the number of edges before a value's cell. Only a cell with several edges can need a search.

        >>> Bins(np.arange(100.0)).of(np.array([-1.0, 7.0, 7.5, np.inf] * 8))[:4].tolist()
        [0, 8, 8, 100]
        """
        edges = self.edges
        if is_stored_once(values):
            return repeated(np.searchsorted(edges, values[0], "right"), len(values))
        if min(len(edges), len(values)) < FEW or self._cells is None:
            return np.searchsorted(edges, values, "right")
        edges_before, next_edge = self._table
        # Every index is in range, and "wrap" spares NumPy from checking that.
        bins: Ints = edges_before.take(self._cells.of(values), mode="wrap").astype(np.intp)
        bins += values >= next_edge.take(bins, mode="wrap")
        short = np.flatnonzero(values >= next_edge.take(bins, mode="wrap"))
        bins[short] = np.searchsorted(edges, values[short], "right")
        return bins

    @cached_property
    def _cells(self) -> "_Cells | None":
        return _Cells.over(self.edges)

    @cached_property
    def _table(self) -> tuple[Ints, Floats]:
        """The number of edges before each cell; and the edges, with NaN after them."""
        assert self._cells is not None
        size = len(self.edges)
        cells_up_to_edge = np.diff(self._cells.of(self.edges), prepend=-1, append=self._cells.last)
        before = np.arange(size + 1, dtype=np.min_scalar_type(size)).repeat(cells_up_to_edge)
        return before, np.append(self.edges, np.nan)


class _Cells(NamedTuple):
    """Cuts a range into cells that widen with their distance from an origin below it, as skewed scores need.

    A positive float's bits, read as an integer, rise about as its logarithm does. A cell is their leading part.
    """

    origin: float
    dropped_bits: int
    # The leading bits of the first cell, and the number of the last.
    first: int
    last: int

    @classmethod
    def over(cls, edges: Floats) -> "_Cells | None":
        """Leaves out the extreme edges, which would stretch the range. It gives None if the rest have no range."""
        low, tenth, high = edges[[len(edges) // 100, len(edges) // 10, -1 - len(edges) // 100]].tolist()
        origin = low - (tenth - low) / 8
        if not 0 < low - origin < high - origin < np.inf:
            return None
        lowest, highest = np.array([low - origin, high - origin]).view(np.int64).tolist()
        dropped = ((highest - lowest) // (2 * CELLS_PER_EDGE * len(edges))).bit_length()
        return cls(origin, dropped, lowest >> dropped, (highest - lowest) >> dropped)

    def of(self, values: Floats) -> Ints:
        # A negative float's bits are a negative integer, so it falls in the first cell.
        cells = np.subtract(values, self.origin, dtype=np.float64).view(np.int64)
        cells >>= self.dropped_bits
        cells.clip(self.first, self.first + self.last, out=cells)
        cells -= self.first
        return cells
