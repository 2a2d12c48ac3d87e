"""Logistic regression on a few columns, and the likelihood-ratio test between two of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit

from reportgen.stats.arrays import Bools, Floats, Sizes, rows_where, sizes_or_ones, take, weigh_alike

MOST_STEPS = 50
# Too small to move a fit that exists. It keeps one finite where the classes do not overlap or two columns are alike.
RIDGE = 1e-3


class Fit(NamedTuple):
    coefficients: Floats
    log_odds: Floats
    log_likelihood: float


class Counts(NamedTuple):
    """What each row or bin counts for in a fit. Adding `shift` to its log-odds gives those under the true weights."""

    positive: Floats
    negative: Floats
    shift: float


def effective_size(weight: Floats, sizes: Sizes | None = None) -> float:
    """Kish's: the number of equal rows that would give a mean the same variance, sum(w)² / sum(w²)."""
    return float(weight.sum() ** 2 / sizes_or_ones(sizes, weight).squares.sum())


def effective_counts(
    positive: Floats, negative: Floats, label: Bools, weight: Floats, sizes: Sizes | None = None
) -> Counts:
    """The weights, scaled to add up to their effective size, so that tests hold at any scale of the weights.

    Where only the classes differ in weight, each is scaled by itself. That moves only the intercept (Prentice and Pyke
    1979), and fits a sample that was reweighted to a stated prevalence as it was drawn, which is the most precise way.
    """
    if not all(weigh_alike(take(weight, rows), sizes and sizes.take(rows)) for rows in (label, ~label)):
        scale = effective_size(weight, sizes) / weight.sum()
        return Counts(positive * scale, negative * scale, 0.0)
    of_positives = rows_where(label, sizes) / positive.sum()
    of_negatives = rows_where(~label, sizes) / negative.sum()
    return Counts(positive * of_positives, negative * of_negatives, float(np.log(of_negatives / of_positives)))


def log_likelihood(log_odds: Floats, counts: Counts) -> float:
    return -float(counts.positive @ np.logaddexp(0, -log_odds) + counts.negative @ np.logaddexp(0, log_odds))


def fit_logistic(design: Floats, counts: Counts) -> Fit:
    """By Newton's method, halving any step that overshoots. The columns should be of about unit size."""
    total = counts.positive + counts.negative
    penalty = RIDGE * np.eye(design.shape[1])

    def merit(coefficients: Floats) -> float:
        return log_likelihood(design @ coefficients, counts) - RIDGE * float(coefficients @ coefficients) / 2

    coefficients = np.zeros(design.shape[1])
    best = merit(coefficients)
    for _ in range(MOST_STEPS):
        fitted = expit(design @ coefficients)
        gradient = design.T @ (counts.positive - total * fitted) - RIDGE * coefficients
        information = (design.T * (total * fitted * (1 - fitted))) @ design + penalty
        step = np.linalg.solve(information, gradient)
        if step @ gradient < 1e-9:
            break
        while (reached := merit(coefficients + step)) < best and np.abs(step).max() > 1e-9:
            step /= 2
        coefficients = coefficients + step
        best = reached
    log_odds = design @ coefficients
    return Fit(coefficients, log_odds, log_likelihood(log_odds, counts))


def p_of_adding(design: Floats, fit: Fit, extra: Floats, counts: Counts) -> float:
    """The likelihood-ratio test of more columns: twice the rise in log-likelihood, against chi-squared (Wilks 1938)."""
    larger = np.column_stack([design, extra])
    freedom = np.linalg.matrix_rank(larger.T @ larger) - np.linalg.matrix_rank(design.T @ design)
    if freedom <= 0:
        return 1.0
    rise = fit_logistic(larger, counts).log_likelihood - fit.log_likelihood
    return float(chdtrc(freedom, 2 * max(rise, 0.0)))
