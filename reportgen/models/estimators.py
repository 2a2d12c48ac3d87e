"""Fitting estimators on the training rows. scikit-learn is imported only when there is one to fit."""

import warnings
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.load import Data
from reportgen.errors import Refused, suggest
from reportgen.models.scores import Predictor, detect_kind
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Kind, Model
from reportgen.stats.arrays import Floats

MAX_CATEGORIES = 100


def build_estimator(loaded: LoadedSpec, name: str) -> Any:
    from sklearn.utils._param_validation import InvalidParameterError

    model = loaded.spec.models[name]
    module, _, class_name = str(model.estimator).rpartition(".")

    def refusal(key: str, cause: str, fix: str) -> Refused:
        return Refused(loaded.origin.problem(("models", name, key), cause, fix))

    try:
        package = import_module(module)
    except (ImportError, ValueError, TypeError) as error:
        fix = "install it, or give a full name such as sklearn.ensemble.RandomForestClassifier"
        raise refusal("estimator", f'cannot import "{model.estimator}": {error}', fix) from None
    if not hasattr(factory := getattr(package, class_name, None), "fit") or factory is None:
        classes = [each for each in dir(package) if each[0].isupper()]
        raise refusal("estimator", f'{module} has no estimator "{class_name}"', suggest(class_name, classes))
    try:
        estimator = factory(**model.params)
        # scikit-learn would check the values only in `fit`, when it is too late to refuse the spec.
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except InvalidParameterError as error:
        raise refusal("params", str(error), "correct the value") from None
    except TypeError as error:
        known = factory._get_param_names() if hasattr(factory, "_get_param_names") else []
        unknown = next((key for key in model.params if known and key not in known), None)
        raise refusal("params", str(error), suggest(unknown, known) if unknown else "correct them") from None
    return estimator


def logistic_regression() -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000)


def fit_and_predict(name: str, estimator: Any, options: Model, data: Data, seed: int) -> Predictor:
    from sklearn.utils.validation import has_fit_parameter

    train = data.sets["train"]
    assert train.features is not None
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if parameters.get("random_state", seed) is None:
        estimator.set_params(random_state=seed)
    weight = train.cases.weight
    weighted = weight.min() != weight.max()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        extra = {}
        if weighted and has_fit_parameter(estimator, "sample_weight"):
            # Scaled, since regularisation would otherwise depend on the weights' unit.
            extra["sample_weight"] = weight / weight.mean()
        elif weighted:
            warnings.warn("it takes no sample weights, so it was fitted without them", stacklevel=1)
        encoder = _encoder(train.features)
        estimator.fit(encoder.fit_transform(train.features), train.cases.label.astype(int), **extra)
        if "n_jobs" in parameters and parameters["n_jobs"] is not None:
            # Threads add up trees in any order, which changes the last bits and so the ties.
            estimator.set_params(n_jobs=1)
        outputs = {key: predict(estimator, encoder.transform(each.features), 1) for key, each in data.sets.items()}
    said = dict.fromkeys(str(warning.message).strip().splitlines()[0] for warning in caught)
    source = f"{type(estimator).__name__}, fitted on train"
    return Predictor(name, source, kind_of(estimator, outputs), outputs, options, warnings=tuple(said))


def _encoder(features: pd.DataFrame) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    is_number = (features.dtypes == np.float64).to_numpy()
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES, sparse_output=False)
    return ColumnTransformer([("numbers", numbers, is_number), ("categories", categories, ~is_number)])


def predict(estimator: Any, features: Any, positive: Any) -> Floats:
    """The finest score that the estimator offers for the class `positive`."""
    classes = list(getattr(estimator, "classes_", [0, 1]))
    if hasattr(estimator, "predict_proba"):
        output = np.asarray(estimator.predict_proba(features))[:, classes.index(positive)]
    elif hasattr(estimator, "decision_function"):
        output = np.asarray(estimator.decision_function(features)) * (1 if classes[1] == positive else -1)
    else:
        output = np.asarray(estimator.predict(features))
        output = output == positive if hasattr(estimator, "classes_") else output
    scores: Floats = output.astype(np.float64).reshape(len(features))
    if not np.isfinite(scores).all():
        raise ValueError(f"{np.count_nonzero(~np.isfinite(scores)):,} of its scores are not finite")
    return scores


def kind_of(estimator: Any, outputs: dict[str, Floats]) -> Kind:
    if hasattr(estimator, "predict_proba"):
        return "probability"
    return "label" if detect_kind(outputs.values()) == "label" else "raw"
