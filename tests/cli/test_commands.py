"""The commands, their files and their exit statuses, and the Python API."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, SMALL_SPEC, Page, cli, needs_pango, strict_json, write

import reportgen
from reportgen.site.publishing import Site

FOLDER = Path("reports/audit")
TABLES = {"results.json", "metrics.csv", "junit.xml", "summary.md"}
HTML_ONLY = ("--format", "html")
FITTED = """\
target: credit_risk
positive: bad
datasets: {all: {path: data.csv, split: {train: 0.6, dev: 0.2, test: 0.2}}}
models:
  m: {estimator: sklearn.ensemble.RandomForestClassifier, params: {n_estimators: 20, n_jobs: 2}}
costs: {fn: 5, fp: 1}
budget: {share: 0.2}
"""
CREDIT = (ROOT / "examples/credit/german_credit.csv").read_text()


def files(folder=FOLDER):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def process(*arguments, **environment):
    command = [sys.executable, "-m", "reportgen", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, check=False)


@needs_pango
def test_run_writes_its_files_and_a_later_run_leaves_none_stale():
    result = cli("run", write(), "--date", "2026-03-01")
    assert result.exit_code == 0
    assert result.stdout.startswith("audit: Use m to rank the cases.")
    assert (result.stdout.splitlines()[-1], result.stderr) == (f"  Report: {FOLDER / 'report.html'}", "")
    assert set(files()) == TABLES | {"report.html", "report.pdf"}
    header, first = files()["metrics.csv"].decode().splitlines()[:2]
    assert header == "audit,date,dataset,slice,model,versus,class,variant,metric,value,low,high,se,p,note"
    assert first == "audit,2026-03-01,test,,,,,,rows,8.0,,,,,"
    assert strict_json(FOLDER / "results.json")["verdict"]["outcome"] == "too_close_to_call"
    cli("run", "audit.yaml", *HTML_ONLY)
    assert set(files()) == TABLES | {"report.html"}


@pytest.mark.long
def test_another_process_gives_the_same_bytes_and_so_does_render():
    arguments = ("run", write(FITTED, CREDIT), "--date", "2026-03-01", *HTML_ONLY)
    assert cli(*arguments).exit_code == 0
    assert process(*arguments, "--out", "again", PYTHONHASHSEED="7").returncode == 0
    assert files() == files(Path("again/audit"))
    Path("data.csv").unlink()
    assert cli("render", FOLDER / "results.json", "--out", "rendered", *HTML_ONLY).exit_code == 0
    assert files(Path("rendered")) == {"report.html": files()["report.html"]}


def test_paired_rows_come_in_both_orders_and_no_row_twice():
    table = reportgen.run(write(FITTED, CREDIT)).metrics
    assert not table.duplicated(["dataset", "model", "versus", "class", "variant", "metric"]).any()
    pairs = table[table.versus != ""].set_index(["dataset", "metric", "model", "versus"]).sort_index()
    mirrored = pairs.swaplevel().sort_index()
    for column, opposite in (("value", -mirrored.value), ("low", -mirrored.high), ("p", mirrored.p)):
        assert pairs[column].tolist() == pytest.approx(opposite.tolist(), nan_ok=True)
    assert (table.note[table.value.isna()] != "").all()


@pytest.mark.long
def test_without_pango_the_html_is_written_and_the_message_says_what_to_install():
    Path("shadow").mkdir()
    Path("shadow/weasyprint.py").write_text("print('banner')\nraise OSError('cannot load library libpango-1.0-0')")
    result = process("run", write(), PYTHONPATH="shadow")
    assert result.returncode == 3
    assert "apt install libpango-1.0-0" in result.stderr
    assert result.stdout.endswith(f"Report: {FOLDER / 'report.html'}\n")
    assert "banner" not in result.stdout
    assert set(files()) == TABLES | {"report.html"}


@pytest.mark.long
def test_a_refused_spec_stops_no_other():
    Path("bad.yaml").write_text(SMALL_SPEC.replace("data.csv", "absent.csv"))
    result = cli("run", "bad.yaml", "absent.yaml", write(), *HTML_ONLY)
    assert result.exit_code == 2
    assert "report.html" in files()
    for name in ("bad", "absent"):
        notices = files(Path("reports", name))
        assert set(notices) == {"junit.xml", "summary.md"}
        assert b'errors="1"' in notices["junit.xml"]
        assert f"{name}.yaml".encode() in notices["summary.md"]


@pytest.mark.long
@pytest.mark.parametrize(("fault", "said"), [("os._exit(9)", "its process died"), ("sys.exit(0)", "SystemExit")])
def test_code_that_ends_its_process_breaks_only_its_own_audit(fault, said):
    Path("fatal.py").write_text(f"import os, sys\ndef metric(truth, predicted): {fault}")
    Path("bad.yaml").write_text(SMALL_SPEC + "metrics: {mine: {function: fatal.metric, better: higher}}")
    result = cli("run", "bad.yaml", write(), "--jobs", 2, *HTML_ONLY)
    assert result.exit_code == 3
    assert said in result.output
    assert "report.html" in files()


def test_clashing_and_invalid_names_stop_no_other_spec_and_show_on_the_site(unbuilt_charts):
    names = {"one.yaml": "Churn EU", "two.yaml": "churn-eu", "three.yaml": "a/b", "other/audit.yaml": "c/d"}
    Path("other").mkdir()
    for path, name in names.items():
        Path(path).write_text(f"{SMALL_SPEC}name: {name}")
    result = cli("run", *names, write(), Path("audit.yaml").resolve(), "--site", "site", "--jobs", 1, *HTML_ONLY)
    assert result.exit_code == 2
    assert 'two.yaml:4: name: "churn-eu" names the same report as one.yaml' in result.stderr
    site = Site(Path("site"))
    refused = dict.fromkeys(["Churn EU", "churn-eu", "three", "audit-2"], "refused")
    assert {name: site.archive(name).entries()[-1].status for name in site.names} == refused | {"audit": "unchecked"}
    assert "names the same report" in Page(Path("site/index.html").read_text("utf-8")).text
    assert b'errors="0"' in files()["junit.xml"]


@pytest.mark.parametrize("arguments", [("--format", "docx"), ("--date", "tomorrow"), ("--colour",)])
def test_a_bad_command_line_is_refused(arguments):
    assert cli("run", write(), *arguments).exit_code == 2


def test_a_model_that_raises_is_left_out_and_named(no_charts):
    broken = "models:\n  bad: {estimator: sklearn.naive_bayes.MultinomialNB}"
    assert cli("run", write(FITTED.replace("models:", broken), CREDIT), *HTML_ONLY).exit_code == 3
    assert "bad failed and is left out: ValueError" in Page(files()["report.html"].decode()).text
    assert "m" in set(pd.read_csv(FOLDER / "metrics.csv").model)


@pytest.mark.long
def test_a_folder_that_cannot_be_written():
    Path("reports").write_text("a file")
    result = cli("run", write())
    assert result.exit_code == 3
    assert "reports" in result.stderr


def test_the_python_api(no_charts):
    report = reportgen.run(write(), datasets={"test": pd.DataFrame({"label": [0, 1], "score": [0.2, 0.7]})})
    assert isinstance(report, reportgen.Report)
    assert report.passed
    assert report.metrics.query("metric == 'rows'").value.tolist() == [2]
    assert report.verdict.headline in Page(Page(report._repr_html_()).elements[0][1]["srcdoc"]).text
    assert not Path("reports").exists()
    assert report.save("reports", formats=["html"]) == FOLDER
