"""The ways in which a model can act on a set, as the bootstrap needs them."""

import numpy as np

from reportgen.stats.arrays import is_level, total_of
from reportgen.stats.budget import Acted, Margin
from reportgen.stats.logistic_fit import effective_size
from reportgen.stats.ranking import reached
from reportgen.stats.recut import Front
from reportgen.stats.resample import BUNDLES, Plan, Resampler
from reportgen.tasks.binary.sample import BinarySample

# With fewer days than this, their spread says too little, and the rows stay the unit.
FEWEST_DAYS = 8
# A budget that reaches fewer equal rows than this is cut exactly in every draw, among at most `MOST_FRONT` rows.
FEW_ROWS = 200
MOST_FRONT = 3000
# No draw goes further down the ranking than this many budgets and this many of the heaviest rows.
REACH = 2
SPARE_ROWS = 6


def at_threshold(sample: BinarySample, model: str) -> Plan:
    return Plan(model, sample.acted_budget_aside(model), _sides(sample, model), reviewed=sample.reviewed(model))


def within_budget(sample: BinarySample, model: str) -> Plan:
    """Stopping at the threshold or the budget, whichever comes first."""
    acted, margin = sample.spent(model)
    plan = _limited(sample, model, acted, margin, _sides(sample, model))
    return plan._replace(queue=_front(sample, plan)) if model in sample.rankers else plan


def whole_budget(sample: BinarySample, model: str) -> Plan:
    acted, margin = sample.spent(model, at_threshold=False)
    return _limited(sample, model, acted, margin, {True})


def _sides(sample: BinarySample, model: str) -> set[bool]:
    """Which of acting (True) and leaving alone (False) the model's threshold can do to a new row."""
    policy = sample.policies[model]
    if np.isinf(policy.threshold) and policy.refit is None and not policy.reviews:
        return {bool(policy.threshold < 0)}
    return {True, False}


def _limited(sample: BinarySample, model: str, acted: Acted, margin: Margin | None, sides: set[bool]) -> Plan:
    if not sample.spending.limit:
        return Plan(model, acted, {False}, margin)
    if margin is None:
        return Plan(model, acted, sides)
    # A budget that runs out can leave a new row alone, whatever the threshold.
    plan = Plan(model, acted, sides | {False}, margin)
    if model in sample.rankers:
        return plan
    return plan._replace(at_random=total_of(acted, sample.cases.weight) / sample.cases.total)


def _front(sample: BinarySample, plan: Plan) -> Front | None:
    """The head of the queue, where unequal weights leave the budget's cut to a few rows."""
    cases = sample.cases
    is_one_queue = cases.period is None and sample.unlabelled is None and not sample.cross_fits(plan.name)
    if plan.margin is None or sample.part or not is_one_queue or is_level(cases.weight):
        return None
    if effective_size(cases.weight * plan.acted()) >= FEW_ROWS:
        return None
    scores = sample.scores[plan.name]
    ranking = scores.ranking
    share = sample.spending.limit
    furthest = REACH * share * cases.total + SPARE_ROWS * np.quantile(cases.weight, 0.99)
    last = int(reached(scores.tally.acted, np.array([furthest]))[0]) + 1
    last = min(last, ranking.cut(sample.policies[plan.name].threshold))
    if ranking.bounds[last] > MOST_FRONT:
        return None
    rows = np.arange(len(cases))[ranking.rows(slice(0, int(ranking.bounds[last])))]
    return Front(rows, ranking.bounds[:last].astype(np.intp), share)


def days_as_units(sample: BinarySample) -> int | None:
    """Under a daily budget a day's rows compete with each other, so the day is the unit. This is their number."""
    period = sample.cases.period
    if period is None or sample.budget is None or sample.cases.group is not None or period.max() + 1 < FEWEST_DAYS:
        return None
    return int(period.max()) + 1


def resampler(sample: BinarySample, *, by_day: bool = False) -> Resampler:
    cases = sample.cases
    return Resampler(
        cases.label,
        cases.weight,
        cases.period % BUNDLES if by_day and cases.period is not None else sample.bundle,
        gain=(-cases.regrets[0], cases.regrets[1]),
        idle_cost=(cases.typical(cases.cost["tn"], positive=False), cases.typical(cases.cost["fn"], positive=True)),
        seed=sample.spec.seed,
        amounts=None if cases.fixed_costs else (cases.gain_of, cases.idle_cost_of),
        fixed_shares=cases.fixed_shares,
        budget_share=cases.total / sample.spending.total,
        review_price=sample.review.cost if sample.review else 0.0,
    )
