"""Metrics that need no threshold: AUC, average precision, Brier score and log loss."""

from collections.abc import Callable

from reportgen.data.cases import Cases
from reportgen.measure.binary.study import BinarySample, BinaryStudy
from reportgen.measure.study import NOT_PROBABILITIES, Measured, Scored
from reportgen.results.catalogue import APPROXIMATE
from reportgen.stats import scoring
from reportgen.stats.intervals import (
    normal,
    on_logit_scale,
    undefined,
)
from reportgen.stats.ranking import Ranking
from reportgen.stats.scoring import Linearised

HIGHEST_TESTED_AUC = 0.95


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        for metric, score in SCORERS.items():
            yield from sample.compared(metric, {model: score(sample, model, metric) for model in sample.scores})


def _of_ranking(sample: BinarySample, model: str, metric: str) -> Scored:
    cases, scores = sample.cases, sample.scores[model]
    kernel = scoring.roc_auc if metric == "roc_auc" else scoring.average_precision

    def score(part: Cases, ranking: Ranking) -> Linearised | None:
        defined = part.smaller_class if metric == "roc_auc" else part.positives
        return kernel(ranking, part.label, part.weight) if defined else None

    if cases.fold is None:
        result = score(cases, scores.ranking)
    else:
        # Each fold has a model of its own, whose scores need not be on the others' scale.
        result = scoring.within_folds(cases.fold, lambda rows: score(cases.rows(rows), Ranking.of(scores.values[rows])))
    if result is None:
        return undefined("no fold holds both classes") if cases.smaller_class else sample.missing_class, None
    se = cases.standard_error(result.influence)
    estimate = on_logit_scale(result.value, se, cases.smaller_class or cases.positives)
    if metric == "roc_auc" and result.value > HIGHEST_TESTED_AUC:
        estimate = estimate.noting(f"{APPROXIMATE}: AUC above {HIGHEST_TESTED_AUC}")
    return estimate, result


def _of_probabilities(sample: BinarySample, model: str, metric: str) -> Scored:
    cases, probability = sample.cases, sample.scores[model].probability
    if probability is None:
        return undefined(NOT_PROBABILITIES), None
    kernel = scoring.brier if metric == "brier" else scoring.log_loss
    result = kernel(probability, cases.label, cases.weight)
    estimate = normal(result.value, cases.standard_error(result.influence), floor=0)
    if metric == "log_loss":
        estimate = estimate.noting(scoring.clipping_note(scoring.given_to_truth(probability, cases.label)))
    return estimate, result


SCORERS: dict[str, Callable[[BinarySample, str, str], Scored]] = {
    "roc_auc": _of_ranking,
    "average_precision": _of_ranking,
    "brier": _of_probabilities,
    "log_loss": _of_probabilities,
}
