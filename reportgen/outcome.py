"""How a command went for one spec: its exit status, what to tell its owner, and what may be published of a failure."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.errors import BROKEN, REFUSED, Broken, Problem, Refused
from reportgen.site.entries import Failure

progress = logging.getLogger("reportgen")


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
