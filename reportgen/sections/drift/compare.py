"""Drift between held-out sets, since the last run, and from the usual nights."""

import datetime
from collections.abc import Iterator

from reportgen.monitor.history import History
from reportgen.numerals import count, day_and_month
from reportgen.results.judged import Results
from reportgen.results.records import (
    FIXED_SETS,
    LAST_RUN,
    USUAL,
    Check,
    Evidence,
    Metric,
    Profile,
    SetInfo,
    Setting,
    worst_drift_first,
)
from reportgen.sections.drift import stability
from reportgen.sections.drift.shifts import DRIFTS, Shift, UsualNights, drifted_columns, shift_between
from reportgen.stats.intervals import Estimate
from reportgen.verdict.audit import RunContext

# Profiles with no more distinct values than this can be equal by chance.
FEW_VALUES = 10


def is_same_data(evidence: Evidence, last: Results) -> bool:
    """Says whether the headline set is that of the last run: the same bytes, or the same rows saved again."""
    now = evidence.setting.set_named(evidence.setting.headline)
    before = last.setting.set_named(last.setting.headline)
    # As labels fall due, one file gives more rows.
    if evidence.labelled_rows() != last.labelled_rows() or now.unlabelled != before.unlabelled:
        return False
    if now.outcomes and before.outcomes and now.sha256 == before.sha256:
        return now.outcomes.sha256 == before.outcomes.sha256
    if now.sha256 == before.sha256:
        return True
    # The profiles of slices are left out, since earlier releases did not store them.
    profiles = [each for each in evidence.headline_profiles if not each.slice]
    is_varied = any(len(each.values) > FEW_VALUES for each in profiles)
    return is_varied and profiles == [each for each in last.profiles if not each.slice]


def _has_only_new_outcomes(now: SetInfo, before: SetInfo) -> bool:
    """Says whether the same rows are due. Outcomes that still arrive must not hide that their export is stuck."""
    if now.outcomes is None or before.outcomes is None:
        return False
    return now.sha256 == before.sha256 and now.outcomes.due == before.outcomes.due


def same_data_check(evidence: Evidence, last: Results | None) -> Check:
    if last is None:
        return Check(code="same_data", status="not_applicable", text="It needs an earlier run on the site.")
    headline = evidence.setting.headline
    if is_same_data(evidence, last):
        text = f"The data of {headline} is identical to that of {last.date}, so its export may be stuck."
        return Check(code="same_data", status="flagged", text=text)
    if _has_only_new_outcomes(evidence.setting.set_named(headline), last.setting.set_named(last.setting.headline)):
        text = f"But for their outcomes, the rows of {headline} are those of {last.date}, so its export may be stuck."
        return Check(code="same_data", status="flagged", text=text)
    return Check(code="same_data", status="passed", text=f"It differs from that of {last.date}.")


# The most that all of a night's comparisons together should alarm by chance.
FALSE_ALARMS = 0.005
# Drift in a column is news again only after this many nights without any.
QUIET_NIGHTS = 7


def compare(evidence: Evidence, context: RunContext) -> Iterator[Metric | Check]:
    history = context.history_of(evidence)
    rows = drift_rows(evidence, history)
    stabilities = stability.against_usual_nights(evidence, history) if history else ()
    yield from [*rows, *stabilities]
    yield same_data_check(evidence, context.last)
    yield _drift_check(evidence.setting, rows, history)


def drift_rows(evidence: Evidence, history: History | None) -> list[Metric]:
    """Measures each column's drift from each reference.

    Once there are enough usual nights, only the comparison with them raises a flag.
    """
    setting = evidence.setting
    tonight = {(each.kind, each.name): each for each in evidence.headline_profiles if not each.slice}
    references = [(name, each) for name, each in _references(evidence, history) if (each.kind, each.name) in tonight]
    nightly = [each for each in evidence.profiles if each.dataset == setting.headline or each.dataset not in FIXED_SETS]
    usual = UsualNights(history) if history and history.runs else None
    level = FALSE_ALARMS / max(len(references) + (len(nightly) if usual else 0), 1)

    rows = []
    can_sets_flag = usual is None or not usual.are_enough
    for name, before in references:
        now = tonight[before.kind, before.name]
        shift = shift_between(setting, now, before, level)
        can_flag = can_sets_flag and name != LAST_RUN
        rows.append(_row(now, name, shift._replace(is_drift=shift.is_drift and can_flag)))
    if usual is None:
        return rows
    for now in nightly:
        on_headline = _row(now.model_copy(update={"dataset": setting.headline}), USUAL, Shift(0.0, is_drift=False))
        if from_usual := usual.shift(now, on_headline, level):
            rows.append(_row(now, USUAL, from_usual))
    return rows


def _references(evidence: Evidence, history: History | None) -> list[tuple[str, Profile]]:
    """Lists what the headline set is compared with: each other held-out set or else `train`, and the last run."""
    setting = evidence.setting
    others = [each for each in evidence.profiles if each.dataset != setting.headline and not each.slice]
    held_out = [each for each in others if each.dataset != "train"]
    # With folds, the training rows are the headline rows.
    is_folded = setting.set_named(setting.headline).folds > 0
    profiles = held_out if held_out or is_folded else others

    references = [(each.dataset, each) for each in profiles]
    if history and (last := next(history.nights(), None)):
        references += [(LAST_RUN, each) for each in last.results.profiles if not each.slice]
    return references


def _row(now: Profile, reference: str, shift: Shift) -> Metric:
    estimate = Estimate(shift.size).marked("drifted") if shift.is_drift else Estimate(shift.size)
    if shift.prevalences:
        estimate = estimate.marked("prevalence_shift", shift.prevalences)
    if now.is_sampled:
        estimate = estimate.approximate("from a sample of the rows")
    return Metric(
        dataset=now.dataset,
        slice=now.slice,
        model=now.name if now.kind == "score" else "",
        of_class=now.name if now.kind == "feature" else "",
        variant=reference,
        metric=DRIFTS[now.kind],
        value=float(shift.size),
        note=estimate.note,
        facts=estimate.facts,
    )


def _first_drifted(history: History, row: Metric) -> datetime.date | None:
    """Finds the earlier night on which the column's present drift began, in any set and against any reference."""
    first = None
    quiet = 0
    for night in history.since_accepted():
        model = night.name_of(row.model)
        column = (
            each
            for each in night.drifted
            if (each.metric, each.model, each.of_class) == (row.metric, model, row.of_class)
        )
        # A slice is news of its own, unless the whole set had drifted.
        if any(each.slice in ("", row.slice) for each in column):
            first = night.date
            quiet = 0
        else:
            quiet += 1
        if quiet == QUIET_NIGHTS:
            break
    return first


def _drift_check(setting: Setting, rows: list[Metric], history: History | None) -> Check:
    """Flags drift on its first night. On later nights it only says since when there has been drift."""
    if not rows:
        text = "It needs a second set, or an earlier run on the site."
        return Check(code="drift", status="not_applicable", text=text)
    dated = [
        (row, _first_drifted(history, row) if history else None)
        for row in worst_drift_first(rows)
        if "drifted" in row.facts
    ]
    drifted = [row for row, first in dated if first is None]
    if not dated:
        return Check(code="drift", status="passed", text=f"No notable shift in {count(len(rows), 'comparison')}.")
    if not drifted:
        since = day_and_month(min(first for _, first in dated if first))
        columns = drifted_columns(setting, [row for row, _ in dated])
        return Check(code="drift", status="known", text=f"There has been drift in {columns} since {since}.")
    sentences = []
    for dataset, reference in dict.fromkeys((row.dataset, row.variant) for row in drifted):
        columns = drifted_columns(
            setting, [row for row in drifted if (row.dataset, row.variant) == (dataset, reference)]
        )
        if reference == USUAL:
            sentences.append(f"Against the earlier nights, {dataset} has drift in {columns}.")
        else:
            sentences.append(f"Between {reference} and {dataset}, there is drift in {columns}.")
    if history and not UsualNights(history).are_enough and any(row.variant == USUAL for row in drifted):
        sentences.append("There are too few nights yet to know whether that is usual.")
    return Check(code="drift", status="flagged", text=" ".join(sentences))
