"""The constant that is cheapest to add to every prediction, when a miss costs more in one direction."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.sets import DataSet
from reportgen.measure.sample import Sample
from reportgen.measure.tallying import FOLDS, folds_of
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, Ints, repeated, take
from reportgen.stats.bands import weighted_quantile
from reportgen.stats.dealing import deal_in_order

# On fewer rows than this, a shift would follow their luck.
FEWEST_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class RegressionSample(Sample):
    # By model: what is added to its prediction on each row or, for a set in parts, in each fold. Empty without costs.
    shifts: dict[str, Floats]

    def as_part(self, source: DataSet, kept: Bools, memory: dict[Any, Any]) -> Self:
        part = super().as_part(source, kept, memory)
        fold = folds_of(part.cases)
        return replace(part, shifts={model: take(by_fold, fold) for model, by_fold in self.shifts.items()})

    def of_rows(self, name: str, rows: Ints) -> Self:
        shifts = {model: take(shift, rows) for model, shift in self.shifts.items()}
        return replace(super().of_rows(name, rows), shifts=shifts)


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


def cheapest_shift(residuals: Floats, cases: Rows) -> float | None:
    """The quantile of the residuals at which the two costs balance. None if one of them is free."""
    over = cases.cost["over"] * cases.weight
    under = cases.cost["under"] * cases.weight
    if not (over.any() and under.any()):
        return None
    return weighted_quantile(residuals, over + under, under.sum() / (over + under).sum())


def tallied_residuals(sample: Sample, model: str) -> tuple[Floats, Rows]:
    return sample.tallied(lambda part: part.cases.truth - part.outputs[model], by_fold=True)


def cross_fitted_shifts(sample: Sample, model: str) -> Floats:
    """As `RegressionSample.shifts`: the cheapest shift on the other folds."""
    residuals, cases = tallied_residuals(sample, model)
    fold = cases.bins.fold if cases.bins else cases.fold
    if fold is None:
        fold = deal_in_order(sample.units(lambda: [sample.outputs[model]]), [1 / FOLDS] * FOLDS)
    if cases.size < FEWEST_ROWS or not np.ptp(fold):
        return constant_shift(sample, 0.0)
    folds = FOLDS if cases.bins else fold.max() + 1
    shifts = np.array([cheapest_shift(residuals[fold != k], cases.rows(fold != k)) or 0.0 for k in range(folds)])
    return shifts if cases.bins else shifts[fold]


def constant_shift(sample: Sample, shift: float) -> Floats:
    return repeated(shift, FOLDS if sample.stream else len(sample.cases))
