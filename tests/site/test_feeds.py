"""The files that other systems read."""

import csv
import datetime
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli, scored, strict_json, write
from prometheus_client.parser import text_string_to_metric_families
from sites import DATED, GATED, SITE, export, run

pytestmark = pytest.mark.usefixtures("unbuilt_charts", "bare_reports")
FEEDS = ["status.json", "metrics.prom", "audit/history.csv"]
NAME = "=1+1 {é}, #'x'"
SLICES = ['say "hi"', "back\\slash\\n", "two\nlines", "=cmd()", "日本, {x}"]


def samples(name):
    families = text_string_to_metric_families((SITE / "metrics.prom").read_bytes().decode())
    return [each for family in families for each in family.samples if each.name == f"reportgen_{name}"]


def state():
    (audit,) = strict_json(SITE / "status.json")["audits"]
    return audit


@pytest.fixture
def awkward_site():
    rows = scored(2000).assign(**{"@where": SLICES * 400}).to_csv(index=False)
    models = 'models: {"-m": {predictions: score}}\nslices: ["@where"]\n'
    gates = 'gates: [{metric: roc_auc, slice: "@where", min: 0.5}]'
    write(f'name: "{NAME}"\ntarget: label\ndatasets: {{test: data.csv}}\n{models}{gates}', rows)
    assert run(1).exit_code == 0


def test_promtool_accepts_awkward_names(awkward_site):
    promtool = shutil.which("promtool", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    if promtool is None:
        pytest.skip("promtool is not on the PATH")
    with (SITE / "metrics.prom").open("rb") as file:
        checked = subprocess.run([promtool, "check", "metrics"], stdin=file, capture_output=True, check=False)
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, b"", b"")


def test_awkward_names_come_back_from_prometheus_and_stay_text_in_a_spreadsheet(awkward_site):
    gated = samples("gate_tripped")
    assert {each.labels["audit"] for each in gated} == {NAME}
    assert {each.labels["slice"] for each in gated} == {f"@where={value}" for value in SLICES}
    with (SITE / NAME / "history.csv").open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    assert {line["slice"] for line in lines} == {"", *(f"'@where={value}" for value in SLICES)}
    assert {(line["audit"], line["model"]) for line in lines} == {(f"'{NAME}", "'-m"), (f"'{NAME}", "")}


def test_the_history_has_the_rows_of_metrics_csv_with_their_gates():
    write(GATED)
    for day in range(1, 17):
        export(day, auc=0.6 if day == 16 else 0.85)
    run("2026-03-01..2026-03-17")
    history = pd.read_csv(SITE / "audit/history.csv")
    metrics = pd.concat(map(pd.read_csv, SITE.glob("audit/runs/*/metrics.csv")))
    assert list(history.columns[: metrics.shape[1]]) == list(metrics.columns)
    followed = history.dropna(subset="metric")
    assert len(followed.astype(str).merge(metrics.astype(str))) == len(followed)
    auc = history[(history.metric == "roc_auc") & (history.model == "m")]
    assert list(auc.gate) == ["pending", *["passed"] * 14, "failed"]
    assert auc.usual.iloc[-1] == pytest.approx(auc.value.iloc[:-1].mean(), abs=0.005)
    assert list(history[history.date == "2026-03-17"].status) == ["refused"]
    assert (state()["status"], state()["since"], state()["needs_attention"]) == ("failing", "2026-03-16", True)
    assert [each.labels["status"] for each in samples("status") if each.value] == ["failing"]
    assert state()["incident_cost"] == {"mistakes": history.incident_cost.sum()}


def test_only_a_run_of_the_newest_date_moves_the_time_of_the_last_run():
    write(DATED)
    export(1)
    export(2)
    started = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    run(2)
    assert started <= datetime.datetime.fromisoformat(state()["last_run"]) <= datetime.datetime.now(datetime.UTC)
    (SITE / "audit/.last-run").write_text("2026-03-02T02:30:00+00:00")
    run(1)
    before = [(SITE / name).read_bytes() for name in FEEDS]
    for name in FEEDS:
        (SITE / name).unlink()
    cli("rebuild", SITE)
    assert [(SITE / name).read_bytes() for name in FEEDS] == before
    assert strict_json(SITE / "status.json")["last_run"] == "2026-03-02T02:30:00+00:00"
    assert [each.value for each in samples("last_run_timestamp_seconds")] == [1772418600]
    cli("retire", SITE, "audit")
    assert (state()["status"], samples("last_run_timestamp_seconds")) == ("retired", [])


@pytest.mark.parametrize("name", FEEDS)
def test_someone_elses_file_of_a_feeds_name_stays(name):
    write()
    run(1)
    (SITE / name).write_text("ours")
    result = run(2)
    assert (result.exit_code, (SITE / name).read_text()) == (0, "ours")
    assert "reportgen did not write this" in result.stderr
