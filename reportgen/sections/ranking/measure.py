"""How well each model ranks: ROC with its hull and iso-cost line, precision-recall, gain and lift."""

import numpy as np

from reportgen.measure.curves import curve, outline, point
from reportgen.measure.eval_set import Measured
from reportgen.results.records import Skipped
from reportgen.stats.arrays import Floats, total_of
from reportgen.stats.hull import upper_hull
from reportgen.stats.ranking import interpolated
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy

# Below 1% of the rows, lift is mostly noise.
LIFT_SHARES = np.arange(1, 101) / 100


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.labels
    if not cases.smaller_class:
        reason = f"The set has {sample.missing_class.note}. Ranking needs both classes."
        yield Skipped(section="ranking", reason=reason)
        return
    corners = [np.array([[0.0, 1.0], [0.0, 1.0]])]
    for model in study.rankers:
        tally = sample.scores[model].tally
        cuts, (used, *hull) = outline(tally, tally.ranking.cut(study.policies[model].threshold), *tally.corners)
        tp, fp = tally.at(cuts)
        tpr, fpr, share = tp / tp[-1], fp / fp[-1], (tp + fp) / cases.total
        corners.append(np.array([fpr[hull], tpr[hull]]))
        yield curve("roc", model, fpr, tpr, keep=[used, *hull[:: len(hull) // 50 + 1]])
        yield curve("precision_recall", model, tpr[1:], tp[1:] / (tp + fp)[1:], keep=[used - 1])
        yield curve("gain", model, share, tpr)
        lift = interpolated(tally.acted, tally.tp, LIFT_SHARES * tally.acted[-1]) / tp[-1] / LIFT_SHARES
        yield curve("lift", model, LIFT_SHARES, lift)
        yield sample.row("lift_at_10", float(lift[9]), model)
        yield from _operating_point(sample, model)
    fpr, tpr = np.hstack(corners)
    best = upper_hull(fpr, tpr)
    closed = np.unique(np.column_stack([[0, *fpr[best], 1], [0, *tpr[best], 1]]), axis=0)
    yield curve("roc_hull", "", closed[:, 0], closed[:, 1])
    yield from _iso_cost(sample, fpr[best], tpr[best])


def _operating_point(sample: BinarySet, model: str) -> Measured:
    cases = sample.entries(model)
    acted = sample.acted(model)
    tp = total_of(lambda rows: acted(rows) * cases.label[rows], cases.weight)
    fp = total_of(lambda rows: acted(rows) * ~cases.label[rows], cases.weight)
    positives, negatives = sample.scores[model].tally.totals
    yield point("roc_point", model, fp / negatives, tp / positives)
    if tp + fp > 0:
        yield point("precision_recall_point", model, tp / positives, tp / (tp + fp))


def _iso_cost(sample: BinarySet, fpr: Floats, tpr: Floats) -> Measured:
    """The line of equal cost that touches the hull, from edge to edge of the unit square."""
    cases = sample.labels
    if cases.bayes_threshold is None:
        return
    (false_alarm, miss), prevalence = cases.regrets, cases.mean(cases.label)
    slope = (1 - prevalence) * false_alarm / (prevalence * miss)
    intercept = float((tpr - slope * fpr).max())
    x = np.array([0.0, min(1.0, (1 - intercept) / slope)])
    yield sample.row("iso_cost_slope", slope)
    yield curve("iso_cost", "", x, intercept + slope * x)
