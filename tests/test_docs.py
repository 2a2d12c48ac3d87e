"""The manual's commands and specs run, and its links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from helpers import ROOT, Audit, cli, needs_pango, strict_json
from manual import PAGES, blocks, prose, write_files
from pypdf import PdfReader
from ruamel.yaml import YAML
from snapshots import assert_same_text

import reportgen

README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
# What a part of a spec is laid over.
BASE = {
    "target": "churned",
    "datasets": {"train": "scores.csv", "dev": "march.csv", "test": "april.csv"},
    "models": {"production": {"predictions": "p_churn"}},
    "features": ["minutes", "calls", "plan"],
    "costs": {"fp": 1, "fn": 4},
}
BASE_OF_TASK = {
    "regression": {"target": "size", "models": {"m": {"predictions": "mean"}}, "costs": None},
    "multiclass": {"target": "tier", "models": {"m": {"predictions": "p_tier"}}},
}
FOREST = {"forest": {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 5}}}
BASE_OF_PAGE = {
    "deciding.md": {"time": "day", "models": BASE["models"] | FOREST},
    "report.md": {"population": 100_000},
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
on_posix = pytest.mark.skipif(not shutil.which("bash"), reason="the commands are for bash")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_every_link_resolves_and_every_script_exists(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
    scripts = re.findall(r"\b(?:benchmarks|tests|docs|examples)/[\w/]+\.(?:py|yaml)", page.read_text("utf-8"))
    assert [each for each in scripts if not (ROOT / each).exists()] == []


def test_every_page_is_in_the_readme_and_every_picture_is_shown_and_can_be_taken():
    assert [page.name for page in PAGES[1:] if f"{page.relative_to(ROOT)})" not in prose(README)] == []
    shown = set(re.findall(r"pictures/([\w-]+)\.png", " ".join(map(prose, PAGES))))
    assert shown == {each.stem for each in ROOT.glob("docs/pictures/*")}
    assert [name for name in shown if f'"{name}"' not in (ROOT / "docs/pictures.py").read_text("utf-8")] == []


def run_spec(page, text):
    """A whole spec stays in audit.yaml, for the commands that follow it."""
    keys = YAML(typ="safe").load(text)
    is_whole = "target" in keys
    base = BASE | BASE_OF_PAGE.get(page.name, {}) | BASE_OF_TASK.get(keys.get("task"), {})
    if "datasets" in keys:
        base |= {"features": None, "models": BASE["models"]}
    spec = keys if is_whole else {key: value for key, value in (base | keys).items() if value is not None}
    Path("part.yaml").write_text(json.dumps(spec, default=str), encoding="utf-8")
    results = Audit(reportgen.run("part.yaml", jobs=1)).results
    assert results.status != "broken", text
    if is_whole:
        shutil.copy("part.yaml", "audit.yaml")


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "reportgen"
    arguments = [str(ROOT / each) if each.startswith("examples/") else each for each in arguments]
    result = cli(*arguments, *(["--format", "html", "--jobs", 1] if arguments[0] == "run" else []))
    # The made-up rows may fail a gate.
    assert result.exit_code in (0, 1), result.output


def runnable(page):
    return [each for each in blocks(page) if each.language != "text"]


# The architecture's code is not a user's, and the tutorial has a test of its own.
WITH_CODE = [page for page in PAGES[3:] if runnable(page) and page.name not in ("architecture.md", TUTORIAL.name)]


@pytest.mark.long
@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_the_specs_and_commands_of_a_page_run(page, no_charts, monkeypatch):
    if page.name == "data.md":
        pytest.importorskip("sqlalchemy")
    write_files()
    monkeypatch.setenv("WAREHOUSE_URL", f"sqlite:///{Path('warehouse.db').resolve()}")
    Path("audit.yaml").write_text(json.dumps(BASE | BASE_OF_PAGE.get(page.name, {})), encoding="utf-8")
    run_command("reportgen run audit.yaml --site site --date 2026-03-04")
    for language, text in runnable(page):
        if language == "yaml":
            run_spec(page, text)
        elif language == "python":
            exec(textwrap.dedent(text), {})
        else:
            for line in text.splitlines():
                run_command(line)


def wording(text):
    return re.sub(r"[−+]?\$?\d+(?:[,.]\d+)*", "#", text).splitlines()


def assert_printed(expected, printed):
    """Figures are left aside, since the lowest versions allowed fit other models. "..." stands for any text."""
    lines = wording(printed)
    for line in wording(expected):
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, each) for each in lines), f"{line}\nis not in\n{printed}"


def test_the_spec_in_the_readme_raises_no_warning():
    (spec,) = [each.text for each in blocks(README) if each.language == "yaml"]
    shutil.copy(ROOT / "examples/flights/flights.csv", ".")
    got = Audit(reportgen.run(YAML(typ="safe").load(spec), jobs=1))
    assert [each.text for each in got.results.findings if each.level != "note"] == []
    assert got.verdict.outcome == "clear"


def test_the_first_command_prints_what_the_readme_shows(no_charts):
    """`.ci/run` runs both of the README's commands whole."""
    command, shown, *_ = blocks(README)
    printed = cli("run", ROOT / command.text.split()[-1], "--format", "html", "--jobs", 1).stdout
    assert_same_text(printed, shown.text, is_fitted=True)


def bash(script):
    return subprocess.run(["bash", "-ec", script], capture_output=True, encoding="utf-8", check=False)


@needs_pango
@on_posix
@pytest.mark.long
def test_the_tutorial_can_be_followed_to_its_end():
    Path("examples").symlink_to(ROOT / "examples")
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/activate").write_text(f'export PATH="{Path(sys.executable).parent}{os.pathsep}$PATH"\n')
    setup, *steps = blocks(TUTORIAL)
    assert bash(setup.text).returncode == 0
    advice, printed = [], ""
    for language, text in steps:
        if language == "yaml":
            heading = text.partition("\n")[0]
            with Path("tutorial", heading.split()[-1]).open("a" if "Add to" in heading else "w") as spec:
                spec.write(text)
        elif language == "sh":
            result = bash(f"source .venv/bin/activate; cd tutorial\n{text}")
            assert result.returncode == ("exits with 1" in text), result.stdout + result.stderr
            printed = result.stdout
            advice += strict_json("tutorial/reports/flights/results.json")["next_steps"]
        else:
            assert_printed(text, printed)
    for quoted in re.findall(r"^> (.*)", prose(TUTORIAL), re.MULTILINE):
        assert any(step.startswith(quoted) for step in advice)
    assert len(list(Path("tutorial/site/nightly/runs").iterdir())) == 31


@needs_pango
@pytest.mark.long
def test_the_gallery_has_every_example():
    (command,) = [each.text for each in blocks(ROOT / "examples/README.md")]
    result = subprocess.run([sys.executable, ROOT / command.split()[-1]], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    (digest,) = Path("reports/gallery").glob("digest-*.pdf")
    page_one = " ".join(PdfReader(digest).pages[0].extract_text().split())
    assert "2 of 3 audits need a decision" in page_one
    assert re.search(r"Late arrivals, nightly ?: Mend the model.*origin=EWR.*: Switch to Boosted model", page_one)
    assert len(list(Path("reports/gallery/site").glob("*/latest.html"))) == len(list(ROOT.glob("examples/*/*.yaml")))
