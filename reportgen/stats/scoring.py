"""Metrics of scores, each with every row's influence on it."""

from collections.abc import Callable

import numpy as np

from reportgen.numerals import plain
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, is_ones
from reportgen.stats.influence import Linearised as Linearised
from reportgen.stats.influence import empty_influence, sample_correction
from reportgen.stats.ranking import Ranking
from reportgen.stats.tally import Tally

LOG_LOSS_CLIP = 1e-15


def roc_auc(ranking: Ranking, label: Bools, weight: Floats) -> Linearised:
    return Tally.of(ranking, label, weight).roc_auc()


def mean(values: Floats | OfRows, weight: Floats) -> Linearised:
    of_rows: OfRows = values if callable(values) else lambda rows: values[rows]
    size, plain_rows = len(weight), is_ones(weight)
    # Single precision suits losses of probabilities, but not a quantity whose spread is small beside its mean.
    influence = empty_influence(size) if callable(values) else np.empty(size)
    total, summed = size if plain_rows else float(weight.sum()), 0.0
    for rows in blocks(size):
        influence[rows] = each = of_rows(rows)
        summed += (each if plain_rows else each * weight[rows]).sum(dtype=np.float64)
    influence -= (value := float(summed / total))
    influence *= sample_correction(size) / total * (1 if plain_rows else weight)
    return Linearised(value, influence)


def brier(probability: Floats, label: Bools, weight: Floats) -> Linearised:
    return mean(lambda rows: np.square(probability[rows] - label[rows]), weight)


def given_to_truth(probability: Floats, label: Bools) -> Floats:
    return np.abs(~label - probability)


def log_loss(probability: Floats, label: Bools, weight: Floats) -> Linearised:
    return mean(lambda rows: -np.log(np.maximum(given_to_truth(probability[rows], label[rows]), LOG_LOSS_CLIP)), weight)


def clipping_note(given: OfRows, rows: int) -> str:
    """What to say of a log loss, from the probability given to each row's true class."""
    clipped = sum(int(np.count_nonzero(given(block) < LOG_LOSS_CLIP)) for block in blocks(rows))
    return (
        f"{plain(clipped)} of {plain(rows)} rows give the true class probability 0, clipped at {LOG_LOSS_CLIP}"
        if clipped
        else ""
    )


def within_folds(fold: Ints, score: Callable[[Bools], Linearised | None]) -> Linearised | None:
    """The mean of `score` over the folds in which it has a value."""
    values, influence = [], np.zeros(len(fold))
    for each in np.unique(fold):
        if (result := score(fold == each)) is not None:
            values.append(result.value)
            influence[fold == each] = result.influence
    return Linearised(float(np.mean(values)), influence / len(values)) if values else None
