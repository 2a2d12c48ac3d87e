"""What every measure starts from: the scored sets, each model's policy and the budget."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from reportgen.data.cases import Cases
from reportgen.data.load import Data
from reportgen.measure.policy import (
    Policy,
    cheapest_threshold,
    choose_policy,
    cross_fitted_thresholds,
    printed_threshold,
)
from reportgen.models.lineup import Lineup
from reportgen.models.scores import Scores
from reportgen.results.catalogue import APPROXIMATE
from reportgen.results.records import BudgetInfo, Curve, Finding, Lead, LeadKind, Metric, Skipped
from reportgen.spec.schema import TRAINING_ROLES, Spec
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.budget import Queue
from reportgen.stats.dealing import shuffled_units
from reportgen.stats.intervals import Estimate, undefined
from reportgen.stats.thinning import thin

Measured = Iterator[Metric | Curve | Lead | Finding | Skipped]

ENOUGH_OF_A_CLASS = 100
ENOUGH_GROUPS = 100


@dataclass(frozen=True)
class Study:
    spec: Spec
    data: Data
    lineup: Lineup

    @cached_property
    def samples(self) -> dict[str, "Sample"]:
        return {name: Sample(self, name, each.cases, each.scores) for name, each in self.lineup.sets.items()}

    @property
    def headline(self) -> "Sample":
        return self.samples[self.data.headline]

    @cached_property
    def dev(self) -> "Sample | None":
        """The dev set, if thresholds can be tuned on it and then judged elsewhere."""
        dev = self.samples.get("dev")
        return dev if dev is not None and dev is not self.headline and dev.cases.smaller_class else None

    @property
    def costs(self) -> Cases:
        """The set whose average costs give the Bayes threshold that policies use."""
        return self.samples.get("dev", self.headline).cases

    @cached_property
    def rankers(self) -> list[str]:
        return [name for name, each in self.lineup.predictors.items() if each.always_acts is None]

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
class Sample:
    """One set, seen through the study's policies and budget."""

    study: Study
    name: str
    cases: Cases
    scores: dict[str, Scores]

    @property
    def held_out(self) -> bool:
        return self.name not in TRAINING_ROLES

    @property
    def population(self) -> float:
        return self.study.spec.population or self.cases.total

    @property
    def scale(self) -> float:
        """Turns a total over the rows into one over the population."""
        return self.population / self.cases.total

    @cached_property
    def gains(self) -> Floats:
        """What acting on each row adds to the gain over the population."""
        return self.cases.gain * self.cases.weight * self.scale

    @cached_property
    def idle_profit(self) -> float:
        return -float((self.cases.idle_cost * self.cases.weight).sum()) * self.scale

    @cached_property
    def unit(self) -> Ints:
        cases = self.cases
        columns = [cases.label * 1.0, cases.gain, cases.idle_cost]
        columns += [self.scores[name].values for name in sorted(self.scores)]
        # Only the order of the weights, so that their scale changes no interval.
        columns += [np.unique(cases.weight, return_inverse=True)[1] * 1.0] if self.study.spec.weight else []
        columns += [] if cases.period is None else [cases.period * 1.0]
        return shuffled_units(columns, cases.group, self.study.spec.seed)

    @cached_property
    def eligible(self) -> dict[str, Bools]:
        """The rows that each model acts on, budget aside."""
        eligible = {}
        for name, scores in self.scores.items():
            policy = self.study.policies[name]
            held_out_folds = policy.rule == "cross_fitted" and self is self.study.headline
            eligible[name] = scores.values >= (
                cross_fitted_thresholds(scores, self.cases, self.unit) if held_out_folds else policy.threshold
            )
        return eligible

    def queue(self, scores: Scores, eligible: Bools | None = None) -> Queue:
        """The order in which the budget reaches the eligible rows, or all rows."""
        budget, cases = self.study.budget, self.cases
        rows = np.full(len(cases), True) if eligible is None else eligible
        relative = budget is None or budget.unit == "share"
        return Queue.of(scores.ranking, cases.weight, rows, cases.period, relative=relative)

    @cached_property
    def thinness(self) -> str:
        """Why intervals on this set are approximate, if they are."""
        if self.cases.smaller_class < ENOUGH_OF_A_CLASS:
            return f"{APPROXIMATE}: under {ENOUGH_OF_A_CLASS} rows of a class"
        if self.cases.group is not None and self.cases.group.max() + 1 < ENOUGH_GROUPS:
            return f"{APPROXIMATE}: under {ENOUGH_GROUPS} groups"
        return ""

    @property
    def missing_class(self) -> Estimate:
        return undefined("no negative rows" if self.cases.positives else "no positive rows")

    def row(self, metric: str, estimate: Estimate | float, model: str = "", versus: str = "") -> Metric:
        if not isinstance(estimate, Estimate):
            estimate = Estimate(estimate)
        elif estimate.low != estimate.high and APPROXIMATE not in estimate.note:
            estimate = estimate.noting(self.thinness)
        # Adding zero turns -0.0 into 0.0.
        fields = {key: v + 0.0 if isinstance(v, float) else v for key, v in asdict(estimate).items()}
        return Metric(dataset=self.name, model=model, versus=versus, metric=metric, **fields)

    def pair(self, metric: str, difference: Estimate, model: str, versus: str) -> Measured:
        yield self.row(metric, difference, model, versus)
        yield self.row(metric, difference.times(-1), versus, model)

    def threshold_row(self, metric: str, model: str, threshold: float, note: str = "") -> Metric:
        printed, sign = self.study.printed(model, threshold), self.study.lineup.predictors[model].sign
        if np.isinf(threshold):
            estimate = undefined(f"act on {printed}").noting(note)
        else:
            estimate = Estimate(sign * threshold, note=note)
        return self.row(metric, estimate, model).model_copy(update={"printed": printed})


def curve(kind: str, model: str, x: Floats, y: Floats, keep: Sequence[int] = ()) -> Curve:
    points = thin(x, y, keep)

    def stored(values: Floats) -> tuple[float, ...]:
        return tuple(float(f"{value:.11g}") + 0.0 for value in values[points])

    return Curve(kind=kind, model=model, x=stored(x), y=stored(y))


def point(kind: str, model: str, x: float, y: float) -> Curve:
    return curve(kind, model, np.array([x]), np.array([y]))


def leads(kind: LeadKind, ranges: list[tuple[str, float]]) -> Measured:
    """From each range's leader and start, in order. Neighbours with one leader are joined."""
    joined = [next(run) for _, run in groupby(ranges, key=lambda each: each[0])]
    bounds = [start for _, start in joined[1:]]
    for (model, _), start, end in zip(joined, [0.0, *bounds], [*bounds, None], strict=True):
        yield Lead(kind=kind, model=model, start=start, end=end)
