"""What if the costs are wrong? Cost curves, and how far the cost of a miss can move before the choice changes."""

import altair as alt
import numpy as np

from reportgen.measure.curves import curve, point
from reportgen.measure.eval_set import Measured
from reportgen.numerals import Sentences, percent, plain
from reportgen.render.charts.plot import FULL, Axis, Chart, Plot, extent, share_axis
from reportgen.render.frame import BASELINES
from reportgen.results.definitions import BINARY
from reportgen.results.judged import Results
from reportgen.results.records import Lead, Skipped
from reportgen.sections.section import Section
from reportgen.stats.arrays import Floats
from reportgen.stats.curves import cost_curve, upper_hull
from reportgen.stats.money import saved_and_lost
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.audit import Audit

# Multiples of the stated cost of a miss, from a tenth to ten times. The middle one is 1.
MULTIPLES = np.logspace(-1, 1, 41)
# A rival pulls ahead when a model's shortfall from the best grows by this share of the best's gain.
NOTABLE_SHORTFALL = 0.05


def measure(study: BinaryStudy) -> Measured:
    eval_set = study.headline
    cases = eval_set.labels
    prevalence = cases.mean(cases.label)
    false_alarms, misses = np.multiply(cases.regrets, [1 - prevalence, prevalence]) * cases.total
    if cases.bayes_threshold is None or min(misses, false_alarms) <= 0:
        reason = "Cost curves need both classes, and both kinds of mistake to cost something."
        yield Skipped(section="costs", reason=reason)
        return
    if study.spec.require or study.review:
        reason = (
            "Cost curves know only one free threshold. To try other costs with this decision's rules, add scenarios."
        )
        yield Skipped(section="costs", reason=reason)
        return
    stated = float(misses / (misses + false_alarms))
    hulls = _hulls(eval_set, (misses, false_alarms), within_budget=False)
    for model in study.rankers:
        yield curve("cost_curve", model, *cost_curve(*hulls[model]))
    yield point("cost_curve_stated", "", stated, 0)
    if study.budget is not None:
        hulls = _hulls(eval_set, (misses, false_alarms), within_budget=True)
    gains = {
        model: (np.outer(MULTIPLES * misses, tpr) - false_alarms * fpr).max(axis=1) * eval_set.scale
        - eval_set.price_of(model)
        for model, (fpr, tpr) in hulls.items()
    }
    best = np.max(list(gains.values()), axis=0)
    for model in study.rankers:
        yield _range_held(model, np.divide(best - gains[model], best, out=np.zeros_like(best), where=best > 0))


def _hulls(eval_set: BinarySet, at_stake: tuple[float, float], *, within_budget: bool) -> dict[str, Floats]:
    """Gives the ROC convex hull of each model, with each row weighted by what a mistake on it costs."""
    hulls: dict[str, Floats] = {"all_negative": np.zeros((2, 1))}
    for model in ["all_positive", *eval_set.rankers]:
        scores = eval_set.scores[model]
        if within_budget:
            regrets = eval_set.spending.affordable(model)
        elif eval_set.labels.fixed_costs:
            tp, fp = scores.tally.at(scores.tally.corners)
            regrets = saved_and_lost(tp, fp, *eval_set.labels.regrets)
        else:
            regrets = scores.regrets_along(scores.ranking)
        points = np.array([regrets[1] / at_stake[1], regrets[0] / at_stake[0]])
        hulls[model] = points[:, upper_hull(*points)]
    return hulls


def _range_held(model: str, shortfall: Floats) -> Lead:
    """Gives the multiples around 1 at which the shortfall is not notably larger than at the stated costs."""
    stated = len(MULTIPLES) // 2
    lost = np.flatnonzero(shortfall > shortfall[stated] + NOTABLE_SHORTFALL)
    below = lost[lost < stated]
    above = lost[lost > stated]
    start = float(MULTIPLES[below[-1] + 1]) if len(below) else 0.0
    end = float(MULTIPLES[above[0] - 1]) if len(above) else None
    return Lead(kind="choice_holds", model=model, start=start, end=end)


def answer(audit: Audit) -> Sentences:
    (held,) = [lead for lead in audit.evidence.leads if lead.model == audit.subject]
    stated = "what is stated" if audit.setting.has_money else "as much as a false alarm"
    name = audit.name(audit.subject)
    yield (
        f"While a miss costs {_span(held)} times {stated}, the models compare much as they do now: "
        f"with each at its best threshold, none gains {percent(NOTABLE_SHORTFALL)} on {name}."
    )
    beyond = " Beyond that range, the choice might too." if held.start or held.end else ""
    yield f"The threshold and the gain would change, though.{beyond}"


def _span(held: Lead) -> str:
    start = held.start or MULTIPLES[0]
    end = held.end or MULTIPLES[-1]
    return f"from {plain(float(start), 2)} to {plain(float(end), 2)}"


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
    measure=measure,
    answer=answer,
    charts={"cost_curves": Chart(cost_curves, "Cost curves")},
)
