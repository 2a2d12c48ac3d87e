"""Convex hulls of operating points, and the cost curves that are their duals."""

import numpy as np
from scipy.optimize import isotonic_regression

from reportgen.stats.arrays import Floats, Ints


def upper_hull(x: Floats, y: Floats) -> Ints:
    """Indices, by rising x, of the points that maximise k*y - x for some k > 0. Of equal points, the first.

    >>> upper_hull(np.array([0, 0, 0.5, 0.5, 1]), np.array([0, 0.5, 0.6, 1, 1])).tolist()
    [1, 3]
    """
    order = np.lexsort((-y, x))
    best_so_far = np.maximum.accumulate(y[order])
    frontier: Ints = order[np.concatenate([[True], np.diff(best_so_far) > 0])]
    return frontier[concave_corners(x[frontier], y[frontier])]


def concave_corners(x: Floats, y: Floats) -> Ints:
    """The points on the least concave line that lies above them all. `x` rises."""
    if len(x) < 3:
        return np.arange(len(x))
    # Its slopes are the falling isotonic fit of the slopes between the points.
    run = np.maximum(np.diff(x), np.spacing(x[-1]) / 4)
    corners: Ints = isotonic_regression(np.diff(y) / run, weights=run, increasing=False).blocks
    return corners


def cost_curve(fpr: Floats, tpr: Floats) -> tuple[Floats, Floats]:
    """The vertices of Drummond and Holte's (2006) lower envelope, from the points of an upper hull.

    At probability cost x, a point costs (1 - tpr) x + fpr (1 - x). Hull point i is the cheapest between
    vertices i and i + 1.
    """
    run, rise = np.diff(fpr), np.diff(tpr)
    x = np.concatenate([[0.0], run / (run + rise), [1.0]])
    fpr, tpr = np.append(fpr, fpr[-1]), np.append(tpr, tpr[-1])
    return x, (1 - tpr) * x + fpr * (1 - x)
