"""Whatever the spec, every part of the report names the same model and the same figures."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from helpers import audit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from reportgen.numerals import percent, rough
from reportgen.render.charts.bars import profit_curves
from reportgen.results.figures import Figures
from reportgen.verdict.decision import Decision

NAMES = ("alpha", "beta", "gamma")
LABELS = {"alpha": "Alpha (trees)", "beta": "beta", "gamma": "gamma"}
MONEY = {
    "binary": [
        {},
        {"costs": {"fp": 1, "fn": 4}},
        {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 30}},
        {"costs": {"fp": 9, "fn": "amount"}},
        {"costs": {"fp": 30, "fn": 1}},
    ],
    "multiclass": [{}, {"costs": [{"cost": 1}, {"actual": "2", "cost": 6}]}],
    "regression": [{}, {"costs": {"over": 1, "under": 4}}],
}
GATES = {
    "binary": [{"metric": "false_positive_rate", "max": 0.1}, {"metric": "roc_auc", "min": 0.76}],
    "multiclass": [{"metric": "accuracy", "min": 0.55}],
    "regression": [{"metric": "mae", "max": 1.3}],
}
BUDGETS = [None, {"share": 0.1}, {"share": 0.6}, {"actions": 3, "per": "day"}]


def table(task, rows, noises, seed):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, 3))
    frame = pd.DataFrame({"x": signal[:, 0] + rng.normal(size=rows), "w": rng.uniform(0.5, 2, rows)})
    frame["amount"] = rng.lognormal(3, 1, rows)
    frame["day"] = rng.choice(pd.date_range("2026-01-01", periods=10), rows)
    frame["label"] = {
        "binary": (rng.random(rows) < expit(2 * signal[:, 0] - 1.5)) * 1,
        "multiclass": (softmax(2 * signal, axis=1).cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1),
        "regression": 3 * signal[:, 0] + rng.normal(size=rows),
    }[task]
    for name, noise in zip(NAMES, noises, strict=False):
        seen = signal + noise * rng.normal(size=(rows, 3))
        frame[name] = expit(2 * seen[:, 0] - 1.5) if task == "binary" else 3 * seen[:, 0]
        frame[[f"{name}{k}" for k in range(3)]] = softmax(seen, axis=1)
    return frame


@st.composite
def audits(draw, task):
    noises = draw(st.lists(st.sampled_from([0.3, 0.4, 1, 6]), min_size=1, max_size=3))
    seed = draw(st.integers(0, 1000))
    sets = {"test": table(task, draw(st.sampled_from([150, 900])), noises, seed)}
    if draw(st.booleans()):
        # On dev the models may have traded places.
        sets["dev"] = table(task, 400, draw(st.permutations(noises)), seed + 1)
    if draw(st.booleans()):
        sets["train"] = table(task, 200, noises, seed + 2)
    models = {}
    for name in NAMES[: len(noises)]:
        columns = {str(k): f"{name}{k}" for k in range(3)} if task == "multiclass" else name
        models[name] = {"predictions": columns, "label": LABELS[name]}
    keys = {"task": task, "models": models, "features": ["x"]} | draw(st.sampled_from(MONEY[task]))
    keys["gates"] = draw(st.lists(st.sampled_from(GATES[task]), max_size=1))
    keys["champion"] = draw(st.sampled_from([None, *models]))
    if "costs" in keys:
        keys["currency"] = "USD"
        models["alpha"]["price"] = draw(st.sampled_from([None, None, {"per_case": 0.05, "fixed": 10}]))
    if task == "binary" and keys["champion"] and draw(st.booleans()):
        models[keys["champion"]]["threshold"] = 0.6
    keys["weight"] = draw(st.sampled_from([None, "w"]))
    keys["population"] = draw(st.sampled_from([None, 50_000]))
    if task == "binary":
        keys["budget"] = draw(st.sampled_from(BUDGETS))
        keys["time"] = "day" if keys["budget"] == BUDGETS[-1] else None
        keys["threshold"] = draw(st.sampled_from(["auto", "auto", 0.3]))
    return sets, {key: value for key, value in keys.items() if value is not None}


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def number_in(text):
    return float(re.search(r"[\d,.]+", text)[0].replace(",", ""))


def check_the_choice(got, html):
    results = got.results
    verdict = got.verdict
    setting = results.setting
    model = verdict.model
    named = [name for name in results.rankers if setting.phrase(name) in verdict.headline]
    assert named == ([model] if results.model(model).ranks else [])
    for step in (each for each in results.next_steps if each.startswith("Set ")):
        assert [name for name in results.rankers if setting.phrase(name) in step] == [model]
    assert verdict.headline.startswith("Keep") == (model == setting.champion)
    assert verdict.headline in got.page.text
    assert verdict.headline in got.report._tables["summary.md"].decode().replace("\\", "")
    assert json.loads(got.report._tables["results.json"])["verdict"]["model"] == model

    board = re.search(r'<table class="leaderboard">.*?<tbody>(.*?)</tbody>', html, re.DOTALL)[1]
    first, *others = re.findall(r"<tr.*?</tr>", board, re.DOTALL)
    assert first.startswith('<tr class="chosen">')
    assert not any('class="chosen"' in row for row in others)
    assert text_of(first).startswith(setting.label(verdict.option))
    assert Figures(setting).value(results.get(setting.decide_by, verdict.option)) in text_of(first)

    failed = {gate.rule.model for gate in results.gates if gate.outcome == "failed"}
    assert verdict.option not in failed or failed == set(NAMES) & set(results.rankers)
    assert (verdict.option in failed) <= ("Nothing passes" in got.said)
    if verdict.outcome == "clear":
        assert verdict.close_call is None
    said = " ".join([got.said, *results.next_steps, *(line for lines in results.answers.values() for line in lines)])
    assert not re.search(r"\w_baseline|all_negative|all_positive|alpha|(costs?|loses|saves|earns|gains) −", said)
    helps = "is likely to help" in said
    assert helps <= (verdict.more_data == "helps")


def rows_of(html, kind):
    table = re.search(rf'<table class="{kind}">.*?<tbody>(.*?)</tbody>', html, re.DOTALL)
    rows = re.findall(r"<tr.*?</tr>", table[1] if table else "", re.DOTALL)
    return [list(map(text_of, re.findall(r"<t[hd].*?</t[hd]>", row, re.DOTALL))) for row in rows]


def signed(text):
    return 0.0 if text == "–" else number_in(text) * (-1 if text.startswith("−") else 1)


def check_page_one(got, html):
    """Reads the page as it is printed."""
    setting, action = got.results.setting, got.verdict.action
    lines = dict(rows_of(html, "lines"))
    assert list(lines) == ["Worth", "How sure", "The catch", "Based on"]
    assert not re.search(r"\b(It|Its|its|dev|test)\b", " ".join(lines.values()))
    if lines["How sure"].startswith("Very likely"):
        assert re.match(r"[^:]*: by ", lines["How sure"])

    options = rows_of(html, "options")
    better = 1 if setting.has_money else setting.define(setting.decide_by).better
    (label, ours), *others = ((row[0], better * signed(row[1])) for row in options)
    assert "recommended" in label
    ahead = [name for name, value in others if value > ours]
    assert any("fails a gate" not in name for name in ahead) <= ("ahead in the table" in lines["How sure"])
    assert any("fails a gate" in name for name in ahead) <= ("but fails a gate" in lines["The catch"])
    assert not (ahead and "Every other option is clearly behind." in lines["How sure"])
    if action in ("adjust", "switch"):
        assert not any(name.endswith(" today") for name in ahead)
    if setting.has_money and ours:
        assert lines["Worth"].startswith(f"{options[0][1][1:]} {'more' if ours > 0 else 'less'} than")
        assert set(re.findall(r"\$[\d,.]*\d", options[0][2])) <= set(re.findall(r"\$[\d,.]*\d", lines["How sure"]))
    if parts := re.search(r"would give (\S+) of that, and .* adds (\S+)\.$", lines["Worth"]):
        assert sum(map(number_in, parts.groups())) == pytest.approx(ours)

    if counts := [[signed(cell) for cell in row[1:]] for row in rows_of(html, "counts")]:
        acted, caught, false_alarms, missed = np.array(counts)
        assert acted == pytest.approx(caught + false_alarms)
        assert caught[2] == pytest.approx(-missed[2])
        assert [now - before for before, now, _ in counts] == pytest.approx([change for *_, change in counts])


def check_the_figures(got, html):
    results = got.results
    verdict = got.verdict
    decision = Decision(results, verdict.option)
    figures = Figures(results.setting)
    if (panel := results.panel) and verdict.option in panel.options:
        row, gain = panel.cells[0][0][panel.options.index(verdict.option)]
        assert gain == figures.money(rough(rough(round(decision.gain.number, 9), 12), 3))
        assert panel.rows[row][0] == percent(rough(decision.share, 12))
    if not decision.has_operating_point:
        assert (verdict.threshold, verdict.cut) == (None, None)
        assert "The decision:" not in got.page.text
        return

    matrix = re.search(rf'<div class="decision" data-model="{re.escape(verdict.option)}">.*?</table>', html, re.DOTALL)[
        0
    ]
    assert "The decision:" in matrix
    tp, fn, fp, tn = (number_in(each) for each in re.findall(r"<strong>(.*?)</strong>", matrix))
    assert tp + fp == pytest.approx(decision.cases, abs=0.51)
    assert tp + fn + fp + tn == round(results.number("population"))
    assert tp == pytest.approx(decision.row("recall").number * (tp + fn), abs=1.01)
    if results.setting.has_money and decision.share and decision.uses_model:
        assert figures.size(decision.gain) in got.answer("worth")
    each = {cell: -got(f"cost_{cell}", "") for cell in ("tp", "fp", "fn", "tn")}
    if " each" in matrix:
        gain = tp * (each["tp"] - each["fn"]) + fp * (each["fp"] - each["tn"]) - results.price_of(verdict.option)
        assert gain == pytest.approx(decision.gain.value, abs=sum(map(abs, each.values())))
    if not decision.uses_model or decision.treats_all_alike:
        return

    assert (verdict.threshold, verdict.cut) == (decision.threshold.value, decision.cut.value)
    for cut in re.findall(r"score (\S+) and up", results.next_steps[0]):
        assert cut == (decision.threshold if verdict.cut is None or decision.splits_a_tie else decision.cut).printed
    (dot,) = results.drawn("profit_point", verdict.option)
    assert dot.y[0] == pytest.approx(decision.gain.value)
    if not (results.setting.budget and results.setting.budget.per_day):
        assert dot.x[0] == pytest.approx(decision.share)
    (on_top,) = json.loads(profit_curves(results).layer[-1].data["values"])
    assert (on_top["x"], on_top["y"]) == (dot.x[0], dot.y[0])
    (dot,) = results.drawn("roc_point", verdict.option)
    assert dot.y[0] == pytest.approx(decision.row("recall").value)


@pytest.mark.usefixtures("no_charts")
@pytest.mark.parametrize(
    ("task", "examples"),
    [("binary", 20), ("multiclass", 10), ("regression", 10), pytest.param("binary", 120, marks=pytest.mark.long)],
)
def test_no_part_of_a_report_contradicts_another(task, examples):
    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(audits(task))
    def check(case):
        sets, keys = case
        got = audit(sets, **keys)
        assert got.results.status != "broken"
        html = got.report._html
        assert not got.report._drawing_failures
        check_the_choice(got, html)
        if got.verdict.lines:
            check_page_one(got, html)
        if task == "binary":
            check_the_figures(got, html)

    check()
