"""What each set holds, and what the costs and the budget come to on it."""

import numpy as np

from reportgen.data.cases import Cases
from reportgen.measure.sample import Measured
from reportgen.results.records import BudgetInfo
from reportgen.stats.budget import Queue
from reportgen.stats.intervals import Estimate, undefined
from reportgen.stats.ranking import Ranking
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy


def measure(study: BinaryStudy) -> Measured:
    return study.on_each_set(
        lambda sample: sample.gathered(lambda step: step(sample), [of_sample, _costs, _days, _budget])
    )


def of_sample(sample: BinarySample) -> Measured:
    cases, stated = sample.cases, Estimate(sample.spec.prevalence).marked("stated")
    yield sample.row("positives", cases.positives)
    yield sample.row("prevalence", stated if cases.fixed_shares else cases.proportion(cases.label))


def _costs(sample: BinarySample) -> Measured:
    cases = sample.cases
    for outcome, cost in cases.cost.items():
        yield sample.row(f"cost_{outcome}", cases.typical(cost, positive=outcome in ("tp", "fn")))
    if cases.bayes_threshold is None:
        yield sample.row("bayes_threshold", undefined("one action is best whatever the score"))
    else:
        yield sample.row("bayes_threshold", cases.bayes_threshold)
        yield sample.row("miss_to_false_alarm", cases.regrets[1] / cases.regrets[0])
    perfect = sample.total(lambda part: lambda rows: np.maximum(part.cases.gain_of(rows), 0))
    yield sample.row("perfect_gain", perfect * sample.scale)


def _days(sample: BinarySample) -> Measured:
    if sample.cases.period is not None:
        days = int(sample.cases.period.max()) + 1
        yield sample.row("days", days)
        yield sample.row("days_in_totals", days * sample.scale)


def _budget(sample: BinarySample) -> Measured:
    budget = sample.budget
    if budget is None:
        return
    spending = sample.spending
    share = spending.share_of_all
    yield sample.row("budget_share", share)
    actions = round(share * (sample.spec.population or spending.total), 6)
    yield sample.row("budget_actions", Estimate(actions, note="over all days" if budget.per_day else ""))
    yield sample.row("perfect_gain_within_budget", _perfect_gain(sample, budget))


def _perfect_gain(sample: BinarySample, budget: BudgetInfo) -> float:
    cases = sample.cases
    if cases.fixed_costs and cases.period is None and cases.bayes_threshold is not None:
        return min(cases.mean(cases.label), budget.limit) * cases.regrets[1] * sample.population
    gains, by_gain = sample.tallied(lambda part: part.cases.gain, by_day=True)
    assert isinstance(by_gain, Cases)
    queue = Queue.of(
        Ranking.of(gains), by_gain.weight, by_gain.gain > 0, by_gain.period, relative=budget.unit == "share"
    )
    return float(queue.sweep(sample.spending.gains_of(by_gain), np.array([budget.limit]))[0])
