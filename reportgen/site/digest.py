"""The digest: every audit of a site over a period, as one HTML page and one PDF."""

import datetime
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from reportgen.errors import Line, Problem, Refused
from reportgen.files import signed_page, write_page
from reportgen.models.workers import Workers, in_processes
from reportgen.numerals import DEFAULT_LOCALE, count, in_full, period, written_for
from reportgen.render.environment import render, with_fonts
from reportgen.render.notices import printable
from reportgen.render.pdf import printed
from reportgen.site import feeds
from reportgen.site.accounts import Account
from reportgen.site.agenda import MODELS
from reportgen.site.books import DAY, MISTAKES
from reportgen.site.entries import Entry
from reportgen.site.ledger import Amounts, added, amounts_in_words, as_shown, in_words, newest_first
from reportgen.site.publishing import Site
from reportgen.site.standing import DOWN, KINDS, WORDS

LONGEST_YEARS = 10
# With more audits than this, reading them side by side repays starting the processes.
MANY_AUDITS = 20
# Page one is squeezed to fit with up to this many rows. With more it runs on, in the usual type.
MOST_ON_A_PAGE = 30
# The size of an audit's chart, in the units of its drawing.
CHART_WIDTH = 600
CHART_HEIGHT = 90


class Chart(NamedTuple):
    """An audit's headline figure by night: the points of each stretch, and the figure at the top and the bottom."""

    title: str
    stretches: list[list[tuple[float, float]]]
    highest: str
    lowest: str


@dataclass(frozen=True)
class Digest:
    accounts: list[Account]
    first: datetime.date
    last: datetime.date
    templates: Path | None = None

    @classmethod
    def of(cls, site: Site, first: datetime.date, last: datetime.date) -> "Digest":
        """Reads a site's stored runs, and writes nothing there."""
        if (last - first).days > 366 * LONGEST_YEARS:
            cause = f"a digest covers at most {LONGEST_YEARS} years"
            raise Refused(Problem("--date", None, "", cause, "give a shorter period"))
        archives = [site.archive(name) for name in site.names]
        cores = Workers().cores if len(archives) > MANY_AUDITS else 1
        runs = list(in_processes([archive.entries for archive in archives], cores))
        accounts = [
            Account(archive.folder.name, entries, archive.is_retired, first, last)
            for archive, entries in zip(archives, runs, strict=True)
            if entries and entries[0].date <= last
        ]
        accounts = [each for each in accounts if each.statuses or each.standing.status != "retired"]
        dates = [entry.date for entries in runs for entry in entries]
        if not any(first <= date <= last for date in dates):
            fix = f"its runs are from {min(dates)} to {max(dates)}" if dates else "give the folder passed to --site"
            raise Refused(Problem(str(site.root), None, "", f"it holds no run from {first} to {last}", fix))
        return cls(sorted(accounts, key=_most_pressing_first), first, last, site.templates)

    def save(self, folder: Path, formats: Collection[str]) -> Iterator[Path]:
        """Writes the HTML before the PDF, which may fail for want of Pango, and yields each file."""
        makers = {"html": lambda: signed_page(self.html()), "pdf": self._pdf}
        for suffix in (each for each in makers if each in formats):
            name = f"digest-{self.first}-to-{self.last}.{suffix}"
            write_page(folder, name, makers[suffix]())
            yield folder / name

    def _pdf(self) -> bytes:
        rows = (row for each in self.accounts for row in feeds.history_rows(each.name, each.ledger, self.first))
        money = feeds.history_csv(filter(feeds.has_money, rows))
        return printed(self.html, {"history.csv": money.decode()}, self.last, "the digest")

    def html(self, squeeze: int = 0) -> str:
        books = [each.books for each in self.accounts if each.books]
        with written_for(_shared((each.locale for each in books), DEFAULT_LOCALE)):
            page = render(
                "site/digest.html",
                self.templates,
                digest=self,
                appearance={"paper": _shared((each.paper for each in books), "A4")},
                squeeze=squeeze,
                can_fit_a_page=self._rows_on_page_one <= MOST_ON_A_PAGE,
                titles=Counter(each.title.casefold() for each in self.accounts),
                log=newest_first(logged for each in self.accounts for logged in each.log),
                words=WORDS,
                in_words=in_words,
                chart_size=(CHART_WIDTH, CHART_HEIGHT),
            )
        return with_fonts(page)

    @property
    def period(self) -> str:
        return f"{period(self.first, self.last, self.last)} {self.last.year}"

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @cached_property
    def deciding(self) -> list[Account]:
        return [each for each in self.accounts if each.agenda.decisions]

    @property
    def _rows_on_page_one(self) -> int:
        """A decision takes the room of about two rows of the table."""
        return sum(1 + 2 * len(each.agenda.decisions) for each in self.accounts)

    @property
    def headline(self) -> str:
        audits = count(len(self.accounts), "audit")
        if not self.deciding:
            return f"No decision waits, in {audits}."
        return f"{len(self.deciding)} of {audits} {'needs' if len(self.deciding) == 1 else 'need'} a decision."

    def terminal_lines(self) -> list[Line]:
        asks = [f"{each.name}: {decision.ask}" for each in self.accounts for decision in each.agenda.decisions]
        return [Line(self.headline, "doubtful" if asks else "plain"), *(Line(printable(ask), "plain") for ask in asks)]

    def totals(self) -> Iterator[tuple[str, str]]:
        """Yields the labelled lines under the headline."""
        if money := list(self._money()):
            yield "Money", " ".join(money)
        yield "Incidents", " ".join(self._incidents())
        if doubts := list(self._in_doubt()):
            yield "In doubt", " ".join(doubts)

    def _money(self) -> Iterator[str]:
        about = "about " if any(each.is_estimated for each in self.accounts) else ""
        earning = [each for each in self.accounts if _total([each.earned(as_gain=True)])]
        erring = [each for each in self.accounts if _total([each.earned(as_gain=False)])]
        gains = _total(each.earned(as_gain=True) for each in earning)
        won = {unit: amount for unit, amount in gains.items() if amount >= 0}
        lost = {unit: -amount for unit, amount in gains.items() if amount < 0}
        verbs = [f"{verb} {about}{amounts_in_words(each)}" for verb, each in (("earned", won), ("lost", lost)) if each]
        if verbs:
            yield f"{self._named(earning)} {', and '.join(verbs)} compared with doing nothing, after any incidents."
        if erring:
            profits = _total(each.earned(as_gain=False) for each in erring)
            costs = amounts_in_words({unit: -amount for unit, amount in profits.items()})
            yield f"{'Separately, in' if verbs else 'In'} {self._named(erring)}, errors cost {about}{costs}."
        without = [each for each in self.accounts if each not in earning and each not in erring]
        if (earning or erring) and without:
            yield f"There is no sum in a currency for {self._named(without)}."

    @staticmethod
    def _named(accounts: list[Account]) -> str:
        """Names one audit, and counts several."""
        return f"“{accounts[0].title}”" if len(accounts) == 1 else count(len(accounts), "audit")

    def _incidents(self) -> Iterator[str]:
        log = [logged for each in self.accounts for logged in each.log]
        if not log:
            yield "None was found."
            return
        yield f"{len(log)}, with {sum(each.is_open for each in log) or 'none'} still open."
        cost = {unit: amount for unit, amount in _total(each.cost for each in self.accounts).items() if amount}
        if cost:
            yield f"Together they cost {amounts_in_words(cost)} in the period."
        if unpriced := [each for each in self.accounts if each.unpriced or (each.log and not _total([each.cost]))]:
            yield f"Some bad nights of {self._named(unpriced)} have no price in a currency."

    def _in_doubt(self) -> Iterator[str]:
        nights = Counter(status for each in self.accounts for status in each.statuses.values())
        if nights["missing"]:
            yield f"{count(nights['missing'], 'nightly run')} did not come."
        if went_wrong := sum(nights[status] for status in DOWN):
            yield f"{count(went_wrong, 'run')} gave no report, or only part of one."
        doubts = {"watch": "on watch", "pending": "not fully judged", "unchecked": "with no gates to pass"}
        for status, words in doubts.items():
            if found := [
                each for each in self.accounts if each.standing.status == status and each not in self.deciding
            ]:
                yield f"{self._named(found)} ended the period {words}."
        if self.last >= datetime.date.today():
            yield f"The period was not over on {in_full(datetime.date.today())}, when this was made."

    def strip(self, account: Account) -> Iterator[tuple[str, int, int]]:
        """Yields each stretch of nights with one status: that status, its first day's place, and its days."""
        statuses = [account.statuses.get(self.first + day * DAY) for day in range(self.days)]
        for status, places in groupby(range(self.days), key=statuses.__getitem__):
            if status:
                days = list(places)
                yield status, days[0], len(days)

    def chart(self, account: Account) -> Chart | None:
        """Follows the headline figure of whichever model was in use on each night."""
        nights = [each.night for each in account.postings if str(each.night.figure_key) in each.night.points]
        line = [night for night in nights if _measure_of(night) == _measure_of(nights[-1])]
        if len(line) < 2:
            return None

        def value(night: Entry) -> float:
            return night.points[str(night.figure_key)][0]

        lowest, highest = min(line, key=value), max(line, key=value)
        spread = value(highest) - value(lowest)

        def place(night: Entry) -> tuple[float, float]:
            across = ((night.date - self.first).days + 0.5) / self.days
            down = (value(highest) - value(night)) / spread if spread else 0.5
            return round(CHART_WIDTH * across, 1), round(CHART_HEIGHT * down, 1)

        # The line breaks where the model or the costs changed.
        stretches = groupby(line, key=lambda night: (night.figure_key, night.terms))
        title = ", then ".join(dict.fromkeys(night.figure_name for night in line))
        return Chart(title, [list(map(place, each)) for _, each in stretches], highest.figure, lowest.figure)


def _measure_of(night: Entry) -> tuple[object, ...]:
    return night.figure_key and night.figure_key.metric, night.currency, night.problem


def _most_pressing_first(account: Account) -> tuple[int, int, datetime.date, str]:
    rank = min((each.about for each in account.agenda.decisions), default=MODELS + 1)
    standing = account.standing
    return rank, list(KINDS).index(standing.kind), standing.since or datetime.date.max, account.title.casefold()


def _shared(values: Iterable[str], otherwise: str) -> str:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else otherwise


def _total(amounts: Iterable[Amounts]) -> Amounts:
    """Adds the audits' amounts by currency, as they are shown. Mistakes and money in no currency stay apart."""
    in_currencies = (each for of_audit in amounts for each in of_audit.items() if each[0] not in ("", MISTAKES))
    return dict(sorted(added((unit, as_shown(amount, unit)) for unit, amount in in_currencies).items()))
