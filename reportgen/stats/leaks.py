"""Signs that rows or answers have leaked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.arrays import Floats, Ints, sum_by


def repeated_by_chance(earlier: Sequence[NDArray[Any]], later: Sequence[NDArray[Any]], seed: int) -> tuple[int, int]:
    """From hashed columns, the outcome last: how many later rows are among the earlier ones, and how many by chance.

    Chance is the same count after each of the later columns is shuffled on its own, or what the conflicts imply.
    """
    rng = np.random.default_rng([seed, 12])
    known = hashes_of_rows(earlier)
    # Sorted first, so that the result does not depend on the order of the rows.
    shuffled = [rng.permutation(np.sort(column)) for column in later]
    observed = np.isin(hashes_of_rows(later), known).sum()
    by_chance = np.isin(hashes_of_rows(shuffled), known).sum()
    # A copy keeps its outcome. So rows that match in all but that show how often related features match by themselves.
    conflicts = np.isin(hashes_of_rows(later[:-1]), hashes_of_rows(earlier[:-1])).sum() - observed
    agreeing = np.square(np.unique(later[-1], return_counts=True)[1] / len(later[-1])).sum()
    implied = conflicts * agreeing / (1 - agreeing) if agreeing < 1 else 0
    return int(observed), int(max(by_chance, implied))


def hashes_of_rows(columns: Sequence[NDArray[Any]]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + column
    return hashes


def explained_share(codes: Ints, targets: Floats) -> float:
    """R² = 1 - SSE / SST, of predicting each row by the mean of the other rows with its code.

    >>> explained_share(np.array([0, 0, 1, 1]), np.array([[1.0], [1.0], [5.0], [5.0]]))
    1.0
    """
    other_rows = np.maximum(np.bincount(codes)[codes] - 1, 1)
    centred = targets - targets.mean(axis=0)
    unexplained = 0.0
    for target in centred.T:
        mean_of_others = (sum_by(codes, target)[codes] - target) / other_rows
        unexplained += np.square(target - mean_of_others).sum()
    if unexplained == 0:
        # Constant targets leave nothing to explain.
        return 1.0 if centred.any() else 0.0
    total = np.square(centred).sum()
    if total == 0:
        return 1.0
    return float(1 - unexplained / total)
