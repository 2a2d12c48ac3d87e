"""XGBoost's and LightGBM's own files and Booster objects, behind the scikit-learn interface."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from reportgen.models.estimators import LIGHTGBM_PROBABILITIES, XGBOOST_PROBABILITIES
from reportgen.models.modelling import Modelling
from reportgen.models.wrappers import is_a, library_of


def load_xgboost(path: Path) -> Any:
    import xgboost

    return xgboost.Booster(model_file=path)


def load_lightgbm(path: Path) -> Any:
    import lightgbm

    text = path.read_text(encoding="utf-8")
    # LightGBM may end the process on a file that is cut short, or reads it without its categories.
    ending = text.rstrip().rpartition("\n")[2]
    is_whole = ending == "end of parameters" or ending.startswith("pandas_categorical:")
    if not (text.startswith("tree\n") and is_whole):
        raise ValueError("it is not a whole LightGBM model, as `save_model` writes it")
    return lightgbm.Booster(model_str=text)


def booster_of(model: Any) -> Any:
    """The Booster inside a model of either library, or None."""
    if isinstance(model, BoosterModel):
        return model.booster
    if is_a(model, "XGBModel") and model.__sklearn_is_fitted__():
        return model.get_booster()
    if is_a(model, "LGBMModel") and model.__sklearn_is_fitted__():
        return model.booster_
    return None


def is_xgboost(booster: Any) -> bool:
    return "xgboost" in library_of(booster)


def is_catboost(model: Any) -> bool:
    return is_a(model, "CatBoost")


def booster_names(booster: Any) -> list[str]:
    if is_xgboost(booster):
        return list(booster.feature_names or ())
    names = list(booster.feature_name())
    # What LightGBM makes up when it is fitted on an array.
    return [] if names == [f"Column_{number}" for number in range(len(names))] else names


def as_estimator(model: Any, modelling: Modelling) -> Any:
    """A Booster is wrapped according to its objective. Any other model is returned as it is."""
    if not (is_a(model, "Booster") and library_of(model) & {"xgboost", "lightgbm"}):
        return model
    if is_xgboost(model):
        learner = _learner(model)
        objective = learner["objective"]["name"]
        classes = int(learner["learner_model_param"]["num_class"])
    else:
        description = model.dump_model(num_iteration=1)
        objective = description.get("objective", "custom").split()[0]
        classes = description["num_class"]
    if objective in modelling.plain_objectives:
        return BoosterModel(model, objective)
    if objective in XGBOOST_PROBABILITIES + LIGHTGBM_PROBABILITIES:
        return ProbabilityBooster(model, objective, classes)
    if classes > 1 or objective == "binary:logitraw":
        return MarginBooster(model, objective, classes)
    return BoosterModel(model, objective)


def _learner(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]


def _rounds(booster: Any) -> tuple[int, int]:
    """After early stopping, XGBoost's scikit-learn classes predict from the best round, and a Booster from all."""
    best = booster.attr("best_iteration")
    if best is None or not booster.attr("scikit_learn") or _learner(booster)["gradient_booster"]["name"] == "gblinear":
        return 0, 0
    return 0, int(best) + 1


class BoosterModel:
    """It gives one number a row."""

    def __init__(self, booster: Any, objective: str) -> None:
        self.booster = booster
        self.objective = objective
        self.n_features_in_ = booster.num_features() if is_xgboost(booster) else booster.num_feature()

    def predict(self, features: Any) -> Any:
        return self.output(features)

    def output(self, features: Any) -> Any:
        if not is_xgboost(self.booster):
            return self.booster.predict(features)
        if self.objective == "multi:softmax":
            # Its plain output is only the likeliest class.
            return softmax(self.xgboost_output(features, output_margin=True), axis=1)
        return self.xgboost_output(features)

    def xgboost_output(self, features: Any, *, output_margin: bool = False, base_margin: Any = None) -> Any:
        import xgboost

        rows = xgboost.DMatrix(features, enable_categorical=True, base_margin=base_margin)
        return self.booster.predict(rows, output_margin=output_margin, iteration_range=_rounds(self.booster))


class _ClassBooster(BoosterModel):
    """Both libraries number the classes from 0, and give a binary model one output."""

    def __init__(self, booster: Any, objective: str, classes: int) -> None:
        super().__init__(booster, objective)
        self.classes_ = list(range(max(classes, 2)))


class ProbabilityBooster(_ClassBooster):
    def predict_proba(self, features: Any) -> Any:
        output = self.output(features)
        return np.column_stack([1 - output, output]) if output.ndim == 1 else output


class MarginBooster(_ClassBooster):
    def decision_function(self, features: Any) -> Any:
        output = self.output(features)
        return output[:, 1] - output[:, 0] if output.shape[1:] == (2,) else output

    def predict(self, features: Any) -> Any:
        margins = self.decision_function(features)
        return (margins > 0).astype(int) if margins.ndim == 1 else margins.argmax(axis=1)
