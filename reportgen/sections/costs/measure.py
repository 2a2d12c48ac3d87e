"""What if the costs are wrong? Cost curves, and how far the cost of a miss can move before the choice changes."""

import numpy as np

from reportgen.measure.curves import curve, point
from reportgen.measure.eval_set import Measured
from reportgen.results.records import Lead, Skipped
from reportgen.sections.costs.terms import MULTIPLES, NOTABLE_SHORTFALL
from reportgen.stats.arrays import Floats
from reportgen.stats.hull import cost_curve, upper_hull
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.labels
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
    hulls = _hulls(sample, (misses, false_alarms), within_budget=False)
    for model in study.rankers:
        yield curve("cost_curve", model, *cost_curve(*hulls[model]))
    yield point("cost_curve_stated", "", stated, 0)
    if study.budget is not None:
        hulls = _hulls(sample, (misses, false_alarms), within_budget=True)
    gains = {
        model: (np.outer(MULTIPLES * misses, tpr) - false_alarms * fpr).max(axis=1)
        for model, (fpr, tpr) in hulls.items()
    }
    best = np.max(list(gains.values()), axis=0)
    for model in study.rankers:
        yield _range_held(model, np.divide(best - gains[model], best, out=np.zeros_like(best), where=best > 0))


def _hulls(sample: BinarySet, at_stake: tuple[float, float], *, within_budget: bool) -> dict[str, Floats]:
    """The false and true positive rates of each model's useful thresholds, with rows weighted by their regret."""
    hulls: dict[str, Floats] = {"all_negative": np.zeros((2, 1))}
    for model in ["all_positive", *sample.rankers]:
        scores = sample.scores[model]
        if within_budget:
            regrets = sample.spending.affordable(model)
        elif sample.labels.fixed_costs:
            tp, fp = scores.tally.at(scores.tally.corners)
            regrets = tp * sample.labels.regrets[1], fp * sample.labels.regrets[0]
        else:
            regrets = scores.regrets_along(scores.ranking)
        points = np.array([regrets[1] / at_stake[1], regrets[0] / at_stake[0]])
        hulls[model] = points[:, upper_hull(*points)]
    return hulls


def _range_held(model: str, shortfall: Floats) -> Lead:
    """The multiples around 1 at which the shortfall is not notably larger than at the stated costs."""
    stated = len(MULTIPLES) // 2
    lost = np.flatnonzero(shortfall > shortfall[stated] + NOTABLE_SHORTFALL)
    below = lost[lost < stated]
    above = lost[lost > stated]
    start = float(MULTIPLES[below[-1] + 1]) if len(below) else 0.0
    end = float(MULTIPLES[above[0] - 1]) if len(above) else None
    return Lead(kind="choice_holds", model=model, start=start, end=end)
