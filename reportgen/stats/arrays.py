"""The arrays that the kernels pass around, and ways to walk a long one without copying it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
# Sums of weights, which are whole numbers when rows have none.
Totals = NDArray[Any]
Positions = Ints | slice
# A value for each row, worked out for the rows that are asked for.
OfRows = Callable[[Positions], NDArray[Any]]
AnyArray = TypeVar("AnyArray", bound=NDArray[Any])
# A block's temporaries stay in the processor's cache.
BLOCK = 2**15


class EntrySizes(NamedTuple):
    """For entries that each stand for some rows: how many, and the sum of those rows' squared weights."""

    rows: Ints
    squares: Floats

    @classmethod
    def of_rows(cls, weight: Floats) -> "EntrySizes":
        """Each entry is one row."""
        return cls(repeated(1, len(weight)), weight if is_ones(weight) else np.square(weight))

    @property
    def are_single(self) -> bool:
        """Whether every entry is known to be one row. This is for fast paths: False says nothing."""
        return is_stored_once(self.rows)

    def take(self, keep: Bools | Positions) -> "EntrySizes":
        return EntrySizes(take(self.rows, keep), take(self.squares, keep))

    def rows_where(self, mask: Bools) -> int:
        return int(np.count_nonzero(mask) if self.are_single else self.rows.sum(where=mask))

    def weigh_alike(self, weight: Floats) -> bool:
        """Says whether no two rows differ in weight. Only then is sum(w)² = rows * sum(w²)."""
        if self.are_single:
            return is_level(weight)
        return bool(weight.sum() ** 2 >= (1 - 1e-11) * self.rows.sum() * self.squares.sum())


def blocks(size: int, each: int = BLOCK) -> Iterator[slice]:
    """Consecutive slices that cover `size` rows."""
    for start in range(0, size, each):
        yield slice(start, min(start + each, size))


def repeated(value: Any, size: int) -> NDArray[Any]:
    """One value for every row, as a read-only view that stores it once."""
    return np.broadcast_to(value, (size, *np.shape(value)))


def is_stored_once(values: NDArray[Any]) -> bool:
    """Whether the array is a view such as `repeated` makes.

    This is a question about memory, for fast paths: False says nothing about the values.
    """
    return len(values) > 0 and values.strides[0] == 0


def is_level(values: NDArray[Any]) -> bool:
    """Whether no two rows differ. It stops at the first block in which some do."""
    if is_stored_once(values):
        return True
    return all((values[rows] == values[0]).all() for rows in blocks(len(values)))


def is_repeated(values: NDArray[Any]) -> bool:
    """Whether there is a first row, and it can stand for every row."""
    return len(values) > 0 and is_level(values)


def is_ones(weight: Floats) -> bool:
    """Whether the rows are unweighted: there are some, and each has a weight of 1."""
    return len(weight) > 0 and bool(weight[0] == 1) and is_level(weight)


def take(values: AnyArray, rows: Bools | Positions) -> AnyArray:
    """`values[rows]`. A value that was stored once still is."""
    if isinstance(rows, slice):
        return cast(AnyArray, values[rows])
    if not is_stored_once(values):
        # `take` is much the faster, but it would first copy an array that has gaps.
        can_take = rows.dtype != bool and values.flags.c_contiguous
        return cast(AnyArray, values.take(rows, axis=0) if can_take else values[rows])
    size = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)
    return cast(AnyArray, repeated(values[0], size))


def index_type(size: int) -> type[np.integer[Any]]:
    """The narrower integer type, if it can number this many rows."""
    return np.int32 if size < 2**31 - 1 else np.int64


def total_of(values: OfRows, weight: Floats) -> float:
    """The weighted sum: sum(value * weight)."""
    unweighted = is_ones(weight)

    def block_total(rows: slice) -> Any:
        terms = values(rows) if unweighted else values(rows) * weight[rows]
        if terms.dtype == bool:
            return np.count_nonzero(terms)
        return terms.sum(dtype=np.float64)

    return float(sum(block_total(rows) for rows in blocks(len(weight))))


def dot(first: Floats, second: Floats) -> float:
    """sum(first * second), without BLAS, whose last bits depend on its number of threads."""
    for values in (first, second):
        if is_stored_once(values) and values[0] == 0:
            return 0.0
    return float(np.einsum("i,i->", first, second, dtype=np.float64))


def sum_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """The sum of the values with each code, for at least `size` codes."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def centred_within(codes: Ints, influence: Floats, weight: Floats) -> Floats:
    """Influences for a sample in which each code's total weight is fixed, as in stratified sampling.

    influence - weight * (the code's total influence / the code's total weight)
    """
    return influence - weight * per_weight(sum_by(codes, influence), sum_by(codes, weight))[codes]


def per_weight(totals: Floats, weight: Floats) -> Floats:
    """0 where there is no weight."""
    return totals / np.where(weight > 0, weight, 1)
