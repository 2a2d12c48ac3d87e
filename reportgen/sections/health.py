"""How is the model in use, and if it is failing, since when, where and at what cost?"""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from reportgen.monitor.blame import Blame, blame_of
from reportgen.monitor.history import History
from reportgen.monitor.usual import Track, usual_ranges
from reportgen.monitor.versions import as_of, no_longer_runs, worse_version
from reportgen.numerals import Sentences, count, day_and_month, digits, listed, magnitude, percent, plain, rough
from reportgen.results.figures import Figures
from reportgen.results.judged import Gate, Incident, Results, Rollout, SlicePart, Statement
from reportgen.results.records import USUAL, Metric
from reportgen.sections.drift.shifts import drifted_columns
from reportgen.sections.section import Section
from reportgen.sections.versions import wording as versions
from reportgen.stats.nights import CLEAR
from reportgen.tasks.binary.summary import positive_word
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import all_cases, known_outcomes

# A night's status and its reason, which open page one, and the story of an incident.


MOST_QUOTED = 3
STATES = {
    "pending": "cannot be fully judged yet",
    "watch": "needs watching",
    "unchecked": "has no gates, so nothing says whether it is healthy",
    "healthy": "is healthy",
}
LABELS = ("Result", "Why", "Where", "Cost", "Version", "How sure", "What to do", "Based on")
WHAT_TO_DO = {
    "bad_data": "Check the export.",
    "failing": "Find out why the gate fails.",
    "pending": "Nothing yet. Later nights will tell.",
    "watch": "Look at the next nights' reports, which will show whether this lasts.",
    "unchecked": "Agree on limits for the model, so that a fall is noticed.",
    "healthy": "Nothing for the model in use. The next run checks it again.",
}


def health(audit: Audit, history: History) -> Iterator[Statement]:
    """States the status and since when, then the reason, the place, the cost and what to do.

    A sentence without a label is the headline, or else is only for messages.
    """
    incident = audit.incident
    if _cannot_be_measured(audit):
        return
    if incident is None:
        yield from _without_incident(audit, history)
        yield from _of_versions(audit)
        return
    headline = _since_when(audit, history, incident)
    # A version that is clearly worse leads, whether or not the fall came with it.
    worse = _worse_version(audit)
    is_other = worse is not None and (worse.model, worse.version) != (incident.model, incident.version)
    if worse and is_other:
        headline += f" Version {worse.version} of {audit.name(worse.model)} does worse than {worse.versus}."
    yield Statement(label="", text=headline)
    reasons = list(_reasons(audit, history, incident))
    if incident.version:
        # The site's row has only the first reason, which should also say what fell.
        reasons[:2] = [" ".join(reasons[:2])]
    yield from _labelled("Why", reasons)
    yield from _labelled("Where", _where(audit, incident))
    so_far = _amount(audit, incident.cost_so_far or 0)
    yield from (Statement(label="Cost", text=text, stress=so_far, is_large=True) for text in _cost(audit, incident))
    if worse and is_other:
        yield Statement(label="Version", text=worse.text)
        advice = f"Consider going back from {worse.version} to {worse.versus}."
        yield from _labelled("What to do", [advice, *as_of(worse.sighting, audit.context.date)])
    yield from _labelled("What to do", [*_going_back(audit), *_meanwhile(audit, incident), *steps(audit)])
    yield from _labelled("", _accepting(audit, incident))


def _labelled(label: str, sentences: Iterable[str]) -> Iterator[Statement]:
    return (Statement(label=label, text=text) for text in sentences)


def answer(audit: Audit) -> Sentences:
    incident = audit.incident
    if incident is None or audit.history is None or _cannot_be_measured(audit):
        return
    yield _since_when(audit, audit.history, incident)
    yield from _reasons(audit, audit.history, incident)
    if incident.began is not None and incident.began < incident.since:
        yield "The fall began before a gate could tell, and its cost counts from then."
    yield from _cost(audit, incident)
    if incident.cost_so_far is not None and audit.setting.facts.acts_at_threshold:
        amounts = ", at the average amounts" if audit.setting.per_row_costs else ""
        yield f"The cost is its loss beyond what its usual rates of misses and false alarms would give{amounts}."
        yield from _positives(audit, audit.history)
    if incident.model:
        yield from _moved_with_it(audit)
    if incident.cost_so_far is not None and not audit.setting.lasting_slices:
        yield "Add `slices` to the spec to see where."
    yield from _accepting(audit, incident)


def steps(audit: Audit) -> Sentences:
    incident = audit.incident
    if incident is None or audit.history is None or _cannot_be_measured(audit):
        return
    day = day_and_month(_first_bad_rows(audit, audit.history, incident), audit.context.date)
    if incident.bad_data_since:
        yield f"Check the export from {day} on. Once it is mended, run the audit again from {incident.bad_data_since}."
    elif incident.version:
        yield f"Find out what changed in version {incident.version}."
    elif incident.cost_so_far is not None:
        where = f" in {incident.slices[0]}" if incident.slices else ""
        yield f"Find out what changed for {audit.name(incident.model)}{where} on {day}."


def _blame(audit: Audit) -> Blame | None:
    incident = audit.incident
    if incident is None or not incident.version or audit.history is None:
        return None
    failed = [gate for gate in audit.gates if gate.outcome == "failed" and gate.rule.model == incident.model]
    return blame_of(incident, failed, audit.history, audit.releases[incident.model])


def _came_with(audit: Audit) -> Sentences:
    if blame := _blame(audit):
        yield f"The fall came with version {blame.deploy.version}, {versions.when_seen(audit, blame.deploy)}."


def _going_back(audit: Audit) -> Sentences:
    blame = _blame(audit)
    if blame is None:
        return
    new, old = blame.deploy.version, blame.deploy.replaces
    releases = audit.releases[blame.deploy.model]
    unfair = [each for each in releases.comparisons if each.differ_in and {each.version, each.versus} == {new, old}]
    sighting = releases.sighting(new)
    if not sighting.is_running:
        yield no_longer_runs(new)
    elif unfair:
        trait = unfair[0].differ_in[0]
        yield f"Before going back to {old}, check whether {new} only gets harder cases: their rows differ in {trait}."
    elif blame.others_fell:
        yield f"Consider going back to {old}, which does clearly better on the same nights, though it has fallen too."
    elif blame.old_is_fine:
        yield f"Consider going back to {old}, which did as well as usual on the same nights."
    else:
        yield f"Consider going back to {old}, though something else may have changed on the same day."
    yield from as_of(sighting, audit.context.date)


def _of_versions(audit: Audit) -> Iterator[Statement]:
    """States tonight's deploys and how the newest version of the model in use does, on a night without an incident."""
    deploys = versions.new_deploys(audit)[:MOST_QUOTED]
    yield from _labelled("Version", (versions.announced(audit, each) for each in deploys))
    worse = _worse_version(audit)
    rollouts = (each for each in versions.rollouts(audit) if each.model == audit.setting.model_in_use)
    if shown := worse or next((each for each in rollouts if each.both_run or deploys), None):
        yield from _labelled("Version", [shown.text, *versions.withdrawn(audit, shown)])
    if worse:
        advice = f"Consider going back to {worse.versus}."
        yield from _labelled("What to do", [advice, *as_of(worse.sighting, audit.context.date)])


def _worse_version(audit: Audit) -> Rollout | None:
    return worse_version(versions.rollouts(audit), audit.setting.model_in_use)


def _accepting(audit: Audit, incident: Incident) -> Sentences:
    if any(gate.rule.against and gate.outcome == "failed" for gate in audit.gates) and not incident.bad_data_since:
        yield "If the change is meant to last, move the gate's against to a date after it."
    elif incident.bad_data_since or incident.cost_so_far is not None:
        since = incident.bad_data_since or incident.began
        yield f"If the change is meant to last, add this to the spec: accept: {{since: {since}, reason: ...}}"


def _meanwhile(audit: Audit, incident: Incident) -> Sentences:
    """Repeats the advice on models while the model in use fails, since that is what stops the loss."""
    if incident.model == audit.setting.model_in_use and audit.verdict.departs_from(incident.model):
        verb = "Otherwise, switch" if incident.version else "Switch"
        yield f"{verb} to {audit.name(audit.verdict.option)} until the fault is mended."


def _cannot_be_measured(audit: Audit) -> bool:
    """Says whether treated rows lack stand-ins, so that the gates fail through no fault of the model."""
    return audit.setting.set_named(audit.setting.headline).unmatched > 0


def _first_bad_rows(audit: Audit, history: History, incident: Incident) -> datetime.date:
    """Gives the date of the incident's first bad rows, or of the bad data if that came after the model's fall."""
    if incident.bad_data_since in (None, incident.since):
        return incident.rows_since
    return history.first_rows_of(incident.bad_data_since or incident.since, audit.setting.headline)


def _since_when(audit: Audit, history: History, incident: Incident) -> str:
    today = audit.context.date
    since = incident.bad_data_since or incident.since
    day = day_and_month(since, today)
    if incident.bad_data_since:
        text = f"The data has been bad since {day}" if since < today else f"The data is bad on {day}"
    else:
        who = audit.label(incident.model) if incident.model else "A gate on the data"
        if incident.version:
            who = f"Version {incident.version} of {audit.name(incident.model)}"
        text = f"{who} has been failing since {day}" if since < today else f"{who} began to fail on {day}"
    first_rows = _first_bad_rows(audit, history, incident)
    if first_rows == since:
        return f"{text}."
    return f"{text}, and the first bad rows are from {day_and_month(first_rows, today)}."


def _reasons(audit: Audit, history: History, incident: Incident) -> Sentences:
    of_data = [gate for gate in audit.gates if gate.finds_bad_data]
    yield from _came_with(audit)
    yield from (gate.text for gate in of_data[:MOST_QUOTED])
    failed = [gate for gate in audit.gates if gate.outcome == "failed" and not gate.is_of_data]
    own = [gate for gate in failed if gate.rule.model == incident.model]
    if incident.bad_data_since and incident.since < incident.bad_data_since:
        yield f"{audit.label(incident.model)} has also been failing since {day_and_month(incident.since)}."
    elif own and of_data and incident.model:
        yield f"{audit.label(incident.model)} fails a gate too, which may be only the data's doing."
    elif own:
        yield _in_brief(audit, history, _plainest(audit, history, own))
    if others := list(dict.fromkeys(gate.rule.model for gate in failed if gate.rule.model not in ("", incident.model))):
        yield f"{audit.opening(others, 'fails', 'fail')} a gate too."
    in_use = audit.setting.model_in_use
    if in_use is not None and not of_data and all(gate.rule.model != in_use for gate in failed):
        yield f"No gate on the model in use, {audit.name(in_use)}, has failed."


def _plainest(audit: Audit, history: History, gates: list[Gate]) -> Gate:
    """Picks a gate whose fall shows in tonight's figure alone, or else the first."""
    rows = ((gate, gate.rule.row_in(audit.evidence)) for gate in gates[:MOST_QUOTED])
    return next(
        (gate for gate, row in rows if row.value is not None and _is_clearly_poor(Track.of(history, row))), gates[0]
    )


def _in_brief(audit: Audit, history: History, gate: Gate) -> str:
    """Describes a drop without the arithmetic that the gate's own sentence has."""
    rule = gate.rule
    row = rule.row_in(audit.evidence)
    is_plain_drop = rule.condition == "max_drop" and rule.model and not (rule.against or rule.versus or rule.variant)
    if not is_plain_drop or rule.of_class or row.value is None:
        return gate.text
    track = Track.of(history, row)
    if track.usual is None:
        return gate.text
    where = f" in {rule.slice}" if rule.slice else ""
    level = audit.figures.value(track.as_usual(track.usual.level(track.weekday)))
    value = audit.figures.value(row)
    text = f"The {audit.in_words(rule.metric)} of {audit.name(rule.model)}{where} is {value}"
    if rule.metric == audit.setting.budgeted("recall") and audit.setting.facts.acts_at_threshold:
        wanted = f"{positive_word(audit.setting)} {audit.setting.cases}"
        text = f"{audit.label(rule.model)} catches {value} of the {wanted}{where}"
    text += f", against a usual {level}"
    has_lasted = audit.incident is not None and audit.incident.began != audit.context.date
    if has_lasted and not _is_clearly_poor(track):
        return f"{text}, and the last nights together are worse than usual."
    return f"{text}."


def _where(audit: Audit, incident: Incident) -> Sentences:
    if not incident.model or incident.bad_data_since == incident.since:
        return
    if incident.slices:
        yield f"The fall is in {listed(incident.slices)}."
    elif incident.parts and (incident.version or _is_of_a_worse_version(audit, incident)):
        yield "Apart from the version, no slice stands out."
    elif incident.parts:
        yield "The fall is everywhere: no slice stands out."


def _is_of_a_worse_version(audit: Audit, incident: Incident) -> bool:
    return incident.model == audit.setting.model_in_use and _worse_version(audit) is not None


def _amount(audit: Audit, amount: float) -> str:
    rounded = rough(amount, 3)
    return audit.figures.money(rounded) if audit.setting.has_money else count(round(rounded), "mistake")


def _cost(audit: Audit, incident: Incident) -> Sentences:
    setting = audit.setting
    if incident.cost_so_far is None or incident.cost_tonight is None:
        if audit.history and audit.history.runs and audit.evidence.has_labels and incident.model:
            yield "There is no earlier good night on the same terms to price that by."
        return
    if setting.facts.predicts_quantity and not setting.has_money:
        return
    if incident.cost_so_far <= 0:
        yield "So far that has cost nothing: its decisions have done as well as usual."
        return
    so_far = f"about {_amount(audit, incident.cost_so_far)}"
    since = f"since {day_and_month(incident.began or incident.since, audit.context.date)}"
    tonight = f"about {_amount(audit, incident.cost_tonight)}" if incident.cost_tonight > 0 else "nothing"
    days = (audit.context.date - (incident.began or incident.since)).days + 1
    # Nobody pays for the mistakes of a challenger.
    cost = "That cost" if setting.model_in_use in (None, incident.model) else "In use, that would have cost"
    if setting.window > 1:
        yield f"{cost} {tonight} a night over the last {setting.window} days, and {so_far} {since}."
    elif days == 1:
        yield f"{cost} {so_far} tonight."
    else:
        judged = f", on the {count(incident.nights, 'night')} that could be judged" if incident.nights < days else ""
        yield f"{cost} {tonight} tonight and {so_far} {since}{judged}."


def _moved_with_it(audit: Audit) -> Sentences:
    compared = [row for row in audit.evidence.drifts if row.variant == USUAL and row.dataset == audit.setting.headline]
    if drifted := [row for row in compared if "drifted" in row.facts]:
        yield f"It comes with drift in {drifted_columns(audit.setting, drifted)}."
    elif compared:
        yield "No input or score that is watched shows drift tonight."


def _positives(audit: Audit, history: History) -> Sentences:
    now = audit.get("prevalence")
    usual = Track.of(history, now).range() if now.value is not None else None
    if usual is None:
        return
    share = percent(now.number)
    if usual.row.is_clearly_above(now.number) or usual.row.is_clearly_below(now.number):
        yield f"The share of positives has moved too: {share}, against a usual {percent(usual.row.number)}."
    else:
        yield f"The share of positives, {share}, is within its usual range."


def _without_incident(audit: Audit, history: History) -> Iterator[Statement]:
    model = audit.setting.model_in_use
    is_gated = any(gate.rule.model == model for gate in audit.gates)
    # Gates on other models say nothing of the one in use.
    who = audit.label(model) if model and (is_gated or not audit.gates) else "The audit"
    amiss = [gate for gate in audit.gates if gate.outcome != "passed"]
    is_of_others = any(gate.rule.model != model for gate in amiss)
    track = Track.of(history, audit.get(_watched(audit), model)) if model and audit.evidence.has_labels else None
    if track and (track.row.value is None or not audit.evidence.has_typical_labels):
        track = None
    is_poor = track is not None and _is_clearly_poor(track)
    state = "passes its gates, but had a poor night" if is_poor and audit.status == "healthy" else STATES[audit.status]
    if audit.status == "healthy" and (worse := _worse_version(audit)):
        state = f"passes its gates, but version {worse.version} does worse than {worse.versus}"
    yield Statement(label="", text=f"{'The audit' if is_of_others else who} {state}.")
    if not audit.evidence.has_labels:
        yield Statement(label="Why", text="No row has a label yet.")
    elif amiss:
        worst = min(amiss, key=lambda gate: (gate.outcome != "warned", not gate.is_watched))
        yield Statement(label="Why", text=worst.text)
    if track:
        yield from _labelled("Result", _against_usual(audit, track))
    if track and track.usual is not None and track.usual.is_early:
        nights = count(track.usual.nights, "earlier night")
        yield Statement(label="How sure", text=f"With only {nights}, little is known of how the nights vary.")


def _is_clearly_poor(track: Track) -> bool:
    usual = track.usual
    return usual is not None and bool(usual.falls(track.nights)[-1] > usual.errors(CLEAR) * usual.noise(track.size))


def _against_usual(audit: Audit, track: Track) -> Sentences:
    row = track.row
    usual = track.usual
    when = f"Over the last {audit.setting.window} days" if audit.setting.window > 1 else "Tonight"
    tonight = f"{when} {audit.name(row.model)} {_performance(audit, row, row.number)}"
    if usual is None:
        yield f"{tonight}. There is no earlier night on the same terms to hold that against."
    else:
        level = usual.level(track.weekday)
        rate = "at its usual rate" if audit.setting.has_money else "on a usual night"
        yield f"{tonight}; {rate} it {_performance(audit, row, level, in_full=False)}."
    accepted = audit.setting.accepted
    if accepted and (usual is None or usual.is_early):
        yield f"A new level was accepted from {day_and_month(accepted.since)}: {accepted.reason.rstrip('.')}."


MISSES = {"mae": " on average", "rmse": " typically (RMSE)"}


def _watched(audit: Audit) -> str:
    setting = audit.setting
    if not setting.has_money:
        gated = (gate.rule.metric for gate in audit.gates if gate.rule.model == setting.model_in_use)
        return next(name for name in [*gated, setting.decide_by, *setting.watched] if name in setting.watched)
    return setting.budgeted("gain_per_case") if setting.facts.acts_at_threshold else setting.shifted("average_cost")


def _performance(audit: Audit, row: Metric, value: float, *, in_full: bool = True) -> str:
    """Writes a model's result, from the verb on. Money is for tonight's cases, and the verb gives its sign."""
    setting = audit.setting
    if not setting.has_money:
        figure = audit.figures.value(row.with_value(value))
        if row.metric in MISSES:
            return f"misses by {figure}{MISSES[row.metric] if in_full else ''}"
        return f"has {figure} for its {audit.in_words(row.metric)}" if in_full else f"has {figure}"
    cases = audit.evidence.number("population") / setting.window
    total = audit.get(setting.budgeted("gain") if setting.facts.acts_at_threshold else "profit", row.model)
    amount = audit.figures.value(total.with_value(abs(value) * cases))
    if setting.facts.acts_at_threshold:
        text = f"{'earns' if value >= 0 else 'loses'} {amount}"
    else:
        text = (
            f"makes mistakes that cost {amount}"
            if value >= 0 and in_full
            else f"{'costs' if value >= 0 else 'earns'} {amount}"
        )
    if not in_full:
        return text
    daily = " a day" if setting.window > 1 else ""
    return text + daily + (f", across {all_cases(audit)}" if setting.scaled else "")


MOST_ROWS = 6


def view(results: Results) -> dict[str, Any]:
    parts = list(results.incident.parts) if results.incident else []
    if len(parts) > MOST_ROWS + 1:
        parts[MOST_ROWS:] = [_together(f"{len(parts) - MOST_ROWS} others", parts[MOST_ROWS:])]
    if not parts:
        return {"rows": []}
    parts.append(_together("All", parts))
    places = 2 - magnitude(max(abs(part.mix) + abs(part.within) for part in parts))

    def written(amount: float) -> str:
        rounded = round(amount, places)
        return Figures(results.setting).money(rounded) if results.setting.has_money else digits(rounded, places)

    return {"rows": [(part.slice, *map(written, (part.within, part.mix, part.within + part.mix))) for part in parts]}


def _together(name: str, parts: list[SlicePart]) -> SlicePart:
    return SlicePart(slice=name, mix=sum(part.mix for part in parts), within=sum(part.within for part in parts))


def _conclude(audit: Audit) -> dict[str, object]:
    if audit.history is None:
        return {}
    said = list(health(audit, audit.history))
    return {
        "health": tuple(each.text for each in said),
        "health_lines": tuple(_for_page_one(audit, said)) if said else (),
        "usual": usual_ranges(audit.history, audit.gates),
    }


def _for_page_one(audit: Audit, said: list[Statement]) -> Iterator[Statement]:
    """Joins the sentences of each label, and adds how sure the status is, what to do, and what it rests on."""
    said = [*_labelled("How sure", _how_checked(audit)), *said]
    if all(each.label != "What to do" for each in said):
        said.append(Statement(label="What to do", text=WHAT_TO_DO[audit.status]))
    if audit.evidence.has_labels:
        said.append(Statement(label="Based on", text=known_outcomes(audit)))
    for label in LABELS:
        if sentences := [each for each in said if each.label == label]:
            yield sentences[0].model_copy(update={"text": " ".join(each.text for each in sentences)})


def _how_checked(audit: Audit) -> Sentences:
    outcomes: Counter[str] = Counter("watched" if gate.is_watched else gate.outcome for gate in audit.gates)
    words = {
        "failed": "failed",
        "warned": "gave a warning",
        "watched": "probably failed, though it is too early to be sure",
        "pending": "cannot be judged yet",
        "passed": "passed",
    }
    if outcomes:
        tally = [f"{plain(outcomes[outcome])} {word}" for outcome, word in words.items() if outcomes[outcome]]
        yield f"Of the checks against set limits, {listed(tally)}."
    if any(gate.outcome == "failed" and gate.rule.condition == "max_drop" for gate in audit.gates):
        yield "The fall is more than chance would give."


SECTION = Section(
    key="incident",
    question="What went wrong?",
    template="health",
    needs_labels=False,
    conclude=_conclude,
    answer=answer,
    steps=steps,
    view=view,
)
