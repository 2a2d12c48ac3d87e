"""Bands around a regression's predictions."""

import numpy as np
from scipy.special import stdtrit

from reportgen.stats.arrays import Floats


def t_quantile(level: float, freedom: float) -> float:
    """The half-width, in standard errors, of a central interval."""
    return float(stdtrit(freedom, (1 + level) / 2))


def least_squares_half_widths(x: Floats, y: Floats, new: Floats, level: float) -> tuple[Floats, Floats] | None:
    """The exact half-widths at `new`, for the mean and for a new observation. None for a saturated fit.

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
    """The smallest value with at least this share of the weight at or below it; inf if there is none."""
    order = np.argsort(values)
    needed = share * weight.sum() * (1 - 1e-12)
    place = np.searchsorted(np.cumsum(weight[order]), needed)
    if place == len(values):
        return np.inf
    return float(values[order[place]])


def conformal_half_width(residuals: Floats, weight: Floats, level: float, rows: int | None = None) -> float:
    """Split conformal (Lei et al. 2018): the quantile of the n absolute residuals at level * (n + 1) / n.

    The new row counts as one more, so too few residuals give inf. `rows` is n, where a residual stands for several.

    >>> conformal_half_width(np.arange(1.0, 20), np.ones(19), 0.9)
    18.0
    """
    return weighted_quantile(np.abs(residuals), weight, level * (1 + 1 / (rows or len(residuals))))
