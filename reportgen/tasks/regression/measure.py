"""The measures of a regression: sizes of error, what they cost, and where they fall."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.measure.sample import Measured, Sample
from reportgen.measure.spread import Scored
from reportgen.numerals import plain
from reportgen.results.records import Metric
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate, on_log_scale, undefined
from reportgen.stats.merging import Range
from reportgen.tasks.regression import residuals
from reportgen.tasks.regression.errors import errors_of, mean_loss, rmse
from reportgen.tasks.regression.shifts import RegressionSample, costs_of, pinball_losses
from reportgen.tasks.regression.study import RegressionStudy

# A value for each row of any part.
OfPart = Callable[[Any], Floats]


def measure(study: RegressionStudy) -> Measured:
    return study.headline.all_of(
        lambda: study.on_each_set(partial(_of_set, study)),
        lambda: study.headline.gathered(partial(residuals.of_model, study), study.rankers),
    )


def _of_set(study: RegressionStudy, sample: RegressionSample) -> Measured:
    has_shifts = sample.is_headline and study.spec.has_money
    return sample.all_of(
        lambda: of_sample(sample),
        lambda: sample.gathered(partial(_shift, study, sample), sample.outputs if has_shifts else ()),
    )


def of_sample(sample: RegressionSample) -> Measured:
    cases = sample.cases
    yield sample.row("target_mean", cases.mean(cases.truth))
    yield from sample.all_of(
        lambda: sample.gathered(
            lambda metric: sample.compared(metric, partial(SCORERS[metric], sample), sample.outputs), SCORERS
        ),
        lambda: sample.together(partial(_mean_error, sample), sample.outputs),
        lambda: _quantiles(sample),
        lambda: _money(sample) if sample.spec.has_money else (),
    )


def _mean_error(sample: Sample, model: str) -> Metric:
    return sample.row("mean_error", sample.estimate(sample.mean(partial(errors_of, model))), model)


def _quantiles(sample: Sample) -> Measured:
    """The pinball loss. Only models of the same quantile are compared, and a baseline takes that of them all."""
    stated = {model: sample.predictors[model].options.quantile or sample.spec.quantile for model in sample.outputs}
    by_quantile: dict[float, list[str]] = {}
    for model, quantile in stated.items():
        by_quantile.setdefault(quantile or 0.5, []).append(model)

    def coverage(model: str) -> Metric:
        return sample.row("quantile_coverage", sample.share(lambda part: errors_of(model, part) >= 0), model)

    def pinball(model: str) -> Scored:
        quantile = stated[model] or 0.5
        scored = mean_loss(sample, lambda part: pinball_losses(errors_of(model, part), quantile))
        note = f"at the quantile {quantile:g}"
        return scored._replace(interval=lambda value, se: scored.interval(value, se).noting(note))

    return sample.all_of(
        lambda: sample.together(coverage, filter(stated.get, stated)),
        lambda: sample.gathered(partial(sample.compared, "pinball_loss", pinball), by_quantile.values()),
    )


def _mae(sample: Sample, model: str) -> Scored:
    return mean_loss(sample, lambda part: np.abs(errors_of(model, part)))


def _targets(sample: Sample) -> tuple[Range, int]:
    """Their range, and how many are 0."""
    return sample.summed(lambda part: (Range.of(part.cases.truth), int(np.count_nonzero(part.cases.truth == 0))))


def _mape(sample: Sample, model: str) -> Scored | Estimate:
    (lowest, highest), zeros = _targets(sample)
    if zeros:
        return undefined(f"the target is 0 in {plain(zeros)} of {plain(sample.cases.size)} rows")
    if lowest < 0 < highest:
        return undefined("the target takes both signs")
    return mean_loss(sample, lambda part: np.abs(errors_of(model, part) / part.cases.truth))


def _ratio(sample: Sample, losses_of: OfPart, sizes_of: OfPart) -> Scored | None:
    """The mean loss over the mean size, unless that is 0."""
    means, tails = sample.both(
        lambda: sample.together(sample.mean, [losses_of, sizes_of]), lambda: sample.tails(losses_of)
    )
    loss, size = means
    if not size.value:
        return None
    ratio = loss.value / size.value
    return Scored(
        ratio,
        lambda part: (loss.influence(part) - ratio * size.influence(part)) / size.value,
        lambda value, se: tails.times(1 / size.value).widen(on_log_scale(value, se)),
    )


def _wape(sample: Sample, model: str) -> Scored | Estimate:
    """sum(|error|) / sum(|target|)."""
    ratio = _ratio(sample, lambda part: np.abs(errors_of(model, part)), lambda part: np.abs(part.cases.truth))
    return ratio or undefined("the target is 0 in every row")


def _r2(sample: Sample, model: str) -> Scored | Estimate:
    mean = sample.cases.mean(sample.cases.truth)
    left = _ratio(
        sample, lambda part: np.square(errors_of(model, part)), lambda part: np.square(part.cases.truth - mean)
    )
    if left is None:
        return undefined("the target is constant")

    def interval(value: float, se: float) -> Estimate:
        unexplained = left.interval(left.value, se)
        assert unexplained.low is not None
        assert unexplained.high is not None
        return replace(unexplained, value=value, low=1 - unexplained.high, high=1 - unexplained.low)

    return Scored(1 - left.value, lambda part: -left.influence(part), interval)


SCORERS: dict[str, Callable[[Sample, str], Scored | Estimate]] = {
    "rmse": rmse,
    "mae": _mae,
    "mape": _mape,
    "wape": _wape,
    "r2": _r2,
}


def _costs(model: str, part: RegressionSample, *, is_shifted: bool) -> Floats:
    error = errors_of(model, part)
    return costs_of(part.cases, error + part.shifts[model] if is_shifted else error)


def _money(sample: RegressionSample) -> Measured:
    cases = sample.cases
    for outcome, cost in cases.cost.items():
        yield sample.row(f"cost_{outcome}", cases.mean(cost))
    yield from sample.gathered(partial(_cost_and_profit, sample), ["", "_shifted"])


def _cost_and_profit(sample: RegressionSample, suffix: str) -> Measured:
    models = list(sample.outputs)
    scored = sample.together(lambda model: mean_loss(sample, partial(_costs, model, is_shifted=bool(suffix))), models)
    costs = dict(zip(models, scored, strict=True))
    population = sample.population

    def profit(model: str) -> Scored:
        cost = costs[model]
        return Scored(
            cost.value * -population,
            lambda part: cost.influence(part) * -population,
            lambda _, se: cost.interval(cost.value, se / population).times(-population),
        )

    return sample.all_of(
        lambda: sample.compared(f"average_cost{suffix}", costs.__getitem__, models),
        lambda: sample.compared(f"profit{suffix}", profit, models),
    )


def _shift(study: RegressionStudy, sample: RegressionSample, model: str) -> Measured:
    shift = study.shift(model)
    if shift is None:
        return
    population = sample.population

    def saved(part: RegressionSample) -> Floats:
        return (_costs(model, part, is_shifted=False) - _costs(model, part, is_shifted=True)) * population

    note = "chosen on dev" if study.shifts_on_dev(model) else "from all rows; the money is from held-out folds"
    if sample.predictors[model].options.shift is not None:
        note = "set in the spec"
    yield sample.row("cheapest_shift", Estimate(shift, note=note), model)
    yield sample.row("gain_from_shift", sample.estimate(sample.mean(saved)), model)
