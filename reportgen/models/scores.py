"""A model's scores, turned so that higher always means "act"."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportgen.data.cases import Cases
from reportgen.errors import Caveat
from reportgen.models.modelling import OutputKind
from reportgen.models.recipe import Fitted, Recipe
from reportgen.spec.models import NEVER, Model
from reportgen.stats.arrays import Bools, Floats, Ints, is_stored_once, repeated
from reportgen.stats.ranking import Ranking, best_cut
from reportgen.stats.tally import Tally
from reportgen.stats.threads import cached


@dataclass(frozen=True)
class Scores:
    """`values` rank the `cases`. `probability` is that of the positive class, if the model gives one."""

    values: Floats
    probability: Floats | None
    cases: Cases
    # For bins of expected gain, in which the probability varies: the same rows in bins of that.
    binned_by_probability: "Scores | None" = None

    @cached
    def ranking(self) -> Ranking:
        return Ranking.of(self.values)

    @cached
    def tally(self) -> Tally:
        return Tally.of(self.ranking, self.cases.label, self.cases.weight, self.cases.sizes)

    @cached
    def _by_probability(self) -> "Scores":
        return self.binned_by_probability or Scores(self.probability_or_value, self.probability, self.cases)

    @property
    def by_probability(self) -> "Scores":
        """The same rows, ranked by the probability if there is one."""
        return self if self.probability is None or self.probability is self.values else self._by_probability

    @property
    def probability_or_value(self) -> Floats:
        return self.values if self.probability is None else self.probability

    def gain_at(self, cuts: Ints) -> Floats:
        """What acting down to each cut earns on these rows."""
        if not self.cases.fixed_costs:
            return self._running_gain[cuts]
        tp, fp = self.tally.at(cuts)
        false_alarm, miss = self.cases.regrets
        return tp * miss - fp * false_alarm

    @cached
    def _running_gain(self) -> Floats:
        return self.ranking.cumulative(self.cases.gain * self.cases.weight)

    @cached
    def best_cut(self) -> int:
        # With fixed costs that punish both mistakes, only a corner of the convex hull can be best.
        on_hull = self.cases.fixed_costs and self.cases.bayes_threshold is not None
        cuts = self.tally.corners if on_hull else np.arange(self.ranking.last_cut + 1)
        return int(cuts[best_cut(self.gain_at(cuts))])

    @property
    def cheapest_threshold(self) -> float:
        return self.ranking.threshold(self.best_cut)

    def acts(self, threshold: Floats | float) -> Bools:
        if is_stored_once(self.values) and isinstance(threshold, float):
            return repeated(self.values[0] >= threshold, len(self.values))
        return self.values >= threshold


@dataclass(frozen=True)
class Rescorer:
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
    caveats: tuple[Caveat, ...] = ()
    # Whether `options.threshold` came from the model itself, not from the spec.
    own_threshold: bool = False
    recipe: Recipe | None = None
    # The recipe's fit on all the training rows.
    fitted: Fitted | None = None
    rescorer: Rescorer | None = None
    selected: tuple[str, ...] = ()
    # By class: its share where the model is used, over its share in the rows that the model learnt from.
    prior_ratio: Floats | None = None
    # The model whose column it reads, if that is another.
    twin_of: str = ""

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

    def gives(self, distinct: int) -> Literal["constant", "decisions", "scores"]:
        """What its output amounts to, given how many distinct values it has. Decisions may be spelt -1 and 1."""
        if self.constant or distinct < 2:
            return "constant"
        return "decisions" if distinct == 2 and not self.has_probabilities else "scores"

    def scores(self, output: Floats, cases: Cases) -> Scores:
        lower = self.options.direction == "lower"
        values = -output if lower else output
        if not self.has_probabilities:
            return Scores(values, None, cases)
        if self.kind == "logit":
            probability = expit(values)
        elif lower:
            probability = 1 - output
        else:
            probability = output
        if self.ranks_by_gain:
            chance = self.as_deployed(probability)
            # The expected gain of acting on the row.
            values = chance * cases.miss_regret - (1 - chance) * cases.false_alarm_regret
        return Scores(values, probability, cases)

    def pinned(self, threshold: float) -> float:
        """A threshold from the spec, on the scale of `Scores.values`."""
        return self.sign * (threshold if abs(threshold) < NEVER else threshold * np.inf)

    def as_deployed(self, probability: Floats) -> Floats:
        """For the share of positives in the place where the model is used."""
        return expit(logit(probability) + self.prior_shift) if self.prior_shift else probability

    def probability_at(self, values: Floats) -> Floats:
        """What these `Scores.values` claim, as deployed."""
        if self.kind == "logit":
            return self.as_deployed(expit(values))
        return self.as_deployed((values if self.sign == 1 else 1 + values).clip(0, 1))

    def bayes_threshold(self, cases: Cases) -> float | None:
        """The Bayes threshold, on the scale of this model's `Scores.values`."""
        if self.ranks_by_gain:
            return 0.0
        threshold = cases.bayes_threshold
        if threshold is None or not self.has_probabilities:
            return None
        return self.threshold_at(threshold)

    def threshold_at(self, threshold: float) -> float:
        """The inverse of `probability_at`."""
        if self.prior_shift:
            threshold = float(expit(logit(threshold) - self.prior_shift))
        if self.kind == "logit":
            return float(logit(threshold))
        if self.sign == 1:
            return threshold
        # The values are -output, which is the probability less 1. Rounding removes the error of the subtraction.
        return float(f"{threshold - 1:.15g}")
