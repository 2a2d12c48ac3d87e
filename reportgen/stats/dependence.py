"""Tests of whether rows depend on each other, by sharing a period or by being copies of the same cases."""

from collections.abc import Iterable
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtrc

from reportgen.stats.arrays import Floats, Ints, centred_within, dot, sum_by
from reportgen.stats.intervals import by_unit, standard_error

# With fewer periods than this, their spread says too little.
FEWEST_PERIODS = 8
# The level at which runs of periods replace the periods.
LEVEL_FOR_RUNS = 0.04
# Each level is for this many signals, and is shared out if there are more.
USUAL_SIGNALS = 3

MOST_COPIES = 200
FEWEST_CASES = 30
DEGREE = 3


class Clustering(NamedTuple):
    """Each row's cluster, and the level at which clusters are taken to differ."""

    cluster: Ints
    level: float
    # The number of periods in a cluster.
    length: int = 1
    # The periods, if the clusters are runs of them.
    period: Ints | None = None


def clusterings(period: Ints) -> list[Clustering]:
    """The periods, which are numbered in order from 0, and then about as many runs of them as a run has periods.

    The fewer the clusters, the more a missed difference costs, so G of them are tested at the level 1 / G.
    """
    periods = int(period.max()) + 1
    found = []
    if FEWEST_PERIODS <= periods <= len(period) / 2:
        found.append(Clustering(period, 1 / periods))
    runs = max(isqrt(periods), FEWEST_PERIODS)
    if periods >= 2 * runs:
        run = period.astype(np.int64) * runs // periods
        found.append(Clustering(run, LEVEL_FOR_RUNS if found else 1 / runs, round(periods / runs), period))
    return found


class Spread(NamedTuple):
    """The variance of one mean by group, by cluster and by both, and the p of clusters that do not differ."""

    by_group: float
    by_cluster: float
    by_both: float
    p: float


class Crossing:
    """Clusters of time, crossed with the groups. Without groups, each row is its own."""

    def __init__(self, clustering: Clustering, group: Ints | None) -> None:
        self.clustering = clustering
        self.group = group
        self.clusters = int(clustering.cluster.max()) + 1
        self.cell = None
        if group is not None:
            _, self.cell = np.unique(group * self.clusters + clustering.cluster, return_inverse=True)
        # What would be independent if the clusters did not differ.
        self.inner = self.cell if clustering.period is None else clustering.period
        self.cluster_of_inner = clustering.cluster
        if self.inner is not None:
            self.cluster_of_inner = np.zeros(self.inner.max() + 1, np.intp)
            self.cluster_of_inner[self.inner] = clustering.cluster

    def spread(self, influence: Floats) -> Spread:
        """The variance by both is that of Cameron, Gelbach and Miller (2011): by group + by cluster - by cell."""
        inner = by_unit(influence, self.inner)
        totals = sum_by(self.cluster_of_inner, inner)
        by_cluster = dot(totals, totals)
        by_group = standard_error(influence, self.group) ** 2
        by_cell = standard_error(influence, self.cell) ** 2
        expected = sum_by(self.cluster_of_inner, inner * inner)
        return Spread(by_group, by_cluster, by_group + by_cluster - by_cell, _p_of_alike(by_cluster, expected))

    def differs(self, spreads: list[Spread]) -> bool:
        level = self.clustering.level * min(USUAL_SIGNALS / len(spreads), 1)
        return any(each.p < level for each in spreads)


def _p_of_alike(observed: float, expected: Floats) -> float:
    """From the clusters' squared totals, and what each would be by sampling alone. A chi-squared test."""
    if expected.sum() <= 0:
        return 1.0
    # Satterthwaite's number of equal clusters.
    clusters = expected.sum() ** 2 / dot(expected, expected)
    return float(chdtrc(clusters - 1, clusters * observed / expected.sum())) if clusters >= 2 else 1.0


def shortfall(variances: Iterable[tuple[float, float]]) -> float:
    """The factor by which the first variance of each pair must grow to reach the second."""
    return max([1.0, *(needed / found for found, needed in variances if found > 0)])


def copies_of_quantity(truth: Floats, errors: Floats) -> int:
    """How many times over the rows hold the same cases, as after a repeated cross-validation.

    With k copies, each outcome's number of rows divides by k, and the rows of one outcome have much the same error.
    """
    _, outcome, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    copies = int(np.gcd.reduce(sizes))
    if copies == 1 or len(sizes) < FEWEST_CASES:
        return 1
    within = centred_within(outcome, errors, np.ones(len(errors)))
    return copies if dot(within, within) / (len(errors) - len(sizes)) < errors.var() / 2 else 1


def copies_of_classes(classes: Ints, scores: Floats, level: float) -> int:
    """As `copies_of_quantity`. With k copies, each class's number of rows divides by k.

    Then either each score's number does too, or a class's k stretches of rows score more alike than chance allows.
    """
    divisor = int(np.gcd.reduce(np.bincount(classes)))
    counts = [k for k in range(min(MOST_COPIES, len(classes) // FEWEST_CASES), 1, -1) if divisor % k == 0]
    if not counts:
        return 1
    _, sizes = np.unique(scores, return_counts=True)
    if len(sizes) < FEWEST_CASES:
        return 1
    shapes = [_shapes(scores[classes == each]) for each in np.unique(classes)]
    p = {k: _p_of_sampling(shapes, k) for k in counts}
    likeliest = min(p, key=p.__getitem__)
    return max(int(np.gcd.reduce(sizes, initial=divisor)), likeliest if p[likeliest] < level else 1)


def _shapes(scores: Floats) -> Floats:
    """Orthonormal columns that sum to 0: the scores' ranks, their squares and their cubes."""
    _, place, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    rank = (sizes.cumsum() - sizes / 2)[place] / len(scores)
    columns, _ = np.linalg.qr(np.vander(rank, min(DEGREE + 1, len(sizes)), increasing=True))
    return columns[:, 1:]


def _p_of_sampling(shapes: list[Floats], stretches: int) -> float:
    """The chance that independent stretches are as alike as these: the lower tail of Neyman's smooth test."""
    sums = np.hstack([each.reshape(stretches, len(each) // stretches, each.shape[1]).sum(axis=1) for each in shapes])
    return float(chdtr((stretches - 1) * sums.shape[1], stretches * np.square(sums).sum()))
