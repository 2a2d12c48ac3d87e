"""The measures of a regression: sizes of error, what they cost, and where they fall."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.curves import MOST_DOTS, as_drawn, series, some_rows
from reportgen.measure.sample import Measured, Sample, Scored
from reportgen.numerals import plain
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats, sum_by
from reportgen.stats.bands import weighted_quantile
from reportgen.stats.intervals import Estimate, normal, on_log_scale, undefined
from reportgen.stats.scoring import Linearised
from reportgen.stats.tails import Tails
from reportgen.tasks.regression.shifts import RegressionSample, costs_of, pinball_losses
from reportgen.tasks.regression.study import RegressionStudy

TREND_BINS, HISTOGRAM_BINS = 10, 24


def measure(study: RegressionStudy) -> Measured:
    for sample in study.samples.values():
        assert isinstance(sample, RegressionSample)
        yield from of_sample(sample)
        if sample.is_headline and study.spec.has_money:
            yield from _shifts(study, sample)
    for model in study.rankers:
        yield from _residuals(study.headline, model)


def of_sample(sample: RegressionSample) -> Measured:
    cases = sample.cases
    errors: dict[str, Floats] = {model: output - cases.truth for model, output in sample.outputs.items()}
    yield sample.row("target_mean", cases.mean(cases.truth))
    for metric, score in SCORERS.items():
        yield from sample.compared(metric, {model: score(cases, error) for model, error in errors.items()})
    for model, error in errors.items():
        bias = scoring.mean(error, cases.weight)
        yield sample.row("mean_error", normal(bias.value, cases.standard_error(bias.influence)), model)
    yield from _quantiles(sample, errors)
    if sample.spec.has_money:
        yield from _money(sample, errors)


def _quantiles(sample: Sample, errors: dict[str, Floats]) -> Measured:
    """The pinball loss. Only models of the same quantile are compared, and a baseline takes that of them all."""
    cases = sample.cases
    by_quantile: dict[float, dict[str, Scored]] = {}
    for model, error in errors.items():
        stated = sample.predictors[model].options.quantile or sample.spec.quantile
        quantile = stated or 0.5
        estimate, result = mean_loss(cases, pinball_losses(error, quantile))
        by_quantile.setdefault(quantile, {})[model] = estimate.noting(f"at the quantile {quantile:g}"), result
        if stated:
            yield sample.row("quantile_coverage", cases.proportion(error >= 0), model)
    for scored in by_quantile.values():
        yield from sample.compared("pinball_loss", scored)


def mean_loss(cases: Rows, losses: Floats) -> tuple[Estimate, Linearised]:
    result = scoring.mean(losses, cases.weight)
    estimate = on_log_scale(result.value, cases.standard_error(result.influence))
    return Tails.of(losses * cases.weight / cases.total).widen(estimate), result


def _rmse(cases: Rows, error: Floats) -> Scored:
    squared, result = mean_loss(cases, np.square(error))
    assert squared.low is not None
    assert squared.high is not None
    root = sqrt(result.value)
    influence = result.influence / (2 * root or 1)
    estimate = replace(squared, value=root, low=sqrt(squared.low), high=sqrt(squared.high))
    return replace(estimate, se=cases.standard_error(influence)), Linearised(root, influence)


def _mae(cases: Rows, error: Floats) -> Scored:
    return mean_loss(cases, np.abs(error))


def _mape(cases: Rows, error: Floats) -> Scored:
    if zeros := int(np.count_nonzero(cases.truth == 0)):
        return undefined(f"the target is 0 in {plain(zeros)} of {plain(len(cases))} rows"), None
    if cases.truth.min() < 0 < cases.truth.max():
        return undefined("the target takes both signs"), None
    return mean_loss(cases, np.abs(error / cases.truth))


def _wape(cases: Rows, error: Floats) -> Scored:
    """sum(|error|) / sum(|target|)."""
    if not cases.truth.any():
        return undefined("the target is 0 in every row"), None
    missed = scoring.mean(np.abs(error), cases.weight)
    size = scoring.mean(np.abs(cases.truth), cases.weight)
    ratio = missed.value / size.value
    influence = (missed.influence - ratio * size.influence) / size.value
    tails = Tails.of(np.abs(error) * cases.weight / cases.total).times(1 / size.value)
    return tails.widen(on_log_scale(ratio, cases.standard_error(influence))), Linearised(ratio, influence)


def _r2(cases: Rows, error: Floats) -> Scored:
    if not np.ptp(cases.truth):
        return undefined("the target is constant"), None
    left = scoring.mean(np.square(error), cases.weight)
    spread = scoring.mean(np.square(cases.truth - cases.mean(cases.truth)), cases.weight)
    ratio = left.value / spread.value
    influence = (left.influence - ratio * spread.influence) / spread.value
    tails = Tails.of(np.square(error) * cases.weight / cases.total).times(1 / spread.value)
    unexplained = tails.widen(on_log_scale(ratio, cases.standard_error(influence)))
    assert unexplained.low is not None
    assert unexplained.high is not None
    estimate = replace(unexplained, value=1 - ratio, low=1 - unexplained.high, high=1 - unexplained.low)
    return estimate, Linearised(1 - ratio, -influence)


SCORERS: dict[str, Callable[[Rows, Floats], Scored]] = {
    "rmse": _rmse,
    "mae": _mae,
    "mape": _mape,
    "wape": _wape,
    "r2": _r2,
}


def _money(sample: RegressionSample, errors: dict[str, Floats]) -> Measured:
    cases = sample.cases
    for outcome, cost in cases.cost.items():
        yield sample.row(f"cost_{outcome}", cases.mean(cost))
    shifted = {model: error + sample.shifts[model] for model, error in errors.items()}
    factor = -sample.population
    for suffix, by_model in (("", errors), ("_shifted", shifted)):
        costs = {model: mean_loss(cases, costs_of(cases, error)) for model, error in by_model.items()}
        profits = {
            model: (estimate.times(factor), Linearised(result.value * factor, result.influence * factor))
            for model, (estimate, result) in costs.items()
        }
        yield from sample.compared(f"average_cost{suffix}", costs)
        yield from sample.compared(f"profit{suffix}", profits)


def _shifts(study: RegressionStudy, sample: RegressionSample) -> Measured:
    cases = sample.cases
    for model, output in sample.outputs.items():
        shift = study.shift(model)
        if shift is None:
            continue
        error = output - cases.truth
        saved = costs_of(cases, error) - costs_of(cases, error + sample.shifts[model])
        saving = scoring.mean(saved * sample.population, cases.weight)
        note = "chosen on dev" if study.shifts_on_dev(model) else "from all rows; the money is from held-out folds"
        if sample.predictors[model].options.shift is not None:
            note = "set in the spec"
        yield sample.row("cheapest_shift", Estimate(shift, note=note), model)
        yield sample.row("gain_from_shift", normal(saving.value, cases.standard_error(saving.influence)), model)


def _residuals(sample: Sample, model: str) -> Measured:
    cases, predicted = sample.cases, sample.outputs[model]
    residual, dots = cases.truth - predicted, some_rows(cases.weight, MOST_DOTS, sample.spec.seed)
    yield series("observed", model, as_drawn(predicted[dots]), as_drawn(cases.truth[dots]))
    edges = np.quantile(predicted, np.linspace(0, 1, min(TREND_BINS, len(cases) // 10 + 1) + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    means = (sum_by(bins, each * cases.weight) / sum_by(bins, cases.weight) for each in (predicted, residual))
    yield series("residual_trend", model, *means)
    # Residuals that differ only by rounding leave no room for bins.
    low = residual.min()
    mass, edges = np.histogram(
        residual,
        HISTOGRAM_BINS,
        (low, max(residual.max(), low + 1e-6 * (abs(low) or 1))),
        weights=cases.weight / cases.total,
    )
    edges = as_drawn(edges)
    yield series("residual_histogram", model, edges[:-1], mass, edges[1:])

    centred, slope = predicted - cases.mean(predicted), undefined("the predictions are constant")
    if np.ptp(predicted):
        leverage = cases.weight * centred / (cases.weight * centred**2).sum()
        value = float((leverage * cases.truth).sum())
        left = cases.truth - cases.mean(cases.truth) - value * centred
        slope = normal(value, cases.standard_error(leverage * left))
    yield sample.row("calibration_slope", slope, model)
    high = predicted > weighted_quantile(predicted, cases.weight, 0.5)
    for variant, rows in (("low predictions", ~high), ("high predictions", high)) if high.any() else ():
        yield sample.row("rmse_in_half", _rmse(cases.rows(rows), residual[rows])[0], model, variant=variant)
