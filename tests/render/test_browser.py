"""The HTML in Chromium: the what-if panel against Python, tooltips, the keyboard and accessibility."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CELLS, ROOT, Audit, audit, scored
from ruamel.yaml import YAML
from scipy.special import logit

import reportgen

MONEY = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 50}, "currency": "USD"}
BOTH = {"m": {"predictions": "score"}, "n": {"predictions": "rival"}}
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")


def rows(size, seed=0):
    rng, frame = np.random.default_rng([seed, 1]), scored(size, seed=seed, prevalence=0.25)
    extra = {
        "amount": rng.integers(1, 90, size),
        "w": rng.uniform(0.5, 2, size),
        "day": rng.choice(pd.date_range("2026-01-01", periods=9), size),
    }
    frame = frame.assign(rival=(frame.score + rng.normal(0, 0.1, size)).clip(0, 1).round(1), **extra)
    return frame.assign(odds=logit(frame.score), safe=1 - frame.score, flag=(frame.score > 0.4) * 1)


def show(tab, got):
    Path("report.html").write_text(got.report._html, encoding="utf-8")
    tab.goto(Path("report.html").resolve().as_uri())


def enter(tab, values):
    for name, value in values.items():
        field = tab.locator(f'#what_if [name="{name}"]')
        (field.select_option if field.evaluate("each => each.tagName") == "SELECT" else field.fill)(str(value))


def shown(tab):
    """Each model's gain, profit and share, and the chosen model's confusion matrix."""
    board = (
        "rows => Object.fromEntries(rows.map(row => [row.dataset.model, [1, 3, 4].map(n => "
        "+row.cells[n].dataset.value)]))"
    )
    cells = [float(tab.get_attribute(f'[data-out="{cell}"]', "data-value")) for cell in CELLS]
    return tab.locator('[data-out="board"] tbody tr').evaluate_all(board), cells


def with_the_panels_yaml(tab, sets, keys):
    change = YAML(typ="safe").load(tab.inner_text('[data-out="yaml"]')) or {}
    models = {name: options | change.get("models", {}).get(name, {}) for name, options in keys["models"].items()}
    return audit(sets, **keys | change | {"models": models})


def late(frame):
    return frame.assign(label=frame.label.mask(frame.index % 3 == 0))


SMALL = {
    "tuned on dev": (
        {"dev": rows(300, 1), "test": rows(400)},
        MONEY | {"budget": {"total": 4000, "per_action": 5}, "population": 10_000},
        9000,
    ),
    # Rounded, since the folds follow a power's last bits, and in some folds a run would drop the map for "tuned".
    "off, with no dev": ({"test": rows(900).assign(score=lambda each: (each.score**4).round(10))}, MONEY, 30),
    "Bayes, no money": ({"test": rows(400)}, {}, 12.5),
    "cross-fitted": ({"test": rows(400)}, MONEY | {"threshold": "tuned", "budget": {"actions": 30}, "weight": "w"}, 77),
    "by row": (
        {"dev": rows(300, 1), "test": rows(400)},
        {"benefits": {"tp": "amount"}, "costs": {"fp": 9}, "budget": {"share": 0.3}},
        11,
    ),
    "daily": ({"test": rows(400)}, MONEY | {"time": "day", "budget": {"actions": 4, "per": "day"}}, 8),
    "priced": (
        {"test": rows(400)},
        MONEY
        | {"population": 9000, "models": {"m": {"predictions": "score", "price": {"per_case": 0.3, "fixed": 50}}}},
        30,
    ),
    "late labels": ({"test": late(rows(400))}, MONEY | {"budget": {"actions": 40}}, 20),
    "other kinds": (
        {"train": rows(200, 2), "test": rows(400)},
        MONEY
        | {
            "prevalence": 0.1,
            "models": {
                "m": {"predictions": "safe", "direction": "lower"},
                "n": {"predictions": "odds", "kind": "logit"},
                "o": {"predictions": "flag"},
            },
        },
        40,
    ),
}


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize("case", SMALL)
@pytest.mark.long
def test_the_panel_equals_python_for_the_yaml_that_it_shows(tab, case):
    sets, keys, budget = SMALL[case]
    keys = {"models": BOTH} | keys
    show(tab, audit(sets, **keys))
    enter(tab, {"model": 0})
    for change in (
        {},
        {"costs.fp": 17.5, "costs.fn": 3},
        {"budget": budget},
        {"threshold": 0.35},
        {"budget": ""},
        {"costs.fp": 0},
    ):
        enter(tab, change)
        (board, cells), again = shown(tab), with_the_panels_yaml(tab, sets, keys)
        bound = float(tab.get_attribute('[data-out="bound"]', "data-value"))
        assert bool(bound) == (case == "by row" and bool(change))
        for name, (gain, profit, share) in board.items():
            expected = [again(again.results.budgeted(each), name) for each in ("gain", "profit")]
            assert [gain, profit] == pytest.approx(expected, rel=1e-9, abs=bound + 1e-9), (name, change)
            assert share == pytest.approx(again(again.results.budgeted("share"), name)), (name, change)
        assert cells == pytest.approx([again(again.results.budgeted(cell)) for cell in CELLS], abs=1e-9)
        leader = tab.locator('[data-out="board"] .chosen').evaluate_all("rows => rows.map(row => row.dataset.model)")
        best = again.results.budgeted("gain")
        if not change:
            assert leader == [again.verdict.model]
        elif leader:
            assert again(best, leader[0]) == pytest.approx(max(again(best, name) for name in board))
    assert not tab.errors


BY_ROW = {"costs": {"fp": 9, "fn": "amount"}}


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize("money", [MONEY, BY_ROW, BY_ROW | {"threshold": "tuned"}])
@pytest.mark.long
def test_thinned_rankings_stay_within_the_stated_bound(tab, money):
    sets = {"dev": rows(20_000, 1), "test": rows(20_000)}
    keys = money | {"models": BOTH | {"twin": BOTH["m"]}, "budget": {"share": 0.083}}
    show(tab, got := audit(sets, **keys))
    assert shown(tab)[0]["m"][0] == got("gain_within_budget")
    for change in ({"costs.fp": 23}, {"budget": 14.77}, {"budget": "", "costs.fp": 7}):
        enter(tab, change)
        again = with_the_panels_yaml(tab, sets, keys)
        bound = float(tab.get_attribute('[data-out="bound"]', "data-value"))
        gain = again(again.results.budgeted("gain"))
        assert abs(shown(tab)[0]["m"][0] - gain) <= bound < gain / 2
        assert "off by up to" in tab.inner_text('[data-out="bound"]')
        assert "closer than this panel can tell" in tab.inner_text('[data-out="sentence"]')
        assert tab.locator('[data-out="board"] .chosen').count() == 0


CAMPAIGN = MONEY | {"budget": {"total": 4000, "per_action": 5}, "population": 10_000}


@pytest.mark.usefixtures("no_charts")
def test_what_cannot_be_read_is_marked_and_shows_no_figures(tab):
    show(tab, audit(rows(300), **CAMPAIGN))
    faults = {
        "costs.fp": ["1,5", "0,5", "", "1e308", "1.2.3"],
        "budget": ["4e", "-5"],
        "threshold": ["5"],
        "price": ["0"],
    }
    for name, texts in faults.items():
        for text in texts:
            enter(tab, {name: text})
            assert tab.get_attribute(f'[name="{name}"]', "aria-invalid") == "true", (name, text)
            assert not tab.is_visible('[data-out="results"]')
            assert "type a number" in tab.inner_text('[data-out="sentence"]')
        tab.click("#what_if button")
        tab.get_by_text("# Nothing is changed.").wait_for()
    enter(tab, {"budget": "12,500.5"})
    assert tab.inner_text('[data-out="yaml"]') == "budget: {total: 12500.5, per_action: 5}"
    assert not tab.errors


@pytest.mark.usefixtures("no_charts")
def test_numbers_are_read_in_the_reports_locale(tab):
    show(tab, audit(rows(300), costs={"fp": 1.25, "fn": 4}, report={"locale": "de_DE"}))
    assert tab.input_value('[name="costs.fp"]') == "1,25"
    enter(tab, {"costs.fp": "1,5", "costs.fn": "1.200"})
    assert "costs: {fp: 1.5, fn: 1200}" in tab.inner_text('[data-out="yaml"]')
    enter(tab, {"costs.fp": "1.5"})
    assert not tab.is_visible('[data-out="results"]')


@pytest.mark.usefixtures("no_charts")
def test_fields_and_figures_agree_after_going_back(tab):
    show(tab, audit(rows(300), **CAMPAIGN))
    enter(tab, {"benefits.tp": 80})
    tab.goto("about:blank")
    tab.go_back()
    tab.wait_for_timeout(100)
    is_changed = tab.input_value('[name="benefits.tp"]') == "80"
    assert ("tp: 80" in tab.inner_text('[data-out="yaml"]')) == is_changed


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize("change", [{"costs.tp": 20, "costs.fp": 20}, {"price": 20}])
def test_a_dearer_action_buys_fewer_of_them(tab, change):
    dearer = {"costs": {"tp": 20, "fp": 20}, "budget": {"total": 4000, "per_action": 20}}
    show(tab, got := audit(rows(900), scenarios={"dear": dearer}, **CAMPAIGN))
    enter(tab, change)
    gain, _, share = shown(tab)[0]["m"]
    assert (gain, share) == pytest.approx((got("gain_within_budget", variant="dear"), 0.02))
    assert "per_action: 20" in tab.inner_text('[data-out="yaml"]')


@pytest.mark.usefixtures("no_charts")
def test_all_the_yaml_on_offer_runs(tab):
    sets = {"train": rows(300, 1), "test": rows(300)}
    keys = CAMPAIGN | {"models": BOTH, "features": ["odds"], "gates": [{"metric": "recall_within_budget", "min": 0}]}
    show(tab, audit(sets, **keys))
    enter(tab, {"model": 0, "threshold": "1e-7", "budget": ""})
    assert with_the_panels_yaml(tab, sets, keys)("threshold") == 1e-7
    enter(tab, {"model": 2})
    assert tab.inner_text('[data-out="name"]') == "Plain logistic regression"
    assert tab.is_disabled('[name="threshold"]')


def test_on_a_phone_all_can_be_seen(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    show(tab, Audit(reportgen.run(ROOT / "examples/hpc/audit.yaml")))
    assert tab.is_visible(".download")
    scrolling = tab.locator(":is(.table, figure)[tabindex]").count()
    assert 0 < scrolling == tab.locator(".scroll-hint:visible").count()
    widths = tab.locator(".table :is(.long-name, .breaks)").evaluate_all("all => all.map(each => each.offsetWidth)")
    assert min(widths) > 120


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
    verdict, before, chart = tab.inner_html("#summary"), shown(tab), tab.inner_html('[data-out="chart"]')
    assert tab.inner_text('[data-out="sentence"]') == f"As audited: {full.verdict.headline}"
    tab.focus('[name="benefits.tn"]')
    for key in ("Tab", *["PageUp"] * 4):
        tab.keyboard.press(key)
    assert "Model Broad would lead" in tab.inner_text('[data-out="sentence"]')
    assert tab.inner_text('[data-out="yaml"]') == "budget: {total: 240000, per_action: 5}"
    assert tab.inner_html('[data-out="chart"]') != chart
    for key in ("Tab", "Tab", "Tab", "Tab", "End"):
        tab.keyboard.press(key)
    assert '"broad": {threshold: ' in tab.inner_text('[data-out="yaml"]')
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    tab.get_by_text("# Nothing is changed.").wait_for()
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
    assert without.locator("#what_if input:visible").count() == 0


@pytest.mark.parametrize("rule", [{"require": {"recall": 0.9}}, {"review": {"cost": 2, "error_rate": 0.05}}])
def test_under_a_requirement_or_review_the_panel_reprices_the_audited_decisions(tab, rule):
    got = audit({"dev": rows(500, 1), "test": rows(400)}, costs={"fp": 10, "fn": 30}, models=BOTH, **rule)
    show(tab, got)
    assert "are held fixed" in tab.inner_text("#what_if")
    assert not tab.is_visible('#what_if [name="threshold"]')
    enter(tab, {"costs.fn": 80})
    board, _ = shown(tab)
    for model in BOTH:
        assert board[model][0] == pytest.approx(got("gain", model) + 50 * got("tp", model))
    assert ("Do nothing misses the requirement" in " ".join(tab.inner_text("#what_if").split())) == ("require" in rule)
    assert tab.errors == []
