"""Choosing the points of a curve that are worth drawing."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Floats, Ints

POINTS = 240


def thin(x: Floats, y: Floats, keep: Sequence[int] = ()) -> Ints:
    """Indices of at most about `POINTS` points, evenly spaced along the line.

    Both ends, the highest and lowest points and those in `keep` are always among them.
    """
    if len(x) <= POINTS:
        return np.arange(len(x))
    steps = np.abs(np.diff(x)) / (np.ptp(x) or 1) + np.abs(np.diff(y)) / (np.ptp(y) or 1)
    length = np.concatenate([[0.0], np.cumsum(steps)])
    after = np.searchsorted(length, np.linspace(0, length[-1], POINTS // 2))
    # The point before each is kept too, so that a long step across tied scores has both its ends.
    chosen = np.concatenate([after, after - 1, [0, len(x) - 1, y.argmax(), y.argmin(), *keep]])
    return np.unique(np.clip(chosen, 0, len(x) - 1))
