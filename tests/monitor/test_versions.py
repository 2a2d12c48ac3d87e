"""Deploys, the comparison of two versions, and the falls that came with one."""

from functools import cache

import numpy as np
import pandas as pd
import parts
import pytest
from helpers import audit, night, refusal, scored
from simulated import AUC_GATE, MONEY, day
from sklearn.metrics import roc_auc_score

from reportgen.monitor.versions import Releases, days_in, deploys_in

pytestmark = pytest.mark.usefixtures("no_charts")

MODEL = {"m": {"predictions": "score", "version": "build"}}
VERSIONED = MONEY | {"models": MODEL, "gates": AUC_GATE}
NO_MONEY = {"costs": None, "benefits": None, "currency": None}
OLD, NEW, HALVES = {"b1": 1}, {"b2": 1}, {"b1": 0.5, "b2": 0.5}


def rows_of(number, shares, aucs=None, rows=2000):
    """One day's rows, which are dealt to the versions at random."""
    build = np.random.default_rng([number, 7]).choice(list(shares), rows, p=list(shares.values()))
    frame = scored(rows, seed=number).assign(build=build, day=str(day(number)))
    for name, auc in (aucs or {}).items():
        frame.loc[build == name, "score"] = scored(rows, auc=auc, seed=number).score
    return frame


def after(earlier, *plans, **keys):
    """Adds a night for each plan, which is the versions' shares, or those and their AUCs."""
    found = list(earlier)
    for plan in plans:
        frame = rows_of(len(found), *(plan if isinstance(plan, tuple) else [plan]))
        spec = {key: value for key, value in (VERSIONED | keys).items() if value is not None}
        found.append(night(frame, len(found), found, **spec).results)
    return found


@cache
def quiet():
    return after([], *[OLD] * 6)


def from_one_file(frames, nights, window=1, **keys):
    pd.concat(frames).to_csv("all.csv", index=False)
    found = []
    for number in nights:
        datasets = {"test": {"path": "all.csv", "window": window}}
        found.append(night({}, number, found, **VERSIONED | keys, time="day", datasets=datasets).results)
    return found


def health_of(results):
    return " ".join(results.health)


def warnings_of(results):
    return [each.code for each in results.warnings]


# Reading the column.


def test_versions_are_slices_by_value_as_typed():
    names = ["1.1", "1.10", "2026-03-01", "007", "9e99", "", *map(str, range(20, 32))]
    frame = scored(3600).assign(build=np.resize(names, 3600))
    got = audit(frame.to_csv(index=False), models=MODEL, slices=[{"column": "build", "bins": 2}])
    assert set(got.results.setting.slices["build"]) == {f"build={name or '(empty)'}" for name in names}
    own = frame[frame.build == "1.10"]
    assert got("roc_auc", within="build=1.10") == pytest.approx(roc_auc_score(own.label, own.score))
    assert set(got.results.versions[0].days[0].shares) == set(names) - {""}


@pytest.mark.parametrize("form", ["file", "long"])
def test_versions_come_with_predictions_that_are_joined(form):
    frame = rows_of(0, HALVES).assign(id=range(2000))
    other = frame.assign(build=np.where(frame.id % 2, "x1", "x2"))
    if form == "file":
        frame[::-1].to_csv("m.csv", index=False), other.to_csv("n.csv", index=False)
        data, places = frame[["id", "label"]], {name: {"path": f"{name}.csv"} for name in "mn"}
    else:
        data = pd.concat([frame.assign(model="m"), other.assign(model="n")])
        places = {name: {"where": {"model": name}} for name in "mn"}
    models = {name: MODEL["m"] | place for name, place in places.items()}
    alone = audit(data, id="id", models={"m": models["m"]}).results
    assert alone.setting.slices == {"build": ("build=b1", "build=b2")}
    assert alone.versions == audit(frame, models=MODEL).results.versions
    both = audit(data, id="id", models=models).results
    assert both.setting.slices == {"m.build": ("m.build=b1", "m.build=b2"), "n.build": ("n.build=x1", "n.build=x2")}
    assert [{each.version, each.versus} for each in both.rollouts] == [{"b1", "b2"}, {"x1", "x2"}]


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"predictions": "score", "version": "biuld"}, 'models.m.version: column "biuld" is not in'),
        ({"estimator": "sklearn.svm.SVC", "version": "build"}, "`version` describes a column of predictions"),
        ({"predictions": "score", "version": "label"}, '"label" holds the target'),
        ({"predictions": "score", "version": "note"}, '"note" has too many different values'),
        ({"predictions": "score", "version": "build", "path": "m.csv"}, 'column "build" is not in m.csv'),
    ],
)
def test_what_cannot_be_a_version_is_refused(model, said):
    frame = rows_of(0, OLD, rows=200).assign(id=range(200), note=[f"n{each}" for each in range(200)])
    frame[["id", "score"]].to_csv("m.csv", index=False)
    assert said in refusal(frame, id="id", models={"m": model})


@pytest.mark.parametrize(("name", "suffix"), [("versions", ".csv"), ("versions with costs", ".parquet")])
def test_a_streamed_table_has_the_same_versions(name, suffix):
    frame = parts.table()
    frame["region"] = frame.region.map({"north": "1.1", "south": "1.10", "isles": ""})
    folder = parts.saved(frame, [1, 900], suffix)
    with parts.as_if_large(streamed=False):
        held = parts.run(folder, parts.SPECS[name]).results
    streamed = parts.streamed(folder, parts.SPECS[name]).results
    assert "read_in_parts" in [each.code for each in streamed.findings]
    assert (streamed.versions, streamed.rollouts) == (held.versions, held.rollouts)
    assert [(each.version, each.versus, each.nights) for each in held.rollouts] == [("1.10", "1.1", 12)]


def test_forecasts_whose_time_is_only_a_number_are_compared_too():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": np.repeat(range(40), 20), "step": np.tile(range(20), 40), "score": 50.0})
    frame = frame.assign(build=np.where(frame.shop % 2, "b2", "b1"))
    frame["label"] = rng.normal(50, np.where(frame.shop % 2, 9, 3))
    got = audit(frame, task="regression", models=MODEL, time="step", series="shop", horizon=1)
    assert [(each.version, each.standing) for each in got.results.rollouts] == [("b2", "worse")]


def test_a_tiny_canary_is_not_shown_and_is_no_alarm():
    frame = rows_of(6, OLD)
    frame.loc[:2, "build"] = "secret"
    gates = [*AUC_GATE, {"metric": "roc_auc", "slice": "build", "min": 0.6}]
    got = night(frame, 6, quiet(), **VERSIONED | {"gates": gates})
    assert (got.results.status, got.results.deploys, warnings_of(got.results)) == ("healthy", (), [])
    assert not any(b"secret" in table for table in got.report._tables.values())


# Deploys.


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([HALVES, HALVES], []),
        ([OLD, HALVES, NEW], [(1, "b2", "b1", False)]),
        ([OLD, NEW, OLD], [(1, "b2", "b1", False), (2, "b1", "b2", True)]),
        ([OLD, {"b2": 0.9, "b1": 0.1}, OLD], [(1, "b2", "b1", False), (2, "b1", "b2", True)]),
        ([OLD, {"b1": 0.9, "b2": 0.1}, OLD], [(1, "b2", "b1", False)]),
        ([OLD, NEW, {"b2": 1, "b1": 0.003}, NEW], [(1, "b2", "b1", False)]),
        ([HALVES, {"b1": 0.7}, HALVES], []),
        ([{"2": 1}, {"2.0": 1}], []),
    ],
    ids=["first night", "roll-out", "back", "back to a holdout", "withdrawn", "stragglers", "small day", "as floats"],
)
def test_a_deploy_is_a_first_night_or_a_return(shares, expected):
    days = days_in((day(number), [(day(number), each)]) for number, each in enumerate(shares))
    found = [((each.date - day(0)).days, each.version, each.replaces, each.is_return) for each in deploys_in("m", days)]
    assert found == expected


def test_a_normal_roll_out_raises_no_alarm_and_keeps_the_history():
    gates = [*AUC_GATE, {"metric": "roc_auc", "slice": "build", "max_drop": 0.02}]
    before = after([], *[OLD] * 4, models={"m": {"predictions": "score"}})
    nights = after(before, OLD, OLD, {"b1": 0.9, "b2": 0.1}, HALVES, NEW, NEW, gates=gates, slices=["build"])[4:]
    assert [(each.status, warnings_of(each)) for each in nights] == [("healthy", [])] * 6
    assert [[deploy.version for deploy in each.deploys] for each in nights] == [[], [], ["b2"], [], [], []]
    assert "9 earlier nights" in nights[-1].gates[0].text
    (rollout,) = nights[-1].rollouts
    assert (rollout.version, rollout.versus, rollout.nights, rollout.standing) == ("b2", "b1", 2, "too_close_to_call")
    assert not rollout.both_run


def test_a_gate_on_a_version_that_has_gone_neither_fails_nor_passes():
    (gate,) = after(quiet(), NEW, gates=[{"metric": "roc_auc", "slice": "build=b1", "min": 0.6}])[-1].gates
    assert gate.outcome == "pending"


def test_a_window_with_late_labels_has_one_deploy_and_no_shared_night():
    frames = [rows_of(number, OLD if number < 5 else NEW, rows=500) for number in range(11)]
    nights = from_one_file(frames, range(5, 11), window=3, label_delay=2)
    (deploy,) = [deploy for each in nights for deploy in each.deploys]
    assert (deploy.date, deploy.rows_since) == (day(7), day(5))
    assert "first seen in the rows of 6 January" in " ".join(nights[2].health)
    (rollout,) = nights[2].rollouts
    assert (rollout.nights, rollout.standing) == (0, "too_close_to_call")
    assert "before and after is all there is, which also holds whatever else changed: a case earned" in rollout.text


def test_one_audit_of_many_days_says_what_can_be_said_of_an_early_switch():
    frame = pd.concat(rows_of(number, OLD if number < 3 else NEW, rows=100) for number in range(20))
    got = audit(frame, **VERSIONED, time="day")
    assert got.results.deploys == ()
    assert "never ran beside b1, so before and after is all there is" in got.answer("versions")
    sparse = audit(frame.groupby("day").head(3), **VERSIONED, time="day")
    assert sparse.answer("versions") == "The versions of m have too few rows a day to be compared."


def test_a_window_without_dates_compares_nothing():
    for number in range(3):
        rows_of(number, NEW if number == 2 else OLD).to_csv(f"{day(number)}.csv", index=False)
    (rollout,) = night({}, 2, datasets={"test": {"path": "{date}.csv", "window": 3}}, **VERSIONED).results.rollouts
    assert (rollout.nights, "have no dates" in rollout.text) == (0, True)


# Comparing.


def losses(frame):
    acted = frame.score >= 0.2
    return 5 * (~acted & (frame.label == 1)) + (acted & (frame.label == 0))


def test_the_difference_is_pooled_within_days_and_each_day_counts_once():
    frames = [
        rows_of(number, {"b1": 1 - share, "b2": share}, {"b2": 0.7})
        for number, share in enumerate([0.1, 0.2, 0.4, 0.8])
    ]
    gaps, weights, variances = [], [], []
    for frame in frames:
        new, old = (losses(frame)[frame.build == name] for name in ("b2", "b1"))
        gaps.append(new.mean() - old.mean())
        weights.append(len(new) * len(old) / len(frame))
        variances.append(max(new.var() / len(new) + old.var() / len(old), losses(frame).var() / weights[-1]))
    (comparison,) = Releases.of(
        audit(pd.concat(frames), **VERSIONED, time="day").results, day(3), None, "m"
    ).comparisons
    assert comparison.value == pytest.approx(np.average(gaps, weights=weights), rel=0.03)
    assert comparison.se == pytest.approx(np.sqrt(np.square(weights) @ variances) / sum(weights), rel=0.05)
    nightly, in_windows = (from_one_file(frames, range(4), window)[-1].rollouts for window in (1, 3))
    assert nightly == in_windows
    assert (nightly[0].nights, nightly[0].standing) == (4, "worse")


def test_without_costs_versions_are_compared_in_auc_whatever_their_scales():
    frame = rows_of(0, {"b1": 0.7, "b2": 0.3}, {"b2": 0.7}, rows=6000)
    frame.loc[frame.build == "b2", "score"] /= 1000
    got = audit(frame, models=MODEL)
    (contrast,) = got.results.versions[0].days[0].contrasts
    old, new = (roc_auc_score(own.label, own.score) for _, own in frame.groupby("build"))
    assert contrast.result.value == pytest.approx(old - new, abs=0.006)
    errors = [got.row("roc_auc", within=f"build={name}").se for name in ("b1", "b2")]
    assert contrast.result.se == pytest.approx(np.hypot(*errors), rel=0.06)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"task": "multiclass"}, "its error rate is"),
        ({"task": "multiclass", "costs": [{"cost": 2}]}, "its mistakes cost"),
        ({"task": "regression"}, "its MAE is"),
        ({"task": "regression", "costs": {"over": 1, "under": 2}}, "its mistakes cost"),
    ],
)
def test_a_better_version_is_found_in_every_task(keys, said):
    rng = np.random.default_rng(0)
    label, is_new = rng.integers(0, 3, 3000), rng.random(3000) < 0.3
    score = (label + (rng.random(3000) < np.where(is_new, 0.1, 0.3))) % 3
    frame = {"label": label, "score": score, "build": np.where(is_new, "b2", "b1")}
    (rollout,) = audit(frame, models=MODEL, **keys).results.rollouts
    assert (rollout.version, rollout.standing) == ("b2", "better")
    assert said in rollout.text


def test_a_version_is_not_better_for_taking_the_budget():
    frame = rows_of(0, HALVES, rows=20_000)
    is_raised = (frame.build == "b2") & (frame.score >= 0.2)
    frame.loc[is_raised, "score"] = 0.9 + frame.score / 10
    assert audit(frame, **VERSIONED, budget={"share": 0.1}).results.rollouts[0].standing == "too_close_to_call"


def test_rows_of_one_group_are_not_taken_as_independent():
    frame = rows_of(0, HALVES, rows=300).assign(customer=range(300))
    gaps = [audit(pd.concat([frame] * times), **VERSIONED, group="customer").results.versions for times in (1, 9)]
    once, repeated = (each[0].days[0].contrasts[0].result for each in gaps)
    assert repeated.se == pytest.approx(once.se, rel=0.1)


@pytest.mark.parametrize(("by", "trait"), [("label", "positives"), ("region", "region=1")])
def test_versions_whose_rows_differ_are_not_ranked(by, trait):
    rng = np.random.default_rng(1)
    frame = scored(6000).assign(region=rng.choice(3, 6000))
    frame["build"] = np.where(rng.random(6000) < np.where(frame[by] == 1, 0.7, 0.15), "b2", "b1")
    (rollout,) = audit(frame, **VERSIONED, slices=["region"]).results.rollouts
    assert (rollout.standing, rollout.differ_in[0]) == ("too_close_to_call", f"the share of {trait}")
    assert "cannot be compared fairly" in rollout.text


def test_a_worse_canary_is_on_page_one_while_the_gates_pass():
    plan = {"b1": 0.9, "b2": 0.1}, {"b2": 0.55}
    results = after(quiet(), plan, plan, gates=[{"metric": "roc_auc", "min": 0.7}])[-1]
    assert results.health[0] == "m passes its gates, but version b2 does worse than b1."
    assert [each.text for each in results.health_lines if each.label == "What to do"] == ["Consider going back to b1."]
    assert "worse_version" in warnings_of(results)


def test_new_costs_restart_the_comparison():
    nights = after(after(quiet(), HALVES, HALVES), HALVES, benefits={"tp": 60})
    assert [each.rollouts[0].nights for each in nights[-3:]] == [1, 2, 1]


# Incidents.


def test_a_fall_that_came_with_a_version_says_so_first():
    bad = HALVES, {"b2": 0.6}
    results = after(quiet(), bad, bad)[-1]
    assert results.incident.version == "b2"
    assert results.health[1].startswith("The fall came with version b2, first seen on 7 January. The AUC of m is")
    assert "Consider going back to b1, which did as well as usual on the same nights." in results.health


def test_a_bad_canary_keeps_the_blame_on_a_night_that_is_poor_for_all():
    bad = HALVES, {"b2": 0.6}
    results = after(quiet(), bad, bad, *[(HALVES, {"b1": 0.6, "b2": 0.5})] * 4, **NO_MONEY)[-1]
    assert results.health[0].startswith("Version b2 of m has been failing")
    assert "back to b1, which does clearly better on the same nights, though it has fallen too." in health_of(results)


def test_a_worse_version_leads_during_a_fall_that_did_not_come_with_it():
    results = after(quiet(), *[(HALVES, {"b1": 0.65, "b2": 0.52})] * 3, **NO_MONEY)[-1]
    assert results.incident.version == ""
    assert results.health[0].endswith("Version b2 of m does worse than b1.")
    assert "Consider going back from b2 to b1." in results.health
    assert "everywhere" not in health_of(results)


def test_after_a_switch_the_old_version_is_not_called_fine():
    results = after(quiet(), (NEW, {"b2": 0.6}))[-1]
    assert results.incident.version == "b2"
    assert "Consider going back to b1, though something else may have changed on the same day." in results.health


def test_a_version_is_cleared_once_its_successor_falls_too():
    nights = after(quiet(), (NEW, {"b2": 0.6}), ({"b3": 1}, {"b3": 0.6}))
    assert [each.incident.version for each in nights[-2:]] == ["b2", ""]
    assert "no longer runs" not in health_of(nights[-1])


def test_with_daily_deploys_only_a_comparison_side_by_side_blames_a_version():
    daily = after([], *({f"d{number}": 1} for number in range(6)))
    assert after(daily, (NEW, {"b2": 0.6}))[-1].incident.version == ""
    assert after(daily, ({"d5": 0.5, "b2": 0.5}, {"b2": 0.55}))[-1].incident.version == "b2"


def test_with_weekly_deploys_a_fall_on_the_day_of_one_came_with_it():
    weekly = after([], *({f"w{(number + 4) // 7}": 1} for number in range(10)))
    assert after(weekly, (NEW, {"b2": 0.6}))[-1].incident.version == "b2"


def test_the_cost_does_not_depend_on_the_versions():
    gates = [{"metric": "roc_auc", "max_drop": 0.04}]
    poor = after(quiet(), (OLD, {"b1": 0.805}), gates=gates)
    blamed, plain = (after(poor, ({name: 1}, {name: 0.6}), gates=gates)[-1].incident for name in ("b2", "b1"))
    assert (blamed.version, blamed.began, blamed.rows_since) == ("b2", day(6), day(7))
    assert (blamed.cost_so_far, blamed.cost_tonight) == (plain.cost_so_far, plain.cost_tonight)


def test_a_few_last_rows_of_the_old_version_do_not_hide_the_cause():
    frame = rows_of(6, NEW, {"b2": 0.6})
    frame.loc[:2, "build"] = "b1"
    assert night(frame, 6, quiet(), **VERSIONED).results.incident.version == "b2"


def test_a_fall_comes_with_the_step_of_a_slow_roll_out():
    canary = {"b1": 0.98, "b2": 0.02}, {"b2": 0.7}
    assert after(quiet(), *[canary] * 6, (NEW, {"b2": 0.7}))[-1].incident.version == "b2"


@pytest.mark.parametrize(
    "plans",
    [
        [(HALVES, {"b1": 0.6, "b2": 0.6})] * 2,
        [({"b1": 0.08, "b2": 0.92}, {"b1": 0.6, "b2": 0.6})] * 2,
        [(HALVES, {"b1": 0.6})] * 2,
        [(OLD, {"b1": 0.6}), (NEW, {"b2": 0.6})],
        [*[NEW] * 6, (NEW, {"b2": 0.6})],
    ],
    ids=["both fell", "the holdout fell too", "the old one fell", "it began before", "it began long after"],
)
def test_a_version_is_not_blamed_for_another_fall(plans):
    results = after(quiet(), *plans)[-1]
    assert (results.status, results.incident.version) == ("failing", "")
    assert "came with" not in " ".join(results.health)


def test_in_a_window_the_fall_is_dated_by_the_version_and_its_rows():
    frames = [rows_of(number, OLD if number < 10 else NEW, {"b2": 0.7}, rows=1000) for number in range(16)]
    nights = from_one_file(frames, range(4, 16), window=3, label_delay=2)
    assert {each.incident.version for each in nights if each.incident} == {"b2"}
    assert nights[-1].health[1].startswith("The fall came with version b2, first seen in the rows of 11 January.")
    assert "same nights" not in " ".join(nights[-1].health)


def test_rows_from_the_future_hide_no_deploy():
    runs = [(day(number), [(day(number), NEW if number > 2 else OLD)]) for number in range(5)]
    runs[1][1].append((day(300), OLD))
    assert [(each.version, each.date) for each in deploys_in("m", days_in(runs))] == [("b2", day(3))]


# Late labels.


def with_late_labels(newest, floor):
    """A bad canary runs from the fifth day. The last night judges the sixth, and may also have the rows of its own."""
    frames = [rows_of(number, OLD if number < 4 else HALVES, {"b2": 0.55}) for number in range(6)]
    pd.concat(frames).to_csv("all.csv", index=False)
    keys = VERSIONED | {"time": "day", "label_delay": 4, "gates": [{"metric": "roc_auc", "min": floor}]}
    datasets = {"test": {"path": "all.csv", "window": 1}}
    found = []
    for number in range(6, 10):
        if number == 9 and newest is not None:
            newest.drop(columns="label").to_csv("tonight.csv", index=False)
            datasets["tonight"] = {"path": "tonight.csv"}
        found.append(night({}, number, found, **keys, datasets=datasets, headline="test").results)
    return found[-1]


@pytest.mark.parametrize("floor", [0.5, 0.8], ids=["passing", "failing"])
def test_newer_rows_show_that_a_version_no_longer_runs(floor):
    results = with_late_labels(rows_of(9, OLD), floor)
    assert "Version b2 no longer runs" in health_of(results)
    assert "going back" not in health_of(results)
    assert "worse_version" not in warnings_of(results)


@pytest.mark.parametrize(
    ("newest", "floor", "as_of"),
    [
        (None, 0.5, "6 January"),
        (None, 0.8, "6 January"),
        (rows_of(9, OLD, rows=12), 0.5, "6 January"),
        (rows_of(9, {"b1": 0.5, "": 0.5}), 0.5, "6 January"),
        (rows_of(9, OLD).drop(columns="build"), 0.5, "6 January"),
        (rows_of(300, OLD), 0.5, "6 January"),
        (rows_of(8, HALVES), 0.5, "9 January"),
    ],
    ids=["no newer rows", "failing", "too few", "empty cells", "no column", "from the future", "still there"],
)
def test_advice_to_go_back_says_which_day_it_is_as_of(newest, floor, as_of):
    text = health_of(with_late_labels(newest, floor))
    assert "Consider going back to b1" in text
    assert f"That is as of {as_of}, the last day on which b2 is known to have run." in text
