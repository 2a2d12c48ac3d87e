"""Rows of totals, which a spreadsheet adds and which can pass for data."""

from collections.abc import Collection, Iterator

import numpy as np

from reportgen.data.cells import as_text
from reportgen.data.numbers import try_numbers
from reportgen.data.table import Table
from reportgen.errors import Problem, Refused
from reportgen.stats.arrays import Bools

SUMMARY = r"(?i)(?:(?:grand|overall|sub)[ -]?)?(?:totals?|sum|summe|gesamt|average|mean)(?: ?\(.*\))? ?:?"
SUBTOTAL = r"(?i).*\b(?:sub)?total:?|(?:sub)?total\b.*"
EDGE_ROWS = 3
# A total is often shown rounded.
ROUNDING = 2e-3


def without_totals(table: Table, expected: Collection[str]) -> Table:
    """`expected` are the columns that the spec names."""
    if table.options.totals == "keep" or len(table) < 3:
        return table
    totals = np.zeros(len(table), dtype=bool)
    for position, rows, cause in _named_totals(table):
        totals |= rows
        _refuse_unless_dropped(table, position, rows, cause)
    if not totals.any() and (name := _summed_column(table, expected)):
        totals[-1] = True
        cause = f'"{table.cell(name, len(table) - 1)}" is the sum of the rows above'
        _refuse_unless_dropped(table, table.positions(name)[0], totals, cause)
    return table.rows(~totals)


def _refuse_unless_dropped(table: Table, position: int, rows: Bools, cause: str) -> None:
    if table.options.totals is None:
        file, line, within = table.place(int(np.flatnonzero(rows)[-1]))
        place = ", ".join(filter(None, [within, f'column "{table.headers[position]}"']))
        fix = "remove the row, or set `totals: drop` beside the file's `path`; if it is data, set `totals: keep`"
        raise Refused(Problem(file, line, place, f"this looks like a row of totals: {cause}", fix))


def _named_totals(table: Table) -> Iterator[tuple[int, Bools, str]]:
    """A word such as "Total" at the table's top or foot, which is not one of its column's usual values."""
    edge = np.unique([0, *range(len(table) - EDGE_ROWS, len(table))])
    for position in range(len(table.headers)):
        column = table.read(position)
        if column.dtype != "str":
            continue
        words = as_text(column.iloc[edge])
        for word in words[words.str.fullmatch(SUMMARY)]:
            text = as_text(column)
            rows = (text == word).to_numpy()
            if rows.sum() == 1:
                subtotals = text.str.fullmatch(SUBTOTAL).to_numpy() & ("total" in word.lower())
                yield position, rows | subtotals, f'it says "{word}"'


def _summed_column(table: Table, expected: Collection[str]) -> str | None:
    """A column whose last cell is the sum of the others, if that can hardly be chance."""
    summed, stands_out = [], False
    for name in sorted(name for name in expected if len(table.positions(name)) == 1):
        try:
            values, _ = try_numbers(table, name)
        except Refused:
            # It is refused again, with the rest, when it is read for use.
            continue
        above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
        if np.count_nonzero(above) >= 3 and last != 0 and abs(above.sum() - last) <= ROUNDING * abs(above.sum()):
            summed.append(name)
            stands_out |= abs(last) > 3 * np.abs(above).max()
    if len(summed) == 1 and not stands_out:
        gaps = (as_text(table.read(position)).to_numpy() == "" for position in range(len(table.headers)))
        stands_out = any(gap[-1] and gap.sum() == 1 for gap in gaps)
    return summed[0] if stands_out or len(summed) > 1 else None
