"""The decisions that an audit waits for at the end of a period, and the challengers' leads behind them."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from reportgen.monitor.history import former_name, is_same_problem
from reportgen.monitor.versions import as_of, no_longer_runs, worse_version
from reportgen.numerals import count, day_and_month, listed, plain, rough
from reportgen.results.judged import LEAST_SHARE
from reportgen.site.books import Advice, Books, Lead, going_back
from reportgen.site.entries import Entry
from reportgen.site.ledger import Ledger, Posting, amounts_in_words, in_words
from reportgen.site.standing import Standing
from reportgen.stats.nights import PooledLead, pooled_lead

# What a decision is about, the most pressing first.
INCIDENT, STOP, MODELS = range(3)


class Decision(NamedTuple):
    about: int
    ask: str
    why: str


class Challenge(NamedTuple):
    """An option's lead over the model in use. It is clear if it is beyond chance, notable and allowed."""

    option: str
    is_clear: bool
    lead: PooledLead
    text: str


@dataclass(frozen=True)
class Agenda:
    """`standing` and `ledger` end with the period, and `postings` are those within it."""

    standing: Standing
    ledger: Ledger
    postings: list[Posting]
    last: datetime.date

    @cached_property
    def decisions(self) -> list[Decision]:
        if self.standing.status == "retired":
            return []
        trouble = self.standing.trouble
        # While the model in use fails, the advice on models is part of the remedy.
        is_failing = trouble is not None and trouble.night.trouble == "failing" and not _spare_model(trouble.night)
        found = [self._about_incident(), self._about_stop(), None if is_failing else self._about_models()]
        return [each for each in found if each]

    def _about_incident(self) -> Decision | None:
        trouble = self.standing.trouble
        if trouble is None:
            return None
        night = trouble.night
        why = [night.reason]
        if night.books and night.books.incident and night.books.incident.slices and night.trouble == "failing":
            why.append(f"The fall is in {listed(night.books.incident.slices)}.")
        cost = self.ledger.cost_of(trouble.nights)
        if any(amount > 0 for amount in cost.values()):
            why.append(f"This incident has cost {amounts_in_words(cost)} so far.")
        if night != self.standing.last:
            why.append(f"No run after {self._day(night.date)} could tell whether that is over.")
        return Decision(INCIDENT, _remedy(night), " ".join(why))

    def _about_stop(self) -> Decision | None:
        standing = self.standing
        if not (standing.is_down or standing.lapse):
            return None
        why = [standing.lapse]
        if standing.is_down:
            why.append(f"The last run, of {self._day(standing.last.date)}, went wrong. {standing.cause}")
        if standing.reported and standing.reported.date < standing.last.date:
            why.append(f"The last report is of {self._day(standing.reported.date)}.")
        return Decision(STOP, "Get the audit running again, or retire it.", " ".join(filter(None, why)))

    def _about_models(self) -> Decision | None:
        if self._judged is None:
            return None
        books = self._judged.books
        if books.advice:
            return Decision(MODELS, books.advice.text, " ".join(self._reasons(self._judged, books.advice)))
        if self.challenges and (best := self.challenges[0]).is_clear:
            why = f"{best.text} That is clear only over the whole period, so the nightly reports do not advise it."
            return Decision(MODELS, f"Consider switching to {books.phrases[best.option]}.", why)
        return None

    def _reasons(self, newest: Posting, advice: Advice) -> Iterator[str]:
        """Gives the period's evidence for a report's advice, or else that report's own, and how long it has stood."""
        option = newest.books.option
        pooled = (each.text for each in self.challenges if advice.is_a_change and each.option == option)
        yield next(pooled, advice.why)

        def says_the_same(posting: Posting) -> bool:
            then = posting.books.advice
            return then is not None and (
                posting.books.option == option if advice.is_a_change else then.text == advice.text
            )

        judged = (each for each in reversed(self.ledger.postings.values()) if each.night.has_labels)
        *later, first = takewhile(says_the_same, judged)
        day = self._day(first.night.date)
        yield f"The reports have advised this since {day}." if later else f"Only the report of {day} advises this."
        if advice.threshold:
            yield f"Threshold: {advice.threshold}."
        if advice.warning:
            yield f"Warning: {advice.warning}"

    def _day(self, date: datetime.date) -> str:
        return day_and_month(date, self.last)

    @cached_property
    def _judged(self) -> Posting | None:
        """The period's last night with labels."""
        return next((each for each in reversed(self.postings) if each.night.has_labels), None)

    @cached_property
    def challenges(self) -> list[Challenge]:
        """The leads of the spec's other models and of the option that is advised, the best first."""
        newest = self._judged
        if newest is None:
            return []
        books = newest.books
        options = (name for name in books.leads if name in books.challengers or name == books.option)
        found = (self._challenge(option, newest) for option in options)
        return sorted(filter(None, found), key=lambda each: (not each.is_clear, -each.lead.mean))

    def _challenge(self, option: str, newest: Posting) -> Challenge | None:
        books = newest.books
        sound = (each for each in self.postings if each.days and not self._was_amiss(each.night.date))
        nights = [(*then, each.share, each.days) for each in sound if (then := _lead_on(each, option, newest))]
        if not nights:
            return None
        values, errors, gains, shares, days = np.array(nights).T
        lead = pooled_lead(values, errors, shares, tries=max(len(books.challengers), 1))
        if lead is None:
            return None
        is_notable = lead.mean > LEAST_SHARE * max(float(np.average(gains, weights=shares)), 0)
        is_clear = lead.is_clear and is_notable and option not in books.ruled_out
        text = _lead_in_words(option, books, lead, float(shares.sum()), int(days.sum()))
        if lead.mean > 0 and not is_clear:
            text += f" {_why_not_clear(option, books, lead)}"
        return Challenge(option, is_clear, lead, text)

    def _was_amiss(self, date: datetime.date) -> bool:
        """Says whether the data or the model in use had a fault, which is no merit of a challenger."""
        troubles = (each for each in self.ledger.troubles if not all(map(_spare_model, each.nights)))
        return any(trouble.fell <= date <= trouble.night.date for trouble in troubles)


def _lead_on(posting: Posting, option: str, newest: Posting) -> Lead | None:
    """Gives an option's lead on a night that had the newest night's model in use, target and costs."""
    night, books = posting.night, posting.books
    in_use = former_name(newest.books.in_use, newest.night.sources, night.sources)
    is_same_terms = (night.terms, books.leads_in) == (newest.night.terms, newest.books.leads_in)
    if not (books.leads and in_use == books.in_use and is_same_terms):
        return None
    if not is_same_problem(night.problem, newest.night.problem):
        return None
    # A night that measured no adjustment of the champion found none that did better.
    no_better = Lead(0.0, 0.0, 0.0) if option == newest.books.adjusted else None
    return books.leads.get(former_name(option, newest.night.sources, night.sources), no_better)


def _spare_model(night: Entry) -> str:
    """Names the model that a night's incident is about, if that is not the one in use."""
    books = night.books
    if books is None or books.incident is None or night.trouble != "failing":
        return ""
    return books.phrases[books.incident.model] if books.incident.model in books.challengers else ""


def _remedy(night: Entry) -> str:
    books = night.books
    if night.trouble == "bad_data" or books is None:
        return "Mend the data."
    if spare := _spare_model(night):
        return f"Mend or drop {spare}, which is not in use."
    blamed = books.incident.sighting if books.incident else None
    if blamed and blamed.is_running:
        advice = f"Mend version {blamed.version}, or consider going back to the one before."
        return " ".join([advice, *as_of(blamed, night.date)])
    if worse := worse_version(books.rollouts, books.in_use):
        return " ".join(["Mend the model.", going_back(worse), *as_of(worse.sighting, night.date)])
    if blamed:
        return no_longer_runs(blamed.version)
    if books.advice and books.advice.is_a_change:
        return f"Mend the model. Until then: {books.advice.text}"
    return "Mend the model, or accept its new level."


def _lead_in_words(option: str, books: Books, lead: PooledLead, nights: float, days: int) -> str:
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
    challenger, in_use = (books.phrases[name] for name in (option, books.in_use))
    return f"Over {count(days, 'ordinary day')} together, {challenger} did {side} than {in_use} by {size}{measure}."


def _why_not_clear(option: str, books: Books, lead: PooledLead) -> str:
    if option in books.ruled_out:
        return "But it fails a gate or the requirement."
    if lead.is_clear:
        return "That is a small share of what the model gains."
    return "That lead is likely, but not certain." if lead.low > 0 else "That lead could be chance."
