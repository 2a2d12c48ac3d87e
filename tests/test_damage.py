"""Whatever is done to a spec or a table, the end is a sound report or a refusal."""

import copy
import gzip
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import SMALL_SPEC, cli, refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen

ROWS = [["id", "label", "score", "amount", "day", "set"]] + [
    [f"c{i}", str(i % 2), f"0.{i * 7 % 10}5", str(i + 1), f"2026-03-0{i % 3 + 1}", "dev" if i < 6 else "test"]
    for i in range(12)
]
TABLE = "".join(",".join(row) + "\n" for row in ROWS)
SPEC = {
    "target": "label",
    "positive": "1",
    "id": "id",
    "time": "day",
    "weight": "amount",
    "datasets": {"all": {"path": "data.csv", "split": {"column": "set"}}},
    "models": {"m": {"predictions": "score", "threshold": 0.5}, "v": {"predictions": "score", "path": "other.csv"}},
    "costs": {"fp": 1, "fn": {"column": "amount", "times": 2}},
    "budget": {"actions": 1, "per": "day"},
}
CELLS = ["", " ", "NA", "-1", "0", "1e999", "-inf", "1,234", "85%", "(3)", "Total", '"', "\n", "é\u2028", "03/04/2026"]
CELLS += ["0001-01-01", "9" * 30, "1e" + "9" * 5000, "True.", "{cell}", "label", "\0", "٣", "2026-03-01T25:00Z"]
VALUES = [None, "", 0, -1, 2.5, True, [], {}, [[]], ["id", "day"], {"a": None}, {"test": "data.csv"}, "id", "label"]
VALUES += ["day", "%", "%d%d", ".", "*", "**x", "~nobody/a", "a\0b", "x" * 300, "hex", "utf-16", ";", "drop", "os.path"]
VALUES += ["regression", "multiclass", "a.xlsx", "a.onnx", {"folds": 3}, {"train": 0.5, "test": 0.5}]


def places(node, path=()):
    for key, value in node.items():
        yield (*path, key)
        yield from places(value, (*path, key)) if isinstance(value, dict) else ()


PLACES = [
    *places(SPEC),
    *[(key,) for key in ("task", "group", "features", "headline", "missing_predictions")],
    *[
        ("datasets", "all", key)
        for key in ("sql", "sheet", "encoding", "separator", "decimal", "date_format", "totals")
    ],
    *[("models", "v", key) for key in ("file", "estimator", "params", "kind", "classes", "lower", "encoding")],
]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=2)), min_size=1, max_size=3)


def ends_well(spec=SPEC, files=()):
    for name, content in ({"data.csv": TABLE.encode(), "other.csv": TABLE.encode()} | dict(files)).items():
        Path(name).write_bytes(content)
    Path("audit.yaml").write_bytes(spec if isinstance(spec, bytes) else json.dumps(spec).encode())
    try:
        report = reportgen.run("audit.yaml", jobs=1)
    except reportgen.Refused as refused:
        return bool(refused.problems) and all(each.file and each.cause and each.fix for each in refused.problems)
    return report.passed


def edited(content, edits):
    for where, cut, put in edits:
        at = int(where * len(content))
        content = content[:at] + put + content[at + cut :]
    return content


def test_the_undamaged_audit_is_no_refusal():
    assert ends_well()
    assert reportgen.run("audit.yaml").passed


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(PLACES), st.sampled_from(VALUES)), min_size=1, max_size=2))
def test_wrong_values_in_a_spec(changes):
    spec = copy.deepcopy(SPEC)
    for (*parents, key), value in sorted(changes, key=lambda change: -len(change[0])):
        node = spec
        for parent in parents:
            node = node[parent]
        node[key] = copy.deepcopy(value)
    assert ends_well(spec)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.just(0), st.sampled_from([*b"&*!|>%@`:-?[]{},#'\"\n\t\xff"])), max_size=3)
)
def test_stray_characters_in_a_spec(edits):
    text = SMALL_SPEC + "costs:\n  fp: 1\nfeatures: [amount]\n"
    assert ends_well(edited(text.encode(), [(where, cut, bytes([put])) for where, cut, put in edits]))


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 5), st.sampled_from(CELLS)), min_size=1, max_size=3),
    st.sampled_from(["data.csv", "other.csv"]),
)
def test_wrong_cells_in_a_table(changes, name):
    rows = copy.deepcopy(ROWS)
    for row, column, cell in changes:
        rows[row][column] = cell
    assert ends_well(files={name: "\n".join(map(",".join, rows)).encode()})


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
@settings(max_examples=10)
@given(edits=EDITS)
def test_damaged_bytes_in_a_table(name, edits):
    frame, saved = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"label": int, "score": float}), io.BytesIO()
    {
        "a.csv": lambda: saved.write(TABLE.encode()),
        "a.csv.gz": lambda: saved.write(gzip.compress(TABLE.encode(), mtime=0)),
        "a.jsonl": lambda: frame.to_json(saved, orient="records", lines=True),
        "a.parquet": lambda: frame.to_parquet(saved),
        "a.xlsx": lambda: frame.to_excel(saved),
    }[name]()
    spec = SPEC | {"datasets": {"all": SPEC["datasets"]["all"] | {"path": name}}}
    assert ends_well(spec, {name: edited(saved.getvalue(), edits)})


@pytest.mark.parametrize("value", ["!!python/name:os.getcwd", "!!int x", "2026-13-45", "!!binary é", "!!timestamp x"])
def test_a_parameter_that_yaml_cannot_build_is_refused(value):
    result = cli("check", write(f"target: label\nmodels:\n  m:\n    estimator: a.B\n    params:\n      x: {value}\n"))
    assert (result.exit_code, "YAML" in result.stderr) == (2, True)


def test_past_a_limit_nothing_is_opened():
    models = {f"m{number}": {"file": "absent.skops"} for number in range(101)}
    assert re.fullmatch(
        r"spec: models: a spec may have 100 models, and this one has 101\n.*", refusal("", models=models)
    )
    assert "may have 50 datasets" in refusal("", datasets={f"d{number}": "absent.csv" for number in range(51)})
    assert "may have 250,000 bytes" in cli("check", write(SMALL_SPEC + "#" * 250_000)).stderr
