"""The errors that refuse bad input or report a failed output, their wording, and a line of terminal output."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, NamedTuple

GATE_FAILED, REFUSED, BROKEN = 1, 2, 3


@dataclass(frozen=True)
class Problem:
    """One thing wrong with a spec or a data file."""

    file: str
    line: int | None
    place: str
    cause: str
    fix: str
    # Whether the cause holds a cell or an id, and so must not be published.
    quotes_data: bool = False

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}:{self.line}"
        return ": ".join(filter(None, [where, self.place, self.cause])) + f"\n  Fix: {self.fix}"


@dataclass(frozen=True)
class Caveat:
    """Something about the input that does not stop the audit, but that its reader must be told.

    It becomes a finding: a warning goes on page one, and a note in the appendix.
    """

    code: str
    text: str
    level: Literal["warning", "note"] = "warning"


class Refused(Exception):
    """The spec, its data or the place for its output cannot be used. The text lists every problem with its fix.

    Parameters
    ----------
    *problems : Problem
        What was found wrong.

    Attributes
    ----------
    problems : tuple of Problem
        The distinct problems, in order. Each has a `file`, a `line` or None, a `place`, a `cause` and a `fix`.
    """

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = tuple(dict.fromkeys(problems))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Broken(RuntimeError):
    """An output could not be made, for a reason that the message tells the user how to mend."""


class Problems(list[Problem]):
    """Gathers the refusals of independent steps, so that one run reports them all."""

    @contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.extend(refusal.problems)

    def refuse_if_any(self) -> None:
        if self:
            raise Refused(*self)


def suggest(word: str, options: Iterable[str]) -> str:
    """Gives the fix for a name that is not among the options.

    >>> suggest("scor", ["id", "score"])
    'did you mean "score"?'
    """
    known = list(options)
    if closest := get_close_matches(word, known, n=1):
        return f'did you mean "{closest[0]}"?'
    return "use one of: " + ", ".join(known[:25]) + (", ..." if len(known) > 25 else "")


def message_of(error: BaseException) -> str:
    """Gives an error's message, without the tuple that Python shows for several arguments or XGBoost's C++ stack.

    >>> message_of(TypeError("Expecting a DMatrix, got: ", list))
    'Expecting a DMatrix, got: list'
    """
    message = str(error)
    if len(error.args) > 1 and message == str(error.args) and isinstance(error.args[0], str):
        # The other arguments stay quoted, since they may be cells.
        others = [each.__name__ if isinstance(each, type) else repr(each) for each in error.args[1:]]
        message = " ".join([error.args[0].strip(), *others])
    return message.partition("\nStack trace:")[0]


def redacted(error: BaseException) -> str:
    """Describes an error for a page that others read, without what it quotes, which may be the user's data.

    >>> redacted(ValueError("could not convert string to float: 'ada@example.com'"))
    'ValueError: could not convert string to float: …'
    """
    return f"{type(error).__name__}: " + re.sub(r"""(?<!\w)'[^']*'|"[^"]*"|\[[^\]]*\]""", "…", message_of(error))


Tone = Literal["plain", "path", "headline", "good", "doubtful", "bad"]


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
