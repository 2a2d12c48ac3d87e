"""Where a regression's errors fall: along its predictions, and by size."""

import numpy as np

from reportgen.measure.curves import MOST_DOTS, as_drawn, series, some_rows
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.spread import Scored
from reportgen.measure.study import Study
from reportgen.results.records import Metric
from reportgen.stats.arrays import Floats, dot, sum_by
from reportgen.stats.bands import weighted_quantile
from reportgen.stats.disclosure import stands_apart
from reportgen.stats.intervals import Estimate, undefined
from reportgen.stats.merging import Range
from reportgen.tasks.regression.errors import rmse

TREND_BINS, HISTOGRAM_BINS = 10, 24


def of_model(study: Study, model: str) -> Measured:
    sample = study.headline
    yield from _curves(study.sampled.headline, model)
    yield from sample.all_of(
        lambda: [sample.row("calibration_slope", _slope(sample, model), model)], lambda: _halves(sample, model)
    )


def _curves(sample: Sample, model: str) -> Measured:
    cases, predicted = sample.cases, sample.outputs[model]
    residual, dots = cases.truth - predicted, some_rows(cases.weight, MOST_DOTS, sample.spec.seed)
    is_lone = stands_apart(cases.truth)
    dots = dots[~is_lone[dots]]
    yield series("observed", model, as_drawn(predicted[dots]), as_drawn(cases.truth[dots]))
    edges = np.quantile(predicted, np.linspace(0, 1, min(TREND_BINS, len(cases) // 10 + 1) + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    means = (sum_by(bins, each * cases.weight) / sum_by(bins, cases.weight) for each in (predicted, residual))
    yield series("residual_trend", model, *means)
    # Residuals that differ only by rounding leave no room for bins.
    low, high = Range.of(residual[~is_lone])
    mass, edges = np.histogram(
        residual,
        HISTOGRAM_BINS,
        (low, max(high, low + 1e-6 * (abs(low) or 1))),
        weights=cases.weight / cases.total,
    )
    edges = as_drawn(edges)
    yield series("residual_histogram", model, edges[:-1], mass, edges[1:])


def _slope(sample: Sample, model: str) -> Estimate:
    """Of the least-squares line from the predictions to the target."""
    centre, (lowest, highest) = sample.both(
        lambda: sample.average(lambda part: part.outputs[model]),
        lambda: sample.summed(lambda part: Range.of(part.outputs[model])),
    )
    if lowest == highest:
        return undefined("the predictions are constant")
    mean = sample.cases.mean(sample.cases.truth)

    def centred(part: Sample) -> tuple[Floats, Floats]:
        return part.outputs[model] - centre, part.cases.truth - mean

    def products(part: Sample) -> tuple[float, float]:
        x, y = centred(part)
        return dot(x * part.cases.weight, x), dot(x * part.cases.weight, y)

    squares, cross = sample.summed(products)
    slope = cross / squares

    def influence(part: Sample) -> Floats:
        x, y = centred(part)
        return part.cases.weight * x / squares * (y - slope * x)

    return sample.estimate(Scored(slope, influence))


def _halves(sample: Sample, model: str) -> list[Metric]:
    predicted, cases = sample.tallied(lambda part: part.outputs[model])
    median = weighted_quantile(predicted, cases.weight, 0.5)

    def row(variant: str) -> Metric:
        is_high = variant == "high predictions"
        half = sample.sliced(variant, lambda part: np.flatnonzero((part.outputs[model] > median) == is_high))
        return sample.row("rmse_in_half", half.estimate(rmse(half, model)), model, variant=variant)

    return sample.together(row, ["low predictions", "high predictions"] if (predicted > median).any() else [])
