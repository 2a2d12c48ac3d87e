"""Metrics of scores, each with every row's influence on it."""

from collections.abc import Callable

import numpy as np

from reportgen.numerals import plain
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, is_ones, total_of
from reportgen.stats.influence import Linearised as Linearised
from reportgen.stats.influence import empty_influence, sample_correction
from reportgen.stats.intervals import Estimate, normal
from reportgen.stats.ranking import Ranking
from reportgen.stats.tally import Tally

LOG_LOSS_CLIP = 1e-15


def roc_auc(ranking: Ranking, label: Bools, weight: Floats) -> Linearised:
    """`Tally.roc_auc`, for a caller that has no other use for the tally."""
    return Tally.of(ranking, label, weight).roc_auc()


def mean(values: Floats, weight: Floats) -> Linearised:
    """sum(w * x) / sum(w)."""
    total_weight = float(weight.sum())
    value = total_of(values.__getitem__, weight) / total_weight
    return Linearised(value, influence_on_mean(values, weight, value, len(weight), total_weight))


def influence_on_mean(values: Floats | OfRows, weight: Floats, value: float, rows: int, total_weight: float) -> Floats:
    """w * (x - mean) / sum(w), with the sample correction, for some or all of the `rows` behind the mean."""
    # Single precision suits losses of probabilities, but not a quantity whose spread is small beside its mean.
    influence = empty_influence(len(weight)) if callable(values) else np.empty(len(weight))
    scale = sample_correction(rows) / total_weight
    unweighted = is_ones(weight)
    for block in blocks(len(weight)):
        centred = (values(block) if callable(values) else values[block]) - value
        influence[block] = centred * (scale if unweighted else scale * weight[block])
    return influence


def squared_errors(probability: Floats, label: Bools) -> OfRows:
    """Their mean is the Brier score (Brier 1950)."""
    return lambda rows: np.square(probability[rows] - label[rows])


def given_to_truth(probability: Floats, label: Bools) -> Floats:
    """The probability given to each row's true class: p for a positive, and 1 - p for a negative."""
    return np.abs(~label - probability)


def log_losses(probability: Floats, label: Bools) -> OfRows:
    """-ln(the probability given to the true class), which is clipped at `LOG_LOSS_CLIP`."""
    return lambda rows: -np.log(np.maximum(given_to_truth(probability[rows], label[rows]), LOG_LOSS_CLIP))


def clipped_rows(given: OfRows, rows: int) -> int:
    """From the probability given to each row's true class."""
    return sum(int(np.count_nonzero(given(block) < LOG_LOSS_CLIP)) for block in blocks(rows))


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
