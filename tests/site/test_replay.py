"""`--date FROM..TO` without a site, held against the same range with one."""

import datetime
import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import parts
import pytest
from helpers import cli, night, scored, write
from parts import MONEY, QUANTITY, THREE_CLASSES, long_except
from sites import GATED, export

from reportgen import runner
from reportgen.cli import batch
from reportgen.models.workers import Workers
from reportgen.sections.section import Section
from reportgen.site import replayed
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

pytestmark = pytest.mark.usefixtures("unbuilt_charts", "bare_reports")
RANGE = "2026-03-01..2026-03-04"
NIGHTS = 12
SHORT, MISSING, SPOILT, CANARY, FALLEN = 4, 5, 6, 9, (9, 10, 11)
AUC = {"metric": "roc_auc", "max_drop": 0.02}
GROWING = {"time": "day", "datasets": {"test": {"path": "all.csv", "window": "3d"}}}
CASES = {
    "binary": MONEY
    | {
        "champion": "m",
        "threshold": 0.2,
        "slices": ["region"],
        "gates": [AUC, {"metric": "recall", "slice": "region", "max_drop": "5%"}, {"metric": "f1", "min": 0.4}],
    },
    "multiclass": THREE_CLASSES
    | {"champion": "m", "slices": ["region"], "gates": [{"metric": "accuracy", "max_drop": 0.02}]},
    "regression": QUANTITY
    | {
        "champion": "m",
        "costs": {"over": 1, "under": 3},
        "slices": ["region"],
        "gates": [{"metric": "mae", "max_drop": "5%"}],
    },
    "window": GROWING | {"slices": ["region"], "gates": [AUC]},
    "late labels": GROWING | MONEY | {"label_delay": "2d", "budget": {"share": 0.1}, "gates": [AUC]},
    "drift": {"gates": [{"metric": "score_drift", "max": 0.15}, {"metric": "psi", "max": 0.2, "level": "warn"}]},
    "own metric": {
        "metrics": {"hits": {"function": "ours.hits", "input": "decisions"}},
        "threshold": 0.2,
        "models": {"m": {"predictions": "a"}},
        "gates": [{"metric": "hits", "max_drop": 0.02}],
    },
    "refits": MONEY
    | {
        "slices": ["region"],
        "models": {"m": {"predictions": "a"}},
        "gates": [AUC, {"metric": "columns_searched", "min": 1}],
    },
    "against": {"gates": [AUC, AUC | {"against": "2026-03-02"}]},
    "accept": {"accept": {"since": "2026-03-10", "reason": "A new market"}, "gates": [AUC]},
    "version": MONEY
    | {
        "threshold": 0.2,
        "slices": ["region"],
        "models": {"m": {"predictions": "canary", "version": "build"}},
        "gates": [AUC],
    },
    "labels": {
        "id": "case",
        "target": "outcome",
        "labels": {"path": "outcomes.csv", "absent": 0},
        "gates": [AUC],
    },
    "retention": {"retention": "1d", "models": {"m": {"predictions": "a"}}, "gates": [AUC]},
}


def write_nights():
    """Writes a file a day, and one table of them all. The model m falls in the north, and its canary is bad."""
    frames = []
    for day in (each for each in range(1, NIGHTS + 1) if each != MISSING):
        frame = parts.table(150 if day == SHORT else 900, seed=day).assign(day=f"2026-03-{day:02}")
        frame["case"] = day * 10_000 + frame.id
        frame["build"] = np.where((frame.id % 3 == 0) & (day >= CANARY), "b2", "b1")
        frame["canary"] = frame.a.mask(frame.build == "b2", 1 - frame.a)
        if day in FALLEN:
            north = frame.region == "north"
            frame.loc[north, "a"] = 1 - frame.a
            frame.loc[north, ["guess", "low", "high"]] *= 2
            frame.loc[north, ["m_x", "m_z"]] = frame.loc[north, ["m_z", "m_x"]].to_numpy()
        frames.append(frame)
        frame.head(0 if day == SPOILT else None).to_csv(f"2026-03-{day:02}.csv", index=False)
    whole = pd.concat(frames)
    whole.to_csv("all.csv", index=False)
    whole.loc[whole.label == 1, ["case"]].assign(outcome=1).to_csv("outcomes.csv", index=False)


def write_spec(name, keys):
    spec = {"target": "label", "models": parts.TWO_MODELS, "datasets": {"test": "{date}.csv"}} | keys
    Path(f"{name}.yaml").write_text(json.dumps(spec))


def judged(results):
    verdict = results.verdict.model_dump(include={"model", "option", "action", "outcome", "threshold", "nights"})
    return results.name, results.date, results.gates, results.status, results.incident, verdict, results.advice_since


def run_range(monkeypatch, *arguments):
    """Gives the command's result, each night's results, and the files of the last."""
    nights = []

    def audit(*given, **options):
        report = runner.audit(*given, **options)
        nights.append(report._results)
        return report

    monkeypatch.setattr(batch, "audit", audit)
    result = cli("run", *arguments, "--date", f"2026-03-01..2026-03-{NIGHTS}", "--format", "html", "--jobs", "1")
    return result, nights, {path: path.read_bytes() for path in Path("reports").glob("*/*.*")}


def assert_replayed_as_stored(monkeypatch, *specs):
    write_nights()
    replay, replayed_nights, replayed_files = run_range(monkeypatch, *specs)
    stored, stored_nights, stored_files = run_range(monkeypatch, *specs, "--site", "site")
    assert list(map(judged, replayed_nights)) == list(map(judged, stored_nights))
    assert replayed_files == stored_files
    assert (replay.exit_code, replay.stdout) == (stored.exit_code, stored.stdout.partition("Site: ")[0])
    assert any(each.status == "failing" and each.incident for each in replayed_nights)
    return replayed_nights


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_a_replay_judges_every_night_and_writes_the_last_as_a_stored_range_does(monkeypatch, case):
    write_spec("audit", CASES[case])
    Path("ours.py").write_text("def hits(labels, decisions): return (labels == decisions).mean()")
    last = assert_replayed_as_stored(monkeypatch, "audit.yaml")[-1]
    if case == "version":
        assert (last.incident.version, last.rollouts[0].standing) == ("b2", "worse")
    if case == "labels":
        assert last.setting.sets[0].outcomes.found > 0


@pytest.mark.long
def test_several_specs_each_have_their_own_history(monkeypatch):
    write_spec("first", {"gates": [AUC]})
    write_spec("second", {"models": {"m": {"predictions": "b"}}, "gates": [AUC]})
    assert_replayed_as_stored(monkeypatch, "first.yaml", "second.yaml")


@pytest.mark.parametrize("name", long_except(parts.SPECS, "budget"))
def test_a_night_that_is_not_shown_has_the_same_verdict(name):
    loaded = load_spec(parts.spec_of(parts.saved(parts.table(900)), parts.SPECS[name]), Supplied(), parts.DATE)
    shown, unseen = (runner.audit(loaded, {}, {}, Workers(1), [], is_shown=each)._results for each in (True, False))
    assert judged(unseen) == judged(shown)


@pytest.fixture
def four_nights():
    write(GATED)
    for day, auc in ((1, 0.85), (2, 0.85), (3, 0.7), (4, 0.85)):
        export(day, auc=auc)


def replay(dates=RANGE, *options):
    return cli("run", "audit.yaml", "--date", dates, "--format", "html", *options)


def test_only_the_last_night_is_written_and_sets_the_exit_status(four_nights):
    before = set(Path().iterdir())
    result = replay(RANGE, "--rows", "--handoff")
    assert result.exit_code == 0
    assert result.stdout.endswith(
        "audit, 2026-03-01 to 2026-03-04:\n"
        "  nights by status: failing 1, pending 1, healthy 2\n"
        "  AUC of m: max_drop 0.02 failed on 1 of 3 nights (33.3%), and was pending on 1\n"
        "    failed: 2026-03-03\n"
    )
    assert set(Path().iterdir()) - before == {Path("reports")}
    assert pd.read_csv("reports/audit/rows.csv").score.tolist() == pytest.approx(scored(2000, seed=4).score.tolist())
    assert Path("reports/audit/handoff").is_dir()
    assert replay("2026-03-01..2026-03-03").exit_code == 1


def test_a_night_without_data_is_named_and_sets_the_exit_status(four_nights):
    Path("2026-03-02.csv").unlink()
    result = replay()
    assert (result.exit_code, "1 night gave no report: 2026-03-02\n" in result.stdout) == (2, True)
    assert "<error" not in Path("reports/audit/junit.xml").read_text()


def test_a_part_that_breaks_on_an_earlier_night_is_named_and_sets_the_exit_status(four_nights):
    def measure_unless_second(study):
        return 1 / 0 if study.headline.sizes.rows == 500 else ()

    scored(500).to_csv("2026-03-02.csv", index=False)
    fragile = Section(key="ranking", question="?", measure=measure_unless_second)
    with patch.object(runner, "sections_of", return_value=[fragile]):
        result = replay()
    assert (result.exit_code, "audit: The ranking section is missing" in result.stderr) == (3, True)
    assert "a part broke on 1 night: 2026-03-02\n" in result.stdout


def test_a_slip_in_the_spec_is_said_once(four_nights):
    write(GATED + "slcies: [region]\n")
    result = replay()
    assert (result.exit_code, result.stderr.count("did you mean")) == (2, 1)
    assert "4 nights gave no report: 2026-03-01 to 2026-03-04" in result.stdout


def test_gates_of_one_name_are_counted_apart_and_built_in_ones_over_every_night(four_nights):
    gates = [{"metric": "log_loss", "max_drop": 0.05} | keys for keys in ({}, {"against": "2026-03-01"})]
    write(GATED.partition("gates:")[0] + f"gates: {json.dumps(gates)}")
    export(3, auc=0.5)
    printed = replay().stdout
    assert "max_drop 0.05 failed on 1 of 3 nights" in printed
    assert "max_drop 0.05 against 2026-03-01 failed on 1 of 3 nights" in printed
    assert "m: better than chance failed on 1 of 4 nights" in printed


def test_a_replay_that_is_stopped_leaves_no_earlier_pass(four_nights, monkeypatch):
    replay("2026-03-01..2026-03-02")

    def stopped(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(batch, "audit", stopped)
    assert replay().exit_code == 130
    assert "<error" in Path("reports/audit/junit.xml").read_text()


def test_only_the_nights_that_can_be_read_again_are_held(monkeypatch):
    monkeypatch.setattr(replayed, "MOST_OPENED", 3)
    dates = [datetime.date(2026, 3, day) for day in range(1, 11)]
    spec = load_spec(parts.spec_of("data.csv", {"gates": [AUC | {"against": dates[1]}]})).spec
    results = night(scored(200), 0, []).results
    held = replayed.Replayed()
    for date in dates:
        held.add(results.model_copy(update={"date": date}), spec)
    assert [run.load().date for run in held.history(frozenset())] == [dates[9], dates[8], dates[7], dates[1]]
