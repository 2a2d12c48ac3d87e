"""A Parquet file, whose columns are read only when they are asked for."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from numpy.typing import NDArray

from reportgen.data.cells import from_arrow, is_arrow_text
from reportgen.data.table import Place, Table
from reportgen.spec.datasets import Dataset
from reportgen.storage import StoredFile

BATCH_ROWS = 2**18
BUFFER_BYTES = 2**22
# A key in the metadata of each file that Spark writes.
SPARK = b"org.apache.spark.version"


def read_parquet(file: StoredFile, options: Dataset, expected: Collection[str]) -> Table:
    with opened_parquet(file) as parquet:
        metadata = parquet.metadata
        schema = parquet.schema_arrow

    def read(position: int) -> pd.Series:
        field = schema.field(position)
        # As a dictionary, each distinct cell is held once.
        text = [field.name] if is_arrow_text(field.type) else None
        with opened_parquet(file, metadata=metadata, read_dictionary=text) as parquet:
            return _column(parquet, field)

    def locate(position: int) -> Place:
        return Place(file.name, None, f"row {position + 1}")

    headers = tuple(name.strip() for name in schema.names)
    return Table(file.name, headers, metadata.num_rows, read, options, file.sha256(), locate=locate)


def row_group_sizes(file: StoredFile) -> list[int]:
    with opened_parquet(file) as parquet:
        metadata = parquet.metadata
    return [metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)]


def parquet_schema(file: StoredFile) -> Any:
    with opened_parquet(file) as parquet:
        return parquet.schema_arrow


def parquet_batches(file: StoredFile, row_groups: range, positions: Sequence[int], rows: int) -> Iterator[Any]:
    """The columns at these positions, about so many rows at a time, however large a row group is."""
    schema = parquet_schema(file)
    fields = [schema.field(position) for position in positions]
    text = [field.name for field in fields if is_arrow_text(field.type)]
    with opened_parquet(file, read_dictionary=text, buffer_size=BUFFER_BYTES, pre_buffer=False) as parquet:
        names = [field.name for field in fields]
        for batch in parquet.iter_batches(rows, list(row_groups), names, use_threads=False):
            table = pyarrow.Table.from_batches([batch])
            for position, name in enumerate(table.column_names):
                table = table.set_column(position, name, _with_zone(parquet, name, table.column(position)))
            yield table


@contextmanager
def opened_parquet(file: StoredFile, **settings: Any) -> Iterator[Any]:
    try:
        with file.open() as stream:
            yield pyarrow.parquet.ParquetFile(stream, page_checksum_verification=True, **settings)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise file.refusal(f"not readable as Parquet: {error}", "export it again") from None


def _column(parquet: Any, field: Any) -> pd.Series:
    if pyarrow.types.is_integer(field.type) or pyarrow.types.is_floating(field.type):
        values = _numbers(parquet, field)
        if values is not None:
            return pd.Series(values, copy=False)
    chunks = list(_chunks(parquet, field))
    column = pyarrow.chunked_array(chunks or [pyarrow.array([], field.type)])
    return from_arrow(_with_zone(parquet, field.name, column))


def _with_zone(parquet: Any, name: str, column: Any) -> Any:
    """Spark stores an instant in UTC, but by default as INT96, which Arrow takes for a local time."""
    if not pyarrow.types.is_timestamp(column.type) or SPARK not in (parquet.metadata.metadata or {}):
        return column
    is_instant = any(stored.path == name and stored.physical_type == "INT96" for stored in parquet.schema)
    return column.cast(pyarrow.timestamp(column.type.unit, "UTC")) if is_instant else column


def _numbers(parquet: Any, field: Any) -> NDArray[Any] | None:
    """Into one array, a batch at a time. None for whole numbers with gaps."""
    values = np.empty(parquet.metadata.num_rows, field.type.to_pandas_dtype())
    start = 0
    for chunk in _chunks(parquet, field):
        if chunk.null_count and values.dtype.kind != "f":
            return None
        values[start : start + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        start += len(chunk)
    return values


def _chunks(parquet: Any, field: Any) -> Iterator[Any]:
    promised = parquet.metadata.num_rows
    rows = 0
    for batch in parquet.iter_batches(BATCH_ROWS, columns=[field.name], use_threads=False):
        rows += len(batch)
        if rows > promised:
            break
        yield batch.column(field.name)
    if rows != promised:
        raise pyarrow.ArrowInvalid(f"a column has {rows:,} rows, not {promised:,}")
