"""Reading a CSV file with every cell as text: guessing types is what turns 007 into 7."""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.csv

from reportgen.data.header import HEADER_SEARCH_ROWS, header_among
from reportgen.data.table import Place, Table
from reportgen.data.text_file import read_text_file
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset

SAMPLE_CHARACTERS = 16_000


@dataclass(frozen=True)
class _Record:
    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class _File:
    path: Path
    utf8: bytes
    separator: str

    def records(self, *, strict: bool = False) -> Iterator[_Record]:
        """The rows that are not blank, with their lines. Slow, so only for the header and for errors."""
        with io.TextIOWrapper(io.BytesIO(self.utf8), "utf-8", newline="") as text:
            reader, previous = csv.reader(text, delimiter=self.separator, strict=strict), 0
            try:
                for cells in reader:
                    if any(cell.strip() for cell in cells):
                        yield _Record(previous + 1, reader.line_num, cells)
                    previous = reader.line_num
            except csv.Error as error:
                raise self.refusal(previous + 1, f"a quote is left open ({error})", "close it") from None

    def body(self, header: _Record) -> Iterator[_Record]:
        return (record for record in self.records() if record.first_line > header.last_line)

    def refusal(self, line: int | None, cause: str, fix: str) -> Refused:
        return Refused(Problem(str(self.path), line, "", cause, fix))


def read_delimited(path: Path, options: Dataset, digest: str, expected: Collection[str]) -> Table:
    utf8, encoding = read_text_file(path, options.encoding)
    if (nul := utf8.find(b"\0")) >= 0:
        fix = "export it again, or name its `encoding` beside its `path` if it is UTF-16"
        raise Refused(Problem(str(path), utf8.count(b"\n", 0, nul) + 1, "", "it holds a NUL byte", fix))
    file = _File(path, utf8, options.separator or _separator(utf8))
    header = _header(file, expected)
    frame = _cells(file, header)

    def locate(position: int) -> Place:
        return Place(str(path), next(islice(file.body(header), position, None)).first_line)

    headers = tuple(cell.strip().strip('"') for cell in header.cells)
    return Table(str(path), headers, len(frame), frame.__getitem__, options, digest, encoding, file.separator, locate)


def _separator(utf8: bytes) -> str:
    # Imported here, because it is slow to load and only text needs it.
    from clevercsv import Detector

    sample = "".join(io.TextIOWrapper(io.BytesIO(utf8), "utf-8").readlines(SAMPLE_CHARACTERS))
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _header(file: _File, expected: Collection[str]) -> _Record:
    top = list(islice(file.records(), HEADER_SEARCH_ROWS))
    if not top:
        raise file.refusal(None, "the file is empty", "check the job that exports it")
    header = top[header_among([record.cells for record in top], expected)]
    # R's write.table gives its quoted row numbers no header. Between commas, the extra cell may be half a number.
    first = next((record.cells for record in top if record.first_line > header.last_line), [])
    is_wider = len(first) == len(header.cells) + 1 and first[-1] and file.separator != ","
    if is_wider and f'\n"1"{file.separator}'.encode() in file.utf8[:SAMPLE_CHARACTERS]:
        return replace(header, cells=["", *header.cells])
    return header


def _cells(file: _File, header: _Record) -> pd.DataFrame:
    names = [str(number) for number in range(len(header.cells))]
    if next(file.body(header), None) is None:
        return pd.DataFrame()
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(file.utf8),
            # One thread: a worker that calls back into Python can hang the interpreter at exit.
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=header.last_line, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=file.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(file.separator + " \t") else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
        )
    except pyarrow.ArrowInvalid as error:
        ragged = next((record for record in file.body(header) if len(record.cells) != len(names)), None)
        if ragged is None:
            raise file.refusal(None, f"not readable as a table: {error}", "export it again") from None
        raise file.refusal(
            ragged.first_line,
            f"this row has {len(ragged.cells)} cells, and the header on line {header.first_line} has "
            f"{len(names)} (separator {file.separator!r})",
            "remove notes from the table, quote cells that hold the separator, or set `separator`",
        ) from None
    frame: pd.DataFrame = table.to_pandas().set_axis(range(len(names)), axis="columns")
    if frame.iloc[:, -1].str.contains("\n", regex=False).any():
        # An open quote in the last column swallows the rows below it and leaves no ragged row behind.
        for _ in file.records(strict=True):
            pass
    blank = frame[frame[0].str.strip() == ""]
    for column in blank:
        blank = blank[blank[column].str.strip() == ""]
    return frame.drop(blank.index).reset_index(drop=True)
