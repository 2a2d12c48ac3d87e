"""Reading a CSV file a block at a time. Its first lines settle the encoding, the separator and the header."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.csv

from reportgen.data.delimited import layout_of, parse_options, without_blank_rows
from reportgen.data.text_file import decoded
from reportgen.errors import Caveat, Problem, Refused
from reportgen.spec.datasets import Dataset
from reportgen.storage import READ_BYTES, StoredFile, is_address, without_secrets

HEAD_BYTES = 2**18
# Arrow reads some dozens of blocks ahead.
BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class DelimitedStream:
    file: StoredFile
    options: Dataset
    encoding: str
    separator: str
    # Whether a quote within a cell is written with a backslash.
    is_escaped: bool
    names: tuple[str, ...]
    skipped_lines: int
    caveats: tuple[Caveat, ...]

    @classmethod
    def of(cls, file: StoredFile, options: Dataset, expected: Collection[str]) -> "DelimitedStream":
        with _unpacked(file) as stream:
            head = bytes(stream.read(HEAD_BYTES))
        if len(head) == HEAD_BYTES:
            head = head[: head.rfind(b"\n") + 1] or head
        # The last character may be cut in two. Any other fault is found when the rows are read.
        utf8, encoding, _, caveats = decoded(file, head, options.encoding, "", errors="ignore")
        text, header, names, skipped_lines = layout_of(file, utf8, options, expected)
        is_escaped = text.utf8 != utf8
        return cls(file, options, encoding, text.separator, is_escaped, names, skipped_lines, caveats + header.caveats)

    def batches(self, positions: Sequence[int], rows: int) -> Iterator[Any]:
        """The columns at these positions, about so many rows at a time."""
        waiting = []
        for block in self._blocks():
            waiting.append(block.select(positions))
            if sum(map(len, waiting)) >= rows:
                yield pyarrow.concat_tables(waiting)
                waiting = []
        if waiting:
            yield pyarrow.concat_tables(waiting)

    def count_rows(self) -> int:
        rows = 0
        for block in self._blocks():
            if self.options.quoted is None:
                self._refuse_line_breaks(block, rows)
            rows += len(block)
        return rows

    def _blocks(self) -> Iterator[Any]:
        names = [str(number) for number in range(len(self.names))]
        reading = pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=self.skipped_lines,
            use_threads=False,
            block_size=BLOCK_BYTES,
            encoding=self.encoding,
        )
        parsing = parse_options(self.separator, quoted=self.options.quoted is not False, escaped=self.is_escaped)
        types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string()))
        with _unpacked(self.file) as stream, pyarrow.csv.open_csv(stream, reading, parsing, types) as blocks:
            for block in blocks:
                yield without_blank_rows(pyarrow.Table.from_batches([block]))

    def _refuse_line_breaks(self, block: Any, rows_before: int) -> None:
        """A quote that opens a cell by accident would swallow the rows below it."""
        for column in block.columns:
            row = pyarrow.compute.index(pyarrow.compute.match_substring(column, "\n"), True).as_py()
            if row >= 0:
                cause = f"row {rows_before + row + 1:,} has a cell of several lines, so a quote may have been left open"
                fix = "beside the `path` set `quoted: false` if quotes are text, or `true` if it is one cell"
                raise self.file.refusal(cause, fix)


@contextmanager
def _unpacked(file: StoredFile) -> Iterator[Any]:
    compression = "gzip" if file.relative.suffix.lower() == ".gz" else None
    buffer_size = READ_BYTES if is_address(file.name) else 0
    try:
        with file.open() as stream:
            yield pyarrow.input_stream(stream, compression=compression, buffer_size=buffer_size)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        fix = "check that every row has the header's cells, or name the `encoding` or `separator` beside its `path`"
        cause = f"not readable as a table: {error}"
        raise Refused(Problem(file.name, None, "", without_secrets(cause), fix, quotes_data=True)) from None
