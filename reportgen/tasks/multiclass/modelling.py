"""A multiclass model's output is a probability for each row and class."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from reportgen.data.labels import class_key
from reportgen.models.estimators import class_probabilities, gives_probabilities, predicted_classes
from reportgen.models.modelling import ModelClasses, Modelling, OutputKind
from reportgen.models.saved.unusable import Unusable
from reportgen.spec.models import Model
from reportgen.stats.arrays import Floats


class MulticlassModelling(Modelling):
    unsuited_estimators = ("regressor",)

    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        if not gives_probabilities(estimator):
            predicted = predicted_classes(estimator, features)
            return np.column_stack([predicted == label for label in labels])
        probabilities = class_probabilities(estimator, features)
        classes = getattr(estimator, "classes_", range(len(labels)))
        # A class that it never saw gets probability 0.
        into_our_order = np.array([[own == label for label in labels] for own in classes])
        return probabilities @ into_our_order

    def kind_of_column(self, model: Model, outputs: Iterable[Floats]) -> OutputKind:
        if model.kind == "logit":
            # The softmax was applied as they were read.
            return "probability"
        return super().kind_of_column(model, outputs)

    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        ours = [class_key(name) for name in names]
        if not classes.by_key or not set(classes.by_key) <= set(ours):
            raise classes.mismatch(names)
        if not hasattr(model, "predict_proba") and not hasattr(model, "classes_"):
            raise Unusable("it gives one number a row, not a class", "save a classifier")
        return [classes.by_key.get(key) for key in ours]
