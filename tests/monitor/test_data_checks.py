"""The checks of a night's data, which need no line in the spec."""

import json

import numpy as np
import pandas as pd
import pytest
from by_hand import auc_of, judged, rows_of
from helpers import SMALL_SPEC, audit, cli, night, scored, write
from simulated import AUC_GATE, SLICED, day, next_night, nights, regions, results_on, states

pytestmark = pytest.mark.usefixtures("no_charts")
KEYS = SLICED | {"id": "id", "features": ["age"]}


@pytest.fixture(scope="module")
def quiet():
    return nights(map(regions, range(8)), **KEYS)


def positives_first(frame):
    return frame.assign(label=frame.label.where((frame.label == 1) | (frame.index % 20 == 0)))


@pytest.mark.parametrize(
    ("spoil", "reason", "slices"),
    [
        (lambda frame: frame[::2], "There are only 1,500 rows, against 3,000 on a usual Friday.", []),
        (lambda frame: frame[frame.region != "east"], "There are no rows in region=east, against 7", ["region=east"]),
        (
            lambda frame: frame.assign(age=frame.age.mask(frame.region == "west")),
            "The feature age is empty in 100% of the rows in region=west, against a usual 0%.",
            ["region=west"],
        ),
        (
            lambda frame: frame.assign(age=np.nan),
            "The feature age is empty in 100% of the rows, against a usual 0%.",
            [],
        ),
        (lambda frame: pd.concat([frame, frame[:1000]]), "25% of the rows repeat an earlier row's id, against a", []),
        (
            lambda frame: frame.assign(label=frame.label.mask(frame.index < 900)),
            "30% of the rows that are due have no label, against a usual 0%.",
            [],
        ),
    ],
)
def test_bad_data_fails_the_run_and_says_what_is_missing(quiet, unbuilt_charts, spoil, reason, slices):
    got = night(spoil(regions(8)), 8, quiet, **KEYS)
    stored = json.loads(got.report._tables["results.json"])
    assert (stored["status"], got.report.passed) == ("bad_data", False)
    assert [stored["incident"][key] for key in ("since", "rows_since", "slices")] == [
        "2026-01-09",
        "2026-01-09",
        slices,
    ]
    assert got.results.health[0] == "The data is bad on 9 January."
    assert got.results.health[1].startswith(reason)
    assert got.page.text.index(got.results.health[1]) < got.page.text.index("AUC of m")
    assert got.check("whole_data").startswith("flagged")


def test_rows_that_lose_their_prediction_are_bad_data(quiet):
    frame = regions(8)
    got = night(frame.assign(score=frame.score.mask(frame.index < 600)), 8, quiet, missing_predictions="drop", **KEYS)
    assert got.results.health[1] == "20% of the rows have no prediction, against a usual 0%."


def test_whole_data_adds_no_gate_and_the_check_says_what_it_held(quiet):
    assert (quiet[-1].status, len(quiet[-1].gates)) == ("healthy", 1)
    (check,) = (each for each in quiet[-1].checks if each.code == "whole_data")
    assert check.text.endswith("So are the features' empty cells and the repeated ids.")


@pytest.mark.parametrize("gates", [[], [AUC_GATE[0] | {"level": "warn"}]])
def test_bad_data_only_warns_where_no_gate_could_fail(quiet, gates):
    got = night(regions(8)[::2], 8, quiet, **KEYS | {"gates": gates})
    assert (got.results.status, got.report.passed, got.results.gates[-1].outcome) == ("bad_data", True, "warned")


def test_a_gate_on_the_same_figure_replaces_the_built_in_one(quiet):
    def status(frame, gate):
        return next_night(frame, quiet, **KEYS | {"gates": [*AUC_GATE, gate]}).status

    assert status(regions(8)[::2], {"metric": "rows", "min": 1000}) == "healthy"
    assert status(regions(8)[::2], {"metric": "rows", "max_drop": "60%"}) == "healthy"
    assert status(regions(8)[:2600], {"metric": "rows", "max_drop": "10%"}) == "bad_data"
    assert status(regions(8)[:2600], {"metric": "rows", "max_drop": 500}) == "healthy"
    assert status(regions(8).assign(age=np.nan), {"metric": "empty_share", "max": 1}) == "healthy"


def test_bad_data_is_one_incident_and_never_usual_until_it_is_accepted():
    frames = (regions(seed)[:: 1 if seed < 8 else 2] for seed in range(24))
    halves = judged(map(auc_of, frames), gates=AUC_GATE)
    assert {(each.status, each.incident.since) for each in halves[8:]} == {("bad_data", day(8))}
    accept = {"since": day(8), "reason": "One shop closed"}
    assert judged([auc_of(regions(24)[::2])], halves, gates=AUC_GATE, accept=accept)[-1].status == "healthy"
    assert judged([auc_of(regions(24))], halves, gates=AUC_GATE)[-1].status == "healthy"


def test_quiet_weekends_are_learnt_without_failing_a_run():
    frames = (regions(seed, rows=500 if day(seed).weekday() >= 5 else 1500) for seed in range(18))
    found = judged(map(auc_of, frames), gates=AUC_GATE)
    assert [each.status for each in found[2:4]] == ["watch", "watch"]
    assert not any(gate.is_of_data for each in found[4:] for gate in each.gates)
    assert judged([auc_of(regions(18, rows=700))], found, gates=AUC_GATE)[-1].status == "bad_data"


def test_a_weekday_that_always_lacks_a_slice_is_learnt_after_two_alarms():
    frames = (regions(seed, rows=600) for seed in range(18))
    closed = (frame[frame.region != "east"] if seed % 7 == 3 else frame for seed, frame in enumerate(frames))
    found = judged(rows_of(frame, "region") for frame in closed)
    assert [each.date for each in found if each.status == "bad_data"] == [day(3), day(10)]


def test_a_slice_is_missed_only_if_it_is_always_there():
    frames = [*(states(seed, rows_each=5) for seed in range(8)), states(8, rows_each=5)[5:]]
    assert judged(rows_of(frame, "state") for frame in frames)[-1].incident.slices == ("state=s00",)
    rare = [regions(seed, rows=600) for seed in range(9)]
    for seed, frame in enumerate(rare[:-1]):
        frame.loc[: seed % 3, "region"] = "island"
    assert nights(rare, slices=["region"])[-1].status == "unchecked"


@pytest.mark.parametrize("earlier", [3, pytest.param(15, marks=pytest.mark.long)])
def test_a_stray_row_costs_no_slice_its_history(earlier):
    gates = [{"metric": "roc_auc", "slice": "region", "max_drop": 0.05}]
    frames = [regions(seed) for seed in range(earlier + 3)]
    frames[-2].loc[0, "region"] = "a typo"
    frames[-1]["region"] = frames[-1].region.str.upper()
    for found in nights(frames, slices=["region"], gates=gates)[earlier:]:
        assert (found.status, [each.code for each in found.findings if each.level == "warning"]) == ("healthy", [])


def test_half_of_tonights_unlabelled_file_is_seen_before_its_labels():
    def sets(seed, step=1):
        return {"test": regions(seed, rows=600), "tonight": regions(seed + 7, rows=600).assign(label=np.nan)[::step]}

    last = nights([sets(0), sets(1, step=2)], headline="test", gates=AUC_GATE)[-1]
    assert last.health[1] == "There are only 300 rows of tonight, against 600 on a usual night."


def test_a_stuck_export_is_bad_data_that_leaves_the_exit_status_alone(quiet):
    got = night(regions(7), 8, quiet, **KEYS)
    assert (got.results.status, got.report.passed) == ("bad_data", True)
    assert "its export may be stuck" in got.results.health[1]


@pytest.mark.parametrize("delay", [{}, {"label_delay": 7}])
def test_no_gate_passes_while_positives_get_their_labels_first(quiet, delay):
    gates = [{"metric": "precision", "min": 0.3}, {"metric": "precision", "max_drop": 0.02}, *AUC_GATE]
    got = night(positives_first(regions(8)), 8, quiet, **KEYS | delay | {"gates": gates})
    assert got("precision") > 0.9
    assert [gate.outcome for gate in got.results.gates[:3]] == ["pending"] * 3
    assert got.results.status == ("pending" if delay else "bad_data")
    assert "score clearly unlike" in got.finding("selective_labels")


def test_labels_that_are_missing_at_random_or_not_yet_due_are_typical():
    frame = scored()
    gates = [{"metric": "roc_auc", "min": 0.7}]
    assert audit(frame.assign(label=frame.label.mask(frame.index % 2 == 0)), gates=gates).results.status == "healthy"
    assert audit(positives_first(frame), gates=gates).results.status == "pending"
    younger = scored(seed=1, prevalence=0.5).assign(day=str(day(9)))
    both = pd.concat([frame.assign(day=str(day(1))), younger])
    assert night(both, 9, gates=gates, time="day", label_delay=7).results.status == "healthy"


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_selective_labels_are_found_in_every_task(task):
    rng = np.random.default_rng(0)
    label = rng.integers(0, 3, 600)
    frame = pd.DataFrame({"label": label, "score": np.where(rng.random(600) < 0.7, label, rng.integers(0, 3, 600))})
    late = frame.assign(label=frame.label.mask((label == 2) & (frame.index % 4 > 0)))
    assert audit(late, task=task).check("selective_labels").startswith("flagged")


def small(seed):
    return regions(seed, rows=600)


def test_a_fall_in_rows_on_the_first_weekend_does_not_become_usual():
    found = judged(rows_of(regions(seed, rows=1000 if seed < 2 else 400)) for seed in range(7))
    assert [each.status for each in found[2:]] == ["watch", "watch", *["bad_data"] * 3]


def test_neither_an_odd_night_nor_a_slow_creep_hides_empty_cells():
    def emptied(seed, share):
        return small(seed).assign(age=lambda frame: frame.age.mask(frame.index < 600 * share))

    odd = nights((emptied(seed, 0.99 * (seed in (0, 6))) for seed in range(7)), features=["age"])
    creep = nights((emptied(seed, 0.04 * max(seed - 5, 0)) for seed in range(9)), features=["age"])
    assert (odd[-1].status, creep[-1].status) == ("bad_data", "bad_data")


def test_a_slice_that_is_closed_on_one_weekday_is_still_missed_on_another():
    closed = [seed for seed in range(20) if seed % 7 == 3] + [19]
    frames = (small(seed).query("region != 'east'") if seed in closed else small(seed) for seed in range(20))
    found = judged(rows_of(frame, "region") for frame in frames)
    assert [each.status for each in found[17:]] == ["unchecked", "unchecked", "bad_data"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"id": "plan"}),
        ({"slices": [{"column": "age", "edges": [30, 50]}]}, {"slices": [{"column": "age", "edges": [35, 50]}]}),
        ({"datasets": {"test": {"window": 7}}}, {"datasets": {"test": {"window": 2}}}),
    ],
)
def test_a_spec_that_counts_the_data_another_way_does_not_make_it_bad(before, after):
    table = pd.concat(small(seed).assign(day=str(day(seed - 6))) for seed in range(9))
    frames = [table if "datasets" in before else small(seed).assign(day=str(day(seed))) for seed in range(3)]
    assert nights(frames[2:], nights(frames[:2], time="day", **before), time="day", **after)[-1].status == "unchecked"


def test_a_gate_on_the_other_side_leaves_the_built_in_one(quiet):
    got = next_night(regions(8)[::2], quiet, **KEYS | {"gates": [{"metric": "rows", "max": 10**6}]})
    assert got.status == "bad_data"


def in_a_window(spoil, first_bad=12, last=22):
    """Nights from the 7th day on, each judged over its last seven."""
    days = [small(seed).assign(day=str(day(seed))) for seed in range(22)]
    # The nights before the fault read the same table in every test, and so are measured once.
    whole, spoilt = pd.concat(days), pd.concat([*days[:first_bad], *map(spoil, days[first_bad:last])])
    keys = {"time": "day", "datasets": {"test": {"window": 7}}, "slices": ["region"]}
    found = []
    for date in range(6, last):
        found.append(results_on(date, whole if date < first_bad else spoilt, found, **keys))
    return {each.date: each.incident.rows_since for each in found if each.incident}


def test_in_a_window_half_of_the_newest_day_is_seen_at_once():
    assert in_a_window(lambda frame: frame[::2], last=14) == {day(12): day(12), day(13): day(12)}


def test_in_a_window_a_missing_slice_is_one_incident_from_its_first_day():
    assert in_a_window(lambda frame: frame[frame.region != "east"]) == {day(date): day(12) for date in range(18, 22)}


def test_in_a_window_a_missing_day_is_dated_by_that_day():
    assert in_a_window(lambda frame: frame[:0], last=13) == {day(12): day(12)}


def test_labels_are_due_by_the_date_in_the_path(unbuilt_charts, bare_reports):
    write(SMALL_SPEC.replace("data.csv", '"{date-7d}.csv"') + "label_delay: 7d\ngates: [{metric: roc_auc, min: 0.6}]")
    scored(600).to_csv("2026-03-01.csv", index=False)
    scored(600, seed=1).assign(label=lambda frame: frame.label.mask(frame.index > 150)).to_csv("2026-03-02.csv")
    result = cli("run", "audit.yaml", "--site", "site", "--date", "2026-03-08..2026-03-09", "--format", "html")
    assert result.exit_code == 1
    assert "The data is bad on 9 March, and the first bad rows are from 2 March." in result.stdout


def test_fewer_labels_than_usual_are_watched_when_nothing_dates_the_rows(quiet):
    frame = regions(8).assign(label=lambda frame: frame.label.mask(frame.index > 1500))
    assert next_night(frame, quiet, label_delay=7, **KEYS).status == "watch"


def test_one_score_for_all_of_tonights_unlabelled_rows_is_bad_data():
    def sets(seed, **changes):
        return {"test": small(seed), "tonight": small(seed + 7).assign(label=np.nan, **changes)}

    found = nights([sets(0), sets(1, score=0.5), sets(2, score=0.5)], headline="test", gates=AUC_GATE)
    assert {each.health[1] for each in found[1:]} == {"m gives every row of tonight the same prediction."}


def test_a_streamed_table_has_its_rows_checked(unbuilt_charts, bare_reports, monkeypatch):
    monkeypatch.setattr("reportgen.data.sizing.HELD_ROWS", 0)
    write(SMALL_SPEC.replace("data.csv", '"{date}.parquet"') + "gates: [{metric: roc_auc, min: 0.6}]")
    printed = []
    for number, rows in enumerate([2000, 2000, 900]):
        scored(rows, seed=number).to_parquet(f"{day(number)}.parquet")
        options = ["--site", "site", "--date", day(number), "--format", "html", "--jobs", "1"]
        printed.append(cli("run", "audit.yaml", *options).stdout)
    assert "not checked" not in printed[1]
    assert "There are only 900 rows, against 2,000" in printed[2]
