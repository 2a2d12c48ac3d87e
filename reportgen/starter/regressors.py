"""Finding the columns that predict a quantity, and their bands."""

import re
from typing import Any

import numpy as np

from reportgen.starter.classifiers import holds_one_score
from reportgen.starter.model_guess import ModelGuess
from reportgen.starter.profile import IDENTIFIER, PREDICTED, SURELY_PREDICTED, Column
from reportgen.starter.relations import restates

LOWER = r"\b(lower|low|lo|lwr)\b"
UPPER = r"\b(upper|high|hi|upr)\b"
NOT_A_PREDICTION = rf"{LOWER}|{UPPER}|\b(error|err|resid|residual|std|se|sd|variance|prob|probability)\b"
HORIZON = r"^(forecast )?(horizon|lead time|steps? ahead)$"
FORECASTING = rf"{HORIZON}|^cutoff$|\b(s?naive|s?arimax?|ets|prophet)\b"
USUAL_LEVEL = 0.95
# The default of Prophet's `interval_width`.
PROPHETS_LEVEL = 0.8


def find_regressors(columns: list[Column], target: Column) -> list[ModelGuess]:
    models = []
    named = [column for column in columns if holds_one_score(column) or _predicts(column, target)]
    predictions = named or _unnamed(columns, target)
    for column in predictions:
        keys: dict[str, Any] = {"predictions": column.name}
        if band := _band_around(column, columns, predictions):
            lower, upper = band
            keys |= {"lower": lower.name, "upper": upper.name, "level": _level(lower)}
            models.append(ModelGuess(column.name, keys, [column], "`level` is the coverage that the band promises"))
        else:
            models.append(ModelGuess(column.name, keys, [column]))
    return models


def _unnamed(columns: list[Column], target: Column) -> list[Column]:
    """If every column predicts the quantity as it stands, they are models, whatever they are called."""
    others = [each for each in columns if not (each.is_date or each.is_named(f"{IDENTIFIER}|{NOT_A_PREDICTION}"))]
    if any(each.is_date for each in columns) and any(each.is_named(FORECASTING) for each in columns):
        # Beside forecasts, text names the series, and neither it nor the horizon is a feature.
        others = [each for each in others if each.numbers is not None and not each.is_named(HORIZON)]
    others = [each for each in others if not restates(each, target) or _is_near(each, target)]
    return others if target.is_quantity and all(_is_near(each, target) for each in others) else []


def _is_near(column: Column, target: Column) -> bool:
    return is_within(column, target, spreads=1) and not np.array_equal(column.values, target.values, equal_nan=True)


def _predicts(column: Column, target: Column) -> bool:
    # The target's own words say nothing: high_temp_PREDICTION is no end of a band.
    words = re.sub(rf"\b{re.escape(target.words)}\b", "", column.words)
    if column.numbers is None or not column.is_named(PREDICTED) or re.search(NOT_A_PREDICTION, words):
        return False
    # A column that is only called a score may be a feature, unless it does better than the mean.
    return column.is_named(SURELY_PREDICTED) or is_within(column, target, spreads=1)


def is_within(column: Column, target: Column, *, spreads: float) -> bool:
    """Whether its RMSE is under this many of the target's standard deviations."""
    known = np.isfinite(column.values) & np.isfinite(target.values)
    if not known.any():
        return False
    truth = target.values[known]
    return bool(np.sqrt(np.mean((column.values[known] - truth) ** 2)) < spreads * truth.std())


def _band_around(prediction: Column, columns: list[Column], predictions: list[Column]) -> tuple[Column, Column] | None:
    """Two ends that are named alike and hold most of the predictions, best if named after them."""
    numeric = [each for each in columns if each.numbers is not None and each is not prediction]
    uppers = {re.sub(UPPER, "", each.words): each for each in numeric if each.is_named(UPPER)}
    others = [each.words for each in numeric if each.is_named(PREDICTED) and not each.is_named(NOT_A_PREDICTION)]
    others += [each.words for each in predictions if each is not prediction]
    bands = []
    for lower in numeric:
        stem = re.sub(LOWER, "", lower.words)
        if not lower.is_named(LOWER) or stem not in uppers or stem.strip() in others:
            continue
        upper = uppers[stem]
        is_own = prediction.words in stem
        inside = (lower.values <= prediction.values) & (prediction.values <= upper.values)
        if inside.mean() > 0.5 and (is_own or not others):
            bands.append((lower, upper))
    return bands[0] if bands else None


def _level(lower: Column) -> float:
    """From a name such as lo_80."""
    percent = re.search(r"\b([5-9]\d)\b", lower.words)
    if percent:
        return int(percent[1]) / 100
    return PROPHETS_LEVEL if lower.name == "yhat_lower" else USUAL_LEVEL
