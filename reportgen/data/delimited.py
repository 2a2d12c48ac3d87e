"""Reading a CSV file with every cell as text: guessing types is what turns 007 into 7."""

import csv
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.csv
from clevercsv import Detector
from clevercsv.encoding import get_encoding

from reportgen.data.table import Place, Table, fold
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset

SAMPLE_CHARACTERS = 16_000
HEADER_SEARCH_ROWS = 30


@dataclass(frozen=True)
class _Record:
    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    separator: str

    def records(self, *, strict: bool = False) -> Iterator[_Record]:
        """The rows that are not blank, with their lines. Slow, so only for the header and for errors."""
        with self.path.open(encoding=self.encoding, newline="") as text:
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
    encoding = (options.encoding or get_encoding(path) or "utf-8").lower().replace("ascii", "utf-8")
    try:
        file = _File(path, encoding, options.separator or _separator(path, encoding))
        header = _header(file, expected)
        frame = _cells(file, header)
    except UnicodeError:
        fix = "save it as UTF-8, or name its `encoding` under this dataset in the spec"
        raise Refused(Problem(str(path), None, "", f"not readable as {encoding} text", fix)) from None

    def locate(position: int) -> Place:
        return Place(str(path), next(islice(file.body(header), position, None)).first_line)

    headers = tuple(cell.lstrip("\ufeff").strip().strip('"') for cell in header.cells)
    return Table(str(path), headers, len(frame), frame.__getitem__, options, digest, encoding, file.separator, locate)


def _separator(path: Path, encoding: str) -> str:
    with path.open(encoding=encoding) as text:
        sample = "".join(text.readlines(SAMPLE_CHARACTERS))
    if "\0" in sample:
        fix = "export it again, or name its `encoding` under this dataset if it is UTF-16"
        raise Refused(Problem(str(path), sample.count("\n", 0, sample.index("\0")) + 1, "", "it holds a NUL byte", fix))
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _header(file: _File, expected: Collection[str]) -> _Record:
    wanted = {fold(name) for name in expected}

    def likeness(record: _Record) -> tuple[int, int]:
        named = len(wanted & {fold(cell) for cell in record.cells})
        return named, sum(bool(cell.strip()) for cell in record.cells) if named else len(record.cells)

    header = max(islice(file.records(), HEADER_SEARCH_ROWS), key=likeness, default=None)
    if header is None:
        raise file.refusal(None, "the file is empty", "check the job that exports it")
    return header


def _cells(file: _File, header: _Record) -> pd.DataFrame:
    names = [str(number) for number in range(len(header.cells))]
    if next(file.body(header), None) is None:
        return pd.DataFrame()
    try:
        table = pyarrow.csv.read_csv(
            file.path,
            # One thread: a worker that calls back into Python can hang the interpreter at exit.
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=header.last_line, encoding=file.encoding, use_threads=False
            ),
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
