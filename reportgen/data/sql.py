"""Running a dataset's query. No part of the password leaves this module, even in a traceback."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from reportgen.data.records import from_records
from reportgen.data.table import Table
from reportgen.errors import Refused
from reportgen.spec.datasets import Dataset, FoldSplit, ShareSplit
from reportgen.spec.document import Origin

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
    """The key at fault, the cause and the fix."""


def read_query(name: str, options: Dataset, origin: Origin) -> Table:
    try:
        headers, rows, is_ordered = _fetch(str(options.sql), str(options.url_env), options.timezone or "UTC")
    except _Failure as failure:
        key, cause, fix = failure.args
    else:
        if isinstance(options.split, ShareSplit | FoldSplit) and not is_ordered:
            # The split goes by the order of the rows, and a server may give them in another order each time.
            rows.sort(key=lambda row: [str(bytes(cell) if isinstance(cell, memoryview) else cell) for cell in row])
        return from_records(f'query "{name}"', headers, rows, options)
    # Raised out here, it has no hold on the driver's error.
    raise Refused(origin.problem(("datasets", name, key), cause, fix))


def _fetch(query: str, variable: str, zone: str) -> tuple[list[str], list[Any], bool]:
    """The headers, the rows, and whether they come in the same order each time."""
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
            result = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
            is_ordered = url.get_backend_name() == "sqlite" or _has_order(query)
            return list(result.keys()), list(result), is_ordered
    except Exception as error:
        cause = f"the query failed: {_without_secrets(error, url, hidden_options=SECRET_OPTION)}"
        raise _Failure("sql", cause, QUERY_FIX) from None


def _has_order(query: str) -> bool:
    """Whether the whole result is ordered, and not only a window or a subquery.

    >>> _has_order("select * from t order by lower(id)"), _has_order("select rank() over (order by f(x)) from t")
    (True, False)
    """
    code = re.sub(TEXT_OR_COMMENT, " ", query)
    after = (code[match.end() :] for match in re.finditer(r"(?i)\border\s+by\b", code))
    return any(rest.count("(") == rest.count(")") for rest in after)


def _refuse_writes(query: str, backend: str) -> None:
    """A rollback is not enough: many databases commit a change of schema at once."""
    code = re.sub(TEXT_OR_COMMENT, " ", query).strip().rstrip(";").strip()
    if ";" in code:
        raise _Failure("sql", "it holds more than one statement", QUERY_FIX)
    # Where the database cannot be told to refuse a change, no word that makes one is let through.
    names_a_change = backend not in READ_ONLY and re.search(CHANGE, code)
    if names_a_change or not re.match(READING_STATEMENT, code):
        raise _Failure("sql", "a query may only read", QUERY_FIX)


def _without_secrets(error: Exception, url: Any, hidden_options: str) -> str:
    """Some drivers take the password, or a whole connection string, as an option."""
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
