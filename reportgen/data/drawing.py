"""Drawing the rows of a streamed dataset from which it is understood: its sample, and a witness of each kind of cell.

The drawn rows are then read as any table is. So the code that settles a held table's decimal marks, forms of dates,
classes and kinds of score settles a streamed one's too, and refuses what it would refuse.

A stratum is rows that are sure to end up together: they are of one set, and alike in whether they have a label, whether
that is due and whether they carry weight. Each stratum has its own sample and its own witnesses.
"""

import datetime
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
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
from reportgen.data.ids import hashes_of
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
from reportgen.data.parts import CommonType, common_type, concatenated
from reportgen.data.sample import row_hashes, sampled_below
from reportgen.data.score_cells import holds_score_cells, read_score_cells
from reportgen.data.slices import MOST_SPELLINGS
from reportgen.data.table import MISSING, Drawn, Table, name_key
from reportgen.data.tags import read_tags
from reportgen.data.times import read_dates
from reportgen.data.where import rows_where
from reportgen.data.window import has_window_by_time
from reportgen.errors import Refused
from reportgen.spec.datasets import ColumnSplit
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import ROLES
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.merging import merged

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


class _Draw(NamedTuple):
    """What has been drawn from some consecutive batches."""

    # Each with the stratum and the row hash of its rows.
    rows: list[tuple[Picked, Ints, Ints]]
    # A line for each sort of witness, stratum and kind, with the `position` of its first row and its number of `rows`.
    witnesses: pd.DataFrame

    def merge(self, later: "_Draw") -> "_Draw":
        witnesses = _with_first_of_each_kind(pd.concat([self.witnesses, later.witnesses], ignore_index=True))
        bound = _bounds(witnesses)
        needed = np.unique(witnesses["position"])
        kept = []
        for rows, strata, hashes in self.rows + later.rows:
            keep = (hashes < bound[strata]) | (rows.positions < FIRST_ROWS)
            keep[_places_among(rows.positions, needed)] = True
            kept.append((Picked(rows.columns.filter(keep), rows.positions[keep]), strata[keep], hashes[keep]))
        return _Draw([_as_one(list(run)) for _, run in groupby(kept, lambda each: each[0].columns.schema)], witnesses)


def _as_one(pieces: list[tuple[Picked, Ints, Ints]]) -> tuple[Picked, Ints, Ints]:
    rows, strata, hashes = zip(*pieces, strict=True)
    return _stacked(rows), np.concatenate(strata), np.concatenate(hashes)


def _stacked(pieces: Sequence[Picked]) -> Picked:
    columns = pyarrow.concat_tables([each.columns for each in pieces]).combine_chunks()
    return Picked(columns, np.concatenate([each.positions for each in pieces]))


def _places_among(positions: Ints, wanted: Ints) -> Ints:
    """The places in sorted `positions` of those of the `wanted` that are there."""
    places = np.searchsorted(positions, wanted)
    places = np.minimum(places, len(positions) - 1)
    found: Ints = places[positions[places] == wanted] if len(positions) else places[:0]
    return found


def _with_first_of_each_kind(witnesses: pd.DataFrame) -> pd.DataFrame:
    """The lines of each sort are in the order of their rows, and stay so."""
    joined = witnesses.groupby(WITNESS, sort=False, as_index=False).agg({"position": "first", "rows": "sum"})
    return joined.groupby(["sort", "stratum"], sort=False).head(MOST_KINDS)


def _bounds(witnesses: pd.DataFrame) -> Ints:
    """By stratum, the row hash under which a row may yet be in the sample. It only falls as more rows are seen."""
    strata = witnesses[witnesses["sort"] == STRATUM]
    return _bounds_for(np.bincount(strata["stratum"], strata["rows"], OUT_OF_WINDOW + 1).astype(np.int64))


def _bounds_for(sizes: Ints) -> Ints:
    return np.where(np.arange(len(sizes)) > OUT_OF_WINDOW, sampled_below(sizes), 0)


def draw(loaded: LoadedSpec, dataset: str, opened: Opened, run: Run, *, has_classes: bool) -> tuple[Table, list[Span]]:
    """The drawn rows, and the dataset's spans with the types that its files have in common."""
    spec = loaded.spec
    spans = opened.spans
    drawing = _Drawing(loaded, dataset, has_classes, goes_by_dates=False)
    if spec.time and (has_window_by_time(loaded, dataset) or spec.label_delay is not None):
        # The strata depend on the dates, so the form of those is settled first.
        only_dates = {spec.time, *(spec.datasets[dataset].where or ())}
        dates, _ = drawing.table(f"Reading the dates of {dataset}", opened, only_dates, run)
        if dates.has(spec.time):
            where = spec.datasets[dataset].where
            if len(chosen := dates.rows(rows_where(dates, where)) if where else dates):
                read_dates(chosen, spec.time)
            spans = [replace(span, notation=dates.notation) for span in spans]
            drawing = replace(drawing, goes_by_dates=True)
    # All of a CSV file's columns are parsed in any case.
    has_all = spec.features or opened.table.separator is not None
    columns = opened.table.headers if has_all else expected_headers(spec)
    table, types = drawing.table(f"Sampling {dataset}", opened._replace(spans=spans), columns, run)
    return table, [replace(span, types=types) for span in opened.spans]


def with_notation(loaded: LoadedSpec, drawn: Table, spans: list[Span]) -> list[Span]:
    """The spans, knowing how the drawn rows write each column that a batch may read as numbers or as dates."""
    spec = loaded.spec
    named = drawn.headers if spec.features else expected_headers(spec) - {spec.id, spec.group} | _outputs(loaded)
    inspected = {name for _, name in inspected_columns(spec)}
    for name in (each for each in named if each and len(drawn.positions(each)) == 1):
        if drawn.column(name).dtype.kind not in "biufM":
            decimal_marks(drawn, name)
        if (spec.features or name in inspected) and kind_of(drawn, name) == "date":
            as_quantities(drawn, name, "date")
    return [replace(span, notation=dict(drawn.notation)) for span in spans]


def _outputs(loaded: LoadedSpec) -> set[str]:
    return {name for _, name in prediction_columns(loaded.spec)}


def fetched(opened: Opened, title: str, columns: Collection[str], choose: Callable[[Table], Ints], run: Run) -> Table:
    """The rows whose positions in the dataset `choose` gives for each batch, as one table."""
    of_spans = run(title, partial(_chosen_rows, columns, choose), opened.spans)
    return table_of(opened, [rows for of_span in of_spans for rows in of_span])[0]


def _chosen_rows(columns: Collection[str], choose: Callable[[Table], Ints], span: Span) -> list[Picked]:
    return [Picked.of(block, choose(span.table(block))) for block in span.blocks(columns)]


def table_at(opened: Opened, positions: Ints) -> Table:
    """The rows at these sorted positions. Nothing is read until a column is asked for."""
    return table_of(opened, [Picked(pyarrow.table({}), positions)])[0]


def table_of(opened: Opened, pieces: list[Picked]) -> tuple[Table, dict[str, CommonType]]:
    """The rows as one table, and the types that its columns were given. A column that they lack is read on demand."""
    whole, spans = opened
    source = spans[0].stretches[0].source
    positions = np.concatenate([each.positions for each in pieces])

    def as_series(found: list[Picked], header: str) -> list[pd.Series]:
        runs = groupby((each.columns.column(header) for each in found), lambda column: column.type)
        joined = (pyarrow.chunked_array([chunk for each in run for chunk in each.chunks], kind) for kind, run in runs)
        return [source.as_series(column) for column in joined]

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
        _encoded={},
    )
    return table, types


class _Kinds(NamedTuple):
    """One way to tell a batch's rows apart: by `numbers`, which mean the same in every batch, and by coded `cells`."""

    sort: str
    numbers: Ints | Codes | Bools | None = None
    cells: tuple[Codes, pd.Series] | None = None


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
        table, types = table_of(opened, [rows for rows, _, _ in drawn.rows])
        positions = table.positions_in_dataset
        stands_for = {}
        for sort, lines in drawn.witnesses.groupby("sort"):
            if sort == STRATUM or (str(sort).startswith(CELL) and lines["stratum"].value_counts().max() < MOST_KINDS):
                places = np.searchsorted(positions, lines["position"])
                stands_for[str(sort)] = np.bincount(places, lines["rows"], len(positions)).astype(np.int64)
        by_cell = {name_key(sort.removeprefix(CELL)): rows for sort, rows in stands_for.items() if sort != STRATUM}
        return replace(table, drawn=Drawn(positions, stands_for[STRATUM], by_cell)), types

    def _of_span(self, columns: Collection[str], span: Span) -> _Draw | None:
        drawn = None
        pieces = []
        lines = []
        sizes = np.zeros(OUT_OF_WINDOW + 1, np.int64)
        for block in span.blocks(columns):
            batch = span.table(block)
            if not len(batch):
                continue
            with counted_in("one batch of the table"):
                strata = self._strata(batch)
            positions = batch.positions_in_dataset
            witnesses = self._witnesses(batch, block, strata)
            sizes = merged(sizes, np.bincount(strata))
            hashes = row_hashes(batch, self.loaded.spec.seed)
            keep = hashes < _bounds_for(sizes).take(strata)
            keep[: np.searchsorted(positions, FIRST_ROWS)] = True
            keep[witnesses["position"]] = True
            rows = np.flatnonzero(keep)
            pieces.append((Picked.of(block, positions[rows]), strata[rows], hashes[rows]))
            lines.append(witnesses.assign(position=positions[witnesses["position"]]))
            if len(pieces) == BATCHES_BETWEEN_MERGES:
                drawn = _merged_draw(drawn, pieces, lines)
                pieces, lines = [], []
        return _merged_draw(drawn, pieces, lines) if pieces else drawn

    def _strata(self, batch: Table) -> Ints:
        spec = self.loaded.spec
        options = spec.datasets[self.dataset]
        strata = np.full(batch.size, NOT_CHOSEN)
        chosen = batch.rows(rows_where(batch, options.where)) if options.where else batch
        inside = within_where_and_window(self.loaded, self.dataset, batch) if self.goes_by_dates else chosen
        within = np.full(len(inside), OUT_OF_WINDOW + 1)
        named = options.split.values if isinstance(options.split, ColumnSplit) else ()
        for name, rows in rows_of_sets(self.loaded, self.dataset, inside).items():
            if number := [self.dataset, *ROLES, *named].index(name):
                within += rows * (number * STRATA_OF_A_SET)
        if len(inside) and inside.has(spec.target) and (blanks := _blanks(inside.column(spec.target))) is not None:
            within += 4 * blanks
        if len(inside) and spec.weight and inside.has(spec.weight):
            within += 2 * _is_positive(inside.column(spec.weight))
        if len(inside) and self.goes_by_dates and spec.label_delay is not None:
            last_due = self.loaded.date - datetime.timedelta(spec.label_delay)
            within += read_dates(inside, str(spec.time)) > np.datetime64(last_due)
        if inside.kept is None:
            return within
        strata[chosen.positions_in_source] = OUT_OF_WINDOW
        strata[inside.positions_in_source] = within
        return strata[batch.positions_in_source]

    def _witnesses(self, batch: Table, block: Block, strata: Ints) -> pd.DataFrame:
        """As `_Draw.witnesses`, with positions in the batch."""
        of_strata = first_of_each([strata])
        by_stratum = [strata] if len(of_strata[0]) > 1 else []
        lines = []
        for kinds, stored_as in [(_Kinds(STRATUM), ""), *self._kinds(batch, block)]:
            codes = [each for each in (kinds.numbers, kinds.cells and kinds.cells[0]) if each is not None]
            rows, counts = first_of_each([*by_stratum, *codes]) if codes else of_strata
            if len(rows) > MOST_KINDS:
                is_early = pd.Series(rows).groupby(strata[rows]).cumcount().to_numpy() < MOST_KINDS
                rows, counts = rows[is_early], counts[is_early]
            # Files may store one column in several types, and the drawn rows must show them all.
            kind = np.full(len(rows), crc32(stored_as.encode()) << 32, np.uint64)
            if kinds.numbers is not None:
                kind += kinds.numbers[rows].astype(np.uint64)
            if kinds.cells is not None:
                kind += hashes_of(as_text(kinds.cells[1].iloc[kinds.cells[0][rows]]))
            lines.append((np.full(len(rows), kinds.sort, object), strata[rows], kind, rows, counts))
        return pd.DataFrame(
            dict(zip([*WITNESS, "position", "rows"], map(np.concatenate, zip(*lines, strict=True)), strict=True))
        )

    def _kinds(self, batch: Table, block: Block) -> Iterator[tuple[_Kinds, str]]:
        """Each sort of witness, with the type in which its column is stored."""
        spec = self.loaded.spec

        def keys(names: Collection[str | None]) -> set[str]:
            return {name_key(name) for name in names if name}

        @cache
        def coded(name: str) -> tuple[Codes, pd.Series]:
            return raw_codes(batch.column(name))

        sliced = keys([name for _, name in slice_columns(spec)])
        naming = sliced | keys([name for _, name in split_columns(spec) + tag_columns(spec)])
        naming |= keys([*(spec.datasets[self.dataset].where or ()), spec.target if self.has_classes else None])
        outputs = keys(_outputs(self.loaded))
        read = keys(batch.headers if spec.features else expected_headers(spec))
        only_names = keys([spec.id, spec.group]) - naming - outputs
        classes = coded(spec.target) if self.has_classes and batch.has(spec.target) else None
        is_scored = np.full(len(batch), True)
        for name, stored in zip(batch.headers, block.columns.schema.types, strict=True):
            key = name_key(name)
            if key not in read:
                continue
            column = batch.column(name)
            found = []
            has_cells = key in naming or (key in outputs and _may_hold_answers(column))
            if has_cells:
                found.append(_Kinds(CELL + name, cells=coded(name)))
            if key in sliced or key == name_key(spec.time or "") != "":
                found += _date_kinds(batch, name, coded)
            if key in only_names:
                found.append(_Kinds(f"blank {name}", _blanks(column)))
            elif key in outputs or not has_cells or len(coded(name)[1]) >= MOST_KINDS:
                number, numbers, is_filled = _number_kinds(batch, name, may_be_lists=key in outputs)
                is_scored &= is_filled if key in outputs else True
                # Some checks ask whether a class has any row with a score, or with an amount that is not 0.
                found.append(_Kinds(f"number {name}", numbers, None if numbers is None else classes))
                stored = f"{stored} {number}"
            yield from ((kinds, str(stored)) for kinds in found)
        if not is_scored.all():
            yield _Kinds("scored", is_scored, classes), ""
        if spec.tags and spec.tags.column and batch.has(spec.tags.column):
            with suppress(Refused):
                yield from ((_Kinds(name_key(tag), rows), "") for tag, rows in read_tags(self.loaded, batch).items())


def _merged_draw(drawn: _Draw | None, pieces: list[tuple[Picked, Ints, Ints]], lines: list[pd.DataFrame]) -> _Draw:
    """Merging drops the rows that are no longer needed, so it is done even with nothing drawn before."""
    later = _Draw(pieces, pd.concat(lines))
    return (drawn or _Draw([], later.witnesses[:0])).merge(later)


def _blanks(column: pd.Series) -> Ints | None:
    """0 for a filled cell, and otherwise a number for the way in which it is blank. None if all are filled."""
    if column.dtype.kind in "biufM":
        return column.isna().to_numpy() * 1 if column.hasnans else None
    codes, values = raw_codes(column)
    blanks = pd.Index(NO_NUMBER).get_indexer(pd.Index(as_text(values).str.lower())) + 1
    return blanks[codes] if blanks.any() else None


def _is_positive(column: pd.Series) -> Bools:
    """That does not depend on the decimal mark."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan) > 0
    return fully_match(as_text(column), r"[^-−(eE]*[1-9].*")


def _may_hold_answers(column: pd.Series) -> bool:
    if column.dtype == object:
        return False
    return bool(column.iloc[:FIRST_CELLS].nunique() <= (2 if column.dtype.kind == "f" else MOST_ANSWERS))


def _date_kinds(batch: Table, name: str, coded: Callable[[str], tuple[Codes, pd.Series]]) -> Iterator[_Kinds]:
    """Each day, in each of the ways in which it is written."""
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


def _number_kinds(batch: Table, name: str, *, may_be_lists: bool) -> tuple[int, Ints | Codes | None, Bools | bool]:
    """The kind that every row has, or else each row's own, and whether each row holds something finite.

    Kinds differ in all that decides how a column of numbers is read, or whether it is refused.
    """
    column = batch.column(name)
    if column.dtype.kind in "biuf":
        values = column.to_numpy() if column.dtype == np.float64 else column.to_numpy(np.float64, na_value=np.nan)
        low, high = _value_kinds(np.array([values.min(), values.max()]))
        return (
            (int(low), None, True)
            if low == high > 0 and np.isfinite(values[0])
            else (0, _value_kinds(values), np.isfinite(values))
        )
    if may_be_lists and holds_score_cells(batch, name):
        with suppress(Refused):
            scores = read_score_cells(batch, name).values
            kinds = _value_kinds(np.fmin.reduce(scores, axis=1)) * np.int64(NUMBER_KINDS)
            kinds += _value_kinds(np.fmax.reduce(scores, axis=1))
            given = np.count_nonzero(~np.isnan(scores), axis=1)
            return scores.shape[1], 4 * kinds + 2 * (given > 1) + (given == scores.shape[1]), given > 0
    if column.dtype.kind == "M" or column.dtype == object:
        return 0, column.notna().to_numpy() * 1, column.notna().to_numpy()
    plain = None if is_dictionary(column) else plain_numbers(column)
    if plain is not None:
        # The first cells that are not like 3.869 show that its dot does not group thousands.
        kinds = 4 * _value_kinds(plain).astype(np.int64)
        head = column.iloc[:FIRST_CELLS]
        cells = column if fully_match(head, DOTTED_THOUSANDS).all() else head
        kinds[: len(cells)] += np.where(fully_match(cells, DOTTED_THOUSANDS), 1 + fully_match(cells, r".*\..*"), 3)
        return 1, kinds, np.isfinite(plain)
    codes, stored = raw_codes(column)
    cells = as_text(stored).reset_index(drop=True)
    with_point, with_comma = numbers_under(".", cells), numbers_under(",", cells)
    kinds = _value_kinds(with_point) * np.int64(NUMBER_KINDS) + _value_kinds(with_comma)
    lower = cells.str.lower()
    flags = [with_point == with_comma, fully_match(cells, DOTTED_THOUSANDS), lower.isin(NO_NUMBER), lower.isin(MISSING)]
    for flag in [*flags, *(cells.str.contains(sign, regex=False) for sign in "$€£¥%")]:
        kinds = 2 * kinds + np.asarray(flag)
    is_word = np.isnan(with_point) & np.isnan(with_comma) & ~lower.isin(NO_NUMBER).to_numpy()
    return 2, kinds[codes], (np.isfinite(with_point) | np.isfinite(with_comma) | is_word)[codes]


def _value_kinds(values: Floats) -> Codes:
    """0 for NaN. Otherwise the number of `LANDMARKS` that a value reaches, and the number that it passes.

    >>> _value_kinds(np.array([np.nan, -3, 0, 0.2, 0.7, 1, 2])).tolist()
    [0, 4, 5, 6, 6, 7, 8]
    """
    kinds = np.zeros(len(values), np.int8)
    for landmark in LANDMARKS:
        kinds += values >= landmark
        kinds += values > landmark
    return kinds
