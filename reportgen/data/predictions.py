"""Reading the columns that hold models' predictions."""

import numpy as np

from reportgen.data.answers import places_of_classes, read_answers
from reportgen.data.class_scores import as_probabilities, of_positive_class
from reportgen.data.labels import class_key, matching
from reportgen.data.numbers import read_numbers
from reportgen.data.score_cells import holds_score_cells, read_score_cells
from reportgen.data.table import Table
from reportgen.data.target import Target
from reportgen.errors import Problem, Refused
from reportgen.spec.models import Model
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats


def read_predictions(table: Table, spec: Spec, model: Model, target: Target, *, required: bool) -> Floats | None:
    """A value for each row, or a probability for each row and class. NaN marks a row to drop.

    None when the model has no predictions for this set.
    """
    columns = [column for key, column in model.columns if key == "predictions"]
    if not columns or not all(map(table.has, columns)):
        return None
    if isinstance(model.predictions, dict):
        by_class = dict(zip(model.predictions, columns, strict=True))
        return _class_probabilities(table, spec, by_class, model, target, required)
    (name,) = columns
    if model.of is not None:
        return _from_confidence(table, spec, name, model.in_table(model.of), model, target, required)
    values = _present(table, spec, name, _read_column(table, name, model, target), required)
    if values is not None:
        target.check_predictions(table, name, values, model)
    return values


def _read_column(table: Table, name: str, model: Model, target: Target) -> Floats:
    if not holds_lists(table, name, target):
        return target.read_column(table, name, model)
    cells = read_score_cells(table, name)
    if np.isnan(cells.values).all():
        return np.full(len(table), np.nan)
    return target.from_score_cells(table, name, cells, model)


def holds_lists(table: Table, name: str, target: Target) -> bool:
    # A class may itself be spelt like a list, as the range [1, 5] is.
    bracketed = [class_key(label) for label in target.names if label.startswith("[")]
    return holds_score_cells(table, name) and not (bracketed and matching(table, name, *bracketed).any())


def _from_confidence(
    table: Table, spec: Spec, name: str, answer_column: str, model: Model, target: Target, required: bool
) -> Floats | None:
    confidence = _present(table, spec, name, read_numbers(table, name), required)
    if confidence is None or not table.has(answer_column):
        return None
    outside = (confidence < 0) | (confidence > 1)
    if outside.any():
        raise table.refusal(
            name, outside, "{cell} is not a probability", "give confidences from 0 to 1, or as 85% with the sign"
        )
    answers = _present(table, spec, answer_column, read_answers(table, answer_column, target, model.classes), required)
    return None if answers is None else of_positive_class(confidence, answers)


def _class_probabilities(
    table: Table, spec: Spec, columns: dict[str, str], model: Model, target: Target, required: bool
) -> Floats | None:
    by_place = dict(zip(places_of_classes(list(columns), target, None), columns.values(), strict=True))
    if set(by_place) != set(range(len(target.names))):
        cause = f"`predictions` has columns for {', '.join(columns)}, and the classes are {', '.join(target.names)}"
        raise Refused(Problem(table.source, None, "", cause, "name a column for each class"))
    names = [by_place[place] for place in range(len(target.names))]
    read = []
    for name in names:
        values = _present(table, spec, name, read_numbers(table, name), required)
        if values is None:
            return None
        read.append(values)
    probabilities = as_probabilities(table, names, np.column_stack(read), model)
    return target.from_class_probabilities(probabilities)


def _present(table: Table, spec: Spec, name: str, values: Floats, required: bool) -> Floats | None:
    """The values, with NaN for any that may be dropped. None if there are none, and none are required."""
    missing = ~np.isfinite(values if values.ndim == 1 else values.sum(axis=1))
    has_none = missing.all() and not table.is_batch
    if has_none and not required:
        return None
    if has_none or (missing.any() and spec.missing_predictions == "refuse"):
        raise _missing_refusal(table, spec, name, missing)
    return np.where(np.isinf(values), np.nan, values) if missing.any() else values


def _missing_refusal(table: Table, spec: Spec, name: str, missing: Bools) -> Refused:
    fix = "score every row, or set `missing_predictions: drop` to compare models on the rows they share"
    if name in table.joined:
        unmatched = missing.copy()
        for part in table.parts(name):
            unmatched &= part.match < 0
        if unmatched.any():
            rows = unmatched.sum()
            have = "has" if rows == 1 else "have"
            cause = f"{rows:,} of {len(unmatched):,} labelled rows {have} no prediction (id {{cell}}) for {name}"
            return table.refusal(str(spec.id), unmatched, cause, fix)
    cause = f'"{name}" is missing in {missing.sum():,} of {len(missing):,} rows'
    if spec.id and table.has(spec.id):
        cause += f" (first: id {table.cell(spec.id, int(missing.argmax()))})"
    return table.refusal(name, missing, cause, fix)
