"""Any column as numbers, dates or categories, for the search for weak segments."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.cells import fully_match
from reportgen.data.numbers import try_numbers
from reportgen.data.slices import DATE_SHAPE
from reportgen.data.table import MISSING, Table, class_key
from reportgen.data.times import read_dates
from reportgen.errors import Refused
from reportgen.stats.arrays import Floats, Ints

Kind = Literal["number", "date", "category"]
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATED = rf"(\d\d?[ -]{MONTH}|{MONTH} \d\d?\w*),?[ -]\d\d.*|{DATE_SHAPE}"
FIRST_ROWS = 200
# A column is one of numbers or dates if this share of its filled cells are.
MOSTLY = 0.95


class Levels(NamedTuple):
    """A categorical column. `codes` has each row's index into `names`, or -1 for a missing cell."""

    codes: Ints
    names: list[str]


def kind_of(table: Table, name: str) -> Kind:
    column = table.column(name)
    if column.dtype.kind == "M":
        return "date"
    if column.dtype.kind in "iuf":
        return "number"
    codes, cells = table.distinct(name)
    filled = codes[~cells.str.lower().isin(MISSING).to_numpy()[codes]]
    first = cells.take(filled[:FIRST_ROWS])
    if len(first) and fully_match(first, DATED).mean() >= MOSTLY:
        return "date"
    # Leading zeros mark codes, such as 007.
    if column.dtype.kind == "b" or first.str.match(r"0\d").any():
        return "category"
    # The search was not asked for by name, so a column that cannot be read as numbers refuses nothing.
    with suppress(Refused):
        return "category" if try_numbers(table, name)[1].sum() > (1 - MOSTLY) * len(filled) else "number"
    return "category"


def as_quantities(table: Table, name: str, kind: Kind) -> Floats:
    """Gives the column as numbers, or as days since 1970. A missing cell, or a stray word, is NaN."""
    if kind == "number":
        numbers, _ = try_numbers(table, name)
        return np.where(np.isinf(numbers), np.nan, numbers)
    days = np.full(len(table), np.nan)
    column = table.column(name)
    if column.dtype.kind == "M":
        is_dated = column.notna().to_numpy()
    else:
        cells = table.text(name)
        is_dated = np.asarray(fully_match(cells, DATED) & (cells != ""))
    with suppress(Refused):
        days[is_dated] = read_dates(table.rows(is_dated), name).view(np.int64) if is_dated.any() else []
    return days


def as_levels(table: Table, name: str) -> Levels:
    """Gives the column as categories, with one level for all the spellings of each."""
    codes, cells = table.distinct(name)
    keys = cells.map(class_key)
    of_cells, _ = pd.factorize(keys.mask(keys.isin(MISSING)))
    names = cells[of_cells >= 0].groupby(of_cells[of_cells >= 0]).first()
    return Levels(of_cells[codes], names.tolist())
