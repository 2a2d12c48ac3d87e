"""What each model's decisions come to: counts, rates and money, with and without the budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.cases import Cases
from reportgen.measure.rows import places_in
from reportgen.measure.sample import Measured
from reportgen.measure.spread import Pair
from reportgen.results.records import Metric
from reportgen.stats.arrays import Bools, Floats, blocks
from reportgen.stats.budget import Acted
from reportgen.stats.bundles import Plan, common_fraction
from reportgen.stats.intervals import (
    Estimate,
    for_few_units,
    mcnemar,
    only_one_right,
    percentile,
    percentile_difference,
    undefined,
    undefined_by,
)
from reportgen.stats.resample import Outcomes
from reportgen.stats.tails import Tails, studentised
from reportgen.tasks.binary import plans
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.stakes import Stakes, are_unequal, stakes_of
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

    plan: Plan
    outcomes: Outcomes
    metrics: dict[str, Floats]
    caveat: str
    tails: dict[str, Tails]
    # The number of days, if they were the unit of the draws.
    days: int | None


def measure(study: BinaryStudy) -> Measured:
    yield from study.on_each_set(of_sample)
    for model in study.rankers if study.has_labels else ():
        for metric, shown in study.policies[model].shown.items():
            estimate = Estimate(float(shown.holds)).marked("chosen_on", shown.dataset)
            estimate = estimate.marked("plain_estimate") if shown.is_plain else estimate
            yield study.headline.row("requirement_shown", estimate, model, variant=metric)


def of_sample(sample: BinarySample) -> Measured:
    ways = [_Way(plans.at_threshold, {name: name for name in sample.catalogue.metrics})]
    if sample.budget is not None:
        ways.append(_Way(plans.within_budget, {name: f"{name}_within_budget" for name in WITHIN_BUDGET}))
    if sample.budget is not None and sample.subset is None:
        ways.append(_Way(plans.whole_budget, {"profit": "profit_at_budget", "precision": "precision_at_budget"}))
    runs, counts = sample.both(lambda: _runs(sample, ways), lambda: _counts(sample))
    decisions, disagreements = counts
    yield from sample.gathered(lambda model: _at_threshold(sample, runs[0][model], *decisions[model]), sample.scores)
    for way, by_model in zip(ways[1:], runs[1:], strict=True):
        for model, resampled in by_model.items():
            yield from (sample.row(name, _estimate(resampled, metric), model) for metric, name in way.names.items())
    if sample.budget is not None and sample.subset is None:
        for model, resampled in runs[1].items():
            yield from _cells(sample, model, resampled, "_within_budget")
    for way, by_model in zip(ways, runs, strict=True):
        wanted = {metric: name for metric, name in way.names.items() if sample.wants(name)}
        paired = {metric: name for metric, name in wanted.items() if sample.catalogue.metrics[name].paired}
        yield from _pairs(sample, by_model, paired, disagreements)


def _counts(sample: BinarySample) -> tuple[dict[str, tuple[Floats | Bools, Cases]], dict[Pair, tuple[int, int]]]:
    decided, disagreements = sample.both(
        lambda: sample.together(partial(_decided, sample), sample.scores), lambda: _disagreements(sample)
    )
    return dict(zip(sample.scores, decided, strict=True)), disagreements


def _runs(sample: BinarySample, ways: list[_Way]) -> list[dict[str, _Resampled]]:
    """For each way, every model's draws. The first way is the one without a budget."""
    free, *budgeted = ([way.plan(sample, model) for model in sample.scores] for way in ways)
    days = plans.days_as_units(sample)
    if days is None:
        # All at once, since one pass over the bootstrap's weights serves them all.
        runs = _resample(sample, [*free, *chain(*budgeted)], None)
    else:
        by_row, by_day = sample.both(
            lambda: _resample(sample, free, None), lambda: _resample(sample, [*chain(*budgeted)], days)
        )
        runs = by_row + by_day
    in_order = iter(runs)
    return [{model: next(in_order) for model in sample.scores} for _ in ways]


def _resample(sample: BinarySample, some: list[Plan], days: int | None) -> list[_Resampled]:
    outcomes, stakes = sample.both(
        lambda: plans.outcomes_of(sample, some, by_day=days is not None),
        lambda: sample.together(partial(stakes_of, sample), some),
    )
    return [_resampled(sample, *each, days) for each in zip(some, outcomes, stakes, strict=True)]


def _resampled(sample: BinarySample, plan: Plan, outcomes: Outcomes, stakes: Stakes, days: int | None) -> _Resampled:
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
    return _Resampled(
        plan, outcomes, metrics, _caveat(sample, plan, stakes.acted_rows or (tp[0], fp[0])), stakes.tails, days
    )


def _caveat(sample: BinarySample, plan: Plan, acted_rows: tuple[float, float]) -> str:
    cases = sample.cases
    tp, fp = acted_rows
    sizes = {True: (tp, fp), False: (cases.positives - tp, cases.negatives - fp)}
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


def _at_threshold(sample: BinarySample, resampled: _Resampled, acted: Floats | Bools, cases: Cases) -> Measured:
    """`acted` and `cases` are from `_decided`."""
    model = resampled.plan.name
    if sample.subset is None:
        yield from threshold_rows(sample, model)
    yield from _cells(sample, model, resampled)
    proportions = _proportions(acted, cases.label)

    def row(metric: str) -> Metric:
        estimate = _estimate(resampled, metric)
        if metric in proportions and estimate.se:
            estimate = cases.proportion(*proportions[metric])
        return sample.row(metric, estimate, model)

    yield from sample.together(row, filter(sample.wants, resampled.metrics))
    reviewed = sample.reviewed(model)
    if reviewed is not None:
        unreviewed = sample.eligible[model] * (1 - reviewed())
        places = places_in(sample.entries(model))
        yield sample.row("share_unreviewed", sample.average(lambda part: unreviewed[places(part)]), model)


def _decided(sample: BinarySample, model: str) -> tuple[Floats | Bools, Cases]:
    """The rows, and whether each is acted on, budget aside. With review, a row can be acted on in part."""
    acted = sample.acted_budget_aside(model)
    acted_in = sample.on_rows(model, acted)
    codes, cases = sample.tallied(lambda part: acted_in(part).code, len(acted.fraction))
    assert isinstance(cases, Cases)
    return codes > 0 if sample.review is None else acted.fraction.take(codes), cases


def _proportions(acted: Any, label: Bools) -> dict[str, tuple[Floats | Bools, Floats | Bools | None]]:
    """For each: what counts as a hit, and among which rows."""
    if acted.dtype == bool:
        left, right, wrong = ~acted, acted == label, acted != label
    else:
        left, right, wrong = 1 - acted, 1 - abs(label - acted), abs(label - acted)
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
    both = [way(sample, model), way(other, model)._replace(variant=" otherwise")]
    days = plans.days_as_units(sample)
    first, second = _resample(sample, both, days)
    if _same(sample, first, second):
        return Estimate(0.0, 0.0, 0.0, 0.0).marked("same_decisions"), _estimate(second, "gain")
    lead = _difference(sample, first.metrics["gain"] - second.metrics["gain"], days)
    return lead.approximate(first.caveat or second.caveat), _estimate(second, "gain")


def _same(sample: BinarySample, first: _Resampled, second: _Resampled) -> bool:
    if not np.isclose(first.outcomes.tp[0], second.outcomes.tp[0]):
        return False
    if not np.isclose(first.outcomes.reviewed[0], second.outcomes.reviewed[0]):
        return False
    fractions = [common_fraction(each.plan.acted) for each in (first, second)]
    if None not in fractions:
        return fractions[0] == fractions[1]
    first_in, second_in = (sample.on_rows(each.plan.name, each.plan.acted) for each in (first, second))

    def differ(part: BinarySample) -> int:
        one, other = first_in(part), second_in(part)
        return any(not np.array_equal(one(block), other(block)) for block in blocks(len(part.cases)))

    return not sample.summed(differ)


def _pairs(
    sample: BinarySample, runs: dict[str, _Resampled], names: dict[str, str], disagreements: dict[Pair, tuple[int, int]]
) -> Measured:
    """`names` maps the metrics to compare to their names in the table."""
    pairs = list(sample.pairs(runs))
    are_same = sample.together(lambda pair: _same(sample, runs[pair[0]], runs[pair[1]]), pairs)
    for (model, versus), is_same in zip(pairs, are_same, strict=True):
        first = runs[model]
        second = runs[versus]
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
            if names[metric] in ("accuracy", "error_rate") and disagreements:
                estimate = replace(estimate, p=mcnemar(*disagreements[model, versus]))
            if is_same:
                estimate = estimate.marked("same_decisions")
            else:
                estimate = estimate.approximate(first.caveat or second.caveat)
            yield from sample.pair(names[metric], estimate, model, versus)


def _difference(sample: BinarySample, draws: Floats, days: int | None) -> Estimate:
    is_tied = abs(draws[0]) <= 1e-12 * np.nanmax(np.abs(draws))
    estimate = percentile_difference(0.0 if is_tied else float(draws[0]), draws[1:][~np.isnan(draws[1:])])
    if are_unequal(sample) or sample.groups or days:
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


def _disagreements(sample: BinarySample) -> dict[Pair, tuple[int, int]]:
    """Where McNemar's test applies: the rows that only the first of a pair gets right, and only the second."""
    pairs = list(sample.pairs(sample.scores))
    if not (pairs and sample.cases.plain) or sample.review is not None:
        return {}
    acted_in = {model: sample.on_rows(model, Acted.of(acts)) for model, acts in sample.eligible.items()}

    def count(part: BinarySample) -> dict[Pair, tuple[int, int]]:
        right = {model: of(part).code.view(bool) == part.cases.label for model, of in acted_in.items()}
        return {pair: only_one_right(right[pair[0]], right[pair[1]]) for pair in pairs}

    return sample.summed(count)
