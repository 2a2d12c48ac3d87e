"""A scenario gives what the spec would give with its costs and budget."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, audit, refusal, scored

pytestmark = pytest.mark.quick


@pytest.mark.long
def test_each_scenario_equals_its_own_audit():
    sets = {
        name: scored(1500, seed=seed).assign(amount=np.arange(1500) % 40, day="2026-01-01")
        for seed, name in enumerate(["dev", "test"])
    }
    base = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 50}, "budget": {"share": 0.1}, "time": "day"}
    cases = {
        "dear": ({"costs": {"fp": 5000}}, {"costs": {"tp": 5, "fp": 5000}}),
        "free": ({"budget": None}, {"budget": None}),
        "by row": ({"benefits": {"tp": "amount"}},) * 2,
        "daily": ({"budget": {"actions": 9, "per": "day"}},) * 2,
    }
    got = audit(sets, scenarios={name: change for name, (change, _) in cases.items()}, **base)
    for scenario in got.results.scenarios[1:]:
        alone = audit(sets, **base | cases[scenario.name][1])
        assert (scenario.model, scenario.outcome) == (alone.verdict.model, alone.verdict.outcome)
        for metric in (scenario.metric, "threshold", "profit"):
            expected = replace(alone.row(metric), variant=scenario.name, basis="scenario")
            assert got.row(metric, variant=scenario.name) == expected
    assert "As audited miss 45 false alarm 5 budget 10% dear miss 45 false alarm 5,000" in got.page.text


def test_a_scenario_names_no_model_where_none_is_to_be_used():
    sets = {name: scored(3000, seed=seed) for seed, name in enumerate(["dev", "test"])}
    scenarios = {"same": {"costs": {"fp": 4.1}}, "futile": {"costs": {"tp": 11}}}
    got = audit(sets, scenarios=scenarios, champion="m", **PAYOFFS)
    assert got.answer("scenarios").endswith('In "futile", the choice is to act on nobody.')
    sets = {name: frame.assign(b=frame.label if name == "dev" else 1 - frame.label) for name, frame in sets.items()}
    got = audit(sets, models={"m": {"predictions": "score"}, "b": {"predictions": "b"}}, scenarios=scenarios, **PAYOFFS)
    assert [each.instead or each.model for each in got.results.scenarios] == ["m", "m", "to act on nobody"]


@pytest.mark.usefixtures("no_charts")
def test_scenarios_of_the_other_tasks():
    data = {"label": [1, 2, 3, 3], "score": [1, 3, 3, 1]}
    got = audit(data, task="regression", costs={"over": 1, "under": 1}, scenarios={"s": {"costs": {"under": 9}}})
    assert got("average_cost", variant="s") == (1 + 2 * 9) / 4
    change = {"s": {"costs": [{"actual": 3, "predicted": 1, "cost": 9}]}}
    got = audit(data, task="multiclass", costs=[{"cost": 1}], scenarios=change)
    assert got("average_cost", variant="s") == (1 + 9) / 4
    assert "As audited" in got.page.text


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ({}, "scenarios.s: it changes nothing"),
        ({"cost": {"fp": 1}}, 'did you mean "costs"?'),
        ({"costs": {"fp": "price"}}, 'scenarios.s.costs.fp: column "price" is not in'),
        ({"costs": {"over": 1}}, "not the costs of a binary task"),
        ({"budget": {"actions": 1, "per": "day"}}, "needs each row's date"),
        ({"costs": {"fp": -4, "tp": 99}}, "pay better than the right answers"),
    ],
)
def test_a_faulty_scenario_is_refused(scenario, expected):
    assert expected in refusal(EIGHT_ROWS, scenarios={"s": scenario}, **PAYOFFS)
