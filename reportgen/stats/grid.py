"""The cells of a tally: bins of a value on each day, of which a few may be divided further on one day alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.arrays import Floats, Ints, is_stored_once
from reportgen.stats.binning import bins_of
from reportgen.stats.merging import Range


@dataclass(frozen=True, eq=False)
class Grid:
    """The plain cells come first, day after day, and then the divisions.

    >>> grid = Grid(np.array([0.5]), days=2).divided(np.array([1]), np.array([0.8]))
    >>> grid.cells(np.array([0.1, 0.9, 0.1, 0.6, 0.9]), np.array([0, 0, 1, 1, 1])).tolist()
    [0, 1, 2, 4, 5]
    """

    # Where the values are cut or, if they are codes from 0, how many there are.
    edges: Floats | int
    days: int = 1
    # The edges that hold on one day, each as day + edge * 1j. NumPy orders these by day, and then by edge.
    own_edges: NDArray[np.complex128] = field(default_factory=lambda: np.zeros(0, np.complex128))

    def divided(self, days: Ints, edges: Floats) -> "Grid":
        return replace(self, own_edges=np.union1d(self.own_edges, days + edges * 1j))

    def edges_on(self, day: int) -> Floats:
        return np.union1d(self.edges, self.own_edges.imag[self.own_edges.real == day])

    @property
    def bins(self) -> int:
        return self.edges if isinstance(self.edges, int) else len(self.edges) + 1

    @cached_property
    def day_of_cell(self) -> Ints:
        divided, edges_held = self._divided
        return np.append(np.arange(self.days).repeat(self.bins), (divided // self.bins).repeat(edges_held + 1))

    def cells(self, values: Any, days: Ints | None) -> Ints:
        """`days` are numbered from 0."""
        cells = self._plain_cells(values, days)
        divided, _ = self._divided
        if len(divided):
            cells = np.array(cells)
            divided_before = np.full(self.days * self.bins, -1, np.int32)
            divided_before[divided] = np.arange(len(divided))
            before = divided_before.take(cells)
            rows = np.flatnonzero(before >= 0)
            keys = cells[rows] // self.bins + values[rows] * 1j
            cells[rows] = self.days * self.bins + before[rows] + np.searchsorted(self.own_edges, keys, "right")
        return cells

    def _plain_cells(self, values: Any, days: Ints | None) -> Ints:
        bins: Ints = values.astype(np.intp) if isinstance(self.edges, int) else bins_of(values, self.edges)
        return bins if days is None else days * self.bins + bins

    @cached_property
    def _divided(self) -> tuple[Ints, Ints]:
        """The plain cells that hold edges of their own, and how many."""
        if not len(self.own_edges):
            return np.arange(0), np.arange(0)
        cells = self._plain_cells(np.array(self.own_edges.imag), self.own_edges.real.astype(np.intp))
        return np.unique(cells, return_counts=True)

    def range_of(self, values: Floats, cells: Ints) -> Range | None:
        """Of these values, by cell. Codes need none."""
        if isinstance(self.edges, int):
            return None
        some = slice(1) if is_stored_once(values) and self.days == 1 else slice(None)
        numbers = values[some].astype(np.float64, copy=False)
        low = np.full(len(self.day_of_cell), np.inf)
        high = np.full(len(self.day_of_cell), -np.inf)
        np.minimum.at(low, cells[some], numbers)
        np.maximum.at(high, cells[some], numbers)
        return Range(low, high)

    def shared(self, by_cell: Range | None) -> Range:
        """With one range for each plain bin, so that its rows tie whatever their day."""
        if by_cell is None:
            codes = np.tile(np.arange(self.bins), self.days)
            return Range(codes, codes)
        plain = slice(self.days * self.bins)
        low, high = by_cell.low.copy(), by_cell.high.copy()
        low[plain] = np.tile(low[plain].reshape(self.days, -1).min(axis=0), self.days)
        high[plain] = np.tile(high[plain].reshape(self.days, -1).max(axis=0), self.days)
        return Range(low, high)
