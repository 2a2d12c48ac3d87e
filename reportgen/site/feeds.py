"""The files that other systems read: `status.json`, `metrics.prom` and each audit's `history.csv`."""

import datetime
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from reportgen.render.environment import visible
from reportgen.render.exports import COLUMNS, csv_cell
from reportgen.site.books import Followed
from reportgen.site.entries import Entry
from reportgen.site.ledger import Ledger
from reportgen.site.standing import WORDS, Standing

STATUS_FORMAT = 1
HISTORY_COLUMNS = [*COLUMNS, "usual", "gate", "status", "unit", "earned", "incident_cost"]
# A figure's labels in Prometheus, which are the columns that identify a row of metrics.csv.
FIGURE_LABELS = [column for column in COLUMNS[: COLUMNS.index("value")] if column != "date"]
# The line of a night that has no figures.
NO_FIGURE = Followed("", "", "", "", "", "", "", None, None, None, None, None, "", None, "")


def history_csv(rows: Iterable[Sequence[object]]) -> bytes:
    lines = (",".join(csv_cell(each) if isinstance(each, str) else _number(each) for each in row) for row in rows)
    return "\n".join([",".join(HISTORY_COLUMNS), *lines, ""]).encode(errors="backslashreplace")


def _number(value: object) -> str:
    return "" if value is None else str(value)


def history_rows(name: str, ledger: Ledger, since: datetime.date = datetime.date.min) -> Iterator[tuple[Any, ...]]:
    """Yields a row for each night and followed figure. Only a night's first has money, so that a column adds up."""
    for night in (each for each in ledger.nights if each.date >= since):
        posting = ledger.postings.get(night.date)
        first, *others = (posting and posting.books.lines) or [NO_FIGURE]
        money = (posting.books.unit, posting.earned, posting.cost) if posting else (None, None, None)
        yield name, night.date, *first, night.status, *money
        yield from ((name, night.date, *line, night.status, None, None, None) for line in others)


def has_money(row: Sequence[object]) -> bool:
    return any(row[HISTORY_COLUMNS.index(column)] is not None for column in ("earned", "incident_cost"))


def last_run_of(audit: Standing) -> datetime.datetime | None:
    """Gives the time of the audit's last run or, where that was not recorded, the start of that run's date."""
    dates = [entry.date for entry in audit.entries if entry.status != "unfinished" and not entry.is_future]
    return audit.last_run or (_start_of(dates[-1]) if dates else None)


def _start_of(date: datetime.date) -> datetime.datetime:
    return datetime.datetime.combine(date, datetime.time(), datetime.UTC)


def status_json(audits: Sequence[Standing]) -> bytes:
    times = (last_run_of(audit) for audit in audits)
    content = {
        "format": STATUS_FORMAT,
        "last_run": max(filter(None, times), default=None),
        "audits": [_state(audit) for audit in audits],
    }
    return json.dumps(content, indent=1, default=lambda moment: moment.isoformat()).encode() + b"\n"


def _state(audit: Standing) -> dict[str, Any]:
    books = audit.reported.books if audit.reported else None
    return {
        "name": audit.name,
        "title": audit.title,
        "owner": books.owner if books else "",
        "status": audit.status,
        "needs_attention": audit.needs_attention,
        "since": audit.since,
        "reason": audit.text,
        "date": audit.last.date,
        "last_run": last_run_of(audit),
        "incident_cost": _open_cost(audit),
        "report": f"{quote(audit.name, errors='surrogateescape')}/latest.html",
    }


def _open_cost(audit: Standing) -> dict[str, float]:
    """Gives what the open incidents have cost, by unit."""
    ledger = Ledger(audit.entries)
    troubles = [each for each in ledger.troubles if each.ended is None and audit.trouble]
    return ledger.cost_of(night for each in troubles for night in each.nights)


def metrics_prom(audits: Sequence[Standing]) -> bytes:
    """Writes the audits for Prometheus' textfile collector. A retired one is left out, so that its alerts end."""
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="reportgen", registry=registry)

    last_run = gauge("last_run_timestamp_seconds", "When the audit's newest run was stored.", "audit")
    date = gauge("report_date_timestamp_seconds", "The date of the report that the figures are from.", "audit")
    status = gauge("status", "1 for the audit's present status, and 0 for every other.", "audit", "status")
    attention = gauge("needs_attention", "1 if the audit needs attention.", "audit")
    cost = gauge("incident_cost", "What the audit's open incident has cost so far.", "audit", "unit")
    figure = gauge("figure", "A followed figure of the newest report.", *FIGURE_LABELS)
    tripped = gauge("gate_tripped", "1 if a gate on the figure failed or warned, 0 if all passed.", *FIGURE_LABELS)
    for audit in audits:
        if audit.status == "retired":
            continue
        name = visible(audit.name)
        if moment := last_run_of(audit):
            last_run.labels(name).set(moment.timestamp())
        for word in WORDS:
            status.labels(name, word).set(word == audit.status)
        attention.labels(name).set(audit.needs_attention)
        for unit, amount in _open_cost(audit).items():
            cost.labels(name, unit).set(amount)
        if audit.reported:
            date.labels(name).set(_start_of(audit.reported.date).timestamp())
        for line in _lines_of(audit.reported):
            labels = [name, *map(visible, line.place)]
            if line.value is not None:
                figure.labels(*labels).set(line.value)
            if line.gate in ("failed", "warned", "passed"):
                tripped.labels(*labels).set(line.gate != "passed")
    return generate_latest(registry)


def _lines_of(report: Entry | None) -> Sequence[Followed]:
    return report.books.lines if report and report.books else ()
