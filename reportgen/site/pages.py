"""The pages of a site: the index, each audit's history, and the banners over its reports."""

import datetime
import re
from collections import Counter
from pathlib import Path
from typing import Any
from zlib import crc32

from reportgen.monitor.terms import is_same_problem
from reportgen.numerals import written_for
from reportgen.render.environment import render, with_fonts
from reportgen.results.judged import Results
from reportgen.site.entries import Entry, lead_model, reports_among
from reportgen.site.standing import KINDS, WORDS, Standing
from reportgen.site.trends import former_models, line_of, spec_changes, stretches_of, trends

# The index's sparklines: the runs that each shows, and its size in pixels.
SPARK_RUNS = 30
SPARK_WIDTH = 120
SPARK_HEIGHT = 26
SPARK_MARGIN = 3
# The one part of a written page that can be replaced without drawing the page again.
BANNER = re.compile(r"<!--banner-->.*?<!--/banner-->", re.DOTALL)
# Begins the comment that tells which standing a history shows.
STAMP = "<!--standing "


def _sparkline(reports: list[Entry]) -> list[list[tuple[float, float]]]:
    """The newest report's figure over time: the points of each stretch, in pixels."""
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

    page = _render(
        "index.html",
        templates,
        standings=sorted(standings, key=order),
        newest=next((audit.today for audit in standings), None),
        titles=Counter(audit.title.casefold() for audit in standings),
        ailing=sum(audit.needs_attention for audit in standings),
        running=sum(audit.kind != "retired" for audit in standings),
        sparks={audit.name: _sparkline(audit.reports) for audit in standings},
        size=(SPARK_WIDTH, SPARK_HEIGHT),
    )
    return with_fonts(page)


def history_page(audit: Standing, results: Results | None, templates: Path | None) -> str:
    """Without its top line, which `with_status` adds."""
    from reportgen.render.looks import looks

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
    context["counting"] = {entry.folder for entry in reports}
    return with_fonts(_render("history.html", templates, audit=audit, entries=audit.entries, **context))


def _accepting(reports: list[Entry]) -> set[str]:
    """The folder of the first report under each accepted level."""
    return set({entry.accepted: entry.folder for entry in reversed(reports) if entry.accepted}.values())


def stamp_of(audit: Standing) -> str:
    said = (audit.headline, audit.text, audit.last.folder, audit.reported and audit.reported.folder)
    return f"{STAMP}{crc32(ascii(said).encode()):x}-->"


def with_status(history: str, audit: Standing, templates: Path | None) -> str:
    return _with_banner(history, stamp_of(audit) + _render("status.html", templates, audit=audit))


def latest_page(audit: Standing, report: str | None, templates: Path | None) -> str:
    """The newest report under a banner, which says how the audit stands now."""
    if report is None:
        return with_fonts(_render("missing.html", templates, audit=audit))
    return _with_banner(report, _render("banner.html", templates, audit=audit))


def dated_page(report: str, entry: Entry | None, entries: list[Entry], templates: Path | None) -> str:
    """A stored report with a way back, and a word if it no longer counts. `entry` is None for a run not yet stored."""
    counting = reports_among([each for each in entries if not each.is_retired])
    is_replaced = entry is not None and any(each.date == entry.date and each != entry for each in counting)
    is_retired = entry is not None and entry.is_retired
    return _with_banner(report, _render("dated.html", templates, is_replaced=is_replaced, is_retired=is_retired))


def _with_banner(page: str, banner: str) -> str:
    marked = f"<!--banner-->{banner}<!--/banner-->"
    if BANNER.search(page):
        return BANNER.sub(lambda _: marked, page, count=1)
    return page.replace("<body>", f"<body>\n{marked}", 1)
