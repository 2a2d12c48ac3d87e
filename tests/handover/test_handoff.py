"""The handed-over spec gives the verdict's figures again, and its models need no reportgen."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import Audit, audit, cli, scored
from ruamel.yaml import YAML
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sparing import only_sections, rough_bands

import reportgen
from reportgen.models.saved.loading import holds_code

TREE = {"estimator": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 4, "min_samples_leaf": 30}}
BOOSTING = {"estimator": "sklearn.ensemble.GradientBoostingClassifier", "params": {"n_estimators": 25, "max_depth": 2}}
FEATURES = {"include": ["x", "z", "Plan Name", "code", "flag", "zip"], "categorical": ["code", "zip"]}
COSTS = {"fp": 4, "fn": 10}
SPLIT = {"train": 0.4, "dev": 0.3, "test": 0.3}
COLUMN = {"m": {"predictions": "p"}}


def table(rows=1500):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, rows))
    plan = rng.choice(["basic", "Pro", "=team", None], rows)
    code = rng.choice([9, 10, 415], rows)
    signal = 1.5 * x + 2 * np.abs(z) + (plan == "Pro") - (code == 10) - 2.5
    columns = {"x": x, "z": np.where(rng.random(rows) < 0.05, np.nan, z), "plan name": plan, "code": code}
    return pd.DataFrame(columns).assign(
        flag=x > 1,
        zip=rng.integers(1, 140, rows),
        day=rng.choice(pd.date_range("2026-01-01", periods=10), rows),
        p=expit(signal),
        odds=signal,
        label=np.where(rng.random(rows) < expit(signal), "bad", "good"),
        kind=np.array(["low", "mid", "high"])[np.digitize(signal + rng.normal(size=rows), [-1.5, 0])],
        size=signal + rng.normal(size=rows),
    )


@cache
def table_as_csv():
    return table().to_csv(index=False).encode()


def audited_and_saved(split=SPLIT, **keys):
    Path("project/data").mkdir(parents=True, exist_ok=True)
    Path("project/data/all.csv").write_bytes(table_as_csv())
    spec = {"target": "label", "datasets": {"all": {"path": "data/all.csv", "split": split}}} | keys
    spec |= {} if "task" in keys else {"positive": "bad"}
    YAML().dump(spec, Path("project/audit.yaml"))
    first = Audit(reportgen.run("project/audit.yaml", jobs=1))
    first.report.save("out/deep", formats=[], handoff=True)
    return first


def handed_over(split=SPLIT, **keys):
    """The audit, and that of its hand-off, which is run from another folder."""
    first = audited_and_saved(split, **keys)
    return first, Audit(reportgen.run("out/deep/audit/handoff/audit.yaml", jobs=1))


def written():
    return YAML(typ="safe").load(Path("out/deep/audit/handoff/audit.yaml"))


def assert_same_decision(first, again):
    assert (again.verdict.outcome, again.report.passed) == ("champion_stays", True)
    assert (again.verdict.threshold, again.verdict.cut) == (first.verdict.threshold, first.verdict.cut)
    metric = first.results.setting.decide_by
    assert again(metric, again.verdict.model) == pytest.approx(first(metric, first.verdict.model))
    if first.results.setting.review:
        assert again.row("gain_from_review").value == pytest.approx(first.row("gain_from_review").value)
    columns = ["row", "score", "action", "loss"]
    pd.testing.assert_frame_equal(again.report.rows[columns], first.report.rows[columns])


BINARY = {
    "a column": {"models": COLUMN},
    "a budget": {"models": COLUMN, "budget": {"share": 0.1}},
    "no costs": {"models": COLUMN, "costs": None},
    "a requirement": {"models": COLUMN, "require": {"recall": "90%"}},
    "a requirement and no costs": {"models": COLUMN, "costs": None, "require": {"false_positive_rate": 0.1}},
    "review": {"models": COLUMN, "review": {"cost": 1, "error_rate": 0.05}},
    "review that never pays": {"models": COLUMN, "review": {"cost": 50}},
    "review of all that is doubtful": {"models": COLUMN, "review": {"cost": 0.001, "capacity": {"share": 0.995}}},
    "review of raw scores": {
        "models": {"m": {"predictions": "odds"}},
        "review": {"cost": 0.01, "capacity": {"actions": 60}},
    },
    "review by expected gain": {
        "models": {"m": {"predictions": "p", "rank_by": "expected_gain"}},
        "review": {"cost": 1},
    },
    "both, by day": {
        "models": COLUMN,
        "time": "day",
        "require": {"recall": 0.9},
        "review": {"cost": 1, "capacity": {"actions": 25, "per": "day"}},
    },
    "review of tied scores": {
        "models": {"m": TREE},
        "features": ["z", "x"],
        "champion": "m",
        "review": {"cost": 1, "capacity": {"share": 0.2}},
    },
    "fitted": {"models": {"m": BOOSTING, "tree / 2": TREE}, "features": FEATURES, "champion": "m"},
    "selected and balanced": {
        "models": {"m": BOOSTING | {"select": {"method": "k_best", "k": 3}, "balance": "upsample"}},
        "features": FEATURES,
        "champion": "m",
    },
    "the baseline": {"models": {"m": {"predictions": "zip"}}, "features": FEATURES},
    "doing nothing": {"models": {"m": {"predictions": "zip"}}, "costs": {"fp": 100, "fn": 1}},
}


@pytest.mark.parametrize("case", BINARY)
def test_a_binary_decision(case):
    first, again = handed_over(**{"costs": COSTS} | BINARY[case])
    assert_same_decision(first, again)
    if first.verdict.threshold is not None:
        assert written()["models"][again.verdict.model]["threshold"] == first.verdict.threshold
    assert not [model for model in written()["models"].values() if "estimator" in model]


@rough_bands()
def test_a_regression_with_its_shift():
    models = {"m": BOOSTING | {"estimator": "sklearn.ensemble.GradientBoostingRegressor"}}
    costs = {"over": 1, "under": 5}
    first, again = handed_over(task="regression", target="size", models=models, features=FEATURES, costs=costs)
    assert_same_decision(first, again)
    assert written()["models"][again.verdict.model]["shift"] == first("cheapest_shift", first.verdict.model)


def test_multiclass():
    costs = [{"cost": 1}, {"actual": "high", "cost": 3}]
    models = {"m": BOOSTING | {"balance": "class_weight"}}
    keys = {"target": "kind", "models": models, "features": FEATURES, "costs": costs, "champion": "m"}
    assert_same_decision(*handed_over(task="multiclass", **keys))


@only_sections()
def test_a_saved_model_gives_its_scores_where_reportgen_cannot_be_imported():
    first = audited_and_saved(costs=COSTS, **BINARY["fitted"])
    script = (
        "import sys; sys.modules['reportgen'] = None; import joblib, json, pandas\n"
        "model = joblib.load('out/deep/audit/handoff/m.joblib')\n"
        "print(json.dumps(model.predict_proba(pandas.read_csv('project/data/all.csv'))[:, 1].tolist()))"
    )
    scores = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    rows = first.report.rows
    assert np.array(scores)[rows.row - 1] == pytest.approx(rows.score.to_numpy(), abs=1e-9)


def test_with_folds_the_spec_never_scores_a_model_on_its_own_training_rows():
    keys = {"models": {"m": TREE}, "features": ["x", "z"], "costs": COSTS, "champion": "m"}
    first, again = handed_over({"folds": 3}, **keys)
    assert again("roc_auc") == first("roc_auc")
    assert joblib.load("out/deep/audit/handoff/m.joblib").predict_proba(table()).shape == (1500, 2)


def test_gates_that_a_rival_or_the_champion_fails_leave_the_exit_status_at_0(no_charts):
    gates = [{"metric": "roc_auc", "min": 0.7}, {"metric": "rows", "min": 10**6}]
    first, again = handed_over(models=COLUMN | {"weak": {"predictions": "zip"}}, costs=COSTS, gates=gates)
    assert not first.report.passed
    assert [gate.rule.metric for gate in again.results.gates] == ["roc_auc", "rows", "gain_per_case", "psi"]
    assert cli("run", "out/deep/audit/handoff/audit.yaml", "--out", "out/deep", "--format", "html").exit_code == 0
    assert Path("out/deep/audit/handoff/audit.yaml").exists()


def test_paths_modules_and_dates_work_from_where_it_lies(no_charts):
    Path("project").mkdir()
    Path("project/ours.py").write_text("def size(truth, predicted):\n    return predicted.mean()\n", encoding="utf-8")
    frame = table().assign(id=range(1500))
    frame.drop(columns="p").to_csv("project/2026-03-01.csv", index=False)
    frame[["id", "p"]].to_csv("project/scores.csv", index=False)
    Path("project/audit.yaml").write_text(
        "title: '010'\ntarget: label\npositive: bad\nid: id\ndatasets: {test: '{date}.csv'}\nthreshold: 0.30\n"
        "models: {no: {predictions: p, path: scores.csv}}\nmetrics: {size: ours.size}\n",
        encoding="utf-8",
    )
    options = ["--date", "2026-03-01", "--format", "html"]
    assert cli("run", "project/audit.yaml", "--handoff", *options).exit_code == 0
    assert cli("run", "reports/audit/handoff/audit.yaml", "--out", "again", *options).exit_code == 0
    first, again = (pd.read_csv(f"{folder}/audit/metrics.csv") for folder in ("reports", "again"))
    pd.testing.assert_frame_equal(first, again)
    assert "**Threshold:** score ≥ 0.3" in Path("reports/audit/summary.md").read_text("utf-8")


def test_frames_and_models_from_python_get_files():
    frame = table()
    model = LogisticRegression().fit(frame[["x", "odds"]], frame.label)
    spec = {"target": "label", "positive": "bad", "costs": COSTS}
    first = Audit(reportgen.run(spec, datasets={"dev": frame[:700], "test": frame[700:]}, models={"m": model}, jobs=1))
    folder = first.report.save("out", formats=[], handoff=True)
    assert_same_decision(first, Audit(reportgen.run(folder / "handoff/audit.yaml", jobs=1)))


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_only_a_function_counts_as_code(protocol):
    model = LogisticRegression().fit(pd.DataFrame({"ZipCodeType": [0, 1], "CodeTypes": [1, 0]}), [0, 1])
    assert not holds_code(cloudpickle.dumps(model, protocol))
    assert holds_code(cloudpickle.dumps((model, lambda: 1), protocol))


@pytest.mark.usefixtures("no_charts")
def test_a_verdict_that_must_not_be_acted_on_is_not_handed_over():
    rows = scored(500)
    got = audit(rows.assign(score=1 - rows.score), costs=COSTS)
    assert got.verdict.outcome == "in_doubt"
    assert not (got.report.save("reports", ["html"], handoff=True) / "handoff").exists()
    assert got.report.rows.action.isna().all()


@pytest.mark.usefixtures("no_charts")
def test_a_verdict_that_may_stand_is_handed_over():
    rows = scored(500).assign(tell=lambda rows: rows.label)
    got = audit({"train": rows[:250], "test": rows[250:]}, models={"m": TREE}, features=["tell"], costs=COSTS)
    assert got.verdict.outcome == "in_doubt"
    assert (got.report.save("reports", ["html"], handoff=True) / "handoff/audit.yaml").exists()
    assert got.report.rows.action.notna().all()
