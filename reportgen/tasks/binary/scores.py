"""Metrics that need no threshold: AUC, Gini, KS, average precision, Brier score and log loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.measure.eval_set import (
    Measured,
    OnCounts,
    Scored,
    Summed,
    influences,
    of_sets_and_slices,
)
from reportgen.models.scores import Predictor
from reportgen.results.records import NOT_PROBABILITIES, Metric
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, repeated
from reportgen.stats.intervals import Estimate, Linearised, hanley_mcneil, on_logit_scale, undefined
from reportgen.summary.counts import ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.eval_set import BinarySet, probability_of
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
MOST_LOG_LOSS = -np.log(scoring.LOG_LOSS_CLIP)
# The weight of the positives is summed beside the losses. A constant's losses follow from it.
POSITIVE = "(positive)"


def declare_totals(_: BinaryStudy, eval_set: BinarySet) -> Callable[[ScoredRows], dict[str, Any]]:
    """Sums each row's losses and, where models are paired, its influence on the metrics of their rankings."""
    paired = filter(eval_set.wants, RANKING_METRICS if eval_set.pairs(eval_set.models) else ())
    of_rankings = {}
    for metric in paired:
        estimates = _of_rankings(eval_set, metric)
        of_rankings[metric] = influences({_summed_as(eval_set, model): each for model, each in estimates.items()})
    predictors = [eval_set.predictors[model] for model in eval_set.models if model not in eval_set.constants]
    predictors = [each for each in predictors if each.has_probabilities]
    losses = list(filter(eval_set.wants, LOSSES))

    def summarise(rows: ScoredRows) -> dict[str, Any]:
        totals: dict[str, Any] = {metric: summed(rows) for metric, summed in of_rankings.items()}
        for metric in losses:
            by_model = {
                each.name: rows.inherited((metric, each.name), partial(_losses_of, metric, each)) for each in predictors
            }
            totals[metric] = Sums.of(rows, {POSITIVE: rows.binary.label, **by_model})
            if metric == "log_loss":
                totals[CLIPPED] = {model: np.count_nonzero(each >= MOST_LOG_LOSS) for model, each in by_model.items()}
        return totals

    return summarise


TOTALS = Summed(declare_totals, of_sets_and_slices)


def _summed_as(eval_set: BinarySet, model: str) -> str:
    """All constants rank the rows alike, so the first stands for the others."""
    return next(iter(eval_set.constants)) if model in eval_set.constants else model


def _losses_of(metric: str, predictor: Predictor, rows: ScoredRows) -> Floats:
    return _losses(metric, probability_of(predictor, rows), rows.binary.label)


def _losses(metric: str, probability: Floats, label: Bools) -> Floats:
    """Gives each row's log loss, or its squared error, whose mean is the Brier score (Brier 1950)."""
    if metric == "brier":
        errors = probability - label
        return np.square(errors, out=errors)
    given_to_truth = ~label - probability
    return scoring.log_losses(np.abs(given_to_truth, out=given_to_truth))


def measure(study: BinaryStudy) -> Measured:
    for eval_set in study.eval_sets.values():
        yield from of_eval_set(eval_set)


def of_eval_set(eval_set: BinarySet) -> Measured:
    for metric in filter(eval_set.wants, (*RANKING_METRICS, *LOSSES)):
        yield from _of_metric(eval_set, metric)


def _of_metric(eval_set: BinarySet, metric: str) -> Measured:
    totals = eval_set.totals(TOTALS)
    by_model: dict[str, Scored | Estimate]
    if metric in LOSSES:
        by_model = {model: _mean_loss(eval_set, model, metric) for model in eval_set.models}
    else:
        by_model = {
            model: each.scored(totals.get(metric), _summed_as(eval_set, model)) if isinstance(each, OnCounts) else each
            for model, each in _of_rankings(eval_set, metric).items()
        }
    for row in eval_set.compared(metric, by_model):
        if row.versus and _are_unlike(eval_set, row.model, row.versus):
            row = eval_set.row(metric, undefined(UNLIKE), row.model, row.versus)
        yield row
        if metric == "roc_auc":
            yield _gini(row)


def _are_unlike(eval_set: BinarySet, *models: str) -> bool:
    """Says whether one model gives decisions and the other scores. Decisions trail even the scores behind them."""
    gives = {eval_set.predictors[name].gives(eval_set.scores[name].ranking.last_cut) for name in models}
    return gives == {"decisions", "scores"}


def _gini(auc: Metric) -> Metric:
    """Gini = 2 * AUC - 1, so a difference of two is twice that of their AUCs."""
    offset = 0 if auc.versus else 1
    numbers = {name: getattr(auc, name) for name in ("value", "low", "high")}
    doubled = {name: 2 * number - offset for name, number in numbers.items() if number is not None}
    return replace(auc, **doubled, metric="gini", se=auc.se and 2 * auc.se)


def _of_rankings(eval_set: BinarySet, metric: str) -> dict[str, OnCounts | Estimate]:
    def work() -> dict[str, OnCounts | Estimate]:
        return {model: _of_ranking(eval_set, model, eval_set.by_score(model), metric) for model in eval_set.scores}

    return eval_set.remembered(metric, work)


def _of_ranking(eval_set: BinarySet, model: str, counts: ScoreCounts, metric: str) -> OnCounts | Estimate:
    def kernel(own: ScoreCounts) -> Linearised | None:
        if not (own.positives if metric == "average_precision" else own.smaller_class):
            return None
        result: Linearised = getattr(own.tally.merged, metric)()
        return result

    if eval_set.sizes.is_cross_validated and counts.fold is not None:
        # Each fold has a model of its own, whose scores need not be on the others' scale.
        result = scoring.within_folds(counts.fold, lambda entries: kernel(counts.take(entries)))
    else:
        result = kernel(counts)
    if result is None:
        return undefined("no fold holds both classes") if counts.smaller_class else eval_set.missing_class
    if counts.smaller_class == 1 and model in eval_set.rankers:
        # The spread among one row's placings is zero, which would pass for certainty.
        no_spread = Linearised(result.value, repeated(0.0, len(counts)))
        return OnCounts(counts, no_spread, lambda value, _: Estimate(value, note="no interval: a class has one row"))
    if metric == "ks":
        return OnCounts(counts, result, partial(_interval_of_ks, eval_set, model))
    return OnCounts(counts, result, partial(_interval_of_area, eval_set, model, metric))


def _interval_of_area(eval_set: BinarySet, model: str, metric: str, value: float, se: float) -> Estimate:
    labels = eval_set.labels
    if metric == "roc_auc" and labels.smaller_class < FEW_OF_A_CLASS and model in eval_set.rankers:
        se = max(se, hanley_mcneil(value, labels.positives, labels.negatives))
    estimate = on_logit_scale(value, se, labels.smaller_class or labels.positives)
    is_untested = metric == "roc_auc" and value > HIGHEST_TESTED_AUC
    return estimate.approximate(f"AUC above {HIGHEST_TESTED_AUC}" if is_untested else "")


def _interval_of_ks(eval_set: BinarySet, model: str, value: float, se: float) -> Estimate:
    if model not in eval_set.rankers:
        return Estimate(value, value, value, 0.0)
    labels = eval_set.labels
    estimate = on_logit_scale(value, se, labels.smaller_class)
    assert estimate.low is not None
    # The widest of many gaps is too wide by luck, by an amount that falls as the power 2/3 of the rows.
    size = labels.positives * labels.negatives / labels.size / eval_set.sizes.folds
    return replace(estimate, low=max(estimate.low - KS_LUCK * size ** (-2 / 3), 0.0))


def _mean_loss(eval_set: BinarySet, model: str, metric: str) -> Scored | Estimate:
    if not eval_set.predictors[model].has_probabilities:
        return undefined(NOT_PROBABILITIES)
    totals = eval_set.totals(TOTALS)
    sums: Sums = totals[metric]
    if model in eval_set.constants:
        probability = eval_set.predictors[model].probability(repeated(eval_set.constants[model], 2))
        by_class = _losses(metric, probability, np.array([False, True]))
        if_negative, if_positive = by_class.tolist()
        positives = sums.total(POSITIVE)
        total = (sums.total() - positives) * if_negative + positives * if_positive
        mean = (total / sums.total()).corrected(sums.count())
        clipped = int(eval_set.sizes.class_rows[by_class >= MOST_LOG_LOSS].sum())
    else:
        mean = sums.mean(model)
        clipped = int(totals[CLIPPED][model]) if metric == "log_loss" else 0
    return Scored.of(mean, partial(scoring.loss_interval, clipped=clipped, rows=eval_set.sizes.rows))
