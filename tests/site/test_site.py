"""The site: its history, its failures, and what survives a crash."""

import errno
import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import unquote

import pytest
from helpers import EIGHT_ROWS, ROOT, SMALL_SPEC, cli, needs_pango, write
from sites import DATED, RUNS, SITE, export, run, state_of, stored, text


def pages():
    return {path: path.read_bytes() for path in SITE.rglob("*.html")}


@pytest.mark.usefixtures("no_charts")
def test_history_back_fill_repeats_and_rebuilding():
    write(DATED + "gates: [{metric: roc_auc, max_drop: 0.02}]")
    for day, auc, status, said in ((2, 0.85, 0, "pending"), (4, 0.7, 1, "failed"), (3, 0.85, 0, "passed")):
        export(day, auc=auc)
        result = run(day)
        assert (result.exit_code, f"Gate {said}" in result.stdout) == (status, True)
    assert "4 March 2026" in text("audit/latest.html")
    assert state_of("audit").startswith("Failing since 4 March 2026")
    before = stored()
    export(4)
    assert "over only 2 earlier nights" in run(4).stdout
    assert before.items() < stored().items()
    assert sorted(path.name for path in RUNS.iterdir()) == ["2026-03-02", "2026-03-03", "2026-03-04", "2026-03-04_2"]
    assert state_of("audit").startswith("Healthy")

    whole = {
        path: content for path, content in pages().items() if path.parent.parent == RUNS or path.name == "latest.html"
    }
    for path in [each for each in SITE.rglob("*") if each.is_file() and each.name != "results.json"]:
        path.unlink()
    assert cli("rebuild", SITE).exit_code == 0
    assert whole.items() < pages().items()
    assert text("audit/index.html").count("HTML") == 4


@pytest.mark.usefixtures("unbuilt_charts")
def test_a_night_that_fails_never_looks_fresh():
    specs = []
    for name in ("churn", "upsell", "fraud"):
        specs.append(Path(f"{name}.yaml"))
        specs[-1].write_text(SMALL_SPEC.replace("data.csv", f"{name}.csv"))
        Path(f"{name}.csv").write_text(EIGHT_ROWS)
    assert run(1, *specs, "--jobs", "1").exit_code == 0
    Path("churn.csv").write_text(EIGHT_ROWS.replace("0.9", "0.95"))
    Path("upsell.csv").unlink()
    Path("fraud.csv").write_text("id,label,score\n")
    result = run(2, *specs, "--jobs", "1")
    assert (result.exit_code, result.stdout.splitlines()[-2:]) == (2, ["1 of 3 built", "  Refused: upsell, fraud"])
    assert "0.8125" in text("churn/latest.html")
    assert "gave no report" not in text("churn/latest.html")
    for name, cause in (("upsell", "file not found: upsell.csv"), ("fraud", "dataset has a header but no rows")):
        assert cause in result.stderr
        assert cause in text("index.html")
        assert "The run of 2 March 2026 gave no report. This is the older report of 1 March 2026." in text(
            f"{name}/latest.html"
        )
    assert text("index.html").count("as of 2026-03-01") == 2
    run(3, specs[0])
    assert text("index.html").count("Refused since 2 March 2026") == 2


@pytest.mark.usefixtures("unbuilt_charts")
def test_a_failure_is_filed_under_the_audits_name_and_shows_no_ids():
    write(SMALL_SPEC + "name: churn\nid: id", EIGHT_ROWS.replace("3,0,0.7", "ada-1815,0,"))
    assert "ada-1815" in run(1).stderr
    write("name: [")
    assert run(2).exit_code == 2
    assert [path.parent.name for path in SITE.glob("*/runs")] == ["churn"]
    assert "data.csv, line 4" in text("churn/index.html")
    assert "There is no report to show" in text("churn/latest.html")
    assert not any(b"ada-1815" in content for content in (stored() | pages()).values())


@pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "remembered_audits")
def test_a_damaged_run_is_named_and_skipped():
    write(SMALL_SPEC + "gates: [{metric: roc_auc, max_drop: 0.1}]")
    run(1), run(2)
    (RUNS / "2026-03-02/results.json").write_text('{"format": 1, "name": "au')
    (SITE / "audit/.entries.json").write_text("[1")
    result = run(3)
    assert (result.exit_code, "over only 1 earlier night" in result.stdout) == (0, True)
    assert "2026-03-02 cannot be read" in result.stderr
    assert "2026-03-02 cannot be read" in text("audit/index.html")
    assert (RUNS / "2026-03-02/results.json").exists()


@pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "remembered_audits")
def test_only_retention_deletes_and_not_a_pinned_date():
    write(SMALL_SPEC + "gates: [{metric: roc_auc, max_drop: 0.1, against: 2026-03-01}]\n")
    run(1), run(2), run(20)
    assert len(list(RUNS.iterdir())) == 3
    write(Path("audit.yaml").read_text() + "retention: 10d")
    run(30)
    assert sorted(path.name for path in RUNS.iterdir()) == ["2026-03-01", "2026-03-20", "2026-03-30"]
    assert "runs/2026-03-02" not in (SITE / "audit/index.html").read_text()


@pytest.mark.long
@pytest.mark.usefixtures("unbuilt_charts")
def test_a_disk_that_fills_at_any_write(monkeypatch):
    write()
    run(1)
    for allowed in range(100):
        before, writes = stored(), iter(range(allowed))

        def fills(descriptor, writes=writes):
            if next(writes, None) is None:
                os.ftruncate(descriptor, 100)
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fills)
            result = run(2)
        assert before.items() <= stored().items()
        assert all(content.rstrip().endswith(b"</html>") for content in pages().values())
        feeds = [(SITE / name).read_bytes() for name in ("status.json", "metrics.prom", "audit/history.csv")]
        assert all(len(feed) > 100 and feed.endswith(b"\n") for feed in feeds)
        if result.exit_code == 0:
            break
        assert (result.exit_code, "No space left" in result.stderr) == (3, True)
    assert 10 < allowed < 99
    assert "gave no report" not in text("audit/latest.html")
    assert not list(SITE.rglob("*.partial"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.long
def test_fifty_kills_and_two_writers_at_once():
    write()
    done = subprocess.run([sys.executable, ROOT / "tests/crashing.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    # The kills landed at different stages, and both writers' runs are all there.
    assert seen["unfinished"] > 5
    assert seen["stored"] > 5
    assert seen["together"] == 10


@pytest.fixture
def server():
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=Path.cwd())) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@needs_pango
@pytest.mark.long
def test_the_nightly_example_links_up_from_disk_and_from_a_server(tab, server):
    specs = (ROOT / f"examples/nightly/{name}.yaml" for name in ("late", "minutes"))
    assert run("2013-10-25..2013-10-26", *specs).exit_code == 0
    assert run(31, write(SMALL_SPEC + "name: 'R&D #1 é 100%'"), formats="html,pdf").exit_code == 0
    Path("an audit").mkdir()
    shutil.move(SITE, "an audit/deep")
    for root in (Path("an audit/deep").resolve().as_uri(), f"{server}/an%20audit/deep"):
        waiting, seen = [f"{root}/index.html"], set()
        while waiting:
            seen.add(url := waiting.pop())
            assert url.startswith(root)
            if not url.endswith(".html"):
                assert Path("an audit/deep", unquote(url[len(root) + 1 :])).stat().st_size
                continue
            assert tab.goto(url).ok
            assert tab.evaluate("[...document.links].every(a => !a.hash || document.getElementById(a.hash.slice(1)))")
            links = tab.evaluate("[...document.links].filter(a => !a.hash && !a.download).map(a => a.href)")
            waiting += set(links) - seen - set(waiting)
        assert sum(url.endswith("report.html") for url in seen) == 5
        assert any(url.endswith("report.pdf") for url in seen)
        assert all(url.startswith((root, "data:")) for url in tab.requested)
        tab.requested.clear()
    assert not tab.errors
    tab.goto(f"{root}/late/index.html")
    assert tab.locator("figure svg").count() == 4
    assert "drift in the scores of Production" in tab.inner_text("main")


@pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "remembered_audits")
def test_retention_spares_the_yardstick_of_a_failing_gate_and_ignores_a_future_date():
    write(DATED + "gates: [{metric: roc_auc, max_drop: 0.02}]\nretention: 2d")
    for day, auc in ((1, 0.85), (10, 0.6), (20, 0.6)):
        export(day, auc=auc)
        assert run(day).exit_code == (day > 1)
    shutil.copy("2026-03-01.csv", "2962-03-01.csv")
    assert (
        "in the future" in cli("run", "audit.yaml", "--site", SITE, "--date", "2962-03-01", "--format", "html").stderr
    )
    assert len(list(RUNS.iterdir())) == 4


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize("formats", ["html", pytest.param("html,pdf", marks=[needs_pango, pytest.mark.long])])
def test_rendering_a_stored_run_keeps_its_banner_and_links_its_new_files(formats):
    write()
    run(1), run(1)
    before = pages()
    for folder in RUNS.iterdir():
        assert cli("render", folder / "results.json", "--format", formats).exit_code == 0
        assert (folder / "report.html").read_bytes() == before[folder / "report.html"]
    for page in ("audit/index.html", "audit/latest.html"):
        assert ('href="runs/2026-03-01_2/report.pdf"' in (SITE / page).read_text("utf-8")) == ("pdf" in formats)
    cli("render", RUNS / "2026-03-01/results.json", "--format", "html", "--out", "copy")
    assert "All audits" not in Path("copy/report.html").read_text("utf-8")
