"""One audit over a period, as the digest tells it: its nights, its money, and the decision that it waits for."""

import datetime
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from reportgen.monitor.history import former_name, is_same_problem
from reportgen.numerals import count, day_and_month, listed, period, plain, rough
from reportgen.results.judged import LEAST_SHARE
from reportgen.site.books import DAY, Advice, Books
from reportgen.site.entries import Entry
from reportgen.site.ledger import Amounts, Ledger, Logged, Posting, added, amounts_in_words, in_words, log_of
from reportgen.site.pages import deploys_of
from reportgen.site.standing import RECENT_RUNS, WORDS, Rhythm, Standing
from reportgen.stats.nights import PooledLead, pooled_lead

MOST_NAMED = 3
# The ranks of decisions.
ABOUT_INCIDENT, ABOUT_STOP, ABOUT_MODELS = range(3)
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
    "pending": "pending",
    "unchecked": "without gates",
    "retired": "retired",
    "healthy": "healthy",
}


class Decision(NamedTuple):
    """What the meeting is asked to do about an audit, and why. Those of a lower `rank` are more pressing."""

    rank: int
    ask: str
    why: str


class Challenge(NamedTuple):
    model: str
    is_clear: bool
    lead: PooledLead
    text: str


@dataclass(frozen=True)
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
        return Ledger(self._runs)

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

    def said(self) -> Iterator[tuple[str, str]]:
        """Yields the labelled lines of the audit's half page."""
        decision = self.decision
        quoted = decision.why if decision else ""
        is_told = decision and (decision.rank < ABOUT_MODELS or self.standing.text == decision.ask)
        lines = {
            "Decide": [decision.ask, decision.why] if decision else [],
            "At the end": [] if is_told else [self.standing.text],
            "Nights": self._nights_in_words(),
            "Money": self._money_in_words(),
            "Incidents": self._incidents_in_words(),
            "Challengers": [each.text for each in self.challenges[:MOST_NAMED] if each.text not in quoted],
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
        counting = (each for each in self.postings if each.share and each.books.is_gain == as_gain)
        return added((each.books.unit, each.earned) for each in counting)

    @property
    def days_earned(self) -> int:
        return sum(each.days for each in self.postings if each.earned is not None)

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
        return "rows have no dates" if books.days is None else "no new rows"

    def _money_in_words(self) -> Iterator[str]:
        gains = self.earned(as_gain=True)
        profits = self.earned(as_gain=False)
        if not (gains or profits):
            yield f"Not added up: {self.why_no_money}."
            if self.why_no_money == "rows have no dates":
                yield "Two nights might share rows. Name their dates in `time`, or put {date} in the path."
            return
        counted = [each for each in self.postings if each.earned is not None and each.days]
        days = count(self.days_earned, "day")
        if gains:
            yield f"The model in use earned {amounts_in_words(gains)} over acting on nobody, on the rows of {days}."
        if profits:
            costs = amounts_in_words({unit: -amount for unit, amount in profits.items()})
            yield f"The errors of the model in use cost {costs}, on the rows of {days}."
        if left_out := len(self.postings) - len(counted):
            yield f"That leaves out {count(left_out, 'night')} with no new rows, or no usable outcomes."
        if any(each.share < 1 for each in counted):
            yield "Its windows overlap, so each night counts by its share of new days."
        if bad := sum(each.night.trouble == "bad_data" for each in counted):
            yield f"That includes {count(bad, 'night')} with bad data."
        if changes := [now.night.date for then, now in pairwise(counted) if now.night.terms != then.night.terms]:
            yield f"Its costs or budget changed on {listed(list(map(self._day, changes)))}; each night has its own."
        yield from dict.fromkeys(caveat for each in counted for caveat in each.books.caveats)

    # The incidents.

    @cached_property
    def log(self) -> list[Logged]:
        if self.standing.is_retired and not self.statuses:
            return []
        return log_of(self.name, self.title, self.ledger, self.first)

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
            is_open = ", still open" if each.trouble.ended is None else ""
            yield f"{WORDS[each.trouble.night.trouble]}, {nights}: {cost}{is_open}."
        if len(self.log) > MOST_NAMED:
            yield f"The log has {len(self.log) - MOST_NAMED} more."

    # The challengers.

    @cached_property
    def _judged(self) -> Posting | None:
        """The period's last night with labels."""
        return next((each for each in reversed(self.postings) if each.night.has_labels), None)

    @cached_property
    def challenges(self) -> list[Challenge]:
        """Each challenger's lead over the period, the best first."""
        newest = self._judged
        if newest is None:
            return []
        found = (self._challenge(model, newest) for model in newest.books.leads)
        return sorted(filter(None, found), key=lambda each: (not each.is_clear, -each.lead.mean))

    def _challenge(self, model: str, newest: Posting) -> Challenge | None:
        """Pools the nights on which the same two models met on the newest night's terms."""
        books = newest.books
        nights = []
        for each in self.postings:
            night = each.night
            challenger = former_name(model, newest.night.sources, night.sources)
            in_use = former_name(books.in_use, newest.night.sources, night.sources)
            is_same_pair = challenger in each.books.leads and in_use == each.books.in_use
            is_same_terms = (night.terms, each.books.leads_in) == (newest.night.terms, books.leads_in)
            # A passing fault of the model in use is no merit of its challenger.
            is_sound = each.days > 0 and not self._is_in_an_incident(night.date)
            if is_same_pair and is_same_terms and is_sound and is_same_problem(night.problem, newest.night.problem):
                nights.append((*each.books.leads[challenger], each.share, each.days))
        if not nights:
            return None
        values, errors, gains, shares, days = np.array(nights).T
        lead = pooled_lead(values, errors, shares, tries=len(books.leads))
        if lead is None:
            return None
        is_notable = lead.mean > LEAST_SHARE * max(float(np.average(gains, weights=shares)), 0)
        is_clear = lead.is_clear and is_notable and model not in books.ruled_out
        text = _lead_in_words(model, books, lead, float(shares.sum()), int(days.sum()))
        if lead.mean > 0 and not is_clear:
            text += f" {_why_not_enough(model, books, lead)}"
        return Challenge(model, is_clear, lead, text)

    def _is_in_an_incident(self, date: datetime.date) -> bool:
        return any(trouble.fell <= date <= trouble.night.date for trouble in self.ledger.troubles)

    # The decision.

    @cached_property
    def decision(self) -> Decision | None:
        """The most pressing thing that waits at the period's end."""
        if self.standing.status == "retired":
            return None
        return self._about_incident() or self._about_stop() or self._about_models()

    def _about_incident(self) -> Decision | None:
        trouble = self.standing.trouble
        if trouble is None:
            return None
        books = trouble.night.books
        why = [trouble.night.reason]
        if books and books.incident and books.incident.slices and trouble.night.trouble == "failing":
            why.append(f"The fall is in {listed(books.incident.slices)}.")
        cost = self.ledger.cost_of(trouble.nights)
        if any(amount > 0 for amount in cost.values()):
            why.append(f"It has cost {amounts_in_words(cost)} so far.")
        return Decision(ABOUT_INCIDENT, _remedy(trouble.night), " ".join([*why, *self.standing.notes]))

    def _about_stop(self) -> Decision | None:
        standing = self.standing
        if not (standing.is_down or standing.status == "overdue"):
            return None
        last = f"Its last report is of {self._day(standing.reported.date)}." if standing.reported else ""
        why = " ".join(filter(None, [*standing.notes, standing.cause, last]))
        return Decision(ABOUT_STOP, "Get the audit running again, or retire it.", why)

    def _about_models(self) -> Decision | None:
        if self._judged is None:
            return None
        books = self._judged.books
        if advice := books.advice:
            pooled = [each.text for each in self.challenges if advice.is_a_change and each.model == books.option]
            reasons = [*(pooled or [advice.why]), self._since_when(books, advice)]
            return Decision(ABOUT_MODELS, advice.text, " ".join(filter(None, reasons)))
        if self.challenges and (best := self.challenges[0]).is_clear:
            why = f"{best.text} That is clear only over the whole period, so the nightly reports do not advise it."
            return Decision(ABOUT_MODELS, f"Consider switching to {books.phrases[best.model]}.", why)
        return None

    def _since_when(self, books: Books, advice: Advice) -> str:
        def says_the_same(posting: Posting) -> bool:
            then = posting.books
            return then.advice is not None and (
                then.option == books.option if advice.is_a_change else then.advice.text == advice.text
            )

        judged = (each for each in reversed(self.ledger.postings.values()) if each.night.has_labels)
        *later, first = takewhile(says_the_same, judged)
        day = self._day(first.night.date)
        return f"The reports have said so since {day}." if later else f"Only the report of {day} says so."


def _remedy(night: Entry) -> str:
    books = night.books
    if night.trouble == "bad_data" or books is None:
        return "Mend the data."
    model = books.incident.model if books.incident else ""
    if model in books.phrases and books.in_use not in ("", model):
        return f"Mend or drop {books.phrases[model]}, which is not in use."
    if books.incident and books.incident.version:
        return f"Mend version {books.incident.version}, or consider going back to the one before."
    if books.advice and books.advice.is_a_change:
        return f"Mend the model. Until then: {books.advice.text}"
    return "Mend the model, or accept its new level."


def _lead_in_words(model: str, books: Books, lead: PooledLead, nights: float, days: int) -> str:
    """States a lead in the direction in which it runs. `nights` carries one night's total to the period's."""
    sign = 1 if lead.mean >= 0 else -1
    scale = sign * (nights if books.leads_unit == "money" else 1)

    def written(value: float) -> str:
        if not books.leads_in:
            return in_words(rough(value, 3), books.unit or "")
        return f"{plain(100 * value, 2)} points" if books.leads_unit == "rate" else plain(value, 2)

    low, high = sorted(end * scale for end in (lead.low, lead.high))
    size = f"{written(lead.mean * scale)} (95%: {written(low)} to {written(high)})"
    side = "better" if sign > 0 else "worse"
    measure = f" in {books.leads_in}" if books.leads_in else ""
    challenger, in_use = (books.phrases[name] for name in (model, books.in_use))
    return f"On {count(days, 'day')} with no incident, {challenger} did {side} than {in_use} by {size}{measure}."


def _why_not_enough(model: str, books: Books, lead: PooledLead) -> str:
    if model in books.ruled_out:
        return "But it fails a gate or the requirement."
    return "That is too little to be worth a change." if lead.is_clear else "That is not yet clear enough to act on."
