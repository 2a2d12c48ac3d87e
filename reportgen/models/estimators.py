"""Reading an estimator's output. scikit-learn is imported only when there is one."""

from typing import Any

import numpy as np

from reportgen.data.numbers import widen
from reportgen.spec.schema import Task
from reportgen.stats.arrays import Floats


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
        probabilities = np.asarray(estimator.predict_proba(features))
        classes = getattr(estimator, "classes_", range(len(labels)))
        output = probabilities @ np.array([[own == label for label in labels] for own in classes])
    else:
        predicted = np.reshape(estimator.predict(features), len(features))
        output = np.column_stack([predicted == label for label in labels])
    values = widen(output)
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
