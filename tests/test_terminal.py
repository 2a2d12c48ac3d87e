"""What a person sees at a terminal, and what a log gets."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from helpers import SMALL_SPEC, cli, write

pty = pytest.importorskip("pty")
RUN = ("run", "audit.yaml", "--format", "html")


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "60", "NO_COLOR": ""} | environment
    with subprocess.Popen(
        [sys.executable, "-m", "reportgen", *arguments], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        written = b""
        # Linux ends a closed terminal with an error.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                written += chunk
    os.close(ours)
    return written.decode().replace("\r\n", "\n")


def test_a_terminal_gets_progress_that_is_erased_and_then_the_verdict_in_colour():
    write(SMALL_SPEC + "gates: [{metric: roc_auc, min: 0.9}]\n")
    progress, _, rest = on_a_terminal(*RUN).rpartition("\r\x1b[K")
    assert ("audit: measuring" in progress, "\n" in progress) == (True, False)
    assert rest.startswith("\x1b[1maudit: ")
    assert re.search(r"\x1b\[31m[^\n]*Gate failed", rest)
    lines = re.sub(r"\x1b\[\d+m", "", rest).splitlines()
    assert (max(map(len, lines)) <= 60, lines[-1]) == (True, "  Report: reports/audit/report.html")


def test_no_color_is_honoured():
    write()
    assert not re.search(r"\x1b\[\d+m", on_a_terminal("check", "audit.yaml", NO_COLOR="1"))


def test_a_log_gets_the_verdict_and_the_paths_and_progress_only_on_request(no_charts):
    write(SMALL_SPEC + "threshold: 0.5\ngates: [{metric: roc_auc, min: 0.5}, {metric: rows, min: 8}]\n")
    result = cli(*RUN, "--site", "site", "--rows")
    assert (result.stderr, "\x1b" in result.stdout, "\n  2 gates passed.\n" in result.stdout) == ("", False, True)
    paths = ["  Report: reports/audit/report.html", "  Rows: reports/audit/rows.csv", "Site: site/index.html"]
    assert result.stdout.splitlines()[-3:] == paths
    assert "audit: measuring\n" in cli("--verbose", *RUN).stderr


def test_it_does_not_point_to_an_earlier_runs_hand_off(no_charts):
    write(SMALL_SPEC + "threshold: 0.5\n")
    assert "Hand-off: reports/audit/handoff/audit.yaml" in cli(*RUN, "--handoff").stdout
    write(SMALL_SPEC + "threshold: 0.5\nrequire: {recall: 99%, precision: 99%}\n")
    result = cli(*RUN, "--handoff")
    assert ("No decision" in result.stdout, "Hand-off:" in result.stdout) == (True, False)


def test_many_failed_gates_take_a_few_lines(no_charts):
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
