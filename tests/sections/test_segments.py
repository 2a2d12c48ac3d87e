"""Weak segments, and the steps that have a price. `benchmarks/segments.py` has the rates over many runs."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, audit, scored
from planted import World, jaccard, meeting
from scipy.special import expit, logit
from sparing import only_sections

ROWS = 6000
KEYS = {"costs": {"fp": 1, "fn": 5}, "threshold": 1 / 6}
TASKS = ["binary", "regression", "multiclass"]
HARD = {"has_groups": True, "has_weights": True, "is_miscalibrated": True}


def with_fault(inside, step=2.0, **columns):
    """A model that is right about every row but those inside."""
    rng = np.random.default_rng(5)
    linear = rng.normal(-2, 1, ROWS)
    label = (rng.random(ROWS) < expit(linear + step * np.asarray(inside))) * 1
    return pd.DataFrame({"label": label, "score": expit(linear), "noise": rng.normal(size=ROWS), **columns})


@only_sections("losses")
def found(data, names, **keys):
    return [each.in_words for each in audit(data, segments=[*names, "noise"], **KEYS, **keys).results.segments]


@pytest.mark.parametrize("task", TASKS)
@only_sections("losses")
def test_the_planted_segment_comes_first_and_its_gain_is_the_true_one(task):
    world, rng = World(task), np.random.default_rng(0)
    frame, population = world.table(rng, 20_000), world.table(rng, 200_000)
    got = audit(frame, **world.keys)
    segment = got.results.segments[0]
    assert jaccard(meeting(frame, segment.conditions), frame.inside) >= 0.7
    assert segment.observed > segment.expected
    corrected = world.losses(population, segment.correction * meeting(population, segment.conditions), segment.of_class)
    gain = got.row("recoverable_gain", within="segment=1")
    truth = world.keys["population"] * np.mean(world.losses(population) - corrected)
    assert gain.value == pytest.approx(truth, abs=3 * gain.se)
    assert ((got.report.rows.segment == 1).fillna(False) == meeting(frame, segment.conditions)).all()
    assert got("rows", "", within="segment=1") == meeting(frame, segment.conditions).sum()


@pytest.mark.parametrize("task", TASKS)
def test_a_model_that_is_only_uneven_and_miscalibrated_has_none(task):
    world = World(task, **HARD)
    got = audit(world.table(np.random.default_rng(0), is_planted=False), **world.keys)
    assert got.answer("losses").startswith("A search of 12 columns found no weak segment")


@pytest.mark.parametrize("seed", range(3))
def test_the_fault_in_the_nightly_flights_is_found_beside_the_real_bad_days(seed):
    flights = pd.read_parquet(ROOT / "examples/nightly/flights.parquet").query("day >= '2013-10-18'")
    frame = flights.rename(columns={"late": "label", "p_production": "score"})
    first = audit(frame, segments=["origin", "carrier", "day"], seed=seed, **KEYS).results.segments[0]
    assert first.in_words.startswith("origin = EWR and day from 2013-10-26")


def test_a_gap_is_a_condition():
    income = np.random.default_rng(0).lognormal(10, 1, ROWS)
    income[::9] = np.nan
    assert found(with_fault(np.isnan(income), income=income), ["income"]) == ["income is empty"]


def test_one_of_many_categories_is_found_however_it_is_spelt():
    shop = np.random.default_rng(0).choice([f"shop {number}" for number in range(60)], ROWS).astype(object)
    inside = shop == "shop 7"
    shop[np.flatnonzero(inside)[1::2]] = " SHOP 7"
    assert [each.lower() for each in found(with_fault(inside, 3, shop=shop), ["shop"])] == ["shop = shop 7"]


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d %b %Y", "%B %d, %Y"])
def test_a_date_is_a_condition(form):
    day = np.repeat(pd.date_range("2026-01-01", periods=30), ROWS // 30)
    frame = with_fault(day >= "2026-01-27", day=day)
    assert found(frame.to_csv(index=False, date_format=form) if form else frame, ["day"]) == ["day from 2026-01-27"]


def test_two_faults_are_two_segments_and_two_steps_in_the_order_of_their_money():
    rng = np.random.default_rng(0)
    plan, age = rng.choice(list("abcdefgh"), ROWS), rng.integers(20, 50, ROWS)
    got = audit(with_fault(1.3 * (plan == "c") + (age < 25), plan=plan, age=age), segments=["plan", "age"], **KEYS)
    segments = got.results.segments
    assert {each.in_words for each in segments[:2]} == {"plan = c", "age under 25"}
    by_money = sorted(segments[:2], key=lambda each: -got("recoverable_gain", within=each.slice))
    steps = [step for step in got.results.next_steps if step.startswith("Fix")]
    assert [step.partition("where ")[2].partition(":")[0] for step in steps[:2]] == [each.in_words for each in by_money]


def test_the_features_and_slices_are_searched_unless_the_search_is_off():
    plan = np.random.default_rng(0).choice(list("abcd"), ROWS)
    frame = with_fault(plan == "a", plan=plan)
    assert [each.in_words for each in audit(frame, slices=["plan"], **KEYS).results.segments] == ["plan = a"]
    assert not audit(frame, slices=["plan"], segments=False, **KEYS).results.segments


@pytest.mark.parametrize("odd", ["", "NA", "unknown"])
def test_a_stray_word_does_not_hide_a_column(odd):
    day = np.repeat(pd.date_range("2026-01-01", periods=30), ROWS // 30).strftime("%Y-%m-%d")
    age = np.random.default_rng(0).integers(20, 50, ROWS)
    frame = with_fault((day >= "2026-01-25") & (age < 35), day=day, age=age.astype(str))
    frame.loc[3, ["day", "age"]] = odd
    assert found(frame.to_csv(index=False), ["day", "age"])[0] == "day from 2026-01-25 and age under 35"


def south_is_higher(share):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"score": rng.normal(50, 10, ROWS), "region": np.where(rng.random(ROWS) < share, "S", "N")})
    return frame.assign(label=frame.score + 5 * (frame.region == "S") + rng.normal(size=ROWS))


def test_the_larger_part_is_named_if_it_is_the_one_that_is_wrong():
    got = audit(south_is_higher(0.7), task="regression", segments=["region"])
    assert got.results.segments[0].in_words == "region = S"
    assert got("recoverable_gain", within="segment=1") > 0.7 * got("total_loss")


def test_a_correction_is_priced_with_the_shift_chosen_again():
    frame = south_is_higher(0.25)
    keys = {"task": "regression", "costs": {"over": 1, "under": 9}, "segments": ["region"]}
    got, fixed = audit(frame, **keys), audit(frame.assign(score=frame.score + 5 * (frame.region == "S")), **keys)
    gain = got.row("recoverable_gain", within="segment=1")
    assert gain.value == pytest.approx(got("total_loss") - fixed("total_loss"), abs=3 * gain.se)


def test_a_correction_is_priced_at_the_required_recall():
    plan = np.random.default_rng(0).choice(list("abcde"), ROWS)
    frame = with_fault(plan == "a", plan=plan)
    keys = {"costs": {"fp": 5, "fn": 5}, "require": {"recall": 0.9}, "segments": ["plan"]}
    got = audit(frame, **keys)
    newly_acted_on = frame[(plan == "a") & (frame.score < got("threshold"))]
    # At the same threshold the correction would lose money, and raise a recall that is high enough.
    assert newly_acted_on.label.mean() < 0.5
    assert got.row("recoverable_gain", within="segment=1").low > 0


def test_a_column_that_follows_from_the_outcome_is_not_taken_on_trust():
    frame = with_fault(False)
    frame["refund"] = frame.label * np.random.default_rng(0).integers(1, 90, ROWS)
    assert not audit(frame, costs={"fp": 9, "fn": "refund"}, slices=["refund"]).results.segments
    got = audit(frame, segments=["refund"], **KEYS)
    assert "known before the outcome" in got.results.next_steps[1]


def test_too_few_rows_are_not_searched():
    got = audit(scored(150).assign(x=np.arange(150)), segments=["x"])
    assert "200 labelled rows" in got.skipped("segments")
    assert "found no" not in got.answer("losses")


@pytest.mark.parametrize(("distortion", "is_advised"), [(-2, True), (0, False)])
def test_recalibrating_is_a_step_only_where_it_pays(distortion, is_advised):
    frame = scored(ROWS)
    keys = {"costs": {"fp": 1, "fn": 5}, "threshold": "bayes"}
    got = audit(frame.assign(score=expit(logit(frame.score) + distortion)), **keys)
    assert any(step.startswith("Recalibrate") for step in got.results.next_steps) == is_advised
    if is_advised:
        gain = got.row("recalibration_gain")
        assert gain.low < audit(frame, **keys)("gain") - got("gain") < gain.high
