"""The pages of a site: the index, each audit's history, and the banners over its reports."""

import datetime
import re
from collections import Counter
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from markupsafe import Markup

from reportgen.errors import Broken
from reportgen.monitor.history import former_name, is_same_problem
from reportgen.monitor.versions import days_in, deploys_in
from reportgen.numerals import written_for
from reportgen.render.environment import render, with_fonts
from reportgen.results.figures import Figures
from reportgen.results.judged import Deploy, Results
from reportgen.results.records import Metric
from reportgen.site.entries import MOST_TRENDS, Entry, Key, gated_rows, lead_model, reports_among, watched_rows
from reportgen.site.ledger import Ledger, log_of, newest_first
from reportgen.site.standing import KINDS, WORDS, Standing

# The charts of an audit's history: which rows they follow, and which runs may stand on one line.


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
    """Gives the row in each report that had the newest one's target and, for money, its currency.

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
    """Splits a line where the costs or the budget changed, since the step there is none of the model's doing."""
    return [list(stretch) for _, stretch in groupby(line, key=lambda reading: reading.terms)]


def _names_in(entry: Entry, newest: Entry) -> dict[str, str]:
    """Maps the newest report's models to their names in `entry`, for those that it had."""
    names = {name: former_name(name, newest.sources, entry.sources) for name in newest.sources}
    return {name: former for name, former in names.items() if former}


def _gone_from(entry: Entry, newest: Entry) -> list[str]:
    still_here = set(_names_in(entry, newest).values())
    return [name for name in entry.sources if name not in still_here]


def former_models(reports: list[Entry]) -> dict[str, str]:
    """Maps the models that have left the audit, and were not merely renamed, to what the page calls them."""
    newest = reports[-1]
    gone = (name for entry in reports for name in _gone_from(entry, newest))
    return {name: f"the former {name}" if name in newest.sources else name for name in gone}


def spec_changes(reports: list[Entry]) -> list[Entry]:
    """Lists the reports whose spec differs from the one before."""
    return [now for before, now in pairwise(reports) if (now.spec, now.accepted) != (before.spec, before.accepted)]


def deploys_of(reports: list[Entry]) -> list[Deploy]:
    """Lists the deploys of the models that have versions, oldest first, by the models' newest names.

    They are found anew among the reports that count, so that none is lost or doubled by a rerun or a retired night.
    """
    newest = next((entry for entry in reversed(reports) if entry.versions), None)
    if newest is None:
        return []
    alike = [(entry, _names_in(entry, newest)) for entry in reports if is_same_problem(entry.problem, newest.problem)]
    found: list[Deploy] = []
    for model in newest.versions:
        runs = ((entry.date, entry.versions.get(names.get(model, ""), ())) for entry, names in alike)
        found += deploys_in(model, days_in(runs))
    return sorted(found, key=lambda deploy: deploy.date)


def trends(results: Results, reports: list[Entry]) -> list[Trend]:
    """Draws the watched metrics, and each other gated row while there is room, the worst first."""
    charts = watched_rows(results)
    charted = {Key.of(row, results) for chart in charts for row in chart}
    gated = [[row] for row in gated_rows(results) if Key.of(row, results) not in charted]
    gone = former_models(reports)
    deploys = deploys_of(reports)
    drawn = [_trend(results, rows, reports, gone, deploys) for rows in charts]
    drawn += [
        _trend(results, rows, reports, {}, deploys)
        for rows in gated[: max(MOST_TRENDS - len(charts), MOST_TRENDS // 2)]
    ]
    return [trend for trend in drawn if trend is not None]


def _trend(
    results: Results, rows: list[Metric], reports: list[Entry], gone: dict[str, str], deploys: list[Deploy]
) -> Trend | None:
    """Draws one trend chart, or gives None if no report has a value for these rows."""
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
        deploys=[(each.date, each.version) for each in deploys if each.model in keys],
    )
    points = {label: [[Point(*each[:-1]) for each in stretch] for stretch in line] for label, line in lines.items()}
    try:
        chart = draw_trend(results, rows[0].metric, title, points, marks)
    except Broken as error:
        chart = missing_chart(error)
    return Trend(title, chart, marks.usual is not None)


def _band(results: Results, key: Key, stretches: list[list[Reading]]) -> tuple[datetime.date, float, float] | None:
    """Gives the usual range that the gates used, and from when it is drawn. It is at the present costs."""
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


# The index's sparklines: the runs that each shows, and its size in pixels.
SPARK_RUNS = 30
SPARK_WIDTH = 120
SPARK_HEIGHT = 26
SPARK_MARGIN = 3
# The index lists the incidents that were open within this time of its newest run.
LOGGED_ON_INDEX = datetime.timedelta(28)
# The one part of a written page that can be replaced without drawing the page again.
BANNER = re.compile(r"<!--banner-->.*?<!--/banner-->", re.DOTALL)
# Begins the comment that tells which standing a history shows.
STAMP = "<!--standing "


def _sparkline(reports: list[Entry]) -> list[list[tuple[float, float]]]:
    """Gives the newest report's figure over time: the points of each stretch, in pixels."""
    key = reports[-1].figure_key if reports else None
    line = line_of(key, reports[-SPARK_RUNS:]) if key else []
    if not line:
        return []
    across = _in_pixels([night.date.toordinal() for night in line], SPARK_WIDTH)
    # Negated, because SVG's y grows downwards.
    down = _in_pixels([-night.value for night in line], SPARK_HEIGHT)
    points = zip(across, down, strict=True)
    return [[next(points) for _ in stretch] for stretch in stretches_of(line)]


def _in_pixels(values: list[float], size: int) -> list[float]:
    low = min(values)
    spread = max(values) - low
    shares = [(value - low) / spread if spread else 0.5 for value in values]
    return [round(SPARK_MARGIN + (size - 2 * SPARK_MARGIN) * share, 1) for share in shares]


def _render(template: str, templates: Path | None, **context: Any) -> str:
    return render(f"site/{template}", templates, words=WORDS, **context)


def index_page(standings: list[Standing], templates: Path | None) -> str:
    def order(audit: Standing) -> tuple[int, datetime.date, str]:
        return list(KINDS).index(audit.kind), audit.since or datetime.date.max, audit.name.casefold()

    newest = next((audit.today for audit in standings), None)
    start = newest - LOGGED_ON_INDEX if newest else datetime.date.min
    running = [audit for audit in standings if audit.kind != "retired"]
    logged = (each for audit in running for each in log_of(audit, Ledger(audit.entries)))
    page = _render(
        "index.html",
        templates,
        standings=sorted(standings, key=order),
        newest=newest,
        log=newest_first(each for each in logged if (each.trouble.ended or datetime.date.max) > start),
        titles=Counter(audit.title.casefold() for audit in standings),
        ailing=sum(audit.needs_attention for audit in standings),
        running=len(running),
        sparks={audit.name: _sparkline(audit.reports) for audit in standings},
        size=(SPARK_WIDTH, SPARK_HEIGHT),
    )
    return with_fonts(page)


def history_page(audit: Standing, results: Results | None, templates: Path | None) -> str:
    """Renders an audit's history, without the top line that `with_status` adds."""
    from reportgen.render.frame import looks

    reports = audit.reports
    context: dict[str, Any] = {"results": results, "looks": {}, "charts": [], "lead": ""}
    if results is not None:
        with written_for(results.setting.appearance.locale):
            context["charts"] = trends(results, reports)
        context["looks"] = looks(results.setting)
        context["setting"] = results.setting
        context["lead"] = results.setting.phrase(lead_model(results))
        context["gone"] = former_models(reports)
        context["has_other_target"] = any(not is_same_problem(each.problem, reports[-1].problem) for each in reports)
        of_money = reports if reports[-1].on_terms else []
        context["has_other_currency"] = len({each.currency for each in of_money}) > 1
        context["has_other_terms"] = len({each.terms for each in of_money if each.currency == reports[-1].currency}) > 1
    context["changed"] = {entry.folder for entry in spec_changes(reports)}
    context["accepting"] = _accepting(reports)
    context["log"] = newest_first(log_of(audit, Ledger(audit.entries)))
    context["deploys"] = deploys_of(reports)
    context["counting"] = {entry.folder for entry in reports}
    return with_fonts(_render("history.html", templates, audit=audit, entries=audit.entries, **context))


def _accepting(reports: list[Entry]) -> set[str]:
    """Gives the folder of the first report under each accepted level."""
    return set({entry.accepted: entry.folder for entry in reversed(reports) if entry.accepted}.values())


def stamp_of(audit: Standing) -> str:
    said = (audit.headline, audit.text, audit.last.folder, audit.reported and audit.reported.folder)
    return f"{STAMP}{crc32(ascii(said).encode()):x}-->"


def with_status(history: str, audit: Standing, templates: Path | None) -> str:
    return _with_banner(history, stamp_of(audit) + _render("status.html", templates, audit=audit))


def latest_page(audit: Standing, report: str | None, templates: Path | None) -> str:
    """Gives the newest report under a banner, which says how the audit stands now."""
    if report is None:
        return with_fonts(_render("missing.html", templates, audit=audit))
    return _with_banner(report, _render("banner.html", templates, audit=audit))


def dated_page(report: str, entry: Entry | None, entries: list[Entry], templates: Path | None) -> str:
    """Adds a banner to a stored report, with a link back and a note if it no longer counts.

    `entry` is None for a run not yet stored.
    """
    counting = reports_among([each for each in entries if not each.is_retired])
    is_replaced = entry is not None and any(each.date == entry.date and each != entry for each in counting)
    is_retired = entry is not None and entry.is_retired
    return _with_banner(report, _render("dated.html", templates, is_replaced=is_replaced, is_retired=is_retired))


def _with_banner(page: str, banner: str) -> str:
    marked = f"<!--banner-->{banner}<!--/banner-->"
    if BANNER.search(page):
        return BANNER.sub(lambda _: marked, page, count=1)
    return page.replace("<body>", f"<body>\n{marked}", 1)
