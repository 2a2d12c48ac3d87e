"""A model's scores, turned so that higher always means "act"."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from reportgen.data.cases import Cases
from reportgen.spec.schema import Kind, Model
from reportgen.stats.arrays import Floats
from reportgen.stats.ranking import Ranking


@dataclass(frozen=True)
class Scores:
    """`values` rank the rows. `probability` is that of the positive class, if the model gives one."""

    values: Floats
    probability: Floats | None

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.values)

    @cached_property
    def by_probability(self) -> Ranking:
        assert self.probability is not None
        return self.ranking if self.probability is self.values else Ranking.of(self.probability)


@dataclass(frozen=True)
class Predictor:
    """A model or a baseline, with its output on each set that it has any for."""

    name: str
    source: str
    kind: Kind
    outputs: dict[str, Floats]
    options: Model = field(default_factory=Model)
    role: Literal["model", "baseline"] = "model"
    # A baseline that takes one action on every row, whatever the costs.
    always_acts: bool | None = None
    warnings: tuple[str, ...] = ()

    @property
    def has_probabilities(self) -> bool:
        return self.kind in ("probability", "logit")

    @property
    def ranks_by_gain(self) -> bool:
        return self.options.rank_by == "expected_gain"

    @property
    def sign(self) -> int:
        """Multiplies the user's scores and thresholds to give ours, and back."""
        return -1 if self.options.direction == "lower" and not self.ranks_by_gain else 1

    def scores(self, output: Floats, cases: Cases) -> Scores:
        lower = self.options.direction == "lower"
        values = -output if lower else output
        if not self.has_probabilities:
            return Scores(values, None)
        probability = expit(values) if self.kind == "logit" else 1 - output if lower else output
        if self.ranks_by_gain:
            values = probability * cases.miss_regret - (1 - probability) * cases.false_alarm_regret
        return Scores(values, probability)

    def bayes_threshold(self, cases: Cases) -> float | None:
        """The Bayes threshold, on the scale of this model's `Scores.values`."""
        if self.ranks_by_gain:
            return 0.0
        threshold = cases.bayes_threshold
        if threshold is None or not self.has_probabilities:
            return None
        if self.kind == "logit":
            return float(logit(threshold))
        return threshold if self.sign == 1 else threshold - 1


def detect_kind(outputs: Iterable[Floats]) -> Kind:
    values = np.concatenate(list(outputs))
    values = values[~np.isnan(values)]
    if ((values == 0) | (values == 1)).all():
        return "label"
    return "probability" if values.min() >= 0 and values.max() <= 1 else "raw"
