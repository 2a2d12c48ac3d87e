"""A first pass over datasets that are read in parts. It draws a seeded sample, which is then read as any table is.

The sample settles what all parts must agree on: the classes, the kinds of score and the edges of slices.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyarrow.types import is_floating

from reportgen.data.cells import repeated_text
from reportgen.data.columns import expected_headers, slice_columns
from reportgen.data.drawing import Drawing, Drawn, Groups, rows_by_set_and_day, without_spare_kinds
from reportgen.data.opening import open_tables
from reportgen.data.parquet import read_parquet
from reportgen.data.parts import combine_parts, concatenated
from reportgen.data.pieces import Piece, delimited_pieces, parquet_pieces
from reportgen.data.sources import files_at
from reportgen.data.split import refuse_divided_days
from reportgen.data.table import Place, Table, name_key
from reportgen.data.window import paths_of
from reportgen.errors import Problems
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.merging import merged

# Of each set.
SAMPLE_ROWS = 200_000

# `Workers.map_partitions`.
Run = Callable[[str, Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


class Surveyed(NamedTuple):
    """One dataset."""

    pieces: list[Piece]
    groups: Groups | None


class Survey(NamedTuple):
    datasets: dict[str, Surveyed]
    # The sample of each dataset.
    tables: dict[str, Table]


def take_survey(loaded: LoadedSpec, run: Run, *, has_classes: bool) -> Survey:
    datasets = {}
    by_path: dict[tuple[str, str], Table] = {}
    for name in loaded.spec.datasets:
        paths, pieces = _pieces(loaded, name, run)
        shares = {each: SAMPLE_ROWS / max(rows, 1) for each, rows in _sizes(loaded, name, pieces, run).items()}
        drawing = Drawing(loaded, name, shares, has_classes)
        calls = [partial(drawing.of_piece, piece, path) for path, piece in zip(paths, pieces, strict=True)]
        drawn = without_spare_kinds(list(run(f"Sampling {name}", call, calls)))
        for path in dict.fromkeys(paths):
            own = [(piece, rows) for each, piece, rows in zip(paths, pieces, drawn, strict=True) if each == path]
            by_path[name, path] = _table(loaded.origin.location(path), own)
        datasets[name] = Surveyed(pieces, reduce(merged, (each.groups for each in drawn), None))
    problems = Problems()
    tables = open_tables(loaded, {}, problems, lambda key, options, *_: by_path[str(key[1]), str(options.path)])
    problems.refuse_if_any()
    return Survey(datasets, {name: replace(table, is_sample=True) for name, table in tables.items()})


def _sizes(loaded: LoadedSpec, name: str, pieces: list[Piece], run: Run) -> dict[str, int]:
    """The rows of each set that a dataset gives."""
    options = loaded.spec.datasets[name]
    if not pieces or not (options.split or options.window):
        return {name: sum(piece.size for piece in pieces)}
    calls = [partial(rows_by_set_and_day, loaded, name, piece) for piece in pieces]
    by_day: dict[str, dict[int, int]] = reduce(merged, run(f"Counting {name}", call, calls))
    refuse_divided_days(loaded.spec, loaded.origin.location(str(options.path)), by_day)
    return {each: sum(rows.values()) for each, rows in by_day.items()}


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
    for path, of_file in zip(path_of_file, run(f"Opening {name}", call, calls), strict=True):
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


def _table(location: str, drawn: list[tuple[Piece, Drawn]]) -> Table:
    by_file = [list(pairs) for _, pairs in groupby(drawn, key=lambda pair: pair[0].file.path)]
    tables = [_of_file(pairs[0][0], [rows for _, rows in pairs]) for pairs in by_file]
    return combine_parts(location, [pairs[0][0].file for pairs in by_file], tables)


def _of_file(piece: Piece, drawn: list[Drawn]) -> Table:
    """A column that the spec does not name is empty. Its header is kept, to suggest for a misspelt name."""
    rows = np.concatenate([each.about["row"] for each in drawn])

    def read(position: int) -> pd.Series:
        found = [each.columns[piece.headers[position]] for each in drawn if piece.headers[position] in each.columns]
        return concatenated(found) if found else repeated_text("", len(rows))

    def locate(position: int) -> Place:
        return Place(piece.file.name, None, f"row {int(rows[position]) + 1}")

    return replace(piece.table(piece.headers, len(rows), read), locate=locate)
