"""The kernels' array types, ways to walk a long array without copying it, and the merging of summaries."""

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
# Comparing a byte is so much faster than looking it up that it pays for this many codes.
FEW_CODES = 8


class EntrySizes(NamedTuple):
    """For entries that each stand for some rows: the number of rows, and the sum of their squared weights."""

    rows: Ints
    squares: Floats

    @classmethod
    def of_rows(cls, weight: Floats) -> "EntrySizes":
        """Gives the sizes of entries that are one row each."""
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
    """Yields consecutive slices that cover `size` rows."""
    for start in range(0, size, each):
        yield slice(start, min(start + each, size))


def repeated(value: Any, size: int) -> NDArray[Any]:
    """Gives one value for every row, as a read-only view that stores it once."""
    # np.broadcast_to gives the same, but takes five times as long.
    once = np.array(value, order="C")
    view: NDArray[Any] = np.ndarray((size, *once.shape), once.dtype, once, strides=(0, *once.strides))
    view.flags.writeable = False
    return view


def is_stored_once(values: NDArray[Any]) -> bool:
    """Says whether the array is a view such as `repeated` makes.

    This is a question about memory, for fast paths: False says nothing about the values.
    """
    return len(values) > 0 and values.strides[0] == 0


def is_level(values: NDArray[Any]) -> bool:
    """Says whether no two rows differ. It stops at the first block in which some do."""
    if is_stored_once(values):
        return True
    return all((values[rows] == values[0]).all() for rows in blocks(len(values)))


def is_repeated(values: NDArray[Any]) -> bool:
    """Says whether there is a first row, and it can stand for every row."""
    return len(values) > 0 and is_level(values)


def is_ones(weight: Floats) -> bool:
    """Says whether the rows are unweighted: there are some, and each has a weight of 1."""
    return len(weight) > 0 and bool(weight[0] == 1) and is_level(weight)


def take(values: AnyArray, rows: Bools | Positions) -> AnyArray:
    """Gives `values[rows]`. A `repeated` view stays one."""
    if isinstance(rows, slice):
        return cast(AnyArray, values[rows])
    if not is_stored_once(values):
        # `take` is much the faster, but it would first copy an array that has gaps.
        can_take = rows.dtype != bool and values.flags.c_contiguous
        return cast(AnyArray, values.take(rows, axis=0) if can_take else values[rows])
    size = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)
    return cast(AnyArray, repeated(values[0], size))


def index_type(size: int) -> type[np.integer[Any]]:
    """Gives int32 if it can number this many rows, or else int64."""
    return np.int32 if size < 2**31 - 1 else np.int64


def total_of(values: OfRows, weight: Floats) -> float:
    """Gives the weighted sum: sum(value * weight)."""
    unweighted = is_ones(weight)

    def block_total(rows: slice) -> Any:
        terms = values(rows) if unweighted else values(rows) * weight[rows]
        if terms.dtype == bool:
            return np.count_nonzero(terms)
        return terms.sum(dtype=np.float64)

    return float(sum(block_total(rows) for rows in blocks(len(weight))))


def dot(first: Floats, second: Floats | Bools) -> float:
    """Gives sum(first * second), without BLAS, whose last bits depend on its number of threads."""
    for values in (first, second):
        if is_stored_once(values) and values[0] == 0:
            return 0.0
    return float(np.einsum("i,i->", first, second, dtype=np.float64))


def count_by(codes: Ints | Bools, size: int) -> Ints:
    """Gives the number of each code under `size`. A few codes are counted faster by comparing than by `bincount`."""
    if size > FEW_CODES:
        return np.bincount(codes, minlength=size)
    return np.array([np.count_nonzero(codes == code) for code in range(size)])


def sum_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """Gives the sum of the values with each code, for at least `size` codes."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def centred_within(codes: Ints, influence: Floats, weight: Floats) -> Floats:
    """Gives the influences for a sample in which each code's total weight is fixed, as in stratified sampling.

    influence - weight * (the code's total influence / the code's total weight)
    """
    return influence - weight * per_weight(sum_by(codes, influence), sum_by(codes, weight))[codes]


def per_weight(totals: Floats, weight: Floats) -> Floats:
    """Divides totals by their weight. A total with no weight is left as it is."""
    return totals / np.where(weight > 0, weight, 1)


# Merging the summaries of two batches into the summary of both.


S = TypeVar("S")


class Failure(NamedTuple):
    """Stands in for a summary that raised, so that the error costs only the measure that reads it."""

    error: Exception


def merged(first: S, second: S) -> S:
    """Merges two summaries. Numbers and arrays add up, containers merge by item, and the rest by their own `merge`.

    None stands for no rows. Arrays hold totals by code, so a shorter one is padded with zeros.

    >>> merged({"a": (1, np.array([1, 2]))}, {"a": (2, np.array([5])), "b": None})
    {'a': (3, array([6, 2])), 'b': None}
    """
    return cast(S, _merged(first, second))


def _merged(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, Failure) or isinstance(second, Failure):
        return first if isinstance(first, Failure) else second
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, dict):
        return {key: _merged(first.get(key), second.get(key)) for key in first | second}
    if isinstance(first, tuple | list):
        items = [_merged(*pair) for pair in zip(first, second, strict=True)]
        return getattr(first, "_make", type(first))(items)
    if isinstance(first, np.ndarray) and first.shape != second.shape:
        shape = np.maximum(first.shape, second.shape)
        first, second = (np.pad(each, [(0, gap) for gap in shape - each.shape]) for each in (first, second))
    return first + second


class Range(NamedTuple):
    """The lowest and the highest value, or arrays of them."""

    low: Any
    high: Any

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Range":
        some = values[:1] if is_stored_once(values) else values
        return cls(float(some.min()), float(some.max()))

    def merge(self, other: "Range") -> "Range":
        return Range(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def first_true(holds: Callable[[float], bool], low: float, high: float, steps: int = 24) -> float:
    """Bisects for the least value in the range from which on `holds` is true. It gives `high` if it never is.

    >>> round(first_true(lambda x: x * x >= 2, 0, 2), 4)
    1.4142
    """
    if holds(low):
        return low
    for _ in range(steps):
        middle = (low + high) / 2
        if holds(middle):
            high = middle
        else:
            low = middle
    return high
