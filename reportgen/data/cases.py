"""One set's aligned row arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
import pandas as pd

from reportgen.stats import intervals
from reportgen.stats.arrays import (
    Bools,
    Floats,
    Ints,
    OfRows,
    Positions,
    Sizes,
    centred_within,
    dot,
    is_level,
    is_ones,
    is_repeated,
    is_stored_once,
    repeated,
    rows_where,
    sizes_or_ones,
    take,
    total_of,
    weigh_alike,
)
from reportgen.stats.budget import Acted
from reportgen.stats.dependence import FEWEST_PERIODS
from reportgen.stats.intervals import Estimate
from reportgen.stats.ranking import Steps

S = TypeVar("S")


class Unit(NamedTuple):
    """What `Rows.group` and `Rows.cluster` stand for."""

    # What the groups and the clusters are called.
    groups: str = "groups"
    clusters: str = ""
    # Whether each group lies within one cluster, so that the clusters alone are the units.
    is_nested: bool = False
    # What the periods of `time` are called, if they differ.
    periods: str = ""
    # If periods are the groups: the time at which each but the first begins.
    starts: tuple[float, ...] = ()
    # How many times over the rows hold the same cases, when no id says which is which. Variances grow by as much.
    copies: int = 1


@dataclass(frozen=True)
class Bins:
    """What is kept of the rows behind each entry of a tally. Its weight is their sum, and its costs are their means."""

    sizes: Sizes
    # Whether the rows in an entry's bin all have the same value.
    is_tied: Bools
    # The fold that its rows were dealt to, if the tally is for cross-fitting.
    fold: Ints | None
    groups: int | None
    # The rows themselves, as a `measure.tallying.Tallying`.
    source: Any

    def take(self, keep: Bools | Ints) -> "Bins":
        return Bins(
            self.sizes.take(keep), self.is_tied[keep], None if self.fold is None else self.fold[keep], self.groups, None
        )


@dataclass(frozen=True)
class Rows:
    """One entry for each row in every array or, with `bins`, for each bin of rows.

    A value that is the same on every row is a `repeated` view.
    """

    # A quantity, or the number of a class. NaN while the label is awaited.
    truth: Floats
    weight: Floats
    # By outcome: its cost less its benefit.
    cost: dict[str, Floats]
    # Groups and folds are numbered from 0. `day` is given where a budget or a capacity is daily.
    group: Ints | None = None
    day: Ints | None = None
    fold: Ints | None = None
    # Whether the classes' shares were set by `prevalence`, and so carry no sampling noise.
    fixed_shares: bool = False
    bins: Bins | None = None
    # Only in a part of a table: a random number for each row, which does not depend on how the table was cut.
    lots: Ints | None = None
    # Stretches of time that differ, and that hold several groups or cut across them. They are numbered from 0.
    cluster: Ints | None = None
    unit: Unit = field(default_factory=Unit)

    def __len__(self) -> int:
        """The number of entries."""
        return len(self.truth)

    @property
    def sizes(self) -> Sizes | None:
        return self.bins.sizes if self.bins else None

    @cached_property
    def size(self) -> int:
        """The number of rows."""
        return int(self.bins.sizes.rows.sum()) if self.bins else len(self)

    def count(self, entries: Bools) -> int:
        """The number of rows in these entries."""
        return rows_where(entries, self.sizes)

    @property
    def squares(self) -> Floats:
        """The sum of each entry's squared weights."""
        return sizes_or_ones(self.sizes, self.weight).squares

    @cached_property
    def groups(self) -> int | None:
        if self.bins:
            return self.bins.groups
        return None if self.group is None else int(self.group.max()) + 1

    @property
    def unit_codes(self) -> list[Ints | None]:
        """Each row's unit, in each of the ways that rows depend on each other. The variances of those ways add up."""
        if self.cluster is None:
            return [self.group]
        return [self.cluster] if self.unit.is_nested else [self.group, self.cluster]

    @cached_property
    def fewest_units(self) -> tuple[int, str] | None:
        """How many units an interval rests on, and what they are called. None if they are the rows."""
        found = [(self.groups, self.unit.groups)] if self.groups else []
        if self.cluster is not None:
            found.append((int(self.cluster.max()) + 1, self.unit.clusters))
        return min(found, default=None)

    def summed(self, summarise: Callable[[Self, Positions], S]) -> S:
        """The merged summary of the rows themselves. `summarise` gets some, and the place of each among the entries."""
        return cast(S, self.bins.source.summed(summarise)) if self.bins else summarise(self, slice(None))

    @cached_property
    def total(self) -> float:
        """The total weight."""
        return float(len(self)) if is_ones(self.weight) else float(self.weight.sum())

    @cached_property
    def classes(self) -> Ints:
        return self.truth.astype(np.intp)

    @cached_property
    def period(self) -> Ints | None:
        """Each row's day, numbered from 0 among the days that these rows have."""
        return None if self.day is None else numbered(self.day)

    @cached_property
    def weigh_alike(self) -> bool:
        return weigh_alike(self.weight, self.sizes)

    @property
    def plain(self) -> bool:
        """Whether the rows are independent and count alike, as exact tests assume."""
        return self.groups is None and self.weigh_alike

    @property
    def independent(self) -> bool:
        """Whether a standard error is the root of the rows' summed squared influences."""
        return self.groups is None and not self.fixed_shares

    def mean(self, values: Floats | Bools) -> float:
        """The weighted mean. It is exact for a constant, so that a threshold of 5 / 50 is 0.1."""
        if is_level(values):
            return float(values[0])
        return total_of(lambda rows: values[rows], self.weight) / self.total

    def by_unit(self, amounts: Floats) -> Floats:
        """Summed for each independent unit: a group, or else a row. A bin's amount is shared out by weight.

        Without groups, a bin's rows give one number with the same sum of squares.
        """
        if self.bins is None:
            first, *others = (intervals.by_unit(amounts, codes) for codes in self.unit_codes)
            return np.concatenate([first, *others]) if others else first
        effect = amounts / self.weight
        if self.groups is None:
            return effect * np.sqrt(self.squares)
        return self.summed(lambda rows, places: rows.by_unit(effect[places] * rows.weight))

    def _squares_by_unit(self, amounts: Floats) -> float:
        units = self.by_unit(amounts)
        return dot(units, units)

    def standard_error(self, influence: Floats) -> float:
        if self.fixed_shares:
            influence = centred_within(self.classes, influence, self.weight)
        return sqrt(self._squares_by_unit(influence))

    def proportion(self, hit: Floats | Bools, among: Floats | Bools | None = None) -> Estimate:
        """The weighted share of hits among the given rows, or among all, with its interval."""
        if among is not None and is_stored_once(among):
            among = None
        are_counts = hit.dtype == bool and (among is None or among.dtype == bool)
        if self.plain and not self.fixed_shares and are_counts:
            size = self.size if among is None else self.count(np.asarray(among, bool))
            hits = self.count(np.asarray(hit, bool) if among is None else np.logical_and(hit, among))
            return intervals.wilson(hits / size, size)
        weight = self.weight if among is None else self.weight * among
        return intervals.proportion(hit * 1.0, weight, self.sizes, self.standard_error, self._squares_by_unit)

    @property
    def compact_truth(self) -> Floats:
        """Class numbers are exact in single precision, which halves their memory."""
        return self.truth if is_stored_once(self.truth) else self.truth.astype(np.float32, copy=False)

    def rows(self, keep: Bools | Ints) -> Self:
        if keep.dtype == bool and keep.all():
            return self
        group = None if self.group is None else self.group[keep]
        return replace(
            self,
            truth=self.truth[keep],
            weight=take(self.weight, keep),
            cost={outcome: take(values, keep) for outcome, values in self.cost.items()},
            # In a part, a group keeps the number that it has in all the others.
            group=numbered(group) if group is not None and self.lots is None else group,
            cluster=None if self.cluster is None else numbered(self.cluster[keep]),
            day=None if self.day is None else self.day[keep],
            fold=None if self.fold is None else self.fold[keep],
            bins=self.bins and self.bins.take(keep),
            lots=None if self.lots is None else self.lots[keep],
        )

    def as_slice(self) -> Self:
        """A slice may hold too few clusters to go by. One that is a single group is measured as that group's own."""
        clusters = 0 if self.cluster is None else int(self.cluster.max()) + 1
        rows = replace(self, fixed_shares=False, cluster=self.cluster if clusters >= FEWEST_PERIODS else None)
        if self.lots is None and self.groups == 1:
            return replace(rows, group=rows.cluster, cluster=None, unit=self.unit._replace(groups=self.unit.clusters))
        return rows


@dataclass(frozen=True)
class Cases(Rows):
    """The rows of a binary task."""

    @cached_property
    def label(self) -> Bools:
        return np.equal(self.truth, 1)

    @cached_property
    def positives(self) -> int:
        return self.count(self.label)

    @property
    def negatives(self) -> int:
        return self.size - self.positives

    @property
    def smaller_class(self) -> int:
        return min(self.positives, self.negatives)

    @property
    def fixed_costs(self) -> bool:
        """Whether each outcome costs the same on every row."""
        return all(map(is_stored_once if self.bins else is_repeated, self.cost.values()))

    def _regret(self, mistake: str, right: str) -> Floats:
        """How much more the mistake costs than the right answer, on each row."""
        wrong = self.cost[mistake]
        correct = self.cost[right]
        if is_repeated(wrong) and is_repeated(correct):
            return repeated(wrong[0] - correct[0], len(self))
        return wrong - correct

    @cached_property
    def false_alarm_regret(self) -> Floats:
        return self._regret("fp", "tn")

    @cached_property
    def miss_regret(self) -> Floats:
        return self._regret("fn", "tp")

    def gain_of(self, rows: Positions) -> Floats:
        """What acting on each of these rows earns over leaving it alone."""
        if self.fixed_costs:
            false_alarm, miss = self.regrets
            gain_by_class = np.array([-false_alarm, miss])
            return gain_by_class.take(self.label[rows].view(np.uint8))
        return np.where(self.label[rows], self.miss_regret[rows], -self.false_alarm_regret[rows])

    def idle_cost_of(self, rows: Positions) -> Floats:
        """What leaving each of these rows alone costs."""
        return np.where(self.label[rows], take(self.cost["fn"], rows), take(self.cost["tn"], rows))

    def regrets_along(self, steps: Steps, part: OfRows = lambda _: np.ones(1)) -> tuple[Floats, Floats]:
        """At each cut, what acting on this part of each row saves in misses and costs in false alarms."""

        def running(regret: Floats, positive: bool) -> Floats:
            def amounts(rows: Positions) -> Floats:
                of_class = self.label[rows] == positive
                weighted: Floats = take(self.weight, rows) * take(regret, rows) * of_class * part(rows)
                return weighted

            return steps.cumulative(amounts)

        return running(self.miss_regret, True), running(self.false_alarm_regret, False)

    @cached_property
    def gain(self) -> Floats:
        return self.gain_of(slice(None))

    @cached_property
    def regrets(self) -> tuple[float, float]:
        """The average regret of a false alarm, and of a miss."""
        return self.typical(self.false_alarm_regret, positive=False), self.typical(self.miss_regret, positive=True)

    def typical(self, amounts: Floats, *, positive: bool) -> float:
        """The mean over one class, since an outcome's amount on the other class's rows is never paid."""
        if is_level(amounts):
            return self.mean(amounts)
        rows = self.label == positive
        if not rows.any():
            return self.mean(amounts)
        paid = amounts[rows]
        return float(paid[0] if is_level(paid) else np.average(paid, weights=self.weight[rows]))

    @property
    def bayes_threshold(self) -> float | None:
        """The probability above which acting pays. None unless both mistakes cost something."""
        false_alarm, miss = self.regrets
        return false_alarm / (false_alarm + miss) if min(false_alarm, miss) > 0 else None

    def at_prevalence(self, prevalence: float) -> Self:
        """The same total weight, with this share of it on the positives."""
        now = self.mean(self.label)
        factor = np.where(self.label, prevalence / now, (1 - prevalence) / (1 - now))
        return replace(self, weight=self.weight * factor, fixed_shares=True)

    def splits_a_tie(self, acted: Acted) -> bool:
        """Whether several rows with the same score are acted on only in part."""
        is_split = acted.is_split & self.bins.is_tied if self.bins else acted.is_split
        rows = self.bins.sizes.rows[is_split] if self.bins else None
        return bool(np.bincount(acted.code[is_split], rows).max(initial=0) > 1)


def numbered(values: Ints) -> Ints:
    """Each value's rank among the distinct values, from 0."""
    return pd.factorize(values, sort=True)[0]
