"""A segment's conditions: the bins that they are chosen from, and the rows that meet them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.data.attributes import Kind, as_levels, as_quantities
from reportgen.data.table import Table, class_key
from reportgen.results.details import Condition, Segment
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.segment_search import FEWEST_ROWS, Run, round_edges

MOST_LEVELS = 250


@dataclass(frozen=True)
class Binned:
    """A column of some rows. The last bin holds the gaps and, for a category, the one before it the rare levels."""

    name: str
    kind: Kind
    codes: Ints
    edges: Sequence[float] = ()
    levels: Sequence[str] = ()

    @classmethod
    def of(cls, table: Table, name: str, kind: Kind) -> "Binned":
        if kind != "category":
            values = as_quantities(table, name, kind)
            edges = round_edges(values)
            codes = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values, "right"))
            return cls(name, kind, codes, edges=edges.tolist())
        codes, names = as_levels(table, name)
        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        common = [each for each in np.argsort(-sizes, kind="stable")[:MOST_LEVELS] if sizes[each] >= FEWEST_ROWS]
        bins = np.append(np.full(len(names), len(common)), len(common) + 1)
        bins[common] = np.arange(len(common))
        return cls(name, kind, bins[codes], levels=[names[each] for each in common])

    @property
    def bins(self) -> int:
        return len(self.edges) + len(self.levels) + 2

    def condition(self, run: Run) -> Condition:
        condition = Condition(column=self.name, kind=self.kind, is_negated=run.is_negated)
        if run.stop == self.bins:
            return condition
        if self.kind == "category":
            return condition.model_copy(update={"value": self.levels[run.start]})
        edges = [None, *self.edges, None]
        return condition.model_copy(update={"low": edges[run.start], "high": edges[run.stop]})


def conditions_of(runs: Sequence[Run], columns: Sequence[Binned]) -> tuple[Condition, ...]:
    """In the order of the columns, with two bounds on one column joined into a range."""
    joined: list[Run] = []
    for run in sorted(runs):
        last = joined[-1] if joined and joined[-1].column == run.column else None
        if last and columns[run.column].kind != "category" and not (last.is_negated or run.is_negated):
            joined[-1] = Run(run.column, max(last.start, run.start), min(last.stop, run.stop))
        else:
            joined.append(run)
    return tuple(columns[run.column].condition(run) for run in joined)


def rows_meeting(table: Table, conditions: Sequence[Condition]) -> Bools:
    meets_all: Bools = np.logical_and.reduce([_meets(table, each) != each.is_negated for each in conditions])
    return meets_all


def _meets(table: Table, condition: Condition) -> Bools:
    if condition.kind == "category":
        codes, names = as_levels(table, condition.column)
        if condition.value is None:
            return np.less(codes, 0)
        return np.isin(
            codes, [code for code, name in enumerate(names) if class_key(name) == class_key(condition.value)]
        )
    column = table.column(condition.column)
    # Single precision is slow to widen, and NumPy rounds the edge to it instead.
    values = column.to_numpy() if column.dtype == np.float32 else as_quantities(table, condition.column, condition.kind)
    if condition.low is None and condition.high is None:
        return ~np.isfinite(values)
    low = -np.inf if condition.low is None else condition.low
    high = np.inf if condition.high is None else condition.high
    return np.isfinite(values) & (values >= low) & (values < high)


def first_segments(table: Table, segments: Sequence[Segment]) -> Floats:
    """The number of the first segment that holds each row, or NaN. A table without its columns is in none."""
    numbers = np.full(len(table), np.nan)
    for number, segment in reversed(list(enumerate(segments, 1))):
        if all(table.has(each.column) for each in segment.conditions):
            numbers[rows_meeting(table, segment.conditions)] = number
    return numbers
