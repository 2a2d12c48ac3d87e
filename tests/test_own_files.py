"""A run removes and replaces only what a run wrote, and never what it reads."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import EIGHT_ROWS, SMALL_SPEC, cli, needs_pango, scored, write

import reportgen
from reportgen import files

pytestmark = pytest.mark.usefixtures("unbuilt_charts", "bare_reports")
DECIDING = SMALL_SPEC + "costs: {fp: 1, fn: 2}\n"


def run(*options, spec="audit.yaml"):
    return cli("run", spec, "--format", "html", "--jobs", 1, *options)


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def test_a_dataset_named_rows_in_the_report_folder_stays():
    data = put("audit/rows.csv", EIGHT_ROWS)
    write(DECIDING.replace("data.csv", "audit/rows.csv"))
    assert run("--out", ".").exit_code == 0
    refused = run("--out", ".", "--rows")
    assert refused.exit_code == 2
    assert "audit/rows.csv: the audit reads this file" in refused.stderr
    assert data.read_text() == EIGHT_ROWS
    assert run("--out", "elsewhere", "--rows").exit_code == 0


@pytest.mark.parametrize("path", ["reports/audit/rows.csv", "reports/*/rows.csv", "link.csv"])
def test_an_earlier_runs_rows_stay_while_they_are_the_input(path):
    data = scored(100).to_csv(index=False)
    write(DECIDING, data)
    run("--rows")
    rows = Path("reports/audit/rows.csv")
    before = rows.read_bytes()
    Path("link.csv").symlink_to(rows)
    write(DECIDING.replace("data.csv", f'"{path}"'), data)
    assert [run().exit_code, run("--rows").exit_code] == [0, 2]
    reportgen.run("audit.yaml", jobs=1).save("reports", ["html"])
    assert rows.read_bytes() == before


def test_nothing_is_written_into_a_folder_that_is_a_dataset():
    put("audit/part-0.csv", EIGHT_ROWS)
    write(SMALL_SPEC.replace("data.csv", "audit"))
    assert run("--out", ".").exit_code == 2
    assert [path.name for path in Path("audit").iterdir()] == ["part-0.csv"]


@pytest.mark.parametrize("name", ["results.json", "metrics.csv", "junit.xml", "summary.md", "report.html", "rows.csv"])
def test_a_file_that_no_run_wrote_is_not_replaced(name):
    write(DECIDING)
    theirs = put(f"reports/audit/{name}")
    refused = run("--rows", "--handoff")
    assert refused.exit_code == 2
    assert f"{theirs}: reportgen did not write this file" in refused.stderr
    assert theirs.read_text() == "mine"


@pytest.mark.parametrize(
    ("theirs", "ours", "failure"),
    [("summary.md", "junit.xml", 'errors="1"'), ("junit.xml", "summary.md", "write over")],
)
def test_a_notice_in_the_way_does_not_keep_the_other_green(theirs, ours, failure):
    write()
    assert run().exit_code == 0
    put(f"reports/audit/{theirs}")
    assert run().exit_code == 2
    assert failure in Path("reports/audit", ours).read_text()


HANDOFF = Path("reports/audit/handoff")


def hand_over(model):
    files.write_together(
        HANDOFF.parent, {"handoff/m.joblib": model, "handoff/audit.yaml": b"# Handed over on " + model}
    )


def test_an_edited_hand_off_stays_until_it_is_moved():
    write(DECIDING)
    run("--handoff")
    edited = (HANDOFF / "audit.yaml").read_text() + "title: Mine\n"
    spec = put(HANDOFF / "audit.yaml", edited)
    refused = run("--handoff")
    assert (refused.exit_code, spec.read_text()) == (2, edited)
    assert f"{spec}: this file was edited" in refused.stderr
    HANDOFF.rename(HANDOFF.with_name("nightly"))
    assert run("--handoff").exit_code == 0


def test_a_hand_off_without_its_spec_is_replaced():
    hand_over(b"first")
    (HANDOFF / "audit.yaml").unlink()
    hand_over(b"second")
    assert (HANDOFF / "m.joblib").read_bytes() == b"second"


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_hand_off_that_was_cut_short_is_replaced(earlier_runs, monkeypatch):
    write_whole = files.write_whole

    def stopping_at_the_spec(path, content):
        if path.name == "audit.yaml":
            raise KeyboardInterrupt
        write_whole(path, content)

    for _ in range(earlier_runs):
        hand_over(b"first")
    with monkeypatch.context() as patch:
        patch.setattr(files, "write_whole", stopping_at_the_spec)
        with pytest.raises(KeyboardInterrupt):
            hand_over(b"second")
    hand_over(b"third")
    assert (HANDOFF / "m.joblib").read_bytes() == b"third"


def test_a_hand_off_with_no_manifest_is_replaced_only_by_the_same():
    put(HANDOFF / "audit.yaml", "# Handed over on first")
    model = put(HANDOFF / "m.joblib", "first")
    with pytest.raises(reportgen.Refused, match="or move the folder"):
        hand_over(b"second")
    assert model.read_text() == "first"
    hand_over(b"first")


def test_only_a_runs_stale_files_are_removed():
    write(DECIDING)
    assert [run("--rows", "--handoff").exit_code for _ in range(2)] == [0, 0]
    theirs = put("reports/audit/report.pdf")
    assert run().exit_code == 0
    assert (theirs.read_text(), Path("reports/audit/rows.csv").exists()) == ("mine", False)


def test_a_hand_off_does_not_replace_itself_while_it_is_the_spec():
    write(DECIDING)
    run("--handoff")
    spec = Path("reports/audit/handoff/audit.yaml")
    before = spec.read_bytes()
    assert [run(spec=spec).exit_code, run("--handoff", spec=spec).exit_code] == [0, 2]
    assert spec.read_bytes() == before


@needs_pango
def test_render_replaces_its_own_pages_and_no_others():
    write(SMALL_SPEC + "report: {sections: [ranking]}")
    run()
    put("own/report.html", "<p>{{ results.title }}</p>")
    render = ("render", "reports/audit/results.json", "--out")
    assert [cli(*render, "pages").exit_code for _ in range(2)] == [0, 0]
    assert [cli(*render, "plain", "--templates", "own", "--format", "html").exit_code for _ in range(2)] == [0, 0]
    assert cli(*render, "own", "--templates", "own").exit_code == 2
    assert Path("own/report.html").read_text() == "<p>{{ results.title }}</p>"


@pytest.mark.parametrize("name", ["index.html", "audit/index.html", "audit/latest.html"])
def test_a_site_does_not_replace_the_pages_of_another(name):
    write()
    theirs = put(f"www/{name}")
    refused = run("--site", "www")
    assert (refused.exit_code, theirs.read_text()) == (2, "mine")
    assert "give another folder as --site" in refused.stderr


def test_a_site_removes_nothing_that_was_put_there():
    write(SMALL_SPEC + "retention: 7d\n")
    for date in ("2026-03-01", "2026-03-02"):
        run("--site", "site", "--date", date)
    theirs = [put(f"site/{name}") for name in ("audit/runs/2026-03-01/signed.pdf", "audit/retired", ".notes.partial")]
    assert run("--site", "site", "--date", "2026-03-20").exit_code == 0
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert not Path("site/audit/runs/2026-03-02").exists()


KILLED_WHILE_WRITING = """
import os, pathlib, reportgen.files
def rows():
    yield b"dataset,row"
    os._exit(9)
reportgen.files.write_together(pathlib.Path("reports/audit"), {"rows.csv": rows()})
"""


def test_the_next_run_removes_what_a_killed_one_was_writing():
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], check=False)
    assert len(list(Path("reports/audit").glob(".rows.csv.*.partial"))) == 1
    put("reports/audit/handoff/.m.joblib.77.partial")
    write()
    run()
    assert not list(Path("reports").rglob("*.partial"))


def test_a_living_run_keeps_what_it_is_writing():
    folder = Path("reports/audit")
    has_begun, other_is_done = threading.Event(), threading.Event()

    def slow_rows():
        yield b"a"
        has_begun.set()
        other_is_done.wait(0.3)
        yield b"b"

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(files.write_together, folder, {"rows.csv": slow_rows()})
        assert has_begun.wait(60)
        files.write_together(folder, {})
        other_is_done.set()
    writing.result()
    assert (folder / "rows.csv").read_bytes() == b"ab"


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always name files in Unicode")
def test_a_name_that_the_locale_cannot_write_is_refused_with_a_fix(monkeypatch):
    write(SMALL_SPEC + "name: Zoë\n")
    command = [sys.executable, "-m", "reportgen", "run", "audit.yaml", "--format", "html"]
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    refused = subprocess.run(command, capture_output=True, check=False)
    assert (refused.returncode, b"set PYTHONUTF8=1" in refused.stderr) == (2, True)
    monkeypatch.setenv("PYTHONUTF8", "1")
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
