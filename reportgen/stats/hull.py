"""Convex hulls of operating points, and the cost curves that are their duals."""

import numpy as np

from reportgen.stats.arrays import Floats, Ints

# Sorting keeps the first of equal points, which matters only among the few of several models.
SORTED_ANYWAY = 10_000


def upper_hull(x: Floats, y: Floats) -> Ints:
    """Indices, by rising x, of the points that maximise k*y - x for some k > 0. Of equal points, the first.

    >>> upper_hull(np.array([0, 0, 0.5, 0.5, 1]), np.array([0, 0.5, 0.6, 1, 1])).tolist()
    [1, 3]
    """
    in_order = bool((x[1:] >= x[:-1]).all() and (y[1:] >= y[:-1]).all())
    order = (
        np.flatnonzero(np.append(x[1:] > x[:-1], True)) if in_order and len(x) > SORTED_ANYWAY else np.lexsort((-y, x))
    )
    best_so_far = np.maximum.accumulate(y[order])
    frontier: Ints = order[np.concatenate([[True], np.diff(best_so_far) > 0])]
    return frontier.take(concave_corners(x[frontier], y[frontier]))


def concave_corners(x: Floats, y: Floats) -> Ints:
    """The points on the least concave line that lies above them all. `x` rises."""
    kept: Ints = np.arange(len(x))
    # Each pass drops the points on or under the line between their neighbours, and usually halves them.
    while len(kept) > 2:
        run, rise = np.diff(x[kept]), np.diff(y[kept])
        before, kept = len(kept), kept[np.concatenate([[True], rise[:-1] * run[1:] > rise[1:] * run[:-1], [True]])]
        if len(kept) > 0.9 * before:
            break
    corners: list[tuple[int, float, float]] = []
    for place, across, up in zip(kept.tolist(), x[kept].tolist(), y[kept].tolist(), strict=True):
        while corners[1:]:
            (_, first_x, first_y), (_, last_x, last_y) = corners[-2:]
            if (last_y - first_y) * (across - last_x) > (up - last_y) * (last_x - first_x):
                break
            corners.pop()
        corners.append((place, across, up))
    return np.array([place for place, _, _ in corners])


def cost_curve(fpr: Floats, tpr: Floats) -> tuple[Floats, Floats]:
    """The vertices of Drummond and Holte's (2006) lower envelope, from the points of an upper hull.

    At probability cost x, a point costs (1 - tpr) x + fpr (1 - x). Hull point i is the cheapest between
    vertices i and i + 1.
    """
    run, rise = np.diff(fpr), np.diff(tpr)
    x = np.concatenate([[0.0], run / (run + rise), [1.0]])
    fpr, tpr = np.append(fpr, fpr[-1]), np.append(tpr, tpr[-1])
    return x, (1 - tpr) * x + fpr * (1 - x)
