"""The metrics of a multiclass model's probabilities: AUC, Brier score and log loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.curves import curve
from reportgen.measure.sample import NOT_PROBABILITIES, Measured, Sample
from reportgen.measure.spread import Scored, by_row, centred
from reportgen.models.recipe import squared_loss
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, sum_by
from reportgen.stats.influence import Linearised
from reportgen.stats.intervals import Estimate, on_logit_scale, undefined
from reportgen.stats.ranking import Ranking
from reportgen.stats.tally import Tally

ENOUGH_OF_A_CLASS = 30
THIN_CLASS = f"under {ENOUGH_OF_A_CLASS} rows of a class"


def of_sample(sample: Sample) -> Measured:
    def score(metric: str, model: str) -> Scored | Estimate:
        if not sample.predictors[model].has_probabilities:
            return undefined(NOT_PROBABILITIES)
        return _auc(sample, model) if metric == "roc_auc" else _loss(sample, model, metric)

    metrics = ["roc_auc", "brier", "log_loss"]
    return sample.gathered(lambda metric: sample.compared(metric, partial(score, metric), sample.outputs), metrics)


def share_interval(value: float, se: float, rows: int) -> Estimate:
    """For a score in [0, 1] that rests on a class of this many rows."""
    return on_logit_scale(value, se, max(rows, 1)).approximate(THIN_CLASS if rows < ENOUGH_OF_A_CLASS else "")


def smallest_class(cases: Rows) -> int:
    rows = np.bincount(cases.classes, cases.sizes.rows if cases.sizes else None)
    return int(rows[rows > 0].min())


def _tally(sample: Sample, model: str, number: int, weight_of: Callable[[Sample], Floats]) -> tuple[Tally, Rows]:
    """One class against the rest."""

    def as_two_classes(part: Sample) -> Rows:
        return replace(part.cases, truth=(part.cases.classes == number) * 1.0, weight=weight_of(part))

    probability, cases = sample.tallied(lambda part: part.outputs[model][:, number], as_two_classes=as_two_classes)
    return Tally.of(Ranking.of(probability), cases.truth == 1, cases.weight, cases.sizes), cases


def _area(tally: Tally, cases: Rows) -> Scored:
    value, influence = tally.roc_auc()
    return Scored(value, by_row(cases, influence))


def _within_folds(sample: Sample, score: Callable[[Sample], Scored | None]) -> Scored | None:
    """Each fold has a model of its own, whose probabilities need not be on the others' scale."""
    if sample.cases.fold is None:
        return score(sample)

    def of_fold(rows: Bools) -> Linearised | None:
        fold = sample.of_rows("", np.flatnonzero(rows))
        scored = score(fold)
        return scored and Linearised(scored.value, scored.influence(fold))

    result = scoring.within_folds(sample.cases.fold, of_fold)
    return result and Scored(result.value, by_row(sample.cases, result.influence))


def _auc(sample: Sample, model: str) -> Scored | Estimate:
    scored = _within_folds(sample, partial(_hand_till, model))
    if scored is None:
        return undefined("one class")
    return scored._replace(interval=partial(share_interval, rows=smallest_class(sample.cases)))


def _hand_till(model: str, sample: Sample) -> Scored | None:
    """The mean AUC over ordered pairs of the classes that occur (Hand and Till 2001).

    Once every class has the same total weight, the AUC of one class against the rest is its mean over the pairs.
    """
    totals = sum_by(sample.cases.classes, sample.cases.weight)
    occurring = np.flatnonzero(totals).tolist()
    if len(occurring) < 2:
        return None

    def balanced(part: Sample) -> Floats:
        return part.cases.weight / totals[part.cases.classes]

    aucs = sample.together(lambda number: _area(*_tally(sample, model, number, balanced)), occurring)
    influence = sample.once(lambda part: reduce(np.add, (auc.influence(part) for auc in aucs)) / len(aucs))
    return Scored(float(np.mean([auc.value for auc in aucs])), centred(sample, influence, balanced))


def against_the_rest(sample: Sample, model: str, number: int) -> Measured:
    name = sample.target.names[number]

    def has_both(rows: Sample) -> bool:
        return 0 < rows.cases.count(rows.cases.classes == number) < rows.cases.size

    def tallied(rows: Sample) -> tuple[Tally, Rows]:
        return _tally(rows, model, number, lambda part: part.cases.weight)

    estimate = undefined("it needs rows in and out of the class")
    if has_both(sample):
        tally, cases = tallied(sample)
        if sample.is_headline:
            tp, fp = tally.at(slice(None))
            yield curve("class_roc", model, fp / fp[-1], tp / tp[-1], label=name)
        if sample.cases.fold is None:
            scored: Scored | None = _area(tally, cases)
        else:
            scored = _within_folds(sample, lambda fold: _area(*tallied(fold)) if has_both(fold) else None)
        if scored is not None:
            rows = cases.count(cases.truth == 1)
            estimate = sample.estimate(scored._replace(interval=partial(share_interval, rows=rows)))
    yield sample.row("roc_auc", estimate, model, of_class=name)


def _loss(sample: Sample, model: str, metric: str) -> Scored:
    def given(part: Sample) -> Floats:
        return part.outputs[model][np.arange(len(part.cases)), part.cases.classes]

    def losses(part: Sample) -> Floats:
        if metric == "brier":
            return squared_loss(part.outputs[model], part.cases.truth, False)
        loss: Floats = -np.log(given(part).clip(scoring.LOG_LOSS_CLIP))
        return loss

    def clipped_in(part: Sample) -> int:
        return scoring.clipped_rows(given(part).__getitem__, len(part.cases))

    scored, clipped = sample.both(
        lambda: sample.mean(losses), lambda: sample.summed(clipped_in) if metric == "log_loss" else 0
    )
    return scored._replace(interval=partial(scoring.loss_interval, clipped=clipped, rows=sample.cases.size))
