"""The days that a set's rows are from."""

import datetime
from contextlib import suppress

import numpy as np

from reportgen.data.table import Table
from reportgen.data.times import read_dates
from reportgen.data.window import days_of, has_a_file_a_day
from reportgen.errors import Refused
from reportgen.spec.dates import offset_of
from reportgen.spec.load import LoadedSpec

Days = tuple[datetime.date, datetime.date]


def newest_rows(loaded: LoadedSpec, source: str, table: Table, days: Days | None) -> int | None:
    """Those of a window's last day, whose lack would be lost among the other days."""
    time = loaded.spec.time
    is_window = (loaded.spec.datasets[source].window or 1) > 1
    if is_window and days and time and table.has(time):
        with suppress(Refused):
            return int(np.count_nonzero(read_dates(table, time) == np.datetime64(days[1])))
    return None


def first_and_last_day(loaded: LoadedSpec, source: str, table: Table) -> Days | None:
    """By the `time` column, or else by the window or the date in the path."""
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
