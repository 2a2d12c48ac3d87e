"""The rules of the layout that import-linter cannot state."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest
from helpers import ROOT, audit, scored

from reportgen.tasks.registry import TASKS

SOURCES = sorted((ROOT / "reportgen").rglob("*.py"))


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imported_by(path, modules):
    """With the imports inside functions and those for type checking."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_no_files_import_each_other():
    modules = {module_of(path): path for path in SOURCES}
    graph = {name: set(imported_by(path, modules)) & modules.keys() for name, path in modules.items()}
    # This raises on a cycle of any length, and names it.
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


def test_few_lines_outside_tasks_ask_which_task_it_is():
    asks = re.compile(
        r"(?<!for )\btask (==|!=|in|not in) |isinstance\(.*, (Binary\w+|Multiclass\w+|Regression\w+|BinaryLabels)\)"
    )
    files = [path for path in SOURCES if "tasks" not in path.relative_to(ROOT).parts]
    files += (ROOT / "templates").rglob("*.html")
    lines = [line for path in files for line in path.read_text("utf-8").splitlines() if asks.search(line)]
    assert len(lines) < 20, lines


def test_no_measure_or_section_can_tell_how_its_table_was_read():
    tells = re.compile(r"\.(is_streamed|is_whole|batches)\b|\b(data|source)\.(profile|partitions)\b")
    folders = [ROOT / "reportgen" / name for name in ("decision", "measure", "tasks", "sections")]
    files = [path for folder in folders for path in folder.rglob("*.py")]
    telling = {module_of(path) for path in files if tells.search(path.read_text("utf-8"))}
    assert telling == {"reportgen.measure.passes", "reportgen.measure.study"}


def test_the_tests_mirror_the_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")}
    assert [folder for folder in folders if not (ROOT / "reportgen" / folder).is_dir()] == []
    packages = {path.parent.name for path in (ROOT / "reportgen").glob("*/__init__.py")}
    assert packages <= {folder.parts[0] for folder in folders if folder.parts}


@pytest.mark.parametrize("task", TASKS)
def test_a_task_reserves_the_names_of_its_baselines(task):
    frame = scored(200).rename(columns={"score": "x"}).assign(answer=lambda rows: rows.label)
    models = {"m": {"predictions": "answer"}}
    got = audit(frame, {"train": 0.5, "test": 0.5}, task=task, features=["x"], models=models)
    keys = TASKS[task].keys
    baselines = {model.name for model in got.results.setting.models if model.role == "baseline"}
    assert baselines == {*keys.constant_baselines, *keys.other_baselines}


def test_an_audit_starts_without_the_slow_imports():
    script = "import sys, reportgen.runner; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"sklearn", "typer", "weasyprint", "scipy.stats", "scipy.optimize", "scipy.integrate"}.isdisjoint(loaded)
