"""Names for the array types that the kernels pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def sum_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def centred_within(codes: Ints, influence: Floats, weight: Floats) -> Floats:
    """Influences without the part that is due to how much weight each code has."""
    totals = sum_by(codes, weight)
    return influence - weight * (sum_by(codes, influence) / np.where(totals > 0, totals, 1))[codes]
