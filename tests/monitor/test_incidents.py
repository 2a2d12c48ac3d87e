"""An incident is one thing, with the right date, place and cost."""

import json

import numpy as np
import pandas as pd
import pytest
from by_hand import auc_of, judged
from helpers import night, scored
from hypothesis import given
from hypothesis import strategies as st
from simulated import AUC_GATE, REGIONS, SLICED, day, nights, regions, results_on, states

from reportgen.monitor.history import former_name
from reportgen.stats.nights import mix_and_within

pytestmark = pytest.mark.usefixtures("no_charts")


@pytest.fixture(scope="module")
def quiet():
    return nights(map(regions, range(15)), **SLICED)


def loss(frame):
    acted = frame.score >= 0.2
    return np.array([5 * (~acted & (frame.label == 1)).sum(), (acted & (frame.label == 0)).sum()])


def test_an_incident_says_since_when_where_at_what_cost_and_what_to_do(quiet):
    bad = [regions(seed, shuffled=["north"]) for seed in (15, 16, 17)]
    got = night(bad[-1], 17, nights(bad[:-1], quiet, **SLICED), **SLICED)
    stored = json.loads(got.report._tables["results.json"])
    assert stored["status"] == "failing"
    assert [stored["incident"][key] for key in ("since", "rows_since", "slices")] == [
        *["2026-01-16"] * 2,
        ["region=north"],
    ]

    usual = pd.concat(map(regions, range(15)))
    rates = loss(usual) / usual.label.value_counts()[[1, 0]].to_numpy()
    costs = [loss(frame).sum() - rates @ frame.label.value_counts()[[1, 0]].to_numpy() for frame in bad]
    incident = got.results.incident
    assert (incident.cost_tonight, incident.cost_so_far) == pytest.approx((costs[-1], sum(costs)))
    assert sum(part.mix + part.within for part in incident.parts) == pytest.approx(sum(costs))
    since, reason, where, cost, step, _ = got.results.health
    assert since == "m has been failing since 16 January."
    assert reason.startswith(f"The AUC of m is {got('roc_auc'):.3f}, against a usual 0.8")
    assert where == "The fall is in region=north."
    assert cost == f"That cost about ${costs[-1]:,.0f} tonight and about ${sum(costs):,.0f} since 16 January."
    assert step.startswith("Find out what changed for m in region=north on 16 January.")
    assert "Where The fall is in region north. Cost That cost" in got.page.text
    assert "accept:" not in " ".join(each.text for each in got.results.health_lines)
    assert "m has been failing since 16 January" in got.report._tables["summary.md"].decode()
    assert "keep m" not in got.page.text


@pytest.mark.parametrize(
    "rows", [slice(115, 140), pytest.param(slice(None), marks=pytest.mark.long)], ids=["5 states", "51 states"]
)
def test_one_states_forecast_in_the_wrong_unit_fails_from_its_first_night_on(rows):
    keys = {"task": "regression", "costs": {"over": 9, "under": 9}, "slices": ["state"]}
    keys["gates"] = [{"metric": "mae", "max_drop": 1}]
    frames = [states(seed, rows_each=5)[rows].copy() for seed in range(22)]
    for frame in frames[16:]:
        frame.loc[125, "score"] *= 1000
    found = nights(frames, **keys)
    assert not any(each.has_failed for each in found[:16])
    assert {(each.status, each.incident.since, each.incident.slices) for each in found[16:]} == {
        ("failing", day(16), ("state=s25",))
    }
    printed = float(found[-1].health[1].rpartition("against a usual ")[2].rstrip("."))
    assert printed == pytest.approx(np.mean([each.number("mae", "m") for each in found[:16]]), rel=0.02)
    assert found[-1].incident.cost_so_far == pytest.approx(6 * 9 * frames[-1].score[125], rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_dies_on_its_third_night_fails_until_that_is_accepted(seed):
    sizes = np.random.default_rng(seed).integers(120, 220, 40)
    frames = [scored(rows, 0.88 if k < 2 else 0.5001, 100 * seed + k, 0.06) for k, rows in enumerate(sizes)]
    gates = [*AUC_GATE, {"metric": "rows", "min": 1}]
    found = judged(map(auc_of, frames), gates=gates)
    assert {(each.status, each.incident.since) for each in found[3:]} <= {("failing", day(2)), ("failing", day(3))}
    accept = {"since": day(2), "reason": "It is being replaced"}
    assert not judged([auc_of(scored(170, 0.5001, 999, 0.06))], found, gates=gates, accept=accept)[-1].has_failed


def test_two_small_nights_are_enough_to_see_a_fall_to_chance():
    frames = [scored(300, auc, seed, 0.3) for seed, auc in enumerate([0.706, 0.706, 0.5001])]
    last = nights(frames, gates=AUC_GATE)[-1]
    assert last.status == "failing"
    assert "No figure has moved beyond noise" not in last.answers["changes"][0]


def test_a_gate_that_a_constant_score_satisfies_does_not_make_it_healthy(quiet):
    got = night(regions(15).assign(score=0.9), 15, quiet, **SLICED | {"gates": [{"metric": "recall", "min": 0.5}]})
    assert [gate.outcome for gate in got.results.gates] == ["passed", "failed"]
    assert got.results.gates[1].name == "m: better than chance"


@pytest.mark.parametrize("window", [pytest.param(1, marks=pytest.mark.long), 3])
def test_with_late_labels_the_incident_dates_the_rows_and_not_the_run(window, unbuilt_charts):
    days = [regions(k, 0.85 if k < 8 else 0.55, rows=1000).assign(day=str(day(k))) for k in range(10)]
    keys = SLICED | {"time": "day", "label_delay": 7, "datasets": {"test": {"window": window}}}
    found = []
    for date in range(9, 16):
        found.append(results_on(date, pd.concat(days), found, **keys))
    got = night(pd.concat(days), 16, found, **keys)
    assert (got.results.incident.since, got.results.incident.rows_since) == (day(15), day(8))
    assert got.results.health[0] == "m has been failing since 16 January, and the first bad rows are from 9 January."
    assert "Find out what changed for m on 9 January." in got.page.text
    assert f"rows of {'10 January' if window == 1 else '8 January to 10 January'}" in got.page.text


def test_a_new_slice_that_is_bad_is_named(quiet):
    frame = regions(15, shuffled=["north"])
    frame["region"] = frame.region.mask((frame.region == "north") & (frame.index % 4 > 0), "harbour")
    frame.loc[frame.region == "north", "score"] = regions(15).score
    last = nights([frame], quiet, **SLICED)[-1]
    assert last.incident.slices == ("region=harbour",)


@pytest.mark.parametrize("seed", [15, *(pytest.param(seed, marks=pytest.mark.long) for seed in (16, 17, 18))])
def test_a_break_that_is_everywhere_names_no_slice(quiet, seed):
    for frame in (regions(seed, shuffled=REGIONS), regions(seed, auc=0.76)):
        last = nights([frame], quiet, **SLICED)[-1]
        assert last.incident.slices == ()
        assert "The fall is everywhere: no slice stands out." in last.health


def test_when_east_is_mended_and_west_breaks_the_incident_is_wests_from_its_own_date(quiet):
    east = nights((regions(seed, shuffled=["east"]) for seed in range(15, 20)), quiet, **SLICED)
    west = nights((regions(seed, shuffled=["west"]) for seed in range(20, 24)), east, **SLICED)
    assert (east[-1].incident.slices, east[-1].incident.rows_since) == (("region=east",), day(15))
    assert {(each.incident.slices, each.incident.rows_since) for each in west[20:]} == {(("region=west",), day(20))}
    assert west[-1].incident.nights == 4


def test_a_corrected_first_night_moves_the_incidents_start(quiet):
    fallen = nights((regions(seed, auc=0.7) for seed in (15, 16)), quiet, **SLICED)
    corrected = nights([regions(15)], quiet, **SLICED)[-1]
    last = nights([regions(17, auc=0.7)], [*quiet, corrected, fallen[-1]], **SLICED)[-1]
    assert (last.incident.since, last.incident.rows_since, last.incident.nights) == (day(16), day(16), 2)


def test_a_night_without_labels_or_with_bad_data_does_not_split_an_incident(quiet):
    frames = [regions(15, auc=0.7), regions(16, auc=0.7)[::2], regions(17).assign(label=np.nan), regions(18, auc=0.7)]
    history = list(quiet)
    for frame in frames:
        sets = {"dev": regions(0), "test": frame}
        history = nights([sets], history, label_delay=1, **SLICED)
    assert [each.status for each in history[15:]] == ["failing", "bad_data", "pending", "failing"]
    assert history[-1].incident.since == history[16].incident.since == day(15)
    assert history[16].health[0] == "The data is bad on 17 January."
    assert "m has also been failing since 16 January." in history[16].health


def test_a_season_that_gets_worse_and_worse_is_one_incident_that_counts_each_night_once():
    rng = np.random.default_rng(0)
    errors = [np.interp(k, [14, 40], [1, 3]) * rng.lognormal(0, 0.1) * rng.normal(size=36) for k in range(50)]
    frames = [
        pd.DataFrame({"label": (label := rng.normal(100, 30, 36)), "score": label + 10 * each}) for each in errors
    ]
    found = nights(frames, task="regression", costs={"over": 1, "under": 1}, gates=[{"metric": "mae", "max_drop": 1}])
    first = next(place for place, each in enumerate(found) if each.incident)
    assert len({(each.incident.since, each.incident.rows_since) for each in found[first:]}) == 1
    added = np.diff([each.incident.cost_so_far for each in found[first:]])
    assert added == pytest.approx([each.incident.cost_tonight for each in found[first + 1 :]])


def two_models(seed, good=0.9, poor=0.75):
    frame = scored(3000, good, seed)
    return frame.assign(good=frame.score, poor=scored(3000, poor, seed).score)


@pytest.fixture(scope="module")
def trial():
    models = {"production": {"predictions": "poor"}, "challenger": {"predictions": "good"}}
    return nights(map(two_models, range(4)), models=models, champion="production", gates=AUC_GATE)


def test_a_promoted_challenger_is_judged_by_its_own_nights(trial):
    keys = {"models": {"production": {"predictions": "good"}}, "gates": AUC_GATE}
    assert night(two_models(4), 4, trial, **keys).results.status == "healthy"
    assert night(two_models(4, good=0.8), 4, trial, **keys).results.status == "failing"


def test_swapped_names_raise_no_alarm_and_a_new_model_does_not_inherit_a_name(trial):
    swapped = {"production": {"predictions": "good"}, "challenger": {"predictions": "poor"}}
    assert night(two_models(4), 4, trial, models=swapped, gates=AUC_GATE).results.status == "healthy"
    models = {"production": {"predictions": "good"}, "challenger": {"predictions": "new"}}
    got = night(two_models(4).assign(new=two_models(4).poor), 4, trial, models=models, gates=AUC_GATE)
    assert [gate.outcome for gate in got.results.gates] == ["passed", "pending"]


def test_an_incident_follows_its_model_through_a_rename(quiet):
    fallen = nights([regions(15, auc=0.7)], quiet, **SLICED)
    renamed = nights([regions(16, auc=0.7)], fallen, models={"live": {"predictions": "score"}}, **SLICED)[-1]
    assert (renamed.incident.model, renamed.incident.since) == ("live", day(15))


@given(st.lists(st.tuples(*[st.floats(0, 1000).map(round)] * 2, *[st.floats(0, 9)] * 2), min_size=1, max_size=8))
def test_mix_and_within_add_up_to_the_fall(slices):
    cases, usual_cases, rate, usual_rate = np.array(slices, dtype=float).T
    mix, within = mix_and_within(cases, cases * rate, usual_cases, usual_cases * usual_rate)
    fall = cases @ rate - cases.sum() * np.average(usual_rate, weights=usual_cases) if usual_cases.any() else 0
    assert mix.sum() + within.sum() == pytest.approx(fall, abs=1e-6)
    assert within[(rate == usual_rate) & (usual_cases > 0)] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_more_of_a_hard_slice_is_mix_and_not_a_slice_that_broke(task):
    def frame(seed, hard_share):
        rng = np.random.default_rng(seed)
        is_hard = rng.random(1500) < hard_share
        label = rng.integers(0, 3, 1500)
        is_wrong = rng.random(1500) < np.where(is_hard, 0.5, 0.1)
        return pd.DataFrame(
            {"label": label, "score": (label + is_wrong) % 3, "kind": np.where(is_hard, "hard", "easy")}
        )

    metric = "mae" if task == "regression" else "error_rate"
    keys = {"task": task, "slices": ["kind"], "gates": [{"metric": metric, "max_drop": 0.02}]}
    incident = nights([frame(0, 0.2), frame(1, 0.2), frame(2, 0.8)], **keys)[-1].incident
    assert incident.slices == ()
    assert sum(part.mix + part.within for part in incident.parts) == pytest.approx(incident.cost_so_far)
    assert sum(part.mix for part in incident.parts) == pytest.approx(incident.cost_so_far, rel=0.15)


@pytest.mark.long
def test_each_day_of_overlapping_windows_costs_once():
    days = [regions(seed, shuffled=["north"] * (seed >= 6)).assign(day=f"2026-01-{seed + 1:02}") for seed in range(9)]
    table = pd.concat(days, ignore_index=True)

    def cost(window):
        keys = SLICED | {"time": "day", "datasets": {"test": {"window": window}}}
        found = []
        for date in range(2, 9):
            found.append(results_on(date, table, found, **keys))
        return found[-1].incident.cost_so_far

    assert cost(3) == pytest.approx(cost(1), rel=0.05)


def test_a_regression_is_priced_as_it_was_served():
    def frame(seed, bias):
        rng = np.random.default_rng(seed)
        label = rng.normal(50, 10, 2000)
        part = np.array(["a", "b"] * 1000)
        return pd.DataFrame(
            {"label": label, "score": label + rng.normal(size=2000) + bias * (part == "a"), "part": part}
        )

    keys = {"task": "regression", "costs": {"over": 3, "under": 1}, "slices": ["part"]}
    incident = nights([frame(0, 0), frame(1, 5)], gates=[{"metric": "mae", "max_drop": 0.1}], **keys)[-1].incident
    assert incident.slices == ("part=a",)
    assert incident.cost_tonight == pytest.approx(1000 * (3 * 5 - 2 * np.sqrt(2 / np.pi)), rel=0.03)


def test_a_night_that_lacks_the_broken_slice_does_not_end_the_incident(quiet):
    frames = [regions(seed, shuffled=["east"]) for seed in range(15, 19)]
    frames[2] = frames[2].query("region != 'east'")
    found = nights(frames, quiet, **SLICED)
    assert (found[-2].status, found[-2].gates[0].outcome) == ("bad_data", "passed")
    assert (found[-1].incident.since, found[-1].incident.slices) == (day(15), ("region=east",))


def test_a_dated_file_is_followed_by_its_own_name_before_its_pattern():
    earlier = {"live": "m-2026-01-01.joblib", "trial": "m-2026-02-01.joblib", "daily": "p in b/2026-03-01.csv"}
    tonight = {"live": "m-2026-02-01.joblib", "renamed": "p in b/2026-03-02.csv"}
    assert [former_name(name, tonight, earlier) for name in tonight] == ["trial", "daily"]


def test_an_accepted_level_leaves_out_the_windows_that_straddle_the_change():
    bias = [0] * 8 + [30] * 12 + [60] * 2
    table = pd.concat(states(seed, each).assign(day=str(day(seed))) for seed, each in enumerate(bias))
    keys = {"task": "regression", "time": "day", "datasets": {"test": {"window": 7}}}
    keys |= {"gates": [{"metric": "mae", "max_drop": 1}], "accept": {"since": day(8), "reason": "A new source"}}
    found = []
    for date in range(8, 22):
        found.append(results_on(date, table, found, **keys))
    assert [each.status for each in found[:12]] == ["pending"] * 7 + ["healthy"] * 5
    assert found[-1].status == "failing"


def test_a_wild_first_night_does_not_set_the_price_of_later_ones():
    frames = [states(seed, bias=50 * (seed == 9)) for seed in range(10)]
    frames[0].loc[25, "score"] *= 1000
    keys = {"task": "regression", "costs": {"over": 1, "under": 1}, "gates": [{"metric": "mae", "max_drop": 1}]}
    losses = [(frame.score - frame.label).abs().sum() for frame in frames]
    assert nights(frames, **keys)[-1].incident.cost_tonight == pytest.approx(losses[-1] - np.mean(losses[1:-1]))


def test_one_score_for_all_is_a_fault_of_no_slice():
    def frame(seed):
        parts = [scored(800, 0.85, 10 * seed + k, share).assign(region=k) for k, share in enumerate([0.1, 0.8, 0.9])]
        return pd.concat(parts)

    found = nights([frame(0), frame(1), frame(2).assign(score=0.7)], **SLICED | {"slices": ["region"]})
    assert found[-1].incident.slices == ()


def test_a_challengers_fall_is_not_money_spent():
    keys = {"models": {"production": {"predictions": "poor"}, "challenger": {"predictions": "good"}}}
    keys |= {"champion": "production", "gates": AUC_GATE, "costs": {"fp": 1, "fn": 6}, "threshold": 0.14}
    health = nights([two_models(0), two_models(1, good=0.6)], **keys)[-1].health
    assert "No gate on the model in use, production, has failed." in health
    assert any(each.startswith("In use, that would have cost about") for each in health)


def test_the_nights_on_watch_before_a_failure_are_part_of_its_incident(quiet):
    # The AUC alone is enough to find a night that is watched.
    usual = judged((auc_of(regions(seed)) for seed in range(15)), gates=AUC_GATE)
    falls = (regions(15, auc=auc) for auc in np.arange(0.84, 0.78, -0.005))
    doubtful = next(each for each in falls if judged([auc_of(each)], usual, gates=AUC_GATE)[-1].status == "watch")
    watched = nights([doubtful], quiet, **SLICED)
    assert watched[-1].status == "watch"
    incident = nights([regions(16, auc=0.6)], watched, **SLICED)[-1].incident
    assert (incident.since, incident.rows_since, incident.nights) == (day(16), day(15), 2)
