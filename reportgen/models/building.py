"""The model objects that a spec names, ready to fit or to score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.errors import Problems
from reportgen.models.construction import build_estimator
from reportgen.models.saved import Saved, load_saved
from reportgen.spec.importing import modules_beside
from reportgen.spec.load import LoadedSpec


@dataclass(frozen=True)
class Built:
    estimators: dict[str, Any]
    fitted: dict[str, Saved]


def build_models(loaded: LoadedSpec, supplied: Mapping[str, Any], problems: Problems) -> Built:
    """`supplied` are the fitted models that were passed from Python."""
    estimators = {}
    fitted = {name: Saved(model, f"{type(model).__name__}, fitted elsewhere") for name, model in supplied.items()}
    for name, model in loaded.spec.models.items():
        with problems.gather():
            if model.estimator is not None:
                with modules_beside(loaded.origin.folder):
                    estimators[name] = build_estimator(loaded, name)
            elif model.file is not None:
                with modules_beside(loaded.origin.folder):
                    fitted[name] = load_saved(loaded, name)
    return Built(estimators, fitted)
