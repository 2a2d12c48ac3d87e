"""Cost against threshold: at the Bayes threshold, at the one tuned on dev, and at the best in hindsight."""

import numpy as np

from reportgen.measure.curves import curve, outline
from reportgen.measure.eval_set import Measured
from reportgen.results.records import Skipped
from reportgen.stats.intervals import Estimate
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy

HINDSIGHT = "optimistic: chosen on these rows"


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        for model in sample.scores:
            yield from _of_model(study, sample, model)


def _of_model(study: BinaryStudy, sample: BinarySet, model: str) -> Measured:
    cases = sample.labels
    scores = sample.scores[model]
    ranking = scores.ranking
    predictor = sample.predictors[model]
    best = scores.best_cut

    def gain(cut: int) -> float:
        return float(scores.gain_at(np.array([cut]))[0]) * sample.scale

    def cost(cut: int) -> float:
        return -(gain(cut) + sample.idle_profit) / sample.population

    hindsight = {
        "min_average_cost": cost(best),
        "best_profit": gain(best) + sample.idle_profit,
        "best_gain": gain(best),
        "best_share": scores.tally.acted[best] / cases.total,
    }
    for metric, value in hindsight.items():
        yield sample.row(metric, Estimate(float(value), note=HINDSIGHT), model)
    if model not in study.rankers:
        return
    yield sample.threshold_row("best_threshold", model, ranking.threshold(best), HINDSIGHT)

    bayes = predictor.bayes_threshold(study.costs)
    for rule, threshold in (("bayes", bayes), ("tuned", study.tuned_on_dev(model))):
        if threshold is not None:
            yield sample.threshold_row(f"threshold_{rule}", model, threshold)
            yield sample.row(f"average_cost_{rule}", cost(ranking.cut(threshold)), model)
    if bayes is not None:
        lost = max(0.0, gain(best) - gain(ranking.cut(bayes)))
        yield sample.row("miscalibration_cost", Estimate(lost, note=f"at most; {HINDSIGHT}"), model)
    if sample.is_headline:
        yield from _cost_against_threshold(sample, model)


def _cost_against_threshold(sample: BinarySet, model: str) -> Measured:
    scores = sample.scores[model]
    predictor = sample.predictors[model]
    if predictor.kind == "label":
        yield Skipped(section="thresholds", model=model, reason="It gives decisions, not scores. Supply scores.")
        return
    # Probabilities share one axis; any other score has a scale of its own.
    shared_axis = predictor.kind == "probability" and not predictor.ranks_by_gain and predictor.sign == 1
    kind = "cost_by_probability" if shared_axis else "cost_by_score"
    cuts, (best,) = outline(scores.tally, scores.best_cut)
    cost = -(scores.gain_at(cuts) * sample.scale + sample.idle_profit) / sample.population
    thresholds = predictor.sign * scores.ranking.thresholds(cuts[1:])
    yield curve(kind, model, thresholds, sample.drawable(cost)[1:], keep=[best - 1])
