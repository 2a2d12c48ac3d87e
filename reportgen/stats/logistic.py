"""The logistic regression P(label) = expit(a + b * logit(p)), by Newton's method, a block of rows at a time.

Probabilities of exactly 0 or 1 have no logit and are left out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, blocks, dot, is_ones
from reportgen.stats.influence import empty_influence

# Past this many rows, a fit on an eighth of them gives the full fit its start, which saves most of its passes.
LONG = 50_000
MOST_STEPS = 100
# Lays out the three distinct entries of a symmetric 2 x 2 matrix.
SYMMETRIC = np.array([[0, 1], [1, 2]])


class LogisticFit(NamedTuple):
    """With x = (1, logit(p)), the information is sum(variance * x x') and the scatter is sum(residual² * x x')."""

    coefficients: Floats
    inverse_information: Floats
    scatter: Floats

    @property
    def standard_errors(self) -> Floats:
        """For independent rows: from the sandwich, inverse(information) @ scatter @ inverse(information)."""
        return np.sqrt(np.abs(np.diag(self.inverse_information @ self.scatter @ self.inverse_information)))

    def influence(self, index: int, probability: Floats, label: Bools, weight: Floats) -> Floats:
        """On one coefficient. A row's is inverse(information) @ x * residual."""
        constant, slope = self.inverse_information[index]
        influence = empty_influence(len(label))
        for rows in blocks(len(label)):
            log_odds, residual, _ = row_terms(self.coefficients, probability[rows], label[rows], weight[rows])
            influence[rows] = (constant + slope * log_odds) * residual
        return influence


class Sums(NamedTuple):
    """What a step needs of some rows. The gradient is sum(residual * x)."""

    gradient: Floats
    information: Floats
    scatter: Floats


def fit_on_log_odds(probability: Floats, label: Bools, weight: Floats) -> LogisticFit | None:
    """The maximum-likelihood fit, or None when there is none."""
    if not _classes_overlap(probability, label):
        return None

    def sums(coefficients: Floats) -> Sums:
        return sums_at(coefficients, probability, label, weight)

    if len(label) > LONG:
        rough = fit_on_log_odds(probability[::8], label[::8], weight[::8])
        if rough is not None:
            fit = newton(rough.coefficients, sums, len(label))
            if fit is not None:
                return fit
    # A rough fit on few positives can be too far off. At zero the curvature is greatest, so steps do not overshoot.
    return newton(np.zeros(2), sums, len(label))


def row_terms(coefficients: Floats, probability: Floats, label: Bools, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's logit(p), residual = weight * (label - fitted), and variance = weight * fitted * (1 - fitted)."""
    if probability.min() == 0 or probability.max() == 1:
        usable = (probability > 0) & (probability < 1)
        probability = np.where(usable, probability, 0.5)
        weight = weight * usable
    intercept, slope = coefficients
    log_odds = np.log(probability / (1 - probability))
    with np.errstate(over="ignore"):
        fitted = 1 / (1 + np.exp(-intercept - slope * log_odds))
    residual = label - fitted
    variance = fitted * (1 - fitted)
    if is_ones(weight):
        return log_odds, residual, variance
    return log_odds, residual * weight, variance * weight


def _classes_overlap(probability: Floats, label: Bools) -> bool:
    """Whether no threshold separates the classes. If one does, the slope has no finite estimate."""
    lowest = [1.0, 1.0]
    highest = [0.0, 0.0]
    for rows in blocks(len(label)):
        usable = (probability[rows] > 0) & (probability[rows] < 1)
        for each in (0, 1):
            values = probability[rows][usable & (label[rows] == each)]
            lowest[each] = values.min(initial=lowest[each])
            highest[each] = values.max(initial=highest[each])
        if lowest[0] < highest[1] and lowest[1] < highest[0]:
            return True
    return False


def sums_at(coefficients: Floats, probability: Floats, label: Bools, weight: Floats) -> Sums:
    gradient = np.zeros(2)
    information = np.zeros(3)
    scatter = np.zeros(3)
    for rows in blocks(len(label)):
        x, residual, variance = row_terms(coefficients, probability[rows], label[rows], weight[rows])
        residual_x = residual * x
        variance_x = variance * x
        gradient += [residual.sum(), residual_x.sum()]
        information += [variance.sum(), variance_x.sum(), dot(variance_x, x)]
        scatter += [dot(residual, residual), dot(residual, residual_x), dot(residual_x, residual_x)]
    return Sums(gradient, information, scatter)


def newton(coefficients: Floats, sums: Callable[[Floats], Sums], rows: int) -> LogisticFit | None:
    """Repeat coefficients += inverse(information) @ gradient."""
    # Each step squares the error, so the last leaves under 1e-9.
    tolerance = 2e-5 if rows > LONG else 1e-7
    for _ in range(MOST_STEPS):
        gradient, information, scatter = sums(coefficients)
        # Where a search has run away, nothing is left to steer by, and a step of zero would pass for a solution.
        is_invertible = information[1] ** 2 < (1 - 1e-13) * information[0] * information[2]
        if not is_invertible:
            return None
        inverse = np.linalg.inv(information[SYMMETRIC])
        step = inverse @ gradient
        coefficients = coefficients + step
        if np.abs(step).max() < tolerance:
            return LogisticFit(coefficients, inverse, scatter[SYMMETRIC])
    return None
