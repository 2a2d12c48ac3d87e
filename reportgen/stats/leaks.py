"""Signs that rows or answers have leaked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.arrays import Floats, Ints, sum_by


def repeated_by_chance(earlier: Sequence[NDArray[Any]], later: Sequence[NDArray[Any]], seed: int) -> tuple[int, int]:
    """From hashed columns: the later rows that are among the earlier ones, and the same with each column shuffled."""
    rng = np.random.default_rng([seed, 12])

    def whole(columns: Sequence[NDArray[Any]]) -> NDArray[np.uint64]:
        row = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            row = (row ^ (row >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + column
        return row

    known = whole(earlier)
    shuffled = [rng.permutation(np.sort(column)) for column in later]
    return int(np.isin(whole(later), known).sum()), int(np.isin(whole(shuffled), known).sum())


def explained_share(codes: Ints, targets: Floats) -> float:
    """The R² of predicting each row by the mean of the other rows with its code.

    >>> explained_share(np.array([0, 0, 1, 1]), np.array([[1.0], [1.0], [5.0], [5.0]]))
    1.0
    """
    others, centred = np.bincount(codes)[codes] - 1, targets - targets.mean(axis=0)
    left = sum(
        np.square(each - (sum_by(codes, each)[codes] - each) / np.maximum(others, 1)).sum() for each in centred.T
    )
    return float(1 - left / (np.square(centred).sum() or np.inf)) if left else float(centred.any())
