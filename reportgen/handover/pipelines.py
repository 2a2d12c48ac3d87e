"""A model that was fitted here, with its preprocessing, as an object that needs only scikit-learn."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.features import as_typed
from reportgen.data.sets import DataSet
from reportgen.models.own_columns import OwnColumns
from reportgen.models.recipe import Fitted
from reportgen.models.training_rows import Encoder
from reportgen.stats.arrays import Ints


def as_pipeline(fitted: Fitted, train: DataSet) -> Any:
    """It takes a table as pandas reads it, and picks its columns by name."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    assert train.features is not None
    if isinstance(fitted.encoder, OwnColumns):
        constants = fitted.encoder.constants
        if not constants:
            return fitted.estimator
        holding = FunctionTransformer(pd.DataFrame.assign, kw_args=constants).fit(train.features)
        return Pipeline([("hold_constant", holding), ("model", fitted.estimator)])

    frame = _as_pandas_reads_it(train)
    encoding, order = _encoding(fitted.encoder, train.features, frame)
    encoded = encoding.fit_transform(frame)
    selection = ColumnTransformer([("kept", "passthrough", order[fitted.columns].tolist())]).fit(encoded)
    return Pipeline([("encode", encoding), ("select", selection), ("model", fitted.estimator)])


def _as_pandas_reads_it(train: DataSet) -> pd.DataFrame:
    """The training features under the file's own headers. Codes such as 415 are numbers again."""
    assert train.features is not None
    table = train.table
    columns = {}
    for name, column in train.features.items():
        header = table.headers[table.positions(str(name))[0]]
        typed = as_typed(table, header).astype(object).infer_objects() if column.dtype == object else column
        # Codes that differ only as text, such as 007 and 7, have to stay text.
        is_code = typed.dtype.kind in "iuf" and typed.nunique() == column.nunique()
        columns[header] = typed.astype(np.float64) if is_code else column
    return pd.DataFrame(columns)


def _encoding(encoder: Encoder, features: pd.DataFrame, frame: pd.DataFrame) -> tuple[Any, Ints]:
    """A transformer to fit to `frame`, and the place in its output of each of the `encoder`'s own columns."""
    from sklearn.base import clone
    from sklearn.compose import ColumnTransformer
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import make_pipeline

    parts = []
    order: list[int] = []
    if encoder.is_number.any():
        numbers = make_pipeline(clone(encoder.imputer), clone(encoder.scaler))
        parts.append(("numbers", numbers, frame.columns[encoder.is_number].tolist()))
        order += range(encoder.scaler.n_features_in_)
    for number, position in enumerate(np.flatnonzero(~encoder.is_number).tolist()):
        frequent, rare = encoder.rows_by_level(features, number)
        column = frame.iloc[:, [position]]
        one_hot = _one_hot(column, frequent, rare)
        parts.append((f"categories_{number}", FrozenEstimator(one_hot), column.columns.tolist()))
        places = one_hot.transform(column.iloc[frequent + rare[:1]]).argmax(axis=1)
        order += (len(order) + places).tolist()
    return ColumnTransformer(parts), np.array(order)


def _one_hot(column: pd.DataFrame, frequent: list[int], rare: list[int]) -> Any:
    """A column for the level in each `frequent` row, and one for all the `rare` ones."""
    from sklearn.preprocessing import OneHotEncoder

    # A level that is listed only once falls under the minimum.
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=2, sparse_output=False)
    return one_hot.fit(column.iloc[frequent + frequent + rare])
