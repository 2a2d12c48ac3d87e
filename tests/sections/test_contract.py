"""What every section must do, whatever its question."""

import datetime
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import altair as alt
import numpy as np
import pandas as pd
import pytest
from helpers import BLANK_CHART, ROOT, Audit, Page, cli, write
from scipy.special import expit, softmax
from sparing import rough_bands

import reportgen
from reportgen import runner
from reportgen.catalogue import CATALOGUE
from reportgen.concluding import conclude
from reportgen.gathering import gather_evidence, with_refits
from reportgen.models.workers import Workers
from reportgen.render.page import Pages
from reportgen.results.judged import PastRun
from reportgen.results.store import dump_results, load_results
from reportgen.sections.learning_curve import REPEATS
from reportgen.sections.registry import SECTIONS, sections_of
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

ANALYSES = [section.key for section in SECTIONS if section.is_analysis]
DATE = datetime.date(2026, 3, 1)
KEYS = {
    "binary": {
        "target": "label",
        "costs": {"fp": 1, "fn": 4},
        "budget": {"total": 20, "per_action": 1},
        "scenarios": {"dear": {"costs": {"fp": 3}}},
        "time": "day",
        "label_delay": "5d",
        "fairness": {"attributes": {"region": "north"}, "favourable": "leave"},
        "models": {"raw": {"predictions": "x"}},
    },
    "multiclass": {
        "target": "kind",
        "costs": [{"cost": {"between": [0.5, 1.5]}}],
        "scenarios": {"dear": {"costs": [{"cost": 2}]}},
    },
    "regression": {"target": "size", "costs": {"over": 1, "under": 3}, "scenarios": {"dear": {"costs": {"over": 3}}}},
}
# Review goes with no budget, so these sections need an audit of their own.
RULED = KEYS["binary"] | {
    "budget": None,
    "require": {"recall": 0.6},
    "review": {"cost": 0.2, "capacity": {"share": 0.1}},
}
ROUTED = RULED | {
    "require": None,
    "models": {"raw": {"predictions": "x"}, "both": {"cascade": ["raw", "tree"]}},
    "champion": "both",
}
FORECAST = KEYS["regression"] | {
    "time": "step",
    "series": "region",
    "horizon": 1,
    "models": {"told": {"predictions": "x", "quantiles": {0.2: "z", 0.8: "x"}}},
}
VERSIONED = KEYS["binary"] | {"models": {"raw": {"predictions": "x", "version": "build"}}}
RULES = {"versioned": VERSIONED, "ruled": RULED, "routed": ROUTED, "forecast": FORECAST}
RULES_OF_SECTIONS = {"requirement": "ruled", "review": "ruled", "routing": "routed"}
RULES_OF_SECTIONS |= {"forecasts": "forecast", "quantiles": "forecast", "versions": "versioned"}
every_section = pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.name)


def table(rows=300, shift=0.0):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, rows)) + shift
    chances = softmax(np.column_stack([x, z, -x]), axis=1)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "region": rng.choice(["north", "south"], rows),
            "day": pd.Timestamp(DATE) - pd.to_timedelta(np.arange(rows) % 30, "D"),
            "set": rng.choice(["train", "dev", "test"], rows),
            "label": (rng.random(rows) < expit(2 * x)) * 1,
            "kind": (chances.cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1),
            "size": 3 * x + z * z + rng.normal(size=rows),
        }
    ).assign(step=lambda frame: frame.groupby("region").cumcount(), build=np.where(z > 0, "b2", "b1"))


def rich_for(section):
    return rich(section.tasks[0], RULES_OF_SECTIONS.get(section.key))


def loaded(task, **keys):
    return load_spec({"task": task} | keys, Supplied(frozenset({"all"})), DATE)


def rich(task, rules=None):
    return _rich(task, rules)


# The contract reads no estimate's size, so a few refits of each kind will do.
@cache
@rough_bands()
@patch.dict(REPEATS, dict.fromkeys(REPEATS, 2))
@patch("reportgen.sections.bias_variance.PAIRS", 3)
@patch("reportgen.sections.feature_selection.STABILITY_HALVES", 2)
def _rich(task, rules):
    """An audit that gives every section of its task something to say, and what each stage was given on the way."""
    tree = f"sklearn.tree.DecisionTree{'Regressor' if task == 'regression' else 'Classifier'}"
    trees = {f"depth {depth}": {"estimator": tree, "params": {"max_depth": depth}} for depth in (2, 3)}
    keys = RULES.get(rules, KEYS[task]) | {
        "features": ["x", "z"],
        "slices": ["region"],
        "gates": [{"metric": "rows", "min": 1000}],
        "datasets": {"all": {"split": {"column": "set"}}},
    }
    # One task has a family of models, which is drawn differently.
    keys["models"] = keys.get("models", {}) | (trees if task == "regression" else {"tree": trees["depth 3"]})
    earlier = runner.audit(loaded(task, **keys), {"all": table(shift=1)}, {}, Workers(1))._results
    history = [PastRun(earlier.date, lambda: earlier)]
    given = {}

    def noting(stage):
        return lambda *arguments: given.setdefault(stage, arguments) and stage(*arguments)

    with pytest.MonkeyPatch.context() as patches:
        for stage in (gather_evidence, with_refits, conclude):
            patches.setattr(runner, stage.__name__, noting(stage))
        report = runner.audit(loaded(task, analyses=ANALYSES, **keys), {"all": table()}, {}, Workers(1), history)
    return report._results, given


@cache
def poor(task):
    """Decisions alone, with no costs, budget, features or training rows."""
    target = KEYS[task]["target"]
    frame = table(60).assign(answer=lambda rows: np.roll(rows[target], 1))
    spec = {"task": task, "target": target, "models": {"m": {"predictions": "answer"}}, "analyses": ANALYSES}
    return reportgen.run(spec, datasets={"test": frame}, jobs=1)._results


def page_of(results, sections=None):
    pages = Pages(results, lambda: "", sections or sections_of(results.setting.task, results.setting.analyses))
    return pages.html(), pages.failures


@cache
def whole_page(task, rules=None):
    return page_of(rich(task, rules)[0])


def page_one(html):
    before, found, _ = html.partition('id="end-of-summary"')
    assert found
    return Page(before).text


@cache
def with_own_records(task, rules):
    """The task's own measures run before any section's, so what they yield is kept for every test."""
    study, parts, _ = rich(task, rules)[1][gather_evidence]
    records = [record for measure in parts.measures for record in measure(study)]
    return replace(parts, measures=(lambda _: records,))


def broken(*_):
    raise ZeroDivisionError("on purpose")


def with_broken(section, steps, among):
    return [replace(each, **dict.fromkeys(steps, broken)) if each is section else each for each in among]


@every_section
def test_it_has_its_template(section):
    assert (ROOT / "templates" / "sections" / f"{section.name}.html").exists() == (section.place != "nowhere")


@every_section
def test_it_answers_when_it_has_what_it_needs(section):
    results, _ = rich_for(section)
    assert results.status != "broken"
    assert (section.key in results.answers) == (section.place == "body")


@every_section
def test_without_its_inputs_it_says_why_or_was_not_asked_for(section):
    for task in section.tasks:
        results = poor(task)
        reasons = [each.reason for each in results.skipped if each.section == section.key and not each.model]
        assert results.status != "broken"
        assert all(reason.endswith(".") for reason in reasons)
        was_asked = section.place == "body" and section.needs_labels and section.applies(results.setting)
        assert not was_asked or bool(reasons) != (section.key in results.answers)


@pytest.mark.parametrize("task", KEYS)
def test_every_section_survives_json(task, unbuilt_charts):
    results, _ = rich(task)
    Path("results.json").write_bytes(dump_results(results))
    again = load_results(Path("results.json"), CATALOGUE)
    assert dump_results(again) == dump_results(results)
    assert page_of(again) == (whole_page(task)[0], [])


@pytest.mark.parametrize(("task", "rules"), [*((task, None) for task in KEYS), ("regression", "forecast")])
def test_what_is_measured_is_what_is_defined(task, rules):
    results, _ = rich(task, rules)
    assert {curve.kind for curve in results.curves} <= CATALOGUE.curves
    for row in results.metrics:
        definition = CATALOGUE.metrics[row.metric]
        assert task in definition.tasks, row.metric
        assert definition.paired or not row.versus, row.metric
        assert bool(definition.variant) == bool(row.variant and row.basis == "measured"), row.metric


def test_every_chart_is_drawn_and_is_valid_vega_lite(monkeypatch):
    specs = []
    monkeypatch.setattr(
        "reportgen.render.charts.renderer.to_svg", lambda spec, _: specs.append(spec) or (lambda: BLANK_CHART)
    )
    titles = set()
    for task, rules in [*((task, None) for task in KEYS), ("binary", "routed"), ("regression", "forecast")]:
        results = rich(task, rules)[0]
        # Tables of spends and of other amounts take the place of the budget's chart and the cost curves.
        answers = {key: each for key, each in results.answers.items() if key != "spend"}
        weak = tuple(each.model_copy(update={"clear": True}) for each in results.weaknesses)
        changes = {"weaknesses": weak, "answers": answers, "sensitivities": ()}
        html, failures = page_of(results.model_copy(update=changes))
        assert not failures
        titles |= {title for section in SECTIONS for _, title in section.charts.values() if f"<title>{title}<" in html}
    assert titles == {chart.title for section in SECTIONS for chart in section.charts.values()}
    for spec in specs:
        alt.LayerChart.validate(spec)


@pytest.mark.parametrize(
    "section", [each for each in SECTIONS if each.measure or each.refit], ids=lambda each: each.name
)
def test_a_failure_in_measuring_costs_only_that_section(section, unbuilt_charts):
    whole, given = rich_for(section)
    study, _, sections = given[gather_evidence]
    measured, refits, _ = given[with_refits]
    # Refitting is slow, so the other analyses are left out.
    sections = [each for each in sections if each is section or not each.is_analysis]
    if section.measure:
        sections = with_broken(section, ["measure"], sections)
        task = with_own_records(section.tasks[0], RULES_OF_SECTIONS.get(section.key))
        evidence = with_refits(gather_evidence(study, task, sections), refits, sections)
    else:
        sections = with_broken(section, ["refit"], sections)
        evidence = with_refits(measured, refits, sections)
    results = conclude(evidence, sections, *given[conclude][2:])
    assert_lost_alone(section, results, whole, sections)


@every_section
def test_a_failure_in_wording_costs_only_that_section(section, unbuilt_charts):
    whole, given = rich_for(section)
    evidence, sections, wording, context = given[conclude]
    sections = with_broken(section, ["answer"], sections)
    assert_lost_alone(section, conclude(evidence, sections, wording, context), whole, sections)


def assert_lost_alone(section, results, whole, sections):
    errors = [finding.text for finding in results.findings if finding.level == "error"]
    assert errors == [f"The {section.key} section is missing. It failed: ZeroDivisionError: on purpose"]
    # Only the learning curve can say whether more data helps.
    has_curve = any(each.key == "learning_curve" for each in sections)
    expected = whole.verdict if has_curve else whole.verdict.model_copy(update={"more_data": "unknown"})
    assert results.verdict.model_copy(update={"lines": whole.verdict.lines}) == expected
    # The catch quotes what a requirement costs, a gap between groups, the width of a band, or other costs.
    changed = {each.label for each in set(results.verdict.lines) ^ set(whole.verdict.lines)}
    assert changed <= ({"The catch"} if section.key in ("requirement", "fairness", "bands", "costs") else set())
    assert set(results.answers) == {each.key for each in sections if each.key in whole.answers} - {section.key}
    html, failures = page_of(results, sections)
    assert (errors[0] in page_one(html), failures) == (True, [])


@pytest.mark.parametrize("section", [each for each in SECTIONS if each.place != "nowhere"], ids=lambda each: each.name)
def test_a_failure_in_drawing_costs_only_that_section(section, unbuilt_charts):
    results, given = rich_for(section)
    html, failures = page_of(results, with_broken(section, ["view"], given[conclude][1]))
    assert failures == [f"the {section.key} section could not be drawn: ZeroDivisionError: on purpose"]
    whole = whole_page(section.tasks[0], RULES_OF_SECTIONS.get(section.key))
    own = "summary" if section.place == "page_one" else section.key
    others = [part for part in whole[0].split("<section ")[1:] if not part.startswith(f'id="{own}"')]
    kept = [
        part.partition("</section>")[0] for part in others if not part.startswith(('id="glossary"', 'id="appendix"'))
    ]
    assert all(part in html for part in kept)
    assert results.verdict.headline in page_one(html)


def test_an_unknown_metric_or_curve_raises():
    got = Audit(reportgen.Report(poor("binary")))
    for look_up in (got.results.get, got.results.every, got.results.drawn):
        with pytest.raises(LookupError, match="roc_acu"):
            look_up("roc_acu")


@pytest.mark.parametrize("step", ["measure", "answer", "view"])
def test_a_failed_section_exits_with_3_and_leaves_a_report(step, monkeypatch, no_charts):
    (checks,) = [each for each in SECTIONS if each.key == "checks"]
    monkeypatch.setattr("reportgen.sections.registry.SECTIONS", with_broken(checks, [step], SECTIONS))
    assert cli("run", write(), "--format", "html").exit_code == 3
    assert "ZeroDivisionError: on purpose" in Path("reports/audit/report.html").read_text("utf-8")
