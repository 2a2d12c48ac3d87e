"""Which columns feed the fitted models, and whether each holds numbers or categories."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import as_strings, fully_match, is_dictionary
from reportgen.data.columns import (
    prediction_columns,
    reference_columns,
    role_columns,
    split_columns,
    tag_columns,
    version_columns,
    where_columns,
)
from reportgen.data.numbers import read_numbers, try_numbers
from reportgen.data.sample import Hashes, coded_text, hashes_of
from reportgen.data.table import Table, class_key, commonest_first, name_key
from reportgen.errors import Problems, Refused, suggest
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Features, Spec
from reportgen.stats.arrays import Floats

# What pandas and R call the index that they write out with a table.
INDEX_HEADERS = ("", "unnamed: 0", "__index_level_0__", "...1")
TRUTH = {"true": True, "false": False}
# Text is a fault, and not a category, among this many times as many numbers with more values than codes have.
NUMBERS_PER_STRAY_WORD = 4
MOST_CODES = 20
# Each class needs this many rows before an amount is said to give the answer away.
ENOUGH_TO_TELL = 10


def choose_features(loaded: LoadedSpec, table: Table, leaks: Sequence[str] = ()) -> list[str]:
    """Lists the feature columns. Those in `leaks` are features only if the spec lists them."""
    spec = loaded.spec
    features = spec.features or Features()
    excluded = {name_key(name) for name in features.exclude}
    if features.include is None:
        taken = role_columns(spec) + prediction_columns(spec) + reference_columns(spec) + split_columns(spec)
        taken += tag_columns(spec) + where_columns(spec) + version_columns(spec)
        taken += [(("cutoff",), spec.cutoff)] if spec.cutoff else []
        excluded |= {*INDEX_HEADERS, *map(name_key, leaks), *(name_key(name) for _, name in taken)}
    elif name_key(spec.target) in {name_key(name) for name in features.include} - excluded:
        cause = f'"{spec.target}" is the target, so a model would be given the answer'
        raise Refused(loaded.origin.problem(("features",), cause, "remove it from the features"))
    names = table.headers if features.include is None else features.include
    return [name for name in dict.fromkeys(names) if name_key(name) not in excluded]


def amounts_that_tell(spec: Spec, table: Table, truth: Floats) -> list[str]:
    """Lists the amounts that leak the outcome: they are 0 for all of one class, and not for most of the other."""
    classes = (truth == 1, truth == 0)
    if spec.task != "binary" or min(rows.sum() for rows in classes) < ENOUGH_TO_TELL:
        return []
    telling = []
    for column in filter(table.has, spec.amount_columns):
        is_zero = read_numbers(table, column) == 0
        zero_shares = [is_zero[rows].mean() for rows in classes]
        if max(zero_shares) == 1 and min(zero_shares) < 0.5:
            telling.append(column)
    return telling


def read_features(
    loaded: LoadedSpec, names: list[str], tables: dict[str, Table], train: Table
) -> dict[str, pd.DataFrame]:
    """Reads each set's features as floats or as text, with NaN for gaps. The training rows decide which is which."""
    categorical = {name_key(name) for name in (loaded.spec.features or Features()).categorical}
    problems = Problems()
    columns: dict[str, dict[str, pd.Series]] = {set_name: {} for set_name in tables}
    for name in names:
        with problems.gather():
            for table in tables.values():
                if not table.has(name):
                    fix = f"add the column, list it in `features.exclude`, or {suggest(name, table.headers)}"
                    cause = f'feature "{name}" is not in {table.source}'
                    raise Refused(loaded.origin.problem(("features",), cause, fix))
            is_number = name_key(name) not in categorical and _holds_numbers(train, name)
            spelling = {} if is_number else _spelling([train, *tables.values()], name)
            for set_name, table in tables.items():
                columns[set_name][name] = _numbers(table, name) if is_number else _categories(table, name, spelling)
    problems.refuse_if_any()
    return {set_name: pd.DataFrame(set_columns) for set_name, set_columns in columns.items()}


def _holds_numbers(table: Table, name: str) -> bool:
    dtype = table.column(name).dtype
    if dtype.kind == "b" or dtype == "category":
        return False
    values, is_text = try_numbers(table, name)
    numbers = values[~np.isnan(values)]
    mostly_numbers = len(numbers) > NUMBERS_PER_STRAY_WORD * is_text.sum()
    if is_text.any() and mostly_numbers and len(np.unique(numbers)) > MOST_CODES:
        fix = "correct or empty the cell, or list the column in `features.categorical`"
        raise table.refusal(name, is_text, "{cell} is text in a column of numbers", fix)
    return not is_text.any()


def _numbers(table: Table, name: str) -> pd.Series:
    values = read_numbers(table, name)
    return pd.Series(np.where(np.isinf(values), np.nan, values))


def feature_hashes(table: Table, name: str, is_number: bool) -> Hashes:
    """Hashes each row's feature. The same number or category has the same hash in every table."""
    if is_number:
        return pd.util.hash_array(_numbers(table, name).to_numpy())
    codes, cells = coded_text(table, name)
    return hashes_of(cells.map(class_key))[codes]


def _spelling(tables: list[Table], name: str) -> dict[str, Any]:
    """Chooses one spelling for each category, so that "Yes" in one file is "yes" in another, and 415 is 415.0."""
    spelling: dict[str, Any] = {}
    for table in tables:
        for cell, _ in commonest_first(table, name):
            if cell:
                spelling.setdefault(class_key(cell), cell)
    is_truth = all(cell.lower() in TRUTH for cell in spelling.values())
    return {key: TRUTH[cell.lower()] for key, cell in spelling.items()} if is_truth else spelling


def _categories(table: Table, name: str, spelling: Mapping[str, Any]) -> pd.Series:
    codes, cells = table.codes(name)
    return pd.Series(np.array([spelling.get(class_key(cell), np.nan) for cell in cells], object)[codes], dtype=object)


def as_typed(table: Table, name: str) -> pd.Series:
    """Gives the column in the type that its source stores or, for delimited text, that pandas would infer."""
    column = table.column(name)
    if table.encoding is None:
        if column.dtype.kind in "iu" and column.hasnans:
            return column.astype(np.float64)
        return as_strings(column) if is_dictionary(column) else column
    if _holds_numbers(table, name):
        numbers = pd.Series(read_numbers(table, name))
        # A step that turns codes into text must get 415, not 415.0.
        is_whole = (numbers % 1 == 0).all() and fully_match(table.text(name), r"[+-]?\d{1,15}").all()
        return numbers.astype(np.int64) if is_whole else numbers
    text = table.text(name)
    truth = text.str.lower().map(TRUTH)
    return truth if (truth.notna() | (text == "")).all() else text.mask(text == "")


def as_numbers(table: Table, name: str) -> pd.Series | None:
    """Gives the column for a model that takes only numbers, however they are stored, or None if it holds words."""
    column = as_typed(table, name)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column
    values, is_text = try_numbers(table, name)
    if not is_text.any():
        return pd.Series(values)
    codes, cells = table.codes(name)
    if all(cell.lower() in TRUTH for cell in cells if cell):
        return pd.Series(np.array([TRUTH.get(cell.lower(), np.nan) for cell in cells], np.float64)[codes])
    return None
