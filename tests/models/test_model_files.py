"""XGBoost's and LightGBM's own files, ONNX graphs and MLflow models give their own predictions."""

import hashlib
import os
import platform
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import audit, refusal
from saving import as_mlflow, as_onnx, own_file, pickled, scored_by
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC

from reportgen.errors import redacted

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 2)).round(2), columns=["age", "day mins"])
SIGNAL = X.age + RNG.normal(size=120)
LABELS = {"binary": (SIGNAL > 0) * 1, "multiclass": np.digitize(SIGNAL, [-0.5, 0.5]), "regression": SIGNAL.abs()}
LIGHT = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3}


def score(saved, task="binary", **keys):
    data = X.iloc[:, ::-1].assign(label=LABELS[task])
    return scored_by({"m": saved}, data, task=task, **keys)["m"]


def assert_gives(predictor, kind, own):
    assert predictor.kind == kind
    assert predictor.outputs["test"] == pytest.approx(np.asarray(own, float), abs=1e-6)


def squared_error(scores, rows):
    return scores - rows.get_label(), np.ones(len(scores))


@pytest.mark.parametrize(
    ("library", "objective", "task", "kind"),
    [
        ("xgboost", "binary:logistic", "binary", "probability"),
        ("xgboost", "binary:logitraw", "binary", "raw"),
        ("xgboost", "binary:hinge", "binary", "label"),
        ("xgboost", "reg:squarederror", "binary", "raw"),
        ("xgboost", "multi:softprob", "multiclass", "probability"),
        ("xgboost", "count:poisson", "regression", "quantity"),
        ("lightgbm", "binary", "binary", "probability"),
        ("lightgbm", "regression", "binary", "raw"),
        ("lightgbm", squared_error, "binary", "raw"),
        ("lightgbm", "multiclass", "multiclass", "probability"),
        ("lightgbm", "poisson", "regression", "quantity"),
    ],
)
def test_a_booster_is_read_by_its_objective_and_its_names(library, objective, task, kind):
    params = {"objective": objective} | ({"num_class": 3} if task == "multiclass" else {})
    if library == "xgboost":
        booster = xgboost.train(params, xgboost.DMatrix(X, LABELS[task]), 4)
        own, path = booster.predict(xgboost.DMatrix(X)), "m.json"
    else:
        booster = lightgbm.train(params | LIGHT, lightgbm.Dataset(X, LABELS[task]), 4)
        own, path = booster.predict(X), "m.txt"
    for saved in (own_file(booster, path), pickled(booster)):
        assert_gives(score(saved, task, features=["day mins", "age"]), kind, own)


def test_xgboost_softmax_gives_probabilities_and_its_classes_can_be_named():
    model = xgboost.XGBClassifier(n_estimators=3, objective="multi:softmax").fit(X.to_numpy(), LABELS["multiclass"])
    data = X.assign(label=np.array(["a", "c", "b"])[LABELS["multiclass"]])
    saved = own_file(model, "m.ubj")
    keys = {"task": "multiclass", "features": list(X)}
    assert "in `classes`" in refusal(data, models={"m": saved}, **keys)
    got = scored_by({"m": saved | {"classes": ["a", "c", "b"]}}, data, **keys)["m"]
    assert_gives(got, "probability", model.predict_proba(X.to_numpy())[:, [0, 2, 1]])


def test_margins_from_predict_proba_are_not_probabilities():
    # So short a fit leaves every margin within [0, 1].
    model = xgboost.XGBClassifier(n_estimators=1, learning_rate=0.05, objective="binary:logitraw", base_score=0.5)
    margins = model.fit(X, LABELS["binary"]).predict(X, output_margin=True)
    assert 0 < margins.min() < margins.max() < 1
    assert_gives(score(pickled(model)), "raw", margins)
    model = lightgbm.LGBMClassifier(n_estimators=2, objective="regression", verbose=-1).fit(X, LABELS["binary"])
    assert_gives(score(pickled(model)), "raw", model.predict(X, raw_score=True))


def test_early_stopping_counts_as_in_the_models_own_predict():
    y = LABELS["binary"]
    model = xgboost.XGBClassifier(early_stopping_rounds=3).fit(X[:80], y[:80], eval_set=[(X[80:], y[80:])], verbose=0)
    best, every = model.predict_proba(X)[:, 1], model.get_booster().predict(xgboost.DMatrix(X))
    assert np.abs(best - every).max() > 0.01
    assert_gives(score(own_file(model, "m.ubj")), "probability", best)
    assert_gives(score(own_file(model.get_booster(), "m.ubj")), "probability", every)
    booster = lightgbm.train(
        LIGHT | {"objective": "binary", "early_stopping_round": 3},
        lightgbm.Dataset(X[:80], y[:80]),
        valid_sets=[lightgbm.Dataset(X[80:], y[80:])],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.current_iteration()
    for saved in (own_file(booster, "m.txt"), pickled(booster)):
        assert_gives(score(saved), "probability", booster.predict(X))


def test_a_mark_for_gaps_that_the_file_has_forgotten_is_warned_of():
    marked = X.assign(age=X.age.mask(X.age > 1, -999))
    model = xgboost.XGBClassifier(n_estimators=3, missing=-999).fit(marked, LABELS["binary"])
    models = {"file": own_file(model, "m.ubj"), "pickle": pickled(model)}
    got = scored_by(models, marked.assign(label=LABELS["binary"]))
    assert 'Column "age" holds -999' in got["file"].caveats[0].text
    emptied = scored_by(models, marked.replace(-999, np.nan).assign(label=LABELS["binary"]))
    for mended in (got["pickle"], emptied["file"]):
        assert_gives(mended, "probability", model.predict_proba(marked)[:, 1])
        assert mended.caveats == ()


@pytest.mark.parametrize("path", ["m.txt", "m.json", "m.ubj"])
def test_a_damaged_booster_file_is_refused(path):
    model = lightgbm.LGBMClassifier(verbose=-1) if path == "m.txt" else xgboost.XGBClassifier()
    model.set_params(n_estimators=9).fit(X, LABELS["binary"])
    saved = own_file(getattr(model, "booster_", model), path)
    whole = Path(path).read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:-9], b"{}", b""):
        Path(path).write_bytes(damaged)
        assert f"cannot load {path}" in refusal(X.assign(label=LABELS["binary"]), models={"m": saved})


@pytest.mark.parametrize("model", [LinearSVC(), SVC(), SGDClassifier(random_state=0)], ids=str)
def test_onnx_margins_are_scored_as_margins(model):
    x = X.to_numpy(np.float32)
    got = score(as_onnx(model.fit(x, LABELS["binary"]), x[:1]), features=list(X))
    assert got.kind == "raw"
    assert got.outputs["test"] == pytest.approx(model.decision_function(x), rel=1e-6, abs=1e-5)
    got = score(as_onnx(model.fit(x, LABELS["multiclass"]), x[:1]), "multiclass", features=list(X))
    assert_gives(got, "label", np.eye(3)[model.predict(x)])


@pytest.mark.parametrize("model", [LogisticRegression(), CalibratedClassifierCV(LinearSVC(), cv=2)], ids=str)
def test_onnx_may_give_each_class_an_output(model):
    x = X.to_numpy(np.float32)
    for task, columns in (("binary", 1), ("multiclass", slice(None))):
        saved = as_onnx(model.fit(x, LABELS[task]), x[:1], zipmap="columns")
        assert_gives(score(saved, task, features=list(X)), "probability", model.predict_proba(x)[:, columns])


WATCHING_IMPORTS = """\
import os, sys
from pathlib import Path
from reportgen.models.saved import loading, onnx_model

SWITCHES = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "mlflow": "MLFLOW_DISABLE_TELEMETRY"}

class Watcher:
    def find_spec(self, name, *_):
        if name in SWITCHES:
            print(name, os.environ.get(SWITCHES[name]))
            raise ImportError(name)

sys.meta_path.insert(0, Watcher())
loading.require = lambda *_, **__: None
for load in (onnx_model.load_onnx, loading.load_mlflow):
    try:
        load(Path("model"))
    except ImportError:
        pass
"""


def test_telemetry_is_off_before_its_library_is_imported():
    pytest.importorskip("onnx")
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    result = subprocess.run([sys.executable, "-c", WATCHING_IMPORTS], env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines() == ["onnxruntime 1", "mlflow true"], result.stderr


@pytest.mark.long
def test_an_loading_is_fetched_by_version_or_alias(monkeypatch, tmp_path):
    mlflow = pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "registry").as_uri())
    models = [LogisticRegression(C=C).fit(X, LABELS["binary"]) for C in (0.01, 1)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        client = mlflow.MlflowClient()
        client.create_registered_model("fraud")
        for number, model in enumerate(models, 1):
            as_mlflow("sklearn", model, f"v{number}")
            client.create_model_version("fraud", (tmp_path / f"v{number}").as_uri())
        client.set_registered_model_alias("fraud", "live", "2")
    for address, model in (("models:/fraud/1", models[0]), ("models:/fraud@live", models[1])):
        assert_gives(score({"file": address, "trust": True}), "probability", model.predict_proba(X)[:, 1])

    data = X.assign(label=LABELS["binary"])
    as_onnx(models[0], X[:1].to_numpy(np.float32))
    entries = {name: {"file": file, "trust": True} for name, file in enumerate(["models:/fraud@live", "v2", "m.onnx"])}
    files = audit(data, models={f"m{k}": v for k, v in entries.items()}, features=list(X)).results.provenance.files
    assert files["models:/fraud@live, version 2"] == files["v2"]
    assert files["m.onnx"] == hashlib.sha256(Path("m.onnx").read_bytes()).hexdigest()
    assert "cannot fetch models:/fraud/9" in refusal(data, models={"m": {"file": "models:/fraud/9", "trust": True}})
    for file in ("models:/fraud/1", "v1"):
        assert "set `trust: true`" in refusal(data, models={"m": {"file": file}})
    assert "no MLmodel file" in refusal(data, models={"m": {"file": "registry", "trust": True}})


@pytest.mark.filterwarnings("ignore::UserWarning:mlflow")
def test_an_mlflow_function_gets_the_columns_of_its_signature():
    mlflow = pytest.importorskip("mlflow")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")

        class Difference(mlflow.pyfunc.PythonModel):
            def predict(self, context, model_input: pd.DataFrame, params=None):
                return model_input.iloc[:, 0] - model_input.iloc[:, 1]

        signature = mlflow.models.infer_signature(X.astype("float32"))
        mlflow.pyfunc.save_model("m", python_model=Difference(), signature=signature, pip_requirements=[])
    assert_gives(score({"file": "m", "trust": True}, "regression"), "quantity", X.age - X["day mins"])


@pytest.mark.parametrize("flavor", ["sklearn", "xgboost", "lightgbm", "catboost", "onnx"])
def test_the_order_of_a_signature_wins_over_that_of_features(flavor):
    signature = pytest.importorskip("mlflow.models").infer_signature(X)
    x = X.to_numpy(np.float32)
    options = {"serialization_format": "cloudpickle"} if flavor == "sklearn" else {}
    if flavor == "catboost":
        model = pytest.importorskip("catboost").CatBoostClassifier(3, verbose=0, allow_writing_files=False)
    else:
        boosters = {"xgboost": xgboost.XGBClassifier(n_estimators=3), "lightgbm": lightgbm.LGBMClassifier(verbose=-1)}
        model = boosters.get(flavor, LogisticRegression())
    with warnings.catch_warnings(action="ignore"):
        own = model.fit(x, LABELS["binary"]).predict_proba(x)[:, 1]
        if flavor == "onnx":
            model = pytest.importorskip("onnx").load(as_onnx(model, x[:1])["file"])
        saved = as_mlflow(flavor, model, "m", signature=signature, **options)
        assert_gives(score(saved, features=["day mins", "age"]), "probability", own)
        assert_gives(score(saved), "probability", own)


class Clipped(TransformerMixin, BaseEstimator):
    """A step that keeps no names."""

    def fit(self, x, y=None):
        return self

    def transform(self, x):
        return x.clip(-1, 1)


def test_the_order_that_a_later_step_knows_wins_over_that_of_features():
    model = make_pipeline(Clipped(), LogisticRegression()).fit(X, LABELS["binary"])
    assert_gives(score(pickled(model), features=["day mins", "age"]), "probability", model.predict_proba(X)[:, 1])


@pytest.mark.filterwarnings("ignore::UserWarning:mlflow")
def test_an_loading_is_refused_if_another_python_compiled_its_code():
    plain, own_code = LogisticRegression(), make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression())
    for name, model in (("plain", plain), ("own_code", own_code)):
        as_mlflow("sklearn", model.fit(X, LABELS["binary"]), name, serialization_format="cloudpickle")
        description = Path(name, "MLmodel")
        description.write_text(description.read_text().replace(platform.python_version(), "3.8.10"))
    assert_gives(score({"file": "plain", "trust": True}), "probability", plain.predict_proba(X)[:, 1])
    message = refusal(X.assign(label=LABELS["binary"]), models={"m": {"file": "own_code", "trust": True}})
    assert f"compiled by Python 3.8.10, and this is Python 3.{sys.version_info.minor}" in message


def test_one_against_all_probabilities_are_scaled_to_sum_to_1():
    params = {"objective": "multiclassova", "n_estimators": 9, "verbose": -1}
    model = lightgbm.LGBMClassifier(**params).fit(X, LABELS["multiclass"])
    own = model.predict_proba(X)
    assert np.abs(own.sum(axis=1) - 1).max() > 0.05
    data = X.assign(label=LABELS["multiclass"])
    here = {"estimator": "lightgbm.LGBMClassifier", "params": params, "preprocess": False}
    models = {"txt": own_file(model.booster_, "m.txt"), "pickle": pickled(model), "here": here}
    got = scored_by(models, {"train": data, "test": data}, task="multiclass")
    for name in models:
        assert_gives(got[name], "probability", own / own.sum(axis=1, keepdims=True))


def test_an_error_of_several_arguments_keeps_its_words_and_hides_its_cells():
    assert redacted(TypeError("Expected a DMatrix, got: ", pd.DataFrame)) == (
        "TypeError: Expected a DMatrix, got: DataFrame"
    )
    assert redacted(ValueError("bad address", "ada@example.com")) == "ValueError: bad address …"
