"""Each outcome of the verdict, and what it may and may not depend on."""

import numpy as np
import pandas as pd
import pytest
from helpers import PAYOFFS, audit
from scipy.special import expit
from scipy.stats import norm
from sparing import only_sections

MODELS = {name: {"predictions": name} for name in "ab"}


def scored(seed, rows=3000, **strengths):
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < 0.3
    return pd.DataFrame({"label": label} | {name: rng.normal(shift * label) for name, shift in strengths.items()})


def verdict_of(dev, test, **keys):
    models = {name: {"predictions": name} for name in dev}
    return audit({"dev": scored(0, **dev), "test": scored(1, **test)}, models=models, **PAYOFFS, **keys)


def test_clear():
    got = verdict_of({"a": 1, "b": 2}, {"a": 1, "b": 2})
    assert (got.verdict.model, got.verdict.outcome, got.verdict.runner_up) == ("b", "clear", "a")
    assert got.row("gain", "b", "a").low > 0
    assert "Every other option is clearly behind." in str(got.report)


def test_a_close_call_says_what_rides_on_it():
    got = audit({"test": scored(1, a=1.95, b=2)}, models=MODELS, threshold=1, decide_by="profit", **PAYOFFS)
    verdict = got.verdict
    lead = got.row("profit", verdict.model, verdict.runner_up)
    z = lead.value / lead.se
    assert verdict.outcome == "too_close_to_call"
    # With one rival these have closed forms: the normal tail, and its expected loss.
    assert verdict.close_call.chance == pytest.approx(norm.cdf(z + verdict.least_lead / lead.se), abs=0.02)
    assert verdict.close_call.cost == pytest.approx(lead.se * (norm.pdf(z) - z * norm.sf(z)), rel=0.1)
    assert "Not knowing which option is best costs about" in got.line("How sure")


def test_a_model_that_is_not_recommended_is_not_warned_of():
    assert not verdict_of({"a": -2, "b": 2}, {"a": -2, "b": 2}, threshold=0.5).finding("beaten_by_baseline")
    alone = verdict_of({"a": -2}, {"a": -2}, threshold=0.5)
    assert alone.finding("beaten_by_baseline") == "a does not beat acting on everybody in money."


def test_when_the_sets_disagree_the_headline_set_decides():
    got = verdict_of({"a": 2, "b": 1}, {"a": 1, "b": 2})
    assert (got.verdict.model, got.verdict.outcome) == ("b", "dev_and_test_disagree")
    assert got.verdict.headline.startswith("Use b and")
    assert "Find out what changed between dev and test." in got.results.next_steps


@pytest.mark.parametrize(("hidden", "model"), [(0.1, "logistic_baseline"), (1, "a")])
@only_sections("checks")
def test_a_fitted_baseline_wins_unless_a_model_adds_2_percent(hidden, model):
    sets = {name: scored(seed, 20_000, x=1.5, z=hidden) for seed, name in enumerate(["train", "dev", "test"])}
    sets = {name: frame.assign(a=1.5 * frame.x + hidden * frame.z) for name, frame in sets.items()}
    assert audit(sets, models={"a": MODELS["a"]}, features=["x"], **PAYOFFS).verdict.model == model


def test_down_sampled_probabilities_are_cross_fitted_without_dev():
    frame = scored(0, 6000, a=1.5)
    frame["a"] = expit(1.5 * frame.a - 1.125)
    got = audit(frame, models={"a": MODELS["a"]}, prevalence=0.02, costs={"fp": 1, "fn": 20})
    assert (got.verdict.model, got.results.model("a").threshold_rule) == ("a", "cross_fitted")
    assert got("gain", "a") > 0.9 * got("best_gain", "a")


@pytest.mark.parametrize(("b", "model", "outcome"), [(2, "a", "champion_stays"), (3, "b", "clear")])
def test_the_champion_stays_unless_beaten(b, model, outcome):
    got = verdict_of({"a": 2, "b": b}, {"a": 2, "b": b}, champion="a")
    assert (got.verdict.model, got.verdict.outcome) == (model, outcome)


def test_without_dev_the_report_says_where_the_choice_was_made(no_charts):
    got = audit(scored(0, a=1, b=2), models=MODELS)
    assert (got.verdict.model, got.verdict.picked_on) == ("b", "test")
    assert "The choice weighs test alone" in got.answer("comparison")
    assert "Errors avoided" in got.page.text


def test_a_model_without_dev_loses_only_what_needs_it(no_charts):
    got = audit({"dev": scored(0, a=1), "test": scored(1, a=1, b=2)}, models=MODELS)
    assert [got.results.model(name).threshold_rule for name in "ab"] == ["smooth", "cross_fitted"]
    assert got.verdict.picked_on == "test"
    assert "no predictions on dev" in got.page.text


def test_identical_models_are_not_told_apart():
    frame = scored(0, a=2)
    got = audit({"dev": frame.assign(b=frame.a), "test": frame.assign(b=frame.a)}, models=MODELS, **PAYOFFS)
    assert got.verdict.outcome == "too_close_to_call"
    assert "b makes the same decision on every row" in str(got.report)
    assert got.row("gain", "a", "b").p == got.row("roc_auc", "a", "b").p == 1


@pytest.mark.parametrize("metric", ["roc_auc", "average_cost", "f1", "precision", "mcc", "profit_at_budget"])
@only_sections("checks")
def test_deciding_by_another_metric_follows_its_direction(metric):
    got = verdict_of({"a": 1, "b": 3}, {"a": 1, "b": 3}, decide_by=metric, budget={"share": 0.3})
    assert (got.verdict.model, got.verdict.outcome) == ("b", "clear")


@pytest.mark.parametrize("seed", range(3))
def test_test_labels_change_no_model_and_no_threshold(seed):
    sets = {name: scored(10 * seed + i, 300, a=1, x=1, z=0.5) for i, name in enumerate(["train", "dev", "test"])}
    forest = {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 20}}
    keys = {"models": {"a": {"predictions": "a"}, "forest": forest}, "budget": {"share": 0.3}, **PAYOFFS}

    def settled(labels):
        got = audit(sets | {"test": sets["test"].assign(label=labels)}, **keys)
        table = got.report.metrics
        elsewhere = table[table.dataset != "test"].reset_index(drop=True).to_csv()
        # The scores on the test rows show in the thresholds of their cost curves.
        scores = {name: got.curve("cost_by_probability", name)[0][0] for name in ("forest", "logistic_baseline")}
        policy = [(got("threshold", name), got("share", name)) for name in got.results.rankers]
        return policy, scores, elsewhere

    labels = sets["test"].label
    original = settled(labels)
    assert settled(~labels) == original
    assert settled(np.random.default_rng(seed).permutation(labels)) == original


def test_the_best_ranker_is_not_recommended_at_a_loss():
    got = audit(
        {"test": scored(1, a=2)},
        models={"a": {"predictions": "a", "threshold": -1}},
        decide_by="roc_auc",
        benefits={"tp": 1},
        costs={"fp": 4},
    )
    assert got("gain", "a") < 0
    assert got.verdict.headline.endswith("but loses money at its threshold.")
    assert not any(step.startswith("Set a") for step in got.results.next_steps)


def test_no_step_moves_a_threshold_to_no_better_than_the_winning_rule():
    got = verdict_of({"a": 0}, {"a": 0}, threshold=2)
    assert got.verdict.model == "all_positive"
    assert got.results.next_steps[0].startswith("Check the costs. If they are right")


@pytest.mark.parametrize(("rows", "waits"), [(300, True), (30_000, False)])
def test_waiting_is_advised_only_while_much_rides_on_it(rows, waits):
    rng = np.random.default_rng(3)
    label = rng.random(rows) < 0.3
    frame = pd.DataFrame({"label": label * 1} | {name: rng.normal(1.5 * label) for name in MODELS})
    got = audit(frame, models=MODELS, threshold=1, decide_by="profit", currency="USD", **PAYOFFS)
    call = got.verdict.close_call
    assert bool(call.rows_to_wait) == waits
    assert ("pays to check again" if waits else "expected to add little.") in got.line("How sure")
    assert any(f"after {call.rows_to_wait:,} more cases" in step for step in got.results.next_steps) == waits
    if waits:
        # A slow obvious loop: draw the truth, then the new rows' estimate of it, and choose again on all the rows.
        lead = got.row("profit", got.verdict.runner_up, got.verdict.model)
        more = call.rows_to_wait / rows
        truth = rng.normal(lead.value, lead.se, 200_000)
        estimate = (lead.value + more * rng.normal(truth, lead.se / np.sqrt(more))) / (1 + more)
        assert call.gain_from_waiting == pytest.approx(np.mean(truth * (estimate > got.verdict.least_lead)), rel=0.1)
