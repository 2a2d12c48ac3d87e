"""`rows.csv`: one line for each row, whose money adds up to the report's."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SMALL_SPEC, audit, cli, scored, write
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sparing import only_sections

import reportgen

MONEY = {"costs": {"fp": 4, "fn": "amount"}}
DAILY = {"actions": 8, "per": "day"}
RULES = {
    "threshold": {},
    "tuned": {"threshold": "tuned"},
    "budget": {"budget": {"actions": 50}},
    "daily budget": {"budget": DAILY, "time": "day"},
    "expected gain": {"models": {"m": {"predictions": "score", "rank_by": "expected_gain"}}},
    "require": {"require": {"recall": 0.9}},
    "review": {"review": {"cost": 1, "error_rate": 0.05}},
    "review by day": {"review": {"cost": 1, "capacity": DAILY}, "time": "day"},
    "both": {"review": {"cost": 2, "error_rate": 0.02, "capacity": {"actions": 300}}, "require": {"recall": 0.85}},
}


def table(seed=0, rows=800):
    rng = np.random.default_rng(seed)
    days = rng.choice(pd.date_range("2026-01-01", periods=10), rows)
    return scored(rows, seed=seed).assign(amount=rng.integers(5, 60, rows), day=days, id=np.arange(rows) + seed * rows)


def saved(got):
    return pd.read_csv(got.report.save("out", formats=[], rows=True) / "rows.csv")


@pytest.mark.parametrize("has_dev", [True, False])
@pytest.mark.parametrize("rule", RULES)
@only_sections("requirement", "review")
def test_the_actions_give_the_reports_money(rule, has_dev):
    test = table()
    got = audit({"test": test} | ({"dev": table(1)} if has_dev else {}), **MONEY | RULES[rule])
    rows = saved(got)
    assert got.verdict.model == "m"
    assert (rows.row.tolist(), rows.label.tolist()) == ((test.index + 1).tolist(), test.label.tolist())
    review = RULES[rule].get("review", {})
    regret = np.where(test.label == 1, test.amount, 4)
    is_wrong = (rows.action == "act") != (test.label == 1)
    loss = np.where(
        rows.action == "review", review.get("cost", 0) + review.get("error_rate", 0) * regret, is_wrong * regret
    )
    assert rows.loss.to_numpy() == pytest.approx(loss)
    assert got(got.results.budgeted("profit")) == pytest.approx(-loss.sum())


def test_multiclass():
    rng = np.random.default_rng(0)
    label = rng.integers(0, 3, 400)
    chances = softmax(rng.normal(size=(400, 3)) + 2 * np.eye(3)[label], axis=1)
    frame = pd.DataFrame(chances, columns=list("abc")).assign(label=np.array(list("abc"))[label])
    costs = [{"cost": 1}, {"actual": "a", "cost": 7}]
    got = audit(frame, task="multiclass", costs=costs, models={"m": {"predictions": {each: each for each in "abc"}}})
    rows = saved(got)
    loss = (rows.action != frame.label) * np.where(frame.label == "a", 7, 1)
    assert (rows.loss.tolist(), got("profit")) == (loss.tolist(), pytest.approx(-loss.sum()))
    assert rows.score.tolist() == pytest.approx([frame.loc[row, answer] for row, answer in rows.action.items()])


@pytest.mark.parametrize("has_dev", [True, False])
def test_a_regressions_action_carries_the_shift(has_dev):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"score": rng.normal(size=300) * 5}).assign(
        label=lambda rows: rows.score + rng.normal(size=300)
    )
    data = {"test": frame, "tonight": frame.assign(label=np.nan)} | ({"dev": frame[:150]} if has_dev else {})
    got = audit(data, task="regression", costs={"over": 1, "under": 4}, headline="test")
    rows = saved(got)
    test, tonight = rows[rows.dataset == "test"], rows[rows.dataset == "tonight"]
    error = test.action - test.label
    assert got("profit_shifted") == pytest.approx(-np.maximum(error, -4 * error).sum())
    assert got("profit_shifted") == pytest.approx(-test.loss.sum())
    assert (tonight.action - tonight.score).to_numpy() == pytest.approx(got("cheapest_shift"))


def test_rows_without_labels_get_an_action_and_no_loss():
    tonight = table(2, 100).assign(label=np.nan)
    models = {"m": {"predictions": "score"}, "old": {"predictions": "score", "threshold": 0.9}}
    data = {"dev": table(1), "test": table(), "tonight": tonight}
    got = audit(data, headline="test", models=models, champion="old", id="id", **MONEY)
    rows = got.report.rows
    assert rows.dataset.value_counts().to_dict() == {"test": 800, "tonight": 100}
    new = rows[rows.dataset == "tonight"].reset_index(drop=True)
    assert new.id.tolist() == tonight.id.astype(str).tolist()
    assert (new.action == "act").equals(tonight.score >= got.verdict.threshold)
    assert (new.champion_action == "act").equals(tonight.score >= 0.9)
    assert new[["label", "loss"]].isna().all(axis=None)


@pytest.mark.parametrize("split", [{"train": 0.5, "dev": 0.2, "test": 0.3}, {"folds": 3}])
def test_no_unlabelled_row_is_lost_to_a_split(split):
    frame = table().assign(label=lambda rows: rows.label.mask(rows.index % 5 == 0))
    models = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}
    rows = audit(frame, split, models=models, features=["score"], **MONEY).report.rows
    assert rows.row.tolist() == list(range(1, 801))
    assert rows.action.notna().all()


def test_rows_that_are_not_measured_keep_their_lines():
    frame = table().assign(w=lambda rows: (rows.index != 3) * 1, score=lambda rows: rows.score.mask(rows.index == 5))
    rows = audit(frame, weight="w", missing_predictions="drop", **MONEY).report.rows
    assert (len(rows), rows.row[rows.action.isna()].tolist()) == (800, [4, 6])


def test_a_tie_at_the_end_of_the_budget_is_dealt_by_the_seed():
    frame = table().assign(score=lambda rows: rows.score.round(1))

    def acted(seed):
        return audit(frame, budget={"actions": 60}, seed=seed, **MONEY).report.rows.action == "act"

    first, again, other = acted(0), acted(0), acted(1)
    assert (first.sum(), other.sum(), first.equals(again), first.equals(other)) == (60, 60, True, False)
    assert frame.score[first].min() == frame.score[~first].max()


def test_with_nothing_to_set_a_threshold_there_are_scores_and_no_actions():
    rows = audit(table()).report.rows
    assert (rows.score.notna().all(), rows.action.isna().all()) == (True, True)
    assert (audit(table(), budget={"actions": 70}).report.rows.action == "act").sum() == 70


def test_text_stays_text_in_a_spreadsheet():
    ids = ["=1+1", "@SUM(A1)", "+49", "-2+3", 'a,"b"', "x\ry", "007", "-5"]
    frame = pd.DataFrame({"id": ids, "label": ["=yes", "-1"] * 4, "score": [0.9, 0.1] * 4})
    folder = audit(frame, id="id", positive="=yes", threshold=0.5).report.save("out", formats=[], rows=True)
    with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+49", "'-2+3", *ids[4:]]
    assert [row["label"] for row in rows[:2]] == ["'=yes", "-1"]
    assert ",".join(rows[0]) == "dataset,row,id,label,score,action,champion_action,loss,segment,label_doubt"


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.long)])
def test_no_row_reaches_a_site(jobs, no_charts):
    data = table().assign(id=lambda rows: "secret" + rows.id.astype(str)).to_csv(index=False)
    spec = write(SMALL_SPEC + "id: id\ncosts: {fp: 1, fn: 5}\n", data)
    Path("other.yaml").write_bytes(Path(spec).read_bytes())
    options = ["--site", "site", "--rows", "--handoff", "--format", "html", "--jobs", jobs]
    assert cli("run", spec, "other.yaml", *options).exit_code == 0
    assert b"secret799" in Path("reports/other/rows.csv").read_bytes()
    assert Path("reports/other/handoff/audit.yaml").exists()
    published = [path for path in Path("site").rglob("*") if path.is_file()]
    assert not [path for path in published if "handoff" in path.parts or b"secret" in path.read_bytes()]
    inside = cli("run", spec, *options, "--out", "site/latest")
    assert (inside.exit_code, Path("site/latest").exists()) == (2, False)


def test_an_earlier_runs_rows_never_pass_for_tonights(no_charts):
    spec = write(SMALL_SPEC + "threshold: 0.5\n")
    rows = Path("reports/audit/rows.csv")
    for later in (["--format", "html"], ["--format", "html", "--rows"]):
        write(SMALL_SPEC + "threshold: 0.5\n")
        cli("run", spec, "--format", "html", "--rows")
        assert rows.exists()
        if "--rows" in later:
            Path("data.csv").unlink()
        cli("run", spec, *later)
        assert not rows.exists()


def test_a_training_row_without_a_label_that_cannot_be_scored_costs_only_its_action():
    frame = table().assign(set=["train", "test"] * 400)
    model = LogisticRegression().fit(frame[["score"]], frame.label)
    frame.loc[0, ["label", "score"]] = np.nan
    spec = {"target": "label", "datasets": {"all": {"split": {"column": "set"}}}, "threshold": 0.3}
    report = reportgen.run(spec, datasets={"all": frame}, models={"m": model}, jobs=1)
    assert report.passed
    assert report.rows.row[report.rows.action.isna()].tolist() == [1]
