"""Reading an estimator's output. scikit-learn is imported only when there is one."""

from typing import Any

import numpy as np

from reportgen.models.saved.unusable import Unusable
from reportgen.models.wrappers import answering_chain, is_a, threshold_wrapper

# The objectives, with their aliases, under which a classifier gives probabilities.
XGBOOST_PROBABILITIES = ("binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax")
LIGHTGBM_PROBABILITIES = (
    *("binary", "cross_entropy", "xentropy"),
    *("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"),
)
# Sums in single precision are off by about this.
OVERSHOOT = 1e-5


def classes_of(estimator: Any) -> list[Any]:
    """Empty for a model that names no classes. A regressor of CatBoost has the attribute all the same."""
    classes = getattr(estimator, "classes_", None)
    return [] if classes is None else list(classes)


def gives_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") and not gives_margins(estimator)


def gives_margins(estimator: Any) -> bool:
    """Whether its score is a number on a scale of its own, on which a higher one means its second class."""
    if not hasattr(estimator, "predict_proba"):
        return hasattr(estimator, "decision_function")
    return decides_by_margin(estimator) or _calls_margins_probabilities(estimator)


def decides_by_margin(estimator: Any) -> bool:
    """Whether it holds a threshold on its `decision_function`."""
    wrapper = threshold_wrapper(estimator)
    return wrapper is not None and wrapper.response_method == "decision_function"


def _calls_margins_probabilities(estimator: Any) -> bool:
    """The `predict_proba` of XGBoost and LightGBM returns whatever the objective gives."""
    last = answering_chain(estimator)[-1]
    if is_a(last, "XGBClassifier"):
        return isinstance(last.objective, str) and last.objective not in XGBOOST_PROBABILITIES
    if is_a(last, "LGBMClassifier"):
        return last.objective is not None and last.objective not in LIGHTGBM_PROBABILITIES
    return False


def finds_outliers(estimator: Any) -> bool:
    """Whether it is one of scikit-learn's outlier detectors, whose score is low for an outlier."""
    return is_a(answering_chain(estimator)[-1], "OutlierMixin")


def class_probabilities(estimator: Any, features: Any) -> Any:
    """A one-against-all model scores each class by itself, so its rows are scaled to sum to 1, as scikit-learn does."""
    scores = np.asarray(estimator.predict_proba(features))
    totals = scores.sum(axis=1, keepdims=True)
    are_chances = ((scores >= 0) & (scores <= 1)).all(axis=1, keepdims=True)
    return scores / np.where(are_chances & (np.abs(totals - 1) > OVERSHOOT), totals, 1)


def predicted_classes(estimator: Any, features: Any) -> Any:
    if _calls_margins_probabilities(estimator):
        return np.asarray(estimator.classes_)[np.argmax(estimator.predict_proba(features), axis=1)]
    return np.reshape(estimator.predict(features), len(features))


def single_output(estimator: Any, features: Any) -> Any:
    """What `predict` gives, as one value a row. Raises `Unusable` if there are several."""
    output = np.asarray(estimator.predict(features))
    last = answering_chain(estimator)[-1]
    if is_a(last, "CatBoost") and last.get_all_params()["loss_function"] == "RMSEWithUncertainty":
        # The mean, without the variance.
        return output[:, 0]
    if output.size > len(features):
        cause = f"it gives {output.size // len(features)} outputs for each row, and one is needed"
        raise Unusable(cause, "fit it for one target or quantile, or supply its predictions")
    return output.reshape(len(features))


def margins_of(estimator: Any, features: Any) -> Any:
    if _calls_margins_probabilities(estimator):
        return np.reshape(estimator.predict_proba(features), (len(features), -1))[:, -1]
    return np.asarray(estimator.decision_function(features))
