"""How well does it rank? ROC with its hull and iso-cost line, precision-recall, gain and lift, and ROC by class."""

from typing import Any

import altair as alt
import numpy as np

from reportgen.measure.curves import curve, outline, point
from reportgen.measure.eval_set import Measured
from reportgen.numerals import Sentences, plain
from reportgen.render.charts.plot import HALF, INK, Axis, Chart, Plot, extent, share_axis
from reportgen.render.frame import SOLID, Look, highlighted, models_drawn
from reportgen.results.definitions import BINARY, HIGHER, MULTICLASS, Definition
from reportgen.results.judged import Results
from reportgen.results.records import Skipped
from reportgen.sections.section import Section
from reportgen.stats.arrays import Floats, total_of
from reportgen.stats.curves import upper_hull
from reportgen.stats.ranking import interpolated
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import how_well_it_ranks

# Below 1% of the rows, lift is mostly noise.
LIFT_SHARES = np.arange(1, 101) / 100


def measure(study: BinaryStudy) -> Measured:
    eval_set = study.headline
    cases = eval_set.labels
    if not cases.smaller_class:
        reason = f"The set has {eval_set.missing_class.note}. Ranking needs both classes."
        yield Skipped(section="ranking", reason=reason)
        return
    corners = [np.array([[0.0, 1.0], [0.0, 1.0]])]
    for model in study.deciders:
        tally = eval_set.by_score(model).tally
        cuts, (used, *hull) = outline(tally, tally.ranking.cut(study.policies[model].threshold), *tally.corners)
        tp, fp = tally.at(cuts)
        tpr, fpr, share = tp / tp[-1], fp / fp[-1], (tp + fp) / cases.total
        corners.append(np.array([fpr[hull], tpr[hull]]))
        yield curve("roc", model, fpr, tpr, keep=[used, *hull[:: len(hull) // 50 + 1]])
        yield curve("precision_recall", model, tpr[1:], tp[1:] / (tp + fp)[1:], keep=[used - 1])
        yield curve("gain", model, share, tpr)
        lift = interpolated(tally.acted, tally.tp, LIFT_SHARES * tally.acted[-1]) / tp[-1] / LIFT_SHARES
        yield curve("lift", model, LIFT_SHARES, lift)
        yield eval_set.row("lift_at_10", float(lift[9]), model)
        yield from _operating_point(eval_set, model)
    fpr, tpr = np.hstack(corners)
    best = upper_hull(fpr, tpr)
    closed = np.unique(np.column_stack([[0, *fpr[best], 1], [0, *tpr[best], 1]]), axis=0)
    yield curve("roc_hull", "", closed[:, 0], closed[:, 1])
    yield from _iso_cost(eval_set, fpr[best], tpr[best])


def _operating_point(eval_set: BinarySet, model: str) -> Measured:
    cases = eval_set.entries(model)
    acted = eval_set.acted(model)
    tp = total_of(lambda rows: acted(rows) * cases.label[rows], cases.weight)
    fp = total_of(lambda rows: acted(rows) * ~cases.label[rows], cases.weight)
    positives, negatives = eval_set.scores[model].tally.totals
    yield point("roc_point", model, fp / negatives, tp / positives)
    if tp + fp > 0:
        yield point("precision_recall_point", model, tp / positives, tp / (tp + fp))


def _iso_cost(eval_set: BinarySet, fpr: Floats, tpr: Floats) -> Measured:
    """Yields the line of equal cost that touches the hull, from edge to edge of the unit square."""
    cases = eval_set.labels
    if cases.bayes_threshold is None:
        return
    (false_alarm, miss), prevalence = cases.regrets, cases.mean(cases.label)
    slope = (1 - prevalence) * false_alarm / (prevalence * miss)
    intercept = float((tpr - slope * fpr).max())
    x = np.array([0.0, min(1.0, (1 - intercept) / slope)])
    yield eval_set.row("iso_cost_slope", slope)
    yield curve("iso_cost", "", x, intercept + slope * x)


def answer(audit: Audit) -> Sentences:
    rankers = audit.evidence.rankers
    # Decisions are not ranked against scores.
    scoring = [name for name in rankers if audit.evidence.model(name).kind != "label"]
    first, *others = how_well_it_ranks(audit, scoring or rankers)
    yield first
    lift = audit.evidence.number("lift_at_10", audit.subject)
    yield f"Its top 10% holds {plain(lift, 2)} times as many positives as a random 10%."
    yield from others


def roc(results: Results) -> alt.LayerChart:
    plot = Plot(results, share_axis("False positive rate"), share_axis("Recall"), height=215).guide((0, 1), (0, 1))
    for hull in results.drawn("roc_hull"):
        plot.line(hull.x, hull.y, Look("#F1DFA6", SOLID), width=5, strokeJoin="round")
    for line in results.drawn("iso_cost"):
        plot.line(line.x, line.y, Look(INK, SOLID), width=0.8)
    return plot.lines("roc").chart()


def precision_recall(results: Results) -> alt.LayerChart:
    prevalence = results.number("prevalence")
    plot = Plot(results, share_axis("Recall"), share_axis("Precision"), height=215)
    plot.guide((0, 1), (prevalence, prevalence))
    # Steps, as average precision counts them: straight lines would overstate the area.
    return plot.lines("precision_recall", interpolate="step-before").chart()


def gain(results: Results) -> alt.LayerChart:
    plot = Plot(results, share_axis("Share acted on"), share_axis("Positives reached"), height=175)
    return plot.guide((0, 1), (0, 1)).lines("gain").chart()


def lift(results: Results) -> alt.LayerChart:
    _, high = extent(each.y for each in results.drawn("lift"))
    plot = Plot(results, share_axis("Share acted on"), Axis("Lift over random", (0, high), nice=True), height=175)
    return plot.guide((0, 1), (1, 1)).lines("lift").chart()


METRICS = {
    "iso_cost_slope": Definition("Slope of equal cost in ROC space", "ratio", of_a_set=True),
    "lift_at_10": Definition("Lift in the top 10%", "ratio", HIGHER),
}

SECTION = Section(
    key="ranking",
    question="How well does it rank?",
    tasks=BINARY,
    has_details=True,
    metrics=METRICS,
    curves=("roc", "roc_point", "roc_hull", "iso_cost", "precision_recall", "precision_recall_point", "gain", "lift"),
    measure=measure,
    answer=answer,
    charts={
        "roc": Chart(roc, "ROC curves with their convex hull"),
        "precision_recall": Chart(precision_recall, "Precision against recall"),
        "gain": Chart(gain, "Cumulative gain curves"),
        "lift": Chart(lift, "Lift curves"),
    },
)


def class_answer(audit: Audit) -> Sentences:
    models = [name for name in audit.evidence.rankers if audit.get("roc_auc", name).value is not None]
    if not models:
        yield "These rows cannot tell: they hold one class."
        return
    yield from how_well_it_ranks(audit, models, ", averaged over pairs of classes")
    by_class = audit.evidence.every("roc_auc", audit.subject)
    if by_class:
        hardest = min(by_class, key=lambda row: row.number)
        yield f"The hardest class to tell from the rest is {hardest.of_class}, at {audit.figures.value(hardest)}."


def hardest_first(results: Results, model: str) -> list[str]:
    return [row.of_class for row in sorted(results.every("roc_auc", model), key=lambda row: row.number)]


def class_roc(results: Results, model: str) -> alt.LayerChart:
    plot = Plot(results, share_axis("False positive rate"), share_axis("Recall"), HALF, 230)
    plot.guide((0, 1), (0, 1))
    plot.labelled(results.drawn("class_roc", model), highlighted(hardest_first(results, model)))
    return plot.chart()


def class_view(results: Results) -> dict[str, Any]:
    drawn = models_drawn(results, "class_roc")
    leading = [name for name in results.verdict.leaderboard if name in drawn][:2]
    return {"legends": {name: hardest_first(results, name) for name in leading}}


CLASS_SECTION = Section(
    key="ranking",
    question="How well does it rank?",
    tasks=MULTICLASS,
    template="class_ranking",
    answer=class_answer,
    view=class_view,
    charts={"class_roc": Chart(class_roc, "ROC curves of each class against the rest")},
)
