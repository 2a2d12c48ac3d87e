"""Merging the summaries of two parts of a table into the summary of both."""

from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.arrays import is_stored_once

S = TypeVar("S")


class Failure(NamedTuple):
    """Stands in for a summary that raised, so that the error costs only the measure that reads it."""

    error: Exception


def merged(first: S, second: S) -> S:
    """Numbers and arrays add up, and containers merge item by item. Anything else has a `merge` of its own.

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
    if np.shape(first) != np.shape(second):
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
