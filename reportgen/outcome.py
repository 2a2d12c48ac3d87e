"""How a command went for one spec: its exit status, what to tell its owner, and what may be published of a failure."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.errors import BROKEN, REFUSED, Broken, Problem, Refused
from reportgen.lines import Line
from reportgen.processes import raise_if_stopped
from reportgen.render.notices import STATUS_WORDS, printable
from reportgen.results.judged import Gate, Status
from reportgen.site.entries import Failure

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
        """Record an error in running the spec at `path`, and return what may be published of it."""
        raise_if_stopped()
        if isinstance(error, Refused):
            self.complain(REFUSED, str(error))
            return Failure(status="refused", message=" ".join(_public(each, path) for each in error.problems[:3]))
        if isinstance(error, Broken | OSError):
            self.complain(BROKEN, f"{path}: {error}")
        else:
            progress.debug("the failure in full", exc_info=error)
            self.complain(BROKEN, f"{path}: reportgen failed: {error!r}\n  Run with --verbose for the details.")
        return Failure(status="broken", message=f"The run broke: {_public_cause(error)}.")

    def point_to(self, what: str, path: Path) -> None:
        self.verdict.append(Line(f"{what}: {path}", "path"))

    def complain(self, code: int, message: str) -> None:
        self.code = max(self.code, code)
        self.complaints.append(message)


def summary_of(outcomes: Sequence[tuple[str, Outcome]]) -> Iterator[str]:
    """The last lines of a command with several specs, from each audit's name and outcome."""
    yield f"{sum(outcome.built for _, outcome in outcomes)} of {len(outcomes)} built"
    by_code = {BROKEN: "broken", REFUSED: "refused"}
    for status in NAMED:
        if names := [name for name, outcome in outcomes if status in (outcome.status, by_code.get(outcome.code))]:
            yield printable(f"  {STATUS_WORDS[status]}: {', '.join(names)}")


def _public_cause(error: Exception) -> str:
    """An unforeseen error's own text may hold anything, so only its type is given."""
    cause = None
    if isinstance(error, OSError):
        cause = error.strerror
    elif isinstance(error, Broken):
        cause = str(error).partition("\n")[0]
    return (cause or type(error).__name__).rstrip(".")


def _public(problem: Problem, spec: Path) -> str:
    """Without the cells, ids and folders that a message for the job's owner may hold."""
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
