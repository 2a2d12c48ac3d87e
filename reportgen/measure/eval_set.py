"""A set or a slice as its summaries show it, and how an estimate on it becomes a row of the table.

A measure never sees the rows of an `EvalSet`. It declares a `Counted` or a `Summed`, the passes fill that in, and the
measure reads the result with `counts` or `totals`.

In writing a declaration:

- `rows.cases` are a batch's `Labels`, and `rows.binary` is the same with a binary task's `label` and `gain`.
  `scores_of` and `probability_of` give a binary model's output.
- A batch may be one row, or of one class. Decide what a summary holds from the set, and never from the batch.
- The function that summarises a batch is sent to the workers with all that it refers to, so it must not refer to the
  study.
- A `Summed` is declared after the counts, so it may read them. `Sums` takes a cut that was read from them as fixed.
- To sum a binary model's decisions, declare `acted = eval_set.on_rows(model, eval_set.acted(model))`. In the summary,
  `acted(rows)()` is the fraction of each row that is acted on, within any budget.
- To sum its money, if `study.spec.has_money`, multiply that fraction by `rows.binary.gain`. The total is the mean times
  `eval_set.population`.

In reading the result:

- An entry of `Counts` may stand for many rows, so use `counts.size` and `counts.count(mask)`, and never `len`.
- A quantile of a large set ends at a bin's edge, unless `Study.cuts` has that bin opened into rows.
- `Scored.of` gives a normal interval unless it is passed another, such as `on_log_scale` for what cannot be negative.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from reportgen.data.target import Target
from reportgen.decision.routes import Routed
from reportgen.decision.thresholds import RequirementCheck
from reportgen.models.scores import Predictor
from reportgen.numerals import rough, worded
from reportgen.results.definitions import Catalogue
from reportgen.results.details import AmountInDoubt, Example, Panel, Segment, Versions
from reportgen.results.records import Basis, Check, Curve, Finding, Metric, Profile, Skipped
from reportgen.spec.schema import TRAINING_ROLES, Spec
from reportgen.stats.arrays import Failure, Floats, is_stored_once, take
from reportgen.stats.disclosure import is_few
from reportgen.stats.intervals import Estimate, Linearised, for_few_units, inflated, normal, normal_difference
from reportgen.summary.counts import Count, Counts
from reportgen.summary.rows import ScoredRows, Sizes
from reportgen.summary.sums import Linear, Sums

Measured = Iterator[
    Metric | Curve | Finding | Skipped | Check | Profile | AmountInDoubt | Panel | Segment | Example | Versions
]
Pair = tuple[str, str]
S = TypeVar("S")
# Makes the interval of an estimate from its value and its standard error.
Interval = Callable[[float, float], Estimate]
ENOUGH = 100
LOSSES = ("rmse", "mae", "mape", "wape", "mase", "scaled_error", "pinball_loss", "weighted_quantile_loss", "log_loss")
BOUNDS = {"r2": (-np.inf, 1)} | dict.fromkeys(LOSSES, (0, np.inf))


# Declaring summaries.


def of_headline(eval_set: "EvalSet") -> bool:
    return eval_set.is_headline and eval_set.is_labelled


def of_sets(eval_set: "EvalSet") -> bool:
    return eval_set.is_labelled and not eval_set.is_slice


def of_sets_and_slices(eval_set: "EvalSet") -> bool:
    return eval_set.is_labelled


def of_all_sets(eval_set: "EvalSet") -> bool:
    """This takes in the rows that await their labels too."""
    return not eval_set.is_slice


def of_all(_: "EvalSet") -> bool:
    return True


@dataclass(frozen=True)
class Counted:
    """Counts that are made before any decision. `declare` takes the study and a set, and says what to count there."""

    declare: Callable[[Any, "EvalSet"], Mapping[Any, Count]]
    applies: Callable[["EvalSet"], bool]


@dataclass(frozen=True)
class Summed(Generic[S]):
    """Totals that are made under the chosen decisions.

    `declare` takes the study and a set. It gives the function that summarises a batch of that set's rows, or None if
    there is nothing to sum. `stats.arrays.merged` says which summaries can be merged.
    """

    declare: Callable[[Any, Any], Callable[[ScoredRows], S] | None]
    applies: Callable[["EvalSet"], bool]


Declaration = Counted | Summed[Any]


# Estimates.


class Scored(NamedTuple):
    """An estimate before its interval is made. One that has a `linear` form can be paired with another."""

    value: float
    se: float
    interval: Interval = normal
    linear: Linear | None = None

    @classmethod
    def of(cls, linear: Linear, interval: Interval = normal) -> "Scored":
        return cls(linear.value, linear.se, interval, linear)

    @property
    def estimate(self) -> Estimate:
        estimate = self.interval(self.value, self.se)
        two_way = self.linear.two_way if self.linear else None
        return replace(estimate, two_way=two_way) if two_way else estimate

    def showing(self, estimate: Estimate) -> "Scored":
        """Gives the same figure for pairing, with this as its own estimate."""
        return self._replace(interval=lambda *_: estimate)


class OnCounts(NamedTuple):
    """An estimate that is read from counts, with each entry's influence on it."""

    counts: Counts
    result: Linearised
    interval: Interval = normal

    def scored(self, sums: Sums | None = None, name: Hashable = "") -> Scored:
        """It can be paired if given the sums from `influences`, in which it has this name."""
        value, influence = self.result
        if sums is None:
            return Scored(value, self.counts.standard_error(influence), self.interval)
        return Scored.of(sums.from_influence(name, value), self.interval)


def influences(estimates: Mapping[str, OnCounts | Estimate]) -> Callable[[ScoredRows], Sums]:
    """Gives the function that sums each row's influence on these estimates, so that they can be paired."""
    effects = {
        name: (each.counts, each.result.influence / each.counts.weight)
        for name, each in estimates.items()
        if isinstance(each, OnCounts) and not is_stored_once(each.result.influence)
    }

    def summarise(rows: ScoredRows) -> Sums:
        return Sums.of(rows, {name: take(effect, counts.places(rows)) for name, (counts, effect) in effects.items()})

    return summarise


def _label_count(study: Any, eval_set: "EvalSet") -> dict[str, Count]:
    return {"": study.label_count(eval_set)}


# Every set and slice has these counts: its rows by class and by day.
LABELS = Counted(_label_count, of_all)


@dataclass(frozen=True, eq=False, kw_only=True)
class EvalSet:
    """A set's labelled rows, those that await their labels, or a slice of the labelled ones."""

    name: str
    # As in `Data.scored`.
    key: str
    is_labelled: bool
    is_headline_set: bool
    sizes: Sizes
    # By the function that declared each.
    summaries: dict[Any, Any]
    # The models and baselines that have outputs here, and the output of each that has the same on every row.
    models: tuple[str, ...]
    constants: Mapping[str, Floats]
    spec: Spec
    target: Target
    predictors: Mapping[str, Predictor]
    # The price for a case of each model that has one.
    prices: Mapping[str, float]
    # For each option that has a route: where it sends the rows of the whole set.
    routed: Mapping[str, Routed]
    catalogue: Catalogue
    # See `Study`.
    needed_in_slices: frozenset[str] | None = None
    # For a slice: the set that it is of, its column, and its name, such as region=north.
    whole: Any = None
    slice_column: str = ""
    slice_name: str = ""
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def fields(self) -> dict[str, Any]:
        """What a task's own kind of set is made from."""
        return {each.name: getattr(self, each.name) for each in fields(EvalSet) if each.init}

    # Reading the summaries.

    def totals(self, declared: Summed[S]) -> S:
        result: S = self._summary(declared.declare)
        return result

    def counts(self, declared: Counted) -> dict[Any, Any]:
        """Gives the `Counts` under each name that was declared. Those of two classes are `ScoreCounts`."""
        histograms = self._summary(declared.declare)
        return self.remembered(declared, lambda: {name: each.counts for name, each in histograms.items()})

    def _summary(self, declare: Any) -> Any:
        if declare not in self.summaries:
            raise LookupError(f"{declare.__name__} is not among the summaries of {self.name}")
        summary = self.summaries[declare]
        if isinstance(summary, Failure):
            raise summary.error
        return summary

    @cached_property
    def labels(self) -> Counts:
        labels: Counts = self.counts(LABELS)[""]
        return labels

    def remembered(self, key: Hashable, work: Callable[[], S]) -> S:
        """Does the work once, for what both a declaration and its measure need."""
        if key not in self._memory:
            self._memory[key] = work()
        result: S = self._memory[key]
        return result

    def forget(self) -> None:
        """Drops what was remembered. Some of it refers back to the set, which would keep the set in memory."""
        self._memory.clear()

    # What kind of set it is.

    @property
    def is_slice(self) -> bool:
        return self.whole is not None

    @property
    def is_headline(self) -> bool:
        return self.is_headline_set and not self.is_slice

    @property
    def held_out(self) -> bool:
        return self.name not in TRAINING_ROLES

    @cached_property
    def rankers(self) -> list[str]:
        """The models and baselines that tell rows apart, and that have outputs here."""
        return [name for name in self.models if not self.predictors[name].constant]

    @property
    def population(self) -> float:
        if self.is_slice:
            return self.sizes.total * self.scale
        return self.spec.population or self.sizes.total

    @property
    def scale(self) -> float:
        """Turns a total over the rows into one over the population."""
        return float(self.whole.scale) if self.is_slice else self.population / self.sizes.total

    def price_of(self, model: str) -> float:
        return self.prices.get(model, 0.0) * self.population

    def wants(self, metric: str) -> bool:
        if self.is_slice and self.needed_in_slices is not None:
            return metric in self.needed_in_slices
        if not (self.is_slice and self.catalogue.metrics[metric].in_slices_on_request):
            return True
        return metric in (*self.spec.report.metrics, self.spec.decide_by, *(gate.metric for gate in self.spec.gates))

    def pairs(self, models: Iterable[str]) -> list[Pair]:
        """Lists the models to compare: all on a held-out set, but in a slice only those that a gate asks for."""
        if not self.held_out:
            return []
        if not self.is_slice:
            return list(combinations(models, 2))
        gated = {gate.beats or gate.versus for gate in self.spec.gates if gate.slice}
        return [pair for pair in combinations(models, 2) if not gated.isdisjoint(pair)] if gated else []

    @cached_property
    def thinness(self) -> str:
        """Why intervals on this set are approximate, if they are."""
        if shortage := self.shortage():
            return shortage
        if (units := self.sizes.fewest_units) and units[0] < ENOUGH:
            return f"under {ENOUGH} {units[1]}"
        return "the folds share training rows" if self.sizes.is_cross_validated else ""

    def shortage(self) -> str:
        return f"under {ENOUGH} rows" if self.sizes.rows < ENOUGH else ""

    def exposes_amounts(self) -> bool:
        """Says whether so few rows are behind its amounts that one row's own could be read from them."""
        return False

    @property
    def lack_of_variety(self) -> str:
        """What a set with one outcome has, in words."""
        return "only one outcome"

    # Rows of the table.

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
        """Makes a row, net of any price.

        Its interval is widened for few or repeated units, unless it `is_from_rows` that have been widened already.
        """
        if metric not in self.catalogue.metrics and metric not in self.spec.metrics:
            raise LookupError(f"there is no metric {metric}")
        if not isinstance(estimate, Estimate):
            estimate = Estimate(estimate)
        elif is_from_rows:
            estimate = estimate.approximate(self.thinness) if estimate.low != estimate.high else estimate
        elif estimate.low != estimate.high:
            estimate = self._allowing_for_thinness(estimate, metric, is_difference=bool(versus))
        row = Metric(
            dataset=self.name,
            slice=self.slice_name,
            model=model,
            versus=versus,
            of_class=of_class,
            variant=variant,
            basis=basis,
            metric=metric,
            value=_storable(estimate.value),
            low=_storable(estimate.low),
            high=_storable(estimate.high),
            se=_storable(estimate.se),
            p=_storable(estimate.p),
            note=estimate.note,
            facts=estimate.facts,
            share_of_dates=estimate.two_way.share_of_clusters if self.spec.is_forecast and estimate.two_way else None,
        )
        if not self.prices or metric in self.spec.metrics:
            return row
        price = self.prices.get(model, 0.0) - self.prices.get(versus, 0.0)
        return row.plus(self.catalogue.metrics[metric].moved_by(price, self.population))

    def _allowing_for_thinness(self, estimate: Estimate, metric: str, *, is_difference: bool) -> Estimate:
        units = self.sizes.fewest_units
        if units or self.sizes.unit.copies > 1:
            bounds = (-np.inf, np.inf) if is_difference else self._bounds(metric)
            if self.sizes.unit.copies > 1:
                estimate = inflated(estimate, self.sizes.unit.copies, bounds)
            if units:
                # Forecasts often have only a few runs of dates, which hold little of the variance.
                known_from = estimate.two_way.units if self.spec.is_forecast and estimate.two_way else units[0]
                estimate = for_few_units(estimate, known_from, bounds)
        return estimate if "approximate" in estimate.facts else estimate.approximate(self.thinness)

    def _bounds(self, metric: str) -> tuple[float, float]:
        """Gives the values that a metric can take, which a widened interval must not pass."""
        definition = None if metric in self.spec.metrics else self.catalogue.metrics.get(metric)
        if definition is not None and definition.span == "share":
            return 0, 1
        return BOUNDS.get(metric, (-np.inf, np.inf)) if definition else (-np.inf, np.inf)

    def shown_rows(self, model: str, shown: Mapping[str, RequirementCheck]) -> Iterator[Metric]:
        """Says for each required rate whether the rows that the model's thresholds were chosen on show it."""
        for rate, check in shown.items():
            estimate = Estimate(float(check.holds)).marked("chosen_on", check.dataset)
            estimate = estimate.marked("plain_estimate") if check.is_plain else estimate
            yield self.row("requirement_shown", estimate, model, variant=rate)

    def gives_amount_away(self, by_row: Floats) -> bool:
        """Says whether amounts differ by row, and so few rows make up this total that one could be worked out."""
        return bool(self.spec.amount_columns and is_few(int(np.count_nonzero(by_row))))

    def pair(self, metric: str, difference: Estimate, model: str, versus: str) -> Iterator[Metric]:
        yield self.row(metric, difference, model, versus)
        yield self.row(metric, difference.times(-1), versus, model)

    def compared(self, metric: str, by_model: Mapping[str, Scored | Estimate]) -> list[Metric]:
        """Gives each model's row and, on a held-out set, every paired difference. An `Estimate` is paired with none."""
        rows = [
            self.row(metric, each.estimate if isinstance(each, Scored) else each, model)
            for model, each in by_model.items()
        ]
        linear = {model: each.linear for model, each in by_model.items() if isinstance(each, Scored) and each.linear}
        for model, versus in self.pairs(linear):
            rows += self.pair(metric, self._difference(linear[model] - linear[versus]), model, versus)
        return rows

    def _difference(self, lead: Linear) -> Estimate:
        difference = normal_difference(lead.value, lead.se)
        units = self.sizes.groups or self.sizes.rows
        if difference.p is None and units >= ENOUGH and not self.shortage():
            # Every unit shows the same lead, so the sign test stands in for the z test.
            return Estimate(lead.value, lead.value, lead.value, 0.0, p=2.0 ** (1 - min(units, 1000)))
        return replace(difference, two_way=lead.two_way)


def _storable(number: float | None) -> float | None:
    # Adding zero turns -0.0 into 0.0.
    return None if number is None else float(number) + 0.0


def rounded(row: Metric) -> Metric:
    """To two digits, so that a published figure is no one row's own amount."""
    if row.value is None:
        return row
    numbers = {name: getattr(row, name) for name in ("value", "low", "high", "se")}
    rounded: dict[str, Any] = {name: rough(number) for name, number in numbers.items() if number is not None}
    note = "; ".join(filter(None, [row.note, worded("rounded")]))
    return replace(row, **rounded, note=note, facts=row.facts | {"rounded": ""})
