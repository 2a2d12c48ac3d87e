"""What each set holds, and what the costs and the budget come to on it."""

import numpy as np

from reportgen.measure.eval_set import Counted, EvalSet, Measured, of_sets
from reportgen.results.records import BudgetInfo
from reportgen.stats.arrays import dot
from reportgen.stats.budget import Queue
from reportgen.stats.intervals import Estimate, undefined
from reportgen.stats.ranking import Ranking
from reportgen.summary.counts import Count, ScoreCounts
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy


def declare_gains(_: BinaryStudy, sample: EvalSet) -> dict[str, Count]:
    """Where amounts differ by row, a perfect model would take the rows in the order of their gains."""
    return {"": Count(lambda rows: rows.binary.gain, by_day=True)} if sample.spec.amount_columns else {}


GAINS = Counted(declare_gains, of_sets)


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        for step in (of_sample, _costs, _days, _budget):
            yield from step(sample)


def _by_gain(sample: BinarySet) -> ScoreCounts:
    by_gain: ScoreCounts = sample.counts(GAINS).get("", sample.labels)
    return by_gain


def of_sample(sample: BinarySet) -> Measured:
    cases, stated = sample.labels, Estimate(sample.spec.prevalence).marked("stated")
    yield sample.row("positives", cases.positives)
    yield sample.row("prevalence", stated if cases.fixed_shares else cases.proportion(cases.label))


def _costs(sample: BinarySet) -> Measured:
    cases = sample.labels
    for outcome, cost in cases.cost.items():
        yield sample.row(f"cost_{outcome}", cases.typical(cost, positive=outcome in ("tp", "fn")))
    if cases.bayes_threshold is None:
        yield sample.row("bayes_threshold", undefined("one action is best whatever the score"))
    else:
        yield sample.row("bayes_threshold", cases.bayes_threshold)
        yield sample.row("miss_to_false_alarm", cases.regrets[1] / cases.regrets[0])
    by_gain = _by_gain(sample)
    yield sample.row("perfect_gain", dot(np.maximum(by_gain.gain, 0), by_gain.weight) * sample.scale)


def _days(sample: BinarySet) -> Measured:
    if sample.labels.period is not None:
        days = int(sample.labels.period.max()) + 1
        yield sample.row("days", days)
        yield sample.row("days_in_totals", days * sample.scale)


def _budget(sample: BinarySet) -> Measured:
    budget = sample.budget
    if budget is None:
        return
    spending = sample.spending
    share = spending.share_of_all
    yield sample.row("budget_share", share)
    actions = round(share * (sample.spec.population or spending.total), 6)
    yield sample.row("budget_actions", Estimate(actions, note="over all days" if budget.per_day else ""))
    yield sample.row("perfect_gain_within_budget", _perfect_gain(sample, budget))


def _perfect_gain(sample: BinarySet, budget: BudgetInfo) -> float:
    cases = sample.labels
    if cases.fixed_costs and cases.period is None and cases.bayes_threshold is not None:
        return min(cases.mean(cases.label), budget.limit) * cases.regrets[1] * sample.population
    by_gain = _by_gain(sample)
    queue = Queue.of(
        Ranking.of(by_gain.gain), by_gain.weight, by_gain.gain > 0, by_gain.period, relative=budget.unit == "share"
    )
    return float(queue.sweep(sample.spending.gains_of(by_gain), np.array([budget.limit]))[0])
