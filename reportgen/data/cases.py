"""One set's aligned row arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from reportgen.data.numbers import read_finite
from reportgen.data.table import Table
from reportgen.data.target import Target
from reportgen.data.times import read_times
from reportgen.errors import Problems
from reportgen.spec.schema import OUTCOMES, Spec
from reportgen.stats import intervals
from reportgen.stats.arrays import Bools, Floats, Ints, centred_within
from reportgen.stats.intervals import Estimate


@dataclass(frozen=True)
class Rows:
    """`truth` is a quantity, or the number of a class. `cost` holds each outcome's net cost on each row.

    Groups, periods and folds are numbered from 0.
    """

    truth: Floats
    weight: Floats
    cost: dict[str, Floats]
    group: Ints | None = None
    period: Ints | None = None
    fold: Ints | None = None
    # Whether the classes' shares were set by `prevalence`, and so carry no sampling noise.
    fixed_shares: bool = False

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def classes(self) -> Ints:
        return self.truth.astype(np.intp)

    @property
    def plain(self) -> bool:
        """Whether the rows are independent and count alike, as exact tests assume."""
        return self.group is None and self.weight.min() == self.weight.max()

    def mean(self, values: Floats | Bools) -> float:
        """Exact for a constant, so that a threshold of 5 / 50 is 0.1."""
        if values.min() == values.max():
            return float(values[0])
        return float(np.average(values, weights=self.weight))

    def standard_error(self, influence: Floats) -> float:
        if self.fixed_shares:
            influence = centred_within(self.classes, influence, self.weight)
        return intervals.standard_error(influence, self.group)

    def proportion(self, hit: Floats | Bools, among: Floats | Bools | float = 1.0) -> Estimate:
        return intervals.proportion(hit * 1.0, self.weight * among, self.group, self.standard_error)

    def rows(self, keep: Bools | Ints) -> Self:
        def renumbered(codes: Ints | None) -> Ints | None:
            return None if codes is None else np.unique(codes[keep], return_inverse=True)[1]

        if keep.dtype == bool and keep.all():
            return self
        return replace(
            self,
            truth=self.truth[keep],
            weight=self.weight[keep],
            cost={outcome: values[keep] for outcome, values in self.cost.items()},
            group=renumbered(self.group),
            period=renumbered(self.period),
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
        return int(self.label.sum())

    @property
    def smaller_class(self) -> int:
        return min(self.positives, len(self) - self.positives)

    @property
    def false_alarm_regret(self) -> Floats:
        return self.cost["fp"] - self.cost["tn"]

    @property
    def miss_regret(self) -> Floats:
        return self.cost["fn"] - self.cost["tp"]

    @cached_property
    def gain(self) -> Floats:
        """What acting on each row earns over leaving it alone."""
        return np.where(self.label, self.miss_regret, -self.false_alarm_regret)

    @cached_property
    def idle_cost(self) -> Floats:
        return np.where(self.label, self.cost["fn"], self.cost["tn"])

    @cached_property
    def regrets(self) -> tuple[float, float]:
        """The average regret of a false alarm, and of a miss."""
        return self.typical(self.false_alarm_regret, positive=False), self.typical(self.miss_regret, positive=True)

    def typical(self, amounts: Floats, *, positive: bool) -> float:
        """The mean over one class, since an outcome's amount on the other class's rows is never paid."""
        rows = self.label == positive
        if not rows.any() or amounts.min() == amounts.max():
            return self.mean(amounts)
        paid = amounts[rows]
        return float(paid[0] if paid.min() == paid.max() else np.average(paid, weights=self.weight[rows]))

    @property
    def bayes_threshold(self) -> float | None:
        false_alarm, miss = self.regrets
        return false_alarm / (false_alarm + miss) if min(false_alarm, miss) > 0 else None

    def at_prevalence(self, prevalence: float) -> Self:
        """The same total weight, with this share of it on the positives."""
        now = self.mean(self.label)
        factor = np.where(self.label, prevalence / now, (1 - prevalence) / (1 - now))
        return replace(self, weight=self.weight * factor, fixed_shares=True)


def read_rows(table: Table, spec: Spec, target: Target) -> Rows:
    problems = Problems()
    group = period = None
    net: dict[str, Floats | float] = dict.fromkeys(OUTCOMES[spec.task], 0.0)
    if not spec.has_money and spec.task == "binary":
        net |= {"fp": 1.0, "fn": 1.0}
    for key, outcome, amount in spec.amounts():
        with problems.gather():
            each = read_finite(table, amount.column, "amount") if amount.column else 1.0
            net[outcome] = net[outcome] + each * amount.times * (1 if key == "costs" else -1)
    with problems.gather():
        group = read_groups(table, spec)
    with problems.gather():
        period = read_times(table, spec.time, by_day=True) if spec.time and spec.per_day else None
    problems.refuse_if_any()
    cost = {outcome: np.broadcast_to(values, len(table)) for outcome, values in net.items()}
    kind = Cases if spec.task == "binary" else Rows
    return kind(target.truth(table, spec.target), read_weights(table, spec), cost, group, period)


def read_weights(table: Table, spec: Spec) -> Floats:
    if spec.weight is None:
        return np.ones(len(table))
    weight = read_finite(table, spec.weight, "weight")
    if (weight < 0).any():
        raise table.refusal(spec.weight, weight < 0, "the weight {cell} is negative", "use weights of 0 or more")
    if not weight.any():
        raise table.refusal(spec.weight, weight == 0, "every weight is 0", "give some rows a weight above 0")
    return weight


def read_groups(table: Table, spec: Spec) -> Ints | None:
    if spec.group is None:
        return None
    text = table.text(spec.group)
    if (empty := (text == "").to_numpy()).any():
        raise table.refusal(spec.group, empty, "the group is missing", "give every row its group")
    return pd.factorize(text, sort=True)[0]
