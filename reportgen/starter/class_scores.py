"""Finding models that score every class: in a column for each, or in a list or records in one column."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.data.class_scores import ROUNDED_SUM
from reportgen.data.labels import class_key
from reportgen.data.score_cells import CellScores
from reportgen.starter.class_order import ORDER_REMARK, is_numbered, order_of_list, order_of_names
from reportgen.starter.model_guess import ModelGuess
from reportgen.starter.profile import PREDICTED, SURELY_PREDICTED, Column
from reportgen.starter.relations import beats_base_rate
from reportgen.stats.arrays import Floats
from reportgen.tasks.multiclass.target import MOST_CLASSES

OUTPUT = rf"{PREDICTED}|\b(outputs?|results?|scores?)\b"
TRUTH_WORDS = {"1": "true", "0": "false"}
# What comes before and after the class in the names of one model's columns.
Affixes = tuple[str, str]


def find_class_scores(columns: list[Column], target: Column, positive: str) -> list[ModelGuess]:
    if len(target.rows) > MOST_CLASSES or (target.is_quantity and not target.is_whole):
        return []
    models = list(_in_columns(columns, target, positive))
    in_cells = [_in_cells(each, each.scores, columns, target) for each in columns if each.scores]
    models += filter(None, in_cells)
    if not models:
        models += _unnamed(columns, target)
    # Spark writes a model's margins beside its probabilities.
    probabilities = [each for each in models if "kind" not in each.keys]
    return [each for each in models if each in probabilities or not any(_agree(each, p) for p in probabilities)]


def _unnamed(columns: list[Column], target: Column) -> Iterator[ModelGuess]:
    """As many fractions as there are classes, which sum to 1 and predict them, are a model's whatever their names."""
    members = [each for each in columns if each.is_fraction]
    if len(members) != len(target.rows) or len(members) < 3:
        return
    scores = np.column_stack([each.values for each in members])
    if not _sums_to_one(scores):
        return
    labels = order_of_list(scores, target, columns)
    truth = target.places([class_key(label) for label in labels])
    is_class = [np.where(np.isnan(truth), np.nan, truth == number) for number in range(len(labels))]
    if any(map(beats_base_rate, scores.T, is_class)):
        names = {label: each.name for label, each in zip(labels, members, strict=True)}
        yield ModelGuess("model", {"predictions": names}, members, "check which column is for which class", scores)


def _agree(one: ModelGuess, other: ModelGuess) -> bool:
    if one.scores is None or other.scores is None or one.scores.shape != other.scores.shape:
        return False
    return bool(np.mean(one.scores.argmax(axis=1) == other.scores.argmax(axis=1)) > 0.98)


def _sums_to_one(scores: Floats) -> bool:
    scored = scores[~np.isnan(scores).any(axis=1)]
    return bool(len(scored) and (scored >= 0).all() and (np.abs(scored.sum(axis=1) - 1) <= ROUNDED_SUM).all())


def _in_cells(column: Column, cells: CellScores, columns: list[Column], target: Column) -> ModelGuess | None:
    given = ~np.isnan(cells.values)
    keys: dict[str, Any] = {"predictions": column.name}
    if cells.labels is None:
        scores = cells.values
        is_constant = len(np.unique(scores[given.all(axis=1)], axis=0)) < 2
        is_output = column.is_named(OUTPUT) or (scores.shape[1] == len(target.rows) and _sums_to_one(scores))
        if is_constant or not is_output or scores.shape[1] < max(2, len(target.rows)):
            return None
        if not is_numbered(target, scores.shape[1]) or scores.shape[1] > max(2, len(target.rows)):
            keys["classes"] = order_of_list(scores, target, columns)
    else:
        is_output = column.is_named(OUTPUT) or len(cells.labels) == len(target.rows)
        if not is_output or (target.is_quantity and len(cells.labels) < len(target.rows)):
            return None
        scores = np.where(given.any(axis=1, keepdims=True), np.nan_to_num(cells.values), np.nan)
        if order := order_of_names(list(cells.labels), scores, target):
            keys["classes"] = order
    scores_every_class = (given.all(axis=1) | ~given.any(axis=1)).all() and scores.shape[1] > 1
    # One-against-the-rest probabilities miss 1 too. Read as logits they would be wrong, so the check is to refuse them.
    are_fractions = not ((scores < 0) | (scores > 1)).any() and not column.is_named(r"\b(logits?|raw)\b")
    if scores_every_class and not _sums_to_one(scores) and not are_fractions:
        # What Spark calls raw is a margin or a count of votes, by the kind of model.
        keys["kind"] = "raw" if column.name == "rawPrediction" and scores.shape[1] == 2 else "logit"
    remark = ORDER_REMARK if "classes" in keys else "each cell holds a model's scores"
    return ModelGuess(column.name, keys, [column], remark, scores)


def _in_columns(columns: list[Column], target: Column, positive: str) -> Iterator[ModelGuess]:
    numeric = [each for each in columns if each.numbers is not None]
    by_name = {label: {key, label, TRUTH_WORDS.get(key, key)} for key, label in target.spelling.items()}
    by_number = {str(number): {str(number)} for number in range(len(target.rows))}
    taken: set[Column] = set()
    for spellings in (by_name, by_number):
        for affixes, group in _groups(numeric, spellings).items():
            is_logit = "logit" in "".join(affixes)
            if not is_logit:
                group |= _classes_without_rows(group, affixes, numeric)
            members = list(group.values())
            scores = np.column_stack([each.values for each in members])
            # Columns of 0 and 1 may be the outcome again, or else the probabilities of a full-grown tree.
            are_outputs = any(each.is_fraction or each.is_named(SURELY_PREDICTED) for each in members)
            is_probability = _sums_to_one(scores) and are_outputs
            if spellings is by_name and len(members) > 2 and all(each.is_fraction for each in members):
                # If they miss 1, it is better to hear so from the check than to fit a model on them.
                is_probability = True
            if len(members) < 2 or taken.intersection(members) or not (is_probability or is_logit):
                continue
            taken.update(members)
            labels = list(group) if spellings is by_name else order_of_list(scores, target, columns)
            names = {label: each.name for label, each in zip(labels, members, strict=True)}
            if is_probability and len(names) == 2 and target.spelling[positive] in names:
                name = names[target.spelling[positive]]
                remark = f"the probability of {target.spelling[positive]!r}"
                yield ModelGuess(name, {"predictions": name}, members, remark, scores)
                continue
            keys: dict[str, Any] = {"predictions": names}
            if not is_probability:
                keys["kind"] = "logit"
            name = "model" if len(taken) == len(members) else members[0].name
            yield ModelGuess(name, keys, members, "a column for each class", scores)


def _groups(columns: list[Column], spellings: dict[str, set[str]]) -> dict[Affixes, dict[str, Column]]:
    """Each set of columns whose names differ only in the class, and that has one for every class."""
    groups: dict[Affixes, dict[str, Column]] = {}
    for label, words in spellings.items():
        # H2O puts a bare "p" before a number.
        choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        pattern = re.compile(rf"(?:(?<![^\W_])|(?<=^p)|(?<=^prob))(?:{choices})(?![^\W_])", re.IGNORECASE)
        for column in columns:
            for match in pattern.finditer(column.name):
                affixes = (column.name[: match.start()].lower(), column.name[match.end() :].lower())
                groups.setdefault(affixes, {})[label] = column
    return {affixes: group for affixes, group in groups.items() if len(group) == len(spellings)}


def _classes_without_rows(group: dict[str, Column], affixes: Affixes, columns: list[Column]) -> dict[str, Column]:
    """Columns named like the group's that hold the rest of each row's probability."""
    if not all(each.is_within_0_and_1 for each in group.values()):
        return {}
    rest = 1 - np.sum([each.values for each in group.values()], axis=0)
    if not (rest > ROUNDED_SUM).any():
        return {}
    before, after = map(re.escape, affixes)
    found = {}
    for column in columns:
        match = re.fullmatch(f"{before}(.+){after}", column.name, re.IGNORECASE)
        fits = column.is_within_0_and_1 and not (column.values > rest + ROUNDED_SUM).any()
        if match and fits and column not in group.values():
            found[match[1]] = column
    return found
