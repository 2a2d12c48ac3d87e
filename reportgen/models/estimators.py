"""Building a spec's estimators and reading their output. scikit-learn is imported only when there is one."""

from importlib import import_module
from typing import Any

import numpy as np

from reportgen.errors import Refused, suggest
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Task
from reportgen.stats.arrays import Floats


def build_estimator(loaded: LoadedSpec, name: str) -> Any:
    from sklearn.base import BaseEstimator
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
    kind = estimator.__sklearn_tags__().estimator_type if isinstance(estimator, BaseEstimator) else None
    if (kind, loaded.spec.task) in (("classifier", "regression"), ("regressor", "multiclass")):
        cause = f"{class_name} is a {kind}, and the task is {loaded.spec.task}"
        raise refusal("estimator", cause, "name an estimator that suits the task")
    return estimator


def linear_baseline(task: Task) -> Any:
    from sklearn.linear_model import LinearRegression, LogisticRegression

    return LinearRegression() if task == "regression" else LogisticRegression(max_iter=1000)


def predict(estimator: Any, features: Any, task: Task, labels: list[Any]) -> Floats:
    """The finest output that the estimator offers. `labels` are its own names for our classes, in our order."""
    if task == "regression":
        output = np.reshape(estimator.predict(features), len(features))
    elif task == "binary":
        output = np.reshape(_score(estimator, features, labels[1]), len(features))
    elif hasattr(estimator, "predict_proba"):
        # A class that it never saw gets probability 0.
        place = np.array([[own == label for label in labels] for own in estimator.classes_])
        output = np.asarray(estimator.predict_proba(features)) @ place
    else:
        predicted = np.reshape(estimator.predict(features), len(features))
        output = np.column_stack([predicted == label for label in labels])
    values: Floats = output.astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"{np.count_nonzero(~np.isfinite(values)):,} of its scores are not finite")
    return values


def _score(estimator: Any, features: Any, positive: Any) -> Any:
    classes = list(getattr(estimator, "classes_", [0, 1]))
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(features)) @ np.array([each == positive for each in classes])
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(features)) * (1 if classes[1] == positive else -1)
    output = np.asarray(estimator.predict(features))
    return output == positive if hasattr(estimator, "classes_") else output
