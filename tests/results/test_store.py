"""What any release stored opens whole."""

from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, Page, cli, strict_json

from reportgen.catalogue import CATALOGUE
from reportgen.numerals import worded
from reportgen.results.judged import FORMAT
from reportgen.results.records import Metric
from reportgen.results.store import dump_results, load_results

STORED = ROOT / "tests/samples/stored"
HTML_ONLY = ("--format", "html")


@pytest.mark.parametrize("sample", sorted(STORED.glob("format-*.json")), ids=lambda path: path.stem)
def test_every_stored_format_opens_whole(sample):
    assert cli("render", sample, "--out", "old", *HTML_ONLY).exit_code == 0
    stored = strict_json(sample)
    lead = stored["health"][0] if "advice_since" in stored else stored["verdict"]["headline"]
    assert lead in Page(Path("old/report.html").read_text(encoding="utf-8")).text
    Path("again.json").write_bytes(dump_results(load_results(sample, CATALOGUE)))
    assert holds_all_of(strict_json("again.json"), stored | {"format": FORMAT})


def holds_all_of(new, old):
    """A migration may add fields, but not change or drop one."""
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.mark.parametrize(
    ("content", "expected"),
    [("{", "not JSON"), ('{"format": 1}', "not a stored report"), ('{"format": 99}', "upgrade")],
)
def test_render_refuses_what_it_cannot_read(content, expected):
    Path("results.json").write_text(content)
    result = cli("render", "results.json")
    assert result.exit_code == 2
    assert expected in result.stderr


def test_every_format_has_a_sample():
    assert {strict_json(path)["format"] for path in STORED.glob("*.json")} == set(range(1, FORMAT + 1))


def test_format_1_gains_the_facts_that_its_notes_held():
    old = load_results(STORED / "format-1-nightly.json", CATALOGUE)
    assert {row.basis for row in old.metrics} == {"measured", "scenario", "estimate"}
    assert {"approximate", "estimated", "nobody"} <= {fact for row in old.metrics for fact in row.facts}
    assert all(worded(fact, detail) in row.note for row in old.metrics for fact, detail in row.facts.items())
    assert old.verdict.threshold == old.get("threshold", old.verdict.model).value


@pytest.mark.parametrize("fault", [{"value": float("nan")}, {"se": float("inf")}, {"variant": 3}])
def test_a_row_that_could_not_be_stored_cannot_be_made(fault):
    row = Metric(dataset="test", metric="gain", value=1.0)
    with pytest.raises((TypeError, ValueError), match="gain"):
        replace(row, **fault)
