"""Kernels for more than two classes. Classes are numbered from 0."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Floats, Ints, centred_within, sum_by
from reportgen.stats.ranking import Ranking
from reportgen.stats.scoring import Linearised, roc_auc


def least_risk(probabilities: Floats, cost: Floats, preference: Ints) -> Ints:
    """The class with the lowest expected cost. A tie goes to the first in `preference`."""
    risk = probabilities @ cost[:, preference]
    rounding = 1e-12 * np.abs(cost).max()
    chosen: Ints = preference[np.argmax(risk <= risk.min(axis=1, keepdims=True) + rounding, axis=1)]
    return chosen


def confusion(actual: Ints, predicted: Ints, weight: Floats, classes: int) -> Floats:
    return sum_by(actual * classes + predicted, weight, classes**2).reshape(classes, classes)


def mean_f1(actual: Ints, predicted: Ints, weight: Floats, classes: int, among: Ints) -> Linearised:
    """The mean F1 of the classes `among`, each of which occurs or is predicted."""
    hit = actual == predicted
    size = sum_by(actual, weight, classes) + sum_by(predicted, weight, classes)
    per_unit = np.zeros(classes)
    per_unit[among] = 1 / size[among]
    f1 = 2 * sum_by(actual, weight * hit, classes) * per_unit
    effect = 2 * hit * per_unit[actual] - (f1 * per_unit)[actual] - (f1 * per_unit)[predicted]
    return Linearised(float(f1[among].mean()), weight * effect / len(among))


def hand_till_auc(rankings: Sequence[Ranking], actual: Ints, weight: Floats) -> Linearised:
    """The mean AUC over ordered pairs of the classes that occur (Hand and Till 2001).

    With every class given the same weight, one class against the rest is its mean over the pairs.
    """
    level = weight / sum_by(actual, weight)[actual]
    aucs = [roc_auc(rankings[each], actual == each, level) for each in np.unique(actual)]
    influence = centred_within(actual, np.mean([each.influence for each in aucs], axis=0), level)
    return Linearised(float(np.mean([each.value for each in aucs])), influence)
