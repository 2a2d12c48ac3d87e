"""Which row of a text file or a sheet names its columns, if any does."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from reportgen.data.table import name_key
from reportgen.errors import Caveat
from reportgen.numerals import count
from reportgen.spec.datasets import Dataset
from reportgen.storage import StoredFile

HEADER_SEARCH_ROWS = 30
NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?\s*")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """`rows` is how many of the top rows are not data: the header and any titles above it."""

    names: tuple[str, ...]
    rows: int
    caveats: tuple[Caveat, ...] = ()


def find_header(file: StoredFile, top: Rows, options: Dataset, expected: Collection[str]) -> Header:
    """`top` holds the first rows that are not blank."""
    if options.columns:
        if len(options.columns) != len(top[0]):
            cause = f"`columns` lists {len(options.columns)} names, and the first row has {len(top[0])} cells"
            raise file.refusal(cause, "name every column, in the file's order")
        return Header(options.columns, 0)
    number = header_among(top, expected)
    names = tuple(cell.strip().strip('"') for cell in top[number])
    if _is_data(names, top[number + 1 :], expected):
        fix = "name its columns beside its `path`, as in `columns: [label, score]`; for `init`, use --columns"
        raise file.refusal("it has no header: its first row is like those below it", fix)
    titles = Caveat("title_rows", f"Left out of {file.relative.name}: {count(number, 'row')} above the header.", "note")
    return Header(names, number + 1, (titles,) if number else ())


def header_among(rows: Rows, expected: Collection[str]) -> int:
    """The row with the most of the columns that the spec names; without any, the first that is nearly full.

    >>> header_among([["Scores", "", ""], ["", "label", "score"], ["1", "0", "0.3"]], [])
    1
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    named = [named_in(row, expected) for row in rows]
    if any(named):
        return max(range(len(rows)), key=lambda number: (named[number], filled[number]))
    return next(number for number, cells in enumerate(filled) if cells > max(filled) * 0.6)


def named_in(cells: Sequence[str], expected: Collection[str]) -> int:
    return len(_keys(frozenset(expected)).intersection(map(name_key, cells)))


@lru_cache(maxsize=8)
def _keys(names: frozenset[str]) -> frozenset[str]:
    return frozenset(map(name_key, names))


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _is_data(row: Sequence[str], below: Rows, expected: Collection[str]) -> bool:
    """Whether some cell of the row is like its column, and none is a word above numbers.

    >>> _is_data(["cat", "0.3"], [["dog", "0.9"]], []), _is_data(["pet", "0", "1"], [["dog", "0.1", "0.9"]], [])
    (True, False)
    """
    if named_in([cell for cell in row if not is_number(cell)], expected) or _counts_up(row):
        return False
    is_like = False
    for cell, *others in zip(row, *below, strict=False):
        filled = [other.strip() for other in others if other.strip()]
        holds_numbers = bool(filled) and all(map(is_number, filled))
        if cell and holds_numbers and not is_number(cell):
            return False
        is_like |= cell in filled or (holds_numbers and is_number(cell))
    return is_like


def _counts_up(row: Sequence[str]) -> bool:
    """As headers that are positions, classes or years do."""
    numbers = [cell for cell in row if is_number(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() for cell in numbers):
        return False
    return all(float(later) == float(earlier) + 1 for earlier, later in pairwise(numbers))
