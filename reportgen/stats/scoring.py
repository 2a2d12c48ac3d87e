"""Metrics of scores and of answers, each with every row's influence on it."""

from collections.abc import Callable

import numpy as np

from reportgen.numerals import plain
from reportgen.stats.arrays import Bools, Floats, Ints, sum_by, total_of
from reportgen.stats.curves import Tally
from reportgen.stats.intervals import Estimate, normal, sample_correction
from reportgen.stats.intervals import Linearised as Linearised
from reportgen.stats.ranking import Ranking

LOG_LOSS_CLIP = 1e-15


def roc_auc(ranking: Ranking, label: Bools, weight: Floats) -> Linearised:
    """Gives `Tally.roc_auc`, for a caller that has no other use for the tally."""
    return Tally.of(ranking, label, weight).roc_auc()


def mean(values: Floats, weight: Floats) -> Linearised:
    """Gives sum(w * x) / sum(w), on which a row's influence is w * (x - mean) / sum(w), with the sample correction."""
    total_weight = float(weight.sum())
    value = total_of(values.__getitem__, weight) / total_weight
    return Linearised(value, (values - value) * (sample_correction(len(weight)) / total_weight * weight))


def log_losses(given_to_truth: Floats) -> Floats:
    """Gives -ln(the probability given to the true class), which is clipped at `LOG_LOSS_CLIP`."""
    losses: Floats = np.maximum(given_to_truth, LOG_LOSS_CLIP)
    return np.negative(np.log(losses, out=losses), out=losses)


def loss_interval(value: float, se: float, clipped: int, rows: int) -> Estimate:
    """Gives the interval of a Brier score or a log loss, marked if some of its rows had to be clipped."""
    note = f"{plain(clipped)} of {plain(rows)} rows give the true class probability 0, clipped at {LOG_LOSS_CLIP}"
    estimate = normal(value, se, floor=0)
    return estimate.marked("clipped", note) if clipped else estimate


def within_folds(fold: Ints, score: Callable[[Bools], Linearised | None]) -> Linearised | None:
    """Gives the mean of `score` over the folds in which it has a value."""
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


# Kernels for more than two classes. Classes are numbered from 0.


def confusion(actual: Ints, predicted: Ints, weight: Floats, classes: int) -> Floats:
    """Gives the weight in each cell, as matrix[actual, predicted]."""
    cell = actual * classes + predicted
    return sum_by(cell, weight, classes**2).reshape(classes, classes)


def mean_f1(actual: Ints, predicted: Ints, weight: Floats, classes: int, among: Ints) -> Linearised:
    """Gives the mean F1 of the classes `among`, each of which occurs or is predicted.

    F1[k] = 2 * hits[k] / size[k], where size[k] is the weight that is of class k plus the weight predicted as k.
    A hit adds 2 / size to its class's F1, and every row takes F1 / size from both its actual and its predicted class.
    """
    hit = actual == predicted
    size = sum_by(actual, weight, classes) + sum_by(predicted, weight, classes)
    inverse_size = np.zeros(classes)
    inverse_size[among] = 1 / size[among]
    f1 = 2 * sum_by(actual, weight * hit, classes) * inverse_size
    dilution = f1 * inverse_size
    effect = 2 * hit * inverse_size[actual] - dilution[actual] - dilution[predicted]
    return Linearised(float(f1[among].mean()), weight * effect / len(among))


def balanced_accuracy(actual: Ints, predicted: Ints, weight: Floats) -> Linearised:
    """Gives the mean recall of the classes that occur."""
    hit = actual == predicted
    size = sum_by(actual, weight)
    occurs = size > 0
    recall = sum_by(actual, weight * hit) / np.where(occurs, size, 1)
    effect = (hit - recall[actual]) / size[actual] / occurs.sum()
    return Linearised(float(recall[occurs].mean()), weight * effect)


def kappa(actual: Ints, predicted: Ints, weight: Floats, classes: int) -> Linearised | None:
    """Gives Cohen's (1960) kappa, (accuracy - chance) / (1 - chance). Chance sums each class's two shares multiplied.

    None if every row is of one class and is given it.
    """
    share = weight / weight.sum()
    hit = actual == predicted
    actual_shares = sum_by(actual, share, classes)
    predicted_shares = sum_by(predicted, share, classes)
    accuracy = float(share @ hit)
    chance = float(actual_shares @ predicted_shares)
    if chance > 1 - 1e-12:
        return None
    value = (accuracy - chance) / (1 - chance)
    effect_on_chance = predicted_shares[actual] + actual_shares[predicted] - 2 * chance
    return Linearised(value, share * (hit - accuracy - (1 - value) * effect_on_chance) / (1 - chance))
