"""Rows whose labels have not arrived."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import PAYOFFS, audit, night, refusal, scored
from sklearn.linear_model import LogisticRegression

import reportgen

pytestmark = pytest.mark.quick

GATE = [{"metric": "roc_auc", "min": 0.7}]


def test_unlabelled_rows_take_their_share_of_the_budget():
    data = "label,score\n,0.95\n1,0.9\n,0.85\n1,0.8\n0,0.7\n1,0.6\n0,0.4\n0,0.1\n"
    got = audit(data, budget={"actions": 3}, threshold=0.5, **PAYOFFS)
    assert (got("budget_actions", ""), got("unlabelled_rows", ""), got("rows", "")) == (3, 2, 6)
    assert (got("gain_within_budget"), got("threshold_within_budget"), got("gain")) == (10, 0.85, 26)


def test_they_do_so_within_each_day():
    rng = np.random.default_rng(0)
    frame = scored(600).assign(day=rng.choice(pd.date_range("2025-01-01", periods=20), 600))
    frame["label"] = frame.label.mask((rng.random(600) < 0.3) | (frame.day == frame.day.min()))
    got = audit(frame, time="day", budget={"actions": 4, "per": "day"}, threshold=0, **PAYOFFS)
    top = frame.sort_values("score").groupby("day").tail(4)
    assert got("gain_within_budget") == pytest.approx(10 * (top.label == 1).sum() - 4 * (top.label == 0).sum())


def test_young_rows_are_left_out_even_with_a_label():
    frame = scored(1000).assign(day=np.repeat(pd.date_range("2026-01-01", periods=10), 100))
    got = night(frame, 9, time="day", label_delay="3d", gates=GATE)
    assert (got("rows", ""), got("unlabelled_rows", "")) == (700, 300)
    assert got("roc_auc") == audit(frame[:700])("roc_auc")
    assert "300 rows whose labels are not yet due" in got.finding("labels_not_due")
    assert [each.rows for each in got.results.profiles if each.kind == "score"] == [1000]
    assert got.gates[0].startswith("passed")


def test_a_night_without_labels_gives_an_estimate_near_the_truth(unbuilt_charts):
    dev, tonight = scored(20_000, seed=1), scored(20_000, seed=2)
    # Raw scores on a scale of their own, so that only the calibration on dev can give probabilities.
    dev, tonight = (each.assign(score=100 * each.score**2) for each in (dev, tonight))
    keys = {"budget": {"share": 0.1}, "label_delay": "30d", "gates": GATE, **PAYOFFS}
    truth, got = (
        audit({"dev": dev, "test": tonight}, **keys),
        audit({"dev": dev, "test": tonight.drop(columns="label")}, **keys),
    )
    for metric in ("roc_auc", "precision", "recall", "accuracy", "gain", "gain_within_budget"):
        # Both the calibration and tonight's labels are samples of this size.
        assert got(metric, variant="estimate") == pytest.approx(
            truth(metric), abs=3 * np.sqrt(2) * truth.row(metric).se
        )
        assert got.row(metric).value is None
    assert (got.verdict.outcome, got.results.status, got.report.passed) == ("awaiting_labels", "pending", True)
    assert got.gates == ["pending: AUC of m awaits labels that are not yet due, for 20,000 rows."]
    assert "An estimate, not a measurement" in got.verdict.text[0]
    assert "Estimates for test" in got.page.text
    assert got.check("drift").startswith("passed")


@pytest.mark.parametrize("keys", [{}, {"label_delay": "3d", "time": "day"}])
def test_labels_that_are_overdue_fail_the_gate(keys):
    got = night(scored(200).assign(label=np.nan, day="2026-01-01"), 9, gates=GATE, **keys)
    assert got.gates == ["failed: AUC of m is missing: there are no labels."]
    assert got.verdict.headline == "No verdict yet: the labels of 200 rows are missing."
    assert got("precision", variant="estimate") > 0.5


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_fitted_models_score_the_waiting_rows(task):
    train, test = scored(300), scored(100, seed=1)
    estimator = f"sklearn.linear_model.{'Ridge' if task == 'regression' else 'LogisticRegression'}"
    spec = {"task": task, "target": "label", "models": {"m": {"estimator": estimator}}, "analyses": "learning_curve"}
    elsewhere = {} if task == "regression" else {"old": LogisticRegression().fit(train[["score"]], train.label)}
    frames = {"train": train, "test": test.assign(label=None)}
    report = reportgen.run(spec, datasets=frames, models=elsewhere, date=datetime.date(2026, 1, 1))
    assert {each.name for each in report._results.profiles if each.kind == "score"} == {"m", *elsewhere}
    assert report.passed
    assert "No verdict yet" in report._html


def test_what_cannot_be_estimated_is_not():
    got = audit(scored(200).assign(label=None, score=lambda each: each.score * 9))
    assert "Add a labelled dev set" in got.skipped("estimate")
    assert "estimate" not in set(got.report.metrics.variant)
    assert "has no labelled rows" in refusal({"train": scored(50).assign(label=None), "test": scored(50)})


@pytest.mark.parametrize(
    ("change", "gate"),
    [
        ({"label": np.nan}, GATE[0]),
        ({"label": 0}, GATE[0]),
        ({"score": 0.0}, {"metric": "precision", "min": 0.1}),
        ({}, GATE[0] | {"slice": "region=nroth"}),
    ],
    ids=["dead feed", "no positives", "acts on nobody", "mistyped slice"],
)
def test_young_rows_excuse_no_other_fault(change, gate):
    frame = scored(1000).assign(day=np.repeat(pd.date_range("2026-01-01", periods=10), 100), region="north", **change)
    assert night(frame, 9, time="day", label_delay="3d", gates=[gate]).gates[0].startswith("failed")


def test_labelled_and_waiting_rows_spend_one_budget():
    frame = scored(1000).sort_values("score").assign(day=np.repeat(pd.date_range("2026-01-01", periods=10), 100))
    keys = {"time": "day", "label_delay": "1d", "budget": {"actions": 150}, "threshold": 0, **PAYOFFS}
    got = night(frame, 9, **keys)
    assert (900 * got("share_within_budget"), got("share_within_budget", variant="estimate")) == pytest.approx((50, 1))
    assert "100 more have no label yet, and take their part of the budget." in got.line("Based on")
    assert night(frame, 10, [got.results], **keys).check("same_data").startswith("passed")
