"""The files of a folder or a pattern as one table."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pandas as pd

from reportgen.data.cells import as_strings, repeated_text
from reportgen.data.numbers import widen
from reportgen.data.table import Place, Table, name_key
from reportgen.errors import Problem, Refused
from reportgen.storage import StoredFile

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def combine_parts(source: str, files: Sequence[StoredFile], tables: Sequence[Table]) -> Table:
    parts = [with_partitions(table, file) for file, table in zip(files, tables, strict=True)]
    if len(parts) == 1:
        return replace(parts[0], source=source)
    digests = {file.relative.as_posix(): table.sha256 for file, table in zip(files, tables, strict=True)}
    return stacked(source, parts, digests)


def stacked(source: str, parts: Sequence[Table], digests: object) -> Table:
    """One table after another. `digests` is what tells the same files from others."""
    caveats = tuple(caveat for part in parts for caveat in part.caveats)
    parts = [part for part in parts if len(part)] or parts[:1]
    first = parts[0]
    for part in parts:
        odd = sorted(set(map(name_key, part.headers)) ^ set(map(name_key, first.headers)))
        if odd:
            cause = f'column "{odd[0]}" is in only one of this file and {first.source}'
            raise Refused(Problem(part.source, None, "", cause, "give every file the same columns"))
    starts = np.cumsum([0, *map(len, parts)])

    def read(position: int) -> pd.Series:
        return concatenated([part.column(first.headers[position]) for part in parts])

    def locate(position: int) -> Place:
        number = int(np.searchsorted(starts, position, side="right")) - 1
        return parts[number].place(position - int(starts[number]))

    digest = hashlib.sha256(repr(digests).encode()).hexdigest()
    size = int(starts[-1])
    return Table(
        source,
        first.headers,
        size,
        read,
        first.options,
        digest,
        first.encoding,
        first.separator,
        locate,
        caveats=caveats,
    )


def with_partitions(table: Table, file: StoredFile) -> Table:
    """A folder such as day=2026-03-01 gives a column of text."""
    folders = (folder.split("=", 1) for folder in file.relative.parent.parts if "=" in folder)
    cells = {name: unquote(cell).replace(HIVE_NULL, "") for name, cell in folders if not table.has(name)}
    headers = (*table.headers, *cells)

    def read(position: int) -> pd.Series:
        if position < len(table.headers):
            return table.read(position)
        return repeated_text(cells[headers[position]], table.size)

    return replace(table, headers=headers, read=read) if cells else table


def concatenated(columns: list[pd.Series]) -> pd.Series:
    """Files may disagree on a type. As text, 1e10 and 10000000000 would be two values, and so would true and 1."""
    if len({column.dtype for column in columns}) > 1:
        kinds = {column.dtype.kind for column in columns if column.notna().any()}
        if kinds <= set("biu"):
            columns = [column.astype("Int64") for column in columns]
        elif kinds <= set("biuf"):
            columns = [_as_floats(column) for column in columns]
        else:
            columns = [as_strings(column) for column in columns]
    return pd.concat(columns, ignore_index=True)


def _as_floats(column: pd.Series) -> pd.Series:
    return pd.Series(widen(column.to_numpy())) if column.dtype == np.float32 else column.astype(np.float64)
