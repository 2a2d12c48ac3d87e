"""A wrapper keeps its own threshold, and hands the rows' weights to the model inside it."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, refusal
from saving import pickled, scored_by
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)).round(2), columns=["a", "b"])
Y = (X.a + RNG.normal(size=200) > 0.5) * 1
WORDS = Y.map({1: "churn", 0: "stay"})


def forest():
    """Its scores are tenths, so many fall on the threshold."""
    return RandomForestClassifier(10, random_state=0)


def holding_thresholds():
    fixed, tuned = FixedThresholdClassifier, TunedThresholdClassifierCV
    yield fixed(LogisticRegression(), threshold=0.6)
    yield fixed(LogisticRegression())
    yield fixed(LogisticRegression(), threshold=0.8, pos_label="churn")
    yield fixed(LogisticRegression(), threshold=1.5, response_method="decision_function")
    yield fixed(LogisticRegression(), threshold=-1.5, response_method="decision_function", pos_label="churn")
    yield fixed(LinearSVC(), threshold=0.3)
    yield fixed(forest(), threshold=0.9)
    yield fixed(forest(), threshold=0.7, pos_label="churn")
    yield fixed(LogisticRegression().fit(X, WORDS), threshold=0.2)
    yield tuned(LogisticRegression(), cv=2, thresholds=9)
    yield tuned(LogisticRegression(), cv=2, thresholds=9, response_method="decision_function")
    yield make_pipeline(StandardScaler(), fixed(LogisticRegression(), threshold=0.6))
    yield GridSearchCV(make_pipeline(fixed(forest())), {"fixedthresholdclassifier__threshold": [0.1, 0.8]}, cv=2)


@pytest.mark.parametrize("positive", ["churn", "stay"])
def test_a_saved_model_acts_on_the_rows_that_it_predicts(positive):
    fitted = {f"m{number}": model.fit(X, WORDS) for number, model in enumerate(holding_thresholds())}
    got = scored_by({}, X.assign(label=WORDS), fitted, positive=positive, threshold=0.25)
    for name, model in fitted.items():
        acts = got[name].outputs["test"] >= got[name].options.threshold
        assert acts.tolist() == (model.predict(X) == positive).tolist(), model


def recall(acts):
    return pytest.approx(np.mean(np.asarray(acts)[Y == 1]))


def test_a_gate_is_judged_at_the_models_threshold_unless_the_spec_pins_another(no_charts):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=1.0, response_method="decision_function").fit(X, Y)
    models = {"m": pickled(model), "pinned": pickled(model) | {"threshold": 0.2}}
    got = audit(X.assign(label=Y), models=models, costs={"fn": 50, "fp": 1})
    assert got("recall") == recall(model.predict(X))
    assert got("recall", "pinned") == recall(model.predict_proba(X)[:, 1] >= 0.2)
    assert "≥ 1 its own" in got.page.text


@pytest.mark.parametrize(
    ("wrapper", "params"),
    [
        (FixedThresholdClassifier, {"threshold": 0.7, "pos_label": 0}),
        (TunedThresholdClassifierCV, {"cv": 2, "thresholds": 9, "response_method": "decision_function"}),
    ],
)
def test_an_estimator_that_is_fitted_here_keeps_its_threshold(wrapper, params):
    inner = {"estimator": {"estimator": "sklearn.linear_model.LogisticRegression"}}
    entry = {"estimator": f"sklearn.model_selection.{wrapper.__name__}", "params": inner | params, "preprocess": False}
    data = X.assign(label=Y)
    got = audit({"train": data[:100], "test": data}, models={"m": entry}, costs={"fn": 50, "fp": 1})
    assert got("recall") == recall(wrapper(LogisticRegression(), **params).fit(X[:100], Y[:100]).predict(X))


class Recording(LogisticRegression):
    """It notes whether each of its fits had unequal weights."""

    weighted = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.weighted.append(sample_weight is not None and np.ptp(sample_weight) > 0)
        return super().fit(X, y, sample_weight)


def piped():
    return make_pipeline(StandardScaler(), Recording())


def one_each(model):
    return np.ones(model.n_features_in_)


WRAPPERS = {
    "search": lambda inner: GridSearchCV(inner, {}, cv=2),
    "voting": lambda inner: VotingClassifier([("a", inner)], voting="soft"),
    "stacking": lambda inner: StackingClassifier([("a", inner)], Recording(), cv=2),
    "rfe": lambda inner: RFE(inner, importance_getter=one_each),
    "rfecv": lambda inner: RFECV(inner, cv=2, importance_getter=one_each),
    "calibrated": lambda inner: CalibratedClassifierCV(inner, cv=2),
    "fixed": FixedThresholdClassifier,
    "tuned": lambda inner: TunedThresholdClassifierCV(inner, cv=2, thresholds=3),
    "one_vs_rest": OneVsRestClassifier,
    "nested": lambda inner: GridSearchCV(make_pipeline(FixedThresholdClassifier(inner)), {}, cv=2, scoring="roc_auc"),
    "boosted": lambda _: GridSearchCV(AdaBoostClassifier(Recording(), n_estimators=1), {}, cv=2),
}


def wrapped(wrapper, inner):
    return WRAPPERS[wrapper](piped() if inner == "pipeline" else Recording())


def with_neighbours():
    return VotingClassifier([("a", Recording()), ("b", KNeighborsClassifier())], voting="soft")


def fitted_here(function, **params):
    Recording.weighted.clear()
    entry = {"estimator": f"{__name__}.{function}", "params": params, "preprocess": False}
    data = X.assign(label=Y, w=1 + 9 * Y)
    return scored_by({"m": entry}, {"train": data, "test": data}, weight="w")["m"]


@pytest.mark.parametrize("inner", ["model", "pipeline"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_weights_reach_every_fit_inside_a_wrapper(wrapper, inner):
    assert fitted_here("wrapped", wrapper=wrapper, inner=inner).warnings == ()
    assert set(Recording.weighted) == {True}


def test_a_weighted_search_gives_the_weighted_models_scores():
    weight = 1 + 9 * Y
    own = LogisticRegression().fit(X, Y, weight / weight.mean()).predict_proba(X)[:, 1]
    assert fitted_here("wrapped", wrapper="search", inner="model").outputs["test"] == pytest.approx(own, abs=1e-6)


def with_smote(searched):
    from imblearn import over_sampling, pipeline

    model = pipeline.make_pipeline(over_sampling.SMOTE(), LogisticRegression())
    return GridSearchCV(model, {}, cv=2) if searched else model


@pytest.mark.parametrize("searched", [False, True])
def test_a_step_that_adds_rows_is_refused_with_weights(searched):
    pytest.importorskip("imblearn", exc_type=ImportError)
    data = X.assign(label=Y, w=1 + 9 * Y)
    sets = {"train": data, "test": data}
    entry = {"estimator": f"{__name__}.with_smote", "params": {"searched": searched}}
    message = refusal(sets, models={"m": entry}, weight="w")
    assert "its step SMOTE changes the training rows, so the weights from `weight` no longer match" in message
    assert "SMOTE" in refusal(sets, models={"m": entry | {"balance": "class_weight"}})
    assert scored_by({"m": entry}, sets, features=["a", "b"])["m"].warnings == ()
    mended = {"estimator": f"{__name__}.piped", "balance": "upsample"}
    assert scored_by({"m": mended}, sets, weight="w")["m"].warnings == ()


def test_a_member_that_takes_no_weights_is_named():
    (warning,) = fitted_here("with_neighbours").warnings
    assert warning == "KNeighborsClassifier takes no sample weights, so it was fitted without them"
    assert Recording.weighted == [True]


@pytest.mark.parametrize("stored", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("values", "as_text"),
    [
        (np.array([408, 415, 510]), True),
        (pd.to_datetime(["2026-01-01", "2026-02-01", "2026-03-01"]).to_numpy(), False),
        (np.array([0.1, 0.2, 0.3], np.float32).astype(np.float64), False),
    ],
    ids=["codes made text", "dates", "single precision"],
)
def test_a_category_reaches_its_encoder_as_it_was_fitted(values, as_text, stored):
    place = np.arange(60) % 3
    frame = pd.DataFrame({"kind": values[place], "label": (place == 1) ^ (np.arange(60) % 7 == 0)})
    first = FunctionTransformer(pd.DataFrame.astype, kw_args={"dtype": str}) if as_text else "passthrough"
    model = make_pipeline(first, OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    own = model.fit(frame[["kind"]], frame.label).predict_proba(frame[["kind"]])[:, 1]
    frame = frame.astype({"kind": np.float32}) if values.dtype == np.float64 else frame
    frame.to_csv("a.csv", index=False)
    frame.to_parquet("a.parquet")
    assert scored_by({"m": pickled(model)}, stored)["m"].outputs["test"] == pytest.approx(own, abs=1e-6)
