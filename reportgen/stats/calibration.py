"""How well probabilities match observed frequencies."""

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, blocks, dot, is_ones
from reportgen.stats.influence import Linearised, empty_influence
from reportgen.stats.tally import Tally

# Past this many rows, a fit on an eighth of them gives the full fit its start, which saves most of its passes.
LONG = 50_000
SYMMETRIC = np.array([[0, 1], [1, 2]])


class BrierParts(NamedTuple):
    """brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan 2021)."""

    miscalibration: float
    discrimination: float
    uncertainty: float


def reliability(tally: Tally, cuts: Ints) -> Floats:
    """The isotonic fit of the share of positives, in the run that ends at each cut: the slope of the convex hull."""
    tp, fp = tally.at(tally.corners)
    rates: Floats = np.diff(tp) / np.diff(tp + fp)
    return rates.take(np.maximum(np.searchsorted(tally.corners, cuts), 1) - 1)


def recalibrated(tally: Tally, scores: Floats) -> Floats:
    """That fit at new scores, in a straight line between the runs that it was made on."""
    ends = np.column_stack([tally.corners[:-1] + 1, tally.corners[1:]]).ravel()[::-1]
    return np.interp(scores, tally.ranking.thresholds(ends), reliability(tally, ends))


def brier_parts(tally: Tally, brier: float) -> BrierParts:
    tp, fp = map(np.diff, tally.at(tally.corners))
    positives, negatives = tally.totals
    best = float((tp * fp / (tp + fp)).sum() / (positives + negatives))
    uncertainty = positives * negatives / (positives + negatives) ** 2
    return BrierParts(brier - best, uncertainty - best, uncertainty)


def intercept_and_slope(probability: Floats, label: Bools, weight: Floats, condensed: bool) -> list[Linearised] | None:
    """Logistic regression of the label on logit(p), both fitted together. None when it has no solution.

    Probabilities of exactly 0 or 1 have no logit and are left out.
    """
    if (fit := _fit(probability, label, weight)) is None:
        return None
    coefficients, inverse, scatter = fit
    if condensed:
        influences = list(np.sqrt(np.abs(np.diag(inverse @ scatter @ inverse)))[:, None])
    else:
        influences = [empty_influence(len(label)) for _ in coefficients]
        for rows in blocks(len(label)):
            x, residual, _ = _at(coefficients, probability[rows], label[rows], weight[rows])
            for influence, (constant, slope) in zip(influences, inverse, strict=True):
                influence[rows] = (constant + slope * x) * residual
    return [Linearised(float(value), rows) for value, rows in zip(coefficients, influences, strict=True)]


def _at(coefficients: Floats, probability: Floats, label: Bools, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's log-odds, and its weighted residual and variance under the fit."""
    if probability.min() == 0 or probability.max() == 1:
        usable = (probability > 0) & (probability < 1)
        probability, weight = np.where(usable, probability, 0.5), weight * usable
    x = np.log(probability / (1 - probability))
    with np.errstate(over="ignore"):
        fitted = 1 / (1 + np.exp(-coefficients[0] - coefficients[1] * x))
    residual, variance = label - fitted, fitted * (1 - fitted)
    return (x, residual, variance) if is_ones(weight) else (x, residual * weight, variance * weight)


def _classes_overlap(probability: Floats, label: Bools) -> bool:
    lowest, highest = [1.0, 1.0], [0.0, 0.0]
    for rows in blocks(len(label)):
        usable = (probability[rows] > 0) & (probability[rows] < 1)
        for each in (0, 1):
            values = probability[rows][usable & (label[rows] == each)]
            lowest[each], highest[each] = values.min(initial=lowest[each]), values.max(initial=highest[each])
        if lowest[0] < highest[1] and lowest[1] < highest[0]:
            return True
    return False


def _fit(probability: Floats, label: Bools, weight: Floats) -> tuple[Floats, Floats, Floats] | None:
    """The coefficients, the inverse of the curvature at them, and the scatter of the rows' gradients."""
    if not _classes_overlap(probability, label):
        return None
    rough = _fit(probability[::8], label[::8], weight[::8]) if len(label) > LONG else None
    # A rough fit on few positives can be too far off. At zero the curvature is greatest, so steps do not overshoot.
    return (rough and _newton(rough[0], probability, label, weight)) or _newton(np.zeros(2), probability, label, weight)


def _newton(
    coefficients: Floats, probability: Floats, label: Bools, weight: Floats
) -> tuple[Floats, Floats, Floats] | None:
    for _ in range(100):
        gradient, curvature, scatter = np.zeros(2), np.zeros(3), np.zeros(3)
        for rows in blocks(len(label)):
            x, residual, variance = _at(coefficients, probability[rows], label[rows], weight[rows])
            pull, moment = residual * x, variance * x
            gradient += [residual.sum(), pull.sum()]
            curvature += [variance.sum(), moment.sum(), dot(moment, x)]
            scatter += [dot(residual, residual), dot(residual, pull), dot(pull, pull)]
        # Where a search has run away, nothing is left to steer by, and a step of zero would pass for a solution.
        if not curvature[1] ** 2 < (1 - 1e-13) * curvature[0] * curvature[2]:
            return None
        inverse = np.linalg.inv(curvature[SYMMETRIC])
        coefficients = coefficients + (step := inverse @ gradient)
        # Each step squares the error, so the last leaves under 1e-9.
        if np.abs(step).max() < (2e-5 if len(label) > LONG else 1e-7):
            return coefficients, inverse, scatter[SYMMETRIC]
    return None


def net_benefit(tally: Tally, thresholds: Floats) -> Floats:
    """TP/N - FP/N * t / (1 - t), acting on probabilities >= t (Vickers and Elkin 2006)."""
    tp, fp = tally.at(np.array([tally.ranking.cut(each) for each in thresholds]))
    return (tp - fp * thresholds / (1 - thresholds)) / sum(tally.totals)
