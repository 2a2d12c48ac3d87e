"""Turning arrays into the stored records of curves."""

from collections.abc import Sequence

import numpy as np

from reportgen.results.records import Curve
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.curves import Tally, thin

MOST_DOTS = 400
# A chart has about this many pixels to an axis.
PIXELS = 300


def _stored(values: Floats | Sequence[float], digits: int) -> tuple[float, ...]:
    return tuple(float(f"{value:.{digits}g}") + 0.0 for value in np.asarray(values).tolist())


def as_drawn(values: Floats) -> Floats:
    """Rounded to what a chart can show, so that no row's own amount or target is stored.

    >>> as_drawn(np.array([123_456.0, 431_007.0])).tolist()
    [123000.0, 431000.0]
    """
    if not len(values):
        return values
    pixel = (np.ptp(values) or np.abs(values).max() or 1) / PIXELS
    power = 10 ** np.floor(np.log10(pixel))
    step = power * max(each for each in (1, 2, 5) if each * power <= pixel * (1 + 1e-9))
    rounded: Floats = np.round(values / step) * step
    return rounded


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
