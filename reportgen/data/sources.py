"""Finding the files that a path names, and the reader for their kind."""

import hashlib
import re
from collections.abc import Callable, Collection
from itertools import takewhile
from pathlib import Path

from reportgen.data.delimited import read_delimited
from reportgen.data.excel import read_excel
from reportgen.data.json_lines import read_json_lines
from reportgen.data.parquet import read_parquet
from reportgen.data.table import Table
from reportgen.data.totals import without_totals
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset
from reportgen.spec.document import KeyPath, Origin
from reportgen.spec.load import LoadedSpec

PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
UNREAD = (".json", ".zip", ".bz2", ".xz", ".zst", ".feather", ".pkl", ".pickle", ".db", ".sqlite")


def open_file(key: KeyPath, options: Dataset, origin: Origin, expected: Collection[str]) -> Table:
    """`expected` are the columns that the spec names: they tell a header from a title above it."""

    def refusal(cause: str, fix: str = "give the path of a file, relative to the spec") -> Refused:
        return Refused(origin.problem(key, cause, fix))

    if "://" in str(options.path):
        # Not shown, since it may hold a password.
        raise refusal("this is an address, not a path", "download the file, or use `sql` and `url_env` for a database")
    path = origin.beside(str(options.path))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in UNREAD:
        raise refusal(
            f"{suffix} files are not supported", "save the table as CSV, Parquet, Excel or JSON Lines (.jsonl)"
        )
    if options.sheet and suffix not in EXCEL:
        raise refusal(f"{path.name} is not a workbook, so it has no sheets", "remove `sheet`")
    try:
        root, files = _files(path, refusal)
        digest = _digest(root, files)
    except FileNotFoundError:
        raise refusal(f"file not found: {path}") from None
    except (OSError, ValueError) as error:
        raise refusal(f"{getattr(error, 'strerror', error)}: {path}") from None
    is_parquet = files != [path] or suffix in PARQUET
    if options.totals == "drop" and (is_parquet or suffix in JSON_LINES):
        raise refusal("rows of totals are found only in delimited text and workbooks", "remove them and `totals`")
    if is_parquet:
        return with_rows(read_parquet(str(path), root, files, options, digest))
    if suffix in JSON_LINES:
        return with_rows(read_json_lines(path, options, digest))
    read = read_excel if suffix in EXCEL else read_delimited
    return with_rows(without_totals(read(path, options, digest, expected), expected))


def stamps(loaded: LoadedSpec) -> list[tuple[int, int]]:
    """The size and time of each file that a spec reads, which tell another machine's copy from the same file."""
    spec = loaded.spec
    named = [each.path for each in spec.datasets.values()]
    for model in spec.models.values():
        named += [model.file, *(model.path.values() if isinstance(model.path, dict) else [model.path])]
    try:
        files = (each for path in named if path for each in _files(loaded.origin.beside(path), lambda *_: Refused())[1])
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
    except (Refused, OSError, ValueError):
        return []


def with_rows(table: Table) -> Table:
    if not len(table):
        cause = "dataset has a header but no rows" if table.headers else "the file is empty"
        raise Refused(Problem(table.source, None, "", cause, "check the job that exports it"))
    return table


def _files(path: Path, refusal: Callable[[str, str], Refused]) -> tuple[Path, list[Path]]:
    """A file, or those of a folder or a pattern in order of name, and the folder that they are all in."""
    root = path if path.exists() else Path(*takewhile(lambda part: not re.search(r"[*?]", part), path.parts))
    if root == path and not path.is_dir():
        return path.parent, [path]
    matches = [path] if root == path else root.glob(str(path.relative_to(root)))
    found = {each for match in matches for each in (match.rglob("*") if match.is_dir() else [match])}
    if any(each.name == "_delta_log" for each in [*found, *root.glob("_delta_log")]):
        raise refusal(f"{root} is a Delta table, whose files include deleted rows", "export it as plain Parquet")
    # Such as _SUCCESS and .crc files, but not a partition such as _day=1.
    hidden = re.compile(r"[._][^=]*")
    files = [each for each in found if each.is_file() and not any(map(hidden.fullmatch, each.relative_to(root).parts))]
    if not files:
        raise refusal(f"no file is found at {path}", "give the path of a file, or of a folder of Parquet files")
    if other := next((each for each in sorted(files) if each.suffix.lower() in (".csv", ".tsv", *EXCEL)), None):
        raise refusal(f"{other} is not Parquet", "name one file: a folder or a pattern must hold only Parquet files")
    return root, sorted(files)


def _digest(root: Path, files: list[Path]) -> str:
    digests = {}
    for path in files:
        with path.open("rb") as file:
            digests[path.relative_to(root).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests.popitem()[1] if len(files) == 1 else hashlib.sha256(repr(digests).encode()).hexdigest()
