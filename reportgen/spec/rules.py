"""Checks that span several keys of a spec."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reportgen.errors import suggest
from reportgen.spec.document import KeyPath
from reportgen.spec.schema import RESERVED_MODELS, Spec

Faults = Iterator[tuple[KeyPath, str, str]]


@dataclass(frozen=True)
class Supplied:
    """The names of the frames and fitted models that were passed from Python."""

    datasets: frozenset[str] = frozenset()
    models: frozenset[str] = frozenset()


def _datasets(spec: Spec, supplied: Supplied) -> Faults:
    if not spec.datasets:
        yield ("datasets",), "no dataset is given", "add `datasets: {test: scores.csv}`"
    for name, dataset in spec.datasets.items():
        if dataset.path is None and name not in supplied.datasets:
            yield ("datasets", name), "no file is named", "add `path`"


def _models(spec: Spec, supplied: Supplied) -> Faults:
    if not spec.models:
        yield ("models",), "no model is given", "add `models: {production: {predictions: score}}`"
    for name, model in spec.models.items():
        path = ("models", name)
        if name in RESERVED_MODELS:
            yield path, f'"{name}" is the name of a baseline', "give the model another name"
        sources = [model.predictions is not None, model.estimator is not None, name in supplied.models]
        if sum(sources) != 1:
            yield path, "a model needs exactly one source", "give either `predictions` or `estimator`"
        elif model.params and model.estimator is None:
            yield (*path, "params"), "only an estimator takes `params`", "remove it"
        elif model.predictions is None:
            for key in sorted({"kind", "direction"} & model.model_fields_set):
                yield (*path, key), f"`{key}` describes a column of predictions", "remove it"
        if model.predictions == spec.target:
            yield (*path, "predictions"), "this column is the target itself", "name the model's scores"


def _champion(spec: Spec, _: Supplied) -> Faults:
    if spec.champion is not None and spec.champion not in (known := [*spec.models, *RESERVED_MODELS[:2]]):
        yield ("champion",), f'"{spec.champion}" is not one of the models', suggest(spec.champion, known)


def _days(spec: Spec, _: Supplied) -> Faults:
    if spec.per_day and spec.time is None:
        yield ("budget", "per"), "a budget per day needs each row's date", "name the date column in `time`"


def _deciding_metric(spec: Spec, _: Supplied) -> Faults:
    if spec.decide_by and spec.decide_by.endswith("_budget") and spec.budget is None:
        yield ("decide_by",), f"{spec.decide_by} needs a budget", "add `budget`, or name another metric"


def _amounts(spec: Spec, _: Supplied) -> Faults:
    for key in ("costs", "benefits"):
        if getattr(spec, key) is not None and not getattr(spec, key).model_fields_set:
            yield (key,), "no outcome is given", "give amounts for tp, fp, fn or tn, or remove the key"


# Each rule with the keys that it reads: it is not run on keys that were themselves refused.
RULES: list[tuple[Callable[[Spec, Supplied], Faults], set[str]]] = [
    (_datasets, set()),
    (_models, set()),
    (_champion, {"models"}),
    (_days, {"time"}),
    (_deciding_metric, {"budget"}),
    (_amounts, set()),
]
