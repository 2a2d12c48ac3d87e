"""Tables whose cells each have a type of their own: DataFrames, sheets, JSON and the rows of a query."""

import datetime
import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from numbers import Number
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow

from reportgen.data.cells import TEXT, as_strings, from_arrow
from reportgen.data.table import Place, Table
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset

EXACT_FLOATS = 2**53


def from_frame(name: str, frame: pd.DataFrame, options: Dataset) -> Table:
    if not isinstance(frame, pd.DataFrame):
        cause = f"a {type(frame).__name__} was passed"
        raise Refused(Problem(f'datasets["{name}"]', None, "", cause, "pass a pandas DataFrame"))
    columns = [_decoded(column.reset_index(drop=True)) for _, column in frame.items()]
    headers = tuple(str(header).strip() for header in frame.columns)
    return Table(f'DataFrame "{name}"', headers, len(frame), columns.__getitem__, options, _digest(columns))


def from_records(
    source: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[Any]],
    options: Dataset,
    digest: str | None = None,
    locate: Callable[[int], Place] | None = None,
) -> Table:
    columns = [_column([row[i] for row in rows], options) for i in range(len(headers))]
    names = tuple(header.strip() for header in headers)
    return Table(source, names, len(rows), columns.__getitem__, options, digest or _digest(columns), locate=locate)


def _decoded(column: pd.Series) -> pd.Series:
    """Decimals as numbers and bytes as text, as they are read from Parquet."""
    if column.dtype == object and isinstance(next(iter(column.dropna()), None), memoryview):
        # psycopg2 gives a view of a cell's bytes, whose text is only its address.
        column = column.map(lambda cell: bytes(cell) if isinstance(cell, memoryview) else cell)
    if pd.api.types.infer_dtype(column) not in ("decimal", "bytes"):
        return column
    try:
        return from_arrow(pyarrow.chunked_array([pyarrow.array(column, from_pandas=True)]))
    except TypeError:
        # Arrow's decimals cannot be infinite.
        return column.astype("float64")
    except pyarrow.ArrowException:
        return column


def _digest(columns: Iterable[pd.Series]) -> str:
    digest = hashlib.sha256()
    for column in columns:
        hashable = as_strings(column) if column.dtype == object else column
        digest.update(pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def _column(cells: list[Any], options: Dataset) -> pd.Series:
    """Numbers, truth values or times in one zone if that is all it holds, and otherwise text."""
    filled = [cell for cell in cells if cell is not None]
    kinds = set(map(type, filled))
    if kinds in ({Decimal}, {bytes}, {memoryview}):
        return _decoded(pd.Series(cells, dtype=object))
    if kinds == {bool}:
        return pd.Series(cells, dtype="bool" if len(filled) == len(cells) else "boolean")
    if kinds <= {int, float} and all(type(cell) is float or abs(cell) < EXACT_FLOATS for cell in filled):
        whole_type = "int64" if len(filled) == len(cells) else "Int64"
        return pd.Series(cells, dtype=whole_type if kinds == {int} else "float64")
    if kinds <= {datetime.date, datetime.datetime}:
        offsets = {cell.utcoffset() if isinstance(cell, datetime.datetime) else None for cell in filled}
        if offsets == {None}:
            return pd.Series(cells, dtype="datetime64[us]")
        if offsets == {datetime.timedelta()}:
            return pd.Series(cells, dtype="datetime64[us, UTC]")
    return pd.Series([_written(cell, options) for cell in cells], dtype=TEXT)


def _written(cell: Any, options: Dataset) -> str | None:
    """A cell in the notation that the spec gives for the text around it."""
    if cell is None:
        return None
    if isinstance(cell, datetime.date) and options.date_format:
        if isinstance(cell, datetime.datetime) and cell.tzinfo and options.timezone:
            # The form may have no place for an offset.
            return cell.astimezone(ZoneInfo(options.timezone)).strftime(options.date_format)
        return cell.strftime(options.date_format)
    text = json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else str(cell)
    if isinstance(cell, Number):
        if text[-4:-3] == ".":
            # With a fourth decimal, a true 1.234 cannot be taken for a thousand and more.
            text += "0"
        return text.replace(".", options.decimal or ".")
    # Half of a surrogate pair is valid JSON, but not text.
    return text.encode(errors="replace").decode()
