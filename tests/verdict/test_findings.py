"""Each warning fires on its fault, and stays quiet without it."""

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, audit
from references import exactly
from scipy import stats
from simulation import World
from sklearn.linear_model import LogisticRegression


def scored(rows=400, seed=0):
    frame = World(auc=0.85, prevalence=0.3, rows=rows).sample(np.random.default_rng(seed))
    return pd.DataFrame({"label": frame.y * 1, "score": frame.a})


def test_the_same_rows_as_dev_and_test():
    assert "dev and test come from the same rows" in audit({"dev": scored(), "test": scored()}).finding("shared_rows")
    assert not audit({"dev": scored(seed=1), "test": scored()}).finding("shared_rows")


@pytest.mark.parametrize(("rank_by", "flagged"), [("expected_gain", True), ("score", False)])
def test_an_amount_that_gives_away_the_answer(rank_by, flagged):
    frame = scored().assign(loss=lambda each: 50 * each.label)
    got = audit(frame, costs={"fn": "loss", "fp": 5}, models={"m": {"predictions": "score", "rank_by": rank_by}})
    assert ('"loss" is 0 for one whole class' in got.finding("telling_amount")) == flagged


def test_an_amount_that_gives_away_the_answer_is_a_feature_only_if_it_is_listed():
    # Too many losses are 0 for the model to look perfect, so nothing else would stop the verdict.
    frame = scored(1200).assign(loss=lambda each: 50 * each.label * (each.index % 5 < 3))
    sets = {"train": frame[::2], "test": frame[1::2]}
    keys = {"costs": {"fn": "loss", "fp": 5}, "models": {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}}
    honest = audit(sets, features=["score"], **keys)("roc_auc")
    default = audit(sets, **keys)
    assert default("roc_auc") == honest
    assert default.finding("telling_amount").endswith("No model fitted here reads it.")
    listed = audit(sets, features=["score", "loss"], **keys)
    assert listed("roc_auc") > honest + 0.05
    assert "these results are not real" in listed.finding("telling_amount")


@pytest.mark.parametrize("others", [{}, {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}])
def test_a_saved_model_that_reads_an_amount_that_gives_away_the_answer(others):
    frame = scored(1200).assign(loss=lambda each: 50 * each.label * (each.index % 5 < 3))
    train = frame[::2]
    joblib.dump(LogisticRegression().fit(train[["score", "loss"]], train.label), "saved.joblib")
    models = others | {"saved": {"file": "saved.joblib", "trust": True}}
    got = audit({"train": train, "test": frame[1::2]}, costs={"fn": "loss", "fp": 5}, models=models)
    assert "these results are not real" in got.finding("telling_amount")


@pytest.mark.parametrize(("price", "flagged"), [(5, True), (4, False)])
def test_a_price_that_the_costs_leave_out(price, flagged):
    got = audit(EIGHT_ROWS, **PAYOFFS, budget={"total": 20, "per_action": price})
    assert ("only sets the limit" in got.finding("uncharged_price")) == flagged


@pytest.mark.parametrize(("power", "flagged"), [(4, True), (1, False)])
def test_probabilities_that_are_off_at_the_bayes_threshold(power, flagged):
    got = audit(scored(1000).assign(score=lambda each: each.score**power), threshold="bayes", **PAYOFFS)
    assert ("its probabilities are off" in got.finding("miscalibrated")) == flagged


@pytest.mark.parametrize(("pinned", "flagged"), [({}, True), ({"threshold": 0.5}, False)])
def test_a_champion_at_a_threshold_that_nobody_runs(pinned, flagged):
    got = audit(EIGHT_ROWS, champion="m", models={"m": {"predictions": "score"} | pinned}, **PAYOFFS)
    assert ("pin its threshold" in got.finding("retuned_champion")) == flagged


def test_five_groups_get_students_interval():
    frame = scored().assign(shop=np.arange(400) % 5)
    by_shop = ((frame.score - frame.label) ** 2).groupby(frame.shop).mean()
    brier = audit(frame, group="shop").row("brier")
    # A mean's influences carry the rows' own n / (n - 1) as well.
    error = stats.sem(by_shop) * np.sqrt(400 / 399)
    assert (brier.low, brier.high) == exactly(stats.t.interval(0.95, 4, by_shop.mean(), error))


def test_a_float32_score_of_07_reaches_a_threshold_of_07():
    data = {"label": [1, 0, 1, 0], "score": np.array([0.9, 0.7, 0.7, 0.1], dtype=np.float32)}
    assert audit(data, threshold=0.7).cells() == (2, 1, 0, 1)
