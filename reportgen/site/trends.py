"""The charts of an audit's history: which rows they follow, and which runs may stand on one line."""

import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

from markupsafe import Markup

from reportgen.errors import Broken
from reportgen.monitor.terms import former_name, is_same_problem
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Metric
from reportgen.site.entries import MOST_TRENDS, Entry, Key, gated_rows, watched_rows


class Reading(NamedTuple):
    date: datetime.date
    value: float
    low: float
    high: float
    has_failed: bool
    has_warned: bool
    # Stands for the costs and the budget, where they bear on the figure.
    terms: int


class Trend(NamedTuple):
    title: str
    chart: Markup
    has_usual_band: bool


def line_of(key: Key, reports: list[Entry], *, is_gone: bool = False) -> list[Reading]:
    """The row in each report that had the newest one's target and, for money, its currency.

    `is_gone` says that the key's model is one of the `former_models`, whose name another may have taken.
    """
    newest = reports[-1]
    is_on_terms = key.metric in newest.on_terms
    line = []
    for entry in reports:
        if not is_same_problem(entry.problem, newest.problem) or (is_on_terms and entry.currency != newest.currency):
            continue
        names = {name: name for name in _gone_from(entry, newest)} if is_gone else _names_in(entry, newest)
        names[""] = ""
        if key.model not in names or key.versus not in names:
            continue
        then = str(key._replace(model=names[key.model], versus=names[key.versus]))
        if then in entry.points:
            terms = entry.terms if is_on_terms else 0
            line.append(Reading(entry.date, *entry.points[then], then in entry.failed, then in entry.warned, terms))
    return line


def stretches_of(line: list[Reading]) -> list[list[Reading]]:
    """A line breaks where the costs or the budget changed, since the step there is none of the model's doing."""
    return [list(stretch) for _, stretch in groupby(line, key=lambda reading: reading.terms)]


def _names_in(entry: Entry, newest: Entry) -> dict[str, str]:
    """What the newest report's models were called then, for those that were there."""
    names = {name: former_name(name, newest.sources, entry.sources) for name in newest.sources}
    return {name: former for name, former in names.items() if former}


def _gone_from(entry: Entry, newest: Entry) -> list[str]:
    still_here = set(_names_in(entry, newest).values())
    return [name for name in entry.sources if name not in still_here]


def former_models(reports: list[Entry]) -> dict[str, str]:
    """Those that have left the audit, and were not merely renamed, each with what the page calls it."""
    newest = reports[-1]
    gone = (name for entry in reports for name in _gone_from(entry, newest))
    return {name: f"the former {name}" if name in newest.sources else name for name in gone}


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
    drawn += [_trend(results, rows, reports, {}) for rows in gated[: max(MOST_TRENDS - len(charts), MOST_TRENDS // 2)]]
    return [trend for trend in drawn if trend is not None]


def _trend(results: Results, rows: list[Metric], reports: list[Entry], gone: dict[str, str]) -> Trend | None:
    """None if no report has a value for these rows."""
    from reportgen.render.charts.svg import missing_chart
    from reportgen.render.charts.trends import Marks, Point, draw_trend

    keys = {row.model: Key.of(row, results) for row in rows}
    first = keys[rows[0].model]
    followed = {model: line_of(key, reports) for model, key in keys.items()}
    followed |= {label: line_of(first._replace(model=name), reports, is_gone=True) for name, label in gone.items()}
    lines = {label: stretches_of(line) for label, line in followed.items() if line}
    if not lines:
        return None
    title = _title(results, rows)
    rules = [gate.rule for gate in results.gates if Key.of(gate.rule.row_in(results), results) in keys.values()]
    marks = Marks(
        limits=[rule.limit for rule in rules if rule.condition in ("min", "max")],
        changes=[entry.date for entry in spec_changes(reports)],
        usual=_band(results, first, lines.get(first.model, [])),
    )
    points = {label: [[Point(*each[:-1]) for each in stretch] for stretch in line] for label, line in lines.items()}
    try:
        chart = draw_trend(results, rows[0].metric, title, points, marks)
    except Broken as error:
        chart = missing_chart(error)
    return Trend(title, chart, marks.usual is not None)


def _band(results: Results, key: Key, stretches: list[list[Reading]]) -> tuple[datetime.date, float, float] | None:
    """The usual range that the gates used, and from when it is drawn. It is at the present costs."""
    usual = next((each for each in results.usual if Key.of(each.row, results) == key), None)
    if usual is None or usual.row.low is None or usual.row.high is None or not stretches:
        return None
    return max(usual.since, stretches[-1][0].date), usual.row.low, usual.row.high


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
