"""XGBoost's and LightGBM's own files and Booster objects, their categories, and offsets to their margins."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from scipy.special import expit, softmax

from reportgen.data.table import Table
from reportgen.models.estimators import (
    LIGHTGBM_PROBABILITIES,
    SEARCHES,
    XGBOOST_PROBABILITIES,
    Modelling,
    Unusable,
    answering_chain,
    gives_margins,
    is_a,
    library_of,
    margins_of,
)
from reportgen.models.saved.categories import Categories, Form, Numbers
from reportgen.stats.arrays import Floats

# Files and Booster objects, behind the scikit-learn interface.


def load_xgboost(path: Path) -> Any:
    import xgboost

    return xgboost.Booster(model_file=path)


def load_lightgbm(path: Path) -> Any:
    import lightgbm

    text = path.read_text(encoding="utf-8")
    # LightGBM may end the process on a file that is cut short, or reads it without its categories.
    ending = text.rstrip().rpartition("\n")[2]
    is_whole = ending == "end of parameters" or ending.startswith("pandas_categorical:")
    if not (text.startswith("tree\n") and is_whole):
        raise ValueError("it is not a whole LightGBM model, as `save_model` writes it")
    return lightgbm.Booster(model_str=text)


def booster_of(model: Any) -> Any:
    """Gives the Booster inside a model of either library, or None."""
    if isinstance(model, BoosterModel):
        return model.booster
    if is_a(model, "XGBModel") and model.__sklearn_is_fitted__():
        return model.get_booster()
    if is_a(model, "LGBMModel") and model.__sklearn_is_fitted__():
        return model.booster_
    return None


def is_xgboost(booster: Any) -> bool:
    return "xgboost" in library_of(booster)


def is_catboost(model: Any) -> bool:
    return is_a(model, "CatBoost")


def booster_names(booster: Any) -> list[str]:
    if is_xgboost(booster):
        return list(booster.feature_names or ())
    names = list(booster.feature_name())
    # What LightGBM makes up when it is fitted on an array.
    return [] if names == [f"Column_{number}" for number in range(len(names))] else names


def as_estimator(model: Any, modelling: Modelling) -> Any:
    """Wraps a Booster according to its objective. Any other model is returned as it is."""
    if not (is_a(model, "Booster") and library_of(model) & {"xgboost", "lightgbm"}):
        return model
    if is_xgboost(model):
        learner = _learner(model)
        objective = learner["objective"]["name"]
        classes = int(learner["learner_model_param"]["num_class"])
    else:
        description = model.dump_model(num_iteration=1)
        objective = description.get("objective", "custom").split()[0]
        classes = description["num_class"]
    if objective in modelling.plain_objectives:
        return BoosterModel(model, objective)
    if objective in XGBOOST_PROBABILITIES + LIGHTGBM_PROBABILITIES:
        return ProbabilityBooster(model, objective, classes)
    if classes > 1 or objective == "binary:logitraw":
        return MarginBooster(model, objective, classes)
    return BoosterModel(model, objective)


def _learner(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]


def _rounds(booster: Any) -> tuple[int, int]:
    """Gives the range of rounds to predict from, or (0, 0) for all.

    After early stopping, XGBoost's scikit-learn classes predict from the best round, and a Booster from all.
    """
    best = booster.attr("best_iteration")
    if best is None or not booster.attr("scikit_learn") or _learner(booster)["gradient_booster"]["name"] == "gblinear":
        return 0, 0
    return 0, int(best) + 1


class BoosterModel:
    """A Booster that gives one number a row."""

    def __init__(self, booster: Any, objective: str) -> None:
        self.booster = booster
        self.objective = objective
        self.n_features_in_ = booster.num_features() if is_xgboost(booster) else booster.num_feature()

    def predict(self, features: Any) -> Any:
        return self.output(features)

    def output(self, features: Any) -> Any:
        if not is_xgboost(self.booster):
            return self.booster.predict(features)
        if self.objective == "multi:softmax":
            # Its plain output is only the likeliest class.
            return softmax(self.xgboost_output(features, output_margin=True), axis=1)
        return self.xgboost_output(features)

    def xgboost_output(self, features: Any, *, output_margin: bool = False, base_margin: Any = None) -> Any:
        import xgboost

        rows = xgboost.DMatrix(features, enable_categorical=True, base_margin=base_margin)
        return self.booster.predict(rows, output_margin=output_margin, iteration_range=_rounds(self.booster))


class _ClassBooster(BoosterModel):
    """A Booster with classes. Both libraries number them from 0, and give a binary model one output."""

    def __init__(self, booster: Any, objective: str, classes: int) -> None:
        super().__init__(booster, objective)
        self.classes_ = list(range(max(classes, 2)))


class ProbabilityBooster(_ClassBooster):
    def predict_proba(self, features: Any) -> Any:
        output = self.output(features)
        return np.column_stack([1 - output, output]) if output.ndim == 1 else output


class MarginBooster(_ClassBooster):
    def decision_function(self, features: Any) -> Any:
        output = self.output(features)
        return output[:, 1] - output[:, 0] if output.shape[1:] == (2,) else output

    def predict(self, features: Any) -> Any:
        margins = self.decision_function(features)
        return (margins > 0).astype(int) if margins.ndim == 1 else margins.argmax(axis=1)


# The categories that XGBoost and LightGBM store. Both take them only as pandas ones, and read a number as a code.


# For each input of a model, the table's column that reaches it unchanged, or None.
Columns = Sequence[str | None]


def xgboost_forms(booster: Any, columns: Columns, tables: Sequence[Table]) -> Iterator[tuple[str, Form]]:
    kinds = booster.feature_types or [None] * len(columns)
    stored = _stored_by_xgboost(booster) if "c" in kinds else {}
    for position, (name, kind) in enumerate(zip(columns, kinds, strict=True)):
        if name is None:
            continue
        if kind != "c":
            yield name, Numbers()
        elif position not in stored:
            cause = f'it takes "{name}" as a category, but stores no categories, so their codes are unknown'
            raise Unusable(cause, "fit it on a DataFrame with XGBoost 3.1 or later, or supply its predictions")
        elif pyarrow.types.is_integer(stored[position].type):
            yield name, _native(stored[position].to_numpy().copy())
        else:
            yield name, _native(_words(stored[position].cast(pyarrow.binary()).to_pylist(), name, tables))


def _native(values: Any) -> Categories:
    return Categories(tuple(values), pd.CategoricalDtype(values))


def _stored_by_xgboost(booster: Any) -> dict[int, Any]:
    if not hasattr(booster, "get_categories"):
        return {}
    categories = booster.get_categories(export_to_arrow=True)
    if categories.empty():
        return {}
    # Copied, since the arrays point into memory that `categories` frees.
    arrays = enumerate(array for _, array in categories.to_arrow())
    return {position: pyarrow.concat_arrays([array]) for position, array in arrays if array is not None and len(array)}


def _words(stored: list[bytes], name: str, tables: Sequence[Table]) -> list[str]:
    """Decodes stored categories. XGBoost 3.1 and 3.2 cut their bytes by letter count, which garbles all but ASCII.

    The table's own categories are then the model's, if they come out as the same bytes.
    """
    if all(each.isascii() for each in stored):
        return [each.decode() for each in stored]
    words = sorted({cell for table in tables for cell in table.codes(name)[1] if cell})
    joined = "".join(words).encode()
    ends = list(accumulate(map(len, words)))
    garbled = [joined[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    if stored not in (garbled, [word.encode() for word in words]):
        cause = f'XGBoost does not reliably store categories outside ASCII, and those of "{name}" differ in the data'
        raise Unusable(cause, "fit it on categories in ASCII or on codes, or supply its predictions")
    return words


def lightgbm_forms(
    booster: Any, columns: Columns, tables: Sequence[Table], listed: Collection[str]
) -> Iterator[tuple[str, Form]]:
    """Yields the form in which LightGBM takes each column. `listed` are the columns of `features.categorical`."""
    if not any(columns):
        return
    stored = [_native(each) for each in booster.pandas_categorical or ()]
    owners = _owners(booster, stored, columns, tables, listed) if stored else ()
    by_position = dict(zip(owners, stored, strict=True))
    for position, name in enumerate(columns):
        if name is not None:
            yield name, by_position.get(position, Numbers())


def _owners(
    booster: Any, stored: list[Categories], columns: Columns, tables: Sequence[Table], listed: Collection[str]
) -> tuple[int, ...]:
    """Finds the position of the column that each list of categories belongs to.

    LightGBM keeps the lists in column order, with no names. The features that it marks as categorical leave out
    ordered categories and may include plain integers, so each pairing is rated by all that speaks for it.
    """
    ranges = booster.dump_model(num_iteration=1)["feature_infos"]
    marked = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    features = booster.feature_name()

    def rating(categories: Categories, position: int) -> int | None:
        name = columns[position]
        # A feature that never varied has no range.
        seen = ranges.get(features[position], {"min_value": 0, "max_value": 0, "values": []})
        are_codes = seen["min_value"] % 1 == 0 and seen["max_value"] % 1 == 0
        if not (are_codes and seen["min_value"] >= -1 and seen["max_value"] < len(categories.seen)):
            return None
        occur = name is None or any(categories.occur_in(table, name) for table in tables)
        is_marked = bool(seen["values"]) or (isinstance(marked, list) and position in marked)
        return sum(points for points, holds in [(2, occur), (2, is_marked), (1, name in listed)] if holds)

    # For the first n lists, their best total rating on the columns so far, and up to two pairings that reach it.
    best: dict[int, tuple[int, list[tuple[int, ...]]]] = {0: (0, [()])}
    for position in range(len(columns)):
        for count, (total, pairings) in sorted(best.items(), reverse=True):
            # The lists that remain must fit in the columns that remain.
            if not 0 < len(stored) - count <= len(columns) - position:
                continue
            points = rating(stored[count], position)
            if points is None:
                continue
            longer = [(*each, position) for each in pairings]
            rival, rivals = best.get(count + 1, (-1, []))
            if total + points > rival:
                best[count + 1] = (total + points, longer)
            elif total + points == rival:
                best[count + 1] = (rival, (rivals + longer)[:2])
    _, pairings = best.get(len(stored), (0, []))
    if len(pairings) != 1:
        cause = f"it stores the categories of {len(stored)} columns, and does not say which they are"
        raise Unusable(cause, "list the columns that were pandas categories in `features.categorical`")
    return pairings[0]


# What the spec adds to a saved model's raw margins: an `offset`, or the softmax of `kind: logit`.


# The ways from a booster's margin to its output. The last two are for a positive class that is the booster's first.
LINKS: tuple[Callable[[Floats], Floats], ...] = (np.positive, np.exp, expit, np.negative, lambda margin: expit(-margin))


def takes_offset(model: Any) -> bool:
    *wrappers, last = answering_chain(model)
    is_booster = booster_of(last) is not None or is_catboost(last)
    return is_booster and all(is_a(each, "Pipeline", *SEARCHES) for each in wrappers)


def with_offset(model: Any, features: Any, output: Floats, offset: Floats) -> Floats:
    """Gives the model's output with the offset in its margin. `output` is without it, and shows the model's link."""
    *wrappers, booster = answering_chain(model)
    for wrapper in wrappers:
        if is_a(wrapper, "Pipeline") and len(wrapper) > 1:
            features = wrapper[:-1].transform(features)
    plain, shifted = _margins(booster, features, offset)
    with np.errstate(over="ignore"):
        link = min(LINKS, key=lambda each: np.abs(each(plain) - output).max())
        if plain.ndim > 1 or not np.allclose(link(plain), output, rtol=1e-4, atol=1e-6):
            raise ValueError("`offset` needs an objective with one margin and an identity, log or logit link")
        moved = link(shifted)
    if not np.isfinite(moved).all():
        raise ValueError("its scores overflow with this `offset`; for an exposure, write `offset: {log: column}`")
    return moved


def _margins(model: Any, features: Any, offset: Floats) -> tuple[Floats, Floats]:
    """Gives the raw margins without the offset and with it."""
    if is_catboost(model):
        plain = model.predict(features, prediction_type="RawFormulaVal")
    elif not is_xgboost(booster_of(model)):
        plain = booster_of(model).predict(features, raw_score=True)
    else:
        # In XGBoost an offset takes the place of the intercept, so it cannot be added afterwards.
        predict = model.xgboost_output if isinstance(model, BoosterModel) else model.predict
        plain, shifted = (predict(features, output_margin=True, base_margin=each) for each in (None, offset))
        return plain.astype(np.float64), shifted.astype(np.float64)
    return plain, plain + offset


@dataclass(frozen=True)
class Softmax:
    """A model that gives a logit for each class, as one that gives probabilities."""

    model: Any

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict_proba(self, features: Any) -> Any:
        logits = margins_of(self.model, features) if gives_margins(self.model) else self.model.predict_proba(features)
        if logits.ndim != 2:
            raise ValueError("it gives no logit for each class; remove `kind`")
        return softmax(logits.astype(np.float64), axis=1)
