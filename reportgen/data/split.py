"""Reads each row's truth, weight, costs, group and day, and splits the rows into sets and folds."""

from collections import Counter
from collections.abc import Callable, Mapping
from math import prod

import numpy as np

from reportgen.data.cases import Labels, numbered
from reportgen.data.numbers import LARGEST, read_finite, read_numbers
from reportgen.data.table import MISSING, Table, class_key, matching
from reportgen.data.target import Target
from reportgen.data.times import read_dates, read_times
from reportgen.errors import Problem, Problems, Refused, suggest
from reportgen.numerals import count, percent
from reportgen.spec.datasets import ColumnSplit, FoldSplit, Split
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import ROLES, TRAINING_ROLES, Spec
from reportgen.stats import money
from reportgen.stats.arrays import Bools, Floats, Ints, repeated
from reportgen.stats.dealing import deal_at_random, deal_folds, deal_in_order

# Beyond this, adding a light row to a heavy one loses its digits.
WIDEST_RATIO = 1e12


def read_rows(table: Table, spec: Spec, target: Target, *, labelled: bool = True) -> Labels:
    """Reads a table's `Labels`. Unlabelled rows have no truth or groups, and may lack amounts set by the outcome."""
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
    return target.rows(Labels(truth, read_weights(table, spec), cost, group, day))


def _read_costs(table: Table, spec: Spec, target: Target, labelled: bool, problems: Problems) -> dict[str, Floats]:
    """Gives each outcome's cost less its benefit, on each row."""

    def units_of(_side: str, _outcome: str, columns: list[str]) -> Floats | float:
        with problems.gather():
            return prod(_read_amounts(table, name, labelled) for name in columns)
        return 0.0

    return {outcome: np.broadcast_to(each, len(table)) for outcome, each in net_costs(spec, target, units_of).items()}


def net_costs(
    spec: Spec, target: Target, units_of: Callable[[str, str, list[str]], Floats | float]
) -> dict[str, Floats | float]:
    """Gives each outcome's cost less its benefit. `units_of` gives the product of the columns that an amount names."""
    net: dict[str, Floats | float] = dict(target.default_costs(spec))
    for side, outcome, amount in spec.amounts():
        units = units_of(side, outcome, amount.columns) if amount.columns else 1
        net[outcome] = money.net_cost(net[outcome], side, units * amount.factor)
    return net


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
    """Gives each row's group, numbered from 0. Without the key `group`, the rows that share an id are one.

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
    """Gives each row's id as a number from 0, if some id repeats."""
    if name is None or not table.has(name):
        return None
    codes, cells = table.distinct(name)
    if len(cells) == len(codes):
        return None
    # Rows that lack an id are not one case.
    is_blank = cells.str.lower().isin(MISSING).to_numpy()[codes]
    group = numbered(np.where(is_blank, len(cells) + np.arange(len(codes)), codes))
    return group if group.max() + 1 < len(group) else None


# Splitting datasets into sets and folds.


# A set with this share of the rows of its days counts as holding them whole.
WHOLE_DAYS = 0.98


def set_sources(loaded: LoadedSpec, tables: dict[str, Table]) -> dict[str, str]:
    """Gives each set's name, with the dataset that it comes from, in the order train, train_dev, dev, test, others."""
    sources: dict[str, str] = {}
    problems = Problems()
    for source, dataset in loaded.spec.datasets.items():
        for name in set_names(source, dataset.split, tables):
            if sources.setdefault(name, source) != source:
                cause = f'set "{name}" comes from both "{sources[name]}" and "{source}"'
                problems.append(loaded.origin.problem(("datasets", source), cause, "rename one of them"))
    problems.refuse_if_any()
    return {name: sources[name] for name in [*ROLES, *sources] if name in sources}


def set_names(source: str, split: Split | None, tables: Mapping[str, Table]) -> list[str]:
    if isinstance(split, ColumnSplit):
        return list(rows_by_column(tables[source], split))
    if isinstance(split, FoldSplit):
        return ["train", out_of_fold_name(source)]
    return list(split.shares) if split else [source]


def out_of_fold_name(source: str) -> str:
    """Names the set of out-of-fold predictions. Folds of the training data play the part of dev."""
    return "dev" if source in TRAINING_ROLES else source


def choose_headline(loaded: LoadedSpec, sets: list[str]) -> str:
    """Gives the set that page one is about."""
    named = loaded.spec.headline
    origin = loaded.origin
    held_out = [name for name in sets if name not in TRAINING_ROLES]
    evaluation = [name for name in held_out if name != "dev"] or held_out
    if not held_out:
        fix = "add a `test` set, or split the file: `split: {train: 0.6, dev: 0.2, test: 0.2}`"
        raise Refused(origin.problem(("datasets",), "there are only training rows", fix))
    if named is None and len(evaluation) > 1:
        cause = f"there are several evaluation sets ({', '.join(evaluation)})"
        raise Refused(origin.problem(("datasets",), cause, "name the one for page one in `headline`"))
    if named is not None and named not in held_out:
        raise Refused(origin.problem(("headline",), f'"{named}" is not a held-out set', suggest(named, held_out)))
    return named or evaluation[0]


def split_rows(spec: Spec, source: str, table: Table, target: Target) -> dict[str, Bools]:
    """Gives the rows of each set that the dataset `source` gives."""
    sets = _dealt_rows(spec, source, table, target)
    is_divided = len(sets) > 1 and not isinstance(spec.datasets[source].split, FoldSplit)
    # The profile makes this check on all the rows of a streamed table.
    if spec.time and is_divided and _daily_actions(spec) and not table.is_sample:
        day = read_times(table, spec.time, by_day=True)
        refuse_divided_days(spec, table.source, {name: rows_by_day(day[rows]) for name, rows in sets.items()})
    return sets


def rows_by_day(day: Ints) -> dict[int, int]:
    days, rows = np.unique(day, return_counts=True)
    return dict(zip(days.tolist(), rows.tolist(), strict=True))


def _daily_actions(spec: Spec) -> list[int]:
    budgets = [spec.budget, spec.capacity, *(scenario.budget for scenario in spec.scenarios.values())]
    limits = (budget.allowed_actions for budget in budgets if budget and budget.per == "day")
    return [actions for actions in limits if actions is not None]


def refuse_divided_days(spec: Spec, file: str, sets: Mapping[str, dict[int, int]]) -> None:
    """Refuses a split that divides days, since a part of a day would get the whole day's actions.

    `sets` has the `rows_by_day` of each.
    """
    in_all: Counter[int] = sum(map(Counter, sets.values()), Counter())
    for daily_actions in _daily_actions(spec):
        for name, rows in sets.items():
            on_its_days = sum(in_all[day] for day in rows)
            if name not in TRAINING_ROLES and sum(rows.values()) < WHOLE_DAYS * on_its_days:
                held = percent(sum(rows.values()) / on_its_days)
                cause = f'the split gives "{name}" {held} of the rows of its days, and the limit is for whole days'
                share = min(1.0, daily_actions * len(in_all) / in_all.total())
                fix = f"split by whole days, or write it as a share: `{{share: {share:.3g}, per: day}}`"
                raise Refused(Problem(file, None, f'column "{spec.time}"', cause, fix))


def _dealt_rows(spec: Spec, source: str, table: Table, target: Target) -> dict[str, Bools]:
    split = spec.datasets[source].split
    if split is None:
        return {source: np.full(len(table), True)}
    if isinstance(split, ColumnSplit):
        return rows_by_column(table, split)
    if isinstance(split, FoldSplit):
        return dict.fromkeys(["train", out_of_fold_name(source)], np.full(len(table), True))
    # Roles first, so that a split in time always trains on the past.
    shares = {name: split.shares[name] for name in [*ROLES, *split.shares] if name in split.shares}
    group = read_groups(table, spec)
    if spec.time is not None:
        part = deal_in_order(_in_time_order(table, spec, spec.time, group), list(shares.values()))
    else:
        stratum = target.strata(np.nan_to_num(target.truth(table, spec.target)))
        part = deal_at_random(stratum, group, list(shares.values()), np.random.default_rng(spec.seed))
    return {name: part == number for number, name in enumerate(shares)}


def assign_folds(loaded: LoadedSpec, source: str, table: Table, rows: Labels, target: Target, folds: int) -> Ints:
    spec = loaded.spec
    if spec.time is not None:
        fold = deal_in_order(_in_time_order(table, spec, spec.time, rows.group), [1 / folds] * folds)
    else:
        fold = deal_folds(target.strata(rows.truth), rows.group, folds, np.random.default_rng(spec.seed))
    filled = len(np.unique(fold))
    if filled < folds:
        cause = f"the rows, groups or dates fill only {filled} of {folds} folds"
        raise Refused(loaded.origin.problem(("datasets", source, "split"), cause, "use fewer folds"))
    return fold


def _in_time_order(table: Table, spec: Spec, time: str, group: Ints | None) -> Ints:
    """Gives each row's place in time. A group stays whole, at the time of its first row."""
    times = read_times(table, time, by_day=spec.has_daily_limit)
    # An id that returns day after day is the same case at another time, and belongs to that time.
    if group is None or spec.group is None:
        return times
    first_seen = np.full(group.max() + 1, times.max())
    np.minimum.at(first_seen, group, times)
    return first_seen[group]


def rows_by_column(table: Table, split: ColumnSplit) -> dict[str, Bools]:
    """Gives each set's rows. A cell that spells a role, such as "test", needs no entry in the split."""
    named = {name: {class_key(value) for value in values} for name, values in split.values.items()}
    taken = {key for keys in named.values() for key in keys}
    values = {role: {role} - taken for role in ROLES} | named
    rows = {name: matching(table, split.column, *keys) for name, keys in values.items()}
    sets_of_row = sum(rows.values(), np.zeros(len(table), dtype=np.int16))
    stray = sets_of_row == 0
    if stray.any():
        cause = f"{{cell}} maps to no set ({count(int(stray.sum()), 'row')} in all)"
        fix = f"map it in the spec, as in `split: {{column: {split.column}, dev: val}}`"
        raise table.refusal(split.column, stray, cause, fix)
    twice = sets_of_row > 1
    if twice.any():
        raise table.refusal(split.column, twice, "{cell} maps to two sets", "list it under one set in `split`")
    return {name: mask for name, mask in rows.items() if name in named or mask.any()}
