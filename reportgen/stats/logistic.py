"""Logistic regression on a few columns, and the likelihood-ratio test between two of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit

from reportgen.stats.arrays import Bools, EntrySizes, Floats, take

MOST_STEPS = 100
# Too small to move a fit that exists. It keeps one finite where the classes do not overlap or two columns are alike.
RIDGE = 1e-3


class Fit(NamedTuple):
    coefficients: Floats
    log_odds: Floats
    log_likelihood: float


class MaximumLikelihood(NamedTuple):
    """An unpenalised fit. `fitted` and `inverse_information` precede the last step, which is under 1e-7."""

    coefficients: Floats
    fitted: Floats
    inverse_information: Floats


class _Iterate(NamedTuple):
    coefficients: Floats
    fitted: Floats
    gradient: Floats
    information: Floats
    step: Floats


class Binomial(NamedTuple):
    """What each row or bin counts for in a fit. Adding `shift` to its log-odds gives those under the true weights."""

    positive: Floats
    negative: Floats
    shift: float = 0.0


def effective_size(weight: Floats, squares: Floats) -> float:
    """Gives Kish's effective size, the number of equal rows that give a mean the same variance: sum(w)² / sum(w²)."""
    return float(weight.sum() ** 2 / squares.sum())


def effective_counts(positive: Floats, negative: Floats, label: Bools, weight: Floats, sizes: EntrySizes) -> Binomial:
    """Scales the weights to add up to their effective size, so that tests hold at any scale of the weights.

    Where only the classes differ in weight, each is scaled by itself. That moves only the intercept (Prentice and Pyke
    1979), and fits a sample that was reweighted to a stated prevalence as it was drawn, which is the most precise way.
    """
    if not all(sizes.take(rows).weigh_alike(take(weight, rows)) for rows in (label, ~label)):
        scale = effective_size(weight, sizes.squares) / weight.sum()
        return Binomial(positive * scale, negative * scale, 0.0)
    of_positives = sizes.rows_where(label) / positive.sum()
    of_negatives = sizes.rows_where(~label) / negative.sum()
    return Binomial(positive * of_positives, negative * of_negatives, float(np.log(of_negatives / of_positives)))


def log_likelihood(log_odds: Floats, counts: Binomial) -> float:
    # ln(1 + exp(x)) = max(x, 0) + ln(1 + exp(-|x|)), which is several times as fast as np.logaddexp.
    shared = np.log1p(np.exp(-np.abs(log_odds)))
    above = np.maximum(log_odds, 0)
    return -float(counts.positive @ (shared + (above - log_odds)) + counts.negative @ (shared + above))


def fit_logistic(design: Floats, counts: Binomial, start: Floats | None = None) -> Fit:
    """Fits with a slight ridge penalty, so that a fit always exists. The columns should be of about unit size."""
    coefficients: Floats = np.zeros(design.shape[1])
    for iterate in _newton(design, counts, RIDGE, start):
        coefficients = iterate.coefficients
        if iterate.step @ iterate.gradient < 1e-9:
            break
    log_odds = design @ coefficients
    return Fit(coefficients, log_odds, log_likelihood(log_odds, counts))


def coefficient_influences(design: Floats, fit: Fit, counts: Binomial) -> Floats:
    """Gives each row's first-order effect on each coefficient of `fit_logistic`: its score over the information."""
    total = counts.positive + counts.negative
    fitted = expit(fit.log_odds)
    information = _information(design, total, fitted, RIDGE)
    influences: Floats = (design * (counts.positive - total * fitted)[:, None]) @ np.linalg.inv(information)
    return influences


def maximum_likelihood(design: Floats, counts: Binomial) -> MaximumLikelihood | None:
    """Gives the unpenalised fit, or None where the columns separate the classes or two of them are alike."""
    for iterate in _newton(design, counts, ridge=0.0):
        # Each step squares the error, so the last leaves next to none.
        if np.abs(iterate.step).max() < 1e-7:
            coefficients = iterate.coefficients + iterate.step
            return MaximumLikelihood(coefficients, iterate.fitted, np.linalg.inv(iterate.information))
    return None


def _information(design: Floats, total: Floats, fitted: Floats, ridge: float) -> Floats:
    information: Floats = (design.T * (total * fitted * (1 - fitted))) @ design + ridge * np.eye(design.shape[1])
    return information


def _newton(design: Floats, counts: Binomial, ridge: float, start: Floats | None = None) -> Iterator[_Iterate]:
    """Yields Newton's iterates from `start` or zero, halving any step that overshoots, while they can be solved."""
    total = counts.positive + counts.negative

    def merit(coefficients: Floats) -> float:
        return log_likelihood(design @ coefficients, counts) - ridge * float(coefficients @ coefficients) / 2

    coefficients: Floats = np.zeros(design.shape[1]) if start is None else start
    best = merit(coefficients)
    for _ in range(MOST_STEPS):
        fitted = expit(design @ coefficients)
        gradient = design.T @ (counts.positive - total * fitted) - ridge * coefficients
        information = _information(design, total, fitted, ridge)
        # Where a search has run away, nothing is left to steer by, and a step of zero would pass for a solution.
        if not ridge and np.linalg.det(information) <= 1e-13 * np.prod(np.diag(information)):
            return
        step = np.linalg.solve(information, gradient)
        yield _Iterate(coefficients, fitted, gradient, information, step)
        # Close to the top, a fall in the last digits is only rounding.
        floor = best - 1e-13 * abs(best)
        while (best := merit(coefficients + step)) < floor and np.abs(step).max() > 1e-9:
            step = step / 2
        coefficients = coefficients + step


def p_of_adding(design: Floats, fit: Fit, extra: Floats, counts: Binomial) -> float:
    """Tests more columns by likelihood ratio: twice the rise in log-likelihood, against chi-squared (Wilks 1938)."""
    larger = np.column_stack([design, extra])
    freedom = np.linalg.matrix_rank(larger.T @ larger) - np.linalg.matrix_rank(design.T @ design)
    if freedom <= 0:
        return 1.0
    start = np.append(fit.coefficients, np.zeros(larger.shape[1] - len(fit.coefficients)))
    rise = fit_logistic(larger, counts, start).log_likelihood - fit.log_likelihood
    return float(chdtrc(freedom, 2 * max(rise, 0.0)))
