"""What every measure starts from: the scored sets. Each task has a subclass, which answers what depends on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from reportgen.data.cases import Labels, Weighted
from reportgen.data.load import Data
from reportgen.decision.requirements import Rules
from reportgen.decision.routes import Route, Router
from reportgen.measure.eval_set import EvalSet, Measured, Scored
from reportgen.models.lineup import Baselines, Lineup
from reportgen.models.scores import Predictor
from reportgen.numerals import plain
from reportgen.results.definitions import Catalogue
from reportgen.results.records import Appearance, BudgetInfo, Evidence, Finding, LossKind, Metric, Profile, ReviewInfo
from reportgen.spec.money import Budget, Price
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, repeated, sum_by
from reportgen.stats.intervals import Estimate, normal, on_log_scale
from reportgen.stats.segment_search import Channel
from reportgen.summary.batches import Batches
from reportgen.summary.counts import Cells, Count, Cuts
from reportgen.summary.rows import Numbering, ScoredRows, Sizes
from reportgen.summary.sums import Sums


class Actions(NamedTuple):
    """`loss` is each row's regret against the right answer, which is NaN without a label. None does not apply."""

    score: Floats | None
    action: NDArray[Any] | None
    loss: Floats | None
    # For an option with a route: the model that decides each row, or the reviewers.
    stage: NDArray[Any] | None = None


# Certainty has no log-odds.
NEARLY_NEVER = 1e-6


@dataclass(frozen=True)
class LinkScale(ABC):
    """For one model. `output` and `cases` are a sample of the headline rows."""

    predictor: Predictor
    output: Floats
    cases: Labels

    @abstractmethod
    def channels(self) -> list[Channel]: ...

    @abstractmethod
    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        """Any rows' outputs, with this added to their scores on the channel's scale."""

    def score(self, output: Floats) -> Floats:
        """On the scale of the one channel."""
        return output

    def recalibrated(self, output: Floats, lines: dict[str, tuple[float, float]]) -> Floats:
        """Probabilities, after each channel's intercept and slope."""
        raise NotImplementedError

    @property
    def no_extras(self) -> Floats:
        return np.empty((len(self.cases), 0))


def log_odds(probability: Floats) -> Floats:
    clipped: Floats = logit(probability.clip(NEARLY_NEVER, 1 - NEARLY_NEVER))
    return clipped


@dataclass(frozen=True)
class Loss:
    """One model's loss at one rule of decision, on any rows."""

    kind: LossKind
    # From the model's output on some rows.
    of_rows: Callable[[Floats, Labels], Floats]

    def totals(self, rows: ScoredRows, output: Floats) -> Cells | Sums:
        losses = self.of_rows(output, rows.cases)
        if self.kind in ("error", "balanced_error"):
            return Cells.of(rows, losses > 0, 2)
        return Sums.of(rows, {"loss": losses})

    def estimate(self, totals: Cells | Sums) -> Estimate:
        """Takes the merged `totals` of a set."""
        if isinstance(totals, Cells):
            counts = totals.counts
            return counts.proportion(counts.values > 0, error_weights(self.kind, counts))
        return Scored.of(totals.mean("loss"), on_log_scale if self.kind == "squared_error" else normal).estimate


def class_shares(rows: Weighted, classes: int = 0) -> Floats:
    return sum_by(rows.classes, rows.weight, classes) / rows.total


def error_weights(kind: LossKind, rows: Weighted) -> Floats:
    """Gives what a mistake on each row counts for in an error rate. Balanced, every class counts the same in all."""
    if kind != "balanced_error":
        return repeated(1.0, len(rows))
    shares = class_shares(rows)
    return 1 / (np.count_nonzero(shares) * shares[rows.classes])


class Words(NamedTuple):
    """What a baseline is called in a table, and inside a sentence."""

    label: str
    phrase: str


class Place(NamedTuple):
    """A set, by its key in `Data.scored`, or one of its slices."""

    key: str
    slice_column: str = ""
    slice_name: str = ""


LOGISTIC_BASELINE = Words("Plain logistic regression", "plain logistic regression")


@dataclass(frozen=True)
class Study(ABC):
    baselines: ClassVar[Baselines]
    # Only a task whose cases can be routed has one.
    router: ClassVar[Callable[..., Router]]

    batches: Batches
    catalogue: Catalogue
    # The user's own metrics.
    functions: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    appearance: Appearance = field(default_factory=Appearance)
    # On a night that is never shown: the metrics that are of use in slices. Others may be left out there.
    needed_in_slices: frozenset[str] | None = None
    # What `passes.summarise` fills in.
    numberings: Mapping[Place, Numbering] = field(default_factory=dict)
    routes: Mapping[str, Route] = field(default_factory=dict)
    summaries: dict[Place, dict[Any, Any]] = field(default_factory=dict)
    slices_to_come: list[Iterator[EvalSet]] = field(default_factory=list)
    _made: dict[Place, EvalSet] = field(default_factory=dict, init=False)

    @property
    def spec(self) -> Spec:
        return self.batches.spec

    @property
    def data(self) -> Data:
        return self.batches.data

    @property
    def lineup(self) -> Lineup:
        return self.batches.lineup

    def varied(self, **changes: Any) -> Self:
        """Gives the study of another `spec`, `data` or `lineup`, which is still to be summarised."""
        return replace(self, batches=replace(self.batches, **changes))

    # The sets.

    @property
    def keys(self) -> list[str]:
        return [*self.data.sets, *map(self.data.waiting_key, self.data.waiting)]

    @property
    def has_labels(self) -> bool:
        return self.data.headline in self.data.sets

    @property
    def headline_key(self) -> str:
        return self.data.headline if self.has_labels else self.data.waiting_key(self.data.headline)

    @cached_property
    def eval_sets(self) -> Mapping[str, EvalSet]:
        """The labelled rows of each set."""
        return {name: self.at(Place(name)) for name in self.data.sets}

    @cached_property
    def waiting(self) -> Mapping[str, EvalSet]:
        """The rows of each set that have no labels yet."""
        return {name: self.at(Place(self.data.waiting_key(name))) for name in self.data.waiting}

    @property
    def headline(self) -> EvalSet:
        return self.at(Place(self.headline_key))

    @cached_property
    def rankers(self) -> list[str]:
        """The models and baselines that tell rows apart."""
        return [name for name in self.deciders if not self.lineup.predictors[name].is_twin]

    @cached_property
    def deciders(self) -> list[str]:
        """The `rankers` and the champion's twin, for what depends on a threshold or a shift."""
        return [name for name, each in self.lineup.predictors.items() if not each.constant]

    @property
    def today(self) -> str | None:
        """The option of keeping the champion as it runs."""
        twins = (name for name, each in self.lineup.predictors.items() if each.role == "as_it_runs")
        return next(twins, self.spec.champion)

    @cached_property
    def prices(self) -> dict[str, float]:
        """The price for a case of each model that has one. Every set bears the fixed part at the headline's rate."""
        cases = self.spec.population or self.numberings[Place(self.headline_key)].sizes.total
        stated = {name: self.price_of(name) for name in self.lineup.predictors}
        return {name: price.per_case + price.fixed / cases for name, price in stated.items() if price}

    def price_of(self, model: str, spec: Spec | None = None, reach: Sequence[float] = ()) -> Price | None:
        """Gives a model's price, as it stands or in another `spec`.

        A cascade also pays each stage for the share of the headline set that reaches it, or else for this `reach`.
        """

        def stated(name: str) -> Price | None:
            predictor = self.lineup.predictors[name]
            options = predictor.options if spec is None else spec.models.get(predictor.twin_of or name)
            return options.price if options else None

        shares = {model: 1.0}
        if self.lineup.predictors[model].options.cascade:
            shares |= dict(zip(self.routes[model].stages, reach or self.routes[model].reach, strict=True))
        parts = [(price, share) for name, share in shares.items() if (price := stated(name))]
        if not parts:
            return None
        per_case = sum(price.per_case * share for price, share in parts)
        return Price(per_case=per_case, fixed=sum(price.fixed for price, _ in parts))

    def at(self, place: Place) -> EvalSet:
        if place not in self._made:
            whole = self.at(Place(place.key)) if place.slice_name else None
            self._made[place] = self.with_decisions(replace(self.without_decisions(place), whole=whole))
        return self._made[place]

    def without_decisions(self, place: Place) -> EvalSet:
        """Gives a set or a slice as it is before anything has been chosen from its counts."""
        key = place.key
        data = self.data
        return EvalSet(
            name=key if key in data.sets else next(name for name in data.waiting if data.waiting_key(name) == key),
            key=key,
            is_labelled=key in data.sets,
            is_headline_set=key == self.headline_key,
            sizes=self.numberings[place].sizes,
            summaries=self.summaries.setdefault(place, {}),
            models=tuple(name for name, each in self._measured_in(place).items() if key in each.outputs),
            constants=self.batches.layouts[key].constants,
            spec=self.spec,
            target=data.target,
            predictors=self.lineup.predictors,
            prices=self.prices,
            routed={name: route.on_sets[key] for name, route in self.routes.items() if key in route.on_sets},
            catalogue=self.catalogue,
            needed_in_slices=self.needed_in_slices,
            whole=self.without_decisions(Place(key)) if place.slice_name else None,
            slice_column=place.slice_column,
            slice_name=place.slice_name,
        )

    def _measured_in(self, place: Place) -> Mapping[str, Predictor]:
        """Leaves the baselines and twins out of a slice that is never shown, unless a gate may ask about them."""
        predictors = self.lineup.predictors
        if not place.slice_name or self.needed_in_slices is None or any(gate.slice for gate in self.spec.gates):
            return predictors
        return {name: each for name, each in predictors.items() if each.role == "model"}

    # The slices.

    def slice_places(self) -> list[Place]:
        """Lists the slices of the labelled sets."""
        names = {key: self.slice_names(key) for key in self.data.sets}
        return [Place(key, column, name) for key, own in names.items() for column in own for name in own[column]]

    def slice_names(self, key: str) -> dict[str, list[str]]:
        """Gives, by column, the names of a set's slices that have rows."""
        source = self.data.scored[key]
        found = {}
        for column, sliced in source.slices.items():
            if source.profile:
                sizes = source.profile.scored_by_slice[column]
            else:
                sizes = np.bincount(self.batches.in_hand(key).slice_codes(column), minlength=len(sliced.names))
            names = list(compress(sliced.names, sizes))
            # A pool of all the rows says nothing that the total does not.
            found[column] = [] if sliced.has_pool and len(names) == 1 else names
        return found

    def slices(self) -> Iterator[EvalSet]:
        """Yields every slice of every set, once. Each one's summaries are dropped when the next is asked for."""
        return chain.from_iterable(self.slices_to_come)

    def forget(self, place: Place) -> None:
        del self.summaries[place]
        self._made.pop(place).forget()

    # The rows.

    def rows_of(self, eval_set: EvalSet) -> ScoredRows:
        """Gives the rows that are in hand, for what cannot be summarised: all, or the sample of a streamed table."""
        rows = self.batches.in_hand(eval_set.key)
        if not eval_set.is_slice:
            return rows
        sliced = rows.in_slice(eval_set.slice_column, eval_set.slice_name)
        assert sliced is not None
        return Numbering.of_slice(Sizes.of(sliced)).applied(sliced)

    def rows_in(self, key: str) -> ScoredRows:
        """Gives the same by a set's key, before there are any summaries."""
        return self.batches.in_hand(key)

    def sample_of(self, eval_set: EvalSet) -> ScoredRows:
        """Gives a set's seeded sample, which is all the rows of a small one."""
        return self.batches.sample(eval_set.key)

    def has_all_rows(self, eval_set: EvalSet) -> bool:
        """Says whether a set is small enough for `rows_of` to give all its rows."""
        return self.batches.is_all_in_hand(eval_set.key)

    def counts_each_row(self, key: str) -> bool:
        """Says whether a set is small enough for each of its rows to be an entry of its counts."""
        return self.batches.is_whole(key)

    def parts_of(self, name: str) -> list[EvalSet]:
        """Gives a set's labelled rows and those that await their labels, as far as it has either."""
        return [each[name] for each in (self.eval_sets, self.waiting) if name in each]

    def from_rows_in_hand(self, records: Iterable[Any], *used: EvalSet) -> Measured:
        """Marks figures that are from only a sample of the `used` sets. A number of rows is scaled to all of them."""
        if all(map(self.has_all_rows, used)):
            yield from records
            return
        rows = sum(len(self.rows_of(each)) for each in used)
        scale = sum(each.sizes.rows for each in used) / rows
        for record in records:
            if isinstance(record, Profile):
                yield record.model_copy(update={"is_sampled": True})
            elif isinstance(record, Metric) and record.value is not None:
                marked = Estimate(None, note=record.note, facts=record.facts)
                marked = marked.approximate(f"from a sample of {plain(rows)} rows")
                value = float(round(record.value * scale)) if record.metric == "rows" else record.value
                yield replace(record, value=value, note=marked.note, facts=marked.facts)
            else:
                yield record

    # What the passes ask of the task.

    def with_decisions(self, eval_set: EvalSet) -> EvalSet:
        """Gives the set as the task's measures take it, once its counts are there."""
        return eval_set

    def label_count(self, eval_set: EvalSet) -> Count:
        return Count(lambda rows: repeated(0, len(rows)), codes=1, by_day=True)

    def with_needed_folds(self) -> Self:
        """Gives a study that declares its counts by fold if its decisions turn out to need that, or else itself."""
        return self

    def cuts(self, *, is_first: bool) -> Mapping[Any, Sequence[Cuts]]:
        """Gives the values at which its decisions turn, by place, declaring function and name of the counts."""
        return {}

    def with_constants_of_all_rows(self) -> Self:
        """Learns the constant baselines again from the sizes, where they were learnt from only a sample."""
        if not self.data.is_streamed or self.spec.quantile:
            return self

        def as_rows(name: str) -> Labels:
            sizes = self.numberings[Place(name)].sizes
            if not self.data.target.names:
                return Labels(np.array([sizes.target_mean]), np.array([sizes.total]), {})
            return Labels(np.arange(len(sizes.class_rows)) * 1.0, sizes.class_weights[0], {})

        sets = {name: replace(each, cases=as_rows(name)) for name, each in self.data.sets.items()}
        learnt = {each.name: each for each in self.baselines.constants(self.spec, replace(self.data, sets=sets))}
        predictors = {
            name: replace(each, outputs=learnt[name].outputs, always_acts=learnt[name].always_acts)
            if name in learnt
            else each
            for name, each in self.lineup.predictors.items()
        }
        return self.varied(lineup=replace(self.lineup, predictors=predictors))

    # What depends on the task.

    @property
    def deciding_metric(self) -> str:
        return self.spec.decide_by or self.default_metric

    @property
    @abstractmethod
    def default_metric(self) -> str:
        """What decides when the spec has no `decide_by`."""

    @abstractmethod
    def baseline_words(self, name: str) -> Words: ...

    @property
    def cost_set(self) -> str | None:
        """The set whose average costs give the Bayes threshold, if that is not the headline set."""
        return None

    @cached_property
    def budget(self) -> BudgetInfo | None:
        return None

    @cached_property
    def review(self) -> ReviewInfo | None:
        review = self.spec.review
        if review is None:
            return None
        return ReviewInfo(cost=review.cost, error_rate=review.error_rate, capacity=self.limit_of(review.capacity))

    def limit_of(self, budget: Budget | None) -> BudgetInfo | None:
        if budget is None or not budget.has_limit:
            return None
        actions = budget.allowed_actions
        per_day = budget.per == "day"
        if actions is None:
            assert budget.share is not None
            limit = float(budget.share)
        elif per_day:
            limit = actions
        else:
            limit = min(1.0, actions / self.everyone)
        return BudgetInfo(
            limit=limit,
            unit="actions" if per_day and actions is not None else "share",
            per_day=per_day,
            total=None if budget.total is None else float(budget.total),
            per_action=None if budget.per_action is None else float(budget.per_action),
        )

    @property
    def everyone(self) -> float:
        """The cases that a budget or a capacity is for."""
        if self.spec.population:
            return self.spec.population
        own = self.numberings[Place(self.headline_key)].sizes
        # Rows without labels cannot be reweighted to a stated prevalence.
        if not self.has_labels or self.data.headline not in self.data.waiting or own.fixed_shares:
            return own.total
        return own.total + self.numberings[Place(self.data.waiting_key(self.data.headline))].sizes.total

    @property
    def rules(self) -> Rules:
        return Rules(self.spec.require.limits if self.spec.require else {}, self.review, self.budget)

    def threshold_rule(self, model: str) -> str | None:
        return self.routes[model].rule.name if model in self.routes else None

    def is_cross_fitted(self, model: str) -> bool:
        """Whether each fold of the headline set is judged by a threshold or a shift from the other folds."""
        return model in self.routes and self.routes[model].rule.is_cross_fitted

    def doubts(self) -> Iterator[Finding]:
        """Warnings about the labelled rows that only this task can give."""
        yield from ()

    @property
    def loss_kind(self) -> LossKind:
        return self.spec.breakdown.loss

    @abstractmethod
    def loss(self, model: str, output: Floats, rows: Labels, *, training: bool) -> Loss | None:
        """The breakdown's loss, with its rule set on these rows. None when it needs training rows and these are not."""

    @abstractmethod
    def loss_on(self, model: str, eval_set: Any) -> Loss | None:
        """As `loss`, with its rule set on a set's counts."""

    @abstractmethod
    def paid_loss(self, model: str, output: Floats, rows: Labels) -> Loss:
        """What the spec's costs charge for each row's error, with the rule set on these training rows."""

    def loss_of_truth(self) -> Loss:
        """Gives the breakdown's loss for the function that made the target, which `reference.truth` holds."""
        raise NotImplementedError

    @abstractmethod
    def actions(self, eval_set: Any, model: str, evidence: Evidence) -> Callable[[ScoredRows], Actions]:
        """Gives what the model does with each row, as `evidence` counts it. Batches must be given in order."""

    @abstractmethod
    def regrets(self, model: str) -> Callable[[ScoredRows], Floats]:
        """Gives what the decision loses on each row of the headline set, on average over a tie."""

    def regrets_at(self, other: Self, model: str) -> Callable[[ScoredRows], Floats]:
        """As `regrets`, on the rows of a study with other amounts. Those rows carry their own costs."""
        return self.regrets(model)

    @abstractmethod
    def regrets_with(self, model: str, output: Floats) -> Floats:
        """As `regrets`, for the headline rows in hand, if the model had this output on them."""

    @abstractmethod
    def link_scale(self, model: str, output: Floats, cases: Labels) -> LinkScale: ...

    def readjusted(self, model: str, output: Floats, rows: Bools, link_scale: LinkScale) -> Floats:
        """Corrected outputs, all moved as far as the decision's rule would move on these rows."""
        return output

    def acted(self, model: str) -> Callable[[ScoredRows], Floats] | None:
        """Gives how much of each row of the headline set is acted on, in a task that acts on some rows only."""
        return None

    @abstractmethod
    def label_doubts(self, eval_set: Any, model: str, rows: ScoredRows) -> Floats | None:
        """Gives a doubt from 0 to 1 for each of a labelled set's rows, or None if the model's outputs cannot tell."""

    @abstractmethod
    def truth_for_users(self, rows: Labels) -> Any:
        """The first argument of an own metric."""

    @abstractmethod
    def predictions_for_users(self, eval_set: Any, model: str, rows: ScoredRows, *, as_decisions: bool) -> Any:
        """The second argument of an own metric."""
