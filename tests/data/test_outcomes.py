"""Outcomes in a table of their own, against the same table joined by hand."""

import datetime
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Audit, cli, night, scored
from parts import as_if_large

import reportgen
from reportgen.data import outcomes as reading

DATE = datetime.date(2026, 3, 10)
SPEC = {"target": "label", "id": "id", "models": {"m": {"predictions": "score"}}, "slices": ["shop"]}
GATES = [{"metric": "roc_auc", "min": 0.6}]
TASKS = {
    "binary": ({"costs": {"fp": 1, "fn": 5}}, 0),
    "multiclass": ({"task": "multiclass"}, "none"),
    "regression": ({"task": "regression"}, 0),
}


def table(task="binary", rows=1200, seed=0):
    """Rows of the ten days up to `DATE`, with their labels."""
    rng = np.random.default_rng(seed)
    frame = scored(rows, seed=seed)[["label", "score"]].astype({"label": int})
    if task == "multiclass":
        frame["label"] = rng.choice(["none", "late", "lost"], rows, p=[0.6, 0.3, 0.1])
        frame["score"] = frame.label.where(rng.random(rows) < 0.7, "late")
    if task == "regression":
        frame["label"] = frame.label * rng.gamma(2, 30, rows).round(2)
        frame["score"] = frame.label + rng.normal(0, 5, rows)
    days = [str(DATE - datetime.timedelta(int(ago))) for ago in rng.integers(0, 10, rows)]
    return frame.assign(id=seed * 10_000 + np.arange(rows), shop=rng.choice(["a", "b"], rows), day=days)


def apart(frame, absent=None):
    """Saves the scores. Gives the outcomes shuffled, with repeats and another night's, and without any `absent`."""
    frame.drop(columns="label").to_csv("scores.csv", index=False)
    known = frame.loc[frame.label != absent, ["id", "label"]]
    return pd.concat([known, known[:7], known[:20].assign(id=np.arange(20) + 900_000)]).sample(frac=1, random_state=1)


def run(labels, datasets=None, **keys):
    spec = SPEC | {"datasets": {"test": "scores.csv"} if datasets is None else datasets, "labels": labels} | keys
    return Audit(reportgen.run({key: each for key, each in spec.items() if each is not None}, date=DATE, jobs=1))


def by_hand(frame, dataset=None, **keys):
    frame.to_csv("joined.csv", index=False)
    return run(None, {"test": {"path": "joined.csv"} | (dataset or {})}, **keys)


def saved(outcomes, name="outcomes.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".jsonl"):
        outcomes.to_json(name, orient="records", lines=True)
    else:
        {".csv": outcomes.to_csv, ".parquet": outcomes.to_parquet, ".xlsx": outcomes.to_excel}[Path(name).suffix](
            name, index=False
        )
    return name


def refused(labels, **keys):
    with pytest.raises(reportgen.Refused) as caught:
        run(labels, **keys)
    return caught.value


def assert_same(one, other):
    assert one.results.has_labels
    pd.testing.assert_frame_equal(one.report.metrics, other.report.metrics)
    assert one.verdict.headline == other.verdict.headline


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_a_night_equals_one_joined_by_hand(task, is_streamed):
    keys, absent = TASKS[task]
    keys = keys | {"time": "day", "label_delay": "2d"}
    frame = table(task)
    labels = {"path": saved(apart(frame, absent)), "absent": absent}
    window = {"window": "6d", "where": {"shop": ["a"]}}
    with as_if_large(streamed=is_streamed, batch_rows=300):
        assert_same(run(labels, {"test": {"path": "scores.csv"} | window}, **keys), by_hand(frame, window, **keys))


def test_a_streamed_table_is_joined_as_a_held_one():
    frame = table()
    labels = {"path": saved(apart(frame, 0), "outcomes.parquet"), "absent": 0}
    frame.assign(label=np.nan).to_parquet("scores.parquet", row_group_size=250)
    audits = []
    for is_streamed in (False, True):
        with as_if_large(streamed=is_streamed, batch_rows=300):
            audits.append(run(labels, {"test": "scores.parquet"}, time="day"))
    held, streamed = audits
    assert held.cells() == streamed.cells()
    assert held("roc_auc") == pytest.approx(streamed("roc_auc"))
    assert held.results.setting.sets[0].outcomes == streamed.results.setting.sets[0].outcomes
    assert held.finding("joined_outcomes") == streamed.finding("joined_outcomes")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".jsonl"])
def test_any_format_cut_into_files_gives_the_same(suffix):
    frame = table(rows=300)
    outcomes = apart(frame[:250].reindex(frame.index).fillna(frame.drop(columns="label")).astype({"id": int}))
    saved(outcomes[:100], f"outcomes/state=final/a{suffix}")
    saved(outcomes[100:], f"outcomes/state=final/b{suffix}")
    saved(outcomes.assign(label=1), f"outcomes/state=draft/a{suffix}")
    joined = run({"path": f"outcomes/*/*{suffix}", "where": {"state": "final"}})
    assert_same(joined, by_hand(frame.assign(label=frame.label[:250])))


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    sqlalchemy = pytest.importorskip("sqlalchemy")
    address = "sqlite:///outcomes.db" if request.param == "sqlite" else os.environ.get("REPORTGEN_TEST_POSTGRES")
    if not address:
        pytest.skip("set REPORTGEN_TEST_POSTGRES to the address of a scratch PostgreSQL server, as .ci/run does")
    monkeypatch.setenv("WAREHOUSE", address)
    monkeypatch.setattr(reading, "QUERY_ROWS", 50)
    engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
    name = f"outcomes_{os.getpid()}"
    yield engine, name
    with engine.begin() as connection:
        connection.exec_driver_sql(f"drop table if exists {name}")


@pytest.mark.parametrize("task", TASKS)
def test_a_query_gives_the_same(task, database):
    engine, name = database
    keys, absent = TASKS[task]
    frame = table(task, rows=400)
    apart(frame, absent).assign(known=str(DATE)).to_sql(name, engine, index=False)
    labels = {"sql": f"select * from {name} where known <= '{{date}}';", "url_env": "WAREHOUSE", "absent": absent}
    assert_same(run(labels, **keys), by_hand(frame, **keys))


def test_a_query_with_no_rows_a_conflict_or_a_change(database):
    engine, name = database
    outcomes = apart(table(rows=200))
    pd.concat([outcomes, pd.DataFrame({"id": [5, 5], "label": [0, 1]})]).to_sql(name, engine, index=False)
    labels = {"sql": f"select * from {name}", "url_env": "WAREHOUSE"}
    assert 'id "5" has conflicting outcomes' in str(refused(labels))
    assert not run(labels | {"sql": f"select * from {name} where id < 0"}).results.has_labels
    change = f"with gone as (delete from {name} returning *) select * from gone"
    assert "labels.sql: the query failed" in str(refused(labels | {"sql": change}))
    assert len(pd.read_sql(f"select * from {name}", engine)) == len(outcomes) + 2


def test_the_join_is_counted():
    Path("scores.csv").write_text("id,score,shop,day\n" + "".join(f"k{n},0.{n},a,2026-03-0{n}\n" for n in range(1, 10)))
    Path("o.csv").write_text("id,label\nk1,1\nk1,TRUE\nk2,\nk3,0\nk8,1\nk9,0\nk9,1\nx,0\nx,1\n,1\n")
    audit = run({"path": "o.csv", "absent": 0}, time="day", label_delay="3d")
    assert audit.finding("joined_outcomes") == (
        'Outcomes were found for 4 of the 9 rows of test. The label "0" was given to 5 due rows without one. '
        "Of 10 outcomes read, 4 matched a row. Left out: 2 for other ids, 1 without an id, 1 without a label, "
        "1 repeated and 1 in conflict but not yet due."
    )
    assert (audit("rows", ""), audit("positives", "")) == (7, 1)
    assert "Outcomes were found for 4" in audit.page.text
    assert "k1" not in audit.page.text


def test_a_conflict_is_refused_with_both_places():
    apart(table(rows=50))
    Path("o.csv").write_text("id,label\n3,1\n4,0\n3,0\n")
    (problem,) = refused("o.csv").problems
    assert (problem.file, problem.line, problem.quotes_data) == ("o.csv", 4, True)
    assert problem.cause == 'id "3" has conflicting outcomes: "0" here, and "1" at o.csv:2'


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["7", "8", "9"], [7, 8]),
        (["7", "8", "9"], [7.0, 8.0]),
        (["7.0", "8.0", "9.0"], [" 7", "8"]),
        (["007", "7", "07"], ["007", "7"]),
        ([str(2**62 + n) for n in (1, 2, 3)], [2**62 + 1, 2**62 + 2]),
        (["-1", "0", "1"], [-1, 0]),
    ],
)
def test_ids_match_however_they_are_stored(ours, theirs):
    pd.DataFrame({"id": ours, "score": [0.9, 0.1, 0.5], "shop": "a"}).to_csv("scores.csv", index=False)
    audit = run(saved(pd.DataFrame({"id": theirs, "label": [1, 0]}), "o.parquet"), threshold=0.5)
    assert (audit("tp"), audit("tn"), audit("unlabelled_rows", "")) == (1, 1, 1)


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ("{:04d}".format, "only in its leading zeros"),
        ("{:,}".format, "only in its leading zeros"),
        (lambda number: f"{number + 10**12:.5E}", "last digits are lost"),
        (lambda number: float(number + 2**53), "last digits are lost"),
    ],
)
def test_ids_that_were_reformatted_are_refused(written, says):
    outcomes = apart(table(), 0)
    refusal = refused({"path": saved(outcomes.assign(id=outcomes.id.map(written)), "o.parquet"), "absent": 0})
    assert says in str(refusal)
    assert refusal.problems[0].quotes_data


@pytest.mark.parametrize("rows", [0, 200])
def test_absent_is_not_given_when_nothing_matches(rows):
    outcomes = apart(table(), 0)[:rows]
    audit = run({"path": saved(outcomes.assign(id="c" + outcomes.id.astype(str))), "absent": 0}, gates=GATES)
    assert not audit.results.has_labels
    assert (audit.results.status, audit.report.passed) == ("bad_data", False)
    assert 'not taken for "0"' in audit.finding("missing_outcomes")


def test_a_few_matches_do_not_make_a_healthy_night():
    frame = table()
    apart(frame)
    labels = {"path": saved(frame.nlargest(3, "score")[["id"]].assign(label=1)), "absent": 0}
    assert run(labels, gates=GATES).results.status == "watch"


def test_absent_is_not_given_to_the_days_since_the_feed_stopped():
    frame = table(rows=2000)
    is_late = frame.day > "2026-03-08"
    outcomes = apart(frame, 0)
    labels = {"path": saved(outcomes[~outcomes.id.isin(frame.id[is_late])]), "absent": 0}
    audit = run(labels, time="day", gates=GATES)
    assert (audit("unlabelled_rows", ""), audit.results.status) == (is_late.sum(), "bad_data")
    assert "the first is from 2026-03-09" in audit.finding("missing_outcomes")


def test_a_quiet_day_of_rare_outcomes_is_no_stopped_feed():
    frame = table(rows=600)
    frame["label"] *= (frame.day < str(DATE)) & (frame.id % 3 == 0)
    assert_same(run({"path": saved(apart(frame, 0)), "absent": 0}, time="day"), by_hand(frame, time="day"))


def test_a_feed_that_thins_out_is_bad_data():
    def tonight(number, history, share):
        frame = table(seed=number)
        labels = {"path": saved(apart(frame, 0).sample(frac=share, random_state=0)), "absent": 0}
        return night(frame.drop(columns="label"), number, history, id="id", labels=labels, gates=GATES).results

    history = []
    for number in range(3):
        history.append(tonight(number, history, 1))
    assert [each.status for each in history] == ["healthy"] * 3
    thin = tonight(3, history, 0.3)
    assert thin.status == "bad_data"
    assert "at the usual rate" in thin.gates[-1].text


def test_rows_that_are_not_due_are_not_judged_by_their_early_outcomes():
    labels = {"path": saved(apart(table(), 0)), "absent": 0}
    Path("scores.csv").rename(f"{DATE}.csv")
    assert not run(labels, {"test": "{date}.csv"}, label_delay="3d").results.has_labels
    Path(f"{DATE}.csv").rename("2026-03-07.csv")
    assert run(labels, {"test": "{date-3d}.csv"}, label_delay="3d")("rows", "") == 1200


def test_a_dataset_with_labels_of_its_own_keeps_them():
    frame = table()
    labels = {"path": saved(apart(frame, 0)), "absent": 0}
    train = table(rows=300, seed=1)
    audit = run(labels, {"train": saved(train, "train.csv"), "test": "scores.csv"})
    assert audit("positives", "", on="train") == train.label.sum()
    assert audit("positives", "") == frame.label.sum()
    assert "No outcomes are joined to train" in audit.finding("joined_outcomes")
    assert "no outcome would be used" in str(refused(labels, datasets={"test": "train.csv"}))


def test_a_split_and_an_id_that_recurs():
    frame = table(rows=400)
    frame = pd.concat([frame, frame[:100].assign(day="2026-02-01")])
    split = {"split": {"dev": 0.5, "test": 0.5}}
    labels = {"path": saved(apart(frame, 0)), "absent": 0}
    audit = run(labels, {"test": {"path": "scores.csv"} | split})
    assert_same(audit, by_hand(frame, split))
    assert f"For {frame.label[:100].sum()} ids with several rows" in audit.finding("joined_outcomes")


def test_a_long_table_is_joined_by_case():
    frame = table(rows=300)
    frame = pd.concat([frame.assign(model="one"), frame.assign(model="two", score=frame.score.to_numpy()[::-1])])
    labels = {"path": saved(apart(frame, 0)), "absent": 0}
    models = {name: {"predictions": "score", "where": {"model": name}} for name in ("one", "two")}
    audit = run(labels, models=models)
    assert_same(audit, by_hand(frame, models=models))
    assert "of the 300 rows" in audit.finding("joined_outcomes")
    assert "several models would be pooled" in str(refused(labels))


def test_dated_outcomes_follow_the_window():
    frame = table().query("day >= '2026-03-08'").sort_values("day", kind="stable")
    for day, rows in frame.groupby("day"):
        saved(rows.drop(columns="label"), f"scores/{day}.csv")
        saved(rows.loc[rows.label == 1, ["id", "label"]], f"outcomes/{day}.csv")
    datasets = {"test": {"path": "scores/{date}.csv", "window": "4d"}}
    labels = {"path": "outcomes/{date}.csv", "absent": 0}
    assert run(labels, datasets).cells() == by_hand(frame).cells()
    Path("outcomes/2026-03-09.csv").unlink()
    assert "outcomes/2026-03-09.csv is missing" in str(refused(labels, datasets=datasets))
    assert "of labels has no rows for 2026-03-07, 2026-03-09" in run(labels["path"], datasets).finding("missing_days")


@pytest.mark.parametrize(
    ("text", "labels", "keys", "says"),
    [
        ("id,label\n1,1\n2,0\n3,1\n4,0\n5,maybe\n", {}, {}, "o.csv:6"),
        ("id,label\n1,1\n2,x\n", {}, {"task": "regression"}, 'o.csv:3: column "label": "x" is not a number'),
        ("id,label\n1,1\n", {"absent": "none"}, {"task": "regression"}, 'labels.absent: "none" is not a number'),
        ("id,label\nx,a\n", {"absent": "none"}, {"task": "multiclass"}, "no row has an outcome"),
        ("id,lable\n1,1\n", {}, {}, 'labels: column "label" is not in o.csv'),
        ("id,label,label\n1,1,1\n", {}, {}, "occurs twice"),
        ("id,label\n1,1\n", {"path": "p.csv"}, {}, "labels: file not found"),
        ("id,label\n1,1\n", {"split": {"folds": 2}}, {}, "outcomes are not split"),
        ("id,label\n1,1\n", {"window": "7d"}, {}, "only choose among dated files"),
        ("id,label\n1,1\n", {"absnt": 0}, {}, "absent"),
        ("id,label\n1,1\n", {}, {"id": None}, "outcomes are joined by id"),
        ("id,label\n1,1\n", {}, {"id": "key"}, 'column "key" is not in scores.csv'),
    ],
)
def test_one_fault_is_one_problem(text, labels, keys, says):
    apart(table(rows=50))
    Path("o.csv").write_text(text)
    (problem,) = refused({"path": "o.csv"} | labels, **keys).problems
    assert says in str(problem)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("scores", "dataset", "says"),
    [
        ("id,id,score,shop\n1,1,0.2,a\n", {}, 'column "id" occurs twice'),
        ("key,score,shop\n1,0.2,a\n", {}, 'column "id" is not in'),
        ("id,score,shop\n1,0.2,a\n,0.3,a\n", {}, 'scores.csv:3: column "id": the id is missing'),
        ("id,score,shop\n1,0.2,a\n", {"where": {"shop": "b"}}, 'has "b" in column "shop"'),
        ("id,score,shop\n1,0.2,a\n2,0.3,a\n3,0.4,a\n4,0.5,a\n5,0.6,a\n", {}, "o.csv:4"),
    ],
)
def test_a_fault_of_the_scored_rows(scores, dataset, says, is_streamed):
    Path("scores.csv").write_text(scores)
    Path("o.csv").write_text("id,label\n1,0\n2,1\n3,maybe\n4,0\n5,1\n")
    with as_if_large(streamed=is_streamed):
        assert says in str(refused("o.csv", datasets={"test": {"path": "scores.csv"} | dataset}))


def test_each_table_has_its_own_notation():
    frame = table("regression", rows=200)
    apart(frame).to_csv("o.csv", sep=";", decimal=",", index=False)
    assert_same(run("o.csv", task="regression"), by_hand(frame, task="regression"))


@pytest.mark.parametrize("window", [{}, {"window": "1d"}, {"window": "4d"}])
@pytest.mark.parametrize("longest_wait", [0, 3])
def test_dated_outcomes_are_read_up_to_the_reports_date(longest_wait, window):
    frame = table().query("day <= '2026-03-07'")
    apart(frame)
    events = frame[frame.label == 1]
    arrival = pd.to_datetime(events.day) + pd.to_timedelta(events.id % (longest_wait + 1), unit="D")
    for day, rows in events.groupby(arrival):
        saved(rows[["id", "label"]], f"out/{day:%Y-%m-%d}.csv")
    labels = {"path": "out/{date}.csv", "absent": 0} | window
    datasets = {"test": {"path": "scores.csv", "window": "2d"}}
    keys = {"time": "day", "label_delay": "3d"}
    assert_same(run(labels, datasets, **keys), by_hand(frame, {"window": "2d"}, **keys))
    if longest_wait:
        Path("out/2026-03-09.csv").unlink()
        assert "out/2026-03-09.csv is missing" in str(refused(labels, datasets=datasets, **keys))


def customers():
    """The same customers on each of four days."""
    days = [table(rows=300, seed=ago).assign(day=str(DATE - datetime.timedelta(ago))) for ago in range(4)]
    return pd.concat([each.assign(id=np.arange(300)) for each in days], ignore_index=True)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("path", ["scores.csv", "scores/{date}.csv"])
@pytest.mark.parametrize("window", ["1d", "3d"])
def test_an_id_that_recurs_gets_only_its_own_days_outcome(window, path, is_streamed):
    frame = customers().sort_values("day", kind="stable")
    apart(frame)
    for day, rows in frame.groupby("day"):
        saved(rows.drop(columns="label"), f"scores/{day}.csv")
    events = frame[frame.label == 1]
    labels = {"path": saved(events[["id", "day", "label"]]), "absent": 0}
    keys = {"datasets": {"test": {"path": path, "window": window}}, "time": "day", "label_delay": "1d"}
    expected = by_hand(frame, {"window": window}, time="day", label_delay="1d")
    with as_if_large(streamed=is_streamed, batch_rows=300):
        audit = run(labels, **keys)
        assert audit.cells() == expected.cells()
        assert "for other days" in audit.finding("joined_outcomes")
        saved(events[["id", "label"]])
        assert "scored on several days, and nothing says which row" in str(refused(labels, **keys))


def test_ids_recur_if_outcomes_are_older_than_their_rows_or_another_file_has_them():
    frame = customers()
    tonight = frame[frame.day == str(DATE)]
    apart(tonight)
    labels = {"path": saved(frame.loc[frame.label == 1, ["id", "day", "label"]]), "absent": 0}
    assert run(labels, time="day").cells() == by_hand(tonight).cells()
    for day, rows in frame.groupby("day"):
        saved(rows.drop(columns=["label", "day"]), f"scores/{day}.csv")
    assert "scored on several days" in str(refused(labels, datasets={"test": "scores/{date}.csv"}))


def test_days_of_arrival_are_ignored_unless_ids_recur():
    frame = table()
    apart(frame)
    events = frame[frame.label == 1]
    arrival = pd.to_datetime(events.day) + pd.to_timedelta(events.id % 3, unit="D")
    labels = {"path": saved(events[["id", "label"]].assign(day=arrival)), "absent": 0}
    assert_same(run(labels, time="day"), by_hand(frame, time="day"))
    apart(pd.concat([frame, frame[:200].assign(day="2026-02-01")]))
    assert "has days with no such row" in str(refused(labels, time="day"))


def fed(frames, gates=GATES, **keys):
    """Gives the results of nights in a row, whose outcomes are the rows with a label other than 0."""
    history = []
    for number, frame in enumerate(frames):
        labels = {"path": saved(frame.loc[frame.label != 0, ["id", "label"]]), "absent": 0}
        spec = {"id": "id", "labels": labels, "gates": gates} | keys
        history.append(night(frame.drop(columns="label"), number, history, **spec).results)
    return history


def with_events(*numbers):
    """Nights with so many events each."""
    frames = [table(seed=seed) for seed in range(len(numbers))]
    return [
        each.assign(label=each.label * (each.label.cumsum() <= number))
        for each, number in zip(frames, numbers, strict=True)
    ]


def test_bad_data_lasts_until_the_feed_is_back():
    history = fed(with_events(100, 104, 96, 100, 100, 10, 62, 95, 62))
    assert [each.status == "bad_data" for each in history] == [False] * 5 + [True, True, False, False]


def test_one_busy_night_sets_no_level_to_get_back_to():
    assert [each.status == "bad_data" for each in fed(with_events(16, 0, 4))] == [False, True, False]


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_slice_whose_outcomes_stop_is_bad_data(task):
    frames = [table(seed=seed) for seed in range(8)]
    for frame, kept in zip(frames, [1, 1, 1, 1, 1, 0, 0.3, 1], strict=True):
        # Shop c never has an event.
        frame.loc[(frame.label == 0) & (frame.id % 3 == 0), "shop"] = "c"
        frame.loc[(frame.shop == "a") & (frame.id % 10 >= 10 * kept), "label"] = 0
        if task == "multiclass":
            frame["label"] *= 1 + frame.id % 2
            frame["score"] = frame.id % 3
    history = fed(frames, [{"metric": "rows", "min": 1}], slices=["shop"], task=task)
    assert [each.status for each in history] == ["watch", *["healthy"] * 4, "bad_data", "bad_data", "healthy"]
    assert "in shop=c, and no earlier night says" in history[0].gates[-1].text
    assert [gate.name for gate in history[5].gates if gate.name.endswith(("=a", "=b", "=c"))] == [
        "Data: outcomes in shop=a"
    ]


def test_a_silence_is_pending_while_chance_explains_it():
    history = fed(with_events(12, 2, 3, 0, 2, 0, 0, 0))
    assert [history[number].status for number in (3, 5, 6, 7)] == ["pending", "pending", "pending", "pending"]
    assert "may be chance" in history[3].gates[-1].text
    assert [each.status for each in fed(with_events(4, 4, 0, 0, 0))[2:]] == ["pending", "pending", "bad_data"]
    assert fed(with_events(30, 0))[-1].status == "bad_data"


def test_page_one_says_how_many_outcomes_were_assumed():
    frame = table(rows=300)
    labels = {"path": saved(apart(frame, 0)), "absent": 0}
    assumed = (frame.label == 0).sum()
    text = run(labels).page.text
    assert f'The outcomes of 300 cases. For {assumed} of them, none was recorded and "0" is assumed.' in text
    assert "known outcomes" not in text
    split = {"test": {"path": "scores.csv", "split": {"dev": 0.5, "test": 0.5}}}
    assert f"For {assumed} of the 300 in the whole dataset, none" in run(labels, split).page.text
    assert "The known outcomes of 300 cases." in run(labels | {"path": saved(apart(frame))}).page.text


# The commands.


def command(*arguments, labels="{path: outcomes/*.csv, absent: 0}", dataset="scores.csv"):
    spec = f"target: label\nid: id\nlabels: {labels}\ndatasets: {{test: '{dataset}'}}\n"
    Path("audit.yaml").write_text(spec + "models: {m: {predictions: score}}\ncosts: {fp: 1, fn: 5}\n")
    return cli(arguments[0], "audit.yaml", *arguments[1:])


def test_check_rows_and_the_hand_off():
    frame = table(rows=300)
    saved(apart(frame, 0), "outcomes/a.csv")
    assert command("check").exit_code == 0
    assert command("run", "--rows", "--handoff", "--format", "html", "--jobs", "1").exit_code == 0
    assert pd.read_csv("reports/audit/rows.csv").label.tolist() == frame.label.tolist()
    again = Audit(reportgen.run("reports/audit/handoff/audit.yaml", jobs=1))
    assert again("positives", "") == frame.label.sum()
    Path("outcomes/b.csv").write_text("id,label\n1,0\n1,1\n")
    assert "conflicting" in command("check").output


def test_no_output_overwrites_the_outcomes():
    path = saved(apart(table(rows=100)), "reports/audit/rows.csv")
    before = Path(path).read_bytes()
    assert command("run", "--rows", "--format", "html", "--jobs", "1", labels=path).exit_code == 2
    assert Path(path).read_bytes() == before


ON_SITE = ("run", "--site", "site", "--format", "html", "--jobs", "1", "--date")


def stored(day):
    path = max(Path("site/audit/runs").glob(f"2026-03-0{day}*")) / "results.json"
    return json.loads(path.read_text())["setting"]["sets"][0]["outcomes"]["found"]


def nights(**keys):
    return command(*ON_SITE, "2026-03-01..2026-03-02", dataset="{date}.csv", **keys).output


def export(day):
    frame = table(rows=200, seed=day)
    saved(frame.drop(columns="label"), f"2026-03-0{day}.csv")
    return frame.loc[frame.label == 1, ["id", "label"]]


def test_a_range_judges_a_night_again_only_if_its_outcomes_changed():
    first, second = export(1), export(2)
    saved(first[5:], "outcomes/a.csv")
    saved(pd.concat([first[:5], second[3:]]), "outcomes/b.csv")
    nights()
    saved(export(3), "outcomes/c.csv")
    assert "(already stored, from the same spec and data): 2026-03-01 to 2026-03-02" in nights()

    saved(second[:3], "outcomes/d.csv")
    assert "(already stored, from the same spec and data): 2026-03-01\n" in nights()
    assert stored(2) == len(second)

    # An outcome is withdrawn, which is a correction.
    saved(first[6:], "outcomes/a.csv")
    assert "not run again" not in nights()
    assert stored(1) == len(first) - 1

    Path("outcomes/a.csv").unlink()
    Path("outcomes/d.csv").unlink()
    assert "its data is gone): 2026-03-01 to 2026-03-02" in nights()
    for path in Path("outcomes").iterdir():
        path.unlink()
    assert "its data is gone): 2026-03-01 to 2026-03-02" in nights()
    assert (stored(1), stored(2)) == (len(first) - 1, len(second))


def test_a_range_keeps_a_night_that_was_purged_from_a_database(monkeypatch):
    pytest.importorskip("sqlalchemy")
    monkeypatch.setenv("WAREHOUSE", "sqlite:///o.db")
    first = export(1)
    labels = "{sql: select * from o, url_env: WAREHOUSE, absent: 0}"
    with closing(sqlite3.connect("o.db", isolation_level=None)) as database:
        pd.concat([first, export(2)]).to_sql("o", database, index=False)
        nights(labels=labels)
        database.execute("delete from o where id < 20000")
    assert "run that date alone): 2026-03-01\n" in nights(labels=labels)
    assert stored(1) == len(first)


def test_a_large_correction_is_judged_by_running_its_date_alone():
    first, second = export(1), export(2)
    saved(pd.concat([first, second]), "outcomes/a.csv")
    nights()
    saved(pd.concat([first[:5], second]), "outcomes/a.csv")
    assert "have been removed; if that is a correction, run that date alone): 2026-03-01\n" in nights()
    command(*ON_SITE, "2026-03-01", dataset="{date}.csv")
    assert stored(1) == 5
    assert "removed" not in nights()


def test_no_id_of_a_conflict_reaches_the_site():
    Path("scores.csv").write_text("id,score\nsecret-1,0.2\nsecret-2,0.8\n")
    Path("o.csv").write_text("id,label\nsecret-1,0\nsecret-1,1\n")
    assert "secret-1" in command(*ON_SITE, "2026-03-01", labels="o.csv").output
    files = [path for folder in ("site", "reports") for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if b"secret" in path.read_bytes()]


def test_outcomes_that_still_arrive_do_not_hide_a_stuck_export():
    frame = table()
    outcomes = apart(frame, 0)
    keys = {"id": "id", "labels": {"path": "outcomes.csv", "absent": 0}}
    saved(outcomes[30:])
    first = night(frame.drop(columns="label"), 0, **keys)
    assert "is identical" in night(frame.drop(columns="label"), 1, [first.results], **keys).check("same_data")
    saved(outcomes)
    second = night(frame.drop(columns="label"), 1, [first.results], **keys)
    assert second.check("same_data").startswith("flagged: But for their outcomes")
    assert "The data is the same" not in second.page.text
