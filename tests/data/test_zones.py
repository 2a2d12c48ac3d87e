"""An instant has one day: that of `timezone`, or else of the zone that is stored or written with it."""

import datetime
from collections import Counter
from zoneinfo import ZoneInfo

import pandas as pd
import parts
import pyarrow
import pyarrow.parquet
import pytest
from helpers import PAYOFFS, Audit, scored

import reportgen
from reportgen.data.records import from_frame
from reportgen.data.times import read_dates, zone_of_days
from reportgen.spec.datasets import DatasetSpec

pytestmark = pytest.mark.quick

# Rome's clocks go forward on the second of these days.
INSTANTS = pd.Series(pd.date_range("2026-03-28", periods=288, freq="15min", tz="UTC"))
FRAME = scored(288, prevalence=0.4).assign(at=INSTANTS)
ROME = "Europe/Rome"


def days_in(zone, instants=INSTANTS):
    return [each.to_pydatetime().astimezone(ZoneInfo(zone)).date() for each in instants]


def table_of(column, zone=None, **keys):
    return from_frame("test", pd.DataFrame({"at": column}), DatasetSpec(**keys).in_zone(zone))


IN_TOKYO = INSTANTS.dt.tz_convert("Asia/Tokyo")
FORMS = {
    "zoned": IN_TOKYO,
    "arrow": IN_TOKYO.astype(pd.ArrowDtype(pyarrow.timestamp("us", "Asia/Tokyo"))),
    "objects": IN_TOKYO.astype(object),
    "text": IN_TOKYO.map(pd.Timestamp.isoformat),
    "words": IN_TOKYO.dt.strftime("%d %b %Y %H:%M %z"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("zone", [None, ROME])
def test_an_instant_has_its_day_in_the_specs_zone_or_else_its_own(form, zone):
    assert read_dates(table_of(FORMS[form], zone), "at").tolist() == days_in(zone or "Asia/Tokyo")


def test_a_time_with_no_zone_keeps_its_day():
    mixed = table_of(["2026-03-01 23:30", "2026-03-01", "2026-03-01T23:30:00Z"], ROME)
    assert [day.day for day in read_dates(mixed, "at").tolist()] == [1, 1, 2]
    local = INSTANTS.dt.tz_localize(None)
    for column in (local, local.dt.date.astype(pd.ArrowDtype(pyarrow.date32()))):
        assert read_dates(table_of(column, ROME), "at").tolist() == days_in("UTC")
        assert zone_of_days(table_of(column, ROME), "at") is zone_of_days(table_of(column), "at") is None


@pytest.mark.parametrize("zone", [None, ROME])
@pytest.mark.parametrize("run", [parts.run, parts.streamed])
def test_slices_and_daily_budgets_go_by_the_zone_that_the_report_names(zone, run):
    table = pyarrow.Table.from_pandas(FRAME)
    pyarrow.parquet.write_table(table, "pandas.pq")
    with pyarrow.parquet.ParquetWriter("spark.pq", table.schema, flavor="spark", store_schema=False) as file:
        file.write_table(table)
        file.add_key_value_metadata({"org.apache.spark.version": "3.5.1"})
    days = days_in(zone or "UTC")
    FRAME.assign(at=[str(day) for day in days]).to_parquet("local.pq")
    keys = {"time": "at", "timezone": zone, "models": {"m": {"predictions": "score"}}}
    keys |= PAYOFFS | {"slices": [{"column": "at", "by": "day"}], "budget": {"actions": 1, "per": "day"}}
    by_local_days = run("local.pq", keys)
    for path in ("pandas.pq", "spark.pq"):
        got = run(path, keys)
        assert {day: got("rows", "", within=f"at={day}") for day in set(days)} == Counter(days), path
        assert got("profit_within_budget") == by_local_days("profit_within_budget"), path
        assert f'Days in "at" are those of the time zone {zone or "UTC"}.' in got.finding("timezone")


def test_a_window_goes_by_the_zone():
    FRAME.to_parquet("a.pq")
    spec = {"target": "label", "datasets": {"test": {"path": "a.pq", "window": 1}}, "time": "at", "timezone": ROME}
    got = Audit(
        reportgen.run(spec | {"models": {"m": {"predictions": "score"}}}, date=datetime.date(2026, 3, 29), jobs=1)
    )
    # That day has 23 hours.
    assert got("rows", "") == 23 * 4
