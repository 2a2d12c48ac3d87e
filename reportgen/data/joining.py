"""Predictions from a file of their own, matched to the datasets' rows by id."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.columns import case_columns
from reportgen.data.long_tables import (
    cell_codes,
    in_resampling_order,
    is_same_within,
    occurrence,
    pooled_problem,
    read_ids,
    refuse_missing_ids,
    unread_model_columns,
)
from reportgen.data.numbers import try_numbers
from reportgen.data.sources import open_file
from reportgen.data.split import rows_by_column, set_names
from reportgen.data.table import MISSING, Joined, Table, class_key
from reportgen.data.where import rows_where, where_problems
from reportgen.data.window import open_days
from reportgen.errors import Problem, Problems, Refused, suggest
from reportgen.spec.datasets import ColumnSplit, DatasetSpec
from reportgen.spec.document import KeyPath
from reportgen.spec.load import LoadedSpec
from reportgen.spec.models import Model
from reportgen.stats.arrays import Bools, Ints


class _Match(NamedTuple):
    """For each row of the dataset `source`, its row in a file of predictions, or -1."""

    source: str
    file: Table
    rows: Ints


def join_predictions(loaded: LoadedSpec, tables: Mapping[str, Table], problems: Problems) -> dict[str, Table]:
    """Joins the columns of each model that has a `path` to every table. They are empty where no file gives them."""
    joined: dict[str, dict[str, tuple[Joined, ...]]] = {source: dict(each.joined) for source, each in tables.items()}
    for name, model in loaded.spec.models.items():
        if model.path is None:
            continue
        matches: list[_Match] = []
        if model.columns and _can_join(loaded, tables):
            with problems.gather():
                matches = list(_matches(loaded, name, model, tables))
        for source in tables:
            for _, column in model.read_columns:
                parts = [Joined(match.file, column, match.rows) for match in matches if match.source == source]
                joined[source][model.in_table(column)] = tuple(parts)
    return {source: replace(table, joined=joined[source]) for source, table in tables.items()}


def _can_join(loaded: LoadedSpec, tables: Mapping[str, Table]) -> bool:
    """Says whether every dataset is there and has the id column. If not, the reason is reported elsewhere."""
    spec = loaded.spec
    if not spec.id or not loaded.intact("datasets") or tables.keys() != spec.datasets.keys():
        return False
    return all(table.has(spec.id) for table in tables.values())


def _files(name: str, model: Model) -> Iterator[tuple[KeyPath, str | None, str]]:
    """Yields each of the model's files as its key in the spec, its set (None if it serves all) and its path."""
    key = ("models", name, "path")
    if isinstance(model.path, dict):
        for set_name, path in model.path.items():
            yield (*key, set_name), set_name, str(path)
    else:
        yield key, None, str(model.path)


def _matches(loaded: LoadedSpec, name: str, model: Model, tables: Mapping[str, Table]) -> Iterator[_Match]:
    """Yields a match for each of the model's files and each dataset that it serves."""
    id_column = str(loaded.spec.id)
    # By dataset: the rows to which one of the files has given a prediction.
    scored = {source: np.zeros(table.size, dtype=bool) for source, table in tables.items()}
    for key, set_name, path in _files(name, model):
        served = _served(loaded, key, set_name, tables)
        window = max((loaded.spec.datasets[source].window or 0 for source in served), default=0)
        file = _open(loaded, key, model, path, window)
        file_ids = read_ids(file, id_column)
        refuse_missing_ids(file, id_column, file_ids)
        used = np.zeros(len(file), dtype=bool)
        for source, table in served.items():
            file_row = _rows_in_file(loaded, name, table, file, file_ids)
            found = file_row >= 0
            if model.where:
                _refuse_other_outcomes(loaded.spec.target, model, table, file, file_row)
            used_twice = found & used[file_row]
            if used_twice.any():
                cause = f"id {{cell}} is in another dataset too, and {file.source} has one prediction for both"
                fix = "give each set its file: `path: {dev: a.csv, test: b.csv}`"
                raise table.refusal(id_column, used_twice, cause, fix)
            positions = table.positions_in_source
            scored_twice = found & scored[source][positions]
            if scored_twice.any():
                cause = f'id {{cell}} is in two of the files of "{name}"'
                fix = "keep it in one, or name each row's set in a column"
                raise table.refusal(id_column, scored_twice, cause, fix)
            used[file_row[found]] = True
            scored[source][positions[found]] = True
            in_source = np.full(table.size, -1)
            in_source[positions] = file_row
            yield _Match(source, file, in_source)
        if served and not used.any():
            other = next(iter(served.values()))
            cause = f'no id, such as {{cell}}, is in {other.source}, whose first is "{other.cell(id_column, 0)}"'
            raise file.refusal(id_column, ~used, cause, "write the ids alike in both: they are compared as text")


def _served(loaded: LoadedSpec, key: KeyPath, set_name: str | None, tables: Mapping[str, Table]) -> dict[str, Table]:
    """Gives the rows that a file may hold predictions for, by dataset."""
    if set_name is None:
        return dict(tables)
    known = list(tables)
    for source, table in tables.items():
        split = loaded.spec.datasets[source].split
        if isinstance(split, ColumnSplit) and not table.has(split.column):
            return {}
        sets = set_names(source, split, tables)
        known += sets
        if set_name in sets and isinstance(split, ColumnSplit):
            rows = table.rows(rows_by_column(table, split)[set_name])
            return {source: rows} if len(rows) else {}
        if set_name in sets:
            return {source: table}
    if set_name not in tables:
        raise Refused(loaded.origin.problem(key, f'"{set_name}" is not a set', suggest(set_name, dict.fromkeys(known))))
    return {set_name: tables[set_name]}


def _open(loaded: LoadedSpec, key: KeyPath, model: Model, path: str, window: int) -> Table:
    columns = [str(loaded.spec.id), *(column for _, column in model.read_columns), *(model.where or ())]
    options = DatasetSpec.model_construct(path=path, **model.reading)
    if window and key in loaded.dated:
        file = open_days(loaded, key, loaded.dated[key], window, options, columns)
    else:
        file = open_file(key, options, loaded.origin, columns)
    for column in columns:
        if not file.has(column):
            fix = suggest(column, filter(None, file.headers))
            raise Refused(loaded.origin.problem(key, f'column "{column}" is not in {file.source}', fix))
    if model.where is None:
        return file
    if problems := where_problems(loaded, (*key[:2], "where"), file, model.where):
        raise Refused(*problems)
    return file.rows(rows_where(file, model.where))


def _rows_in_file(loaded: LoadedSpec, name: str, table: Table, file: Table, file_ids: pd.Series) -> Ints:
    """Gives each row's place in the file, or -1. An id may recur only as one case's repeats, as often on each side."""
    id_column = str(loaded.spec.id)
    ids = read_ids(table, id_column)
    codes, distinct = pd.factorize(pd.concat([ids, file_ids]))
    ours, theirs = codes[: len(table)], codes[len(table) :]
    our_rows = np.bincount(ours, minlength=len(distinct))
    their_rows = np.bincount(theirs, minlength=len(distinct))
    if their_rows.max() == 1:
        _refuse_repeats(table, id_column, ids, their_rows[ours] > 0, "the dataset")
        return np.asarray(pd.Index(theirs).get_indexer(pd.Index(ours)))

    if columns := unread_model_columns(loaded.spec, file):
        raise Refused(pooled_problem(loaded, name, file, columns))
    _refuse_repeats(file, id_column, file_ids, ((their_rows > our_rows) & (our_rows > 0))[theirs], "predictions")
    is_unlike = our_rows[ours] > their_rows[ours]
    for column in filter(table.has, case_columns(loaded.spec)):
        is_unlike |= ~is_same_within(ours, cell_codes(table, column))
    _refuse_repeats(table, id_column, ids, is_unlike & (their_rows[ours] > 0), "the dataset")
    return np.asarray(_with_repeat(file, theirs).get_indexer(_with_repeat(table, ours)))


def _with_repeat(table: Table, ids: Ints) -> pd.MultiIndex:
    """Pairs each row's id with the number of its repeat."""
    order = in_resampling_order(table, np.arange(len(table)))
    repeat = np.empty(len(table), dtype=np.intp)
    repeat[order] = occurrence(ids[order])
    return pd.MultiIndex.from_arrays([ids, repeat])


def _refuse_other_outcomes(target: str, model: Model, table: Table, file: Table, file_row: Ints) -> None:
    """Refuses a file whose outcomes differ from the dataset's, since its ids then mean other cases."""
    if not (table.has(target) and file.has(target)) or any(column == target for _, column in model.own_columns):
        return
    ours = table.text(target).map(class_key).to_numpy()
    theirs = file.text(target).map(class_key).to_numpy()[file_row]
    differs = (file_row >= 0) & (ours != theirs) & ~np.isin(ours, MISSING) & ~np.isin(theirs, MISSING)
    differs &= ~np.isclose(try_numbers(table, target)[0], try_numbers(file, target)[0][file_row], atol=0)
    if differs.any():
        other = file.cell(target, int(file_row[differs.argmax()]))
        cause = f'the outcome is {{cell}} here, and "{other[:60]}" for the same id in {file.source}'
        raise table.refusal(target, differs, cause, "check that the ids mean the same cases in both")


def _refuse_repeats(table: Table, name: str, ids: pd.Series, among: Bools, where: str) -> None:
    repeated = ids.duplicated().to_numpy() & among
    if not repeated.any():
        return
    cell = ids.iloc[int(repeated.argmax())]
    first, second = (table.place(int(row)) for row in np.flatnonzero(ids == cell)[:2])
    both = f"lines {first.line} and {second.line}" if first.line else f"{first.within} and {second.within}"
    cause = f'id "{cell[:60]}" appears twice in {where} ({both})'
    fix = "keep one row for each id"
    raise Refused(Problem(second.file, second.line, f'column "{name}"', cause, fix, quotes_data=True))
