"""What the report says of other amounts is what a run at those amounts gives."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, ROOT, Audit, audit, refusal, scored
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from scipy.special import softmax
from sparing import only_sections

import reportgen
from reportgen.verdict.decision import Decision

BOTH = {"m": {"predictions": "score"}, "n": {"predictions": "rival"}}
RULES = [
    {},
    {"budget": {"share": 0.15}},
    {"threshold": "tuned"},
    {"champion": "n", "models": BOTH | {"n": BOTH["n"] | {"threshold": 0.4}}},
    {"require": {"recall": 0.7}},
    {"review": {"cost": 1, "error_rate": 0.05, "capacity": {"share": 0.1}}},
    {"population": 50_000, "models": BOTH | {"m": BOTH["m"] | {"price": {"per_case": 0.2}}}},
]


def rows(size, seed):
    rng, frame = np.random.default_rng([seed, 1]), scored(size, seed=seed, prevalence=0.2)
    return frame.assign(rival=(frame.score + rng.normal(0, 0.08, size)).clip(0, 1), amount=rng.integers(1, 9, size))


def number(text):
    return float(text.replace(",", "").replace("$", ""))


def gain_at(got, option, more_for_a_miss):
    """The option's own decisions, counted by hand at another cost of a miss."""
    decision = Decision(got.results, option)
    return decision.gain.number + decision.row("tp").number * more_for_a_miss * got("population", "") / got("rows", "")


@settings(max_examples=14)
@given(st.sampled_from(RULES), st.integers(0, 99), st.booleans(), st.booleans())
def test_where_the_decision_is_said_to_hold_a_run_finds_no_larger_loss(rules, seed, has_dev, has_range):
    sets = {"test": rows(500, seed)} | ({"dev": rows(400, seed + 100)} if has_dev else {})
    keys = {"models": BOTH, "currency": "USD"} | rules
    with only_sections("costs"):
        got = audit(sets, costs={"fp": 4, "fn": {"between": [6, 50], "likely": 20} if has_range else 20}, **keys)
    if got.verdict.model is None:
        assert got.results.sensitivities == ()
        return
    (sensitivity,) = got.results.sensitivities
    holding = [trial.value for trial in sensitivity.trials if trial.holds]
    bound = f"at most ${sensitivity.at_most:,g}" if sensitivity.at_most else "no"
    said = f"values from {holding[0]} to {holding[-1]}, deciding again would gain {bound}"
    assert (said in got.answer("costs")) == (len(holding) > 1)
    for trial in sensitivity.trials:
        with only_sections():
            again = audit(sets, costs={"fp": 4, "fn": number(trial.value)}, **keys)
        if again.verdict.model is None or got.verdict.hurdle(again.verdict.option):
            continue
        ours = gain_at(got, got.verdict.option, number(trial.value) - 20)
        lost = Decision(again.results, again.verdict.option).gain.number - ours
        assert lost <= trial.shortfall + 1e-6
        if number(holding[0]) <= number(trial.value) <= number(holding[-1]):
            assert lost <= sensitivity.at_most + 1e-6


@only_sections("costs")
def test_page_one_gives_the_worth_at_the_worst_end_and_where_it_breaks_even():
    keys = {"models": {"m": {"predictions": "score", "threshold": 0.9}}, "champion": "m", "currency": "USD"}
    got = audit({"dev": rows(3000, 1), "test": rows(900, 2)}, costs={"fp": 4, "fn": {"between": [2, 30]}}, **keys)

    def lead_at(cost):
        return gain_at(got, "m (adjusted)", cost - 16) - gain_at(got, "m", cost - 16)

    catch = got.line("The catch")
    said = re.search(r"costs \$2 and not \$16, this is (\S+) worse than today; it breaks even at about (\S+)\. ", catch)
    assert -number(said[1]) == pytest.approx(lead_at(2), rel=0.005)
    assert lead_at(number(said[2]) - 0.01) < 0 < lead_at(number(said[2]) + 0.01)
    assert "Another action does better if a miss costs as little as $" in catch
    assert ", at the likely amounts." in got.line("How sure")


@only_sections("costs")
def test_the_decision_does_not_hold_where_today_is_better_by_however_little():
    models = {"m": {"predictions": "score", "price": {"fixed": {"between": [0, 1000], "likely": 0}}}, "n": BOTH["n"]}
    got = audit(rows(6000, 0), models=models, champion="n", costs={"fp": 4, "fn": 20})
    trials = got.results.sensitivities[0].trials
    assert [each.holds for each in trials] == [each.lead >= 0 for each in trials]
    assert {each.holds for each in trials} == {True, False}


@only_sections("costs")
@pytest.mark.parametrize("limit", [{"total": 500}, {}])
def test_a_dearer_action_is_paid_from_the_same_money(limit):
    action, test = {"between": [2, 10], "likely": 5}, rows(1500, 2)
    keys = {
        "costs": {"tp": action, "fp": action},
        "benefits": {"tp": {"between": [12, 48]}},
        "champion": "all_negative",
    }
    got = audit({"dev": rows(1500, 1), "test": test}, budget={"per_action": 5} | limit, **keys)
    bought = got("spend") / 10
    by_score = test.sort_values("score", ascending=False).label.cumsum()
    hits = np.interp(bought, np.arange(1, 1501), by_score)
    (of_the_action,) = [each for each in got.results.sensitivities if each.clause == "an action costs"]
    assert of_the_action.trials[-1].lead == pytest.approx(30 * hits - 10 * bought, abs=5)
    said = re.search(r"worst end, this is (\S+) (better|worse) than today", got.line("The catch"))
    assert number(said[1]) * (1 if said[2] == "better" else -1) == pytest.approx(12 * hits - 10 * bought, abs=5)


@only_sections("costs")
def test_a_loss_against_doing_nothing_is_said_even_if_today_loses_more():
    keys = {"models": {"m": {"predictions": "score", "threshold": 0.02}}, "champion": "m"}
    got = audit({"dev": rows(3000, 1), "test": rows(900, 2)}, costs={"fp": 4, "fn": {"between": [2, 30]}}, **keys)
    said = re.search(
        r"better than today; .* The decision can also be (\S+) worse than doing nothing", got.line("The catch")
    )
    assert -number(said[1]) == pytest.approx(gain_at(got, got.verdict.option, 2 - 16), abs=5)


@only_sections("costs")
def test_with_several_ranges_the_worst_of_each_is_taken_and_the_weightiest_is_named():
    action = {"between": [4.9, 5.1]}
    keys = {"costs": {"tp": action, "fp": action}, "benefits": {"tp": {"between": [8, 30]}}, "champion": "all_negative"}
    got = audit({"dev": rows(3000, 1), "test": rows(900, 2)}, **keys)
    assert [each.clause for each in got.results.sensitivities] == ["a hit earns", "an action costs"]
    worst = 8 * got("tp") - 5.1 * (got("tp") + got("fp"))
    said = re.search(r"With every range at its worst end, this is (\S+) worse than today", got.line("The catch"))
    assert -number(said[1]) == pytest.approx(worst, abs=1)
    assert got.line("The catch").endswith("Pin down first what a hit earns.")


@only_sections("costs")
def test_a_regression_keeps_its_shift_while_a_new_run_chooses_another():
    rng = np.random.default_rng(0)
    sets = {name: pd.DataFrame({"label": rng.normal(50, 10, 600), "score": 50.0}) for name in ("dev", "test")}
    keys = {"task": "regression", "champion": "m", "models": {"m": {"predictions": "score", "shift": -20}}}
    got = audit(sets, costs={"over": 1, "under": {"between": [0.5, 5.5]}}, **keys)
    error = 50 + got("cheapest_shift", got.verdict.option) - sets["test"].label
    for trial in got.results.sensitivities[0].trials:
        again = audit(sets, costs={"over": 1, "under": number(trial.value)}, **keys)
        ours = -np.where(error > 0, error, -number(trial.value) * error).sum()
        assert trial.lead == pytest.approx(ours - again("profit_shifted"), rel=0.005)
        best = max(again("profit_shifted", name) for name in again.verdict.leaderboard)
        assert best - ours - 1e-6 <= trial.shortfall <= 1.1 * max(best - ours, 0) + 1e-6


@only_sections("costs")
def test_a_multiclass_model_keeps_its_answers_while_a_new_run_gives_others():
    rng = np.random.default_rng(0)
    chances = softmax(2 * rng.normal(size=(900, 3)), axis=1)
    label = (chances.cumsum(axis=1) > rng.random((900, 1))).argmax(axis=1)
    frame = pd.DataFrame(chances, columns=list("abc")).assign(label=np.array(list("abc"))[label])
    keys = {"task": "multiclass", "models": {"m": {"predictions": {each: each for each in "abc"}}}}
    got = audit(frame, costs=[{"cost": 1}, {"actual": "a", "cost": {"between": [1, 20], "likely": 2}}], **keys)
    (sensitivity,) = got.results.sensitivities
    assert sensitivity.clause == 'a wrong answer for "a" costs'
    answers = (chances * [2, 1, 1]).argmax(axis=1)
    ours = -np.where(answers == label, 0, np.where(label == 0, 20, 1)).sum()
    lost = audit(frame, costs=[{"cost": 1}, {"actual": "a", "cost": 20}], **keys)("profit") - ours
    assert 0 < lost <= sensitivity.trials[-1].shortfall <= 1.1 * lost


@only_sections("costs")
def test_a_price_in_doubt_can_turn_the_choice():
    models = {"m": {"predictions": "score", "price": {"per_case": {"between": [0, 2], "likely": 0}}}, "n": BOTH["n"]}
    frame = rows(2000, 0).assign(rival=lambda each: each.rival.round(0))
    got = audit(frame, models=models, costs={"fp": 4, "fn": 20})
    dearest = got.results.sensitivities[0].trials[-1]
    assert (got.verdict.model, dearest.best, dearest.holds) == ("m", "n", False)
    assert dearest.shortfall == pytest.approx(2 * 2000 - got("gain", "m", "n"), rel=0.1)


@pytest.mark.long
def test_the_loans_are_tried_with_the_champion_as_it_runs():
    got = Audit(reportgen.run(ROOT / "examples/loans/audit.yaml", jobs=1))
    spec = YAML(typ="safe").load(ROOT / "examples/loans/audit.yaml")
    spec["datasets"]["loans"]["path"] = ROOT / "examples/loans/loans.csv"
    spec["costs"]["fn"]["times"] = 0.35
    again = Audit(reportgen.run(spec, jobs=1))
    half = got.results.sensitivities[0].trials[0]
    assert (half.value, half.holds, half.best) == ("0.5", False, again.verdict.option)
    assert "If a miss costs 0.5 times the stated amount, this is $" in got.line("The catch")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"costs": {"fn": {"between": [5, 5]}}}, "costs.fn: a range has a low end and then a higher one"),
        ({"costs": {"fn": {"between": [1, 2, 3]}}}, "a range has a low end and then a higher one"),
        ({"costs": {"fn": {"between": "60-200"}}}, "costs.fn: a range needs a list of its two ends"),
        ({"costs": {"fn": {"between": [1, 3], "likley": 2}}}, 'costs.fn: unknown key "likley" in a range'),
        ({"costs": {"fn": {"column": "id", "between": [1, 3]}}}, "{column: amount, times: {between:"),
        ({"review": {"cost": {"between": [1, 3], "mid": 2}}}, 'review.cost: unknown key "mid" in a range'),
        ({"costs": {"fn": {"min": 1, "max": 3}}}, "a range such as {between:"),
        ({"costs": {"fn": 2}, "scenarios": {"a": {"costs": {"fn": {"between": [1, 3]}}}}}, "cannot have a range"),
        ({"costs": {"fn": {"between": [1, "x"]}}}, "costs.fn.between"),
        ({"costs": {"fn": {"likely": 3}}}, "between"),
        ({"costs": {"fn": {"between": [1, 2], "likely": 3}}}, "`likely` is outside the range"),
        ({"costs": {"fn": {"column": "id", "times": [{"between": [1, 2]}] * 2}}}, "more than one range"),
        ({"costs": {"fp": 1, "fn": 4}, "review": {"cost": {"between": [-1, 2]}}}, "review.cost"),
        ({"task": "regression", "costs": {"over": {"between": [-1, 3]}, "under": 1}}, "cannot earn money"),
        ({"benefits": {"tp": 9}, "budget": {"per_action": 2}}, "the costs leave out the price of an action"),
        ({"costs": {"fp": 2}, "budget": {"per_action": {"between": [1, 3]}}}, "a range is not allowed here"),
    ],
)
def test_a_faulty_range_is_refused(keys, expected):
    assert expected in refusal(EIGHT_ROWS, **keys)
