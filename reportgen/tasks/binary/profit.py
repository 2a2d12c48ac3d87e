"""Profit curves, and what the budget does to them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from reportgen.measure.curves import curve, outline, point
from reportgen.measure.eval_set import Measured, Summed, of_headline
from reportgen.results.records import BudgetInfo, Curve, Skipped
from reportgen.stats.arrays import Floats, Positions, total_of
from reportgen.stats.budget import Acted
from reportgen.stats.intervals import Estimate, normal, undefined
from reportgen.stats.ranking import best_cut, reached
from reportgen.summary.counts import ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.tasks.binary.thresholds import HINDSIGHT

BUDGET_STEPS = 200


def measure(study: BinaryStudy) -> Measured:
    yield from _profit_curves(study.headline)
    if study.budget is None:
        yield Skipped(section="budget", reason="The spec has no budget. Add one to see who wins within it.")
        return
    for sample in study.samples.values():
        for model in sample.models:
            yield from _cut(sample, model, study.budget)
            yield from _hindsight(sample, model, study.budget)
    yield from _other_budgets(study.headline, study.budget)


def _limits(sample: BinarySet, budget: BudgetInfo) -> Floats:
    """Budgets from none to one that covers every row, the actual one among them."""
    largest = sample.spending.daily_totals.max() if budget.unit == "actions" else 1
    finer = np.linspace(0, min(largest, 3 * budget.limit), BUDGET_STEPS // 4 + 1)
    return np.unique([*np.linspace(0, largest, BUDGET_STEPS * 4 // 5 + 1), *finer, budget.limit])


def _profit_curves(sample: BinarySet) -> Measured:
    """Gain against how far down the ranking one acts, with the point at which each policy stops."""
    budget = sample.budget
    for model in [*sample.rankers, "all_positive"]:
        scores = sample.scores[model]
        if budget is not None and budget.per_day:
            limits = _limits(sample, budget)
            yield curve(
                "profit", model, limits, sample.drawable(sample.spending.gain(model, limits, at_threshold=False))
            )
            if model in sample.rankers:
                yield _daily_point(sample, model, budget)
            continue
        threshold = scores.ranking.cut(sample.policies[model].threshold)
        at_budget = int(reached(scores.tally.acted, np.array([budget.limit * scores.total]))[0]) if budget else 0
        cuts, keep = outline(scores.tally, threshold, scores.best_cut, at_budget, at_budget + 1)
        gains = sample.drawable(scores.gain_at(cuts) * sample.scale)
        yield curve("profit", model, scores.tally.acted[cuts] / scores.total, gains, keep)
        if model in sample.rankers:
            acted = sample.acted(model)
            gain = total_of(partial(_gain_of, scores, acted), scores.weight) * sample.scale - sample.price_of_review(
                model
            )
            yield point("profit_point", model, total_of(acted, scores.weight) / scores.total, gain)


def _daily_point(sample: BinarySet, model: str, budget: BudgetInfo) -> Curve:
    """At what is acted on in an average day, which is less than the budget where the threshold stops a day first."""
    cases = sample.entries(model)
    acted = sample.acted(model)
    gain = total_of(partial(_gain_of, cases, acted), cases.weight) * sample.scale
    reach = total_of(acted, cases.weight) / cases.total
    if budget.unit == "actions":
        reach *= float(sample.spending.daily_totals.mean())
    return point("profit_point", model, reach, gain)


def _gain_of(cases: ScoreCounts, acted: Acted, rows: Positions) -> Floats:
    return acted(rows) * cases.gain_of(rows)


def declare_double_budget(_: BinaryStudy, sample: BinarySet) -> Callable[[ScoredRows], Sums] | None:
    """Sums what each model would earn on the rows that twice the budget adds."""
    if sample.budget is None:
        return None
    acted_in = {}
    for model in sample.models:
        if _extra_at_double(sample, model, sample.budget):
            larger = sample.spending.queue(model, at_threshold=True).acted(2 * sample.budget.limit)
            both = larger.rows(slice(len(sample.entries(model)))), sample.acted(model)
            acted_in[model] = [sample.on_rows(model, each) for each in both]

    def summarise(rows: ScoredRows) -> Sums:
        gain = rows.binary.gain
        return Sums.of(rows, {model: (more(rows)() - now(rows)()) * gain for model, (more, now) in acted_in.items()})

    return summarise


# Only the headline set's extra gain leads to advice, so only it has an interval.
AT_DOUBLE_BUDGET = Summed(declare_double_budget, of_headline)


def _extra_at_double(sample: BinarySet, model: str, budget: BudgetInfo) -> float:
    now, doubled = sample.spending.gain(model, np.array([1, 2]) * budget.limit)
    return float(doubled - now)


def _at_double_budget(sample: BinarySet, model: str, budget: BudgetInfo) -> Estimate:
    """The interval takes the added rows as given."""
    extra = _extra_at_double(sample, model, budget)
    if not (sample.is_headline and extra):
        return Estimate(extra)
    return normal(extra, sample.totals(AT_DOUBLE_BUDGET).mean(model).se * sample.population)


def _cut(sample: BinarySet, model: str, budget: BudgetInfo) -> Measured:
    """Where the policy stops, and what it would add if the budget stopped it later."""
    spending, metric = sample.spending, "threshold_within_budget"
    yield sample.row("extra_gain_at_double_budget", _at_double_budget(sample, model, budget), model)
    acted, margin = spending.spent(model)
    reaches = acted.having(acted.fraction > 0)
    if margin is None and budget.limit:
        yield sample.threshold_row(metric, model, sample.policies[model].threshold)
    elif not reaches.any():
        yield sample.threshold_row(metric, model, np.inf)
    elif model not in sample.rankers:
        yield sample.row(metric, undefined("rows are taken at random"), model)
    else:
        splits_tie = sample.entries(model).splits_a_tie(acted)
        if budget.per_day:
            by_day = undefined("the cut differs from day to day")
            yield sample.row(metric, by_day.marked("tie_split") if splits_tie else by_day, model)
        else:
            yield sample.threshold_row(metric, model, spending.lowest_score(model), splits_tie=splits_tie)


def _hindsight(sample: BinarySet, model: str, budget: BudgetInfo) -> Measured:
    gain = np.subtract(*sample.spending.affordable(model)) * sample.scale

    def row(metric: str, value: float) -> Measured:
        yield sample.row(f"{metric}_within_budget", Estimate(float(value), note=HINDSIGHT), model)

    yield from row("best_gain", gain.max())
    yield from row("best_profit", gain.max() + sample.idle_profit)
    acted, _ = sample.spent(model, at_threshold=False)
    if acted.is_split.any() and model in sample.rankers and not budget.per_day:
        best = best_cut(gain[:-1])
        yield from row("best_unsplit_profit", gain[best] + sample.idle_profit)
        threshold = sample.scores[model].ranking.threshold(best)
        yield sample.threshold_row("best_unsplit_threshold_within_budget", model, threshold, HINDSIGHT)


def _other_budgets(sample: BinarySet, budget: BudgetInfo) -> Measured:
    limits = _limits(sample, budget)
    for model in ["all_positive", *sample.rankers]:
        gains = sample.spending.gain(model, limits)
        drawn = np.where(limits == budget.limit, gains, sample.drawable(gains))
        yield curve("budget", model, limits, drawn, keep=[int(np.searchsorted(limits, budget.limit))])
