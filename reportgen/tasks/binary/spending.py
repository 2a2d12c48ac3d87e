"""How a budget is spent on one set. Rows that await their labels take their share of it, and earn nothing here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.data.cases import Cases, numbered
from reportgen.models.scores import Scores
from reportgen.results.records import BudgetInfo
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, Positions, is_repeated, sum_by, take
from reportgen.stats.budget import Acted, Margin, Queue
from reportgen.stats.ranking import Ranking, interpolated


class Unlabelled(NamedTuple):
    cases: Cases
    scores: Mapping[str, Scores]


@dataclass(frozen=True, kw_only=True)
class Spending:
    cases: Cases
    scores: Mapping[str, Scores]
    thresholds: Mapping[str, float]
    # For a model whose threshold differs by fold: the rows that it allows.
    cross_fitted: Mapping[str, Bools]
    budget: BudgetInfo | None
    # Turns a total over the rows into one over the population.
    scale: float
    waiting: Unlabelled | None
    _rankings: dict[str, Ranking] = field(default_factory=dict)
    _spent: dict[tuple[str, bool], tuple[Acted, Margin | None]] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return self.cases.total + (self.waiting.cases.total if self.waiting else 0)

    @property
    def limit(self) -> float:
        assert self.budget is not None
        return self.budget.limit

    @property
    def share_of_all(self) -> float:
        """The share of the rows that the budget covers, over all days."""
        if self.budget is not None and self.budget.unit == "actions":
            return float(np.minimum(self.daily_totals, self.limit).sum() / self.total)
        return self.limit

    def gains_of(self, rows: Positions) -> Floats:
        """What acting on each of these rows adds to the gain over the population."""
        return self.cases.gain_of(rows) * (take(self.cases.weight, rows) * self.scale)

    @cached_property
    def _weight(self) -> Floats:
        own = self.cases.weight
        return own if self.waiting is None else np.concatenate([own, self.waiting.cases.weight])

    @cached_property
    def _period(self) -> Ints | None:
        own = self.cases
        if self.waiting is None or own.day is None or self.waiting.cases.day is None:
            return own.period
        return numbered(np.concatenate([own.day, self.waiting.cases.day]))

    @property
    def daily_totals(self) -> Floats:
        return np.array([self.total]) if self._period is None else sum_by(self._period, self._weight)

    def _ranking(self, model: str) -> Ranking:
        own = self.scores[model]
        if self.waiting is None:
            return own.ranking
        if model not in self._rankings:
            # A row whose amount is not yet known has no expected gain, and comes last.
            waiting = np.nan_to_num(self.waiting.scores[model].values, nan=-np.inf)
            self._rankings[model] = Ranking.of(np.concatenate([own.values, waiting]))
        return self._rankings[model]

    def queue(self, model: str, *, at_threshold: bool) -> Queue:
        """The order in which the budget reaches the rows that the threshold allows, or all rows."""
        ranking = self._ranking(model)
        threshold = self.thresholds[model] if at_threshold else -np.inf
        relative = self.budget is None or self.budget.unit == "share"
        if not (at_threshold and model in self.cross_fitted):
            return Queue.of(ranking, self._weight, ranking.cut(threshold), self._period, relative=relative)
        eligible = np.concatenate([self.cross_fitted[model], ranking.scores[len(self.cases) :] >= threshold])
        return Queue.of(ranking, self._weight, eligible, self._period, relative=relative)

    def spent(self, model: str, *, at_threshold: bool = True) -> tuple[Acted, Margin | None]:
        """The labelled rows that are acted on within the budget, and where it runs out if it does."""
        if (model, at_threshold) not in self._spent:
            queue = self.queue(model, at_threshold=at_threshold)
            labelled = len(self.cases)
            acted = queue.acted(self.limit)
            margin = queue.margin(self.limit, acted) if self.limit else None
            if self.waiting is not None and margin is not None:
                near = np.arange(queue.size)[margin.near]
                margin = replace(margin, near=near[near < labelled])
            self._spent[model, at_threshold] = acted.rows(slice(labelled)), margin
        return self._spent[model, at_threshold]

    def spent_on_waiting(self, model: str, *, at_threshold: bool) -> Acted:
        return self.queue(model, at_threshold=at_threshold).acted(self.limit).rows(slice(len(self.cases), None))

    def lowest_score(self, model: str) -> float:
        """Of any row that is acted on, with a label or without."""
        acted = self.queue(model, at_threshold=True).acted(self.limit) if self.waiting else self.spent(model)[0]
        return float(self._ranking(model).scores[acted.having(acted.fraction > 0)].min())

    @property
    def _on_the_tally(self) -> bool:
        """Whether a budget is simply a point on each model's own tally, so that no row need be read again."""
        return self.waiting is None and self._period is None and self.cases.fixed_costs

    def _at_weight(self, model: str, weight: Floats) -> tuple[Floats, Floats]:
        """What acting on so much weight saves in misses, and costs in false alarms."""
        tally = self.scores[model].tally
        false_alarm, miss = self.cases.regrets
        tp = interpolated(tally.acted, tally.tp, weight)
        return tp * miss, (weight - tp) * false_alarm

    def gain(self, model: str, limits: Floats, *, at_threshold: bool = True) -> Floats:
        scores = self.scores[model]
        if self._on_the_tally and model not in self.cross_fitted:
            last = scores.ranking.cut(self.thresholds[model]) if at_threshold else -1
            saved, lost = self._at_weight(model, np.minimum(limits * self.cases.total, scores.tally.acted[last]))
            return (saved - lost) * self.scale
        gains: OfRows = self.gains_of
        if self.waiting is not None:
            gains = np.append(gains(slice(None)), np.zeros(len(self.waiting.cases))).__getitem__
        return self.queue(model, at_threshold=at_threshold).sweep(gains, limits)

    def affordable(self, model: str) -> tuple[Floats, Floats]:
        """What misses save and false alarms cost at each cut of the model's ranking, as far as the budget goes."""
        acted, _ = self.spent(model, at_threshold=False)
        scores = self.scores[model]
        reaches = acted.having(acted.fraction > 0)
        if is_repeated(scores.values) and reaches.any():
            lowest = scores.values[0]
        else:
            lowest = scores.values[reaches].min(initial=np.inf)
        top = scores.ranking.top(scores.ranking.cut(lowest))
        if not self._on_the_tally:
            return self.cases.regrets_along(top, acted)
        false_alarm, miss = self.cases.regrets
        tp, fp = scores.tally.at(slice(top.last_cut))
        last_weight = min(self.limit * self.cases.total, scores.tally.acted[top.last_cut])
        saved, lost = self._at_weight(model, np.array([last_weight]))
        return np.append(tp * miss, saved), np.append(fp * false_alarm, lost)
