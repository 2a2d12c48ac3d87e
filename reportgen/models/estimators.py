"""Reading an estimator's output and what it means, also inside the objects that wrap it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

import numpy as np

from reportgen.data.numbers import widen
from reportgen.spec.models import Kind, Model
from reportgen.stats.arrays import Floats, blocks

# Looking inside the scikit-learn objects that wrap other models.


SEARCHES = ("BaseSearchCV",)
THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
ENSEMBLES = ("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor")
HISTOGRAM_BOOSTERS = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")


def is_a(model: Any, *class_names: str) -> bool:
    """Works as `isinstance` by class name, without importing a library that the model may not need."""
    return any(each.__name__ in class_names for each in type(model).__mro__)


def library_of(model: Any) -> set[str]:
    """Gives the packages that define its class and its base classes."""
    return {each.__module__.partition(".")[0] for each in type(model).__mro__}


def answering_chain(model: Any) -> list[Any]:
    """Gives the model, then each one inside it whose output it hands on unchanged."""
    if is_a(model, "Pipeline"):
        inner = model.steps[-1][1]
    elif is_a(model, "FrozenEstimator"):
        inner = model.estimator
    elif is_a(model, *SEARCHES):
        inner = getattr(model, "best_estimator_", model.estimator)
    elif is_a(model, *THRESHOLDS, "RFE"):
        inner = getattr(model, "estimator_", model.estimator)
    elif is_a(model, "StackingClassifier"):
        inner = getattr(model, "final_estimator_", model.final_estimator)
    else:
        return [model]
    return [model, *answering_chain(inner)]


def members(model: Any) -> list[Any]:
    """Gives the fitted models to which a wrapper hands its own input unchanged."""
    if is_a(model, "FrozenEstimator"):
        return [model.estimator]
    if is_a(model, *SEARCHES):
        return [model.best_estimator_] if hasattr(model, "best_estimator_") else []
    if is_a(model, *THRESHOLDS, "SelfTrainingClassifier"):
        return [getattr(model, "estimator_", model.estimator)]
    if is_a(model, "CalibratedClassifierCV"):
        return [each.estimator for each in getattr(model, "calibrated_classifiers_", ())]
    if is_a(model, *ENSEMBLES, "OneVsRestClassifier", "OneVsOneClassifier"):
        return [each for each in getattr(model, "estimators_", ()) if not isinstance(each, str)]
    if is_a(model, "TransformedTargetRegressor"):
        return [model.regressor_] if hasattr(model, "regressor_") else []
    if is_a(model, "FeatureUnion"):
        return [each for _, each in model.transformer_list if not isinstance(each, str)]
    if is_a(model, *HISTOGRAM_BOOSTERS) and getattr(model, "_preprocessor", None) is not None:
        # It encodes its categories with a ColumnTransformer of its own, which no public attribute shows.
        return [model._preprocessor]
    return []


def threshold_wrapper(model: Any) -> Any:
    """Gives the FixedThresholdClassifier or TunedThresholdClassifierCV that makes the model's decisions, or None."""
    return next((each for each in answering_chain(model) if is_a(each, *THRESHOLDS)), None)


class Unusable(Exception):
    """A model cannot be used, for this cause and with this fix. The caller adds its place in the spec."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}"


def require(subject: str, *modules: str, install: str = "") -> None:
    """Raises `Unusable` unless the modules are installed. `install` names the package, if its name differs."""
    if not all(map(find_spec, modules)):
        raise Unusable(f"{subject} need {' and '.join(modules)}", f"run `pip install {install or ' '.join(modules)}`")


# Reading an estimator's output.


# The objectives, with their aliases, under which a classifier gives probabilities.
XGBOOST_PROBABILITIES = ("binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax")
LIGHTGBM_PROBABILITIES = (
    *("binary", "cross_entropy", "xentropy"),
    *("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"),
)
# Sums in single precision are off by about this.
OVERSHOOT = 1e-5


def classes_of(estimator: Any) -> list[Any]:
    """Gives the model's classes, or [] if it names none. A regressor of CatBoost has the attribute all the same."""
    classes = getattr(estimator, "classes_", None)
    return [] if classes is None else list(classes)


def gives_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") and not gives_margins(estimator)


def gives_margins(estimator: Any) -> bool:
    """Says whether its score is a number on a scale of its own, on which a higher one means its second class."""
    if not hasattr(estimator, "predict_proba"):
        return hasattr(estimator, "decision_function")
    return decides_by_margin(estimator) or _calls_margins_probabilities(estimator)


def decides_by_margin(estimator: Any) -> bool:
    """Says whether it holds a threshold on its `decision_function`."""
    wrapper = threshold_wrapper(estimator)
    return wrapper is not None and wrapper.response_method == "decision_function"


def _calls_margins_probabilities(estimator: Any) -> bool:
    """Says whether its `predict_proba` gives margins, as XGBoost's and LightGBM's do under some objectives."""
    last = answering_chain(estimator)[-1]
    if is_a(last, "XGBClassifier"):
        return isinstance(last.objective, str) and last.objective not in XGBOOST_PROBABILITIES
    if is_a(last, "LGBMClassifier"):
        return last.objective is not None and last.objective not in LIGHTGBM_PROBABILITIES
    return False


def finds_outliers(estimator: Any) -> bool:
    """Says whether it is one of scikit-learn's outlier detectors, whose score is low for an outlier."""
    return is_a(answering_chain(estimator)[-1], "OutlierMixin")


def class_probabilities(estimator: Any, features: Any) -> Any:
    """Gives `predict_proba` with rows scaled to sum to 1, since a one-against-all model scores each class by itself."""
    scores = np.asarray(estimator.predict_proba(features))
    totals = scores.sum(axis=1, keepdims=True)
    are_chances = ((scores >= 0) & (scores <= 1)).all(axis=1, keepdims=True)
    return scores / np.where(are_chances & (np.abs(totals - 1) > OVERSHOOT), totals, 1)


def predicted_classes(estimator: Any, features: Any) -> Any:
    if _calls_margins_probabilities(estimator):
        return np.asarray(estimator.classes_)[np.argmax(estimator.predict_proba(features), axis=1)]
    return np.reshape(estimator.predict(features), len(features))


def single_output(estimator: Any, features: Any) -> Any:
    """Gives the output of `predict` as one value a row. Raises `Unusable` if there are several."""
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


# What a model's output means. Each task supplies its own answer.


OutputKind = Kind | Literal["quantity"]


@dataclass(frozen=True)
class ModelClasses:
    """The classes of a model that was fitted elsewhere."""

    # The model's own label for each, by the `class_key` of its name.
    by_key: dict[str, Any]
    # Their names, as messages list them.
    listed: str

    FIX: ClassVar[str] = (
        "fit it on the labels in the data, or give the data's label for each of its classes in `classes`"
    )

    def mismatch(self, names: Sequence[str]) -> Unusable:
        return Unusable(f"its classes are {self.listed}, and the data's are {', '.join(names) or 'none'}", self.FIX)


class Modelling(ABC):
    # scikit-learn's `estimator_type` of the estimators that cannot do the task.
    unsuited_estimators: ClassVar[tuple[str, ...]] = ()
    # The objectives of XGBoost and LightGBM whose output is taken as it is, though it could be a probability.
    plain_objectives: ClassVar[tuple[str, ...]] = ()
    # How many classes a fitted model is taken to have if neither it nor the spec names them.
    assumed_classes: ClassVar[int] = 0

    def predict(self, estimator: Any, features: Any, labels: list[Any]) -> Floats:
        """Gives the estimator's finest output. `labels` are its own names for our classes, in our order."""
        values = widen(self.output(estimator, features, labels))
        if not np.isfinite(values).all():
            raise ValueError(f"{np.count_nonzero(~np.isfinite(values)):,} of its scores are not finite")
        return values

    @abstractmethod
    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        """Gives the values for `predict`, as an array of any type and not yet checked."""

    def kind_of_estimator(self, estimator: Any, outputs: Iterable[Floats]) -> OutputKind:
        if gives_probabilities(estimator):
            return "probability"
        return "label" if detect_kind(outputs) == "label" else "raw"

    def kind_of_column(self, model: Model, outputs: Iterable[Floats]) -> OutputKind:
        """Gives the kind of a model's predictions, once they have been read from their columns."""
        if isinstance(model.predictions, dict):
            return "probability"
        return model.kind or detect_kind(outputs)

    @abstractmethod
    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        """Gives a fitted model's own label for each of our classes, or None for one it lacks. Raises `Unusable`."""

    def with_direction(self, options: Model, estimator: Any, labels: list[Any], names: Sequence[str]) -> Model:
        """Adds the direction that the estimator implies to options that state none. `names` are our classes."""
        return options

    def thresholded_label(self, labels: list[Any]) -> Any | None:
        """Gives the one of the `labels` that a threshold decides for, or None if the task uses no threshold."""
        return None


def as_stated(
    found: OutputKind, stated: Kind | None, outputs: dict[str, Floats]
) -> tuple[OutputKind, dict[str, Floats]]:
    """Gives a model object's kind and outputs, once the spec's `kind` is heeded. Raises `Unusable`."""
    kind = stated or found
    if found == "probability" and kind not in ("probability", "raw"):
        raise Unusable(f"it gives probabilities, so `kind: {kind}` does not describe it", "remove `kind`")
    if kind == "label" and found != "label":
        raise Unusable("it gives scores, so `kind: label` does not describe it", "remove `kind`, and set `threshold`")
    if kind != "probability":
        return kind, outputs
    for values in outputs.values():
        outside = (values < -OVERSHOOT) | (values > 1 + OVERSHOOT)
        if outside.any():
            spread = f"min {values.min():.3g}, max {values.max():.3g}"
            cause = f"{outside.sum():,} of {values.size:,} scores are outside [0, 1] ({spread})"
            raise Unusable(cause, "set `kind: logit` if they are logits, or supply its predictions")
    return kind, {key: values.clip(0, 1) for key, values in outputs.items()}


def detect_kind(outputs: Iterable[Floats]) -> Kind:
    parts = [values[rows] for values in outputs for rows in blocks(len(values))]
    if all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in parts):
        return "label"
    if any(((part < 0) | (part > 1)).any() for part in parts):
        return "raw"
    return "probability"
