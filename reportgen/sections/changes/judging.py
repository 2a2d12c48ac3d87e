"""How far each watched figure has moved since the last run."""

from collections.abc import Iterator
from math import sqrt

from reportgen.monitor.conditions import ROUNDING
from reportgen.monitor.history import Night
from reportgen.results.judged import Move
from reportgen.results.records import LAST_RUN, Metric
from reportgen.stats.intervals import Z
from reportgen.stats.nights import EARLY_ERRORS, Usual
from reportgen.verdict.audit import Audit


def conclude(audit: Audit) -> dict[str, tuple[Move, ...]]:
    return {"moves": tuple(moves(audit))}


def last_night(audit: Audit) -> Night | None:
    """The last run, unless it had another target."""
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
                yield _move(now, before, audit.history.usual(now, by_weekday=False), audit.evidence.is_stuck)


def _move(now: Metric, before: Metric, usual: Usual | None, on_same_rows: bool) -> Move:
    change = now.number - before.number
    between = usual.between if usual else 0.0
    # On the same rows, no part of a change is noise.
    se = 0.0 if on_same_rows else sqrt(now.noise**2 + before.noise**2 + 2 * between)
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
    errors = usual.errors if usual else EARLY_ERRORS
    return Move(before=before, change=difference, beyond_noise=abs(change) > errors * se + ROUNDING)
