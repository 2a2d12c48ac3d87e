"""Examples that can be worked by hand, some of which are in docs/methods.md."""

import numpy as np
import pytest
from helpers import audit, errors_table

pytestmark = pytest.mark.quick

CONTACTS = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 50}}
EIGHT = {"score": [0.9, 0.8, 0.8, 0.6, 0.4, 0.3, 0.2, 0.1], "label": [1, 1, 0, 1, 0, 0, 1, 0]}


def test_human_5_training_15_dev_16():
    got = audit(errors_table(train=(1000, 150), dev=(1000, 160)), {"column": "split"}, reference={"human_error": 0.05})
    assert [got(part) for part in ("unavoidable_error", "avoidable_bias", "variance")] == pytest.approx(
        [0.05, 0.1, 0.01]
    )
    assert got.answer("breakdown").startswith("More data will not help m: reduce bias")
    assert any("More data will not help" in step for step in got.results.next_steps)


def test_model_10_against_human_2():
    got = audit(errors_table(test=(1000, 100)), reference={"human_error": "2%"})
    assert "at most the reference, 2%, so at least 8 points are avoidable" in got.answer("breakdown")
    assert "Add a train set" in got.answer("breakdown")


def test_with_1_percent_positives_all_negative_is_99_percent_accurate():
    label = np.arange(1000) < 10
    got = audit({"label": label, "score": np.linspace(0.4, 0, 1000)})
    assert got("accuracy", "all_negative") == got("accuracy") == 0.99
    assert got("recall", "all_negative") == 0
    assert "accuracy trap: 1% of the cases are positive, so acting on nobody is 99% accurate" in got.answer("baselines")
    assert "The accuracy of m is not clearly above that" in got.answer("baselines")


def test_40000_at_5_each_reaches_8000_of_100000():
    rng = np.random.default_rng(0)
    score = rng.random(2000)
    data = {"score": score, "label": rng.random(2000) < score}
    got = audit(data, population=100_000, budget={"total": 40_000, "per_action": 5}, **CONTACTS)
    assert (got("budget_actions", ""), got("budget_share", "")) == (8000, 0.08)
    top = data["label"][np.argsort(-score)[:160]]
    assert got("gain_within_budget") == pytest.approx(50 * (50 * top.sum() - 5 * 160))
    assert got.verdict.headline == "Use m and act on the top 8% (8,000 cases)."
    assert f"score {got.row('threshold_within_budget').printed} and up" in got.results.next_steps[0]
    assert got.verdict.cut == np.sort(score)[-160]


def test_the_eight_row_profit_table():
    got = audit(EIGHT, threshold=0.5, budget={"actions": 2}, **CONTACTS)
    assert got("bayes_threshold", "") == 0.1
    assert got("roc_auc") == 11.5 / 16
    assert got.cells() == (3, 1, 1, 3)
    assert got("profit") == 130
    assert (got("best_profit"), got("best_share")) == (165, 7 / 8)
    assert got("profit_within_budget") == got("profit_at_budget") == 65
    assert got.curve("profit")[1] == [0, 45, 85, 130, 125, 120, 165, 160]
