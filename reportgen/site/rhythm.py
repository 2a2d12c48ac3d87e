"""When an audit's next run is due, by the days on which it has run."""

import datetime
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

RECENT_RUNS = 15
MONDAY_TO_FRIDAY = frozenset(range(5))


def missed_run(dates: Sequence[datetime.date], today: datetime.date) -> datetime.date | None:
    """The day on which the run after these `dates` was due, once that day is over.

    >>> weekdays = [datetime.date(2026, 3, day) for day in (2, 3, 4, 5, 6)]
    >>> [missed_run(weekdays, datetime.date(2026, 3, day)) for day in (8, 9, 10)]
    [None, None, datetime.date(2026, 3, 9)]
    """
    recent = dates[-RECENT_RUNS:]
    gaps = [(later - earlier).days for earlier, later in pairwise(recent)]
    gap = median_high(gaps) if gaps else 1
    weekdays = _weekdays(recent)
    due = recent[-1] + datetime.timedelta(gap)
    while due.weekday() not in weekdays:
        due += datetime.timedelta(1)
    # Months differ in length.
    grace = gap // 10
    return due if (today - due).days > grace else None


def _weekdays(dates: Sequence[datetime.date]) -> frozenset[int]:
    """Those that it runs on. Until it has seen a whole week, only a weekend may be a rest."""
    seen = frozenset(date.weekday() for date in dates)
    has_seen_a_week = (dates[-1] - dates[0]).days >= 6
    return seen if has_seen_a_week else seen | MONDAY_TO_FRIDAY
