"""What the spec adds to a saved model's raw margins: an `offset`, or the softmax of `kind: logit`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from reportgen.models.estimators import gives_margins, margins_of
from reportgen.models.saved.boosters import BoosterModel, booster_of, is_catboost, is_xgboost
from reportgen.models.wrappers import SEARCHES, answering_chain, is_a
from reportgen.stats.arrays import Floats

# The ways from a booster's margin to its output. The last two are for a positive class that is the booster's first.
LINKS: tuple[Callable[[Floats], Floats], ...] = (np.positive, np.exp, expit, np.negative, lambda margin: expit(-margin))


def takes_offset(model: Any) -> bool:
    *wrappers, last = answering_chain(model)
    is_booster = booster_of(last) is not None or is_catboost(last)
    return is_booster and all(is_a(each, "Pipeline", *SEARCHES) for each in wrappers)


def with_offset(model: Any, features: Any, output: Floats, offset: Floats) -> Floats:
    """The model's output with the offset in its margin. `output` is the one without, which shows the model's link."""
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
    """The raw margins without the offset and with it."""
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
