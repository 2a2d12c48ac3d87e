"""The charts of an audit's history: which rows they follow, and which runs may stand on one line."""

import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from reportgen.errors import Broken
from reportgen.monitor.history import USUAL_NIGHTS
from reportgen.monitor.terms import former_name, is_same_problem
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Metric
from reportgen.site.entries import MOST_TRENDS, Entry, Key, gated_rows, watched_rows
from reportgen.stats.nights import fewest_nights


class Night(NamedTuple):
    date: datetime.date
    value: float
    low: float
    high: float
    has_failed: bool


class Trend(NamedTuple):
    title: str
    chart: Markup
    has_usual_band: bool


def line_of(key: Key, reports: list[Entry]) -> list[Night]:
    """The row in each report that had the newest one's target and, where that matters, its costs and budget."""
    newest = reports[-1]
    line = []
    for entry in reports:
        is_on_other_terms = key.metric in newest.on_terms and entry.terms != newest.terms
        if is_on_other_terms or not is_same_problem(entry.problem, newest.problem):
            continue
        model, versus = (former_name(name, newest.sources, entry.sources) for name in (key.model, key.versus))
        then = str(key._replace(model=model, versus=versus))
        if then in entry.points:
            line.append(Night(entry.date, *entry.points[then], then in entry.failed))
    return line


def former_models(reports: list[Entry]) -> list[str]:
    """Those that have left the audit, and were not merely renamed."""
    newest = reports[-1]
    gone: dict[str, None] = {}
    for entry in reports:
        still_here = {former_name(name, newest.sources, entry.sources) for name in newest.sources}
        gone |= dict.fromkeys(name for name in entry.sources if name not in still_here)
    return list(gone)


def spec_changes(reports: list[Entry]) -> list[Entry]:
    """The reports whose spec differs from the one before."""
    return [now for before, now in pairwise(reports) if (now.spec, now.accepted) != (before.spec, before.accepted)]


def trends(results: Results, reports: list[Entry]) -> list[Trend]:
    """The watched metrics, and a chart for each other gated row while there is room, the worst first."""
    charts = watched_rows(results)
    charted = {Key.of(row, results) for chart in charts for row in chart}
    gated = [[row] for row in gated_rows(results) if Key.of(row, results) not in charted]
    gone = former_models(reports)
    drawn = [_trend(results, rows, reports, gone) for rows in charts]
    drawn += [_trend(results, rows, reports, []) for rows in gated[: max(MOST_TRENDS - len(charts), MOST_TRENDS // 2)]]
    return [trend for trend in drawn if trend is not None]


def _trend(results: Results, rows: list[Metric], reports: list[Entry], gone: list[str]) -> Trend | None:
    """None if no report has a value for these rows."""
    from reportgen.render.charts.svg import missing_chart
    from reportgen.render.charts.trends import Marks, draw_trend

    keys = {row.model: Key.of(row, results) for row in rows}
    keys |= {name: keys[rows[0].model]._replace(model=name) for name in gone}
    lines = {model: line for model, key in keys.items() if (line := line_of(key, reports))}
    if not lines:
        return None
    title = _title(results, rows)
    rules = [gate.rule for gate in results.gates if Key.of(gate.rule.row_in(results), results) in keys.values()]
    marks = Marks(
        limits=[rule.limit for rule in rules if rule.condition in ("min", "max")],
        changes=[entry.date for entry in spec_changes(reports)],
        usual=_usual_range(results, next(iter(lines.values())), reports),
    )
    try:
        chart = draw_trend(results, rows[0].metric, title, lines, marks)
    except Broken as error:
        chart = missing_chart(error)
    return Trend(title, chart, marks.usual is not None)


def _usual_range(
    results: Results, line: list[Night], reports: list[Entry]
) -> tuple[datetime.date, float, float] | None:
    """Where 19 in 20 of the last good nights lie, and the first of those nights."""
    accepted = results.setting.accepted
    good_dates = {entry.date for entry in reports if entry.status != "failed"}
    good = [night for night in line if night.date in good_dates and (not accepted or night.date >= accepted.since)]
    if len(good) < fewest_nights(results.setting.window):
        return None
    last = good[-USUAL_NIGHTS:]
    low, high = np.quantile([night.value for night in last], [0.025, 0.975])
    return last[0].date, float(low), float(high)


def _title(results: Results, rows: list[Metric]) -> str:
    first = rows[0]
    parts = [Figures(results.setting).label(first.metric)]
    if len(rows) == 1:
        parts.append(results.setting.label(first.model))
    if first.versus:
        parts.append(f"minus {results.setting.phrase(first.versus)}")
    parts += [first.of_class, first.variant, first.slice]
    if first.dataset != results.setting.headline:
        parts.append(f"on {first.dataset}")
    return ", ".join(part for part in parts if part)
