"""The constant that is cheapest to add to every prediction, when a miss costs more in one direction."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reportgen.data.cases import Rows, Weighted
from reportgen.measure.eval_set import Counted, EvalSet, of_sets
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, Ints, repeated
from reportgen.stats.bands import weighted_quantile
from reportgen.summary.counts import Count, Counts
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.regression.losses import errors_of

# On fewer rows than this, a shift would follow their luck.
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionSet(EvalSet):
    # By model: what is added to its predictions, which is one number or one for each fold. It is empty without costs.
    shifts: dict[str, Floats]

    def shifts_on(self, model: str, rows: ScoredRows) -> Floats:
        shifts = self.shifts[model]
        return repeated(shifts[0], len(rows)) if len(shifts) == 1 else shifts[_folds(model, rows)]


def declare_residuals(_: Any, sample: EvalSet) -> dict[str, Count]:
    """A shift is chosen on dev or on the headline set, where it is then judged across folds."""
    if not (sample.spec.has_money and (sample.is_headline or sample.name == "dev")):
        return {}
    return {
        model: Count(partial(_residuals, model), folds_of=partial(_folds, model) if sample.is_headline else None)
        for model in sample.models
    }


RESIDUALS = Counted(declare_residuals, of_sets)


def _residuals(model: str, rows: ScoredRows) -> Floats:
    return -errors_of(model, rows)


def _folds(model: str, rows: ScoredRows) -> Ints:
    return rows.inherited((_folds, model), lambda batch: batch.folds(lambda: [batch.output(model)]))


def as_it_runs(spec: Spec) -> Spec:
    """Unless the spec gives the model in use a shift, nobody applies one, so the costs are those without."""
    in_use = spec.champion or (next(iter(spec.models)) if len(spec.models) == 1 else None)
    is_unshifted = in_use in spec.models and spec.models[in_use].shift is None
    if spec.has_money and spec.decide_by is None and is_unshifted:
        return spec.model_copy(update={"decide_by": "average_cost"})
    return spec


def costs_of(cases: Rows, error: Floats) -> Floats:
    return np.where(error > 0, cases.cost["over"], -cases.cost["under"]) * error


def pinball_losses(error: Floats, quantile: float) -> Floats:
    return np.where(error > 0, 1 - quantile, -quantile) * error


def cheapest_shift(residuals: Floats, cases: Weighted) -> float | None:
    """The quantile of the residuals at which the two costs balance. None if one of them is free."""
    over = cases.cost["over"] * cases.weight
    under = cases.cost["under"] * cases.weight
    if not (over.any() and under.any()):
        return None
    return weighted_quantile(residuals, over + under, under.sum() / (over + under).sum())


def cross_fitted_shifts(residuals: Counts) -> Floats:
    """Gives, for each fold, the cheapest shift on the other folds."""
    fold = residuals.fold
    assert fold is not None
    if residuals.size < FEWEST_ROWS or not np.ptp(fold):
        return np.zeros(1)
    others = (residuals.take(fold != number) for number in range(fold.max() + 1))
    return np.array([cheapest_shift(each.values, each) or 0.0 for each in others])
