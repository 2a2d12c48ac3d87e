"""Running a dataset's query. No part of the password leaves this module, even in a traceback."""

import os
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from reportgen.data.records import from_records
from reportgen.data.table import Table
from reportgen.errors import Refused
from reportgen.spec.datasets import Dataset
from reportgen.spec.document import Origin

ADDRESS_FIX = "write it as postgresql://user:password@host/database, with any @ in the user or password as %40"
DRIVERS = {"psycopg": '"psycopg[binary]"', "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}


class _Failure(Exception):
    """The key at fault, the cause and the fix."""


def read_query(name: str, options: Dataset, origin: Origin) -> Table:
    try:
        headers, rows = _fetch(str(options.sql), str(options.url_env))
    except _Failure as failure:
        key, cause, fix = failure.args
    else:
        return from_records(f'query "{name}"', headers, rows, options)
    # Raised out here, it has no hold on the driver's error.
    raise Refused(origin.problem(("datasets", name, key), cause, fix))


def _fetch(query: str, variable: str) -> tuple[list[str], list[Any]]:
    try:
        import sqlalchemy
    except ImportError:
        raise _Failure("sql", "a query needs SQLAlchemy", "run `pip install sqlalchemy`") from None
    if not (address := os.environ.get(variable, "").strip()):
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
    key, cause, fix = "url_env", "cannot connect", f"check the address in {variable}, and that the server is up"
    try:
        # Never committed, so whatever the query changes is rolled back.
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            key, cause, fix = "sql", "the query failed", "correct it: it must be one statement that returns rows"
            result = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
            return list(result.keys()), list(result)
    except ImportError as error:
        fix = f"run `pip install {DRIVERS.get(str(error.name), error.name or DRIVERS['psycopg'])}`"
        raise _Failure("url_env", f"the driver for {url.drivername} is not installed", fix) from None
    except Exception as error:
        said = " ".join(_without_secrets(str(getattr(error, "orig", error)), url).split())
        raise _Failure(key, f"{cause}: {said[:300]}", fix) from None


def _without_secrets(text: str, url: Any) -> str:
    """Some drivers take the password, or a whole connection string, as an option."""
    secrets = [url.password or "", *(value for values in url.normalized_query.values() for value in values)]
    secrets += [part.partition("=")[2].strip("{}") for secret in secrets[1:] for part in secret.split(";")]
    spellings = {spell(secret) for secret in secrets for spell in (str, quote_plus, partial(quote, safe=""))}
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
