"""What each column of a table is likely to be, from its name and its cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.features import INDEX_HEADERS
from reportgen.data.labels import class_key
from reportgen.data.table import Table, name_key
from reportgen.data.where import rows_where
from reportgen.spec.schema import ROLES
from reportgen.spec.vocabulary import TaskKeys
from reportgen.starter.class_scores import find_class_scores
from reportgen.starter.classifiers import find_classifiers
from reportgen.starter.layout import Layout, candidate_columns, find_group, find_layout, find_time, fold_columns
from reportgen.starter.model_guess import ModelGuess
from reportgen.starter.outcome import guess_positive, guess_target, named_target
from reportgen.starter.profile import Column, profile
from reportgen.starter.regressors import find_regressors, is_within
from reportgen.starter.relations import restates
from reportgen.tasks.binary.keys import KEYS as BINARY
from reportgen.tasks.multiclass.keys import KEYS as MULTICLASS
from reportgen.tasks.regression.keys import KEYS as REGRESSION

SAMPLE_ROWS = 200_000
SPLIT_VALUES = {role: role for role in ROLES} | {"training": "train", "testing": "test", "holdout": "test"}
SPLIT_VALUES |= dict.fromkeys(["val", "valid", "validation"], "dev")


@dataclass(frozen=True)
class Guesses:
    rows: int
    target: str
    task: TaskKeys
    positive: str | None
    id: str | None
    ids_repeat: bool
    group: str | None
    # The date to write as `time`, and the one only to suggest for it.
    time: str | None
    date: str | None
    # The column, and the values in it for each set.
    split: tuple[str, dict[str, list[str]]] | None
    models: list[ModelGuess]
    has_unscored_rows: bool
    # Each with the reason.
    not_features: dict[str, str]


@dataclass(frozen=True)
class _TaskGuess:
    task: TaskKeys
    models: list[ModelGuess]
    # The class to act on, as the table spells it.
    positive: str | None = None


def guess(table: Table, target_name: str | None) -> Guesses:
    sample = _sample(table)
    columns = _profiles(sample, target_name)
    folds = fold_columns(table, columns)
    if target_name is None:
        passed_over = folds + candidate_columns(table, [each for each in columns if each not in folds])
        target = guess_target([each for each in columns if not _names_sets(each) and each not in passed_over], table)
    else:
        target = named_target(columns, target_name, table)
    others = [column for column in columns if column is not target]
    split = next(filter(_names_sets, others), None)
    others = [column for column in others if column is not split]
    layout = find_layout(table, [each for each in others if each not in folds], target, split)
    others = [column for column in others if column.name != layout.id]
    outputs = [each for each in others if each not in folds and each.name not in layout.model_columns]
    found = _guess_task(outputs, target)
    models = found.models
    if models and layout.model_columns:
        models = list(_of_each_model(table, layout, outputs, target, found))
    scores = {column.name for model in models for column in model.columns}
    group = find_group(table, [each for each in outputs if each.name not in scores], layout.id)
    dates = [column for column in others if column.is_date]
    features = [column for column in others if column.name != group]
    return Guesses(
        rows=len(table),
        target=target.name,
        task=found.task,
        positive=found.positive,
        id=layout.id,
        ids_repeat=layout.ids_repeat,
        group=group,
        time=find_time(table, dates, layout) if models else None,
        date=dates[0].name if dates else None,
        split=None if split is None else (split.name, _sets(split)),
        models=models,
        has_unscored_rows=layout.lacks_rows or any(model.lacks_scores for model in models),
        not_features={} if models else _not_features(features, target, folds),
    )


def _of_each_model(
    table: Table, layout: Layout, outputs: list[Column], target: Column, found: _TaskGuess
) -> Iterator[ModelGuess]:
    """Each model of a long table is guessed from its own rows, since one may give scores and another only answers."""
    for name, where in layout.models.items():
        own = _sample(table.rows(rows_where(table, {column: [cell] for column, cell in where.items()})))
        columns = [profile(own, column.name) for column in outputs]
        # The classes are those of the whole table, even if these rows lack one.
        truth = replace(profile(own, target.name, may_hold_scores=False), rows=target.rows, spelling=target.spelling)
        filled = [column for column in columns if column.rows or column.scores]
        models = _find_models(filled, truth, found.task, found.positive and class_key(found.positive))
        for model in models:
            full_name = name if len(models) == 1 else f"{name}_{model.name}"
            yield replace(model, name=full_name, keys=model.keys | {"where": where})


def _sample(table: Table) -> Table:
    if len(table) <= SAMPLE_ROWS:
        return table
    is_drawn = np.random.default_rng(0).random(len(table)) < SAMPLE_ROWS / len(table)
    return table.rows(is_drawn)


def _profiles(table: Table, target_name: str | None) -> list[Column]:
    """Of the columns that hold anything."""
    target_key = name_key(target_name or "")
    names = [name for name in table.headers if name_key(name) not in INDEX_HEADERS]
    columns = [profile(table, name, may_hold_scores=name_key(name) != target_key) for name in names]
    return [column for column in columns if column.rows or column.scores]


def _guess_task(columns: list[Column], target: Column) -> _TaskGuess:
    positive = guess_positive(target, columns)
    by_class = find_class_scores(columns, target, positive)
    if target.numbers is not None and len(target.rows) > 2 and not by_class:
        regressors = _find_models(columns, target, REGRESSION, None)
        if target.is_quantity or any(_predicts_a_quantity(model, target) for model in regressors):
            return _TaskGuess(REGRESSION, regressors)
    class_counts = [model.scores.shape[1] for model in by_class if model.scores is not None]
    if max([len(target.rows), *class_counts]) > 2:
        return _TaskGuess(MULTICLASS, _find_models(columns, target, MULTICLASS, None))
    return _TaskGuess(BINARY, _find_models(columns, target, BINARY, positive), target.spelling[positive])


def _find_models(columns: list[Column], target: Column, task: TaskKeys, positive: str | None) -> list[ModelGuess]:
    """`positive` is the key of the class to act on, in a binary task."""
    if task is REGRESSION:
        models = find_regressors(columns, target)
    else:
        by_class = find_class_scores(columns, target, positive or guess_positive(target, columns))
        models = find_classifiers(columns, target, positive, by_class)
    return [
        replace(each, lacks_scores=any(_lacks_scores(column, target) for column in each.columns)) for each in models
    ]


def _predicts_a_quantity(model: ModelGuess, target: Column) -> bool:
    """A few whole numbers, such as ratings, are a quantity if they are predicted as one."""
    predicted = model.columns[0]
    if predicted.is_whole or predicted.is_fraction:
        return False
    return is_within(predicted, target, spreads=2)


def _not_features(columns: list[Column], target: Column, folds: list[Column]) -> dict[str, str]:
    reasons = {
        each.name: "numbers folds or repeats" if each in folds else _why_no_feature(each, target) for each in columns
    }
    return {name: reason for name, reason in reasons.items() if reason is not None}


def _why_no_feature(column: Column, target: Column) -> str | None:
    if column.scores:
        return "holds lists"
    if column.is_date:
        return "holds dates"
    if column.has_stray_text:
        return "mixes numbers and text: correct it, or move it to `categorical`"
    if column.names_rows:
        return "names or describes single rows"
    if restates(column, target):
        return "all but gives the outcome, so it may be known only afterwards"
    return None


def _lacks_scores(column: Column, target: Column) -> bool:
    labelled = ~np.isnan(target.places(list(target.rows)))
    if column.scores is not None:
        unscored = np.isnan(column.scores.values).all(axis=1)
    elif column.numbers is not None:
        unscored = np.isnan(column.numbers)
    else:
        unscored = np.isnan(column.places(list(column.rows)))
    return bool((unscored & labelled).any())


def _names_sets(column: Column) -> bool:
    return len(column.rows) > 1 and set(column.rows) <= set(SPLIT_VALUES)


def _sets(split: Column) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for key, cell in split.spelling.items():
        sets.setdefault(SPLIT_VALUES[key], []).append(cell)
    return sets
