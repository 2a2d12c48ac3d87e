"""Opening a dataset: a CSV file, a Parquet file or a DataFrame."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from reportgen.data.delimited import read_delimited
from reportgen.data.table import Table
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset
from reportgen.spec.document import Origin

UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip", ".feather", ".pkl")


def open_file(name: str, options: Dataset, origin: Origin, expected: Collection[str]) -> Table:
    """`expected` are the columns that the spec names: they tell a header from a title above it."""
    path = origin.folder / Path(options.path or "").expanduser()
    if path.suffix.lower() in UNREAD_SUFFIXES:
        cause = f"{path.suffix} files are not supported"
        raise Refused(origin.problem(("datasets", name), cause, "save the table as CSV or Parquet"))
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        cause = "file not found" if isinstance(error, FileNotFoundError) else str(error.strerror)
        fix = "give the path of a file, relative to the spec"
        raise Refused(origin.problem(("datasets", name), f"{cause}: {path}", fix)) from None
    if path.suffix.lower() not in (".parquet", ".pq"):
        return _with_rows(read_delimited(path, options, digest, expected))
    try:
        frame = pyarrow.parquet.read_table(path).to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise Refused(Problem(str(path), None, "", f"not Parquet: {error}", "export it again")) from None
    return _from_frame(str(path), frame, options, digest)


def open_frame(name: str, frame: pd.DataFrame, options: Dataset) -> Table:
    if not isinstance(frame, pd.DataFrame):
        cause = f"a {type(frame).__name__} was passed"
        raise Refused(Problem(f'datasets["{name}"]', None, "", cause, "pass a pandas DataFrame"))
    hashable = frame.astype({column: "str" for column, dtype in frame.dtypes.items() if dtype == "object"})
    digest = hashlib.sha256(pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes())
    return _from_frame(f'DataFrame "{name}"', frame, options, digest.hexdigest())


def _from_frame(source: str, frame: pd.DataFrame, options: Dataset, digest: str) -> Table:
    headers = tuple(str(header).strip() for header in frame.columns)
    numbered = frame.reset_index(drop=True).set_axis(range(len(headers)), axis="columns")
    return _with_rows(Table(source, headers, len(numbered), numbered.__getitem__, options, digest))


def _with_rows(table: Table) -> Table:
    if not len(table):
        cause = "dataset has a header but no rows"
        raise Refused(Problem(table.source, None, "", cause, "check the job that exports it"))
    return table
