"""What the site's pages need to know of one run."""

import datetime
from typing import Literal

from reportgen.numerals import written_for
from reportgen.results.figures import Figures
from reportgen.results.judged import Results, Status
from reportgen.results.record import Record
from reportgen.results.records import Metric

MOST_TRENDS = 12
# A value, and the ends of its interval.
Point = tuple[float, float, float]


class Failure(Record):
    """`failure.json`: why a run has no report, or only part of one."""

    format: Literal[1] = 1
    status: Literal["refused", "broken"]
    message: str


class Entry(Record):
    """`folder` is under `runs/`. `points` holds the followed rows, by `key_of`."""

    folder: str
    date: datetime.date
    status: Status | Literal["refused", "unfinished", "damaged"]
    message: str
    files: tuple[str, ...] = ()
    title: str = ""
    gated: bool = False
    warnings: int = 0
    figure: str = ""
    figure_name: str = ""
    figure_key: str = ""
    points: dict[str, Point] = {}

    @property
    def has_results(self) -> bool:
        return "results.json" in self.files


def key_of(row: Metric) -> str:
    return "\t".join([row.dataset, row.slice, row.model, row.versus, row.of_class, row.variant, row.metric])


def followed(results: Results) -> list[list[Metric]]:
    """The rows of each trend chart, with the model that the report is about first."""
    models = sorted(results.rankers, key=lambda name: name != lead_model(results))
    charts = [[results.get(metric, name) for name in models] for metric in results.setting.watched if models]
    seen = {key_of(row) for chart in charts for row in chart}
    gated = (gate.rule.row_in(results) for gate in results.gates)
    return [*charts, *([row] for key, row in {key_of(row): row for row in gated}.items() if key not in seen)][
        :MOST_TRENDS
    ]


def lead_model(results: Results) -> str:
    return next((name for name in results.rankers if name == results.setting.champion), results.subject)


def entry_of(folder: str, results: Results, files: tuple[str, ...]) -> Entry:
    with written_for(results.setting.appearance.locale):
        return _entry(folder, results, files)


def _entry(folder: str, results: Results, files: tuple[str, ...]) -> Entry:
    rows, figures = [row for chart in followed(results) for row in chart], Figures(results.setting)
    broke = [each.text for each in results.findings if each.level == "error"]
    failed = [gate.text for outcome in ("failed", "warned") for gate in results.gates if gate.outcome == outcome]
    return Entry(
        folder=folder,
        date=results.date,
        status=results.status,
        message=[*broke, *failed, results.verdict.headline][0],
        files=files,
        title=results.title,
        gated=bool(results.gates),
        warnings=sum(each.level == "warning" for each in results.findings),
        figure=figures.value(rows[0]) if rows else "",
        figure_name=f"{figures.label(rows[0].metric)} of {rows[0].model}" if rows else "",
        figure_key=key_of(rows[0]) if rows else "",
        points={
            key_of(row): (
                row.value,
                row.value if row.low is None else row.low,
                row.value if row.high is None else row.high,
            )
            for row in rows
            if row.value is not None
        },
    )
