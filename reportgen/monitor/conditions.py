"""Whether a value meets a gate's condition, and the words for that."""

import datetime
from typing import NamedTuple

import numpy as np

from reportgen.monitor.chance import AT_CHANCE, is_near_chance, skill_of
from reportgen.monitor.usual import Track, nights_of
from reportgen.numerals import count, percent
from reportgen.phrases import day_and_month
from reportgen.results.figures import Figures
from reportgen.results.judged import GateRule
from reportgen.results.records import LAST_RUN, Evidence, Metric
from reportgen.stats.nights import CLEAR, ROUNDING, Limit, Usual, find_fall, is_back

MOST_FIGURES = 11


class Judgement(NamedTuple):
    # None while it is pending.
    passed: bool | None
    # The gate's sentence, from its verb on.
    predicate: str
    # See `Gate`.
    is_watched: bool = False
    began: datetime.date | None = None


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


def why_not_passed(evidence: Evidence, rule: GateRule, row: Metric) -> str:
    """For a figure on how groups are treated that meets its `min` or `max`: why that does not show enough."""
    setting = evidence.setting
    figures = Figures(setting)
    if setting.define(rule.metric).needs == "fairness":
        end = row.low if rule.condition == "min" else row.high
        if end is None or not judge_bound(figures, rule, row.with_value(end)).passed:
            return f"the rows cannot tell (95%: {figures.interval(row) or 'no interval'})"
        doubt = doubt_about_fairness(evidence, row)
        return doubt and f"it cannot pass, since {doubt}"
    if (rule.metric, rule.condition) != ("selection_rate_ratio", "min") or rule.metric in setting.own_metrics:
        return ""
    other_side = rule.model_copy(update={"metric": "left_alone_ratio"}).row_in(evidence)
    if other_side.value is None or judge_bound(figures, rule, other_side).passed:
        return ""
    found = (
        f"the ratio of the shares left alone is {beside_limit(figures, other_side, other_side.value, rule.limit)} "
        f"({other_side.facts['extremes']}). "
    )
    if any(each.metric == "impact_ratio" for each in evidence.metrics):
        return f"{found}To judge the outcome that people want, gate impact_ratio in its place"
    return f"{found}Which counts depends on the outcome that people want: state it in fairness, and gate impact_ratio"


def doubt_about_fairness(evidence: Evidence, row: Metric) -> str:
    """Why a row of the fairness review may not describe the decision that people meet, if there is a reason."""
    if not (evidence.has_operating_point(row.model) or evidence.setting.decide_by == "precision_at_budget"):
        return "no costs or threshold say how far the model acts"
    if "omitted" in row.facts and not evidence.has_typical_labels:
        return "the labelled rows are not typical"
    return ""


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


def judge_drop(figures: Figures, rule: GateRule, track: Track) -> Judgement | None:
    """For `max_drop`: it fails from a clear fall past the limit until the usual level is shown to be back.

    None if there is nothing to compare with.
    """
    usual = _pinned(rule.against, track) if rule.against else track.usual
    row = track.row
    if usual is None:
        if not any(track.falls_of(rule)[-1:]):
            return None
        return Judgement(False, f"is {figures.value(row)}, and has failed so long that no usual night is left")
    if row.slice and row.model and usual.is_early and not usual.sampling:
        return Judgement(None, f"is {figures.value(row)}; its rows are too few to judge until there are more nights")
    level = usual.level(track.weekday)
    limit = Limit(rule.limit, rule.is_relative).below(level)
    # As a difference, a rate is written in points.
    gap = row.model_copy(update={"versus": row.versus or LAST_RUN})
    the_limit = f"the limit of {percent(rule.limit) if rule.is_relative else figures.exact(gap, limit)}"
    judgement = _against_usual(rule, track, usual, the_limit)

    drop = (level - row.number) * track.better
    finding = judgement.predicate
    if judgement.passed:
        clear = abs(usual.reached(track.weekday, track.size, usual.errors(CLEAR)) - level)
        side = "within noise, though past" if drop > limit + ROUNDING else "within"
        finding = f"{side} {the_limit} (one night can show a drop of {figures.exact(gap, max(limit, clear), 2)})"
    size = beside_limit(figures, gap, drop, limit) if drop > ROUNDING else "no"
    its_level = f"its {figures.value(track.as_usual(level))} {_when(rule, usual, track.history.date)}"
    return judgement._replace(predicate=f"is {figures.value(row)}, {size} worse than {its_level}: {finding}")


def _against_usual(rule: GateRule, track: Track, usual: Usual, the_limit: str) -> Judgement:
    """Its predicate is only the finding, which is empty for a pass."""
    limit = Limit(rule.limit, rule.is_relative)
    is_fallen = track.falls_of(rule)
    is_open = bool(is_fallen) and is_fallen[-1]
    # The nights of the open fall, or else those since the last one ended.
    start = max((place + 1 for place, each in enumerate(is_fallen) if each != is_open), default=0)
    nights = track.nights.at(slice(start, None))
    if is_open:
        if is_back(usual, nights, limit):
            return Judgement(True, "")
        alone = find_fall(lambda _: usual, nights.at(slice(-1, None)), limit)
        if alone and alone.is_clear:
            return Judgement(False, f"beyond noise and past {the_limit}")
        fell = day_and_month(track.points[start].night.date)
        return Judgement(False, f"it fell in the run of {fell}, and is not yet clearly back")

    fall = find_fall((lambda _: usual) if rule.against else track.series.usual, nights, limit)
    if fall is None:
        return Judgement(True, "")
    past = f"past {the_limit}" + (f" over the last {fall.nights} nights together" if fall.nights > 1 else "")
    if fall.is_clear:
        return Judgement(False, f"beyond noise and {past}", began=_first_of_last(track, fall.nights))
    if not rule.slice and _is_near_chance(track):
        return Judgement(False, f"{past}, and near chance", began=_first_of_last(track, fall.nights))
    return Judgement(None, f"{past}, which is likely real but not yet clear", is_watched=True)


def _is_near_chance(track: Track) -> bool:
    """Whether the model's skill is near chance tonight, and is not likely to be there by luck."""
    skill = skill_of(track.history.tonight, track.row.model, track.row.dataset)
    if skill is None or not is_near_chance(skill.number - AT_CHANCE[skill.metric], track.usual_lead(skill)):
        return False
    of_skill = Track.of(track.history, skill)
    return find_fall(of_skill.series.usual, of_skill.nights, Limit()) is not None


def onset(track: Track) -> datetime.date | None:
    """The earlier night from which a figure has clearly been falling, if there is one."""
    if track.usual is None or track.points[-1].kind == "fallen":
        return None
    start = max((place + 1 for place, point in enumerate(track.points) if point.kind == "fallen"), default=0)
    fall = find_fall(track.series.usual, track.nights.at(slice(start, None)), Limit())
    return _first_of_last(track, fall.nights) if fall and fall.is_clear else None


def _first_of_last(track: Track, nights: int) -> datetime.date | None:
    return track.points[1 - nights].night.date if nights > 1 else None


def _pinned(date: datetime.date, track: Track) -> Usual | None:
    night = track.history.night_of(date)
    row = night.row(track.row) if night else None
    if night is None or row is None:
        return None
    alone = nights_of([(night.results, row, date)])
    usual = track.usual or Usual.of(alone, np.array([True]), track.better)
    are_usual = np.array([*(point.kind == "usual" for point in track.points), False])
    return usual.pinned_to(row.number, alone.size[0], track.nights.at(are_usual))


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
