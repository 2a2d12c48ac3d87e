"""`window`: the last few days together, from dated files or by the time column."""

import datetime
from pathlib import Path

import pandas as pd
import pytest
from helpers import Audit, scored
from sklearn.metrics import roc_auc_score

import reportgen

pytestmark = pytest.mark.usefixtures("no_charts")
DAYS = [f"2026-03-{day:02}" for day in range(1, 13)]
TABLE = pd.concat(scored(60, seed=seed).assign(day=day) for seed, day in enumerate(DAYS)).reset_index(names="row")
TABLE["id"] = TABLE.index


def run(dataset, **keys):
    spec = {"target": "label", "datasets": {"test": dataset}, "models": {"m": {"predictions": "score"}}} | keys
    return Audit(reportgen.run(spec, date=datetime.date(2026, 3, 12)))


def write_days(form="{}.csv", columns=TABLE.columns):
    for day, rows in TABLE.groupby("day"):
        path = Path(form.format(day))
        path.parent.mkdir(exist_ok=True, parents=True)
        (rows[columns].to_csv if path.suffix == ".csv" else rows[columns].to_parquet)(path, index=False)


def assert_covers(got, first, last):
    rows = TABLE[TABLE.day.between(f"2026-03-{first:02}", f"2026-03-{last:02}")]
    assert (got("rows", ""), got("roc_auc")) == pytest.approx((len(rows), roc_auc_score(rows.label, rows.score)))


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("{date}.csv", {}),
        ("{date-2d}.csv", {}),
        ("days/{date}/*.parquet", {"time": "day"}),
        ("all.csv", {"time": "day"}),
        ("{date:%Y-%m}.csv", {"time": "day"}),
    ],
)
def test_the_window_ends_at_the_date_less_the_delay(path, keys):
    write_days()
    write_days("days/{}/part-0.parquet")
    TABLE.to_csv("all.csv", index=False)
    TABLE.to_csv("2026-03.csv", index=False)
    got = run({"path": path, "window": "1w"}, label_delay="2d", **keys)
    assert_covers(got, 4, 10)
    assert got.results.setting.window == 7


def test_dated_predictions_follow_the_window():
    write_days(columns=["id", "label"])
    write_days("scores/{}.csv", ["id", "score"])
    models = {"m": {"predictions": "score", "path": "scores/{date}.csv"}}
    assert_covers(run({"path": "{date}.csv", "window": 3}, id="id", models=models), 10, 12)


def test_a_missing_day_is_named_and_the_rest_are_judged():
    write_days()
    Path("2026-03-12.csv").unlink()
    Path("2026-03-11.csv").write_text("label,score\n")
    got = run({"path": "{date}.csv", "window": 4})
    assert_covers(got, 9, 10)
    assert got.finding("missing_days") == "The window of test has no rows for 2026-03-11, 2026-03-12."


@pytest.mark.parametrize("path", ["days/{date}", "days/{date}/*"])
@pytest.mark.parametrize("left", ["_SUCCESS", "_temporary/part-0.parquet", "part-0.parquet"])
def test_a_folder_with_only_markers_or_empty_files_is_a_missing_day(path, left):
    write_days("days/{}/part-0.parquet")
    Path("days/2026-03-12/part-0.parquet").unlink()
    Path("days/2026-03-12", left).parent.mkdir(exist_ok=True)
    Path("days/2026-03-12", left).write_text("" if left.startswith("part") else "{}")
    got = run({"path": path, "window": 3})
    assert_covers(got, 10, 11)
    assert got.finding("missing_days") == "The window of test has no rows for 2026-03-12."


@pytest.mark.parametrize(
    ("path", "keys", "cause"),
    [
        ("all.csv", {}, "nothing says which rows are of which day"),
        ("all.csv", {"time": "day", "label_delay": "30d"}, "no row is dated from 2026-02-08 to 2026-02-10"),
        ("{date}.csv", {}, "no file of the window has rows, from 2026-03-10.csv to 2026-03-12.csv"),
    ],
)
def test_a_window_without_rows_is_refused(path, keys, cause):
    TABLE.to_csv("all.csv", index=False)
    with pytest.raises(reportgen.Refused, match=cause):
        run({"path": path, "window": 3}, **keys)


@pytest.mark.parametrize(("path", "last"), [("{date:%Y-%m}.csv", 12), ("{date-3d:%Y-%m}.csv", 9)])
def test_one_day_of_a_months_file(path, last):
    TABLE.to_csv("2026-03.csv", index=False)
    assert_covers(run({"path": path, "window": 1}, time="day"), last, last)


def test_a_day_that_one_table_lacks_is_named():
    TABLE[TABLE.day != "2026-03-10"].to_csv("all.csv", index=False)
    assert run({"path": "all.csv", "window": 5}, time="day").finding("missing_days").endswith("for 2026-03-10.")
