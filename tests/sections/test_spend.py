"""The budget to ask for, and the table of spend against value."""

import pytest
from helpers import audit, scored
from sparing import only_sections

SETS = {"dev": scored(4000, auc=0.75, seed=1, prevalence=0.08), "test": scored(4000, auc=0.75, prevalence=0.08)}
CAMPAIGN = {
    "costs": {"tp": 8, "fp": 8},
    "benefits": {"tp": {"between": [40, 140]}},
    "currency": "EUR",
    "population": 200_000,
    "budget": {"per_action": 8},
}


def at(value, **keys):
    with only_sections():
        return audit(SETS, **CAMPAIGN | {"benefits": {"tp": float(value.removeprefix("€"))}} | keys)


@pytest.fixture(scope="module")
def got():
    return audit(SETS, **CAMPAIGN)


def test_without_a_limit_page_one_says_what_to_ask_for(got):
    acted = SETS["test"].score >= got("threshold")
    assert got("budget_to_ask") == got("spend") == pytest.approx(acted.mean() * 200_000 * 8)
    assert got.verdict.headline.startswith(f"Ask for €{round(got('budget_to_ask'), -3):,.0f}. Use m and act on the top")
    assert got.results.setting.budget is None
    assert got("gain") == at("90", budget=None)("gain")
    assert "must leave out the cases that would have come anyway" in got.line("Based on")


def test_each_best_spend_is_that_of_a_run_at_its_value(got):
    (table,) = got.results.spends
    assert (table.values[0], table.values[table.stated], table.values[-1]) == ("€40", "€90", "€140")
    for value, spend, gain in zip(table.values, table.best_spends, table.best_gains, strict=True):
        again = at(value)
        assert (spend, gain) == (pytest.approx(again("budget_to_ask")), pytest.approx(again("gain"), rel=0.01))


def test_the_safer_spend_keeps_most_of_the_gain_and_does_not_lose_at_the_low_end(got):
    (table,) = got.results.spends
    again = at("90", budget={"total": table.safer.amount, "per_action": 8})
    at_the_low_end = again("gain_within_budget") - 50 * again("tp_within_budget") * 200_000 / 4000
    assert table.safer.amount < table.asked.amount
    assert table.safer.gains[table.stated] == pytest.approx(again("gain_within_budget"), rel=0.01)
    assert again("gain_within_budget") > got("gain") / 2
    assert table.safer.at_worst == pytest.approx(at_the_low_end, abs=500)
    assert table.asked.at_worst < 0 < at_the_low_end
    assert any(step.startswith(f"A safer ask is €{table.safer.amount:,.0f}") for step in got.results.next_steps[:3])


@only_sections("spend", "costs")
def test_where_every_spend_loses_at_the_low_end_none_is_called_safer():
    got = audit(SETS, **CAMPAIGN | {"benefits": {"tp": {"between": [5, 175]}}})
    assert got.results.spends[0].safer is None
    assert "no smaller spend that keeps half of the gain is shown to avoid a loss" in got.answer("spend")


@only_sections("spend")
def test_a_price_that_the_costs_leave_out_gives_no_budget_to_ask_for():
    got = audit(SETS, costs={"fp": 1, "fn": 50}, budget={"total": 900, "per_action": 8})
    assert (got.row("budget_to_ask").value, got("spend")) == (None, pytest.approx(112 * 8))
    assert "the price of an action" in got.skipped("spend")


@pytest.mark.usefixtures("no_charts")
@only_sections("scenarios")
def test_a_scenario_that_keeps_the_model_but_spends_otherwise_changes_the_choice():
    scenarios = {"Low": {"benefits": {"tp": 40}, "budget": None}, "Same": {"benefits": {"tp": 91}}}
    got = audit(SETS, scenarios=scenarios, **CAMPAIGN | {"budget": {"total": 160_000, "per_action": 8}})
    low = at("40")
    assert got("spend", variant="Low") == pytest.approx(low("budget_to_ask"))
    share, spend = f"{low('share'):.1%}", f"€{round(low('spend'), -3):,.0f}"
    assert got.answer("scenarios").startswith(
        f'Yes: it stays m, but what to do with it changes. In "Low", act on {share} and spend {spend}. In the rest'
    )
    assert f"threshold {low.row('threshold').printed}, act on {share}, spend {spend}" in got.page.text
