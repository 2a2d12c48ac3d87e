"""Rows that depend on each other get wider intervals without being asked."""

import dependence
import numpy as np
import pandas as pd
import parts
import pytest
from helpers import ROOT, audit, scored
from simulation import study_of

pytestmark = pytest.mark.usefixtures("no_charts")
REPEATS = ROOT / "tests/samples/repeats"
CARET = {"target": "obs", "positive": "Yes", "models": {"m": {"predictions": "Yes"}}}


def ends(row):
    return row.low, row.high


def days_that_differ(days=30, seed=0):
    rows = dependence.World({}, days=days, day_effect=1).sample(np.random.default_rng(seed))
    return rows.rename(columns={"y": "label", "a": "score"})


def test_a_repeated_id_is_a_group():
    got = audit((REPEATS / "with_id.csv").read_text(), id="rowIndex", **CARET)
    assert ends(got.row("roc_auc")) == pytest.approx((0.712, 0.849), abs=5e-4)
    assert "Intervals count each id once" in got.finding("repeated_ids")


def test_repeats_of_classes_are_found_without_an_id():
    got = audit((REPEATS / "with_id.csv").read_text(), **CARET)
    assert ends(got.row("roc_auc")) == pytest.approx((0.712, 0.849), abs=0.01)
    assert "the same 200 cases 10 times" in got.finding("repeated_cases")


def test_repeats_of_a_quantity_are_found_in_any_order():
    rows = pd.read_csv(REPEATS / "without_id.csv").sample(frac=1, random_state=0)
    keys = {"task": "regression", "target": "y_true", "models": {"m": {"predictions": "y_pred"}}}
    found = audit(rows, **keys)
    told = audit(rows.assign(case=rows.y_true), group="case", **keys)
    assert np.ptp(ends(found.row("rmse"))) / 2 == pytest.approx(0.17, abs=0.01)
    assert found.row("rmse", "m", "mean_baseline").se == pytest.approx(told.row("rmse", "m", "mean_baseline").se, 0.1)


@pytest.mark.parametrize("form", ["copied in place", "a column of repeats"])
def test_copies_give_the_interval_of_one(form):
    once = scored(400)
    noisy = [once.assign(score=once.score * np.random.default_rng(n).lognormal(0, 0.01, 400), repeat=n) for n in (1, 2)]
    twice = once.loc[once.index.repeat(2)] if form == "copied in place" else pd.concat(noisy).sort_values("score")
    assert audit(twice).row("roc_auc").se == pytest.approx(audit(once).row("roc_auc").se, 0.02)


def test_stratified_folds_and_tied_scores_are_not_copies():
    rng = np.random.default_rng(0)
    label = np.tile(np.arange(60) < 20, 10)
    for _ in range(15):
        score = rng.normal(label).round(1)
        rows = pd.DataFrame({"y": label, "a": score, "b": score, "fold": np.arange(10).repeat(60)})
        assert study_of(rows).headline.sizes.unit.copies == 1


def test_blank_ids_are_not_one_case():
    rows = scored(300).assign(id=["", *map(str, range(100))] + ["", "NULL"] * 99 + [""])
    assert audit(rows, id="id").row("roc_auc") == audit(rows).row("roc_auc")


def test_a_random_split_keeps_an_id_whole_and_a_split_in_time_does_not():
    rows = scored(600).assign(id=np.arange(600) % 100, week=np.arange(600) // 100)
    assert audit(rows, {"dev": 0.5, "test": 0.5}, id="id").check("shared_ids").startswith("passed")
    assert audit(rows, {"dev": 0.5, "test": 0.5}, id="id", time="week")("rows", "") == 300


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_days_that_differ_are_the_unit(task):
    rows = days_that_differ()
    if task == "multiclass":
        rows = rows.assign(label=rows.label + (rows.score > 0.3) * 1, score=(rows.score > 0.3) * 1)
    metric = {"binary": "roc_auc", "multiclass": "error_rate", "regression": "mae"}[task]
    rows["label"] *= 1
    by_default, told = (audit(rows, task=task, **{key: "day"}) for key in ("time", "group"))
    assert ends(by_default.row(metric)) == pytest.approx(ends(told.row(metric)))
    assert "They rest on 30 days" in by_default.finding("periods_differ")


def test_days_are_the_unit_of_a_streamed_table_too():
    rows = days_that_differ()
    keys = {"time": "day", "models": {"m": {"predictions": "score"}}}
    got = parts.streamed(parts.saved(rows, [300, 1100]), keys)
    assert ends(got.row("roc_auc")) == pytest.approx(ends(audit(rows, group="day").row("roc_auc")))
    assert "They rest on 30 days" in got.finding("periods_differ")


def test_a_gap_between_slices_allows_for_copies_once():
    once = scored(400).assign(region=["north", "south"] * 200)
    gaps = (audit(rows, slices=["region"], threshold=0.2) for rows in (once, pd.concat([once] * 9)))
    alone, copied = (each.row("selection_rate_gap", variant="region").se for each in gaps)
    assert copied == pytest.approx(alone, 0.05)


def test_days_that_do_not_differ_change_nothing():
    rows = scored(3000).assign(day=np.datetime64("2026-01-01") + np.arange(3000) % 60)
    assert audit(rows, time="day").row("roc_auc") == audit(rows).row("roc_auc")


def test_one_row_a_day_goes_by_runs_of_days():
    rng = np.random.default_rng(0)
    errors = np.convolve(rng.normal(size=409), np.ones(10), "valid")
    rows = pd.DataFrame({"label": 100 + errors, "score": 100.0, "day": np.datetime64("2026-01-01") + np.arange(400)})
    got = audit(rows, task="regression", time="day")
    assert "20 runs of days" in got.finding("periods_differ")
    # Each of the 409 shocks is in up to ten rows.
    assert got.row("mean_error").se == pytest.approx(10 / np.sqrt(400), 0.3)


def test_groups_that_cross_days_are_allowed_for_with_them():
    world = dependence.World({}, cases=300, days=30, day_effect=0.7, repeats=10, is_panel=True)
    rows = world.sample(np.random.default_rng(0)).rename(columns={"y": "label", "a": "score"})
    both, *each = (
        audit(rows, **keys).row("prevalence", "").se
        for keys in ({"group": "case", "time": "day"}, {"group": "case"}, {"group": "day"})
    )
    assert both > 1.1 * max(each)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_a_figure_that_varies_by_day_does_not_widen_one_that_does_not(task):
    rng = np.random.default_rng(0)
    shop, day = np.divmod(np.arange(1500), 30)
    truth = rng.normal(0, 9, 30)[day] + rng.normal(size=1500)
    error = rng.normal(0, rng.uniform(1, 3, 50)[shop])
    rows = pd.DataFrame({"label": truth, "score": truth + error, "shop": shop, "week": day})
    if task == "multiclass":
        rows["label"] = np.digitize(truth, [-4, 4])
        rows["score"] = (rows.label + (np.abs(error) > 2)) % 3
    metric = "mae" if task == "regression" else "average_cost"
    by_shop, by_both = (audit(rows, task=task, group="shop", **keys).row(metric).se for keys in ({}, {"time": "week"}))
    assert by_shop < by_both < 1.4 * by_shop


def test_runs_of_days_leave_a_month_its_days_and_the_search_its_halves():
    rows = dependence.World({}, cases=7000, days=365, day_effect=1, memory=0.9).sample(np.random.default_rng(0))
    rows = rows.rename(columns={"y": "label", "a": "score"})
    keys = {"slices": [{"column": "day", "by": "month"}]}
    got, by_day = audit(rows, time="day", **keys), audit(rows, group="day", **keys)
    assert "19 runs of days" in got.finding("periods_differ")
    assert got.row("prevalence", "").se > 1.5 * by_day.row("prevalence", "").se
    assert ends(got.row("roc_auc", within="day=2026-10")) == ends(by_day.row("roc_auc", within="day=2026-10"))
    assert not got.skipped("segments")


def test_a_balanced_design_is_not_copies():
    rng = np.random.default_rng(0)
    age = np.tile(np.arange(20, 70), 20)
    rows = {"label": age, "score": 45 + 0.3 * (age - 45) + rng.normal(0, 3, 1000)}
    assert not audit(rows, task="regression").finding("repeated_cases")


def test_rows_without_labels_go_by_their_days_too():
    rng = np.random.default_rng(0)
    day = np.arange(3000) // 100
    rows = pd.DataFrame({"day": day, "sex": ["f", "m"] * 1500, "score": rng.normal(rng.normal(size=30)[day])})
    keys = {"time": "day", "threshold": 0.0, "fairness": {"attributes": {"sex": "m"}, "favourable": "act"}}
    known = rows.assign(label=rng.integers(0, 2, 3000))
    sets = ({"dev": known, "test": test} for test in (known, rows.assign(label=np.nan)))
    labelled, waiting = (audit(each, **keys).row("favourable_share", within="sex=f") for each in sets)
    assert ends(waiting) == pytest.approx(ends(labelled))


def test_a_column_may_be_the_group_and_a_slice():
    rows = scored(900).assign(clinic=[f"c{n % 6}" for n in range(900)])
    got = audit(rows, group="clinic", slices=["clinic"])
    alone = audit(rows[rows.clinic == "c1"])
    assert ends(got.row("roc_auc", within="clinic=c1")) == pytest.approx(ends(alone.row("roc_auc")))
    assert ends(got.row("roc_auc")) == ends(audit(rows, group="clinic").row("roc_auc"))


def test_a_lead_in_rmse_is_as_unsure_as_the_rival_is():
    """One flight was 225 minutes late, and only the forecast knew. Whether a week has such a flight is luck."""
    week = pd.read_csv(ROOT / "examples/nightly/minutes.csv").tail(106)
    got = audit(week, task="regression", target="arr_delay", models={"m": {"predictions": "forecast"}})
    truth, forecast = week.arr_delay.to_numpy(), week.forecast.to_numpy()
    draws = np.random.default_rng(0).integers(0, 106, (4000, 106))
    own, rival = (np.sqrt(np.square(truth - each)[draws].mean(axis=1)) for each in (forecast, truth.mean()))
    assert got.row("rmse", "m", "mean_baseline").se == pytest.approx(np.std(own - rival), 0.1)
    assert got.row("rmse").se == pytest.approx(np.std(own), 0.1)


@pytest.mark.long
@pytest.mark.parametrize("name", ["Independent rows, 30 days", "10 repeats, with `id`", "30 days that differ"])
def test_the_default_intervals_cover(name):
    got = dependence.coverage(dependence.WORLDS[name], 300)
    assert min(got["AUC covers"], got["Money covers"]) >= 0.92
    if name.startswith("Independent"):
        assert max(got["AUC width"], got["Money width"]) <= 1.1
