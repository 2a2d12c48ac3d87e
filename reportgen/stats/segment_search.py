"""Finding the few conditions under which a model's residuals lean one way, once its scores are calibrated overall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr

from reportgen.stats.arrays import Bools, Floats, Ints, dot, sum_by
from reportgen.stats.logistic import Binomial, fit_logistic

# A beam search for the few conditions under which residuals lean furthest to one side.
#
# Every column comes in numbered bins, and a condition is a run of one column's bins, or all the rest. A segment scores
#
#     z² = (sum of its residuals)² / (sum of their variances)
#
# less a penalty for each condition. One histogram of a segment's rows gives the z of every further condition.


MOST_CONDITIONS = 3
BEAM = 8
# At first nearly every condition has its mirror image beside it.
FIRST_BEAM = 14
FEWEST_ROWS = 20
# About the z² that the best of many useless conditions adds.
PENALTY = 9.0
# Each condition also costs this share of z², since real rows come in clusters and a trimmed edge is not worth a clause.
DISCOUNT = 0.15
POLISHES = 2
QUANTILES = np.array([0.01, *np.arange(1, 40) / 40, 0.99])


class Run(NamedTuple):
    """The bins of a column from `start` and under `stop`, or with `is_negated` all its others."""

    column: int
    start: int
    stop: int
    is_negated: bool = False


class Found(NamedTuple):
    runs: tuple[Run, ...]
    z: float

    @property
    def merit(self) -> float:
        return self.z**2 * (1 - DISCOUNT) ** len(self.runs) - PENALTY * len(self.runs)


def round_edges(values: Floats) -> Floats:
    """Gives up to about 40 numbers that cut the values finely, each the roundest in its neighbourhood.

    >>> round_edges(np.array([0.12, 0.12, 0.37, 2.4, np.nan])).tolist()
    [0.3, 2.0]
    """
    known = np.sort(values[~np.isnan(values)])
    distinct = np.unique(known)
    if len(distinct) <= len(QUANTILES):
        marks = distinct
    else:
        middles = (QUANTILES[1:] + QUANTILES[:-1]) / 2
        marks = np.unique(known[(np.array([0.005, *middles, 0.995]) * len(known)).astype(np.intp)])
        # A value that many rows share gets an edge just above it.
        is_common = np.searchsorted(known, marks, "right") - np.searchsorted(known, marks) > len(known) / len(QUANTILES)
        marks = np.union1d(
            marks, distinct[np.searchsorted(distinct, marks[is_common], "right").clip(max=len(distinct) - 1)]
        )
    return np.array([_roundest(low, high) for low, high in zip(marks[:-1].tolist(), marks[1:].tolist(), strict=True)])


def _roundest(low: float, high: float) -> float:
    """Gives the roundest number above `low` and up to `high`."""
    if low < 0 <= high:
        return 0.0
    largest = int(np.floor(np.log10(max(abs(low), abs(high)))))
    for power in range(largest, largest - 15, -1):
        candidate = round(float(np.floor(high / 10.0**power + 1e-9)) * 10.0**power, -power)
        if low < candidate <= high:
            return candidate
    return high


def runs_of(column: int, bins: int, *, is_ordered: bool) -> list[Run]:
    """Lists the conditions that a column offers. Its last bin holds the missing values."""
    known = bins - 1
    gaps = [Run(column, known, bins), Run(column, known, bins, is_negated=True)]
    if is_ordered:
        return [Run(column, *ends) for edge in range(1, known) for ends in ((0, edge), (edge, known))] + gaps
    singles = [Run(column, level, level + 1) for level in range(known - 1)]
    # The bin before the gaps holds the rare levels. With two levels, one says all that "not the other" does.
    return singles + [run._replace(is_negated=True) for run in singles if known > 3] + gaps


@dataclass(frozen=True)
class Search:
    """A search of binned columns. `codes[row, column]` is a bin, and `sizes` are the columns' numbers of bins."""

    codes: Ints
    sizes: Sequence[int]
    runs: Sequence[Run]

    @cached_property
    def _offsets(self) -> Ints:
        return np.cumsum([0, *self.sizes])

    @cached_property
    def _slots(self) -> Ints:
        """Every column's bins, numbered through."""
        slots: Ints = self.codes + self._offsets[:-1].astype(np.int32)
        return slots

    @cached_property
    def _table(self) -> Ints:
        """The runs' columns, first and last slots and negations, as four rows."""
        column, start, stop, is_negated = np.array(self.runs, np.intp).T
        return np.array([column, start + self._offsets[column], stop + self._offsets[column], is_negated])

    def holds(self, runs: Sequence[Run]) -> Bools:
        inside = np.full(len(self.codes), True)
        for run in runs:
            bins = self.codes[:, run.column]
            inside &= ((bins >= run.start) & (bins < run.stop)) != run.is_negated
        return inside

    def opposite(self, run: Run) -> Run:
        """Gives the condition on the same column that comes nearest to holding all the other rows."""
        is_outside = ~self.holds([run])
        alike = (each for each in self.runs if each.column == run.column)
        return max(alike, key=lambda each: np.count_nonzero(self.holds([each]) == is_outside))

    def best(self, residual: Floats, variance: Floats, among: Bools) -> Found | None:
        """Finds the segment of the highest merit `among` these rows. `residual` and `variance` are weighted already."""
        terms = np.array([residual, variance])

        def extensions(runs: tuple[Run, ...], most: int) -> list[Found]:
            return self._extensions(runs, np.flatnonzero(among & self.holds(runs)), terms, most)

        leaders = []
        beam = extensions((), FIRST_BEAM)
        while beam:
            leaders.append(_polished(beam[0], extensions))
            if len(beam[0].runs) == MOST_CONDITIONS:
                break
            longer = sorted(
                (each for found in beam for each in extensions(found.runs, 3)), key=lambda each: -abs(each.z)
            )
            # The best for each side and set of columns, so that the beam does not fill with near-copies.
            by_columns = {(each.z > 0, *sorted(run.column for run in each.runs)): each for each in reversed(longer)}
            beam = sorted(by_columns.values(), key=lambda each: -abs(each.z))[:BEAM]
        return max(leaders, key=lambda each: each.merit, default=None)

    def _extensions(self, runs: tuple[Run, ...], rows: Ints, terms: Floats, most: int) -> list[Found]:
        """Gives the `most` best conditions to add. Each column offers one that leans up and one that leans down."""
        slots = self._slots[rows].ravel()
        columns = len(self.sizes)
        weights = [None, *(np.repeat(each[rows], columns) for each in terms)]
        histograms = np.array([np.bincount(slots, each, self._offsets[-1]) for each in weights])
        running = np.pad(histograms.cumsum(axis=1), ((0, 0), (1, 0)))
        column, start, stop, is_negated = self._table
        inside = running[:, stop] - running[:, start]
        count, total, variance = np.where(is_negated, running[:, -1:] / columns - inside, inside)
        is_allowed = (count >= FEWEST_ROWS) & (count < len(rows)) & (variance > 1e-12 * running[2, -1])
        z = np.where(is_allowed, total / np.sqrt(np.where(is_allowed, variance, 1)), 0)
        order = np.argsort(-np.abs(z).round(9), kind="stable")
        _, firsts = np.unique((2 * column + (z > 0))[order], return_index=True)
        return [Found((*runs, self.runs[each]), float(z[each])) for each in order[np.sort(firsts)[:most]] if z[each]]


def _polished(found: Found, extensions: Callable[[tuple[Run, ...], int], list[Found]]) -> Found:
    """Chooses each condition again in the light of the others."""
    for _ in range(POLISHES * len(found.runs) if found.runs[1:] else 0):
        # The first condition goes, and the best one comes last: it is the same again if none is better.
        found = next(iter(extensions(found.runs[1:], 1)), found)
    return found


# What is left of the outcomes once a model's scores have been calibrated overall.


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
        """Gives the intercept and the slope of a straight calibration."""
        intercept, slope = self._coefficients(np.column_stack([np.ones(len(self.score)), self.score]))
        return float(intercept), float(slope)

    def residuals(self, known: list[Bools]) -> tuple[Floats, Floats]:
        """Gives weighted residuals and their variances, after calibration and an offset for each `known` segment."""
        design = np.column_stack([self._basis, *known])
        fitted = self._mean(design @ self._coefficients(design))
        residual = self.truth - fitted
        # A model that is right but for rounding leaves nothing to search.
        residual[np.abs(residual) < 1e-9 * np.abs(self.truth).max()] = 0
        variance = fitted * (1 - fitted) if self.is_chance else np.average(residual**2, weights=self.weight)
        return self.weight * residual, self.weight**2 * variance

    def own_error(self, rows: Bools) -> float:
        """Gives how far these rows' outcomes lie from the raw predictions, in standard deviations for a chance."""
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
    """Gives the one-sided p-value that a sum of residuals is this far above zero by chance.

    It takes the largest of three variances, since each can be too small: the model's, the rows' and the groups'.
    """
    units = residual if group is None else sum_by(np.unique(group, return_inverse=True)[1], residual)
    spread = np.sqrt(max(variance.sum(), dot(residual, residual), dot(units, units)))
    return float(stdtr(len(units) - 1, -residual.sum() / spread)) if len(units) > 1 and spread else 1.0
