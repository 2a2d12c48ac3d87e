"""`--date FROM..TO`, and a site that an earlier release began."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SMALL_SPEC, cli, night, scored, strict_json, write
from sites import GATED, RUNS, SITE, export, run, stored, text

pytestmark = pytest.mark.usefixtures("unbuilt_charts", "bare_reports")
RANGE = "2026-03-01..2026-03-04"


@pytest.fixture(autouse=True)
def four_nights():
    write(GATED)
    for day, auc in ((1, 0.85), (2, 0.85), (3, 0.7), (4, 0.85)):
        export(day, auc=auc)


def test_a_range_stores_what_separate_commands_do_and_counts_the_failures():
    for day in range(1, 5):
        run(day)
    separately = stored(), text("audit/index.html"), text("index.html")
    shutil.rmtree(SITE)
    result = run(RANGE, verbose=True)
    assert (stored(), text("audit/index.html"), text("index.html")) == separately
    assert result.exit_code == 0
    assert "night 2 of 4, 2026-03-02: audit: measuring" in result.stderr
    assert "AUC of m: max_drop 0.02 failed on 1 of 3 nights (33.3%), and was pending on 1\n" in result.stdout
    assert "    failed: 2026-03-03\nSite: " in result.stdout


def test_it_resumes_where_it_stopped_and_runs_again_under_a_new_spec(remembered_audits):
    assert run("2026-03-01..2026-03-03").exit_code == 1
    (RUNS / "2026-03-04.started").touch()
    result = run(RANGE, verbose=True)
    assert (result.stderr.count("already stored"), "failed on 1 of 3" in result.stdout) == (3, True)
    assert len(list(RUNS.iterdir())) == 4
    assert "<error" not in Path("reports/audit/junit.xml").read_text()
    assert "failed on 1 of 3" in run(RANGE).stdout
    assert len(list(RUNS.iterdir())) == 4
    assert "<error" not in Path("reports/audit/junit.xml").read_text()
    write(GATED.replace("0.02", "0.3"))
    assert "failed on 0 of 3" in run(RANGE).stdout


def test_a_range_runs_again_from_a_night_whose_data_changed_and_names_those_it_skips(remembered_audits):
    assert run(RANGE).exit_code == 0
    again = run(RANGE).stdout
    assert again.startswith("audit: 2026-03-04 is not run again, since it is already stored")
    assert "not run again (already stored, from the same spec and data): 2026-03-01 to 2026-03-04\n" in again
    export(3), export(4, auc=0.6)
    result = run(RANGE)
    assert (result.exit_code, "and data): 2026-03-01 to 2026-03-02\n" in result.stdout) == (1, True)
    assert sorted(path.name for path in RUNS.glob("*_2")) == ["2026-03-03_2", "2026-03-04_2"]


def test_a_range_runs_again_when_a_file_of_predictions_changed():
    frame = scored(500).rename_axis("id")
    frame.to_csv("scores.csv")
    write(SMALL_SPEC.replace("score}", "score, path: scores.csv}") + "id: id", frame[["label"]].to_csv())
    run("2026-03-01..2026-03-01")
    assert "not run again" in run("2026-03-01..2026-03-01").stdout
    frame.assign(score=frame.score / 2).to_csv("scores.csv")
    assert "not run again" not in run("2026-03-01..2026-03-01").stdout


def test_a_stored_night_stays_when_its_export_is_deleted_and_is_refused_when_it_is_spoilt(remembered_audits):
    run(RANGE)
    Path("2026-03-01.csv").unlink()
    Path("2026-03-04.csv").write_text("label,score\n")
    result = run(RANGE)
    assert "not run again (already stored, and its data is gone): 2026-03-01\n" in result.stdout
    assert (result.exit_code, [path.name for path in RUNS.glob("*_2")]) == (2, ["2026-03-04_2"])


def test_a_check_of_the_data_is_counted_over_every_night(remembered_audits):
    shutil.copy("2026-03-01.csv", "2026-03-02.csv")
    assert "warned on 1 of 2 nights (50%)" in run("2026-03-01..2026-03-02").stdout


def test_a_refused_night_stops_no_other_and_sets_the_exit_status(remembered_audits):
    Path("2026-03-02.csv").unlink()
    result = run(RANGE)
    assert (result.exit_code, "1 night gave no report" in result.stdout) == (2, True)
    assert len(list(RUNS.glob("*/results.json"))) == 3


@pytest.mark.parametrize("dates", ["2026-03-04..2026-03-01", "2026-03-01..", "March"])
def test_a_wrong_range_is_refused(dates):
    assert (run(dates).exit_code, SITE.exists()) == (2, False)


def test_a_site_of_format_1_takes_new_nights_and_its_old_ones_are_history():
    shutil.copytree(ROOT / "tests/samples/stored/format-1-site", SITE)
    old = stored()
    write(strict_json(RUNS / "2026-03-01/results.json")["provenance"]["spec"])
    frame = night_of_the_sample(3, broken=True)
    frame.to_csv("2026-03-03.csv", index=False)
    result = run(3)
    assert (result.exit_code, "over only 2 earlier nights" in result.stdout) == (1, True)
    incident = strict_json(RUNS / "2026-03-03/results.json")["incident"]
    assert (incident["since"], incident["slices"]) == ("2026-03-03", ["region=north"])
    assert old.items() < stored().items()
    assert "2026-03-01" in text("audit/index.html")


def night_of_the_sample(day, broken=False):
    frame = scored(3000, seed=day).assign(region=["north", "south"] * 1500)
    return frame.assign(score=frame.score.mask((frame.region == "north") & broken, 1 - frame.score))


def test_a_range_leaves_a_retired_night_retired(remembered_audits):
    run("2026-03-01..2026-03-03")
    cli("retire", SITE, "audit", "--date", "2026-03-03")
    printed = run(RANGE).stdout
    assert "failed on 0 of 2" in printed
    assert ("not run again (retired): 2026-03-03\n" in printed, "gave no report" in printed) == (True, False)
    assert not (RUNS / "2026-03-03_2").exists()


@pytest.mark.parametrize("keys", [{}, {"budget": {"share": 0.1}}, {"task": "regression", "costs": None}])
def test_stored_nights_explain_an_incident_as_whole_results_do(keys):
    frames = [night_of_the_sample(day, broken=day == 3) for day in (1, 2, 3)]
    metric = "mae" if "task" in keys else "roc_auc"
    keys = {"costs": {"fp": 1, "fn": 5}, "slices": ["region"], "gates": [{"metric": metric, "max_drop": 0.02}]} | keys
    write(
        json.dumps(
            {"target": "label", "datasets": {"test": "{date}.csv"}, "models": {"m": {"predictions": "score"}}} | keys
        )
    )
    whole = []
    for day, frame in enumerate(frames):
        frame.to_csv(f"2026-01-0{day + 1}.csv", index=False)
        whole.append(night(frame, day, whole, **keys).results)
    run("2026-01-01..2026-01-03")
    stored_parts = strict_json(RUNS / "2026-01-03/results.json")["incident"]["parts"]
    assert [part["within"] for part in stored_parts] == pytest.approx(
        [part.within for part in whole[-1].incident.parts]
    )
    assert stored_parts[0]["slice"] == "region=north"
