"""Whom does it fail? Each slice is measured under the whole set's policy, and compared with the others."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import comb, hypot, sqrt
from typing import Any, NamedTuple

import altair as alt
import numpy as np
from scipy.special import ndtr, ndtri

from reportgen.measure import own_metrics
from reportgen.measure.eval_set import EvalSet, Measured, rounded
from reportgen.measure.study import Study
from reportgen.numerals import Sentences, count, plain
from reportgen.render.charts.bars import MOST_ROWS, Whisker, whisker_chart
from reportgen.render.charts.plot import INK, Chart
from reportgen.render.frame import ALARM, columns, looks
from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.results.figures import Figures
from reportgen.results.judged import Results, Weakness
from reportgen.results.records import Evidence, Metric
from reportgen.sections.section import Section
from reportgen.stats.arrays import Floats, first_true
from reportgen.stats.disclosure import with_a_cover
from reportgen.stats.intervals import Estimate, Z, holm, undefined
from reportgen.tasks.registry import TASKS
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import LEVEL

SLICE_GAPS = {"selection_rate_gap": "share", "recall_gap": "recall", "false_positive_rate_gap": "false_positive_rate"}


# How far the rates of a column's groups lie apart.


# A group counts towards a gap when its rate is among at least this many rows.
FEWEST_ROWS = 10
TOO_FEW_GROUPS = undefined(f"under two groups have {FEWEST_ROWS} rows for it")


def of_column(eval_set: EvalSet, column: str, rows: list[Metric]) -> Measured:
    """Yields the gaps and ratios between a column's highest and lowest groups, for the decisions within the budget."""
    own = {(row.slice, row.model, row.metric): row for row in rows if not row.versus}
    names = dict.fromkeys(row.slice for row in rows)
    suffix = "_within_budget" if eval_set.spec.has_budget else ""
    row = partial(eval_set.row, variant=column, is_from_rows=True)

    def among(name: str, rate: str) -> float:
        size = own[name, "", "rows"].number
        positives = own[name, "", "positives"].number
        return {"share": size, "recall": positives, "false_positive_rate": size - positives}[rate]

    for model in eval_set.rankers:
        for gap, rate in SLICE_GAPS.items():
            groups = [own[name, model, rate + suffix] for name in names if among(name, rate) >= FEWEST_ROWS]
            yield row(gap, _spread(groups, column), model)
            if rate == "share":
                yield row("selection_rate_ratio", _ratio(groups, column, "acted on"), model)
                left_alone = [_complement(each) for each in groups]
                yield row("left_alone_ratio", _ratio(left_alone, column, "left alone"), model)


def _complement(share: Metric) -> Metric:
    low, high = (None if end is None else 1 - end for end in (share.high, share.low))
    return replace(share, value=1 - share.number, low=low, high=high)


def _spread(groups: list[Metric], column: str) -> Estimate:
    if len(groups) < 2:
        return TOO_FEW_GROUPS
    value, down, up = _arms(groups)
    gaps = value[:, None] - value
    others = ~np.eye(len(groups), dtype=bool)
    least = (gaps - np.hypot(down[:, None], up))[others].max()
    most = (gaps + np.hypot(up[:, None], down))[others].max()
    lowest, highest = _extremes(groups)
    estimate = Estimate(
        float(gaps.max()), max(0.0, float(least)), min(1.0, float(most)), hypot(highest.noise, lowest.noise)
    )
    return _naming_extremes(estimate, groups, column)


def _ratio(groups: list[Metric], column: str, outcome: str) -> Estimate:
    """Gives the lowest group's rate over the highest's.

    A pair's ratio is within the interval if, for that ratio r, the interval of first - r * second holds zero.
    """
    if len(groups) < 2:
        return TOO_FEW_GROUPS
    lowest, highest = _extremes(groups)
    if not highest.number:
        return undefined(f"no row is {outcome}")
    ratio = lowest.number / highest.number
    value, down, up = _arms(groups)

    def least_end(r: float, side: int, of_first: Floats, of_second: Floats) -> float:
        """Gives the least lower (-1) or upper (+1) end among the pairs' intervals."""
        ends = np.sqrt(of_first[:, None] ** 2 + (r * of_second) ** 2)
        ends *= side
        ends += value[:, None]
        ends -= r * value
        np.fill_diagonal(ends, np.inf)
        return float(ends.min())

    low = first_true(lambda r: least_end(r, -1, down, up) <= 0, 0, ratio)
    high = first_true(lambda r: least_end(r, +1, up, down) < 0, ratio, 1)
    se = hypot(lowest.noise, ratio * highest.noise) / highest.number
    return _naming_extremes(Estimate(ratio, low, high, se), groups, column)


def _arms(groups: list[Metric]) -> tuple[Floats, Floats, Floats]:
    """Gives each value, and how far down and up it may lie, with a Bonferroni correction over all the pairs."""
    widening = float(ndtri(1 - 0.025 / comb(len(groups), 2))) / Z
    value, low, high = np.array([[row.value, row.low, row.high] for row in groups], dtype=np.float64).T
    return value, np.nan_to_num(value - low) * widening, np.nan_to_num(high - value) * widening


def _extremes(groups: list[Metric]) -> tuple[Metric, Metric]:
    lowest, *_, highest = sorted(groups, key=lambda row: row.number)
    return lowest, highest


def _naming_extremes(estimate: Estimate, groups: list[Metric], column: str) -> Estimate:
    """Notes the highest and lowest groups on an estimate, by their values. Crossed slices keep their whole names."""
    lowest, highest = (row.slice.removeprefix(f"{column}=") for row in _extremes(groups))
    return estimate.marked("extremes", f"highest in {highest}, lowest in {lowest}")


# Measuring each slice.


# A user's own metric is called hundreds of times on each slice, which can take minutes.
SECONDS_BETWEEN_PROGRESS = 2.0

progress = logging.getLogger("reportgen")


class _Slice(NamedTuple):
    rows: list[Metric]
    size: int
    exposes_amounts: bool


class _Progress:
    """Says how many slices are done, but only when they are slow."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self.last_said = time.monotonic()

    def advance(self) -> None:
        self.done += 1
        if time.monotonic() - self.last_said >= SECONDS_BETWEEN_PROGRESS:
            self.last_said = time.monotonic()
            progress.info("  Slices: %d of %d", self.done, self.total)


def measure(study: Study) -> Measured:
    counter = _Progress(len(study.slice_places()))
    by_column: dict[tuple[str, str], dict[str, _Slice]] = {}
    for sliced in study.slices():
        by_column.setdefault((sliced.name, sliced.slice_column), {})[sliced.slice_name] = _of_slice(study, sliced)
        counter.advance()
    for (name, column), slices in by_column.items():
        exposed = {name for name, each in slices.items() if each.exposes_amounts}
        rough_ones = with_a_cover(exposed, {name: each.size for name, each in slices.items()})
        rows = [row for each in slices.values() for row in each.rows]
        rows = [rounded(row) if row.slice in rough_ones and _is_amount(study, row) else row for row in rows]
        yield from rows
        if TASKS[study.spec.task].facts.acts_at_threshold and study.needed_in_slices is None:
            yield from of_column(study.eval_sets[name], column, rows)


def _of_slice(study: Study, sliced: EvalSet) -> _Slice:
    of_task = (record for each in TASKS[study.spec.task].slice_measures for record in each(sliced))
    records = [
        sliced.row("rows", sliced.sizes.rows),
        sliced.row("population", sliced.population),
        *own_metrics.without_replaced(of_task, study.spec.metrics, sliced.slice_name),
        *own_metrics.of_set(study, sliced),
    ]
    return _Slice([each for each in records if isinstance(each, Metric)], sliced.sizes.rows, sliced.exposes_amounts())


def _is_amount(study: Study, row: Metric) -> bool:
    definition = study.catalogue.metrics.get(row.metric)
    return definition is not None and definition.unit in ("money", "money_per_case", "quantity")


# Finding weak slices: each against its column's others, allowing for how many were looked at.


class _Shortfall(NamedTuple):
    row: Metric
    # The value that it is held against, and the standard errors by which it is worse.
    others: float
    z: float


def conclude(audit: Audit) -> dict[str, tuple[Weakness, ...]]:
    return {"weaknesses": weaknesses(audit)}


def weaknesses(audit: Audit) -> tuple[Weakness, ...]:
    """Lists the slices that are behind, furthest first, with Holm's adjustment."""
    shortfalls: list[_Shortfall] = []
    # A slice of the outcome is no place to look for a cause.
    for names in (names for column, names in audit.setting.compared_slices.items() if column != audit.setting.target):
        shortfalls += _against_other_slices(audit, names)
        shortfalls += _against_doing_nothing(audit, names)
    shortfalls.sort(key=lambda each: -each.z)
    adjusted = holm([2 * float(ndtr(-each.z)) for each in shortfalls])
    return tuple(
        Weakness(slice=each.row.slice, metric=each.row.metric, others=each.others, clear=p < LEVEL)
        for each, p in zip(shortfalls, adjusted, strict=True)
        if each.z > 0
    )


def _effective_rows(evidence: Evidence, name: str) -> float:
    """Gives the effective sample size of a slice's figure, or 0 if the slice has too few rows."""
    rows = evidence.get("rows", within=name).value
    positives = evidence.get("positives", within=name).value
    if rows is None or rows < FEWEST_ROWS:
        return 0.0
    if positives is None:
        return rows
    negatives = rows - positives
    if min(positives, negatives) < FEWEST_ROWS:
        return 0.0
    # The variance of an AUC goes as 1 / positives + 1 / negatives.
    return positives * negatives / rows


def _against_other_slices(audit: Audit, names: tuple[str, ...]) -> Iterator[_Shortfall]:
    """Compares each slice against the mean of the column's others, which are weighted by their effective rows."""
    metric = audit.evidence.slices_judged_by(audit.subject)
    better = audit.setting.define(metric).better
    judged = []
    for name in names:
        row = audit.evidence.get(metric, audit.subject, within=name)
        size = _effective_rows(audit.evidence, name)
        if size and row.value is not None:
            judged.append((row, size))
    if len(judged) < 2:
        return

    total_size = sum(size for _, size in judged)
    weighted_sum = sum(row.number * size for row, size in judged)
    variance_of_sum = sum((row.noise * size) ** 2 for row, size in judged)
    pooled_variance = variance_of_sum / total_size
    for row, size in judged:
        rest_size = total_size - size
        rest_mean = (weighted_sum - row.number * size) / rest_size
        own_variance = row.noise**2
        rest_variance = (variance_of_sum - own_variance * size**2) / rest_size**2
        # A small slice's standard error can be tiny by luck, so each side gets at least the pooled one at its size.
        variance = max(own_variance, pooled_variance / size) + max(rest_variance, pooled_variance / rest_size)
        if variance:
            yield _Shortfall(row, rest_mean, (rest_mean - row.number) * better / sqrt(variance))


def _against_doing_nothing(audit: Audit, names: tuple[str, ...]) -> Iterator[_Shortfall]:
    """Compares each slice's gain against 0, where acting gains money over the whole set."""
    decision = audit.decision_for(audit.subject)
    overall = decision.gain.value
    if not audit.setting.has_money or overall is None or overall <= 0:
        return
    for name in names:
        gain = decision.row("gain", within=name)
        if gain.value is None or gain.high is None or not gain.se:
            continue
        # The interval leans upwards where one more positive would change everything.
        se = max(gain.se, (gain.high - gain.value) / Z)
        yield _Shortfall(gain, 0.0, -gain.value / se)


# Wording and charts.


MOST_NAMED = 3


def answer(audit: Audit) -> Sentences:
    if not audit.setting.compared_slices:
        return
    yield from _weak_slices(audit)
    yield from _widest_gap(audit)


def advice(audit: Audit) -> Sentences:
    clear = _clearly_weak(weaknesses(audit))
    if clear:
        yield f"Look at why {audit.name(audit.subject)} is weak in {clear[0].slice}."


def _weak_slices(audit: Audit) -> Sentences:
    model = audit.subject
    looked_at = count(sum(len(names) for names in audit.setting.compared_slices.values()), "slice")
    found = weaknesses(audit)
    clear = _clearly_weak(found)
    if clear:
        yield f"{audit.label(model)} is clearly weak in {_described(audit, clear[0])}."
        for weakness in clear[1:MOST_NAMED]:
            yield f"It is also weak in {_described(audit, weakness)}."
        yield f"That is {plain(len(clear))} of {looked_at}, after allowing for how many were looked at."
    elif found:
        yield f"No slice is clearly weak for {audit.name(model)}, allowing for the {looked_at} looked at."
    else:
        yield (
            f"No weak slice shows for {audit.name(model)} among the {looked_at}; "
            f"a comparison needs {FEWEST_ROWS} rows of each outcome."
        )


def _clearly_weak(found: tuple[Weakness, ...]) -> list[Weakness]:
    """Gives each slice's worst clear weakness."""
    by_slice: dict[str, Weakness] = {}
    for weakness in found:
        if weakness.clear:
            by_slice.setdefault(weakness.slice, weakness)
    return list(by_slice.values())


def _described(audit: Audit, weakness: Weakness) -> str:
    figures = audit.figures
    row = audit.evidence.get(weakness.metric, audit.subject, within=weakness.slice)
    if figures.unit(weakness.metric) == "money":
        return f"{weakness.slice}, where acting loses {figures.size(row)}"
    return (
        f"{weakness.slice}, where its {audit.in_words(weakness.metric)} is {figures.value(row)} against "
        f"{figures.value(row.with_value(weakness.others))} in the other slices"
    )


def _widest_gap(audit: Audit) -> Sentences:
    """Gives the gap whose interval starts highest, if that is above zero."""
    widest = None
    highest_start = 0.0
    for metric in SLICE_GAPS:
        for gap in audit.evidence.every(metric, audit.subject):
            if gap.variant in audit.setting.compared_slices and gap.low is not None and gap.low > highest_start:
                widest = gap
                highest_start = gap.low
    if widest is not None:
        groups = widest.facts["extremes"]
        yield f"By {widest.variant}, the {audit.in_words(widest.metric)} is {audit.figures.full(widest)}: {groups}."


MOST_TABLED = 12


def view(results: Results) -> dict[str, Any]:
    setting = results.setting
    own = columns(results, list(setting.own_metrics)[:1])
    names = results.weakest_slices(MOST_TABLED)
    judged = results.slices_judged_by(results.subject)
    scaled = [judged] if judged != setting.slices_judged_by else []
    return {
        "judged": judged,
        "weak": {each.slice for each in results.weaknesses if each.clear},
        "names": names,
        "others": sum(map(len, setting.compared_slices.values())) - len(names),
        "columns": [*columns(results, [*scaled, *setting.facts.slice_columns(setting)]), *own],
        "gaps": SLICE_GAPS,
    }


def slices(results: Results, metric: str) -> alt.LayerChart:
    model = results.subject
    weak = {each.slice for each in results.weaknesses if each.clear}
    colour = looks(results.setting)[model].colour
    whiskers = [Whisker("All rows", results.get(metric, model), INK)]
    for name in results.weakest_slices(MOST_ROWS):
        whiskers.append(Whisker(name, results.get(metric, model, within=name), ALARM if name in weak else colour))
    return whisker_chart(results, Figures(results.setting).label(metric), whiskers, rule=results.number(metric, model))


METRICS = {
    "selection_rate_gap": Definition(
        "Gap in the share acted on", "rate", LOWER, tasks=BINARY, span="gap", needs="slices", variant="column"
    ),
    "selection_rate_ratio": Definition(
        "Ratio of the shares acted on", "score", HIGHER, tasks=BINARY, span="share", needs="slices", variant="column"
    ),
    "left_alone_ratio": Definition(
        "Ratio of the shares left alone", "score", HIGHER, tasks=BINARY, span="share", needs="slices", variant="column"
    ),
    "recall_gap": Definition(
        "Gap in recall", "rate", LOWER, tasks=BINARY, span="gap", needs="slices", variant="column"
    ),
    "false_positive_rate_gap": Definition(
        "Gap in false positive rate", "rate", LOWER, tasks=BINARY, span="gap", needs="slices", variant="column"
    ),
}

SECTION = Section(
    key="slices",
    question="Whom does it fail?",
    has_details=True,
    metrics=METRICS,
    applies=lambda setting: bool(setting.slices),
    measure=measure,
    conclude=conclude,
    answer=answer,
    advice=advice,
    view=view,
    charts={"slices": Chart(slices, "The weakest slices against the whole set")},
)
