"""The metrics table, as a DataFrame and as CSV."""

import csv
import re
from functools import cache
from io import StringIO
from operator import attrgetter

import pandas as pd

from reportgen.results.judged import Results

NUMBERS = ["value", "low", "high", "se", "p"]
COLUMNS = [
    "audit",
    "date",
    "dataset",
    "slice",
    "model",
    "versus",
    "class",
    "variant",
    "metric",
    *NUMBERS,
    "note",
]
_texts_of = attrgetter("dataset", "slice", "model", "versus", "of_class", "variant", "metric")
_numbers_of = attrgetter(*NUMBERS)
# A spreadsheet would run a cell such as =cmd as a formula. A negative number is none.
FORMULA = r"[=+\-@\t\r]"
NEGATIVE_NUMBER = r"-[0-9]+(\.[0-9]+)?"


def metrics_frame(results: Results) -> pd.DataFrame:
    shared = (results.name, results.date.isoformat())
    lines = [(*shared, *_texts_of(row), *_numbers_of(row), row.note) for row in results.metrics]
    return pd.DataFrame(lines, columns=COLUMNS).astype(dict.fromkeys(NUMBERS, "float64"))


def metrics_csv(results: Results) -> str:
    # Few texts are distinct, and there can be 100,000 rows.
    inert = cache(_inert)
    shared = (inert(results.name), results.date.isoformat())
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(
        (*shared, *map(inert, _texts_of(row)), *_numbers_of(row), inert(row.note)) for row in results.metrics
    )
    return text.getvalue()


def _inert(cell: str) -> str:
    return "'" + cell if re.match(FORMULA, cell) and not re.fullmatch(NEGATIVE_NUMBER, cell) else cell


def as_inert_text(column: pd.Series) -> pd.Series:
    """Puts an apostrophe before each cell that a spreadsheet would run."""
    text = column.astype("string")
    is_formula = text.str.match(FORMULA) & ~text.str.fullmatch(NEGATIVE_NUMBER)
    return text.mask(is_formula.fillna(False), "'" + text)
