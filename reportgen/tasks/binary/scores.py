"""Metrics that need no threshold: AUC, Gini, KS, average precision, Brier score and log loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from reportgen.measure.sample import NOT_PROBABILITIES, Measured, Scored
from reportgen.models.scores import Scores
from reportgen.results.records import Metric
from reportgen.stats import scoring
from reportgen.stats.intervals import (
    Estimate,
    hanley_mcneil,
    normal,
    on_logit_scale,
    undefined,
)
from reportgen.stats.scoring import Linearised
from reportgen.stats.tally import Tally
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy

HIGHEST_TESTED_AUC = 0.95
# With fewer rows of a class than this, DeLong's variance is often far too small by luck.
FEW_OF_A_CLASS = 10
# Found by simulation: see `benchmarks/rules.py`.
KS_LUCK = 0.5


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        yield from of_sample(sample)


def of_sample(sample: BinarySample) -> Measured:
    for metric in filter(sample.wants, SCORERS):
        estimates = sample.each(partial(SCORERS[metric], sample), sample.scores)
        for row in sample.compared(metric, dict(zip(sample.scores, estimates, strict=True))):
            yield row
            if isinstance(row, Metric) and metric == "roc_auc":
                yield _gini(row)
        del estimates


def _gini(auc: Metric) -> Metric:
    """Gini = 2 * AUC - 1, so a difference of two is twice that of their AUCs."""
    offset = 0 if auc.versus else 1
    numbers = {name: getattr(auc, name) for name in ("value", "low", "high")}
    doubled = {name: 2 * number - offset for name, number in numbers.items() if number is not None}
    return auc.model_copy(update=doubled | {"metric": "gini", "se": auc.se and 2 * auc.se})


def _linearised(sample: BinarySample, model: str, kernel: Callable[[Scores], Linearised | None]) -> Linearised | None:
    cases = sample.cases
    scores = sample.scores[model]
    if cases.fold is None:
        return kernel(scores)
    # Each fold has a model of its own, whose scores need not be on the others' scale.
    return scoring.within_folds(cases.fold, lambda rows: kernel(Scores(scores.values[rows], None, cases.rows(rows))))


def _without_interval(sample: BinarySample, model: str, result: Linearised | None) -> Scored | None:
    """What stands for a metric of the ranking where the rows are too few for it."""
    cases = sample.cases
    if result is None:
        return undefined("no fold holds both classes") if cases.smaller_class else sample.missing_class, None
    if cases.smaller_class == 1 and model in sample.rankers:
        # The spread among one row's placings is zero, which would pass for certainty.
        estimate = Estimate(result.value, note="no interval: a class has one row")
        return estimate, result._replace(influence=0 * result.influence)
    return None


def _area(sample: BinarySample, model: str, metric: str) -> Scored:
    cases = sample.cases
    kernel = Tally.roc_auc if metric == "roc_auc" else Tally.average_precision
    condensed = cases.independent and cases.fold is None and not any(sample.pairs(sample.scores))

    def score(part: Scores) -> Linearised | None:
        defined = part.cases.smaller_class if metric == "roc_auc" else part.cases.positives
        return kernel(part.tally.merged, condensed) if defined else None

    result = _linearised(sample, model, score)
    if scored := _without_interval(sample, model, result):
        return scored
    assert result is not None
    se = cases.standard_error(result.influence)
    if metric == "roc_auc" and cases.smaller_class < FEW_OF_A_CLASS and model in sample.rankers:
        se = max(se, hanley_mcneil(result.value, cases.positives, len(cases) - cases.positives))
    estimate = on_logit_scale(result.value, se, cases.smaller_class or cases.positives)
    if metric == "roc_auc" and result.value > HIGHEST_TESTED_AUC:
        estimate = estimate.approximate(f"AUC above {HIGHEST_TESTED_AUC}")
    return estimate, result


def _ks(sample: BinarySample, model: str) -> Scored:
    cases = sample.cases
    result = _linearised(sample, model, lambda part: part.tally.merged.ks() if part.cases.smaller_class else None)
    if scored := _without_interval(sample, model, result):
        return scored
    assert result is not None
    if model not in sample.rankers:
        return Estimate(result.value, result.value, result.value, 0.0), result
    estimate = on_logit_scale(result.value, cases.standard_error(result.influence), cases.smaller_class)
    assert estimate.low is not None
    # The widest of many gaps is too wide by luck, by an amount that falls as the power 2/3 of the rows.
    folds = 1 if cases.fold is None else int(cases.fold.max()) + 1
    size = cases.positives * (len(cases) - cases.positives) / len(cases) / folds
    return replace(estimate, low=max(estimate.low - KS_LUCK * size ** (-2 / 3), 0.0)), result


def _of_probabilities(sample: BinarySample, model: str, metric: str) -> Scored:
    cases, probability = sample.cases, sample.scores[model].probability
    if probability is None:
        return undefined(NOT_PROBABILITIES), None
    kernel = scoring.brier if metric == "brier" else scoring.log_loss
    result = kernel(probability, cases.label, cases.weight)
    estimate = normal(result.value, cases.standard_error(result.influence), floor=0)
    if metric == "log_loss":
        note = scoring.clipping_note(
            lambda rows: scoring.given_to_truth(probability[rows], cases.label[rows]), len(cases)
        )
        estimate = estimate.marked("clipped", note) if note else estimate
    return estimate, result


SCORERS: dict[str, Callable[[BinarySample, str], Scored]] = {
    "roc_auc": partial(_area, metric="roc_auc"),
    "ks": _ks,
    "average_precision": partial(_area, metric="average_precision"),
    "brier": partial(_of_probabilities, metric="brier"),
    "log_loss": partial(_of_probabilities, metric="log_loss"),
}
