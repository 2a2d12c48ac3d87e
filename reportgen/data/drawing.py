"""Drawing a dataset's sample from one of its pieces: rows by lot, and a row of every kind, however rare."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.data.cells import as_strings, is_dictionary
from reportgen.data.columns import expected_headers, prediction_columns, split_columns
from reportgen.data.numbers import try_numbers
from reportgen.data.parts import concatenated
from reportgen.data.pieces import Piece, counted_in, hashes_of, lots_of, rows_in_a_part
from reportgen.data.score_cells import holds_score_cells
from reportgen.data.sizing import least_bytes_per_row
from reportgen.data.split import rows_by_column, rows_by_day
from reportgen.data.table import Table
from reportgen.data.times import read_dates
from reportgen.data.window import part_within_window
from reportgen.memory import reusing_memory
from reportgen.spec.datasets import ColumnSplit
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, Ints, blocks
from reportgen.stats.merging import merged

# With more groups than this, several share a number.
MOST_GROUPS = 8192
# A part adds at most this many rows for each way of telling kinds apart.
MOST_KINDS = 2000
NO_ROWS = pd.DataFrame({"row": np.zeros(0, int), "is_drawn": np.zeros(0, bool)})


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


class Drawn(NamedTuple):
    """`about` has each row's place in the file, whether it was drawn by lot, and a column for each of its kinds."""

    columns: dict[str, pd.Series]
    about: pd.DataFrame
    groups: Groups | None


def _sets_of(loaded: LoadedSpec, dataset: str, part: Table) -> dict[str, Bools]:
    """The rows of each set, within any window. A column that is missing is reported when the sample is read."""
    spec = loaded.spec
    split = spec.datasets[dataset].split
    is_inside = np.full(len(part), True)
    if spec.time and part.has(spec.time) and (inside := part_within_window(loaded, dataset, part).kept) is not None:
        is_inside = inside
    if isinstance(split, ColumnSplit) and part.has(split.column):
        return {name: rows & is_inside for name, rows in rows_by_column(part, split).items()}
    return {dataset: is_inside}


def rows_by_set_and_day(loaded: LoadedSpec, dataset: str, piece: Piece) -> dict[str, dict[int, int]]:
    """Without a daily limit, all rows count as of one day."""
    spec = loaded.spec
    time = spec.time if _has_daily_limit(spec) else None
    counts: dict[str, dict[int, int]] = {}
    columns = [*(name for _, name in split_columns(spec)), *filter(None, [spec.time])]
    for part in piece.parts(columns, rows_in_a_part(least_bytes_per_row(spec))):
        day = read_dates(part, time).view(np.int64) if time and part.has(time) else np.zeros(len(part), np.int64)
        with counted_in("one part of the table"):
            sets = _sets_of(loaded, dataset, part)
        counts = merged(counts, {name: rows_by_day(day[rows]) for name, rows in sets.items()})
    return counts


@dataclass(frozen=True)
class Drawing:
    loaded: LoadedSpec
    dataset: str
    # By set.
    shares: dict[str, float]
    has_classes: bool

    @reusing_memory()
    def of_piece(self, piece: Piece, path: str) -> Drawn:
        spec = self.loaded.spec
        columns = None if spec.features else expected_headers(spec)
        rows = rows_in_a_part(least_bytes_per_row(spec) + 16 * len(columns or piece.headers))
        parts = [self._of_part(part, piece, path) for part in piece.parts(columns, rows)]
        if not parts:
            return Drawn({}, NO_ROWS, None)
        joined = {name: concatenated([each.columns[name] for each in parts]) for name in parts[0].columns}
        about = pd.concat([each.about for each in parts], ignore_index=True)
        return Drawn(joined, about, reduce(merged, (each.groups for each in parts)))

    def _of_part(self, part: Table, piece: Piece, path: str) -> Drawn:
        spec = self.loaded.spec
        lots = lots_of(part, spec.seed)
        is_drawn = np.zeros(len(part), bool)
        # Each day's file of a window needs a row too.
        place = np.full(len(part), crc32(path.encode()), np.uint64)
        for name, rows in _sets_of(self.loaded, self.dataset, part).items():
            is_drawn |= rows & (lots < self.shares.get(name, 0) * 2**32)
            place += rows * np.uint64(crc32(name.encode()))
        kinds = list(self._kinds(part, place))
        is_kept = is_drawn.copy()
        for kind in kinds:
            is_kept[np.flatnonzero(~pd.Series(kind).duplicated())[:MOST_KINDS]] = True
        kept = np.flatnonzero(is_kept)
        columns = {header: _taken(part.column(header), kept) for header in part.headers}
        in_file = part.positions_in_dataset[kept] - piece.rows_before + piece.rows_before_in_file
        about = {"row": in_file, "is_drawn": is_drawn[kept]} | {f"kind {n}": each[kept] for n, each in enumerate(kinds)}
        groups = Groups.of(hashes_of(part, spec.group)) if spec.group and part.has(spec.group) else None
        return Drawn(columns, pd.DataFrame(about), groups)

    def _kinds(self, part: Table, place: NDArray[np.uint64]) -> Iterator[NDArray[np.uint64]]:
        """Hashes that tell apart what the sample must show of each set: its classes, days and kinds of score."""
        spec = self.loaded.spec
        if part.has(spec.target):
            label = hashes_of(part, spec.target) if self.has_classes else np.isnan(try_numbers(part, spec.target)[0])
            place = _mixed(place, label)
        names = (name for _, name in prediction_columns(spec) if part.has(name) and not holds_score_cells(part, name))
        scores = [_kind_of_score(try_numbers(part, name)[0]) for name in names]
        is_complete = np.logical_and.reduce([np.full(len(part), True), *(each > 0 for each in scores)])
        if spec.weight and part.has(spec.weight):
            is_complete &= try_numbers(part, spec.weight)[0] > 0
        place = _mixed(place, is_complete)
        # A few models at a time, since their kinds multiply.
        for some in blocks(len(scores), 4):
            yield _mixed(place, reduce(lambda kinds, each: 4 * kinds + each, scores[some]))
        goes_by_days = _has_daily_limit(spec) or spec.datasets[self.dataset].window or spec.label_delay is not None
        if spec.time and part.has(spec.time) and goes_by_days:
            yield _mixed(place, read_dates(part, spec.time).view(np.int64))
        elif not scores:
            yield place


def _mixed(hashes: NDArray[np.uint64], values: NDArray[Any]) -> NDArray[np.uint64]:
    mixed: NDArray[np.uint64] = hashes * np.uint64(0x9E3779B97F4A7C15) + values.astype(np.uint64)
    return mixed


def _kind_of_score(values: Floats) -> NDArray[np.uint8]:
    """0 for none, 1 for a decision, 2 for a probability and 3 for any other."""
    is_number = np.isfinite(values)
    steps = [is_number, is_number & (values != 0) & (values != 1), is_number & ((values < 0) | (values > 1))]
    kinds: NDArray[np.uint8] = np.sum(steps, axis=0, dtype=np.uint8)
    return kinds


def _has_daily_limit(spec: Spec) -> bool:
    return spec.has_daily_limit or any(spec.under(name).has_daily_limit for name in spec.scenarios)


def _taken(column: pd.Series, rows: Ints) -> pd.Series:
    taken = column.iloc[rows].reset_index(drop=True)
    # A dictionary would keep the cells of all the part's rows.
    return as_strings(taken) if is_dictionary(taken) else taken


def without_spare_kinds(drawn: list[Drawn]) -> list[Drawn]:
    """A row that was not drawn by lot stays only if it is the first of a kind that no drawn row has."""
    filled = [each.about for each in drawn if len(each.about)]
    if not filled:
        return drawn
    about = pd.concat(filled, ignore_index=True)
    is_kept = about["is_drawn"].to_numpy(copy=True)
    for _, kinds in about.filter(like="kind").items():
        is_kept |= np.asarray(~kinds.isin(kinds[about["is_drawn"]]) & ~kinds.duplicated())
    ends = np.cumsum([len(each.about) for each in drawn])
    return [
        each._replace(columns={name: column[rows] for name, column in each.columns.items()}, about=each.about[rows])
        for each, rows in zip(drawn, np.split(is_kept, ends[:-1]), strict=True)
    ]
