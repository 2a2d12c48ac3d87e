"""A tally of a set that is read in parts: its rows summed by bin of a value, and by class, day and fold.

The result has the form of `Rows`, so whatever needs only weights and mean costs down a ranking works on it unchanged.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from reportgen.data.cases import Bins, Rows
from reportgen.stats.arrays import Floats, Ints, Sizes, repeated, sum_by
from reportgen.stats.grid import Grid
from reportgen.stats.merging import Range

# A `RowSet`, whose module builds on this one.
AnyRowSet = Any
S = TypeVar("S")
FOLDS = 5


class _Sums(NamedTuple):
    """By slot, but for the ranges. None where every row has the same."""

    rows: Ints
    weight: Floats | None
    squares: Floats | None
    truth: Floats | None
    costs: dict[str, Floats | None]
    cost_ranges: dict[str, Range]
    # By cell.
    values: Range | None
    rows_by_group: Ints | None


def folds_of(cases: Rows) -> Ints:
    """For the rows of a part. A group stays whole."""
    unit = cases.lots if cases.group is None else cases.group
    assert unit is not None
    return unit % FOLDS


@dataclass(frozen=True, eq=False)
class Tallying:
    """A slot is one combination of a cell of the grid, a class and a fold, and an entry is a slot that has rows."""

    rows: AnyRowSet
    values_of: Callable[[Any], Floats]
    cases_of: Callable[[Any], Rows]
    grid: Grid
    # 0 where the truth is a quantity, or awaited.
    classes: int
    days: Ints | None
    has_folds: bool
    entry_of_slot: Ints | None = None

    def tally(self) -> tuple[Floats, Rows]:
        """The lowest value in each entry's bin, and the entries."""
        sums: _Sums = self.rows.summed(self._summarise)
        slots = np.flatnonzero(sums.rows)
        cells, classes, folds = np.unravel_index(slots, self._shape)
        lowest, highest = (each[cells] for each in self.grid.shared(sums.values))
        rows = sums.rows[slots]
        weight = rows * 1.0 if sums.weight is None else sums.weight[slots]
        entry_of_slot = (np.cumsum(sums.rows > 0) - 1).astype(np.int32)
        binned = Bins(
            Sizes(rows, weight if sums.squares is None else sums.squares[slots]),
            lowest == highest,
            folds.astype(np.int8) if self.has_folds else None,
            None if sums.rows_by_group is None else int(np.count_nonzero(sums.rows_by_group)),
            replace(self, entry_of_slot=entry_of_slot),
        )

        def mean_cost(outcome: str) -> Floats:
            totals = sums.costs[outcome]
            low, high = sums.cost_ranges[outcome]
            return repeated(low, len(slots)) if totals is None or low == high else totals[slots] / weight

        like = self.rows.cases
        cases = type(like)(
            truth=classes.astype(np.float32) if sums.truth is None else sums.truth[slots] / weight,
            weight=weight,
            cost={outcome: mean_cost(outcome) for outcome in sums.costs},
            day=None if self.days is None else self.days[self.grid.day_of_cell[cells]],
            fixed_shares=like.fixed_shares,
            bins=binned,
            unit=like.unit,
        )
        return lowest, cases

    def summed(self, summarise: Callable[[Rows, Ints], S]) -> S:
        summary: S = self.rows.summed(lambda part: summarise(self.cases_of(part), self.places(part)))
        return summary

    def places(self, part: AnyRowSet) -> Ints:
        """Each row's entry, for a part of the set or of one of its slices."""
        if part.subset is not None and self.rows.subset is None:
            of_slice: Ints = self.places(part.subset.whole)[part.subset.rows]
            return of_slice
        entry_of_slot = self.entry_of_slot
        assert entry_of_slot is not None
        places: Ints = part.remembered(self, lambda: entry_of_slot.take(self._slots(part, self.values_of(part))[1]))
        return places

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.grid.day_of_cell), max(self.classes, 1), FOLDS if self.has_folds else 1

    def _slots(self, part: AnyRowSet, values: Any) -> tuple[Ints, Ints]:
        """Each row's cell, and its slot."""
        cases = self.cases_of(part)
        days = None if self.days is None or cases.day is None else np.searchsorted(self.days, cases.day)
        cells = self.grid.cells(values, days)
        slots = cells * self.classes + cases.classes if self.classes else cells
        return cells, slots * FOLDS + folds_of(cases) if self.has_folds else slots

    def _summarise(self, part: AnyRowSet) -> _Sums:
        cases = self.cases_of(part)
        values = self.values_of(part)
        cells, slots = self._slots(part, values)
        size = prod(self._shape)
        spec = self.rows.spec
        by_row = {outcome for _, outcome, amount in spec.amounts() if amount.columns} if cases.cost else set()
        rows = np.bincount(slots, minlength=size)
        is_unweighted = self.rows.is_unweighted and cases.weight is part.cases.weight

        def weighted(amounts: Floats) -> Floats:
            return sum_by(slots, amounts * cases.weight, size)

        return _Sums(
            rows,
            None if is_unweighted else sum_by(slots, cases.weight, size),
            None if is_unweighted else weighted(cases.weight),
            None if self.classes else weighted(cases.truth),
            {outcome: weighted(cost) if outcome in by_row else None for outcome, cost in cases.cost.items()},
            {outcome: Range.of(cost) for outcome, cost in cases.cost.items()},
            self.grid.range_of(values, cells),
            None if cases.group is None else np.bincount(cases.group),
        )
