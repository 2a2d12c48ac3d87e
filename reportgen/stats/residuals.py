"""What is left of the outcomes once a model's scores have been calibrated overall."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr

from reportgen.stats.arrays import Bools, Floats, Ints, dot, sum_by
from reportgen.stats.logistic import Binomial, fit_logistic

# Where the calibration may bend, as quantiles of the score, the most useful first.
KNOTS = np.array([0.5, 0.85, 0.15, 0.97, 0.7, 0.3])
ROWS_PER_KNOT = 25
# On the scale of log-odds, beyond which a fit only says that the classes do not overlap.
LARGEST_OFFSET = 5.0


class Offset(NamedTuple):
    """How far a segment's outcomes lie from those of other rows with the same scores."""

    # In log-odds for a chance, and else in the outcome's unit.
    size: float
    observed: float
    expected: float


@dataclass(frozen=True)
class Channel:
    """One thing that a model predicts: a quantity, or the chance of one class."""

    name: str
    truth: Floats
    # On a scale on which the outcome, or its log-odds, would be a straight line if the model were calibrated.
    score: Floats
    is_chance: bool
    # More columns for the calibration, with a row for each row.
    extras: Floats
    weight: Floats
    # Whether the score is a prediction as it stands, and not only a rank.
    is_literal: bool = True

    def rows(self, keep: Bools) -> "Channel":
        return replace(
            self, truth=self.truth[keep], score=self.score[keep], extras=self.extras[keep], weight=self.weight[keep]
        )

    @cached_property
    def _basis(self) -> Floats:
        """A broken line in the score, with no more bends than the rows can bear."""
        score = (self.score - self.score.mean()) / (self.score.std() or 1)
        events = min(self.truth.sum(), len(score) - self.truth.sum()) if self.is_chance else len(score)
        knots = np.unique(np.quantile(score, KNOTS[: int(events // ROWS_PER_KNOT)]))
        return np.column_stack([np.ones(len(score)), score, np.maximum(score[:, None] - knots, 0), self.extras])

    def _coefficients(self, design: Floats) -> Floats:
        weight = self.weight / self.weight.mean()
        if self.is_chance:
            return fit_logistic(design, Binomial(weight * self.truth, weight * (1 - self.truth), 0.0)).coefficients
        weighted = design.T * weight
        coefficients: Floats = np.linalg.lstsq(weighted @ design, weighted @ self.truth, rcond=1e-12)[0]
        return coefficients

    def _mean(self, linear: Floats) -> Floats:
        mean: Floats = expit(linear) if self.is_chance else linear
        return mean

    def line(self) -> tuple[float, float]:
        """The intercept and the slope of a straight calibration."""
        intercept, slope = self._coefficients(np.column_stack([np.ones(len(self.score)), self.score]))
        return float(intercept), float(slope)

    def residuals(self, known: list[Bools]) -> tuple[Floats, Floats]:
        """Weighted residuals and their variances, after the calibration and an offset for each `known` segment."""
        design = np.column_stack([self._basis, *known])
        fitted = self._mean(design @ self._coefficients(design))
        residual = self.truth - fitted
        # A model that is right but for rounding leaves nothing to search.
        residual[np.abs(residual) < 1e-9 * np.abs(self.truth).max()] = 0
        variance = fitted * (1 - fitted) if self.is_chance else np.average(residual**2, weights=self.weight)
        return self.weight * residual, self.weight**2 * variance

    def own_error(self, rows: Bools) -> float:
        """How far these rows' outcomes lie from the predictions as they stand, in standard deviations of an outcome."""
        truth, predicted = self.truth[rows], self._mean(self.score[rows])
        observed, expected = (np.average(each, weights=self.weight[rows]) for each in (truth, predicted))
        middle = (observed + expected) / 2
        spread = np.sqrt(middle * (1 - middle)) if self.is_chance else 1.0
        return float(abs(observed - expected) / spread) if spread else 0.0

    def offset(self, known: list[Bools], inside: Bools) -> Offset:
        design = np.column_stack([self._basis, *known, inside])
        coefficients = self._coefficients(design)
        expected = self._mean(design[inside, :-1] @ coefficients[:-1])
        size = np.clip(coefficients[-1], -LARGEST_OFFSET, LARGEST_OFFSET) if self.is_chance else coefficients[-1]
        means = (np.average(each, weights=self.weight[inside]) for each in (self.truth[inside], expected))
        return Offset(float(size), *map(float, means))


def p_of_leaning(residual: Floats, variance: Floats, group: Ints | None) -> float:
    """One-sided: that a sum of residuals is this far above zero by chance.

    It takes the largest of three variances, since each can be too small: the model's, the rows' and the groups'.
    """
    units = residual if group is None else sum_by(np.unique(group, return_inverse=True)[1], residual)
    spread = np.sqrt(max(variance.sum(), dot(residual, residual), dot(units, units)))
    return float(stdtr(len(units) - 1, -residual.sum() / spread)) if len(units) > 1 and spread else 1.0
