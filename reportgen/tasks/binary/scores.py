"""Metrics that need no threshold: AUC, Gini, KS, average precision, Brier score and log loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from reportgen.measure.sample import NOT_PROBABILITIES, Measured
from reportgen.measure.spread import Scored, by_row
from reportgen.models.scores import Scores
from reportgen.results.records import Metric
from reportgen.stats import scoring
from reportgen.stats.arrays import repeated
from reportgen.stats.intervals import (
    Estimate,
    hanley_mcneil,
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
UNLIKE = "decisions cannot be ranked against scores"


def measure(study: BinaryStudy) -> Measured:
    return study.on_each_set(of_sample)


def of_sample(sample: BinarySample) -> Measured:
    if sample.stream and sample.subset is None and sample.cases.day is not None:
        # A tally by day has too few bins for an AUC.
        sample = sample.with_tallies()
    return sample.gathered(partial(_of_metric, sample), filter(sample.wants, SCORERS))


def _of_metric(sample: BinarySample, metric: str) -> Measured:
    for row in sample.compared(metric, partial(SCORERS[metric], sample), sample.scores):
        if row.versus and _are_unlike(sample, row.model, row.versus):
            row = sample.row(metric, undefined(UNLIKE), row.model, row.versus)
        yield row
        if metric == "roc_auc":
            yield _gini(row)


def _are_unlike(sample: BinarySample, *models: str) -> bool:
    """Whether one gives decisions and the other scores. Decisions would trail even the scores that they came from."""
    gives = {sample.predictors[name].gives(sample.scores[name].ranking.last_cut) for name in models}
    return gives == {"decisions", "scores"}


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


def _scored(
    sample: BinarySample, model: str, result: Linearised | None, interval: Callable[[float, float], Estimate]
) -> Scored | Estimate:
    """From a metric of the ranking, which the rows may be too few for."""
    cases = sample.scores[model].cases
    if result is None:
        return undefined("no fold holds both classes") if cases.smaller_class else sample.missing_class
    if cases.smaller_class == 1 and model in sample.rankers:
        # The spread among one row's placings is zero, which would pass for certainty.
        no_spread = by_row(cases, repeated(0.0, len(cases)))
        return Scored(
            result.value, no_spread, lambda value, _: Estimate(value, note="no interval: a class has one row")
        )
    if not any(sample.pairs(sample.scores)):
        return interval(result.value, cases.standard_error(result.influence))
    return Scored(result.value, by_row(cases, result.influence), interval)


def _area(sample: BinarySample, model: str, metric: str) -> Scored | Estimate:
    cases = sample.cases
    kernel = Tally.roc_auc if metric == "roc_auc" else Tally.average_precision
    condensed = cases.independent and cases.fold is None and not any(sample.pairs(sample.scores))

    def score(part: Scores) -> Linearised | None:
        defined = part.cases.smaller_class if metric == "roc_auc" else part.cases.positives
        return kernel(part.tally.merged, condensed) if defined else None

    def interval(value: float, se: float) -> Estimate:
        if metric == "roc_auc" and cases.smaller_class < FEW_OF_A_CLASS and model in sample.rankers:
            se = max(se, hanley_mcneil(value, cases.positives, cases.negatives))
        estimate = on_logit_scale(value, se, cases.smaller_class or cases.positives)
        is_untested = metric == "roc_auc" and value > HIGHEST_TESTED_AUC
        return estimate.approximate(f"AUC above {HIGHEST_TESTED_AUC}" if is_untested else "")

    return _scored(sample, model, _linearised(sample, model, score), interval)


def _ks(sample: BinarySample, model: str) -> Scored | Estimate:
    cases = sample.cases

    def interval(value: float, se: float) -> Estimate:
        if model not in sample.rankers:
            return Estimate(value, value, value, 0.0)
        estimate = on_logit_scale(value, se, cases.smaller_class)
        assert estimate.low is not None
        # The widest of many gaps is too wide by luck, by an amount that falls as the power 2/3 of the rows.
        folds = 1 if cases.fold is None else int(cases.fold.max()) + 1
        size = cases.positives * cases.negatives / cases.size / folds
        return replace(estimate, low=max(estimate.low - KS_LUCK * size ** (-2 / 3), 0.0))

    result = _linearised(sample, model, lambda part: part.tally.merged.ks() if part.cases.smaller_class else None)
    return _scored(sample, model, result, interval)


def _of_probabilities(sample: BinarySample, model: str, metric: str) -> Scored | Estimate:
    if sample.scores[model].probability is None:
        return undefined(NOT_PROBABILITIES)
    kernel = scoring.squared_errors if metric == "brier" else scoring.log_losses

    def clipped_in(part: BinarySample) -> int:
        probability, label = part.probability(model), part.cases.label
        return scoring.clipped_rows(lambda rows: scoring.given_to_truth(probability[rows], label[rows]), len(label))

    scored, clipped = sample.both(
        lambda: sample.mean(lambda part: kernel(part.probability(model), part.cases.label)),
        lambda: sample.summed(clipped_in) if metric == "log_loss" else 0,
    )
    return scored._replace(interval=partial(scoring.loss_interval, clipped=clipped, rows=sample.cases.size))


SCORERS: dict[str, Callable[[BinarySample, str], Scored | Estimate]] = {
    "roc_auc": partial(_area, metric="roc_auc"),
    "ks": _ks,
    "average_precision": partial(_area, metric="average_precision"),
    "brier": partial(_of_probabilities, metric="brier"),
    "log_loss": partial(_of_probabilities, metric="log_loss"),
}
