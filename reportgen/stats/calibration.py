"""How well probabilities match observed frequencies."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.ranking import Ranking
from reportgen.stats.scoring import Linearised, brier


class BrierParts(NamedTuple):
    """brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan 2021)."""

    miscalibration: float
    discrimination: float
    uncertainty: float


def reliability(ranking: Ranking, label: Bools, weight: Floats) -> Floats:
    """The isotonic fit of the share of positives, at each level of a ranking by probability."""
    size = ranking.totals(weight)
    fitted: Floats = isotonic_regression(ranking.totals(weight * label) / size, weights=size, increasing=False).x
    return fitted


def brier_parts(probability: Floats, recalibrated: Floats, label: Bools, weight: Floats) -> BrierParts:
    best = brier(recalibrated, label, weight).value
    prevalence = float(np.average(label, weights=weight))
    uncertainty = prevalence * (1 - prevalence)
    return BrierParts(brier(probability, label, weight).value - best, uncertainty - best, uncertainty)


def intercept_and_slope(probability: Floats, label: Bools, weight: Floats) -> list[Linearised] | None:
    """Logistic regression of the label on logit(p), both fitted together. None when it has no solution.

    Probabilities of exactly 0 or 1 have no logit and are left out.
    """
    usable = (probability > 0) & (probability < 1)
    x, weight = logit(np.where(usable, probability, 0.5)), weight * usable
    positives, negatives = x[usable & label], x[usable & ~label]
    if not (len(positives) and len(negatives)):
        return None
    if positives.min() >= negatives.max() or negatives.min() >= positives.max():
        return None
    design = np.array([np.ones_like(x), x])
    # Newton's method from zero: the curvature is greatest there, so the first steps do not overshoot.
    coefficients = np.zeros(2)
    for _ in range(100):
        fitted = expit(coefficients @ design)
        inverse = np.linalg.pinv((design * (weight * fitted * (1 - fitted))) @ design.T)
        influence = inverse @ (design * (weight * (label - fitted)))
        step = influence.sum(axis=1)
        coefficients += step
        if np.abs(step).max() < 1e-10:
            return [Linearised(float(value), rows) for value, rows in zip(coefficients, influence, strict=True)]
    return None


def net_benefit(ranking: Ranking, label: Bools, weight: Floats, thresholds: Floats) -> Floats:
    """TP/N - FP/N * t / (1 - t), acting on probabilities >= t (Vickers and Elkin 2006)."""
    cuts = ranking.cuts(thresholds)
    tp, fp = ranking.cumulative(weight * label)[cuts], ranking.cumulative(weight * ~label)[cuts]
    return (tp - fp * thresholds / (1 - thresholds)) / float(weight.sum())
