"""The metrics table: as a DataFrame, as CSV, and as the link from which the page offers it."""

import csv
import re
import zlib
from base64 import b64encode
from functools import lru_cache
from io import StringIO
from operator import attrgetter
from urllib.parse import quote

import pandas as pd
from pydantic_core import to_json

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
# The cells that tell a row from the others of its run, in the order of the columns.
key_of = attrgetter("dataset", "slice", "model", "versus", "of_class", "variant", "metric")
_numbers_of = attrgetter(*NUMBERS)
# A spreadsheet would run a cell such as =cmd as a formula. A negative number is none.
FORMULA = r"[=+\-@\t\r]"
NEGATIVE_NUMBER = r"-[0-9]+(\.[0-9]+)?"


def metrics_frame(results: Results) -> pd.DataFrame:
    shared = (results.name, results.date.isoformat())
    lines = [(*shared, *key_of(row), *_numbers_of(row), row.note) for row in results.metrics]
    return pd.DataFrame(lines, columns=COLUMNS).astype(dict.fromkeys(NUMBERS, "float64"))


def metrics_csv(results: Results) -> str:
    shared = f"{csv_cell(results.name)},{results.date}"
    lines = [",".join(COLUMNS)]
    for row in results.metrics:
        # These are the digits of results.json, written several times as fast as by `str`.
        numbers = to_json(_numbers_of(row)).decode().strip("[]").replace("null", "")
        lines.append(",".join([shared, *map(csv_cell, key_of(row)), numbers, csv_cell(row.note)]))
    return "\n".join([*lines, ""])


# There can be 100,000 rows, and few texts are distinct.
@lru_cache(maxsize=2**14)
def csv_cell(text: str) -> str:
    """Writes a text as a cell of CSV, which a spreadsheet will not run."""
    line = StringIO()
    csv.writer(line).writerow([_inert(text)])
    return line.getvalue().removesuffix("\r\n") if text else ""


def _inert(cell: str) -> str:
    return "'" + cell if re.match(FORMULA, cell) and not re.fullmatch(NEGATIVE_NUMBER, cell) else cell


def as_inert_text(column: pd.Series) -> pd.Series:
    """Puts an apostrophe before each cell that a spreadsheet would run."""
    text = column.astype("string")
    is_formula = text.str.match(FORMULA) & ~text.str.fullmatch(NEGATIVE_NUMBER)
    return text.mask(is_formula.fillna(False), "'" + text)


SLOT = "<!-- download -->"
# Where metrics.csv would take the page past this many bytes, it is offered compressed, or else in part.
LARGEST_PAGE = 990_000
# A download of this many bytes is offered however large the page is.
SMALL_DOWNLOAD = 100_000
GZIP = "data:application/gzip;base64,"
CHUNK = 2**18


def with_download(page: str, table: str, results: Results) -> str:
    """Offers `table`, the results' metrics.csv. Where slices make it too large, it offers the other rows."""
    if SLOT not in page:
        return page
    room = LARGEST_PAGE - len(page.encode())
    link = _link(table, room)
    if link is None:
        whole_sets = results.model_copy(update={"metrics": tuple(row for row in results.metrics if not row.slice)})
        link = _link(metrics_csv(whole_sets), room, ", without slices") or ""
        link += (
            '<p class="reading">The whole metrics.csv is too large for this page. It is saved beside report.html.</p>'
        )
    return page.replace(SLOT, link, 1)


def _link(table: str, room: int, remark: str = "") -> str | None:
    if len(table) <= room:
        plain = "data:text/csv;charset=utf-8," + quote(table, safe=",:;=+/()")
        if len(plain) <= room:
            return _anchor("metrics.csv", plain, remark)
    # Base64 takes four letters for three bytes.
    packed = _compressed(table.encode(), most=max(room, SMALL_DOWNLOAD) * 3 // 4 - len(GZIP))
    return None if packed is None else _anchor("metrics.csv.gz", GZIP + b64encode(packed).decode(), remark)


def _compressed(content: bytes, most: int) -> bytes | None:
    """Returns a gzip file, or None as soon as that has more than `most` bytes."""
    compressor = zlib.compressobj(6, wbits=31)
    packed = b""
    for start in range(0, len(content), CHUNK):
        packed += compressor.compress(content[start : start + CHUNK])
        if len(packed) > most:
            return None
    packed += compressor.flush()
    return packed if len(packed) <= most else None


def _anchor(name: str, address: str, remark: str) -> str:
    return f'<a class="download" download="{name}" href="{address}">Download {name}{remark}</a>'
