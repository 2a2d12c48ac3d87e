"""Reading the `time` column."""

import numpy as np
import pandas as pd

from reportgen.data.numbers import try_numbers
from reportgen.data.table import Table
from reportgen.stats.arrays import Ints

UTC_OFFSET = r"(\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


def read_times(table: Table, name: str, *, by_day: bool) -> Ints:
    """Each row's place in time, counted from 0; rows at one instant, or on one day, share a place."""
    date_format = table.options.date_format
    if not by_day and date_format is None:
        # Week numbers and the like put rows in order as well as dates do.
        numbers, _ = try_numbers(table, name)
        if np.isfinite(numbers).all():
            return np.unique(numbers, return_inverse=True)[1]
    text = table.text(name)
    if by_day and date_format is None:
        # A day is the one on the user's own clock.
        text = text.str.replace(UTC_OFFSET, r"\1", regex=True)
    fix = 'write dates as 2026-03-31, or give their form under this dataset: `date_format: "%d/%m/%Y"`'
    try:
        times = pd.to_datetime(text, format=date_format or "ISO8601", errors="coerce", utc=True)
    except ValueError as error:
        raise table.refusal(name, np.full(len(table), True), f"`date_format`: {error}", fix) from None
    if (bad := times.isna().to_numpy()).any():
        raise table.refusal(name, bad, f"{{cell}} is not a date of the form {date_format or 'YYYY-MM-DD'}", fix)
    return pd.factorize(times.dt.normalize() if by_day else times, sort=True)[0]
