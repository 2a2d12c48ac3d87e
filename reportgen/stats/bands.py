"""Bands around a regression's predictions."""

import numpy as np
from scipy.special import stdtrit

from reportgen.stats.arrays import Floats


def t_quantile(level: float, freedom: float) -> float:
    """The half-width, in standard errors, of a central interval."""
    return float(stdtrit(freedom, (1 + level) / 2))


def least_squares_half_widths(x: Floats, y: Floats, new: Floats, level: float) -> tuple[Floats, Floats] | None:
    """The exact half-widths at `new`, for the mean and for a new observation. None for a saturated fit."""
    centre = x.mean(axis=0)
    left, sizes, right = np.linalg.svd(x - centre, full_matrices=False)
    kept = sizes > 1e-10 * sizes.max()
    freedom = len(y) - 1 - int(kept.sum())
    if freedom < 1:
        return None
    basis, centred = left[:, kept], y - y.mean()
    spread = t_quantile(level, freedom) * np.sqrt(np.square(centred - basis @ (basis.T @ centred)).sum() / freedom)
    leverage = 1 / len(y) + np.square((new - centre) @ right[kept].T / sizes[kept]).sum(axis=1)
    return spread * np.sqrt(leverage), spread * np.sqrt(1 + leverage)


def weighted_quantile(values: Floats, weight: Floats, share: float) -> float:
    """The smallest value with at least this share of the weight at or below it; inf if there is none."""
    order = np.argsort(values)
    place = np.searchsorted(np.cumsum(weight[order]), share * weight.sum() * (1 - 1e-12))
    return float(np.append(values[order], np.inf)[place])


def conformal_half_width(residuals: Floats, weight: Floats, level: float) -> float:
    """Split conformal: the new row counts as one more, so too few residuals give inf.

    >>> conformal_half_width(np.arange(1.0, 20), np.ones(19), 0.9)
    18.0
    """
    return weighted_quantile(np.abs(residuals), weight, level * (1 + 1 / len(residuals)))
