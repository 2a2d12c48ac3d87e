"""Small pieces of English that many sentences share."""

import datetime
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from reportgen.numerals import plain

Sentences = Iterator[str]
# In characters. The rest of a longer list is counted.
LONGEST_LIST = 160
# Ends the name of a slice that has taken in the few rows of smaller ones.
AND_OTHERS = " (and others)"


class Option(NamedTuple):
    """A next step with a price on it. The text gives the estimate."""

    text: str
    gain: float


@lru_cache(maxsize=2**14)
def slice_key(name: str) -> str:
    """What stays the same of a slice's name from run to run.

    >>> slice_key("region=North  East (and others)")
    'region=north east'
    """
    return " ".join(normalize("NFC", name.removesuffix(AND_OTHERS)).split()).casefold()


def listed(names: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *first, last = _shortened(names)
    return f"{', '.join(first)} and {last}" if first else last


def _shortened(names: Sequence[str]) -> Sequence[str]:
    for kept in range(1, len(names) - 1):
        if len(", ".join(names[: kept + 1])) > LONGEST_LIST:
            return [*names[:kept], f"{plain(len(names) - kept)} more"]
    return names


def agreeing(names: Sequence[str], singular: str, plural: str) -> str:
    """A list and its verb.

    >>> agreeing(["a"], "is", "are"), agreeing(["a", "b"], "is", "are")
    ('a is', 'a and b are')
    """
    return f"{listed(names)} {plural if len(names) > 1 else singular}"


def in_full(date: datetime.date) -> str:
    return f"{date.day} {date:%B %Y}"


def day_and_month(date: datetime.date, today: datetime.date | None = None) -> str:
    """With the year, if that is not today's.

    >>> day_and_month(datetime.date(2026, 3, 6)), day_and_month(datetime.date(2026, 3, 6), datetime.date(2027, 1, 1))
    ('6 March', '6 March 2026')
    """
    year = f" {date.year}" if today and today.year != date.year else ""
    return f"{date.day} {date:%B}{year}"


def period(first: datetime.date, last: datetime.date, today: datetime.date) -> str:
    """
    >>> period(datetime.date(2026, 2, 27), datetime.date(2026, 3, 5), today=datetime.date(2026, 3, 12))
    '27 February to 5 March'
    """
    end = day_and_month(last, today)
    return end if first == last else f"{day_and_month(first, today)} to {end}"
