"""Every figure of the what-if panel is that of a run of the spec that it offers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Audit, audit, scored
from panels import assert_equals_the_run, looked_up, random_settings
from parts import as_if_large
from scipy.special import logit
from sparing import only_sections

import reportgen

MONEY = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 50}, "currency": "USD"}
CAMPAIGN = MONEY | {"budget": {"total": 4000, "per_action": 5}, "population": 10_000}
MISTAKES = {"costs": {"fp": 10, "fn": 30}}
BOTH = {"m": {"predictions": "score"}, "n": {"predictions": "rival"}}
BY_GAIN = {"m": {"predictions": "score", "rank_by": "expected_gain"}, "n": {"predictions": "rival"}}


def rows(size, seed=0):
    rng, frame = np.random.default_rng([seed, 1]), scored(size, seed=seed, prevalence=0.25)
    extra = {
        "amount": rng.integers(1, 90, size),
        "rate": rng.uniform(5, 20, size),
        "w": rng.uniform(0.5, 2, size),
        "day": rng.choice(pd.date_range("2026-01-01", periods=9), size),
    }
    frame = frame.assign(rival=(frame.score + rng.normal(0, 0.1, size)).clip(0, 1).round(1), **extra)
    return frame.assign(odds=logit(frame.score), safe=1 - frame.score, flag=(frame.score > 0.4) * 1)


def late(frame):
    return frame.assign(label=frame.label.mask(frame.index % 3 == 0))


TEST = {"test": rows(400)}
WITH_DEV = {"dev": rows(300, 1), "test": rows(400)}
KINDS = {
    "a budget in money": (WITH_DEV, CAMPAIGN),
    "no limit": (WITH_DEV, CAMPAIGN | {"budget": {"per_action": 5}, "benefits": {"tp": {"between": [12, 70]}}}),
    "probabilities that are off": ({"test": rows(900).assign(score=lambda each: each.score**1.5)}, MONEY),
    "no costs": (TEST, {}),
    "no costs, and decisions": (TEST, {"models": BOTH | {"o": {"predictions": "flag"}}}),
    "weights and folds": (TEST, MONEY | {"threshold": "tuned", "budget": {"actions": 30}, "weight": "w"}),
    "by row": (
        WITH_DEV,
        {
            "benefits": {"tp": "amount"},
            "costs": {"fp": {"column": "amount", "times": ["rate", {"between": ["1%", "4%"]}]}},
            "budget": {"share": 0.3},
            "weight": "w",
        },
    ),
    "by expected gain": (WITH_DEV, {"costs": {"fp": 9, "fn": "amount"}, "models": BY_GAIN, "budget": {"share": 0.2}}),
    "daily": (TEST, MONEY | {"time": "day", "threshold": "tuned", "budget": {"actions": 4, "per": "day"}}),
    "late labels": ({"test": late(rows(400))}, MONEY | {"budget": {"actions": 40}}),
    "a price": (
        TEST,
        CAMPAIGN | {"models": {"m": {"predictions": "score", "price": {"per_case": {"between": [0, 1]}, "fixed": 50}}}},
    ),
    "a champion": (WITH_DEV, MISTAKES | {"champion": "n", "models": BOTH | {"n": BOTH["n"] | {"threshold": 0.6}}}),
    "a requirement": (WITH_DEV, MISTAKES | {"require": {"recall": 0.8}, "budget": {"share": 0.6}}),
    "review": (TEST, MISTAKES | {"review": {"cost": 2, "error_rate": 0.05}}),
    "review, late labels and a requirement": (
        {"dev": rows(500, 1), "test": late(rows(600))},
        MISTAKES
        | {"time": "day", "require": {"recall": 0.85}, "review": {"cost": 2, "capacity": {"actions": 8, "per": "day"}}},
    ),
    "other kinds of score": (
        {"train": rows(200, 2), "test": rows(400)},
        MONEY
        | {
            "prevalence": 0.1,
            "features": ["odds"],
            "models": {
                "m": {"predictions": "safe", "direction": "lower"},
                "n": {"predictions": "odds", "kind": "logit"},
                "o": {"predictions": "flag"},
            },
        },
    ),
}


def run_of(spec, sets):
    Path("offered.yaml").write_text(spec, encoding="utf-8")
    with only_sections():
        return Audit(reportgen.run("offered.yaml", datasets=sets, jobs=1)).results


@pytest.mark.parametrize("how_many", [2, pytest.param(25, marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", KINDS)
def test_each_setting_equals_a_run_of_its_spec(kind, how_many):
    sets, keys = KINDS[kind]
    with only_sections("what_if"):
        panel = audit(sets, **{"models": BOTH} | keys).results.panel
    for setting in [(0, 0, 0), *random_settings(panel, np.random.default_rng(how_many), how_many)]:
        shown, spec = looked_up(panel, setting)
        assert_equals_the_run(shown, panel.headings, run_of(spec, sets))


def setting_of(panel, *texts):
    chosen = ([step.text in texts for step in control.steps] for control in panel.controls)
    return [each.index(True) if True in each else 0 for each in chosen]


@only_sections("what_if")
def test_a_dearer_action_buys_fewer_of_them():
    panel = audit(rows(900), **CAMPAIGN).results.panel
    shown, spec = looked_up(panel, setting_of(panel, "An action costs $10", "Budget: $2,000"))
    assert "costs: {tp: 10, fp: 10}" in spec
    assert "budget: {total: 2000, per_action: 10}" in spec
    assert shown["m"][1] == "2%"


@only_sections("what_if")
def test_a_budget_that_a_gate_needs_cannot_be_removed():
    def budgets(**keys):
        return [step.text for step in audit(rows(300), **CAMPAIGN, **keys).results.panel.controls[1].steps]

    assert set(budgets()) - set(budgets(gates=[{"metric": "recall_within_budget", "min": 0}])) == {"Budget: no limit"}


@only_sections("what_if")
def test_an_estimators_parameters_keep_their_types():
    forest = {
        "estimator": "sklearn.tree.DecisionTreeClassifier",
        "params": {"max_features": 1.0, "class_weight": {0: 2}},
    }
    sets = {"train": rows(200, 2), "test": rows(200)}
    panel = audit(sets, models={"2025": forest}, features=["odds", "rate"], **MONEY).results.panel
    assert "max_features: 1.0" in looked_up(panel, (1, 1, 1))[1]
    shown, spec = looked_up(panel, (1, 1, 1))
    assert_equals_the_run(shown, panel.headings, run_of(spec, sets))


@only_sections("what_if")
def test_without_the_appendix_the_rest_of_the_spec_stays_off_the_page():
    panel = audit(rows(300), seed=4321, report={"sections": {"exclude": ["appendix"]}}, **MONEY).results.panel
    assert "costs" in panel.spec
    assert "4321" not in panel.spec


@only_sections("what_if", "costs")
def test_a_set_that_is_counted_in_bins_has_no_panel_but_is_tried_at_other_costs():
    sets = {"test": rows(3000).assign(score=lambda each: each.score**3)}
    small = audit(sets, **MONEY).results.sensitivities[0].trials
    with as_if_large(streamed=False):
        large = audit(sets, **MONEY)
    assert large.results.panel is None
    assert "counted in bins" in large.skipped("what_if")
    assert [each.value for each in large.results.sensitivities[0].trials] == [each.value for each in small]
