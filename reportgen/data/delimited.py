"""Reading a CSV file with every cell as text: guessing types is what turns 007 into 7."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow
import pyarrow.compute
import pyarrow.csv

from reportgen.data.cells import TEXT
from reportgen.data.delimited_text import DelimitedText, TextRow, refuse_stray_quotes, with_doubled_quotes
from reportgen.data.header import Header, find_header, header_among, named_in
from reportgen.data.table import Place, Table
from reportgen.data.text_file import read_text_file
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset
from reportgen.storage import StoredFile

# The comma is last, since it is also found within names and numbers.
SEPARATORS = "\t;|,"
BLOCK_BYTES = 2**24


class Layout(NamedTuple):
    text: DelimitedText
    header: Header
    # The header's, after an empty one for any row names.
    names: tuple[str, ...]
    skipped_lines: int


def layout_of(file: StoredFile, utf8: bytes, options: Dataset, expected: Collection[str]) -> Layout:
    """From all of a file's text, or its first lines."""
    nul = utf8.find(b"\0")
    if nul >= 0:
        fix = "export it again, or name its `encoding` beside its `path` if it is UTF-16"
        raise file.refusal("it holds a NUL byte", fix, line=utf8.count(b"\n", 0, nul) + 1)
    text = DelimitedText(file, utf8, quoted=options.quoted is not False)
    text = replace(text, separator=options.separator or _separator(text, options, expected))
    text = with_doubled_quotes(text)
    top = text.top()
    if not top:
        raise file.refusal("the file is empty", "check the job that exports it")
    header = find_header(file, [row.cells for row in top], options, expected)
    names = ("", *header.names) if _has_row_names(text, top[header.rows :], len(header.names)) else header.names
    return Layout(text, header, names, top[header.rows - 1].last_line if header.rows else 0)


def parse_options(separator: str, *, quoted: bool, escaped: bool = False) -> Any:
    return pyarrow.csv.ParseOptions(
        delimiter=separator,
        quote_char='"' if quoted else False,
        escape_char="\\" if escaped else False,
        newlines_in_values=True,
        invalid_row_handler=lambda row: "error" if row.text.strip(separator + " \t") else "skip",
    )


def read_delimited(file: StoredFile, options: Dataset, expected: Collection[str]) -> Table:
    utf8, encoding, digest, caveats = read_text_file(file, options.encoding)
    text, header, names, skipped_lines = layout_of(file, utf8, options, expected)
    columns = _columns(text, header.rows, skipped_lines, len(names))
    if options.quoted is None and _has_line_break_in_a_cell(text, columns, skipped_lines):
        refuse_stray_quotes(text, len(names))

    def read(position: int) -> pd.Series:
        return pd.Series(columns.column(position), dtype=TEXT)

    def locate(position: int) -> Place:
        return Place(file.name, next(islice(text.rows(), header.rows + position, None)).first_line)

    caveats += header.caveats
    table = Table(
        file.name, names, len(columns), read, options, digest, encoding, text.separator, locate, caveats=caveats
    )
    _refuse_repeated_header(table, columns)
    return table


def _refuse_repeated_header(table: Table, columns: Any) -> None:
    """As when files are joined end to end."""
    row = pyarrow.compute.index(columns.column(len(table.headers) - 1), table.headers[-1]).as_py()
    if row >= 0 and table.headers == tuple(column[row].as_py().strip() for column in columns.columns):
        file, line, _ = table.place(row)
        fix = "remove that line, or keep the files apart and give their folder as the `path`"
        raise Refused(Problem(file, line, "", "this row repeats the header", fix))


def _separator(text: DelimitedText, options: Dataset, expected: Collection[str]) -> str:
    """The one that gives the columns that the spec names, and rows as wide as their header."""

    def fit(separator: str) -> tuple[int, int, bool]:
        rows = [row.cells for row in replace(text, separator=separator).top()]
        if not rows:
            return 0, 0, False
        header = options.columns or rows[header_among(rows, expected)]
        as_wide = sum(len(row) == len(header) > 1 for row in rows)
        return named_in(header, expected), as_wide, separator == "," and not as_wide

    return max(SEPARATORS, key=fit)


def _has_row_names(text: DelimitedText, body: list[TextRow], width: int) -> bool:
    """R's write.table gives its quoted row names no header. Between commas, the extra cell may be half a number."""
    if not body or len(body[0].cells) != width + 1 or not body[0].cells[-1] or text.separator == ",":
        return False
    row_name = body[0].cells[0].encode()
    is_quoted = b'\n"' + row_name + b'"' in text.utf8
    return is_quoted and all(len(row.cells) == width + 1 for row in body)


def _columns(text: DelimitedText, header_rows: int, skipped_lines: int, width: int) -> Any:
    names = [str(number) for number in range(width)]
    if next(islice(text.rows(), header_rows, None), None) is None:
        return pyarrow.table({name: pyarrow.array([], pyarrow.large_string()) for name in names})
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(text.utf8),
            # One thread: a worker that calls back into Python can hang the interpreter at exit.
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skipped_lines, use_threads=False, block_size=BLOCK_BYTES
            ),
            parse_options(text.separator, quoted=text.quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
    except pyarrow.ArrowInvalid as error:
        refuse_stray_quotes(text, width)
        for row in islice(text.rows(), header_rows, None):
            if len(row.cells) != width:
                cause = (
                    f"this row has {len(row.cells)} cells, and the header has {width} (separator {text.separator!r})"
                )
                fix = "remove notes from the table, quote cells that hold the separator, or set `separator`"
                raise text.file.refusal(cause, fix, row.first_line) from None
        raise text.file.refusal(f"not readable as a table: {error}", "export it again") from None
    return without_blank_rows(table)


def without_blank_rows(table: Any) -> Any:
    blank = pyarrow.scalar(True)
    for column in table.columns:
        blank = pyarrow.compute.and_(blank, pyarrow.compute.equal(pyarrow.compute.utf8_trim_whitespace(column), ""))
        if not pyarrow.compute.any(blank).as_py():
            return table
    return table.filter(pyarrow.compute.invert(blank))


def _has_line_break_in_a_cell(text: DelimitedText, columns: Any, skipped_lines: int) -> bool:
    if b'"' not in text.utf8:
        return False
    # Counting lines is far quicker than searching every cell, and nearly always settles it.
    line_end = b"\n" if b"\n" in text.utf8 else b"\r"
    lines = text.utf8.count(line_end)
    if not text.utf8.endswith(line_end):
        lines += 1
    if lines <= skipped_lines + len(columns):
        return False
    broken = (pyarrow.compute.match_substring(column, line_end.decode()) for column in columns.columns)
    return any(pyarrow.compute.any(cells).as_py() for cells in broken)
