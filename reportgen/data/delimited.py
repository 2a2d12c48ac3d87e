"""Reading a CSV file with every cell as text: guessing types is what turns 007 into 7."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.compute
import pyarrow.csv

from reportgen.data.cells import TEXT
from reportgen.data.delimited_text import DelimitedText, TextRow, refuse_stray_quotes, with_escapes_known
from reportgen.data.header import find_header, header_among, named_in
from reportgen.data.table import Place, Table
from reportgen.data.text_file import TextFile
from reportgen.errors import Caveat, Refused
from reportgen.spec.datasets import Dataset
from reportgen.storage import StoredFile

# The comma is last, since it is also found within names and numbers.
SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class DelimitedSource:
    """A CSV file whose encoding, separator, quotes and header are known."""

    file: StoredFile
    options: Dataset
    text: DelimitedText
    # The header's names, after an empty one for any row names.
    headers: tuple[str, ...]
    # The rows that are not data, and the lines that they take.
    header_rows: int
    header_lines: int
    caveats: tuple[Caveat, ...]

    @classmethod
    def open(
        cls, file: StoredFile, options: Dataset, expected: Collection[str], *, keep: bool = False
    ) -> "DelimitedSource":
        """With `keep`, the file's bytes stay in memory."""
        source = TextFile.open(file, options.encoding, keep=keep)
        first_chunk, has_backslash = _scanned(source)
        text = DelimitedText(source, quoted=options.quoted is not False)
        text = replace(text, separator=options.separator or _separator(text, first_chunk, options, expected))
        if has_backslash:
            text = with_escapes_known(text)
        top = text.top(first_chunk)
        if not top:
            raise file.refusal("the file is empty", "check the job that exports it")
        header = find_header(file, [row.cells for row in top], options, expected)
        has_row_names = _has_row_names(text, top[header.rows :], len(header.names))
        headers = ("", *header.names) if has_row_names else header.names
        lines = top[header.rows - 1].last_line if header.rows else 0
        return cls(file, options, text, headers, header.rows, lines, source.caveats() + header.caveats)

    def checked_blocks(self) -> Iterator[Any]:
        """The rows as Arrow tables. This is the first reading, which looks for faults that parsing lets through."""
        trusts_quotes = self.options.quoted is not None
        rows_before = 0
        for chunk, block in self._parsed():
            if not trusts_quotes and _has_line_break_in_a_cell(chunk, block):
                refuse_stray_quotes(self.text, len(self.headers))
                trusts_quotes = True
            self._refuse_repeated_header(block, rows_before)
            rows_before += len(block)
            yield block

    def blocks(self, positions: Sequence[int], row_groups: range | None = None, size: int = 0) -> Iterator[list[Any]]:
        """The columns at these positions as Arrow arrays, a chunk at a time. The other arguments are for Parquet."""
        return ([block.column(position) for position in positions] for _, block in self._parsed())

    @staticmethod
    def as_series(column: Any) -> pd.Series:
        return pd.Series(column, dtype=TEXT)

    @staticmethod
    def repeated(cell: str, rows: int) -> Any:
        return pyarrow.repeat(pyarrow.scalar(cell, pyarrow.large_string()), rows)

    def place(self, position: int) -> Place:
        return Place(self.file.name, next(islice(self.text.rows(), self.header_rows + position, None)).first_line)

    def table(self, size: int, read: Callable[[int], pd.Series], sha256: str = "") -> Table:
        """A table of the file's first `size` rows."""
        table = Table(self.file.name, self.headers, size, read, self.options, sha256, self.text.source.encoding)
        return replace(table, separator=self.text.separator, locate=self.place, caveats=self.caveats)

    def _parsed(self) -> Iterator[tuple[bytes, Any]]:
        """Each chunk of the text below the header, with its rows."""
        for number, chunk in enumerate(self.text.chunks()):
            body = chunk if number else _without_lines(chunk, self.header_lines)
            if body and not body.isspace():
                yield body, _without_blank_rows(self._parse(body))

    def _parse(self, chunk: bytes) -> Any:
        names = [str(number) for number in range(len(self.headers))]
        separator = self.text.separator
        # One thread: a worker that calls back into Python can hang the interpreter at exit.
        reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(chunk) + 1)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if self.text.quoted else False,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(separator + " \t") else "skip",
        )
        types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string()))
        try:
            return pyarrow.csv.read_csv(pyarrow.BufferReader(chunk), reading, parsing, types)
        except pyarrow.ArrowInvalid as error:
            raise self._fault(error) from None

    def _fault(self, error: Exception) -> Refused:
        width = len(self.headers)
        refuse_stray_quotes(self.text, width)
        for row in islice(self.text.rows(), self.header_rows, None):
            if len(row.cells) != width:
                counts = f"this row has {len(row.cells)} cells, and the header has {width}"
                fix = "remove notes from the table, quote cells that hold the separator, or set `separator`"
                return self.file.refusal(f"{counts} (separator {self.text.separator!r})", fix, row.first_line)
        return self.file.refusal(f"not readable as a table: {error}", "export it again")

    def _refuse_repeated_header(self, block: Any, rows_before: int) -> None:
        """As when files are joined end to end."""
        row = pyarrow.compute.index(block.column(len(self.headers) - 1), self.headers[-1]).as_py()
        if row >= 0 and self.headers == tuple(column[row].as_py().strip() for column in block.columns):
            fix = "remove that line, or keep the files apart and give their folder as the `path`"
            raise self.file.refusal("this row repeats the header", fix, self.place(rows_before + row).line)


def read_delimited(file: StoredFile, options: Dataset, expected: Collection[str]) -> Table:
    source = DelimitedSource.open(file, options, expected, keep=True)
    blocks = list(source.checked_blocks())

    @cache
    def read(position: int) -> pd.Series:
        chunks = [chunk for block in blocks for chunk in block.column(position).chunks]
        return source.as_series(pyarrow.chunked_array(chunks, pyarrow.large_string()))

    return source.table(sum(map(len, blocks)), read, source.text.source.sha256())


def _scanned(source: TextFile) -> tuple[bytes, bool]:
    """The first chunk of the text, and whether a backslash stands before a quote anywhere in it."""
    first_chunk = b""
    has_backslash = False
    lines_before = 0
    for chunk in source.chunks():
        nul = chunk.find(b"\0")
        if nul >= 0:
            fix = "export it again, or name its `encoding` beside its `path` if it is UTF-16"
            raise source.file.refusal("it holds a NUL byte", fix, line=lines_before + chunk.count(b"\n", 0, nul) + 1)
        first_chunk = first_chunk or chunk
        has_backslash = has_backslash or (b"\\" in chunk and b'\\"' in chunk)
        lines_before += chunk.count(b"\n")
    return first_chunk, has_backslash


def _separator(text: DelimitedText, first_chunk: bytes, options: Dataset, expected: Collection[str]) -> str:
    """The one that gives the columns that the spec names, and rows as wide as their header."""

    def fit(separator: str) -> tuple[int, int, bool]:
        rows = [row.cells for row in replace(text, separator=separator).top(first_chunk)]
        if not rows:
            return 0, 0, False
        header = options.columns or rows[header_among(rows, expected)]
        as_wide = sum(len(row) == len(header) > 1 for row in rows)
        return named_in(header, expected), as_wide, separator == "," and not as_wide

    found = [separator for separator in SEPARATORS if separator == "," or separator.encode() in first_chunk]
    return max(found, key=fit) if len(found) > 1 else ","


def _has_row_names(text: DelimitedText, body: list[TextRow], width: int) -> bool:
    """R's write.table gives its quoted row names no header. Between commas, the extra cell may be half a number."""
    if not body or len(body[0].cells) != width + 1 or not body[0].cells[-1] or text.separator == ",":
        return False
    is_quoted = body[0].lines[0].startswith(f'"{body[0].cells[0]}"')
    return is_quoted and all(len(row.cells) == width + 1 for row in body)


def _without_lines(chunk: bytes, lines: int) -> bytes:
    ends = [0, *(match.end() for match in islice(re.finditer(rb"\r\n?|\n|\Z", chunk), lines))]
    return chunk[ends[-1] :]


def _without_blank_rows(table: Any) -> Any:
    blank = pyarrow.scalar(True)
    for column in table.columns:
        blank = pyarrow.compute.and_(blank, pyarrow.compute.equal(pyarrow.compute.utf8_trim_whitespace(column), ""))
        if not pyarrow.compute.any(blank).as_py():
            return table
    return table.filter(pyarrow.compute.invert(blank))


def _has_line_break_in_a_cell(chunk: bytes, block: Any) -> bool:
    if b'"' not in chunk:
        return False
    # Counting lines is far quicker than searching every cell, and nearly always settles it.
    line_end = b"\n" if b"\n" in chunk else b"\r"
    lines = chunk.count(line_end)
    if not chunk.endswith(line_end):
        lines += 1
    if lines <= len(block):
        return False
    broken = (pyarrow.compute.match_substring(column, line_end.decode()) for column in block.columns)
    return any(pyarrow.compute.any(cells).as_py() for cells in broken)
