"""How well probabilities match observed frequencies."""

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, blocks
from reportgen.stats.influence import Linearised, empty_influence
from reportgen.stats.tally import Tally

# A fit on every so many rows gives the full fit its start, which saves most of its passes.
START_ROWS = 50_000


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


def intercept_and_slope(probability: Floats, label: Bools, weight: Floats) -> list[Linearised] | None:
    """Logistic regression of the label on logit(p), both fitted together. None when it has no solution.

    Probabilities of exactly 0 or 1 have no logit and are left out.
    """
    stride = len(label) // START_ROWS
    rough = _newton(probability[::stride], label[::stride], weight[::stride], np.zeros(2)) if stride > 2 else None
    # Otherwise from zero: the curvature is greatest there, so the first steps do not overshoot.
    if (fit := _newton(probability, label, weight, np.zeros(2) if rough is None else rough[0])) is None:
        return None
    coefficients, inverse = fit
    influences = [empty_influence(len(label)) for _ in coefficients]
    for rows in blocks(len(label)):
        x, counts, fitted = _at(coefficients, probability[rows], weight[rows])
        residual = counts * (label[rows] - fitted)
        for influence, (constant, slope) in zip(influences, inverse, strict=True):
            influence[rows] = (constant + slope * x) * residual
    return [Linearised(float(value), rows) for value, rows in zip(coefficients, influences, strict=True)]


def _at(coefficients: Floats, probability: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's log-odds, its weight in the fit and its fitted probability."""
    if probability.min() == 0 or probability.max() == 1:
        usable = (probability > 0) & (probability < 1)
        probability, weight = np.where(usable, probability, 0.5), weight * usable
    x = np.log(probability / (1 - probability))
    with np.errstate(over="ignore"):
        return x, weight, 1 / (1 + np.exp(-coefficients[0] - coefficients[1] * x))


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


def _newton(probability: Floats, label: Bools, weight: Floats, start: Floats) -> tuple[Floats, Floats] | None:
    """The coefficients, and the inverse of the curvature at them."""
    coefficients = start
    for _ in range(100 if _classes_overlap(probability, label) else 0):
        sums = np.zeros(5)
        for rows in blocks(len(label)):
            x, counts, fitted = _at(coefficients, probability[rows], weight[rows])
            residual, spread = counts * (label[rows] - fitted), counts * fitted * (1 - fitted)
            sums += [
                residual.sum(),
                (residual * x).sum(),
                spread.sum(),
                (moment := spread * x).sum(),
                (moment * x).sum(),
            ]
        inverse = np.linalg.pinv(np.array([sums[2:4], sums[3:]]))
        step = inverse @ sums[:2]
        coefficients = coefficients + step
        # Each step squares the error, so this one has left about 1e-14.
        if np.abs(step).max() < 1e-7:
            return coefficients, inverse
    return None


def net_benefit(tally: Tally, thresholds: Floats) -> Floats:
    """TP/N - FP/N * t / (1 - t), acting on probabilities >= t (Vickers and Elkin 2006)."""
    tp, fp = tally.at(np.array([tally.ranking.cut(each) for each in thresholds]))
    return (tp - fp * thresholds / (1 - thresholds)) / sum(tally.totals)
