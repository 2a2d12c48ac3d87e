"""Costs, thresholds, budgets and baselines."""

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, audit, refusal
from sparing import only_sections

pytestmark = pytest.mark.quick

RANKED = {"label": [1, 0, 1, 0, 0, 1, 0, 0], "score": [0.9, 0.8, 0.7, 0.6, 0.55, 0.3, 0.2, 0.1]}
UNEVEN = {"benefits": {"tp": 10}, "costs": {"fp": 4, "fn": 1}, "threshold": 0.5}
BY_COLUMN = {"column": "split"}


def test_payoffs_are_taken_by_name_and_printed_back(unbuilt_charts):
    got = audit(RANKED, **UNEVEN)
    assert (got.cells(), got("profit"), got("average_cost"), got("gain")) == ((2, 3, 1, 2), 7, -0.875, 10)
    assert [gain - 3 for gain in got.curve("profit")[1]] == [-3, 8, 4, 15, 11, 7, 18, 14, 10]
    assert (got("best_profit"), got("best_threshold")) == (18, 0.3)
    for cell in ("2 hits earns 10 each", "3 false alarms costs 4 each", "1 misses costs 1 each"):
        assert cell in got.page.text


@pytest.mark.parametrize(
    ("budget", "actions", "best", "all_spent"),
    [
        ({"actions": 2}, 2, 8, 4),
        ({"actions": 0}, 0, -3, -3),
        ({"total": 0.3, "per_action": 0.1}, 3, 15, 15),
        ({"actions": 99}, 8, 18, 10),
    ],
)
def test_a_budget_is_a_ceiling(budget, actions, best, all_spent):
    got = audit(RANKED, budget=budget, **UNEVEN)
    assert (got("budget_actions", ""), got("best_profit_within_budget"), got("profit_at_budget")) == (
        actions,
        best,
        all_spent,
    )
    assert got("share_within_budget") == min(actions, 5) / 8


def test_costs_that_reward_mistakes():
    assert "swapped" in refusal(EIGHT_ROWS, costs={"tp": 10}, benefits={"fp": 4})
    got = audit(EIGHT_ROWS, costs={"fp": -4, "fn": 1}, budget={"actions": 2})
    assert "A false alarm pays more than a true negative" in got.finding("odd_costs")
    assert got.row("bayes_threshold", "").value is None
    assert (got("share"), got("precision_within_budget")) == (1, 1)
    assert "do not matter" in audit(EIGHT_ROWS, costs={"fp": 0}).finding("odd_costs")


DEV_AND_TEST = "split,label,score\n" + "".join(
    [f"dev,{row}\n" for row in ("1,.9", "1,.5", "0,.4", "0,.1")]
    + [f"test,{row}\n" for row in ("1,.8", "0,.6", "1,.5", "1,.3", "0,.2")]
)


def test_the_threshold_is_tuned_on_dev_and_includes_its_boundary():
    got = audit(DEV_AND_TEST, BY_COLUMN, threshold="tuned", **PAYOFFS)
    assert (got("threshold"), got("profit", on="dev"), got("profit")) == (0.5, 20, 16)
    assert got.curve("profit_point") == ([0.6], [16])
    assert got("gain") == 16
    assert (got("best_profit"), got("best_threshold")) == (26, 0.3)
    assert "optimistic" in got.row("best_profit").note


def test_acting_on_nobody_is_among_the_thresholds():
    frame = pd.DataFrame({"label": [0, 0, 0, 1], "score": [0.9, 0.8, 0.7, 0.6]})
    got = audit({"dev": frame, "test": frame}, **PAYOFFS)
    assert got.curve("profit")[1] == [0, -4, -8, -12, -2]
    assert (got.row("threshold").value, got.row("threshold").note) == (None, "act on nobody")
    assert got.verdict.headline == "Use no model: act on nobody."


def test_among_equally_cheap_thresholds_the_one_that_acts_least():
    got = audit({"label": [1, 0, 0, 0, 1], "score": [0.9, 0.8, 0.7, 0.6, 0.5]}, costs={"fp": 0.1, "fn": 0.1 + 0.2})
    assert got("best_threshold") == 0.9


def test_a_number_never_reaches_the_baselines_and_a_model_may_have_its_own():
    rng = np.random.default_rng(0)
    score = rng.random(200)
    models = {"m": {"predictions": "score"}, "own": {"predictions": "score", "threshold": "bayes"}}
    data = {"label": rng.random(200) < score, "score": score, "x": score}
    got = audit(data, {"train": 0.5, "test": 0.5}, models=models, features=["x"], threshold=0.9, **PAYOFFS)
    assert [got("threshold", name) for name in ("m", "own", "logistic_baseline")] == [0.9, 4 / 14, 4 / 14]


@pytest.mark.parametrize("only_set", ["test", "dev"])
@only_sections()
def test_a_threshold_tuned_on_the_evaluated_rows_is_cross_fitted(only_set):
    rng, honest, hindsight = np.random.default_rng(0), [], []
    for _ in range(30):
        got = audit({only_set: pd.DataFrame({"label": rng.random(100) < 0.5, "score": rng.normal(size=100)})})
        honest.append(got("average_cost"))
        hindsight.append(got("min_average_cost"))
    assert np.mean(honest) == pytest.approx(0.5, abs=0.03)
    assert np.mean(hindsight) < 0.45


def test_baselines_learn_from_train():
    rows = ["train,0,.1", "train,0,.2", "train,0,.3", "train,1,.8", "test,1,.9", "test,1,.7", "test,1,.4", "test,0,.2"]
    got = audit("split,label,score\n" + "\n".join(rows), BY_COLUMN, threshold=0.5, **PAYOFFS)
    metrics = ("accuracy", "recall", "brier", "roc_auc")
    assert [got(metric, "majority_baseline") for metric in metrics] == [0.25, 0, 0.4375, 0.5]
    assert [got(metric, "m", "majority_baseline") for metric in metrics] == pytest.approx([0.5, 2 / 3, -0.3125, 0.5])
    assert [got("profit", name) for name in ("all_negative", "all_positive", "m")] == [0, 26, 20]
    assert "m does not beat acting on everybody in money" in str(got.report)
    assert got.verdict.model == "all_positive"


def test_a_smaller_loss_is_an_improvement():
    got = audit({"label": [1, 1, 0, 0, 0], "score": [0.9, 0.1, 0.1, 0.1, 0.1]}, costs={"fn": 10, "fp": 10})
    assert (got("profit", "all_negative"), got("profit"), got("profit", "m", "all_negative")) == (-20, -10, 10)


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    score = rng.random(300).round(1)
    day = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 6 * 24, 300), unit="h")
    return pd.DataFrame({"label": rng.random(300) < score, "score": score, "amount": rng.gamma(2, 20, 300), "day": day})


PER_ROW = {"costs": {"fp": 8, "fn": "amount"}, "benefits": {"tp": {"column": "amount", "times": 0.25}}}


def profit_by_loop(orders, acts):
    total = 0
    for row, act in zip(orders.itertuples(), acts, strict=True):
        total += act * (0.25 * row.amount if row.label else -8) + (1 - act) * (-row.amount if row.label else 0)
    return total


def test_per_row_costs_are_summed_along_the_ranking(orders):
    got = audit(orders, population=3000, **PER_ROW)
    bayes = 8 / (8 + 1.25 * orders.amount[orders.label == 1].mean())
    assert got("threshold") == pytest.approx(bayes)
    assert got("profit") == pytest.approx(10 * profit_by_loop(orders, orders.score >= bayes))
    assert got("best_profit") == pytest.approx(
        10 * max(profit_by_loop(orders, orders.score >= t) for t in orders.score)
    )


def test_ranking_by_expected_gain_is_an_option(orders):
    got = audit(orders, models={"m": {"predictions": "score", "rank_by": "expected_gain"}}, **PER_ROW)
    worthwhile = orders.score * 1.25 * orders.amount >= (1 - orders.score) * 8
    assert got("profit") == pytest.approx(profit_by_loop(orders, worthwhile))
    assert got("brier") == pytest.approx(((orders.score - orders.label) ** 2).mean())


@pytest.mark.parametrize("budget", [{"actions": 7}, {"share": 0.2}])
def test_a_daily_budget_ranks_within_each_day(orders, budget, unbuilt_charts):
    got = audit(orders, time="day", budget=budget | {"per": "day"}, threshold=0.85, **PER_ROW)
    acts = []
    for row in orders.itertuples():
        today = orders.score[orders.day.dt.date == row.day.date()]
        left = budget.get("actions", 0.2 * len(today)) - (today > row.score).sum()
        acts.append(min(max(left / (today == row.score).sum(), 0), 1))
    assert got("profit_at_budget") == pytest.approx(profit_by_loop(orders, acts))
    assert got("profit_within_budget") == pytest.approx(profit_by_loop(orders, acts * (orders.score >= 0.85)))
    limits, gains = got.curve("budget")
    assert gains[limits.index(*budget.values())] == pytest.approx(got("gain_within_budget"))
    assert "ranked within each of the 6 days" in got.page.text


def test_dev_and_test_are_judged_at_the_same_share(orders):
    got = audit({"dev": orders[:100], "test": orders[100:]}, budget={"actions": 20}, threshold=0, **PAYOFFS)
    assert [got("share_within_budget", on=name) for name in ("dev", "test")] == pytest.approx([0.1, 0.1])


def test_the_iso_cost_line_touches_the_cheapest_point():
    got = audit(RANKED, **UNEVEN)
    (_, right), (intercept, top) = got.curve("iso_cost", "")
    assert (top - intercept) / right == pytest.approx(5 * 4 / (3 * 11))
    assert intercept + got("iso_cost_slope", "") * 3 / 5 == pytest.approx(1)


def test_heavy_tailed_amounts_mark_the_interval_approximate():
    rng = np.random.default_rng(0)
    score = rng.random(3000)
    data = {"label": rng.random(3000) < score, "score": score, "amount": rng.pareto(1.1, 3000) + 1}
    assert "a few large amounts" in audit(data, costs={"fp": 5, "fn": "amount"}).row("gain").note
    assert audit(data, costs={"fp": 5, "fn": 5}).row("gain").note == ""
