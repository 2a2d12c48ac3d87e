"""Whether a sample shows that a rate of failures stays under a limit on new rows."""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, ndtri

from reportgen.stats.arrays import Bools, Floats, dot
from reportgen.stats.bands import weighted_quantile

CONFIDENCE = 0.95


def shows_at_most(limit: float, failures: Floats, rows: Floats, confidence: float = CONFIDENCE) -> Bools:
    """Whether P(Binomial(rows, limit) > failures) reaches the confidence. The counts need not be whole.

    At a threshold, that is the rule of order statistics of Tong, Feng and Li (2018).

    >>> shows_at_most(0.1, np.array([0, 0, 4, 5]), np.array([28, 29, 100, 100])).tolist()
    [False, True, True, False]
    """
    successes = np.maximum(rows - failures, 1e-300)
    shown: Bools = betainc(np.maximum(failures, 0) + 1, successes, limit) >= confidence
    return shown


def highest_rate(failures: Floats, rows: Floats) -> Floats:
    """About how high the rate could be: the upper end of Wilson's interval, at the same confidence. 1 with no rows."""
    z = float(ndtri(CONFIDENCE))
    spread = z * np.sqrt(np.maximum(failures * (rows - failures), 0) / np.maximum(rows, 1e-300) + z * z / 4)
    highest: Floats = (failures + z * z / 2 + spread) / (rows + z * z)
    return highest


def weight_of_one_row(
    values: Floats, weight: Floats, squares: Floats, by_group: Callable[[Floats], Floats] | None, tail: float
) -> float:
    """The weight that tells as much as one independent row of how many values lie in the lowest `tail`.

    That is Kish's sum(w²) / sum(w), times the factor by which groups raise the variance.
    """
    kish = float(squares.sum() / weight.sum())
    if by_group is None:
        return kish
    is_in_tail = values <= weighted_quantile(values, weight, tail)
    effect = is_in_tail - np.average(is_in_tail, weights=weight)
    if not effect.any():
        # With nothing to tell by, a group's rows are taken to be all alike.
        return float(np.square(by_group(weight)).sum() / weight.sum())
    return kish * max(1.0, float(np.square(by_group(weight * effect)).sum() / dot(squares, effect * effect)))
