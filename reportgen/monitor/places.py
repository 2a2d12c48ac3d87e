"""The slices that a model's fall is in, if it is not everywhere."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from reportgen.monitor.losses import Losses, beyond_usual, totals_of
from reportgen.monitor.usual import error_of
from reportgen.stats.arrays import Floats
from reportgen.stats.nights import Limit, Nights, Usual, is_back, worst_stretch

# In standard errors: a slice that is clearly worse, and a whole set that is likely so.
CLEARLY_WORSE = 3.0
LIKELY_WORSE = 1.5
# A fall is everywhere if the other slices may do this share as badly, row for row.
AS_BADLY = 1 / 3
# It is everywhere too if it is in most of the slices, and in more than this many.
FEW_SLICES = 2
# A slice that adds less than this share of what the worst one adds is not named.
MINOR = 0.1


class Place(NamedTuple):
    # Costliest first, and none if the fall is everywhere. `column` is theirs, or else the first that has slices.
    slices: tuple[str, ...]
    column: str
    # The night on which they fell, if other slices had fallen before and are mended.
    began: datetime.date | None = None


class _Series(NamedTuple):
    """A badness for each row, on the nights on which a slice had rows."""

    dates: list[datetime.date]
    nights: Nights

    def since(self, date: datetime.date) -> Nights:
        return self.nights.at(np.array([each >= date for each in self.dates], dtype=bool))


class _Slice(NamedTuple):
    name: str
    usual: Usual
    during: _Series
    # The night from which it is clearly worse, and whether it has come back since.
    fell: datetime.date | None
    is_mended: bool

    def excess(self, since: datetime.date) -> tuple[float, float, float]:
        """Its rows, its total badness beyond the usual, and the variance of that total."""
        nights = self.during.since(since)
        variances = np.square([size * self.usual.noise(size) for size in nights.size])
        return float(nights.size.sum()), float(self.usual.falls(nights) @ nights.size), float(variances.sum())


# From some nights, the usual nights and a slice.
Measure = Callable[[Sequence[Losses], Sequence[Losses], str], _Series]


def place_of(during: Sequence[Losses], usual: Sequence[Losses]) -> Place:
    """By the loss or, where the fall does not show in that, by the score. The nights are oldest first."""
    setting = during[-1].tonight.setting
    columns = [column for column in setting.lasting_slices if setting.slices.get(column)]
    everywhere = Place((), next(iter(columns), ""))
    tonight = during[-1]
    scores = (each for each in tonight.night.headline_profiles if (each.kind, each.name) == ("score", tonight.model))
    # One score for every row costs more in some slices than in others, but is no fault of theirs.
    if not columns or any(each.is_constant and not each.slice for each in scores):
        return everywhere
    for measure in (_extra_loss, _poorer_score):
        whole = _slice("", measure, during, usual)
        found = [each for column in columns for each in _in_column(column, measure, during, usual)]
        if found:
            return max(found)[1]
        if whole and worst_stretch(whole.usual, whole.during.nights)[1] > LIKELY_WORSE:
            break
    return everywhere


def _in_column(
    column: str, measure: Measure, during: Sequence[Losses], usual: Sequence[Losses]
) -> Iterator[tuple[float, Place]]:
    """The place, if the column has one, after how well it tells the fallen rows from the others."""
    names = during[-1].night.setting.slices[column]
    slices = [each for name in names if (each := _slice(name, measure, during, usual))]
    fallen = [each for each in slices if each.fell and not each.is_mended]
    if not fallen or len(fallen) > max(len(slices) / 2, FEW_SLICES):
        return
    began = min(each.fell for each in fallen if each.fell)
    excess = {each.name: each.excess(began) for each in slices}
    fallen.sort(key=lambda each: -excess[each.name][1])
    named = [each for each in fallen if excess[each.name][1] >= MINOR * excess[fallen[0].name][1]]
    began = min(each.fell for each in named if each.fell)

    in_named = np.sum([each.excess(began) for each in named], axis=0)
    rows, total, _ = in_named
    other_rows, other_total, variance = np.sum([each.excess(began) for each in slices], axis=0) - in_named
    # To send people to one place, the others must be shown to do better.
    other_at_most = other_total + LIKELY_WORSE * sqrt(max(variance, 0))
    if other_rows <= 0 or other_at_most / other_rows > AS_BADLY * total / rows:
        return
    contrast = (total / rows - other_total / other_rows) * sqrt(rows * other_rows / (rows + other_rows))
    has_moved = any(each.fell and each.is_mended and each.fell < began for each in slices)
    yield contrast, Place(tuple(each.name for each in named), column, began if has_moved else None)


def _slice(name: str, measure: Measure, during: Sequence[Losses], usual: Sequence[Losses]) -> _Slice | None:
    """A new slice is held against the whole set."""
    now = measure(during, usual, name)
    before = measure(usual, usual, name)
    if not before.dates:
        before = measure(usual, usual, "")
    if not (now.dates and before.dates):
        return None
    window = during[-1].tonight.setting.window
    # As a merit, so that no root is taken.
    level = Usual.of(before.nights, np.ones(len(before.dates), dtype=bool), better=1, window=window)
    nights, z = worst_stretch(level, now.nights)
    if z <= CLEARLY_WORSE:
        return _Slice(name, level, now, None, is_mended=False)
    is_mended = is_back(level, now.nights.at(slice(-nights, None)), Limit())
    return _Slice(name, level, now, now.dates[-nights], is_mended)


def _series(nights: Sequence[Losses], merit: Floats, se: Floats, rows: Floats) -> _Series:
    has_rows = rows > 0
    dates = [night.date for night, has in zip(nights, has_rows, strict=True) if has]
    return _Series(dates, Nights(merit, se, rows, np.zeros(len(rows), np.intp)).at(has_rows))


def _extra_loss(nights: Sequence[Losses], usual: Sequence[Losses], within: str) -> _Series:
    totals = totals_of(nights, within)
    cases = totals.cases.sum(axis=1)
    per_case = 1 / np.maximum(cases, 1e-300)
    extra = beyond_usual(totals, totals_of(usual, within), otherwise=totals_of(usual))
    rows = np.array([each.night.get("rows", within=within).value or 0.0 for each in nights])
    return _series(nights, -extra * per_case, np.sqrt(totals.variance.sum(axis=1)) * per_case, rows * (cases > 0))


def _poorer_score(nights: Sequence[Losses], _: Sequence[Losses], within: str) -> _Series:
    setting = nights[-1].tonight.setting
    metric = setting.facts.slices_judged_by
    numbers = np.zeros((len(nights), 3))
    for place, each in enumerate(nights):
        row = each.night.get(metric, each.model, within=within)
        if row.value is not None:
            rows = each.night.get("rows", within=within).number
            numbers[place] = row.value * setting.define(metric).better, error_of(row), rows
    return _series(nights, *numbers.T)
