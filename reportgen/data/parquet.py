"""A Parquet file, whose columns are read only when they are asked for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from numpy.typing import NDArray

from reportgen.data.cells import from_arrow, is_arrow_text
from reportgen.data.table import Place, Table, reading_once
from reportgen.errors import Refused
from reportgen.spec.datasets import DatasetSpec
from reportgen.storage import StoredFile

BLOCK_ROWS = 2**18
BUFFER_BYTES = 2**22
# A key in the metadata of each file that Spark writes.
SPARK = b"org.apache.spark.version"


@dataclass(frozen=True)
class ParquetSource:
    """A Parquet file, of which only the footer has been read."""

    file: StoredFile
    options: DatasetSpec
    schema: Any
    # The rows in each row group.
    sizes: tuple[int, ...]
    # Whether text is read as a dictionary. For ids, that would grow with each block until the row group ends.
    codes_text: bool = True

    @classmethod
    def open(cls, file: StoredFile, options: DatasetSpec) -> "ParquetSource":
        with opened_parquet(file) as parquet:
            metadata = parquet.metadata
            schema = parquet.schema_arrow.remove_metadata()
        sizes = tuple(metadata.row_group(number).num_rows for number in range(metadata.num_row_groups))
        if sum(sizes) != metadata.num_rows:
            raise _unreadable(file, f"it has {sum(sizes):,} rows, not {metadata.num_rows:,}")
        return cls(file, options, schema, sizes)

    @cached_property
    def headers(self) -> tuple[str, ...]:
        return tuple(name.strip() for name in self.schema.names)

    def blocks(
        self, positions: Sequence[int], row_groups: range | None = None, size: int = BLOCK_ROWS
    ) -> Iterator[list[Any]]:
        """Yields the columns at these positions as Arrow arrays, `size` rows at a time, whatever a row group's size."""
        fields = [self.schema.field(position) for position in positions]
        names = [field.name for field in fields]
        # As a dictionary, each distinct cell is held once.
        text = [field.name for field in fields if self.codes_text and is_arrow_text(field.type)]
        groups = range(len(self.sizes)) if row_groups is None else row_groups
        promised = sum(self.sizes[number] for number in groups)
        rows = 0
        with opened_parquet(self.file, read_dictionary=text, buffer_size=BUFFER_BYTES, pre_buffer=False) as parquet:
            for block in parquet.iter_batches(size, list(groups), names, use_threads=False) if promised else ():
                rows += len(block)
                if rows > promised:
                    break
                yield [_with_zone(parquet, name, block.column(name)) for name in names]
        if rows != promised:
            raise _unreadable(self.file, f"a column has {rows:,} rows, not {promised:,}")

    def checked_blocks(self) -> Iterator[Any]:
        """Yields all the columns as Arrow tables. Parquet checks itself as it is read."""
        return (pyarrow.table(arrays, names=self.schema.names) for arrays in self.blocks(range(len(self.headers))))

    @staticmethod
    def as_series(column: Any) -> pd.Series:
        return from_arrow(column)

    @staticmethod
    def repeated(cell: str, rows: int) -> Any:
        return pyarrow.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [cell])

    def place(self, position: int) -> Place:
        return Place(self.file.name, None, f"row {position + 1}")

    def table(self, size: int, read: Callable[[int], pd.Series], sha256: str = "") -> Table:
        """Makes a table of the file's first `size` rows."""
        return Table(self.file.name, self.headers, size, read, self.options, sha256, locate=self.place)


def read_parquet(file: StoredFile, options: DatasetSpec, expected: Collection[str]) -> Table:
    source = ParquetSource.open(file, options)
    size = sum(source.sizes)
    return source.table(size, reading_once(partial(_column, source), size), file.sha256())


def _unreadable(file: StoredFile, cause: object) -> Refused:
    return file.refusal(f"not readable as Parquet: {cause}", "export it again")


@contextmanager
def opened_parquet(file: StoredFile, **settings: Any) -> Iterator[Any]:
    try:
        with file.open() as stream:
            yield pyarrow.parquet.ParquetFile(stream, page_checksum_verification=True, **settings)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable(file, error) from None


def _column(source: ParquetSource, position: int) -> pd.Series:
    kind = source.schema.field(position).type
    if pyarrow.types.is_integer(kind) or pyarrow.types.is_floating(kind):
        values = _numbers(source, position)
        if values is not None:
            return pd.Series(values, copy=False)
    chunks = [chunk for (chunk,) in source.blocks([position])]
    return from_arrow(pyarrow.chunked_array(chunks or [pyarrow.array([], kind)]))


def _with_zone(parquet: Any, name: str, column: Any) -> Any:
    """Marks Spark's INT96 timestamps as UTC, since Arrow would take them for local times."""
    if not pyarrow.types.is_timestamp(column.type) or SPARK not in (parquet.metadata.metadata or {}):
        return column
    is_instant = any(stored.path == name and stored.physical_type == "INT96" for stored in parquet.schema)
    return column.cast(pyarrow.timestamp(column.type.unit, "UTC")) if is_instant else column


def _numbers(source: ParquetSource, position: int) -> NDArray[Any] | None:
    """Reads a column of numbers into one array, a block at a time. Gives None for whole numbers with gaps."""
    values = np.empty(sum(source.sizes), source.schema.field(position).type.to_pandas_dtype())
    start = 0
    for (chunk,) in source.blocks([position]):
        if chunk.null_count and values.dtype.kind != "f":
            return None
        values[start : start + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        start += len(chunk)
    return values
