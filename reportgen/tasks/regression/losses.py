"""A regression's errors, the mean of a loss of them, and the constant that is cheapest to add to every prediction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.cases import Labels, Weighted
from reportgen.measure.eval_set import Counted, EvalSet, Scored, of_sets
from reportgen.spec.schema import Spec
from reportgen.stats import money
from reportgen.stats.arrays import Floats, Ints, repeated
from reportgen.stats.intervals import LargestTerms, Tails, on_log_scale
from reportgen.stats.quantiles import weighted_quantile
from reportgen.summary.counts import Count, Counts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Linear, Sums

# The name under which `Losses` may sum a size of the target, beside the models' losses.
TARGET = "(target)"


def errors_of(model: str, rows: ScoredRows) -> Floats:
    return rows.inherited((errors_of, model), lambda batch: batch.output(model) - batch.cases.truth)


class Losses(NamedTuple):
    """The sums of each model's losses, and the largest of those, which tell how heavy their tail is."""

    sums: Sums
    terms: dict[str, LargestTerms]

    @classmethod
    def of(cls, rows: ScoredRows, losses: Mapping[str, Floats], rows_in_all: int) -> "Losses":
        weight = rows.cases.weight
        terms = {name: LargestTerms.of(each * weight, rows_in_all) for name, each in losses.items() if name != TARGET}
        return cls(Sums.of(rows, losses), terms)

    def mean(self, model: str) -> Scored:
        return mean_loss(self.sums.mean(model), self.terms[model].tails.times(1 / self.sums.total().value))

    def over_target(self, model: str) -> Scored | None:
        """Gives the total loss over the total size of the target, unless that is 0."""
        size = self.sums.total(TARGET)
        if not size.value:
            return None
        ratio = (self.sums.total(model) / size).corrected(self.sums.count())
        return mean_loss(ratio, self.terms[model].tails.times(1 / size.value))


def mean_loss(mean: Linear, tails: Tails) -> Scored:
    return Scored.of(mean, lambda value, se: tails.widen(on_log_scale(value, se)))


def root_of(squared: Scored) -> Scored:
    """Gives the square root of a mean, and of both ends of its interval."""
    estimate = squared.estimate
    assert squared.linear is not None
    assert estimate.low is not None
    assert estimate.high is not None
    value = sqrt(squared.value)
    root = Scored.of(squared.linear.mapped(value, 1 / (2 * value or 1)))
    return root.showing(replace(estimate, value=value, low=sqrt(estimate.low), high=sqrt(estimate.high), se=root.se))


# The constant that is cheapest to add to every prediction, when a miss costs more in one direction.


# On fewer rows than this, a shift would follow their luck.
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionSet(EvalSet):
    # By model: what is added to its predictions, which is one number or one for each fold. It is empty without costs.
    shifts: dict[str, Floats]

    def shifts_on(self, model: str, rows: ScoredRows) -> Floats:
        shifts = self.shifts[model]
        return repeated(shifts[0], len(rows)) if len(shifts) == 1 else shifts[_folds(model, rows)]


def declare_residuals(_: Any, eval_set: EvalSet) -> dict[str, Count]:
    """Counts the residuals on the sets where a shift is chosen: dev, and the headline set by fold."""
    if not (eval_set.spec.has_money and (eval_set.is_headline or eval_set.name == "dev")):
        return {}
    return {
        model: Count(partial(_residuals, model), folds_of=partial(_folds, model) if eval_set.is_headline else None)
        for model in eval_set.models
    }


RESIDUALS = Counted(declare_residuals, of_sets)


def _residuals(model: str, rows: ScoredRows) -> Floats:
    return -errors_of(model, rows)


def _folds(model: str, rows: ScoredRows) -> Ints:
    return rows.inherited((_folds, model), lambda batch: batch.folds(lambda: [batch.output(model)]))


def as_it_runs(spec: Spec) -> Spec:
    """Decides by the unshifted cost, unless the spec gives the model in use a shift, since nobody applies one."""
    in_use = spec.champion or (next(iter(spec.models)) if len(spec.models) == 1 else None)
    is_unshifted = in_use in spec.models and spec.models[in_use].shift is None
    if spec.has_money and spec.decide_by is None and is_unshifted:
        return spec.model_copy(update={"decide_by": "average_cost"})
    return spec


def costs_of(cases: Labels, error: Floats) -> Floats:
    return money.cost_of_error(error, cases.cost["over"], cases.cost["under"])


def pinball_losses(error: Floats, quantile: float) -> Floats:
    return money.cost_of_error(error, over=1 - quantile, under=quantile)


def cheapest_shift(residuals: Floats, cases: Weighted) -> float | None:
    """Gives the quantile of the residuals at which the two costs balance, or None if one of them is free."""
    over = cases.cost["over"] * cases.weight
    under = cases.cost["under"] * cases.weight
    if not (over.any() and under.any()):
        return None
    return weighted_quantile(residuals, over + under, under.sum() / (over + under).sum())


def cross_fitted_shifts(residuals: Counts) -> Floats:
    """Gives, for each fold, the cheapest shift on the other folds."""
    fold = residuals.fold
    assert fold is not None
    if residuals.size < FEWEST_ROWS or not np.ptp(fold):
        return np.zeros(1)
    others = (residuals.take(fold != number) for number in range(fold.max() + 1))
    return np.array([cheapest_shift(each.values, each) or 0.0 for each in others])
