"""The columns of the tables that several sections show."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from reportgen.results.figures import Figures
from reportgen.results.judged import Results


class Column(NamedTuple):
    metric: str
    heading: str


def columns(results: Results, wanted: Iterable[str | tuple[str, str]]) -> list[Column]:
    """Each is a metric, headed by its label, or a metric and its heading."""
    figures = Figures(results.setting)
    return [Column(each, figures.label(each)) if isinstance(each, str) else Column(*each) for each in wanted]


def before_the_shift(results: Results, metrics: Iterable[str]) -> list[Column]:
    """Columns that describe a regression's predictions as they come, and say so if the decision shifts them."""
    qualifier = ", unshifted" if results.setting.shifts_predictions else ""
    return [Column(metric, heading + qualifier) for metric, heading in columns(results, metrics)]


def leaderboard(results: Results, wanted: Iterable[str | tuple[str, str]]) -> dict[str, Any]:
    """The view of page one's table. The deciding metric always comes first, so it is not among the columns."""
    setting = results.setting
    shown = _chosen_columns(results) or columns(results, [*wanted, *list(setting.own_metrics)[:1]])
    return {
        "columns": [each for each in shown if each.metric != setting.decide_by],
        "own_models": [model.name for model in setting.models if model.role == "model"],
    }


def _chosen_columns(results: Results) -> list[Column]:
    """A column that is not the decision's own says so."""
    setting = results.setting

    def qualifier(metric: str) -> str:
        definition = setting.define(metric)
        if setting.shifts_predictions and definition.moves_with_shift:
            return ", unshifted"
        return ", budget aside" if setting.budget and definition.ignores_budget else ""

    return [
        Column(metric, heading.removesuffix(" within the budget") + qualifier(metric))
        for metric, heading in columns(results, setting.chosen_metrics)
    ]


def models_drawn(results: Results, kind: str) -> list[str]:
    return [curve.model for curve in results.drawn(kind)]
