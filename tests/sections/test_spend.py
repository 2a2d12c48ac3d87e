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


@only_sections("spend", "costs")
def test_only_the_ranges_go_to_their_worst_end_and_the_spend_stays():
    action = {"between": [6, 10]}
    got = audit(SETS, **CAMPAIGN | {"costs": {"tp": action, "fp": action}, "benefits": {"tp": 90}})
    (table,) = got.results.spends
    keys = {"costs": {"tp": 10, "fp": 10}, "models": {"m": {"predictions": "score", "threshold": got("threshold")}}}
    for spend in (table.asked, table.safer):
        again = at("90", budget={"total": spend.amount, "per_action": 10}, **keys)
        assert spend.at_worst == pytest.approx(again("gain_within_budget"), rel=0.01)
    assert got.answer("spend").endswith("with every range at its worst end.")


@only_sections("spend")
@pytest.mark.parametrize("seed", range(6))
def test_a_hit_that_earns_more_never_lowers_the_best_spend(seed):
    sets = {name: scored(400, auc=0.75, seed=seed + more, prevalence=0.08) for name, more in (("dev", 0), ("test", 9))}
    cheaper = {"costs": {"tp": {"between": [8, 100]}, "fp": 8}, "benefits": {"tp": 140}}
    (rising,), (falling,) = (audit(sets, **CAMPAIGN | keys).results.spends for keys in ({}, cheaper))
    assert list(rising.best_spends) == sorted(rising.best_spends)
    assert list(falling.best_spends) == sorted(falling.best_spends, reverse=True)


@only_sections("spend")
def test_where_nothing_pays_at_the_likely_value_the_table_still_says_what_would():
    got = audit(SETS, **CAMPAIGN | {"benefits": {"tp": {"between": [2, 140], "likely": 6}}})
    (table,) = got.results.spends
    assert table.asked.amount == 0 < table.best_spends[-1]


@only_sections("spend")
def test_an_ask_that_covers_cases_without_labels_says_so():
    late = SETS["test"].assign(label=lambda each: each.label.mask(each.index % 3 == 0))
    got = audit(SETS | {"test": late}, **CAMPAIGN | {"population": None})
    assert ", counting the cases that have no outcome yet. Use m" in got.verdict.headline


@only_sections("spend", "scenarios")
@pytest.mark.parametrize("name", ["spend", "budget_to_ask"])
def test_an_own_metric_is_not_taken_for_a_spend(name):
    own = {name: {"function": "sklearn.metrics.jaccard_score", "input": "decisions"}}
    got = audit(SETS, metrics=own, scenarios={"Low": {"benefits": {"tp": 40}}}, **CAMPAIGN)
    assert got.verdict.headline.startswith("Ask for €" if name == "spend" else "Use m")
    assert (" spend " in got.answer("scenarios")) == (name != "spend")


@only_sections("scenarios")
def test_a_scenario_that_changes_the_costs_alone_names_the_price_of_its_spend():
    got = audit(SETS, scenarios={"Dear": {"costs": {"tp": 16, "fp": 16}}}, **CAMPAIGN)
    assert " at €8 each." in got.answer("scenarios")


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
