"""A metric of the user's own works like any other."""

from pathlib import Path

import numpy as np
import pytest
from helpers import EIGHT_ROWS, audit, night, refusal, scored
from sklearn import metrics

OWN = {"mine": {"function": "ours.squared", "better": "lower", "label": "Our loss"}}
MODULE = """
import numpy as np

def squared(truth, predicted, sample_weight=None):
    return np.average((truth - predicted) ** 2, weights=sample_weight)

def unweighted(truth, predicted):
    return 1 / int(truth.sum() - 4)
"""


@pytest.fixture(autouse=True)
def _module():
    Path("ours.py").write_text(MODULE)


@pytest.fixture
def few_draws(monkeypatch):
    """For tests that read no interval: each draw calls the function, and scikit-learn's are slow to call."""
    monkeypatch.setattr("reportgen.measure.own_metrics.DRAWS", 20)


@pytest.mark.parametrize(("rows", "keys"), [(2000, {}), (3000, {"weight": "w", "group": "g"}), (50_000, {})])
def test_it_gets_the_intervals_that_the_built_in_twin_has(rows, keys):
    frame = scored(rows // 2).loc[np.repeat(np.arange(rows // 2), 2)].reset_index(names="g")
    frame = frame.assign(w=frame.g % 3 + 1, rival=frame.score**2)
    got = audit(frame, metrics=OWN, models={"m": {"predictions": "score"}, "rival": {"predictions": "rival"}}, **keys)
    for versus in ("", "rival"):
        own, twin = got.row("mine", "m", versus), got.row("brier", "m", versus)
        assert own.value == pytest.approx(twin.value)
        # The standard error of 200 draws is itself uncertain by 5%.
        assert own.se == pytest.approx(twin.se, rel=0.15)


def test_it_is_sliced_gated_decided_by_and_followed(no_charts):
    keys = {"metrics": OWN, "slices": "half", "decide_by": "mine", "gates": {"metric": "mine", "max_drop": 0.001}}
    first = night(scored(2000).assign(half=["a", "b"] * 1000), 0, **keys)
    got = night(scored(2000, auc=0.6, prevalence=0.3).assign(half=["a", "b"] * 1000), 1, [first.results], **keys)
    assert got("mine", within="half=a") == pytest.approx(got("brier", within="half=a"))
    assert got.gates[0].startswith("failed: Our loss of m is")
    assert "the Our loss of m rose from" in got.answer("changes")
    assert "Our loss" in got.page.text


def test_a_function_of_decisions(few_draws):
    own = {"kappa": {"function": "sklearn.metrics.jaccard_score", "input": "decisions"}}
    assert audit(EIGHT_ROWS, metrics=own)("kappa") == metrics.jaccard_score([1, 1, 0, 1, 0, 1, 0, 0], [1] * 4 + [0] * 4)


def test_one_that_cannot_work_is_named():
    assert 'did you mean "squared"?' in refusal(EIGHT_ROWS, metrics={"mine": "ours.sqared"})
    assert "built-in" in refusal(EIGHT_ROWS, metrics={"f1": "ours.squared"})
    assert "sample_weight" in refusal(EIGHT_ROWS, metrics={"mine": "ours.unweighted"}, weight="id")
    got = audit(EIGHT_ROWS, metrics={"mine": "ours.unweighted"})
    assert "ZeroDivisionError" in got.finding("metric_failed")
    assert (got("roc_auc"), got.report.passed) == (0.8125, False)


def test_a_multiclass_function_gets_the_labels_whatever_order_the_columns_have(few_draws):
    data = "label,a,b,c\nlow,0.7,0.2,0.1\nmid,0.2,0.6,0.2\nhigh,0.1,0.1,0.8\nhigh,0.2,0.5,0.3\n"
    models = {"m": {"predictions": {"low": "a", "mid": "b", "high": "c"}}}
    own = {
        "mine": "sklearn.metrics.log_loss",
        "right": {"function": "sklearn.metrics.accuracy_score", "input": "decisions"},
    }
    got = audit(data, task="multiclass", models=models, metrics=own)
    assert (got("mine"), got("right")) == pytest.approx((got("log_loss"), 0.75))
