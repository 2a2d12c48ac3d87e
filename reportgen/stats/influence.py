"""An estimate with every row's first-order effect on it.

Summed squares of the influences give the variance, and the difference of two models' influences gives the
variance of their paired difference. Weights and groups therefore need no formulas of their own.
"""

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Floats


class Linearised(NamedTuple):
    """The estimate's variance is sum(influence²)."""

    value: float
    influence: Floats


def sample_correction(rows: int) -> float:
    """sqrt(n / (n - 1)): on influences, it turns a variance with divisor n into one with divisor n - 1."""
    return float(np.sqrt(rows / max(rows - 1, 1)))
