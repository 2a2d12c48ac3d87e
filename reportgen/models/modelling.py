"""What a model's output means. Each task supplies its own answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from reportgen.data.numbers import widen
from reportgen.models.estimators import OVERSHOOT, gives_probabilities
from reportgen.models.saved.unusable import Unusable
from reportgen.spec.models import Kind, Model
from reportgen.stats.arrays import Floats, blocks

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
        """The finest output that the estimator offers. `labels` are its own names for our classes, in our order."""
        values = widen(self.output(estimator, features, labels))
        if not np.isfinite(values).all():
            raise ValueError(f"{np.count_nonzero(~np.isfinite(values)):,} of its scores are not finite")
        return values

    @abstractmethod
    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        """What `predict` gives, as an array of any type and not yet checked."""

    def kind_of_estimator(self, estimator: Any, outputs: Iterable[Floats]) -> OutputKind:
        if gives_probabilities(estimator):
            return "probability"
        return "label" if detect_kind(outputs) == "label" else "raw"

    def kind_of_column(self, model: Model, outputs: Iterable[Floats]) -> OutputKind:
        """The kind of a model's predictions, once they have been read from their columns."""
        if isinstance(model.predictions, dict):
            return "probability"
        return model.kind or detect_kind(outputs)

    @abstractmethod
    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        """A fitted model's own label for each of our classes, or None if it lacks the class. Raises `Unusable`."""

    def with_direction(self, options: Model, estimator: Any, labels: list[Any], names: Sequence[str]) -> Model:
        """The options, with the direction that the estimator implies if they state none. `names` are our classes."""
        return options

    def thresholded_label(self, labels: list[Any]) -> Any | None:
        """Which of the `labels` a threshold decides for. None if the task's decisions use no threshold."""
        return None


def as_stated(
    found: OutputKind, stated: Kind | None, outputs: dict[str, Floats]
) -> tuple[OutputKind, dict[str, Floats]]:
    """The kind and the outputs of a model object, once the spec's `kind` is heeded. Raises `Unusable`."""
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
