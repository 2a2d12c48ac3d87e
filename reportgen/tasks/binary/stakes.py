"""What the bootstrap cannot show of a plan, where rows differ in their weights or amounts."""

from typing import NamedTuple

from reportgen.stats.bundles import Plan
from reportgen.stats.tails import Tails, Terms
from reportgen.tasks.binary.sample import BinarySample


class Stakes(NamedTuple):
    # For the metrics of money.
    tails: dict[str, Tails]
    # The positive and the negative rows that are acted on, unless those are the cells' weights.
    acted_rows: tuple[float, float] | None


def are_unequal(sample: BinarySample) -> bool:
    return not (sample.cases.fixed_costs and sample.cases.weigh_alike)


def stakes_of(sample: BinarySample, plan: Plan) -> Stakes:
    cases = sample.cases
    if not are_unequal(sample) and cases.total == cases.size:
        return Stakes({}, None)
    acted_in = sample.on_rows(plan.name, plan.acted)
    size = cases.size

    def summarise(part: BinarySample) -> tuple[Terms, Terms, tuple[float, float]]:
        rows = part.cases
        acted = acted_in(part)()
        gains = rows.gain * acted
        profits = gains - rows.idle_cost_of(slice(None))
        acted_rows = float(acted[rows.label].sum()), float(acted[~rows.label].sum())
        return Terms.of(gains * rows.weight, size), Terms.of(profits * rows.weight, size), acted_rows

    gains, profits, acted_rows = sample.summed(summarise)
    tails = {
        "gain": gains.tails.times(sample.scale),
        "gain_per_case": gains.tails.times(1 / cases.total),
        "profit": profits.tails.times(sample.scale),
        "average_cost": profits.tails.times(-1 / cases.total),
    }
    return Stakes(tails if are_unequal(sample) else {}, acted_rows)
