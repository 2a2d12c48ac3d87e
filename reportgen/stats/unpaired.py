"""Differences between two groups of different rows, on one day and pooled over days."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Floats

# A test that is repeated as data comes in keeps its level of 5% if it asks for this many standard errors at every
# look (Haybittle 1971, Peto and others 1976).
AT_EVERY_LOOK = 3.0


class Group(NamedTuple):
    """A group's figure, whose variance is `spread / size`."""

    value: float
    spread: float
    size: float


def mean_of(total: float, squares: float, weight: float, squared_weight: float) -> Group:
    """Gives a weighted mean, from the weighted sums of the values and of their squares."""
    mean = total / weight
    return Group(mean, max(squares / weight - mean**2, 0.0), weight**2 / squared_weight)


def auc_of(negatives: Floats, positives: Floats, rows: float) -> Group | None:
    """Gives the AUC with DeLong's variance, from each class's weight in rising bins of the score.

    >>> auc_of(np.array([2.0, 2, 0]), np.array([0.0, 2, 2]), 8).value
    0.875
    """
    if not (negatives.any() and positives.any()):
        return None
    prevalence = float(positives.sum() / (positives.sum() + negatives.sum()))
    negatives, positives = negatives / negatives.sum(), positives / positives.sum()
    negatives_below = np.cumsum(negatives) - negatives / 2
    positives_above = 1 - np.cumsum(positives) + positives / 2
    auc = float(positives @ negatives_below)
    of_positives = float(positives @ (negatives_below - auc) ** 2)
    of_negatives = float(negatives @ (positives_above - auc) ** 2)
    return Group(auc, of_positives * (1 - prevalence) + of_negatives * prevalence, rows * prevalence * (1 - prevalence))


def difference(first: Group, second: Group) -> tuple[float, float, float]:
    """Gives the difference, its standard error, and its weight among other days.

    A small group's own spread can be tiny by luck, so the variance is at least what the spread of both gives.
    """
    weight = first.size * second.size / (first.size + second.size)
    own = first.spread / first.size + second.spread / second.size
    shared = (first.spread * first.size + second.spread * second.size) / (first.size + second.size)
    return first.value - second.value, sqrt(max(own, shared / weight)), weight


def pooled(days: Sequence[tuple[float, float, float]]) -> tuple[float, float]:
    """Gives the weighted mean of some days' differences, and its standard error.

    Only rows of one day are held against each other, so a hard day is no fault of the group that had more of it.
    """
    value, se, weight = np.array(days).T
    share = weight / weight.sum()
    return float(share @ value), float(np.linalg.norm(share * se))
