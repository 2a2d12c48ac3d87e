"""Metrics of scores, each with every row's influence on it.

Summed squares of the influences give the variance, and the difference of two models' influences gives the
variance of their paired difference. Weights and groups therefore need no formulas of their own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.ranking import Ranking

LOG_LOSS_CLIP = 1e-15


class Linearised(NamedTuple):
    value: float
    influence: Floats


def _sample_correction(rows: int) -> float:
    return float(np.sqrt(rows / max(rows - 1, 1)))


def roc_auc(ranking: Ranking, label: Bools, weight: Floats) -> Linearised:
    """P(a positive outscores a negative), ties counting half. The variance is DeLong's (1988)."""
    positives, negatives = ranking.cumulative(weight * label), ranking.cumulative(weight * ~label)
    positives_above = (positives[:-1] + positives[1:]) / (2 * positives[-1])
    negatives_below = 1 - (negatives[:-1] + negatives[1:]) / (2 * negatives[-1])
    auc = float((np.diff(positives) * negatives_below).sum() / positives[-1])
    count = int(label.sum())
    of_positive = (negatives_below - auc) * (_sample_correction(count) / positives[-1])
    of_negative = (positives_above - auc) * (_sample_correction(len(label) - count) / negatives[-1])
    return Linearised(auc, weight * np.where(label, of_positive[ranking.level_of], of_negative[ranking.level_of]))


def average_precision(ranking: Ranking, label: Bools, weight: Floats) -> Linearised:
    """The precision at each level, averaged over the positives: a step sum, not a trapezoid."""
    positives = ranking.totals(weight * label)
    acted = ranking.cumulative(weight)[1:]
    precision, total = np.cumsum(positives) / acted, positives.sum()
    value = float((positives * precision).sum() / total)

    # A row also moves the precision of every positive at or below its own level.
    def at_or_below(values: Floats) -> Floats:
        return np.cumsum(values[::-1])[::-1]

    of_positive = precision - value + at_or_below(positives * (1 - precision) / acted)
    of_negative = -at_or_below(positives * precision / acted)
    effect = np.where(label, of_positive[ranking.level_of], of_negative[ranking.level_of])
    return Linearised(value, weight * effect / total)


def mean(values: Floats, weight: Floats) -> Linearised:
    value = float(np.average(values, weights=weight))
    return Linearised(value, weight * (values - value) * (_sample_correction(len(values)) / weight.sum()))


def brier(probability: Floats, label: Bools, weight: Floats) -> Linearised:
    return mean(np.square(probability - label), weight)


def given_to_truth(probability: Floats, label: Bools) -> Floats:
    return np.where(label, probability, 1 - probability)


def log_loss(probability: Floats, label: Bools, weight: Floats) -> Linearised:
    return mean(-np.log(np.maximum(given_to_truth(probability, label), LOG_LOSS_CLIP)), weight)


def clipping_note(given: Floats) -> str:
    """What to say of a log loss, from the probability given to each row's true class."""
    clipped = np.count_nonzero(given < LOG_LOSS_CLIP)
    rows = f"{clipped:,} of {len(given):,} rows"
    return f"{rows} give the true class probability 0, clipped at {LOG_LOSS_CLIP}" if clipped else ""


def within_folds(fold: Ints, score: Callable[[Bools], Linearised | None]) -> Linearised | None:
    """The mean of `score` over the folds in which it has a value."""
    values, influence = [], np.zeros(len(fold))
    for each in np.unique(fold):
        if (result := score(fold == each)) is not None:
            values.append(result.value)
            influence[fold == each] = result.influence
    return Linearised(float(np.mean(values)), influence / len(values)) if values else None
