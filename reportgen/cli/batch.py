"""Running specs for the command line: side by side where there are several, then saved and published."""

import datetime
import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from reportgen.cli.jobs import Job, Outcome
from reportgen.data.sizing import obstacles
from reportgen.errors import BROKEN, Broken, Refused
from reportgen.files import HANDOFF_SPEC, ROWS, page_to_open, write_together
from reportgen.measure.setting import templates_of
from reportgen.memory import TooLarge, default_limit, limited_to, reuse_freed_memory
from reportgen.models.workers import Workers, caught, in_processes
from reportgen.processes import raise_if_stopped
from reportgen.render.charts import renderer
from reportgen.render.notices import failure_md, failure_xml, printable, terminal_lines
from reportgen.report import Report
from reportgen.results.judged import PastRun, Results
from reportgen.runner import audit, prepare
from reportgen.site.entries import UNFINISHED, Failure, Holder, holder_of
from reportgen.site.notifying import notify
from reportgen.site.publishing import Site
from reportgen.site.replayed import Replayed
from reportgen.spec.load import LoadedSpec
from reportgen.spec.monitoring import Notify
from reportgen.terminal import start_log

progress = logging.getLogger("reportgen")


@dataclass
class _Attempt:
    """One spec's run. `files` are those that its site gets."""

    job: Job
    outcome: Outcome
    files: dict[str, bytes] = field(default_factory=dict)
    failure: Failure | None = None

    def made(self, work: Callable[[Self], None]) -> Self:
        """Does the work, and records its error if it has one."""
        error = caught(partial(work, self))
        return self if error is None else self.failed(error)

    def failed(self, error: Exception) -> Self:
        self.failure = self.outcome.fail(self.job.path, error)
        return self


@dataclass(frozen=True)
class Batch:
    out: Path
    formats: Collection[str]
    site: Path | None
    date: datetime.date
    workers: Workers
    rows: bool = False
    handoff: bool = False
    # In bytes, for each audit. None stands for most of what the machine has.
    memory: int | None = None
    # A back-fill sends no message, and leaves the trends to its end.
    is_back_fill: bool = False
    # In a replay, which has no site: each audit's earlier nights, by its name.
    replayed: Mapping[str, Replayed] | None = None

    def mark_unfinished(self, jobs: Sequence[Job]) -> None:
        """Marks each job as unfinished before it starts, since a run that is killed gets no chance to say so."""
        for job in jobs:
            self._write_failure(job, UNFINISHED)

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Runs and publishes each job, and yields its outcome. One spec's failure does not stop the others."""
        attempts = [_Attempt(job, self._begin(job)) for job in jobs]
        for attempt in self._made(attempts):
            raise_if_stopped()
            if attempt.failure:
                self._write_failure(attempt.job, attempt.failure.message)
            try:
                self._publish(attempt.job, attempt.files, attempt.failure)
            except Exception as error:
                attempt.outcome.fail(attempt.job.path, error)
            yield attempt.outcome

    def run_unseen(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Judges each job for a night of a replay that is not its last. Nothing is drawn, written or sent."""
        for job in jobs:
            attempt = _Attempt(job, Outcome()).made(self._audit_and_hold)
            raise_if_stopped()
            yield attempt.outcome

    def _audit_and_hold(self, attempt: _Attempt) -> None:
        job = attempt.job
        results = self._audit(job, is_shown=False)._results
        assert self.replayed is not None
        assert isinstance(job.loaded, LoadedSpec)
        self.replayed[job.name].add(results, job.loaded.spec)
        attempt.outcome.take_gates(results)
        for finding in results.findings:
            if finding.level == "error":
                attempt.outcome.complain(BROKEN, printable(f"{results.name}: {finding.text}"))

    def _made(self, attempts: Sequence[_Attempt]) -> Iterator[_Attempt]:
        """Runs the audits, each in a local process if there are several. Only passes and refits go to a cluster."""
        # A replay's history is in this process.
        if len(attempts) <= 1 or self.workers.cores == 1 or self.replayed is not None:
            yield from (attempt.made(self._audit_and_save) for attempt in attempts)
            return
        scheduler = self.workers.cluster.address if self.workers.cluster else None
        is_verbose = progress.isEnabledFor(logging.DEBUG)
        work = partial(replace(self, workers=Workers(1))._in_own_process, Path.cwd(), scheduler, is_verbose)
        progress.info("%d audits, side by side", len(attempts))
        done = 0
        try:
            for attempt in in_processes([partial(each.made, work) for each in attempts], self.workers.cores):
                done += 1
                yield attempt
        except Exception as error:
            progress.warning("a worker was lost (%s), so the other audits run in turn", type(error).__name__)
        for attempt in attempts[done:]:
            # Still in a process of its own, since this may be the audit that killed the worker.
            try:
                yield from in_processes([partial(attempt.made, work)], cores=2)
            except Exception:
                yield attempt.failed(Broken("its process died: it ran out of memory, or a library crashed"))

    def _in_own_process(self, home: Path, scheduler: str | None, is_verbose: bool, attempt: _Attempt) -> None:
        # joblib keeps its processes, and one may have started in another folder.
        os.chdir(home)
        if is_verbose:
            start_log(verbose=True)
        if self._formats:
            renderer.start()
        with Workers.open(1, scheduler) as workers:
            replace(self, workers=workers)._audit_and_save(attempt)

    def _audit_and_save(self, attempt: _Attempt) -> None:
        report = self._audit(attempt.job)
        raise_if_stopped()
        self._write(report, attempt.outcome, attempt.files)

    @property
    def _formats(self) -> set[str]:
        """The formats to draw. A site always needs the HTML."""
        formats = set(self.formats)
        if self.site:
            formats.add("html")
        return formats

    @property
    def _limit(self) -> int:
        return self.memory or default_limit()

    def _history(self, name: str, loaded: LoadedSpec) -> list[PastRun] | None:
        gated = frozenset(gate.metric for gate in loaded.spec.gates)
        if self.site:
            return Site(self.site).archive(name).history(self.date, gated)
        return None if self.replayed is None else self.replayed[name].history(gated)

    def _audit(self, job: Job, *, is_shown: bool = True) -> Report:
        if isinstance(job.loaded, Exception):
            raise job.loaded
        loaded = job.loaded
        history = self._history(job.name, loaded)
        handed_over = [part for part, is_asked in (("rows", self.rows), ("hand-off", self.handoff)) if is_asked]
        reuse_freed_memory()
        with limited_to(self._limit):
            try:
                report = audit(loaded, {}, {}, self.workers, history, is_shown=is_shown)
            except TooLarge as refusal:
                raise TooLarge(*refusal.problems, *obstacles(loaded)) from None
            report._release_data(handed_over if is_shown else ())
        return report

    def reads_the_same(self, loaded: LoadedSpec, stored: Results) -> bool:
        """Says whether the spec's tables, predictions and saved models are still those of a stored run."""
        try:
            with limited_to(self._limit):
                prepared = prepare(loaded, {}, {})
        except Exception:
            # The run says what is wrong.
            return False
        tables = [each.table for each in prepared.data.scored.values()]
        joined = [part.table for table in tables for parts in table.joined.values() for part in parts]
        saved = [each for each in prepared.built.fitted.values() if each.file]
        digests = {table.sha256 for table in (*tables, *joined)} | {each.sha256 for each in saved}
        digests |= {table.labels.sha256 for table in tables if table.labels}
        return digests >= {*(each.sha256 for each in stored.setting.sets), *stored.provenance.files.values()}

    def site_for(self, job: Job) -> Site | None:
        """Gives the site that a job is published on, with the spec's own templates if they can be found."""
        if self.site is None or job.refused_name:
            return None
        templates = None
        if isinstance(job.loaded, LoadedSpec):
            with suppress(Refused):
                templates = templates_of(job.loaded)
        return Site(self.site, templates, draws_trends=not self.is_back_fill)

    def _begin(self, job: Job) -> Outcome:
        outcome = Outcome()
        try:
            if site := self.site_for(job):
                site.begin(job.name, self.date, self._holder(job))
            elif self.site:
                Site(self.site).turn_away(job.refused_name, self.date)
        except Exception as error:
            outcome.fail(job.path, error)
        return outcome

    def _holder(self, job: Job) -> Holder | None:
        """Records which spec holds the audit's name. Gives None for an unreadable spec, which changes no holder."""
        if not isinstance(job.loaded, LoadedSpec):
            return None
        options = job.loaded.spec.notify
        return Holder.of(job.path, job.loaded.text, dict(options) if options else None)

    def _write(self, report: Report, outcome: Outcome, files: dict[str, bytes]) -> None:
        """Saves a report and fills in its outcome.

        For a site, `files` gathers what could be made, whether or not it could be saved.
        """
        results = report._results
        outcome.verdict = terminal_lines(results)
        outcome.take_gates(results)
        if results.is_broken:
            outcome.complain(BROKEN, f"{results.name}: a part of the audit broke; the report says which")
        try:
            progress.info("%s: drawing the report", results.name)
            saved = report.save(self.out, self.formats, rows=self.rows, handoff=self.handoff)
            self._point_to_files(outcome, report, saved)
            outcome.built = True
        except Broken:
            # As without Pango: the rest is written, and no earlier run's page is left.
            if (page := self.out / results.name / "report.html").exists():
                outcome.point_to("Report", page)
            raise
        finally:
            if self.site:
                files |= report._tables
                with suppress(Broken):
                    files.update(report._pages(self._formats))

    def _point_to_files(self, outcome: Outcome, report: Report, folder: Path) -> None:
        outcome.point_to("Report", page_to_open(folder, self.formats))
        if self.rows:
            outcome.point_to("Rows", folder / ROWS)
        # With no decision, the folder can still hold an earlier run's hand-off.
        if self.handoff and report._from_data("hand-off") is not None:
            outcome.point_to("Hand-off", folder / HANDOFF_SPEC)

    def _write_failure(self, job: Job, message: str) -> None:
        """Writes `junit.xml` and `summary.md` for a failure, so that CI finds neither an earlier run's nor none."""
        notices = {
            "junit.xml": failure_xml(job.name, self.date, message).encode(),
            "summary.md": failure_md(job.name, self.date, message).encode(),
        }
        for name, notice in notices.items():
            # A file that cannot be written is reported when the report is saved, and must not hold back the other.
            with suppress(OSError, Refused):
                # Nor may anyone act on an earlier night's rows.
                write_together(self.out / job.name, {name: notice}, [ROWS] if self.rows else [], job.inputs())

    def _publish(self, job: Job, files: dict[str, bytes], failure: Failure | None) -> None:
        site = self.site_for(job)
        spec = job.loaded.spec if isinstance(job.loaded, LoadedSpec) else None
        if site is None:
            if spec and spec.notify and self.site is None:
                progress.warning("%s: no message is sent without --site, which tells what is news", job.name)
            return
        if failure is not None:
            standing = site.publish(job.name, self.date, files | {"failure.json": failure.model_dump_json().encode()})
        else:
            assert spec is not None
            pinned = [gate.against for gate in spec.gates if gate.against]
            standing = site.publish(job.name, self.date, files, spec.retention, pinned)
        holder = holder_of(site.root / job.name)
        if holder and holder.notify:
            is_news = standing.last.date == self.date and not self.is_back_fill
            notify(site.root / job.name, standing, Notify.model_validate(holder.notify), is_news=is_news)
