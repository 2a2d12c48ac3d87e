"""A model's scores, turned so that higher always means "act"."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportgen.data.cases import Cases
from reportgen.models.recipe import Recipe
from reportgen.spec.models import Kind, Model
from reportgen.spec.schema import Task
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.ranking import Ranking

OutputKind = Kind | Literal["quantity"]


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
class Live:
    """A model that can score altered rows: the headline set's features, and a function of features and folds."""

    features: pd.DataFrame
    predict: Callable[[pd.DataFrame, Ints | None], Floats]


@dataclass(frozen=True)
class Predictor:
    """A model or a baseline, with its output on each set that it has any for."""

    name: str
    source: str
    kind: OutputKind
    outputs: dict[str, Floats]
    options: Model = field(default_factory=Model)
    role: Literal["model", "baseline"] = "model"
    # A baseline that tells no rows apart and, in a binary task, the action that it always takes.
    constant: bool = False
    always_acts: bool | None = None
    warnings: tuple[str, ...] = ()
    # Sentences that belong on page one.
    cautions: tuple[str, ...] = ()
    recipe: Recipe | None = None
    live: Live | None = None
    selected: tuple[str, ...] = ()
    # By class: its share where the model is used, over its share in the rows that the model learnt from.
    prior_ratio: Floats | None = None

    @property
    def prior_shift(self) -> float:
        """What turns a binary model's log-odds into those of the place where it is used."""
        return 0.0 if self.prior_ratio is None else float(np.log(self.prior_ratio[1] / self.prior_ratio[0]))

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
            chance = expit(logit(probability) + self.prior_shift) if self.prior_shift else probability
            values = chance * cases.miss_regret - (1 - chance) * cases.false_alarm_regret
        return Scores(values, probability)

    def bayes_threshold(self, cases: Cases) -> float | None:
        """The Bayes threshold, on the scale of this model's `Scores.values`."""
        if self.ranks_by_gain:
            return 0.0
        threshold = cases.bayes_threshold
        if threshold is None or not self.has_probabilities:
            return None
        if self.prior_shift:
            threshold = float(expit(logit(threshold) - self.prior_shift))
        if self.kind == "logit":
            return float(logit(threshold))
        return threshold if self.sign == 1 else float(f"{threshold - 1:.15g}")


def detect_kind(outputs: Iterable[Floats]) -> Kind:
    values = np.concatenate(list(outputs))
    values = values[~np.isnan(values)]
    if ((values == 0) | (values == 1)).all():
        return "label"
    return "probability" if values.min() >= 0 and values.max() <= 1 else "raw"


def kind_of(estimator: Any, task: Task, outputs: dict[str, Floats]) -> OutputKind:
    if task == "regression":
        return "quantity"
    if hasattr(estimator, "predict_proba"):
        return "probability"
    return "label" if detect_kind(outputs.values()) == "label" else "raw"
