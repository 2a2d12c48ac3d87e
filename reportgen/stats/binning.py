"""Narrow bins for a long column of values, and a quick way to find each value's bin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from reportgen.stats.arrays import Bools, Floats, Ints, blocks, is_stored_once, repeated

# With fewer edges, a plain search is as fast as a table.
FEW_EDGES = 32
CELLS_PER_EDGE = 20


def quantile_edges(values: Floats, most: int) -> Floats:
    """Half are evenly spaced in rank. Half crowd into the tails, where rare classes and small budgets lie."""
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
        """Gives `np.searchsorted(edges, values, "right")`, several times as fast.

        The range of the edges is cut into equal cells. A value needs a search only if its cell holds several edges.

        >>> Bins(np.arange(100.0)).of(np.array([-1.0, 7.0, 7.5, np.inf] * 8))[:4].tolist()
        [0, 8, 8, 100]
        """
        edges = self.edges
        if is_stored_once(values):
            return repeated(np.searchsorted(edges, values[0], "right"), len(values))
        low, high = self._range
        if min(len(edges), len(values)) < FEW_EDGES or not 1e-200 < high - low < np.inf:
            return np.searchsorted(edges, values, "right")
        edges_before, next_edge = self._table
        bins = np.empty(len(values), np.intp)
        for rows in blocks(len(values)):
            found = edges_before.take(self._cells(values[rows])).astype(np.intp)
            found += values[rows] >= next_edge.take(found)
            unsure = np.flatnonzero(found < 0)
            found[unsure] = np.searchsorted(edges, values[rows][unsure], "right")
            bins[rows] = found
        return bins

    @cached_property
    def _range(self) -> list[float]:
        ends: list[float] = self.edges[[len(self.edges) // 100, -1 - len(self.edges) // 100]].tolist()
        return ends

    def _cells(self, values: Floats) -> Ints:
        low, high = self._range
        cells_per_unit = CELLS_PER_EDGE * len(self.edges) / (high - low)
        cells: Ints = ((values.clip(low, high) - low) * cells_per_unit).astype(np.intp)
        return cells

    @cached_property
    def _table(self) -> tuple[Ints, Floats]:
        """By cell, the number of edges before it, or -1 if it holds several. Then the edges, with NaN after them."""
        held = np.bincount(self._cells(self.edges), minlength=CELLS_PER_EDGE * len(self.edges) + 1)
        return np.where(held > 1, -1, np.cumsum(held) - held).astype(np.int32), np.append(self.edges, np.nan)
