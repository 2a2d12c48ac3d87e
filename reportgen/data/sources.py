"""Opening the file, folder or pattern that a path names as one table."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from reportgen.data.cells import as_strings, repeated_text
from reportgen.data.numbers import widen
from reportgen.data.parquet import read_parquet
from reportgen.data.records import read_excel, read_json_lines
from reportgen.data.table import Place, Table, name_key, positions_among, reading_once
from reportgen.data.text_files import read_delimited
from reportgen.data.totals import without_totals
from reportgen.errors import Problem, Refused
from reportgen.memory import require_room
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.document import KeyPath, Origin
from reportgen.spec.load import LoadedSpec
from reportgen.storage import HIDDEN, NotFound, StorageError, Store, StoredFile, find_files, is_address

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
CommonType = Literal["whole numbers", "fractions", "text"]


def combine_parts(source: str, files: Sequence[StoredFile], tables: Sequence[Table]) -> Table:
    parts = [with_folder_cells(table, file) for file, table in zip(files, tables, strict=True)]
    if len(parts) == 1:
        return replace(parts[0], source=source)
    digests = {file.relative.as_posix(): table.sha256 for file, table in zip(files, tables, strict=True)}
    return stacked(source, parts, digests)


def stacked(source: str, parts: Sequence[Table], digests: object) -> Table:
    """Stacks the tables one after another. `digests` is hashed to tell the same files from others."""
    caveats = tuple(caveat for part in parts for caveat in part.caveats)
    parts = [part for part in parts if len(part)] or parts[:1]
    first = parts[0]
    for part in (each for each in parts if each.headers != first.headers):
        odd = sorted(set(map(name_key, part.headers)) ^ set(map(name_key, first.headers)))
        if odd:
            cause = f'column "{odd[0]}" is in only one of this file and {first.source}'
            raise Refused(Problem(part.source, None, "", cause, "give every file the same columns"))
    # A row of totals keeps its place, as it does in a table of one file.
    wholes = [part if part.kept is None else part.whole for part in parts]
    kept = None
    if any(part.kept is not None for part in parts):
        kept = np.concatenate([np.full(part.size, True) if part.kept is None else part.kept for part in parts])
    starts = np.cumsum([0, *map(len, wholes)])

    def read(position: int) -> pd.Series:
        return concatenated([part.column(first.headers[position]) for part in wholes])

    def locate(position: int) -> Place:
        number = int(np.searchsorted(starts, position, side="right")) - 1
        return wholes[number].place(position - int(starts[number]))

    digest = hashlib.sha256(repr(digests).encode()).hexdigest()
    size = int(starts[-1])
    table = Table(
        source, first.headers, size, reading_once(read, size), first.options, digest, first.encoding, first.separator
    )
    return replace(table, locate=locate, kept=kept, caveats=caveats)


def folder_cells(file: StoredFile, headers: tuple[str, ...]) -> dict[str, str]:
    """Gives the columns that folders such as day=2026-03-01 add to a file, unless it has such a column itself."""
    folders = (folder.split("=", 1) for folder in file.relative.parent.parts if "=" in folder)
    return {name: unquote(cell).replace(HIVE_NULL, "") for name, cell in folders if not positions_among(headers, name)}


def with_folder_cells(table: Table, file: StoredFile) -> Table:
    cells = folder_cells(file, table.headers)
    headers = (*table.headers, *cells)

    def read(position: int) -> pd.Series:
        if position < len(table.headers):
            return table.read(position)
        return repeated_text(cells[headers[position]], table.size)

    return replace(table, headers=headers, read=read) if cells else table


def concatenated(columns: list[pd.Series]) -> pd.Series:
    common = common_type(columns)
    return pd.concat([in_type(column, common) for column in columns], ignore_index=True)


def common_type(columns: list[pd.Series]) -> CommonType | None:
    """Chooses a type where files disagree. As text, 1e10 and 10000000000 would be two values, as would true and 1."""
    if len({column.dtype for column in columns}) == 1:
        return None
    kinds = {column.dtype.kind for column in columns if column.notna().any()}
    if kinds <= set("biu"):
        return "whole numbers"
    return "fractions" if kinds <= set("biuf") else "text"


def in_type(column: pd.Series, common: CommonType | None) -> pd.Series:
    if common == "whole numbers":
        return column.astype("Int64")
    if common == "fractions":
        return pd.Series(widen(column.to_numpy())) if column.dtype == np.float32 else column.astype(np.float64)
    return as_strings(column) if common == "text" else column


Reader = Callable[[StoredFile, DatasetSpec, Collection[str]], Table]
# The type of `read_file`.
PathReader = Callable[[KeyPath, DatasetSpec, Origin, Collection[str]], Table]

READERS: dict[str, Reader] = {
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_excel),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".csv", ".tsv"], read_delimited),
}
UNREAD = (".zip", ".bz2", ".xz", ".zst", ".feather", ".pkl", ".pickle", ".db", ".sqlite")
# The folder in which each kind of table says which of its files are current, and what is wrong with the others.
TABLE_LOGS = {
    "_delta_log": "a Delta table, whose files include old and deleted rows",
    ".hoodie": "a Hudi table, whose files include old and deleted rows",
    "metadata": "an Iceberg table, whose files include old and deleted rows",
    "_spark_metadata": "the output of a Spark stream, whose files include those of failed batches",
}


def has_files(location: str) -> bool:
    """Says whether the location has a file that is not empty. Other faults are reported when the files are read."""
    try:
        return any(file.stamp[0] for file in _visible_files(location))
    except StorageError as error:
        return not isinstance(error, NotFound)


def files_at(key: KeyPath, options: DatasetSpec, origin: Origin) -> tuple[list[StoredFile], Reader]:
    """Gives the files that a path names, and what reads them."""
    try:
        files = _data_files(origin.location(str(options.path)))
        return files, _one_reader(files, options)
    except StorageError as error:
        raise Refused(origin.problem(key, error.cause, error.fix)) from None


def read_file(key: KeyPath, options: DatasetSpec, origin: Origin, expected: Collection[str]) -> Table:
    """Reads a path's files as one table. The `expected` columns, which the spec names, tell a header from a title."""
    location = origin.location(str(options.path))
    files, read = files_at(key, options, origin)
    if read is not read_parquet:
        # Every cell is held, and a file's bytes too while it is parsed.
        sizes = [file.stamp[0] for file in files]
        require_room(sum(sizes) + max(sizes), location, "reading it")
    tables = [read(file, options, expected) for file in files]
    if may_have_totals(read, options):
        tables = [without_totals(table, expected) for table in tables]
    return combine_parts(location, files, tables)


def may_have_totals(read: Reader, options: DatasetSpec) -> bool:
    """Says whether to look for rows of totals. People add them to spreadsheets; other files are searched on request."""
    return options.totals == "drop" or (options.totals is None and read in (read_delimited, read_excel))


def open_file(key: KeyPath, options: DatasetSpec, origin: Origin, expected: Collection[str]) -> Table:
    return with_rows(read_file(key, options, origin, expected))


def with_rows(table: Table) -> Table:
    if not len(table):
        cause = "dataset has a header but no rows" if table.headers else "the file is empty"
        raise Refused(Problem(table.source, None, "", cause, "check the job that exports it"))
    return table


def local_inputs(loaded: LoadedSpec) -> frozenset[Path]:
    """Gives the spec, and the files and folders on this machine that it reads, with their links resolved."""
    paths = [Path(loaded.origin.file)] if loaded.origin.lines else []
    if loaded.spec.report.templates:
        paths.append(loaded.origin.beside(loaded.spec.report.templates) / "report.html")
    for location in filterfalse(is_address, _locations(loaded)):
        paths.append(Path(location))
        with suppress(StorageError):
            paths += [Path(file.path) for file in find_files(location)]
    return frozenset(Path(os.path.realpath(path)) for path in paths if "\0" not in str(path))


def _locations(loaded: LoadedSpec) -> list[str]:
    """Lists where the spec's tables, outcomes, predictions and saved models are."""
    paths = [dataset.path for dataset in loaded.spec.datasets.values()]
    paths.append(loaded.spec.labels.path if loaded.spec.labels else None)
    for model in loaded.spec.models.values():
        paths.append(model.file)
        paths += model.path.values() if isinstance(model.path, dict) else [model.path]
    return [loaded.origin.location(path) for path in paths if path]


def _visible_files(location: str) -> list[StoredFile]:
    found = find_files(location)
    return [file for file in found if file.is_alone or not any(map(HIDDEN.fullmatch, file.relative.parts))]


def _data_files(location: str) -> list[StoredFile]:
    files = _visible_files(location)
    if files and files[0].is_alone:
        return files
    if files:
        files = _current_files(files)
    if not files:
        raise StorageError(f"no file is found at {location}", "give the path of a file, or of a folder of tables")
    # Spark writes a file of no bytes for a partition with no rows.
    return [file for file in files if file.stamp[0]] or files[:1]


def _current_files(files: list[StoredFile]) -> list[StoredFile]:
    """Keeps the files that hold the table's rows, by what their writer has left in their folders and in those above."""
    store = files[0].store
    root = PurePosixPath(files[0].path).parents[len(files[0].relative.parts) - 1]
    searched = {root / folder for file in files for folder in file.relative.parents}
    names = {folder: store.names_in(str(folder)) for folder in searched}
    # The path may name one partition of a table. A folder above it can be huge, so it is not listed.
    above = [folder for folder in root.parents if folder.parts]
    for folder in sorted({*above, *searched}):
        _refuse_versioned_table(store, folder, names.get(folder, TABLE_LOGS))
    commits = {folder: _commits(store, folder, names[folder]) for folder in sorted(searched)}
    return [file for file in files if _is_committed(file.relative.name, commits[root / file.relative.parent])]


def _refuse_versioned_table(store: Store, folder: PurePosixPath, names: Collection[str]) -> None:
    """Refuses a folder in which one of these names is the log of a table."""
    for log, kind in TABLE_LOGS.items():
        logged = store.names_in(str(folder / log)) if log in names else []
        if any(log != "metadata" or name.endswith(".metadata.json") for name in logged):
            raise StorageError(f"{store.shown(str(folder))} is {kind}", "export its current rows as plain Parquet")


class _Commit(NamedTuple):
    """One write by Databricks to one folder, with the files that it added and those that it replaced."""

    transaction: str
    added: frozenset[str]
    removed: frozenset[str]


def _commits(store: Store, folder: PurePosixPath, names: Collection[str]) -> list[_Commit]:
    """Reads a folder's Databricks commits. A write leaves _started_<id>, then lists its files in _committed_<id>."""
    started = {name.removeprefix("_started_") for name in names if name.startswith("_started_")}
    committed = {name.removeprefix("_committed_") for name in names if name.startswith("_committed_")}
    if unfinished := sorted(started - committed):
        cause = f"{store.shown(str(folder))} has _started_{unfinished[0]}, a write that has not been committed"
        fix = f"run again when it has ended or, if it failed, delete the files with {unfinished[0]} in their names"
        raise StorageError(cause, fix)
    commits = []
    # The marks of a clean-up are about files that are gone.
    for transaction in sorted(each for each in committed if not each.startswith("vacuum")):
        marker = store.file(str(folder / f"_committed_{transaction}"))
        try:
            listed = json.loads(marker.read())
            commits.append(_Commit(transaction, frozenset(listed["added"]), frozenset(listed.get("removed", ()))))
        except (ValueError, KeyError, TypeError):
            cause = f"{marker.name} does not list the files of its write"
            raise StorageError(cause, "run again when the write has ended, or export the table again") from None
    return commits


def _is_committed(name: str, commits: list[_Commit]) -> bool:
    """Says whether a file counts: no later write replaced it, and it was not left by a task that was tried again."""
    is_replaced = any(name in commit.removed for commit in commits)
    is_abandoned = any(f"-tid-{commit.transaction}-" in name and name not in commit.added for commit in commits)
    return not (is_replaced or is_abandoned)


def _one_reader(files: list[StoredFile], options: DatasetSpec) -> Reader:
    read = _reader(files[0])
    for file in files[1:]:
        if _reader(file) is not read:
            cause = f"{files[0].name} and {file.name} are not of one format"
            raise StorageError(cause, "name the files of one format with a pattern, such as *.parquet")
    name = files[0].relative.name
    if options.sheet and read is not read_excel:
        raise StorageError(f"{name} is not a workbook, so it has no sheets", "remove `sheet`")
    if options.columns and read in (read_parquet, read_json_lines):
        raise StorageError(f"{name} names its own columns", "remove `columns`")
    return read


def _reader(file: StoredFile) -> Reader:
    # SageMaker adds .out to the name of its input.
    name = file.relative.name.lower().removesuffix(".gz").removesuffix(".out")
    suffix = PurePosixPath(name).suffix
    if suffix in UNREAD:
        raise StorageError(f"{suffix} files are not supported", "save the table as CSV, Parquet, Excel or JSON Lines")
    if suffix in READERS:
        return READERS[suffix]
    # Hive and Athena give their Parquet files no suffix.
    return read_parquet if file.read(4) == b"PAR1" else read_delimited
