"""Metrics that need no threshold: AUC, Gini, KS, average precision, Brier score and log loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.measure.eval_set import (
    NOT_PROBABILITIES,
    Counted,
    EvalSet,
    Measured,
    OnCounts,
    Scored,
    Summed,
    influences,
    of_sets,
    of_sets_and_slices,
)
from reportgen.models.scores import Predictor
from reportgen.results.records import Metric
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats, repeated
from reportgen.stats.influence import Linearised
from reportgen.stats.intervals import (
    Estimate,
    hanley_mcneil,
    on_logit_scale,
    undefined,
)
from reportgen.summary.counts import Count, ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.eval_set import BinarySet, count_of_scores, probability_of
from reportgen.tasks.binary.study import BinaryStudy

HIGHEST_TESTED_AUC = 0.95
# With fewer rows of a class than this, DeLong's variance is often far too small by luck.
FEW_OF_A_CLASS = 10
# Found by simulation: see `benchmarks/rules.py`.
KS_LUCK = 0.5
UNLIKE = "decisions cannot be ranked against scores"


RANKING_METRICS = ("roc_auc", "ks", "average_precision")
LOSSES = ("brier", "log_loss")
CLIPPED = "clipped"


def declare_by_score_alone(_: BinaryStudy, sample: EvalSet) -> dict[str, Count]:
    """A set's own counts are by day under a daily limit, and so have too few bins for an AUC."""
    models = sample.rankers if sample.sizes.days is not None else []
    return {model: count_of_scores(sample.predictors[model], sample) for model in models}


def declare_totals(_: BinaryStudy, sample: BinarySet) -> Callable[[ScoredRows], dict[str, Any]]:
    """Sums each row's losses and, where models are paired, its influence on the metrics of their rankings."""
    paired = filter(sample.wants, RANKING_METRICS if sample.pairs(sample.models) else ())
    of_rankings = {metric: influences(_of_rankings(sample, metric)) for metric in paired}
    predictors = [sample.predictors[model] for model in sample.models if sample.predictors[model].has_probabilities]
    losses = list(filter(sample.wants, LOSSES))

    def summarise(rows: ScoredRows) -> dict[str, Any]:
        totals: dict[str, Any] = {metric: summed(rows) for metric, summed in of_rankings.items()}
        for metric in losses:
            by_model = {
                each.name: rows.inherited((metric, each.name), partial(_losses, metric, each)) for each in predictors
            }
            totals[metric] = Sums.of(rows, by_model)
            if metric == "log_loss":
                most = -np.log(scoring.LOG_LOSS_CLIP)
                totals[CLIPPED] = {model: int(np.count_nonzero(each >= most)) for model, each in by_model.items()}
        return totals

    return summarise


BY_SCORE_ALONE = Counted(declare_by_score_alone, of_sets)
TOTALS = Summed(declare_totals, of_sets_and_slices)


def _losses(metric: str, predictor: Predictor, rows: ScoredRows) -> Floats:
    """The mean of the squared errors is the Brier score (Brier 1950)."""
    probability = probability_of(predictor, rows)
    label = rows.binary.label
    if metric == "brier":
        return np.square(probability - label)
    return scoring.log_losses(np.abs(~label - probability))


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        yield from of_sample(sample)


def of_sample(sample: BinarySet) -> Measured:
    for metric in filter(sample.wants, (*RANKING_METRICS, *LOSSES)):
        yield from _of_metric(sample, metric)


def _of_metric(sample: BinarySet, metric: str) -> Measured:
    totals = sample.totals(TOTALS)
    by_model: dict[str, Scored | Estimate]
    if metric in LOSSES:
        by_model = {model: _mean_loss(sample, model, metric) for model in sample.models}
    else:
        by_model = {
            model: each.scored(totals.get(metric), model) if isinstance(each, OnCounts) else each
            for model, each in _of_rankings(sample, metric).items()
        }
    for row in sample.compared(metric, by_model):
        if row.versus and _are_unlike(sample, row.model, row.versus):
            row = sample.row(metric, undefined(UNLIKE), row.model, row.versus)
        yield row
        if metric == "roc_auc":
            yield _gini(row)


def _are_unlike(sample: BinarySet, *models: str) -> bool:
    """Whether one gives decisions and the other scores. Decisions would trail even the scores that they came from."""
    gives = {sample.predictors[name].gives(sample.scores[name].ranking.last_cut) for name in models}
    return gives == {"decisions", "scores"}


def _gini(auc: Metric) -> Metric:
    """Gini = 2 * AUC - 1, so a difference of two is twice that of their AUCs."""
    offset = 0 if auc.versus else 1
    numbers = {name: getattr(auc, name) for name in ("value", "low", "high")}
    doubled = {name: 2 * number - offset for name, number in numbers.items() if number is not None}
    return auc.model_copy(update=doubled | {"metric": "gini", "se": auc.se and 2 * auc.se})


def _of_rankings(sample: BinarySet, metric: str) -> dict[str, OnCounts | Estimate]:
    def work() -> dict[str, OnCounts | Estimate]:
        counts = {**sample.scores, **({} if sample.is_slice else sample.counts(BY_SCORE_ALONE))}
        return {model: _of_ranking(sample, model, each, metric) for model, each in counts.items()}

    return sample.remembered(metric, work)


def _of_ranking(sample: BinarySet, model: str, counts: ScoreCounts, metric: str) -> OnCounts | Estimate:
    def kernel(own: ScoreCounts) -> Linearised | None:
        if not (own.positives if metric == "average_precision" else own.smaller_class):
            return None
        result: Linearised = getattr(own.tally.merged, metric)()
        return result

    if sample.sizes.is_cross_validated and counts.fold is not None:
        # Each fold has a model of its own, whose scores need not be on the others' scale.
        result = scoring.within_folds(counts.fold, lambda entries: kernel(counts.take(entries)))
    else:
        result = kernel(counts)
    if result is None:
        return undefined("no fold holds both classes") if counts.smaller_class else sample.missing_class
    if counts.smaller_class == 1 and model in sample.rankers:
        # The spread among one row's placings is zero, which would pass for certainty.
        no_spread = Linearised(result.value, repeated(0.0, len(counts)))
        return OnCounts(counts, no_spread, lambda value, _: Estimate(value, note="no interval: a class has one row"))
    if metric == "ks":
        return OnCounts(counts, result, partial(_interval_of_ks, sample, model))
    return OnCounts(counts, result, partial(_interval_of_area, sample, model, metric))


def _interval_of_area(sample: BinarySet, model: str, metric: str, value: float, se: float) -> Estimate:
    labels = sample.labels
    if metric == "roc_auc" and labels.smaller_class < FEW_OF_A_CLASS and model in sample.rankers:
        se = max(se, hanley_mcneil(value, labels.positives, labels.negatives))
    estimate = on_logit_scale(value, se, labels.smaller_class or labels.positives)
    is_untested = metric == "roc_auc" and value > HIGHEST_TESTED_AUC
    return estimate.approximate(f"AUC above {HIGHEST_TESTED_AUC}" if is_untested else "")


def _interval_of_ks(sample: BinarySet, model: str, value: float, se: float) -> Estimate:
    if model not in sample.rankers:
        return Estimate(value, value, value, 0.0)
    labels = sample.labels
    estimate = on_logit_scale(value, se, labels.smaller_class)
    assert estimate.low is not None
    # The widest of many gaps is too wide by luck, by an amount that falls as the power 2/3 of the rows.
    size = labels.positives * labels.negatives / labels.size / sample.sizes.folds
    return replace(estimate, low=max(estimate.low - KS_LUCK * size ** (-2 / 3), 0.0))


def _mean_loss(sample: BinarySet, model: str, metric: str) -> Scored | Estimate:
    if not sample.predictors[model].has_probabilities:
        return undefined(NOT_PROBABILITIES)
    totals = sample.totals(TOTALS)
    clipped = totals[CLIPPED][model] if metric == "log_loss" else 0
    return Scored.of(
        totals[metric].mean(model), partial(scoring.loss_interval, clipped=clipped, rows=sample.sizes.rows)
    )
