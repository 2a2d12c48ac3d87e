"""The checks for leaks and drift."""

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, ROOT, audit, night, scored
from scipy.stats import ks_2samp
from sparing import only_sections

from reportgen.sections.checks import CHECK_NAMES


def people(seed, rows=1500):
    rng = np.random.default_rng([seed, 1])
    columns = {
        "x": rng.normal(size=rows),
        "y": rng.normal(size=rows),
        "town": rng.choice([f"t{n}" for n in range(60)], rows),
    }
    return scored(rows, seed=seed).assign(
        id=[f"{seed}-{row}" for row in range(rows)], day=f"2026-01-{seed + 1:02}", **columns
    )


def checked(train, test, **keys):
    return audit({"train": train, "test": test}, **{"id": "id", "time": "day", "features": ["x", "y", "town"]} | keys)


def test_clean_data_passes_and_every_check_is_documented():
    got = checked(people(0), people(1))
    assert {each.code: each.status for each in got.results.checks} == dict.fromkeys(CHECK_NAMES, "passed") | {
        "same_data": "not_applicable",
        "whole_data": "not_applicable",
        "selective_labels": "not_applicable",
    }
    assert all(f"`{code}`" in (ROOT / "docs/alarms.md").read_text("utf-8") for code in CHECK_NAMES)


def test_a_check_that_does_not_apply_says_why():
    got = audit(EIGHT_ROWS)
    assert got.check("shared_ids") == "not_applicable: The spec names no id or group."
    assert got.check("time_order").startswith("not_applicable: It needs time")
    assert 'has 4 rows of class "1"' in got.finding("few_positives")


def test_shared_rows_ids_and_dates():
    train = people(3)
    got = checked(train, pd.concat([people(1, 1000), train[:30]]))
    assert "as 30 rows of test (2.91%)" in got.finding("shared_rows")
    assert "share 30 ids" in got.finding("shared_ids")
    assert "1,000 of 1,030 rows are dated before" in got.finding("time_order")
    assert checked(train, people(4), features=["town"]).check("shared_rows").startswith("not_applicable")


def test_related_features_that_match_by_themselves_are_no_copies():
    """A timetable repeats its rows every day, with another outcome."""
    rng = np.random.default_rng(0)
    timetable = pd.DataFrame(rng.integers(0, 30, (400, 4)), columns=list("abcd"))
    train, test = (timetable.assign(label=(rng.random(400) < 0.2) * 1, score=0.2) for _ in range(2))
    got = audit({"train": train, "test": test}, features=list("abcd"))
    assert got.check("shared_rows").startswith("not_applicable")


@pytest.mark.parametrize(
    "leak",
    [
        lambda frame: frame.label * 3 + frame.x / 10,
        lambda frame: np.where(frame.label, "closed", frame.town),
        lambda frame: frame.x.where(frame.label == 1),
    ],
    ids=["number", "category", "gap"],
)
@only_sections("checks")
def test_a_feature_that_gives_away_the_target(leak):
    train, test = (each.assign(after=leak(each), key=each.id) for each in (people(0), people(1)))
    got = checked(train, test, features=["x", "key", "after", "score"])
    assert got.finding("target_leak").count("feature") == 1
    assert '"after"' in got.finding("target_leak")


def test_constant_scores():
    assert "m gives every row of test the same output" in audit(scored().assign(score=0.3)).finding("constant_scores")


def test_drift_is_the_gap_between_distributions(no_charts):
    dev, test = people(0, 4000), people(1, 4000)
    test = test.assign(x=test.x + 0.4, y=test.y.mask(test.index < 800), town=test.town.mask(test.index < 1000, "new"))
    dev, test = (
        each.assign(visits=np.random.default_rng(0).poisson(mean, 4000)) for each, mean in ((dev, 1), (test, 1.1))
    )
    got = audit({"dev": dev, "test": test}, features=["x", "y", "town", "visits"])
    drift = {row.of_class: row for row in got.results.every("feature_drift")}
    # A profile keeps every 2% of the rows, so a gap is right to within about half of that.
    for name in ("x", "visits"):
        assert drift[name].value == pytest.approx(ks_2samp(dev[name], test[name]).statistic, abs=0.01)
    # A quarter of the rows moved. The 8% or so that 60 towns differ by through sampling alone is taken off.
    assert 0.25 - 0.08 < drift["town"].value <= 0.25
    assert drift["y"].value == pytest.approx(0.2, abs=0.01)
    assert {name for name, row in drift.items() if row.note == "drifted"} == {"town", "x", "y"}
    assert got.finding("drift").startswith("Between dev and test, there is drift in")
    assert "x, against dev" in got.page.text


def test_a_tiny_shift_is_no_drift_however_sure_and_a_large_one_needs_rows():
    def shifted(rows, by):
        dev, test = (scored(rows, seed=seed).assign(x=np.linspace(0, 1, rows) + seed * by) for seed in (0, 1))
        return audit({"dev": dev, "test": test}, features=["x"]).check("drift")

    assert [shifted(*each)[:7] for each in ((50_000, 0.05), (30, 0.2), (2000, 0.2))] == [
        "passed:",
        "passed:",
        "flagged",
    ]


def test_training_scores_are_not_compared():
    got = audit({"train": scored(auc=0.99), "test": scored(seed=1)})
    assert got.check("drift").startswith("passed")
    assert not got.results.every("score_drift", "m")


def test_from_night_to_night():
    first = night(scored(), 0).results
    assert "identical to that of 2026-01-01" in night(scored()[::-1], 1, [first]).finding("same_data")
    changed = night(scored(seed=1, prevalence=0.25), 1, [first]).finding("drift")
    assert changed.startswith("Against the earlier nights, test has drift in the scores of m and the outcome (from 14")


@pytest.mark.parametrize(("prefix", "expected"), [("a", "passed"), ("b", "flagged")])
def test_many_categories(prefix, expected):
    codes = [np.random.default_rng(seed).integers(0, 300, 5000).astype(str) for seed in (0, 1)]
    dev, test = (scored(seed=n).assign(code=np.char.add(start, codes[n])) for n, start in enumerate(["a", prefix]))
    got = audit({"dev": dev, "test": test}, features=["code"], gates={"metric": "feature_drift", "max": 0.1})
    assert got.check("drift").startswith(expected)
    assert [gate.outcome == "passed" for gate in got.results.gates] == [expected == "passed"]


def test_a_profile_names_nobody():
    frame = people(0).assign(phone=np.random.default_rng(0).integers(4_150_000_000, 4_160_000_000, 1500))
    stored = audit(frame, id="id", features=["phone", "town"]).report._tables["results.json"].decode()
    assert "t17" not in stored
    assert not any(f'"{each}"' in stored for each in frame.id)
    assert not any(str(each) in stored for each in frame.phone)


@only_sections("checks")
def test_a_target_that_is_the_sum_of_some_features():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "score"])
    got = audit(frame.assign(label=frame.a - frame.b), {"folds": 3}, task="regression", features=["a", "b"])
    assert "exact sum of some features" in got.finding("target_leak")


def test_rows_without_labels_are_counted_once_with_folds():
    frame = scored(200).assign(label=lambda rows: rows.label.mask(rows.index < 40))
    assert audit(frame, {"folds": 3}).finding("unlabelled_rows") == "Left out of test: 40 rows with no label."
