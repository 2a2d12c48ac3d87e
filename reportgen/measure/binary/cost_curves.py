"""What if the costs are wrong? The cheapest model at every ratio of a miss to a false alarm."""

from itertools import pairwise

import numpy as np

from reportgen.measure.binary.study import BinarySample, BinaryStudy
from reportgen.measure.curves import curve, leads, point
from reportgen.measure.study import Measured
from reportgen.results.records import LeadKind, Skipped
from reportgen.stats.arrays import Floats, OfRows, take
from reportgen.stats.hull import cost_curve, upper_hull


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.cases
    prevalence = cases.mean(cases.label)
    false_alarms, misses = np.multiply(cases.regrets, [1 - prevalence, prevalence]) * cases.total
    if cases.bayes_threshold is None or min(misses, false_alarms) <= 0:
        reason = "Cost curves need both classes, and both kinds of mistake to cost something."
        yield Skipped(section="costs", reason=reason)
        return
    stated = float(misses / (misses + false_alarms))
    # Rates weighted by each row's regret, which are the plain rates when costs are fixed.
    rates: list[OfRows] = [
        lambda rows: (
            take(cases.weight, rows) * ~cases.label[rows] * take(cases.false_alarm_regret, rows) / false_alarms
        ),
        lambda rows: take(cases.weight, rows) * cases.label[rows] * take(cases.miss_regret, rows) / misses,
    ]
    hulls = _hulls(sample, rates, within_budget=False)
    for model in study.rankers:
        yield curve("cost_curve", model, *cost_curve(*hulls[model]))
    yield point("cost_curve_stated", "", stated, 0)
    # Turns the odds of the probability cost into the regret of a miss, counted in false alarms.
    ratio_at_even_odds = cases.regrets[1] / cases.regrets[0] * (1 - stated) / stated
    yield from _leads("costs", hulls, ratio_at_even_odds)
    if study.budget is not None:
        yield from _leads("costs_within_budget", _hulls(sample, rates, within_budget=True), ratio_at_even_odds)


def _hulls(sample: BinarySample, rates: list[OfRows], *, within_budget: bool) -> dict[str, Floats]:
    """The false and true positive rates of each model's useful thresholds."""
    hulls: dict[str, Floats] = {"all_negative": np.zeros((2, 1))}
    for model in ["all_positive", *sample.study.rankers]:
        scores = sample.scores[model]
        if within_budget:
            points = np.array([sample.spending.affordable(model, rate) for rate in rates])
        elif sample.cases.fixed_costs:
            points = (scores.tally.at(scores.tally.corners) / np.array(scores.tally.totals)[:, None])[::-1]
        else:
            points = np.array([scores.ranking.cumulative(rate) for rate in rates])
        hulls[model] = points[:, upper_hull(*points)]
    return hulls


def _leads(kind: LeadKind, hulls: dict[str, Floats], ratio_at_even_odds: float) -> Measured:
    owners = [model for model, points in hulls.items() for _ in points.T]
    # Rounded, so that a point which a model shares with a baseline goes to the baseline, listed first.
    fpr, tpr = np.hstack(list(hulls.values())).round(12)
    best = upper_hull(fpr, tpr)
    ratios = ratio_at_even_odds * np.diff(fpr[best]) / np.diff(tpr[best])
    bounds = [0.0, *map(float, ratios), np.inf]
    # A point on a straight stretch of the hull wins at one ratio only.
    ranges = [
        (owners[i], low) for i, (low, high) in zip(best, pairwise(bounds), strict=True) if high > low * (1 + 1e-6)
    ]
    yield from leads(kind, ranges)
