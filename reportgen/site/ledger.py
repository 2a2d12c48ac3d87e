"""An audit's money and incidents over its nights, with each day's rows counted once."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from reportgen.numerals import MINUS, count, currency_affixes, current_locale, digits, listed
from reportgen.site.books import DAY, MISTAKES, Books
from reportgen.site.entries import Entry, last_of_each_date, reports_among
from reportgen.site.standing import Standing, Trouble, troubles_in

# Amounts under this keep their cents.
SMALL = 100

# Amounts by their unit, which are never added to each other.
Amounts = dict[str, float]


class Posting(NamedTuple):
    """What a night adds to the totals."""

    night: Entry
    books: Books
    # The days of its rows that no earlier night counted, and their share of all its days.
    days: int
    share: float
    # Each is None where it is not known.
    earned: float | None
    cost: float | None


@dataclass(frozen=True)
class Ledger:
    """The nights that count, up to the `last`. `entries` are all of an audit's runs, oldest first."""

    entries: Sequence[Entry]
    last: datetime.date = datetime.date.max

    @cached_property
    def nights(self) -> list[Entry]:
        """For each date, its last run with results, or else its last run. Retired runs are left out."""
        kept = [entry for entry in self.entries if not (entry.is_retired or entry.is_future)]
        reports = {entry.date: entry for entry in reports_among(kept)}
        return [reports.get(entry.date, entry) for entry in last_of_each_date(kept) if entry.date <= self.last]

    @cached_property
    def postings(self) -> dict[datetime.date, Posting]:
        postings = {}
        counted = _Counted(sorted({entry.date for entry in self.entries}))
        last_priced = None
        for night in self.nights:
            if night.books is None:
                continue
            days, share = counted.add(night, night.books)
            money = night.books.earned
            earned = money * share if money is not None and days else None
            cost = _cost(night, night.books, share, last_priced)
            postings[night.date] = Posting(night, night.books, days, share, earned, cost)
            if cost:
                last_priced = postings[night.date]
        return postings

    @cached_property
    def troubles(self) -> list[Trouble]:
        return troubles_in([night for night in self.nights if night.has_results])

    def cost_of(self, nights: Iterable[Entry]) -> Amounts:
        postings = (self.postings[night.date] for night in nights if night.date in self.postings)
        return added((each.books.unit, each.cost) for each in postings)


class _Counted:
    """The rows that earlier nights have counted. `dates` are those of all the audit's runs."""

    def __init__(self, dates: Sequence[datetime.date]) -> None:
        self._gaps = {date: (later - date).days for date, later in pairwise(dates)}
        self._data: set[str] = set()
        # The first and the last day of the newest rows so far.
        self._days: tuple[datetime.date, datetime.date] | None = None

    def add(self, night: Entry, books: Books) -> tuple[int, float]:
        """Counts a night's rows, and gives the number and the share of their days that it adds."""
        if not night.has_labels or books.is_stuck or books.data in self._data:
            return 0, 0.0
        self._data.add(books.data)
        if books.days is None:
            return 0, 1.0
        first, last = books.days
        if self._days is None:
            # A first run stands for the time until the next, give or take the length of a month.
            gap = self._gaps.get(night.date, 1)
            new = min(books.span, gap)
            is_all_new = books.span <= 1.25 * gap + 1
        else:
            new = min(books.span, max((last - self._days[1]).days, 0))
            # Exports that are not cut at midnight share a day.
            is_all_new = first >= self._days[1] and first > self._days[0]
        if new:
            self._days = books.days
        if books.span <= books.window:
            return new, new / books.span
        # The average day of a back-test or of a growing table says nothing of its newest days.
        return (new, 1.0) if is_all_new and new else (0, 0.0)


def _cost(night: Entry, books: Books, share: float, before: Posting | None) -> float | None:
    """Gives what an incident's cost grew by on this night. `before` is the last night that had a cost."""
    incident = books.incident
    if incident is None or incident.cost_tonight is None or incident.cost_so_far is None or not share:
        return None
    # A first failing night bears the cost of the nights before a gate could tell.
    began = incident.began or incident.since
    if incident.since == night.date and (before is None or before.night.date + books.window * DAY <= began):
        return incident.cost_so_far
    # A fault is not spread evenly over a window, and the reports' own totals allow for that.
    if books.window > 1 and before and (so_far := _cost_before(night, books, before)) is not None:
        return incident.cost_so_far - so_far
    return incident.cost_tonight * books.window * share


def _cost_before(night: Entry, books: Books, before: Posting) -> float | None:
    """Gives the incident's cost up to the run before, if that is `before` and priced the same fall the same way."""
    now = books.incident
    then = before.books.incident
    if now is None or then is None:
        return None
    is_same_fall = (then.since, then.began, then.model) == (now.since, now.began, now.model)
    is_same_terms = (before.night.terms, before.books.window) == (night.terms, books.window)
    return then.cost_so_far if is_same_fall and is_same_terms and books.previous_run == before.night.date else None


def added(amounts: Iterable[tuple[str | None, float | None]]) -> Amounts:
    """Adds up the known amounts of each unit.

    >>> added([("USD", 1.0), ("EUR", 2.0), ("USD", 3.0), ("GBP", None)])
    {'USD': 4.0, 'EUR': 2.0}
    """
    totals: Amounts = {}
    for unit, amount in amounts:
        if unit is not None and amount is not None:
            totals[unit] = totals.get(unit, 0.0) + amount
    return totals


def as_shown(amount: float, unit: str) -> float:
    return round(amount, 2 if abs(amount) < SMALL and unit != MISTAKES else 0)


def in_words(amount: float, unit: str) -> str:
    """Writes an amount with its unit.

    >>> in_words(-1234.5, "EUR"), in_words(2.5, "USD"), in_words(3.2, "mistakes")
    ('−€1,234', '$2.50', '3 mistakes')
    """
    shown = as_shown(amount, unit)
    if unit == MISTAKES:
        return count(int(shown), "mistake")
    before, after = currency_affixes(unit or None, current_locale())
    sign = MINUS if shown < 0 else ""
    return sign + before + digits(abs(shown), 0 if shown.is_integer() else 2) + after


def amounts_in_words(amounts: Amounts) -> str:
    return listed([in_words(amount, unit) for unit, amount in amounts.items()]) if amounts else ""


class Logged(NamedTuple):
    """A line of the log of incidents."""

    name: str
    title: str
    trouble: Trouble
    # Its bad nights within the log's period, and what they cost.
    nights: list[Entry]
    cost: Amounts
    unpriced: int
    # An incident of a retired audit has no end, and is not open either.
    is_open: bool

    @property
    def began(self) -> datetime.date:
        """The first bad night that still counts."""
        return self.trouble.nights[0].date

    @property
    def reason(self) -> str:
        """Why its first night failed, or the first that blamed the same version as the last, which may be none."""
        nights = self.trouble.nights
        blamed = [each.books.incident.version if each.books and each.books.incident else "" for each in nights]
        night = nights[blamed.index(blamed[-1])]
        return night.books.why if night.books and night.books.why else night.reason

    @property
    def slices(self) -> tuple[str, ...]:
        books = self.trouble.night.books
        return books.incident.slices if books and books.incident else ()

    @property
    def cost_in_words(self) -> str:
        return amounts_in_words(self.cost)


def log_of(audit: Standing, ledger: Ledger, since: datetime.date = datetime.date.min) -> list[Logged]:
    """Lists the incidents that were open on or after a date, each with its cost from that date on."""
    log = []
    for trouble in ledger.troubles:
        if trouble.ended is None or trouble.ended > since:
            nights = [night for night in trouble.nights if night.date >= since]
            unpriced = sum(not ledger.cost_of([night]) for night in nights)
            is_open = trouble.ended is None and audit.status != "retired"
            log.append(Logged(audit.name, audit.title, trouble, nights, ledger.cost_of(nights), unpriced, is_open))
    return log


def newest_first(log: Iterable[Logged]) -> list[Logged]:
    """Sorts a log with the open incidents first, and then by their start."""
    return sorted(log, key=lambda each: (not each.is_open, -each.began.toordinal(), each.name))
