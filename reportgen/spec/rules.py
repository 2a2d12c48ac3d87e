"""Checks that span several keys of a spec, and checks that it says only what its task allows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from reportgen.errors import suggest
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.document import Fault, Faults, KeyPath
from reportgen.spec.models import Model
from reportgen.spec.money import OF_A_FALSE_ALARM
from reportgen.spec.reporting import TAG
from reportgen.spec.routing import routing_faults
from reportgen.spec.schema import Spec
from reportgen.spec.values import Keys


def keys_of_other_tasks(spec: Spec) -> Faults:
    yield from _foreign_keys(spec, spec, path=(), prefix="")
    if spec.reference is not None:
        yield from _foreign_keys(spec, spec.reference, path=("reference",), prefix="reference.")
    if spec.require is not None and spec.takes("require"):
        yield from _foreign_keys(spec, spec.require, path=("require",), prefix="require.")
    for name, model in spec.models.items():
        path = ("models", name)
        yield from _foreign_keys(spec, model, path, prefix="models.")
        for place, stage in enumerate(model.cascade or ()):
            yield from _foreign_keys(spec, stage, (*path, "cascade", place), prefix="models.")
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
    known = [*spec.models, *spec.constant_baselines]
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
    elif name == "mase" and not spec.is_forecast:
        yield Fault(path, "mase needs forecasts", "add `series`, or name another metric")
    elif name == "weighted_quantile_loss" and len(spec.quantile_sets) != 1:
        yield Fault(path, f"{name} compares models at the same quantiles", "give the models the same `quantiles`")
    elif deciding[name].needs_budget and not spec.has_budget:
        yield Fault(path, f"{name} needs a budget", "add `budget`, or name another metric")


def keys_that_need_costs(spec: Spec) -> Faults:
    for name, model in spec.models.items():
        for key in model.corrections if not spec.has_money else ():
            yield Fault(("models", name, key), "only the money is measured after a correction", "add `costs`")
        if model.price is not None and not spec.has_money:
            yield Fault(("models", name, "price"), "a price is weighed against the cost of mistakes", "add `costs`")


# The other values of `variant` in metrics.csv, where a scenario's rows have its name.
RESERVED_SCENARIOS = ("estimate", "last run")


@dataclass(frozen=True)
class Supplied:
    """The names of the frames and fitted models that were passed from Python."""

    datasets: frozenset[str] = frozenset()
    models: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Rule:
    """A check, which is not run if one of the keys that it `relies_on` was itself refused."""

    check: Callable[[Spec], Faults]
    relies_on: tuple[str, ...] = ()


def rules(supplied: Supplied) -> list[Rule]:
    return [
        Rule(partial(_dataset_faults, supplied=supplied)),
        Rule(partial(_model_faults, supplied=supplied)),
        Rule(_join_without_id, relies_on=("id",)),
        Rule(_labels_faults, relies_on=("id", "labels")),
        Rule(keys_of_other_tasks, relies_on=("task",)),
        Rule(unknown_champion, relies_on=("models", "task")),
        Rule(_daily_budget_without_time, relies_on=("time",)),
        Rule(unusable_deciding_metric, relies_on=("budget", "task", "costs", "metrics")),
        Rule(_review_faults, relies_on=("task", "time", "costs", "benefits")),
        Rule(_pinned_review_faults, relies_on=("task", "review", "threshold", "models")),
        Rule(routing_faults, relies_on=("task", "review", "threshold", "models")),
        Rule(_forecast_faults, relies_on=("task", "time")),
        Rule(_error_analysis_faults),
        Rule(empty_amounts),
        Rule(keys_that_need_costs, relies_on=("task", "costs", "benefits")),
        Rule(_unpriced_actions, relies_on=("task", "costs", "benefits")),
        Rule(_too_many_ranges),
        Rule(_scenario_faults, relies_on=("task", "time", "costs", "benefits")),
    ]


def _dataset_faults(spec: Spec, supplied: Supplied) -> Faults:
    if not spec.datasets:
        yield Fault(("datasets",), "no dataset is given", "add `datasets: {test: scores.csv}`")
    for name, dataset in spec.datasets.items():
        yield from _source_faults(("datasets", name), dataset, is_supplied=name in supplied.datasets)


def _labels_faults(spec: Spec) -> Faults:
    if spec.labels is None:
        return
    yield from _source_faults(("labels",), spec.labels, is_supplied=False)
    if spec.id is None:
        yield Fault(("labels",), "outcomes are joined by id", "name the column that both tables share in `id`")
    if spec.labels.split:
        yield Fault(("labels", "split"), "outcomes are not split, since each goes to the set of its row", "remove it")


def _source_faults(path: KeyPath, dataset: DatasetSpec, is_supplied: bool) -> Faults:
    if dataset.path and dataset.sql:
        yield Fault(path, "a dataset has one source", "give either `path` or `sql`")
    elif (dataset.sql is None) != (dataset.url_env is None):
        fix = "give both `sql` and `url_env`, the environment variable that holds the database's address"
        yield Fault(path, "a query and its database go together", fix)
    elif dataset.sql and (dataset.sheet or dataset.totals):
        yield Fault(path, "`sheet` and `totals` describe a file", "remove them, and choose the rows in the query")
    elif dataset.sql and dataset.columns:
        fix = "remove it, and name them in the query"
        yield Fault((*path, "columns"), "`columns` describes a file with no header", fix)
    elif not (dataset.path or dataset.sql or is_supplied):
        yield Fault(path, "no file is named", "add `path`, or `sql` and `url_env`")


def _model_faults(spec: Spec, supplied: Supplied) -> Faults:
    if not spec.models:
        yield Fault(("models",), "no model is given", "add `models: {production: {predictions: score}}`")
    for name, model in spec.models.items():
        path = ("models", name)
        if name in (*spec.vocabulary.reserved_models, *spec.constant_baselines):
            yield Fault(path, f'"{name}" is the name of a baseline', "give the model another name")
        others = [each.label or key for key, each in spec.models.items() if key != name]
        if model.label in others:
            yield Fault((*path, "label"), f'"{model.label}" is what another model is called', "give each its own label")
        sources = [
            model.predictions is not None,
            model.file is not None,
            model.estimator is not None,
            model.cascade is not None,
            name in supplied.models,
        ]
        if sources.count(True) != 1:
            fix = "give one of `predictions`, `file`, `estimator` and `cascade`"
            yield Fault(path, "a model needs exactly one source", fix)
            continue
        if model.cascade:
            continue
        yield from _keys_of_other_sources(path, model)
        yield from _clashing_keys(path, model)
        if model.estimator and model.kind and spec.task == "multiclass":
            yield Fault((*path, "kind"), "in a multiclass task, an estimator says itself what it gives", "remove it")
        for key, column in model.columns:
            if column == spec.target:
                yield Fault((*path, key), "this column is the target itself", "name the model's scores")
        taken = (spec.target, spec.id, spec.time, *(column for _, column in model.own_columns))
        if model.version and model.version.casefold() in {column.casefold() for column in taken if column}:
            cause = f'"{model.version}" holds the target, the ids, the time or the predictions'
            yield Fault((*path, "version"), cause, "name the column with each row's version")


def _keys_of_other_sources(path: KeyPath, model: Model) -> Faults:
    def given(*keys: str) -> list[str]:
        return sorted(model.model_fields_set.intersection(keys))

    if model.estimator is None:
        for key in given("params", "preprocess", "select", *(["balance"] if model.file is None else [])):
            yield Fault((*path, key), f"only an estimator takes `{key}`", "remove it")
    if model.predictions is None:
        for key in given("of", "confidence", "abstains", "lower", "upper", "quantiles", "path", "where", "version"):
            yield Fault((*path, key), f"`{key}` describes a column of predictions", "remove it")
    if model.columns or model.estimator:
        for key in given("trust", "allow_other_version", "offset"):
            yield Fault((*path, key), f"only a saved model takes `{key}`", "remove it, or name the model's `file`")
    if model.classes and (model.estimator or isinstance(model.predictions, dict)):
        yield Fault((*path, "classes"), "only a saved model or one column of predictions takes `classes`", "remove it")
    if model.path is None:
        for key in sorted(model.reading):
            fix = "move it to the dataset, or add `path`"
            yield Fault((*path, key), f"`{key}` describes a file of predictions", fix)


def _clashing_keys(path: KeyPath, model: Model) -> Faults:
    if model.of and model.kind not in (None, "probability"):
        yield Fault((*path, "kind"), "with `of`, the scores are probabilities", "remove `kind`")
    if model.of and model.direction == "lower":
        cause = "with `of`, each row says which class its score is for"
        yield Fault((*path, "direction"), cause, "remove `direction`")
    if model.offset and (model.offset.column is None) == (model.offset.log is None):
        yield Fault((*path, "offset"), "an offset is one column", "write `offset: margin` or `offset: {log: exposure}`")
    if (model.lower is None) != (model.upper is None):
        yield Fault(path, "a band has two ends", "give both `lower` and `upper`")
    if len(model.corrections) > 1:
        yield Fault(path, "a model has one correction", "give one of `shift`, `factor` and `order_at`")
    if model.order_at is not None and model.order_at not in (model.quantiles or {}):
        yield Fault((*path, "order_at"), f"the model has no quantile {model.order_at:g}", "name one of its `quantiles`")


def _forecast_faults(spec: Spec) -> Faults:
    if not spec.is_forecast:
        return
    first_key = next(key for key in ("series", "horizon", "cutoff", "season") if getattr(spec, key))
    if spec.time is None:
        yield Fault((first_key,), "a forecast needs the time that it is for", "name that column in `time`")
    if spec.horizon and spec.cutoff:
        yield Fault(("cutoff",), "`horizon` and `cutoff` say the same", "remove one of them")
    if spec.horizon and spec.horizon_column is None and not int(spec.horizon):
        yield Fault(("horizon",), "a forecast is at least one step ahead", "write `horizon: 1`")
    taken = {name.casefold() for name in (spec.target, spec.time) if name}
    for name in (each for each in spec.series if each.casefold() in taken):
        yield Fault(("series",), f'"{name}" holds the target or the time', "name what is forecast, such as the store")


def _join_without_id(spec: Spec) -> Faults:
    for name, model in spec.models.items():
        if model.path and model.predictions and spec.id is None:
            cause = "predictions in another file are matched to rows by id"
            yield Fault(("models", name, "path"), cause, "name the column that both files have in `id`")


def _daily_budget_without_time(spec: Spec) -> Faults:
    if spec.per_day and spec.time is None:
        yield Fault(("budget", "per"), "a budget per day needs each row's date", "name the date column in `time`")


def _unpriced_actions(spec: Spec) -> Faults:
    """Refuses to say what to spend while the costs take acting to be free."""
    price = spec.action_price
    if price is None or spec.has_budget or not spec.takes("budget"):
        return
    signed = ((OF_A_FALSE_ALARM.get((key, outcome)), amount) for key, outcome, amount in spec.amounts())
    paid = [(sign, amount) for sign, amount in signed if sign]
    if not any(amount.columns for _, amount in paid) and sum(sign * amount.factor for sign, amount in paid) < price:
        fix = f"add `costs: {{tp: {price:g}, fp: {price:g}}}`, and what a hit earns under `benefits`"
        yield Fault(("budget", "per_action"), "the costs leave out the price of an action, or part of it", fix)


MOST_RANGES = 12


def _too_many_ranges(spec: Spec) -> Faults:
    if len(spec.ranges) > MOST_RANGES:
        cause = f"a spec may have {MOST_RANGES} ranges, and this one has {len(spec.ranges)}"
        yield Fault(list(spec.ranges)[-1][:1], cause, "write a number for the amounts that matter least")


def _review_faults(spec: Spec) -> Faults:
    if spec.review is None or not spec.takes("review"):
        return
    if not spec.has_money:
        yield Fault(("review",), "the price of a review is weighed against that of a mistake", "add `costs`")
    if spec.budget is not None and spec.takes("budget"):
        cause = "a budget cannot be shared out in advance, since reviewers decide some of the actions"
        yield Fault(("budget",), cause, "remove `budget` or `review`; `review.capacity` limits the reviews")
    if spec.has_daily_limit and not spec.per_day and spec.time is None:
        cause = "a capacity per day needs each row's date"
        yield Fault(("review", "capacity", "per"), cause, "name the date column in `time`")


def _pinned_review_faults(spec: Spec) -> Faults:
    for name, model in spec.models.items():
        path = ("models", name, "threshold_review")
        start = model.threshold_review
        threshold = spec.threshold if model.threshold is None else model.threshold
        if start is None:
            if model.threshold_overflow is not None:
                cause = "`threshold_overflow` goes with `threshold_review`"
                yield Fault(("models", name, "threshold_overflow"), cause, "add that, or remove this")
        elif spec.review is None:
            yield Fault(path, "the spec has no review", "add `review: {cost: 12}`, or remove the key")
        elif model.rank_by == "expected_gain":
            yield Fault(path, "ranked by expected gain, no one number marks where review starts", "remove the key")
        elif isinstance(threshold, str):
            yield Fault(path, "review ends where acting starts", "set the model's `threshold` to a number too")
        else:
            edges = [start, threshold if model.threshold_overflow is None else model.threshold_overflow, threshold]
            if edges != sorted(edges, reverse=model.direction == "lower"):
                fix = "go from `threshold_review`, through any `threshold_overflow`, to `threshold`"
                yield Fault(path, "review must start before acting does", fix)


def _error_analysis_faults(spec: Spec) -> Faults:
    unsearchable = {name.casefold() for name in (spec.target, spec.id, spec.group) if name}
    for name in spec.segments or ():
        if name.casefold() in unsearchable:
            yield Fault(("segments",), f'"{name}" holds the target or the ids', "search other columns")
    if spec.tags and any(each.key == TAG for each in spec.slices):
        yield Fault(("slices",), f'its slices would have the names of the tags, "{TAG}=..."', "remove it, or `tags`")


def _scenario_faults(spec: Spec) -> Faults:
    for name, scenario in spec.scenarios.items():
        path = ("scenarios", name)
        if name in RESERVED_SCENARIOS:
            yield Fault(path, f'"{name}" has a meaning of its own in metrics.csv', "choose another name")
        if not scenario.model_fields_set:
            yield Fault(path, "it changes nothing", "give it costs, benefits or a budget")
        changed = spec.under(name)
        for check in (keys_of_other_tasks, _daily_budget_without_time, _review_faults, routing_faults, empty_amounts):
            for fault in check(changed):
                # A fault in any other key is the audit's own, and is reported there.
                if fault.path[0] in scenario.model_fields_set:
                    yield Fault((*path, *fault.path), fault.cause, fault.fix)
        own = spec.model_copy(update={"costs": scenario.costs, "benefits": scenario.benefits})
        for side, outcome, *_ in (each for each in own.ranges if each[0] in ("costs", "benefits")):
            yield Fault((*path, side, outcome), "a scenario cannot have a range", "write one number for it")
        if changed.has_money != spec.has_money:
            yield Fault(path, "only one of the audit and this scenario is in money", "give both costs")
