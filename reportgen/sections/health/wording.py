"""The health of the model in use, which opens page one, and the story of an incident."""

import datetime

from reportgen.numerals import count, percent, plain, rough
from reportgen.phrases import Sentences, listed
from reportgen.results.judged import Incident
from reportgen.results.records import USUAL, Metric
from reportgen.sections.drift.terms import drifted_columns
from reportgen.stats.nights import Usual
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import all_cases

NEARLY_ALL = 0.85
# A night is "as usual" within this share of the usual level, and two standard errors.
AS_USUAL = 0.15
# A model that is this far below its usual level is not called healthy, whatever its gates say.
POOR_NIGHT = 0.5


def health(audit: Audit, incident: Incident | None) -> Sentences:
    model = audit.setting.model_in_use
    if model is None or audit.history is None or _cannot_be_measured(audit):
        return
    if incident is not None and incident.model == model:
        yield f"{audit.label(model)} {_failing_since(audit, incident)}."
        yield from _cost(audit, incident)
        yield from _onset(incident)
        yield from _moved_with_it(audit)
    elif audit.history.runs and audit.evidence.has_labels:
        yield from _well(audit, model, incident)


def answer(audit: Audit) -> Sentences:
    incident = audit.incident
    if incident is None or audit.history is None or _cannot_be_measured(audit):
        return
    who = audit.label(incident.model) if incident.model else "A gate on the data"
    yield f"{who} {_failing_since(audit, incident)}."
    yield from _cost(audit, incident)
    if incident.cost_so_far is not None and audit.setting.facts.acts_at_threshold:
        amounts = ", at the average amounts" if audit.setting.per_row_costs else ""
        yield f"That is its loss beyond what its usual rates of misses and false alarms would give{amounts}."
        yield from _positives(audit)
    yield from _other_slices(audit, incident)
    if incident.cost_so_far is not None and not audit.setting.lasting_slices:
        yield "Add `slices` to the spec to see where."


def steps(audit: Audit) -> Sentences:
    incident = audit.incident
    if incident is None or incident.cost_so_far is None or incident.began is None:
        return
    where = f" in {incident.slices[0]}" if incident.slices else ""
    yield (
        f"Find out what changed for {audit.name(incident.model)}{where} on {_day(incident.began)}. "
        "If the new level is to be expected, record that under accept in the spec."
    )


def _cannot_be_measured(audit: Audit) -> bool:
    """The verdict then says why, and its gates fail through no fault of the model."""
    return audit.setting.set_named(audit.setting.headline).unmatched > 0


def _day(date: datetime.date) -> str:
    return f"{date.day} {date:%B}"


def _failing_since(audit: Audit, incident: Incident) -> str:
    if incident.since == audit.context.date:
        return f"began to fail on {_day(incident.since)}"
    year = "" if incident.since.year == audit.context.date.year else f" {incident.since.year}"
    return f"has been failing since {_day(incident.since)}{year}"


def _amount(audit: Audit, amount: float) -> str:
    rounded = rough(amount, 3)
    return audit.figures.money(rounded) if audit.setting.has_money else count(round(rounded), "mistake")


def _cost(audit: Audit, incident: Incident) -> Sentences:
    setting = audit.setting
    if incident.cost_so_far is None or incident.cost_tonight is None:
        if audit.history and audit.history.runs and audit.evidence.has_labels and incident.model:
            yield "There is no earlier good night on the same terms to price that by."
        return
    where = _where(incident)
    if setting.facts.predicts_quantity and not setting.has_money:
        if where:
            yield f"Of its extra error, {where}."
        return
    if incident.cost_so_far <= 0:
        yield "So far that has cost nothing: its decisions have done as well as usual."
        return
    so_far = f"about {_amount(audit, incident.cost_so_far)}"
    tonight = f"about {_amount(audit, incident.cost_tonight)}" if incident.cost_tonight > 0 else "nothing"
    days = (audit.context.date - (incident.began or incident.since)).days + 1
    if setting.window > 1:
        text = f"That cost {tonight} a night over the last {setting.window} days, and {so_far} so far"
    elif days == 1:
        text = f"That cost {so_far} tonight"
    else:
        judged = f", on the {count(incident.nights, 'night')} that could be judged" if incident.nights < days else ""
        text = f"That cost {tonight} tonight and {so_far} so far{judged}"
    yield f"{text}; {where}." if where else f"{text}."


def _where(incident: Incident) -> str:
    if not incident.slices or not incident.cost_so_far or incident.cost_so_far <= 0:
        return ""
    worst = incident.slices[0]
    share = sum(part.within for part in incident.parts if part.slice == worst) / incident.cost_so_far
    if share <= 0:
        return ""
    how_much = "nearly all" if share >= NEARLY_ALL else percent(round(share, 2))
    return f"{how_much} of it is in {worst}"


def _other_slices(audit: Audit, incident: Incident) -> Sentences:
    of_the_table = {part.slice for part in incident.parts}
    if beside := [name for name in incident.slices[1:] if name in of_the_table]:
        yield f"It also does clearly worse than usual in {listed(beside)}."
    if across := [name for name in incident.slices[1:] if name not in of_the_table]:
        yield f"The fall shows in {listed(across)} too, which may be the same {audit.setting.cases}."


def _onset(incident: Incident) -> Sentences:
    if incident.began is not None and incident.began < incident.since:
        day = _day(incident.began)
        yield f"The fall seems to have begun on {day}, before a gate could tell; costs count from then."


def _drifted(audit: Audit) -> list[Metric]:
    return [row for row in audit.evidence.drifts if row.variant == USUAL and "drifted" in row.facts]


def _moved_with_it(audit: Audit) -> Sentences:
    drifted = [row for row in _drifted(audit) if row.dataset == audit.setting.headline]
    if drifted:
        yield f"It comes with drift in {drifted_columns(audit.setting, drifted)}."
    elif any(row.variant == USUAL for row in audit.evidence.drifts):
        yield "No input or score that is watched has drifted with it."


def _positives(audit: Audit) -> Sentences:
    now = audit.get("prevalence")
    usual = audit.history.usual(now, by_weekday=False) if audit.history else None
    if usual is None or now.value is None:
        return
    if abs(now.value - usual.level) > usual.errors * usual.noise(now.noise):
        yield f"The share of positives has moved too: {percent(now.value)}, against a usual {percent(usual.level)}."
    else:
        yield f"The share of positives, {percent(now.value)}, is as usual."


def _well(audit: Audit, model: str, incident: Incident | None) -> Sentences:
    """An `incident` here is another model's, or the data's."""
    assert audit.history is not None
    row = audit.get(_watched(audit), model)
    if row.value is None:
        return
    usual = audit.history.usual(row)
    other = ""
    if incident is not None:
        other = f", though a gate on {audit.name(incident.model) if incident.model else 'the data'} failed"
    against = _against_usual(audit, row, usual) if usual else ""
    shortfall = (usual.level - row.value) * audit.setting.define(row.metric).better if usual else 0.0
    is_low = usual is not None and shortfall > POOR_NIGHT * abs(usual.level)
    state = _state(audit, model, is_low=is_low)
    yield f"{audit.label(model)} {state}{other}: {_performance(audit, row, row.value)}{against}."
    accepted = audit.setting.accepted
    if accepted and (usual is None or usual.is_early):
        yield f"A new level was accepted from {_day(accepted.since)}: {accepted.reason.rstrip('.')}."
    if usual is None:
        yield "There is no earlier night on the same terms to compare with."
    elif usual.is_early:
        yield f"With only {count(usual.nights, 'earlier night')}, little is known of how its nights vary."
    if moved := [each for each in _drifted(audit) if each.model == model and each.dataset != audit.setting.headline]:
        yield f"On {moved[0].dataset} there is drift in {drifted_columns(audit.setting, moved)}."


def _against_usual(audit: Audit, row: Metric, usual: Usual) -> str:
    gap = abs(row.number - usual.level)
    noise = usual.noise(row.noise)
    if gap <= min(2 * noise, AS_USUAL * abs(usual.level)):
        return ", as before" if usual.is_early else ", as usual"
    level = _figure(audit, row, usual.level)
    if usual.is_early:
        return f", against {level} on earlier nights"
    return f", against a usual {level}" + (", which is within its ups and downs" if gap <= usual.errors * noise else "")


def _watched(audit: Audit) -> str:
    setting = audit.setting
    if not setting.has_money:
        return setting.decide_by if setting.decide_by in setting.watched else setting.watched[0]
    return setting.budgeted("gain_per_case") if setting.facts.acts_at_threshold else "average_cost"


def _state(audit: Audit, model: str, *, is_low: bool) -> str:
    """It is called healthy only on the word of a gate."""
    outcomes = {gate.outcome for gate in audit.gates if gate.rule.model == model}
    has_moved = any(row.model == model for row in _drifted(audit))
    if audit.evidence.is_stuck:
        return "cannot be judged, since its data has not changed"
    if "warned" in outcomes:
        return "has a warning"
    if has_moved:
        return "has scores that have drifted"
    if outcomes == {"passed"}:
        return "passes its gates" if is_low else "is healthy"
    return "has a gate that is pending" if outcomes else "has no gate"


def _figure(audit: Audit, row: Metric, value: float) -> str:
    """Money is given for a night."""
    if not audit.setting.has_money:
        return audit.figures.value(row.with_value(value))
    cases = audit.evidence.number("population") / audit.setting.window
    total = audit.get(audit.setting.budgeted("gain") if audit.setting.facts.acts_at_threshold else "profit", row.model)
    amount = value * cases if row.number * value < 0 else abs(value) * cases
    return audit.figures.value(total.with_value(amount))


def _performance(audit: Audit, row: Metric, value: float) -> str:
    setting = audit.setting
    figure = _figure(audit, row, value)
    if not setting.has_money:
        return f"its {audit.in_words(row.metric)} is {figure}"
    if setting.facts.acts_at_threshold:
        verb = "it earns" if value >= 0 else "it loses"
    else:
        verb = "its mistakes cost" if value >= 0 else "it earns"
        verb = f"with no shift, {verb}" if setting.shifts_predictions else verb
    period = f"a night over {plain(setting.window)} days" if setting.window > 1 else "a night"
    return f"{verb} {figure} {period}" + (f", across {all_cases(audit)}" if setting.scaled else "")
