"""The constant that is cheapest to add to every prediction, when a miss costs more in one direction."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.sample import FEWEST_IN_A_SUM, Sample
from reportgen.stats.arrays import Floats, Ints, repeated, take
from reportgen.stats.bands import weighted_quantile
from reportgen.stats.dealing import deal_in_order

FOLDS = 5
# On fewer rows than this, a shift would follow their luck.
FEWEST_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class RegressionSample(Sample):
    # By model: what is added to its prediction on each row. Empty without costs.
    shifts: dict[str, Floats]

    def sliced(self, name: str, rows: Ints) -> Self:
        shifts = {model: take(shift, rows) for model, shift in self.shifts.items()}
        return replace(super().sliced(name, rows), shifts=shifts)

    @property
    def exposes_amounts(self) -> bool:
        return len(self.cases) < FEWEST_IN_A_SUM


def costs_of(cases: Rows, error: Floats) -> Floats:
    return np.where(error > 0, cases.cost["over"], -cases.cost["under"]) * error


def pinball_losses(error: Floats, quantile: float) -> Floats:
    return np.where(error > 0, 1 - quantile, -quantile) * error


def cheapest_shift(cases: Rows, predicted: Floats) -> float | None:
    """The quantile of the residuals at which the two costs balance. None if one of them is free."""
    over = cases.cost["over"] * cases.weight
    under = cases.cost["under"] * cases.weight
    if not (over.any() and under.any()):
        return None
    return weighted_quantile(cases.truth - predicted, over + under, under.sum() / (over + under).sum())


def cross_fitted_shifts(sample: Sample, model: str) -> Floats:
    """For each row, the cheapest shift on the other folds."""
    cases = sample.cases
    predicted = sample.outputs[model]
    fold = cases.fold
    if fold is None:
        fold = deal_in_order(sample.units([predicted]), [1 / FOLDS] * FOLDS)
    if len(cases) < FEWEST_ROWS or not np.ptp(fold):
        return repeated(0.0, len(cases))
    shifts = [cheapest_shift(cases.rows(fold != k), predicted[fold != k]) for k in range(fold.max() + 1)]
    return np.array([0.0 if shift is None else shift for shift in shifts])[fold]
