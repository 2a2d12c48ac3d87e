"""Running specs for the command line: what each writes, what it says, and its exit status."""

import datetime
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from reportgen.errors import BROKEN, GATE_FAILED, REFUSED, Broken, Problem, Refused
from reportgen.files import write_whole
from reportgen.measure.appearance import templates_of
from reportgen.models.workers import Workers
from reportgen.render.notices import failure_md, failure_xml
from reportgen.report import Report
from reportgen.runner import audit
from reportgen.site.entries import Failure
from reportgen.site.publishing import Site
from reportgen.spec.load import LoadedSpec, load_spec
from reportgen.spec.rules import Supplied

progress = logging.getLogger("reportgen")


@dataclass(frozen=True)
class Job:
    """`loaded` is the refusal of a spec that cannot be read at all."""

    path: Path
    loaded: LoadedSpec | Refused


@dataclass
class Outcome:
    code: int = 0
    built: bool = False
    verdict: str = ""
    complaints: list[str] = field(default_factory=list)

    def fail(self, path: Path, error: Exception) -> Failure:
        """Returns what may be published of it."""
        if isinstance(error, Refused):
            self.complain(REFUSED, str(error))
            return Failure(status="refused", message=" ".join(_public(each, path) for each in error.problems[:3]))
        if isinstance(error, Broken | OSError):
            self.complain(BROKEN, f"{path}: {error}")
        else:
            progress.debug("the failure in full", exc_info=error)
            self.complain(BROKEN, f"{path}: reportgen failed: {error!r}\n  Run with --verbose for the details.")
        cause = (
            error.strerror
            if isinstance(error, OSError)
            else str(error).partition("\n")[0]
            if isinstance(error, Broken)
            else None
        )
        return Failure(status="broken", message=f"The run broke: {(cause or type(error).__name__).rstrip('.')}.")

    def complain(self, code: int, message: str) -> None:
        self.code = max(self.code, code)
        self.complaints.append(message)


def _public(problem: Problem, spec: Path) -> str:
    """Without the cells, ids and folders that a message for the job's owner may hold."""
    file = Path(problem.file).name + (f", line {problem.line}" if problem.line else "")
    about_rows = (problem.file != str(spec) and (problem.line or problem.place)) or re.search(
        r'\bid ["\w]', problem.cause
    )
    cause = (
        "its data was refused; the job's log says why"
        if about_rows
        else re.sub(r"\S*[/\\](?=[^/\\\s]+$)", "", problem.cause)
    )
    return f"{file}: {problem.place + ': ' if problem.place else ''}{cause}."


def load_jobs(paths: list[Path], date: datetime.date) -> list[Job]:
    """Refuses two specs that would share a folder."""
    jobs, owners, clashes = [], dict[str, Path](), []
    for path in dict.fromkeys(paths):
        try:
            jobs.append(Job(path, loaded := load_spec(path, Supplied(), date)))
        except Refused as refusal:
            jobs.append(Job(path, refusal))
            continue
        if (owner := owners.setdefault(re.sub(r"[\s_-]+", "-", loaded.spec.name.casefold()), path)) != path:
            cause = f'"{loaded.spec.name}" names the same report as {owner}'
            clashes.append(loaded.origin.problem(("name",), cause, "give each spec its own `name`"))
    if clashes:
        raise Refused(*clashes)
    return jobs


@dataclass(frozen=True)
class Batch:
    out: Path
    formats: Collection[str]
    site: Site | None
    date: datetime.date
    workers: Workers

    def run(self, job: Job) -> Outcome:
        """One spec's failure does not stop the others, so this raises nothing."""
        with suppress(Refused):
            if self.site and isinstance(job.loaded, LoadedSpec):
                return replace(self, site=Site(self.site.root, templates_of(job.loaded)))._run(job)
        return self._run(job)

    def _run(self, job: Job) -> Outcome:
        outcome, name, files, failure = Outcome(), self._name(job), dict[str, bytes](), None
        try:
            if self.site:
                self.site.begin(name, self.date, job.path)
        except (OSError, Broken) as error:
            outcome.fail(job.path, error)
        try:
            if isinstance(job.loaded, Refused):
                raise job.loaded
            history = self.site.archive(name).history(self.date) if self.site else None
            self._write(audit(job.loaded, {}, {}, self.workers, history), outcome, files)
        except Exception as error:
            failure = outcome.fail(job.path, error)
            self._replace_notices(name, failure)
        try:
            self._publish(job, name, files, failure)
        except Exception as error:
            outcome.fail(job.path, error)
        return outcome

    def _name(self, job: Job) -> str:
        if isinstance(job.loaded, LoadedSpec) and job.loaded.intact("name"):
            return job.loaded.spec.name
        return self.site.name_of(job.path) if self.site else job.path.stem

    def _write(self, report: Report, outcome: Outcome, files: dict[str, bytes]) -> None:
        """`files` gathers what could be made, whether or not it could be saved."""
        results, outcome.verdict = report._results, str(report)
        outcome.code = max(outcome.code, GATE_FAILED * (results.status == "failed"))
        if results.status == "broken":
            outcome.complain(BROKEN, f"{results.name}: a part of the audit broke; the report says which")
        files |= report._tables
        try:
            progress.info("%s: wrote %s", results.name, report.save(self.out, self.formats))
            outcome.built = True
        finally:
            # A site always shows the HTML.
            with suppress(Broken):
                files.update(report._pages({"html", *self.formats} if self.site else ()))

    def _replace_notices(self, name: str, failure: Failure) -> None:
        """A CI system that reads an earlier run's `junit.xml` must not take it for tonight's."""
        with suppress(OSError):
            for file, write in (("junit.xml", failure_xml), ("summary.md", failure_md)):
                if (path := self.out / name / file).exists():
                    write_whole(path, write(name, self.date, failure.message).encode())

    def _publish(self, job: Job, name: str, files: dict[str, bytes], failure: Failure | None) -> None:
        if self.site is None:
            return
        if failure is not None:
            self.site.publish(name, self.date, files | {"failure.json": failure.model_dump_json().encode()})
        elif isinstance(job.loaded, LoadedSpec):
            spec = job.loaded.spec
            self.site.publish(
                name, self.date, files, spec.retention, [gate.against for gate in spec.gates if gate.against]
            )
