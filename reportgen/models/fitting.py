"""Fitting a recipe on the training rows and scoring every set, with any threshold that the model holds itself."""

import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.load import Data
from reportgen.errors import Caveat
from reportgen.models.estimators import as_stated, decides_by_margin, is_a, threshold_wrapper
from reportgen.models.recipe import Fitted, Recipe, Training
from reportgen.models.scores import Predictor, Rescorer
from reportgen.models.workers import thread_pools
from reportgen.numerals import plain
from reportgen.spec.models import Model
from reportgen.stats.arrays import Floats, Ints

# A threshold that a model holds itself, as FixedThresholdClassifier and TunedThresholdClassifierCV do.


# Within this of the threshold, rounding in single precision may put a score on either side.
CLOSE = 1e-6


def is_tuned(model: Any) -> bool:
    return is_a(threshold_wrapper(model), "TunedThresholdClassifierCV")


def on_scale_of_spec(model: Any, options: Model) -> Any:
    """Makes a model whose own threshold is on margins give probabilities, where the spec sets the rule instead."""
    sets_rule = options.threshold is not None or options.rank_by == "expected_gain"
    if sets_rule and decides_by_margin(model):
        model = deepcopy(model)
        threshold_wrapper(model).response_method = "auto"
    return model


def with_own_threshold(
    predictor: Predictor,
    model: Any,
    positive: Any,
    features: Mapping[str, pd.DataFrame],
    decide: Callable[[pd.DataFrame], Any],
) -> Predictor:
    """Gives the predictor with the threshold that the model holds, if it has one and the spec sets none.

    `positive` is the model's name for the positive class, and `decide` gives its classes for rows of `features`.
    """
    wrapper = threshold_wrapper(model)
    if wrapper is None or predictor.options.threshold is not None:
        return predictor
    if predictor.ranks_by_gain:
        text = f"{predictor.name} holds a threshold of its own, which is not used, since it ranks by expected gain."
        return replace(predictor, caveats=(*predictor.caveats, Caveat("own_threshold", text)))
    threshold = _for_positive_class(wrapper, positive)
    for key, frame in features.items():
        scores = predictor.outputs[key]
        close = np.abs(scores - threshold) <= CLOSE * max(1, abs(threshold))
        if close.any():
            # The model settles which side these rows are on.
            acts = np.asarray(decide(frame[close])) == positive
            threshold = max(threshold, np.nextafter(scores[close][~acts], np.inf).max(initial=-np.inf))
            threshold = min(threshold, scores[close][acts].min(initial=np.inf))
    options = predictor.options.model_copy(update={"threshold": float(threshold)})
    return replace(predictor, options=options, own_threshold=True)


def _for_positive_class(wrapper: Any, positive: Any) -> float:
    """Converts the wrapper's threshold to our positive class. It is on `pos_label`, which may be our negative one."""
    on_margins = decides_by_margin(wrapper) or not hasattr(wrapper, "predict_proba")
    if is_tuned(wrapper):
        threshold = wrapper.best_threshold_
        # No public attribute holds the `pos_label` of the scorer that it was tuned for.
        label = wrapper._curve_scorer._get_pos_label()
    else:
        threshold = wrapper.threshold
        label = wrapper.pos_label
    if threshold == "auto":
        threshold = 0.0 if on_margins else 0.5
    if label is None:
        label = getattr(wrapper, "estimator_", wrapper.estimator).classes_[1]
    if label == positive:
        return float(threshold)
    return -float(threshold) if on_margins else round(1 - float(threshold), 15)


# Fitting a recipe on the training rows and scoring every set with it.


BALANCED = {"upsample": "up-sampled", "downsample": "down-sampled", "class_weight": "with class weights"}
MOST_NAMED = 12


@dataclass(frozen=True)
class Fits:
    """The fit on every training row and, with folds, the fit without each fold."""

    whole: Fitted
    without: dict[int, Fitted]

    def predict(self, features: pd.DataFrame, fold: Ints | None = None) -> Floats:
        if fold is None:
            return self.whole.predict(features)
        parts = [self.without[each].predict(features[fold == each]) for each in np.unique(fold)]
        by_fold = np.argsort(fold, kind="stable")
        # Back from the order of the folds to that of the rows.
        return np.concatenate(parts)[np.argsort(by_fold)]


def training_rows(data: Data) -> Training:
    train = data.sets["train"]
    assert train.features is not None
    return Training(train.features, train.cases, data.target)


class FittingData(NamedTuple):
    """What a fit needs of the data. It has no table or open file, so it can be sent to another process."""

    training: Training
    fold: Ints | None
    # By set: its features, and each row's fold.
    features: dict[str, pd.DataFrame]
    folds: dict[str, Ints | None]
    headline: str
    classes: tuple[str, ...]

    @classmethod
    def of(cls, data: Data) -> "FittingData":
        features = {key: each.features for key, each in data.scored.items() if each.features is not None}
        folds = {key: data.scored[key].cases.fold for key in features}
        return cls(training_rows(data), data.fold, features, folds, data.headline, data.target.names)


def train_predictor(
    name: str, recipe: Recipe, options: Model, data: FittingData, *, own_threshold: bool = False
) -> Predictor:
    """Fits the recipe and scores every set. With `own_threshold`, an estimator that holds a threshold keeps it."""
    training, fold, features = data.training, data.fold, data.features
    # Threaded linear algebra would make an ill-conditioned fit depend on the machine and on how it is run.
    with thread_pools().limit(limits=1, user_api="blas"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        fits = _fit(recipe, training, fold)
        outputs = {key: fits.predict(frame, data.folds[key]) for key, frame in features.items()}
    first_lines = dict.fromkeys(str(warning.message).strip().partition("\n")[0] for warning in caught)
    labels = list(range(training.classes))
    found = recipe.modelling.kind_of_estimator(fits.whole.estimator, outputs.values())
    kind, outputs = as_stated(found, options.kind, outputs)
    predictor = Predictor(
        name,
        _described(recipe, fits.whole, training),
        kind,
        outputs,
        recipe.modelling.with_direction(options, fits.whole.estimator, labels, data.classes),
        warnings=tuple(first_lines),
        recipe=recipe,
        fitted=fits.whole,
        rescorer=Rescorer(features[data.headline], fits.predict),
        selected=fits.whole.features if recipe.select else (),
    )
    positive = recipe.modelling.thresholded_label(labels)
    if not own_threshold or positive is None:
        return predictor
    unfolded = {key: frame for key, frame in features.items() if data.folds[key] is None}
    predictor = with_own_threshold(predictor, fits.whole.estimator, positive, unfolded, fits.whole.decide)
    if predictor.own_threshold and fold is not None and is_tuned(fits.whole.estimator):
        text = f"The threshold of {name} was tuned on the rows of every fold, so its results there are optimistic."
        return replace(predictor, caveats=(Caveat("own_threshold", text),))
    return predictor


def _fit(recipe: Recipe, training: Training, fold: Ints | None) -> Fits:
    without = {}
    if fold is not None:
        without = {int(each): recipe.fit(training.take(fold != each)) for each in np.unique(fold)}
    return Fits(recipe.fit(training), without)


def _described(recipe: Recipe, fitted: Fitted, training: Training) -> str:
    parts = [type(fitted.estimator).__name__, "fitted on train"]
    if recipe.balance:
        parts.append(BALANCED[recipe.balance])
    if recipe.select:
        kept = ", ".join(fitted.features[:MOST_NAMED])
        if len(fitted.features) > MOST_NAMED:
            kept += ", ..."
        size = f"{len(fitted.features)} of {plain(training.features.shape[1])}"
        parts.append(f"with {size} features by {recipe.select.method} ({kept})")
    return ", ".join(parts)
