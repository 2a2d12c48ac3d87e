"""The population stability index."""

import numpy as np

from reportgen.stats.arrays import Floats, is_ones

DECILES = np.arange(1, 10) / 10


def decile_edges(values: Floats, weight: Floats) -> Floats:
    """The distinct values that cut the rows into tenths. A bin holds the values above one edge and up to the next."""
    if is_ones(weight):
        return np.unique(np.quantile(values, DECILES))
    order = np.argsort(values)
    running = np.cumsum(weight[order])
    return np.unique(values[order[np.searchsorted(running, DECILES * running[-1] * (1 - 1e-12))]])


def shares_in_bins(values: Floats, weight: Floats, edges: Floats) -> Floats:
    if is_ones(weight):
        up_to = np.array([np.count_nonzero(values <= edge) for edge in edges]) / len(values)
    else:
        up_to = np.array([weight.sum(where=values <= edge) for edge in edges]) / weight.sum()
    return np.diff(up_to, prepend=0, append=1)


def psi(now: Floats, before: Floats, rows: float) -> float:
    """sum((now - before) * ln(now / before)) over the bins' shares.

    A bin that is empty on one side would make it infinite, so it counts as half of one of so many `rows`.

    >>> round(psi(np.array([0.5, 0.5]), np.array([0.2, 0.8]), 100), 4)
    0.4159
    """
    now, before = (np.where(shares > 1e-12, shares, 0.5 / rows) for shares in (now, before))
    return float((now - before) @ np.log(now / before))
