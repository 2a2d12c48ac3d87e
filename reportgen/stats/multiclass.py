"""Kernels for more than two classes. Classes are numbered from 0."""

import numpy as np

from reportgen.stats.arrays import Floats, Ints, sum_by
from reportgen.stats.influence import Linearised


def least_risk(probabilities: Floats, cost: Floats, preference: Ints) -> Ints:
    """The class k with the least sum over j of p[j] * cost[j, k]. A tie goes to the first in `preference`."""
    risk = probabilities @ cost[:, preference]
    rounding = 1e-12 * np.abs(cost).max()
    is_least = risk <= risk.min(axis=1, keepdims=True) + rounding
    chosen: Ints = preference[np.argmax(is_least, axis=1)]
    return chosen


def confusion(actual: Ints, predicted: Ints, weight: Floats, classes: int) -> Floats:
    """The weight in each cell, as matrix[actual, predicted]."""
    cell = actual * classes + predicted
    return sum_by(cell, weight, classes**2).reshape(classes, classes)


def mean_f1(actual: Ints, predicted: Ints, weight: Floats, classes: int, among: Ints) -> Linearised:
    """The mean F1 of the classes `among`, each of which occurs or is predicted.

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
    """The mean recall of the classes that occur."""
    hit = actual == predicted
    size = sum_by(actual, weight)
    occurs = size > 0
    recall = sum_by(actual, weight * hit) / np.where(occurs, size, 1)
    effect = (hit - recall[actual]) / size[actual] / occurs.sum()
    return Linearised(float(recall[occurs].mean()), weight * effect)


def kappa(actual: Ints, predicted: Ints, weight: Floats, classes: int) -> Linearised | None:
    """Cohen's (1960): (accuracy - chance) / (1 - chance), where chance = sum of each class's two shares multiplied.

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
