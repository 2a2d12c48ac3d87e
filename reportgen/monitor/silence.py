"""Whether chance explains a night, or a slice, that has no outcome from a table that records only events."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from statistics import median
from typing import NamedTuple

from reportgen.monitor.history import History, Night
from reportgen.results.records import Evidence, OutcomesInfo
from reportgen.stats.nights import SURELY_SOME

# One or two busy nights would set a level that a sound feed never gets back to. It is known after this many.
FEWEST_NIGHTS = 5


class Count(NamedTuple):
    due: float
    found: float


def outcomes_of(evidence: Evidence) -> OutcomesInfo | None:
    return evidence.setting.set_named(evidence.setting.headline).outcomes


def count_in(evidence: Evidence, within: str = "") -> Count | None:
    """Counts the due rows and their outcomes. A slice's outcomes are its rows of any class but the `absent` one."""
    outcomes = outcomes_of(evidence)
    if outcomes is None or outcomes.absent is None or not outcomes.due:
        return None
    if not within:
        return Count(outcomes.due, outcomes.found)
    setting = evidence.setting
    is_binary = setting.facts.acts_at_threshold
    rows = evidence.get("rows", within=within).value
    if not rows or outcomes.absent not in setting.classes:
        return None
    share = evidence.get("prevalence", of="" if is_binary else outcomes.absent, within=within).value
    if share is None:
        return None
    is_share_of_events = is_binary and outcomes.absent == setting.classes[0]
    return Count(rows, rows * (share if is_share_of_events else 1 - share))


def check_name(within: str = "") -> str:
    return f"outcomes in {within}" if within else "outcomes"


@dataclass(frozen=True)
class Feed:
    """The outcomes of the whole set, or of one slice, tonight and before."""

    history: History
    within: str = ""

    def _nights(self) -> Iterator[tuple[Night, Count]]:
        return ((night, own) for night in self.history.recent() if (own := count_in(night.results, self.within)))

    @cached_property
    def _silent(self) -> list[Count]:
        """The last nights that had no outcome."""
        return list(takewhile(lambda own: not own.found, (own for _, own in self._nights())))

    @cached_property
    def was_lost(self) -> bool:
        """Whether the last night with due rows had bad data for want of these outcomes."""
        name = f"Data: {check_name(self.within)}"
        last = islice(self._nights(), 1)
        return any(gate.finds_bad_data and gate.name == name for night, _ in last for gate in night.alarms)

    @cached_property
    def _usual(self) -> list[Count]:
        before = islice(self._nights(), len(self._silent), None)
        return list(islice((own for night, own in before if not night.has_bad_data), self.history.span))

    @property
    def must_recover(self) -> bool:
        """Whether the data stays bad until most of the usual outcomes are back."""
        return self.was_lost and len(self._usual) >= FEWEST_NIGHTS

    @cached_property
    def rate(self) -> float:
        """The usual share of rows with an outcome, or 0 if no night says. The median discounts a night's burst."""
        usual = self._usual
        # A slice that seldom has outcomes may be quiet for any length of time.
        shares = [own.found / own.due for own in usual if own.found or self.within]
        return min(sum(own.found for own in usual) / sum(own.due for own in usual), median(shares)) if shares else 0.0

    def is_silent_by_chance(self, tonight: Count) -> bool:
        """Says whether the usual rate explains a silence tonight, with that of the nights just before."""
        # Windows overlap, so each earlier night adds only one day.
        due = tonight.due + sum(own.due for own in self._silent) / self.history.tonight.setting.window
        return not self.was_lost and self.rate * due < SURELY_SOME


def is_quiet_night(history: History | None) -> bool:
    """Says whether tonight has no outcome at all, and earlier nights show that chance explains it."""
    whole = count_in(history.tonight) if history else None
    if history is None or whole is None or whole.found:
        return False
    feed = Feed(history)
    return feed.rate > 0 and feed.is_silent_by_chance(whole)
