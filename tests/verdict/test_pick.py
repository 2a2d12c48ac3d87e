"""Which model is picked, on figures that are written down. Every lead has a standard error of 10."""

import pytest
from by_hand import contest, figure, rules_of
from hypothesis import given, settings
from hypothesis import strategies as st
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
    # A lead under 2% of the best gain, which is 2.2, is not notable.
    assert close_call.chance == pytest.approx(norm.cdf(1.22), abs=0.02)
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
        # On two sets the standard error is 7.07, so the margin is 2.2 + 1.3 * 7.07 = 11.4.
        (11, 11, "a", "champion_stays"),
        (12, 12, "b", "too_close_to_call"),
        (30, -1, "a", "champion_stays"),
    ],
)
def test_the_champion_stays_unless_the_challengers_lead_is_likely(dev, test, model, outcome):
    assert picked({"a": 100, "b": 100 + test}, {"a": 100, "b": 100 + dev}, champion="a") == (model, outcome)


def test_each_challenger_that_could_pass_by_luck_raises_the_bar():
    assert picked({"a": 100, "b": 117, "c": 50}, champion="a")[0] == "b"
    assert picked({"a": 100, "b": 117, "c": 95}, champion="a")[0] == "a"
    assert picked({"a": 100, "b": 117, "c": 116}, champion="a")[0] == "b"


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


@pytest.mark.parametrize(
    ("gains", "se", "model", "action"),
    [
        ({"adjusted": 1010, "b": 1016}, 10, "a", "keep"),
        # These leads are certain, but under 2% of the gain.
        ({"adjusted": 1010, "b": 1019}, 1, "a", "keep"),
        ({"adjusted": 1100, "b": 1116}, 10, "a", "adjust"),
        ({"adjusted": 1100, "b": 1137}, 10, "b", "switch"),
        ({"adjusted": 1100, "b": 1137}, 12, "a", "adjust"),
        # The challenger leads only today by the margin, and the adjustment is worth too little to make.
        ({"adjusted": 1015, "b": 1040}, 10, "b", "switch"),
        ({"adjusted": 900, "b": 1040}, 10, "b", "switch"),
        ({"adjusted": 1010, "b": 1030, "all_negative": 1100}, 10, "all_negative", "use_none"),
    ],
)
def test_the_easiest_option_that_no_other_leads_by_the_margin_is_taken(gains, se, model, action):
    verdict = decide(contest({"a": 1000, "all_negative": 0} | gains, se=se, champion="a"))
    assert (verdict.model, verdict.action) == (model, action)
    assert (verdict.outcome == "champion_stays") == (model == "a")


def test_with_no_model_in_use_a_model_is_adopted():
    assert decide(contest({"a": 100, "all_negative": 0})).action == "adopt"


@pytest.mark.parametrize(("limit", "action"), [(0.5, "adjust"), (0.62, "switch"), (0.7, "keep"), (0.9, "adjust")])
def test_no_change_may_break_a_gate_that_the_champion_meets(limit, action):
    recalls = [figure("recall", value, model=name) for name, value in {"a": 0.8, "adjusted": 0.6, "b": 0.65}.items()]
    evidence = contest({"a": 100, "adjusted": 200, "b": 190}, also=recalls, champion="a")
    assert decide(evidence, rules_of([{"metric": "recall", "model": "a", "min": limit}], "ab")).action == action


OPTIONS = ("a", "adjusted", "b", "c", "logistic_baseline", "all_negative")
GAINS = st.fixed_dictionaries(dict.fromkeys(OPTIONS, st.integers(0, 60)))


@settings(max_examples=60)
@given(GAINS, st.none() | GAINS, st.sampled_from(["a", None]))
def test_the_pick_agrees_with_its_own_table_whatever_else_is_far_behind(test, dev, champion):
    def verdict_with(**more):
        sets = [each and {k: v for k, v in each.items() if champion or k != "adjusted"} | more for each in (test, dev)]
        return decide(contest(*sets, champion=champion))

    verdict = verdict_with()
    gain = test[verdict.option]
    # With three challengers the margin is up to 1.85 standard errors, and 2% of the gain is up to 1.2.
    assert max(test[name] for name in verdict.leaderboard) - gain < 18.5 + 1.2
    if verdict.action != "keep":
        assert champion is None or gain > test["a"]
    if verdict.action in ("switch", "adopt"):
        assert gain > test["all_negative"]
    assert verdict_with(hopeless=-500).option == verdict.option
