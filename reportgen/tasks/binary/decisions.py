"""What each model's decisions come to: counts, rates and money, with and without the budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from reportgen.measure.sample import Measured
from reportgen.stats.arrays import Bools, Floats, blocks, is_level, is_ones
from reportgen.stats.budget import Acted
from reportgen.stats.intervals import (
    Estimate,
    for_few_units,
    mcnemar,
    percentile,
    percentile_difference,
    undefined,
    undefined_by,
)
from reportgen.stats.resample import Outcomes, Plan
from reportgen.stats.tails import Tails, studentised
from reportgen.tasks.binary import plans
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.tasks.binary.threshold_rows import threshold_rows

ENOUGH_IN_A_CELL = 10
CELLS = ("tp", "fp", "fn", "tn")
WITHIN_BUDGET = (
    "profit",
    "gain",
    "gain_per_case",
    "share",
    "precision",
    "recall",
    "specificity",
    "false_positive_rate",
    "error_rate",
)
OVER_DOING_NOTHING = ("gain", "gain_per_case")
UNDEFINED = {
    "precision": undefined("no row is acted on"),
    "recall": undefined_by("no_positives"),
    "specificity": undefined_by("no_negatives"),
    "false_positive_rate": undefined_by("no_negatives"),
    "f1": undefined("no positive rows, and no row is acted on"),
    "mcc": undefined("one class or one decision"),
    "balanced_accuracy": undefined("one class"),
    "kappa": undefined("one class and one decision"),
}


class _Way(NamedTuple):
    """A way of acting, with the name in the table of each metric that is reported for it."""

    plan: Callable[[BinarySample, str], Plan]
    names: dict[str, str]


@dataclass(frozen=True)
class _Resampled:
    """One way of acting on a set. Each array holds a metric's observed value, then its draws."""

    acted: Acted
    outcomes: Outcomes
    metrics: dict[str, Floats]
    caveat: str
    tails: dict[str, Tails]
    # The number of days, if they were the unit of the draws.
    days: int | None


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        yield from of_sample(sample)
    for model in study.rankers if study.has_labels else ():
        for metric, shown in study.policies[model].shown.items():
            estimate = Estimate(float(shown.holds)).marked("chosen_on", shown.dataset)
            estimate = estimate.marked("plain_estimate") if shown.is_plain else estimate
            yield study.headline.row("requirement_shown", estimate, model, variant=metric)


def of_sample(sample: BinarySample) -> Measured:
    ways = [_Way(plans.at_threshold, {name: name for name in sample.catalogue.metrics})]
    if sample.budget is not None:
        ways.append(_Way(plans.within_budget, {name: f"{name}_within_budget" for name in WITHIN_BUDGET}))
    if sample.budget is not None and sample.part is None:
        ways.append(_Way(plans.whole_budget, {"profit": "profit_at_budget", "precision": "precision_at_budget"}))
    runs = _runs(sample, ways)

    for model, resampled in runs[0].items():
        yield from _at_threshold(sample, model, resampled)
    for way, by_model in zip(ways[1:], runs[1:], strict=True):
        for model, resampled in by_model.items():
            yield from (sample.row(name, _estimate(resampled, metric), model) for metric, name in way.names.items())
    if sample.budget is not None and sample.part is None:
        for model, resampled in runs[1].items():
            yield from _cells(sample, model, resampled, "_within_budget")
    for way, by_model in zip(ways, runs, strict=True):
        wanted = {metric: name for metric, name in way.names.items() if sample.wants(name)}
        paired = {metric: name for metric, name in wanted.items() if sample.catalogue.metrics[name].paired}
        yield from _pairs(sample, by_model, paired)


def _runs(sample: BinarySample, ways: list[_Way]) -> list[dict[str, _Resampled]]:
    """For each way, every model's draws. The first way is the one without a budget."""
    free, *budgeted = ([way.plan(sample, model) for model in sample.scores] for way in ways)
    days = plans.days_as_units(sample)
    if days is None:
        # All at once, since one pass over the bootstrap's weights serves them all.
        outcomes = plans.resampler(sample).outcomes([*free, *chain(*budgeted)])
    else:
        outcomes = plans.resampler(sample).outcomes(free)
        outcomes += plans.resampler(sample, by_day=True).outcomes([*chain(*budgeted)])
    drawn = iter(outcomes)
    runs = [{plan.name: _resampled(sample, plan, next(drawn), None) for plan in free}]
    return runs + [{plan.name: _resampled(sample, plan, next(drawn), days) for plan in way} for way in budgeted]


def _resampled(sample: BinarySample, plan: Plan, outcomes: Outcomes, days: int | None) -> _Resampled:
    tp, fp, fn, tn, gain, idle_cost, reviewed = outcomes
    total, scale = sample.cases.total, sample.scale
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = {
            "accuracy": (tp + tn) / total,
            "error_rate": (fp + fn) / total,
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "false_positive_rate": fp / (tn + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
            "kappa": 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "share": (tp + fp) / total,
            "average_cost": (idle_cost - gain) / total,
            "profit": (gain - idle_cost) * scale,
            "gain": gain * scale,
            "gain_per_case": gain / total,
        }
    if plan.reviewed is not None:
        metrics["share_reviewed"] = reviewed / total
    return _Resampled(plan.acted, outcomes, metrics, _caveat(sample, plan, outcomes), _tails(sample, plan), days)


def _has_unequal_stakes(sample: BinarySample) -> bool:
    return not (sample.cases.fixed_costs and is_level(sample.cases.weight))


def _tails(sample: BinarySample, plan: Plan) -> dict[str, Tails]:
    """For the amounts of money, where rows differ in what they count for."""
    if not _has_unequal_stakes(sample):
        return {}
    cases = sample.cases
    gains = cases.gain * plan.acted()
    of_gain = Tails.of(gains * cases.weight)
    of_profit = Tails.of((gains - cases.idle_cost_of(slice(None))) * cases.weight)
    return {
        "gain": of_gain.times(sample.scale),
        "gain_per_case": of_gain.times(1 / cases.total),
        "profit": of_profit.times(sample.scale),
        "average_cost": of_profit.times(-1 / cases.total),
    }


def _caveat(sample: BinarySample, plan: Plan, outcomes: Outcomes) -> str:
    cases = sample.cases
    if is_ones(cases.weight):
        tp, fp = outcomes.tp[0], outcomes.fp[0]
    else:
        tp, fp = (plan.acted()[rows].sum() for rows in (cases.label, ~cases.label))
    sizes = {True: (tp, fp), False: (cases.positives - tp, len(cases) - cases.positives - fp)}
    if plan.at_random is None and min(min(sizes[acts]) for acts in plan.sides) < ENOUGH_IN_A_CELL:
        return f"under {ENOUGH_IN_A_CELL} rows in a confusion cell"
    return "the threshold is cross-fitted" if sample.cross_fits(plan.name) else ""


def _estimate(resampled: _Resampled, metric: str) -> Estimate:
    value = float(resampled.metrics[metric][0])
    draws = resampled.metrics[metric][1:]
    if np.isnan(value):
        return UNDEFINED[metric]
    if np.isnan(draws).all():
        return Estimate(value, note="no interval: one row has nearly all the weight")
    estimate = percentile(value, draws[~np.isnan(draws)])
    if estimate.se is not None and estimate.se < 1e-13 * max(1, abs(value)):
        return Estimate(value, value, value, 0.0)
    if metric in resampled.tails:
        estimate = resampled.tails[metric].widen(estimate)
    if resampled.days:
        is_money = metric in ("profit", "gain", "gain_per_case")
        estimate = for_few_units(estimate, resampled.days, (-np.inf, np.inf) if is_money else (0, 1))
    return estimate.approximate(resampled.caveat)


def _cells(sample: BinarySample, model: str, resampled: _Resampled, suffix: str = "") -> Measured:
    for cell in CELLS:
        yield sample.row(cell + suffix, float(getattr(resampled.outcomes, cell)[0]), model)


def _at_threshold(sample: BinarySample, model: str, resampled: _Resampled) -> Measured:
    if sample.part is None:
        yield from threshold_rows(sample, model)
    yield from _cells(sample, model, resampled)
    proportions = _proportions(sample, model)
    for metric in filter(sample.wants, resampled.metrics):
        estimate = _estimate(resampled, metric)
        if metric in proportions and estimate.se:
            estimate = sample.cases.proportion(*proportions[metric])
        yield sample.row(metric, estimate, model)
    reviewed = sample.reviewed(model)
    if reviewed is not None:
        yield sample.row("share_unreviewed", sample.cases.mean(sample.eligible[model] * (1 - reviewed())), model)


def _proportions(sample: BinarySample, model: str) -> dict[str, tuple[Floats | Bools, Floats | Bools | None]]:
    """For each: what counts as a hit, and among which rows. With review, a row can be a hit in part."""
    label = sample.cases.label
    acted: Floats | Bools
    left: Floats | Bools
    right: Floats | Bools
    wrong: Floats | Bools
    if sample.review is None:
        acts = sample.eligible[model]
        acted, left, right, wrong = acts, ~acts, acts == label, acts != label
    else:
        part = sample.acted_budget_aside(model)()
        acted, left, right, wrong = part, 1 - part, 1 - abs(label - part), abs(label - part)
    return {
        "accuracy": (right, None),
        "error_rate": (wrong, None),
        "precision": (label, acted),
        "recall": (acted, label),
        "specificity": (left, ~label),
        "false_positive_rate": (acted, ~label),
        "share": (acted, None),
    }


def lead_over(sample: BinarySample, other: BinarySample, model: str) -> tuple[Estimate, Estimate]:
    """What a model's decision gains over its decision in another view of the same set, and what that one gains."""
    way = plans.at_threshold if sample.budget is None else plans.within_budget
    both = [way(sample, model), way(other, model)._replace(name=f"{model} otherwise")]
    days = plans.days_as_units(sample)
    outcomes = plans.resampler(sample, by_day=days is not None).outcomes(both)
    first, second = (
        _resampled(sample, plan._replace(name=model), each, days) for plan, each in zip(both, outcomes, strict=True)
    )
    if _same(first, second, len(sample.cases)):
        return Estimate(0.0, 0.0, 0.0, 0.0).marked("same_decisions"), _estimate(second, "gain")
    lead = _difference(sample, first.metrics["gain"] - second.metrics["gain"], days)
    return lead.approximate(first.caveat or second.caveat), _estimate(second, "gain")


def _same(first: _Resampled, second: _Resampled, rows: int) -> bool:
    if not np.isclose(first.outcomes.tp[0], second.outcomes.tp[0]):
        return False
    if not np.isclose(first.outcomes.reviewed[0], second.outcomes.reviewed[0]):
        return False
    return all(np.array_equal(first.acted(block), second.acted(block)) for block in blocks(rows))


def _pairs(sample: BinarySample, runs: dict[str, _Resampled], names: dict[str, str]) -> Measured:
    """`names` maps the metrics to compare to their names in the table."""
    for model, versus in sample.pairs(runs):
        first = runs[model]
        second = runs[versus]
        is_same = _same(first, second, len(sample.cases))
        differences = {metric: first.metrics[metric] - second.metrics[metric] for metric in first.metrics}
        # Doing nothing costs both models the same, so these differ exactly as the gains do.
        differences |= {"profit": differences["gain"], "average_cost": -differences["gain_per_case"]}
        for metric, draws in differences.items():
            if metric not in names:
                continue
            if np.isnan(draws[0]):
                yield from sample.pair(names[metric], UNDEFINED[metric], model, versus)
                continue
            estimate = _difference(sample, draws, first.days)
            if metric in OVER_DOING_NOTHING:
                estimate = _with_own_interval(estimate, metric, first, second)
            if names[metric] in ("accuracy", "error_rate") and sample.cases.plain and sample.review is None:
                estimate = replace(estimate, p=_mcnemar(sample, model, versus))
            if is_same:
                estimate = estimate.marked("same_decisions")
            else:
                estimate = estimate.approximate(first.caveat or second.caveat)
            yield from sample.pair(names[metric], estimate, model, versus)


def _difference(sample: BinarySample, draws: Floats, days: int | None) -> Estimate:
    is_tied = abs(draws[0]) <= 1e-12 * np.nanmax(np.abs(draws))
    estimate = percentile_difference(0.0 if is_tied else float(draws[0]), draws[1:][~np.isnan(draws[1:])])
    if _has_unequal_stakes(sample) or sample.groups or days:
        estimate = studentised(estimate)
    return for_few_units(estimate, days, (-np.inf, np.inf)) if days else estimate


def _with_own_interval(difference: Estimate, metric: str, first: _Resampled, second: _Resampled) -> Estimate:
    """A lead over doing nothing is the gain itself, so a report must not give it a second interval."""
    for acting, idle, sign in ((first, second, 1), (second, first, -1)):
        if idle.metrics["share"].any():
            continue
        own = _estimate(acting, metric)
        if own.low is not None and own.high is not None:
            low, high = sorted((sign * own.low, sign * own.high))
            return replace(difference, low=low, high=high)
    return difference


def _mcnemar(sample: BinarySample, model: str, versus: str) -> float:
    differ = sample.eligible[model] != sample.eligible[versus]
    only_first = int(np.count_nonzero(differ & (sample.eligible[model] == sample.cases.label)))
    return mcnemar(only_first, int(np.count_nonzero(differ)) - only_first)
