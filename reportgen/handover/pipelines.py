"""A model that was fitted here, with its preprocessing, as an object that needs only pandas and scikit-learn."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import as_strings
from reportgen.data.features import TRUTH
from reportgen.data.load import Data
from reportgen.data.sets import DataSet
from reportgen.data.table import MISSING
from reportgen.models.recipe import Encoder, Fitted, OwnColumns
from reportgen.models.saved.inputs import READING_STEP
from reportgen.spec.values import as_number
from reportgen.stats.arrays import Ints

# The words that `pandas.read_csv` turns into gaps by default.
PANDAS_GAPS = frozenset(
    ("#N/A", "#N/A N/A", "#NA", "-NaN", "-nan", "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null")
)
# What stands for a gap in a column of numbers that was read as text.
NO_NUMBER = dict.fromkeys(sorted({*PANDAS_GAPS, *MISSING}), np.nan)


def as_pipeline(fitted: Fitted, data: Data) -> Any:
    """Wraps a fitted model in a pipeline that takes a table as pandas reads it, typed or as text.

    It picks its columns by name.
    """
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline

    features = data.sets["train"].features
    assert features is not None
    steps = [(READING_STEP, Pipeline(_reading(fitted, data)))]
    if isinstance(fitted.encoder, OwnColumns):
        if fitted.encoder.constants:
            steps.append(("hold_constant", _step(pd.DataFrame.assign, features, **fitted.encoder.constants)))
        steps.append(("infer_types", _step(pd.DataFrame.infer_objects, features)))
    else:
        encoding, order = _encoding(fitted.encoder, features)
        encoded = encoding.fit_transform(features)
        selection = ColumnTransformer([("kept", "passthrough", order[fitted.columns].tolist())]).fit(encoded)
        steps += [("encode", encoding), ("select", selection)]
    return Pipeline([*steps, ("model", fitted.estimator)])


def _reading(fitted: Fitted, data: Data) -> list[tuple[str, Any]]:
    """Gives the steps from a table to the features as the audit read them: numbers as floats, and categories as text.

    They are all methods of pandas. A function of ours would tie the file to reportgen, or to one version of Python.
    """
    train = data.sets["train"]
    features = train.features
    assert features is not None
    names = list(features.columns)
    headers = [train.table.headers[train.table.positions(name)[0]] for name in names]
    numbers = [name for name in names if features[name].dtype == np.float64]
    categories = [name for name in names if name not in numbers]
    sets = [each for each in data.scored.values() if each.features is not None]
    respelt = {name: _respelling(name, sets, _told_apart(fitted, features[name])) for name in categories}
    cells = dict.fromkeys(numbers, NO_NUMBER) | respelt
    in_file = features.set_axis(headers, axis="columns")
    return [
        ("pick", _step(itemgetter(headers), in_file)),
        ("name", _step(pd.DataFrame.set_axis, in_file, labels=names, axis="columns")),
        ("categories", _step(pd.DataFrame.astype, features, dtype=dict.fromkeys(categories, object))),
        ("respell", _step(pd.DataFrame.replace, features, to_replace=cells)),
        ("numbers", _step(pd.DataFrame.astype, features, dtype=dict.fromkeys(numbers, "float64"))),
    ]


def _step(function: Any, example: pd.DataFrame, /, **arguments: Any) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    return FunctionTransformer(function, kw_args=arguments).fit(example)


def _told_apart(fitted: Fitted, column: pd.Series) -> set[Any]:
    """Gives the categories whose spelling matters.

    Our encoder scores a rare one as it does one that it has never seen.
    """
    if isinstance(fitted.encoder, OwnColumns):
        return set(column)
    counts = column.value_counts()
    # Those that tie with the last one to have a column of its own may have one too.
    return set(counts.nlargest(fitted.encoder.one_hot.max_categories, keep="all").index)


def _respelling(name: str, sets: Sequence[DataSet], wanted: set[Any]) -> dict[Any, Any]:
    """Maps each form in which pandas may read one of the audit's cells to its category, where the two differ."""
    pairs = pd.concat([_cells(name, each) for each in sets]).value_counts(dropna=False)
    forms: dict[Any, Any] = {"": np.nan}
    lost = set()
    # The commonest come first, so 7 stands for the commoner of "7" and "007".
    for cell, category in pairs.index:
        if pd.isna(cell) or not cell or cell in PANDAS_GAPS:
            lost.add(None if pd.isna(category) else category)
        if pd.isna(cell) or not (pd.isna(category) or category in wanted):
            continue
        for form in (cell, as_number(cell), TRUTH.get(cell.lower())):
            if form is not None and form != category:
                forms.setdefault(form, category)
    if len(lost) == 1 and None not in lost:
        # The column had no gaps, so a gap is the one word, such as NA, that pandas has turned into one.
        forms[np.nan] = lost.pop()
    return forms


def _cells(name: str, rows: DataSet) -> pd.DataFrame:
    """Gives each row's cell as its file has it, with any spaces around it, and the category that the audit read."""
    assert rows.features is not None
    cells = as_strings(rows.table.column(name))
    return pd.DataFrame(
        {"cell": cells.to_numpy(object), "category": rows.features[name].to_numpy(object)}, dtype=object
    )


def _encoding(encoder: Encoder, features: pd.DataFrame) -> tuple[Any, Ints]:
    """Gives a transformer to fit to `features`, and the place in its output of each of the `encoder`'s own columns."""
    from sklearn.base import clone
    from sklearn.compose import ColumnTransformer
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import make_pipeline

    parts = []
    order: list[int] = []
    if encoder.is_number.any():
        numbers = make_pipeline(clone(encoder.imputer), clone(encoder.scaler))
        parts.append(("numbers", numbers, features.columns[encoder.is_number].tolist()))
        order += range(encoder.scaler.n_features_in_)
    for number, position in enumerate(np.flatnonzero(~encoder.is_number).tolist()):
        frequent, rare = encoder.rows_by_level(features, number)
        column = features.iloc[:, [position]]
        one_hot = _one_hot(column, frequent, rare)
        parts.append((f"categories_{number}", FrozenEstimator(one_hot), column.columns.tolist()))
        places = one_hot.transform(column.iloc[frequent + rare[:1]]).argmax(axis=1)
        order += (len(order) + places).tolist()
    return ColumnTransformer(parts), np.array(order)


def _one_hot(column: pd.DataFrame, frequent: list[int], rare: list[int]) -> Any:
    """Fits an encoder with a column for the level in each `frequent` row, and one for all the `rare` ones."""
    from sklearn.preprocessing import OneHotEncoder

    # A level that is listed only once falls under the minimum.
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=2, sparse_output=False)
    return one_hot.fit(column.iloc[frequent + frequent + rare])
