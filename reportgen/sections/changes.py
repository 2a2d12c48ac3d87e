"""What changed? The figures, verdict, thresholds, spec and data, compared with the last run."""

from collections.abc import Iterator
from difflib import ndiff
from itertools import takewhile
from math import sqrt
from operator import eq
from typing import Any

from reportgen.monitor.history import Night, meaningful_lines, terms_of
from reportgen.monitor.usual import Track
from reportgen.numerals import Sentences, count, listed, plain
from reportgen.results.judged import Move, Results
from reportgen.results.records import LAST_RUN, Metric
from reportgen.sections.drift.compare import is_same_data
from reportgen.sections.section import Section
from reportgen.stats.intervals import Z
from reportgen.stats.nights import CLEAR, ROUNDING
from reportgen.verdict.audit import Audit

# The standard errors that a change must pass when nothing is known of how nights vary.
WITHOUT_USUAL_NIGHTS = 4.0


def conclude(audit: Audit) -> dict[str, tuple[Move, ...]]:
    return {"moves": tuple(moves(audit))}


def last_night(audit: Audit) -> Night | None:
    """Gives the last run, unless it had another target."""
    night = next(audit.history.nights(), None) if audit.history else None
    return night if night and audit.context.last and night.date == audit.context.last.date else None


def moves(audit: Audit) -> Iterator[Move]:
    last = last_night(audit)
    if last is None or audit.history is None:
        return
    for model in audit.evidence.rankers:
        for metric in audit.setting.watched:
            now = audit.get(metric, model)
            if now.value is not None and (before := last.row(now)):
                yield _move(before, Track.of(audit.history, now))


def _move(before: Metric, track: Track) -> Move:
    now = track.row
    change = now.number - before.number
    usual = track.usual
    if track.history.tonight.is_stuck:
        # On the same rows, no part of a change is noise.
        se = 0.0
    elif usual is None:
        se = sqrt(2) * before.noise
    else:
        # As for a gate, a wild night must not widen its own allowance.
        se = sqrt(2) * usual.deviation(track.weekday, track.size)
    difference = Metric(
        dataset=now.dataset,
        model=now.model,
        versus=LAST_RUN,
        metric=now.metric,
        value=change,
        low=change - Z * se,
        high=change + Z * se,
        se=se,
    )
    errors = usual.errors(CLEAR) if usual else WITHOUT_USUAL_NIGHTS
    return Move(before=before, change=difference, beyond_noise=abs(change) > errors * se + ROUNDING)


# Wording.


MOST_LINES = 4
LONGEST_LINE = 80
# The word for each mark that `ndiff` puts before a line.
EDITS = {"+ ": "added", "- ": "removed"}


def answer(audit: Audit) -> Sentences:
    last = audit.context.last
    if last is None:
        return
    if night := last_night(audit):
        yield from _figures(audit, last)
        yield from _terms(audit, last)
        yield from _verdict(audit, night)
        yield from _thresholds(audit, night)
    else:
        yield f"The run of {last.date} predicted something else, so no figure is compared with it."
    yield _spec(audit.context.provenance.spec, last.provenance.spec)
    yield from _data(audit, last)


def _figures(audit: Audit, last: Results) -> Sentences:
    compared = list(moves(audit))
    clear = [move for move in compared if move.beyond_noise]
    if not compared:
        yield f"No figure can be compared with the run of {last.date}."
        return
    if not clear:
        if audit.status in ("bad_data", "failing", "watch"):
            yield f"The change from the one night of {last.date} proves little, and not every gate passes."
        else:
            yield f"No figure has moved beyond noise since {last.date}."
        return

    move = next((each for each in clear if each.change.model == audit.subject), clear[0])
    change = move.change
    way = "rose" if change.number > 0 else "fell"
    yield (
        f"Since {last.date}, the {audit.in_words(change.metric)} of {audit.name(change.model)} "
        f"{way} from {audit.figures.value(move.before)} to {audit.value(change.metric, change.model)}, "
        "which is beyond noise."
    )
    others = len(clear) - 1
    if others:
        verb = "are" if others > 1 else "is"
        yield f"So {verb} {others} more of the {len(compared)} changes."


def _terms(audit: Audit, last: Results) -> Sentences:
    if terms_of(last.provenance.spec) != terms_of(audit.context.provenance.spec):
        yield "Money is compared at tonight's terms where the earlier counts allow that, and otherwise not at all."


def _verdict(audit: Audit, night: Night) -> Sentences:
    now = audit.verdict
    before = night.results.verdict
    if now.model is None or before.model is None or "awaiting_labels" in (now.outcome, before.outcome):
        return
    former = next((each.name for each in audit.setting.models if night.name_of(each.name) == before.option), None)
    if former is None:
        gone = night.results.setting.phrase(before.option)
        yield f"The verdict is now for {audit.name(now.option)}; {gone} is no longer in the audit."
    elif now.option != former:
        how = "which now clearly beats it" if audit.standing(former) == "better" else "though its lead is not clear"
        if now.nights > 1:
            how = f"on the evidence of {now.nights} nights"
        yield f"The verdict moved from {audit.name(former)} to {audit.name(now.option)}, {how}."
    else:
        yield "The verdict is the same."


def _thresholds(audit: Audit, night: Night) -> Sentences:
    for model in audit.setting.models:
        decision = audit.decision_for(model.name)
        now = decision.threshold
        before = night.stored(now)
        if model.role != "model" or not decision.has_operating_point or not now.printed or not before.printed:
            continue
        if now.value != before.value or now.facts != before.facts:
            verb = "was re-tuned" if decision.rule.is_retuned else "changed"
            yield (
                f"The threshold of {audit.name(model.name)} {verb} from {before.printed} to {now.printed}, "
                "which moves its figures too."
            )


def _spec(now: str, before: str) -> str:
    changed = [(marked[:2], marked[2:]) for marked in ndiff(meaningful_lines(before), meaningful_lines(now))]
    changed = [(mark, line) for mark, line in changed if mark in EDITS]
    edits = []
    for mark, line in changed:
        others = [other for its_mark, other in changed if its_mark != mark]
        edits.append(f'{EDITS[mark]} "{_where_it_differs(line, others)}"')
    if not edits:
        return "The spec is the same."
    shown = edits[:MOST_LINES]
    if len(edits) > MOST_LINES:
        shown.append(f"and {count(len(edits) - MOST_LINES, 'more line')}")
    return f"The spec changed: {'; '.join(shown)}."


def _where_it_differs(line: str, others: list[str]) -> str:
    """Shortens a long line to the part around the first place at which it is unlike all the others.

    >>> _where_it_differs("a" * 100 + "b", ["a" * 100 + "c"])[-3:]
    'aab'
    """
    if len(line) <= LONGEST_LINE:
        return line
    shared = max((len(list(takewhile(bool, map(eq, line, other)))) for other in others), default=0)
    start = max(shared - LONGEST_LINE // 2, 0)
    end = start + LONGEST_LINE
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _data(audit: Audit, last: Results) -> Sentences:
    if is_same_data(audit.evidence, last):
        yield "The data is the same."
    else:
        rows = count(int(audit.evidence.labelled_rows()), "labelled row")
        yield f"The data is new: {rows}, against {plain(last.labelled_rows())}."

    learnt_from = {"train", "dev"} - {audit.setting.headline}
    before = {each.name: each.sha256 for each in last.setting.sets if each.name in learnt_from}
    changed = [each.name for each in audit.setting.sets if each.name in before and each.sha256 != before[each.name]]
    if changed:
        yield f"The data behind {listed(changed)} changed."


MOST_METRICS = 5


def view(results: Results) -> dict[str, Any]:
    moves = {(move.change.model, move.change.metric): move for move in results.moves}
    models = dict.fromkeys(model for model, _ in moves)
    metrics = list(dict.fromkeys(metric for _, metric in moves))[:MOST_METRICS]
    return {
        "metrics": metrics,
        "moves": {model: [moves.get((model, metric)) for metric in metrics] for model in models},
    }


SECTION = Section(
    key="changes",
    question="What changed?",
    needs_labels=False,
    conclude=conclude,
    answer=answer,
    view=view,
)
