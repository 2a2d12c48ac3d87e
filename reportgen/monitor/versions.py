"""A model's versions over the nights: when each was deployed, and how a new one does beside the old."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from scipy.special import ndtri

from reportgen.monitor.history import History, Night, terms_of
from reportgen.numerals import Sentences, day_and_month, value_key
from reportgen.results.details import Contrast, Gap, Versions, WaitingDay
from reportgen.results.judged import Deploy, Rollout, Sighting, Standing
from reportgen.results.records import Evidence
from reportgen.stats.unpaired import AT_EVERY_LOOK, pooled

# Which versions ran on each day, and the deploys that follow from that.


# A version that was gone for under a week is back only with this share of the rows. With less, it is a straggler.
NOTABLE_SHARE = 0.05
WEEK = datetime.timedelta(7)
# Rows without labels show that a version is gone only if its last share would have given it this many of them.
MISSED_ROWS = 20

# A day, and each version's share of its rows.
Shares = tuple[datetime.date, dict[str, float]]


class Day(NamedTuple):
    # The first run that had the day's rows.
    run: datetime.date
    day: datetime.date
    shares: dict[str, float]

    @property
    def main(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)


def versions_in(evidence: Evidence, model: str) -> Versions | None:
    return next((each for each in evidence.versions if each.model == model), None)


def last_day_of(evidence: Evidence, date: datetime.date) -> datetime.date:
    """Gives the day that stands for a run's rows if they have none of their own."""
    days = evidence.setting.set_named(evidence.setting.headline).days
    return days[1] if days else date


def shares_by_day(evidence: Evidence, date: datetime.date, versions: Versions) -> list[Shares]:
    return [(each.day or last_day_of(evidence, date), each.shares) for each in versions.days]


def days_in(runs: Iterable[tuple[datetime.date, Sequence[Shares]]]) -> list[Day]:
    """Gives each day once, from runs that are oldest first. A version keeps the spelling that it first had."""
    days: list[Day] = []
    spelling: dict[str, str] = {}
    for run, of_run in runs:
        for day, shares in of_run:
            # A stray row from the future would hide every day until then.
            if (not days or day > days[-1].day) and (day - run).days <= 1:
                spelt = {spelling.setdefault(value_key(name), name): share for name, share in shares.items()}
                days.append(Day(run, day, spelt))
    return days


def in_order_of_arrival(days: Sequence[Day]) -> list[str]:
    """Lists the versions, oldest first. Those that came on one day go by their names, in which 1.9 is before 1.10."""
    return list(dict.fromkeys(name for day in days for name in sorted(day.shares, key=_natural_order)))


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def deploys_in(model: str, days: Sequence[Day]) -> Iterator[Deploy]:
    """Yields each version's first day and each return, except in the first run, which has nothing before it."""
    arrivals = in_order_of_arrival(days)
    last_seen: dict[str, datetime.date] = {}
    for before, day in zip([None, *days], days, strict=False):
        if before and day.run != days[0].run:
            for name in day.shares:
                is_known = name in last_seen
                if not is_known or _has_returned(name, before, day, last_seen[name], arrivals):
                    yield Deploy(
                        model=model,
                        version=name,
                        replaces=before.main,
                        date=day.run,
                        rows_since=day.day,
                        is_return=is_known,
                    )
        last_seen |= dict.fromkeys(day.shares, day.day)


def _has_returned(name: str, before: Day, day: Day, last_seen: datetime.date, arrivals: list[str]) -> bool:
    if name in before.shares:
        # It never left, and has now taken over from a newer one.
        return name == day.main and before.main not in day.shares and arrivals.index(name) < arrivals.index(before.main)
    # On a small day, it may only have had too few rows to be shown.
    was_gone = sum(before.shares.values()) > 1 - NOTABLE_SHARE
    return (was_gone and day.shares[name] >= NOTABLE_SHARE) or before.day - last_seen >= WEEK


# Two versions on the days on which both ran.


# The chance, at one look, that rows which were split at random are said to differ in anything.
FALSE_DIFFERENCE = 0.001


class Comparison(NamedTuple):
    """`version` minus `versus`, pooled over the `days` on which both ran and could be measured."""

    version: str
    versus: str
    days: list[datetime.date]
    value: float = 0.0
    se: float = 0.0
    # The traits in which their rows clearly differ, the clearest first.
    differ_in: tuple[str, ...] = ()

    def standing(self, better: int) -> Standing:
        if self.differ_in or abs(self.value) <= AT_EVERY_LOOK * self.se:
            return "too_close_to_call"
        return "better" if self.value * better > 0 else "worse"


def _differences(contrasts: Iterable[Contrast]) -> tuple[str, ...]:
    by_trait: dict[str, list[Gap]] = {}
    for contrast in contrasts:
        for name, gap in contrast.traits.items():
            by_trait.setdefault(name, []).append(gap)
    errors = {name: abs(value) / se for name, gaps in by_trait.items() for value, se in [pooled(gaps)] if se}
    clear = -ndtri(FALSE_DIFFERENCE / 2 / max(len(errors), 1))
    return tuple(sorted((name for name in errors if errors[name] > clear), key=lambda name: -errors[name]))


def _turned(contrast: Contrast) -> Contrast:
    def negated(gap: Gap) -> Gap:
        return gap._replace(value=-gap.value)

    traits = {name: negated(gap) for name, gap in contrast.traits.items()}
    return Contrast(version=contrast.versus, versus=contrast.version, result=negated(contrast.result), traits=traits)


@dataclass(frozen=True)
class Releases:
    """A model's versions, tonight and on the earlier nights. `nights` and `days` are oldest first."""

    model: str
    metric: str
    nights: Sequence[Night]
    days: Sequence[Day]
    # By day, from the newest run that measured it on tonight's terms.
    contrasts: Mapping[datetime.date, Sequence[Contrast]]
    # Whether the days of a window can be told apart. If not, nobody knows whether two versions shared one.
    knows_days: bool
    # The first day of tonight's rows.
    first_day: datetime.date
    # The days after the last of `days`, whose rows have no labels yet.
    newer: Sequence[WaitingDay]

    @classmethod
    def of(cls, tonight: Evidence, date: datetime.date, history: History | None, model: str) -> "Releases | None":
        """Gives None if none of the model's versions is known tonight."""
        own = versions_in(tonight, model)
        if own is None or not own.days:
            return None
        nights = _nights_with_versions(history, model) if history else []
        runs = [(night.results, night.date, night.name_of(model), _has_tonights_terms(night)) for night in nights]
        shares = []
        contrasts: dict[datetime.date, Sequence[Contrast]] = {}
        for evidence, run, name, has_same_terms in [*runs, (tonight, date, model, True)]:
            versions = versions_in(evidence, name)
            assert versions is not None
            shares.append((run, shares_by_day(evidence, run, versions)))
            is_alike = versions.metric == own.metric and (has_same_terms or own.metric == "roc_auc")
            is_sound = evidence.has_typical_labels and not evidence.is_stuck
            if is_alike and is_sound and _knows_days(evidence, versions):
                contrasts |= {each.day or last_day_of(evidence, run): each.contrasts for each in versions.days}
        first_day = own.days[0].day or last_day_of(tonight, date)
        days = days_in(shares)
        newer = [each for each in own.waiting if days and each.day > days[-1].day and (each.day - date).days <= 1]
        return cls(model, own.metric, nights, days, contrasts, _knows_days(tonight, own), first_day, newer)

    @cached_property
    def deploys(self) -> list[Deploy]:
        return list(deploys_in(self.model, self.days))

    @property
    def running(self) -> dict[str, float]:
        """The versions of the newest day, with their shares."""
        return self.days[-1].shares

    def sighting(self, version: str) -> Sighting:
        share = self.running.get(version, 0.0)
        seen = [(self.days[-1].day, version in self.running)]
        for each in self.newer:
            is_running = value_key(version) in map(value_key, each.versions)
            if is_running or share * each.rows >= MISSED_ROWS:
                seen.append((each.day, is_running))
        day, is_running = max(seen)
        return Sighting(version=version, day=day, is_running=is_running)

    def shared_days(self, version: str, versus: str) -> list[datetime.date]:
        return [day.day for day in self.days if version in day.shares and versus in day.shares]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Compares the versions that ran together, or of which one replaced the other, of late.

        That is in tonight's rows, or in the last week's. The newest pair comes first.
        """
        arrivals = in_order_of_arrival(self.days)
        pairs = []
        for before, day in zip([self.days[0], *self.days], self.days, strict=False):
            if day.day >= self.first_day or self.days[-1].day - day.day < WEEK:
                pairs += [(name, day.main) for name in (*day.shares, before.main) if name != day.main]
        newer_first = (tuple(sorted(pair, key=arrivals.index, reverse=True)) for pair in reversed(pairs))
        return [self.compared(*pair) for pair in dict.fromkeys(newer_first)]

    def compared(self, version: str, versus: str) -> Comparison:
        wanted = value_key(version), value_key(versus)
        found = {}
        for day, contrasts in sorted(self.contrasts.items()):
            for each in contrasts:
                pair = value_key(each.version), value_key(each.versus)
                if set(pair) == set(wanted):
                    found[day] = each if pair == wanted else _turned(each)
        if not found:
            return Comparison(version, versus, [])
        value, se = pooled([each.result for each in found.values()])
        return Comparison(version, versus, list(found), value, se, _differences(found.values()))


def worse_version(rollouts: Iterable[Rollout], model: str | None) -> Rollout | None:
    return next((each for each in rollouts if each.model == model and each.is_running_and_worse), None)


def as_of(sighting: Sighting | None, today: datetime.date) -> Sentences:
    """Dates the advice to go back from a version, if it rests on rows from before the run."""
    if sighting and sighting.is_running and sighting.day < today:
        day = day_and_month(sighting.day, today)
        yield f"That is as of {day}, the last day on which {sighting.version} is known to have run."


def no_longer_runs(version: str) -> str:
    return f"Version {version} no longer runs, so see whether the next nights are back to usual."


def _nights_with_versions(history: History, model: str) -> list[Night]:
    """Gives the last nights, oldest first. They reach back before any fall, however long it has lasted."""
    nights = []
    passing = 0
    for night in history.nights():
        if versions_in(night.results, night.name_of(model)):
            nights.append(night)
        passing += not night.failures_of(model)
        if passing == history.span:
            break
    return nights[::-1]


def _has_tonights_terms(night: Night) -> bool:
    before, now = terms_of(night.results.provenance.spec), night.tonights_terms
    return (before.money, before.rules) == (now.money, now.rules)


def _knows_days(evidence: Evidence, versions: Versions) -> bool:
    return evidence.setting.window == 1 or all(each.day for each in versions.days)
