"""Which model is picked, on figures that are written down. Every lead has a standard error of 10."""

import pytest
from by_hand import contest, figure, rules_of
from scipy.stats import norm

from reportgen.verdict.pick import decide


def picked(test, dev=None, **setting):
    verdict = decide(contest(test, dev, **setting))
    return verdict.model, verdict.outcome


@pytest.mark.parametrize(("lead", "outcome"), [(20, "clear"), (19, "too_close_to_call")])
def test_a_lead_is_clear_at_the_level_of_5_percent(lead, outcome):
    assert picked({"a": 100, "b": 100 + lead}) == ("b", outcome)


def test_a_lead_over_two_rivals_must_survive_holms_adjustment():
    # Each p is 0.036, and the smaller of two must be under 0.025.
    assert picked({"a": 100, "b": 100, "c": 121}) == ("c", "too_close_to_call")
    assert picked({"a": 50, "b": 100, "c": 121}) == ("c", "clear")


def test_the_runner_up_is_the_strongest_rival_and_the_leaderboard_is_in_order():
    verdict = decide(contest({"a": 50, "b": 120, "c": 110, "all_negative": 0}))
    assert (verdict.runner_up, verdict.leaderboard) == ("c", ("b", "c", "a", "all_negative"))


def test_a_close_call_has_the_chance_and_the_expected_loss_of_a_normal_lead():
    close_call = decide(contest({"a": 100, "b": 110})).close_call
    assert close_call.chance == pytest.approx(norm.cdf(1), abs=0.02)
    assert close_call.cost == pytest.approx(10 * (norm.pdf(1) - norm.sf(1)), rel=0.1)


def test_a_tie_goes_to_using_no_model():
    assert picked({"a": 0, "all_negative": 0})[0] == "all_negative"


def test_dev_tips_a_close_call_but_carries_no_model_that_is_behind_using_none():
    assert picked({"a": 100, "b": 105}, {"a": 115, "b": 100}) == ("a", "too_close_to_call")
    assert picked({"a": -2, "all_negative": 0}, {"a": 15, "all_negative": 0})[0] == "all_negative"


def test_dev_carries_no_model_that_test_clearly_rejects():
    assert picked({"a": 100, "b": 121}, {"a": 125, "b": 100}) == ("b", "dev_and_test_disagree")


@pytest.mark.parametrize(
    ("dev", "test", "model", "outcome"),
    [
        (0, 0, "a", "champion_stays"),
        (-50, -50, "a", "champion_stays"),
        (50, -50, "a", "champion_stays"),
        (50, 50, "b", "clear"),
        (-50, 50, "b", "dev_and_test_disagree"),
        # Two sets with 1.2 standard errors each come to 1.7, and with 1.3 to just over the bar of 1.8.
        (12, 12, "a", "champion_stays"),
        (13, 13, "b", "too_close_to_call"),
        (30, -1, "a", "champion_stays"),
    ],
)
def test_the_champion_stays_unless_the_challengers_lead_is_likely(dev, test, model, outcome):
    assert picked({"a": 100, "b": 100 + test}, {"a": 100, "b": 100 + dev}, champion="a") == (model, outcome)


def test_each_challenger_that_could_pass_by_luck_raises_the_bar():
    assert picked({"a": 100, "b": 119, "c": 50}, champion="a")[0] == "b"
    assert picked({"a": 100, "b": 119, "c": 95}, champion="a")[0] == "a"


def test_there_is_no_decision_without_the_champion():
    assert picked({"b": 100, "all_negative": 0}, champion="a") == (None, "no_decision")


@pytest.mark.parametrize(("baseline", "model"), [(981, "logistic_baseline"), (979, "a")])
def test_a_model_must_add_2_percent_to_the_fitted_baseline(baseline, model):
    assert picked({"a": 1000, "logistic_baseline": baseline, "all_negative": 0})[0] == model


@pytest.mark.parametrize(
    ("gate", "model", "failing"),
    [
        ({"min": 0.7}, "b", ("a",)),
        ({"min": 0.7, "level": "warn"}, "a", ()),
        ({"min": 0.7, "model": "a"}, "a", ()),
        ({"min": 0.9}, "a", ("a", "b")),
    ],
)
def test_only_a_gate_on_every_model_that_can_fail_rules_one_out(gate, model, failing):
    recalls = [figure("recall", 0.6, model="a"), figure("recall", 0.8, model="b")]
    verdict = decide(contest({"a": 200, "b": 100}, also=recalls), rules_of([{"metric": "recall"} | gate], "ab"))
    assert (verdict.model, verdict.failing_gates) == (model, failing)
