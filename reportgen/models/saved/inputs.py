"""What a fitted model takes: its columns' names, and the form of each, found by following them through its steps."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.table import Table
from reportgen.models.estimators import is_a, members
from reportgen.models.saved.boosters import (
    Columns,
    booster_names,
    booster_of,
    is_catboost,
    is_xgboost,
    lightgbm_forms,
    xgboost_forms,
)
from reportgen.models.saved.catboost_model import catboost_forms
from reportgen.models.saved.categories import Categories, Form
from reportgen.models.saved.onnx_model import OnnxModel

Forms = Iterator[tuple[str, Form]]
# The first step of a handed-over model. It leaves alone a column that is already in the form that the model takes.
READING_STEP = "read_as_audited"


def feature_names(model: Any) -> list[str]:
    """Gives the model's names for its columns, or [] if it was fitted on an array."""
    booster = booster_of(model)
    if booster is not None:
        return booster_names(booster)
    if is_catboost(model):
        names = list(model.feature_names_ or ())
        # CatBoost numbers the columns of an array.
        return [] if names == [str(number) for number in range(len(names))] else names
    if is_a(model, "Pipeline"):
        inner = [step for _, step in model.steps if not _is_skipped(step)][:1]
    else:
        inner = members(model)
    if not inner:
        return [str(name) for name in getattr(model, "feature_names_in_", ())]
    # LightGBM writes a space as an underscore, where another member of the ensemble needs the space.
    return max(map(feature_names, inner), key=lambda names: (len(names), "".join(names).count(" ")))


def names_further_in(model: Any) -> list[str]:
    """Gives the first names that any step of a pipeline knows. A step of the user's own seldom keeps any."""
    inner = [step for _, step in model.steps] if is_a(model, "Pipeline") else members(model)
    return feature_names(model) or next(filter(None, map(names_further_in, inner)), [])


def width_of(model: Any) -> int | None:
    """Gives the number of columns that the model takes, if it says."""
    return len(model.feature_names_) if is_catboost(model) else getattr(model, "n_features_in_", None)


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


@dataclass(frozen=True)
class Tracer:
    """Follows columns through a model's steps, to find the form in which it takes each.

    `listed` are the columns of `features.categorical`. `sample` gives a few rows of a column as it is stored.
    """

    tables: Sequence[Table]
    listed: Collection[str]
    sample: Callable[[str], pd.Series]

    def forms(self, model: Any, columns: Columns) -> dict[str, Form]:
        found: dict[str, Form] = {}
        for name, form in self._forms(model, columns):
            earlier = found.get(name)
            if not isinstance(earlier, Categories):
                found[name] = form
            elif isinstance(form, Categories):
                found[name] = earlier.merged(form)
        return found

    def _forms(self, model: Any, columns: Columns) -> Forms:
        if not any(columns):
            return
        booster = booster_of(model)
        if booster is not None:
            if is_xgboost(booster):
                yield from xgboost_forms(booster, columns, self.tables)
            else:
                yield from lightgbm_forms(booster, columns, self.tables, self.listed)
        elif is_catboost(model):
            yield from catboost_forms(model, columns, self.tables)
        elif is_a(model, "Pipeline"):
            steps = [step for key, step in model.steps if not _is_skipped(step) and key != READING_STEP]
            yield from self._of_steps(steps, columns)
        elif is_a(model, "ColumnTransformer"):
            for _, step, taken in _branches(model, columns):
                yield from self._forms(step, taken)
        elif is_a(model, "RFE"):
            yield from self._forms(model.estimator_, _kept(model, columns))
        elif is_a(model, "BaggingClassifier", "BaggingRegressor"):
            for member, positions in zip(model.estimators_, model.estimators_features_, strict=True):
                yield from self._forms(member, [columns[each] for each in positions])
        elif inner := members(model):
            for member in inner:
                yield from self._forms(member, columns)
        else:
            yield from _told_by(model, columns)

    def _of_steps(self, steps: list[Any], columns: Columns) -> Forms:
        if not steps:
            return
        step, *rest = steps
        yield from self._forms(step, columns)
        if not rest:
            return
        passed, made_categories = self._through(step, columns)
        for name, form in self._of_steps(rest, passed):
            if not isinstance(form, Categories):
                yield name, form
            else:
                yield name, replace(form.after_a_step(), dtype=None if name in made_categories else form.dtype)

    def _through(self, step: Any, columns: Columns) -> tuple[Columns, set[str]]:
        """Gives the columns that a step puts out, and those of them that it turns into pandas categories itself."""
        if not any(columns) or isinstance(step, str):
            return columns, set()
        made_categories: set[str] = set()
        if is_a(step, "Pipeline"):
            for _, inner in step.steps:
                if not _is_skipped(inner):
                    columns, made = self._through(inner, columns)
                    made_categories |= made
            return columns, made_categories
        if is_a(step, "ColumnTransformer"):
            output: list[str | None] = [None] * max(part.stop for part in step.output_indices_.values())
            for key, inner, taken in _branches(step, columns):
                passed, made = self._through(inner, taken)
                part = step.output_indices_[key]
                if len(passed) == part.stop - part.start:
                    output[part] = passed
                    made_categories |= made
            return output, made_categories
        if is_a(step, "SimpleImputer", "KNNImputer", "IterativeImputer", "SelectorMixin"):
            return _kept(step, columns), set()
        if hasattr(step, "fit_resample") or (is_a(step, "FunctionTransformer") and step.func is None):
            return columns, set()
        if is_a(step, "FunctionTransformer") or type(step).__module__.partition(".")[0] != "sklearn":
            return self._by_trial(step, columns)
        return [], set()

    def _by_trial(self, step: Any, columns: Columns) -> tuple[Columns, set[str]]:
        """Runs a user's own step on a few rows, to see which columns come out as they went in."""
        known = [name for name in columns if name is not None]
        names = feature_names(step) or known
        if not len(names) == len(known) == len(columns):
            return [], set()
        column_of = dict(zip(names, known, strict=True))
        before = pd.DataFrame({own: self.sample(name) for own, name in column_of.items()})
        try:
            after = step.transform(before.copy())
        except Exception:
            # Scoring meets the same error, and reports it.
            return [], set()
        if not isinstance(after, pd.DataFrame) or not after.columns.is_unique or len(after) != len(before):
            return [], set()
        same = [own for own in names if own in after and _same_values(before[own], after[own])]
        made = {column_of[own] for own in same if after[own].dtype == "category" and before[own].dtype != "category"}
        return [column_of[own] if own in same else None for own in after.columns], made


def _same_values(before: pd.Series, after: pd.Series) -> bool:
    """Says whether two columns are equal apart from missing values, which the step may fill."""
    filled = before.notna().to_numpy()
    return before[filled].tolist() == after[filled].tolist()


def _branches(transformer: Any, columns: Columns) -> Iterator[tuple[str, Any, Columns]]:
    """Yields each step of a ColumnTransformer, with its name and the columns that it takes."""
    names = getattr(transformer, "feature_names_in_", None)
    for key, step, selection in transformer.transformers_:
        positions = _selected_positions(selection, names, len(columns))
        if positions and step != "drop":
            yield key, step, [columns[each] for each in positions]


def _selected_positions(selection: Any, names: Any, width: int) -> list[int]:
    """Gives the positions that a ColumnTransformer selects, by name or position: a scalar, list, slice or mask."""
    if isinstance(selection, slice):
        keys = [selection.start, selection.stop]
    else:
        # scikit-learn 1.6 warns whoever reads the remainder's columns that they will become names.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            keys = [selection] if np.isscalar(selection) else list(selection)
        selection = keys
    positions = pd.Series(range(width), index=names)
    by_name = any(isinstance(key, str) for key in keys)
    selected = positions.loc[selection] if by_name else positions.iloc[selection]
    return [int(position) for position in selected]


def _kept(step: Any, columns: Columns) -> Columns:
    """Gives the output of an imputer or a selector, which may drop or add columns."""
    names = list(getattr(step, "feature_names_in_", [f"x{number}" for number in range(len(columns))]))
    column_of = dict(zip(names, columns, strict=True))
    return [column_of.get(name) for name in step.get_feature_names_out(names)]


def _told_by(model: Any, columns: Columns) -> Forms:
    """Yields the categories of an encoder or of an ONNX graph, and the inputs that are declared to be text."""
    seen: dict[int, Any] = {}
    text_inputs = getattr(model, "text_inputs", ())
    seen |= {place: () for place, name in enumerate(feature_names(model)) if name in text_inputs}
    if isinstance(model, OnnxModel):
        seen |= model.categories(len(columns))
    elif len(getattr(model, "categories_", ())) == len(columns):
        seen |= dict(enumerate(model.categories_))
    for place, values in seen.items():
        name = columns[place]
        if name is not None:
            yield name, Categories(tuple(values))
