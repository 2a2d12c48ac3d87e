"""Pooling groups of rows so that no published figure, and no difference of such figures, is of just a few rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, blocks

FEWEST_ROWS = 5


def is_few(rows: Ints | int) -> Bools:
    """Whether there are some rows, but too few to publish."""
    return np.logical_and(rows > 0, rows < FEWEST_ROWS)


class Partition(NamedTuple):
    """Each row's group, numbered from 0, and the number of groups."""

    codes: Ints
    groups: int

    @classmethod
    def of_mask(cls, rows: Bools) -> "Partition":
        return cls(rows.view(np.int8), 2)

    def crossed(self, other: "Partition") -> Ints:
        """The rows that each of these groups shares with each of the other's."""
        counts = np.zeros(self.groups * other.groups, np.intp)
        for rows in blocks(len(self.codes), max(len(counts), 2**18)):
            cells = self.codes[rows].astype(np.intp) * other.groups + other.codes[rows]
            counts += np.bincount(cells, minlength=len(counts))
        return counts.reshape(self.groups, other.groups)


def to_pool(partition: Partition, published: Sequence[Partition], pooled: Bools | None = None) -> Bools:
    """The groups that must be published as one, or not at all, beside the total and the `published` partitions.

    They are the groups of a few rows and any that are `pooled` already. While some of the rest, less some groups of
    another partition, would leave a few rows, the smallest of them joins the pool.
    """
    sizes = np.bincount(partition.codes, minlength=partition.groups)
    pooled = is_few(sizes) if pooled is None else pooled | is_few(sizes)
    tables = [sizes[:, None], *(partition.crossed(other) for other in published)]
    return pooled_by_counts(tables, pooled)


def pooled_by_counts(tables: Sequence[Ints], pooled: Bools) -> Bools:
    """As `to_pool`, from the rows that each group shares with the groups of each other partition."""
    sizes = tables[0].sum(axis=1)
    pooled = pooled.copy()
    while len(left := np.flatnonzero(~pooled & (sizes > 0))):
        left = left[np.argsort(sizes[left], kind="stable")]
        found = (_exposed(np.vstack([table[pooled].sum(axis=0), table[left]])) for table in tables)
        exposed = next((each for each in found if each), None)
        if exposed is None:
            break
        # Row 0 is the pool. If only the pool is exposed, it takes in the smallest group of all.
        smallest = [rows[0] for rows in exposed if rows[0] > 0] or [1]
        pooled[left[np.array(smallest if pooled.any() else smallest[:1]) - 1]] = True
    return pooled


def _exposed(table: Ints) -> list[Ints]:
    """The sets of a table's rows whose total differs from that of some of its columns by a few.

    Rows and columns are the nodes of a graph whose edges are the counts. Such a set is one side of a light cut, and no
    light cut crosses a heavy edge, so nodes are merged along heavy edges until none is left.
    """
    first, second = np.nonzero(table)
    counts = table[first, second]
    if not is_few(counts).any():
        return []
    # Imported here, since most tables have no few rows in any cell.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = sum(table.shape)
    side = np.arange(nodes)
    while True:
        one, other = side[first], side[second + len(table)]
        graph = coo_array((counts * (one != other), (one, other)), (nodes, nodes)).tocsr()
        graph = graph + graph.T
        sides, merged = connected_components(graph >= FEWEST_ROWS, directed=False)
        if sides == nodes:
            break
        side = merged[side]
    of_rows = side[: len(table)]
    return [np.flatnonzero(of_rows == each) for each in np.unique(of_rows[is_few(graph.sum(axis=1))[of_rows]])]


def with_a_cover(hidden: set[str], sizes: Mapping[str, float]) -> set[str]:
    """One hidden group is the total less the others, so the smallest of those is hidden too.

    >>> sorted(with_a_cover({"a"}, {"a": 1, "b": 30, "c": 20}))
    ['a', 'c']
    """
    others = sorted(sizes.keys() - hidden, key=lambda name: (sizes[name], name))
    return hidden.union(others[:1]) if len(hidden) == 1 else hidden


def leaves_few(rows: Bools, published: Sequence[Partition]) -> bool:
    """Whether these rows, less the total or some groups of one of the partitions, are a few rows."""
    return bool(to_pool(Partition.of_mask(rows), published).any())


def stands_apart(values: Floats) -> Bools:
    """The few highest or lowest values that lie so far from the rest that a dot would show whose they are.

    >>> stands_apart(np.append(np.arange(50), 200)).nonzero()[0].tolist()
    [50]
    """
    if len(values) < 4 * FEWEST_ROWS:
        return np.zeros(len(values), bool)
    places = [FEWEST_ROWS - 1, len(values) - FEWEST_ROWS]
    low, high = np.partition(values, places)[places]
    apart: Bools = (values < low - (high - low) / 2) | (values > high + (high - low) / 2)
    return apart
