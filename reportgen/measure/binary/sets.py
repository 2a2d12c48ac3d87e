"""What each set holds, and what the costs and the budget come to on it."""

import numpy as np

from reportgen.measure.binary.study import BinarySample, BinaryStudy
from reportgen.measure.study import Measured
from reportgen.models.scores import Scores
from reportgen.stats.intervals import Estimate, undefined


def measure(study: BinaryStudy) -> Measured:
    for sample in study.samples.values():
        cases = sample.cases
        yield sample.row("positives", cases.positives)
        yield sample.row(
            "prevalence",
            Estimate(study.spec.prevalence, note="stated") if cases.fixed_shares else cases.proportion(cases.label),
        )
        yield from _costs(sample)
        yield from _budget(sample)


def _costs(sample: BinarySample) -> Measured:
    cases = sample.cases
    for outcome, cost in cases.cost.items():
        yield sample.row(f"cost_{outcome}", cases.typical(cost, positive=outcome in ("tp", "fn")))
    if cases.bayes_threshold is None:
        yield sample.row("bayes_threshold", undefined("one action is best whatever the score"))
    else:
        yield sample.row("bayes_threshold", cases.bayes_threshold)
        yield sample.row("miss_to_false_alarm", cases.regrets[1] / cases.regrets[0])
    yield sample.row("perfect_gain", float(np.maximum(sample.gains, 0).sum()))


def _budget(sample: BinarySample) -> Measured:
    budget, cases = sample.study.budget, sample.cases
    if budget is None:
        return
    share = budget.limit
    if cases.period is not None:
        yield sample.row("days", int(cases.period.max()) + 1)
        yield sample.row("days_in_totals", (int(cases.period.max()) + 1) * sample.scale)
        if budget.unit == "actions":
            share = float(np.minimum(np.bincount(cases.period, cases.weight), budget.limit).sum() / cases.total)
    yield sample.row("budget_share", share)
    actions = round(share * sample.population, 6)
    yield sample.row("budget_actions", Estimate(actions, note="over all days" if budget.per_day else ""))
    perfect = sample.queue(Scores(cases.gain, None), cases.gain > 0).acted(budget.limit)
    yield sample.row("perfect_gain_within_budget", float((perfect * sample.gains).sum()))
