"""Getting the rows' weights to the model inside a pipeline, a search or an ensemble."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

from reportgen.models.estimators import ENSEMBLES, SEARCHES, is_a
from reportgen.stats.arrays import Floats

WEIGHT = "sample_weight"


@dataclass(frozen=True)
class Weighting:
    """How `fit` gets the weights: as `parameter`, or not at all if that is "". `left_out` are inner models without."""

    parameter: str = ""
    # Whether they travel by scikit-learn's metadata routing.
    routed: bool = False
    left_out: tuple[str, ...] = ()

    def fit(self, estimator: Any, x: Any, y: Any, weight: Floats) -> None:
        from sklearn import config_context

        arguments = {self.parameter: weight} if self.parameter else {}
        with config_context(enable_metadata_routing=self.routed or None):
            if self.routed:
                _request_weights(estimator)
            estimator.fit(x, y, **arguments)


def weighting_of(estimator: Any) -> Weighting:
    if sampler_in(estimator):
        return Weighting()
    parts = _parts(estimator)
    tried = [each for part in parts for each in _candidates(part) if hasattr(each, "predict")]
    if not all(map(_forwarded, tried)):
        # A search would count the candidates that take no weights as failures.
        return Weighting()
    if parameter := _forwarded(estimator):
        return Weighting(parameter)
    models = [each for each in parts if hasattr(each, "predict") and len(_parts(each)) == 1]
    if any(map(_takes_weights, models)) and all(map(_can_route, parts)):
        left_out = dict.fromkeys(type(each).__name__ for each in models if not _takes_weights(each))
        return Weighting(WEIGHT, routed=True, left_out=tuple(left_out))
    return Weighting(_of_last_step(estimator))


def sampler_in(estimator: Any) -> str:
    """Names a pipeline's step that adds or drops rows, as those of imbalanced-learn do, or gives ""."""
    steps = [step for part in _parts(estimator) for _, step in getattr(part, "steps", ())]
    return next((type(step).__name__ for step in steps if hasattr(step, "fit_resample")), "")


def _takes_weights(estimator: Any, method: str = "fit") -> bool:
    return hasattr(estimator, method) and WEIGHT in signature(getattr(estimator, method)).parameters


def _of_last_step(estimator: Any) -> str:
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        inner = _of_last_step(last)
        return f"{name}__{inner}" if inner else ""
    return WEIGHT if _takes_weights(estimator) else ""


def _forwarded(estimator: Any) -> str:
    """Gives the argument of `fit` that reaches every inner model with no routing, or ""."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        inner = _forwarded(last)
        return f"{name}__{inner}" if inner else ""
    if is_a(estimator, *SEARCHES, "RFE") and not is_a(estimator, "RFECV"):
        return _forwarded(estimator.estimator)
    if is_a(estimator, "TransformedTargetRegressor"):
        return WEIGHT if estimator.regressor is None else _forwarded(estimator.regressor)
    if is_a(estimator, *ENSEMBLES):
        inner_models = [each for _, each in estimator.estimators if each != "drop"]
        if getattr(estimator, "final_estimator", None) is not None:
            inner_models.append(estimator.final_estimator)
        return WEIGHT if all(_forwarded(each) == WEIGHT for each in inner_models) else ""
    if is_a(estimator, "CalibratedClassifierCV") and estimator.estimator is not None:
        return WEIGHT if _takes_weights(estimator.estimator) else ""
    return WEIGHT if _takes_weights(estimator) else ""


def _parts(estimator: Any) -> list[Any]:
    """Gives the estimator and all that are nested in it."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(each for each in nested if hasattr(each, "fit"))]


def _candidates(search: Any) -> list[Any]:
    """Gives the estimators that a search swaps in."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", [])
    if isinstance(grids, dict):
        grids = [grids]
    choices = [values for grid in grids for values in grid.values() if isinstance(values, list | tuple)]
    return [each for values in choices for each in values if hasattr(each, "fit")]


def _can_route(part: Any) -> bool:
    try:
        part.get_metadata_routing()
    except (AttributeError, NotImplementedError):
        return False
    return True


def _request_weights(estimator: Any) -> None:
    """Routes the weights to models and the scorers that choose among them. Transformers get none, as in a pipeline."""
    from sklearn.base import is_classifier
    from sklearn.metrics import get_scorer

    parts = _parts(estimator)
    parts += [each for part in parts for candidate in _candidates(part) for each in _parts(candidate)]
    for part in parts:
        if _takes_weights(part) and hasattr(part, "set_fit_request"):
            part.set_fit_request(sample_weight=hasattr(part, "predict"))
        if _takes_weights(part, "score") and hasattr(part, "set_score_request"):
            part.set_score_request(sample_weight=True)
        if is_a(part, "RFECV") and part.scoring is None:
            # Its default, spelt out so that it can ask for the weights.
            part.scoring = "accuracy" if is_classifier(part) else "r2"
        chooses = is_a(part, *SEARCHES, "RFECV", "TunedThresholdClassifierCV")
        if chooses and (isinstance(part.scoring, str) or hasattr(part.scoring, "set_score_request")):
            part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)
