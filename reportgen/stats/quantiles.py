"""What is read from quantiles: bands, required rates and the population stability index."""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, ndtri, stdtrit

from reportgen.stats.arrays import Bools, Floats, dot, is_ones


def t_quantile(level: float, freedom: float) -> float:
    """Gives the half-width, in standard errors, of a central interval."""
    return float(stdtrit(freedom, (1 + level) / 2))


def least_squares_half_widths(x: Floats, y: Floats, new: Floats, level: float) -> tuple[Floats, Floats] | None:
    """Gives the exact half-widths at `new`, for the mean and for a new observation, or None for a saturated fit.

    They are t * s * sqrt(h) and t * s * sqrt(1 + h), where s² = SSE / (n - 1 - rank), and for centred X and x
    the leverage is h = 1 / n + x' inverse(X'X) x.
    """
    centre = x.mean(axis=0)
    left, singular_values, right = np.linalg.svd(x - centre, full_matrices=False)
    independent = singular_values > 1e-10 * singular_values.max()
    freedom = len(y) - 1 - int(independent.sum())
    if freedom < 1:
        return None
    basis = left[:, independent]
    centred = y - y.mean()
    residuals = centred - basis @ (basis.T @ centred)
    spread = t_quantile(level, freedom) * np.sqrt(np.square(residuals).sum() / freedom)
    whitened = (new - centre) @ right[independent].T / singular_values[independent]
    leverage = 1 / len(y) + np.square(whitened).sum(axis=1)
    return spread * np.sqrt(leverage), spread * np.sqrt(1 + leverage)


def weighted_quantile(values: Floats, weight: Floats, share: float) -> float:
    """Gives the smallest value with at least this share of the weight at or below it; inf if there is none."""
    order = np.argsort(values)
    needed = share * weight.sum() * (1 - 1e-12)
    place = np.searchsorted(np.cumsum(weight[order]), needed)
    if place == len(values):
        return np.inf
    return float(values[order[place]])


def conformal_half_width(residuals: Floats, weight: Floats, level: float, rows: int | None = None) -> float:
    """Gives the split conformal half-width (Lei et al. 2018): the quantile of n |residuals| at level * (n + 1) / n.

    The new row counts as one more, so too few residuals give inf. `rows` is n, where a residual stands for several.

    >>> conformal_half_width(np.arange(1.0, 20), np.ones(19), 0.9)
    18.0
    """
    return weighted_quantile(np.abs(residuals), weight, level * (1 + 1 / (rows or len(residuals))))


CONFIDENCE = 0.95


def shows_at_most(limit: float, failures: Floats, rows: Floats, confidence: float = CONFIDENCE) -> Bools:
    """Says whether P(Binomial(rows, limit) > failures) reaches the confidence. The counts need not be whole.

    At a threshold, that is the rule of order statistics of Tong, Feng and Li (2018).

    >>> shows_at_most(0.1, np.array([0, 0, 4, 5]), np.array([28, 29, 100, 100])).tolist()
    [False, True, True, False]
    """
    successes = np.maximum(rows - failures, 1e-300)
    shown: Bools = betainc(np.maximum(failures, 0) + 1, successes, limit) >= confidence
    return shown


def highest_rate(failures: Floats, rows: Floats) -> Floats:
    """Gives about how high the rate could be: the upper end of Wilson's interval at `CONFIDENCE`, or 1 with no rows."""
    z = float(ndtri(CONFIDENCE))
    spread = z * np.sqrt(np.maximum(failures * (rows - failures), 0) / np.maximum(rows, 1e-300) + z * z / 4)
    highest: Floats = (failures + z * z / 2 + spread) / (rows + z * z)
    return highest


def weight_of_one_row(
    values: Floats, weight: Floats, squares: Floats, by_group: Callable[[Floats], Floats] | None, tail: float
) -> float:
    """Gives the weight that tells as much as one independent row of how many values lie in the lowest `tail`.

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


DECILES = np.arange(1, 10) / 10


def decile_edges(values: Floats, weight: Floats) -> Floats:
    """Gives the distinct values that cut the rows into tenths. A bin is from above one edge up to the next."""
    if is_ones(weight):
        return np.unique(np.quantile(values, DECILES))
    order = np.argsort(values)
    running = np.cumsum(weight[order])
    return np.unique(values[order[np.searchsorted(running, DECILES * running[-1] * (1 - 1e-12))]])


def shares_in_bins(values: Floats, weight: Floats, edges: Floats) -> Floats:
    if is_ones(weight):
        up_to = np.array([np.count_nonzero(values <= edge) for edge in edges]) / len(values)
    else:
        up_to = np.array([weight.sum(where=values <= edge) for edge in edges]) / weight.sum()
    return np.diff(up_to, prepend=0, append=1)


def psi(now: Floats, before: Floats, rows: float) -> float:
    """Gives the population stability index, sum((now - before) * ln(now / before)) over the bins' shares.

    A bin that is empty on one side would make it infinite, so it counts as half of one of so many `rows`.

    >>> round(psi(np.array([0.5, 0.5]), np.array([0.2, 0.8]), 100), 4)
    0.4159
    """
    now, before = (np.where(shares > 1e-12, shares, 0.5 / rows) for shares in (now, before))
    return float((now - before) @ np.log(now / before))
