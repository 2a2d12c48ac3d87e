"""What the costs come to on each set: at the best thresholds, along the profit curve, and in the budget."""

from collections.abc import Callable

import numpy as np

from reportgen.measure.curves import curve, outline, point
from reportgen.measure.eval_set import Measured, Summed, of_headline
from reportgen.results.records import BudgetInfo, Curve, Skipped
from reportgen.stats import money
from reportgen.stats.arrays import Floats, total_of
from reportgen.stats.budget import Acted
from reportgen.stats.intervals import Estimate, normal, undefined
from reportgen.stats.ranking import best_cut, reached
from reportgen.summary.counts import ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.eval_set import BEST_GAIN, BinarySet
from reportgen.tasks.binary.study import BinaryStudy

# Cost against threshold: at the Bayes threshold, at the one tuned on dev, and at the best in hindsight.


HINDSIGHT = "optimistic: chosen on these rows"


def measure_thresholds(study: BinaryStudy) -> Measured:
    for eval_set in study.eval_sets.values():
        for model in eval_set.scores:
            yield from _of_model(study, eval_set, model)


def _of_model(study: BinaryStudy, eval_set: BinarySet, model: str) -> Measured:
    cases = eval_set.labels
    scores = eval_set.scores[model]
    ranking = scores.ranking
    predictor = eval_set.predictors[model]
    best = scores.best_cut

    def gain(cut: int) -> float:
        return float(scores.gain_at(np.array([cut]))[0]) * eval_set.scale

    def cost(cut: int) -> float:
        return money.average_cost(money.profit(gain(cut), eval_set.idle_cost), eval_set.population)

    hindsight = {
        "min_average_cost": cost(best),
        "best_profit": money.profit(gain(best), eval_set.idle_cost),
        "best_gain": gain(best),
        "best_share": scores.tally.acted[best] / cases.total,
    }
    for metric, value in hindsight.items():
        yield eval_set.row(metric, Estimate(float(value), note=HINDSIGHT), model)
    if model not in study.rankers:
        return
    yield eval_set.threshold_row("best_threshold", model, ranking.threshold(best), HINDSIGHT)

    bayes = predictor.bayes_threshold(study.costs)
    for rule, threshold in (("bayes", bayes), ("tuned", study.tuned_on_dev(model))):
        if threshold is not None:
            yield eval_set.threshold_row(f"threshold_{rule}", model, threshold)
            yield eval_set.row(f"average_cost_{rule}", cost(ranking.cut(threshold)), model)
    if bayes is not None:
        lost = max(0.0, gain(best) - gain(ranking.cut(bayes)))
        yield eval_set.row("miscalibration_cost", Estimate(lost, note=f"at most; {HINDSIGHT}"), model)
    if eval_set.is_headline:
        yield from _cost_against_threshold(eval_set, model)


def _cost_against_threshold(eval_set: BinarySet, model: str) -> Measured:
    scores = eval_set.scores[model]
    predictor = eval_set.predictors[model]
    if predictor.kind == "label":
        yield Skipped(section="thresholds", model=model, reason="It gives decisions, not scores. Supply scores.")
        return
    # Probabilities share one axis; any other score has a scale of its own.
    shared_axis = predictor.kind == "probability" and not predictor.ranks_by_gain and predictor.sign == 1
    kind = "cost_by_probability" if shared_axis else "cost_by_score"
    cuts, (best,) = outline(scores.tally, scores.best_cut)
    profit = money.profit(scores.gain_at(cuts) * eval_set.scale, eval_set.idle_cost) - eval_set.price_of(model)
    cost = money.average_cost(profit, eval_set.population)
    thresholds = predictor.sign * scores.ranking.thresholds(cuts[1:])
    yield curve(kind, model, thresholds, eval_set.drawable(cost)[1:], keep=[best - 1])


# Profit curves, and what the budget does to them.


BUDGET_STEPS = 200


def measure_profit(study: BinaryStudy) -> Measured:
    yield from _profit_curves(study.headline)
    if study.budget is None:
        yield Skipped(section="budget", reason="No limit on actions is set. Add a budget to see who wins within it.")
        return
    for eval_set in study.eval_sets.values():
        for model in eval_set.models:
            yield eval_set.row("extra_gain_at_double_budget", _at_double_budget(eval_set, model, study.budget), model)
            yield from _hindsight(eval_set, model, study.budget)
    yield from _other_budgets(study.headline, study.budget)


def _limits(eval_set: BinarySet, budget: BudgetInfo) -> Floats:
    """Gives budgets from none to one that covers every row, the actual one among them."""
    largest = eval_set.spending.daily_totals.max() if budget.unit == "actions" else 1
    finer = np.linspace(0, min(largest, 3 * budget.limit), BUDGET_STEPS // 4 + 1)
    return np.unique([*np.linspace(0, largest, BUDGET_STEPS * 4 // 5 + 1), *finer, budget.limit])


def _profit_curves(eval_set: BinarySet) -> Measured:
    """Yields the curves of gain against how far down the ranking one acts, and where each policy stops."""
    budget = eval_set.budget
    for model in [*eval_set.rankers, "all_positive"]:
        scores = eval_set.scores[model]
        price = eval_set.price_of(model)
        if budget is not None and budget.per_day:
            limits = _limits(eval_set, budget)
            gains = eval_set.spending.gain(model, limits, at_threshold=False) - price
            yield curve("profit", model, limits, eval_set.drawable(gains))
            if model in eval_set.rankers:
                yield _daily_point(eval_set, model, budget)
            continue
        threshold = scores.ranking.cut(eval_set.policies[model].threshold)
        at_budget = int(reached(scores.tally.acted, np.array([budget.limit * scores.total]))[0]) if budget else 0
        cuts, keep = outline(scores.tally, threshold, scores.best_cut, at_budget, at_budget + 1)
        gains = eval_set.drawable(scores.gain_at(cuts) * eval_set.scale - price)
        yield curve("profit", model, scores.tally.acted[cuts] / scores.total, gains, keep)
        if model in eval_set.rankers:
            acted = eval_set.acted(model)
            gain = _total_gain(eval_set, scores, acted) - eval_set.price_of_review(model) - price
            yield point("profit_point", model, total_of(acted, scores.weight) / scores.total, gain)


def _daily_point(eval_set: BinarySet, model: str, budget: BudgetInfo) -> Curve:
    """Gives the point for an average day, which is short of the budget where the threshold stops a day first."""
    cases = eval_set.entries(model)
    acted = eval_set.acted(model)
    gain = _total_gain(eval_set, cases, acted) - eval_set.price_of(model)
    reach = total_of(acted, cases.weight) / cases.total
    if budget.unit == "actions":
        reach *= float(eval_set.spending.daily_totals.mean())
    return point("profit_point", model, reach, gain)


def _total_gain(eval_set: BinarySet, cases: ScoreCounts, acted: Acted) -> float:
    """Gives what these actions earn over the population, before the price of the model and of any review."""
    return total_of(lambda rows: acted(rows) * cases.gain_of(rows), cases.weight) * eval_set.scale


def declare_double_budget(_: BinaryStudy, eval_set: BinarySet) -> Callable[[ScoredRows], dict[str, Sums]] | None:
    """Sums what each model would earn on the rows that twice the budget adds."""
    if eval_set.budget is None:
        return None
    added_in = {}
    for model in eval_set.models:
        if _extra_at_double(eval_set, model, eval_set.budget):
            larger = eval_set.spending.queue(model, at_threshold=True).acted(2 * eval_set.budget.limit)
            added = larger(slice(len(eval_set.entries(model)))) - eval_set.acted(model)()
            added_in[model] = eval_set.on_rows(model, Acted.of_fractions(added))

    def summarise(rows: ScoredRows) -> dict[str, Sums]:
        return {model: Sums.of(rows, {"gain": added(rows)() * rows.binary.gain}) for model, added in added_in.items()}

    return summarise


# Only the headline set's extra gain leads to advice, so only it has an interval.
AT_DOUBLE_BUDGET = Summed(declare_double_budget, of_headline)


def _extra_at_double(eval_set: BinarySet, model: str, budget: BudgetInfo) -> float:
    now, doubled = eval_set.spending.gain(model, np.array([1, 2]) * budget.limit)
    return float(doubled - now)


def _at_double_budget(eval_set: BinarySet, model: str, budget: BudgetInfo) -> Estimate:
    """Estimates the extra gain from twice the budget. The interval takes the added rows as given."""
    extra = _extra_at_double(eval_set, model, budget)
    if not (eval_set.is_headline and extra):
        return Estimate(extra)
    return normal(extra, eval_set.totals(AT_DOUBLE_BUDGET)[model].mean("gain").se * eval_set.population)


def measure_spending(study: BinaryStudy) -> Measured:
    """Yields where each model stops within the budget and, where an action has a price, what it spends."""
    for eval_set in study.eval_sets.values() if study.budget else ():
        for model in eval_set.models:
            yield from _cut(eval_set, model)
    price = study.spec.action_price
    if price is None or study.spec.per_day:
        return
    headline = study.headline
    false_alarm, _ = headline.labels.regrets
    for model in headline.models:
        weight = headline.entries(model).weight
        for_each_row = price * study.everyone / headline.labels.total
        yield headline.row("spend", total_of(headline.acted(model), weight) * for_each_row, model)
        # While the costs leave the price out, nothing says where spending stops paying.
        if study.spec.has_money and false_alarm >= price * (1 - 1e-9):
            wanted = total_of(headline.acted_budget_aside(model), weight)
            yield headline.row("budget_to_ask", wanted * for_each_row, model)


def _cut(eval_set: BinarySet, model: str) -> Measured:
    budget, spending, metric = eval_set.budget, eval_set.spending, "threshold_within_budget"
    assert budget is not None
    acted, margin = spending.spent(model)
    reaches = acted.having(acted.fraction > 0)
    if margin is None and budget.limit:
        yield eval_set.threshold_row(metric, model, eval_set.policies[model].threshold)
    elif not reaches.any():
        yield eval_set.threshold_row(metric, model, np.inf)
    elif model not in eval_set.rankers:
        yield eval_set.row(metric, undefined("rows are taken at random"), model)
    else:
        splits_tie = eval_set.entries(model).splits_a_tie(acted)
        if budget.per_day:
            by_day = undefined("the cut differs from day to day")
            yield eval_set.row(metric, by_day.marked("tie_split") if splits_tie else by_day, model)
        else:
            yield eval_set.threshold_row(metric, model, spending.lowest_score(model), splits_tie=splits_tie)


def _hindsight(eval_set: BinarySet, model: str, budget: BudgetInfo) -> Measured:
    gain = np.subtract(*eval_set.spending.affordable(model)) * eval_set.scale

    def row(metric: str, value: float) -> Measured:
        yield eval_set.row(f"{metric}_within_budget", Estimate(float(value), note=HINDSIGHT), model)

    yield from row("best_gain", gain.max())
    yield from row("best_profit", money.profit(gain.max(), eval_set.idle_cost))
    acted, _ = eval_set.spent(model, at_threshold=False)
    if acted.is_split.any() and model in eval_set.rankers and not budget.per_day:
        best = best_cut(gain[:-1])
        yield from row("best_unsplit_profit", money.profit(gain[best], eval_set.idle_cost))
        threshold = eval_set.scores[model].ranking.threshold(best)
        yield eval_set.threshold_row("best_unsplit_threshold_within_budget", model, threshold, HINDSIGHT)


def _other_budgets(eval_set: BinarySet, budget: BudgetInfo) -> Measured:
    limits = _limits(eval_set, budget)
    for model in ["all_positive", *eval_set.rankers]:
        gains = eval_set.spending.gain(model, limits) - eval_set.price_of(model)
        drawn = np.where(limits == budget.limit, gains, eval_set.drawable(gains))
        yield curve("budget", model, limits, drawn, keep=[int(np.searchsorted(limits, budget.limit))])


# What each set holds, and what the costs and the budget come to on it.


def measure_sets(study: BinaryStudy) -> Measured:
    for eval_set in study.eval_sets.values():
        for step in (of_eval_set, _costs, _days, _budget):
            yield from step(eval_set)


def of_eval_set(eval_set: BinarySet) -> Measured:
    cases, stated = eval_set.labels, Estimate(eval_set.spec.prevalence).marked("stated")
    yield eval_set.row("positives", cases.positives)
    yield eval_set.row("prevalence", stated if cases.fixed_shares else cases.proportion(cases.label))


def _costs(eval_set: BinarySet) -> Measured:
    cases = eval_set.labels
    for outcome, cost in cases.cost.items():
        yield eval_set.row(f"cost_{outcome}", cases.typical(cost, positive=outcome in ("tp", "fn")))
    if cases.bayes_threshold is None:
        yield eval_set.row("bayes_threshold", undefined("one action is best whatever the score"))
    else:
        yield eval_set.row("bayes_threshold", cases.bayes_threshold)
        yield eval_set.row("miss_to_false_alarm", cases.regrets[1] / cases.regrets[0])
    by_gain = eval_set.by_gain
    best_gains = by_gain.sums.get(BEST_GAIN, np.maximum(by_gain.gain, 0) * by_gain.weight)
    yield eval_set.row("perfect_gain", float(best_gains.sum()) * eval_set.scale)


def _days(eval_set: BinarySet) -> Measured:
    if eval_set.labels.period is not None:
        days = int(eval_set.labels.period.max()) + 1
        yield eval_set.row("days", days)
        yield eval_set.row("days_in_totals", days * eval_set.scale)


def _budget(eval_set: BinarySet) -> Measured:
    budget = eval_set.budget
    if budget is None:
        return
    spending = eval_set.spending
    share = spending.share_of_all
    yield eval_set.row("budget_share", share)
    actions = round(share * (eval_set.spec.population or spending.total), 6)
    yield eval_set.row("budget_actions", Estimate(actions, note="over all days" if budget.per_day else ""))
    yield eval_set.row("perfect_gain_within_budget", _perfect_gain(eval_set, budget))


def _perfect_gain(eval_set: BinarySet, budget: BudgetInfo) -> float:
    cases = eval_set.labels
    if cases.fixed_costs and cases.period is None and cases.bayes_threshold is not None:
        return min(cases.mean(cases.label), budget.limit) * cases.regrets[1] * eval_set.population
    gains = eval_set.spending.gains_of(eval_set.by_gain)
    return float(eval_set.perfect_queue(budget).sweep(gains, np.array([budget.limit]))[0])
