"""Turning arrays into the stored records of curves and leads."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from reportgen.results.records import Curve, Lead, LeadKind
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.tally import Tally
from reportgen.stats.thinning import thin

MOST_DOTS = 400


def _stored(values: Floats | Sequence[float], digits: int) -> tuple[float, ...]:
    return tuple(float(f"{value:.{digits}g}") + 0.0 for value in np.asarray(values).tolist())


def curve(kind: str, model: str, x: Floats, y: Floats, keep: Sequence[int] = (), label: str = "") -> Curve:
    points = thin(x, y, keep)
    return Curve(kind=kind, model=model, x=_stored(x[points], 11), y=_stored(y[points], 11), label=label)


def outline(tally: Tally, *wanted: int) -> tuple[Ints, list[int]]:
    """The cuts to draw a curve from, and the places among them of some that it must pass through."""
    exact = np.clip(wanted, 0, tally.ranking.last_cut).astype(np.intp)
    cuts = np.union1d(tally.outline, exact)
    return cuts, np.searchsorted(cuts, exact).tolist()


def point(kind: str, model: str, x: float, y: float) -> Curve:
    return curve(kind, model, np.array([x]), np.array([y]))


def series(kind: str, model: str, *axes: Floats | Sequence[float], label: str = "", digits: int = 6) -> Curve:
    """x, y and perhaps z, with every point kept."""
    x, y, *z = (_stored(each, digits) for each in axes)
    return Curve(kind=kind, model=model, x=x, y=y, z=z[0] if z else (), label=label)


def some_rows(weight: Floats, most: int, seed: int) -> Ints:
    """At most this many rows, drawn by weight."""
    keys = np.random.default_rng([seed, 5]).standard_exponential(len(weight)) / weight
    return np.sort(np.argsort(keys)[:most])


def leads(kind: LeadKind, ranges: list[tuple[str, float]]) -> Iterator[Lead]:
    """From each range's leader and start, in order. Neighbours with one leader are joined."""
    joined = [next(run) for _, run in groupby(ranges, key=lambda each: each[0])]
    bounds = [start for _, start in joined[1:]]
    for (model, _), start, end in zip(joined, [0.0, *bounds], [*bounds, None], strict=True):
        yield Lead(kind=kind, model=model, start=start, end=end)
