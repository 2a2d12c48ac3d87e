"""`init` writes a spec that runs as it stands, and `schema` accepts what a spec may say."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import EIGHT_ROWS, ROOT, SMALL_SPEC, Audit, write
from jsonschema import Draft202012Validator
from pydantic import ValidationError
from references import UNSHIPPED, unshipped
from ruamel.yaml import YAML
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.spec.document import read_document
from reportgen.spec.schema import Spec
from reportgen.vocabulary import VOCABULARY

pytestmark = pytest.mark.quick


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def started(text, *arguments):
    Path("data.csv").write_text(text, encoding="utf-8")
    result = cli("init", "data.csv", *arguments)
    assert result.exit_code == 0, result.output
    return read_document(Path("data.yaml")).content


def assert_sensible_churn_report(path):
    assert cli("init", path).exit_code == 0
    got = Audit(reportgen.run("churn.yaml"))
    setting = got.results.setting
    assert (setting.target, setting.classes, got.report.passed) == ("Churn?", ("False.", "True."), True)
    assert (len(setting.features), "Phone" in setting.features) == (19, False)
    assert got.verdict.model in ("boosting", "forest")
    assert got("roc_auc", "logistic_baseline") < got("roc_auc", got.verdict.model) < 0.97


@pytest.mark.long
@unshipped
def test_the_telecom_export_goes_through_untouched():
    assert_sensible_churn_report(UNSHIPPED / "data" / "churn.csv")


def test_its_shipped_twin_goes_through_untouched():
    frame = pd.read_csv(ROOT / "examples" / "churn" / "mlc_churn.csv", nrows=1500)
    frame.insert(3, "Phone", [f"382-{number:04}" for number in frame.index])
    frame["Churn?"] = frame.pop("churn").map({"yes": "True.", "no": "False."})
    frame.rename(columns={"international_plan": "Int'l Plan"}).to_csv("churn.csv", index=False)
    assert_sensible_churn_report("churn.csv")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (EIGHT_ROWS, {"target": "label", "positive": "1", "id": "id", "models": {"score": {"predictions": "score"}}}),
        (
            "Title,\nsold,gbm: v2 #1\nno,0.1\nyes,0.7\nno,0.3\n",
            {"models": {"gbm: v2 #1": {"predictions": "gbm: v2 #1"}}},
        ),
        ("actual,forecast\n1.5,1\n2.5,3\n4.5,4\n", {"target": "actual", "task": "regression"}),
        ("y,p_a,p_b,p_c\na,.8,.1,.1\nb,.2,.6,.2\nc,.3,.3,.4\n", {"task": "multiclass"}),
        (EIGHT_ROWS.replace("0.7", ""), {"missing_predictions": "drop"}),
        (EIGHT_ROWS + "Total,4,4.0\n", {"datasets": {"test": {"path": "data.csv", "totals": "drop"}}}),
        (
            "fold,label,prob\nVal,1,0.9\nVal,0,0.2\ntest,1,0.6\ntest,0,0.3\n",
            {"datasets": {"data": {"path": "data.csv", "split": {"column": "fold", "dev": ["Val"], "test": ["test"]}}}},
        ),
    ],
)
def test_the_guesses_run_as_they_stand(data, expected, validator):
    spec = started(data)
    assert {key: spec[key] for key in expected} == expected
    assert reportgen.run("data.yaml").passed
    validator.validate(YAML().load(Path("data.yaml")))


def test_a_feature_called_a_score_is_no_model_and_remarks_are_no_feature():
    rows = [f"{600 + i},Mr {i},said {i},2026-03-{i + 1:02},{i % 2},{i % 3}" for i in range(30)]
    spec = started("\n".join(["credit_score,name,remark,day,left,plan", *rows]), "--target", "LEFT")
    assert (spec["target"], spec["id"], spec["features"]) == ("left", "name", {"exclude": ["remark", "day"]})
    assert set(spec["models"]) == {"boosting", "forest"}


def test_numbers_with_a_little_text_are_left_out_of_the_features():
    rows = [f"{'136A' if i == 7 else i // 2},{i % 5},{i % 2}" for i in range(60)]
    spec = started("\n".join(["family,children,left", *rows]), "--target", "left")
    assert spec["features"] == {"exclude": ["family"]}
    assert "mixes numbers and text" in Path("data.yaml").read_text()


def test_init_overwrites_nothing_and_writes_paths_from_the_spec():
    write()
    result = cli("init", "data.csv", "--out", "audit.yaml")
    assert (result.exit_code, "exists already" in result.stderr) == (2, True)
    assert Path("audit.yaml").read_text() == SMALL_SPEC
    Path("specs").mkdir()
    assert 'path: "../data.csv"' in cli("init", "data.csv", "--out", "specs/a.yaml").stdout
    assert "file not found" in cli("init", "absent.csv").stderr
    assert 'did you mean "label"?' in cli("init", "data.csv", "--target", "lable").stderr
    assert list(map(str, Path().glob("*.yaml"))) == ["audit.yaml"]


def test_the_commands_import_nothing_heavy():
    code = "import sys, reportgen.cli; print({'pandas', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(cli("schema").stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*/*.yaml")), ids=lambda path: path.parent.name + path.stem)
def test_the_schema_accepts_the_examples(path, validator):
    # As an editor reads it, to which a date is text.
    validator.validate(json.loads(json.dumps(YAML(typ="safe").load(path), default=str)))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("{positive: 1, id: true, seed: 1e3, population: '5', prevalence: 8%, threshold: 30%}", True),
        ("{features: a, analyses: imbalance, plot_features: a_long_name, reference: {labelers: [a, 1]}}", True),
        ("{features: [a, b], costs: [{actual: a, cost: 9}], budget: {total: 4.5, per_action: '0.1'}}", True),
        ("{features: {exclude: a}, costs: {fp: 1, fn: amount, tp: {column: a, times: 0.3}}}", True),
        ("datasets: {a: a.csv, b: {path: b, split: {folds: 5}}, c: {sql: q, url_env: U, separator: tab}}", True),
        ("datasets: {a: {split: {train: 60%, test: 0.4}}, b: {split: {column: c, dev: 1, test: [2, x]}}}", True),
        ("models: {a: {predictions: {0: p0, 1: p1}, path: {dev: a}}, b: {file: m, trust: yes, classes: [0, 1]}}", True),
        ("models: {a: {estimator: a.B, select: lasso, params: {a: [1]}}, b: {select: {method: lasso, k: 2}}}", True),
        ("treshold: 0.3", False),
        ("threshold: high", False),
        ("prevalence: 2", False),
        ("features: {exclud: a}", False),
        ("costs: {false_positive: 1}", False),
        ("datasets: {a: {pth: a.csv}}", False),
        ("datasets: {a: {split: {train: most}}}", False),
        ("models: {a: {select: best}}", False),
    ],
)
def test_the_schema_agrees_with_the_validators(text, is_valid, validator):
    text = json.dumps({"target": "y"} | YAML(typ="safe").load(text))
    assert validator.is_valid(json.loads(text)) == is_valid
    content = read_document(Path(write(text))).content
    with contextlib.nullcontext() if is_valid else pytest.raises(ValidationError):
        Spec.model_validate(content, context=VOCABULARY)
