"""What if the costs are wrong? The decision at other amounts, and a binary task's cost curves."""

from dataclasses import replace

import altair as alt
import numpy as np

from reportgen.measure.curves import curve, point
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Refits
from reportgen.numerals import Sentences, percent
from reportgen.render.charts.plot import FULL, Axis, Chart, Plot, extent, share_axis
from reportgen.render.frame import BASELINES
from reportgen.results.definitions import BINARY, MULTICLASS, REGRESSION
from reportgen.results.details import Sensitivity, Trial, TriedAmount
from reportgen.results.judged import Results
from reportgen.results.records import Skipped
from reportgen.sections.section import Section
from reportgen.stats.curves import cost_curve, upper_hull
from reportgen.stats.money import saved_and_lost
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.audit import Audit
from reportgen.verdict.sensitivity import at_the_ends, sensitivities, where_it_fails, where_it_holds


def try_amounts(refits: Refits) -> Measured:
    if not (refits.trials.weighed or refits.evidence.drawn("cost_curve")):
        yield Skipped(section="costs", reason="It needs both classes, and both kinds of mistake to cost something.")
    for doubt, payoffs in zip(refits.trials.weighed, refits.trials.tried, strict=True):
        yield TriedAmount(
            clause=doubt.clause,
            unit=doubt.unit,
            stated=doubt.stated,
            numbers=doubt.numbers,
            values=doubt.values,
            payoffs=payoffs,
        )


def conclude(audit: Audit) -> dict[str, tuple[Sensitivity, ...]]:
    return {"sensitivities": sensitivities(audit)}


def answer(audit: Audit) -> Sentences:
    found = sensitivities(audit)
    if not found and audit.evidence.drawn("cost_curve") and not audit.setting.has_money:
        yield "No costs were given. The cost curves show which model is cheapest for each balance of the two mistakes."
    for each in found:
        failing = [trial for trial in each.trials if not trial.holds]
        yield from at_the_ends(audit, each)
        if failing:
            yield where_it_fails(audit, each)
            yield f"The better choice there is {_action(audit, max(failing, key=lambda trial: trial.shortfall))}."
        if len(failing) < len(each.trials) - 1:
            yield where_it_holds(audit, each)
    if found and not audit.setting.has_ranges:
        yield "No other amount was varied."


def _action(audit: Audit, trial: Trial) -> str:
    if trial.share is None:
        is_ours = audit.setting.model_of(trial.best) == audit.setting.model_of(audit.verdict.option)
        return audit.name(trial.best) + (", set up for that amount" if is_ours else "")
    if not trial.share:
        return "to do nothing"
    how = audit.name(trial.best) if audit.evidence.model(trial.best).ranks else "no model"
    return f"to {audit.setting.action} {percent(trial.share)} with {how}"


# Cost curves.


def measure_curves(study: BinaryStudy) -> Measured:
    """Yields each model's cost curve, with each row weighted by what a mistake on it costs."""
    cases = study.headline.labels
    prevalence = cases.mean(cases.label)
    false_alarms, misses = np.multiply(cases.regrets, [1 - prevalence, prevalence]) * cases.total
    # A cost curve knows only one free threshold, and needs both mistakes to cost something.
    if study.spec.require or study.review or cases.bayes_threshold is None or min(misses, false_alarms) <= 0:
        return
    for model in study.rankers:
        scores = study.headline.scores[model]
        if cases.fixed_costs:
            saved, lost = saved_and_lost(*scores.tally.at(scores.tally.corners), *cases.regrets)
        else:
            saved, lost = scores.regrets_along(scores.ranking)
        points = np.array([lost / false_alarms, saved / misses])
        yield curve("cost_curve", model, *cost_curve(*points[:, upper_hull(*points)]))
    yield point("cost_curve_stated", "", float(misses / (misses + false_alarms)), 0)


def cost_curves(results: Results) -> alt.LayerChart:
    _, highest = extent(curve.y for curve in results.drawn("cost_curve"))
    (stated,) = results.drawn("cost_curve_stated")
    x = share_axis("Misses' share of all that is at stake")
    y = Axis("Cost, of the worst", (0, 1.25 * highest if highest else 0.5), "~%", nice=True)
    plot = Plot(results, x, y, FULL, 160)
    plot.line((0, 1), (0, 1), BASELINES["all_negative"], width=1)
    plot.line((0, 1), (1, 0), BASELINES["all_positive"])
    plot.marker(stated.x[0], "Stated costs")
    return plot.lines("cost_curve").chart()


SECTION = Section(
    key="costs",
    question="What if the costs are wrong?",
    part_of="worth",
    tasks=BINARY,
    has_details=True,
    curves=("cost_curve", "cost_curve_stated"),
    measure=measure_curves,
    refit=try_amounts,
    conclude=conclude,
    answer=answer,
    charts={"cost_curves": Chart(cost_curves, "Cost curves")},
)
WITHOUT_CURVES = replace(
    SECTION,
    tasks=MULTICLASS + REGRESSION,
    applies=lambda setting: setting.has_ranges,
    curves=(),
    measure=None,
    charts={},
)
