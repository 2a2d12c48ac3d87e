"""A smooth map from a model's score to the log-odds of a positive.

The cheapest threshold on a sample follows the luck of the few rows around it. A map with two parameters draws on every
row, so the score at which it reaches the Bayes threshold varies far less.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from reportgen.stats.arrays import Floats, Ints, is_ones
from reportgen.stats.curves import Tally
from reportgen.stats.logistic import Binomial, Fit, effective_counts, fit_logistic, log_likelihood, p_of_adding
from reportgen.stats.ranking import reached

# A ranking with more distinct scores than this is fitted in bins.
MOST_BINS = 500
KNOTS = 60
# Where the map may bend in the test of its fit, in log-odds from the cut.
HINGES = np.array([-1.0, -0.5, 0.0, 0.5, 1.0])
# A threshold is rounded as far as this change in its log-odds allows.
ROUNDING = 0.02

Scale = Callable[[Floats], Floats]


class ScoreMap(NamedTuple):
    """Rising scores and their log-odds, joined by straight lines."""

    scores: Floats
    log_odds: Floats

    def threshold(self, log_odds: float) -> float:
        """Gives the score from which the map is above `log_odds`, in as few digits as serve.

        >>> ScoreMap(np.array([0.1, 0.9]), np.array([-2.0, 2.0])).threshold(0.37)
        0.574
        """
        if log_odds >= self.log_odds[-1]:
            return np.inf
        if log_odds <= self.log_odds[0]:
            return -np.inf
        low, exact, high = np.interp(log_odds + np.array([-ROUNDING, 0, ROUNDING]), self.log_odds, self.scores)
        shorter = (float(f"{exact:.{digits}g}") for digits in range(2, 16))
        return next((each for each in shorter if low < each < high), float(exact))


@dataclass(frozen=True)
class FittedMap:
    """A logistic map with the bins that it was fitted to, from the lowest score to the highest."""

    scores: Floats
    counts: Binomial
    design: Floats
    fit: Fit

    @classmethod
    def of(cls, tally: Tally, scales: Sequence[Scale]) -> "FittedMap":
        """Fits the likeliest logistic map: on the normal-scored rank, or on one of the `scales` of the score."""
        cuts = _bin_edges(tally)
        tp, fp = tally.at(cuts)
        positive = np.diff(tp)[::-1]
        negative = np.diff(fp)[::-1]
        scores = tally.ranking.thresholds((cuts[:-1] + cuts[1:] + 1) // 2)[::-1]
        filled = positive + negative > 0
        counted = slice(None) if is_ones(tally.weight) else tally.weight > 0
        sizes = tally.sizes.take(counted)
        counts = effective_counts(
            positive[filled], negative[filled], tally.label[counted], tally.weight[counted], sizes
        )
        scores = scores[filled]

        size = counts.positive + counts.negative
        normal_rank = ndtri((np.cumsum(size) - size / 2) / size.sum())
        designs = [_with_intercept(column, size) for column in (*(scale(scores) for scale in scales), normal_rank)]
        fits = [cls(scores, counts, design, _rising_fit(design, counts)) for design in designs]
        return max(fits, key=lambda each: each.fit.log_likelihood)

    @property
    def log_odds(self) -> Floats:
        return self.fit.log_odds + self.counts.shift

    @cached_property
    def thinned(self) -> ScoreMap:
        """The map on a few knots, evenly spaced in log-odds."""
        levels = np.linspace(self.log_odds[0], self.log_odds[-1], KNOTS)
        above = np.searchsorted(self.log_odds, levels).clip(0, len(self.scores) - 1)
        # With the bin before each, so that a jump between two scores has both its ends.
        knots = np.unique(np.append(above, np.maximum(above - 1, 0)))
        return ScoreMap(self.scores[knots], self.log_odds[knots].round(6))

    def p_of_bending(self, log_odds: float) -> float:
        """Gives the p-value of a test that the truth bends away from the map around this level."""
        hinges = np.maximum(self.log_odds[:, None] - log_odds - HINGES, 0)
        return p_of_adding(self.design, self.fit, hinges, self.counts)

    def p_against(self, claimed: Scale) -> float:
        """Gives the p-value of a test that the map fits better than the log-odds that are `claimed` for the scores."""
        as_claimed = log_likelihood(claimed(self.scores) - self.counts.shift, self.counts)
        return float(chdtrc(2, 2 * max(self.fit.log_likelihood - as_claimed, 0.0)))


def _bin_edges(tally: Tally) -> Ints:
    """Gives every cut, or else cuts evenly spaced in normal score: finest in the tails, where a threshold often is."""
    ranking = tally.ranking
    if ranking.last_cut <= MOST_BINS:
        return np.arange(ranking.last_cut + 1)
    taken = ranking.rows_taken(tally.sizes)
    rows = int(taken[-1])
    furthest = -ndtri(1 / rows)
    cuts = reached(taken, ndtr(np.linspace(-furthest, furthest, MOST_BINS)) * rows)
    # With the next cut where a long tie follows, so that the tie is a bin of its own.
    before_ties = cuts[np.diff(taken[np.minimum(cuts[:, None] + [0, 1], ranking.last_cut)])[:, 0] > 1]
    return np.unique(np.concatenate([[0], cuts, before_ties + 1, [ranking.last_cut]]))


def _with_intercept(column: Floats, size: Floats) -> Floats:
    # Scaled first, since the squares of raw scores could overflow.
    scaled = column / (np.abs(column).max() or 1)
    centred = scaled - np.average(scaled, weights=size)
    spread = np.sqrt(np.average(centred**2, weights=size))
    return np.column_stack([np.ones(len(column)), centred / (spread or 1)])


def _rising_fit(design: Floats, counts: Binomial) -> Fit:
    """Fits a rising map. A score that points the wrong way gets a flat one, since scores are never flipped."""
    fit = fit_logistic(design, counts)
    _, slope = fit.coefficients
    return fit if slope > 0 else fit_logistic(design[:, :1], counts)
