"""A spec is read as it was written, and all its problems come at once."""

import datetime
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import EIGHT_ROWS, SMALL_SPEC, cli, write

from reportgen.spec.json_schema import json_schema
from reportgen.spec.load import read_spec
from reportgen.spec.rules import Supplied
from reportgen.spec.values import SectionName
from reportgen.vocabulary import VOCABULARY, load_spec

pytestmark = pytest.mark.quick


def problems(spec, data=EIGHT_ROWS):
    result = cli("check", write(spec, data))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Fix: " in result.stderr
    return result.stderr


def read(text):
    loaded = load_spec(write(SMALL_SPEC + text), Supplied())
    assert not loaded.problems
    return loaded.spec


@pytest.mark.parametrize("directive", ["", "%YAML 1.1\n---\n"])
def test_the_field_decides_how_a_value_is_read(directive):
    text = "positive: no\nfeatures: [NO, SE, 010]\nthreshold: 1e-3\nbudget: {actions: 1e4}\nname: 010\ntitle: 1.10\n"
    spec = load_spec(write(directive + SMALL_SPEC + text), Supplied()).spec
    assert (spec.positive, spec.features.include, spec.name, spec.title) == ("no", ("NO", "SE", "010"), "010", "1.10")
    assert (spec.threshold, spec.budget.actions) == (0.001, 10_000)
    assert read("population: 010\n").population == 10


def test_a_merged_key_may_be_overridden():
    spec = read("costs: &usual {fp: 4, fn: 1}\nbenefits:\n  <<: *usual\n  fp: 0\n")
    assert (spec.benefits.fp.factor, spec.benefits.fn.factor) == (0, 1)


def test_an_estimators_parameters_keep_their_yaml_types():
    params = "{C: 1e-3, n: 5, s: '5', on: true, depth: null, class_weight: {0: 1, 1: 5}, sizes: [3, 2]}"
    spec = load_spec(write(f"target: y\nmodels: {{m: {{estimator: a.B, params: {params}}}}}"), Supplied()).spec
    expected = {"C": 0.001, "n": 5, "s": "5", "on": True, "depth": None, "class_weight": {0: 1, 1: 5}, "sizes": [3, 2]}
    assert spec.models["m"].params == expected


def test_problems_of_every_kind_come_together():
    spec = """\
target: label
datasets: {test: data.csv}
models:
  m: {predictions: scor}
  all_negative: {predictions: score}
  f: {estimator: sklearn.ensemble.RandomForest}
costs:
  fp: -4
  fp: -40
treshold: 0.3
budget: {total: 100}
currency: dollars
champion: n
weight: w
"""
    message = problems(spec)
    for expected in [
        'audit.yaml:4: models.m.predictions: column "scor" is not in data.csv\n  Fix: did you mean "score"?',
        'audit.yaml:5: models.all_negative: "all_negative" is the name of a baseline',
        'audit.yaml:6: models.f.estimator: sklearn.ensemble has no estimator "RandomForest"',
        "audit.yaml:6: models.f: an estimator needs training rows",
        'audit.yaml:9: costs.fp: key "fp" repeats line 8',
        'audit.yaml:10: treshold: unknown key "treshold"\n  Fix: did you mean "threshold"?',
        "audit.yaml:11: budget: total does not set a limit",
        'audit.yaml:12: currency: "dollars" is not a currency code',
        'audit.yaml:13: champion: "n" is not one of the models',
        'audit.yaml:14: weight: column "w" is not in data.csv',
    ]:
        assert expected in message
    assert message.count("Fix:") == 10


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("budget: {total: 40,000, per_action: 5}", "without thousands separators"),
        ("population: 100,000", "without a currency sign or thousands separators"),
        ("budget: 1e4", "keys from: total, per_action, actions, share, per"),
        ("budget: {share: 8}", "less than or equal to 1"),
        ("budget: {actions: 5, per: day}", "needs each row's date"),
        ("costs: {fp: .nan}", 'column ".nan" is not in'),
        ("costs: {fp: inf}", "finite"),
        ("costs: {fp: }", "the value is empty"),
        ("costs: {fp: {colum: a}}", 'did you mean "column"?'),
        ("costs: {false_positive: 1}", "use one of: tp, fp, fn, tn"),
        ("costs: [[0, 1], [5, 0]]", "a list is not allowed here"),
        ("costs: {}", "no outcome is given"),
        ("threshold: high", "use auto, bayes, tuned or a number"),
        ("decide_by: gain_within_budget", "needs a budget"),
        ("name: ../up", "cannot name a folder"),
        ("headline: train", "not a held-out set"),
        ("task: ranking", "binary"),
        ("features: {exclude: [scor]}", 'did you mean "score"?'),
        ("title: [a", "not YAML"),
        ("\ttitle: a", "not YAML"),
        ("title: &a [*a]", "aliases"),
    ],
)
def test_one_fault_gives_one_problem_on_its_line(text, expected):
    message = problems(SMALL_SPEC + text)
    assert message.startswith("audit.yaml:4: ")
    assert expected in message
    assert message.count("Fix:") == 1


@pytest.mark.parametrize(
    ("datasets", "expected"),
    [
        ("{test: absent.csv}", "file not found: absent.csv"),
        ("{a: data.csv, b: data.csv}", "several evaluation sets (a, b)"),
        ("{train: data.csv}", "only training rows"),
        ("{all: {path: data.csv, split: {train: 0.6, test: 0.3}}}", "the shares sum to 0.9"),
        ("{all: {path: data.csv, split: {train: most, test: 0.3}}}", '"most" is not allowed'),
        ("{all: {path: data.csv, split: {dev: 0.5, test: 0.5}}, test: data.csv}", 'set "test" comes from both'),
        ("{all: {path: data.csv, split: {column: id, test: [1, 2]}}}", 'data.csv:4: column "id": "3" maps to no set'),
        ("{test: {pth: data.csv}}", 'did you mean "path"?'),
    ],
)
def test_datasets_that_do_not_add_up(datasets, expected):
    message = problems(SMALL_SPEC.replace("{test: data.csv}", datasets))
    assert expected in message
    assert message.count("Fix:") == 1


@pytest.mark.parametrize(
    ("params", "expected"), [("{max_dept: 3}", 'did you mean "max_depth"?'), ("{max_depth: -1}", "must be an int")]
)
def test_an_estimators_parameters_are_checked_before_fitting(params, expected):
    model = f"{{estimator: sklearn.tree.DecisionTreeClassifier, params: {params}}}"
    assert expected in problems(SMALL_SPEC.replace("{predictions: score}", model))


def test_a_spec_without_a_target_still_gets_its_other_problems():
    message = problems("datasets: {test: data.csv}\nseed: x\n")
    assert 'the key "target" is missing' in message
    assert "audit.yaml:2: seed" in message
    assert "holds no keys" in problems("")


def test_paths_are_relative_to_the_spec():
    Path("sub").mkdir()
    Path(write()).rename("sub/audit.yaml")
    Path("data.csv").rename("sub/data.csv")
    assert cli("check", "sub/audit.yaml").stdout == "sub/audit.yaml: ok (rows: test 8)\n".replace(
        "sub/audit.yaml", str(Path("sub/audit.yaml"))
    )


def test_a_spec_may_use_the_names_of_its_vocabulary_and_no_others():
    section = SectionName("stability", "Is it stable?", ("binary",), is_analysis=True)
    wider = replace(VOCABULARY, sections=(*VOCABULARY.sections, section), threshold_rules=("auto", "smooth"))
    path = write(SMALL_SPEC + "threshold: smooth\nanalyses: stability\nreport: {sections: [stability]}\n")

    loaded = read_spec(path, wider, Supplied(), datetime.date(2026, 1, 1))
    assert not loaded.problems
    assert (loaded.spec.threshold, loaded.spec.analyses) == ("smooth", ("stability",))
    assert {"enum": ["auto", "smooth"]} in json_schema(wider)["properties"]["threshold"]["anyOf"]
    assert [problem.place for problem in load_spec(path).problems] == ["threshold", "analyses", "report.sections.0"]


@pytest.mark.parametrize("task", VOCABULARY.tasks)
def test_a_deciding_metric_that_needs_a_budget_has_a_counterpart_that_does_not(task):
    deciding = VOCABULARY.deciding_metrics[task]
    counterparts = VOCABULARY.tasks[task].without_budget
    assert set(counterparts) == {name for name, metric in deciding.items() if metric.needs_budget}
    assert not any(deciding[name].needs_budget for name in counterparts.values())
