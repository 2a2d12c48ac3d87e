"""Checking an estimator's parameters before the audit, when the spec can still be refused."""

import warnings
from contextlib import suppress
from copy import copy
from inspect import signature
from typing import Any

import numpy as np

from reportgen.models.wrappers import is_a


class InvalidValue(Exception):
    """A parameter has a value that scikit-learn does not accept."""


class _Checked(Exception):
    """Stops a pipeline after its own checks, before anything inside it runs."""


def _stop(*_: Any, **__: Any) -> None:
    raise _Checked


def parameter_names(factory: Any) -> list[str]:
    """The parameters of an estimator or of its class. Empty for anything else."""
    if not hasattr(factory, "get_params"):
        return []
    constructor = factory if isinstance(factory, type) else type(factory)
    parameters = signature(constructor).parameters.values()
    return sorted(each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))


def check_parameters(estimator: Any) -> None:
    """Nothing is fitted. Another library's `fit`, or the user's, may accept other values, so it is not checked."""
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
