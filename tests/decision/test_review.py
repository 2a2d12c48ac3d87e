"""`review`: leave, send to a person, or act."""

from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from helpers import audit, night, refusal, scored
from scipy.optimize import linprog
from scipy.special import logit

COSTS = {"fp": 10, "fn": 100}
ACTIONS = ("leave", "review", "act")
BY_GAIN = {"m": {"predictions": "score", "rank_by": "expected_gain"}}


def small(seed, rows=7):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"score": rng.beta(0.6, 1.6, rows).round(3), "label": np.arange(rows) % 2})
    return frame.assign(w=rng.integers(1, 5, rows), miss=rng.integers(20, 200, rows), alarm=rng.integers(5, 40, rows))


def costs_by_action(chance, miss, alarm, price, error_rate):
    """For each row, in the order of `ACTIONS`."""
    left, acted = chance * miss, (1 - chance) * alarm
    return np.column_stack([left, price + error_rate * (left + acted), acted])


def test_the_worked_example():
    frame = pd.DataFrame({"score": [0.01, 0.019, 0.02, 0.3, 0.79, 0.8, 0.95], "label": [0, 1, 0, 1, 0, 0, 1]})
    got = audit(frame, costs=COSTS, review={"cost": 2}, threshold="bayes", champion="m")
    assert (got("threshold_review"), got("threshold"), got.verdict.threshold) == (0.02, 0.8, 0.8)
    assert got.report.rows.action.tolist() == ["leave"] * 2 + ["review"] * 3 + ["act"] * 2
    # One miss, one false alarm and three reviews, against three misses.
    assert got.cells() == (2, 1, 1, 3)
    assert (got("gain"), got("profit"), got("share_reviewed")) == pytest.approx((300 - 116, -116, 3 / 7))
    # Alone it would act from 1/11, with two false alarms and one miss.
    assert got("gain_from_review") == pytest.approx(120 - 116)


@pytest.mark.parametrize("by_row", [False, True])
@pytest.mark.parametrize("capacity", [None, 0, 2])
@pytest.mark.parametrize(("seed", "error_rate"), [(0, 0.0), (1, 0.1), (2, 0.03)])
def test_it_equals_a_search_of_every_way_to_deal_the_rows(seed, error_rate, capacity, by_row):
    frame = small(seed)
    review = {"cost": 2, "error_rate": error_rate} | ({} if capacity is None else {"capacity": {"actions": capacity}})
    keys = {"costs": {"fp": "alarm", "fn": "miss"}, "models": BY_GAIN} if by_row else {"costs": COSTS}
    got = audit(frame, review=review, threshold="bayes", champion="m", **keys)

    amounts = (frame.miss, frame.alarm) if by_row else (100, 10)
    expected = costs_by_action(frame.score, *amounts, 2, error_rate)
    rows = np.arange(len(frame))
    ways = [way for way in product(range(3), repeat=len(frame)) if capacity is None or way.count(1) <= capacity]
    best = min(ways, key=lambda way: expected[rows, way].sum())
    assert got.report.rows.champion_action.tolist() == [ACTIONS[each] for each in best]
    assert got("profit") == pytest.approx(-costs_by_action(frame.label, *amounts, 2, error_rate)[rows, best].sum())


@pytest.mark.parametrize("by_row", [False, True])
@pytest.mark.parametrize("daily", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_with_weights_it_equals_the_linear_programme(seed, daily, by_row):
    frame = small(seed, 12).assign(day=np.repeat(pd.date_range("2026-01-01", periods=2), 6))
    capacity = {"actions": 5} | ({"per": "day"} if daily else {})
    keys = {"costs": {"fp": "alarm", "fn": "miss"}, "models": BY_GAIN} if by_row else {"costs": COSTS}
    review = {"cost": 2, "error_rate": 0.05, "capacity": capacity}
    got = audit(frame, review=review, threshold="bayes", weight="w", time="day", **keys)

    amounts = (frame.miss, frame.alarm) if by_row else (100, 10)
    weight = frame.w.to_numpy()[:, None]
    periods = [frame.day == day for day in frame.day.unique()] if daily else [np.full(12, True)]
    reviews = [(weight * np.outer(rows, [0, 1, 0])).ravel() for rows in periods]
    expected = weight * costs_by_action(frame.score, *amounts, 2, 0.05)
    best = linprog(expected.ravel(), reviews, [5] * len(periods), np.kron(np.eye(12), np.ones(3)), np.ones(12)).x
    assert got("profit") == pytest.approx(-(weight * costs_by_action(frame.label, *amounts, 2, 0.05)).ravel() @ best)
    assert got("share_reviewed") == pytest.approx(np.sum(reviews, axis=0) @ best / weight.sum())


@pytest.mark.parametrize("seed", range(4))
def test_tuned_thresholds_are_the_cheapest_pair_on_dev(seed):
    dev = small(seed, 25)
    dev["label"] = (np.random.default_rng(seed).random(25) < dev.score) * 1
    keys = {"costs": {"fp": "alarm", "fn": "miss"}, "weight": "w", "threshold": "tuned"}
    got = audit({"dev": dev, "test": dev}, review={"cost": 6, "error_rate": 0.05}, **keys)
    counted = costs_by_action(dev.label, dev.miss, dev.alarm, 6, 0.05) * dev.w.to_numpy()[:, None]
    pairs = combinations_with_replacement([*sorted(dev.score), np.inf], 2)
    assert got("profit") == pytest.approx(
        -min(counted[range(25), np.digitize(dev.score, pair)].sum() for pair in pairs)
    )


def test_within_capacity_the_thresholds_mark_the_rows_that_are_reviewed():
    got = audit(scored(2000), costs=COSTS, review={"cost": 2, "capacity": {"share": 0.1}}, threshold="bayes")
    rows = got.report.rows
    by_threshold = np.digitize(rows.score, [got("threshold_review_within_capacity"), got.verdict.cut])
    assert rows.action.tolist() == [ACTIONS[each] for each in by_threshold]
    assert got("share_reviewed") == pytest.approx(0.1)
    assert (got("threshold_review"), got.verdict.threshold) == (0.02, 0.8)
    assert f"outright ({(rows.action == 'act').sum()} cases)" in got.verdict.headline


def test_with_no_capacity_the_headline_gives_the_threshold_for_deciding_alone():
    got = audit(scored(), costs=COSTS, review={"cost": 2, "capacity": {"actions": 0}}, threshold="bayes")
    assert got.verdict.headline == audit(scored(), costs=COSTS, threshold="bayes").verdict.headline
    assert got("gain_per_extra_review") > 7


def test_an_own_metric_sees_the_reviewers_errors():
    own = {"ours": {"function": "numpy.dot", "input": "decisions"}}
    got = audit(scored(), costs=COSTS, review={"cost": 1, "error_rate": 0.2}, metrics=own)
    assert got("ours") == pytest.approx(got("tp"), rel=0.03)


def test_one_more_review_earns_what_the_next_row_in_the_queue_saves():
    frame = scored(500)
    saving = np.minimum(100 * frame.score, 10 * (1 - frame.score)) - 2
    got = audit(frame, costs=COSTS, review={"cost": 2, "capacity": {"actions": 40}}, threshold="bayes")
    assert got("gain_per_extra_review") == pytest.approx(saving.nlargest(41).iloc[-1])
    assert got("share_worth_reviewing") == (saving > 0).mean()
    assert any(step.startswith("Consider more reviewers") for step in got.results.next_steps)
    roomy = audit(frame, costs=COSTS, review={"cost": 2, "capacity": {"actions": 500}}, threshold="bayes")
    assert roomy("gain_per_extra_review") == 0
    assert "more of it would earn nothing" in roomy.answer("review")


def test_review_that_is_too_dear_changes_nothing():
    free = audit(scored(), costs=COSTS)
    got = audit(scored(), costs=COSTS, review={"cost": 10})
    assert (got("gain"), got("threshold"), got("share_reviewed")) == (free("gain"), free("threshold"), 0)
    assert got.verdict.headline == free.verdict.headline
    assert "sends none to review" in got.answer("review")


def test_a_pinned_threshold_stays_and_review_starts_below_it():
    got = audit(scored(), costs=COSTS, review={"cost": 2}, threshold=0.5)
    assert (got("threshold_review"), got("threshold")) == (0.02, 0.5)


@pytest.mark.parametrize(
    ("column", "options"), [(logit, {"kind": "logit"}), (lambda score: 1 - score, {"direction": "lower"})]
)
def test_other_scales_give_the_same_decisions(column, options):
    keys = {"costs": COSTS, "review": {"cost": 2, "capacity": {"share": 0.2}}, "threshold": "bayes"}
    frame = scored(600)
    other = audit(frame.assign(score=column(frame.score)), models={"m": {"predictions": "score"} | options}, **keys)
    assert other.report.rows.action.equals(audit(frame, **keys).report.rows.action)


def test_rows_without_labels_take_their_part_of_the_capacity():
    frame = scored(1000)
    keys = {"costs": COSTS, "review": {"cost": 2, "capacity": {"actions": 100}}, "threshold": "bayes"}
    late = audit(frame.assign(label=frame.label.mask(frame.index % 3 == 0)), **keys)
    assert late.report.rows.action.equals(audit(frame, **keys).report.rows.action)


def test_review_meets_a_requirement_that_no_threshold_can():
    data = {"dev": scored(3000, seed=1), "test": scored(3000, seed=2)}
    keys = {"costs": {"fp": 10, "fn": 10}, "require": {"recall": 0.85, "false_positive_rate": 0.03}}
    assert audit(data, **keys).verdict.outcome == "no_decision"
    got = audit(data, review={"cost": 4, "error_rate": 0.02}, **keys)
    assert got.verdict.model == "m"
    assert got("recall") >= 0.85
    assert got("false_positive_rate") <= 0.03
    # It reviews little more than it has to.
    assert got("recall", on="dev") < 0.89
    assert "Deciding alone, m would miss the requirement." in got.answer("review")


def test_slices_scenarios_and_estimates_follow_it():
    frame = scored(3000).assign(region=lambda rows: rows.index % 2)
    data = {"test": frame, "tonight": frame.assign(label=np.nan)}
    keys = {"costs": COSTS, "review": {"cost": 2, "error_rate": 0.05}, "slices": ["region"], "headline": "test"}
    got = audit(data, scenarios={"same": {"costs": COSTS}}, **keys)
    assert sum(got("gain", within=f"region={each}") for each in (0, 1)) == pytest.approx(got("gain"))
    assert got("gain", variant="same") == got("gain")
    assert got("gain", on="tonight", variant="estimate") == pytest.approx(got("gain"), rel=0.02)


def test_another_price_of_review_starts_the_history_afresh():
    keys = {"costs": COSTS, "gates": [{"metric": "gain_per_case", "max_drop": 0.1}], "threshold": "bayes"}
    history = [night(scored(), 0, review={"cost": 1}, **keys).results]
    assert "starts afresh" in night(scored(seed=1), 1, history, review={"cost": 5}, **keys).gates[0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"costs": None}, "add `costs`"),
        ({"budget": {"share": 0.1}}, "remove `budget` or `review`"),
        ({"scenarios": {"tight": {"budget": {"share": 0.1}}}}, "scenarios.tight.budget"),
        ({"review": {"cost": 1, "capacity": {"actions": 5, "per": "day"}}}, "needs each row's date"),
        ({"review": {"cost": 1, "error_rate": 0.6}}, "review.error_rate"),
        ({"models": {"m": {"predictions": "score", "threshold_review": 0.1}}}, "set the model's `threshold`"),
        ({"models": {"m": {"predictions": "score", "threshold_review": 0.6, "threshold": 0.5}}}, "before acting"),
    ],
)
def test_refusals(keys, cause):
    assert cause in refusal(scored(50), **{"costs": COSTS, "review": {"cost": 1}} | keys)
