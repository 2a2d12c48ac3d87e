"""Page one leads with a result that is too good or too bad to take as it stands, and with no other."""

import joblib
import numpy as np
import pandas as pd
import pytest
from fix_files import FILES, table
from helpers import PAYOFFS, audit, night, scored
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

HALVES = {"train": 0.5, "test": 0.5}
NAMES = np.array(["ant", "bee", "cat"])


def with_outcomes(task, rows=400):
    """The columns `paid` and `owed` give the label away together, though neither does alone."""
    rng = np.random.default_rng(0)
    honest, owed = rng.normal(size=(2, rows))
    signal = honest + rng.normal(size=rows)
    number = {"binary": (signal > 0) * 1, "multiclass": np.digitize(signal, [-0.6, 0.6]), "regression": signal}[task]
    paid = number + 3 * owed + rng.normal(0, 0.01, rows)
    return pd.DataFrame({"label": number, "honest": honest, "owed": owed, "paid": paid})


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_perfect_fit_is_a_leak_until_its_cause_is_excluded(task, no_charts):
    estimator = "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"
    models = {"m": {"estimator": "sklearn.linear_model.LinearRegression" if task == "regression" else estimator}}
    got = audit(with_outcomes(task), HALVES, task=task, models=models)
    assert got.check("target_leak").startswith("passed")
    assert (got.verdict.outcome, got.verdict.recommended) == ("in_doubt", None)
    assert got.verdict.headline.startswith("Look for a leak before you use")
    assert len(got.results.next_steps) == 1
    assert "Check this first" in got.page.text
    assert got.page.text.count("perfect or nearly so") == 1

    mended = audit(with_outcomes(task), HALVES, task=task, models=models, features={"exclude": ["paid"]})
    assert mended.verdict.headline.startswith("Use ")
    assert not mended.finding("too_good")


def test_a_baseline_that_wins_by_a_leak_does_not_replace_the_model_in_use():
    frame = with_outcomes("binary").assign(after=lambda each: each.label)
    got = audit(frame, HALVES, models={"m": {"predictions": "honest"}}, champion="m", features=["after", "owed"])
    assert got.verdict.headline.startswith("Look for a leak before you use plain logistic regression")


def test_an_easy_task_is_no_leak():
    frame = load_breast_cancer(as_frame=True).frame.rename(columns={"target": "label"})
    got = audit(frame, {"folds": 5}, models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}})
    assert got("roc_auc") > 0.99
    assert not got.finding("too_good")


def reversed_scores(auc):
    return scored(1000, auc=auc).assign(score=lambda each: 1 - each.score)


@pytest.mark.parametrize("keys", [{}, PAYOFFS, {"champion": "m"}])
@pytest.mark.parametrize("auc", [0.96, 0.75])
def test_reversed_scores_lead_page_one(auc, keys):
    got = audit(reversed_scores(auc), **keys)
    assert got.verdict.headline.startswith("Check the direction of the scores of m")
    assert "`direction: lower`" in got.verdict.text[0]
    assert "no model" not in str(got.report).lower()


def test_a_suspicion_leads_on_every_night():
    first = night(reversed_scores(0.9), 0)
    second = night(reversed_scores(0.9), 1, [first.results])
    assert "Check the direction" in str(second.report)


@pytest.mark.parametrize(("auc", "leads"), [(0.95, True), (0.7, False)])
def test_a_reversed_rival_leads_only_if_it_could_win(auc, leads):
    frame = scored(1000, auc=0.85).assign(other=reversed_scores(auc).score)
    got = audit(frame, models={"m": {"predictions": "score"}, "rival": {"predictions": "other"}})
    assert got.finding("reversed_scores")
    assert (got.verdict.outcome == "in_doubt") == leads


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_model_that_knows_nothing_is_not_taken_for_a_misread_one(task, seed):
    rng = np.random.default_rng(seed)
    label, score = {
        "binary": (rng.integers(2, size=200), rng.random(200)),
        "multiclass": rng.integers(8, size=(2, 200)),
        "regression": (rng.normal(size=200), rng.normal(0, 0.1, 200)),
    }[task]
    assert audit({"label": label, "score": score}, task=task).verdict.outcome != "in_doubt"


def test_a_saved_model_with_its_classes_in_another_order():
    rng = np.random.default_rng(0)
    number = rng.integers(3, size=300)
    frame = pd.DataFrame({"x": number + rng.normal(0, 0.5, 300)})
    joblib.dump(LogisticRegression().fit(frame, number), "m.joblib")
    frame["label"] = NAMES[[1, 0, 2]][number]

    def with_classes(*names):
        return audit(frame, task="multiclass", models={"m": {"file": "m.joblib", "trust": True, "classes": names}})

    wrong = with_classes("ant", "bee", "cat")
    assert wrong.verdict.headline.startswith("Check the order of the classes of m")
    assert '"bee" for "ant" and "ant" for "bee"' in wrong.verdict.text[0]
    assert with_classes("bee", "ant", "cat").verdict.headline.startswith("Use m")


@pytest.mark.parametrize(
    ("file", "keys", "fix"),
    [
        ("words.txt", {"target": "word", "positive": "churn"}, {"classes": ["churn", "stay"]}),
        ("poisson.txt", {"target": "count", "task": "regression"}, {"offset": {"log": "exposure"}}),
    ],
)
def test_a_misread_booster_leads_page_one_with_the_key_that_makes_it_win(file, keys, fix):
    FILES[file](file)
    got = audit(table(), models={"m": {"file": file}}, **keys)
    assert got.verdict.outcome == "in_doubt"
    assert f"`{next(iter(fix))}" in got.verdict.text[0]
    mended = audit(table(), models={"m": {"file": file} | fix}, **keys)
    assert (mended.verdict.model, mended.verdict.outcome) == ("m", "clear")


def test_predictions_on_another_scale_lead_page_one_unless_they_are_a_quantile():
    rng = np.random.default_rng(0)
    mean = np.exp(rng.normal(3, 0.5, 500))
    frame = pd.DataFrame({"label": rng.poisson(mean), "score": np.log(mean), "high": mean + 30})
    got = audit(frame, task="regression")
    assert got.verdict.headline == "Check what m predicts: it may not be on the scale of label."
    assert "too low by" in got.verdict.text[0]
    centred = frame - frame.mean()
    assert audit(centred.assign(score=100 * centred.score), task="regression").verdict.outcome == "in_doubt"
    upper = audit(frame, task="regression", models={"m": {"predictions": "high", "quantile": 0.5}})
    assert upper("r2") < -1
    assert not upper.finding("wrong_scale")
