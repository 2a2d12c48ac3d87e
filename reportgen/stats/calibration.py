"""How well probabilities match observed frequencies."""

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.tally import Tally


class BrierParts(NamedTuple):
    """brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan 2021)."""

    miscalibration: float
    discrimination: float
    uncertainty: float


def reliability(tally: Tally, cuts: Ints) -> Floats:
    """The isotonic fit of the share of positives, in the run that ends at each cut: the slope of the convex hull."""
    tp, fp = tally.at(tally.corners)
    rates: Floats = np.diff(tp) / np.diff(tp + fp)
    segment = np.maximum(np.searchsorted(tally.corners, cuts), 1) - 1
    return rates.take(segment)


def recalibrated(tally: Tally, scores: Floats) -> Floats:
    """The isotonic fit at new scores: flat along each segment of the hull, and a straight line between segments."""
    first_cuts = tally.corners[:-1] + 1
    last_cuts = tally.corners[1:]
    by_rising_score = np.column_stack([first_cuts, last_cuts]).ravel()[::-1]
    return np.interp(scores, tally.ranking.thresholds(by_rising_score), reliability(tally, by_rising_score))


def brier_parts(tally: Tally, brier: float) -> BrierParts:
    """Split a Brier score by those of two other forecasts: the isotonic fit, and the share of positives.

    miscalibration = brier - isotonic,    discrimination = uncertainty - isotonic
    """
    tp, fp = tally.at(tally.corners)
    segment_positives = np.diff(tp)
    segment_negatives = np.diff(fp)
    positives, negatives = tally.totals
    squared_errors = segment_positives * segment_negatives / (segment_positives + segment_negatives)
    isotonic = float(squared_errors.sum() / (positives + negatives))
    uncertainty = positives * negatives / (positives + negatives) ** 2
    return BrierParts(brier - isotonic, uncertainty - isotonic, uncertainty)


def net_benefit(tally: Tally, thresholds: Floats) -> Floats:
    """TP/N - FP/N * t / (1 - t), acting on probabilities >= t (Vickers and Elkin 2006)."""
    cuts = np.array([tally.ranking.cut(threshold) for threshold in thresholds])
    tp, fp = tally.at(cuts)
    return (tp - fp * thresholds / (1 - thresholds)) / sum(tally.totals)
