"""CatBoost gives its own scores from each of its forms, however the table spells its categories."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal
from saving import as_mlflow, own_file, pickled, scored_by
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

catboost = pytest.importorskip("catboost")

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "zone": RNG.choice([7, 408, 415], 300),
        "day mins": RNG.normal(size=300).round(2),
        "plan": pd.Series(RNG.choice(["Gold", "basic", "plus"], 300), dtype=object),
    }
)
SIGNAL = X["day mins"] + 2 * (X.zone == 7) + 2 * (X.plan == "plus") - (X.plan == "Gold") + RNG.normal(size=300)
WORDS = np.where(SIGNAL > 1, "churn", "stay")
GRADES = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [0, 2])]
SMALL = {"iterations": 15, "depth": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def classifier(**params):
    return catboost.CatBoostClassifier(**SMALL | {"cat_features": ("zone", "plan")} | params)


def scored(models, frame, label=WORDS, **keys):
    frame.assign(label=label).iloc[:, ::-1].to_csv("data.csv", index=False)
    return scored_by(models, "data.csv", **(keys if "task" in keys else keys | {"positive": "churn"}))


@pytest.mark.parametrize(
    ("task", "loss"),
    [
        ("binary", "Logloss"),
        ("multiclass", "MultiClass"),
        ("multiclass", "MultiClassOneVsAll"),
        ("regression", "RMSE"),
        ("regression", "Poisson"),
    ],
)
def test_every_form_gives_the_models_own_scores(task, loss):
    label = {"binary": WORDS, "multiclass": GRADES, "regression": SIGNAL.abs()}[task]
    params = SMALL | {"loss_function": loss, "cat_features": ["zone", "plan"]}
    model = (catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier)(**params)
    model.fit(X, label).save_model("m.json", format="json")
    models = {
        "cbm": own_file(model, "m.cbm"),
        "json": {"file": "m.json"},
        "pickle": pickled(model),
        "plain": pickled(catboost.CatBoost().load_model("m.cbm"), "plain.pkl"),
        "mlflow": as_mlflow("catboost", model, "folder"),
    }
    own = model.predict(X) if task == "regression" else model.predict_proba(X)
    if task == "binary":
        own = own[:, list(model.classes_).index("churn")]
    elif task == "multiclass":
        own = own / own.sum(axis=1, keepdims=True)
    got = scored(models, X, label, **({} if task == "binary" else {"task": task}))
    for name in models:
        assert got[name].outputs["test"] == pytest.approx(own, abs=1e-6), name
        assert got[name].caveats == ()


@pytest.mark.parametrize("grow_policy", ["SymmetricTree", "Depthwise"])
@pytest.mark.parametrize(
    ("fitted_on", "stored"),
    [
        (X.zone, X.zone * 1.0),
        ((X.zone * 1.0).astype(str), X.zone),
        (X.zone.map("{:03}".format), X.zone.map("{:03}".format)),
        (X.zone, X.zone.map("{:03}".format)),
        (X.zone == 7, (X.zone == 7).map({True: "TRUE", False: "FALSE"})),
        (X.zone.map(" z{}".format), X.zone.map(" z{}".format)),
        (X.zone.mask(X.zone == 7).map(str), X.zone.mask(X.zone == 7)),
        (X.zone.map({7: "NA", 408: "EU", 415: "AS"}), X.zone.map({7: "NA", 408: "EU", 415: "AS"})),
    ],
    ids=["415.0 for 415", "415 for 415.0", "007", "007 for 7", "truth", "a space", "gaps", "NA"],
)
def test_a_category_is_spelt_as_the_model_knows_it(fitted_on, stored, grow_policy):
    x = X.assign(zone=fitted_on)
    model = classifier(grow_policy=grow_policy).fit(x, WORDS)
    got = scored({"m": own_file(model, "m.cbm")}, X.assign(zone=stored))["m"]
    assert got.outputs["test"] == pytest.approx(model.predict_proba(x)[:, 0])
    assert got.caveats == ()


def test_categories_and_gaps_that_it_does_not_know_are_warned_of():
    saved = {"m": own_file(classifier().fit(X, WORDS), "m.cbm")}
    (caveat,) = scored(saved, X.assign(zone=X.zone + 1))["m"].caveats
    assert 'scores every category of column "zone" as one that it has never seen' in caveat.text
    (caveat,) = scored(saved, X.assign(plan=X.plan.mask(X.index < 9)))["m"].caveats
    assert 'In 9 of 300 rows, column "plan" is empty' in caveat.text


def test_it_is_found_inside_a_pipeline_and_a_calibration():
    gappy = X.assign(plan=X.plan.mask(X.plan == "plus"))
    filling = SimpleImputer(strategy="constant", fill_value="missing")
    steps = make_column_transformer((filling, ["plan"]), remainder="passthrough", verbose_feature_names_out=False)
    piped = make_pipeline(steps.set_output(transform="pandas"), classifier()).fit(gappy, WORDS)
    assert scored({"m": pickled(piped)}, gappy)["m"].outputs["test"] == pytest.approx(piped.predict_proba(gappy)[:, 0])
    calibrated = CalibratedClassifierCV(classifier(), cv=2).fit(X, WORDS)
    got = scored({"m": pickled(calibrated)}, X.assign(zone=X.zone * 1.0))["m"]
    assert got.outputs["test"] == pytest.approx(calibrated.predict_proba(X)[:, 0])


def test_one_that_was_fitted_on_an_array_gets_the_listed_features():
    model = classifier(cat_features=[0, 2]).fit(X.to_numpy(), WORDS)
    saved = {"m": own_file(model, "m.cbm")}
    got = scored(saved, X, features=list(X))["m"]
    assert got.outputs["test"] == pytest.approx(model.predict_proba(X.to_numpy())[:, 0])
    assert "it takes 3 features" in refusal(X.assign(label=WORDS), positive="churn", models=saved, features=["zone"])


def test_a_regressor_may_rank_two_classes_and_take_an_offset():
    offset = RNG.normal(size=300)
    rows = catboost.Pool(X, SIGNAL.abs(), cat_features=["zone", "plan"], baseline=offset)
    model = catboost.CatBoostRegressor(loss_function="Poisson", **SMALL).fit(rows)
    saved = own_file(model, "m.cbm")
    assert scored({"m": saved}, X)["m"].outputs["test"] == pytest.approx(model.predict(X))
    got = scored({"m": saved | {"offset": "start"}}, X.assign(start=offset), SIGNAL.abs(), task="regression")["m"]
    assert got.outputs["test"] == pytest.approx(model.predict(rows))


def test_it_can_be_fitted_here_on_its_own_categories():
    params = SMALL | {"cat_features": ["plan"], "random_seed": 0}
    entry = {"estimator": "catboost.CatBoostClassifier", "params": params, "preprocess": False}
    data = X.assign(label=WORDS == "churn")
    own = catboost.CatBoostClassifier(**params).fit(X, data.label).predict_proba(X)[:, 1]
    assert scored_by({"m": entry}, {"train": data, "test": data})["m"].outputs["test"] == pytest.approx(own)


def test_a_model_with_uncertainty_gives_its_mean():
    model = catboost.CatBoostRegressor(**SMALL, loss_function="RMSEWithUncertainty", cat_features=["zone", "plan"])
    model.fit(X, SIGNAL)
    got = scored({"cbm": own_file(model, "m.cbm"), "pickle": pickled(model)}, X, SIGNAL, task="regression")
    for name in ("cbm", "pickle"):
        assert got[name].outputs["test"] == pytest.approx(model.predict(X)[:, 0])


def test_a_model_with_several_outputs_is_refused():
    model = catboost.CatBoostRegressor(**SMALL, loss_function="MultiQuantile:alpha=0.1,0.9", cat_features=["plan"])
    models = {"m": own_file(model.fit(X, SIGNAL), "m.cbm")}
    assert "it gives 2 outputs for each row" in refusal(X.assign(label=SIGNAL), models=models, task="regression")
