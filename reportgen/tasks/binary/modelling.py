"""A binary model's output is one score a row, higher for the positive class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.data.labels import class_key
from reportgen.models.estimators import (
    class_probabilities,
    classes_of,
    finds_outliers,
    gives_margins,
    gives_probabilities,
    margins_of,
    single_output,
)
from reportgen.models.modelling import ModelClasses, Modelling
from reportgen.models.saved.unusable import Unusable
from reportgen.spec.models import Model


class BinaryModelling(Modelling):
    assumed_classes = 2

    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        return np.reshape(_score(estimator, features, positive=labels[1]), len(features))

    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        negative, positive = (class_key(name) for name in names)
        own = classes.by_key
        if len(own) != 2 or (positive not in own and set(own) != {"0", "1"}):
            raise Unusable(f'its classes are {classes.listed}, not "{names[1]}" and one other', classes.FIX)
        if positive not in own:
            if negative in own:
                # Its 1 is the data's negative class, as when a model of 0 and 1 meets labels of 1 and 2.
                raise classes.mismatch(names)
            negative = "0"
            positive = "1"
        return [own.get(negative), own[positive]]

    def with_direction(self, options: Model, estimator: Any, labels: list[Any], names: Sequence[str]) -> Model:
        if "direction" in options.model_fields_set:
            return options
        if finds_outliers(estimator):
            # Outliers are the positives, unless the labels are the detector's own, in which 1 is an inlier.
            is_lower = [class_key(name) for name in names] != ["-1", "1"]
        else:
            # A lone score is for the model's second class.
            is_lower = not classes_of(estimator) and not hasattr(estimator, "predict_proba") and labels[1] == 0
        return options.model_copy(update={"direction": "lower"}) if is_lower else options

    def thresholded_label(self, labels: list[Any]) -> Any:
        return labels[1]


def _score(estimator: Any, features: Any, positive: Any) -> Any:
    classes = classes_of(estimator)
    if gives_probabilities(estimator):
        return class_probabilities(estimator, features) @ np.array([each == positive for each in classes or (0, 1)])
    if gives_margins(estimator):
        margins = margins_of(estimator, features)
        return -margins if classes and classes[0] == positive else margins
    output = single_output(estimator, features)
    return output == positive if classes else output
