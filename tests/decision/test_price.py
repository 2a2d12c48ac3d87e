"""A model's price, from the spec to the verdict, the curves and `rows.csv`."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, night, refusal, scored
from scipy.special import expit, logit
from sparing import only_sections

ROWS = 1500
PRICE = {"per_case": 0.02, "fixed": 45}
A_CASE = 0.02 + 45 / ROWS


def binary(rows=ROWS, seed=0):
    frame = scored(rows, auc=0.7, seed=seed)
    rng = np.random.default_rng([seed, 1])
    better = expit(logit(frame.score) + 1.5 * rng.normal(1.5 * frame.label) - 1.5**2 / 2)
    return frame.assign(better=better, region=rng.choice(["north", "south"], rows))


def multiclass():
    rng = np.random.default_rng(0)
    label = rng.choice(list("abc"), ROWS)

    def answers(right):
        return np.where(rng.random(ROWS) < right, label, rng.choice(list("abc"), ROWS))

    return pd.DataFrame({"label": label, "score": answers(0.5), "better": answers(0.8)})


def regression():
    rng = np.random.default_rng(0)
    label = rng.normal(50, 5, ROWS)
    return pd.DataFrame({"label": label, "score": rng.normal(label, 2), "better": rng.normal(label, 1)})


TASKS = {
    "binary": (binary, {"costs": {"fp": 1, "fn": 6}}),
    "budget": (binary, {"costs": {"fp": 1, "fn": 6}, "budget": {"share": 0.1}}),
    "review": (binary, {"costs": {"fp": 1, "fn": 6}, "review": {"cost": 0.3, "capacity": {"share": 0.05}}}),
    "population": (binary, {"costs": {"fp": 1, "fn": 6}, "population": 10 * ROWS}),
    "multiclass": (multiclass, {"task": "multiclass", "costs": [{"cost": 2}]}),
    "regression": (regression, {"task": "regression", "costs": {"over": 1, "under": 3}}),
}


def priced(task, price, champion="m", **more):
    table, keys = TASKS[task]
    models = {"m": {"predictions": "score"}, "vendor": {"predictions": "better", "price": price}}
    return audit(table(), models=models, champion=champion, **keys, **more)


@only_sections("comparison")
@pytest.mark.parametrize("task", TASKS)
def test_the_lead_is_gone_at_the_break_even_price(task):
    got = priced(task, PRICE)
    assert got.verdict.action == "switch"
    assert "vendor charges 0.02 a case, and would be level with m" in got.answer("comparison")
    assert "more to run, which is already taken off." in got.line("The catch")
    at_limit = priced(task, PRICE | {"per_case": got("break_even_price", "vendor")})
    assert at_limit("gain_over_today", "vendor") == pytest.approx(0, abs=1e-6)
    assert at_limit.verdict.model == "m"
    assert at_limit.row(at_limit.results.setting.money_metric, "vendor", at_limit.results.setting.today).p > 0.999


@only_sections("comparison")
def test_a_champion_breaks_even_against_the_best_other_option():
    limit = priced("binary", PRICE, champion="vendor")("break_even_price", "vendor")
    assert priced("binary", PRICE | {"per_case": limit}, champion="vendor")("gain", "vendor", "m") == pytest.approx(0)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_rows_csv_gives_the_money_after_the_price(task):
    got = priced(task, PRICE)
    assert not got.results.is_broken
    assert got.report.rows.loss.sum() == pytest.approx(-got(got.results.setting.shifted("profit"), "vendor"))


def test_the_price_comes_off_the_models_money_and_off_nothing_else():
    free, paid = (priced("budget", price, slices=["region"]) for price in (None, PRICE))
    moved = set()
    for row in paid.results.metrics:
        before = free.results.get(
            row.metric, row.model, row.versus, of=row.of_class, variant=row.variant, within=row.slice
        )
        if row.value == pytest.approx(before.value) or row.metric == "break_even_price":
            continue
        moved.add((row.metric, bool(row.slice)))
        assert "vendor" in (row.model, row.versus)
        is_total = paid.results.setting.define(row.metric).unit == "money"
        price = A_CASE * (paid("population", "", within=row.slice) if is_total else 1)
        sign = (1 if "cost" in row.metric else -1) * (1 if row.model == "vendor" else -1)
        assert row.value == pytest.approx(before.value + sign * price), row
        assert row.low is None or row.low == pytest.approx(before.low + sign * price)
    assert moved >= {
        ("gain_within_budget", True),
        ("average_cost", False),
        ("best_gain", False),
        ("pooled_lead", False),
    }
    for kind in ("profit", "profit_point", "budget"):
        assert paid.curve(kind, "vendor")[1][-1] == pytest.approx(free.curve(kind, "vendor")[1][-1] - A_CASE * ROWS)


@only_sections()
def test_a_smaller_set_bears_the_fixed_price_by_its_size():
    sets = {"dev": binary(500, seed=1), "test": binary()}
    free, paid = (
        audit(sets, models={"m": {"predictions": "score", "price": price}}, costs={"fp": 1, "fn": 6})
        for price in (None, {"fixed": 300})
    )
    assert (free("gain") - paid("gain"), free("gain", on="dev") - paid("gain", on="dev")) == pytest.approx((300, 100))


@only_sections()
def test_of_two_models_that_decide_alike_the_cheaper_is_clearly_better():
    models = {"m": {"predictions": "score", "price": {"per_case": 0.05}}, "copy": {"predictions": "score"}}
    verdict = audit(binary(), models=models, champion="m", costs={"fp": 1, "fn": 6}).verdict
    assert (verdict.model, verdict.outcome) == ("copy", "clear")


def test_a_new_price_is_no_fall_of_the_model():
    keys = {"costs": {"fp": 1, "fn": 6}, "gates": [{"metric": "gain_per_case", "max_drop": "20%"}]}
    history = []
    for day in range(4):
        model = {"predictions": "better", "threshold": 0.15, "price": {"per_case": 0.4 if day == 3 else 0.01}}
        history.append(night(binary(4000, seed=day), day, history, models={"m": model}, **keys).results)
    assert not history[-1].has_failed
    assert history[-1].number("gain_per_case", "m") < history[0].number("gain_per_case", "m") / 2


@only_sections("comparison")
def test_page_one_says_when_the_price_is_all_that_is_wrong():
    models = {"m": {"predictions": "better", "price": {"per_case": 2}}}
    got = audit(binary(), models=models, champion="m", costs={"fp": 1, "fn": 6}, currency="USD")
    assert got.verdict.action == "use_none"
    assert "That counts $3,000 saved on the price of m." in got.line("Worth")
    assert got.results.next_steps[0].startswith("Ask for a lower price: m would pay at under $0.")


@only_sections()
def test_a_small_saving_is_not_put_down_to_chance():
    models = {"m": {"predictions": "score", "price": {"fixed": 1}}, "copy": {"predictions": "score"}}
    got = audit(binary(), models=models, champion="m", costs={"fp": 1, "fn": 6})
    assert "copy is 1 ahead in the table, which is under the 2%" in got.line("How sure")


def test_a_price_needs_costs():
    assert "models.m.price" in refusal(binary(50), models={"m": {"predictions": "score", "price": {"fixed": 1}}})
