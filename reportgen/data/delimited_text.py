"""The rows of delimited text with their line numbers, and the faults of quoting that they show."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from reportgen.data.header import HEADER_SEARCH_ROWS, is_number
from reportgen.data.table import MISSING, name_key
from reportgen.data.text_file import TextFile

csv.field_size_limit(2**31 - 1)
# A quote that is still open after this much text is taken for a fault.
LONGEST_CELL = 2**25


@dataclass(frozen=True)
class TextRow:
    first_line: int
    lines: list[str]
    cells: list[str]
    # Whether the text ends within one of its quoted cells.
    is_unfinished: bool

    @property
    def last_line(self) -> int:
        return self.first_line + len(self.lines) - 1


@dataclass(frozen=True)
class DelimitedText:
    source: TextFile
    quoted: bool
    separator: str = ","
    # Spark and R write a quote within a cell as \", where the standard doubles it.
    is_escaped: bool = False

    def chunks(self) -> Iterator[bytes]:
        """The text with standard quotes, in chunks of whole rows."""
        waiting = b""
        for chunk in map(self._unescaped, self.source.chunks()):
            if waiting and (len(waiting) > LONGEST_CELL or not self._ends_within_quotes(waiting)):
                yield waiting
                waiting = b""
            waiting += chunk
        if waiting:
            yield waiting

    def _unescaped(self, chunk: bytes) -> bytes:
        escapes = {b'\\"': b'""', b"\\\\": b"\\"}
        return re.sub(rb'\\["\\]', lambda match: escapes[match[0]], chunk) if self.is_escaped else chunk

    def _ends_within_quotes(self, chunk: bytes) -> bool:
        """Only a quote at the start of a cell opens one."""
        if not self.quoted or b'"' not in chunk:
            return False
        opening = b'"(?<![^' + re.escape(self.separator.encode()) + rb'\r\n]")'
        return re.search(opening, re.sub(opening + b'(?:[^"]++|"")*+"', b"", chunk)) is not None

    def rows(self, chunks: Iterable[bytes] | None = None, *, strict: bool = False) -> Iterator[TextRow]:
        """The rows that are not blank, with their lines. Slow, so only for the header and for faults."""
        lines: list[str] = []
        has_ended = False

        def read_lines() -> Iterator[str]:
            nonlocal has_ended
            for chunk in map(self._unescaped, self.source.chunks() if chunks is None else chunks):
                for line in io.TextIOWrapper(io.BytesIO(chunk), "utf-8", newline=""):
                    lines.append(line)
                    yield line
            has_ended = True

        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(read_lines(), delimiter=self.separator, quoting=quoting, strict=strict)
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield TextRow(reader.line_num - len(lines) + 1, lines.copy(), cells, has_ended)
            lines.clear()

    def top(self, first_chunk: bytes) -> list[TextRow]:
        return list(islice(self.rows([first_chunk]), HEADER_SEARCH_ROWS))

    def has_paired_quotes(self) -> bool:
        try:
            return all(True for _ in self.rows(strict=True))
        except csv.Error:
            return False


def with_escapes_known(text: DelimitedText) -> DelimitedText:
    """For text that has a backslash before some quote. That is an escape only if the quotes then pair up."""
    escaped = replace(text, is_escaped=True)
    return escaped if text.quoted and not text.has_paired_quotes() and escaped.has_paired_quotes() else text


def refuse_stray_quotes(text: DelimitedText, width: int) -> None:
    """A quote that opens a cell by accident swallows every row down to the next quote, or to the end."""
    for row in text.rows():
        spanned = [line.rstrip("\r\n") for line in row.lines if line.strip()]
        if len(spanned) < 2:
            continue
        if row.is_unfinished or _are_rows([line.split(text.separator) for line in spanned], width):
            cause = f"a quote is left open until line {row.last_line}, so the rows between would be one cell"
            fix = "remove it, or beside the `path` set `quoted: false` if quotes are text, or `true` if it is one cell"
            raise text.source.file.refusal(cause, fix, row.first_line)


def _are_rows(lines: list[list[str]], width: int) -> bool:
    """Whether each line could be a row. Two lines may be as wide by chance, so their numbers must line up too."""
    if any(len(cells) != width for cells in lines):
        return False
    if len(lines) > 2:
        return True
    filled = ((a, b) for a, b in zip(*lines, strict=True) if name_key(a) not in MISSING and name_key(b) not in MISSING)
    return all(is_number(a) == is_number(b) for a, b in filled)
