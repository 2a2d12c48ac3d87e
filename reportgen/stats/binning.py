"""The edges of the bins in which a long column is tallied: one for each distinct value, or else at its quantiles."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from reportgen.stats.arrays import Floats, Ints, blocks, is_stored_once, repeated

# The values that are drawn for each bin that is wanted.
DRAWN_PER_BIN = 4
# With fewer edges, a plain search is as fast as a table.
FEW_EDGES = 32
CELLS_PER_EDGE = 8


class Glimpse(NamedTuple):
    """What chooses the edges of about `most` bins. It does not depend on how the rows were cut into parts."""

    most: int
    # None once there are more than `most`.
    distinct: Floats | None
    # The values of the rows that drew the lowest lots, and those lots.
    drawn: Floats
    lots: Ints
    highest: float

    @classmethod
    def of(cls, values: Floats, lots: Ints, most: int) -> "Glimpse":
        # The first rows usually show that there are too many, which spares a sort of all.
        has_many = len(np.unique(values[: most + most // 8])) > most
        return cls(most, None if has_many else np.unique(values), values, lots, values.max())._trimmed()

    def merge(self, other: "Glimpse") -> "Glimpse":
        are_few = self.distinct is not None and other.distinct is not None
        distinct = np.union1d(self.distinct, other.distinct) if are_few else None  # type: ignore[arg-type]
        drawn = np.append(self.drawn, other.drawn)
        return Glimpse(
            self.most, distinct, drawn, np.append(self.lots, other.lots), max(self.highest, other.highest)
        )._trimmed()

    def _trimmed(self) -> "Glimpse":
        last = DRAWN_PER_BIN * self.most - 1
        kept = (
            np.flatnonzero(self.lots <= np.partition(self.lots, last)[last]) if last < len(self.lots) else slice(None)
        )
        distinct = None if self.distinct is None or len(self.distinct) > self.most else self.distinct
        return self._replace(distinct=distinct, drawn=self.drawn[kept], lots=self.lots[kept])

    @property
    def edges(self) -> Floats:
        """The highest value is one, so that every bin has an end."""
        edges = quantile_edges(self.drawn, self.most) if self.distinct is None else self.distinct
        return np.union1d(edges, self.highest)


def quantile_edges(values: Floats, most: int) -> Floats:
    """Half are evenly spaced in rank. Half crowd into the tails, where rare classes and small budgets lie."""
    ordered = np.sort(values)
    furthest = -logit(1 / (len(ordered) + 1))
    shares = np.append(np.linspace(0, 1, most // 2), expit(np.linspace(-furthest, furthest, most // 2)))
    chosen = ordered if len(ordered) <= most else ordered[np.round(shares * (len(ordered) - 1)).astype(np.intp)]
    edges = np.unique(chosen)
    # A value that many rows share gets a bin to itself.
    is_common = np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges) > 1
    return np.union1d(edges, np.nextafter(edges[is_common], np.inf))


def bins_of(values: Floats, edges: Floats) -> Ints:
    """`np.searchsorted(edges, values, "right")`, several times as fast.

    The range of the edges is cut into equal cells. A value needs a search only if its cell holds several edges.

    >>> bins_of(np.array([-1.0, 7.0, 7.5, np.inf]), np.arange(100.0)).tolist()
    [0, 8, 8, 100]
    """
    if is_stored_once(values):
        return repeated(np.searchsorted(edges, values[0], "right"), len(values))
    low, high = edges[[len(edges) // 100, -1 - len(edges) // 100]].tolist()
    cells = CELLS_PER_EDGE * len(edges)
    if len(edges) < FEW_EDGES or not 1e-200 < high - low < np.inf:
        return np.searchsorted(edges, values, "right")

    def cell_of(some: Floats) -> Ints:
        cell: Ints = ((some.clip(low, high) - low) * (cells / (high - low))).astype(np.intp)
        return cell

    held = np.bincount(cell_of(edges), minlength=cells + 1)
    edges_before = np.where(held > 1, -1, np.cumsum(held) - held).astype(np.int32)
    # No value reaches NaN. It follows the last edge, and is also where -1 points.
    next_edge = np.append(edges, np.nan)
    bins = np.empty(len(values), np.intp)
    for rows in blocks(len(values)):
        found = edges_before.take(cell_of(values[rows])).astype(np.intp)
        found += values[rows] >= next_edge.take(found)
        unsure = np.flatnonzero(found < 0)
        found[unsure] = np.searchsorted(edges, values[rows][unsure], "right")
        bins[rows] = found
    return bins
