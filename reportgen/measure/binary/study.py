"""A binary study: each model's policy, the budget, and the sets seen through them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.cases import Cases
from reportgen.measure.binary.policy import (
    Policy,
    cheapest_threshold,
    choose_policy,
    cross_fitted_thresholds,
    printed_threshold,
)
from reportgen.measure.study import ENOUGH, Sample, Study
from reportgen.models.scores import Scores
from reportgen.results.records import BudgetInfo, Metric
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.budget import Queue
from reportgen.stats.dealing import deal_in_order
from reportgen.stats.intervals import Estimate, undefined

FOLDS = 5


@dataclass(frozen=True)
class BinaryStudy(Study):
    @cached_property
    def samples(self) -> Mapping[str, "BinarySample"]:
        samples = {}
        for name, each in self.lineup.sets.items():
            assert isinstance(each.cases, Cases)
            samples[name] = BinarySample(self, name, each.cases, each.outputs)
        return samples

    @property
    def headline(self) -> "BinarySample":
        return self.samples[self.data.headline]

    @cached_property
    def dev(self) -> "BinarySample | None":
        """The dev set, if thresholds can be tuned on it and then judged elsewhere."""
        dev = self.samples.get("dev")
        return dev if dev is not None and dev is not self.headline and dev.cases.smaller_class else None

    @property
    def costs(self) -> Cases:
        """The set whose average costs give the Bayes threshold that policies use."""
        learnt_from = (self.samples.get(name) for name in ("dev", "train"))
        return next((each for each in learnt_from if each and each.cases.smaller_class), self.headline).cases

    @cached_property
    def budget(self) -> BudgetInfo | None:
        budget = self.spec.budget
        if budget is None:
            return None
        actions, per_day = budget.allowed_actions, self.spec.per_day
        if actions is None:
            limit = float(budget.share or 0)
        else:
            limit = actions if per_day else min(1.0, actions / self.headline.population)
        return BudgetInfo(
            limit=limit,
            unit="actions" if per_day and actions is not None else "share",
            per_day=per_day,
            total=None if budget.total is None else float(budget.total),
            per_action=None if budget.per_action is None else float(budget.per_action),
        )

    def tuned_on_dev(self, model: str) -> float | None:
        if self.dev is None or model not in self.dev.scores:
            return None
        return cheapest_threshold(self.dev.scores[model], self.dev.cases)

    @cached_property
    def policies(self) -> dict[str, Policy]:
        return {
            name: choose_policy(
                predictor,
                self.spec.threshold,
                tuned_on_dev=self.tuned_on_dev(name),
                costs=self.costs,
                headline=(self.headline.scores[name], self.headline.cases),
                headline_is_dev=self.headline.name == "dev",
            )
            for name, predictor in self.lineup.predictors.items()
        }

    def printed(self, model: str, threshold: float) -> str:
        if np.isinf(threshold):
            return "nobody" if threshold > 0 else "everybody"
        held_out = (each for each in self.samples.values() if each.held_out and model in each.scores)
        rankings = (each.scores[model].ranking for each in held_out)
        return printed_threshold(threshold, self.lineup.predictors[model].sign, rankings)


@dataclass(frozen=True)
class BinarySample(Sample):
    study: BinaryStudy
    cases: Cases

    @cached_property
    def scores(self) -> dict[str, Scores]:
        predictors = self.study.lineup.predictors
        return {name: predictors[name].scores(output, self.cases) for name, output in self.outputs.items()}

    @cached_property
    def gains(self) -> Floats:
        """What acting on each row adds to the gain over the population."""
        return self.cases.gain * self.cases.weight * self.scale

    @cached_property
    def idle_profit(self) -> float:
        return -float((self.cases.idle_cost * self.cases.weight).sum()) * self.scale

    @cached_property
    def unit(self) -> Ints:
        scores = [self.scores[name].values for name in sorted(self.scores)]
        return self.units([self.cases.gain, self.cases.idle_cost, *scores])

    @cached_property
    def eligible(self) -> dict[str, Bools]:
        """The rows that each model acts on, budget aside."""
        return {name: scores.values >= self._threshold(name) for name, scores in self.scores.items()}

    def _threshold(self, model: str) -> Floats | float:
        policy, scores, fold = self.study.policies[model], self.scores[model], self.cases.fold
        if policy.rule != "cross_fitted" or self is not self.study.headline:
            return policy.threshold
        if fold is None:
            # Not stratified: that would tell each fold's threshold the held-out rows' share of positives.
            fold = deal_in_order(self.units([self.cases.gain, scores.values]), [1 / FOLDS] * FOLDS)
        return cross_fitted_thresholds(scores, self.cases, fold)

    def queue(self, scores: Scores, eligible: Bools | None = None) -> Queue:
        """The order in which the budget reaches the eligible rows, or all rows."""
        budget, cases = self.study.budget, self.cases
        rows = np.full(len(cases), True) if eligible is None else eligible
        relative = budget is None or budget.unit == "share"
        return Queue.of(scores.ranking, cases.weight, rows, cases.period, relative=relative)

    def shortage(self) -> str:
        return f"under {ENOUGH} rows of a class" if self.cases.smaller_class < ENOUGH else ""

    @property
    def missing_class(self) -> Estimate:
        return undefined("no negative rows" if self.cases.positives else "no positive rows")

    def threshold_row(self, metric: str, model: str, threshold: float, note: str = "") -> Metric:
        printed, sign = self.study.printed(model, threshold), self.study.lineup.predictors[model].sign
        if np.isinf(threshold):
            estimate = undefined(f"act on {printed}").noting(note)
        else:
            estimate = Estimate(sign * threshold, note=note)
        return self.row(metric, estimate, model).model_copy(update={"printed": printed})
