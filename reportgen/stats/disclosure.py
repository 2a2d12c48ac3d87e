"""Pooling groups of rows so that no published figure, and no sum or difference of such figures, is of a few rows.

Rows that are in the same groups of every partition form a cell. A reader can work out the total of some cells exactly
when a vector on those cells lies in the span of the groups' indicators.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, blocks

FEWEST_ROWS = 5
# A new partition is held against the latest ones that have this many groups in all.
MOST_GROUPS = 2500
# A cell in a set of four that can be worked out has a leverage of about a quarter or more.
LEAST_LEVERAGE = 0.15
MOST_SUSPECTS = 1500
# Such a set is looked for among a cell and so many of those that are most tied to it.
NEIGHBOURS = 6
# Leverages are screened in so many random directions.
DIRECTIONS = 64
ROUNDING = 1e-7


def is_few(rows: Ints | int) -> Bools:
    """Says whether there are some rows, but too few to publish."""
    return np.logical_and(rows > 0, rows < FEWEST_ROWS)


def pooled_alone(sizes: Ints) -> Bools:
    """Marks the groups of one partition that must be pooled: the small ones and, if need be, the next smallest."""
    pooled = is_few(sizes)
    others = np.flatnonzero(sizes >= FEWEST_ROWS)
    if is_few(int(sizes[pooled].sum())) and len(others):
        pooled[others[sizes[others].argmin()]] = True
    return pooled


@dataclass(frozen=True)
class Published:
    """Each row's cell, each cell's rows, and for each published partition each cell's group."""

    cell: Ints
    sizes: Ints
    groups: tuple[Ints, ...]
    # How many rows each entry of `cell` stands for, if not one.
    counts: Ints | None = None

    @classmethod
    def total_of(cls, rows: int, counts: Ints | None = None) -> "Published":
        total = rows if counts is None else counts.sum()
        return cls(np.zeros(rows, np.int8), np.array([total]), (np.zeros(1, np.intp),), counts)

    def beside(self, codes: Ints) -> "Published":
        """Gives a copy with one more partition, whose groups are numbered from 0."""
        width = int(codes.max()) + 1
        pairs = self.cell.astype(np.int64) * width + codes if len(self.sizes) > 1 else codes
        if len(self.sizes) * width > len(codes):
            used, cell, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
        else:
            counts = np.bincount(pairs)
            used = np.flatnonzero(counts)
            cell, sizes = (np.cumsum(counts > 0) - 1)[pairs], counts[used]
        if self.counts is not None:
            sizes = np.bincount(cell, self.counts).astype(np.intp)
        former, own = np.divmod(used.astype(np.intp), width)
        return Published(cell, sizes, (*(each[former] for each in self.groups), own.astype(np.int16)), self.counts)

    def to_pool(self, pooled: Bools) -> Bools:
        """Marks the groups of the last partition that must be published as one, including those `pooled` already.

        While a few rows can be worked out, the group that is most like them joins the pool, the smallest first.
        """
        *earlier, own = self.groups
        sizes = np.bincount(own, self.sizes, len(pooled)).astype(np.intp)
        pooled = pooled | (is_few(sizes) if pooled.any() else pooled_alone(sizes))
        while (is_left := ~pooled[own]).any():
            merged = np.where(is_left, own, len(pooled))
            joining = set()
            for cell in _exposed(self.sizes, [*earlier, merged]):
                differences = np.sum([each != each[cell] for each in (*earlier, merged)], axis=0)
                joining.add(own[np.lexsort([sizes[own], differences, ~is_left])[0]])
            if not joining:
                break
            pooled[list(joining)] = True
        return pooled

    @property
    def exposes_few(self) -> bool:
        return any(True for _ in _exposed(self.sizes, list(self.groups)))


def _exposed(sizes: Ints, partitions: list[Ints]) -> Iterator[int]:
    """Yields one cell of each set of cells that has a few rows in all, and whose total can be worked out.

    Every such cell or pair is found. A set of three or four is, unless its cells are more tied to others.
    """
    small = np.flatnonzero(is_few(sizes))
    if not len(small):
        return
    suspects, hat = _hat_matrix(partitions, small)
    unknown = np.eye(len(suspects)) - hat
    spread = np.sqrt(np.maximum(np.diag(unknown), ROUNDING))
    ties = np.abs(unknown) / np.outer(spread, spread)
    np.fill_diagonal(ties, np.inf)
    # Each row holds a cell and then its neighbours.
    near = np.argsort(-ties, axis=1, kind="stable")[:, : 1 + NEIGHBOURS]
    is_found = np.zeros(len(suspects), bool)
    for others in range(min(FEWEST_ROWS - 1, len(suspects))):
        places = np.array([(0, *each) for each in combinations(range(1, near.shape[1]), others)])
        sets = near[:, places].reshape(-1, 1 + others)
        sets = sets[(sizes[suspects[sets]].sum(axis=1) < FEWEST_ROWS) & ~is_found[sets].any(axis=1)]
        is_known = np.linalg.eigvalsh(unknown[sets[:, :, None], sets[:, None, :]])[:, 0] < ROUNDING
        for cells in sets[is_known]:
            if not is_found[cells].any():
                is_found[cells] = True
                yield int(suspects[cells[0]])


def _hat_matrix(partitions: list[Ints], cells: Ints) -> tuple[Ints, Floats]:
    """Gives the cells that have a high leverage, and their part of the projection on the groups' span."""
    # Imported here, since most audits have no small cell.
    from scipy.sparse import csr_array, hstack

    columns = [csr_array(np.ones((len(partitions[0]), 1)))]
    for groups in reversed(partitions):
        # The commonest group is the total less the others, so leaving it out only makes the matrix sparser.
        rows = np.flatnonzero(groups != np.bincount(groups).argmax())
        columns.append(csr_array((np.ones(len(rows)), (rows, groups[rows])), (len(groups), groups.max() + 1)))
        if sum(each.shape[1] for each in columns) > MOST_GROUPS:
            break
    design = hstack(columns, "csr")
    values, vectors = np.linalg.eigh((design.T @ design).toarray())
    basis = vectors[:, values > ROUNDING] / np.sqrt(values[values > ROUNDING])
    if len(cells) > MOST_SUSPECTS:
        sketch = basis @ np.random.default_rng(0).normal(size=(basis.shape[1], DIRECTIONS))
        rough = [np.square(design[cells[some]] @ sketch).mean(axis=1) for some in blocks(len(cells))]
        cells = cells[np.argsort(-np.concatenate(rough), kind="stable")[:MOST_SUSPECTS]]
    coordinates = design[cells] @ basis
    is_suspect = np.square(coordinates).sum(axis=1) >= LEAST_LEVERAGE
    return cells[is_suspect], coordinates[is_suspect] @ coordinates[is_suspect].T


def with_a_cover(hidden: set[str], sizes: Mapping[str, float]) -> set[str]:
    """Hides the smallest other group too if only one is hidden, since that one is the total less the others.

    >>> sorted(with_a_cover({"a"}, {"a": 1, "b": 30, "c": 20}))
    ['a', 'c']
    """
    others = sorted(sizes.keys() - hidden, key=lambda name: (sizes[name], name))
    return hidden.union(others[:1]) if len(hidden) == 1 else hidden


def stands_apart(values: Floats) -> Bools:
    """Marks the few highest or lowest values that lie so far from the rest that a dot would show whose they are.

    >>> stands_apart(np.append(np.arange(50), 200)).nonzero()[0].tolist()
    [50]
    """
    if len(values) < 4 * FEWEST_ROWS:
        return np.zeros(len(values), bool)
    places = [FEWEST_ROWS - 1, len(values) - FEWEST_ROWS]
    low, high = np.partition(values, places)[places]
    apart: Bools = (values < low - (high - low) / 2) | (values > high + (high - low) / 2)
    return apart
