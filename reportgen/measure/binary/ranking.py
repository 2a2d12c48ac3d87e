"""How well each model ranks: ROC with its hull and iso-cost line, precision-recall, gain and lift."""

import numpy as np

from reportgen.measure.binary.study import BinarySample, BinaryStudy
from reportgen.measure.curves import curve, point
from reportgen.measure.study import Measured
from reportgen.results.records import Skipped
from reportgen.stats.arrays import Floats
from reportgen.stats.hull import upper_hull

# Below 1% of the rows, lift is mostly noise.
LIFT_SHARES = np.arange(1, 101) / 100


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.cases
    if not cases.smaller_class:
        reason = f"The set has {sample.missing_class.note}. Ranking needs both classes."
        yield Skipped(section="ranking", reason=reason)
        return
    corners = [np.array([[0.0, 1.0], [0.0, 1.0]])]
    for model in study.rankers:
        ranking = sample.scores[model].ranking
        tp, fp = (
            ranking.cumulative(cases.weight * cases.label),
            ranking.cumulative(cases.weight * ~cases.label),
        )
        tpr, fpr, share = tp / tp[-1], fp / fp[-1], (tp + fp) / cases.total
        hull, used = upper_hull(fpr, tpr), ranking.cut(study.policies[model].threshold)
        corners.append(np.array([fpr[hull], tpr[hull]]))
        yield curve("roc", model, fpr, tpr, keep=[used, *hull[:: len(hull) // 50 + 1]])
        yield curve("precision_recall", model, tpr[1:], tp[1:] / (tp + fp)[1:], keep=[used - 1])
        yield curve("gain", model, share, tpr)
        yield curve("lift", model, LIFT_SHARES, np.interp(LIFT_SHARES, share, tpr) / LIFT_SHARES)
        yield sample.row("lift_at_10", float(np.interp(0.1, share, tpr) / 0.1), model)
        yield from _operating_point(sample, model)
    fpr, tpr = np.hstack(corners)
    hull = upper_hull(fpr, tpr)
    closed = np.unique(np.column_stack([[0, *fpr[hull], 1], [0, *tpr[hull], 1]]), axis=0)
    yield curve("roc_hull", "", closed[:, 0], closed[:, 1])
    yield from _iso_cost(sample, fpr[hull], tpr[hull])


def _operating_point(sample: BinarySample, model: str) -> Measured:
    cases, acted = sample.cases, sample.eligible[model]

    def rate(rows: Floats, among: Floats) -> float:
        return float(np.average(rows, weights=cases.weight * among))

    positive, acts = cases.label * 1.0, acted * 1.0
    yield point("roc_point", model, rate(acts, 1 - positive), rate(acts, positive))
    if acted.any():
        yield point("precision_recall_point", model, rate(acts, positive), rate(positive, acts))


def _iso_cost(sample: BinarySample, fpr: Floats, tpr: Floats) -> Measured:
    """The line of equal cost that touches the hull, from edge to edge of the unit square."""
    cases = sample.cases
    if cases.bayes_threshold is None:
        return
    (false_alarm, miss), prevalence = cases.regrets, cases.mean(cases.label)
    slope = (1 - prevalence) * false_alarm / (prevalence * miss)
    intercept = float((tpr - slope * fpr).max())
    x = np.array([0.0, min(1.0, (1 - intercept) / slope)])
    yield sample.row("iso_cost_slope", slope)
    yield curve("iso_cost", "", x, intercept + slope * x)
