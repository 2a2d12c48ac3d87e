"""One audit over a period, as the digest tells it: its nights, its money and its incidents."""

import datetime
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from reportgen.numerals import count, day_and_month, listed, period
from reportgen.site.agenda import MODELS, Agenda
from reportgen.site.books import DAY, Books
from reportgen.site.entries import Entry
from reportgen.site.ledger import Amounts, Ledger, Logged, Posting, added, amounts_in_words, log_of
from reportgen.site.pages import deploys_of
from reportgen.site.standing import RECENT_RUNS, WORDS, Rhythm, Standing

MOST_NAMED = 3
UNDATED = "rows have no dates"
UNWINDOWED = "rows of many days"
HOW_TO_ADD_UP = {
    UNDATED: ["Two nights might share rows.", "The spec names no column of dates, and no dated file."],
    UNWINDOWED: [
        "A run's total does not tell what its newest day earned.",
        "Give the dataset a window of its new days.",
    ],
}
# A night's status as it follows a number of nights, the worst first.
NIGHT_WORDS = {
    "bad_data": "bad data",
    "failing": "failing",
    "broken": "broken",
    "refused": "refused",
    "unfinished": "unfinished",
    "damaged": "damaged",
    "missing": "missing",
    "watch": "on watch",
    "pending": "not judged",
    "unchecked": "without gates",
    "retired": "retired",
    "healthy": "healthy",
}


@dataclass(frozen=True, eq=False)
class Account:
    """`entries` are all of the audit's runs, oldest first. At least one is dated `last` or earlier."""

    name: str
    entries: list[Entry]
    is_retired: bool
    first: datetime.date
    last: datetime.date

    @cached_property
    def _until(self) -> datetime.date:
        """The first day whose run is not yet missed."""
        return min(self.last + DAY, datetime.date.today())

    @cached_property
    def _runs(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.date <= self.last]

    @cached_property
    def standing(self) -> Standing:
        """How the audit stood at the period's end. One that ran again after it was not retired then."""
        return Standing(self.name, self._runs, self.is_retired and self._runs == self.entries, self._until)

    @property
    def title(self) -> str:
        return self.standing.title

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.entries, self.last)

    @cached_property
    def postings(self) -> list[Posting]:
        return [posting for date, posting in self.ledger.postings.items() if date >= self.first]

    @property
    def books(self) -> Books | None:
        """Those of the newest report."""
        return self.standing.reported.books if self.standing.reported else None

    @property
    def owner(self) -> str:
        return self.books.owner if self.books else ""

    @cached_property
    def agenda(self) -> Agenda:
        return Agenda(self.standing, self.ledger, self.postings, self.last)

    def said(self) -> Iterator[tuple[str, str]]:
        """Yields the labelled lines of the audit's half page."""
        decisions = self.agenda.decisions
        quoted = " ".join(f"{each.ask} {each.why}" for each in decisions)
        is_told = any(each.about != MODELS for each in decisions) or self.standing.text in quoted
        lines = {
            "Decide": [quoted],
            "At the end": [] if is_told else [self.standing.text],
            "Nights": self._nights_in_words(),
            "Money": self._money_in_words(),
            "Incidents": self._incidents_in_words(),
            "Challengers": [each.text for each in self.agenda.challenges[:MOST_NAMED] if each.text not in quoted],
            "Versions": [text for text in self._versions_in_words() if text not in quoted],
            "Changes": self._changes_in_words(),
        }
        for label, sentences in lines.items():
            if text := " ".join(sentences):
                yield label, text

    def _versions_in_words(self) -> Iterator[str]:
        deploys = deploys_of([night for night in self.ledger.nights if night.has_results])
        if found := [f"{each.version} on {self._day(each.date)}" for each in deploys if each.date >= self.first]:
            yield f"Deployed: {listed(found)}."
        # The last word on each pair of versions.
        rollouts = (rollout for each in self.postings for rollout in each.books.rollouts)
        last_words = {(each.model, each.version, each.versus): each.text for each in rollouts}
        yield from list(last_words.values())[-1:]

    def _changes_in_words(self) -> Iterator[str]:
        reports = [night for night in self.ledger.nights if night.has_results]
        changes = [(then, now) for then, now in pairwise(reports) if now.date >= self.first]
        if dates := [self._day(now.date) for then, now in changes if now.spec != then.spec]:
            yield f"The spec changed on {listed(dates)}."
        for then, now in changes:
            if then.books and now.books and then.books.in_use and now.books.in_use not in ("", then.books.in_use):
                old, new = (books.phrases[books.in_use] for books in (then.books, now.books))
                yield f"The model in use has been {new} since {self._day(now.date)}, and was {old} before."
            if now.accepted and now.accepted != then.accepted:
                reason = now.accepted.reason.rstrip(".")
                yield f"A new level was accepted from {self._day(now.accepted.since)}: {reason}."

    # The nights.

    @cached_property
    def statuses(self) -> dict[datetime.date, str]:
        """A key of `NIGHT_WORDS` for each night of the period on which the audit ran, or was due to."""
        dates = sorted({entry.date for entry in self._runs})
        before = sum(date < self.first for date in dates)
        rhythm = Rhythm.of(dates[max(before - RECENT_RUNS, 0) :])
        ends = dates if self.standing.is_retired else [*dates, self._until]
        found = {due: "missing" for run, until in pairwise(ends) for due in rhythm.missed(run, until)}
        found |= dict.fromkeys(dates, "retired")
        found |= {night.date: night.status for night in self.ledger.nights}
        return {date: found[date] for date in sorted(found) if date >= self.first}

    @property
    def tally(self) -> str:
        nights = Counter(self.statuses.values())
        return ", ".join(f"{nights[status]} {word}" for status, word in NIGHT_WORDS.items() if nights[status])

    def _nights_in_words(self) -> Iterator[str]:
        yield f"{self.tally or 'None was due'}."
        if self._runs[0].date > self.first:
            yield f"Its first run is of {self._day(self._runs[0].date)}."
        if missing := self._spans("missing"):
            yield f"No run came for {missing}."
        if retired := self._spans("retired"):
            yield f"The runs of {retired} were retired, and count for nothing."

    def _spans(self, status: str) -> str:
        runs = (list(dates) for each, dates in groupby(self.statuses, key=self.statuses.get) if each == status)
        spans = [period(dates[0], dates[-1], self.last) for dates in runs]
        return listed(spans) if spans else ""

    def _day(self, date: datetime.date) -> str:
        return day_and_month(date, self.last)

    # The money.

    def earned(self, *, as_gain: bool) -> Amounts:
        """Adds up the gains over acting on nobody, or else the profits of the tasks in which every case is decided."""
        return added((each.books.unit, each.earned) for each in self.postings if each.books.is_gain == as_gain)

    @property
    def days_earned(self) -> int:
        return sum(each.days for each in self._counted)

    @cached_property
    def _counted(self) -> list[Posting]:
        return [each for each in self.postings if each.earned is not None]

    @property
    def is_estimated(self) -> bool:
        """Whether the money is from overlapping windows, of which only a share was counted."""
        return any(each.share < 1 for each in self._counted)

    @property
    def is_partial(self) -> bool:
        return any(each.books.is_partial for each in self._counted)

    @property
    def why_no_money(self) -> str:
        """Says in a few words why no money was added up."""
        if not self.postings:
            return "no report"
        books = self.postings[-1].books
        if not books.states_costs:
            return "no costs stated"
        if not books.in_use:
            return "no model in use"
        if not any(each.books.has_money for each in self.postings):
            return "no usable outcomes"
        if books.days is None:
            return UNDATED
        return UNWINDOWED if books.span > books.window else "no new rows"

    def _money_in_words(self) -> Iterator[str]:
        gains = self.earned(as_gain=True)
        profits = self.earned(as_gain=False)
        if not (gains or profits):
            yield f"Not added up: {self.why_no_money}."
            yield from HOW_TO_ADD_UP.get(self.why_no_money, ())
            return
        counted = self._counted
        about = "about " if self.is_estimated else ""
        days = count(self.days_earned, "day")
        if gains:
            earned = amounts_in_words(gains)
            yield f"The model in use earned {about}{earned} compared with doing nothing, on the rows of {days}."
        if profits:
            costs = amounts_in_words({unit: -amount for unit, amount in profits.items()})
            yield f"The errors of the model in use cost {about}{costs}, on the rows of {days}."
        if left_out := len(self.postings) - len(counted):
            yield f"That leaves out {count(left_out, 'night')} with no new rows, or no usable outcomes."
        if self.is_estimated:
            yield "Each night adds its window's average for a new day, so the sum lags by half a window."
        if self.is_partial:
            yield "It covers only the rows that were judged, and not those of another split or without an outcome."
        nights = [each.night for each in counted]
        if bad := sum(night.trouble == "bad_data" for night in nights):
            yield f"That includes {count(bad, 'night')} with bad data."
        if changes := [self._day(now.date) for then, now in pairwise(nights) if now.terms != then.terms]:
            yield f"Its costs or budget changed on {listed(changes)}, and each night counts at its own."
        yield from dict.fromkeys(caveat for each in counted for caveat in each.books.caveats)

    # The incidents.

    @cached_property
    def log(self) -> list[Logged]:
        return log_of(self.standing, self.ledger, self.first)

    @property
    def could_find_incidents(self) -> bool:
        return any(status in ("healthy", "watch", "failing", "bad_data") for status in self.statuses.values())

    @property
    def cost(self) -> Amounts:
        return added(each for logged in self.log for each in logged.cost.items())

    @property
    def unpriced(self) -> int:
        """The bad nights whose cost is not known."""
        return sum(each.unpriced for each in self.log)

    def _incidents_in_words(self) -> Iterator[str]:
        for each in self.log[-MOST_NAMED:]:
            nights = period(each.began, each.trouble.night.date, self.last)
            cost = f"cost {each.cost_in_words}" if each.cost else "not priced"
            is_open = ", still open" if each.is_open else ""
            yield f"{WORDS[each.trouble.night.trouble]}, {nights}: {cost}{is_open}."
        if len(self.log) > MOST_NAMED:
            yield f"The log has {len(self.log) - MOST_NAMED} more."
