"""The packaging and the docs keep up with the code."""

import re
import runpy
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from helpers import ROOT, cli, write
from packaging.version import Version

from reportgen.catalogue import CATALOGUE
from reportgen.spec.datasets import ColumnSplit, DatasetSpec, ShareSplit
from reportgen.spec.json_schema import json_schema
from reportgen.spec.values import Keys
from reportgen.vocabulary import VOCABULARY

METRICS = CATALOGUE.metrics


def test_the_lock_file_names_only_the_public_index():
    assert set(re.findall(r"\w+://([^/\"]*)", (ROOT / "uv.lock").read_text())) == {"pypi.org", "files.pythonhosted.org"}


def documented(page):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / page).read_text("utf-8")))))


def test_every_metric_is_documented():
    assert {name.removesuffix("_within_budget") for name in METRICS} <= {
        name.removesuffix("_within_budget") for name in documented("outputs.md")
    }
    assert all(METRICS[name].better for names in VOCABULARY.deciding_metrics.values() for name in names)


def keys_in(schema):
    """Every (key, its schema), however deep."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
        yield from keys_in(list(schema.values()))
    elif isinstance(schema, list):
        for part in schema:
            yield from keys_in(part)


def test_every_key_is_described_and_in_the_reference():
    keys = list(keys_in(json_schema(VOCABULARY)))
    assert [key for key, schema in keys if not schema.get("description")] == []
    # In these two, the keys as written are the names of sets.
    kinds = {*Keys.__subclasses__(), *DatasetSpec.__subclasses__()} - {ShareSplit, ColumnSplit}
    fields = {field.alias or name for kind in kinds for name, field in kind.model_fields.items()}
    assert fields == {key for key, _ in keys}
    assert fields <= set(re.findall(r"^- \*\*`(\w+)`", (ROOT / "docs/spec-reference.md").read_text("utf-8"), re.M))


def test_the_spec_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/spec_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run python docs/spec_reference.py"


def test_the_version_is_that_of_the_package():
    result = cli("--version")
    assert (result.exit_code, result.stdout) == (0, f"reportgen {version('reportgen')}\n")


def test_each_commit_has_a_higher_version_with_no_tag():
    pytest.importorskip("setuptools_scm", reason="the dev group is not installed")

    def output(*command):
        return subprocess.run(command, cwd="copy", capture_output=True, text=True, check=True).stdout

    Path("copy").mkdir()
    shutil.copy(ROOT / "pyproject.toml", "copy")
    without_history = Version(output(sys.executable, "-m", "setuptools_scm"))
    output("git", "init")
    output("git", "add", ".")
    versions = []
    for _ in range(2):
        output("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Next")
        versions.append(Version(output(sys.executable, "-m", "setuptools_scm")))
    assert Version("0.1.0") < without_history < Version(versions[0].public) < Version(versions[1].public)


@pytest.mark.long
def test_the_code_of_a_clone_finds_its_templates_whatever_is_installed():
    """In a clone, `python -m reportgen` runs the clone's code, even after `pip install .`."""
    for folder in ("reportgen", "templates"):
        shutil.copytree(ROOT / folder, folder)
    Path("templates/custom.css").write_text(".of-the-clone { color: red }")
    subprocess.run([sys.executable, "-m", "reportgen", "run", write(), "--format", "html"], check=True)
    assert "of-the-clone" in Path("reports/audit/report.html").read_text("utf-8")
