"""What a person sees at a terminal, and what a log gets."""

import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress

import pytest
from helpers import SMALL_SPEC, cli, write
from typer.main import get_command

from reportgen.cli import app

pty = pytest.importorskip("pty")
RUN = ("run", "audit.yaml", "--format", "html")


def all_that_was_shown(terminal):
    written = b""
    # Linux ends a closed terminal with an error.
    with suppress(OSError):
        while chunk := os.read(terminal, 4096):
            written += chunk
    os.close(terminal)
    return written.decode().replace("\r\n", "\n")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "60", "NO_COLOR": ""}
    with subprocess.Popen(
        [sys.executable, "-m", "reportgen", *arguments], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        return all_that_was_shown(ours)


def test_a_terminal_gets_progress_that_is_erased_and_then_the_verdict_in_colour():
    write(SMALL_SPEC + "gates: [{metric: roc_auc, min: 0.9}]\n")
    progress, _, rest = on_a_terminal(*RUN).rpartition("\r\x1b[K")
    assert ("audit: measuring" in progress, "\n" in progress) == (True, False)
    assert rest.startswith("\x1b[1maudit: ")
    assert re.search(r"\x1b\[31m[^\n]*Gate failed", rest)
    lines = re.sub(r"\x1b\[\d+m", "", rest).splitlines()
    assert (max(map(len, lines)) <= 60, lines[-1]) == (True, "  Report: reports/audit/report.html")


@pytest.mark.parametrize(("no_color", "has_colour"), [("1", False), ("", True)])
def test_no_color_is_honoured(monkeypatch, no_color, has_colour):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    ours, theirs = pty.openpty()
    with os.fdopen(theirs, "w", encoding="utf-8") as terminal, redirect_stdout(terminal), redirect_stderr(terminal):
        get_command(app).main(["check", write()], standalone_mode=False)
    written = all_that_was_shown(ours)
    assert ("audit.yaml: ok" in written, bool(re.search(r"\x1b\[\d+m", written))) == (True, has_colour)


def test_a_log_gets_the_verdict_and_the_paths_and_progress_only_on_request(unbuilt_charts, bare_reports):
    write(SMALL_SPEC + "threshold: 0.5\ngates: [{metric: roc_auc, min: 0.5}, {metric: rows, min: 8}]\n")
    result = cli(*RUN, "--site", "site", "--rows")
    assert (result.stderr, "\x1b" in result.stdout, "\n  2 gates passed.\n" in result.stdout) == ("", False, True)
    paths = ["  Report: reports/audit/report.html", "  Rows: reports/audit/rows.csv", "Site: site/index.html"]
    assert result.stdout.splitlines()[-3:] == paths
    assert "audit: measuring\n" in cli("--verbose", *RUN).stderr


def test_it_does_not_point_to_an_earlier_runs_hand_off(unbuilt_charts, bare_reports):
    write(SMALL_SPEC + "threshold: 0.5\n")
    assert "Hand-off: reports/audit/handoff/audit.yaml" in cli(*RUN, "--handoff").stdout
    write(SMALL_SPEC + "threshold: 0.5\nrequire: {recall: 99%, precision: 99%}\n")
    result = cli(*RUN, "--handoff")
    assert ("No decision" in result.stdout, "Hand-off:" in result.stdout) == (True, False)


def test_many_failed_gates_take_a_few_lines(unbuilt_charts, bare_reports):
    write(SMALL_SPEC + "gates:\n" + "".join(f"  - {{metric: rows, min: {least}}}\n" for least in range(10, 30)))
    printed = cli(*RUN).stdout
    assert (printed.count("Gate failed"), "12 more gates failed." in printed) == (8, True)


@pytest.mark.parametrize(
    ("labels", "said"),
    [([0, 1], "what a hit earns"), (["a", "b", "c"], "each kind of mistake"), (range(60), "too high and too low")],
)
def test_init_ends_with_what_a_decision_in_money_needs(labels, said):
    labels = list(labels)
    write(data="y,x\n" + "".join(f"{labels[row % len(labels)]},{row * 7 % 11}\n" for row in range(60)))
    last = cli("init", "data.csv", "--target", "y").stderr.splitlines()[-1]
    assert last.startswith("For a decision in money, add ")
    assert said in last
