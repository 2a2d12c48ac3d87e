"""Checks that a spec says only what its task allows."""

from reportgen.errors import suggest
from reportgen.spec.document import Fault, Faults, KeyPath
from reportgen.spec.models import Model
from reportgen.spec.schema import Spec
from reportgen.spec.values import Keys


def keys_of_other_tasks(spec: Spec) -> Faults:
    yield from _foreign_keys(spec, spec, path=(), prefix="")
    if spec.reference is not None:
        yield from _foreign_keys(spec, spec.reference, path=("reference",), prefix="reference.")
    for name, model in spec.models.items():
        path = ("models", name)
        yield from _foreign_keys(spec, model, path, prefix="models.")
        yield from _foreign_class_columns(spec, model, path)
        yield from _foreign_kind(spec, model, path)
    yield from _foreign_outcomes(spec)


def _foreign_keys(spec: Spec, keys: Keys, path: KeyPath, prefix: str) -> Faults:
    for key in sorted(keys.model_fields_set):
        tasks = spec.vocabulary.tasks_taking(prefix + key)
        if spec.task not in tasks and getattr(keys, key) is not None:
            cause = f"`{key}` does not apply to a {spec.task} task"
            yield Fault((*path, key), cause, f"remove it, or set `task: {tasks[0]}`")


def _foreign_class_columns(spec: Spec, model: Model, path: KeyPath) -> Faults:
    if not isinstance(model.predictions, dict) or spec.task_keys.takes_class_columns:
        return
    is_logit_pair = model.kind == "logit" and len(model.own_columns) == 2
    if is_logit_pair and spec.task_keys.takes_logit_pair:
        return
    fitting_task = next(name for name, task in spec.vocabulary.tasks.items() if task.takes_class_columns)
    cause = f"a column for each class describes a {fitting_task} task"
    yield Fault((*path, "predictions"), cause, f"set `task: {fitting_task}`, or name one column")


def _foreign_kind(spec: Spec, model: Model, path: KeyPath) -> Faults:
    kinds = spec.task_keys.score_kinds
    if kinds and model.kind is not None and model.kind not in kinds:
        cause = f"`kind: {model.kind}` does not apply to a {spec.task} task"
        yield Fault((*path, "kind"), cause, f"remove it, or use {' or '.join(kinds)}")


def _foreign_outcomes(spec: Spec) -> Faults:
    allowed = set(spec.task_keys.cost_keys)
    for key, amounts in spec.money.items():
        if not amounts.model_fields_set <= allowed:
            yield Fault((key,), f"these are not the {key} of a {spec.task} task", f"write {spec.task_keys.cost_form}")


def empty_amounts(spec: Spec) -> Faults:
    for key, amounts in spec.money.items():
        if not amounts.model_fields_set:
            yield Fault((key,), "no outcome is given", f"write {spec.task_keys.cost_form}, or remove the key")


def unknown_champion(spec: Spec) -> Faults:
    known = [*spec.models, *spec.task_keys.constant_baselines]
    if spec.champion is not None and spec.champion not in known:
        yield Fault(("champion",), f'"{spec.champion}" is not one of the models', suggest(spec.champion, known))


def unusable_deciding_metric(spec: Spec) -> Faults:
    name = spec.decide_by
    if name is None or name in spec.metrics:
        return
    path = ("decide_by",)
    deciding = spec.vocabulary.deciding_metrics[spec.task]
    if name not in deciding:
        yield Fault(path, f'"{name}" cannot decide a {spec.task} task', suggest(name, [*deciding, *spec.metrics]))
    elif deciding[name].needs_costs and not spec.has_money:
        yield Fault(path, f"{name} needs costs", f"add `costs: {spec.task_keys.cost_form}`")
    elif name == "pinball_loss" and len({model.quantile for model in spec.models.values()}) > 1:
        yield Fault(path, "pinball losses at different quantiles cannot be compared", "audit each quantile by itself")
    elif deciding[name].needs_budget and spec.budget is None:
        yield Fault(path, f"{name} needs a budget", "add `budget`, or name another metric")


def unused_shifts(spec: Spec) -> Faults:
    for name, model in spec.models.items():
        if model.shift is not None and not spec.has_money:
            yield Fault(("models", name, "shift"), "only the money is measured after a shift", "add `costs`")
