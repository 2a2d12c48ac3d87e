"""Telling a table's header from the titles above it."""

from collections.abc import Collection, Sequence

from reportgen.data.table import fold

HEADER_SEARCH_ROWS = 30


def named_in(cells: Sequence[str], expected: Collection[str]) -> int:
    return len({fold(name) for name in expected} & {fold(cell) for cell in cells})


def header_among(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The row with the most of the columns that the spec names; without any, the first that is nearly full.

    >>> header_among([["Scores", "", ""], ["", "label", "score"], ["1", "0", "0.3"]], [])
    1
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    named = [named_in(row, expected) for row in rows]
    if any(named):
        return max(range(len(rows)), key=lambda number: (named[number], filled[number]))
    return next(number for number, cells in enumerate(filled) if cells > max(filled) * 0.6)
