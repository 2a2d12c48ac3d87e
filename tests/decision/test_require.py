"""`require`: the most valuable decision that meets a rate on new rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import audit, cli, night, refusal, scored, write
from scipy.stats import binom

COSTS = {"fp": 4, "fn": 10}
RECALL = {"recall": 0.9}


def sets(rows=1500, **options):
    return {"dev": scored(rows, seed=1, **options), "test": scored(rows, seed=2, **options)}


def cheapest(frame, qualifies, costs=COSTS):
    """Every threshold, tried one by one."""
    positive = frame.label == 1

    def cost(threshold):
        acted = frame.score >= threshold
        return costs["fp"] * (acted & ~positive).sum() + costs["fn"] * (~acted & positive).sum()

    return min((each for each in sorted(frame.score, reverse=True) if qualifies(frame.score >= each)), key=cost)


def test_a_required_recall_takes_the_cheapest_threshold_that_order_statistics_allow():
    data = sets(600)
    positive = data["dev"].label == 1
    n = positive.sum()
    k = max(k for k in range(1, n) if binom.sf(k - 1, n, 0.1) >= 0.95)
    got = audit(data, costs=COSTS, require=RECALL)
    assert got("threshold") == cheapest(data["dev"], lambda acted: (positive & ~acted).sum() < k)
    assert (got.verdict.model, got.verdict.threshold, got.report.passed) == ("m", got("threshold"), True)
    assert got.gates[0].startswith("passed: Recall of m is")


@pytest.mark.parametrize("require", [{"false_positive_rate": 0.02}, {"specificity": 0.98}])
def test_a_required_false_positive_rate(require):
    data = sets(600)
    negative = data["dev"].label == 0
    n = negative.sum()
    k = max(k for k in range(1, n) if binom.sf(k - 1, n, 0.02) >= 0.95)
    costs = {"fp": 1, "fn": 10}
    got = audit(data, costs=costs, require=require)
    assert got("threshold") == cheapest(data["dev"], lambda acted: (negative & acted).sum() < k, costs)


def test_what_it_costs_is_the_gain_without_it_less_the_gain_with_it():
    free = audit(sets(), costs=COSTS)
    got = audit(sets(), costs=COSTS, require=RECALL)
    assert got("requirement_cost") == pytest.approx(free("gain") - got("gain"))
    assert got("gain_without_requirement") == pytest.approx(free("gain"))
    assert got.row("requirement_cost").low > 0
    assert "Meeting the requirement gives up" in got.line("The catch")
    # Doing nothing would gain more here, and is ruled out.
    assert got("gain") < 0
    assert "all_negative" in got.verdict.missing_requirement
    assert "not shown to pay" not in " ".join(got.results.next_steps)


def test_one_that_is_met_anyway_changes_nothing():
    free = audit(sets(), costs=COSTS)
    got = audit(sets(), costs=COSTS, require={"recall": 0.2})
    assert (got("threshold"), got("gain"), got("requirement_cost")) == (free("threshold"), free("gain"), 0)
    assert "The requirement costs nothing: the most valuable threshold meets it." in got.answer("requirement")


def test_with_too_few_positives_it_takes_the_plain_estimate_and_says_so():
    dev = scored(220, seed=1)
    positives = np.sort(dev.score[dev.label == 1])
    assert 20 <= len(positives) < 29
    got = audit({"dev": dev, "test": scored(300)}, require=RECALL)
    assert got("threshold") == positives[2]
    assert "too few positives in dev" in got.finding("few_for_requirement")


def test_a_pinned_threshold_is_checked_and_never_moved():
    got = audit(sets(), costs=COSTS, require=RECALL | {"precision": 0.2}, threshold=0.5)
    assert (got("threshold"), got.verdict.outcome, got.verdict.model) == (0.5, "no_decision", None)
    assert got.results.next_steps[0].startswith("Remove the pinned threshold of m")
    met = audit(sets(), costs=COSTS, require=RECALL, threshold=0.02)
    assert (met("threshold"), met.verdict.model) == (0.02, "m")


def test_when_nothing_meets_it_the_report_says_how_near_the_best_comes_and_exits_with_1(no_charts):
    data = pd.concat(
        each.assign(set=name, weak=each.score.sample(frac=1, random_state=0).to_numpy())
        for name, each in sets().items()
    )
    spec = (
        "target: label\ndatasets: {all: {path: data.csv, split: {column: set}}}\n"
        "models: {weak: {predictions: weak}, m: {predictions: score}}\n"
        "costs: {fp: 4, fn: 10}\nrequire: {recall: 90%, false_positive_rate: 2%}\n"
    )
    result = cli("run", write(spec, data.to_csv(index=False)), "--format", "html", "--handoff")
    verdict = json.loads(Path("reports/audit/results.json").read_text("utf-8"))["verdict"]
    assert (result.exit_code, verdict["outcome"], verdict["model"], verdict["threshold"]) == (
        1,
        "no_decision",
        None,
        None,
    )
    assert "nothing is shown to meet a recall of 90% and a false positive rate of at most 2%" in verdict["headline"]
    assert verdict["text"][0].startswith("The nearest is m, with a recall of")
    assert 'failures="1"' in Path("reports/audit/junit.xml").read_text("utf-8")
    assert not Path("reports/audit/handoff").exists()


def test_a_budget_that_ends_before_the_recall_is_reached_leaves_no_decision():
    got = audit(sets(), costs=COSTS, require=RECALL, budget={"share": 0.1})
    assert got.verdict.outcome == "no_decision"
    assert got.results.next_steps[0].startswith("Raise the budget")
    roomy = audit(sets(), costs=COSTS, require=RECALL, budget={"share": 0.8})
    assert roomy.verdict.model == "m"
    assert roomy("recall_within_budget", on="dev") >= 0.9


def test_a_threshold_from_dev_that_clearly_fails_on_test_is_chosen_again_there():
    data = sets()
    data["test"] = data["test"].assign(score=data["test"].score / 5)
    got = audit(data, costs=COSTS, require=RECALL)
    assert (got.verdict.model, got("threshold")) == ("m", audit(data["test"], costs=COSTS, require=RECALL)("threshold"))
    assert "chosen again on test" in got.finding("requirement_moved")


def test_a_set_without_positives_does_not_let_doing_nothing_meet_a_recall():
    data = sets()
    got = audit(data | {"test": data["test"].query("label == 0")}, costs=COSTS, require=RECALL, champion="m")
    assert (got.verdict.model, got.results.status) == ("m", "pending")


@pytest.mark.parametrize(("adjust", "model", "action"), [(True, "old", "adjust"), (False, "m", "switch")])
def test_a_champion_that_misses_it_is_adjusted_or_replaced_with_a_warning(adjust, model, action):
    models = {"old": {"predictions": "score", "threshold": 0.3, "adjust": adjust}, "m": {"predictions": "score"}}
    got = audit(sets(), costs=COSTS, require=RECALL, models=models, champion="old")
    assert (got.verdict.model, got.verdict.action, got.results.status) == (model, action, "watch")
    assert got.verdict.missing_requirement == ("old", "all_negative")
    assert "but misses the requirement" in got.line("The catch")


def test_a_model_that_only_lacks_the_margin_is_not_said_to_miss_it():
    frame = scored(1500)
    reached = frame.nlargest(300, "score").label.sum() / frame.label.sum()
    got = audit(frame, costs={"fp": 1, "fn": 20}, budget={"share": 0.2}, require={"recall": reached - 0.01})
    assert got.verdict.hurdle("m") == "is not sure to meet the requirement on new rows"


@pytest.mark.parametrize(
    ("require", "decide_by"), [(RECALL, "false_positive_rate"), ({"false_positive_rate": 0.3}, "recall")]
)
def test_with_no_costs_it_makes_the_most_of_the_other_rate(require, decide_by):
    data = {
        name: each.assign(worse=scored(1500, 0.7, seed).score) for seed, (name, each) in enumerate(sets().items(), 1)
    }
    got = audit(data, require=require, models={"worse": {"predictions": "worse"}, "m": {"predictions": "score"}})
    assert (got.results.setting.decide_by, got.verdict.model) == (decide_by, "m")
    ((metric, limit),) = require.items()
    assert got(metric, on="dev") == pytest.approx(limit, abs=0.04)


def test_without_dev_the_counts_are_those_of_the_printed_threshold():
    frame = scored(1500).assign(score=lambda rows: rows.score.round(2))
    got = audit(frame, costs=COSTS, require=RECALL)
    assert got("share") == (frame.score >= got.verdict.threshold).mean()
    assert 0.9 < got("recall") < 0.97


def test_scores_that_point_down_and_their_weights_give_the_same_decision():
    got = audit(sets(), costs=COSTS, require=RECALL)
    flipped = {name: each.assign(score=-each.score, w=3.0) for name, each in sets().items()}
    lower = {"m": {"predictions": "score", "direction": "lower"}}
    other = audit(flipped, costs=COSTS, require=RECALL, models=lower, weight="w")
    assert other("threshold") == -got("threshold")


def test_slices_scenarios_and_gates_follow_it():
    data = {name: each.assign(region=each.index % 2) for name, each in sets().items()}
    keys = {"costs": COSTS, "require": RECALL, "slices": ["region"], "gates": [{"metric": "recall", "min": 0.85}]}
    got = audit(data, scenarios={"dear": {"costs": {"fp": 40}}}, **keys)
    assert sum(got("gain", within=f"region={each}") for each in (0, 1)) == pytest.approx(got("gain"))
    assert got("threshold", variant="dear") == got("threshold")
    assert got.report.passed


def test_a_night_that_misses_it_is_an_incident():
    keys = {"costs": COSTS, "require": {"recall": 0.8, "precision": 0.2}, "threshold": 0.06}
    history = [night(scored(1500, seed=day), day, **keys).results for day in range(3)]
    frame = scored(1500, seed=3)
    got = night(frame.assign(score=frame.score / 5), 3, history, **keys)
    assert got.results.health[0] == "m began to fail on 4 January."


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"require": {}}, "nothing is required"),
        ({"require": {"recall": 90}}, "require.recall"),
        ({"require": {"recal": 0.9}}, "recall"),
        ({"require": RECALL, "task": "regression"}, "does not apply to a regression"),
    ],
)
def test_refusals(keys, cause):
    assert cause in refusal(scored(50), **keys)
