"""Small pieces of English that many sentences share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reportgen.numerals import plain

Sentences = Iterator[str]
# In characters. The rest of a longer list is counted.
LONGEST_LIST = 160


class Option(NamedTuple):
    """A next step with a price on it. The text gives the estimate."""

    text: str
    gain: float


def listed(names: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *first, last = _shortened(names)
    return f"{', '.join(first)} and {last}" if first else last


def _shortened(names: Sequence[str]) -> Sequence[str]:
    for kept in range(1, len(names) - 1):
        if len(", ".join(names[: kept + 1])) > LONGEST_LIST:
            return [*names[:kept], f"{plain(len(names) - kept)} more"]
    return names


def agreeing(names: Sequence[str], singular: str, plural: str) -> str:
    """A list and its verb.

    >>> agreeing(["a"], "is", "are"), agreeing(["a", "b"], "is", "are")
    ('a is', 'a and b are')
    """
    return f"{listed(names)} {plural if len(names) > 1 else singular}"
