"""Every night of a range in one command, and how often each gate would have failed."""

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
from reportgen.cli.lost_outcomes import has_lost_outcomes
from reportgen.data.sources import has_files
from reportgen.data.window import paths_of
from reportgen.errors import GATE_FAILED, Line
from reportgen.files import page_to_open
from reportgen.numerals import count, percent
from reportgen.render.notices import printable, terminal_lines
from reportgen.report import Report
from reportgen.site.entries import fingerprint_of
from reportgen.spec.load import LoadedSpec
from reportgen.terminal import during

progress = logging.getLogger("reportgen")


@dataclass
class _Counts:
    """What became of one audit's nights."""

    reports: int = 0
    without_report: int = 0
    # The dates that were not run, by the reason.
    skipped: dict[str, list[datetime.date]] = field(default_factory=lambda: defaultdict(list))
    # By gate: the nights of each outcome.
    gates: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    of_data: set[str] = field(default_factory=set)

    def add(self, outcome: Outcome) -> None:
        self.reports += bool(outcome.verdict)
        self.of_data |= {gate.name for gate in outcome.gates if gate.is_of_data}
        for gate in outcome.gates:
            self.gates[gate.name]["watch" if gate.is_watched else gate.outcome] += 1

    def lines(self) -> Iterator[str]:
        for why, dates in self.skipped.items():
            yield f"not run again ({why}): {_spans(dates)}"
        if self.without_report:
            yield f"{count(self.without_report, 'night')} gave no report"
        if not self.gates:
            yield "no gate was judged"
        for gate, outcomes in self.gates.items():
            # A built-in check of the data is listed only on the nights when it trips.
            unlisted = self.reports - outcomes.total() if gate in self.of_data else 0
            yield f"{gate} {_rate(outcomes + Counter(passed=unlisted))}"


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

    def run(self) -> Iterator[Outcome]:
        """Runs the nights in order, and yields what went wrong on any night and the whole outcome of the last."""
        nights = (self.batch.date - self.first).days + 1
        for number in range(nights):
            batch = self._batch_of(self.first + datetime.timedelta(number))
            jobs = load_jobs(self.specs, batch.date, batch.site)
            with during(f"night {number + 1} of {nights}, {batch.date}"):
                outcomes = list(self._night(batch, jobs))
            for job, outcome in outcomes:
                self._counts[job.name].add(outcome)
                is_last = batch.date == self.batch.date
                if is_last or outcome.code > GATE_FAILED:
                    self.code = max(self.code, outcome.code)
                    yield outcome if is_last else replace(outcome, verdict=[])
        for job in jobs:
            if site := self.batch.site_for(job):
                site.refresh(job.name)

    def _batch_of(self, date: datetime.date) -> Batch:
        """Gives one night's batch. Only the last night gets a PDF, since printing takes longer than all the rest."""
        formats = self.batch.formats if date == self.batch.date else ()
        return replace(self.batch, date=date, formats=formats, is_back_fill=True)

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
        batch.mark_unfinished(new)
        for job, outcome in zip(new, batch.run(new), strict=True):
            if outcome.verdict:
                self._changed.add(job.name)
            else:
                self._counts[job.name].without_report += 1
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
        is_gone = _is_gone(job.loaded) or has_lost_outcomes(job.loaded, partial(archive.load, entries[-1]))
        results = archive.load(entries[-1]) if is_gone or job.name not in self._changed else None
        if results is None or not (is_gone or batch.reads_the_same(job.loaded, results)):
            return None
        why = "already stored, and its data is gone" if is_gone else "already stored, from the same spec and data"
        lines = [
            Line(f"{job.name}: {batch.date} is not run again, since it is {why}", "plain"),
            *terminal_lines(results),
        ]
        outcome = Outcome(GATE_FAILED if results.has_failed else 0, built=True, verdict=lines, gates=results.gates)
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


def _spans(dates: list[datetime.date]) -> str:
    """Writes dates in order, joining consecutive ones into ranges.

    >>> _spans([datetime.date(2026, 3, day) for day in (1, 2, 3, 5)])
    '2026-03-01 to 2026-03-03, 2026-03-05'
    """
    runs = groupby(enumerate(dates), key=lambda pair: pair[1].toordinal() - pair[0])
    spans = ([date for _, date in run] for _, run in runs)
    return ", ".join(f"{span[0]} to {span[-1]}" if span[1:] else str(span[0]) for span in spans)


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
