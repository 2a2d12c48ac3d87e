"""What should be done? Page one's table and chart, for each task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np

from reportgen.measure.eval_set import Measured
from reportgen.render.charts.bars import MOST_ROWS, Whisker, profit_curves, whisker_chart
from reportgen.render.charts.plot import FULL, Chart, Plot, extent, number_axis
from reportgen.render.frame import before_the_shift, leaderboard, looks
from reportgen.results.definitions import BINARY, HIGHER, MULTICLASS, REGRESSION, Definition
from reportgen.results.judged import Results
from reportgen.sections.ranking import gain
from reportgen.sections.section import Section
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy

SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
METRICS = {
    "top_threshold": Definition("Threshold of the top rows", "threshold", variant="size"),
    "top_share": Definition("Share in the top rows", "rate", span="share", variant="size"),
    "top_precision": Definition("Precision of the top rows", "rate", HIGHER, span="share", variant="size"),
    "top_recall": Definition("Recall of the top rows", "rate", HIGHER, span="share", variant="size"),
}


def measure(study: BinaryStudy) -> Measured:
    eval_set = study.headline
    is_replaced = not study.spec.metrics.keys().isdisjoint(METRICS)
    if study.spec.has_money or is_replaced or not eval_set.labels.smaller_class:
        return
    for model in study.rankers:
        yield from _tops(eval_set, model)


def _tops(eval_set: BinarySet, model: str) -> Measured:
    """Measures the top rows at the first threshold that reaches each share, so that no tie is split."""
    cuts = np.searchsorted(eval_set.scores[model].tally.acted, np.array(SHARES) * eval_set.labels.total * (1 - 1e-12))
    # Shares that end in the same tie give one row.
    for cut, share in dict(zip(cuts.tolist(), SHARES, strict=True)).items():
        yield from _top(eval_set, model, cut, f"top={100 * share:g}%")


def _top(eval_set: BinarySet, model: str, cut: int, variant: str) -> Measured:
    scores = eval_set.scores[model]
    threshold = scores.ranking.threshold(cut)
    acted = scores.values >= threshold
    yield replace(eval_set.threshold_row("top_threshold", model, threshold), variant=variant)
    yield eval_set.row("top_share", float(scores.tally.acted[cut] / scores.total), model, variant=variant)
    yield eval_set.row("top_precision", scores.proportion(scores.label, acted), model, variant=variant)
    yield eval_set.row("top_recall", scores.proportion(acted, scores.label), model, variant=variant)


def view(results: Results) -> dict[str, Any]:
    model = results.verdict.option
    drawn = [name for name in results.rankers if name in results.setting.models_of(results.front_runners)]
    wanted = _of_decisions(results) if results.has_operating_point(model) else ["average_precision", "lift_at_10"]
    return leaderboard(results, [*wanted, "roc_auc"]) | {"drawn": drawn, "tops": results.every("top_share", model)}


def _of_decisions(results: Results) -> Sequence[str | tuple[str, str]]:
    budgeted = results.setting.budgeted
    return [
        budgeted("gain") if results.setting.has_money else (budgeted("error_rate"), "Error rate"),
        (budgeted("share"), "Acts on"),
        *([("share_reviewed", "Reviewed")] if results.setting.review else []),
        (budgeted("precision"), "Precision"),
        (budgeted("recall"), "Recall"),
    ]


SECTION = Section(
    key="overview",
    question="What should be done?",
    tasks=BINARY,
    place="page_one",
    metrics=METRICS,
    measure=measure,
    view=view,
    charts={"profit": Chart(profit_curves, "Profit curves"), "gain": Chart(gain, "Cumulative gain curves")},
)


def class_view(results: Results) -> dict[str, Any]:
    money = ["average_cost"] if results.setting.has_money else []
    return leaderboard(results, [*money, "accuracy", "macro_f1", "roc_auc", "log_loss"])


def recall_by_class(results: Results, model: str) -> alt.LayerChart:
    weakest = sorted(results.every("recall", model), key=lambda row: row.number)[:MOST_ROWS]
    colour = looks(results.setting)[model].colour
    whiskers = [Whisker(row.of_class, row, colour) for row in weakest]
    return whisker_chart(results, "Share of the class that is found", whiskers)


CLASS_SECTION = Section(
    key="overview",
    question="What should be done?",
    tasks=MULTICLASS,
    template="class_overview",
    place="page_one",
    view=class_view,
    charts={"recall_by_class": Chart(recall_by_class, "Recall of each class, weakest first")},
)


def regression_view(results: Results) -> dict[str, Any]:
    setting = results.setting
    money = [setting.shifted("average_cost")] if setting.has_money else []
    return leaderboard(results, [*money, *before_the_shift(results, ["rmse", "mae", "r2"])])


def observed(results: Results, model: str) -> alt.LayerChart:
    (dots,) = results.drawn("observed", model)
    both = extent([dots.x, dots.y])
    plot = Plot(results, number_axis("Predicted", *both), number_axis("Observed", *both), FULL, 240)
    plot.guide(both, both)
    plot.dots(dots.x, dots.y, looks(results.setting)[model].colour, 22)
    return plot.chart()


REGRESSION_SECTION = Section(
    key="overview",
    question="What should be done?",
    tasks=REGRESSION,
    template="regression_overview",
    place="page_one",
    view=regression_view,
    charts={"observed": Chart(observed, "Observed against predicted values")},
)
