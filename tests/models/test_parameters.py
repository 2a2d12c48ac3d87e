"""Checking parameters and following columns in scikit-learn's estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from reportgen.models.imported import InvalidValue, check_parameters
from reportgen.models.saved.inputs import Tracer


@pytest.mark.parametrize(
    ("estimator", "parameter"),
    [
        (LogisticRegression(C=-1), "C"),
        (RandomForestClassifier(n_estimators="many"), "n_estimators"),
        (OneHotEncoder(handle_unknown="skip"), "handle_unknown"),
        (GridSearchCV(LogisticRegression(), {"C": [1]}, scoring="acuracy"), "scoring"),
    ],
)
def test_a_bad_value_is_found_without_any_rows(estimator, parameter):
    with pytest.raises(InvalidValue, match=f"'{parameter}' parameter"):
        check_parameters(estimator)


def test_a_model_in_the_middle_of_a_pipeline_is_found():
    with pytest.raises(TypeError, match="intermediate steps"):
        check_parameters(Pipeline([("model", LogisticRegression()), ("scale", StandardScaler())]))


def test_the_check_runs_no_step_of_a_pipeline_and_no_fit_of_the_users():
    calls = []

    class Own(LogisticRegression):
        def fit(self, x, y):
            calls.append(x)

    pipeline = make_pipeline(FunctionTransformer(calls.append), Own())
    check_parameters(pipeline)
    check_parameters(Own())
    check_parameters(FixedThresholdClassifier(Own()))
    check_parameters(FixedThresholdClassifier(pipeline))
    check_parameters(make_union(pipeline[:1]))
    assert calls == []
    assert len(pipeline.steps) == 2


@pytest.mark.parametrize(
    "selection",
    [
        ["b", "c"],
        [1, 2],
        [-3, -2],
        slice("b", "c"),
        slice(1, 3),
        np.array([False, True, True, False]),
        make_column_selector("b|c"),
    ],
)
def test_columns_are_followed_however_a_column_transformer_selects_them(selection):
    frame = pd.DataFrame({name: [f"{name}1", f"{name}2"] for name in "abcd"})
    model = ColumnTransformer([("gone", "drop", selection)], remainder=OneHotEncoder()).fit(frame)
    other = ColumnTransformer([("kept", OneHotEncoder(), selection)]).fit(frame)
    tracer = Tracer([], [], frame.__getitem__)
    for transformer, names in ((model, "ad"), (other, "bc")):
        seen = {name: form.seen for name, form in tracer.forms(transformer, list("abcd")).items()}
        assert seen == {name: (f"{name}1", f"{name}2") for name in names}
