"""The model objects that a spec names, ready to fit or to score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.errors import Problems
from reportgen.models.imported import build_estimator
from reportgen.models.modelling import Modelling
from reportgen.models.own_threshold import on_scale_of_spec
from reportgen.models.saved.loading import Saved, from_python, load_saved
from reportgen.spec.importing import modules_beside
from reportgen.spec.load import LoadedSpec


@dataclass(frozen=True)
class ModelObjects:
    estimators: dict[str, Any]
    fitted: dict[str, Saved]
    modelling: Modelling


def build_models(
    loaded: LoadedSpec, supplied: Mapping[str, Any], modelling: Modelling, problems: Problems
) -> ModelObjects:
    """`supplied` are the fitted models that were passed from Python."""
    estimators = {}
    fitted = {}
    for name, model in loaded.spec.models.items():
        with problems.gather():
            if name in supplied:
                fitted[name] = from_python(on_scale_of_spec(supplied[name], model), modelling)
            elif model.estimator is not None:
                with modules_beside(loaded.origin.modules_folder):
                    estimators[name] = on_scale_of_spec(build_estimator(loaded, name, modelling), model)
            elif model.file is not None:
                with modules_beside(loaded.origin.modules_folder):
                    fitted[name] = load_saved(loaded, name, modelling)
    return ModelObjects(estimators, fitted, modelling)
