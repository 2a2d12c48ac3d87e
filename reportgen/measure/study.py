"""What every measure starts from: the scored sets, and how an estimate becomes a row of the table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.load import Data
from reportgen.models.lineup import Lineup
from reportgen.results.catalogue import APPROXIMATE, METRICS, SHARES
from reportgen.results.records import Curve, Finding, Lead, Metric, Skipped
from reportgen.spec.schema import TRAINING_ROLES, Spec
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.dealing import shuffled_units
from reportgen.stats.intervals import Estimate, for_few_units, normal_difference
from reportgen.stats.scoring import Linearised

Measured = Iterator[Metric | Curve | Lead | Finding | Skipped]
# A model's estimate, and the influences that pair it with another's when it has a value.
Scored = tuple[Estimate, Linearised | None]

ENOUGH = 100
NOT_PROBABILITIES = "not computed: scores are not probabilities"


@dataclass(frozen=True)
class Study:
    spec: Spec
    data: Data
    lineup: Lineup

    @cached_property
    def samples(self) -> Mapping[str, "Sample"]:
        return {name: Sample(self, name, each.cases, each.outputs) for name, each in self.lineup.sets.items()}

    @property
    def headline(self) -> "Sample":
        return self.samples[self.data.headline]

    @cached_property
    def rankers(self) -> list[str]:
        return [name for name, each in self.lineup.predictors.items() if not each.constant]


@dataclass(frozen=True)
class Sample:
    """One set, with each model's output on it."""

    study: Study
    name: str
    cases: Rows
    outputs: dict[str, Floats]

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

    @property
    def reference(self) -> dict[str, Floats]:
        kept = self.study.lineup.sets[self.name].kept
        return {column: values[kept] for column, values in self.study.data.sets[self.name].reference.items()}

    def units(self, columns: list[Floats]) -> Ints:
        """The rows or groups in a seeded order, which depends on these columns and not on the order of the rows."""
        cases = self.cases
        # Only the order of the weights, so that their scale changes no interval.
        weights = [np.unique(cases.weight, return_inverse=True)[1] * 1.0] if self.study.spec.weight else []
        periods = [] if cases.period is None else [cases.period * 1.0]
        return shuffled_units([cases.truth, *columns, *weights, *periods], cases.group, self.study.spec.seed)

    @cached_property
    def groups(self) -> int | None:
        return None if self.cases.group is None else int(self.cases.group.max()) + 1

    @cached_property
    def thinness(self) -> str:
        """Why intervals on this set are approximate, if they are."""
        if shortage := self.shortage():
            return f"{APPROXIMATE}: {shortage}"
        if self.groups is not None and self.groups < ENOUGH:
            return f"{APPROXIMATE}: under {ENOUGH} groups"
        return "" if self.cases.fold is None else f"{APPROXIMATE}: the folds share training rows"

    def shortage(self) -> str:
        return f"under {ENOUGH} rows" if len(self.cases) < ENOUGH else ""

    def row(
        self,
        metric: str,
        estimate: Estimate | float,
        model: str = "",
        versus: str = "",
        *,
        of_class: str = "",
        variant: str = "",
    ) -> Metric:
        if not isinstance(estimate, Estimate):
            estimate = Estimate(estimate)
        elif estimate.low != estimate.high:
            if self.groups is not None:
                is_share = not versus and metric in SHARES
                estimate = for_few_units(estimate, self.groups, (0, 1) if is_share else (-np.inf, np.inf))
            if APPROXIMATE not in estimate.note:
                estimate = estimate.noting(self.thinness)
        assert metric in METRICS, metric
        # Adding zero turns -0.0 into 0.0.
        fields = {key: v + 0.0 if isinstance(v, float) else v for key, v in vars(estimate).items()}
        names = {"dataset": self.name, "model": model, "versus": versus, "class": of_class, "variant": variant}
        return Metric.model_validate(fields | names | {"metric": metric})

    def pair(self, metric: str, difference: Estimate, model: str, versus: str) -> Measured:
        yield self.row(metric, difference, model, versus)
        yield self.row(metric, difference.times(-1), versus, model)

    def compared(self, metric: str, scored: Mapping[str, Scored]) -> Measured:
        """Each model's row and, on a held-out set, every paired difference."""
        for model, (estimate, _) in scored.items():
            yield self.row(metric, estimate, model)
        for (model, (_, first)), (versus, (_, second)) in combinations(scored.items(), 2) if self.held_out else ():
            if first is not None and second is not None:
                se = self.cases.standard_error(first.influence - second.influence)
                yield from self.pair(metric, normal_difference(first.value - second.value, se), model, versus)
