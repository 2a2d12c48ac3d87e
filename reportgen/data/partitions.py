"""A streamed dataset as partitions, each of which reads itself on any worker, a batch of rows at a time.

A `Span` knows only the files, and gives tables. A `Partition` also knows what the profile settled, and gives sets.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow

from reportgen.data.cases import Labels
from reportgen.data.cells import from_arrow
from reportgen.data.columns import expected_headers, input_columns, measured_columns
from reportgen.data.dependence import Units
from reportgen.data.numbers import read_numbers
from reportgen.data.parquet import ParquetSource, read_parquet
from reportgen.data.pooling import renamed
from reportgen.data.predictions import check_quantiles, read_band, read_predictions, read_reference
from reportgen.data.sample import Groups, group_cells
from reportgen.data.sets import DataSet, LeftOut, SetReader
from reportgen.data.slices import Sliced, crossed, cut_columns, read_tags
from reportgen.data.sources import CommonType, Reader, folder_cells, in_type, may_have_totals
from reportgen.data.split import read_rows, read_weights, rows_by_column
from reportgen.data.table import Place, Table, name_key, positions_among
from reportgen.data.target import Target
from reportgen.data.text_files import DelimitedSource
from reportgen.data.totals import rows_of_totals
from reportgen.data.where import rows_where
from reportgen.data.window import batch_within_window
from reportgen.errors import Refused
from reportgen.spec.datasets import ColumnSplit, DatasetSpec
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import TRAINING_ROLES
from reportgen.stats.arrays import Bools
from reportgen.storage import StoredFile

# A partition holds several small files, or some row groups of a large Parquet file. A CSV file is never divided.
PARTITION_ROWS = 2**21
# A batch has from this many rows to twice as many, or fewer if its columns would hold more than this many cells.
BATCH_ROWS = 2**19
BATCH_CELLS = 4_000_000

Source = ParquetSource | DelimitedSource
# The type of `Workers.map_partitions`.
Run = Callable[[str, Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


def batch_rows(columns: int) -> int:
    return max(min(BATCH_ROWS, BATCH_CELLS // columns), 1)


# Spans: from files to tables.


class Stretch(NamedTuple):
    """Consecutive rows of one file."""

    source: Source
    size: int
    row_groups: range | None = None
    rows_before_in_file: int = 0
    # The rows of totals, by their places in the file.
    totals: tuple[int, ...] = ()

    def blocks(self, headers: Sequence[str], rows: int) -> Iterator[Any]:
        """Yields these columns as Arrow tables. Some may come from the names of the file's folders."""
        source = self.source
        of_folders = {name_key(name): cell for name, cell in folder_cells(source.file, source.headers).items()}
        own = {name: found[0] for name in headers if (found := positions_among(source.headers, name))}
        done = 0
        for arrays in source.blocks(list(own.values()) or [0], self.row_groups, rows):
            size = len(arrays[0])
            read = dict(zip(own, arrays, strict=False))
            columns = [
                read[name] if name in own else source.repeated(of_folders[name_key(name)], size) for name in headers
            ]
            yield pyarrow.table(columns, names=list(headers))
            done += size
        if done != self.size:
            raise source.file.refusal(f"it has {done:,} rows where {self.size:,} were expected", "export it again")


class Block(NamedTuple):
    """Consecutive rows of a dataset, as an Arrow table."""

    columns: Any
    rows_before: int


@dataclass(frozen=True)
class Span:
    """Consecutive rows of a dataset, which has these `headers`."""

    stretches: tuple[Stretch, ...]
    headers: tuple[str, ...]
    rows_before: int
    # What the dataset's sample settled: the type of each column on which files differ, and `Table.notation`.
    types: Mapping[str, CommonType] = field(default_factory=dict)
    notation: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    # Columns that the files do not give, as Arrow arrays by their headers: the labels that were joined to the rows.
    added: Mapping[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(stretch.size for stretch in self.stretches)

    def headers_for(self, columns: Collection[str]) -> list[str]:
        """Gives these columns' headers. One that is missing or repeated is left out, and reported with the sample."""
        found = (positions_among(self.headers, name) for name in columns)
        positions = sorted({each[0] for each in found if len(each) == 1})
        return [self.headers[position] for position in positions or [0]]

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        """Yields these columns in blocks. Rows of several files are joined while their columns' types agree."""
        headers = self.headers_for(columns)
        rows = batch_rows(len(headers))
        in_files = [name for name in headers if name not in self.added] or [self.headers[0]]
        rows_before = self.rows_before
        for read in _joined((block for each in self.stretches for block in each.blocks(in_files, rows)), rows):
            joined = self._with_added(read, headers, rows_before) if self.added else read
            size = ceil(len(joined) / max(len(joined) // rows, 1))
            for start in range(0, len(joined), size):
                yield Block(joined.slice(start, size), rows_before + start)
            rows_before += len(joined)

    def _with_added(self, read: Any, headers: list[str], rows_before: int) -> Any:
        start = rows_before - self.rows_before
        added = {name: column.slice(start, len(read)) for name, column in self.added.items()}
        return pyarrow.table([added[name] if name in added else read[name] for name in headers], names=headers)

    def as_series(self, header: str, column: Any) -> pd.Series:
        return from_arrow(column) if header in self.added else self.stretches[0].source.as_series(column)

    def table(self, block: Block) -> Table:
        """Makes a table of the block's rows, without any rows of totals."""
        source = self.stretches[0].source
        headers = tuple(block.columns.column_names)
        size = len(block.columns)
        start = block.rows_before - self.rows_before

        @cache
        def read(position: int) -> pd.Series:
            header = headers[position]
            return in_type(self.as_series(header, block.columns.column(position)), self.types.get(header))

        table = replace(
            source.table(size, read),
            headers=headers,
            locate=lambda position: self._place(start + position),
            rows_before=block.rows_before,
            notation=dict(self.notation),
        )
        totals = self._totals()
        return table.rows(~np.isin(start + np.arange(size), totals)) if totals else table

    def _totals(self) -> list[int]:
        found = []
        start = 0
        for stretch in self.stretches:
            found += [start + row - stretch.rows_before_in_file for row in stretch.totals]
            start += stretch.size
        return found

    def _place(self, position: int) -> Place:
        for stretch in self.stretches:
            if position < stretch.size:
                break
            position -= stretch.size
        return stretch.source.place(stretch.rows_before_in_file + position)


def _joined(blocks: Iterator[Any], rows: int) -> Iterator[Any]:
    waiting: list[Any] = []
    size = 0
    for block in filter(len, blocks):
        if waiting and block.schema != waiting[0].schema:
            yield pyarrow.concat_tables(waiting)
            waiting, size = [], 0
        waiting.append(block)
        size += len(block)
        if size >= rows:
            yield pyarrow.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pyarrow.concat_tables(waiting)


class Opened(NamedTuple):
    """A streamed dataset. Its `table` has all that a held one would, except for cells."""

    table: Table
    spans: list[Span]


def whole_file(read: Reader, options: DatasetSpec, expected: Collection[str], file: StoredFile) -> Stretch:
    """Opens a file, and gives all its rows as one stretch."""
    source = (
        ParquetSource.open(file, options) if read is read_parquet else DelimitedSource.open(file, options, expected)
    )
    size = sum(source.sizes) if isinstance(source, ParquetSource) else 0

    def blocks() -> Iterator[Table]:
        """Yields the file's rows as tables. Going through them also counts the rows of a CSV file."""
        nonlocal size
        rows_before = 0
        for block in source.checked_blocks():
            table = source.table(len(block), cache(partial(_column_of, source, block)))
            yield replace(table, rows_before=rows_before, locate=partial(_place_after, source, rows_before))
            rows_before += len(block)
        size = rows_before

    totals: tuple[int, ...] = ()
    if may_have_totals(read, options):
        totals = rows_of_totals(blocks, expected)
    elif isinstance(source, DelimitedSource):
        size = sum(map(len, blocks()))
    return Stretch(source, size, totals=totals)


def _column_of(source: Source, block: Any, position: int) -> pd.Series:
    return source.as_series(block.column(position))


def _place_after(source: Source, rows_before: int, position: int) -> Place:
    return source.place(rows_before + position)


def divided(whole: Stretch) -> Iterator[Stretch]:
    """Divides a Parquet file into stretches of whole row groups. Any other file stays whole."""
    if not isinstance(whole.source, ParquetSource):
        yield whole
        return
    sizes = whole.source.sizes
    for groups in _runs(sizes):
        before, size = sum(sizes[: groups.start]), sum(sizes[groups.start : groups.stop])
        totals = tuple(row for row in whole.totals if before <= row < before + size)
        yield Stretch(whole.source, size, groups, before, totals)


def _runs(sizes: Sequence[int]) -> Iterator[range]:
    """Yields ranges of consecutive items that together are no larger than a partition, unless one alone is."""
    start = rows = 0
    for number, size in enumerate(sizes):
        if rows and rows + size > PARTITION_ROWS:
            yield range(start, number)
            start, rows = number, 0
        rows += size
    if rows:
        yield range(start, len(sizes))


def spans_of(stretches: list[Stretch], headers: tuple[str, ...]) -> Iterator[Span]:
    filled = [stretch for stretch in stretches if stretch.size]
    rows_before = 0
    for run in _runs([stretch.size for stretch in filled]):
        span = Span(tuple(filled[run.start : run.stop]), headers, rows_before)
        yield span
        rows_before += span.size


def within_where_and_window(loaded: LoadedSpec, dataset: str, batch: Table) -> Table:
    where = loaded.spec.datasets[dataset].where
    chosen = batch.rows(rows_where(batch, where)) if where else batch
    return batch_within_window(loaded, dataset, chosen) if len(chosen) else chosen


def rows_of_sets(loaded: LoadedSpec, dataset: str, batch: Table) -> dict[str, Bools]:
    """Marks the rows of each set that has some in the batch."""
    split = loaded.spec.datasets[dataset].split
    if not len(batch):
        return {}
    if isinstance(split, ColumnSplit) and batch.has(split.column):
        return {name: rows for name, rows in rows_by_column(batch, split).items() if rows.any()}
    return {dataset: np.full(len(batch), True)}


@contextmanager
def counted_in(rows: str) -> Iterator[None]:
    """Adds to any refusal that counts rows that it has seen only these `rows`, such as one batch."""
    try:
        yield
    except Refused as refusal:
        problems = (
            replace(each, cause=f"{each.cause} (counted in {rows})")
            if re.search(r"\d (rows?|scores|such rows)\b", each.cause) and "(counted in" not in each.cause
            else each
            for each in refusal.problems
        )
        raise type(refusal)(*problems) from None


# Partitions: from tables to sets.


@dataclass
class Batch:
    """Some consecutive rows of a dataset. A set that has none of them is not among the keys."""

    # The rows that models score, keyed as in `Data.scored`.
    sets: dict[str, DataSet] = field(default_factory=dict)
    # The others are by a set's name. `tables` and `spare` are as in `Data`, and `spare` comes only with all columns.
    tables: dict[str, Table] = field(default_factory=dict)
    spare: dict[str, DataSet] = field(default_factory=dict)
    left_out: dict[str, LeftOut] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """What every batch must agree on for a set's labelled rows, or for those that await their labels."""

    key: str
    # The models that have predictions here, and those that have bands.
    models: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    # The cells that each column of a model's answers has anywhere in the set, as entries of `Table.notation`.
    answers: Mapping[tuple[str, str], list[str]] = field(default_factory=dict)
    # The slices' names and cuts, without any row's code.
    slices: Mapping[str, Sliced] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    groups: Groups | None = None
    units: Units = field(default_factory=Units)

    def without_predictions(self) -> "Layout":
        return replace(self, models=(), bands=())

    def applied(self, loaded: LoadedSpec, data: DataSet) -> DataSet:
        """Gives the rows with their slices, tags, groups and clusters, numbered as they are in the whole set."""
        table = data.table
        columns = cut_columns(loaded, table, {key: each.cuts for key, each in self.slices.items()})
        slices = {
            key: replace(settled, codes=renamed(crossed(loaded, key, columns[key]), settled.names).codes)
            for key, settled in self.slices.items()
        }
        cases: Labels = data.cases
        if self.groups is not None:
            cases = replace(cases, group=self.groups.numbers(*group_cells(table, loaded.spec)))
        cases = self.units.applied(cases, table, loaded.spec)
        return replace(data, cases=cases, slices=slices, tags=tags_named(loaded, table, self.tags))


def tags_named(loaded: LoadedSpec, table: Table, names: Sequence[str]) -> dict[str, Bools]:
    """Marks the rows with each of these tags, however this table spells them."""
    found = {name_key(name): rows for name, rows in read_tags(loaded, table).items()} if names else {}
    return {name: found.get(name_key(name), np.zeros(len(table), bool)) for name in names}


@dataclass(frozen=True)
class BatchReader:
    """Reads a dataset's batches into sets. The layouts are by a set's name, as in `Data`."""

    # The spec, with the `kind` that each model's column shows.
    loaded: LoadedSpec
    dataset: str
    target: Target
    labelled: Mapping[str, Layout]
    waiting: Mapping[str, Layout]
    spare: Mapping[str, Layout]

    @property
    def columns(self) -> set[str]:
        """The columns that the figures need."""
        spec = self.loaded.spec
        has_groups_of_ids = spec.group is None and any(each.groups for each in self.labelled.values())
        ids = [spec.id] if spec.id and has_groups_of_ids else []
        has_models = any(each.models for each in (*self.labelled.values(), *self.waiting.values()))
        measured = measured_columns(spec) if has_models else input_columns(spec)
        return measured | {*ids, *(spec.datasets[self.dataset].where or ())}

    def read(self, table: Table, *, with_spare: bool) -> Batch:
        batch = Batch()
        table = within_where_and_window(self.loaded, self.dataset, table.with_column(self.loaded.spec.target))
        for name, rows in rows_of_sets(self.loaded, self.dataset, table).items():
            self._add_set(batch, name, table.rows(rows), with_spare)
        return batch

    def _add_set(self, batch: Batch, name: str, table: Table, with_spare: bool) -> None:
        spec = self.loaded.spec
        is_labelled, _, left_out = SetReader(self.loaded, name, self.dataset, self.target, False).sort_rows(table)
        labelled = table.rows(is_labelled)
        weighted = labelled.rows(read_weights(labelled, spec) > 0) if spec.weight and len(labelled) else labelled
        batch.tables[name] = table
        batch.left_out[name] = left_out._replace(weightless=len(labelled) - len(weighted))
        if len(weighted):
            batch.sets[name] = self._read_set(weighted, self.labelled[name], labelled=True, drops=False)
        if left_out.unlabelled and name in self.waiting:
            layout = self.waiting[name]
            batch.sets |= self._unlabelled(layout.key, table.rows(~is_labelled), layout, name in self.labelled)
        if left_out.unlabelled and name in self.spare and with_spare:
            # No figure rests on these rows, so a fault in them refuses nothing.
            with suppress(Refused):
                batch.spare |= self._unlabelled(name, table.rows(~is_labelled), self.spare[name], True)

    def _unlabelled(self, key: str, table: Table, layout: Layout, drops: bool) -> dict[str, DataSet]:
        """Reads unlabelled rows under `key`. With `drops`, a row that lacks a weight or a score is not refused."""
        spec = self.loaded.spec
        if spec.weight is not None:
            table = table.rows((read_numbers(table, spec.weight) if drops else read_weights(table, spec)) > 0)
        return {key: self._read_set(table, layout, labelled=False, drops=drops)} if len(table) else {}

    def _read_set(self, table: Table, layout: Layout, *, labelled: bool, drops: bool) -> DataSet:
        spec = self.loaded.spec.model_copy(update={"missing_predictions": "drop"}) if drops else self.loaded.spec
        table = replace(table, notation=table.notation | dict(layout.answers))
        predictions = {}
        bands = {}
        for name in layout.models:
            values = read_predictions(table, spec, spec.models[name], self.target, required=True)
            assert values is not None
            predictions[name] = values
            if layout.key not in TRAINING_ROLES:
                check_quantiles(table, spec.models[name], values)
            if name in layout.bands and (ends := read_band(table, spec.models[name], values)) is not None:
                bands[name] = ends
        cases = read_rows(table, spec, self.target, labelled=labelled)
        reference = read_reference(table, spec, self.target) if labelled else {}
        return layout.applied(
            self.loaded, DataSet(self.dataset, table, cases, predictions, LeftOut(0, 0), bands, reference)
        )


@dataclass(frozen=True)
class Partition:
    """The rows of a streamed dataset that one task reads. It is small, and can be sent to any worker."""

    span: Span
    reader: BatchReader

    @property
    def size(self) -> int:
        """The number of rows in its files."""
        return self.span.size

    def repriced(self, loaded: LoadedSpec, target: Target) -> "Partition":
        """Gives the same rows under a scenario's costs and budget."""
        spec = loaded.spec.model_copy(update={"models": self.reader.loaded.spec.models})
        return replace(self, reader=replace(self.reader, loaded=replace(loaded, spec=spec), target=target))

    def without_predictions(self) -> "Partition":
        labelled, waiting = (
            {name: layout.without_predictions() for name, layout in layouts.items()}
            for layouts in (self.reader.labelled, self.reader.waiting)
        )
        return replace(self, reader=replace(self.reader, labelled=labelled, waiting=waiting))

    def batches(self, *, all_columns: bool = False) -> Iterator[Batch]:
        """Yields the batches in order, with the columns that the figures need or with all that the spec names."""
        columns = expected_headers(self.reader.loaded.spec) if all_columns else self.reader.columns
        return self.batches_of(columns, with_spare=all_columns)

    def batches_of(self, columns: Collection[str], *, with_spare: bool = False) -> Iterator[Batch]:
        for block in self.span.blocks(columns):
            with counted_in("one batch of the table"):
                batch = self.reader.read(self.span.table(block), with_spare=with_spare)
            yield batch
