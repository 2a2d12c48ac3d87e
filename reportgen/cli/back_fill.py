"""Every night of a range in one command, and how often each gate would have failed.

With a site, every night is stored. Without one it is a replay: the history is held in memory, and only the last night
is written.
"""

import datetime
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from reportgen.cli.batch import Batch
from reportgen.cli.jobs import Job, Outcome, load_jobs
from reportgen.cli.lost_outcomes import DATA_IS_GONE, loss_of_outcomes
from reportgen.data.sources import has_files
from reportgen.data.window import paths_of
from reportgen.errors import BROKEN, GATE_FAILED, Line
from reportgen.files import page_to_open
from reportgen.monitor.gates import is_built_in
from reportgen.numerals import count, percent
from reportgen.render.notices import STATUS_WORDS, printable, terminal_lines
from reportgen.report import Report
from reportgen.results.judged import Gate
from reportgen.site.entries import fingerprint_of
from reportgen.site.replayed import Replayed
from reportgen.spec.load import LoadedSpec
from reportgen.terminal import during

progress = logging.getLogger("reportgen")

Dates = list[datetime.date]
# The summary names no more runs of nights than this on one line.
MOST_SPANS = 6


@dataclass
class _Counts:
    """What became of one audit's nights."""

    statuses: Counter[str] = field(default_factory=Counter)
    without_report: Dates = field(default_factory=list)
    partly_broken: Dates = field(default_factory=list)
    # The dates that were not run, by the reason.
    skipped: dict[str, Dates] = field(default_factory=lambda: defaultdict(list))
    # By gate: the nights of each outcome, and the dates on which it failed or warned.
    gates: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    tripped: dict[str, Dates] = field(default_factory=lambda: defaultdict(list))
    built_in: set[str] = field(default_factory=set)

    def add(self, date: datetime.date, outcome: Outcome) -> None:
        if outcome.status:
            self.statuses[outcome.status] += 1
        if outcome.status and outcome.code == BROKEN:
            self.partly_broken.append(date)
        # A gate that the spec states twice counts once.
        for name, gate in {_name_of(gate): gate for gate in outcome.gates}.items():
            self.gates[name]["watch" if gate.is_watched else gate.outcome] += 1
            if gate.has_tripped:
                self.tripped[name].append(date)
            if is_built_in(gate):
                self.built_in.add(name)

    def lines(self) -> Iterator[str]:
        for why, dates in self.skipped.items():
            yield f"not run again ({why}): {_spans(dates)}"
        if self.without_report:
            yield f"{count(len(self.without_report), 'night')} gave no report: {_spans(self.without_report)}"
        if self.partly_broken:
            yield f"a part broke on {count(len(self.partly_broken), 'night')}: {_spans(self.partly_broken)}"
        if not self.gates:
            yield "no gate was judged"
            return
        statuses = (f"{word.lower()} {self.statuses[key]}" for key, word in STATUS_WORDS.items() if self.statuses[key])
        yield f"nights by status: {', '.join(statuses)}"
        for name, outcomes in self.gates.items():
            # A built-in gate is listed only on the nights when it finds something.
            unlisted = self.statuses.total() - outcomes.total() if name in self.built_in else 0
            yield f"{name} {_rate(outcomes + Counter(passed=unlisted))}"
            if dates := self.tripped[name]:
                yield f"  {'warned' if outcomes['warned'] else 'failed'}: {_spans(dates)}"


def _name_of(gate: Gate) -> str:
    """Names a gate apart from others with the same figure and limit."""
    against = f" against {gate.rule.against}" if gate.rule.against else ""
    level = " (level: warn)" if gate.rule.level == "warn" and not is_built_in(gate) else ""
    return f"{gate.name}{against}{level}"


@dataclass
class BackFill:
    """The runs of every night from `first` on. `batch` is that of the last night."""

    specs: list[Path]
    first: datetime.date
    batch: Batch
    code: int = 0
    _counts: dict[str, _Counts] = field(default_factory=lambda: defaultdict(_Counts))
    # The audits with a new night, after which no stored one is kept, since its history has changed.
    _changed: set[str] = field(default_factory=set)
    _replayed: dict[str, Replayed] = field(default_factory=lambda: defaultdict(Replayed))

    def run(self) -> Iterator[Outcome]:
        """Runs the nights in order, and yields what went wrong on any night and the whole outcome of the last."""
        nights = (self.batch.date - self.first).days + 1
        said: set[str] = set()
        for number in range(nights):
            batch = self._batch_of(self.first + datetime.timedelta(number))
            jobs = load_jobs(self.specs, batch.date, batch.site)
            with during(f"night {number + 1} of {nights}, {batch.date}"):
                outcomes = list(self._night(batch, jobs))
            for job, outcome in outcomes:
                self._counts[job.name].add(batch.date, outcome)
                is_last = batch.date == self.batch.date
                if is_last or outcome.code > GATE_FAILED:
                    self.code = max(self.code, outcome.code)
                    # A slip in the spec is refused in the same words on every night.
                    news = [each for each in outcome.complaints if each not in said]
                    said.update(news)
                    yield replace(outcome, verdict=outcome.verdict if is_last else [], complaints=news)
        for job in jobs:
            if site := self.batch.site_for(job):
                site.refresh(job.name)

    def _batch_of(self, date: datetime.date) -> Batch:
        """Gives one night's batch. Only the last night gets a PDF, since printing takes longer than all the rest."""
        formats = self.batch.formats if date == self.batch.date else ()
        replayed = None if self.batch.site else self._replayed
        return replace(self.batch, date=date, formats=formats, is_back_fill=True, replayed=replayed)

    def _night(self, batch: Batch, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        new = []
        for job in jobs:
            if skipped := self._skipped(batch, job):
                why, outcome = skipped
                progress.info("%s: %s", job.name, why)
                self._counts[job.name].skipped[why].append(batch.date)
                yield job, outcome
            else:
                new.append(job)
        if batch.site or batch.date == self.batch.date:
            batch.mark_unfinished(new)
            outcomes = batch.run(new)
        else:
            outcomes = batch.run_unseen(new)
        for job, outcome in zip(new, outcomes, strict=True):
            if outcome.status:
                self._changed.add(job.name)
            else:
                self._counts[job.name].without_report.append(batch.date)
            yield job, outcome

    def _skipped(self, batch: Batch, job: Job) -> tuple[str, Outcome] | None:
        """Says why the night need not run, with its outcome as an earlier command left it.

        Gives None if it must run.
        """
        site = batch.site_for(job)
        if site is None or not isinstance(job.loaded, LoadedSpec):
            return None
        archive = site.archive(job.name)
        entries = [entry for entry in archive.entries() if entry.date == batch.date]
        if entries and entries[-1].is_retired:
            return "retired", Outcome()
        is_whole = entries and entries[-1].has_results and entries[-1].status != "broken"
        if not is_whole or entries[-1].spec != fingerprint_of(job.loaded.text):
            return None
        loss = (
            DATA_IS_GONE if _is_gone(job.loaded) else loss_of_outcomes(job.loaded, partial(archive.load, entries[-1]))
        )
        results = archive.load(entries[-1]) if loss or job.name not in self._changed else None
        if results is None or not (loss or batch.reads_the_same(job.loaded, results)):
            return None
        why = f"already stored, and {loss}" if loss else "already stored, from the same spec and data"
        lines = [
            Line(f"{job.name}: {batch.date} is not run again, since it is {why}", "plain"),
            *terminal_lines(results),
        ]
        outcome = Outcome(built=True, verdict=lines)
        outcome.take_gates(results)
        if batch.date == self.batch.date:
            # The output folder holds the last night, however that came about.
            report = Report(results, site.templates)
            report._inputs = job.inputs()
            folder = report.save(batch.out, batch.formats)
            outcome.point_to("Report", page_to_open(folder, batch.formats))
        return why, outcome

    def summary(self) -> Iterator[str]:
        for name, counts in self._counts.items():
            yield f"{name}, {self.first} to {self.batch.date}:"
            yield from (printable(f"  {line}") for line in counts.lines())


def _is_gone(loaded: LoadedSpec) -> bool:
    """Says whether a dataset has no file left, as when old exports are deleted."""
    in_files = (name for name, dataset in loaded.spec.datasets.items() if dataset.path)
    return not all(any(has_files(loaded.origin.location(path)) for path in paths_of(loaded, name)) for name in in_files)


def _spans(dates: Dates) -> str:
    """Writes dates in order, joining consecutive ones into ranges.

    >>> _spans([datetime.date(2026, 3, day) for day in (1, 2, 3, 5)])
    '2026-03-01 to 2026-03-03, 2026-03-05'
    >>> _spans([datetime.date(2026, 3, day) for day in (1, 3, 5, 7, 9, 11, 13, 14)])[-36:]
    '03-09, 2026-03-11, and 2 more nights'
    """
    runs = groupby(enumerate(dates), key=lambda pair: pair[1].toordinal() - pair[0])
    spans = [[date for _, date in run] for _, run in runs]
    named = [f"{span[0]} to {span[-1]}" if span[1:] else str(span[0]) for span in spans[:MOST_SPANS]]
    if others := sum(map(len, spans[MOST_SPANS:])):
        named.append(f"and {count(others, 'more night')}")
    return ", ".join(named)


def _rate(outcomes: Counter[str]) -> str:
    """Says on how many of the nights a gate failed or warned.

    >>> _rate(Counter(failed=1, passed=7, pending=1))
    'failed on 1 of 8 nights (12.5%), and was pending on 1'
    >>> _rate(Counter(passed=7, watch=1))
    'failed on 0 of 8 nights (0%), and was on watch on 1'
    """
    judged = outcomes.total() - outcomes["pending"]
    if not judged:
        return "was pending on every night"
    verb = "warned" if outcomes["warned"] else "failed"
    share = f" ({percent(outcomes[verb] / judged)})"
    undecided = {"was on watch": outcomes["watch"], "was pending": outcomes["pending"]}
    others = "".join(f", and {words} on {nights}" for words, nights in undecided.items() if nights)
    return f"{verb} on {outcomes[verb]} of {count(judged, 'night')}{share}{others}"
