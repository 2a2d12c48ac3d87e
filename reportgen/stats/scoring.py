"""Metrics of scores, each with every row's influence on it."""

from collections.abc import Callable

import numpy as np

from reportgen.numerals import plain
from reportgen.stats.arrays import Bools, Floats, Ints, total_of
from reportgen.stats.influence import Linearised as Linearised
from reportgen.stats.influence import sample_correction
from reportgen.stats.intervals import Estimate, normal
from reportgen.stats.ranking import Ranking
from reportgen.stats.tally import Tally

LOG_LOSS_CLIP = 1e-15


def roc_auc(ranking: Ranking, label: Bools, weight: Floats) -> Linearised:
    """`Tally.roc_auc`, for a caller that has no other use for the tally."""
    return Tally.of(ranking, label, weight).roc_auc()


def mean(values: Floats, weight: Floats) -> Linearised:
    """Gives sum(w * x) / sum(w), on which a row's influence is w * (x - mean) / sum(w), with the sample correction."""
    total_weight = float(weight.sum())
    value = total_of(values.__getitem__, weight) / total_weight
    return Linearised(value, (values - value) * (sample_correction(len(weight)) / total_weight * weight))


def log_losses(given_to_truth: Floats) -> Floats:
    """Gives -ln(the probability given to the true class), which is clipped at `LOG_LOSS_CLIP`."""
    losses: Floats = -np.log(np.maximum(given_to_truth, LOG_LOSS_CLIP))
    return losses


def loss_interval(value: float, se: float, clipped: int, rows: int) -> Estimate:
    """For a Brier score, or a log loss that had to clip so many of its rows."""
    note = f"{plain(clipped)} of {plain(rows)} rows give the true class probability 0, clipped at {LOG_LOSS_CLIP}"
    estimate = normal(value, se, floor=0)
    return estimate.marked("clipped", note) if clipped else estimate


def within_folds(fold: Ints, score: Callable[[Bools], Linearised | None]) -> Linearised | None:
    """The mean of `score` over the folds in which it has a value."""
    values = []
    influence = np.zeros(len(fold))
    for each in np.unique(fold):
        rows = fold == each
        result = score(rows)
        if result is not None:
            values.append(result.value)
            influence[rows] = result.influence
    if not values:
        return None
    return Linearised(float(np.mean(values)), influence / len(values))
