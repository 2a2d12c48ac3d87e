"""A batch as a process: streams that fail, signals, limits, and two runs at once."""

import datetime
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import SMALL_SPEC, Page, audit, cli, scored, write

import reportgen
from reportgen import files
from reportgen.errors import Broken
from reportgen.models.workers import Workers
from reportgen.numerals import plain, written_for
from reportgen.render.charts import renderer
from reportgen.site.publishing import Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses /dev/full, /proc and ulimit")
REPORTGEN = f"{sys.executable} -m reportgen"
# Each worker that calls it writes down its process id, and stays busy.
WAITING_METRIC = """\
import os, pathlib, time
def metric(truth, predicted):
    pathlib.Path(f"{os.getpid()}.busy").touch()
    time.sleep(600)
"""


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", errors="replace", check=False)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def living_in_session(leader):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session) == leader and state != "Z":
            found.append(int(path.parent.name))
    return found


@pytest.mark.long
def test_neither_a_full_stream_nor_a_dead_renderer_stops_a_batch():
    Path("second.yaml").write_text(SMALL_SPEC)
    arguments = f"run {write()} second.yaml --jobs 1 --format html --site site"
    result = shell(f"ulimit -v 16777216; {REPORTGEN} {arguments} >/dev/full")
    assert result.returncode == 3
    assert "Standard output could not be written: No space left on device." in result.stderr
    assert result.stderr.count("a limit of 16 GiB on address space (ulimit -v)") == 2
    assert "Traceback" not in result.stderr
    for name in ("audit", "second"):
        page = Page(Path("reports", name, "report.html").read_text("utf-8"))
        assert page.charts == 0
        assert "No chart: the chart renderer died under a limit of 16 GiB" in page.text
        assert "Average precision" in page.text
        assert Site(Path("site")).archive(name).entries()[-1].status == "broken"
        assert "Average precision" in Path("site", name, "latest.html").read_text("utf-8")


@pytest.mark.long
def test_a_failed_gate_exits_with_1_whatever_the_streams_can_take():
    write(SMALL_SPEC + "name: 解約\ngates: [{metric: roc_auc, min: 0.99}]")
    result = shell(f"PYTHONIOENCODING=cp1252 {REPORTGEN} run audit.yaml --format html 2>&-")
    assert result.returncode == 1
    assert result.stdout.startswith(r"\u89e3\u7d04: Use m")
    assert "Gate failed" in result.stdout
    assert Page(Path("reports/解約/report.html").read_text("utf-8")).charts > 0


@pytest.mark.long
def test_the_command_draws_the_same_charts_as_the_api_and_leaves_no_temporary_file():
    spec = SMALL_SPEC.replace("{m:", "{Différent офис Ωfflie\u0301 1/2:")
    write(spec, scored(500).to_csv(index=False))
    Path("temporary").mkdir()
    assert shell(f"TMPDIR=$PWD/temporary {REPORTGEN} run audit.yaml --format html").returncode == 0
    reportgen.run("audit.yaml").save("api", formats=["html"])
    pages = [path.read_text("utf-8") for path in Path().rglob("report.html")]
    first, second = (re.findall("<svg.*?</svg>", page, re.DOTALL) for page in pages)
    assert "офис" in "".join(first)
    assert first == second
    assert not list(Path("temporary").iterdir())


@pytest.mark.long
def test_drawing_from_a_script_does_not_run_the_script_again():
    Path("script.py").write_text(
        "from reportgen.render.charts import renderer\n"
        "open('runs', 'a').write('ran')\n"
        "print(renderer.to_svg(renderer.WARM_UP, None)())"
    )
    assert shell(f"{sys.executable} script.py").stdout.startswith("<svg")
    assert Path("runs").read_text() == "ran"


@pytest.mark.parametrize(
    ("body", "redirection", "status"),
    [
        ("raise ValueError", "", 3),
        ("raise EOFError", "", 3),
        ("raise SystemExit('no')", "2>/dev/full", 3),
        ("signal.raise_signal(signal.SIGINT)", "", 130),
        ("print('lost')", ">/dev/full", 3),
        ("print('unwanted')", ">&-", 0),
        ("reader, writer = os.pipe(); os.dup2(writer, 1); os.close(reader); print('unread')", "", 0),
    ],
)
def test_nothing_else_exits_with_1(body, redirection, status):
    Path("program.py").write_text(
        "import os, signal\nfrom reportgen.cli.program import Program\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"app = Program()\n@app.command()\ndef main(): {body}\napp()"
    )
    result = shell(f"{sys.executable} program.py {redirection}")
    assert result.returncode == status
    assert "Traceback" not in result.stderr


@pytest.mark.long
@pytest.mark.parametrize(
    ("names", "stop", "status"),
    [(["a", "b"], signal.SIGTERM, 143), (["a"], signal.SIGKILL, -9)],
    ids=["workers", "chart helper"],
)
def test_a_stopped_run_leaves_a_failure_and_no_process(names, stop, status):
    write()
    Path("waiting.py").write_text(WAITING_METRIC)
    for name in names:
        Path(f"{name}.yaml").write_text(SMALL_SPEC + "metrics: {mine: waiting.metric}")
    Path("reports/a").mkdir(parents=True)
    Path("reports/a/summary.md").write_text("### a, 2026-03-01: passed\n")
    command = [sys.executable, "-m", "reportgen", "run", *(f"{name}.yaml" for name in names), "--jobs", "2"]
    with subprocess.Popen(command, start_new_session=True) as run:
        try:
            wait_until(lambda: len(list(Path().glob("*.busy"))) == len(names))
            assert len(living_in_session(run.pid)) > len(names)
            run.send_signal(stop)
            assert run.wait(120) == status
            wait_until(lambda: not living_in_session(run.pid))
        finally:
            for left in living_in_session(run.pid):
                os.kill(left, signal.SIGKILL)
    for name in names:
        assert 'errors="1"' in Path("reports", name, "junit.xml").read_text()
        assert "was stopped" in Path("reports", name, "summary.md").read_text()


def test_two_runs_on_one_folder_leave_the_files_of_one(unbuilt_charts, monkeypatch):
    first, second = (audit(scored(50, seed=seed)).report for seed in (1, 2))
    expected = {path.name: path.read_bytes() for path in second.save("alone", ["html"]).iterdir()}
    write_whole, first_has_begun, second_is_done = files.write_whole, threading.Event(), threading.Event()

    def stall_after_one_file(path, content):
        write_whole(path, content)
        if not first_has_begun.is_set():
            first_has_begun.set()
            second_is_done.wait(0.5)

    monkeypatch.setattr(files, "write_whole", stall_after_one_file)
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(first.save, "reports", ["html"])
        assert first_has_begun.wait(120)
        second.save("reports", ["html"])
        second_is_done.set()
    assert {path.name: path.read_bytes() for path in saving.result().iterdir()} == expected


def test_the_last_lines_name_each_audit_that_failed_a_gate_or_was_refused(bare_reports):
    endings = {"fine": "", "fraud": "gates: [{metric: roc_auc, min: 0.9}]", "upsell": "weight: absent"}
    for name, ending in endings.items():
        Path(f"{name}.yaml").write_text(SMALL_SPEC + ending)
    result = cli("run", write(), *(f"{name}.yaml" for name in endings), "--format", "html", "--jobs", 1)
    assert result.exit_code == 2
    assert result.stdout.splitlines()[-3:] == ["3 of 4 built", "  Failing: fraud", "  Refused: upsell"]


@contextmanager
def as_another_user():
    """Only root can become one. For anyone else, the modes that the tests assert must stand in."""
    is_root = os.geteuid() == 0
    if is_root:
        os.seteuid(65534)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)


@pytest.fixture
def shared_folder(monkeypatch):
    """A working directory that every user can reach, unlike pytest's, with the usual umask."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        Path().chmod(0o755)
        yield
    os.umask(umask)


def run_on_site(spec, day):
    return cli("run", spec, "--site", "site", "--date", f"2026-03-0{day}", "--format", "html", "--jobs", 1)


@pytest.mark.parametrize("mode", [0o2775, 0o777], ids=["a group", "everyone"])
def test_a_second_user_can_write_to_a_shared_site_and_output_folder(no_charts, bare_reports, shared_folder, mode):
    for folder in map(Path, ("site", "reports")):
        folder.mkdir()
        folder.chmod(mode)
    run_on_site(write(), 1)
    Site(Path("site")).begin("audit", datetime.date(2026, 3, 2), None)
    with as_another_user():
        result = run_on_site("audit.yaml", 2)
    assert (result.exit_code, result.stderr) == (0, "")
    for path in ("site/.lock", "site/audit", "site/audit/runs", "site/audit/runs/2026-03-01", "reports/audit"):
        assert Path(path).stat().st_mode & 0o022 == mode & 0o022


def test_a_folder_that_is_shared_later_takes_a_second_users_audit(no_charts, bare_reports, shared_folder):
    run_on_site(write(), 1)
    Path("other.yaml").write_text(SMALL_SPEC)
    for path, mode in {"site": 0o777, "reports": 0o1777, "site/.lock": 0o444, "site/audit": 0o555}.items():
        Path(path).chmod(mode)
    with as_another_user():
        result = run_on_site("other.yaml", 5)
    assert result.exit_code == 0
    assert "audit: its pages are out of date, and you may not write them" in result.stderr
    assert not Path("reports/other").stat().st_mode & 0o022


def test_negative_jobs_count_back_from_every_core(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    assert [Workers(jobs).cores for jobs in (None, -1, -2, -20, 3)] == [8, 8, 7, 1, 3]


@pytest.mark.parametrize("cores", [1, 3])
def test_partitions_are_mapped_in_order_and_in_the_locale_with_few_begun_ahead(cores):
    begun = []

    def halved(number):
        begun.append(threading.get_ident())
        if number in (30, 31):
            raise ValueError(f"at {number}")
        return plain(number + 0.5)

    with written_for("de_DE"):
        results = Workers(cores).map_partitions("Halving", halved, range(100))
        for number in range(30):
            assert next(results) == f"{number},5"
            assert len(begun) <= number + 2 * cores
        with pytest.raises(ValueError, match="at 30"):
            next(results)
    assert len(set(begun)) <= cores
    assert (threading.get_ident() in begun) == (cores == 1)


def test_one_partition_takes_no_thread_and_shows_no_progress(caplog):
    with caplog.at_level("INFO", "reportgen"):
        assert list(Workers(3).map_partitions("One", lambda _: threading.get_ident(), [0])) == [threading.get_ident()]
    assert not caplog.text


def test_a_renderer_that_has_died_is_started_again():
    helper = renderer.start()
    helper.process.kill()
    helper.process.wait()
    assert renderer.to_svg(renderer.WARM_UP, None)().startswith("<svg")
    with pytest.raises(Broken, match="the chart renderer failed"):
        renderer.to_svg({"mark": "pie chart"}, None)()


# Extension modules turn whatever interrupts their start into an ImportError.
STOPPED_WHILE_IMPORTED = """
import signal
try:
    signal.raise_signal(signal.SIGTERM)
except BaseException as error:
    raise ImportError("initialization failed") from error
"""


@pytest.mark.long
@pytest.mark.parametrize("command", ["run", "check"])
def test_a_stop_that_a_library_turns_into_an_error_is_still_a_stop(command):
    write(SMALL_SPEC + "metrics: {mine: extension.metric}")
    Path("extension.py").write_text(STOPPED_WHILE_IMPORTED)
    result = shell(f"{sys.executable} -m reportgen {command} audit.yaml")
    assert (result.returncode, "cannot import" in result.stderr) == (143, False)


@pytest.mark.long
def test_audits_side_by_side_list_the_rows_of_a_streamed_table_and_leave_no_temporary_file():
    scored(500).to_parquet("data.parquet")
    spec = SMALL_SPEC.replace("data.csv", "data.parquet") + "threshold: 0.5\n"
    for name, text in {"first": spec, "second": spec, "torn": "target: [", "empty": ""}.items():
        Path(f"{name}.yaml").write_text(text)
    # Python imports this at the start of every process, and so also in those of the audits.
    Path("sitecustomize.py").write_text("import reportgen.data.sizing\nreportgen.data.sizing.HELD_ROWS = 0")
    Path("temporary").mkdir()
    command = f"TMPDIR=$PWD/temporary PYTHONPATH=$PWD {REPORTGEN} --verbose run *.yaml --rows --format html --jobs 2"
    result = shell(command)
    assert result.stdout.splitlines()[-2:] == ["2 of 4 built", "  Refused: empty, torn"], result.stderr
    assert "second: drawing the report" in result.stderr
    assert "read_in_parts" in Path("reports/second/results.json").read_text("utf-8")
    assert len(Path("reports/second/rows.csv").read_text("utf-8").splitlines()) == 501
    assert not list(Path("temporary").iterdir())
