"""The present incident: when it began, where it is, and what it has cost."""

import datetime
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from reportgen.monitor.history import History, Night
from reportgen.monitor.losses import Losses, beyond_usual, loss_metric, totals_of, without_wild_nights
from reportgen.monitor.places import place_of
from reportgen.monitor.usual import Track
from reportgen.phrases import AND_OTHERS, slice_key
from reportgen.results.judged import Gate, Incident, SlicePart
from reportgen.results.records import Evidence
from reportgen.stats.nights import mix_and_within

MOST_SLICES = 5


def incident_of(
    tonight: Evidence, date: datetime.date, gates: Sequence[Gate], history: History | None
) -> Incident | None:
    """It is about the data and the model in use, or else about the first other model that fails."""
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
    return incident.model_copy(update={"rows_since": rows_since})


def _slices_of(gates: Sequence[Gate]) -> tuple[str, ...]:
    """Those that the gates name. A model that fails on the whole set has its place worked out from its loss."""
    named = dict.fromkeys(gate.rule.slice for gate in gates)
    if "" in named and not gates[0].is_of_data:
        return ()
    return tuple(filter(None, named))[:MOST_SLICES]


def _start(history: History, gates: Sequence[Gate], model: str) -> tuple[datetime.date, datetime.date]:
    """The first failing run, and the run in which the fall began. `gates` are tonight's, of the data or of the model.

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
    """With its place and its cost, if the model's loss is known tonight and on some usual nights before."""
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
