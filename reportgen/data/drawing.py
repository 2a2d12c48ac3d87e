"""Drawing the rows that stand for a streamed dataset: its sample, and a witness of each kind of cell.

A witness is the first row with some kind of cell, however rare. The drawn rows are read as any table is. So the code
that settles a held table's decimal marks, date formats, classes and kinds of score settles a streamed one's too, and
refuses what it would refuse.

A stratum is rows that are sure to end up together: they are of one set, and alike in whether they have a label, whether
that is due and whether they carry weight. Each stratum has its own sample and its own witnesses.
"""

import datetime
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import groupby
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow

from reportgen.data.attributes import as_quantities, kind_of
from reportgen.data.cells import CODED_TEXT, Codes, as_text, first_of_each, fully_match, is_dictionary, raw_codes
from reportgen.data.columns import (
    expected_headers,
    inspected_columns,
    prediction_columns,
    slice_columns,
    split_columns,
    tag_columns,
)
from reportgen.data.long_tables import occurrence
from reportgen.data.numbers import (
    DOTTED_THOUSANDS,
    FIRST_ROWS,
    LARGEST,
    NO_NUMBER,
    decimal_marks,
    numbers_under,
    plain_numbers,
)
from reportgen.data.partitions import Block, Opened, Run, Span, counted_in, rows_of_sets, within_where_and_window
from reportgen.data.sample import Hashes, hashes_of, row_hashes, sampled_below
from reportgen.data.score_cells import holds_score_cells, read_score_cells
from reportgen.data.slices import MOST_SPELLINGS, read_tags
from reportgen.data.sources import CommonType, common_type, concatenated
from reportgen.data.table import MISSING, Drawn, Table, name_key
from reportgen.data.times import read_dates
from reportgen.data.where import rows_where
from reportgen.data.window import has_window_by_time
from reportgen.errors import Refused
from reportgen.spec.datasets import ColumnSplit
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import ROLES
from reportgen.stats.arrays import Bools, Floats, Ints, is_level, merged

# In each stratum, a column has at most this many witnesses of one sort. That shows it to have too many cells to name.
MOST_KINDS = MOST_SPELLINGS + 1
# A model's column may hold its answers if its first cells have no more values than this, or than 2 if they are floats.
FIRST_CELLS, MOST_ANSWERS = 1000, 250
# Numbers are of one kind if they lie between the same two of these, or are the same one.
LANDMARKS = (-np.inf, -LARGEST, 0, 1, 1e6, 1e12, LARGEST, np.inf)
NUMBER_KINDS = 2 * len(LANDMARKS) + 2
# The strata of the rows that `where` leaves out, and of those outside the window. They have witnesses but no sample.
NOT_CHOSEN, OUT_OF_WINDOW = 0, 1
STRATA_OF_A_SET = 4 * (len(NO_NUMBER) + 1)
BATCHES_BETWEEN_MERGES = 8
STRATUM, CELL = "stratum", "cell "
WITNESS = ["sort", "stratum", "kind"]


class Picked(NamedTuple):
    """Some rows of a dataset, in order: their cells as an Arrow table, and their places in the dataset."""

    columns: Any
    positions: Ints

    @classmethod
    def of(cls, block: Block, positions: Ints) -> "Picked":
        taken = block.columns.take(positions - block.rows_before)
        # A dictionary would keep the cells of all the block's rows.
        plain = [column.cast(pyarrow.string()) if column.type == CODED_TEXT else column for column in taken.columns]
        return cls(pyarrow.table(plain, names=taken.column_names), positions)


class _Piece(NamedTuple):
    """Drawn rows whose columns are of the same types, with the stratum and the row hash of each."""

    picked: Picked
    strata: Ints
    hashes: Ints

    def filtered(self, keep: Bools) -> "_Piece":
        picked = Picked(self.picked.columns.filter(keep), self.picked.positions[keep])
        return _Piece(picked, self.strata[keep], self.hashes[keep])

    @classmethod
    def joined(cls, pieces: Iterable["_Piece"]) -> "_Piece":
        picked, strata, hashes = zip(*pieces, strict=True)
        columns = pyarrow.concat_tables([each.columns for each in picked]).combine_chunks()
        positions = np.concatenate([each.positions for each in picked])
        return cls(Picked(columns, positions), np.concatenate(strata), np.concatenate(hashes))


class _Draw(NamedTuple):
    """What has been drawn from some consecutive batches."""

    pieces: list[_Piece]
    # A line for each sort of witness, stratum and kind, with the `position` of its first row and its number of `rows`.
    witnesses: pd.DataFrame

    @classmethod
    def of_all(cls, draws: Sequence["_Draw"]) -> "_Draw":
        """Joins draws that are in order, and drops the rows that are no longer needed."""
        lines = pd.concat([each.witnesses for each in draws], ignore_index=True)
        lines = lines.groupby(WITNESS, sort=False, as_index=False).agg({"position": "first", "rows": "sum"})
        witnesses = lines.groupby(["sort", "stratum"], sort=False).head(MOST_KINDS)
        bounds = _bounds(_sizes(witnesses))
        needed = np.union1d(witnesses["position"], np.arange(FIRST_ROWS))
        kept = []
        for piece in (piece for each in draws for piece in each.pieces):
            keep = piece.hashes < bounds.take(piece.strata)
            keep[_places_among(piece.picked.positions, needed)] = True
            kept.append(piece.filtered(keep))
        return cls([_Piece.joined(run) for _, run in groupby(kept, lambda each: each.picked.columns.schema)], witnesses)

    def merge(self, later: "_Draw") -> "_Draw":
        return self.of_all([self, later])


def _places_among(positions: Ints, wanted: Ints) -> Ints:
    """Gives the indices in the sorted `positions` of those `wanted` values that are there."""
    places = np.minimum(np.searchsorted(positions, wanted), len(positions) - 1)
    found: Ints = places[positions[places] == wanted] if len(positions) else places[:0]
    return found


def _sizes(witnesses: pd.DataFrame) -> Ints:
    """Counts the rows in each stratum."""
    strata = witnesses[witnesses["sort"] == STRATUM]
    return np.bincount(strata["stratum"], strata["rows"], OUT_OF_WINDOW + 1).astype(np.int64)


def _bounds(sizes: Ints) -> Ints:
    """Gives each stratum's row hash under which a row may yet be in the sample. It only falls as more rows are seen."""
    return np.where(np.arange(len(sizes)) > OUT_OF_WINDOW, sampled_below(sizes), 0)


def _goes_by_dates(loaded: LoadedSpec, dataset: str, opened: Opened) -> bool:
    spec = loaded.spec
    has_dates = spec.time is not None and opened.table.has(spec.time)
    return has_dates and (has_window_by_time(loaded, dataset) or spec.label_delay is not None)


def with_dates_settled(loaded: LoadedSpec, dataset: str, opened: Opened, run: Run) -> Opened:
    """Tells the spans how `time` is written, if the strata or the join of outcomes depend on it."""
    time = loaded.spec.time
    if time is None or not opened.table.has(time):
        return opened
    goes_by_dates = _goes_by_dates(loaded, dataset, opened)
    if not (goes_by_dates or loaded.spec.labels):
        return opened
    where = loaded.spec.datasets[dataset].where
    drawing = _Drawing(loaded, dataset, has_classes=False, goes_by_dates=False)
    dates, _ = drawing.table(f"Reading the dates of {dataset}", opened, {time, *(where or ())}, run)
    if len(chosen := dates.rows(rows_where(dates, where)) if where else dates):
        # Otherwise the column may hold numbers that only put the rows in order.
        with nullcontext() if goes_by_dates else suppress(Refused):
            read_dates(chosen, time)
    return opened._replace(spans=[replace(span, notation=dates.notation) for span in opened.spans])


def draw(loaded: LoadedSpec, dataset: str, opened: Opened, run: Run, *, has_classes: bool) -> tuple[Table, list[Span]]:
    """Gives the drawn rows, and the dataset's spans with the types that its files have in common."""
    spec = loaded.spec
    drawing = _Drawing(loaded, dataset, has_classes, _goes_by_dates(loaded, dataset, opened))
    # All of a CSV file's columns are parsed in any case.
    has_all = spec.features or opened.table.separator is not None
    columns = opened.table.headers if has_all else expected_headers(spec)
    table, types = drawing.table(f"Sampling {dataset}", opened, columns, run)
    return table, [replace(span, types=types) for span in opened.spans]


def with_notation(loaded: LoadedSpec, drawn: Table, spans: list[Span]) -> list[Span]:
    """Tells the spans how the drawn rows write each column that a batch may read as numbers or as dates."""
    spec = loaded.spec
    named = drawn.headers if spec.features else expected_headers(spec)
    inspected = {name for _, name in inspected_columns(spec)}
    for name in (each for each in named if each and len(drawn.positions(each)) == 1):
        if drawn.column(name).dtype.kind not in "biufM":
            decimal_marks(drawn, name)
        if (spec.features or name in inspected) and kind_of(drawn, name) == "date":
            as_quantities(drawn, name, "date")
    return [replace(span, notation=dict(drawn.notation)) for span in spans]


def fetched(opened: Opened, title: str, columns: Collection[str], choose: Callable[[Table], Ints], run: Run) -> Table:
    """Reads some rows into one table. For each batch, `choose` gives their positions in the dataset."""
    of_spans = run(title, partial(_chosen_rows, columns, choose), opened.spans)
    return table_of(opened, [rows for of_span in of_spans for rows in of_span])[0]


def _chosen_rows(columns: Collection[str], choose: Callable[[Table], Ints], span: Span) -> list[Picked]:
    return [Picked.of(block, choose(span.table(block))) for block in span.blocks(columns)]


def table_at(opened: Opened, positions: Ints) -> Table:
    """Gives a table of the rows at these sorted positions. Nothing is read until a column is asked for."""
    return table_of(opened, [Picked(pyarrow.table({}), positions)])[0]


def table_of(opened: Opened, pieces: list[Picked]) -> tuple[Table, dict[str, CommonType]]:
    """Joins the pieces into a table that reads any other column on demand. Also gives its columns' common types."""
    whole, spans = opened
    positions = np.concatenate([each.positions for each in pieces])

    def as_series(found: list[Picked], header: str) -> list[pd.Series]:
        runs = groupby((each.columns.column(header) for each in found), lambda column: column.type)
        joined = (pyarrow.chunked_array([chunk for each in run for chunk in each.chunks], kind) for kind, run in runs)
        return [spans[0].as_series(header, column) for column in joined]

    def at_positions(batch: Table) -> Ints:
        first = batch.rows_before or 0
        return positions[slice(*np.searchsorted(positions, [first, first + batch.size]))]

    columns = {}
    types: dict[str, CommonType] = {}
    for field in pieces[0].columns.schema:
        series = as_series(pieces, field.name)
        columns[field.name] = concatenated(series)
        # Decimals are read as whole numbers where they all are, as those of one batch may be.
        has_fractions = pyarrow.types.is_decimal(field.type) and columns[field.name].dtype == np.float64
        if common := common_type(series) or ("fractions" if has_fractions else None):
            types[field.name] = common

    def read(position: int) -> pd.Series:
        header = whole.headers[position]
        if header not in columns and whole.headers.count(header) > 1:
            return pd.Series([""] * len(positions))
        if header not in columns:
            found = [rows for span in spans for rows in _chosen_rows([header], at_positions, span)]
            columns[header] = concatenated(as_series(found, header))
        return columns[header]

    table = replace(
        whole,
        size=len(positions),
        read=read,
        locate=lambda position: whole.place(int(positions[position])),
        drawn=Drawn(positions, np.ones(len(positions), np.int64), {}),
        notation=dict(spans[0].notation),
        parsed={},
        _encoded={},
    )
    return table, types


class _Kinds(NamedTuple):
    """One way to tell a batch's rows apart: by `numbers`, which mean the same in every batch, and by coded `cells`."""

    sort: str
    # What all the batch's rows have in common, such as the type in which their file stores the column.
    shared: str = ""
    numbers: Ints | Codes | Bools | None = None
    cells: tuple[Codes, pd.Series] | None = None

    @property
    def codes(self) -> list[Any]:
        return ([] if self.numbers is None else [self.numbers]) + ([] if self.cells is None else [self.cells[0]])

    def hashes(self, rows: Ints) -> Hashes:
        """Gives each of these rows a number that stands for its kind in every batch."""
        hashes = np.full(len(rows), crc32(self.shared.encode()) << 32, np.uint64)
        if self.numbers is not None:
            hashes += self.numbers[rows].astype(np.uint64)
        if self.cells is not None:
            codes, values = self.cells
            own = values.iloc[codes[rows]]
            is_plain = isinstance(own.dtype, np.dtype) and own.dtype.kind in "biufM"
            hashes += pd.util.hash_array(own.to_numpy()) if is_plain else hashes_of(as_text(own))
        return hashes


@dataclass(frozen=True)
class _Drawing:
    loaded: LoadedSpec
    dataset: str
    has_classes: bool
    # Whether the dates decide a row's stratum, and their form is settled.
    goes_by_dates: bool

    def table(
        self, title: str, opened: Opened, columns: Collection[str], run: Run
    ) -> tuple[Table, dict[str, CommonType]]:
        drawn: _Draw = reduce(merged, run(title, partial(self._of_span, columns), opened.spans))
        table, types = table_of(opened, [piece.picked for piece in drawn.pieces])
        positions = table.positions_in_dataset

        def rows_stood_for(lines: pd.DataFrame) -> Ints:
            places = np.searchsorted(positions, lines["position"])
            return np.bincount(places, lines["rows"], len(positions)).astype(np.int64)

        by_sort = {str(sort): lines for sort, lines in drawn.witnesses.groupby("sort")}
        by_cell = {
            name_key(sort.removeprefix(CELL)): rows_stood_for(lines)
            for sort, lines in by_sort.items()
            if sort.startswith(CELL) and lines["stratum"].value_counts().max() < MOST_KINDS
        }
        return replace(table, drawn=Drawn(positions, rows_stood_for(by_sort[STRATUM]), by_cell)), types

    def _of_span(self, columns: Collection[str], span: Span) -> _Draw | None:
        draws: list[_Draw] = []
        sizes: Ints = np.zeros(OUT_OF_WINDOW + 1, np.int64)
        for block in span.blocks(columns):
            batch = span.table(block)
            if not len(batch):
                continue
            with counted_in("one batch of the table"):
                strata = self._strata(batch)
            witnesses = self._witnesses(batch, block, strata)
            sizes = merged(sizes, _sizes(witnesses))
            positions = batch.positions_in_dataset
            hashes = row_hashes(batch, self.loaded.spec.seed)
            keep = hashes < _bounds(sizes).take(strata)
            keep[: np.searchsorted(positions, FIRST_ROWS)] = True
            keep[witnesses["position"]] = True
            rows = np.flatnonzero(keep)
            piece = _Piece(Picked.of(block, positions[rows]), strata[rows], hashes[rows])
            draws.append(_Draw([piece], witnesses.assign(position=positions[witnesses["position"]])))
            if len(draws) > BATCHES_BETWEEN_MERGES:
                draws = [_Draw.of_all(draws)]
        return _Draw.of_all(draws) if draws else None

    def _strata(self, batch: Table) -> Ints:
        where = self.loaded.spec.datasets[self.dataset].where
        chosen = batch.rows(rows_where(batch, where)) if where else batch
        inside = within_where_and_window(self.loaded, self.dataset, batch) if self.goes_by_dates else chosen
        if inside.kept is None:
            return self._strata_within_sets(inside)
        strata = np.full(batch.size, NOT_CHOSEN)
        strata[chosen.positions_in_source] = OUT_OF_WINDOW
        if len(inside):
            strata[inside.positions_in_source] = self._strata_within_sets(inside)
        return strata[batch.positions_in_source]

    def _strata_within_sets(self, table: Table) -> Ints:
        """Gives each row's stratum. Its digits stand for the set, a blank label, the weight and whether it is due."""
        spec = self.loaded.spec
        split = spec.datasets[self.dataset].split
        names = [self.dataset, *ROLES, *(split.values if isinstance(split, ColumnSplit) else ())]
        strata = np.full(len(table), OUT_OF_WINDOW + 1)
        for name, rows in rows_of_sets(self.loaded, self.dataset, table).items():
            if name != self.dataset:
                strata += rows * (names.index(name) * STRATA_OF_A_SET)
        if table.has(spec.target) and (blanks := _blanks(table.column(spec.target))) is not None:
            strata += 4 * blanks
        if spec.weight and table.has(spec.weight):
            strata += 2 * _is_positive(table.column(spec.weight))
        if self.goes_by_dates and spec.label_delay is not None:
            last_due = self.loaded.date - datetime.timedelta(spec.label_delay)
            strata += read_dates(table, str(spec.time)) > np.datetime64(last_due)
        return strata

    def _witnesses(self, batch: Table, block: Block, strata: Ints) -> pd.DataFrame:
        """Finds the batch's witnesses. They are laid out as `_Draw.witnesses`, but with positions in the batch."""
        by_stratum = [] if is_level(strata) else [strata]
        of_strata = first_of_each(by_stratum) if by_stratum else (np.zeros(1, np.intp), np.array([len(batch)]))
        lines = []
        for kinds in [_Kinds(STRATUM), *self._kinds(batch, block)]:
            rows, counts = first_of_each(by_stratum + kinds.codes) if kinds.codes else of_strata
            if len(rows) > MOST_KINDS:
                is_early = occurrence(strata[rows]) < MOST_KINDS
                rows, counts = rows[is_early], counts[is_early]
            lines.append((np.full(len(rows), kinds.sort, object), strata[rows], kinds.hashes(rows), rows, counts))
        columns = map(np.concatenate, zip(*lines, strict=True))
        return pd.DataFrame(dict(zip([*WITNESS, "position", "rows"], columns, strict=True)))

    def _kinds(self, batch: Table, block: Block) -> Iterator[_Kinds]:
        """Yields each way in which the batch's rows may differ that matters to how they are read."""
        spec = self.loaded.spec
        sliced = _keys(name for _, name in slice_columns(spec))
        naming = sliced | _keys(name for _, name in split_columns(spec) + tag_columns(spec))
        naming |= _keys([*(spec.datasets[self.dataset].where or ()), spec.target if self.has_classes else None])
        outputs = _keys(name for _, name in prediction_columns(spec))
        only_names = _keys([spec.id, spec.group]) - naming - outputs
        read = _keys(batch.headers if spec.features else expected_headers(spec))

        @cache
        def coded(name: str) -> tuple[Codes, pd.Series]:
            return raw_codes(batch.column(name))

        def classes() -> tuple[Codes, pd.Series] | None:
            return coded(spec.target) if self.has_classes and batch.has(spec.target) else None

        is_scored = np.full(len(batch), True)
        for name, stored_as in zip(batch.headers, map(str, block.columns.schema.types), strict=True):
            key = name_key(name)
            if key not in read:
                continue
            column = batch.column(name)
            has_cells = key in naming or (key in outputs and _may_hold_answers(column))
            shows_every_cell = has_cells and len(coded(name)[1]) < MOST_KINDS
            if has_cells:
                yield _Kinds(CELL + name, stored_as, cells=coded(name))
            if key in sliced | _keys([spec.time]) and not shows_every_cell:
                yield from _date_kinds(batch, name, coded)
            if key in only_names:
                yield _Kinds(f"blank {name}", stored_as, _blanks(column))
            elif key in outputs or not shows_every_cell:
                form, numbers, is_filled = _number_kinds(batch, name, may_be_lists=key in outputs)
                if key in outputs and is_filled is not None:
                    is_scored &= is_filled
                # Some checks ask whether a class has any row with a score, or with an amount that is not 0.
                yield _Kinds(f"number {name}", f"{stored_as} {form}", numbers, None if numbers is None else classes())
        if not is_scored.all():
            yield _Kinds("scored", "", is_scored, classes())
        if spec.tags and spec.tags.column and batch.has(spec.tags.column):
            with suppress(Refused):
                yield from (_Kinds(name_key(tag), "", rows) for tag, rows in read_tags(self.loaded, batch).items())


def _keys(names: Iterable[str | None]) -> set[str]:
    return {name_key(name) for name in names if name}


def _blanks(column: pd.Series) -> Ints | None:
    """Gives 0 for a filled cell, and a code for each way of being blank. Gives None if all cells are filled."""
    if column.dtype.kind in "biufM":
        return column.isna().to_numpy() * 1 if column.hasnans else None
    codes, values = raw_codes(column)
    blanks = pd.Index(NO_NUMBER).get_indexer(pd.Index(as_text(values).str.lower())) + 1
    return blanks[codes] if blanks.any() else None


def _is_positive(column: pd.Series) -> Bools:
    """Marks the cells above 0, which can be told without knowing the decimal mark."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan) > 0
    return fully_match(as_text(column), r"[^-−(eE]*[1-9].*")


def _may_hold_answers(column: pd.Series) -> bool:
    if column.dtype == object:
        return False
    return bool(column.iloc[:FIRST_CELLS].nunique() <= (2 if column.dtype.kind == "f" else MOST_ANSWERS))


def _date_kinds(batch: Table, name: str, coded: Callable[[str], tuple[Codes, pd.Series]]) -> Iterator[_Kinds]:
    """Tells rows apart by their day, and by the way in which it is written."""
    column = batch.column(name)
    if column.dtype.kind == "M":
        is_dated = column.notna().to_numpy()
    else:
        codes, values = coded(name)
        if column.dtype.kind in "biuf":
            yield _Kinds(f"date {name}", cells=(codes, values))
            return
        cells = as_text(values).str.replace(r"\d?\d:\d\d(:\d\d(\.\d+)?)?", "0:00", regex=True)
        of_cell, masked = raw_codes(cells)
        yield _Kinds(f"date {name}", cells=(of_cell[codes], masked))
        is_dated = cells.str.contains("0:00").to_numpy()[codes] & (batch.options.timezone is not None)
    if is_dated.any():
        # In a time zone, an instant may fall on another day than the one that its cell shows.
        with suppress(Refused):
            days = np.full(len(batch), np.iinfo(np.int64).min)
            days[is_dated] = read_dates(batch.rows(is_dated), name).view(np.int64)
            yield _Kinds(f"day {name}", cells=raw_codes(pd.Series(days)))


class _NumberKinds(NamedTuple):
    # What all the rows have in common, and each row's own kind if they differ.
    form: str
    kinds: Ints | Codes | None = None
    # Which rows hold a finite number or a word. None if all do.
    is_filled: Bools | None = None


def _number_kinds(batch: Table, name: str, *, may_be_lists: bool) -> _NumberKinds:
    """Tells rows apart by all that decides how a column of numbers is read, or whether it is refused."""
    column = batch.column(name)
    if column.dtype.kind in "biuf":
        is_float = isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"
        return _of_stored_numbers(column.to_numpy() if is_float else column.to_numpy(np.float64, na_value=np.nan))
    if may_be_lists and holds_score_cells(batch, name):
        with suppress(Refused):
            return _of_lists(read_score_cells(batch, name).values)
    if column.dtype.kind == "M" or column.dtype == object:
        is_filled = column.notna().to_numpy()
        return _NumberKinds("other", is_filled * 1, is_filled)
    plain = None if is_dictionary(column) else plain_numbers(column)
    return _of_formatted_text(column) if plain is None else _of_plain_text(column, plain)


def _of_stored_numbers(values: Floats) -> _NumberKinds:
    ends = np.array([values.min(), values.max()], np.float64)
    low, high = _value_kinds(ends)
    if low == high and np.isfinite(ends).all():
        return _NumberKinds(f"all of kind {low}")
    return _NumberKinds("numbers", _value_kinds(values), np.isfinite(values))


def _of_lists(scores: Floats) -> _NumberKinds:
    width = scores.shape[1]
    given = np.count_nonzero(~np.isnan(scores), axis=1)
    lowest, highest = _value_kinds(np.fmin.reduce(scores, axis=1)), _value_kinds(np.fmax.reduce(scores, axis=1))
    return _NumberKinds(f"lists of {width}", _as_digits([lowest, highest, given > 1, given == width]), given > 0)


def _of_plain_text(column: pd.Series, values: Floats) -> _NumberKinds:
    """One cell that is not like 3.869 shows that a dot does not group thousands, and the first cells often have one."""
    first_cells = column.iloc[:FIRST_CELLS]
    cells = column if fully_match(first_cells, DOTTED_THOUSANDS).all() else first_cells
    shapes = np.zeros(len(column), np.int8)
    shapes[: len(cells)] = np.where(fully_match(cells, DOTTED_THOUSANDS), 1 + fully_match(cells, r".*\..*"), 3)
    return _NumberKinds("plain", _as_digits([_value_kinds(values), shapes]), np.isfinite(values))


def _of_formatted_text(column: pd.Series) -> _NumberKinds:
    codes, stored = raw_codes(column)
    cells = as_text(stored).reset_index(drop=True)
    with_point, with_comma = numbers_under(".", cells), numbers_under(",", cells)
    lower = cells.str.lower()
    is_blank = lower.isin(NO_NUMBER).to_numpy()
    units = pd.Index([*"$€£¥%"]).get_indexer(pd.Index(cells.str.extract("([$€£¥%])")[0])) + 1
    marks = [_value_kinds(with_point), _value_kinds(with_comma), with_point == with_comma]
    kinds = _as_digits([*marks, fully_match(cells, DOTTED_THOUSANDS), units, is_blank * 1 + lower.isin(MISSING)])
    is_filled = ~(is_blank | np.isinf(with_point))
    return _NumberKinds("formatted", kinds[codes], is_filled[codes])


def _as_digits(columns: list[Any]) -> Ints:
    """Packs columns of numbers under `NUMBER_KINDS` into one number for each row."""
    return reduce(lambda high, low: high * NUMBER_KINDS + np.asarray(low), columns, np.zeros(len(columns[0]), np.int64))


def _value_kinds(values: Floats) -> Codes:
    """Counts the `LANDMARKS` that each value reaches, plus those that it passes. NaN gives 0.

    >>> _value_kinds(np.array([np.nan, -3, 0, 0.2, 0.7, 1, 2])).tolist()
    [0, 4, 5, 6, 6, 7, 8]
    """
    kinds = np.zeros(len(values), np.int8)
    for landmark in np.array(LANDMARKS):
        kinds += values >= landmark
        kinds += values > landmark
    return kinds
