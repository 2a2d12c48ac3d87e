"""Every night of a range in one command, and how often each gate would have failed."""

import datetime
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from reportgen.batch import Batch
from reportgen.errors import GATE_FAILED
from reportgen.files import page_to_open
from reportgen.jobs import Job, load_jobs
from reportgen.numerals import count, percent
from reportgen.outcome import Outcome
from reportgen.render.notices import printable, terminal_lines
from reportgen.report import Report
from reportgen.site.entries import fingerprint_of, reports_among
from reportgen.spec.load import LoadedSpec
from reportgen.terminal import during

progress = logging.getLogger("reportgen")


@dataclass
class BackFill:
    """`batch` is that of the last night."""

    specs: list[Path]
    first: datetime.date
    batch: Batch
    code: int = 0
    # By audit and gate: the nights of each outcome.
    _outcomes: dict[str, dict[str, Counter[str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Counter))
    )
    _without_report: Counter[str] = field(default_factory=Counter)
    # The audits with a new night, after which no stored one is kept, since its history has changed.
    _changed: set[str] = field(default_factory=set)

    def run(self) -> Iterator[Outcome]:
        """What went wrong on any night, and the whole outcome of the last."""
        nights = (self.batch.date - self.first).days + 1
        for number in range(nights):
            batch = self._batch_of(self.first + datetime.timedelta(number))
            jobs = load_jobs(self.specs, batch.date, batch.site)
            with during(f"night {number + 1} of {nights}, {batch.date}"):
                outcomes = list(self._night(batch, jobs))
            for job, outcome in outcomes:
                self._count(job, outcome)
                is_last = batch.date == self.batch.date
                if is_last or outcome.code > GATE_FAILED:
                    self.code = max(self.code, outcome.code)
                    yield outcome if is_last else replace(outcome, verdict=[])
        for job in jobs:
            if site := self.batch.site_for(job):
                site.refresh(job.name)

    def _batch_of(self, date: datetime.date) -> Batch:
        """Printing takes longer than all the rest, so only the last night gets a PDF."""
        formats = self.batch.formats if date == self.batch.date else ()
        return replace(self.batch, date=date, formats=formats, is_back_fill=True)

    def _night(self, batch: Batch, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        new = []
        for job in jobs:
            if kept := self._stored(batch, job):
                progress.info("%s: already stored", job.name)
                yield job, kept
            else:
                new.append(job)
        batch.mark_unfinished(new)
        for job, outcome in zip(new, batch.run(new), strict=True):
            if outcome.verdict:
                self._changed.add(job.name)
            yield job, outcome

    def _stored(self, batch: Batch, job: Job) -> Outcome | None:
        """The night as an earlier command left it, if that had the same spec and ran to its end, or was retired."""
        site = batch.site_for(job)
        if site is None or not isinstance(job.loaded, LoadedSpec):
            return None
        archive = site.archive(job.name)
        entries = [entry for entry in archive.entries() if entry.date == batch.date]
        if entries and entries[-1].is_retired:
            return Outcome()
        if job.name in self._changed:
            return None
        is_whole = entries and entries[-1] in reports_among(entries) and entries[-1].status != "broken"
        if not is_whole or entries[-1].spec != fingerprint_of(job.loaded.text):
            return None
        results = archive.load(entries[-1])
        if results is None:
            return None
        code = GATE_FAILED if results.has_failed else 0
        outcome = Outcome(code, built=True, verdict=terminal_lines(results), gates=results.gates)
        if batch.date == self.batch.date:
            # The output folder holds the last night, however that came about.
            folder = Report(results, site.templates).save(batch.out, batch.formats)
            outcome.point_to("Report", page_to_open(folder, batch.formats))
        return outcome

    def _count(self, job: Job, outcome: Outcome) -> None:
        by_gate = self._outcomes[job.name]
        self._without_report[job.name] += not outcome.verdict
        for gate in outcome.gates:
            by_gate[gate.name][gate.outcome] += 1

    def summary(self) -> Iterator[str]:
        for name, by_gate in self._outcomes.items():
            yield f"{name}, {self.first} to {self.batch.date}:"
            if lost := self._without_report[name]:
                yield f"  {count(lost, 'night')} gave no report"
            if not by_gate:
                yield "  no gate was judged"
            for gate, outcomes in by_gate.items():
                yield printable(f"  {gate} {_rate(outcomes)}")


def _rate(outcomes: Counter[str]) -> str:
    """
    >>> _rate(Counter(failed=1, passed=7, pending=1))
    'failed on 1 of 8 nights (12.5%), and was pending on 1'
    """
    judged = outcomes.total() - outcomes["pending"]
    if not judged:
        return "was pending on every night"
    verb = "warned" if outcomes["warned"] else "failed"
    share = f" ({percent(outcomes[verb] / judged)})"
    pending = f", and was pending on {outcomes['pending']}" if outcomes["pending"] else ""
    return f"{verb} on {outcomes[verb]} of {count(judged, 'night')}{share}{pending}"
