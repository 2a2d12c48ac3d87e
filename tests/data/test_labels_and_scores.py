"""Labels, scores and weights that tend to give a believable wrong number."""

import numpy as np
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, audit, refusal, strict_json
from scipy.special import logit

from reportgen.results.judged import FORMAT

pytestmark = pytest.mark.quick

SCORES = [0.9, 0.8, 0.7, 0.6, 0.4, 0.3, 0.2, 0.1]


def labelled(labels):
    return "label,score\n" + "".join(
        f"{label},{score}\n" for label, score in zip(labels.split("|"), SCORES, strict=True)
    )


CHURN = labelled("churn|churn|stay|churn|stay|churn|stay|stay")


@pytest.mark.parametrize(
    ("labels", "positive", "shown"),
    [
        ("1|1.0|0|1|0.0|1|0|0", None, "1"),
        ("True|True|False|TRUE|False|True.|false|False", True, "True"),
        ("yes|yes|no|Yes |no|yes|NO|no", "yes", "yes"),
        ("101|101|basic|101|basic|101|basic|basic", 101, "101"),
        ("010|010|10|010|10|010|10|10", "010", "010"),
        ("0|0|1|0|1|0|1|1", 0, "0"),
    ],
)
def test_one_label_in_several_spellings(labels, positive, shown):
    got = audit(labelled(labels), positive=positive)
    assert (got.cells(), got("accuracy"), got("roc_auc")) == ((3, 1, 1, 3), 0.75, 0.8125)
    assert got.results.setting.classes[1] == shown


def test_a_positive_class_that_is_not_there():
    message = refusal(EIGHT_ROWS, positive="churn")
    assert 'positive class "churn" is not in column "label"; found 0 (4 rows), 1 (4 rows)' in message


def test_the_positive_class_is_never_guessed():
    message = refusal(CHURN)
    assert 'labels are "churn" and "stay"' in message
    assert 'set "positive" to one of them' in message


def test_scores_are_never_flipped(no_charts):
    right, wrong = audit(CHURN, positive="churn"), audit(CHURN, positive="stay")
    assert (right("roc_auc"), wrong("roc_auc")) == (0.8125, 0.1875)
    assert not right.finding("reversed_scores")
    assert 'If a low score means "stay", set `direction: lower` for m' in str(wrong.report)
    assert "label = churn" in right.page.text


def test_a_third_class_is_refused_where_it_occurs():
    message = refusal(EIGHT_ROWS + "9,unsure,0.5\n")
    assert "data.csv:10" in message
    assert "0 (4 rows), 1 (4 rows), unsure (1 row)" in message


@pytest.mark.parametrize(
    ("rows", "cells", "expected"),
    [
        ("1,.9 0,.6 1,.4 0,.2 0,.3 0,.1 1,.8 1,.3", (2, 1, 2, 3), (0.84375, 2 / 3, 0.5, 0.625, 0.175)),
        ("1,.9 0,.6 1,.4 0,.2", (1, 1, 1, 1), (0.75, 0.5, 0.5, 0.5, 0.1925)),
        ("0,.3 0,.1", (0, 0, 0, 2), ("no positive rows", "no row is acted on", "no positive rows", 1, 0.05)),
        ("1,.8 1,.3", (1, 0, 1, 0), ("no negative rows", 1, 0.5, 0.5, 0.265)),
    ],
)
def test_undefined_metrics_give_their_reason(rows, cells, expected, no_charts):
    got = audit("label,score\n" + rows.replace(" ", "\n"), threshold=0.5, **PAYOFFS)
    assert got.cells() == cells
    folder = got.report.save("out", formats=["html"])
    assert strict_json(folder / "results.json")["format"] == FORMAT
    for metric, value in zip(("roc_auc", "precision", "recall", "accuracy", "brier"), expected, strict=True):
        if isinstance(value, str):
            assert (got.row(metric).value, got.row(metric).note) == (None, value)
            assert value in got.page.text
        else:
            assert got(metric) == pytest.approx(value)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_tied_scores_move_together(order):
    data = {"label": [1, 1, 1, 0, 0, 0][order], "score": [0.9, 0.5, 0.5, 0.5, 0.5, 0.1][order]}
    got = audit(data, threshold=0.5, budget={"actions": 3}, **PAYOFFS)
    assert (got("roc_auc"), got("average_precision")) == pytest.approx((7 / 9, 11 / 15))
    assert len(got.curve("roc")[0]) == 4
    assert got("profit_within_budget") == got("profit_at_budget") == 16
    assert got("precision_within_budget") == pytest.approx(2 / 3)
    assert "A tie was split" in got.answer("budget")
    assert "plain threshold within it, in hindsight, is 0.9: profit 10" in got.answer("budget")


def test_equal_scores_are_a_coin_toss():
    got = audit({"label": [1, 1, 1, 0, 0, 0], "score": [0.5] * 6})
    assert (got("roc_auc"), got("average_precision")) == (0.5, 0.5)


TWO_MODELS = {"id": "id", "models": {name: {"predictions": f"score_{name}"} for name in "ab"}}


def with_a_gap(gap):
    return f"id,label,score_a,score_b\n1,1,.9,.9\n2,1,.8,.7\n3,1,.2,{gap}\n4,0,.6,.8\n5,0,.3,.3\n6,0,.1,.1\n"


@pytest.mark.parametrize("gap", ["", "nan", "inf", "-inf", "NA"])
def test_a_missing_score_is_refused_or_dropped_for_every_model(gap):
    message = refusal(with_a_gap(gap), **TWO_MODELS)
    assert 'data.csv:4: column "score_b": "score_b" is missing in 1 of 6 rows (first: id 3)' in message
    got = audit(with_a_gap(gap), missing_predictions="drop", decide_by="roc_auc", **TWO_MODELS)
    assert (got("roc_auc", "a"), got("roc_auc", "b"), got.verdict.model) == (1, pytest.approx(5 / 6), "a")
    assert "compared on the 5 shared rows" in str(got.report)


@pytest.mark.parametrize("gap", ["", "NA", "nan"])
def test_a_missing_label_is_never_a_negative(gap):
    got = audit(EIGHT_ROWS + f"9,{gap},0.95\n")
    assert (got.cells(), got("rows", "")) == ((3, 1, 1, 3), 8)
    assert "1 row with no label" in got.finding("unlabelled_rows")


def weighted(weights):
    rows = zip([0, 1, 0, 1, 0, 1], [0.95, 0.9, 0.7, 0.6, 0.2, 0.1], weights, strict=True)
    return "label,score,w\n" + "".join(f"{label},{score},{weight}\n" for label, score, weight in rows)


def test_weights_enter_every_count():
    got = audit(weighted([0, 1, 3, 2, 4, 1]), weight="w", threshold=0.5, **PAYOFFS)
    assert got.cells() == (3, 3, 1, 4)
    values = [got(metric) for metric in ("roc_auc", "accuracy", "precision", "recall", "profit")]
    assert values == pytest.approx([15 / 28, 7 / 11, 0.5, 0.75, 18])
    assert got.curve("cost_by_probability")[0] == [0.9, 0.7, 0.6, 0.2, 0.1]


@pytest.mark.parametrize(
    ("weights", "place", "cause"),
    [
        ([1, 1, -3, 1, -1, 1], 4, "is negative"),
        ([1, "", 1, 1, 1, 1], 3, "is missing"),
        ([0] * 6, 2, "every weight is 0"),
    ],
)
def test_bad_weights_are_refused(weights, place, cause):
    message = refusal(weighted(weights), weight="w")
    assert f'data.csv:{place}: column "w"' in message
    assert cause in message


RAW = "label,score\n1,2.0\n1,-0.5\n0,0.5\n0,-3.0\n"


def test_raw_scores_are_not_taken_for_probabilities(no_charts):
    got = audit(RAW, threshold="tuned")
    assert got("roc_auc") == 0.75
    assert got.curve("roc") == ([0, 0, 0.5, 0.5, 1], [0, 0.5, 0.5, 1, 1])
    assert got.curve("profit")[1] == [0, 1, 0, 1, 0]
    for metric in ("brier", "log_loss"):
        assert (got.row(metric).value, got.row(metric).note) == (None, "not computed: scores are not probabilities")
    assert (got.results.model("m").threshold_rule, got("threshold")) == ("cross_fitted", 2)
    for phrase in ("read as raw scores", "cross-fitted", "Calibration. Not computed: scores are not probabilities"):
        assert phrase in got.page.text


def test_declared_probabilities_must_be_in_range():
    message = refusal(RAW, models={"m": {"predictions": "score", "kind": "probability"}})
    assert "3 of 4 scores are outside [0, 1] (min -3.0, max 2.0)" in message
    assert "not probabilities" in refusal(RAW, threshold="bayes")
    assert "outside [0, 1]" in refusal(EIGHT_ROWS, threshold=30)


def test_a_certain_mistake_states_its_clipping(no_charts):
    got = audit({"label": [1, 0], "score": [0.0, 0.5]})
    assert got("log_loss") == pytest.approx(-(np.log(1e-15) + np.log(0.5)) / 2)
    assert "1 of 2 rows give the true class probability 0, clipped at 1e-15" in got.page.text


@pytest.mark.parametrize(
    ("turn", "options"),
    [
        (logit, {"kind": "logit"}),
        (lambda p: 1 - p, {"direction": "lower"}),
        (lambda p: -logit(p), {"kind": "logit", "direction": "lower"}),
    ],
)
def test_logits_and_reversed_scores_give_the_same_audit(turn, options):
    data = {"label": [1, 1, 0, 1, 0, 1, 0, 0], "score": np.array(SCORES)}
    plain = audit(data, **PAYOFFS)
    got = audit(data | {"score": turn(data["score"])}, models={"m": {"predictions": "score"} | options}, **PAYOFFS)
    for metric in ("roc_auc", "brier", "log_loss", "profit", "calibration_slope", "breakdown_error"):
        assert got(metric) == pytest.approx(plain(metric))
    assert got("threshold") == pytest.approx(turn(4 / 14))


@pytest.mark.parametrize(("yes", "no"), [("churn", "stay"), ("1", "0"), ("TRUE", "FALSE")])
def test_decisions_are_taken_as_they_are(yes, no):
    data = f"label,score\nchurn,{yes}\nchurn,{no}\nstay,{yes}\nstay,{no}\nstay,{no}\n"
    got = audit(data, positive="churn", costs={"fn": 100, "fp": 1})
    assert got.cells() == (1, 1, 1, 2)
    assert got.row("brier").value is None
