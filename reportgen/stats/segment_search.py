"""A beam search for the few conditions under which residuals lean furthest to one side.

Every column comes in numbered bins, and a condition is a run of one column's bins, or all the rest. A segment scores

    z² = (sum of its residuals)² / (sum of their variances)

less a penalty for each condition. One histogram of a segment's rows gives the z of every condition that could be added.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints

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
    """Up to about 40 numbers that cut the values finely, each the roundest in its neighbourhood.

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
    """Above `low`, and up to `high`."""
    if low < 0 <= high:
        return 0.0
    largest = int(np.floor(np.log10(max(abs(low), abs(high)))))
    for power in range(largest, largest - 15, -1):
        candidate = round(float(np.floor(high / 10.0**power + 1e-9)) * 10.0**power, -power)
        if low < candidate <= high:
            return candidate
    return high


def runs_of(column: int, bins: int, *, is_ordered: bool) -> list[Run]:
    """The conditions that a column offers. Its last bin holds the gaps."""
    known = bins - 1
    gaps = [Run(column, known, bins), Run(column, known, bins, is_negated=True)]
    if is_ordered:
        return [Run(column, *ends) for edge in range(1, known) for ends in ((0, edge), (edge, known))] + gaps
    singles = [Run(column, level, level + 1) for level in range(known - 1)]
    # The bin before the gaps holds the rare levels. With two levels, one says all that "not the other" does.
    return singles + [run._replace(is_negated=True) for run in singles if known > 3] + gaps


@dataclass(frozen=True)
class Search:
    """`codes` has a row for each row and a column for each column, and `sizes` are the columns' numbers of bins."""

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
        """The condition on the same column that comes nearest to holding all the other rows."""
        is_outside = ~self.holds([run])
        alike = (each for each in self.runs if each.column == run.column)
        return max(alike, key=lambda each: np.count_nonzero(self.holds([each]) == is_outside))

    def best(self, residual: Floats, variance: Floats, among: Bools) -> Found | None:
        """`residual` and `variance` are weighted already."""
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
        """The `most` best conditions to add, of which each column gives one that leans up and one down."""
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
    """Each condition is chosen again in the light of the others."""
    for _ in range(POLISHES * len(found.runs) if found.runs[1:] else 0):
        # The first condition goes, and the best one comes last: it is the same again if none is better.
        found = next(iter(extensions(found.runs[1:], 1)), found)
    return found
