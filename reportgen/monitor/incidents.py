"""The present incident: when it began, where it is, and what it has cost."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from math import sqrt
from typing import NamedTuple

import numpy as np

from reportgen.monitor.blame import blame_of
from reportgen.monitor.history import History, Night, cells_behind, total_weight
from reportgen.monitor.usual import Track, error_of
from reportgen.monitor.versions import Releases
from reportgen.numerals import AND_OTHERS, slice_key
from reportgen.results.figures import regrets
from reportgen.results.judged import Gate, Incident, SlicePart
from reportgen.results.records import Evidence, Metric
from reportgen.stats.arrays import Floats
from reportgen.stats.nights import Limit, Nights, Usual, is_back, mix_and_within, robust_deviation, worst_stretch

# What a model's mistakes came to on one night, at tonight's prices.


# A night is an outlier this many robust deviations above the median loss, if that is also half as much again.
WILD = 5.0


class Totals(NamedTuple):
    """The cases, their loss and its variance.

    They are by class in a binary task, so that a night with more positives is not a worse night. Other tasks have one
    entry.
    """

    cases: Floats
    loss: Floats
    variance: Floats


def loss_metric(tonight: Evidence) -> str:
    """Names the metric that a night must have, on tonight's terms, for its loss to be known."""
    setting = tonight.setting
    if setting.facts.acts_at_threshold:
        return setting.budgeted("share")
    # Unshifted, as the predictions were served.
    return "average_cost" if setting.has_money else setting.facts.slices_judged_by


@dataclass(frozen=True)
class Losses:
    """A model's losses on one night, at tonight's prices. `model` is its name on that `night`."""

    night: Evidence
    model: str
    tonight: Evidence
    date: datetime.date
    _known: dict[str, Totals] = field(default_factory=dict)

    def of(self, within: str = "") -> Totals:
        """Gives the totals of the headline set or of one slice. All are zero for a slice that had no rows."""
        if within not in self._known:
            self._known[within] = self._totals(within)
        return self._known[within]

    def _totals(self, within: str) -> Totals:
        row = self.night.get(loss_metric(self.tonight), self.model, within=within)
        is_binary = self.tonight.setting.facts.acts_at_threshold
        if row.value is None:
            return Totals(*np.zeros((3, 2 if is_binary else 1)))
        return self._by_class(row) if is_binary else self._in_all(row)

    def _by_class(self, row: Metric) -> Totals:
        cells = cells_behind(row, self.night)
        assert cells is not None
        weight = total_weight(self.night, row)
        scale = self.night.number("population") / weight
        wrong = np.array([cells["fn"], cells["fp"]])
        right = np.array([cells["tp"], cells["tn"]])
        regret = regrets(self.tonight)
        price = np.array([regret.miss, regret.false_alarm]) * scale
        # Binomial, with half a row in each cell so that a night without a mistake is not taken as certain.
        row_weight = weight / self.night.number("rows")
        variance = (wrong + row_weight / 2) * (right + row_weight / 2) / (wrong + right + row_weight) * row_weight
        cases = (wrong + right) * scale
        return Totals(cases, wrong * price + cases * self._review_price_per_case(row), variance * price**2)

    def _review_price_per_case(self, row: Metric) -> float:
        review = self.tonight.setting.review
        if review is None or self.night.setting.review is None:
            return 0.0
        return review.cost * self.night.get("share_reviewed", self.model, within=row.slice).number

    def _in_all(self, row: Metric) -> Totals:
        night = self.night
        cases = night.get("population", within=row.slice).value
        if cases is None:
            # Format 1 has only the rows of a slice.
            cases = night.get("rows", within=row.slice).number * night.number("population") / night.number("rows")
        loss = row.number - night.setting.define(row.metric).moved_by(night.model(self.model).price, 1)
        return Totals(np.array([cases]), np.array([cases * loss]), np.array([(cases * row.noise) ** 2]))


def totals_of(nights: Sequence[Losses], within: str = "") -> Totals:
    """Stacks the nights' totals into arrays by night and class."""
    return Totals(*np.array([each.of(within) for each in nights]).transpose(1, 0, 2))


def beyond_usual(nights: Totals, usual: Totals, otherwise: Totals | None = None) -> Floats:
    """Gives each night's loss, less what its cases would lose at the usual loss per case.

    A class that the usual nights lack takes its loss a case from `otherwise`, or counts for nothing.
    """
    cases = usual.cases.sum(axis=0)
    loss = usual.loss.sum(axis=0)
    if otherwise is not None:
        loss = np.where(cases > 0, loss, otherwise.loss.sum(axis=0))
        cases = np.where(cases > 0, cases, otherwise.cases.sum(axis=0))
    is_known = cases > 0
    rates = loss[is_known] / cases[is_known]
    beyond: Floats = nights.loss[:, is_known].sum(axis=1) - nights.cases[:, is_known] @ rates
    return beyond


def without_wild_nights(nights: Sequence[Losses]) -> list[Losses]:
    """Drops the nights with outlying losses.

    A first night counts as usual however bad it was, and must not set the price of every later one.
    """
    totals = totals_of(nights)
    per_case = totals.loss.sum(axis=1) / totals.cases.sum(axis=1)
    middle = np.median(per_case)
    most = middle + max(WILD * robust_deviation(per_case), abs(middle) / 2)
    return [night for night, loss in zip(nights, per_case, strict=True) if loss <= most]


# The slices that a model's fall is in, if it is not everywhere.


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
    """A figure per row, signed so that more is better, on the nights on which a slice had rows."""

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
        """Gives the slice's rows, its total shortfall from the usual level, and the variance of that total."""
        nights = self.during.since(since)
        variances = np.square([size * self.usual.noise(size) for size in nights.size])
        return float(nights.size.sum()), float(self.usual.falls(nights) @ nights.size), float(variances.sum())


# Makes a series from some nights, the usual nights and a slice's name.
Measure = Callable[[Sequence[Losses], Sequence[Losses], str], _Series]


def place_of(during: Sequence[Losses], usual: Sequence[Losses]) -> Place:
    """Locates a fall by the loss or, where it does not show in that, by the score. The nights are oldest first."""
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
    """Yields the column's fallen slices, if any, with the contrast between their rows and the others."""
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
    """Judges one slice against its usual nights. A new slice is compared with the whole set."""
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


MOST_SLICES = 5


def incident_of(
    tonight: Evidence, date: datetime.date, gates: Sequence[Gate], history: History | None
) -> Incident | None:
    """Gives tonight's incident, if any.

    It is about the data and the model in use, or else the first model that fails.
    """
    of_data = [gate for gate in gates if gate.finds_bad_data]
    failed = [gate for gate in gates if gate.outcome == "failed" and not gate.is_of_data]
    if not (of_data or failed):
        return None
    models = [gate.rule.model for gate in failed]
    in_use = tonight.setting.model_in_use
    model = in_use if in_use is not None and in_use in models else "" if of_data else models[0]
    of_model = [gate for gate in failed if gate.rule.model == model]
    if history is None:
        days = tonight.setting.set_named(tonight.setting.headline).days
        slices = _slices_of(of_data or of_model)
        return Incident(since=date, rows_since=days[0] if days else date, slices=slices, model=model)

    data_start = _start(history, of_data, model) if of_data else None
    model_start = _start(history, of_model, model) if of_model else None
    data_since = data_start[0] if data_start else None
    # Bad data that comes while the model is failing is part of that incident, and not a new one.
    starts = [(start, each) for start, each in ((data_start, of_data), (model_start, of_model)) if start]
    (since, began), leading = min(starts, key=lambda each: each[0][0])
    incident = Incident(
        since=since, rows_since=began, began=began, bad_data_since=data_since, slices=_slices_of(leading), model=model
    )
    if model:
        incident = _explained(incident, history)
    rule = leading[0].rule
    rows_since = history.first_rows_of(incident.began or since, rule.dataset)
    if (rule.condition, rule.metric) == ("usual", "rows") and rule.slice:
        # A slice is missed only once it has left the whole window.
        rows_since, _ = history.days_of(since, rule.dataset)
    incident = incident.model_copy(update={"rows_since": rows_since})
    return _with_version(incident, of_model, history) if leading is of_model else incident


def _with_version(incident: Incident, failed: Sequence[Gate], history: History) -> Incident:
    """Names the version that the fall came with, if any."""
    releases = Releases.of(history.tonight, history.date, history, incident.model)
    if releases is None or (blame := blame_of(incident, failed, history, releases)) is None:
        return incident
    # A poor night just before the version came is not its doing, but is still part of the cost.
    rows_since = max(incident.rows_since, blame.deploy.rows_since or incident.rows_since)
    version = blame.deploy.version
    fields = {"version": version, "sighting": releases.sighting(version), "rows_since": rows_since}
    return incident.model_copy(update=fields)


def _slices_of(gates: Sequence[Gate]) -> tuple[str, ...]:
    """Lists the slices that the gates name.

    It gives none for a model that fails on the whole set, whose place is worked out from its loss.
    """
    named = dict.fromkeys(gate.rule.slice for gate in gates)
    if "" in named and not gates[0].is_of_data:
        return ()
    return tuple(filter(None, named))[:MOST_SLICES]


def _start(history: History, gates: Sequence[Gate], model: str) -> tuple[datetime.date, datetime.date]:
    """Gives the first failing run, and the run in which the fall began.

    `gates` are tonight's, of the data or of the model.

    The incident goes on while any of these gates fails, or another on the whole set or on the same slices.
    """
    is_of_data = gates[0].is_of_data
    slices = {gate.rule.slice for gate in gates}

    def tripped(night: Night) -> list[Gate]:
        if is_of_data:
            return [gate for gate in night.alarms if gate.finds_bad_data]
        failures = night.failures_of(model)
        return [gate for gate in failures if "" in slices or gate.rule.slice in ("", *slices)]

    def could_tell(night: Night) -> bool:
        is_sound = night.results.has_labels and night.results.has_typical_labels and not night.has_bad_data
        return is_of_data or is_sound or bool(tripped(night))

    failing = list(takewhile(tripped, filter(could_tell, history.since_accepted())))
    since = failing[-1].date if failing else history.date
    first_gates = tripped(failing[-1]) if failing else gates
    # Only as early as every failed figure shows, since one of them may have had a bad night by chance.
    began = max(gate.began or since for gate in first_gates)

    def was_watched(night: Night) -> bool:
        name = night.name_of(model) if model and not is_of_data else ""
        alike = (gate for gate in night.alarms if (gate.rule.model, gate.is_of_data) == (name, is_of_data))
        return any(gate.is_watched and gate.rule.slice in ("", *slices) for gate in alike)

    # The nights on watch that lead up to a fall were part of it.
    before = (night for night in history.since_accepted() if night.date < began)
    return since, min((night.date for night in takewhile(was_watched, before)), default=began)


def _explained(incident: Incident, history: History) -> Incident:
    """Adds the incident's place and cost, if the model's loss is known tonight and on some usual nights before."""
    tonight = history.tonight
    row = tonight.get(loss_metric(tonight), incident.model)
    if row.value is None or incident.began is None:
        return incident

    def losses(night: Night) -> Losses:
        return Losses(night.results, night.name_of(incident.model), tonight, night.date)

    track = Track.of(history, row)
    during = [losses(point.night) for point in track.points if point.night.date >= incident.began]
    during.append(Losses(tonight, incident.model, tonight, history.date))
    before = (point.night for point in track.usual_points if point.night.date < incident.began)
    usual = [losses(night) for night in before if not night.failures_of(incident.model)]
    if not usual:
        return incident

    usual = without_wild_nights(usual)
    place = place_of(during, usual)
    if place.began is not None:
        # The fall that opened the incident is mended, and this is another.
        during = [night for night in during if night.date >= place.began]
        incident = incident.model_copy(update={"began": place.began, "since": max(incident.since, place.began)})
    # Only windows that do not overlap, so that each day counts once.
    window = tonight.setting.window
    apart = [night for night in during if (history.date - night.date).days % window == 0]
    costs = beyond_usual(totals_of(apart), totals_of(usual))
    fields = {
        "slices": incident.slices or place.slices[:MOST_SLICES],
        "nights": len(apart),
        "cost_tonight": float(costs[-1]) / window,
        "cost_so_far": float(costs.sum()),
        "parts": _parts(place.column, apart, usual) if place.column else (),
    }
    return incident.model_copy(update=fields)


def _parts(column: str, during: Sequence[Losses], usual: Sequence[Losses]) -> tuple[SlicePart, ...]:
    nights = (*during, *usual)
    spellings = (name for each in nights for name in each.night.setting.slices.get(column, ()))
    names = list({slice_key(name): name.removesuffix(AND_OTHERS) for name in spellings}.values())
    # Nights from before the column was sliced count for nothing here.
    now = np.array([np.sum(totals_of(during, name), axis=1) for name in names])
    before = np.array([np.sum(totals_of(usual, name), axis=1) for name in names])
    classes = range(now.shape[2])
    by_class = [mix_and_within(now[:, 0, k], now[:, 1, k], before[:, 0, k], before[:, 1, k]) for k in classes]
    mix, within = np.sum(by_class, axis=0)
    parts = (SlicePart(slice=name, mix=mix[k], within=within[k]) for k, name in enumerate(names))
    return tuple(sorted(parts, key=lambda part: -part.mix - part.within)) if before.any() else ()
