"""A command's specs, each with the name of its folder, and how the command went for each."""

import datetime
import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reportgen.data.sources import local_inputs
from reportgen.errors import BROKEN, GATE_FAILED, REFUSED, Broken, Line, Problem, Refused
from reportgen.numerals import listed
from reportgen.processes import raise_if_stopped
from reportgen.render.notices import STATUS_WORDS, printable
from reportgen.results.judged import Gate, Results, Status
from reportgen.site.archive import Archive
from reportgen.site.entries import Failure, Holder, audit_of, counted, differences, holder_of, reports_among, subject_of
from reportgen.spec.load import LoadedSpec
from reportgen.spec.rules import Supplied
from reportgen.spec.schema import names_a_folder
from reportgen.vocabulary import load_spec

OWN_NAME = "give each spec its own `name`"


@dataclass(frozen=True)
class Job:
    """One spec of a command. For a spec that cannot be read at all, `loaded` is the error."""

    path: Path
    name: str
    loaded: LoadedSpec | Exception
    # The name that it wanted, if the site's audit of that name is another spec's. It is then not published.
    refused_name: str = ""

    def inputs(self) -> frozenset[Path]:
        return local_inputs(self.loaded) if isinstance(self.loaded, LoadedSpec) else frozenset()


def load_jobs(paths: list[Path], date: datetime.date, site: Path | None = None) -> list[Job]:
    """Loads and names a command's specs.

    Those that would share a folder are all refused, as none has the better claim.
    """
    distinct = {path.resolve(): path for path in paths}.values()
    specs = {path: _load(path, date) for path in distinct}
    owners: dict[str, list[Path]] = {}
    for path, loaded in specs.items():
        if isinstance(loaded, LoadedSpec) and loaded.intact("name"):
            owners.setdefault(_folder_key(loaded.spec.name), []).append(path)

    jobs = []
    for path, loaded in specs.items():
        if isinstance(loaded, LoadedSpec) and loaded.intact("name"):
            rivals = [other for other in owners[_folder_key(loaded.spec.name)] if other != path]
            name = loaded.spec.name
            if site and (clash := _clash_on_site(path, loaded, Archive(site / name))):
                jobs.append(Job(path, _free_name(name, taken=set(owners)), clash, refused_name=name))
            else:
                jobs.append(Job(path, name, _refused_for(rivals[0], loaded) if rivals else loaded))
        else:
            name = _stand_in_name(path, site, taken=set(owners))
            owners[_folder_key(name)] = [path]
            jobs.append(Job(path, name, loaded))
    return jobs


def _load(path: Path, date: datetime.date) -> LoadedSpec | Exception:
    try:
        loaded = load_spec(path, Supplied(), date)
    except Exception as error:
        return error
    try:
        os.fsencode(loaded.spec.name)
    except UnicodeEncodeError:
        cause = "this locale cannot write it as a folder's name"
        return Refused(loaded.origin.problem(("name",), cause, "set PYTHONUTF8=1 in the environment"))
    return loaded


def _folder_key(name: str) -> str:
    """Normalises a name, so that names that differ only in case or in separators count as the same."""
    return re.sub(r"[\s_-]+", "-", name.casefold())


def _clash_on_site(path: Path, loaded: LoadedSpec, archive: Archive) -> LoadedSpec | None:
    """Gives the spec with its refusal, if its name is another audit's. A retired audit gives up its name."""
    if archive.is_retired:
        return None
    holder = holder_of(archive.folder)
    own = Holder.of(path, loaded.text)
    # The spec that ran last keeps the name, even while it back-fills dates before its predecessor's last.
    reports = [] if holder and holder.text == own.text else reports_among(counted(archive.entries()))
    found = differences(path, subject_of(path.name, loaded.text), holder, reports[-1].subject) if reports else []
    if len(found) > 1:
        fix = f"{OWN_NAME}, or if this is the same audit, first run `reportgen retire` on it"
        return _refused_for(f"an audit on the site with another {listed(found)}", loaded, fix)
    # A file's name alone is too common to follow into another folder.
    if ("name",) not in loaded.origin.lines and holder and holder.folder != own.folder:
        fix = f"{OWN_NAME}, or if this one has only moved, add `name: {loaded.spec.name}`"
        return _refused_for("a spec from another folder, on the site", loaded, fix)
    return None


def _refused_for(rival: Path | str, loaded: LoadedSpec, fix: str = OWN_NAME) -> LoadedSpec:
    clash = loaded.origin.problem(("name",), f'"{loaded.spec.name}" names the same report as {rival}', fix)
    return replace(loaded, problems=(clash, *loaded.problems))


def _stand_in_name(path: Path, site: Path | None, taken: set[str]) -> str:
    """Names a spec whose own name cannot be read, so that its refusal replaces no other spec's report."""
    wanted = (audit_of(path, site) if site else None) or path.stem
    return _free_name(wanted if names_a_folder(wanted) else "audit", taken)


def _free_name(wanted: str, taken: set[str]) -> str:
    name = wanted
    number = 1
    while _folder_key(name) in taken:
        number += 1
        name = f"{wanted}-{number}"
    return name


# How a command went for one spec: its exit status, what to tell its owner, and what may be published of a failure.


progress = logging.getLogger("reportgen")
FOLDERS_OF_LAST_PATH = re.compile(r"\S*[/\\](?=[^/\\\s]+$)")
# The statuses that a command's last lines name, the most pressing first.
NAMED = ("bad_data", "failing", "broken", "refused", "watch")


@dataclass
class Outcome:
    code: int = 0
    built: bool = False
    verdict: list[Line] = field(default_factory=list)
    gates: tuple[Gate, ...] = ()
    status: Status | None = None
    complaints: list[str] = field(default_factory=list)

    def fail(self, path: Path, error: Exception) -> Failure:
        """Records an error in running the spec at `path`, and returns what may be published of it."""
        raise_if_stopped()
        if isinstance(error, Refused):
            self.complain(REFUSED, str(error))
            return Failure(status="refused", message=" ".join(_public(each, path) for each in error.problems[:3]))
        if isinstance(error, Broken | OSError):
            self.complain(BROKEN, f"{path}: {error}")
        else:
            progress.debug("the failure in full", exc_info=error)
            self.complain(BROKEN, f"{path}: reportgen failed: {error!r}\n  For details, put --verbose first.")
        return Failure(status="broken", message=f"The run broke: {_public_cause(error)}.")

    def take_gates(self, results: Results) -> None:
        """Records a night's gates, with the status and the exit status that follow from them."""
        self.gates = results.gates
        self.status = results.status
        if results.has_failed:
            self.code = max(self.code, GATE_FAILED)

    def point_to(self, what: str, path: Path) -> None:
        self.verdict.append(Line(f"{what}: {path}", "path"))

    def complain(self, code: int, message: str) -> None:
        self.code = max(self.code, code)
        self.complaints.append(message)


def summary_of(outcomes: Sequence[tuple[str, Outcome]]) -> Iterator[str]:
    """Gives the last lines of a command with several specs, from each audit's name and outcome."""
    yield f"{sum(outcome.built for _, outcome in outcomes)} of {len(outcomes)} built"
    by_code = {BROKEN: "broken", REFUSED: "refused"}
    for status in NAMED:
        if names := [name for name, outcome in outcomes if status in (outcome.status, by_code.get(outcome.code))]:
            yield printable(f"  {STATUS_WORDS[status]}: {', '.join(names)}")


def _public_cause(error: Exception) -> str:
    """Gives an error's cause for publishing.

    An unforeseen error's text may hold anything, so only its type is given.
    """
    cause = None
    if isinstance(error, OSError):
        cause = error.strerror
    elif isinstance(error, Broken):
        cause = str(error).partition("\n")[0]
    return (cause or type(error).__name__).rstrip(".")


def _public(problem: Problem, spec: Path) -> str:
    """Words a problem for publishing, without the cells, ids and folders that the job's owner may be shown."""
    where = Path(problem.file).name
    if problem.line:
        where += f", line {problem.line}"
    if problem.place:
        where += f": {problem.place}"
    points_into_data = problem.file != str(spec) and (problem.line or problem.place)
    if points_into_data or problem.quotes_data:
        return f"{where}: its data was refused; the job's log says why."
    cause = FOLDERS_OF_LAST_PATH.sub("", problem.cause)
    return f"{where}: {cause}."
