"""Tables whose cells each have a type of their own: DataFrames, workbooks, JSON Lines and the results of queries."""

import datetime
import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from reportgen.data.cells import TEXT, as_strings, from_arrow
from reportgen.data.table import Place, Table, name_key
from reportgen.data.text_files import HEADER_SEARCH_ROWS, TextFile, find_header, header_among, named_in
from reportgen.errors import Problem, Refused, suggest
from reportgen.spec.datasets import DatasetSpec, FoldSplit, ShareSplit
from reportgen.spec.document import KeyPath, Origin
from reportgen.storage import StoredFile

EXACT_FLOATS = 2**53


def from_frame(name: str, frame: pd.DataFrame, options: DatasetSpec) -> Table:
    if not isinstance(frame, pd.DataFrame):
        cause = f"a {type(frame).__name__} was passed"
        raise Refused(Problem(f'datasets["{name}"]', None, "", cause, "pass a pandas DataFrame"))
    columns = [_decoded(column.reset_index(drop=True)) for _, column in frame.items()]
    headers = tuple(str(header).strip() for header in frame.columns)
    return Table(f'DataFrame "{name}"', headers, len(frame), columns.__getitem__, options, _digest(columns))


def from_records(
    source: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[Any]],
    options: DatasetSpec,
    digest: str | None = None,
    locate: Callable[[int], Place] | None = None,
) -> Table:
    columns = [_column([row[i] for row in rows], options) for i in range(len(headers))]
    names = tuple(header.strip() for header in headers)
    return Table(source, names, len(rows), columns.__getitem__, options, digest or _digest(columns), locate=locate)


def _decoded(column: pd.Series) -> pd.Series:
    """Converts decimals to numbers and bytes to text, as when they are read from Parquet."""
    if column.dtype == object and isinstance(next(iter(column.dropna()), None), memoryview):
        # psycopg2 gives a view of a cell's bytes, whose text is only its address.
        column = column.map(lambda cell: bytes(cell) if isinstance(cell, memoryview) else cell)
    if pd.api.types.infer_dtype(column) not in ("decimal", "bytes"):
        return column
    try:
        return from_arrow(pyarrow.chunked_array([pyarrow.array(column, from_pandas=True)]))
    except TypeError:
        # Arrow's decimals cannot be infinite.
        return column.astype("float64")
    except pyarrow.ArrowException:
        return column


def _digest(columns: Iterable[pd.Series]) -> str:
    digest = hashlib.sha256()
    for column in columns:
        hashable = as_strings(column) if column.dtype == object else column
        digest.update(pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def _column(cells: list[Any], options: DatasetSpec) -> pd.Series:
    """Makes a column of numbers, booleans or times in one zone if the cells are all such, and otherwise of text."""
    filled = [cell for cell in cells if cell is not None]
    kinds = set(map(type, filled))
    if kinds in ({Decimal}, {bytes}, {memoryview}):
        return _decoded(pd.Series(cells, dtype=object))
    if kinds == {bool}:
        return pd.Series(cells, dtype="bool" if len(filled) == len(cells) else "boolean")
    if kinds <= {int, float} and all(type(cell) is float or abs(cell) < EXACT_FLOATS for cell in filled):
        whole_type = "int64" if len(filled) == len(cells) else "Int64"
        return pd.Series(cells, dtype=whole_type if kinds == {int} else "float64")
    if kinds <= {datetime.date, datetime.datetime}:
        offsets = {cell.utcoffset() if isinstance(cell, datetime.datetime) else None for cell in filled}
        if offsets == {None}:
            return pd.Series(cells, dtype="datetime64[us]")
        if offsets == {datetime.timedelta()}:
            return pd.Series(cells, dtype="datetime64[us, UTC]")
    return pd.Series([_written(cell, options) for cell in cells], dtype=TEXT)


def _written(cell: Any, options: DatasetSpec) -> str | None:
    """Writes a cell as text, in the notation that the spec gives for the text around it."""
    if cell is None:
        return None
    if isinstance(cell, datetime.date) and options.date_format:
        if isinstance(cell, datetime.datetime) and cell.tzinfo and options.timezone:
            # The form may have no place for an offset.
            return cell.astimezone(ZoneInfo(options.timezone)).strftime(options.date_format)
        return cell.strftime(options.date_format)
    text = json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else str(cell)
    if isinstance(cell, Number):
        if text[-4:-3] == ".":
            # With a fourth decimal, a true 1.234 cannot be taken for a thousand and more.
            text += "0"
        return text.replace(".", options.decimal or ".")
    # Half of a surrogate pair is valid JSON, but not text.
    return text.encode(errors="replace").decode()


# Reading one sheet of a workbook.


# A span of rows in an .ods file.
MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")')


@dataclass(frozen=True)
class _Sheet:
    """A sheet of a workbook. `rows` holds those that are not blank, by their numbers in the sheet."""

    name: str
    rows: dict[int, list[Any]]
    knows_merged_cells: bool

    @property
    def top(self) -> list[list[str]]:
        rows = list(self.rows.values())[:HEADER_SEARCH_ROWS]
        return [["" if cell is None else str(cell) for cell in row] for row in rows]

    def columns_named(self, expected: Collection[str]) -> int:
        return named_in(self.top[header_among(self.top, expected)], expected)


def read_excel(file: StoredFile, options: DatasetSpec, expected: Collection[str]) -> Table:
    content = file.read()
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            sheets = [_sheet(book, name) for name in _candidates(file, listed, options.sheet)]
    except (CalamineError, OSError) as error:
        raise file.refusal(f"not readable as a workbook: {error}", "save it again as .xlsx, with no password") from None
    sheet = _best_sheet(file, [sheet for sheet in sheets if sheet.rows], expected)
    header = find_header(file, sheet.top, options, expected)
    numbers = list(sheet.rows)[header.rows :]

    def locate(position: int) -> Place:
        return Place(file.name, numbers[position], f'sheet "{sheet.name}"')

    digest = hashlib.sha256(content).hexdigest()
    if len(listed) > 1:
        # Two sheets of one workbook are not the same rows.
        digest = hashlib.sha256(f"{digest}{sheet.name}".encode()).hexdigest()
    table = from_records(file.name, header.names, [sheet.rows[number] for number in numbers], options, digest, locate)
    if not sheet.knows_merged_cells:
        _refuse_unread_merges(file, content, table, expected)
    return replace(table, caveats=header.caveats)


def _candidates(file: StoredFile, listed: list[Any], named: str | None) -> list[str]:
    """Lists the sheets that may be meant. A hidden one is read only if it is named."""
    if named is None:
        return [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    names = [each.name for each in listed]
    chosen = [name for name in names if name_key(name) == name_key(named)]
    if not chosen:
        raise file.refusal(f'there is no sheet "{named}"', suggest(named, names))
    return chosen


def _best_sheet(file: StoredFile, sheets: list[_Sheet], expected: Collection[str]) -> _Sheet:
    if not sheets:
        raise file.refusal("the sheet is empty", "check the job that exports it, or name a hidden sheet in `sheet`")
    most = max(sheet.columns_named(expected) for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.columns_named(expected) == most]
    if len(best) > 1:
        cause = f"several sheets could be meant ({', '.join(sheet.name for sheet in best)})"
        fix = f"name one beside the file's `path`, as in `sheet: {best[0].name}`; for `init`, use --sheet"
        raise file.refusal(cause, fix)
    return best[0]


def _sheet(book: CalamineWorkbook, name: str) -> _Sheet:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = None
    grid = [[_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    rows = {number: row for number, row in enumerate(grid, 1) if any(cell is not None for cell in row)}
    # A cell that is merged down several rows is stored in the first alone.
    for (first, column), (last, _) in merged or ():
        for row in grid[first + 1 : last + 1]:
            if column < len(row):
                row[column] = grid[first][column]
    return _Sheet(sheet.name, rows, merged is not None)


def _cell(cell: Any) -> Any:
    """Gives None for a blank cell, and an int for a whole number, since a sheet stores the id 7 as 7.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_FLOATS:
        return int(cell)
    return None if isinstance(cell, str) and not cell.strip() else cell


def _refuse_unread_merges(file: StoredFile, content: bytes, table: Table, expected: Collection[str]) -> None:
    """Refuses merged cells in an .ods file. The reader does not give them, so they would pass for empty."""
    with_gaps = [name for name in sorted(expected) if table.has(name) and table.column(name).isna().any()]
    if not with_gaps:
        return
    with ZipFile(io.BytesIO(content)) as archive:
        is_merged = MERGED_DOWN.search(archive.read("content.xml"))
    if is_merged:
        cause = f'it has cells that are merged down several rows, and "{with_gaps[0]}" is empty in some rows'
        raise file.refusal(cause, "save it as .xlsx, whose merged cells are read")


def read_json_lines(file: StoredFile, options: DatasetSpec, expected: Collection[str]) -> Table:
    """Reads a file that has one JSON object on each line."""
    text = TextFile.open(file, options.encoding, keep=True)
    records = {}
    for number, line in enumerate((line for chunk in text.chunks() for line in chunk.splitlines()), 1):
        if line.strip():
            try:
                records[number] = _record(line)
            except (ValueError, RecursionError) as error:
                cause = f"not a JSON record: {getattr(error, 'msg', error)}"
                raise file.refusal(cause, "write JSON Lines (.jsonl): one whole object on each line", number) from None
    lines = list(records)
    headers = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [[record.get(key) for key in headers] for record in records.values()]
    table = from_records(file.name, headers, rows, options, text.sha256(), lambda row: Place(file.name, lines[row]))
    return replace(table, caveats=text.caveats())


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key occurs twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _record(line: bytes) -> dict[str, Any]:
    record = _DECODER.decode(line.decode())
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    return record


# Running a dataset's query. No part of the password leaves this module, even in a traceback.


ADDRESS_FIX = "write it as postgresql://user:password@host/database, with any @ in the user or password as %40"
QUERY_FIX = "write one statement that returns rows and changes nothing, such as a select"
READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}
READING_STATEMENT = r"(?i)[\s(]*(select|with|values|table|from)\b"
CHANGE = (
    r"(?i)\b(insert|update|delete|merge|into|drop|create|alter|grant|revoke|exec|execute|commit)\b|truncate\s+table"
)
TEXT_OR_COMMENT = r"""(?s)'[^']*'|"[^"]*"|`[^`]*`|\$(\w*)\$.*?\$\1\$|--[^\n]*|/\*.*?\*/"""
SECRET_OPTION = r"(?i)pass|pwd|secret|token|key|credential|auth|odbc_connect|dsn"
DRIVERS = {"psycopg": '"psycopg[binary]"', "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}


class _Failure(Exception):
    """A query that failed. Its arguments are the key at fault, the cause and the fix."""


class _Fetched(NamedTuple):
    headers: list[str]
    rows: list[Any]
    # Whether the rows come in the same order each time.
    is_ordered: bool


def read_query(name: str, options: DatasetSpec, origin: Origin) -> Table:
    ((headers, rows, is_ordered),) = _fetched(("datasets", name), options, origin, batch_rows=None)
    if isinstance(options.split, ShareSplit | FoldSplit) and not is_ordered:
        # The split goes by the order of the rows, and a server may give them in another order each time.
        rows.sort(key=lambda row: [str(bytes(cell) if isinstance(cell, memoryview) else cell) for cell in row])
    return from_records(f'query "{name}"', headers, rows, options)


def query_batches(key: KeyPath, options: DatasetSpec, origin: Origin, batch_rows: int) -> Iterator[Table]:
    """Yields a query's result as tables of at most this many rows. An empty result is one table with none."""
    source = f'query "{key[-1]}"'
    for number, (headers, rows, _) in enumerate(_fetched(key, options, origin, batch_rows)):
        locate = partial(_place_in_result, source, number * batch_rows)
        yield from_records(source, headers, rows, options, "not hashed", locate)


def _place_in_result(source: str, rows_before: int, position: int) -> Place:
    return Place(source, None, f"row {rows_before + position + 1}")


def _fetched(key: KeyPath, options: DatasetSpec, origin: Origin, batch_rows: int | None) -> Iterator[_Fetched]:
    try:
        yield from _fetch(str(options.sql), str(options.url_env), options.timezone or "UTC", batch_rows)
        return
    except _Failure as failure:
        at_fault, cause, fix = failure.args
    # Raised out here, it has no hold on the driver's error.
    raise Refused(origin.problem((*key, at_fault), cause, fix))


def _fetch(query: str, variable: str, zone: str, batch_rows: int | None) -> Iterator[_Fetched]:
    """Runs the query, and yields its result in batches of this many rows, or else whole."""
    try:
        import sqlalchemy
    except ImportError:
        raise _Failure("sql", "a query needs SQLAlchemy", "run `pip install sqlalchemy`") from None
    address = os.environ.get(variable, "").strip()
    if not address:
        raise _Failure("url_env", f"the environment variable {variable} is not set", "set it to the database's address")
    try:
        url = sqlalchemy.make_url(address)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    # After a bare @, the rest of a password would be taken for the host, and shown as one.
    if url is None or (url.password is not None and address.count("@") > 1):
        raise _Failure("url_env", f"{variable} does not hold a database address", ADDRESS_FIX)
    # SQLite would create it.
    if url.get_backend_name() == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise _Failure("url_env", f"file not found: {url.database}", f"set {variable} to sqlite:////its/full/path.db")
    _refuse_writes(query, url.get_backend_name())
    try:
        connection = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect()
    except ImportError as error:
        fix = f"run `pip install {DRIVERS.get(str(error.name), error.name or DRIVERS['psycopg'])}`"
        raise _Failure("url_env", f"the driver for {url.drivername} is not installed", fix) from None
    except Exception as error:
        cause = f"cannot connect: {_without_secrets(error, url, hidden_options='.*')}"
        raise _Failure("url_env", cause, f"check the address in {variable}, and that the server is up") from None
    try:
        with connection:
            if read_only := READ_ONLY.get(url.get_backend_name()):
                connection.exec_driver_sql(read_only)
            if url.get_backend_name() == "postgresql":
                # It gives instants, and takes their days in a query, in a zone that differs by client and server.
                connection.execute(sqlalchemy.text("SELECT set_config('TimeZone', :zone, true)"), {"zone": zone})
            # Unless it is told to stream, a driver holds the whole result.
            settings = {"no_parameters": True, "stream_results": batch_rows is not None}
            with connection.exec_driver_sql(query, execution_options=settings) as result:
                headers = list(result.keys())
                is_ordered = url.get_backend_name() == "sqlite" or _has_order(query)
                batches = iter([list(result)]) if batch_rows is None else map(list, result.partitions(batch_rows))
                yield _Fetched(headers, next(batches, []), is_ordered)
                yield from (_Fetched(headers, rows, is_ordered) for rows in batches)
    except Exception as error:
        cause = f"the query failed: {_without_secrets(error, url, hidden_options=SECRET_OPTION)}"
        raise _Failure("sql", cause, QUERY_FIX) from None


def _has_order(query: str) -> bool:
    """Says whether the whole result is ordered, and not only a window or a subquery.

    >>> _has_order("select * from t order by lower(id)"), _has_order("select rank() over (order by f(x)) from t")
    (True, False)
    """
    code = re.sub(TEXT_OR_COMMENT, " ", query)
    after = (code[match.end() :] for match in re.finditer(r"(?i)\border\s+by\b", code))
    return any(rest.count("(") == rest.count(")") for rest in after)


def _refuse_writes(query: str, backend: str) -> None:
    """Refuses a query that may write. A rollback is not enough: many databases commit a change of schema at once."""
    code = re.sub(TEXT_OR_COMMENT, " ", query).strip().rstrip(";").strip()
    if ";" in code:
        raise _Failure("sql", "it holds more than one statement", QUERY_FIX)
    # Where the database cannot be told to refuse a change, no word that makes one is let through.
    names_a_change = backend not in READ_ONLY and re.search(CHANGE, code)
    if names_a_change or not re.match(READING_STATEMENT, code):
        raise _Failure("sql", "a query may only read", QUERY_FIX)


def _without_secrets(error: Exception, url: Any, hidden_options: str) -> str:
    """Gives the error's text with secrets masked. Some drivers take a password or connection string as an option."""
    options = [
        value for key, values in url.normalized_query.items() if re.search(hidden_options, key) for value in values
    ]
    nested = [part.partition("=")[2].strip("{}") for option in options for part in option.split(";")]
    secrets = [url.password or "", *options, *nested]
    spellings = {spell(secret) for secret in secrets for spell in (str, quote_plus, partial(quote, safe=""))}
    text = str(getattr(error, "orig", error))
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        text = text.replace(secret, "***")
    return " ".join(text.split())[:300]
