"""What a score means is asked of the model, and `direction`, `kind`, `classes` and `offset` say the rest."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, refusal
from saving import own_file, pickled, scored_by
from scipy.special import expit, softmax
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, OneClassSVM

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)).round(2), columns=["a", "b"])
IS_OUTLIER = np.hypot(X.a, X.b) + RNG.normal(0, 0.2, 300) > 2
CHURNS = X.a + RNG.normal(size=300) > 0.5
WORDS = np.where(CHURNS, "churn", "stay")
GRADES = np.digitize(X.a + RNG.normal(size=300), [-0.5, 0.5])
EXPOSURE = RNG.uniform(0.1, 20, 300)
CLAIMS = RNG.poisson(EXPOSURE * np.exp(0.5 * X.a))
LIGHT = {"verbose": -1, "num_threads": 1}


@pytest.mark.parametrize(
    "model", [IsolationForest(n_estimators=10, random_state=0), make_pipeline(StandardScaler(), OneClassSVM(nu=0.2))]
)
def test_an_outlier_detector_acts_on_its_outliers(model):
    auc = roc_auc_score(IS_OUTLIER, -model.fit(X).decision_function(X))
    saved = pickled(model) | {"threshold": 0}
    models = {"m": saved, "lower": saved | {"direction": "lower"}, "higher": saved | {"direction": "higher"}}
    got = audit(X.assign(label=IS_OUTLIER), models=models)
    assert auc > 0.9
    assert [got("roc_auc", name) for name in models] == pytest.approx([auc, auc, 1 - auc])
    assert got("share") == pytest.approx(np.mean(model.predict(X) == -1))
    own_labels = audit(X.assign(label=np.where(IS_OUTLIER, -1, 1)), positive=1, models={"m": saved})
    assert own_labels("roc_auc") == pytest.approx(auc)


def test_an_outlier_detector_that_is_fitted_here_does_too():
    data = X.assign(label=IS_OUTLIER)
    entry = {"estimator": "sklearn.ensemble.IsolationForest", "params": {"n_estimators": 10}, "preprocess": False}
    own = IsolationForest(n_estimators=10, random_state=0).fit(X).decision_function(X)
    got = audit({"train": data, "test": data}, models={"m": entry}, seed=0)
    assert got("roc_auc") == pytest.approx(roc_auc_score(IS_OUTLIER, -own))


def test_a_file_that_forgot_its_classes_is_turned_by_classes_or_by_direction():
    model = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=5, **LIGHT).fit(X, WORDS)
    saved = own_file(model.booster_, "m.txt")
    models = {"m": saved | {"classes": ["churn", "stay"]}, "lower": saved | {"direction": "lower"}}
    got = audit(X.assign(label=WORDS), positive="churn", models=models)
    own = model.predict_proba(X)[:, 0]
    for name in models:
        assert got("roc_auc", name) == pytest.approx(roc_auc_score(CHURNS, own))
        assert got("log_loss", name) == pytest.approx(log_loss(CHURNS, own))


def test_a_lone_score_is_for_the_second_of_its_classes():
    model = LinearRegression().fit(X, ~CHURNS)
    got = audit(X.assign(label=WORDS), positive="churn", models={"m": pickled(model) | {"classes": ["churn", "stay"]}})
    assert got("roc_auc") == pytest.approx(roc_auc_score(CHURNS, -model.predict(X)))


def test_margins_may_be_called_logits():
    data = X.assign(label=CHURNS)
    model = LinearSVC().fit(X, CHURNS)
    entries = {"m": pickled(model), "here": {"estimator": "sklearn.svm.LinearSVC", "preprocess": False}}
    sets = {"train": data, "test": data}
    assert "`kind: logit`" in refusal(sets, models=entries, threshold="bayes")
    got = audit(sets, models={name: each | {"kind": "logit"} for name, each in entries.items()}, threshold="bayes")
    own = log_loss(CHURNS, expit(model.decision_function(X)))
    assert [got("log_loss", name) for name in entries] == pytest.approx([own, own])

    saved = pickled(model.fit(X, GRADES)) | {"kind": "logit"}
    got = scored_by({"m": saved}, X.assign(label=GRADES), task="multiclass")["m"]
    assert got.kind == "probability"
    assert got.outputs["test"] == pytest.approx(softmax(model.decision_function(X), axis=1))


@pytest.mark.parametrize("labels", [CHURNS * 1, GRADES], ids=["binary", "multiclass"])
def test_a_graph_that_ends_in_logits_gets_its_softmax(labels):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    classes = sorted(set(labels.tolist()))
    weights = np.random.default_rng(1).normal(size=(2, len(classes))).astype(np.float32)
    graph = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 15]> net (float[N, 2] x) => (float[N, {len(classes)}] y)'
        "{ y = MatMul(x, w) }"
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(graph, "m.onnx")
    saved = {"file": "m.onnx", "classes": classes}
    keys = {"features": ["a", "b"], "task": "binary" if len(classes) == 2 else "multiclass"}
    assert "`kind: logit`" in refusal(X.assign(label=labels), models={"m": saved}, **keys)
    got = scored_by({"m": saved | {"kind": "logit"}}, X.assign(label=labels), **keys)["m"]
    own = softmax(X.to_numpy() @ weights, axis=1)
    assert got.outputs["test"] == pytest.approx(own[:, 1] if len(classes) == 2 else own, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "keys", "cause"),
    [
        (LogisticRegression(), {"kind": "logit"}, "it gives probabilities"),
        (LinearSVC(), {"kind": "label"}, "it gives scores"),
        (LinearSVC(), {"kind": "probability"}, "outside [0, 1]"),
        (LogisticRegression(), {"offset": "a"}, "has a margin to add `offset` to"),
        (LogisticRegression(), {"offset": {}}, "an offset is one column"),
    ],
)
def test_a_key_that_contradicts_the_model_is_refused(model, keys, cause):
    assert cause in refusal(X.assign(label=CHURNS), models={"m": pickled(model.fit(X, CHURNS)) | keys})


def trained_with_offset(library, task):
    """The spec's entries of a booster in several forms, and the scores that its own training gave these rows."""
    module = pytest.importorskip(library)
    offset = np.log(EXPOSURE)
    is_count = task == "regression"
    y = CLAIMS if is_count else CHURNS * 1
    if library == "xgboost":
        kind = module.XGBRegressor if is_count else module.XGBClassifier
        model = kind(n_estimators=5, objective="count:poisson" if is_count else "binary:logistic")
        model.fit(X, y, base_margin=offset)
        own = model.predict(X, base_margin=offset) if is_count else model.predict_proba(X, base_margin=offset)[:, 1]
        return [own_file(model, "m.ubj"), pickled(model)], own
    scores = []
    model = (module.LGBMRegressor if is_count else module.LGBMClassifier)(n_estimators=5, **LIGHT)
    model.set_params(objective="poisson" if is_count else "binary")
    booster = module.train(
        LIGHT | {"objective": model.objective},
        rows := module.Dataset(X, y, init_score=offset),
        5,
        valid_sets=[rows],
        feval=lambda predicted, _: (scores.append(predicted.copy()) or "seen", 0, True),
    )
    piped = make_pipeline("passthrough", model.fit(X, y, init_score=offset))
    return [own_file(booster, "m.txt"), pickled(piped)], scores[-1]


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_offset_is_added_as_in_training(library, task):
    entries, own = trained_with_offset(library, task)
    data = X.assign(label=CLAIMS if task == "regression" else CHURNS, years=EXPOSURE, margin=np.log(EXPOSURE))
    for entry in entries:
        models = {"m": entry | {"offset": "margin"}, "logged": entry | {"offset": {"log": "years"}}}
        got = scored_by(models, data, task=task)
        for name in models:
            assert got[name].outputs["test"] == pytest.approx(own, rel=1e-5)


def test_an_offset_needs_a_number_in_every_row():
    (saved, _), _ = trained_with_offset("lightgbm", "regression")
    data = X.assign(label=CLAIMS, years=np.where(X.index == 250, 0, EXPOSURE))
    keys = {"task": "regression", "models": {"m": saved | {"offset": {"log": "years"}}}}
    assert "is not above 0" in refusal(data, **keys)
    assert 'needs column "years"' in refusal(data.drop(columns="years"), **keys)
