"""What must hold for every input. Scores are drawn from a few values, so ties are everywhere."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers import audit
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from simulation import study_of
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from sparing import only_sections

from reportgen.catalogue import CATALOGUE
from reportgen.gathering import collected
from reportgen.measure.setting import setting_of
from reportgen.stats.curves import Tally, cost_curve, upper_hull
from reportgen.stats.ranking import Ranking
from reportgen.tasks.binary import scores

SCORE = st.sampled_from([0.05, 0.3, 0.5, 0.7, 0.95])
ROW = st.fixed_dictionaries(
    {
        "label": st.integers(0, 1),
        "a": SCORE,
        "b": SCORE,
        "w": st.integers(1, 4),
        "amount": st.sampled_from([3, 10, 25]),
        "g": st.sampled_from("uvwxyz"),
        "day": st.sampled_from(["2026-01-01", "2026-01-02"]),
    }
)
TABLES = st.lists(ROW, min_size=1, max_size=14).map(pd.DataFrame)
BOTH_CLASSES = TABLES.filter(lambda table: table.label.nunique() == 2)
BUDGETS = st.sampled_from([None, {"share": 0.3}, {"actions": 2}, {"actions": 2, "per": "day"}])
SPEC = {"models": {name: {"predictions": name} for name in "ab"}, "costs": {"fp": 4, "fn": "amount"}, "time": "day"}
BY_EXPECTED_GAIN = ["gain_by_expected_gain", "extra_gain_by_expected_gain"]
KEY = ["dataset", "model", "versus", "metric"]

# Shrinking a failure would take minutes of audits.
audits = settings(max_examples=25, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])


def numbers(got, columns, without=()):
    table = got.report.metrics
    return table[~table.metric.isin(without)].set_index(KEY)[columns].sort_index()


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-7, atol=1e-7)


@audits
@given(TABLES, BUDGETS, st.sampled_from([None, "g"]), st.sampled_from(["auto", "tuned"]), st.randoms())
@pytest.mark.long
def test_row_order_changes_no_value_and_no_interval(table, budget, group, threshold, random):
    shuffled = table.iloc[random.sample(range(len(table)), len(table))]
    keys = SPEC | {"weight": "w", "budget": budget, "group": group, "threshold": threshold}
    before, after = audit(table, **keys), audit(shuffled, **keys)
    assert_same(numbers(before, ["value", "low", "high"]), numbers(after, ["value", "low", "high"]))
    assert before.verdict.model == after.verdict.model
    assert before.report.passed
    assert set(before.report.metrics.metric) <= set(CATALOGUE.metrics)


@audits
@given(BOTH_CLASSES, TABLES, BUDGETS)
@pytest.mark.long
def test_whole_weights_equal_repeated_rows(train, test, budget):
    sets = {"train": train, "dev": train, "test": test}
    # The default threshold rests on tests, which repeated rows make surer.
    keys = SPEC | {"budget": budget, "threshold": "tuned"}
    weighted = audit(sets, weight="w", **keys)
    repeated = audit({name: rows.loc[rows.index.repeat(rows.w)] for name, rows in sets.items()}, **keys)
    # These count rows, or read an interval, which repeated rows narrow.
    unlike = ["rows", "positives", "psi", "bayes_error_bound", "pooled_gain", "pooled_lead", *BY_EXPECTED_GAIN]
    assert_same(numbers(weighted, ["value"], unlike), numbers(repeated, ["value"], unlike))
    for first, second in zip(weighted.results.curves, repeated.results.curves, strict=True):
        assert (first.x, first.y) == (pytest.approx(second.x, abs=1e-8), pytest.approx(second.y, abs=1e-8))


@pytest.mark.long
@audits
@given(BOTH_CLASSES, st.sampled_from([1e-3, 7.3, 1e6]))
def test_rates_and_their_intervals_ignore_the_scale_of_the_weights(table, factor):
    keys = SPEC | {"weight": "w", "budget": {"share": 0.3}}
    before, after = audit(table, **keys), audit(table.assign(w=table.w * factor), **keys)
    totals = [name for name, definition in CATALOGUE.metrics.items() if definition.unit in ("money", "count")]
    assert_same(numbers(before, ["value", "low", "high"], totals), numbers(after, ["value", "low", "high"], totals))
    assert after("profit", "a") == pytest.approx(factor * before("profit", "a"))


@only_sections()
@audits
@given(st.lists(ROW, min_size=1, max_size=6).map(pd.DataFrame), st.integers(0, 6))
def test_a_budget_earns_the_mean_over_every_way_to_break_the_ties(table, actions):
    rows = list(zip(table.a, np.where(table.label, table.amount, -4), strict=True))
    gains = [sum(gain for _, gain in sorted(order, key=lambda row: -row[0])[:actions]) for order in permutations(rows)]
    got = audit(table, budget={"actions": actions}, threshold=0, **SPEC)
    assert got("gain_within_budget", "a") == pytest.approx(np.mean(gains))


@only_sections("calibration")
@audits
@given(BOTH_CLASSES)
def test_metrics_agree_with_scikit_learn(table):
    got, weight = audit(table, weight="w", threshold=0.5, **SPEC), {"sample_weight": table.w}
    expected = {
        "roc_auc": metrics.roc_auc_score(table.label, table.a, **weight),
        "average_precision": metrics.average_precision_score(table.label, table.a, **weight),
        "brier": metrics.brier_score_loss(table.label, table.a, **weight),
        "log_loss": metrics.log_loss(table.label, table.a, **weight),
        "f1": metrics.f1_score(table.label, table.a >= 0.5, **weight),
    }
    assert {metric: got(metric, "a") for metric in expected} == pytest.approx(expected)
    probability, observed = got.curve("reliability", "a")
    assert observed == pytest.approx(IsotonicRegression().fit(table.a, table.label, **weight).predict(probability))


@audits
@given(BOTH_CLASSES.filter(lambda table: table.label.value_counts().min() > 1))
def test_paired_delong_agrees_with_the_double_loop(table):
    def wins(score):
        return np.array([[(p > n) + (p == n) / 2 for n in score[table.label == 0]] for p in score[table.label == 1]])

    difference = wins(table.a) - wins(table.b)
    variance = sum(difference.mean(axis=axis).var(ddof=1) / difference.shape[1 - axis] for axis in (0, 1))
    study = study_of(table, baselines=False, target="label", **SPEC)
    row = collected(setting_of(study), list(scores.measure(study))).get("roc_auc", "a", "b")
    assert (row.value, (row.se or 0) ** 2) == pytest.approx((difference.mean(), variance), abs=1e-12)


@given(BOTH_CLASSES)
def test_average_precision_influence_is_its_derivative(table):
    label, weight = table.label.to_numpy(bool), table.w.to_numpy(float)

    def at(weights):
        return metrics.average_precision_score(label, table.a, sample_weight=weights)

    slopes = [(at(weight * (1 + step)) - at(weight * (1 - step))) / 2e-5 for step in 1e-5 * np.eye(len(table))]
    assert Tally.of(Ranking.of(table.a.to_numpy()), label, weight).average_precision().influence == pytest.approx(
        slopes, abs=1e-7
    )


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=1))
def test_the_cost_curve_is_the_lowest_of_all_cost_lines(points):
    fpr, tpr = np.array(points).T / 8
    hull, grid = upper_hull(fpr, tpr), np.linspace(0, 1, 41)
    lowest = [min((1 - tpr) * x + fpr * (1 - x)) for x in grid]
    assert np.interp(grid, *cost_curve(fpr[hull], tpr[hull])) == pytest.approx(lowest)
