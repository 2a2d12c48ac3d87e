"""Reading the spec's `labels` a batch at a time, and keeping only the outcomes of the ids that are wanted."""

import datetime
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import pandas as pd

from reportgen.data.cells import fully_match
from reportgen.data.long_tables import read_ids
from reportgen.data.parquet import ParquetSource, read_parquet
from reportgen.data.partitions import Span, whole_file
from reportgen.data.records import query_batches
from reportgen.data.sample import LONGEST_NUMBER, Hashes, as_stored_anywhere
from reportgen.data.sources import Reader, combine_parts, files_at, folder_cells, has_files, may_have_totals, stacked
from reportgen.data.table import Place, Table
from reportgen.data.text_files import read_delimited
from reportgen.data.times import read_dates
from reportgen.data.totals import note_on_totals, without_totals
from reportgen.data.where import rows_where
from reportgen.data.window import has_a_file_a_day
from reportgen.errors import Caveat, Refused, suggest
from reportgen.memory import require_room
from reportgen.spec.datasets import DatasetSpec, LabelsSpec
from reportgen.spec.load import LoadedSpec, offset_of, with_date
from reportgen.stats.arrays import Bools, Ints, blocks
from reportgen.storage import StoredFile

KEY = ("labels",)
# A query's rows are Python objects, which take far more memory than a file's.
QUERY_ROWS = 100_000
# Text ids become Python objects to be hashed, so no more than this many are taken at once.
IDS_AT_ONCE = 2**16
HASHES_AT_ONCE = 2**20
# These are the marks that a spreadsheet may put between the digits of a number.
SEPARATORS = ",.' \u00a0\u202f\u2019"


class Ids(NamedTuple):
    """Hashes of some rows' ids: as they are written, and without what a spreadsheet may add or take away."""

    exact: Hashes
    loose: Hashes
    is_missing: Bools

    @classmethod
    def of(cls, table: Table, name: str) -> Self:
        column = table.column(name)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
            numbers = column.to_numpy()
            if len(numbers) and numbers.min() >= 0 and numbers.max() < 10**LONGEST_NUMBER:
                # These are the hashes that their text would get.
                hashes = pd.util.hash_array(numbers.astype(np.int64))
                return cls(hashes, hashes, np.zeros(len(table), bool))
        ids = read_ids(table, name)
        _refuse_rounded_ids(table, name, column, ids)
        hashed = cls(np.empty(len(ids), np.uint64), np.empty(len(ids), np.uint64), (ids == "").to_numpy())
        for rows in blocks(len(ids), IDS_AT_ONCE):
            hashed.exact[rows], hashed.loose[rows] = _hashes(ids.iloc[rows])
        return hashed


def _hashes(ids: pd.Series) -> tuple[Hashes, Hashes]:
    if ids.str.endswith(".0").any():
        # pandas writes whole numbers like this as soon as one is missing.
        ids = ids.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    exact = as_stored_anywhere(ids)
    plainest = _plainest(ids)
    differs = (plainest != ids).to_numpy()
    loose = exact.copy()
    loose[differs] = as_stored_anywhere(plainest[differs])
    return exact, loose


def _plainest(ids: pd.Series) -> pd.Series:
    """Writes ids without capitals, leading zeros, thousands separators or empty decimals.

    >>> _plainest(pd.Series(["007", "AB-1", "1,234", "7,00", "0", "1-23"], dtype="string[pyarrow]")).tolist()
    ['7', 'ab-1', '1234', '7', '0', '1-23']
    """
    ids = ids.str.lower()
    is_formatted = fully_match(ids, rf"['0].+|\d+[{SEPARATORS}][\d{SEPARATORS}]+")
    plain = ids[is_formatted].str.replace(rf"[.,]00?$|[{SEPARATORS}]", "", regex=True)
    return ids.mask(is_formatted, plain.str.replace(r"^0+(.)", r"\1", regex=True)) if len(plain) else ids


def _refuse_rounded_ids(table: Table, name: str, column: pd.Series, ids: pd.Series) -> None:
    is_rounded = fully_match(ids, r"\d([.,]\d+)?[eE]\+\d+")
    if column.dtype.kind == "f":
        digits = 24 if str(column.dtype).lower() in ("float32", "float[pyarrow]") else 53
        is_rounded = np.abs(column.to_numpy(np.float64, na_value=0)) >= 2**digits
    if is_rounded.any():
        cause = "id {cell} is stored as a rounded number, so its last digits are lost"
        raise table.refusal(name, is_rounded, cause, "export the ids as text or as whole numbers")


def places_in(ordered: Hashes, hashes: Hashes) -> Ints:
    """Gives each hash's place among the sorted ones, or -1."""
    places = np.full(len(hashes), -1, np.int32)
    for rows in blocks(len(hashes), HASHES_AT_ONCE) if len(ordered) else ():
        # In order, the searches stay within the processor's cache.
        order = np.argsort(hashes[rows])
        sought = hashes[rows][order]
        nearest = np.searchsorted(ordered, sought).clip(max=len(ordered) - 1)
        places[rows][order] = np.where(ordered[nearest] == sought, nearest, -1)
    return places


@dataclass
class Outcomes:
    """The outcomes of the wanted ids, and what was seen of the others."""

    # The target column of each batch's outcomes that are wanted, their places among the wanted ids, and their file.
    parts: list[Table] = field(default_factory=list)
    places: list[Ints] = field(default_factory=list)
    files: list[int] = field(default_factory=list)
    # The path by which each batch was found.
    paths: list[str] = field(default_factory=list)
    # Their days, for each batch that has dates in the spec's `time` column.
    days: list[Ints | None] = field(default_factory=list)
    rows_read: int = 0
    without_id: int = 0
    # The loose hashes of outcomes that match a wanted id only loosely, and the first batch that has any.
    near_misses: list[Hashes] = field(default_factory=list)
    first_near_miss: tuple[Table, Bools] | None = None
    caveats: dict[Caveat, None] = field(default_factory=dict)

    @classmethod
    def read(cls, loaded: LoadedSpec, paths: list[str], exact: Hashes, loose: Hashes) -> Self:
        """Goes through all the outcomes. The hashes are those of the wanted ids, sorted."""
        outcomes = cls()
        for path, file, batch in _batches(loaded, paths):
            ids = Ids.of(batch, str(loaded.spec.id))
            places = places_in(exact, ids.exact)
            is_wanted = places >= 0
            outcomes.parts.append(_only_column(batch.rows(is_wanted), loaded.spec.target))
            outcomes.places.append(places[is_wanted])
            outcomes.files.append(crc32(file.encode(errors="replace")))
            outcomes.paths.append(path)
            outcomes.days.append(days_in(batch.rows(is_wanted), loaded.spec.time))
            outcomes.rows_read += len(batch)
            outcomes.without_id += int(ids.is_missing.sum())
            outcomes.caveats |= dict.fromkeys(batch.caveats)
            is_near = ~is_wanted
            is_near[is_near] = places_in(loose, ids.loose[is_near]) >= 0
            if is_near.any():
                outcomes.near_misses.append(ids.loose[is_near])
                outcomes.first_near_miss = outcomes.first_near_miss or (batch, is_near)
        return outcomes

    def all_days(self) -> Ints | None:
        known = [each for each in self.days if each is not None]
        return np.concatenate(known) if len(known) == len(self.days) else None

    def parts_with(self, places: Ints) -> list[int]:
        """Gives the numbers of the parts that hold the outcomes at these places of `as_table`."""
        ends = np.cumsum([len(part) for part in self.parts])
        is_given = np.zeros(ends[-1], bool)
        is_given[places] = True
        return [number for number, part in enumerate(np.split(is_given, ends[:-1])) if part.any()]

    def as_table(self) -> Table:
        return stacked(self.parts[0].source, self.parts, None)


def days_in(batch: Table, time: str | None) -> Ints | None:
    """Gives each row's day as a number, or None unless all have a date in this column."""
    if not len(batch):
        return np.zeros(0, np.int32)
    if time and batch.has(time):
        with suppress(Refused):
            return read_dates(batch, time).view(np.int64).astype(np.int32)
    return None


def _only_column(batch: Table, name: str) -> Table:
    """Copies one column into a table that still knows where its rows are, so that the batch can be let go."""
    column = batch.column(name)
    positions = batch.positions_in_source.astype(np.int32)
    source, locate = batch.source, batch.locate

    def place(row: int) -> Place:
        return locate(int(positions[row])) if locate else Place(source, None)

    options = batch.options
    return Table(source, (name,), len(column), lambda _: column, options, "", separator=batch.separator, locate=place)


def id_with_hash(loaded: LoadedSpec, paths: list[str], wanted: int) -> str:
    """Finds an outcome's id for a message, by reading the outcomes again."""
    name = str(loaded.spec.id)
    for _, _, batch in _batches(loaded, paths):
        if (is_it := Ids.of(batch, name).exact == wanted).any():
            return batch.cell(name, int(is_it.argmax()))
    return ""


# The batches. Each comes with its path and the name of its file, which are empty for a query.


def _batches(loaded: LoadedSpec, paths: list[str]) -> Iterator[tuple[str, str, Table]]:
    """Yields the outcomes that their `where` keeps. A source with no rows gives one batch that has none."""
    spec = loaded.spec
    options = spec.labels
    assert options is not None
    columns = [str(spec.id), spec.target, *(options.where or ())]
    for path, file, batch in _all_batches(loaded, options, paths, columns):
        _require_columns(loaded, batch, columns)
        yield path, file, batch.rows(rows_where(batch, options.where)) if options.where and len(batch) else batch


def _require_columns(loaded: LoadedSpec, table: Table, columns: list[str]) -> None:
    for name in columns:
        if not table.has(name):
            fix = suggest(name, filter(None, table.headers))
            raise Refused(loaded.origin.problem(KEY, f'column "{name}" is not in {table.source}', fix))
        table.refuse_if_repeated(name)


def _all_batches(
    loaded: LoadedSpec, options: LabelsSpec, paths: list[str], columns: list[str]
) -> Iterator[tuple[str, str, Table]]:
    written = _written_path(loaded)
    if options.window and not written:
        cause = "outcomes are chosen by id, so a window can only choose among dated files"
        raise Refused(loaded.origin.problem((*KEY, "window"), cause, "remove it, or put {date} in the path"))
    if options.sql:
        yield from (("", "", batch) for batch in query_batches(KEY, options, loaded.origin, QUERY_ROWS))
        return
    # With no file at all, the first path is refused as any missing file is.
    for path in [path for path in paths if has_files(loaded.origin.location(path))] or paths[:1]:
        files, read = files_at(KEY, options.model_copy(update={"path": path}), loaded.origin)
        for file in files:
            name = f"{path} {file.relative.as_posix()}"
            yield from (
                (path, name, batch) for batch in batches_of_file(file, read, options, columns, loaded.spec.time)
            )


def batches_of_file(
    file: StoredFile, read: Reader, options: DatasetSpec, columns: list[str], time: str | None
) -> Iterator[Table]:
    """Yields a file's rows with these columns, and with that of `time` if it has one."""
    if read not in (read_parquet, read_delimited):
        require_room(2 * file.stamp[0], file.name, "reading it")
        table = read(file, options, columns)
        table = without_totals(table, columns) if may_have_totals(read, options) else table
        yield combine_parts(file.name, [file], [table])
        return
    whole = whole_file(read, options, columns, file)
    if isinstance(whole.source, ParquetSource):
        whole = whole._replace(source=replace(whole.source, codes_text=False))
    headers = (*whole.source.headers, *folder_cells(file, whole.source.headers))
    empty = replace(whole.source.table(0, lambda _: pd.Series([], dtype=object)), headers=headers)
    notes = (note_on_totals(file.name, whole.totals),) if whole.totals else ()
    # This batch has all the file's headers and notes, even if it has no rows.
    yield replace(empty, caveats=empty.caveats + notes)
    span = Span((whole,), headers, 0)
    yield from map(span.table, span.blocks([*columns, *filter(None, [time])]))


def _written_path(loaded: LoadedSpec) -> str | None:
    return loaded.dated.get(KEY) or loaded.dated.get((*KEY, "path"))


def paths_of_outcomes(loaded: LoadedSpec, first: datetime.date, last: datetime.date) -> dict[str, datetime.date | None]:
    """Gives each path of outcomes from the first day to the last, with its day if it has one."""
    options = loaded.spec.labels
    if options is None or options.path is None:
        return {}
    written = _written_path(loaded)
    if not written:
        return {options.path: None}
    offset = offset_of(written) or datetime.timedelta()
    is_daily = has_a_file_a_day(loaded, written)
    days = (first + datetime.timedelta(number) for number in range((last - first).days + 1))
    return {with_date(written, day - offset): day if is_daily else None for day in days}


def named_day(loaded: LoadedSpec) -> datetime.date:
    """Gives the day that the path of the outcomes names tonight."""
    return loaded.date + (offset_of(_written_path(loaded) or "") or datetime.timedelta())


def paths_to_read(loaded: LoadedSpec, first_of_rows: datetime.date) -> list[str]:
    """Lists every path that may hold the rows' outcomes, whether files are dated by the rows' day or by arrival.

    So a `window` can only add earlier days.
    """
    window = loaded.spec.labels.window if loaded.spec.labels else None
    first = min(first_of_rows, named_day(loaded) - datetime.timedelta((window or 1) - 1))
    return list(paths_of_outcomes(loaded, first, max(loaded.date, named_day(loaded))))
