"""Reading the columns that hold models' predictions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.data.labels import Classes, class_key, matching
from reportgen.data.numbers import read_numbers, try_numbers
from reportgen.data.table import MISSING, Table
from reportgen.data.target import ManyClasses, Target
from reportgen.spec.models import Model
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats

# Probabilities that were rounded for export miss 1 by a little.
ROUNDED_SUM = 0.02


def read_predictions(table: Table, spec: Spec, model: Model, target: Target, *, required: bool) -> Floats | None:
    """A value for each row, or a probability for each row and class. NaN marks a row to drop.

    None when the model has no predictions for this set.
    """
    columns = [column for key, column in model.columns if key == "predictions"]
    if not columns or not all(map(table.has, columns)):
        return None
    if isinstance(model.predictions, dict):
        return _class_probabilities(table, spec, dict(zip(model.predictions, columns, strict=True)), target, required)
    (name,) = columns
    if isinstance(target, Classes):
        values = _present(table, spec, name, _scores(table, name, model, target), required)
        return None if values is None else _of_kind(table, name, values, model, target)
    if isinstance(target, ManyClasses):
        values = _present(table, spec, name, read_classes(table, name, target), required)
        if values is None:
            return None
        return np.where(np.isnan(values[:, None]), np.nan, values[:, None] == np.arange(len(target.names)))
    return _present(table, spec, name, read_numbers(table, name), required)


def read_classes(table: Table, name: str, target: Target) -> Floats:
    """The number of each row's class, and NaN where the cell is empty."""
    values = target.truth(table, name)
    if (unknown := np.isnan(values) & ~matching(table, name, *MISSING)).any():
        cause = f"{{cell}} is not one of the classes ({', '.join(target.names[:10])})"
        raise table.refusal(name, unknown, cause, "name a column of classes; probabilities need one for each class")
    return values


def read_band(table: Table, model: Model, predicted: Floats) -> Floats | None:
    """Each row's lower and upper end."""
    names = [column for key, column in model.columns if key != "predictions"]
    if len(names) < 2 or not all(map(table.has, names)):
        return None
    ends = {name: read_numbers(table, name) for name in names}
    if all(np.isnan(values).all() for values in ends.values()):
        return None
    for name, values in ends.items():
        if (missing := ~np.isfinite(values) & ~np.isnan(predicted)).any():
            raise table.refusal(name, missing, "the end of the band is missing", "give every prediction its band")
    lower, upper = (ends[name] for name in names)
    if (crossed := lower > upper).any():
        raise table.refusal(names[0], crossed, f'{{cell}} is above "{model.upper}"', "swap `lower` and `upper`")
    return np.column_stack([lower, upper])


def _class_probabilities(
    table: Table, spec: Spec, columns: dict[str, str], target: Target, required: bool
) -> Floats | None:
    by_key = {class_key(label): column for label, column in columns.items()}
    names, read = [by_key[class_key(label)] for label in target.names], []
    for name in names:
        if (values := _present(table, spec, name, read_numbers(table, name), required)) is None:
            return None
        if (outside := (values < 0) | (values > 1)).any():
            raise table.refusal(name, outside, "{cell} is not a probability", "apply a softmax to the scores first")
        read.append(values)
    total = np.sum(read, axis=0)
    if (off := np.abs(total - 1) > ROUNDED_SUM + 1e-12).any():
        cause = f"this row's class probabilities sum to {total[off][0]:.3g}, not 1 ({off.sum():,} such rows)"
        raise table.refusal(names[0], off, cause, "check the columns, or divide each row by its sum")
    return np.column_stack(read)


def _present(table: Table, spec: Spec, name: str, values: Floats, required: bool) -> Floats | None:
    missing = ~np.isfinite(values)
    if missing.all() and not required:
        return None
    if missing.all() or (missing.any() and spec.missing_predictions == "refuse"):
        fix = "score every row, or set `missing_predictions: drop` to compare models on the rows they share"
        if (
            name in table.joined
            and (absent := ~np.any([~missing, *(p.match >= 0 for p in table.parts(name))], 0)).any()
        ):
            have = "has" if absent.sum() == 1 else "have"
            cause = f"{absent.sum():,} of {len(absent):,} labelled rows {have} no prediction (id {{cell}}) for {name}"
            raise table.refusal(str(spec.id), absent, cause, fix)
        first = f" (first: id {table.cell(spec.id, int(missing.argmax()))})" if spec.id else ""
        cause = f'"{name}" is missing in {missing.sum():,} of {len(missing):,} rows{first}'
        raise table.refusal(name, missing, cause, fix)
    return np.where(missing, np.nan, values) if missing.any() else values


def _of_kind(table: Table, name: str, values: Floats, model: Model, classes: Classes) -> Floats:
    missing = np.isnan(values)
    if model.kind == "probability" and (outside := (values < 0) | (values > 1)).any():
        known = values[~missing]
        cause = f"{outside.sum():,} of {len(known):,} scores are outside [0, 1] (min {known.min()}, max {known.max()})"
        raise table.refusal(name, outside, cause, "supply probabilities, or set `kind` to raw or logit")
    if model.kind == "label" and (other := ~missing & (values != 0) & (values != 1)).any():
        cause = f'{{cell}} is neither 0 nor 1, nor "{classes.positive}" or "{classes.negative}"'
        raise table.refusal(name, other, cause, "correct the cell, or remove `kind: label`")
    return values


def with_known_kind(model: Model, tables: Iterable[Table], target: Target) -> Model:
    """A column that spells the classes holds decisions, even if the positive class is spelt "0".

    It must do so everywhere: on its training rows alone, a model's probabilities may well be all 0 and 1.
    """
    if model.kind is not None or not isinstance(model.predictions, str) or not isinstance(target, Classes):
        return model
    name = model.in_table(model.predictions)
    spelt = all(_decisions(table, name, target) is not None for table in tables if table.has(name))
    return model.model_copy(update={"kind": "label"}) if spelt else model


def _decisions(table: Table, name: str, classes: Classes) -> Floats | None:
    is_floats = name not in table.joined and (column := table.column(name)).dtype in (np.float32, np.float64)
    values = column.to_numpy() if is_floats else try_numbers(table, name)[0]
    # The first rows nearly always settle it.
    if any(len(pd.unique(some[np.isfinite(some)])) > 2 for some in (values[:1000], values)):
        return None
    empty = matching(table, name, *MISSING)
    readings = (each.truth(table, name) for each in (classes, Classes("true", "false"), Classes("yes", "no")))
    return next((decisions for decisions in readings if (~np.isnan(decisions) | empty).all()), None)


def _scores(table: Table, name: str, model: Model, classes: Classes) -> Floats:
    decisions = _decisions(table, name, classes) if model.kind == "label" else None
    return read_numbers(table, name) if decisions is None else decisions
