"""An audit that does not fit in its memory is refused, and the others go on."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import parts
import psutil
import pytest
from helpers import SMALL_SPEC, cli, write

from reportgen import memory

HTML = ("--format", "html")


def spare(megabytes):
    return "--memory", f"{memory.in_use() // 10**6 + megabytes}MB"


def test_too_many_rows_to_split_are_refused_before_a_column_is_read(monkeypatch):
    write(SMALL_SPEC.replace("data.csv", "{path: data.parquet, split: {dev: 0.5, test: 0.5}}"))
    zeros = np.zeros(10_000_000, np.int8)
    pd.DataFrame({"label": zeros, "score": zeros}).to_parquet("data.parquet")
    monkeypatch.setattr("reportgen.data.parquet._column", lambda *_: pytest.fail("a column was read"))
    result = cli("run", "audit.yaml", *HTML, *spare(200))
    assert result.exit_code == 2
    assert re.search(r"data.parquet: an audit of its 10,000,000 rows needs at least [\d.]+ [MG]B", result.stderr)
    assert "this split needs all rows at once, so the table cannot be streamed" in result.stderr
    assert "<error" in Path("reports/audit/junit.xml").read_text("utf-8")


def test_a_limit_with_no_room_for_one_part_is_refused_before_the_file_is_opened():
    write()
    with parts.as_if_large():
        assert "an audit in batches needs at least" in cli("run", "audit.yaml", *HTML, *spare(200)).stderr
    with Path("data.csv").open("ab") as file:
        file.truncate(200_000_000)
    Path("audit.yaml").write_text(SMALL_SPEC + "treated: label\n", encoding="utf-8")
    assert "data.csv: reading it needs at least" in cli("run", "audit.yaml", *HTML, *spare(200)).stderr


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.long)])
def test_an_audit_that_cannot_fit_is_refused_and_the_next_one_runs(jobs, no_charts):
    write()
    Path("big.yaml").write_text(SMALL_SPEC.replace("data.csv", "big.csv") + "treated: label\n", encoding="utf-8")
    with Path("big.csv").open("wb") as file:
        file.write(Path("data.csv").read_bytes())
        file.truncate(10**10)
    result = cli("run", "big.yaml", "audit.yaml", "--jobs", jobs, *HTML, *spare(900))
    assert result.exit_code == 2
    assert result.stdout.splitlines()[-2:] == ["1 of 2 built", "  Refused: big"]
    assert "big.csv: reading it needs at least" in result.stderr


@pytest.mark.parametrize(("held", "expected"), [("1000000000\n", 900_000_000), ("max\n", None)])
def test_the_default_is_most_of_the_containers_memory(held, expected, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [])
    of_the_machine = memory.default_limit()
    Path("limit").write_text(held, encoding="ascii")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", ["limit"])
    assert memory.default_limit() == (expected or of_the_machine)


@pytest.mark.parametrize("size", ["2", "0GB", "lots", "-1GB"])
def test_a_size_needs_its_unit(size):
    result = cli("run", write(), f"--memory={size}")
    assert (result.exit_code, "such as 2GB" in result.stderr) == (2, True)


def test_a_child_counts_where_the_system_denies_the_details_of_its_memory(monkeypatch):
    """macOS does so for every process but the caller."""

    def denied(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "memory_full_info", denied)
    holding = "held = b'x' * 10**8; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", holding], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        of_children = memory.in_use() - psutil.Process().memory_info().rss
        child.communicate(b"\n")
    assert of_children > 10**8
