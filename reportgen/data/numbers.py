"""Turning a column into numbers exactly, or saying which cell is in the way."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from reportgen.data.cells import TEXT, Codes, as_strings, fully_match, is_dictionary
from reportgen.data.table import MISSING, Table, name_key
from reportgen.stats.arrays import Bools, Floats

NO_NUMBER = (*MISSING, "none", "?", "-", ".", "\\n")
DOTTED_THOUSANDS = r"-?[1-9]\d{0,2}(\.\d{3})?|0|"
# Any letter but those of 1e3 and inf.
NEVER_IN_A_NUMBER = r"(?i)[:/a-dghj-mo-z]"
EMPTY = pyarrow.scalar("", pyarrow.large_string())
BATCH_ROWS = 2**18
FIRST_ROWS = 100
# Far beyond any real weight or amount, and small enough that the squares of their products stay finite.
LARGEST = 1e50


def read_numbers(table: Table, name: str) -> Floats:
    """Reads a column as numbers, and refuses a cell that is not one. An empty cell is NaN."""
    values, unreadable = try_numbers(table, name)
    if unreadable.any():
        raise table.refusal(name, unreadable, "{cell} is not a number", "correct the cell, or remove its row")
    return values


def read_finite(table: Table, name: str, what: str) -> Floats:
    values = read_numbers(table, name)
    bad = ~np.isfinite(values)
    if bad.any():
        cause = f"the {what} is missing in {bad.sum():,} of {len(bad):,} rows"
        raise table.refusal(name, bad, cause, f"give every row its {what}")
    huge = np.abs(values) > LARGEST
    if huge.any():
        raise table.refusal(name, huge, f"the {what} {{cell}} is over the limit of {LARGEST:g}", "use a larger unit")
    return values


def try_numbers(table: Table, name: str) -> tuple[Floats, Bools]:
    """Gives the column's numbers, and marks the cells that hold some other text."""
    if name in table.joined:
        return _joined_numbers(table, name)
    column = table.column(name)
    no_text = np.zeros(len(table), dtype=bool)
    if column.dtype.kind == "f" and str(column.dtype).lower() in ("float32", "float[pyarrow]"):
        return widen(column.to_numpy(dtype=np.float32, na_value=np.nan)), no_text
    if column.dtype == np.float64:
        return column.to_numpy(), no_text
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan), no_text
    values = None if is_dictionary(column) else plain_numbers(column)
    marks = decimal_marks(table, name, is_plain=values is not None and table.kept is None)
    if values is not None and marks == ".":
        return values, no_text
    codes, cells = table.distinct(name)
    cells = cells.mask(cells.str.lower().isin(NO_NUMBER))
    values = plain_numbers(cells) if marks == "." else None
    if values is None:
        values = _formatted_numbers(table, name, cells, codes, marks)
    is_text = np.isnan(values) & cells.notna().to_numpy()
    return values[codes], is_text[codes]


def widen(values: NDArray[Any]) -> Floats:
    """Converts to double precision. A float32 goes through its text, or its 0.7 would miss a threshold of 0.7.

    >>> widen(np.array([0.7], dtype=np.float32)).tolist()
    [0.7]
    """
    if values.dtype != np.float32:
        return values.astype(np.float64)
    narrow = values.ravel()
    wide = np.empty(values.size)
    for start in range(0, values.size, BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        wide[batch] = pyarrow.array(narrow[batch]).cast("string").cast("float64").to_numpy()
    return wide.reshape(values.shape)


def _joined_numbers(table: Table, name: str) -> tuple[Floats, Bools]:
    """Does what `try_numbers` does for a joined column, reading each file in its own notation."""
    values = np.full(len(table), np.nan)
    unreadable = np.zeros(len(table), dtype=bool)
    for other, own_name, match in table.parts(name):
        found = match >= 0
        their_values, their_unreadable = try_numbers(other, own_name)
        values[found] = their_values[match[found]]
        unreadable[found] = their_unreadable[match[found]]
    return values, unreadable


def decimal_marks(table: Table, name: str, *, is_plain: bool = False) -> str:
    """Gives the decimal mark that reads the most cells of the column in the whole source, or both marks if they tie.

    `is_plain` says that `plain_numbers` is already known to read them all.
    """
    if table.options.decimal:
        return table.options.decimal
    key = ("decimal", name_key(name))
    if key not in table.notation:
        table.notation[key] = _likeliest_marks(table, name, is_plain)
    marks: str = table.notation[key]
    return marks


def _likeliest_marks(table: Table, name: str, is_plain: bool) -> str:
    table = table.whole
    column = table.column(name)
    is_plain = is_plain or (not is_dictionary(column) and plain_numbers(column) is not None)
    if is_plain and not _dots_may_group(table, column):
        return "."
    _, cells = table.distinct(name)
    cells = cells[cells.str.contains(r"\d") & ~cells.str.contains(NEVER_IN_A_NUMBER)]
    if plain_numbers(cells) is not None and not _dots_may_group(table, cells):
        return "."
    unread = {mark: np.isnan(numbers_under(mark, cells)).sum() for mark in ".,"}
    return "".join(mark for mark in unread if unread[mark] == min(unread.values()))


def plain_numbers(column: pd.Series) -> Floats | None:
    """Gives the numbers if every cell is empty or written as a program would write it, and otherwise None."""
    text = _as_arrow(column)
    try:
        # A few cells first: failing is slow, since Arrow words an error for every cell.
        _, values = (_with_gaps(cells).cast("float64") for cells in (text[:FIRST_ROWS], text))
    except pyarrow.ArrowInvalid:
        return None
    numbers: Floats = values.to_numpy(zero_copy_only=False)
    return numbers


def _as_arrow(column: pd.Series) -> Any:
    return pyarrow.array((column if column.dtype == TEXT else as_strings(column)).array)


def _with_gaps(text: Any) -> Any:
    is_empty = pyarrow.compute.equal(text, EMPTY)
    return pyarrow.compute.if_else(is_empty, None, text) if pyarrow.compute.any(is_empty).as_py() else text


def _dots_may_group(table: Table, column: pd.Series) -> bool:
    """Says whether 3.869 may be nearly four thousand. The other columns can show which mark the file uses."""
    text = _as_arrow(column)
    if any(cell and not re.fullmatch(DOTTED_THOUSANDS, cell) for cell in text[:10].to_pylist()):
        return False
    if not pyarrow.compute.any(pyarrow.compute.match_substring(text, ".")).as_py():
        return False
    if not fully_match(as_strings(column).dropna(), DOTTED_THOUSANDS).all():
        return False
    columns = (table.read(position).iloc[:FIRST_ROWS] for position in range(len(table.headers)))
    sample = {cell for column in columns for cell in column if isinstance(cell, str) and re.search(r"\d[.,]\d", cell)}
    readable = {mark: {cell for cell in sample if not np.isnan(parse_number(cell.strip(), mark))} for mark in ".,"}
    has_decimal_comma = bool(readable[","] - readable["."])
    has_decimal_point = bool(readable["."] - readable[","]) or table.separator in (",", None)
    return has_decimal_comma or not has_decimal_point


def numbers_under(mark: str, cells: pd.Series) -> Floats:
    """Gives the number in each cell if this is the decimal mark, or NaN."""
    values = np.full(len(cells), np.nan)
    is_simple = fully_match(cells, rf"-?[0-9]+([{mark}][0-9]+)?")
    values[is_simple] = pyarrow.array(cells[is_simple].str.replace(mark, ".")).cast("float64").to_numpy()
    others = ~is_simple & (cells.notna() & ~cells.str.contains(NEVER_IN_A_NUMBER, na=False)).to_numpy()
    values[others] = [parse_number(cell, mark) for cell in cells[others]]
    return values


def _formatted_numbers(table: Table, name: str, cells: pd.Series, codes: Codes, marks: str) -> Floats:
    """Reads each distinct cell as a number. Refuses one that the two decimal marks would read differently."""
    best = numbers_under(marks[0], cells)
    other = numbers_under(marks[1], cells) if len(marks) > 1 else best
    differ = ~np.isnan(best) & (best != other)
    if differ.any():
        cause = "{cell} is ambiguous: the mark could be a decimal point or a thousands separator"
        fix = 'set `decimal: "."` or `decimal: ","` beside the file\'s `path`'
        raise table.refusal(name, differ[codes], cause, fix)
    if not (np.isnan(best) & cells.notna().to_numpy()).any():
        _refuse_mixed_units(table, name, cells.fillna(""), codes, best)
    return best


def _refuse_mixed_units(table: Table, name: str, cells: pd.Series, codes: Codes, values: Floats) -> None:
    """Refuses a column that mixes currencies or units. 85% beside 0.85 is one unit, but beside 85 it may not be."""
    signs = cells.str.extract("([$€£¥%])")[0].fillna("")
    if signs.eq("%").any():
        signs = signs.mask((signs == "") & (np.abs(values) > 1), "no unit")
    units = signs.to_numpy()[codes]
    found = [unit for unit in pd.unique(units) if unit]
    if len(found) > 1:
        cause = f"{{cell}} is in {found[1]}, and earlier rows are in {found[0]}"
        raise table.refusal(name, units == found[1], cause, "write every number of the column in one unit")


def parse_number(cell: str, decimal: str) -> float:
    """Reads a number as a spreadsheet shows it, or gives NaN.

    >>> parse_number("$1,200.50", "."), parse_number("8,5 %", ","), parse_number("(3)", "."), parse_number("$-", ".")
    (1200.5, 0.085, -3.0, 0.0)
    """
    if re.fullmatch(r"[$€£¥]\s*-|-\s*[$€£¥]", cell):
        # The accounting format's zero.
        return 0.0
    cell = re.sub(r"\s*[$€£¥]\s*", "", cell).replace("−", "-")
    # Accountants put a negative number in brackets.
    cell = re.sub(r"^\((.*)\)$", r"-\1", cell)
    thousands = "," if decimal == "." else "."
    grouping = rf"[\s'\u2019{thousands}]"
    whole_part = rf"([1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d*)"
    fraction_part = rf"(?:[{decimal}](\d*))?"
    exponent_part = r"(?:[eE]([+-]?\d{1,9}))?"
    match = re.fullmatch(rf"([+-]?){whole_part}{fraction_part}{exponent_part}\s*(%?)", cell)
    if match is None or not (match[2] or match[3]):
        return float(cell) if cell.lower() in ("inf", "-inf") else np.nan
    sign, whole, fraction, exponent, percent = match.groups("")
    digits = re.sub(r"\D", "", whole)
    power = int(exponent) if exponent else 0
    if percent:
        # In the exponent, since dividing by 100 would round a second time.
        power -= 2
    return float(f"{sign}0{digits}.{fraction}e{power}")
