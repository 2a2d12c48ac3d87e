"""The arrays that the kernels pass around, and ways to walk a long one without copying it."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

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


def blocks(size: int, each: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + each, size)) for start in range(0, size, each))


def repeated(value: Any, size: int) -> NDArray[Any]:
    """One value for every row, stored once."""
    return np.broadcast_to(value, (size, *np.shape(value)))


def is_repeated(values: NDArray[Any]) -> bool:
    return len(values) > 0 and values.strides[0] == 0


def is_level(values: NDArray[Any]) -> bool:
    return is_repeated(values) or bool(values.min() == values.max())


def is_ones(weight: Floats) -> bool:
    return is_repeated(weight) and bool(weight[0] == 1)


def take(values: AnyArray, rows: Bools | Positions) -> AnyArray:
    """`values[rows]`, with a repeated value still stored once."""
    if isinstance(rows, slice) or not is_repeated(values):
        return values[rows]  # type: ignore[return-value]
    return repeated(values[0], int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows))  # type: ignore[return-value]


def index_type(size: int) -> type[np.integer[Any]]:
    return np.int32 if size < 2**31 - 1 else np.int64


def total_of(values: OfRows, weight: Floats) -> float:
    """The weighted sum."""
    weighted = (values(rows) if is_ones(weight) else values(rows) * weight[rows] for rows in blocks(len(weight)))
    return float(sum(np.count_nonzero(each) if each.dtype == bool else each.sum(dtype=np.float64) for each in weighted))


def dot(first: Floats, second: Floats) -> float:
    """Without BLAS, whose last bits depend on its number of threads."""
    if any(is_repeated(each) and not each[0] for each in (first, second)):
        return 0.0
    return float(np.einsum("i,i->", first, second, dtype=np.float64))


def sum_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def centred_within(codes: Ints, influence: Floats, weight: Floats) -> Floats:
    """Influences without the part that is due to how much weight each code has."""
    totals = sum_by(codes, weight)
    return influence - weight * (sum_by(codes, influence) / np.where(totals > 0, totals, 1))[codes]
