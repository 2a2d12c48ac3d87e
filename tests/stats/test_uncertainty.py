"""Seeded simulations: do 95% intervals hold the truth 95% of the time, and are equal models left alone?

Run with `-n 0 -s` to see the rates.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from simulation import World, study_of

from reportgen.gathering import deciding_evidence
from reportgen.stats.arrays import EntrySizes, repeated
from reportgen.stats.budget import Acted, Queue
from reportgen.stats.intervals import mcnemar, normal_difference, percentile_difference, standard_error
from reportgen.stats.ranking import Ranking
from reportgen.stats.resample import BUNDLES, Bundles, MarginalRow, Plan, Resampler
from reportgen.stats.scoring import roc_auc
from reportgen.tasks.binary import decisions, scores
from reportgen.tasks.binary.task import TASK
from reportgen.verdict.pick import decide

# (world, cost of a miss, threshold, budget share). Each expects 100 rows of a class and 10 in every cell, or more.
GRID = [
    (World(0.70, 0.50, 240), 1, 0.5, 0.25),
    (World(0.80, 0.20, 600), 5, 1 / 6, 0.15),
    (World(0.90, 0.10, 1500), 20, 1 / 21, 0.08),
    (World(0.95, 0.14, 5000), 9, 0.1, 0.12),
]
METHODS = {
    "DeLong": ["roc_auc"],
    "average precision": ["average_precision"],
    "mean": ["brier", "log_loss"],
    "Wilson": ["accuracy", "precision", "recall"],
    "F1 and MCC": ["f1", "mcc"],
    "money": ["average_cost", "gain_per_case"],
    "within a budget": ["gain_per_case_within_budget", "precision_within_budget", "recall_within_budget"],
}


def covered(study, truth, modules=(scores, decisions)):
    """For each metric of each model, whether its interval holds the truth."""
    rows = (row for module in modules for row in module.measure(study))
    own = [row for row in rows if row.model in ("a", "b") and not row.versus and row.metric in truth]
    return [(row.metric, row.low <= truth[row.metric] <= row.high) for row in own]


def coverage_by_method(hits):
    rate = pd.DataFrame(hits, columns=["metric", "hit"]).groupby("metric").hit.mean()
    rates = {method: float(rate[metrics].mean()) for method, metrics in METHODS.items() if metrics[0] in rate}
    print({method: round(each, 3) for method, each in rates.items()})
    return rates


def outside(rates):
    return {method: rate for method, rate in rates.items() if not 0.93 <= rate <= 0.97}


@pytest.mark.long
def test_intervals_cover_the_truth_across_the_grid():
    rng, hits = np.random.default_rng(1), []
    for world, miss, threshold, share in GRID:
        truth = world.truth(threshold, miss, share)
        keys = {"costs": {"fp": 1, "fn": miss}, "threshold": threshold, "budget": {"share": share}}
        for _ in range(150):
            hits += covered(study_of(world.sample(rng), baselines=False, **keys), truth)
    rates = coverage_by_method(hits)
    assert rates.keys() == METHODS.keys()
    assert not outside(rates)


@pytest.mark.long
def test_intervals_cover_the_truth_with_groups_weights_and_amounts():
    world, rng, hits = World(0.8, 0.3, 1800), np.random.default_rng(2), []
    truth = world.truth(0.25, 3, 0.2)
    keys = {"costs": {"fp": 1, "fn": "amount"}, "threshold": 0.25, "budget": {"share": 0.2}}
    for _ in range(500):
        frame = world.sample(rng, group_size=3)
        frame["weight"], frame["amount"] = rng.lognormal(0, 0.5, world.rows), rng.gamma(3, 1, world.rows)
        hits += covered(study_of(frame, baselines=False, group="group", weight="weight", **keys), truth)
    assert not outside(coverage_by_method(hits))


@pytest.mark.long
def test_intervals_cover_the_truth_with_a_daily_budget():
    world, days, actions, rng, hits = World(0.8, 0.2, 1200), 40, 3, np.random.default_rng(3), []
    # The truth has no closed form, so it is the plain average over very many days.
    many = World(0.8, 0.2, 3_000_000).sample(rng)
    label, score = (many[column].to_numpy().reshape(-1, world.rows // days) for column in ("y", "a"))
    top = np.take_along_axis(label, np.argsort(-score)[:, :actions], axis=1)
    truth = {
        "gain_per_case_within_budget": np.where(top, 5, -1).sum() / label.size,
        "precision_within_budget": top.mean(),
        "recall_within_budget": top.sum() / label.sum(),
    }
    day = pd.date_range("2026-01-01", periods=days).repeat(world.rows // days)
    keys = {"costs": {"fp": 1, "fn": 5}, "threshold": 0, "time": "day", "budget": {"actions": actions, "per": "day"}}
    for _ in range(300):
        hits += covered(study_of(world.sample(rng).assign(day=day), baselines=False, **keys), truth, [decisions])
    assert not outside(coverage_by_method(hits))


def paired_p_values(frame, miss, threshold, share, rng):
    label, weight = frame.y.to_numpy(), repeated(1.0, len(frame))
    bundles = Bundles(label, weight, rng.permutation(len(frame)) % BUNDLES)
    resampler = Resampler(bundles.of_everyone(), ((~label).sum(), label.sum()), (-1, miss), (0, 0), seed=0)
    auc, right, plans = [], [], []
    for name in "ab":
        ranking, acts = Ranking.of(frame[name].to_numpy()), frame[name].to_numpy() >= threshold
        queue = Queue.of(ranking, weight, ranking.cut(threshold), None, relative=True)
        auc.append(roc_auc(ranking, label, weight))
        right.append(acts == label)
        plans.append(Plan(name, Acted.of(acts), {True, False}))
        margin = queue.margin(share, acted := queue.acted(share), EntrySizes.of_rows(weight))
        at_cut = margin and MarginalRow(label[margin.near].mean(), np.where(label, miss, -1)[margin.near].mean())
        plans.append(Plan(name, acted, {True, False}, at_cut))
    gains = [
        each.gain for each in resampler.outcomes(plans, [bundles.of_plan(each.acted, each.varying) for each in plans])
    ]
    free, within = gains[::2], gains[1::2]
    se = standard_error(auc[0].influence - auc[1].influence, None)
    money, budgeted = free[0] - free[1], within[0] - within[1]
    return {
        "DeLong": normal_difference(auc[0].value - auc[1].value, se).p,
        "McNemar": mcnemar((right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum()),
        "money": percentile_difference(money[0], money[1:]).p,
        "within a budget": percentile_difference(budgeted[0], budgeted[1:]).p,
    }


@pytest.mark.long
def test_paired_tests_tell_equal_models_apart_in_at_most_6_percent_of_runs():
    rng, apart = np.random.default_rng(4), defaultdict(list)
    for world, miss, threshold, share in GRID:
        for _ in range(600):
            for method, p in paired_p_values(world.sample(rng), miss, threshold, share, rng).items():
                apart[method].append(p < 0.05)
    rates = {method: float(np.mean(runs)) for method, runs in apart.items()}
    print(rates)
    # A test that never fires would pass the upper bound too.
    assert all(0.02 <= rate <= 0.06 for rate in rates.values()), rates


@pytest.mark.long
@pytest.mark.parametrize(("noise", "low", "high"), [(0, 0, 0.06), (2, 0.9, 1)])
def test_the_verdict_is_clear_only_when_one_model_is_better(noise, low, high):
    world, rng, outcomes = World(0.85, 0.3, 800), np.random.default_rng(5), []
    for _ in range(40 if noise else 300):
        frame = world.sample(rng)
        frame["b"] = world.probability(world.signal(frame.b) + noise * rng.normal(size=world.rows))
        outcomes.append(decide(deciding_evidence(study_of(frame, costs={"fp": 1, "fn": 2}), TASK)).outcome)
    rate = outcomes.count("clear") / len(outcomes)
    print(rate)
    assert low <= rate <= high
