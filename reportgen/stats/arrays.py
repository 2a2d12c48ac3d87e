"""Names for the array types that the kernels pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def sum_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(codes, values, size).astype(np.float64, copy=False)
