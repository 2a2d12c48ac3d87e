"""Reading the columns that hold models' predictions."""

import numpy as np

from reportgen.data.labels import Classes, matching
from reportgen.data.numbers import read_numbers, try_numbers
from reportgen.data.table import MISSING, Table
from reportgen.spec.schema import Model, Spec
from reportgen.stats.arrays import Floats


def read_predictions(table: Table, spec: Spec, model: Model, classes: Classes, *, required: bool) -> Floats | None:
    """NaN marks a row to drop. None when the model has no predictions for this set."""
    name = model.predictions
    if name is None or not table.has(name):
        return None
    values = _values(table, name, model, classes)
    missing = ~np.isfinite(values)
    if missing.all() and not required:
        return None
    if missing.all() or (missing.any() and spec.missing_predictions == "refuse"):
        first = f" (first: id {table.text(spec.id).iloc[int(missing.argmax())]})" if spec.id else ""
        cause = f'"{name}" is missing in {missing.sum():,} of {len(missing):,} rows{first}'
        fix = "score every row, or set `missing_predictions: drop` to compare models on the rows they share"
        raise table.refusal(name, missing, cause, fix)
    if model.kind == "probability" and (outside := ~missing & ((values < 0) | (values > 1))).any():
        known = values[~missing]
        cause = f"{outside.sum():,} of {len(known):,} scores are outside [0, 1] (min {known.min()}, max {known.max()})"
        raise table.refusal(name, outside, cause, "supply probabilities, or set `kind` to raw or logit")
    if model.kind == "label" and (other := ~missing & (values != 0) & (values != 1)).any():
        cause = f'{{cell}} is neither 0 nor 1, nor "{classes.positive}" or "{classes.negative}"'
        raise table.refusal(name, other, cause, "correct the cell, or remove `kind: label`")
    return np.where(missing, np.nan, values)


def _values(table: Table, name: str, model: Model, classes: Classes) -> Floats:
    values, is_text = try_numbers(table, name)
    distinct = np.unique(values[np.isfinite(values)])
    if model.kind in (None, "label") and len(distinct) <= 2:
        # A column that spells the classes holds decisions, even if the positive class is spelt "0".
        empty = matching(table, name, *MISSING)
        for spelling in (classes, Classes("true", "false"), Classes("yes", "no")):
            if (spelling.is_known(table, name) | empty).all():
                return np.where(empty, np.nan, spelling.is_positive(table, name))
    return read_numbers(table, name) if is_text.any() else values
