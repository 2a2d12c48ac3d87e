"""One set's aligned row arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.data.labels import Classes
from reportgen.data.numbers import read_finite
from reportgen.data.table import Table
from reportgen.data.times import read_times
from reportgen.errors import Problems
from reportgen.spec.schema import OUTCOMES, Spec
from reportgen.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Cases:
    """`cost` holds the net cost of each outcome on each row. Groups and periods are numbered from 0."""

    label: Bools
    weight: Floats
    cost: dict[str, Floats]
    group: Ints | None = None
    period: Ints | None = None

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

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

    def mean(self, values: Floats | Bools) -> float:
        """Exact for a constant, so that a threshold of 5 / 50 is 0.1."""
        if values.min() == values.max():
            return float(values[0])
        return float(np.average(values, weights=self.weight))

    @cached_property
    def regrets(self) -> tuple[float, float]:
        """The average regret of a false alarm, and of a miss."""
        return self.mean(self.false_alarm_regret), self.mean(self.miss_regret)

    @property
    def bayes_threshold(self) -> float | None:
        false_alarm, miss = self.regrets
        return false_alarm / (false_alarm + miss) if min(false_alarm, miss) > 0 else None

    def rows(self, keep: Bools) -> "Cases":
        def renumbered(codes: Ints | None) -> Ints | None:
            return None if codes is None else np.unique(codes[keep], return_inverse=True)[1]

        if keep.all():
            return self
        return replace(
            self,
            label=self.label[keep],
            weight=self.weight[keep],
            cost={outcome: values[keep] for outcome, values in self.cost.items()},
            group=renumbered(self.group),
            period=renumbered(self.period),
        )


def read_cases(table: Table, spec: Spec, classes: Classes) -> Cases:
    problems = Problems()
    group = period = None
    net: dict[str, Floats | float] = dict.fromkeys(OUTCOMES, 0.0)
    if not spec.has_money:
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
    return Cases(classes.is_positive(table, spec.target), read_weights(table, spec), cost, group, period)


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
