"""Metrics that need no threshold: AUC, average precision, Brier score and log loss."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from reportgen.measure.study import Measured, Sample, Study
from reportgen.results.catalogue import APPROXIMATE
from reportgen.stats import scoring
from reportgen.stats.intervals import (
    Estimate,
    normal,
    normal_difference,
    on_logit_scale,
    standard_error,
    undefined,
)
from reportgen.stats.scoring import LOG_LOSS_CLIP, Linearised

NOT_PROBABILITIES = "not computed: scores are not probabilities"
HIGHEST_TESTED_AUC = 0.95

# A model's estimate, and the influences that pair it with another's when it has a value.
Scored = tuple[Estimate, Linearised | None]


def measure(study: Study) -> Measured:
    for sample in study.samples.values():
        for metric, score in SCORERS.items():
            scored = {model: score(sample, model, metric) for model in sample.scores}
            for model, (estimate, _) in scored.items():
                yield sample.row(metric, estimate, model)
            for (model, (_, first)), (versus, (_, second)) in combinations(scored.items(), 2):
                if sample.held_out and first is not None and second is not None:
                    se = standard_error(first.influence - second.influence, sample.cases.group)
                    yield from sample.pair(metric, normal_difference(first.value - second.value, se), model, versus)


def _of_ranking(sample: Sample, model: str, metric: str) -> Scored:
    cases, ranking = sample.cases, sample.scores[model].ranking
    if not (cases.smaller_class if metric == "roc_auc" else cases.positives):
        return sample.missing_class, None
    kernel = scoring.roc_auc if metric == "roc_auc" else scoring.average_precision
    result = kernel(ranking, cases.label, cases.weight)
    se = standard_error(result.influence, cases.group)
    estimate = on_logit_scale(result.value, se, cases.smaller_class or cases.positives)
    if metric == "roc_auc" and result.value > HIGHEST_TESTED_AUC:
        estimate = estimate.noting(f"{APPROXIMATE}: AUC above {HIGHEST_TESTED_AUC}")
    return estimate, result


def _of_probabilities(sample: Sample, model: str, metric: str) -> Scored:
    cases, probability = sample.cases, sample.scores[model].probability
    if probability is None:
        return undefined(NOT_PROBABILITIES), None
    kernel = scoring.brier if metric == "brier" else scoring.log_loss
    result = kernel(probability, cases.label, cases.weight)
    estimate = normal(result.value, standard_error(result.influence, cases.group), floor=0)
    clipped = np.count_nonzero(scoring.given_to_truth(probability, cases.label) < LOG_LOSS_CLIP)
    if metric == "log_loss" and clipped:
        rows = f"{clipped:,} of {len(cases):,} rows"
        estimate = estimate.noting(f"{rows} give the true class probability 0, clipped at {LOG_LOSS_CLIP}")
    return estimate, result


SCORERS: dict[str, Callable[[Sample, str, str], Scored]] = {
    "roc_auc": _of_ranking,
    "average_precision": _of_ranking,
    "brier": _of_probabilities,
    "log_loss": _of_probabilities,
}
