"""What each model's decisions come to: counts, rates and money, with and without the budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from math import isclose
from typing import Any, NamedTuple

import numpy as np

from reportgen.measure.eval_set import Measured, Pair, Summed, of_sets_and_slices
from reportgen.stats.arrays import Bools, Floats, is_stored_once, total_of
from reportgen.stats.budget import Acted
from reportgen.stats.bundles import Plan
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
from reportgen.summary.counts import Cells
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary import plans
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.plans import PlanTotals, Totals, are_unequal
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

    plan: Callable[[BinarySet, str], Plan]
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
    checksum: float


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        yield from of_sample(sample)
    for model in study.rankers if study.has_labels else ():
        for metric, shown in study.policies[model].shown.items():
            estimate = Estimate(float(shown.holds)).marked("chosen_on", shown.dataset)
            estimate = estimate.marked("plain_estimate") if shown.is_plain else estimate
            yield study.headline.row("requirement_shown", estimate, model, variant=metric)


def of_sample(sample: BinarySet) -> Measured:
    totals = sample.totals(TOTALS)
    ways = _ways(sample)
    runs = iter([each for job, own in zip(_jobs(sample), totals.resampled, strict=True) for each in job.runs(own)])
    by_way = [{model: next(runs) for model in sample.models} for _ in ways]
    for resampled in by_way[0].values():
        yield from _at_threshold(sample, resampled, totals)
    for way, by_model in zip(ways[1:], by_way[1:], strict=True):
        for model, resampled in by_model.items():
            yield from (sample.row(name, _estimate(resampled, metric), model) for metric, name in way.names.items())
    if sample.budget is not None and not sample.is_slice:
        for model, resampled in by_way[1].items():
            yield from _cells(sample, model, resampled, "_within_budget")
    for way, by_model in zip(ways, by_way, strict=True) if sample.pairs(sample.models) else ():
        wanted = {metric: name for metric, name in way.names.items() if sample.wants(name)}
        paired = {metric: name for metric, name in wanted.items() if sample.catalogue.metrics[name].paired}
        yield from _pairs(sample, by_model, paired, totals.disagreements)


def _ways(sample: BinarySet) -> list[_Way]:
    """The first way is the one without a budget."""
    ways = [_Way(plans.at_threshold, {name: name for name in sample.catalogue.metrics})]
    if sample.budget is not None:
        ways.append(_Way(plans.within_budget, {name: f"{name}_within_budget" for name in WITHIN_BUDGET}))
    if sample.budget is not None and not sample.is_slice:
        ways.append(_Way(plans.whole_budget, {"profit": "profit_at_budget", "precision": "precision_at_budget"}))
    return ways


class Bootstrap(NamedTuple):
    """Plans that are resampled together, so that their differences are paired."""

    sample: BinarySet
    some: list[Plan]
    # The number of days, if they are the unit of the draws.
    days: int | None

    def declare(self) -> Callable[[ScoredRows], Totals]:
        return plans.totals_of(self.sample, self.some, by_day=self.days is not None)

    def runs(self, totals: Totals) -> list[_Resampled]:
        outcomes = plans.outcomes_of(self.sample, self.some, totals)
        return [
            _resampled(self.sample, *each, self.days) for each in zip(self.some, outcomes, totals.of_plans, strict=True)
        ]


def _jobs(sample: BinarySet) -> list[Bootstrap]:
    """Gives the plans of every way and model, in that order."""

    def work() -> list[Bootstrap]:
        free, *budgeted = ([way.plan(sample, model) for model in sample.models] for way in _ways(sample))
        days = plans.days_as_units(sample)
        if days is None:
            # All at once, since one product with the bootstrap's weights serves them all.
            return [Bootstrap(sample, [*free, *chain(*budgeted)], None)]
        return [Bootstrap(sample, free, None), Bootstrap(sample, [*chain(*budgeted)], days)]

    return sample.remembered(_jobs, work)


class _Totals(NamedTuple):
    resampled: list[Totals]
    # By model, budget aside: the rows by how much of each is acted on, and the weight that is without review.
    cells: dict[str, Cells]
    unreviewed: dict[str, float]
    # Where McNemar's test applies: the rows that only the first of a pair gets right, and only the second.
    disagreements: dict[Pair, tuple[int, int]]


def declare_totals(_: BinaryStudy, sample: BinarySet) -> Callable[[ScoredRows], _Totals]:
    of_jobs = [job.declare() for job in _jobs(sample)]
    decided = {model: sample.acted_budget_aside(model) for model in sample.models}
    acted_in = {model: sample.on_rows(model, acted) for model, acted in decided.items()}
    varying = [model for model, acted in decided.items() if not is_stored_once(acted.code)]
    unreviewed_in = {model: sample.on_rows(model, _unreviewed(sample, model)) for model in decided if sample.review}
    pairs = sample.pairs(sample.models) if sample.labels.plain and sample.review is None else []

    def summarise(rows: ScoredRows) -> _Totals:
        acted = {model: of(rows) for model, of in acted_in.items()}
        right = {model: each.code.view(bool) == rows.binary.label for model, each in acted.items() if pairs}
        return _Totals(
            resampled=[of_job(rows) for of_job in of_jobs],
            cells={model: Cells.of(rows, acted[model].code, len(acted[model].fraction)) for model in varying},
            unreviewed={model: total_of(of(rows), rows.cases.weight) for model, of in unreviewed_in.items()},
            disagreements={pair: only_one_right(right[pair[0]], right[pair[1]]) for pair in pairs},
        )

    return summarise


TOTALS = Summed(declare_totals, of_sets_and_slices)


def _unreviewed(sample: BinarySet, model: str) -> Acted:
    """Gives the part of each entry that is acted on without a review."""
    reviewed = sample.reviewed(model)
    assert reviewed is not None
    code = 2 * reviewed.code.astype(np.int32) + sample.eligible[model]
    return Acted(code, np.outer(1 - reviewed.fraction, [0.0, 1.0]).ravel())


def _resampled(sample: BinarySet, plan: Plan, outcomes: Outcomes, totals: PlanTotals, days: int | None) -> _Resampled:
    tp, fp, fn, tn, gain, idle_cost, reviewed = outcomes
    total, scale = sample.labels.total, sample.scale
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
    stakes = totals.stakes
    tails = {}
    if stakes is not None and are_unequal(sample):
        gains, profits = stakes.gains.tails, stakes.profits.tails
        tails = {
            "gain": gains.times(scale),
            "gain_per_case": gains.times(1 / total),
            "profit": profits.times(scale),
            "average_cost": profits.times(-1 / total),
        }
    caveat = _caveat(sample, plan, stakes.acted_rows if stakes else (tp[0], fp[0]))
    return _Resampled(plan, outcomes, metrics, caveat, tails, days, totals.checksum)


def _caveat(sample: BinarySet, plan: Plan, acted_rows: tuple[float, float]) -> str:
    cases = sample.labels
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


def _cells(sample: BinarySet, model: str, resampled: _Resampled, suffix: str = "") -> Measured:
    for cell in CELLS:
        yield sample.row(cell + suffix, float(getattr(resampled.outcomes, cell)[0]), model)


def _at_threshold(sample: BinarySet, resampled: _Resampled, totals: _Totals) -> Measured:
    model = resampled.plan.name
    if not sample.is_slice:
        yield from threshold_rows(sample, model)
    yield from _cells(sample, model, resampled)

    acted = resampled.plan.acted
    counts = totals.cells[model].counts if model in totals.cells else sample.labels
    codes = counts.values if model in totals.cells else np.full(len(counts), acted.code[0])
    # With review, a row can be acted on in part.
    proportions = _proportions(codes > 0 if sample.review is None else acted.fraction.take(codes), counts.truth == 1)
    for metric in filter(sample.wants, resampled.metrics):
        estimate = _estimate(resampled, metric)
        if metric in proportions and estimate.se:
            estimate = counts.proportion(*proportions[metric])
        yield sample.row(metric, estimate, model)
    if sample.review is not None:
        yield sample.row("share_unreviewed", totals.unreviewed[model] / sample.labels.total, model)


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


def contest(sample: BinarySet, model: str, other: BinarySet, other_model: str) -> Bootstrap:
    """Pairs a model's decision with another's, which may be in another view of the same set."""
    way = plans.at_threshold if sample.budget is None else plans.within_budget
    second = way(other, other_model)._replace(variant=" otherwise" if model == other_model else "")
    return Bootstrap(sample, [way(sample, model), second], plans.days_as_units(sample))


def declare_contests(contests: Mapping[str, Bootstrap]) -> Callable[[ScoredRows], dict[str, Totals]]:
    of_contests = {name: each.declare() for name, each in contests.items()}
    return lambda rows: {name: of_contest(rows) for name, of_contest in of_contests.items()}


class Gains(NamedTuple):
    """The gain of each decision in a `contest`, and that of the first over the second."""

    first: Estimate
    second: Estimate
    lead: Estimate


def gains_in(of_two: Bootstrap, totals: Totals) -> Gains:
    first, second = of_two.runs(totals)
    lead = Estimate(0.0, 0.0, 0.0, 0.0).marked("same_decisions")
    if not _same(first, second):
        lead = _difference(of_two.sample, first.metrics["gain"] - second.metrics["gain"], of_two.days)
        lead = lead.approximate(first.caveat or second.caveat)
    return Gains(_estimate(first, "gain"), _estimate(second, "gain"), lead)


def _same(first: _Resampled, second: _Resampled) -> bool:
    has_same_reviews = np.isclose(first.outcomes.reviewed[0], second.outcomes.reviewed[0])
    return isclose(first.checksum, second.checksum, rel_tol=1e-12) and bool(has_same_reviews)


def _pairs(
    sample: BinarySet, runs: dict[str, _Resampled], names: dict[str, str], disagreements: dict[Pair, tuple[int, int]]
) -> Measured:
    """`names` maps the metrics to compare to their names in the table."""
    for model, versus in sample.pairs(runs):
        first = runs[model]
        second = runs[versus]
        is_same = _same(first, second)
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


def _difference(sample: BinarySet, draws: Floats, days: int | None) -> Estimate:
    is_tied = abs(draws[0]) <= 1e-12 * np.nanmax(np.abs(draws))
    estimate = percentile_difference(0.0 if is_tied else float(draws[0]), draws[1:][~np.isnan(draws[1:])])
    if are_unequal(sample) or sample.sizes.groups or days:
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
