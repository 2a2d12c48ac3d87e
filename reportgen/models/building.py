"""The model objects that a spec names, ready to fit or to score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.errors import Problems
from reportgen.models.estimators import build_estimator
from reportgen.spec.load import LoadedSpec


@dataclass(frozen=True)
class Built:
    estimators: dict[str, Any]
    fitted: dict[str, Any]


def build_models(loaded: LoadedSpec, supplied: Mapping[str, Any], problems: Problems) -> Built:
    """`supplied` are the fitted models that were passed from Python."""
    estimators = {}
    for name, model in loaded.spec.models.items():
        if model.estimator is not None:
            with problems.gather():
                estimators[name] = build_estimator(loaded, name)
    return Built(estimators, dict(supplied))
