"""A weighted mean with what gives its variance, in one pass that can be cut anywhere (after Chan et al. 1983)."""

from functools import reduce
from math import sqrt
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Floats, OfRows, blocks, dot, is_ones


class Moments(NamedTuple):
    """With w the weights and d = x - mean: sum(w), the mean, sum(w²), sum(w² d) and sum(w² d²)."""

    weight: float
    mean: float
    squares: float
    first: float
    second: float

    @classmethod
    def of(cls, values: OfRows, weight: Floats) -> "Moments":
        """
        >>> Moments.of(np.array([1.0, 3.0]).__getitem__, np.ones(2)).standard_error(rows=2)
        1.0
        """
        of_blocks = (cls._of_block(values(rows), weight[rows]) for rows in blocks(len(weight)))
        return reduce(cls.merge, of_blocks)

    @classmethod
    def _of_block(cls, values: Floats, weight: Floats) -> "Moments":
        if is_ones(weight):
            mean = float(values.sum(dtype=np.float64)) / len(values)
            centred = values - mean
            return cls(len(values), mean, len(values), 0.0, dot(centred, centred))
        total = float(weight.sum())
        mean = float((values * weight).sum()) / total
        weighted = (values - mean) * weight
        return cls(total, mean, dot(weight, weight), dot(weighted, weight), dot(weighted, weighted))

    def merge(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * other.weight / weight
        ours, theirs = self._around(mean), other._around(mean)
        return Moments(
            weight, mean, self.squares + other.squares, ours.first + theirs.first, ours.second + theirs.second
        )

    def _around(self, mean: float) -> "Moments":
        shift = self.mean - mean
        second = self.second + 2 * shift * self.first + shift**2 * self.squares
        return self._replace(first=self.first + shift * self.squares, second=second)

    def standard_error(self, rows: int) -> float:
        """For independent rows."""
        return sqrt(max(self.second, 0) * rows / max(rows - 1, 1)) / self.weight
