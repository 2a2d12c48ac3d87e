"""Scoring with a model that was fitted elsewhere, whose columns and classes must be matched to the data's."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.features import as_numbers, as_typed, choose_features
from reportgen.data.load import Data
from reportgen.data.numbers import read_numbers, try_numbers
from reportgen.data.table import Table, class_key, name_key
from reportgen.errors import Caveat, Problems, Refused, redacted
from reportgen.models.estimators import ModelClasses, Modelling, Unusable, as_stated, classes_of, gives_margins
from reportgen.models.fitting import with_own_threshold
from reportgen.models.saved.boosters import BoosterModel, Softmax, booster_of, is_xgboost, takes_offset, with_offset
from reportgen.models.saved.categories import Categories, Form, Numbers
from reportgen.models.saved.inputs import Tracer, feature_names, names_further_in, width_of
from reportgen.models.saved.loading import PICKLES, Saved
from reportgen.models.saved.onnx_model import OnnxClassifier
from reportgen.models.scores import Predictor, Rescorer
from reportgen.models.workers import Workers, all_of
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Features
from reportgen.stats.arrays import Bools, Floats, Ints, blocks

# How a fitted model's columns and classes correspond to the data's.


TRIAL_ROWS = 200
# The numbers that are commonly written for a gap.
GAP_MARKS = (-999, -9999, -99999, -999999)


@dataclass(frozen=True)
class Scorer:
    """What a worker process needs in order to score rows. `names` are the model's own for the columns, if any."""

    model: Any
    names: list[str]
    modelling: Modelling
    labels: list[Any]
    # The frame's columns that are features. It may also hold that of the offset.
    columns: list[str]
    offset: str | None
    logs_offset: bool

    def __call__(self, frame: pd.DataFrame, _: Ints | None = None) -> Floats:
        features = self._features(frame)
        output = self.modelling.predict(self.model, features, self.labels)
        if self.offset is None:
            return output
        offset = frame[self.offset].to_numpy(np.float64)
        return with_offset(self.model, features, output, np.log(offset) if self.logs_offset else offset)

    def decide(self, frame: pd.DataFrame) -> Any:
        """Gives the classes that the model itself answers with."""
        return self.model.predict(self._features(frame))

    def _features(self, frame: pd.DataFrame) -> Any:
        frame = frame[self.columns]
        if self.names:
            return frame.set_axis(self.names, axis="columns")
        # An array would lose the pandas categories that a booster needs.
        return frame if (frame.dtypes == "category").any() else frame.to_numpy()


class Feed:
    """Matches a fitted model's columns and classes to the data's, and reads each column in the form that it takes."""

    def __init__(self, loaded: LoadedSpec, name: str, saved: Saved, data: Data) -> None:
        model, modelling = saved.model, saved.modelling
        self.loaded = loaded
        self.name = name
        self.model = model
        self.file = saved.file
        self.options = loaded.spec.models[name]
        self.class_names = data.target.names
        self.headline = data.scored[data.headline].table
        names, self.columns = self._inputs(saved.signature)
        offset = self._offset_column()
        needed = [*self.columns, offset] if offset else self.columns
        if name_key(loaded.spec.target) in map(name_key, needed):
            cause = f'it reads the target "{loaded.spec.target}", so it is given the answer'
            raise self.refusal(cause, "fit it without that column")
        # Cross-validated rows are held out from it, not its training rows.
        tables = {key: each.table for key, each in data.scored.items() if key != "train" or data.fold is None}
        self.tables = {key: table for key, table in tables.items() if all(map(table.has, needed))}
        categorical = {name_key(each) for each in (loaded.spec.features or Features()).categorical}
        self.listed: dict[str, Form] = {each: Categories() for each in self.columns if name_key(each) in categorical}
        labels = self._labels(modelling, data.target.names)
        logs_offset = bool(self.options.offset and self.options.offset.log)
        self.scorer = Scorer(self._with_softmax(model), names, modelling, labels, self.columns, offset, logs_offset)

    def refusal(self, cause: str, fix: str) -> Refused:
        return Refused(self.loaded.origin.problem(("models", self.name), cause, fix))

    @cached_property
    def forms(self) -> dict[str, Form]:
        """The form in which the model takes each column, where it or the spec says."""

        def sample(name: str) -> pd.Series:
            return self._read(self.headline, name, self.listed.get(name)).iloc[:TRIAL_ROWS]

        try:
            return self.listed | Tracer(list(self.tables.values()), self.listed, sample).forms(self.model, self.columns)
        except Unusable as error:
            raise self.refusal(error.cause, error.fix) from None

    def frame(self, table: Table) -> pd.DataFrame:
        columns = {name: self._read(table, name, self.forms.get(name)) for name in self.columns}
        if self.scorer.offset:
            columns[self.scorer.offset] = self._offsets(table, self.scorer.offset)
        return pd.DataFrame(columns)

    def _read(self, table: Table, name: str, form: Form | None) -> pd.Series:
        if isinstance(form, Categories):
            return form.column(table, name)
        if not isinstance(form, Numbers):
            column = as_typed(table, name)
            return column if self.scorer.names or column.dtype != "category" else column.astype(object)
        numbers = as_numbers(table, name)
        if numbers is None:
            cause = f'{{cell}} is not a number, and model "{self.name}" stores no categories for this column'
            fix = "give the numbers that it was fitted on, or save it in a pipeline with its encoder"
            raise table.refusal(name, try_numbers(table, name)[1], cause, fix)
        return numbers

    def caveats(self) -> tuple[Caveat, ...]:
        categories = {name: form for name, form in self.forms.items() if isinstance(form, Categories)}
        found = (form.caveat(self.name, name, self.tables) for name, form in categories.items())
        return (*filter(None, found), *self._marked_gaps())

    def _marked_gaps(self) -> Iterator[Caveat]:
        """Warns of a number such as -999, which XGBoost takes for missing only if its estimator was pickled."""
        is_pickle = not self.file or self.file.lower().endswith(PICKLES)
        if not is_xgboost(booster_of(self.model)) or (is_pickle and not isinstance(self.model, BoosterModel)):
            return
        numeric = [name for name, form in self.forms.items() if isinstance(form, Numbers)]
        for name in numeric:
            lowest = self._read(self.headline, name, Numbers()).min()
            if lowest in GAP_MARKS:
                yield Caveat(
                    "marked_gaps",
                    f'Column "{name}" holds {lowest:.0f}, which {self.name} takes as a number. If it was trained with '
                    "that as `missing`, its figures are wrong: empty those cells, or save the model with joblib.",
                )
                return

    def _with_softmax(self, model: Any) -> Any:
        """Adds a softmax where the spec says `kind: logit` and the model gives a logit for each class."""
        is_bare_graph = isinstance(model, OnnxClassifier) and not hasattr(model, "classes_")
        has_logits = is_bare_graph or (len(self.class_names) > 2 and gives_margins(model))
        return Softmax(model) if self.options.kind == "logit" and has_logits else model

    def _offset_column(self) -> str | None:
        offset = self.options.offset
        if offset is None:
            return None
        if not takes_offset(self.model):
            cause = "only a model of XGBoost, LightGBM or CatBoost has a margin to add `offset` to"
            raise self.refusal(cause, "remove `offset`, or supply its predictions")
        return self._column(str(offset.column or offset.log), self.headline)

    def _offsets(self, table: Table, name: str) -> pd.Series:
        values = read_numbers(table, name)
        is_unusable = ~np.isfinite(values)
        cause = f'{{cell}} is not a number, and model "{self.name}" takes its offset from this column'
        if self.scorer.logs_offset:
            is_unusable |= values <= 0
            cause = f'{{cell}} is not above 0, and model "{self.name}" takes its logarithm as the offset'
        if is_unusable.any():
            raise table.refusal(name, is_unusable, cause, "correct the cell, or remove the row")
        return pd.Series(values)

    def _column(self, name: str, table: Table) -> str:
        """Finds the table's column for a model's input. LightGBM and ONNX converters write "Day Mins" as Day_Mins."""
        alike = [name] if table.has(name) else [each for each in table.headers if _bare(each) == _bare(name)]
        if len(alike) != 1:
            raise self.refusal(f'model "{self.name}" needs column "{name}"', f"add it to {table.source}")
        return alike[0]

    def _inputs(self, signature: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """Gives the model's own names for its inputs, if it has any, and the table's column for each input.

        The order of `features` counts only where nothing that was saved gives one.
        """
        names = feature_names(self.model)
        if names:
            return names, [self._column(each, self.headline) for each in names]
        inner = names_further_in(self.model)
        if signature:
            # A pipeline whose later steps know names was fitted on a DataFrame.
            return list(signature) if inner else [], [self._column(each, self.headline) for each in signature]
        listed = self._listed_columns(self.headline)
        if sorted(map(_bare, inner)) == sorted(map(_bare, listed)):
            return inner, [self._column(each, self.headline) for each in inner]
        return [], listed

    def _listed_columns(self, table: Table) -> list[str]:
        features = self.loaded.spec.features
        if not (features and features.include):
            raise self.refusal("the model does not know its features by name", "list them, in its order, in `features`")
        columns = [self._column(each, table) for each in choose_features(self.loaded, table)]
        width = width_of(self.model) or len(columns)
        if width != len(columns):
            raise self.refusal(f"it takes {width} features, and `features` lists {len(columns)}", "list its own")
        return columns

    def _labels(self, modelling: Modelling, names: tuple[str, ...]) -> list[Any]:
        """Gives the model's own label for each of our classes."""
        try:
            return modelling.match_classes(self.model, self._classes(modelling), names)
        except Unusable as error:
            raise self.refusal(error.cause, error.fix) from None

    def _classes(self, modelling: Modelling) -> ModelClasses:
        given = self.options.classes
        if classes_of(self.model):
            own = classes_of(self.model)
        elif given:
            own = list(range(len(given)))
        elif hasattr(self.model, "predict_proba"):
            raise self.refusal("it does not name its classes, or was never fitted", "list them in order in `classes`")
        else:
            own = list(range(modelling.assumed_classes))
        if given and len(given) != len(own):
            cause = f"it has {len(own)} classes, and `classes` lists {len(given)}"
            raise self.refusal(cause, "list each, in its order")
        names = [str(label) for label in given or own]
        by_key = {class_key(name): label for name, label in zip(names, own, strict=True)}
        return ModelClasses(by_key, ", ".join(names) or "unknown")


def _bare(name: str) -> str:
    return re.sub(r"\W", "_", name_key(name))


# Scoring by column name and in the model's own class order, with no refit.


ROWS_A_TASK = 200_000


def check_fitted(loaded: LoadedSpec, fitted: Mapping[str, Saved], data: Data) -> None:
    """Refuse the models that do not suit the data, without scoring a row."""
    problems = Problems()
    for name, saved in fitted.items():
        # Any other error is the model's own, and is reported when the model is scored.
        with suppress(Exception), problems.gather():
            feed = Feed(loaded, name, saved, data)
            feed.frame(feed.headline)
    problems.refuse_if_any()


def try_fitted(loaded: LoadedSpec, fitted: Mapping[str, Saved], data: Data) -> dict[str, Predictor]:
    """Score a few rows of every set, and refuse the models that raise."""
    problems = Problems()
    predictors = {}
    for name, saved in fitted.items():
        try:
            feed = Feed(loaded, name, saved, data)
            frames = {key: feed.frame(table) for key, table in feed.tables.items()}
            frames = {key: frame[_trial_rows(feed, frame)] for key, frame in frames.items()}
            outputs = {key: feed.scorer(frame) for key, frame in frames.items()}
            predictors[name] = _predictor(feed, saved, frames, outputs, data.headline)
        except Refused as refusal:
            problems += refusal.problems
        except Unusable as error:
            problems.append(loaded.origin.problem(("models", name), error.cause, error.fix))
        except (Exception, SystemExit) as error:
            cause = f"it cannot score the data: {redacted(error):.400}"
            fix = "give it the columns and values that it was fitted on, or supply its predictions"
            problems.append(loaded.origin.problem(("models", name), cause, fix))
    problems.refuse_if_any()
    return predictors


def _trial_rows(feed: Feed, frame: pd.DataFrame) -> Bools:
    """Marks the first rows, and those on which a model is likeliest to fail: a gap, an extreme, each category."""
    chosen = np.arange(len(frame)) < TRIAL_ROWS
    for name in frame.columns:
        column = frame[name]
        chosen[np.flatnonzero(column.isna())[:1]] = True
        if isinstance(feed.forms.get(name), Categories):
            chosen |= ~column.duplicated().to_numpy()
        elif column.dtype.kind in "iuf" and column.notna().any():
            chosen[[column.argmin(), column.argmax()]] = True
    return chosen


def score_fitted(loaded: LoadedSpec, name: str, saved: Saved, data: Data, workers: Workers) -> Predictor:
    feed = Feed(loaded, name, saved, data)
    frames = {key: feed.frame(table) for key, table in feed.tables.items()}

    def scored(frame: pd.DataFrame) -> Floats:
        if len(frame) <= ROWS_A_TASK or not saved.portable:
            return feed.scorer(frame)
        calls = [partial(feed.scorer, frame.iloc[rows]) for rows in blocks(len(frame), ROWS_A_TASK)]
        return np.concatenate(all_of(workers.run(f"Scoring with {name}", calls)))

    try:
        outputs = {key: scored(frame) for key, frame in frames.items()}
    except Unusable as error:
        raise feed.refusal(error.cause, error.fix) from None
    return _predictor(feed, saved, frames, outputs, data.headline)


def _predictor(
    feed: Feed, saved: Saved, frames: dict[str, pd.DataFrame], outputs: dict[str, Floats], headline: str
) -> Predictor:
    model = feed.scorer.model
    found = saved.modelling.kind_of_estimator(model, outputs.values())
    try:
        # After a softmax, what the spec calls logits are probabilities.
        kind, outputs = as_stated(found, None if isinstance(model, Softmax) else feed.options.kind, outputs)
    except Unusable as error:
        raise feed.refusal(error.cause, error.fix) from None
    predictor = Predictor(
        feed.name,
        saved.source,
        kind,
        outputs,
        saved.modelling.with_direction(feed.options, model, feed.scorer.labels, feed.class_names),
        rescorer=Rescorer(frames[headline], feed.scorer),
        caveats=saved.caveats + feed.caveats(),
    )
    positive = saved.modelling.thresholded_label(feed.scorer.labels)
    if positive is None:
        return predictor
    return with_own_threshold(predictor, saved.model, positive, frames, feed.scorer.decide)
