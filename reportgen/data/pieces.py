"""A dataset's files as pieces, each of which one task reads, a part at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.data.cells import TEXT, from_arrow
from reportgen.data.delimited_stream import DelimitedStream
from reportgen.data.parquet import parquet_batches, parquet_schema, row_group_sizes
from reportgen.data.parts import with_partitions
from reportgen.data.table import Place, Table, name_key
from reportgen.errors import Refused
from reportgen.spec.datasets import Dataset
from reportgen.stats.arrays import Ints
from reportgen.storage import StoredFile

# A Parquet file is shared out by row groups, in equal pieces of up to about this many rows. A CSV file is one piece.
PIECE_ROWS = 6_000_000
# The memory that one part may take while it is measured.
PART_BYTES = 40_000_000


@dataclass(frozen=True)
class Piece:
    file: StoredFile
    options: Dataset
    headers: tuple[str, ...]
    sha256: str
    size: int
    rows_before_in_file: int = 0
    # In the whole dataset.
    rows_before: int = 0
    # A Parquet file's row groups and column types, or else the CSV file.
    row_groups: range = range(0)
    types: tuple[Any, ...] = ()
    text: DelimitedStream | None = None

    def parts(self, columns: Collection[str] | None, rows: int) -> Iterator[Table]:
        """With the named columns, or all of them."""
        keys = set(map(name_key, self.headers if columns is None else columns))
        positions = [place for place, header in enumerate(self.headers) if name_key(header) in keys] or [0]
        headers = tuple(self.headers[position] for position in positions)
        done = 0
        for batch in self._batches(positions, rows) if self.size else ():
            if len(batch):
                yield with_partitions(self._part(headers, batch, done), self.file)
            done += len(batch)
        if done != self.size:
            raise self.file.refusal(f"it has {done:,} rows where {self.size:,} were expected", "export it again")

    def _batches(self, positions: Sequence[int], rows: int) -> Iterator[Any]:
        if self.text is None:
            return parquet_batches(self.file, self.row_groups, positions, rows)
        return self.text.batches(positions, rows)

    def _part(self, headers: tuple[str, ...], batch: Any, start: int) -> Table:
        @cache
        def read(position: int) -> pd.Series:
            column = batch.column(position)
            return from_arrow(column) if self.text is None else pd.Series(column, dtype=TEXT)

        def locate(position: int) -> Place:
            return Place(self.file.name, None, f"row {self.rows_before_in_file + start + position + 1}")

        return replace(self.table(headers, len(batch), read), locate=locate, rows_before=self.rows_before + start)

    def table(self, headers: tuple[str, ...], size: int, read: Callable[[int], pd.Series]) -> Table:
        """Any rows of its file."""
        table = Table(self.file.name, headers, size, read, self.options, self.sha256)
        if self.text is None:
            return table
        return replace(table, encoding=self.text.encoding, separator=self.text.separator, caveats=self.text.caveats)


def parquet_pieces(file: StoredFile, options: Dataset, expected: Collection[str]) -> list[Piece]:
    schema = parquet_schema(file)
    headers = tuple(name.strip() for name in schema.names)
    piece = Piece(file, options, headers, file.sha256(), size=0, types=tuple(schema.types))
    pieces = [piece]
    sizes = row_group_sizes(file)
    equal_share = sum(sizes) / max(ceil(sum(sizes) / PIECE_ROWS), 1)
    for number, size in enumerate(sizes):
        last = pieces[-1]
        if last.size >= equal_share > 0:
            before = last.rows_before_in_file + last.size
            pieces.append(replace(piece, size=size, rows_before_in_file=before, row_groups=range(number, number + 1)))
        else:
            pieces[-1] = replace(last, size=last.size + size, row_groups=range(last.row_groups.start, number + 1))
    return pieces


def delimited_pieces(file: StoredFile, options: Dataset, expected: Collection[str]) -> list[Piece]:
    text = DelimitedStream.of(file, options, expected)
    return [Piece(file, options, text.names, file.sha256(), text.count_rows(), text=text)]


def rows_in_a_part(bytes_per_row: int) -> int:
    return max(PART_BYTES // bytes_per_row, 1)


def lots_of(part: Table, seed: int) -> Ints:
    """A random number under 2**32 for each row, from the seed and the row's place in its dataset."""
    start = np.random.default_rng([seed, 17]).integers(2**62)
    lots: Ints = (pd.util.hash_array(part.positions_in_dataset + start) >> np.uint64(32)).view(np.int64)
    return lots


def hashes_of(part: Table, name: str) -> NDArray[np.uint64]:
    """For each row, a number that stands for its cell in every part."""
    codes, cells = part.distinct(name)
    return pd.util.hash_array(cells.to_numpy(object), categorize=False)[codes]


@contextmanager
def counted_in(rows: str) -> Iterator[None]:
    """A refusal that counts rows has seen only these."""
    try:
        yield
    except Refused as refusal:
        problems = (
            replace(each, cause=f"{each.cause} (counted in {rows})")
            if re.search(r"\d (rows?|scores)\b", each.cause)
            else each
            for each in refusal.problems
        )
        raise type(refusal)(*problems) from None
