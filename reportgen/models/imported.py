"""Building the estimator that a spec names, and checking its parameters before the audit."""

import inspect
import warnings
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from reportgen.errors import Refused, suggest
from reportgen.models.estimators import Modelling, is_a
from reportgen.models.weights import sampler_in
from reportgen.spec.document import KeyPath, Origin
from reportgen.spec.importing import install_fix, modules_beside
from reportgen.spec.load import LoadedSpec

# Checking an estimator's parameters before the audit, when the spec can still be refused.


class InvalidValue(Exception):
    """A parameter has a value that scikit-learn does not accept."""


class _Checked(Exception):
    """Stops a pipeline after its own checks, before anything inside it runs."""


def _stop(*_: Any, **__: Any) -> None:
    raise _Checked


def parameter_names(factory: Any) -> list[str]:
    """Gives the parameters of an estimator or of its class, or [] for anything else."""
    if not hasattr(factory, "get_params"):
        return []
    constructor = factory if isinstance(factory, type) else type(factory)
    parameters = signature(constructor).parameters.values()
    return sorted(each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))


def check_parameters(estimator: Any) -> None:
    """Checks a scikit-learn estimator's parameters without fitting it. Any other `fit` may accept other values."""
    with warnings.catch_warnings(action="ignore"):
        if not _is_fitted_by_sklearn(estimator):
            return
        if is_a(estimator, "Pipeline"):
            _check_steps(estimator)
        else:
            _check_values(estimator)


def _is_fitted_by_sklearn(estimator: Any) -> bool:
    fit = getattr(estimator, "fit", None)
    return getattr(fit, "__module__", "").startswith("sklearn.")


def _check_values(estimator: Any) -> None:
    # This is the first step of scikit-learn's `fit` methods. Some estimators declare no constraints.
    if hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InvalidValue(str(error)) from None


def _check_steps(pipeline: Any) -> None:
    from sklearn.preprocessing import FunctionTransformer

    if not isinstance(pipeline.steps, list | tuple) or not pipeline.steps:
        raise InvalidValue("`steps` must be a list of [name, estimator] pairs")

    trial = copy(pipeline)
    trial.steps = [("reportgen stops here", FunctionTransformer(_stop)), *pipeline.steps]
    # Otherwise it would write a cache, or print its progress.
    trial.memory = None
    trial.verbose = False
    with suppress(_Checked):
        trial.fit(np.empty((0, 1)), np.empty(0))


# Building the estimator that a spec names, with any others that are nested in its parameters.


def build_estimator(loaded: LoadedSpec, name: str, modelling: Modelling) -> Any:
    model = loaded.spec.models[name]
    place = _Place(loaded.origin, ("models", name))
    estimator = _build(place, str(model.estimator), model.params)
    if not any(hasattr(estimator, method) for method in ("predict", "predict_proba", "decision_function")):
        cause = f"{type(estimator).__name__} makes no predictions"
        raise place.refusal("estimator", cause, "name a model, or a pipeline that ends in one")
    kind = _estimator_type(estimator)
    if kind in modelling.unsuited_estimators:
        cause = f"{type(estimator).__name__} is a {kind}, and the task is {loaded.spec.task}"
        raise place.refusal("estimator", cause, "name an estimator that suits the task")
    if loaded.spec.weight or model.balance == "class_weight":
        key = "weight" if loaded.spec.weight else "balance: class_weight"
        if sampler := sampler_in(estimator):
            cause = f"its step {sampler} changes the training rows, so the weights from `{key}` no longer match them"
            raise place.refusal("estimator", cause, "remove that step, and set `balance: upsample` on the model")
    return estimator


def import_function(origin: Origin, path: KeyPath, name: str) -> Any:
    with modules_beside(origin.modules_folder):
        return _imported(_Place(origin, path), "function", name)


@dataclass(frozen=True)
class _Place:
    """A key of the spec, at which a refusal points."""

    origin: Origin
    path: KeyPath

    def at(self, key: str | int) -> "_Place":
        return _Place(self.origin, (*self.path, key))

    def refusal(self, key: str, cause: str, fix: str) -> Refused:
        return Refused(self.origin.problem((*self.path, key), cause, fix))


def _estimator_type(estimator: Any) -> str | None:
    try:
        return str(estimator.__sklearn_tags__().estimator_type)
    except AttributeError:
        # It, or a step of it, follows scikit-learn's interface without inheriting from it.
        return None


def _imported(place: _Place, key: str, name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    if not all(part.isidentifier() for part in name.split(".")) or not module:
        raise place.refusal(key, f'cannot import "{name}"', "give a full name such as sklearn.svm.LinearSVC")
    try:
        package = import_module(module)
    except ImportError as error:
        raise place.refusal(key, f'cannot import "{name}": {error}', install_fix(error)) from None
    except (Exception, SystemExit) as error:
        raise place.refusal(key, f"importing {module} failed: {error!r}", "correct that module") from None
    if not hasattr(package, attribute):
        known = [each for each in dir(package) if not each.startswith("_")]
        raise place.refusal(key, f'{module} has no {key} "{attribute}"', suggest(attribute, known))
    return getattr(package, attribute)


def _build(place: _Place, name: str, params: dict[str, Any]) -> Any:
    """Builds an estimator from `name`, which is a class, a function that returns an estimator, or an estimator."""
    factory = _imported(place, "estimator", name)
    no_estimator = place.refusal("estimator", f'"{name}" is not an estimator', "name something that has a `fit` method")
    if not (hasattr(factory, "fit") or inspect.isfunction(factory)):
        raise no_estimator
    arguments = {key: _argument(place.at("params").at(key), value) for key, value in params.items()}
    try:
        estimator = _construct(factory, arguments)
        check_parameters(estimator)
    except InvalidValue as error:
        raise place.refusal("params", str(error), "correct the value") from None
    except (Exception, SystemExit) as error:
        known = parameter_names(factory)
        unknown = [key for key in params if key not in known]
        fix = suggest(unknown[0], known) if known and unknown else "correct them"
        raise place.refusal("params", str(error), fix) from None
    if not hasattr(estimator, "fit"):
        raise no_estimator
    return estimator


def _construct(factory: Any, arguments: dict[str, Any]) -> Any:
    from sklearn.base import clone

    if inspect.isclass(factory) or inspect.isfunction(factory):
        return factory(**_with_tuples(factory, arguments))
    if arguments:
        return clone(factory, safe=False).set_params(**arguments)
    return factory


def _with_tuples(factory: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Turns lists into tuples for parameters such as `ngram_range`, which take nothing else. YAML has no tuples."""
    converted = dict(arguments)
    for key, parameter in inspect.signature(factory).parameters.items():
        # scikit-learn cannot clone a CatBoost whose `cat_features` are a list.
        if (isinstance(parameter.default, tuple) or key == "cat_features") and isinstance(arguments.get(key), list):
            converted[key] = tuple(arguments[key])
    return converted


def _argument(place: _Place, value: Any) -> Any:
    """Gives a value from `params`, with any estimators and functions that it names built or imported."""
    if isinstance(value, list):
        items = [_argument(place.at(number), each) for number, each in enumerate(value)]
        is_step = len(items) > 1 and isinstance(items[0], str) and hasattr(items[1], "fit")
        return tuple(items) if is_step else items
    if not isinstance(value, dict):
        return value
    if set(value) == {"function"}:
        return _imported(place, "function", str(value["function"]))
    if not isinstance(value.get("estimator"), str):
        return {key: _argument(place.at(key), each) for key, each in value.items()}
    if set(value) - {"estimator", "params"} or not isinstance(value.get("params", {}), dict):
        raise place.refusal("estimator", "a nested estimator takes only `params`", "write its arguments under `params`")
    return _build(place, value["estimator"], value.get("params", {}))
