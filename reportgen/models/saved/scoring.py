"""Scoring with a model that was fitted elsewhere: by column name, by its own class order, and never refitted."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from reportgen.data.load import Data
from reportgen.errors import Problems, Refused, redacted
from reportgen.models.modelling import as_stated
from reportgen.models.own_threshold import with_own_threshold
from reportgen.models.saved.categories import Categories
from reportgen.models.saved.feed import TRIAL_ROWS, Feed
from reportgen.models.saved.loading import Saved
from reportgen.models.saved.margins import Softmax
from reportgen.models.saved.unusable import Unusable
from reportgen.models.scores import Predictor, Rescorer
from reportgen.models.workers import Workers, all_of
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Bools, Floats, blocks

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
    """The first rows, and those on which a model is likeliest to fail: a gap, an extreme, each category."""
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
