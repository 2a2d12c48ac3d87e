"""How far each watched figure has moved since the last run."""

from collections.abc import Iterator
from math import sqrt

from reportgen.monitor.history import Night
from reportgen.monitor.usual import Track
from reportgen.results.judged import Move
from reportgen.results.records import LAST_RUN, Metric
from reportgen.stats.intervals import Z
from reportgen.stats.nights import CLEAR, ROUNDING
from reportgen.verdict.audit import Audit

# The standard errors that a change must pass when nothing is known of how nights vary.
WITHOUT_USUAL_NIGHTS = 4.0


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
