"""A first pass over datasets that are read in parts. It draws a seeded sample, which is then read as any table is.

The sample settles what all parts must agree on: the classes, the kinds of score and the edges of slices.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyarrow.types import is_floating

from reportgen.data.cells import as_strings, is_dictionary, repeated_text
from reportgen.data.columns import expected_headers, slice_columns
from reportgen.data.numbers import try_numbers
from reportgen.data.opening import open_tables
from reportgen.data.parquet import read_parquet
from reportgen.data.parts import combine_parts, concatenated
from reportgen.data.pieces import Piece, delimited_pieces, hashes_of, lots_of, parquet_pieces, rows_in_a_part
from reportgen.data.sizing import least_bytes_per_row
from reportgen.data.sources import files_at
from reportgen.data.table import Place, Table, name_key
from reportgen.data.times import read_dates
from reportgen.data.window import paths_of
from reportgen.errors import Problems, Refused
from reportgen.spec.datasets import ColumnSplit, Dataset
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Ints
from reportgen.stats.merging import merged

SAMPLE_ROWS = 200_000
# With more groups than this, several share a number.
MOST_GROUPS = 8192
# A part adds a row of each kind to the sample, up to this many.
MOST_KINDS = 2000

NO_ROWS = pd.DataFrame({"row": np.zeros(0, int), "kind": np.zeros(0, np.uint64), "is_drawn": np.zeros(0, bool)})

# Makes calls side by side under a title, and gives their results in order.
Run = Callable[[str, Sequence[Callable[[], Any]]], Iterator[Any]]


class Groups(NamedTuple):
    """The hashes of a dataset's groups, or None if there are too many."""

    hashes: NDArray[np.uint64] | None

    @classmethod
    def of(cls, hashes: NDArray[np.uint64]) -> "Groups":
        distinct = pd.unique(hashes)
        return cls(np.sort(distinct) if len(distinct) <= MOST_GROUPS else None)

    def merge(self, other: "Groups") -> "Groups":
        if self.hashes is None or other.hashes is None:
            return Groups(None)
        return Groups.of(np.append(self.hashes, other.hashes))

    def numbers(self, hashes: NDArray[np.uint64]) -> Ints:
        if self.hashes is None:
            return (hashes % np.uint64(MOST_GROUPS)).astype(np.intp)
        return np.searchsorted(self.hashes, hashes)


class Surveyed(NamedTuple):
    """One dataset."""

    pieces: list[Piece]
    groups: Groups | None


class Survey(NamedTuple):
    datasets: dict[str, Surveyed]
    # The sample of each dataset.
    tables: dict[str, Table]


class _Drawn(NamedTuple):
    """Rows of one piece. `about` has each one's row in the file, its kind, and whether it was drawn by lot."""

    columns: dict[str, pd.Series]
    about: pd.DataFrame
    groups: Groups | None


def take_survey(loaded: LoadedSpec, run: Run, *, has_classes: bool) -> Survey:
    datasets = {}
    by_path: dict[tuple[str, str], Table] = {}
    for name in loaded.spec.datasets:
        paths, pieces = _pieces(loaded, name, run)
        share = SAMPLE_ROWS / max(sum(piece.size for piece in pieces), 1)
        drawing = _Drawing(loaded.spec, name, share, has_classes)
        calls = [partial(drawing.of_piece, piece, path) for path, piece in zip(paths, pieces, strict=True)]
        drawn = _without_spare_kinds(list(run(f"Sampling {name}", calls)))
        for path in dict.fromkeys(paths):
            own = [(piece, rows) for each, piece, rows in zip(paths, pieces, drawn, strict=True) if each == path]
            by_path[name, path] = _table(loaded.origin.location(path), own)
        datasets[name] = Surveyed(pieces, reduce(merged, (each.groups for each in drawn), None))
    problems = Problems()
    tables = open_tables(loaded, {}, problems, lambda key, options, *_: by_path[str(key[1]), str(options.path)])
    problems.refuse_if_any()
    return Survey(datasets, tables)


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


def _pieces(loaded: LoadedSpec, name: str, run: Run) -> tuple[list[str], list[Piece]]:
    """Each piece's path in the spec, and the pieces."""
    calls = []
    path_of_file = []
    for path in paths_of(loaded, name):
        options = loaded.spec.datasets[name].model_copy(update={"path": path})
        files, read = files_at(("datasets", name), options, loaded.origin)
        pieces_of = parquet_pieces if read is read_parquet else delimited_pieces
        calls += [partial(pieces_of, file, options, expected_headers(loaded.spec)) for file in files]
        path_of_file += [path] * len(files)
    paths = []
    pieces = []
    rows_before = 0
    for path, of_file in zip(path_of_file, run(f"Opening {name}", calls), strict=True):
        for piece in of_file:
            paths.append(path)
            pieces.append(replace(piece, rows_before=rows_before))
            rows_before += piece.size
    _refuse_unlike_files(loaded.spec, [piece for piece in pieces if piece.size])
    return paths, pieces


def _refuse_unlike_files(spec: Spec, pieces: list[Piece]) -> None:
    """A group or a slice is known by its text, and 1 is written as 1.0 in a column of fractions."""
    naming = {name_key(name) for _, name in slice_columns(spec)} | {name_key(spec.group or "")}

    def kinds(piece: Piece) -> dict[str, bool]:
        floats = {header for header, kind in zip(piece.headers, piece.types, strict=False) if is_floating(kind)}
        return {name_key(header): header in floats and name_key(header) in naming for header in piece.headers}

    for piece in pieces[1:]:
        if odd := sorted(kinds(piece).items() ^ kinds(pieces[0]).items()):
            cause = f'column "{odd[0][0]}" is missing or of another type in one of this file and {pieces[0].file.name}'
            raise piece.file.refusal(cause, "give every file the same columns")


@dataclass(frozen=True)
class _Drawing:
    spec: Spec
    dataset: str
    share: float
    has_classes: bool

    def of_piece(self, piece: Piece, path: str) -> _Drawn:
        spec = self.spec
        columns = None if spec.features else expected_headers(spec)
        rows = rows_in_a_part(least_bytes_per_row(spec) + 16 * len(columns or piece.headers))
        parts = [self._of_part(part, piece, path) for part in piece.parts(columns, rows)]
        if not parts:
            return _Drawn({}, NO_ROWS, None)
        joined = {name: concatenated([each.columns[name] for each in parts]) for name in parts[0].columns}
        about = pd.concat([each.about for each in parts], ignore_index=True)
        return _Drawn(joined, about, reduce(merged, (each.groups for each in parts)))

    def _of_part(self, part: Table, piece: Piece, path: str) -> _Drawn:
        is_drawn = lots_of(part, self.spec.seed) < self.share * 2**32
        kinds = self._kinds(part) + np.uint64(crc32(path.encode()))
        firsts = np.flatnonzero(~pd.Series(kinds).duplicated())[:MOST_KINDS]
        rows = np.union1d(np.flatnonzero(is_drawn), firsts)
        columns = {header: _taken(part.column(header), rows) for header in part.headers}
        in_file = part.positions_in_dataset[rows] - piece.rows_before + piece.rows_before_in_file
        about = pd.DataFrame({"row": in_file, "kind": kinds[rows], "is_drawn": is_drawn[rows]})
        group = self.spec.group
        return _Drawn(columns, about, Groups.of(hashes_of(part, group)) if group and part.has(group) else None)

    def _kinds(self, part: Table) -> NDArray[np.uint64]:
        """A hash of each row's set, class and day. The sample must show all of those, however rare."""
        spec = self.spec
        options = spec.datasets[self.dataset]
        keys: list[Any] = []
        if part.has(spec.target):
            keys.append(
                hashes_of(part, spec.target) if self.has_classes else np.isnan(try_numbers(part, spec.target)[0])
            )
        if isinstance(options.split, ColumnSplit) and part.has(options.split.column):
            keys.append(hashes_of(part, options.split.column))
        if spec.time and part.has(spec.time) and _goes_by_days(spec, options):
            keys.append(read_dates(part, spec.time).view(np.int64))
        kinds = np.zeros(len(part), np.uint64)
        for key in keys:
            kinds = pd.util.hash_array(kinds + key.astype(np.uint64))
        return kinds


def _goes_by_days(spec: Spec, options: Dataset) -> bool:
    has_daily_limit = spec.has_daily_limit or any(spec.under(name).has_daily_limit for name in spec.scenarios)
    return bool(has_daily_limit or options.window or spec.label_delay is not None)


def _taken(column: pd.Series, rows: Ints) -> pd.Series:
    taken = column.iloc[rows].reset_index(drop=True)
    # A dictionary would keep the cells of all the part's rows.
    return as_strings(taken) if is_dictionary(taken) else taken


def _without_spare_kinds(drawn: list[_Drawn]) -> list[_Drawn]:
    """A row that was not drawn by lot stays only if it is the first of a kind that no drawn row has."""
    if not drawn:
        return []
    about = pd.concat([each.about for each in drawn], ignore_index=True)
    is_needed = ~about["kind"].isin(about["kind"][about["is_drawn"]]) & ~about["kind"].duplicated()
    ends = np.cumsum([len(each.about) for each in drawn])
    kept = np.split((about["is_drawn"] | is_needed).to_numpy(), ends[:-1])
    return [
        each._replace(columns={name: column[rows] for name, column in each.columns.items()}, about=each.about[rows])
        for each, rows in zip(drawn, kept, strict=True)
    ]


def _table(location: str, drawn: list[tuple[Piece, _Drawn]]) -> Table:
    by_file = [list(pairs) for _, pairs in groupby(drawn, key=lambda pair: pair[0].file.path)]
    tables = [_of_file(pairs[0][0], [rows for _, rows in pairs]) for pairs in by_file]
    return combine_parts(location, [pairs[0][0].file for pairs in by_file], tables)


def _of_file(piece: Piece, drawn: list[_Drawn]) -> Table:
    """A column that the spec does not name is empty. Its header is kept, to suggest for a misspelt name."""
    rows = np.concatenate([each.about["row"] for each in drawn])

    def read(position: int) -> pd.Series:
        found = [each.columns[piece.headers[position]] for each in drawn if piece.headers[position] in each.columns]
        return concatenated(found) if found else repeated_text("", len(rows))

    def locate(position: int) -> Place:
        return Place(piece.file.name, None, f"row {int(rows[position]) + 1}")

    return replace(piece.table(piece.headers, len(rows), read), locate=locate)
