"""Estimates on one set or slice, and how each becomes a row of the table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any, Self, TypeVar

import numpy as np

from reportgen.facts import worded
from reportgen.measure.rows import RowSet
from reportgen.measure.spread import Scored, standard_errors
from reportgen.numerals import rough
from reportgen.results.definitions import Catalogue
from reportgen.results.explorer import Explorer
from reportgen.results.mistakes import Example, Segment
from reportgen.results.records import Basis, Check, Curve, Finding, Lead, Metric, Profile, Skipped
from reportgen.spec.schema import TRAINING_ROLES
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows
from reportgen.stats.intervals import Estimate, for_few_units, inflated, normal, normal_difference
from reportgen.stats.moments import Moments
from reportgen.stats.scoring import influence_on_mean
from reportgen.stats.tails import Tails, Terms
from reportgen.stats.threads import cached

Measured = Iterator[Metric | Curve | Lead | Finding | Skipped | Check | Profile | Explorer | Segment | Example]
S = TypeVar("S")
ENOUGH = 100
BOUNDS = {"r2": (-np.inf, 1)} | dict.fromkeys(["rmse", "mae", "mape", "wape", "pinball_loss", "log_loss"], (0, np.inf))
NOT_PROBABILITIES = "not computed: scores are not probabilities"


@dataclass(frozen=True, kw_only=True)
class Sample(RowSet):
    is_headline_set: bool
    catalogue: Catalogue

    @property
    def is_headline(self) -> bool:
        return self.is_headline_set and self.subset is None

    @cached
    def rankers(self) -> list[str]:
        """The models and baselines that tell rows apart, and that have outputs here."""
        return [name for name, each in self.predictors.items() if not each.constant and name in self.outputs]

    @property
    def held_out(self) -> bool:
        return self.name not in TRAINING_ROLES

    @property
    def population(self) -> float:
        if self.subset:
            return self.cases.total * self.scale
        return self.spec.population or self.cases.total

    @property
    def scale(self) -> float:
        """Turns a total over the rows into one over the population."""
        return float(self.subset.whole.scale) if self.subset else self.population / self.cases.total

    def wants(self, metric: str) -> bool:
        if self.subset is None or not self.catalogue.metrics[metric].in_slices_on_request:
            return True
        return metric in (*self.spec.report.metrics, self.spec.decide_by, *(gate.metric for gate in self.spec.gates))

    def pairs(self, models: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The models to compare: all of them on a held-out set, but in a slice only those that a gate asks for."""
        if not self.held_out:
            return iter(())
        pairs = combinations(models, 2)
        if not self.subset:
            return pairs
        gated = {gate.beats or gate.versus for gate in self.spec.gates if gate.slice}
        return (pair for pair in pairs if not gated.isdisjoint(pair))

    @property
    def groups(self) -> int | None:
        return self.cases.groups

    @cached
    def thinness(self) -> str:
        """Why intervals on this set are approximate, if they are."""
        if shortage := self.shortage():
            return shortage
        if (units := self.cases.fewest_units) and units[0] < ENOUGH:
            return f"under {ENOUGH} {units[1]}"
        return "" if self.cases.fold is None else "the folds share training rows"

    def shortage(self) -> str:
        return f"under {ENOUGH} rows" if self.cases.size < ENOUGH else ""

    def known_order(self, model: str) -> Ints | None:
        """The rows from the model's lowest output up, if the task sorts them anyway."""
        return None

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
        is_from_rows: bool = False,
    ) -> Metric:
        """An interval that `is_from_rows` was combined from those of other rows, which allow for their units."""
        if metric not in self.catalogue.metrics and metric not in self.spec.metrics:
            raise LookupError(f"there is no metric {metric}")
        if not isinstance(estimate, Estimate):
            estimate = Estimate(estimate)
        elif is_from_rows:
            estimate = estimate.approximate(self.thinness) if estimate.low != estimate.high else estimate
        elif estimate.low != estimate.high:
            estimate = self._allowing_for_thinness(estimate, metric, is_difference=bool(versus))
        # Adding zero turns -0.0 into 0.0.
        fields = {key: v + 0.0 if isinstance(v, float) else v for key, v in vars(estimate).items()}
        names = {
            "dataset": self.name,
            "slice": self.subset.name if self.subset else "",
            "model": model,
            "versus": versus,
            "class": of_class,
            "variant": variant,
            "basis": basis,
            "metric": metric,
        }
        return Metric.model_validate(fields | names)

    def _allowing_for_thinness(self, estimate: Estimate, metric: str, *, is_difference: bool) -> Estimate:
        bounds = (-np.inf, np.inf) if is_difference else self._bounds(metric)
        if self.cases.unit.copies > 1:
            estimate = inflated(estimate, self.cases.unit.copies, bounds)
        if units := self.cases.fewest_units:
            estimate = for_few_units(estimate, units[0], bounds)
        return estimate if "approximate" in estimate.facts else estimate.approximate(self.thinness)

    def _bounds(self, metric: str) -> tuple[float, float]:
        """The values that a metric can take, which a widened interval must not pass."""
        definition = None if metric in self.spec.metrics else self.catalogue.metrics.get(metric)
        if definition is not None and definition.span == "share":
            return 0, 1
        return BOUNDS.get(metric, (-np.inf, np.inf)) if definition else (-np.inf, np.inf)

    def pair(self, metric: str, difference: Estimate, model: str, versus: str) -> Iterator[Metric]:
        yield self.row(metric, difference, model, versus)
        yield self.row(metric, difference.times(-1), versus, model)

    def mean(
        self, values_of: Callable[[Self], Floats | OfRows], interval: Callable[[float, float], Estimate] = normal
    ) -> Scored:
        """The weighted mean."""

        def moments_of(part: Self) -> Moments:
            values = values_of(part)
            return Moments.of(values if callable(values) else values.__getitem__, part.cases.weight)

        moments = self.summed(moments_of)
        rows = self.cases.size

        def influence(part: Self) -> Floats:
            return influence_on_mean(values_of(part), part.cases.weight, moments.mean, rows, moments.weight)

        return Scored(
            moments.mean, influence, interval, moments.standard_error(rows) if self.cases.independent else None
        )

    def share(self, is_hit: Callable[[Self], Bools]) -> Estimate:
        """The weighted share of the rows that are hits."""
        hits, cases = self.tallied(is_hit, 2)
        return cases.proportion(hits.astype(bool, copy=False))

    def tails(self, amounts_of: Callable[[Self], Floats]) -> Tails:
        """For the weighted mean of these amounts."""
        rows = self.cases.size
        total = self.cases.total
        return self.summed(lambda part: Terms.of(amounts_of(part) * part.cases.weight / total, rows)).tails

    def estimate(self, scored: Scored) -> Estimate:
        return scored.interval(scored.value, standard_errors(self, {"": scored})[""])

    def compared(self, metric: str, score: Callable[[str], Scored | Estimate], models: Iterable[str]) -> list[Metric]:
        """Each model's row and, on a held-out set, every paired difference. An `Estimate` is paired with none."""
        names = list(models)
        scored = dict(zip(names, self.each(score, names), strict=True))
        results = {model: each for model, each in scored.items() if isinstance(each, Scored)}
        pairs = list(self.pairs(results))
        errors = standard_errors(self, results, pairs)
        rows = [
            self.row(metric, each.interval(each.value, errors[model]) if isinstance(each, Scored) else each, model)
            for model, each in scored.items()
        ]
        for model, versus in pairs:
            difference = self._difference(results[model].value - results[versus].value, errors[model, versus])
            rows += self.pair(metric, difference, model, versus)
        return rows

    def _difference(self, lead: float, se: float) -> Estimate:
        difference = normal_difference(lead, se)
        units = self.groups or self.cases.size
        if difference.p is None and units >= ENOUGH and not self.shortage():
            # Every unit shows the same lead, so the sign test stands in for the z test.
            return Estimate(lead, lead, lead, 0.0, p=2.0 ** (1 - min(units, 1000)))
        return difference

    def gathered(self, measure: Callable[[S], Iterable[Any]], items: Iterable[S]) -> Measured:
        """The records for each item, in order. For a set in parts, they share their passes."""
        return chain.from_iterable(self.together(lambda item: list(measure(item)), items))

    def all_of(self, *measures: Callable[[], Iterable[Any]]) -> Measured:
        return self.gathered(lambda measure: measure(), measures)


def rounded(row: Metric) -> Metric:
    """To two digits, so that a published figure is no one row's own amount."""
    if row.value is None:
        return row
    numbers = {name: getattr(row, name) for name in ("value", "low", "high", "se")}
    rounded = {name: rough(number) for name, number in numbers.items() if number is not None}
    note = "; ".join(filter(None, [row.note, worded("rounded")]))
    return row.model_copy(update=rounded | {"note": note, "facts": row.facts | {"rounded": ""}})
