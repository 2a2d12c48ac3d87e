"""Tables with repeated resampling and a row for each model go through `init` unedited.

The columns are those that caret 7.0.1, tune 2.0.1, workflowsets 1.1.1 and mlr3 1.5.0 write.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Audit, cli
from scipy.special import softmax
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score, root_mean_squared_error

import reportgen
from reportgen.spec.document import read_document

pytestmark = pytest.mark.quick

CASES = 48
CLASSES = {"binary": ["no", "yes"], "multiclass": ["high", "low", "mid"], "regression": []}


def resampled(task, models=3, repeats=2):
    """A row for each model, repeat and case. The scores' columns are named after the classes."""
    rng = np.random.default_rng(0)
    classes = np.array(CLASSES[task])
    signal = rng.normal(size=(CASES, max(len(classes), 1))) * 2
    noisy = signal + rng.normal(size=signal.shape)
    truth = classes[noisy.argmax(axis=1)] if len(classes) else noisy[:, 0]
    parts = []
    for repeat in range(1, repeats + 1):
        fold = rng.permutation(CASES) % 3 + 1
        for model in range(1, models + 1):
            output = signal + rng.normal(size=signal.shape) * model / 2
            answer = classes[output.argmax(axis=1)] if len(classes) else output[:, 0]
            rows = {"case": range(1, CASES + 1), "m": model, "rep": repeat, "k": fold, "y": truth, "answer": answer}
            parts.append(pd.DataFrame(rows | dict(zip(classes, softmax(output, axis=1).T, strict=False))))
    return pd.concat(parts).sort_values(["rep", "k", "m"], kind="stable").reset_index(drop=True)


def scores(rows, pattern):
    return {pattern.format(name): rows[name] for name in rows.columns[6:]}


def caret(rows):
    resample = "Fold" + rows.k.astype(str) + ".Rep" + rows.rep.astype(str)
    outputs = {"pred": rows.answer, "obs": rows.y, "rowIndex": rows.case, **scores(rows, "{}")}
    return outputs | {"shrinkage": 0.1, "maxdepth": rows.m, "Resample": resample}


def tidymodels(rows):
    answer = {".pred_class" if scores(rows, "{}") else ".pred": rows.answer}
    folds = {"id": "Repeat" + rows.rep.astype(str), "id2": "Fold" + rows.k.astype(str)}
    tuning = {"penalty": 0.1**rows.m, ".config": "pre0_mod" + rows.m.astype(str) + "_post0"}
    return answer | scores(rows, ".pred_{}") | folds | {"grade": rows.y, ".row": rows.case} | tuning


def workflow_set(rows):
    workflow = {"wflow_id": np.where(rows.m < 3, "tuned", "plain"), "preproc": "formula", "model": "decision_tree"}
    return workflow | tidymodels(rows) | {".config": "Model" + (rows.m % 2).astype(str), "penalty": None}


def mlr3(rows):
    design = {"task_id": "t", "learner_id": rows.m.map({1: "rpart", 2: "ranger", 3: "kknn"})}
    outputs = {"row_ids": rows.case, "truth": rows.y, "response": rows.answer, **scores(rows, "prob.{}")}
    return design | {"iteration": 3 * rows.rep + rows.k - 3} | outputs


def scikit_learn(rows):
    design = {"model": rows.m.map({1: "lr", 2: "rf", 3: "svm"}), "repeat": rows.rep - 1, "fold": rows.k - 1}
    outputs = {"y_proba": rows.yes} if "yes" in rows else scores(rows, "proba_{}")
    return design | {"sample": rows.case, "y_true": rows.y, "y_pred": rows.answer} | outputs


IDS = {caret: "rowIndex", tidymodels: ".row", workflow_set: ".row", mlr3: "row_ids", scikit_learn: "sample"}


def started(columns, *options):
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    result = cli("init", "data.csv", *options)
    assert result.exit_code == 0, result.output
    return read_document(Path("data.yaml")).content


def reference(task, rows):
    if task == "binary":
        return "roc_auc", roc_auc_score(rows.y, rows.yes)
    if task == "multiclass":
        return "log_loss", log_loss(rows.y, rows[CLASSES[task]])
    return "rmse", root_mean_squared_error(rows.y, rows.answer)


# The default run has each tool with one task.
USUAL_TASK = {
    caret: "binary",
    tidymodels: "regression",
    workflow_set: "binary",
    mlr3: "multiclass",
    scikit_learn: "regression",
}


@pytest.mark.parametrize(
    ("tool", "task"),
    [
        pytest.param(tool, task, marks=[] if task == USUAL_TASK[tool] else [pytest.mark.long])
        for tool in IDS
        for task in CLASSES
    ],
)
def test_each_model_gets_the_figures_of_its_own_rows(tool, task):
    rows = resampled(task)
    spec = started(tool(rows))
    assert (spec["id"], "group" in spec, "slices" in spec) == (IDS[tool], False, False)
    got = Audit(reportgen.run("data.yaml", jobs=1))
    for name, (_, own) in zip(spec["models"], rows.groupby("m"), strict=True):
        metric, value = reference(task, own)
        assert got(metric, name) == pytest.approx(value)


@pytest.mark.parametrize(("models", "repeats"), [(1, 3), (2, 1), (1, 1)])
@pytest.mark.parametrize("tool", [caret, tidymodels, mlr3])
def test_repeats_are_no_models_and_models_need_no_repeats(tool, models, repeats):
    spec = started(tool(resampled("binary", models, repeats)))
    assert (spec["id"], len(spec["models"])) == (IDS[tool], models)


def test_a_model_may_give_only_answers_or_lack_a_fold():
    rows = resampled("binary")
    rows.loc[rows.m == 3, ["no", "yes"]] = np.nan
    is_failed = (rows.rep == 2) & (rows.k == 1)
    spec = started(mlr3(rows[~(is_failed & (rows.m == 2))]))
    assert [model["predictions"] for model in spec["models"].values()] == ["prob.yes", "prob.yes", "response"]
    got = Audit(reportgen.run("data.yaml", jobs=1))
    shared = rows[~is_failed]
    assert got("rows", "") == len(shared) / 3
    assert got("roc_auc", "rpart") == pytest.approx(reference("binary", shared[shared.m == 1])[1])
    assert got("accuracy", "kknn") == pytest.approx(accuracy_score(*shared[shared.m == 3][["y", "answer"]].T.values))


def test_a_tree_whose_probabilities_are_0_and_1_is_one_model():
    rows = resampled("binary", models=2)
    rows.loc[rows.m == 2, ["no", "yes"]] = rows[["no", "yes"]].round()
    assert [model["predictions"] for model in started(tidymodels(rows))["models"].values()] == [".pred_yes"] * 2


def test_a_benchmark_of_several_tasks_is_not_pooled():
    rows = resampled("binary")
    other = pd.DataFrame(mlr3(rows)).assign(task_id="other", truth=rows.y[::-1].to_numpy())
    spec = started(pd.concat([pd.DataFrame(mlr3(rows)), other]))
    assert (spec["datasets"]["test"]["where"], len(spec["models"])) == ({"task_id": ["t"]}, 3)


def test_the_index_of_a_frame_identifies_its_cases():
    frame = pd.DataFrame(scikit_learn(resampled("regression"))).rename(columns={"sample": "Unnamed: 0"})
    spec = started(frame)
    assert (spec["id"], list(spec["models"])) == ("Unnamed: 0", ["lr", "rf", "svm"])


@pytest.mark.parametrize("task", CLASSES)
def test_models_with_no_id_are_matched_by_their_order(task):
    rows = resampled(task)
    frame = pd.DataFrame(scikit_learn(rows)).drop(columns="sample")
    assert list(started(frame)["models"]) == ["lr", "rf", "svm"]
    metric, value = reference(task, rows[rows.m == 2])
    assert Audit(reportgen.run("data.yaml", jobs=1))(metric, "rf") == pytest.approx(value)
    frame.sample(frac=1, random_state=0).to_csv("data.csv", index=False)
    assert "not in the same order" in cli("check", "data.yaml").stderr
    frame[1:].to_csv("data.csv", index=False)
    assert "different numbers of rows" in cli("check", "data.yaml").stderr


def test_a_fold_is_no_feature_and_a_shop_is_no_case():
    rng = np.random.default_rng(0)
    columns = {"shop_id": np.arange(300) % 20, "fold": np.arange(300) % 5, "age": rng.integers(18, 80, 300)}
    spec = started(columns | {"churned": rng.integers(0, 2, 300)})
    assert ("id" in spec, spec["group"], spec["features"]) == (False, "shop_id", {"exclude": ["fold"]})


def test_a_nameless_index_identifies_cases_that_have_one_outcome():
    rows = resampled("binary", models=1, repeats=4)
    frame = pd.DataFrame(scikit_learn(rows)).drop(columns="model")
    intervals = []
    for name in ("id", ""):
        Path("data.yaml").unlink(missing_ok=True)
        assert started(frame.rename(columns={"sample": name}))["id"].strip() == name
        metrics = Audit(reportgen.run("data.yaml", jobs=1)).results.metrics
        intervals.append([(each.low, each.high) for each in metrics if each.metric == "roc_auc"])
    assert intervals[0] == intervals[1] != []
    Path("data.yaml").unlink()
    renumbered = frame.assign(sample=np.arange(len(frame)) % 17).rename(columns={"sample": ""})
    assert not {"id", "group"} & set(started(renumbered))
