"""Which columns feed the fitted models, and whether each holds numbers or categories."""

import numpy as np
import pandas as pd

from reportgen.data.columns import prediction_columns, reference_columns, role_columns, split_columns
from reportgen.data.labels import class_key
from reportgen.data.numbers import read_numbers, try_numbers
from reportgen.data.table import Table, fold
from reportgen.errors import Problems, Refused, suggest
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Features

# What pandas and R call the index that they write out with a table.
INDEX_HEADERS = ("", "unnamed: 0", "__index_level_0__")


def choose_features(loaded: LoadedSpec, table: Table) -> list[str]:
    spec, features = loaded.spec, loaded.spec.features or Features()
    excluded = {fold(name) for name in features.exclude}
    if features.include is None:
        taken = role_columns(spec) + prediction_columns(spec) + reference_columns(spec) + split_columns(spec)
        excluded |= {*INDEX_HEADERS, *(fold(name) for _, name in taken)}
    elif fold(spec.target) in {fold(name) for name in features.include} - excluded:
        cause = f'"{spec.target}" is the target, so a model would be given the answer'
        raise Refused(loaded.origin.problem(("features",), cause, "remove it from the features"))
    names = table.headers if features.include is None else features.include
    return [name for name in dict.fromkeys(names) if fold(name) not in excluded]


def read_features(
    loaded: LoadedSpec, names: list[str], tables: dict[str, Table], train: Table
) -> dict[str, pd.DataFrame]:
    """Numbers as floats, categories as text, and gaps as NaN. The training rows decide which is which."""
    categorical = {fold(name) for name in (loaded.spec.features or Features()).categorical}
    problems = Problems()
    columns: dict[str, dict[str, pd.Series]] = {set_name: {} for set_name in tables}
    for name in names:
        with problems.gather():
            for table in tables.values():
                if not table.has(name):
                    fix = f"add the column, list it in `features.exclude`, or {suggest(name, table.headers)}"
                    cause = f'feature "{name}" is not in {table.source}'
                    raise Refused(loaded.origin.problem(("features",), cause, fix))
            read = _numbers if fold(name) not in categorical and _holds_numbers(train, name) else _categories
            for set_name, table in tables.items():
                columns[set_name][name] = read(table, name)
    problems.refuse_if_any()
    return {set_name: pd.DataFrame(set_columns) for set_name, set_columns in columns.items()}


def _holds_numbers(table: Table, name: str) -> bool:
    if pd.api.types.is_bool_dtype(table.column(name)) or table.column(name).dtype == "category":
        return False
    values, is_text = try_numbers(table, name)
    numbers = values[~np.isnan(values)]
    if is_text.any() and len(numbers) > 4 * is_text.sum() and len(np.unique(numbers)) > 20:
        fix = "correct or empty the cell, or list the column in `features.categorical`"
        raise table.refusal(name, is_text, "{cell} is text in a column of numbers", fix)
    return not is_text.any()


def _numbers(table: Table, name: str) -> pd.Series:
    values = read_numbers(table, name)
    return pd.Series(np.where(np.isinf(values), np.nan, values))


def _categories(table: Table, name: str) -> pd.Series:
    # Spelt as labels are, so that "Yes" in one file is "yes" in another, and 415 is 415.0.
    codes, cells = pd.factorize(table.text(name))
    return pd.Series(np.array([class_key(cell) or np.nan for cell in cells], dtype=object)[codes], dtype=object)


def as_supplied(table: Table, names: list[str]) -> pd.DataFrame:
    """For a model fitted elsewhere, which knows its categories only by their exact spelling."""

    def typed(name: str) -> pd.Series:
        if table.encoding is None:
            return table.column(name).reset_index(drop=True)
        values, is_text = try_numbers(table, name)
        text = table.text(name).reset_index(drop=True)
        return text.mask(text == "") if is_text.any() else pd.Series(values)

    return pd.DataFrame({name: typed(name) for name in names})
