"""The ways in which a model can act on a set, and the totals from which the bootstrap resamples them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.cases import Cases
from reportgen.models.scores import Predictor
from reportgen.stats.arrays import Floats, Ints, Positions, dot, is_stored_once, total_of
from reportgen.stats.budget import Acted, Margin
from reportgen.stats.bundles import Bundles, Plan, Tables
from reportgen.stats.logistic import effective_size
from reportgen.stats.ranking import Ranking, reached
from reportgen.stats.recut import CELLS, Front, MarginalRow
from reportgen.stats.resample import BUNDLES, Outcomes, Resampler, bundles_of_clusters, in_every_way
from reportgen.stats.tails import Terms
from reportgen.summary.counts import ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary.eval_set import BinarySet, scores_of

# With fewer days than this, their spread says too little, and the rows stay the unit.
FEWEST_DAYS = 8
# A budget that reaches fewer equal rows than this is cut exactly in every draw, among at most `MOST_FRONT` rows.
FEW_ROWS = 200
MOST_FRONT = 3000
# No draw goes further down the ranking than this many budgets and this many of the heaviest rows.
REACH = 2
SPARE_ROWS = 6


def at_threshold(sample: BinarySet, model: str) -> Plan:
    return Plan(model, sample.acted_budget_aside(model), _sides(sample, model), reviewed=sample.reviewed(model))


def within_budget(sample: BinarySet, model: str) -> Plan:
    """Stopping at the threshold or the budget, whichever comes first."""
    acted, margin = sample.spent(model)
    plan = _limited(sample, model, acted, margin, _sides(sample, model))
    return plan._replace(front_from=_front_from(sample, plan)) if margin and model in sample.rankers else plan


def whole_budget(sample: BinarySet, model: str) -> Plan:
    acted, margin = sample.spent(model, at_threshold=False)
    return _limited(sample, model, acted, margin, {True})


def _sides(sample: BinarySet, model: str) -> set[bool]:
    """Which of acting (True) and leaving alone (False) the model's threshold can do to a new row."""
    policy = sample.policies[model]
    if np.isinf(policy.threshold) and policy.refit is None and not policy.reviews:
        return {bool(policy.threshold < 0)}
    return {True, False}


def _limited(sample: BinarySet, model: str, acted: Acted, margin: Margin | None, sides: set[bool]) -> Plan:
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


def _marginal_row(cases: ScoreCounts, near: Positions) -> MarginalRow | None:
    """The average of the rows around the budget's cut, if there are any."""
    weight = cases.weight[near]
    if len(weight) == 0:
        return None
    return MarginalRow(*(float(np.average(each, weights=weight)) for each in (cases.label[near], cases.gain_of(near))))


def _front_from(sample: BinarySet, plan: Plan) -> float | None:
    """Where unequal weights leave the budget's cut to a few rows, gives the lowest score that a draw could reach."""
    scores = sample.entries(plan.name)
    is_one_queue = scores.day is None and sample.unlabelled is None and not sample.cross_fits(plan.name)
    if sample.is_slice or not is_one_queue or scores.weigh_alike:
        return None
    acted = plan.acted()
    if effective_size(scores.weight * acted, scores.sizes.squares * acted**2) >= FEW_ROWS:
        return None
    ranking = scores.ranking
    heavy_row = np.quantile(scores.sizes.squares / scores.weight, 0.99)
    furthest = REACH * sample.spending.limit * scores.total + SPARE_ROWS * heavy_row
    last = int(reached(scores.tally.acted, np.array([furthest]))[0]) + 1
    last = min(last, ranking.cut(sample.policies[plan.name].threshold))
    return None if ranking.rows_taken(scores.sizes)[last] > MOST_FRONT else ranking.threshold(last)


def days_as_units(sample: BinarySet) -> int | None:
    """Under a daily budget a day's rows compete with each other, so the day is the unit. This gives their number."""
    days = sample.sizes.days
    if days is None or sample.budget is None or sample.sizes.groups is not None or len(days) < FEWEST_DAYS:
        return None
    return len(days)


def are_unequal(sample: BinarySet) -> bool:
    """Says whether rows differ in their weights or amounts, so that a few may count for much."""
    return not (sample.labels.fixed_costs and sample.labels.weigh_alike)


# The totals.


class Stakes(NamedTuple):
    """What the bootstrap cannot show of a plan, where rows differ in their weights or amounts."""

    gains: Terms
    profits: Terms
    # The positive and the negative rows that are acted on.
    acted_rows: tuple[float, float]


class FrontRows(NamedTuple):
    """The rows at the head of a queue, as columns: score, label, weight, bundle and gain."""

    columns: list[Any]

    def merge(self, other: "FrontRows") -> "FrontRows":
        return FrontRows(list(map(np.append, self.columns, other.columns)))


class PlanTotals(NamedTuple):
    # One for each way in which rows depend on each other.
    tables: list[Tables]
    stakes: Stakes | None
    front: FrontRows | None
    # The actions times a random number for each row. Two plans that agree in it act on the same rows.
    checksum: float


class Totals(NamedTuple):
    """The tables of all the rows, for each way in which they depend on each other, and the totals of each plan."""

    everyone: list[Tables]
    of_plans: list[PlanTotals]


def totals_of(sample: BinarySet, plans: Sequence[Plan], *, by_day: bool) -> Callable[[ScoredRows], Totals]:
    """Gives the function that sums the plans' outcomes on a batch, by class and bundle."""
    has_amounts = not sample.labels.fixed_costs
    days = sample.sizes.days if by_day else None
    rankers = [sample.predictors[name] for name in sorted(sample.rankers)]
    of_plans = [_totals_of_plan(sample, plan) for plan in plans]

    def summarise(rows: ScoredRows) -> Totals:
        cases = rows.binary
        units: list[Ints] = []
        if days is not None and cases.day is not None:
            units.append(np.searchsorted(days, cases.day) % BUNDLES)
        elif cases.cluster is None or not cases.unit.is_nested:
            units.append(_bundles(rankers, rows))
        if cases.cluster is not None:
            units.append(bundles_of_clusters(cases.cluster))
        amounts = (cases.gain, cases.idle_cost_of(slice(None))) if has_amounts else None
        ways = [Bundles(cases.label, cases.weight, each, amounts) for each in units]
        return Totals([each.of_everyone() for each in ways], [of_plan(rows, ways) for of_plan in of_plans])

    return summarise


def _bundles(rankers: Sequence[Predictor], rows: ScoredRows) -> Ints:
    cases = rows.binary
    if rows.parent is not None and cases.group is None and len(rows) > BUNDLES:
        return _bundles(rankers, rows.parent)[rows.places_in_parent]

    def contents() -> list[Floats]:
        amounts = [] if cases.fixed_costs else [cases.gain, cases.idle_cost_of(slice(None))]
        return [*amounts, *(scores_of(each, rows) for each in rankers)]

    return rows.remembered(_bundles, lambda: rows.bundles(contents))


def _totals_of_plan(sample: BinarySet, plan: Plan) -> Callable[[ScoredRows, list[Bundles]], PlanTotals]:
    acted_in = sample.on_rows(plan.name, plan.acted)
    varying = {name: sample.on_rows(plan.name, each) for name, each in plan.varying.items()}
    has_stakes = are_unequal(sample) or sample.sizes.total != sample.sizes.rows
    is_paired = bool(sample.pairs(sample.models)) or sample.is_headline
    predictor = sample.predictors[plan.name]
    front_from = plan.front_from
    size = sample.sizes.rows

    def summarise(rows: ScoredRows, ways: list[Bundles]) -> PlanTotals:
        acted = acted_in(rows)
        parts = {name: of(rows) for name, of in varying.items()}
        return PlanTotals(
            tables=[each.of_plan(acted, parts) for each in ways],
            stakes=_stakes(rows.binary, acted(), size) if has_stakes else None,
            front=None if front_from is None else _front_rows(rows, scores_of(predictor, rows), front_from, ways[0]),
            checksum=_checksum(rows, acted) if is_paired else 0.0,
        )

    return summarise


def _stakes(cases: Cases, acted: Floats, size: int) -> Stakes:
    gains = cases.gain * acted
    profits = gains - cases.idle_cost_of(slice(None))
    acted_rows = float(acted[cases.label].sum()), float(acted[~cases.label].sum())
    return Stakes(Terms.of(gains * cases.weight, size), Terms.of(profits * cases.weight, size), acted_rows)


def _front_rows(rows: ScoredRows, scores: Floats, lowest: float, bundles: Bundles) -> FrontRows:
    cases = rows.binary
    front = np.flatnonzero(scores >= lowest)
    return FrontRows([each[front] for each in (scores, cases.label, cases.weight, bundles.bundle, cases.gain)])


def _checksum(rows: ScoredRows, acted: Acted) -> float:
    hashes = rows.remembered(_checksum, lambda: rows.row_hashes + 1.0)
    if is_stored_once(acted.code):
        return float(acted.fraction[acted.code[0]] * hashes.sum())
    return dot(acted(), hashes)


def outcomes_of(sample: BinarySet, plans: Sequence[Plan], totals: Totals) -> list[Outcomes]:
    """Gives each plan's observed outcomes and their draws."""
    labels = sample.labels
    plans = [plan._replace(queue=_queue(sample, own.front)) for plan, own in zip(plans, totals.of_plans, strict=True)]
    ways = []
    for way, everyone in enumerate(totals.everyone):
        resampler = Resampler(
            everyone,
            rows=(labels.negatives, labels.positives),
            gain=(-labels.regrets[0], labels.regrets[1]),
            idle_cost=(
                labels.typical(labels.cost["tn"], positive=False),
                labels.typical(labels.cost["fn"], positive=True),
            ),
            seed=sample.spec.seed,
            fixed_shares=labels.fixed_shares,
            budget_share=1.0 if sample.is_slice else sample.spending.cases.total / sample.spending.total,
            review_price=sample.review.cost if sample.review else 0.0,
        )
        ways.append(resampler.outcomes(plans, [own.tables[way] for own in totals.of_plans]))
    if len(ways) == 1:
        return ways[0]
    draws = in_every_way([np.array(each) for each in ways])
    draws[:, CELLS] = np.maximum(draws[:, CELLS], 0)
    return [Outcomes(*each) for each in draws]


def _queue(sample: BinarySet, front: FrontRows | None) -> Front | None:
    if front is None:
        return None
    scores, *columns = front.columns
    ranking = Ranking.of(scores)
    label, weight, bundle, gain = (each[ranking.rows(slice(None))] for each in columns)
    return Front(label, weight, bundle, gain, ranking.bounds[:-1].astype(np.intp), sample.spending.limit)
