"""The user's own metrics, with intervals and paired differences from one bootstrap that all models share."""

import threading
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from inspect import signature
from math import isclose, isfinite, sqrt
from typing import Any

import numpy as np

from reportgen.errors import Refused, redacted
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.models.imported import import_function
from reportgen.results.records import Finding, Metric
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Floats, Ints, is_ones, is_stored_once
from reportgen.stats.intervals import Estimate, normal, normal_difference, undefined

DRAWS = 200
# With more rows or groups than this, a draw takes this many, and its spread is scaled to the full size.
MOST_DRAWN = 20_000
# Slices are measured on several threads, and the user's function may not expect that.
_one_call = threading.Lock()


def load_function(loaded: LoadedSpec, name: str) -> Callable[..., float]:
    def refusal(cause: str, fix: str) -> Refused:
        return Refused(loaded.origin.problem(("metrics", name), cause, fix))

    function: Callable[..., float] = import_function(
        loaded.origin, ("metrics", name), loaded.spec.metrics[name].function
    )
    is_weighted = loaded.spec.weight or loaded.spec.prevalence or loaded.spec.treated
    weights = {"sample_weight": None} if is_weighted else {}
    try:
        signature(function).bind(None, None, **weights)
    except TypeError as error:
        arguments = ", ".join(["truth", "predicted", *weights])
        raise refusal(f"it cannot be called as a metric: {error}", f"name a function of ({arguments})") from None
    return function


def without_replaced(records: Measured, names: Collection[str], within: str = "") -> Measured:
    """Less the built-in rows, of whole sets or of one slice, whose `names` the spec has taken for its own metrics."""
    return (
        each for each in records if not (isinstance(each, Metric) and each.metric in names and each.slice == within)
    )


def measure(study: Study) -> Measured:
    sampled = study.sampled
    for sample in sampled.samples.values():
        yield from sampled.as_from_sample(_of_sample(sampled, sample))


def of_slice(study: Study, part: Sample, column: str) -> Measured:
    """Nothing for a slice that has no rows in the sample."""
    if not (study.streams and study.functions):
        yield from _of_sample(study, part)
        return
    assert part.subset is not None
    sample = study.sampled.samples[part.name]
    rows = sample.rows_in_slice(column, part.subset.name)
    if len(rows):
        yield from study.sampled.as_from_sample(_of_sample(study.sampled, sample.of_rows(part.subset.name, rows)))


def _of_sample(study: Study, sample: Sample) -> Measured:
    for name, function in study.functions.items():
        metric = _OwnMetric(function, sample, study.truth_for_users(sample.cases))
        as_decisions = study.spec.metrics[name].input == "decisions"
        given = {
            model: study.predictions_for_users(sample, model, as_decisions=as_decisions) for model in sample.outputs
        }
        values = {model: metric.call(each, slice(None)) for model, each in given.items()}
        if study.whole is not None:
            values = {model: metric.unless_a_total(given[model], value) for model, value in values.items()}
        defined = {model: value for model, value in values.items() if isinstance(value, float)}
        draws = metric.draws({model: given[model] for model in defined})
        for model, value in values.items():
            if isinstance(value, float):
                yield sample.row(name, _with_spread(normal, value, draws[model]), model)
                continue
            yield sample.row(name, undefined(value), model)
            if sample.is_headline and model in sample.rankers and np.ptp(sample.cases.truth):
                text = f"The metric {name} has no value for {model}: {value}"
                yield Finding(level="error", code="metric_failed", text=text)
        for model, versus in sample.pairs(defined):
            gap = _with_spread(normal_difference, defined[model] - defined[versus], draws[model] - draws[versus])
            yield from sample.pair(name, gap, model, versus)


@dataclass(frozen=True)
class _OwnMetric:
    function: Callable[..., float]
    sample: Sample
    truth: Any

    def call(self, predicted: Any, rows: Ints | slice) -> float | str:
        """The value, or why there is none. The function gets copies, which it is free to alter."""
        weight = self.sample.cases.weight
        # A column of weights is passed even where it holds only ones, since the function may require it.
        has_no_weights = is_stored_once(weight) and is_ones(weight)
        weights = {} if has_no_weights else {"sample_weight": np.array(weight[rows])}
        try:
            with _one_call, warnings.catch_warnings(action="ignore"):
                value = float(self.function(np.array(self.truth[rows]), np.array(predicted[rows]), **weights))
        except (Exception, SystemExit) as error:
            return f"it raised {redacted(error)}"
        return value if isfinite(value) else f"it returned {value}"

    def unless_a_total(self, predicted: Any, value: float | str) -> float | str:
        """A sample's count or sum is not the table's. It shows itself by changing when every row is taken twice."""
        if isinstance(value, str):
            return value
        doubled = self.call(predicted, np.tile(np.arange(len(self.sample.cases)), 2))
        if isinstance(doubled, float) and not isclose(doubled, value, rel_tol=0.1, abs_tol=1e-9):
            return "it grows with the number of rows, and a table in parts gives it only a sample; make it a mean"
        return value

    def draws(self, given: dict[str, Any]) -> dict[str, Floats]:
        """Scaled so that their spread is the standard error. NaN where a draw has no value."""
        sample = self.sample
        outputs = (sample.outputs[model].reshape(len(sample.cases), -1) for model in sorted(given))
        unit = sample.units(lambda: [column for output in outputs for column in output.T])
        units = int(unit.max()) + 1
        drawn = min(units, MOST_DRAWN)
        draws = {model: np.full(DRAWS, np.nan) for model in given}
        for number, rows in enumerate(_resampled_rows(unit, drawn, sample.spec.seed)):
            for model, predicted in given.items():
                if isinstance(value := self.call(predicted, rows), float):
                    draws[model][number] = value * sqrt(drawn / units)
        return draws


def _resampled_rows(unit: Ints, drawn: int, seed: int) -> Iterator[Ints]:
    rng = np.random.default_rng([seed, 11])
    order = np.argsort(unit, kind="stable")
    sizes = np.bincount(unit)
    ends = np.cumsum(sizes)
    for _ in range(DRAWS):
        chosen = rng.integers(0, len(sizes), drawn)
        yield order[np.repeat(ends[chosen] - np.cumsum(sizes[chosen]), sizes[chosen]) + np.arange(sizes[chosen].sum())]


def _with_spread(interval: Callable[[float, float], Estimate], value: float, draws: Floats) -> Estimate:
    usable = draws[~np.isnan(draws)]
    if len(usable) < DRAWS / 2:
        return Estimate(value, note="no interval: most resamples have no value")
    estimate = interval(value, float(np.std(usable, ddof=1)))
    return estimate.approximate("some resamples have no value" if len(usable) < 0.95 * DRAWS else "")
