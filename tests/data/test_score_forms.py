"""Scores that are not one probability a cell: confidences, lists, records and bands."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, audit, refusal, scored
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from reportgen.data.score_cells import parse_cell

pytestmark = pytest.mark.quick

ROWS = scored(80, prevalence=0.4)
P, Y = ROWS["score"].to_numpy(), ROWS["label"].to_numpy()


def confidences(threshold=0.5):
    answer = threshold <= P
    return pd.DataFrame({"id": range(80), "label": Y, "predicted": answer * 1, "score": np.where(answer, P, 1 - P)})


def model(**keys):
    return {"m": {"predictions": "score"} | keys}


@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_a_confidence_needs_of_and_is_refused_without_it(threshold):
    got = audit(confidences(threshold), models=model(of="predicted"))
    assert got("brier") == pytest.approx(brier_score_loss(Y, P))
    assert got.finding("confidence_scores") == ""
    assert "of: predicted" in refusal(confidences(threshold))


def test_a_confidence_is_warned_of_without_its_answers_and_a_probability_is_not():
    assert "none is below 0.5" in audit(confidences().drop(columns="predicted")).finding("confidence_scores")
    assert audit(confidences().assign(score=P)).finding("confidence_scores") == ""


def test_a_file_of_predictions_may_hold_confidences_and_lists():
    theirs = confidences().drop(columns="label").assign(both=list(np.c_[1 - P, P]))
    theirs[::-1].to_parquet("theirs.parquet")
    models = model(of="predicted", path="theirs.parquet")
    models["lists"] = {"predictions": "both", "path": "theirs.parquet"}
    got = audit({"id": range(80), "label": Y}, id="id", models=models)
    assert [got("roc_auc"), got("roc_auc", "lists")] == pytest.approx([roc_auc_score(Y, P)] * 2)
    models["misread"] = {"predictions": "score", "path": "theirs.parquet"}
    assert "scores of misread look like the confidence" in refusal(
        {"id": range(80), "label": Y}, id="id", models=models
    )


def test_a_file_of_predictions_with_no_header_takes_columns():
    pd.DataFrame({"id": range(80), "score": P}).to_csv("theirs.csv", header=False, index=False)
    got = audit({"id": range(80), "label": Y}, id="id", models=model(path="theirs.csv", columns=["id", "score"]))
    assert got("roc_auc") == pytest.approx(roc_auc_score(Y, P))
    assert "describes a file of predictions" in refusal(ROWS, models=model(columns=["id", "score"]))


@pytest.mark.parametrize(
    "cell",
    [
        [0.0, 0.25, 0.75],
        np.array([0, 0.25, 0.75], dtype=np.float32),
        {"type": 0, "size": 3, "indices": np.array([1, 2]), "values": np.array([0.25, 0.75])},
        '{"type": 0, "size": 3, "indices": [1, 2], "values": [0.25, 0.75]}',
        "{'type': 1, 'size': None, 'indices': None, 'values': array([0.  , 0.25, 0.75])}",
        "[0.   0.25 0.75]",
        "0.0,0.25,7.5e-1",
        "{0,0.25,0.75}",
        "[[0, 0.25, 0.75]]",
        "[np.float64(0.0), np.float64(0.25), np.float64(0.75)]",
        "(3,[1,2],[0.25,0.75])",
        "DenseVector([0.0, 0.25, 0.75])",
        "SparseVector(3, {1: 0.25, 2: 0.75})",
    ],
)
def test_the_ways_to_write_a_list(cell):
    assert parse_cell(cell) == [0, 0.25, 0.75]


def test_classes_gives_the_order_of_a_list():
    data = {"label": np.where(Y, "bad", "good"), "score": [f"{p} {1 - p}" for p in P]}
    assert "in order, in `classes`" in refusal(data, positive="bad")
    got = audit(data, positive="bad", models=model(classes=["bad", "good"]))
    assert got("brier") == pytest.approx(brier_score_loss(Y, P))


def test_a_list_that_does_not_sum_to_one_needs_kind_logit():
    data = {"label": Y, "score": list(np.c_[np.full(80, 2), logit(P) + 2])}
    assert "set `kind: logit`" in refusal(data)
    assert audit(data, models=model(kind="logit"))("brier") == pytest.approx(brier_score_loss(Y, P))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[0.2, 0.3, 0.5]", "holds a list of 3, and earlier rows hold a list of 2"),
        ("[0.2, oops]", "is not a list of scores"),
        ("[0.2, 0.3]", "sum to 0.5, not 1"),
        ("[0.2, null]", "missing in 1 of 80 rows"),
        ("", "missing in 1 of 80 rows"),
    ],
)
def test_a_bad_list_is_refused_at_its_line(cell, message):
    cells = [json.dumps([1 - p, p]) for p in P]
    cells[5] = cell
    text = refusal(pd.DataFrame({"label": Y, "score": cells}).to_csv(index=False))
    assert "data.csv:7" in text
    assert message in text


def test_a_list_in_another_order_is_warned_of():
    labels = np.arange(60) % 3
    data = {"label": labels, "score": list(np.eye(3)[(labels + 1) % 3] * 0.7 + 0.1)}
    assert "own order, in its `classes`" in audit(data, task="multiclass").finding("class_order")
    got = audit(data, task="multiclass", models=model(classes=[2, 0, 1]))
    assert (got("accuracy"), got.finding("class_order")) == (1, "")


def test_classes_that_are_spelt_like_lists_stay_classes():
    labels = ["[0,1]", "[2,3]", "[4,5]"] * 4
    assert audit({"label": labels, "score": labels}, task="multiclass")("accuracy") == 1


def test_a_crossed_or_infinite_band_is_counted_and_warned_of():
    rows = pd.DataFrame({"label": np.arange(10.0), "score": np.arange(10.0) + 0.5})
    rows = rows.assign(low=rows["score"] - 1, high=rows["score"] + 1)
    rows.loc[0, ["low", "high"]] = 1, -1
    rows.loc[1, "high"] = np.inf
    got = audit(rows, task="regression", models=model(lower="low", upper="high"))
    assert (got("interval_coverage"), got("interval_width")) == (0.9, 2)
    assert "In 1 of 10 rows" in got.finding("crossed_band")
    assert "In 1 of 10 rows" in got.finding("infinite_band")
    assert "swap `lower` and `upper`" in refusal(rows, task="regression", models=model(lower="high", upper="low"))


def test_the_false_positive_rate_can_decide():
    got = audit(EIGHT_ROWS, decide_by="false_positive_rate")
    assert (got("false_positive_rate"), got.verdict.model) == (0.25, "all_negative")


def test_an_own_metric_named_like_a_budget_can_decide(monkeypatch):
    # Each draw calls the function, and no interval is read here.
    monkeypatch.setattr("reportgen.measure.own_metrics.DRAWS", 20)
    metrics = {"error_budget": {"function": "sklearn.metrics.roc_auc_score"}}
    got = audit(ROWS, metrics=metrics, decide_by="error_budget")
    assert (got("error_budget"), got.verdict.model) == (pytest.approx(roc_auc_score(Y, P)), "m")


@pytest.mark.parametrize("classes", [[1, 2, 3], [2, 0, 1]])
def test_classes_says_what_a_number_means_even_where_the_labels_are_numbers_too(classes):
    answers = np.arange(60) % 3
    rows = {"label": np.array(classes)[answers], "answer": answers, "list": list(np.eye(3)[answers])}
    models = {"m": {"predictions": "answer", "classes": classes}, "l": {"predictions": "list", "classes": classes}}
    got = audit(rows, task="multiclass", models=models)
    assert (got("accuracy"), got("accuracy", "l")) == (1, 1)


def test_a_lone_record_that_doubts_its_own_class_is_not_taken_for_a_confidence():
    cells = [{"label": int(score > 0.5), "probability": score} for score in (0.2, 0.9, 0.3, 0.6)]
    assert "may be for the positive class" in refusal({"label": [0, 1, 0, 1], "score": cells})


def test_confidences_in_per_cent_are_refused():
    score = np.linspace(0.01, 0.99, 200)
    label = np.random.default_rng(0).random(200) < score
    rows = {"label": label, "predicted": (score > 0.5) * 1, "score": 100 * np.maximum(score, 1 - score)}
    assert "of: predicted" in refusal(rows)
