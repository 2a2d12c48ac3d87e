"""One set or slice with each model's output on it, and how an estimate on it becomes a row of the table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations
from typing import Any, Self, TypeVar

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.numbers import read_numbers
from reportgen.data.sets import DataSet
from reportgen.data.target import Target
from reportgen.models.scores import Predictor
from reportgen.results.definitions import Catalogue
from reportgen.results.explorer import Explorer
from reportgen.results.mistakes import Example, Segment
from reportgen.results.records import Basis, Check, Curve, Finding, Lead, Metric, Profile, Skipped
from reportgen.spec.schema import TRAINING_ROLES, Spec
from reportgen.stats.arrays import Bools, Floats, Ints, dot, take
from reportgen.stats.dealing import shuffled_units
from reportgen.stats.intervals import Estimate, for_few_units, normal_difference, paired_error
from reportgen.stats.scoring import Linearised
from reportgen.stats.threads import side_by_side

Measured = Iterator[Metric | Curve | Lead | Finding | Skipped | Check | Profile | Explorer | Segment | Example]
# A model's estimate, and the influences that pair it with another's when it has a value.
Scored = tuple[Estimate, Linearised | None]
S = TypeVar("S")
T = TypeVar("T")
ENOUGH = 100
# An amount or a target is published only in a sum over this many rows that have one.
FEWEST_IN_A_SUM = 5
NOT_PROBABILITIES = "not computed: scores are not probabilities"


@dataclass(frozen=True)
class Part:
    """A slice's name, such as region=north, the sample that it is of, and its rows there."""

    name: str
    whole: Any
    rows: Ints


@dataclass(frozen=True, kw_only=True)
class Sample:
    name: str
    cases: Rows
    outputs: dict[str, Floats]
    is_headline: bool
    # The set as it was read, and which of its rows every model scored.
    source: DataSet
    kept: Bools
    spec: Spec
    target: Target
    predictors: Mapping[str, Predictor]
    catalogue: Catalogue
    cores: int
    part: Part | None = None

    def sliced(self, name: str, rows: Ints) -> Self:
        outputs = {model: take(output, rows) for model, output in self.outputs.items()}
        cases = replace(self.cases.rows(rows), fixed_shares=False)
        # A slice is already one of several that are measured side by side.
        return replace(self, cases=cases, outputs=outputs, is_headline=False, cores=1, part=Part(name, self, rows))

    def slices(self) -> dict[str, dict[str, tuple[Ints, int]]]:
        """By column, each slice that has rows: the column's codes, and the slice's own."""
        found = {}
        for column, sliced in self.source.slices.items():
            codes = sliced.codes if self.kept.all() else sliced.codes[self.kept]
            filled = (code for code in range(len(sliced.names)) if (codes == code).any())
            found[column] = {sliced.names[code]: (codes, code) for code in filled}
        return found

    @cached_property
    def rankers(self) -> list[str]:
        """The models and baselines that tell rows apart, and that have outputs here."""
        return [name for name, each in self.predictors.items() if not each.constant and name in self.outputs]

    @property
    def held_out(self) -> bool:
        return self.name not in TRAINING_ROLES

    @property
    def population(self) -> float:
        if self.part:
            return self.cases.total * self.scale
        return self.spec.population or self.cases.total

    @property
    def scale(self) -> float:
        """Turns a total over the rows into one over the population."""
        return float(self.part.whole.scale) if self.part else self.population / self.cases.total

    def wants(self, metric: str) -> bool:
        if self.part is None or not self.catalogue.metrics[metric].in_slices_on_request:
            return True
        return metric in (*self.spec.report.metrics, self.spec.decide_by, *(gate.metric for gate in self.spec.gates))

    def pairs(self, models: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The models to compare: all of them on a held-out set, but in a slice only those that a gate asks for."""
        gated = {gate.beats or gate.versus for gate in self.spec.gates if gate.slice}
        return (pair for pair in combinations(models, 2) if self.held_out and (not self.part or gated & set(pair)))

    @property
    def reference(self) -> dict[str, Floats]:
        return {column: values[self.kept] for column, values in self.source.reference.items()}

    def column(self, name: str) -> Floats:
        return read_numbers(self.source.table, name)[self.kept]

    def product(self, names: Sequence[str]) -> Floats:
        """Of these columns, row by row."""
        return reduce(np.multiply, map(self.column, names))

    def each(self, function: Callable[[S], T], items: Iterable[S]) -> list[T]:
        """Side by side on a long set."""
        return side_by_side(function, items, len(self.cases), self.cores)

    def units(self, columns: list[Floats], most: int | None = None) -> Ints:
        """The rows or groups in a seeded order, which depends on these columns and not on the order of the rows."""
        cases = self.cases
        keys: list[Floats | Ints] = [cases.truth, *columns]
        if self.spec.weight:
            # Only the order of the weights, so that their scale changes no interval.
            keys.append(np.unique(cases.weight, return_inverse=True)[1])
        if cases.period is not None:
            keys.append(cases.period)
        return shuffled_units(keys, cases.group, self.spec.seed, most)

    @cached_property
    def groups(self) -> int | None:
        return None if self.cases.group is None else int(self.cases.group.max()) + 1

    @cached_property
    def thinness(self) -> str:
        """Why intervals on this set are approximate, if they are."""
        if shortage := self.shortage():
            return shortage
        if self.groups is not None and self.groups < ENOUGH:
            return f"under {ENOUGH} groups"
        return "" if self.cases.fold is None else "the folds share training rows"

    def shortage(self) -> str:
        return f"under {ENOUGH} rows" if len(self.cases) < ENOUGH else ""

    @property
    def exposes_amounts(self) -> bool:
        """Whether so few rows are behind its amounts that one row's own could be read from them."""
        return False

    @property
    def lack_of_variety(self) -> str:
        """What a set with one outcome has, in words."""
        return "only one outcome"

    def row(
        self,
        metric: str,
        estimate: Estimate | float,
        model: str = "",
        versus: str = "",
        *,
        of_class: str = "",
        variant: str = "",
        basis: Basis = "measured",
    ) -> Metric:
        if metric not in self.catalogue.metrics and metric not in self.spec.metrics:
            raise LookupError(f"there is no metric {metric}")
        if not isinstance(estimate, Estimate):
            estimate = Estimate(estimate)
        elif estimate.low != estimate.high:
            estimate = self._allowing_for_thinness(estimate, metric, is_difference=bool(versus))
        # Adding zero turns -0.0 into 0.0.
        fields = {key: v + 0.0 if isinstance(v, float) else v for key, v in vars(estimate).items()}
        names = {
            "dataset": self.name,
            "slice": self.part.name if self.part else "",
            "model": model,
            "versus": versus,
            "class": of_class,
            "variant": variant,
            "basis": basis,
            "metric": metric,
        }
        return Metric.model_validate(fields | names)

    def _allowing_for_thinness(self, estimate: Estimate, metric: str, *, is_difference: bool) -> Estimate:
        if self.groups is not None:
            definition = None if metric in self.spec.metrics else self.catalogue.metrics.get(metric)
            is_share = not is_difference and definition is not None and definition.span == "share"
            estimate = for_few_units(estimate, self.groups, (0, 1) if is_share else (-np.inf, np.inf))
        return estimate if "approximate" in estimate.facts else estimate.approximate(self.thinness)

    def pair(self, metric: str, difference: Estimate, model: str, versus: str) -> Measured:
        yield self.row(metric, difference, model, versus)
        yield self.row(metric, difference.times(-1), versus, model)

    def compared(self, metric: str, scored: Mapping[str, Scored]) -> Measured:
        """Each model's row and, on a held-out set, every paired difference."""
        for model, (estimate, _) in scored.items():
            yield self.row(metric, estimate, model)
        results = {model: result for model, (_, result) in scored.items() if result is not None}
        pairs = list(self.pairs(results))
        units = {model: self.cases.by_unit(results[model].influence) for model in set().union(*pairs)}
        variance = {model: dot(each, each) for model, each in units.items()}
        for model, versus in pairs:
            se = paired_error(units[model], units[versus], variance[model] + variance[versus])
            difference = normal_difference(results[model].value - results[versus].value, se)
            if difference.p is None and len(units[model]) >= ENOUGH and not self.shortage():
                # Every unit shows the same lead, so the sign test stands in for the z test.
                lead = results[model].value - results[versus].value
                difference = Estimate(lead, lead, lead, 0.0, p=2.0 ** (1 - min(len(units[model]), 1000)))
            yield from self.pair(metric, difference, model, versus)
