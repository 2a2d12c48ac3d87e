"""A regression's errors, and the mean of a loss of them."""

from collections.abc import Mapping
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

from reportgen.measure.eval_set import Scored
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import on_log_scale
from reportgen.stats.tails import Tails, Terms
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Linear, Sums

# The name under which `Losses` may sum a size of the target, beside the models' losses.
TARGET = "(target)"


def errors_of(model: str, rows: ScoredRows) -> Floats:
    return rows.inherited((errors_of, model), lambda batch: batch.output(model) - batch.cases.truth)


class Losses(NamedTuple):
    """The sums of each model's losses, and the largest of those, which tell how heavy their tail is."""

    sums: Sums
    terms: dict[str, Terms]

    @classmethod
    def of(cls, rows: ScoredRows, losses: Mapping[str, Floats], rows_in_all: int) -> "Losses":
        weight = rows.cases.weight
        terms = {name: Terms.of(each * weight, rows_in_all) for name, each in losses.items() if name != TARGET}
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
    """The root of a mean has the roots of the ends of the mean's interval."""
    estimate = squared.estimate
    assert squared.linear is not None
    assert estimate.low is not None
    assert estimate.high is not None
    value = sqrt(squared.value)
    root = Scored.of(squared.linear.mapped(value, 1 / (2 * value or 1)))
    return root.showing(replace(estimate, value=value, low=sqrt(estimate.low), high=sqrt(estimate.high), se=root.se))
