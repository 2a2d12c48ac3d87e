"""The user's own metrics, with intervals and paired differences from one bootstrap that all models share."""

import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from inspect import signature
from math import isfinite, sqrt
from typing import Any

import numpy as np

from reportgen.errors import Refused, redacted
from reportgen.measure.eval_set import EvalSet, Measured
from reportgen.measure.study import Study
from reportgen.models.imported import import_function
from reportgen.results.records import Finding, Metric
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Floats, Ints, is_ones, is_stored_once
from reportgen.stats.intervals import Estimate, normal, normal_difference, undefined
from reportgen.summary.rows import ScoredRows

DRAWS = 200
# With more rows or groups than this, a draw takes this many, and its spread is scaled to the full size.
MOST_DRAWN = 20_000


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
    for eval_set in study.eval_sets.values():
        yield from of_set(study, eval_set)


def of_set(study: Study, eval_set: EvalSet) -> Measured:
    """A spec with its own metrics has its tables held, so every row of the set or slice is in hand."""
    for name, function in study.functions.items():
        rows = study.rows_of(eval_set)
        metric = _OwnMetric(function, rows, study.truth_for_users(rows.cases))
        as_decisions = study.spec.metrics[name].input == "decisions"
        given = {
            model: study.predictions_for_users(eval_set, model, rows, as_decisions=as_decisions)
            for model in eval_set.models
        }
        values = {model: metric.call(each, slice(None)) for model, each in given.items()}
        defined = {model: value for model, value in values.items() if isinstance(value, float)}
        draws = metric.draws({model: given[model] for model in defined})
        for model, value in values.items():
            if isinstance(value, float):
                yield eval_set.row(name, _with_spread(normal, value, draws[model]), model)
                continue
            yield eval_set.row(name, undefined(value), model)
            if eval_set.is_headline and model in eval_set.rankers and np.ptp(rows.cases.truth):
                text = f"The metric {name} has no value for {model}: {value}"
                yield Finding(level="error", code="metric_failed", text=text)
        for model, versus in eval_set.pairs(defined):
            gap = _with_spread(normal_difference, defined[model] - defined[versus], draws[model] - draws[versus])
            yield from eval_set.pair(name, gap, model, versus)


@dataclass(frozen=True)
class _OwnMetric:
    function: Callable[..., float]
    rows: ScoredRows
    truth: Any

    def call(self, predicted: Any, rows: Ints | slice) -> float | str:
        """The value, or why there is none. The function gets copies, which it is free to alter."""
        weight = self.rows.cases.weight
        # A column of weights is passed even where it holds only ones, since the function may require it.
        has_no_weights = is_stored_once(weight) and is_ones(weight)
        weights = {} if has_no_weights else {"sample_weight": np.array(weight[rows])}
        try:
            with warnings.catch_warnings(action="ignore"):
                value = float(self.function(np.array(self.truth[rows]), np.array(predicted[rows]), **weights))
        except (Exception, SystemExit) as error:
            return f"it raised {redacted(error)}"
        return value if isfinite(value) else f"it returned {value}"

    def draws(self, given: dict[str, Any]) -> dict[str, Floats]:
        """Scaled so that their spread is the standard error. NaN where a draw has no value."""
        outputs = (self.rows.output(model).reshape(len(self.rows), -1) for model in sorted(given))
        unit = self.rows.shuffled(lambda: [column for output in outputs for column in output.T])
        units = int(unit.max()) + 1
        drawn = min(units, MOST_DRAWN)
        draws = {model: np.full(DRAWS, np.nan) for model in given}
        for number, rows in enumerate(_resampled_rows(unit, drawn, self.rows.spec.seed)):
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
