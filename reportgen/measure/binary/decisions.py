"""What each model's decisions come to: counts, rates and money, with and without the budget."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from reportgen.measure.binary.study import BinarySample, BinaryStudy
from reportgen.measure.study import Measured
from reportgen.results.catalogue import APPROXIMATE, METRICS, SAME_DECISIONS
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.budget import Margin
from reportgen.stats.intervals import (
    Estimate,
    mcnemar,
    percentile,
    percentile_difference,
    undefined,
)
from reportgen.stats.resample import Outcomes, Resampler

ENOUGH_IN_A_CELL = 10
# A few huge amounts make up the variance when the squared amounts are worth fewer equal rows than this.
ENOUGH_AMOUNTS = 10

WITHIN_BUDGET = ("profit", "gain", "gain_per_case", "share", "precision", "recall")
UNDEFINED = {
    "precision": "no row is acted on",
    "recall": "no positive rows",
    "specificity": "no negative rows",
    "f1": "no positive rows, and no row is acted on",
    "mcc": "one class or one decision",
}


@dataclass(frozen=True)
class _Resampled:
    """One way of acting on a set. Each array holds a metric's observed value, then its draws."""

    acted: Floats
    outcomes: Outcomes
    metrics: dict[str, Floats]
    caveat: str


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        resampler = _resampler(sample)
        free = {
            model: _resample(sample, resampler, model, eligible * 1.0, None, _sides(sample, model))
            for model, eligible in sample.eligible.items()
        }
        for model, resampled in free.items():
            yield from _at_threshold(sample, model, resampled)
        yield from _pairs(sample, free, {name: name for name in METRICS})
        if study.budget is not None:
            yield from _with_budget(sample, resampler, study.budget.limit)


def _resampler(sample: BinarySample) -> Resampler:
    cases = sample.cases

    def typical(positive: bool) -> tuple[float, float]:
        gain = cases.regrets[1] if positive else -cases.regrets[0]
        return gain, cases.typical(cases.cost["fn" if positive else "tn"], positive=positive)

    return Resampler(
        cases.label,
        cases.weight,
        cases.gain,
        cases.idle_cost,
        cases.group,
        sample.unit,
        (typical(True), typical(False)),
        sample.study.spec.seed,
        cases.fixed_shares,
    )


def _sides(sample: BinarySample, model: str) -> set[bool]:
    """Which of acting (True) and leaving alone (False) the model's threshold can do to a new row."""
    policy = sample.study.policies[model]
    if np.isinf(policy.threshold) and policy.rule != "cross_fitted":
        return {bool(policy.threshold < 0)}
    return {True, False}


def _resample(
    sample: BinarySample, resampler: Resampler, model: str, acted: Floats, margin: Margin | None, sides: set[bool]
) -> _Resampled:
    outcomes = resampler.outcomes(acted, model, margin, sides=sides)
    tp, fp, fn, tn, gain, idle_cost = outcomes
    total, scale = sample.cases.total, sample.scale
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = {
            "accuracy": (tp + tn) / total,
            "error_rate": (fp + fn) / total,
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "share": (tp + fp) / total,
            "average_cost": (idle_cost - gain) / total,
            "profit": (gain - idle_cost) * scale,
            "gain": gain * scale,
            "gain_per_case": gain / total,
        }
    return _Resampled(acted, outcomes, metrics, _caveat(sample, model, acted, sides))


def _caveat(sample: BinarySample, model: str, acted: Floats, sides: set[bool]) -> str:
    cases = sample.cases
    sizes = [(acted if acts else 1 - acted)[rows].sum() for acts in sides for rows in (cases.label, ~cases.label)]
    if min(sizes) < ENOUGH_IN_A_CELL:
        return f"{APPROXIMATE}: under {ENOUGH_IN_A_CELL} rows in a confusion cell"
    squares = np.square(sample.gains * acted)
    if squares.any() and squares.sum() ** 2 < ENOUGH_AMOUNTS * np.square(squares).sum():
        return f"{APPROXIMATE}: a few large amounts or weights dominate"
    if sample.study.policies[model].rule == "cross_fitted" and sample is sample.study.headline:
        return f"{APPROXIMATE}: the threshold is cross-fitted"
    return ""


def _estimate(resampled: _Resampled, metric: str) -> Estimate:
    value, draws = resampled.metrics[metric][0], resampled.metrics[metric][1:]
    if np.isnan(value):
        return undefined(UNDEFINED[metric])
    estimate = percentile(float(value), draws[~np.isnan(draws)])
    if estimate.se is not None and estimate.se < 1e-13 * max(1, abs(value)):
        return Estimate(float(value), float(value), float(value), 0.0)
    return estimate.noting(resampled.caveat)


def _at_threshold(sample: BinarySample, model: str, resampled: _Resampled) -> Measured:
    cases, acted, policy = sample.cases, resampled.acted, sample.study.policies[model]
    note = "from all rows; counts and money are from held-out folds" if policy.rule == "cross_fitted" else ""
    yield sample.threshold_row("threshold", model, policy.threshold, note)
    for cell in ("tp", "fp", "fn", "tn"):
        yield sample.row(cell, float(getattr(resampled.outcomes, cell)[0]), model)
    right = (acted == cases.label) * 1.0
    # Each proportion: what counts as a hit, and among which rows.
    proportions: dict[str, tuple[Floats, Floats | Bools | float]] = {
        "accuracy": (right, 1.0),
        "error_rate": (1 - right, 1.0),
        "precision": (right, acted),
        "recall": (right, cases.label),
        "specificity": (right, ~cases.label),
        "share": (acted, 1.0),
    }
    for metric in resampled.metrics:
        estimate = _estimate(resampled, metric)
        if metric in proportions and estimate.se:
            hit, among = proportions[metric]
            estimate = cases.proportion(hit, among)
        yield sample.row(metric, estimate, model)


def _with_budget(sample: BinarySample, resampler: Resampler, limit: float) -> Measured:
    within: dict[str, _Resampled] = {}
    spent: dict[str, _Resampled] = {}
    for model, scores in sample.scores.items():
        for runs, eligible, sides in (
            (within, sample.eligible[model], _sides(sample, model)),
            (spent, None, {True}),
        ):
            queue = sample.queue(scores, eligible)
            margin = queue.margin(limit) if limit else None
            possible = {False} if not limit else sides if margin is None else sides | {False}
            runs[model] = _resample(sample, resampler, model, queue.acted(limit), margin, possible)
        for metric in WITHIN_BUDGET:
            yield sample.row(f"{metric}_within_budget", _estimate(within[model], metric), model)
        yield sample.row("profit_at_budget", _estimate(spent[model], "profit"), model)
    yield from _pairs(sample, within, {metric: f"{metric}_within_budget" for metric in WITHIN_BUDGET})
    yield from _pairs(sample, spent, {"profit": "profit_at_budget"})


def _pairs(sample: BinarySample, runs: dict[str, _Resampled], names: dict[str, str]) -> Measured:
    """`names` maps the metrics to compare to their names in the table."""
    cases = sample.cases
    equal_rows = cases.plain
    for (model, first), (versus, second) in combinations(runs.items(), 2) if sample.held_out else ():
        note = SAME_DECISIONS if np.array_equal(first.acted, second.acted) else first.caveat or second.caveat
        differences = {metric: first.metrics[metric] - second.metrics[metric] for metric in first.metrics}
        # Doing nothing costs both models the same, so these differ exactly as the gains do.
        differences |= {"profit": differences["gain"], "average_cost": -differences["gain_per_case"]}
        for metric, draws in differences.items():
            if metric not in names or metric == "share":
                continue
            if np.isnan(draws[0]):
                yield from sample.pair(names[metric], undefined(UNDEFINED[metric]), model, versus)
                continue
            tied = abs(draws[0]) <= 1e-12 * np.nanmax(np.abs(draws))
            estimate = percentile_difference(0.0 if tied else float(draws[0]), draws[1:][~np.isnan(draws[1:])])
            if metric in ("accuracy", "error_rate") and equal_rows:
                right, also_right = first.acted == cases.label, second.acted == cases.label
                p = mcnemar(int((right & ~also_right).sum()), int((also_right & ~right).sum()))
                estimate = replace(estimate, p=p)
            yield from sample.pair(names[metric], estimate.noting(note), model, versus)
