"""A seeded run of benchmarks/decisions.py: the advice, held against the known truth."""

import pytest
import rules
from decisions import PARTS, measure
from sparing import only_sections


def named(part, start):
    return next(name for name in PARTS[part][2] if name.startswith(start))


@pytest.mark.long
@pytest.mark.parametrize(
    ("setting", "most"),
    [("150 rows", 0.09), ("1,000 rows", 0.03), ("2,000 rows", 0.08), ("500 rows, 12%, 5:1, a forest", 0.035)],
)
def test_the_default_threshold_loses_little(setting, most):
    got = measure("threshold", named("threshold", setting), 120)
    assert got["Lost by auto"] <= most


@pytest.mark.long
@pytest.mark.parametrize("shape", ["negatives on top", "two kinds of positive", "mostly zero"])
def test_the_default_threshold_keeps_up_with_tuning_on_odd_scores(shape):
    got = measure("shapes", shape, 15)
    assert got["Lost by auto"] <= got["Lost by tuned"] + 0.01


@pytest.mark.long
def test_the_pick_loses_less_than_counting_on_dev():
    got = measure("pick", "Calibrated, at the Bayes threshold", 50)
    assert got["Lost"] <= min(0.065, got["Lost by counting on dev"])


@pytest.mark.long
@pytest.mark.parametrize(("setting", "low", "high"), [("AUC 0.80 against 0.85", 0, 0.05), ("Equal", 0.9, 1)])
def test_the_champion_goes_when_a_challenger_is_better_and_only_then(setting, low, high):
    assert low <= measure("champion", setting, 200)["Stays"] <= high


@pytest.mark.long
@pytest.mark.parametrize("setting", ["Lognormal amounts, sigma 2", "A 50:50", "A daily budget, 30", "RMSE, lognormal"])
def test_intervals_hold_on_hard_data_or_say_that_they_cannot(setting):
    got = measure("intervals", named("intervals", setting), 100)
    assert got["Covers or says it cannot"] >= 0.92
    assert got["False clear"] <= 0.07


@pytest.mark.long
def test_a_better_model_wins_on_eight_groups():
    assert measure("groups", "AUC 0.72 against 0.85", 20)["It wins"] >= 0.9


@pytest.mark.parametrize(
    ("setting", "given"), [("Parts of 5, 10", 0.8), ("Parts of 5, 1 ", 0.8), ("A mismatch", 0.8), ("4% positives", 0)]
)
@only_sections("breakdown")
def test_advice_on_more_data_is_right_or_unknown(setting, given):
    got = measure("more_data", named("more_data", setting), 10)
    assert got["Wrong"] <= 0.1
    assert got["Given"] >= given


@pytest.mark.long
@pytest.mark.parametrize("setting", ["Recall 90%, 50 positives", "False positives 5%, 200 negatives"])
def test_a_requirement_holds_on_new_rows(setting):
    got = rules.measure("require", setting, 100)
    assert got["Holds"] >= 0.92
    assert got["Mean"] == pytest.approx(got["The plain rule's mean"], abs=0.01)
