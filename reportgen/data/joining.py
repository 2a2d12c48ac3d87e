"""Predictions from a file of their own, matched one-to-one to the datasets' rows by id."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.cells import as_text
from reportgen.data.sources import open_file
from reportgen.data.split import rows_by_column, set_names
from reportgen.data.table import Joined, Table
from reportgen.errors import Problem, Problems, Refused, suggest
from reportgen.spec.datasets import ColumnSplit, Dataset
from reportgen.spec.document import KeyPath
from reportgen.spec.load import LoadedSpec
from reportgen.spec.models import Model
from reportgen.stats.arrays import Bools, Ints


def join_predictions(loaded: LoadedSpec, tables: Mapping[str, Table], problems: Problems) -> dict[str, Table]:
    """Every table gets every such column, empty where no file gives it."""
    spec = loaded.spec
    joined: dict[str, dict[str, tuple[Joined, ...]]] = {source: {} for source in tables}
    can_join = spec.id and tables.keys() == spec.datasets.keys() and all(each.has(spec.id) for each in tables.values())
    for name, model in spec.models.items():
        if model.path is None:
            continue
        found: list[tuple[str, Table, Ints]] = []
        if can_join and model.columns and loaded.intact("datasets"):
            with problems.gather():
                found = list(_matches(loaded, name, model, tables))
        for source in tables:
            for _, column in model.own_columns:
                parts = (Joined(file, column, match) for each, file, match in found if each == source)
                joined[source][model.in_table(column)] = tuple(parts)
    return {source: replace(table, joined=joined[source]) for source, table in tables.items()}


def _matches(
    loaded: LoadedSpec, name: str, model: Model, tables: Mapping[str, Table]
) -> Iterator[tuple[str, Table, Ints]]:
    """For each of the model's files and each dataset that it serves, the file's row for each of the dataset's."""
    id_column, scored = str(loaded.spec.id), {source: np.zeros(each.size, bool) for source, each in tables.items()}
    for set_name, path in model.path.items() if isinstance(model.path, dict) else [(None, model.path)]:
        key = ("models", name, "path", *filter(None, [set_name]))
        served = _served(loaded, key, set_name, tables)
        file = _open(loaded, key, model, str(path))
        ids, used = pd.Index(_unique_ids(file, id_column)), np.zeros(len(file), dtype=bool)
        for source, table in served.items():
            own = _ids(table, id_column)
            match = ids.get_indexer(pd.Index(own))
            hit = match >= 0
            _refuse_repeats(table, id_column, own, hit, "the dataset")
            if (again := hit & used[match]).any():
                cause = f"id {{cell}} is in another dataset too, and {file.source} has one prediction for both"
                raise table.refusal(
                    id_column, again, cause, "give each set its file: `path: {dev: a.csv, test: b.csv}`"
                )
            positions = table.positions_in_source
            if (again := hit & scored[source][positions]).any():
                cause = f'id {{cell}} is in two of the files of "{name}"'
                raise table.refusal(id_column, again, cause, "keep it in one, or name each row's set in a column")
            used[match[hit]] = scored[source][positions[hit]] = True
            in_source = np.full(table.size, -1)
            in_source[positions] = match
            yield source, file, in_source
        if served and not used.any():
            other = next(iter(served.values()))
            cause = f'no id, such as {{cell}}, is in {other.source}, whose first is "{other.cell(id_column, 0)}"'
            raise file.refusal(id_column, ~used, cause, "write the ids alike in both: they are compared as text")


def _served(loaded: LoadedSpec, key: KeyPath, set_name: str | None, tables: Mapping[str, Table]) -> dict[str, Table]:
    """The rows that a file may hold predictions for, by dataset."""
    if set_name is None:
        return dict(tables)
    known = list(tables)
    for source, table in tables.items():
        split = loaded.spec.datasets[source].split
        if isinstance(split, ColumnSplit) and not table.has(split.column):
            return {}
        known += (sets := set_names(source, split, tables))
        if set_name in sets and isinstance(split, ColumnSplit):
            rows = table.rows(rows_by_column(table, split)[set_name])
            return {source: rows} if len(rows) else {}
        if set_name in sets:
            return {source: table}
    if set_name not in tables:
        raise Refused(loaded.origin.problem(key, f'"{set_name}" is not a set', suggest(set_name, dict.fromkeys(known))))
    return {set_name: tables[set_name]}


def _open(loaded: LoadedSpec, key: KeyPath, model: Model, path: str) -> Table:
    columns = [str(loaded.spec.id), *(column for _, column in model.own_columns)]
    file = open_file(key, Dataset.model_construct(path=path, **model.reading), loaded.origin, columns)
    for column in columns:
        if not file.has(column):
            fix = suggest(column, filter(None, file.headers))
            raise Refused(loaded.origin.problem(key, f'column "{column}" is not in {file.source}', fix))
    return file


def _ids(table: Table, name: str) -> pd.Series:
    column = table.column(name)
    # pandas turns whole numbers into floats as soon as one is missing.
    return as_text(column).str.removesuffix(".0") if column.dtype.kind == "f" else as_text(column)


def _unique_ids(file: Table, name: str) -> pd.Series:
    ids = _ids(file, name)
    if (empty := (ids == "").to_numpy()).any():
        raise file.refusal(name, empty, "the id is missing", "give every prediction its id")
    _refuse_repeats(file, name, ids, ~empty, "predictions")
    return ids


def _refuse_repeats(table: Table, name: str, ids: pd.Series, among: Bools, where: str) -> None:
    if (repeated := ids.duplicated().to_numpy() & among).any():
        cell = ids.iloc[int(repeated.argmax())]
        first, second = (table.place(int(row)) for row in np.flatnonzero(ids == cell)[:2])
        both = f"lines {first.line} and {second.line}" if first.line else f"{first.within} and {second.within}"
        cause, fix = f'id "{cell[:60]}" appears twice in {where} ({both})', "keep one row for each id"
        raise Refused(Problem(second.file, second.line, f'column "{name}"', cause, fix))
