"""What a model's mistakes came to on one night, at tonight's prices."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reportgen.monitor.terms import cells_behind, total_weight
from reportgen.results.prices import regrets
from reportgen.results.records import Evidence, Metric
from reportgen.stats.arrays import Floats
from reportgen.stats.nights import robust_deviation

# A night is wild this many robust deviations above the median loss, if that is also half as much again.
WILD = 5.0


class Totals(NamedTuple):
    """By class in a binary task, so that a night with more positives is not a worse night. Otherwise there is one."""

    cases: Floats
    loss: Floats
    variance: Floats


def loss_metric(tonight: Evidence) -> str:
    """The row that a night must have, on tonight's terms, for its loss to be known."""
    setting = tonight.setting
    if setting.facts.acts_at_threshold:
        return setting.budgeted("share")
    # Unshifted, as the predictions were served.
    return "average_cost" if setting.has_money else setting.facts.slices_judged_by


@dataclass(frozen=True)
class Losses:
    """`model` is its name on that `night`."""

    night: Evidence
    model: str
    tonight: Evidence
    date: datetime.date
    _known: dict[str, Totals] = field(default_factory=dict)

    def of(self, within: str = "") -> Totals:
        """Of the headline set or one slice. All are zero for a slice that had no rows."""
        if within not in self._known:
            self._known[within] = self._totals(within)
        return self._known[within]

    def _totals(self, within: str) -> Totals:
        row = self.night.get(loss_metric(self.tonight), self.model, within=within)
        is_binary = self.tonight.setting.facts.acts_at_threshold
        if row.value is None:
            return Totals(*np.zeros((3, 2 if is_binary else 1)))
        return self._by_class(row) if is_binary else self._in_all(row)

    def _by_class(self, row: Metric) -> Totals:
        cells = cells_behind(row, self.night)
        assert cells is not None
        weight = total_weight(self.night, row)
        scale = self.night.number("population") / weight
        wrong = np.array([cells["fn"], cells["fp"]])
        right = np.array([cells["tp"], cells["tn"]])
        regret = regrets(self.tonight)
        price = np.array([regret.miss, regret.false_alarm]) * scale
        # Binomial, with half a row in each cell so that a night without a mistake is not taken as certain.
        row_weight = weight / self.night.number("rows")
        variance = (wrong + row_weight / 2) * (right + row_weight / 2) / (wrong + right + row_weight) * row_weight
        cases = (wrong + right) * scale
        return Totals(cases, wrong * price + cases * self._review_price_per_case(row), variance * price**2)

    def _review_price_per_case(self, row: Metric) -> float:
        review = self.tonight.setting.review
        if review is None or self.night.setting.review is None:
            return 0.0
        return review.cost * self.night.get("share_reviewed", self.model, within=row.slice).number

    def _in_all(self, row: Metric) -> Totals:
        night = self.night
        cases = night.get("population", within=row.slice).value
        if cases is None:
            # Format 1 has only the rows of a slice.
            cases = night.get("rows", within=row.slice).number * night.number("population") / night.number("rows")
        return Totals(np.array([cases]), np.array([cases * row.number]), np.array([(cases * row.noise) ** 2]))


def totals_of(nights: Sequence[Losses], within: str = "") -> Totals:
    """By night and class."""
    return Totals(*np.array([each.of(within) for each in nights]).transpose(1, 0, 2))


def beyond_usual(nights: Totals, usual: Totals, otherwise: Totals | None = None) -> Floats:
    """Each night's loss, less what the usual loss a case would give on its cases.

    A class that the usual nights lack takes its loss a case from `otherwise`, or counts for nothing.
    """
    cases = usual.cases.sum(axis=0)
    loss = usual.loss.sum(axis=0)
    if otherwise is not None:
        loss = np.where(cases > 0, loss, otherwise.loss.sum(axis=0))
        cases = np.where(cases > 0, cases, otherwise.cases.sum(axis=0))
    is_known = cases > 0
    rates = loss[is_known] / cases[is_known]
    beyond: Floats = nights.loss[:, is_known].sum(axis=1) - nights.cases[:, is_known] @ rates
    return beyond


def without_wild_nights(nights: Sequence[Losses]) -> list[Losses]:
    """A first night is usual however bad it was, and must not set the price of every later one."""
    totals = totals_of(nights)
    per_case = totals.loss.sum(axis=1) / totals.cases.sum(axis=1)
    middle = np.median(per_case)
    most = middle + max(WILD * robust_deviation(per_case), abs(middle) / 2)
    return [night for night, loss in zip(nights, per_case, strict=True) if loss <= most]
