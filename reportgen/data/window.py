"""The days that a set's rows are from, and a dataset's last few days as one table."""

import datetime
import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from reportgen.data.sources import PathReader, has_files, read_file, stacked
from reportgen.data.table import Table
from reportgen.data.times import Times, read_dates, zone_of_days
from reportgen.errors import Caveat, Refused
from reportgen.numerals import count
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.document import KeyPath
from reportgen.spec.load import LoadedSpec, differs_each_day, offset_of, with_date
from reportgen.stats.arrays import Bools

MOST_NAMED = 3


def days_of(loaded: LoadedSpec, written: str, window: int) -> list[datetime.date]:
    """Lists the window's days, oldest first. A path that has its own offset is not delayed again."""
    offset = offset_of(written)
    last = loaded.date + (-datetime.timedelta(loaded.spec.label_delay or 0) if offset is None else offset)
    return [last - datetime.timedelta(ago) for ago in reversed(range(window))]


def paths_by_day(loaded: LoadedSpec, written: str, window: int) -> dict[str, datetime.date]:
    """Maps each of the window's paths to a day that it serves."""
    offset = offset_of(written) or datetime.timedelta()
    return {with_date(written, day - offset): day for day in days_of(loaded, written, window)}


def has_a_file_a_day(loaded: LoadedSpec, written: str) -> bool:
    return differs_each_day(written, loaded.date)


def paths_of(loaded: LoadedSpec, name: str) -> list[str]:
    """Lists the dataset's path or, for a window of dated files, those that exist."""
    options = loaded.spec.datasets[name]
    written = loaded.dated.get(("datasets", name, "path"))
    if not (options.window and written):
        return [str(options.path)]
    return [path for path in paths_by_day(loaded, written, options.window) if has_files(loaded.origin.location(path))]


def has_window_by_time(loaded: LoadedSpec, name: str) -> bool:
    written = loaded.dated.get(("datasets", name, "path"), "")
    return bool(loaded.spec.datasets[name].window and loaded.spec.time and not has_a_file_a_day(loaded, written))


def batch_within_window(loaded: LoadedSpec, name: str, batch: Table) -> Table:
    """Gives the rows that `within_window` would keep, without its checks, which are about the whole table."""
    time = loaded.spec.time
    if time is None or not (has_window_by_time(loaded, name) and batch.has(time)):
        return batch
    written = loaded.dated.get(("datasets", name, "path"), "")
    days = days_of(loaded, written, loaded.spec.datasets[name].window or 1)
    return batch.rows(_is_among(read_dates(batch, time), days))


def _is_among(dates: Times, days: list[datetime.date]) -> Bools:
    return (dates >= np.datetime64(days[0])) & (dates <= np.datetime64(days[-1]))


def gaps(name: object, missing: list[datetime.date]) -> tuple[Caveat, ...]:
    if not missing:
        return ()
    named = ", ".join(map(str, missing[-MOST_NAMED:]))
    more = f" and {count(len(missing) - MOST_NAMED, 'earlier day')}" if len(missing) > MOST_NAMED else ""
    return (Caveat("missing_days", f"The window of {name} has no rows for {named}{more}."),)


def _with_gaps(table: Table, name: object, missing: list[datetime.date]) -> Table:
    return replace(table, caveats=table.caveats + gaps(name, missing)) if missing else table


def open_days(
    loaded: LoadedSpec,
    key: KeyPath,
    written: str,
    window: int,
    options: DatasetSpec,
    expected: Collection[str],
    read: PathReader = read_file,
) -> Table:
    """Reads the window's dated files as one table. A day without rows is left out, with a warning."""
    tables = []
    missing = []
    paths = paths_by_day(loaded, written, window)
    for path in paths:
        of_day = options.model_copy(update={"path": path})
        table = read(key, of_day, loaded.origin, expected) if has_files(loaded.origin.location(path)) else None
        if table is None or not len(table):
            missing.append(path)
        else:
            tables.append(table)
    if not tables:
        cause = f"no file of the window has rows, from {missing[0]} to {missing[-1]}"
        raise Refused(loaded.origin.problem(key, cause, "check the job that exports them, and the report's date"))
    table = stacked(tables[-1].source, tables, [each.sha256 for each in tables])
    # The days of a longer file are checked when its rows are chosen.
    return _with_gaps(table, key[1], [paths[path] for path in missing if has_a_file_a_day(loaded, written)])


def _with_zones_named(loaded: LoadedSpec, table: Table) -> Table:
    """Adds a note that names the time zone of each column's days, since they would differ in another zone."""
    spec = loaded.spec
    sliced = [column for slicing in spec.slicings for column in slicing.columns]
    notes = []
    for column in dict.fromkeys(filter(None, [spec.time, *sliced])):
        # A column that is missing or occurs twice is reported with the others.
        if len(table.positions(column)) == 1 and (zone := zone_of_days(table, column)):
            hint = "" if spec.timezone else " For another zone, set `timezone`."
            notes.append(Caveat("timezone", f'Days in "{column}" are those of the time zone {zone}.{hint}', "note"))
    return replace(table, caveats=(*table.caveats, *notes)) if notes else table


def within_window(loaded: LoadedSpec, name: str, table: Table) -> Table:
    """Gives the rows of the window's days, if it has one, with a note on the zone of its days."""
    table = _with_zones_named(loaded, table)
    window = loaded.spec.datasets[name].window
    written = loaded.dated.get(("datasets", name, "path"), "")
    if window is None or has_a_file_a_day(loaded, written):
        return table
    time = loaded.spec.time
    key = ("datasets", name, "window")
    if time is None:
        fix = "name the column of dates in `time`, or put {date} in the path"
        raise Refused(loaded.origin.problem(key, "nothing says which rows are of which day", fix))
    if not table.has(time):
        # That is reported with the other missing columns.
        return table
    days = days_of(loaded, written, window)
    first = np.datetime64(days[0])
    last = np.datetime64(days[-1])
    dates = read_dates(table, time)
    is_inside = _is_among(dates, days)
    if not is_inside.any():
        cause = f"no row is dated from {first} to {last}"
        latest = f" (its rows end on {dates.max()})" if len(dates) else ""
        raise Refused(loaded.origin.problem(key, cause, f"check the job that exports them{latest}, or give --date"))
    # Other days of the same file are other data.
    digest = hashlib.sha256(f"{table.sha256} {first} {last}".encode()).hexdigest()
    present = set(np.unique(dates[is_inside]).tolist())
    return _with_gaps(replace(table.rows(is_inside), sha256=digest), name, [day for day in days if day not in present])


Days = tuple[datetime.date, datetime.date]


def newest_rows(loaded: LoadedSpec, source: str, table: Table, days: Days | None) -> int | None:
    """Counts the rows of a window's last day, whose lack would be lost among the other days."""
    time = loaded.spec.time
    is_window = (loaded.spec.datasets[source].window or 1) > 1
    if is_window and days and time and table.has(time):
        with suppress(Refused):
            return int(np.count_nonzero(read_dates(table, time) == np.datetime64(days[1])))
    return None


def first_and_last_day(loaded: LoadedSpec, source: str, table: Table) -> Days | None:
    """Gives the rows' first and last day, by the `time` column, or else by the window or the date in the path."""
    time = loaded.spec.time
    if time and table.has(time):
        # The column may hold numbers that only put the rows in order.
        with suppress(Refused):
            dates = read_dates(table, time)
            return dates.min().item(), dates.max().item()
    keys = (("datasets", source), ("datasets", source, "path"))
    written = next((loaded.dated[key] for key in keys if key in loaded.dated), "")
    if window := loaded.spec.datasets[source].window:
        days = days_of(loaded, written, window)
        return days[0], days[-1]
    if not has_a_file_a_day(loaded, written):
        # A file for each month does not say which of its days it holds.
        return None
    day = loaded.date + (offset_of(written) or datetime.timedelta())
    return day, day
