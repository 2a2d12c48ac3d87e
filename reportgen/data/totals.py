"""Rows of totals, which a spreadsheet adds and which can pass for data."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.cells import as_text, fully_match
from reportgen.data.numbers import NEVER_IN_A_NUMBER, NO_NUMBER, try_numbers
from reportgen.data.table import Table
from reportgen.errors import Caveat, Problem, Refused
from reportgen.numerals import count
from reportgen.stats.arrays import Floats

SUMMARY_WORD = "totals?|totale|totaal|sum|summe|somme|gesamt|average|mean|mittelwert|durchschnitt|moyenne"
SUMMARY = re.compile(rf"(?i)(?:(?:grand|overall|sub)[ -]?)?(?:{SUMMARY_WORD})(?: ?\(.*\))? ?:?")
TOTAL_WORD = r"(?i)^(?:sub)?total\b:?|\b(?:sub)?total:?$"
LAST_ROWS = 3
# A total is often shown rounded.
ROUNDING = 2e-3

# Reads all the rows of one file, in order, each time that it is called. A file that is held has one block.
Blocks = Callable[[], Iterable[Table]]


class _Totals(NamedTuple):
    column: str
    rows: list[int]
    evidence: str


class _Column(NamedTuple):
    """What tells whether the first or the last of some numbers is the sum of the others."""

    first: float
    last: float
    total: float
    nonzero: int
    # The two largest absolute values, the larger last.
    largest: Floats

    @classmethod
    def of(cls, values: Floats) -> "_Column":
        finite = np.where(np.isfinite(values), values, 0)
        largest = np.partition(np.append(np.abs(finite), 0), -2)[-2:]
        return cls(values[0], values[-1], finite.sum(), int(np.count_nonzero(finite)), largest)

    def followed_by(self, later: "_Column") -> "_Column":
        largest = np.sort(np.append(self.largest, later.largest))[-2:]
        return _Column(self.first, later.last, self.total + later.total, self.nonzero + later.nonzero, largest)

    def sums_to(self, candidate: float) -> bool:
        others = self.total - candidate
        is_near = np.isfinite(candidate) and abs(others - candidate) <= ROUNDING * abs(others)
        return bool(candidate != 0 and is_near and self.nonzero > 3)

    def is_dwarfed_by(self, candidate: float) -> bool:
        return bool(abs(candidate) > 3 * self.largest[0])


def without_totals(table: Table, expected: Collection[str]) -> Table:
    """Gives the table without its rows of totals, and with a note on them. The spec names the `expected` columns."""
    rows = rows_of_totals(lambda: [table], expected)
    if not rows:
        return table
    kept = table.rows(~np.isin(np.arange(len(table)), rows))
    return replace(kept, caveats=(*table.caveats, note_on_totals(table.source, rows)))


def note_on_totals(file: str, rows: Collection[int]) -> Caveat:
    return Caveat("total_rows", f"Left out of {PurePath(file).name}: {count(len(rows), 'row')} of totals.", "note")


def rows_of_totals(blocks: Blocks, expected: Collection[str]) -> tuple[int, ...]:
    """Gives the positions of the rows of totals. They are refused unless the dataset says what to do with them."""
    ends: deque[Table] = deque(maxlen=LAST_ROWS)
    first = None
    columns: dict[str, _Column] = {}
    for block in filter(len, blocks()):
        names = sorted(name for name in expected if len(block.positions(name)) == 1) if first is None else list(columns)
        summaries = dict(_summaries(block, names))
        if first is None:
            first, columns = block, summaries
        else:
            columns = {name: columns[name].followed_by(later) for name, later in summaries.items()}
        ends.append(block)
    if first is None or sum(map(len, ends)) < LAST_ROWS:
        return ()
    found = list(_named_totals(blocks, first, list(ends))) or list(_summed_rows(blocks, first, ends[-1], columns))
    if found and first.options.totals is None:
        # The first block starts at the top of the file, so it can place any row.
        file, line, within = first.place(max(found[0].rows))
        place = ", ".join(filter(None, [within, f'column "{found[0].column}"']))
        fix = "remove the row, or set `totals: drop` beside the file's `path`; if it is data, set `totals: keep`"
        raise Refused(Problem(file, line, place, f"this looks like a row of totals: {found[0].evidence}", fix))
    return tuple(sorted({row for each in found for row in each.rows}))


def _summaries(block: Table, names: list[str]) -> Iterator[tuple[str, _Column]]:
    for name in names:
        if all(map(_is_word, _cells(block.column(name), slice(LAST_ROWS)))):
            continue
        # A column that is refused here is refused again, with the rest, when it is read for use.
        with suppress(Refused):
            yield name, _Column.of(try_numbers(block, name)[0])


def _cells(column: pd.Series, rows: slice) -> list[object]:
    return list(column.array[rows])


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip().lower() not in NO_NUMBER and bool(re.search(NEVER_IN_A_NUMBER, cell))


def _texts(blocks: Blocks, position: int) -> Iterator[pd.Series]:
    """Yields a column's cells in each block, indexed by their rows in the file."""
    return (as_text(block.read(position)).set_axis(block.positions_in_dataset) for block in blocks())


def _named_totals(blocks: Blocks, first: Table, ends: list[Table]) -> Iterator[_Totals]:
    """Finds a word such as "Total" at the table's top or foot, which no other row has in that column."""
    for position, header in enumerate(first.headers):
        foot = [cell for block in ends for cell in _cells(block.read(position), slice(-LAST_ROWS, None))]
        edge = _cells(first.read(position), slice(1)) + foot[-LAST_ROWS:]
        for word in {cell.strip(): None for cell in edge if isinstance(cell, str) and SUMMARY.fullmatch(cell.strip())}:
            rows = [row for text in _texts(blocks, position) for row in text.index[text == word][:2]]
            if len(rows) == 1:
                yield _Totals(header, rows + _subtotals(blocks, position), f'it says "{word}"')


def _subtotals(blocks: Blocks, position: int) -> list[int]:
    """Finds the rows that say "Subtotal", or "North Total" once where others say "North". "Total Care" is neither."""
    said = pd.concat([text[text.str.contains("total", case=False)] for text in _texts(blocks, position)])
    rest = said.str.replace(TOTAL_WORD, "", regex=True).str.strip()
    groups = {cell for text in _texts(blocks, position) for cell in text[text.isin(rest)].unique()}
    of_a_group = (rest != said) & (rest != "") & rest.isin(groups) & ~said.duplicated(keep=False)
    return list(said.index[of_a_group | fully_match(said.str.lower(), r"sub[ -]?total:?")])


def _summed_rows(blocks: Blocks, first: Table, last: Table, columns: dict[str, _Column]) -> Iterator[_Totals]:
    """Finds a first or last row that is the sum of the others, if that can hardly be chance."""
    lasts = {name: column.last for name, column in columns.items()}
    firsts = {name: column.first for name, column in columns.items()}
    for block, row, values in ((last, len(last) - 1, lasts), (first, 0, firsts)):
        summed = [name for name, column in columns.items() if column.sums_to(values[name])]
        dwarfs_others = any(columns[name].is_dwarfed_by(values[name]) for name in summed)
        if len(summed) > 1 or dwarfs_others or (summed and _alone_has_a_gap(blocks, block, row)):
            evidence = f'"{block.cell(summed[0], row)}" is the sum of the other rows'
            yield _Totals(summed[0], [int(block.positions_in_dataset[row])], evidence)


def _alone_has_a_gap(blocks: Blocks, block: Table, row: int) -> bool:
    positions = range(len(block.headers))
    gaps = (position for position in positions if as_text(block.read(position).iloc[row : row + 1]).iloc[0] == "")
    return any(sum((text == "").sum() for text in _texts(blocks, position)) == 1 for position in gaps)
