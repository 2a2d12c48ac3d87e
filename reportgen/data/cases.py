"""One set's aligned row arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from reportgen.stats import intervals
from reportgen.stats.arrays import (
    Bools,
    Floats,
    Ints,
    OfRows,
    Positions,
    centred_within,
    is_level,
    is_ones,
    is_repeated,
    is_stored_once,
    repeated,
    take,
    total_of,
)
from reportgen.stats.intervals import Estimate
from reportgen.stats.ranking import Steps


@dataclass(frozen=True)
class Rows:
    """One entry for each row in every array. A value that is the same on every row is a `repeated` view."""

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

    def __len__(self) -> int:
        return len(self.truth)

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
    def plain(self) -> bool:
        """Whether the rows are independent and count alike, as exact tests assume."""
        return self.group is None and is_level(self.weight)

    @property
    def independent(self) -> bool:
        """Whether a standard error is the root of the rows' summed squared influences."""
        return self.group is None and not self.fixed_shares

    def mean(self, values: Floats | Bools) -> float:
        """The weighted mean. It is exact for a constant, so that a threshold of 5 / 50 is 0.1."""
        if is_level(values):
            return float(values[0])
        return total_of(lambda rows: values[rows], self.weight) / self.total

    def by_unit(self, influence: Floats) -> Floats:
        """The rows' influences on an estimate, summed for each independent unit: a group, or else a row."""
        if self.fixed_shares:
            influence = centred_within(self.classes, influence, self.weight)
        return intervals.by_unit(influence, self.group)

    def standard_error(self, influence: Floats) -> float:
        return intervals.standard_error(self.by_unit(influence), None)

    def proportion(self, hit: Floats | Bools, among: Floats | Bools | None = None) -> Estimate:
        """The weighted share of hits among the given rows, or among all, with its interval."""
        if among is not None and is_stored_once(among):
            among = None
        are_counts = hit.dtype == bool and (among is None or among.dtype == bool)
        if self.plain and not self.fixed_shares and are_counts:
            size = len(self) if among is None else np.count_nonzero(among)
            hits = np.count_nonzero(hit if among is None else np.logical_and(hit, among))
            return intervals.wilson(int(hits) / int(size), int(size))
        weight = self.weight if among is None else self.weight * among
        return intervals.proportion(hit * 1.0, weight, self.group, self.standard_error)

    @property
    def compact_truth(self) -> Floats:
        """Class numbers are exact in single precision, which halves their memory."""
        return self.truth if is_stored_once(self.truth) else self.truth.astype(np.float32, copy=False)

    def rows(self, keep: Bools | Ints) -> Self:
        if keep.dtype == bool and keep.all():
            return self
        return replace(
            self,
            truth=self.truth[keep],
            weight=take(self.weight, keep),
            cost={outcome: take(values, keep) for outcome, values in self.cost.items()},
            group=None if self.group is None else numbered(self.group[keep]),
            day=None if self.day is None else self.day[keep],
            fold=None if self.fold is None else self.fold[keep],
        )


@dataclass(frozen=True)
class Cases(Rows):
    """The rows of a binary task."""

    @cached_property
    def label(self) -> Bools:
        return np.equal(self.truth, 1)

    @cached_property
    def positives(self) -> int:
        return int(np.count_nonzero(self.label))

    @property
    def smaller_class(self) -> int:
        return min(self.positives, len(self) - self.positives)

    @property
    def fixed_costs(self) -> bool:
        """Whether each outcome costs the same on every row."""
        return all(map(is_repeated, self.cost.values()))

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


def numbered(values: Ints) -> Ints:
    """Each value's rank among the distinct values, from 0."""
    return pd.factorize(values, sort=True)[0]
