"""Opening the file, folder or pattern that a path names as one table."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import PurePosixPath

from reportgen.data.delimited import read_delimited
from reportgen.data.excel import read_excel
from reportgen.data.json_lines import read_json_lines
from reportgen.data.parquet import read_parquet
from reportgen.data.parts import combine_parts
from reportgen.data.table import Table
from reportgen.data.totals import without_totals
from reportgen.errors import Problem, Refused
from reportgen.memory import require_room
from reportgen.spec.datasets import Dataset
from reportgen.spec.document import KeyPath, Origin
from reportgen.spec.load import LoadedSpec
from reportgen.storage import NotFound, StorageError, StoredFile, find_files

Reader = Callable[[StoredFile, Dataset, Collection[str]], Table]
# As `read_file`.
PathReader = Callable[[KeyPath, Dataset, Origin, Collection[str]], Table]

READERS: dict[str, Reader] = {
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_excel),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".csv", ".tsv"], read_delimited),
}
UNREAD = (".zip", ".bz2", ".xz", ".zst", ".feather", ".pkl", ".pickle", ".db", ".sqlite")
# Such as _SUCCESS, .crc files and Excel's locks, but not a partition such as _day=1.
HIDDEN = re.compile(r"[._][^=]*|~\$.*")
# The folder in which each kind of versioned table says which of its files are current.
TABLE_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata": "an Iceberg"}


def has_files(location: str) -> bool:
    """Whether any can hold rows. Any other fault of the store is reported when the files are read."""
    try:
        return any(file.stamp[0] for file in _visible_files(location))
    except StorageError as error:
        return not isinstance(error, NotFound)


def files_at(key: KeyPath, options: Dataset, origin: Origin) -> tuple[list[StoredFile], Reader]:
    """The files that a path names, and what reads them."""
    try:
        files = _data_files(origin.location(str(options.path)))
        return files, _one_reader(files, options)
    except StorageError as error:
        raise Refused(origin.problem(key, error.cause, error.fix)) from None


def read_file(key: KeyPath, options: Dataset, origin: Origin, expected: Collection[str]) -> Table:
    """`expected` are the columns that the spec names: they tell a header from a title above it."""
    location = origin.location(str(options.path))
    files, read = files_at(key, options, origin)
    if read is not read_parquet:
        # Every cell is held, and a file's bytes too while it is parsed.
        sizes = [file.stamp[0] for file in files]
        require_room(sum(sizes) + max(sizes), location, "reading it")
    tables = [read(file, options, expected) for file in files]
    if options.totals == "drop" or read in (read_delimited, read_excel):
        tables = [without_totals(table, expected) for table in tables]
    return combine_parts(location, files, tables)


def open_file(key: KeyPath, options: Dataset, origin: Origin, expected: Collection[str]) -> Table:
    return with_rows(read_file(key, options, origin, expected))


def with_rows(table: Table) -> Table:
    if not len(table):
        cause = "dataset has a header but no rows" if table.headers else "the file is empty"
        raise Refused(Problem(table.source, None, "", cause, "check the job that exports it"))
    return table


def stamps(loaded: LoadedSpec) -> list[tuple[int, int]]:
    """The size and time of each file that a spec reads, which tell another machine's copy from the same file."""
    paths = [dataset.path for dataset in loaded.spec.datasets.values()]
    for model in loaded.spec.models.values():
        paths.append(model.file)
        paths += model.path.values() if isinstance(model.path, dict) else [model.path]
    found = []
    for path in filter(None, paths):
        with suppress(StorageError):
            found += [file.stamp for file in find_files(loaded.origin.location(path))]
    return found


def _visible_files(location: str) -> list[StoredFile]:
    found = find_files(location)
    return [file for file in found if file.is_alone or not any(map(HIDDEN.fullmatch, file.relative.parts))]


def _data_files(location: str) -> list[StoredFile]:
    files = _visible_files(location)
    if files and files[0].is_alone:
        return files
    if not files:
        raise StorageError(f"no file is found at {location}", "give the path of a file, or of a folder of tables")
    _refuse_versioned_table(files)
    # Spark writes a file of no bytes for a partition with no rows.
    return [file for file in files if file.stamp[0]] or files[:1]


def _refuse_versioned_table(files: list[StoredFile]) -> None:
    """Its folder keeps every version of a row, also when the path names only one of its partitions."""
    store = files[0].store
    folders = {folder for file in (files[0], files[-1]) for folder in PurePosixPath(file.path).parents}
    if store.prefix:
        # Nothing lies above a bucket.
        folders.discard(PurePosixPath())
    for folder in sorted(folders):
        for log, kind in TABLE_LOGS.items():
            names = store.names_in(str(folder / log))
            if any(log != "metadata" or name.endswith(".metadata.json") for name in names):
                cause = f"{store.shown(str(folder))} is {kind} table, whose files include old and deleted rows"
                raise StorageError(cause, "export its current rows as plain Parquet")


def _one_reader(files: list[StoredFile], options: Dataset) -> Reader:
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
