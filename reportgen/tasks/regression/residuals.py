"""Where a regression's errors fall: along its predictions, and by size."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.measure.curves import MOST_DOTS, as_drawn, series, some_rows
from reportgen.measure.eval_set import Counted, EvalSet, Measured, Scored, Summed, of_headline
from reportgen.measure.study import Study
from reportgen.stats.arrays import Range, sum_by
from reportgen.stats.disclosure import stands_apart
from reportgen.stats.intervals import Estimate, LargestTerms, undefined
from reportgen.stats.quantiles import weighted_quantile
from reportgen.summary.counts import Count
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.regression.losses import errors_of, mean_loss, root_of

TREND_BINS, HISTOGRAM_BINS = 10, 24


HALVES = ("low predictions", "high predictions")


def declare_predictions(_: Study, eval_set: EvalSet) -> dict[str, Count]:
    return {model: Count(partial(ScoredRows.output, model=model)) for model in eval_set.rankers}


class _Totals(NamedTuple):
    # Of the centred prediction x and target y: x, y, x * x and x * y.
    products: Sums
    # For the rows up to the median prediction and for those above: their squared errors.
    halves: Sums
    terms: list[LargestTerms]


def declare_totals(_: Study, eval_set: EvalSet) -> Callable[[ScoredRows], dict[str, _Totals]]:
    counts = eval_set.counts(PREDICTIONS)
    centres = {model: each.mean(each.values) for model, each in counts.items()}
    medians = {model: weighted_quantile(each.values, each.weight, 0.5) for model, each in counts.items()}
    mean, size = eval_set.sizes.target_mean, eval_set.sizes.rows

    def totals_of(model: str, rows: ScoredRows) -> _Totals:
        x, y = rows.output(model) - centres[model], rows.cases.truth - mean
        is_high = rows.output(model) > medians[model]
        squares = np.square(errors_of(model, rows))
        return _Totals(
            Sums.of(rows, {"x": x, "y": y, "xx": x * x, "xy": x * y}),
            Sums.of(rows, {"squares": squares}, by=(is_high.view(np.uint8), 2)),
            [LargestTerms.of((squares * rows.cases.weight)[half], size) for half in (~is_high, is_high)],
        )

    return lambda rows: {model: totals_of(model, rows) for model in centres}


PREDICTIONS = Counted(declare_predictions, of_headline)
TOTALS = Summed(declare_totals, of_headline)


def of_model(study: Study, model: str) -> Measured:
    eval_set = study.headline
    totals = eval_set.totals(TOTALS)[model]
    yield from _curves(study.sample_of(eval_set), model)
    is_constant = eval_set.counts(PREDICTIONS)[model].is_constant
    slope = undefined("the predictions are constant") if is_constant else _slope(totals.products)
    yield eval_set.row("calibration_slope", slope, model)
    for half, variant in enumerate(HALVES if totals.halves.count(1) else ()):
        squares = totals.halves.mean("squares", half)
        tails = totals.terms[half].tails.times(1 / totals.halves.total(among=half).value)
        yield eval_set.row("rmse_in_half", root_of(mean_loss(squares, tails)).estimate, model, variant=variant)


def _curves(rows: ScoredRows, model: str) -> Measured:
    cases, predicted = rows.cases, rows.output(model)
    residual, dots = cases.truth - predicted, some_rows(cases.weight, MOST_DOTS, rows.spec.seed)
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


def _slope(products: Sums) -> Estimate:
    """Gives the slope of the least-squares line from the predictions to the target."""
    x, y, xx, xy = (products.total(name) / products.total() for name in ("x", "y", "xx", "xy"))
    return Scored.of((xy - x * y) / (xx - x * x)).estimate
