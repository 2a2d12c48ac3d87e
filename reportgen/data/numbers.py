"""Turning a column into numbers exactly, or saying which cell is in the way."""

import re

import numpy as np
import pandas as pd
import pyarrow

from reportgen.data.table import MISSING, Table
from reportgen.stats.arrays import Bools, Floats

NO_NUMBER = (*MISSING, "none", "?", "-", ".", "\\n")
DOTTED_THOUSANDS = r"-?[1-9]\d{0,2}(\.\d{3})?|0"


def read_numbers(table: Table, name: str) -> Floats:
    """An empty cell is NaN."""
    values, unreadable = try_numbers(table, name)
    if unreadable.any():
        raise table.refusal(name, unreadable, "{cell} is not a number", "correct the cell, or remove its row")
    return values


def read_finite(table: Table, name: str, what: str) -> Floats:
    values = read_numbers(table, name)
    if (bad := ~np.isfinite(values)).any():
        cause = f"the {what} is missing in {bad.sum():,} of {len(bad):,} rows"
        raise table.refusal(name, bad, cause, f"give every row its {what}")
    return values


def try_numbers(table: Table, name: str) -> tuple[Floats, Bools]:
    """The numbers, and which cells hold some other text."""
    column, all_read = table.column(name), np.zeros(len(table), dtype=bool)
    # Single precision goes through its text: widened as it is, its 0.7 would fall short of a threshold of 0.7.
    if pd.api.types.is_numeric_dtype(column) and str(column.dtype).lower() != "float32":
        return column.to_numpy(dtype=np.float64, na_value=np.nan), all_read
    text = table.text(name)
    text = text.mask(text.str.lower().isin(NO_NUMBER))
    # Where semicolons separate cells, 1.234 may well be a thousand and more.
    dots_may_group = table.separator == ";" and text.dropna().str.fullmatch(DOTTED_THOUSANDS).all()
    if table.options.decimal == "." or (table.options.decimal is None and not dots_may_group):
        try:
            return pyarrow.array(text).cast("float64").to_numpy(zero_copy_only=False), all_read
        except pyarrow.ArrowInvalid:
            pass
    return _formatted_numbers(table, name, text)


def _formatted_numbers(table: Table, name: str, text: pd.Series) -> tuple[Floats, Bools]:
    codes, cells = pd.factorize(text)
    marks = [table.options.decimal] if table.options.decimal else [".", ","]
    # The code of an empty cell is -1, which picks the NaN at the end.
    readings = [np.array([*(parse_number(cell, mark) for cell in cells), np.nan])[codes] for mark in marks]
    readings.sort(key=lambda values: int(np.isnan(values).sum()))
    best, other = readings[0], readings[-1]
    differ = ~np.isnan(best) & (best != other)
    if differ.any() and np.isnan(best).sum() == np.isnan(other).sum():
        cause = "{cell} is ambiguous: the mark could be a decimal point or a thousands separator"
        raise table.refusal(name, differ, cause, 'set `decimal: "."` or `decimal: ","` under this dataset')
    return best, np.isnan(best) & (codes >= 0)


def parse_number(cell: str, decimal: str) -> float:
    """A number as a spreadsheet shows it, or NaN.

    >>> parse_number("$1,200.50", "."), parse_number("8,5 %", ","), parse_number("(3)", ".")
    (1200.5, 0.085, -3.0)
    """
    cell = re.sub(r"^\((.*)\)$", r"-\1", re.sub(r"\s*[$€£¥]\s*", "", cell).replace("−", "-"))
    grouping = "[\\s'\u2019" + ("," if decimal == "." else ".") + "]"
    match = re.fullmatch(
        rf"([+-]?)([1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d*)(?:[{decimal}](\d*))?(?:[eE]([+-]?\d+))?\s*(%?)",
        cell,
    )
    if match is None or not (match[2] or match[3]):
        return float(cell) if cell.lower() in ("inf", "-inf") else np.nan
    sign, whole, fraction, exponent, percent = match.groups("")
    digits = re.sub(r"\D", "", whole)
    return float(f"{sign}0{digits}.{fraction}e{int(exponent or 0) - 2 * len(percent)}")
