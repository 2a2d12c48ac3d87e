"""Reading each row's truth, weight, costs, group and day from a table."""

from math import prod

import numpy as np

from reportgen.data.cases import Rows, numbered
from reportgen.data.numbers import LARGEST, read_finite, read_numbers
from reportgen.data.table import MISSING, Table
from reportgen.data.target import Target
from reportgen.data.times import read_dates
from reportgen.errors import Problems
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, Ints, repeated

# Beyond this, adding a light row to a heavy one loses its digits.
WIDEST_RATIO = 1e12


def read_rows(table: Table, spec: Spec, target: Target, *, labelled: bool = True) -> Rows:
    """Rows that await their labels have no truth and no groups, and may lack amounts that follow the outcome."""
    problems = Problems()
    cost = _read_costs(table, spec, target, labelled, problems)
    group = None
    if labelled:
        with problems.gather():
            group = read_groups(table, spec)
    day = None
    if spec.time and spec.has_daily_limit:
        with problems.gather():
            day = read_dates(table, spec.time).view(np.int64)
    problems.refuse_if_any()
    truth = target.truth(table, spec.target) if labelled else repeated(np.nan, len(table))
    return target.rows(Rows(truth, read_weights(table, spec), cost, group, day))


def _read_costs(table: Table, spec: Spec, target: Target, labelled: bool, problems: Problems) -> dict[str, Floats]:
    """Each outcome's cost less its benefit, on each row."""
    net: dict[str, Floats | float] = dict(target.default_costs(spec))
    for key, outcome, amount in spec.amounts():
        sign = 1 if key == "costs" else -1
        with problems.gather():
            units = prod(_read_amounts(table, name, labelled) for name in amount.columns)
            net[outcome] = net[outcome] + units * amount.factor * sign
    return {outcome: np.broadcast_to(values, len(table)) for outcome, values in net.items()}


def _read_amounts(table: Table, name: str, labelled: bool) -> Floats:
    if labelled:
        return read_finite(table, name, "amount")
    values = read_numbers(table, name)
    return np.where(np.isfinite(values), values, np.nan)


def read_weights(table: Table, spec: Spec) -> Floats:
    if spec.weight is None:
        return repeated(1.0, len(table))
    weight = read_finite(table, spec.weight, "weight")
    if (weight < 0).any():
        raise table.refusal(spec.weight, weight < 0, "the weight {cell} is negative", "use weights of 0 or more")
    if table.is_batch:
        return weight
    if not weight.any():
        raise table.refusal(spec.weight, weight == 0, "every weight is 0", "give some rows a weight above 0")
    heaviest = weight.max()
    if heaviest < 1 / LARGEST:
        cause = f"every weight is under the limit of {1 / LARGEST:g}"
        raise table.refusal(spec.weight, weight > 0, cause, "multiply them all by one number")
    all_lighter = weight[weight < heaviest].sum()
    if all_lighter > 0 and heaviest > WIDEST_RATIO * all_lighter:
        cause = f"the weight {{cell}} is over {WIDEST_RATIO:g} times all lighter rows together, which would not count"
        raise table.refusal(spec.weight, weight == heaviest, cause, "correct the cell")
    return weight


def read_groups(table: Table, spec: Spec) -> Ints | None:
    """Each row's group, numbered from 0. Without the key `group`, the rows that share an id are one.

    The groups of a streamed table are numbered by its profile.
    """
    if table.is_batch or (table.is_sample and spec.group is None):
        return None
    if spec.group is None:
        return repeated_ids(table, spec.id)
    codes, cells = table.distinct(spec.group)
    # The cells are sorted, so an empty one comes first.
    if cells.iloc[0] == "":
        raise table.refusal(spec.group, codes == 0, "the group is missing", "give every row its group")
    return codes.astype(np.intp)


def repeated_ids(table: Table, name: str | None) -> Ints | None:
    """Each row's id as a number from 0, if some id repeats."""
    if name is None or not table.has(name):
        return None
    codes, cells = table.distinct(name)
    if len(cells) == len(codes):
        return None
    # Rows that lack an id are not one case.
    is_blank = cells.str.lower().isin(MISSING).to_numpy()[codes]
    group = numbered(np.where(is_blank, len(cells) + np.arange(len(codes)), codes))
    return group if group.max() + 1 < len(group) else None
