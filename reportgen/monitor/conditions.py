"""Whether a value meets a gate's condition, and the words for that."""

import datetime
from math import inf
from typing import NamedTuple

from reportgen.monitor.history import TRIPPED, History
from reportgen.numerals import count
from reportgen.results.figures import Figures
from reportgen.results.judged import GateRule
from reportgen.results.records import LAST_RUN, Metric
from reportgen.stats.nights import CUSUM_ALARM, CUSUM_HOLD, Usual, next_cusum

# A drop from one named night must pass this many standard errors, which chance does on one night in 200.
PINNED_ERRORS = 2.58
# Sums that are equal on paper differ in their last bits.
ROUNDING = 1e-12
MOST_FIGURES = 11


class Judgement(NamedTuple):
    # None while it is pending.
    passed: bool | None
    # The gate's sentence, from its verb on.
    predicate: str
    # For `max_drop`: see `Gate`.
    cusum: float = 0.0
    knew_usual: bool = False


def judge_bound(figures: Figures, rule: GateRule, row: Metric) -> Judgement:
    """For `min` and `max`."""
    allowance = ROUNDING * abs(rule.limit)
    if rule.condition == "min":
        passed = rule.limit - row.number <= allowance
        side = "meeting the minimum" if passed else "below the minimum"
    else:
        passed = row.number - rule.limit <= allowance
        side = "within the maximum" if passed else "above the maximum"
    value = beside_limit(figures, row, row.number, rule.limit)
    return Judgement(passed, f"is {value}, {side} of {figures.exact(row, rule.limit)}")


def judge_lead(figures: Figures, rule: GateRule, difference: Metric) -> Judgement:
    """For `beats`: the whole interval must lie on the better side of zero."""
    is_ahead = difference.number * figures.setting.define(rule.metric).better > 0
    passed = is_ahead and difference.excludes_zero
    if passed:
        verb = "beats"
    elif is_ahead:
        verb = "does not clearly beat"
    else:
        verb = "does not beat"
    return Judgement(
        passed, f"{verb} {figures.setting.phrase(rule.versus)}: the difference is {figures.full(difference)}"
    )


def judge_drop(figures: Figures, rule: GateRule, row: Metric, history: History) -> Judgement | None:
    """For `max_drop`: it fails past the limit, if that is beyond noise tonight or over the last nights together.

    None if there is nothing to compare with.
    """
    usual = _pinned(rule.against, row, history) if rule.against else history.usual(row)
    if usual is None:
        return None
    drop = (usual.level - row.number) * figures.setting.define(rule.metric).better
    noise = usual.noise(row.noise)
    cusum = 0.0 if usual.is_early or rule.against else _cusum(drop, noise, row, history)
    smallest_failing = max(rule.limit, usual.errors * noise)
    is_past_limit = drop > rule.limit + ROUNDING
    is_sudden = drop > smallest_failing * (1 + ROUNDING) + ROUNDING
    has_tripped = any(gate.outcome in TRIPPED for gate in history.last_drop_gates(row))
    is_slide = is_past_limit and cusum > (CUSUM_HOLD if has_tripped else CUSUM_ALARM)

    # As a difference, a rate is written in points.
    gap = row.model_copy(update={"versus": row.versus or LAST_RUN})
    size = beside_limit(figures, gap, drop, rule.limit) if drop > ROUNDING else "no"
    limit = f"the limit of {figures.exact(gap, rule.limit)}"
    if is_sudden:
        finding = f"beyond noise and past {limit}"
    elif is_slide:
        finding = f"past {limit}, and low for several nights running"
    else:
        side = "within noise, though past" if is_past_limit else "within"
        finding = f"{side} {limit} (one night can show a drop of {figures.exact(gap, smallest_failing, 2)})"
    level = figures.value(row.with_value(usual.level))
    predicate = f"is {figures.value(row)}, {size} worse than its {level} {_when(rule, usual, history.date)}: {finding}"
    return Judgement(not (is_sudden or is_slide), predicate, cusum, not usual.is_early)


def _pinned(date: datetime.date, row: Metric, history: History) -> Usual | None:
    """One night's value, which has that night's luck in it."""
    night = history.night_of(date)
    pinned = night.row(row) if night else None
    if pinned is None:
        return None
    usual = history.usual(row, by_weekday=False)
    between = usual.between if usual else 0.0
    return Usual(pinned.number, pinned.noise**2 + between, between, 1, PINNED_ERRORS)


def _cusum(drop: float, noise: float, row: Metric, history: History) -> float:
    so_far = max((gate.cusum for gate in history.last_drop_gates(row)), default=0.0)
    if history.tonight.is_stuck:
        return so_far
    z = drop / noise if noise else (inf if drop > ROUNDING else 0.0)
    return next_cusum(so_far, z, history.tonight.setting.window)


def _when(rule: GateRule, usual: Usual, date: datetime.date) -> str:
    if rule.against:
        return f"on {rule.against}"
    if usual.is_by_weekday:
        return f"on a usual {date:%A}"
    if usual.is_early:
        return f"over only {count(usual.nights, 'earlier night')}"
    return f"over {usual.nights} usual nights"


def beside_limit(figures: Figures, row: Metric, value: float, limit: float) -> str:
    """The value, with as many digits as it takes to show which side of the limit it is on."""
    for significant in range(3, MOST_FIGURES):
        rounded = float(f"{value:.{significant}g}")
        if (rounded - limit) * (value - limit) > 0:
            return figures.exact(row, value, significant)
    return figures.exact(row, value, MOST_FIGURES)
