"""A regression model's output is one quantity a row."""

from collections.abc import Iterable, Sequence
from typing import Any

from reportgen.models.estimators import single_output
from reportgen.models.modelling import ModelClasses, Modelling, OutputKind
from reportgen.spec.models import Model
from reportgen.stats.arrays import Floats


class RegressionModelling(Modelling):
    unsuited_estimators = ("classifier",)
    # These give numbers from 0 to 1, which are as good a quantity as a probability.
    plain_objectives = ("reg:logistic", "cross_entropy")

    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        return single_output(estimator, features)

    def kind_of_estimator(self, estimator: Any, outputs: Iterable[Floats]) -> OutputKind:
        return "quantity"

    def kind_of_column(self, model: Model, outputs: Iterable[Floats]) -> OutputKind:
        return "quantity"

    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        if classes.by_key:
            raise classes.mismatch(names)
        return []
