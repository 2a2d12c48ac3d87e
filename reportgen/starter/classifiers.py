"""Finding the classifiers whose output is a column of scores, of answers, or one of each."""

import re
from typing import Any

import numpy as np

from reportgen.data.answers import class_number, places_of_classes
from reportgen.data.class_scores import ROUNDED_SUM, of_positive_class
from reportgen.starter.class_order import ORDER_REMARK, is_numbered, order_of_answers
from reportgen.starter.model_guess import ModelGuess
from reportgen.starter.profile import MOST_CLASSES, PREDICTED, Column
from reportgen.starter.relations import beats_base_rate, direction_of, restates
from reportgen.stats.arrays import Floats
from reportgen.tasks.binary.doubts import follows, is_confidence
from reportgen.tasks.binary.target import Classes

# Up to this many fractions, with no other numbers, are an export of scores, whatever they are called.
MOST_UNNAMED_SCORES = 5
# Rounding ties a few rows' likeliest classes.
AGREEMENT = 0.98


def find_classifiers(
    columns: list[Column], target: Column, positive: str | None, known: list[ModelGuess]
) -> list[ModelGuess]:
    """`known` models, and the others. `positive` is None for a multiclass task."""
    taken = [column for model in known for column in model.columns]
    free = [each for each in columns if each not in taken and each.scores is None]
    answers = [each for each in free if _holds_answers(each, target, columns)]
    models = list(known)
    if positive is not None:
        others = [each for each in free if each not in answers]
        for column in _score_columns(others, answers, target, positive, has_model=bool(known)):
            if not any(_repeats(column, model) for model in known):
                models.append(_scored(column, answers, target, positive))
        models += [_in_one_cell(each) for each in columns if each not in taken and holds_one_score(each)]
    used = [column for model in models for column in model.columns]
    for column in answers:
        if column not in used and not any(_is_answer_of(column, model) for model in models):
            models.append(_answered(column, target, positive))
    return models


def holds_one_score(column: Column) -> bool:
    is_single = column.scores is not None and column.scores.values.shape[1] == 1
    return is_single and column.is_named(rf"{PREDICTED}|\b(outputs?|results?)\b")


def _in_one_cell(column: Column) -> ModelGuess:
    return ModelGuess(column.name, {"predictions": column.name}, [column])


def _holds_answers(column: Column, target: Column, columns: list[Column]) -> bool:
    # Hugging Face, and PyCaret before version 3, call the answer `label` and the confidence in it `score`.
    beside_score = column.words == "label" and any(each.words == "score" and each.is_fraction for each in columns)
    if not (column.is_named(PREDICTED) or beside_score) or column.is_fraction or column.is_quantity:
        return False
    if set(column.rows) & set(target.rows) and column.numbers is None:
        return True
    if len(column.rows) > len(target.rows):
        return False
    if _marks_outliers(column, target):
        return True
    numbers = [class_number(key) for key in column.rows]
    by_number = all(number is not None and number < len(target.rows) for number in numbers)
    # The model may have names for the classes that the target numbers.
    by_name = column.numbers is None and len(column.rows) > 1 and is_numbered(target, len(column.rows))
    return beside_score or by_number or by_name or set(column.rows) <= set(target.rows)


def _marks_outliers(column: Column, target: Column) -> bool:
    """scikit-learn's outlier detectors answer -1 for an outlier and 1 for any other row."""
    return set(column.rows) == {"-1", "1"} and "-1" not in target.rows


def _score_columns(
    columns: list[Column], answers: list[Column], target: Column, positive: str, *, has_model: bool
) -> list[Column]:
    """The columns that are scores by their names or by their values."""
    numeric = [each for each in columns if each.numbers is not None]
    named = [each for each in numeric if each.is_named(PREDICTED) and not each.is_named(r"\bthreshold\b")]
    is_positive = _is_positive(target, positive)
    # A very good model's probabilities part the classes too, but unlike a refund's share they vary within each.
    restating = [each for each in columns if each not in named and restates(each, target)]
    restating = [each for each in restating if not _varies(each, is_positive)]
    others = [each for each in columns if each not in restating]
    graded = [each for each in others if each.numbers is not None and len(each.rows) > 2]
    fractions = [each for each in graded if each.is_fraction]
    are_few = len(fractions) <= MOST_UNNAMED_SCORES

    def is_score_by_values(column: Column) -> bool:
        if len(column.rows) <= MOST_CLASSES or direction_of(column.values, is_positive) is None:
            return False
        if any(_gives(column, each) for each in answers):
            return True
        if column.is_fraction:
            # A table that restates its outcome is a record of results, whose one fraction need not be calibrated.
            is_the_result = bool(restating) and fractions == [column]
            return is_the_result or (are_few and beats_base_rate(column.values, is_positive))
        return others == [column] and not has_model and (column.is_named(r"\bscores?\b") or not column.is_whole)

    def is_named_as_chance(column: Column) -> bool:
        return column.is_named(r"\b(score|model)\b|^p\d+$") or column.name == target.spelling[positive]

    found = [*named, *filter(is_named_as_chance, fractions), *filter(is_score_by_values, graded)]
    if are_few and fractions == graded and not named and not has_model:
        found = fractions
    return [each for each in numeric if each in found and not _is_for_negatives(each, found, target, positive)]


def _varies(column: Column, is_positive: Floats) -> bool:
    return column.is_fraction and all(len(np.unique(column.codes[is_positive == each])) > 2 for each in (0, 1))


def _gives(scores: Column, answers: Column) -> bool:
    """Whether a threshold on the scores, in either direction, gives both of the answers."""
    says = answers.places(list(answers.rows))
    return len(answers.rows) == 2 and (follows(says, scores.values) or follows(1 - says, scores.values))


def _is_for_negatives(column: Column, scores: list[Column], target: Column, positive: str) -> bool:
    """Of two columns that sum to 1, the one that is named after the negative class, or else is higher in it."""
    others = [each for each in scores if each is not column]
    partners = [each for each in others if np.allclose(column.values + each.values, 1, atol=ROUNDED_SUM)]
    if not partners:
        return False
    endings = [rf"(\b|(?<=\D)(?=\d)){re.escape(key)}$" for key in target.rows if key != positive]
    if named := [each for each in (column, *partners) if any(map(each.is_named, endings))]:
        return column in named
    return direction_of(column.values, _is_positive(target, positive)) == "lower"


def _is_positive(target: Column, positive: str) -> Floats:
    """1 or 0 for each row, or NaN where it has no label."""
    return 1 - target.places([positive, *(key for key in target.rows if key != positive)])


def _repeats(column: Column, model: ModelGuess) -> bool:
    """Whether it is one of the model's scores again, or each row's highest."""
    if model.scores is None:
        return False
    copies = [*model.scores.T, model.scores.max(axis=1)]
    return any(np.allclose(column.values, each, atol=1e-3, equal_nan=True) for each in copies)


def _scored(column: Column, answer_columns: list[Column], target: Column, positive: str) -> ModelGuess:
    keys: dict[str, Any] = {"predictions": column.name}
    scores = column.values
    answer_columns = [each for each in answer_columns if not _marks_outliers(each, target)]
    decided = {each: _says_positive(each, target, positive) for each in answer_columns}
    is_plain = any(np.nansum(says) > 0 and follows(says, scores) for says in decided.values())
    if column.is_fraction and not is_plain:
        # With several models in a file, each score is next to its own answer in name.
        words = set(column.words.split())
        for answers in sorted(decided, key=lambda each: -len(words.intersection(each.words.split()))):
            says = decided[answers]
            is_unmatched = np.isnan(says).all() and np.nanmin(scores) >= 0.5
            if is_confidence(scores, says) or is_unmatched:
                keys["of"] = answers.name
                remark = "the confidence in the class that `of` names"
                if order := order_of_answers(answers, target):
                    keys["classes"] = order
                    remark += f"; {ORDER_REMARK}"
                return ModelGuess(column.name, keys, [column, answers], remark, _both(of_positive_class(scores, says)))
            if len(answers.rows) == 2 and not np.isnan(says).all() and follows(1 - says, scores):
                keys["direction"] = "lower"
                return ModelGuess(column.name, keys, [column, answers], "the probability of the other class")
    if direction_of(scores, _is_positive(target, positive)) == "lower":
        remark = f"{target.spelling[positive]!r} has the lower scores; check that the model means it so"
        return ModelGuess(column.name, keys | {"direction": "lower"}, [column], remark, _both(-scores))
    return ModelGuess(column.name, keys, [column], scores=_both(scores))


def _both(scores: Floats) -> Floats:
    return np.column_stack([1 - scores, scores])


def _says_positive(answers: Column, target: Column, positive: str) -> Floats:
    """1 or 0 for each row, or NaN where the answer is not known for a class."""
    negative = next((label for key, label in target.spelling.items() if key != positive), "")
    classes = Classes.of(target.spelling[positive], negative or None)
    return places_of_classes(answers.keys, classes, order_of_answers(answers, target))[answers.codes]


def _is_answer_of(column: Column, model: ModelGuess) -> bool:
    """Whether the model's scores settle these answers, which are then no second model."""
    if model.scores is None:
        return False
    answers = column.places(list(column.rows))
    if model.scores.shape[1] == 2:
        margin = model.scores[:, 1] - model.scores[:, 0]
        return follows(answers, margin) or follows(1 - answers, margin)
    # Among classes that tie, a model may answer at random.
    has_one_top = (model.scores == model.scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    known = ~np.isnan(answers) & has_one_top
    table = np.zeros((model.scores.shape[1], len(column.rows)))
    np.add.at(table, (model.scores[known].argmax(axis=1), answers[known].astype(np.intp)), 1)
    return bool(table.max(axis=1).sum() >= AGREEMENT * known.sum())


def _answered(column: Column, target: Column, positive: str | None) -> ModelGuess:
    keys: dict[str, Any] = {"predictions": column.name}
    if positive is not None and _marks_outliers(column, target):
        # A support vector machine writes 1 for the positive class, so the labels have to tell.
        if direction_of(column.values, _is_positive(target, positive)) == "lower":
            remark = f"-1 marks an outlier, taken to mean {target.spelling[positive]!r}"
            return ModelGuess(column.name, keys | {"direction": "lower"}, [column], remark)
        remark = f"1 is taken to mean {target.spelling[positive]!r}; if -1 does, add `direction: lower`"
        return ModelGuess(column.name, keys, [column], remark)
    # In a binary task, 1 means the positive class, whatever its name.
    is_flag = len(target.rows) <= 2 and set(column.rows) <= {"0", "1"}
    if not is_flag and (order := order_of_answers(column, target)):
        return ModelGuess(column.name, keys | {"classes": order}, [column], ORDER_REMARK)
    return ModelGuess(column.name, keys, [column], "a model's answers")
