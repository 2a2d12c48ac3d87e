"""Odd names, many models, and specs that ask for what cannot be had."""

import base64
import logging
import re
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, Page, audit, refusal, scored
from ruamel.yaml import YAML

import reportgen
from reportgen.gate_rules import why_never_measured
from reportgen.sections import slices
from reportgen.spec.schema import Spec
from reportgen.vocabulary import VOCABULARY

JAVASCRIPT_KEYS = ["constructor", "__proto__", "toString"]
CONTROLLED = ["north\veast", "north\x01east", "south\uffff", "two\nlines", "two\u2028paragraphs"]


def chart_words(page, title):
    """The labels that are drawn in the chart of this title."""
    chart = page.html.partition(f"<title>{title}")[2].partition("</svg>")[0]
    return Page(chart.partition("</desc>")[2]).text


def test_any_name_of_a_model_or_a_slice_is_drawn_and_explored(tab):
    frame = scored(400, prevalence=0.4).assign(region=CONTROLLED * 80)
    # Slices are drawn when one is weak.
    frame.loc[frame.region == CONTROLLED[0], "score"] = 1 - frame.score
    models = {name: {"predictions": "score"} for name in [*JAVASCRIPT_KEYS, "a\vb"]}
    sections = {"sections": ["comparison", "slices", "what_if"]}
    got = audit(frame, models=models, slices=["region"], title="Odd\x1b", report=sections, **PAYOFFS)
    page = Page((got.report.save("reports", ["html"]) / "report.html").read_text("utf-8"))
    assert not set(page.html) & set("\v\x01\x1b\uffff\u2060")
    for name in {*JAVASCRIPT_KEYS, r"a\x0bb"} - {got.verdict.model}:
        assert name in chart_words(page, "Paired differences")
    for name in (r"north\x0beast", r"north\x01east", r"south\uffff"):
        assert name in chart_words(page, "The weakest slices")
    tab.goto(Path("reports/audit/report.html").resolve().as_uri())
    tab.get_by_label("Threshold of").select_option(index=1)
    offered = YAML(typ="safe").load(tab.text_content("#what_if pre"))["models"]
    assert list(offered) == list(models)
    assert offered[got.results.panel.pinnable]["threshold"] > 0
    assert not tab.errors


def test_any_name_of_a_class_is_drawn():
    names = [*JAVASCRIPT_KEYS, "a\vb"]
    frame = pd.DataFrame(np.random.default_rng(0).dirichlet([1] * 4, 40), columns=list("abcd")).assign(label=names * 10)
    models = {"m": {"predictions": dict(zip(names, "abcd", strict=True))}}
    page = audit(frame, task="multiclass", models=models, report={"sections": ["classes"]}).page
    for name in [*JAVASCRIPT_KEYS, r"a\x0bb"]:
        assert chart_words(page, "Confusion matrix").count(name) == 2


def test_a_page_shows_only_the_leading_models_and_lists_the_rest(no_charts, monkeypatch):
    monkeypatch.setattr("reportgen.render.frame.MOST_MODELS", 3)
    monkeypatch.setattr("reportgen.render.exports.LARGEST_PAGE", 0)
    monkeypatch.setattr("reportgen.render.exports.SMALL_DOWNLOAD", 0)
    frame = scored(200, prevalence=0.4)
    noise = np.random.default_rng(0).random(200)
    columns = {f"model_{n}": frame.score * (1 - n / 12) + noise * n / 12 for n in range(12)}
    got = audit(frame.assign(**columns), models={name: {"predictions": name} for name in columns}, champion="model_11")
    sections, _, appendix = got.page.html.partition('<section id="appendix">')
    ranking = sections.partition('<section id="ranking">')[2].partition("</section>")[0]
    leading = [name for name in got.verdict.leaderboard if name in columns][:3]
    shown = {name for name in columns if f"<bdi>{name}</bdi>" in ranking}
    assert {*leading, "model_11"} <= shown <= {*leading, *got.results.front_runners}
    assert len(shown) < 12
    assert all(f"<bdi>{name}</bdi>" in appendix for name in columns)
    assert f"show the leading {len(shown)} and the baselines" in got.page.text
    assert "metrics.csv is too large for this page" in got.page.text


def test_where_slices_make_the_table_too_large_the_page_offers_the_other_rows(no_charts, monkeypatch):
    monkeypatch.setattr("reportgen.render.exports.LARGEST_PAGE", 0)
    monkeypatch.setattr("reportgen.render.exports.SMALL_DOWNLOAD", 20_000)
    got = audit(scored(2000).assign(shop=[f"shop {n % 40}" for n in range(2000)]), slices=["shop"])
    assert "Download metrics.csv.gz, without slices" in got.page.text
    packed = base64.b64decode(re.search(r'application/gzip;base64,([^"]+)', got.page.html)[1])
    offered = pd.read_csv(BytesIO(packed), compression="gzip")
    assert list(offered.metric) == list(got.report.metrics.query("slice == ''").metric)


def test_slow_slices_report_their_progress(monkeypatch, caplog):
    monkeypatch.setattr(slices, "SECONDS_BETWEEN_PROGRESS", 0)
    with caplog.at_level(logging.INFO, "reportgen"):
        audit(scored(40).assign(region=["a", "b"] * 20), slices=["region"])
    assert caplog.messages[-2:] == ["  Slices: 1 of 2", "  Slices: 2 of 2"]


def test_every_core_can_be_asked_for_on_a_long_table(monkeypatch):
    monkeypatch.setattr("reportgen.data.sample.SAMPLE_ROWS", 10)
    monkeypatch.setattr("reportgen.data.partitions.BATCH_ROWS", 10)
    spec = {"target": "label", "models": {"m": {"predictions": "score"}}}
    every_core, one = (reportgen.run(spec, datasets={"test": scored(50)}, jobs=jobs) for jobs in (-1, 1))
    pd.testing.assert_frame_equal(every_core.metrics, one.metrics)


def test_an_own_metric_keeps_a_name_that_ends_as_a_budgeted_one_does():
    got = audit(
        EIGHT_ROWS,
        metrics={"error_at_budget": {"function": "numpy.dot"}},
        decide_by="error_at_budget",
        budget={"share": 0.5},
        scenarios={"unlimited": {"budget": None}},
        gates=[{"metric": "error_at_budget", "min": 0}],
        **PAYOFFS,
    )
    assert {each.metric for each in got.results.scenarios} == {"error_at_budget"}
    assert got.gates[0].startswith("passed")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"gates": {"metric": "rmse", "max": 1}}, "rmse is not measured in a binary task"),
        ({"gates": {"metric": "roc_auc", "min": 0.5}, "task": "regression"}, "not measured in a regression task"),
        ({"gates": {"metric": "profit", "min": 0}, "task": "regression"}, "profit needs costs"),
        ({"gates": {"metric": "budget_share", "min": 0}}, "budget_share needs a budget"),
        ({"gates": {"metric": "recall_gap", "max": 0.1}}, "recall_gap needs slices"),
        ({"gates": {"metric": "importance", "min": 0}}, "add `analyses: [model_shape]`"),
        ({"scenarios": {f"s{n}": {"costs": {"fn": n}} for n in range(13)}}, "at most 12 are allowed, and there are 13"),
        ({"slices": [f"c{n}" for n in range(51)]}, "at most 50 are allowed, and there are 51"),
        ({"costs": {"fn": [500, 5000]}}, "costs.fn: an amount cannot be a list"),
    ],
)
def test_the_refusal_names_the_limit_the_form_or_what_is_lacking(keys, said):
    assert said in refusal(EIGHT_ROWS, **keys)


@pytest.mark.parametrize(
    ("task", "predictions", "costs"),
    [
        ("binary", "score", {"fp": 1, "fn": 3}),
        ("multiclass", {"0": "rest", "1": "score"}, [{"actual": "1", "cost": 3}]),
        ("regression", "score", {"over": 1, "under": 3}),
    ],
)
@pytest.mark.parametrize("priced", [True, False])
def test_a_gate_may_name_any_metric_that_a_report_has(task, predictions, costs, priced):
    frame = scored(120, prevalence=0.4).assign(rest=lambda frame: 1 - frame.score, region=["a", "b"] * 60)
    keys = {"task": task, "models": {"m": {"predictions": predictions}}, "slices": ["region"]}
    keys |= {"costs": costs} if priced else {}
    got = audit({"train": frame[:40], "dev": frame[40:80], "test": frame[80:]}, **keys)
    spec = Spec.model_validate(keys | {"target": "label"}, context=VOCABULARY)
    assert not {row.metric for row in got.results.metrics if why_never_measured(spec, row.metric)}


def test_a_budget_that_buys_no_action_is_named_as_the_cause():
    got = audit(EIGHT_ROWS, costs={"tp": 5, "fp": 5, "fn": 50}, currency="USD", budget={"total": 3, "per_action": 5})
    assert got.finding("empty_budget").startswith("The budget's total of $3 buys no action at $5 each.")
    assert got.line("The catch").startswith("The budget buys no action")
    assert got.results.next_steps[0].startswith("Raise the budget")
    assert not got.finding("beaten_by_baseline")


@pytest.mark.long
def test_a_hundred_models_fit_in_a_megabyte():
    frame = scored(400)
    noise = np.random.default_rng(0).normal(size=(100, 400))
    scores = {f"m{number}": frame.score + each * (number + 1) / 100 for number, each in enumerate(noise)}
    models = {name: {"predictions": name} for name in scores}
    got = audit({"label": frame.label, **scores}, models=models, costs={"fp": 1, "fn": 5})
    assert len(got.page.html.encode()) < 1_000_000
    assert all(name in got.page.text for name in models)
