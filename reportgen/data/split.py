"""Which sets a spec's datasets give, and which rows go to each."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.labels import class_key, matching
from reportgen.data.row_reading import read_groups
from reportgen.data.table import Table
from reportgen.data.target import Target
from reportgen.data.times import read_times
from reportgen.errors import Problem, Problems, Refused, suggest
from reportgen.numerals import count, percent
from reportgen.spec.datasets import ColumnSplit, FoldSplit, Split
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import ROLES, TRAINING_ROLES, Spec
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.dealing import deal_at_random, deal_folds, deal_in_order

# A set with this share of the rows of its days counts as holding them whole.
WHOLE_DAYS = 0.98


def set_sources(loaded: LoadedSpec, tables: dict[str, Table]) -> dict[str, str]:
    """Each set's name, with the dataset that it comes from, in the order train, train_dev, dev, test, others."""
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
    """Folds of the training data play the part of dev."""
    return "dev" if source in TRAINING_ROLES else source


def choose_headline(loaded: LoadedSpec, sets: list[str]) -> str:
    """The set that page one is about."""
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
    """The rows of each set that the dataset `source` gives."""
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
    """A set that holds a part of each day would get the whole day's actions, and so too large a gain.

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


def assign_folds(loaded: LoadedSpec, source: str, table: Table, rows: Rows, target: Target, folds: int) -> Ints:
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
    """Each row's place in time. A group stays whole, at the time of its first row."""
    times = read_times(table, time, by_day=spec.has_daily_limit)
    # An id that returns day after day is the same case at another time, and belongs to that time.
    if group is None or spec.group is None:
        return times
    first_seen = np.full(group.max() + 1, times.max())
    np.minimum.at(first_seen, group, times)
    return first_seen[group]


def rows_by_column(table: Table, split: ColumnSplit) -> dict[str, Bools]:
    """Each set's rows. A cell that spells a role, such as "test", needs no entry in the split."""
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
