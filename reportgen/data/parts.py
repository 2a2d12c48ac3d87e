"""The files of a folder or a pattern as one table."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Literal
from urllib.parse import unquote

import numpy as np
import pandas as pd

from reportgen.data.cells import as_strings, repeated_text
from reportgen.data.numbers import widen
from reportgen.data.table import Place, Table, name_key, positions_among
from reportgen.errors import Problem, Refused
from reportgen.storage import StoredFile

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Opening many small files is slow, so the columns of up to this many rows are kept once they have been joined.
MOST_ROWS_KEPT = 1_000_000
CommonType = Literal["whole numbers", "fractions", "text"]


def combine_parts(source: str, files: Sequence[StoredFile], tables: Sequence[Table]) -> Table:
    parts = [with_folder_cells(table, file) for file, table in zip(files, tables, strict=True)]
    if len(parts) == 1:
        return replace(parts[0], source=source)
    digests = {file.relative.as_posix(): table.sha256 for file, table in zip(files, tables, strict=True)}
    return stacked(source, parts, digests)


def stacked(source: str, parts: Sequence[Table], digests: object) -> Table:
    """One table after another. `digests` is what tells the same files from others."""
    caveats = tuple(caveat for part in parts for caveat in part.caveats)
    parts = [part for part in parts if len(part)] or parts[:1]
    first = parts[0]
    for part in (each for each in parts if each.headers != first.headers):
        odd = sorted(set(map(name_key, part.headers)) ^ set(map(name_key, first.headers)))
        if odd:
            cause = f'column "{odd[0]}" is in only one of this file and {first.source}'
            raise Refused(Problem(part.source, None, "", cause, "give every file the same columns"))
    # A row of totals keeps its place, as it does in a table of one file.
    wholes = [part if part.kept is None else part.whole for part in parts]
    kept = None
    if any(part.kept is not None for part in parts):
        kept = np.concatenate([np.full(part.size, True) if part.kept is None else part.kept for part in parts])
    starts = np.cumsum([0, *map(len, wholes)])

    def read(position: int) -> pd.Series:
        return concatenated([part.column(first.headers[position]) for part in wholes])

    def locate(position: int) -> Place:
        number = int(np.searchsorted(starts, position, side="right")) - 1
        return wholes[number].place(position - int(starts[number]))

    digest = hashlib.sha256(repr(digests).encode()).hexdigest()
    size = int(starts[-1])
    cached = cache(read) if size <= MOST_ROWS_KEPT else read
    table = Table(source, first.headers, size, cached, first.options, digest, first.encoding, first.separator)
    return replace(table, locate=locate, kept=kept, caveats=caveats)


def folder_cells(file: StoredFile, headers: tuple[str, ...]) -> dict[str, str]:
    """A folder such as day=2026-03-01 gives a column of text, unless the file has such a column."""
    folders = (folder.split("=", 1) for folder in file.relative.parent.parts if "=" in folder)
    return {name: unquote(cell).replace(HIVE_NULL, "") for name, cell in folders if not positions_among(headers, name)}


def with_folder_cells(table: Table, file: StoredFile) -> Table:
    cells = folder_cells(file, table.headers)
    headers = (*table.headers, *cells)

    def read(position: int) -> pd.Series:
        if position < len(table.headers):
            return table.read(position)
        return repeated_text(cells[headers[position]], table.size)

    return replace(table, headers=headers, read=read) if cells else table


def concatenated(columns: list[pd.Series]) -> pd.Series:
    common = common_type(columns)
    return pd.concat([in_type(column, common) for column in columns], ignore_index=True)


def common_type(columns: list[pd.Series]) -> CommonType | None:
    """Files may disagree on a type. As text, 1e10 and 10000000000 would be two values, and so would true and 1."""
    if len({column.dtype for column in columns}) == 1:
        return None
    kinds = {column.dtype.kind for column in columns if column.notna().any()}
    if kinds <= set("biu"):
        return "whole numbers"
    return "fractions" if kinds <= set("biuf") else "text"


def in_type(column: pd.Series, common: CommonType | None) -> pd.Series:
    if common == "whole numbers":
        return column.astype("Int64")
    if common == "fractions":
        return pd.Series(widen(column.to_numpy())) if column.dtype == np.float32 else column.astype(np.float64)
    return as_strings(column) if common == "text" else column
