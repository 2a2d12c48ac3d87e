"""How an audit stands, why, and since when. The index, `latest.html`, the history and the messages all say this."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from statistics import median_high
from typing import NamedTuple

from reportgen.numerals import in_full
from reportgen.render.notices import STATUS_WORDS
from reportgen.site.entries import Entry, counted, last_of_each_date, reports_among

RECENT_RUNS = 15
MONDAY_TO_FRIDAY = frozenset(range(5))


class Rhythm(NamedTuple):
    """When an audit runs: the usual days from one run to the next, and the weekdays."""

    gap: int
    weekdays: frozenset[int]

    @classmethod
    def of(cls, dates: Sequence[datetime.date]) -> "Rhythm":
        gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
        seen = frozenset(date.weekday() for date in dates)
        # Until it has seen a whole week, only a weekend may be a rest.
        has_seen_a_week = (dates[-1] - dates[0]).days >= 6
        return cls(median_high(gaps) if gaps else 1, seen if has_seen_a_week else seen | MONDAY_TO_FRIDAY)

    def missed(self, run: datetime.date, until: datetime.date) -> Iterator[datetime.date]:
        """Yields the days on which a run was due after this one, and which were over by `until`."""
        # Months differ in length.
        grace = self.gap // 10
        due = run
        while True:
            due += datetime.timedelta(self.gap)
            while due.weekday() not in self.weekdays:
                due += datetime.timedelta(1)
            if (until - due).days <= grace:
                return
            yield due


def missed_run(dates: Sequence[datetime.date], today: datetime.date) -> datetime.date | None:
    """Gives the day on which the run after these `dates` was due, once that day is over.

    >>> weekdays = [datetime.date(2026, 3, day) for day in (2, 3, 4, 5, 6)]
    >>> [missed_run(weekdays, datetime.date(2026, 3, day)) for day in (8, 9, 10)]
    [None, None, datetime.date(2026, 3, 9)]
    """
    return next(Rhythm.of(dates[-RECENT_RUNS:]).missed(dates[-1], today), None)


WORDS = STATUS_WORDS | {"overdue": "No run", "retired": "Retired"}
# The statuses of a run that gave no report, or only part of one.
DOWN = ("broken", "refused", "unfinished", "damaged")
# The statuses of each kind, in the order of the index.
KINDS = {
    "unwell": ("bad_data", "failing", *DOWN),
    "doubtful": ("overdue", "watch"),
    "well": ("pending", "unchecked", "healthy"),
    "retired": ("retired",),
}


@dataclass
class Trouble:
    """An incident: its bad nights, the date of its first, and that of the night which showed it to be over."""

    nights: list[Entry]
    since: datetime.date
    ended: datetime.date | None = None

    @property
    def night(self) -> Entry:
        """The newest bad night."""
        return self.nights[-1]

    @property
    def fell(self) -> datetime.date:
        """The first night of the fall, which may be before a gate could tell."""
        first = self.nights[0]
        return (first.books and first.books.incident and first.books.incident.began) or first.date


def troubles_in(reports: Sequence[Entry]) -> list[Trouble]:
    """Lists the incidents in the order in which they began. One of the data and one of a model may overlap."""
    found: list[Trouble] = []
    still_open: dict[str, Trouble] = {}
    for night in reports:
        for kind, trouble in list(still_open.items()):
            if _ends(night, trouble.night):
                still_open.pop(kind).ended = night.date
        if not night.trouble:
            continue
        if night.trouble not in still_open:
            still_open[night.trouble] = Trouble([], night.date)
            found.append(still_open[night.trouble])
        trouble = still_open[night.trouble]
        trouble.nights.append(night)
        # The first release stored no incidents, and a rerun may have split the one that a night was part of.
        ends = [each.ended for each in found if each.ended and each.night.trouble == night.trouble]
        if night.since and night.since >= max(ends, default=night.since):
            trouble.since = night.since
    return found


@dataclass(frozen=True)
class Standing:
    """An audit's present status.

    `entries` are oldest first, and reach back at least to a run that `is_calm`, if there is one.
    """

    name: str
    entries: list[Entry]
    is_retired: bool = False
    # The date of the site's newest run, by which an audit is known to have stopped.
    today: datetime.date | None = None
    # The last date on which a run under this name was refused as another audit's.
    turned_away: datetime.date | None = None
    # When the run of its newest date was stored, if that was recorded.
    last_run: datetime.datetime | None = None

    @cached_property
    def _runs(self) -> list[Entry]:
        return counted(self.entries)

    @property
    def last(self) -> Entry:
        """The newest run that counts."""
        return self._runs[-1]

    @cached_property
    def reports(self) -> list[Entry]:
        return reports_among(self._runs)

    @property
    def reported(self) -> Entry | None:
        return self.reports[-1] if self.reports else None

    @property
    def title(self) -> str:
        return self.reported.title if self.reported else self.name

    @cached_property
    def trouble(self) -> Trouble | None:
        """The open incident, if any. Bad data comes first, and a model's incident stays open behind it."""
        still_open = (each for each in troubles_in(self.reports) if each.ended is None)
        return min(still_open, key=lambda each: each.night.trouble != "bad_data", default=None)

    @property
    def is_down(self) -> bool:
        return self.last.status in DOWN

    @cached_property
    def _dates(self) -> list[datetime.date]:
        """The dates on which the audit ran, even if the run was then retired."""
        return sorted({self.last.date, *(entry.date for entry in self.entries if not entry.is_future)})

    @cached_property
    def lapse(self) -> str:
        """Why a run is missing, if one is."""
        if self.is_retired or self.last.is_retired:
            return ""
        if self.turned_away and self.turned_away > self._dates[-1]:
            return f"A run of {in_full(self.turned_away)} was refused this name, since its spec is not this audit's."
        due = missed_run(self._dates, self.today) if self.today else None
        return f"The run that was due on {in_full(due)} did not come." if due else ""

    @property
    def status(self) -> str:
        """A key of `WORDS`. An open incident comes first, whatever has become of the runs since."""
        if self.is_retired or self.last.is_retired:
            return "retired"
        if self.trouble:
            return self.trouble.night.trouble
        return "overdue" if self.lapse and not self.is_down else self.last.status

    @property
    def word(self) -> str:
        return WORDS[self.status]

    @property
    def kind(self) -> str:
        return next(kind for kind, statuses in KINDS.items() if self.status in statuses)

    @property
    def needs_attention(self) -> bool:
        return self.kind in ("unwell", "doubtful")

    @property
    def needs_its_past(self) -> bool:
        """Says whether the older runs are the yardstick of something amiss.

        A fixed test set warns of its data for ever.
        """
        only_warns_of_data = self.status == "bad_data" and not (self.last.failed or self.is_down)
        return self.needs_attention and not only_warns_of_data

    @property
    def since(self) -> datetime.date | None:
        if not self.needs_attention:
            return None
        if self.trouble:
            return self.trouble.since
        if self.status == "overdue":
            return self._dates[-1]
        nights = last_of_each_date(self._runs) if self.is_down else self.reports
        alike = takewhile(lambda night: night.status == self.status, reversed(nights))
        return min(night.date for night in alike)

    @property
    def headline(self) -> str:
        return f"{self.word} since {in_full(self.since)}" if self.since else self.word

    @property
    def reason(self) -> str:
        """What the night behind the status said, with its date unless it is the present one."""
        if self.is_down and not self.trouble:
            return ""
        night = self.trouble.night if self.trouble else self.last
        is_present = night.date == self._dates[-1] and not self.lapse and not self.is_retired
        return night.reason if is_present else f"As of {in_full(night.date)}: {night.reason}"

    @property
    def notes(self) -> list[str]:
        """What the newest report cannot know."""
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        if trouble := self.trouble:
            first = next((night for night in self.reports if night.date >= trouble.since), trouble.night)
            is_retired = any(entry.is_retired and entry.date == trouble.since for entry in self.entries)
            if not first.trouble or (is_retired and first.date != trouble.since):
                yield "Its first night has since been corrected or retired, so the next run will date it again."
            if self.reports[-1] != trouble.night:
                yield f"The run of {in_full(self.reports[-1].date)} could not tell whether that is over."
        if self._dates[-1] > self.last.date:
            yield f"The run of {in_full(self._dates[-1])} was retired."
        if self.lapse:
            yield self.lapse
        if not self.last.has_results:
            yield f"The run of {in_full(self.last.date)} gave no report."

    @property
    def cause(self) -> str:
        """Why the last run gave no report, or only part of one."""
        return self.last.message if self.is_down else ""

    @property
    def text(self) -> str:
        """The reason, the notes and the cause together, starting with what explains the status."""
        later = [*self.notes, self.cause]
        return " ".join(filter(None, [self.reason, *later] if self.trouble else [*later, self.reason]))

    @property
    def shows_an_older_report(self) -> bool:
        return self.reported is not None and (self.reported != self.last or self._dates[-1] > self.last.date)


def is_calm(entry: Entry) -> bool:
    """Says whether nothing before this run can bear on how the audit stands."""
    return entry.status in ("healthy", "unchecked") and not (entry.is_retired or entry.is_future)


def _ends(night: Entry, bad: Entry) -> bool:
    """Says whether a night shows that the incident of the `bad` one is over, or has given way to another."""
    if night.trouble == bad.trouble:
        return night.since is not None and night.since > bad.date
    if bad.trouble == "bad_data":
        return bool(night.trouble) or night.status not in DOWN
    if night.accepted and night.accepted != bad.accepted:
        return True
    lacks_labels = bad.has_labels and not night.has_labels
    is_undecided = not {*night.pending, *night.failed}.isdisjoint(bad.failed)
    return not (night.status in (*DOWN, "bad_data") or lacks_labels or is_undecided)
