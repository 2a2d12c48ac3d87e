"""The HTML in Chromium: the what-if panel against Python, tooltips, the keyboard and accessibility."""

import datetime
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, Audit, audit, scored
from panels import assert_equals_the_run, looked_up, random_settings
from ruamel.yaml import YAML
from sparing import only_sections

import reportgen

AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
SPECS = {
    path.relative_to(ROOT / "examples").as_posix(): YAML(typ="safe").load(path)
    for path in ROOT.glob("examples/*/*.yaml")
}
BINARY_EXAMPLES = sorted(name for name, spec in SPECS.items() if "task" not in spec)


def show(tab, got):
    Path("report.html").write_text(got.report._html, encoding="utf-8")
    tab.goto(Path("report.html").resolve().as_uri())


def choose(tab, setting):
    for select, step in zip(tab.locator("#what_if select").all(), setting, strict=True):
        if select.is_visible():
            select.select_option(index=step)


def shown(tab):
    """The cells of each option, and the spec on offer."""
    cells = "rows => rows.map(row => [row.dataset.option, [...row.cells].slice(1).map(cell => cell.textContent)])"
    return dict(tab.locator("#what_if tbody tr").evaluate_all(cells)), tab.text_content("#what_if pre")


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize("name", BINARY_EXAMPLES)
@pytest.mark.long
def test_an_examples_panel_equals_a_run_of_the_yaml_that_it_offers(tab, name):
    folder = Path(shutil.copytree((ROOT / "examples" / name).parent, "example"))
    date = datetime.date(2013, 10, 15)
    with only_sections("what_if"):
        got = Audit(reportgen.run(folder / Path(name).name, date=date, jobs=1))
    show(tab, got)
    settings = random_settings(got.results.panel, np.random.default_rng(0), 20)
    # A panel with fewer settings is tried at every one.
    assert len(settings) == min(20, np.prod([len(each.steps) for each in got.results.panel.controls])) > 15
    for setting in settings:
        choose(tab, setting)
        cells, spec = shown(tab)
        (folder / "offered.yaml").write_text(spec, encoding="utf-8")
        with only_sections():
            again = Audit(reportgen.run(folder / "offered.yaml", date=date, jobs=1))
        assert_equals_the_run(cells, got.results.panel.headings, again.results)
    assert not tab.errors


CAMPAIGN = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 50}, "budget": {"total": 400, "per_action": 5}}


@pytest.mark.usefixtures("no_charts")
def test_the_script_only_looks_up_and_agrees_with_its_fields_after_going_back(tab):
    show(tab, got := audit(scored(300), **CAMPAIGN))
    for setting in random_settings(got.results.panel, np.random.default_rng(0), 5):
        choose(tab, setting)
        assert shown(tab) == looked_up(got.results.panel, setting)
    tab.goto("about:blank")
    tab.go_back()
    tab.wait_for_timeout(100)
    setting = tab.locator("#what_if select").evaluate_all("all => all.map(each => each.selectedIndex)")
    assert shown(tab) == looked_up(got.results.panel, setting)


@pytest.mark.usefixtures("no_charts")
def test_on_a_phone_the_names_stay_in_sight_while_the_figures_scroll(tab):
    tab.set_viewport_size({"width": 360, "height": 800})
    show(tab, audit(scored(300), **CAMPAIGN))
    table = tab.locator("#what_if .table")
    before = table.locator("tbody th").first.bounding_box()["x"]
    assert table.evaluate("box => (box.scrollLeft = 999) && box.scrollLeft") > 50
    assert table.locator("tbody th").first.bounding_box()["x"] == pytest.approx(before, abs=1)


def test_on_a_phone_all_can_be_seen(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    show(tab, Audit(reportgen.run(ROOT / "examples/hpc/audit.yaml")))
    assert tab.is_visible(".download")
    scrolling = tab.locator(":is(.table, figure)[tabindex]").count()
    assert 0 < scrolling == tab.locator(".scroll-hint:visible").count()
    widths = tab.locator(".table :is(.long-name, .breaks)").evaluate_all("all => all.map(each => each.offsetWidth)")
    assert min(widths) > 120
    # A chart is not shrunk, or its labels could not be read.
    assert tab.locator('figure > svg[width="672"]').first.bounding_box()["width"] >= 672


@pytest.fixture(scope="module")
def full():
    spec = YAML(typ="safe").load(ROOT / "examples/budget/audit.yaml")
    for dataset in spec["datasets"].values():
        dataset["path"] = ROOT / "examples/budget" / dataset["path"]
    spec |= {
        "gates": [{"metric": "roc_auc", "min": 0.8}, {"metric": "f1", "min": 0.9, "level": "warn"}],
        "slices": "p_broad",
    }
    spec["report"] |= {"accent": "#FFD700"}
    return Audit(reportgen.run(spec))


def test_the_keyboard_explores_and_resets_and_the_verdict_stands(tab, full):
    show(tab, full)
    verdict, before = tab.inner_html("#summary"), shown(tab)
    tab.get_by_label("Amounts").focus()
    for key in ("End", "Tab", "ArrowDown", "Tab", "End"):
        tab.keyboard.press(key)
    last = [len(control.steps) - 1 for control in full.results.panel.controls]
    assert shown(tab) == looked_up(full.results.panel, (last[0], 1, last[2])) != before
    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    tab.locator("#what_if mark").first.wait_for(state="detached")
    assert (tab.inner_html("#summary"), shown(tab)) == (verdict, before)
    assert not tab.errors
    assert [url for url in tab.requested if not url.startswith("data:")] == [tab.url]


def test_tooltips_contents_and_the_download(tab, full):
    tab.set_viewport_size({"width": 1300, "height": 1200})
    show(tab, full)
    middle = (
        "line => { const at = line.getPointAtLength(0.15 * "
        "line.getTotalLength()).matrixTransform(line.getScreenCTM()); return [at.x, at.y] }"
    )
    tab.mouse.move(*tab.locator('#summary [data-line="Model Broad"]').evaluate(middle))
    name, gain, share = (line.rpartition(" ")[2] for line in tab.inner_text(".tooltip").splitlines())
    assert name == "Broad"
    without_a_model = full("gain_within_budget", "all_positive")
    # A tooltip is rounded to a thousandth of each axis or so.
    assert float(gain[1:].replace(",", "")) == pytest.approx(
        np.interp(float(share[:-1]) / 100, *full.curve("profit", "broad")) - without_a_model, rel=0.01
    )
    tab.click('.contents a[href="#calibration"]')
    tab.locator('.contents a[href="#calibration"][aria-current]').wait_for()
    with tab.expect_download() as download:
        tab.click(".download")
    assert download.value.suggested_filename == "metrics.csv"
    assert Path(download.value.path()).read_bytes() == full.report._tables["metrics.csv"]


@pytest.mark.skipif(not AXE.exists(), reason=f"run: npm install --prefix {sys.prefix} axe-core")
@pytest.mark.parametrize("width", [360, 1300])
@pytest.mark.long
def test_axe_finds_nothing_serious_and_nothing_is_wider_than_the_screen(tab, full, width):
    tab.set_viewport_size({"width": width, "height": 800})
    show(tab, full)
    tab.evaluate(AXE.read_text("utf-8"))
    found = tab.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
    assert len(found["passes"]) > 20
    assert [
        (each["id"], each["nodes"][0]["html"])
        for each in found["violations"]
        if each["impact"] in ("serious", "critical")
    ] == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.long
def test_with_scripts_off_the_audit_is_all_there(browser, tab, full):
    without = browser.new_page(java_script_enabled=False)
    for page in (tab, without):
        show(page, full)
    sections = [[each.inner_text() for each in page.locator("section:not(#what_if)").all()] for page in (tab, without)]
    assert sections[0] == sections[1]
    assert full.verdict.headline in sections[1][0]
    assert without.locator("figure > svg:visible").count() == full.page.charts
    assert without.locator("#what_if select:visible").count() == 0
