"""Parquet files as one table, whose columns are read only when they are asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from numpy.typing import NDArray

from reportgen.data.table import Place, Table
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset

BATCH_ROWS = 2**18
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
TEXT = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())


@dataclass(frozen=True)
class _Part:
    path: Path
    stamp: tuple[int, int]
    metadata: Any
    schema: Any
    # The columns that its folders' names give, as in day=2026-03-01.
    partition: dict[str, str]

    @property
    def headers(self) -> list[str]:
        return [*self.schema.names, *(name for name in self.partition if name not in self.schema.names)]

    def type_of(self, name: str) -> Any:
        return self.schema.field(name).type if name in self.schema.names else pyarrow.string()

    def chunks(self, name: str) -> Iterator[Any]:
        if name not in self.schema.names:
            zeros = np.zeros(self.metadata.num_rows, dtype=np.int32)
            yield pyarrow.DictionaryArray.from_arrays(zeros, [self.partition[name].replace(HIVE_NULL, "")])
            return
        with _readable(self.path):
            if _stamp(self.path) != self.stamp:
                cause = "the file changed while it was being read"
                raise Refused(Problem(str(self.path), None, "", cause, "run again when its export has finished"))
            text = [name] if _is_text(self.type_of(name)) else None
            with pyarrow.parquet.ParquetFile(self.path, metadata=self.metadata, read_dictionary=text) as file:
                for batch in file.iter_batches(BATCH_ROWS, columns=[name], use_threads=False):
                    yield batch.column(name)


def read_parquet(source: str, root: Path, paths: Sequence[Path], options: Dataset, digest: str) -> Table:
    """Folders below `root` may name partitions."""
    parts = [_part(path, root) for path in paths]
    parts = [part for part in parts if part.metadata.num_rows] or parts[:1]
    names = parts[0].headers
    for part in parts:
        if odd := sorted(set(part.headers) ^ set(names)):
            cause = f'column "{odd[0]}" is in only one of this file and {parts[0].path}'
            raise Refused(Problem(str(part.path), None, "", cause, "give every file the same columns"))
    starts = np.cumsum([0, *(part.metadata.num_rows for part in parts)])

    def locate(position: int) -> Place:
        number = int(np.searchsorted(starts, position, side="right")) - 1
        return Place(str(parts[number].path), None, f"row {position - starts[number] + 1}")

    def read(position: int) -> pd.Series:
        return _column(parts, names[position], int(starts[-1]))

    return Table(source, tuple(name.strip() for name in names), int(starts[-1]), read, options, digest, locate=locate)


def _part(path: Path, root: Path) -> _Part:
    pairs = (folder.partition("=") for folder in path.parent.relative_to(root).parts if "=" in folder)
    with _readable(path):
        stamp, metadata = _stamp(path), pyarrow.parquet.read_metadata(path)
        return _Part(path, stamp, metadata, metadata.schema.to_arrow_schema(), {k: unquote(v) for k, _, v in pairs})


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise Refused(Problem(str(path), None, "", f"not readable as Parquet: {error}", "export it again")) from None


def _is_text(kind: Any) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def _common_type(kinds: set[Any]) -> Any:
    """Of files that may disagree. As text, 1e10 and 10000000000 would be two values, and so would true and 1."""
    if len(kinds) == 1:
        return kinds.pop()
    floats = {each for each in kinds if pyarrow.types.is_floating(each)}
    whole = {each for each in kinds if pyarrow.types.is_integer(each) or pyarrow.types.is_boolean(each)}
    if len(floats) > 1 or kinds - floats - whole - {pyarrow.null()} or not whole:
        return pyarrow.string()
    return pyarrow.float64() if floats else pyarrow.int64()


def _column(parts: Sequence[_Part], name: str, size: int) -> pd.Series:
    kind = _common_type({part.type_of(name) for part in parts})

    def chunks() -> Iterator[Any]:
        stored = (chunk for part in parts for chunk in part.chunks(name))
        return (each if each.type == kind or _is_text(kind) else each.cast(kind) for each in stored)

    with _readable(parts[0].path):
        if _is_text(kind):
            coded = [each if each.type == TEXT else each.cast("string").dictionary_encode() for each in chunks()]
            return pd.Series(pd.arrays.ArrowExtensionArray(pyarrow.chunked_array(coded, TEXT)))
        is_whole = pyarrow.types.is_integer(kind)
        if (is_whole or pyarrow.types.is_floating(kind)) and (values := _numbers(chunks(), kind, size)) is not None:
            return pd.Series(values, copy=False)
        # As floats, whole numbers with gaps would lose digits.
        exact = pd.ArrowDtype if is_whole else None
        column: pd.Series = pyarrow.chunked_array(list(chunks())).to_pandas(date_as_object=False, types_mapper=exact)
        return column


def _numbers(chunks: Iterator[Any], kind: Any, size: int) -> NDArray[Any] | None:
    """Into one array, a batch at a time. None for whole numbers with gaps."""
    values, start = np.empty(size, kind.to_pandas_dtype()), 0
    for chunk in chunks:
        if chunk.null_count and values.dtype.kind != "f":
            return None
        values[start : start + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        start += len(chunk)
    if start != size:
        raise pyarrow.ArrowInvalid(f"a column has {start:,} of {size:,} rows")
    return values
