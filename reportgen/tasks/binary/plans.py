"""The ways in which a model can act on a set, as the bootstrap needs them."""

from collections.abc import Callable, Sequence

import numpy as np

from reportgen.data.cases import Cases
from reportgen.stats.arrays import Ints, Positions, is_level, total_of
from reportgen.stats.budget import Acted, Margin
from reportgen.stats.bundles import Bundles, Plan, Tables
from reportgen.stats.logistic import effective_size
from reportgen.stats.ranking import reached
from reportgen.stats.recut import CELLS, Front, MarginalRow
from reportgen.stats.resample import BUNDLES, Outcomes, Resampler, bundles_of_clusters, in_every_way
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
    return plan._replace(queue=_front(sample, plan)) if margin and model in sample.rankers else plan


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
    assert sample.budget is not None
    if not sample.budget.limit:
        return Plan(model, acted, {False})
    if margin is None:
        return Plan(model, acted, sides)
    cases = sample.entries(model)
    # A budget that runs out can leave a new row alone, whatever the threshold.
    plan = Plan(model, acted, sides | {False}, _marginal_row(cases, margin.near), margin.limited)
    if model in sample.rankers:
        return plan
    return plan._replace(at_random=total_of(acted, cases.weight) / cases.total)


def _marginal_row(cases: Cases, near: Positions) -> MarginalRow | None:
    """The average of the rows around the budget's cut, if there are any."""
    weight = cases.weight[near]
    if len(weight) == 0:
        return None
    return MarginalRow(*(float(np.average(each, weights=weight)) for each in (cases.label[near], cases.gain_of(near))))


def _front(sample: BinarySample, plan: Plan) -> Front | None:
    """The head of the queue, where unequal weights leave the budget's cut to a few rows."""
    cases = sample.cases
    is_one_queue = cases.period is None and sample.unlabelled is None and not sample.cross_fits(plan.name)
    if sample.stream or sample.subset or not is_one_queue or is_level(cases.weight):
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
    return Front(
        cases.label[rows],
        cases.weight[rows],
        sample.bundle[rows],
        cases.gain_of(rows),
        ranking.bounds[:last].astype(np.intp),
        share,
    )


def days_as_units(sample: BinarySample) -> int | None:
    """Under a daily budget a day's rows compete with each other, so the day is the unit. This is their number."""
    period = sample.cases.period
    if period is None or sample.budget is None or sample.groups is not None or period.max() + 1 < FEWEST_DAYS:
        return None
    return int(period.max()) + 1


def outcomes_of(sample: BinarySample, plans: Sequence[Plan], *, by_day: bool) -> list[Outcomes]:
    """Each plan's observed outcomes and their draws."""
    cases = sample.cases
    ways = [] if cases.cluster is not None and cases.unit.is_nested else [_outcomes(sample, plans, by_day, None)]
    if cases.cluster is not None:
        ways.append(_outcomes(sample, plans, by_day, bundles_of_clusters(cases.cluster)))
    if len(ways) == 1:
        return ways[0]
    draws = in_every_way([np.array(each) for each in ways])
    draws[:, CELLS] = np.maximum(draws[:, CELLS], 0)
    return [Outcomes(*each) for each in draws]


def _outcomes(sample: BinarySample, plans: Sequence[Plan], by_day: bool, clusters: Ints | None) -> list[Outcomes]:
    cases = sample.cases
    has_amounts = not cases.fixed_costs
    days = np.unique(cases.day) if by_day and cases.day is not None else None
    tables_of_plans = [_tables_of(sample, plan) for plan in plans]

    def tables(part: BinarySample) -> tuple[Tables, list[Tables]]:
        rows = part.cases
        bundle = part.bundle if days is None or rows.day is None else np.searchsorted(days, rows.day) % BUNDLES
        bundle = bundle if clusters is None else clusters
        bundles = Bundles(rows.label, rows.weight, bundle, (rows.gain_of, rows.idle_cost_of) if has_amounts else None)
        return bundles.of_everyone(), part.each(lambda tables_of: tables_of(part, bundles), tables_of_plans)

    everyone, of_plans = sample.summed(tables)
    resampler = Resampler(
        everyone,
        rows=(cases.negatives, cases.positives),
        gain=(-cases.regrets[0], cases.regrets[1]),
        idle_cost=(cases.typical(cases.cost["tn"], positive=False), cases.typical(cases.cost["fn"], positive=True)),
        seed=sample.spec.seed,
        fixed_shares=cases.fixed_shares,
        budget_share=1.0 if sample.subset else cases.total / sample.spending.total,
        review_price=sample.review.cost if sample.review else 0.0,
    )
    return resampler.outcomes(plans, of_plans)


def _tables_of(sample: BinarySample, plan: Plan) -> Callable[[BinarySample, Bundles], Tables]:
    """What gives a plan's tables for any part."""
    acted_in = sample.on_rows(plan.name, plan.acted)
    varying = {name: sample.on_rows(plan.name, each) for name, each in plan.varying.items()}
    return lambda part, bundles: bundles.of_plan(acted_in(part), {name: of(part) for name, of in varying.items()})
