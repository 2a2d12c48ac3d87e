"""Queries, against SQLite and against the PostgreSQL server that `.ci/run` starts."""

import datetime
import hashlib
import os
import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from helpers import EIGHT_ROWS, PAYOFFS, Audit, audit, cli, refusal, write

import reportgen
from reportgen import Refused
from reportgen.data.records import read_query
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.document import Origin

sqlalchemy = pytest.importorskip("sqlalchemy")

VALUES = ", ".join(f"({row})" for row in EIGHT_ROWS.splitlines()[1:])
SECRET = "s3cret-Pw"


def query(sql):
    return {"test": {"sql": sql, "url_env": "WAREHOUSE"}}


def command(sql, *arguments):
    spec = f"target: label\ndatasets: {query(sql)}\nmodels: {{m: {{predictions: score}}}}\n"
    return cli("--verbose", *arguments[:1], write(spec), *arguments[1:])


@pytest.fixture
def sqlite(monkeypatch):
    with closing(sqlite3.connect("scores.db")) as database:
        database.executescript(f"create table scored (id, label, score); insert into scored values {VALUES}")
    monkeypatch.setenv("WAREHOUSE", "sqlite:///scores.db")


@pytest.fixture
def postgres(monkeypatch):
    pytest.importorskip("psycopg")
    if not (address := os.environ.get("REPORTGEN_TEST_POSTGRES")):
        pytest.skip("set REPORTGEN_TEST_POSTGRES to the address of a scratch PostgreSQL server, as .ci/run does")
    monkeypatch.setenv("WAREHOUSE", address)
    return sqlalchemy.make_url(address)


CHANGES = [
    "drop table scored",
    "delete from scored returning *",
    "with gone as (select 1) delete from scored returning *",
    "with gone as (delete from scored returning *) select * from gone",
    "select * into copied from scored",
    "select 1; commit; drop table scored",
    "/* select */ vacuum into 'copy.db'",
    "pragma journal_mode = wal",
]


@pytest.mark.parametrize("sql", CHANGES)
def test_a_query_changes_nothing_in_sqlite(sqlite, sql):
    before = Path("scores.db").read_bytes()
    assert "changes nothing" in refusal("", datasets=query(sql))
    assert Path("scores.db").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "scores.db"]


def test_a_query_changes_nothing_in_postgres(postgres):
    engine = sqlalchemy.create_engine(postgres, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as database:
        database.exec_driver_sql("create table scored as select 1 as id; create sequence counter")
        try:
            for sql in [*CHANGES, "select nextval('counter')"]:
                assert "changes nothing" in refusal("", datasets=query(sql))
            state = "select count(*), nextval('counter'), to_regclass('copied') from scored"
            assert database.exec_driver_sql(state).one() == (1, 1, None)
        finally:
            database.exec_driver_sql("drop table scored; drop sequence counter")


def test_where_no_session_is_read_only_a_changing_word_is_refused_before_connecting(monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "nosuch://localhost/db")
    for sql in CHANGES:
        assert "changes nothing" in refusal("", datasets=query(sql))
    assert "cannot connect" in refusal("", datasets=query("select last_update, 'drop;' as \"into\" from scored;"))


def test_a_harmless_option_hides_nothing_in_a_message(sqlite, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "sqlite:///scores.db?timeout=5")
    assert "no such column: p5" in refusal("", datasets=query("select p5 from scored"))


def test_sqlite_gives_the_csv_result(sqlite):
    sql = "-- tonight's rows\nselect * from scored where ':a;' like '%a;' order by id;"
    got = audit("", datasets=query(sql), **PAYOFFS)
    assert got.report.metrics.equals(audit(EIGHT_ROWS, **PAYOFFS).report.metrics)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select * from absent", "datasets.test.sql: the query failed: no such table: absent"),
        ("select * from scored where 0", "has a header but no rows"),
        ("select label, 'x' as score from scored", 'query "test": row 1, column "score": "x" is not a number'),
    ],
)
def test_a_bad_query_is_refused(sqlite, sql, expected):
    assert expected in refusal("", datasets=query(sql))


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("", "WAREHOUSE is not set"),
        (f"user:{SECRET}", "does not hold a database address"),
        (f"nosuch://user:{SECRET}", "does not hold a database address"),
        (f"nosuch://user:a@{SECRET}@localhost/db", "as %40"),
        (f"nosuch://user:{SECRET}@localhost/db", "cannot connect"),
        (f"sqlite://user:{SECRET}@/scores.db", "cannot connect"),
        (f"sqlite:///scores.db?timeout={SECRET}", "cannot connect"),
        ("sqlite:///absent.db", "file not found: absent.db"),
    ],
)
def test_a_bad_address_is_refused_without_its_password(sqlite, monkeypatch, address, expected):
    monkeypatch.setenv("WAREHOUSE", address)
    with pytest.raises(Refused, match=expected) as caught:
        audit("", datasets=query("select 1"))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert not Path("absent.db").exists()


@pytest.mark.parametrize("key", ["url_env", "url", "path"])
def test_an_address_written_in_the_spec_is_not_repeated(key):
    dataset = {key: f"nosuch://user:{SECRET}@localhost/db"} | ({} if key == "path" else {"sql": "select 1"})
    message = refusal("", datasets={"test": dataset})
    assert (SECRET in message, "datasets.test" in message) == (False, True)


def test_a_missing_library_or_driver_is_named(sqlite, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "postgresql+psycopg2://")
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    assert "pip install psycopg2-binary" in refusal("", datasets=query("select 1"))
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert "pip install sqlalchemy" in refusal("", datasets=query("select 1"))


@pytest.mark.parametrize("kind", ["numeric(5, 3)", "real"])
def test_postgres_gives_the_csv_result(postgres, kind):
    columns = f"md5(id::text)::uuid as id, label::boolean, score::{kind}, date '2026-03-01' + id % 2 as day"
    keys = PAYOFFS | {"id": "id", "time": "day", "budget": {"actions": 1, "per": "day"}}
    got = audit("", datasets=query(f"select {columns} from (values {VALUES}) as t(id, label, score)"), **keys)
    header, *rows = EIGHT_ROWS.splitlines()
    same = "\n".join([f"{header},day", *(f"{row},2026-03-0{1 + int(row[0]) % 2}" for row in rows)])
    assert got.report.metrics.equals(audit(same, **keys).report.metrics)


def test_the_postgres_password_is_in_no_output(postgres, monkeypatch):
    done = command(f"select * from (values {VALUES}) as t(id, label, score)", "run", "--format", "html")
    failed = command("select * from absent", "check")
    monkeypatch.setenv("WAREHOUSE", postgres.set(password=SECRET).render_as_string(hide_password=False))
    denied = command("select 1", "check")
    assert [each.exit_code for each in (done, failed, denied)] == [0, 2, 2]
    assert "password authentication failed" in denied.stderr
    written = [path.read_text("utf-8") for path in Path("reports/audit").iterdir()]
    everything = "".join([done.output, failed.output, denied.output, *written])
    assert (len(written), postgres.password in everything, SECRET in everything) == (5, False, False)


@pytest.fixture(params=["psycopg", "psycopg2"])
def either_driver(request, postgres, monkeypatch):
    pytest.importorskip(request.param)
    address = postgres.set(drivername=f"postgresql+{request.param}")
    monkeypatch.setenv("WAREHOUSE", address.render_as_string(hide_password=False))


@pytest.mark.parametrize(("zone", "expected"), [(None, 30), ("Asia/Tokyo", 39), ("America/New_York", 25)])
def test_a_day_has_the_same_rows_on_every_connection(either_driver, monkeypatch, zone, expected):
    # One row an hour from 15:00 UTC on 1 March to 05:00 on 2 March, and 24 more at 12:00 on 2 March.
    instants = "timestamptz '2026-03-02 00:00+00' + interval '1 hour' * case when n < 0 then 12 else n - 9 end"
    hourly = f"select abs(n % 2) as label, 0.5 as score, {instants} as at from generate_series(-24, 14) as n"
    keys = {"target": "label", "time": "at", "timezone": zone, "models": {"m": {"predictions": "score"}}}
    by_window = {"sql": hourly, "url_env": "WAREHOUSE", "window": 1}
    by_query = {"sql": f"select * from ({hourly}) as t where at::date = '{{date}}'", "url_env": "WAREHOUSE"}
    for of_client, dataset in [("America/Los_Angeles", by_window), ("Pacific/Auckland", by_query)]:
        monkeypatch.setenv("PGTZ", of_client)
        got = Audit(reportgen.run(keys | {"datasets": {"test": dataset}}, date=datetime.date(2026, 3, 2), jobs=1))
        assert got("rows", "") == expected
        assert f"the time zone {zone or 'UTC'}." in got.finding("timezone")


def test_bytes_are_equal_when_their_content_is(either_driver):
    sql = "select decode(md5((n % 3)::text), 'hex') as customer from generate_series(1, 9) as n"
    table = read_query("test", DatasetSpec(sql=sql, url_env="WAREHOUSE"), Origin())
    assert table.codes("customer")[1] == sorted(hashlib.md5(str(n).encode()).hexdigest() for n in range(3))


def test_an_infinite_numeric_is_read_as_an_infinite_float_is(either_driver):
    def rows(kind, column):
        other = "case when id = 1 then 'Infinity' else score end"
        columns = f"label, score, ({other})::{kind} as ratio"
        sql = f"select {columns} from (values {VALUES}) as t(id, label, score)"
        return {"datasets": query(sql), "models": {"m": {"predictions": column}}}

    assert audit("", **rows("numeric", "score"))("rows", "") == 8
    assert refusal("", **rows("numeric", "ratio")) == refusal("", **rows("float8", "ratio"))


def test_a_random_split_does_not_depend_on_the_order_that_a_server_chooses(postgres):
    def metrics(order):
        rows = (
            f"select (n % 3 = 0)::int as label, n / 60.0 as score from generate_series(1, 59) as n order by n {order}"
        )
        dataset = query(f"select * from ({rows}) as t")["test"] | {"split": {"dev": 0.5, "test": 0.5}}
        return audit("", datasets={"all": dataset}).report.metrics

    assert metrics("asc").equals(metrics("desc"))


def test_where_keeps_the_rows_of_a_query_that_match(sqlite, no_charts):
    dataset = query("select *, iif(id <= 4, 'North', 'South') as league from scored")["test"]
    got = audit("", datasets={"test": dataset | {"where": {"label": [0, 1], "league": "north"}}})
    assert (got("rows", ""), got("roc_auc")) == (4, pytest.approx(2 / 3))
    assert "Left out of test: 4 of 8 rows. Only those where label is 0 or 1 and league is north count." in got.page.text
