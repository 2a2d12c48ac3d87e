"""What was measured. These records are stored, so `judged.FORMAT` covers them too."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import erfc, isfinite, sqrt
from operator import attrgetter
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, InstanceOf, with_config

from reportgen.numerals import DEFAULT_LOCALE, Fact, percent, plain, slice_key, worded
from reportgen.results.definitions import COMPARISONS, Catalogue, Definition, TaskFacts, Unit
from reportgen.results.details import Example, Panel, Record, Segment, SpendTable, TriedAmount, Versions
from reportgen.stats.intervals import Z

# Measured on labelled rows as audited, measured again under a scenario, or estimated for rows without labels.
# A missing row is never stored: it is what a look-up gives when there is no such row.
Basis = Literal["measured", "scenario", "estimate", "missing"]
LossKind = Literal["error", "balanced_error", "cost", "squared_error"]
# The `variant` of an estimated row, by which a gate asks for it.
ESTIMATE = "estimate"
# Stands for the previous run where a row names what it is compared with.
LAST_RUN = "last run"
# The same for the usual nights together.
USUAL = "usual"
# Stands for the reviewers where a row names a stage.
PEOPLE = "review"
# Stands for an abstention where a row names the answer that was given.
NO_ANSWER = "(none)"
NOT_PROBABILITIES = "not computed: scores are not probabilities"
# The metric of each kind of a regression's correction, by the key that pins it. A shift of 0 stands beside the others.
CORRECTION_METRICS = {"order_at": "order_quantile", "factor": "cheapest_factor", "shift": "cheapest_shift"}
# The sets that a model or a threshold is fitted to are the same every night.
FIXED_SETS = ("train", "train_dev", "dev")


@with_config(Record.model_config)
@dataclass(frozen=True, slots=True, kw_only=True)
class Metric:
    """One row of the metrics table. With `versus`, the paired difference `model - versus`.

    There can be 100,000 of them, and a `Record` takes five times the memory.
    """

    dataset: str
    slice: str = ""
    model: str = ""
    versus: str = ""
    of_class: Annotated[str, Field(validation_alias="class", serialization_alias="class")] = ""
    # The name of a scenario, "estimate", or in a measured row what `Definition.variant` says.
    variant: str = ""
    basis: Basis = "measured"
    metric: str
    value: float | None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    p: float | None = None
    note: str = ""
    # For a threshold: the shortest digits that select the same rows as its exact value.
    printed: str = ""
    # What `note` says, in the form that code reads.
    facts: dict[Fact, str] = field(default_factory=dict)
    # In a forecast: the share of its variance that is from the dates, and not from which series there are.
    share_of_dates: float | None = None

    def __post_init__(self) -> None:
        """Raises for a row that could not be stored, so that it costs only the section that made it."""
        for text in (self.slice, self.model, self.versus, self.of_class, self.variant, self.note):
            if not isinstance(text, str):
                raise TypeError(f"a row of {self.metric} has {text!r} for a name")
        for number in (self.value, self.low, self.high, self.se, self.p):
            if number is not None and not isfinite(number):
                raise ValueError(f"{self.metric} came to {number}")

    @property
    def number(self) -> float:
        """The value, where the caller knows that there is one."""
        if self.value is None:
            raise LookupError(f"{self.metric} of {self.model or 'the set'} was not measured")
        return self.value

    @property
    def is_undefined(self) -> bool:
        """Whether it was measured and has no value, for the reason in `note`."""
        return self.value is None and self.basis != "missing"

    @property
    def noise(self) -> float:
        """The standard error. A figure that has none, such as the gain of doing nothing, is exact."""
        return 0.0 if self.se is None else self.se

    def with_value(self, value: float) -> "Metric":
        """Gives a copy with another value, which is then printed as this one is."""
        return replace(self, value=value)

    def times(self, factor: float) -> "Metric":
        """Gives the row in another unit. The factor is positive."""
        numbers = {"value": self.value, "low": self.low, "high": self.high, "se": self.se}
        scaled: dict[str, Any] = {name: number * factor for name, number in numbers.items() if number is not None}
        return replace(self, **scaled)

    def plus(self, amount: float) -> "Metric":
        """Gives the row with a certain amount added. A difference is tested anew, by its interval's nearer arm."""
        if self.value is None or not amount:
            return self
        value = self.value + amount
        if self.low is None or self.high is None:
            return replace(self, value=value)
        if "same_decisions" in self.facts:
            return replace(self, value=value, low=value, high=value, se=0.0, p=float(value == 0))
        arm = self.value - self.low if value > 0 else self.high - self.value
        p = erfc(abs(value) / arm * Z / sqrt(2)) if arm > 0 else float(value == 0)
        return replace(self, value=value, low=self.low + amount, high=self.high + amount, p=p if self.versus else None)

    def is_clearly_above(self, level: float) -> bool:
        return self.low is not None and self.low > level

    def is_clearly_below(self, level: float) -> bool:
        return self.high is not None and self.high < level

    @property
    def excludes_zero(self) -> bool:
        return self.is_clearly_above(0) or self.is_clearly_below(0)

    @property
    def lacks_a_class(self) -> bool:
        return "no_positives" in self.facts or "no_negatives" in self.facts

    @property
    def remarks(self) -> list[str]:
        """The wording of its facts, except "approximate", which a table shows with a sign."""
        return [worded(fact, detail) for fact, detail in self.facts.items() if fact != "approximate"]


_key_of = attrgetter("dataset", "slice", "model", "versus", "metric", "of_class", "variant")


def worst_drift_first(rows: list[Metric]) -> list[Metric]:
    """Sorts the rows that drifted before the others, and then by falling size."""
    return sorted(rows, key=lambda row: ("drifted" not in row.facts, -row.number))


class Curve(Record):
    """What a chart draws of the headline set: a thinned line, dots, or with `z` a band, bars or a surface."""

    kind: str
    model: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    z: tuple[float, ...] = ()
    # The class, feature or method that it is of.
    label: str = ""


class Finding(Record):
    """An `error` is a part of the report that broke, and a `warning` undermines the verdict."""

    level: Literal["error", "warning", "note"]
    code: str
    text: str
    # The set that it is about, if it is about one.
    dataset: str = ""


class Check(Record):
    code: str
    # What an earlier night flagged, and is still there, is "known".
    status: Literal["passed", "flagged", "known", "not_applicable"]
    text: str


class Profile(Record):
    """The distribution of a column, small enough to store and to compare with a later night's.

    Numbers give the share of rows `below` and `up_to` each of some values. Categories give their `shares` by the
    bucket that each name hashes to, so no name is stored. `rows` is the number of independent rows that it is worth.
    """

    dataset: str
    kind: Literal["feature", "score", "target"]
    name: str
    slice: str = ""
    rows: float
    missing: float = 0.0
    values: tuple[float, ...] = ()
    below: tuple[float, ...] = ()
    up_to: tuple[float, ...] = ()
    shares: dict[str, float] = {}
    is_sampled: bool = False

    @property
    def is_constant(self) -> bool:
        return 1.0 in self.shares.values() or (self.below[:1], self.up_to[:1]) == ((0.0,), (1.0,))


class Skipped(Record):
    section: str
    model: str = ""
    reason: str


class OutcomesInfo(Record):
    """What the spec's `labels` gave a set's whole dataset."""

    # The rows whose labels are due, those of them that have an outcome, and those that were refused `absent`.
    due: int
    found: int
    withheld: int
    # It is spelt as in the setting's classes.
    absent: str | None
    # The digest of the labels that were used, and a checksum of the name of each file that gave one.
    sha256: str
    files: tuple[int, ...]


class SetInfo(Record):
    name: str
    source: str
    file: str
    sha256: str
    encoding: str | None
    unlabelled: int
    weightless: int
    unscored: int
    folds: int = 0
    not_due: int = 0
    # Rows whose outcome an action may have changed, and how many of those no untreated row can stand in for.
    treated: int = 0
    unmatched: int = 0
    # The first and the last day of the rows that are judged, where the data says.
    days: tuple[datetime.date, datetime.date] | None = None
    # For a window with a `time` column: the rows of the last of those days, with or without a label.
    newest_rows: int | None = None
    outcomes: OutcomesInfo | None = None


# The last two are the champion's twin: the same scores at the best threshold or shift, or at the one in use.
Role = Literal["model", "baseline", "adjusted", "as_it_runs"]


class ModelInfo(Record):
    name: str
    role: Role
    source: str
    kind: Literal["probability", "logit", "raw", "label", "quantity"]
    threshold_rule: str | None
    # Whether a fixed threshold is held by the model itself, not set in the spec.
    own_threshold: bool = False
    # Such as "score ≥".
    acts_when: str
    # Whether the threshold is on each row's expected gain, not its score, and whether the model acts at or below it.
    ranks_by_gain: bool = False
    acts_below: bool = False
    # What readers see in a table, and inside a sentence. Without them they see the name.
    label: str = ""
    phrase: str = ""
    ranks: bool
    selected: tuple[str, ...] = ()
    quantile: float | None = None
    quantiles: tuple[float, ...] = ()
    # Its whole price for a case, with the fixed part spread over the headline set's, and the part that is by the case.
    price: float = 0.0
    price_per_case: float = 0.0
    # For an option with a route: the models that a case may pass through. A single model is its own one stage.
    stages: tuple[str, ...] = ()

    @property
    def is_twin(self) -> bool:
        return self.role in ("adjusted", "as_it_runs")

    @property
    def quantity(self) -> str:
        """What the threshold is on."""
        return "expected gain" if self.ranks_by_gain else "score"


class BudgetInfo(Record):
    """`limit` is a share of the cases, or with `unit` "actions" a number of them each day."""

    limit: float
    unit: Literal["share", "actions"]
    per_day: bool
    total: float | None
    per_action: float | None

    @property
    def printed_limit(self) -> str:
        return plain(self.limit) if self.unit == "actions" else percent(self.limit)


class ReviewInfo(Record):
    cost: float
    error_rate: float
    capacity: BudgetInfo | None


class Appearance(Record):
    """`logo` is a data address. With no `sections`, all are shown."""

    owner: str = ""
    intended_use: str = ""
    sign_off: tuple[str, ...] = ()
    logo: Annotated[str, Field(pattern=r"^(data:image/[a-z+]+;base64,[A-Za-z0-9+/=]+)?$")] = ""
    accent: Annotated[str, Field(pattern=r"^#[0-9A-F]{6}$")] = "#14497A"
    locale: str = DEFAULT_LOCALE
    paper: Literal["A4", "Letter"] = "A4"
    sections: tuple[str, ...] | None = None
    hidden: tuple[str, ...] = ()
    # Page one's columns, if the spec chooses them.
    metrics: tuple[str, ...] = ()

    def shows(self, section: str) -> bool:
        return section not in self.hidden and (self.sections is None or section in self.sections)


class OwnMetric(NamedTuple):
    label: str
    unit: Unit
    better: int = 0


class Acceptance(Record):
    """From this date on, the audit's nights are compared only with each other."""

    since: datetime.date
    reason: str


class Setting(Record):
    """What was audited, in the user's words."""

    target: str
    task: Literal["binary", "multiclass", "regression"]
    # In a binary task, the negative class and then the positive one.
    classes: tuple[str, ...]
    headline: str
    has_money: bool
    currency: str | None
    per_row_costs: bool
    weighted: bool
    # Whether totals are for a stated population rather than for the rows.
    scaled: bool
    budget: BudgetInfo | None
    champion: str | None
    decide_by: str
    breakdown_loss: LossKind
    analyses: tuple[str, ...]
    cases: str
    action: str
    notes: tuple[str, ...]
    features: tuple[str, ...]
    sets: tuple[SetInfo, ...]
    models: tuple[ModelInfo, ...]
    # The headline set's slices, by column.
    slices: dict[str, tuple[str, ...]] = {}
    # The columns that are sliced by value or at given edges, so that their slices are the same from night to night.
    lasting_slices: tuple[str, ...] = ()
    # For each column whose small slices were pooled: the larger ones that had to join them.
    pooled_slices: dict[str, tuple[str, ...]] = {}
    own_metrics: dict[str, OwnMetric] = {}
    appearance: Appearance = Appearance()
    # The set whose average costs give the Bayes threshold, if that is not the headline set.
    cost_set: str | None = None
    # The days that the headline set covers.
    window: int = 1
    accepted: Acceptance | None = None
    # The rates that the decision must meet, each with its limit.
    required: dict[str, float] = {}
    review: ReviewInfo | None = None
    # The price of an action, unless the limit is a daily one.
    action_price: float | None = None
    has_ranges: bool = False
    # For forecasts: the columns of the slices by horizon and by series.
    horizon: str | None = None
    series: str | None = None
    # For each model that has a `version`: the column of those slices.
    version_slices: dict[str, str] = {}
    # What the names mean in this release. It is not stored, but supplied by whoever measures or loads.
    catalogue: InstanceOf[Catalogue] = Field(exclude=True, repr=False)

    @property
    def facts(self) -> TaskFacts:
        return self.catalogue.tasks[self.task]

    @property
    def is_forecast(self) -> bool:
        return self.horizon is not None

    @property
    def compared_slices(self) -> dict[str, tuple[str, ...]]:
        """The slices among which a weak one is looked for. A far horizon is always harder.

        Versions have a comparison of their own.
        """
        apart = (self.horizon, *self.version_slices.values())
        return {column: names for column, names in self.slices.items() if column not in apart}

    def is_of_versions(self, name: str) -> bool:
        """Says whether a slice or its column is of a model's versions, alone or crossed with others."""
        return any(part.partition("=")[0] in self.version_slices.values() for part in name.split(" & "))

    def set_named(self, name: str) -> SetInfo:
        return next(each for each in self.sets if each.name == name)

    def has_set(self, name: str) -> bool:
        return any(each.name == name for each in self.sets)

    @property
    def nightly_sets(self) -> list[SetInfo]:
        """The sets that can change from night to night, with the headline set first."""
        others = [each for each in self.sets if each.name not in (self.headline, *FIXED_SETS)]
        return [self.set_named(self.headline), *others]

    def label(self, model: str) -> str:
        """Gives a model's name as a table shows it, or as a sentence begins with it."""
        return next((each.label for each in self.models if each.name == model and each.label), model)

    def phrase(self, model: str) -> str:
        """Gives a model's name as it is written inside a sentence."""
        return next((each.phrase for each in self.models if each.name == model and each.phrase), self.label(model))

    def define(self, metric: str) -> Definition:
        if own := self.own_metrics.get(metric):
            return Definition(own.label, own.unit, own.better, paired=True, keeps_capital=True)
        if metric not in self.catalogue.metrics:
            raise LookupError(f"there is no metric {metric}")
        return self.catalogue.metrics[metric]

    @property
    def asks_for_a_budget(self) -> bool:
        return self.action_price is not None and self.budget is None and "budget_to_ask" not in self.own_metrics

    @property
    def spends_on_unjudged_cases(self) -> bool:
        """Whether a spend covers cases that await their labels, which the counts and gains leave out."""
        return not self.scaled and self.set_named(self.headline).unlabelled > 0

    @property
    def budget_buys_nothing(self) -> bool:
        return self.budget is not None and self.budget.limit == 0

    @property
    def model_in_use(self) -> str | None:
        """The champion, or else the only model, if it ran."""
        own = [model.name for model in self.models if model.role == "model"]
        if self.champion is not None:
            return self.champion if self.champion in own else None
        return own[0] if len(own) == 1 else None

    @property
    def today(self) -> str | None:
        """The option of keeping the champion as it runs."""
        return next((model.name for model in self.models if model.role == "as_it_runs"), self.champion)

    @property
    def adjusted(self) -> str | None:
        """The option of giving the champion its best threshold or shift, if there is one."""
        return next((model.name for model in self.models if model.role == "adjusted"), None)

    def model_of(self, option: str) -> str:
        """Gives the model or baseline that an option runs."""
        return self.champion if self.champion and option in (self.today, self.adjusted) else option

    def models_of(self, options: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(self.model_of, options)))

    @property
    def money_metric(self) -> str:
        """The metric of an option's money in all, after any budget or shift."""
        return self.budgeted("gain") if self.facts.acts_at_threshold else self.shifted("profit")

    @property
    def is_decided_in_money(self) -> bool:
        """Whether the deciding metric puts the options in the order of `money_metric`."""
        alike = [self.budgeted("gain"), self.budgeted("gain_per_case"), self.shifted(self.budgeted("profit"))]
        return self.has_money and self.decide_by in (alike if self.budget else [*alike, self.shifted("average_cost")])

    def budgeted(self, metric: str) -> str:
        """Gives the name of the metric's twin within the budget, or its own name if there is no budget."""
        return f"{metric}_within_budget" if self.budget else metric

    @property
    def set_aside(self) -> str:
        """The qualifier of a figure that knows only a threshold, such as ", budget aside"."""
        rules = {"budget": self.budget, "requirement": self.required, "review": self.review}
        names = [name for name, rule in rules.items() if rule]
        return f", {' and '.join(names)} aside" if names else ""

    @property
    def shifts_predictions(self) -> bool:
        """Whether a regression's models are judged, and run, after any correction that pays."""
        return self.decide_by == "average_cost_shifted"

    @property
    def slices_judged_by(self) -> str:
        """The metric that tells a weak slice. It is the pinball loss for a quantile, whose absolute error misleads."""
        return self.decide_by if self.decide_by == "pinball_loss" else self.facts.slices_judged_by

    def shifted(self, metric: str) -> str:
        """Gives the name of a cost or profit, or of its shifted twin if the models are judged after a shift."""
        return f"{metric}_shifted" if self.shifts_predictions else metric

    @property
    def watched(self) -> list[str]:
        """The metrics to follow across slices and nights: rates and money per case, since totals follow the traffic."""
        deciding = [] if self.define(self.decide_by).unit == "money" else [self.decide_by]
        chosen = [name for name in self.chosen_metrics if self.define(name).unit not in ("money", "count", "threshold")]
        return list(dict.fromkeys([*deciding, *self.facts.watched(self), *self.own_metrics, *chosen]))

    @property
    def chosen_metrics(self) -> list[str]:
        """The metrics of `report.metrics`, each as its budgeted or shifted twin where the decision uses that."""

        def as_decided(metric: str) -> str:
            if metric in self.own_metrics:
                return metric
            twins = (self.budgeted(metric), self.shifted(metric))
            return next((name for name in twins if name != metric and name in self.catalogue.metrics), metric)

        return list(dict.fromkeys(map(as_decided, self.appearance.metrics)))


class Provenance(Record):
    spec_file: str
    spec: str
    seed: int
    versions: dict[str, str]
    # The SHA-256 of each file of predictions and each saved model.
    files: dict[str, str] = {}


class Evidence(Record):
    """Everything that was measured."""

    setting: Setting
    metrics: tuple[Metric, ...]
    curves: tuple[Curve, ...]
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    checks: tuple[Check, ...] = ()
    profiles: tuple[Profile, ...] = ()
    tried: tuple[TriedAmount, ...] = ()
    spends: tuple[SpendTable, ...] = ()
    panel: Panel | None = None
    segments: tuple[Segment, ...] = ()
    examples: tuple[Example, ...] = ()
    versions: tuple[Versions, ...] = ()

    @cached_property
    def _index(self) -> dict[tuple[str, ...], Metric]:
        return dict(zip(map(_key_of, self.metrics), self.metrics, strict=True))

    @cached_property
    def _of_whole_sets(self) -> dict[tuple[str, str, str], list[Metric]]:
        """The rows of no slice and no pair, by set, model and metric."""
        rows: dict[tuple[str, str, str], list[Metric]] = {}
        for row in self._index.values():
            if not (row.slice or row.versus):
                rows.setdefault((row.dataset, row.model, row.metric), []).append(row)
        return rows

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The names that each slice has in the rows, by its key."""
        spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(row.slice for row in self.metrics if row.slice):
            spellings.setdefault(slice_key(name), []).append(name)
        return spellings

    def get(
        self,
        metric: str,
        model: str = "",
        versus: str = "",
        *,
        on: str | None = None,
        of: str = "",
        variant: str = "",
        within: str = "",
    ) -> Metric:
        """Gives a row of the headline set or the set `on`, for the class `of` and the slice `within`.

        One that was never measured has no value. A name that is no metric raises.
        """
        dataset = on or self.setting.headline
        for name in (within, *(self._spellings.get(slice_key(within), ()) if within else ())):
            row = self._index.get((dataset, name, model, versus, metric, of, variant))
            if row is not None:
                return row
        self.setting.define(metric)
        return Metric(
            dataset=dataset, slice=within, model=model, versus=versus, metric=metric, value=None, basis="missing"
        )

    def has_slice(self, column: str, name: str) -> bool:
        """Says whether the headline set has enough rows in a slice, named as in any run, even if it is now pooled."""
        pooled = map(slice_key, self.setting.pooled_slices.get(column, ()))
        return self.get("rows", within=name).value is not None or slice_key(name) in pooled

    def every(self, metric: str, model: str = "", *, on: str | None = None) -> list[Metric]:
        """Gives a metric's measured rows for each class or variant, without those that have no value."""
        self.setting.define(metric)
        rows = self._of_whole_sets.get((on or self.setting.headline, model, metric), [])
        measured = [row for row in rows if row.basis == "measured" and row.value is not None]
        return [row for row in measured if row.of_class or row.variant]

    def one(self, metric: str, model: str) -> Metric:
        """Gives a model's row or, where it has one for each comparison, the worst of them."""
        definition = self.setting.define(metric)
        compared = self.every(metric, model) if definition.variant in COMPARISONS else []
        # One that was made from the data alone comes before one with an earlier night.
        of_tonight = [row for row in compared if row.variant not in (LAST_RUN, USUAL)]
        return min(
            of_tonight or compared, key=lambda row: row.number * definition.better, default=self.get(metric, model)
        )

    @property
    def records(self) -> list[Any]:
        records = [
            *self.metrics,
            *self.curves,
            *self.tried,
            *self.spends,
            *self.findings,
            *self.skipped,
            *self.checks,
            *self.profiles,
            *self.segments,
            *self.examples,
            *self.versions,
        ]
        return [*records, self.panel] if self.panel else records

    @property
    def has_labels(self) -> bool:
        return self.get("rows").value is not None

    @property
    def is_stuck(self) -> bool:
        """Whether the data was the last run's again."""
        return any(each.code == "same_data" and each.status == "flagged" for each in self.checks)

    @property
    def has_typical_labels(self) -> bool:
        """Whether the labelled rows are like the others. If they clearly differ, no figure from them holds for all."""
        return not any(each.code == "selective_labels" and each.status == "flagged" for each in self.checks)

    @property
    def bayes_threshold(self) -> float | None:
        """The Bayes threshold that the models' thresholds are set by. With costs by row, each set has its own."""
        return self.get("bayes_threshold", on=self.setting.cost_set).value

    @property
    def drifts(self) -> list[Metric]:
        definitions = self.setting.catalogue.metrics
        names = {name for name, each in definitions.items() if each.variant == "reference" and each.span == "gap"}
        return worst_drift_first([row for row in self.metrics if row.metric in names])

    @property
    def headline_profiles(self) -> tuple[Profile, ...]:
        return tuple(each for each in self.profiles if each.dataset == self.setting.headline)

    def labelled_rows(self, on: str | None = None) -> float:
        """Gives the number of labelled rows in a set, which is 0 for a set that was not measured for lack of labels."""
        rows = self.get("rows", on=on).value
        return 0 if rows is None else rows

    def having(self, metric: str) -> list[str]:
        """Gives the models with a value of this metric on the headline set."""
        names = [model.name for model in self.setting.models if not model.is_twin]
        return [name for name in names if self.get(metric, name).value is not None or self.every(metric, name)]

    def drawn(self, kind: str, model: str | None = None) -> list[Curve]:
        if kind not in self.setting.catalogue.curves:
            raise LookupError(f"there is no curve {kind}")
        return [each for each in self.curves if each.kind == kind and model in (None, each.model)]

    def points_on(self, kind: str) -> list[Curve]:
        """Gives the dots that go with a kind of curve, if it has any. A decision with review lies only on its own."""
        dots = f"{kind}_point"
        is_off_the_curve = self.setting.review and kind != "routing"
        return self.drawn(dots) if dots in self.setting.catalogue.curves and not is_off_the_curve else []

    def skips(self, section: str) -> bool:
        return any(each.section == section and not each.model for each in self.skipped)

    def number(self, metric: str, model: str = "", versus: str = "", *, on: str | None = None) -> float:
        """Gives the value of a row that is always defined."""
        return self.get(metric, model, versus, on=on).number

    def model(self, name: str) -> ModelInfo:
        return next(model for model in self.setting.models if model.name == name)

    def correction(self, model: str) -> tuple[str, Metric] | None:
        """Gives the kind and the row of the correction that a regression's money is measured with, if there is one."""
        rows = ((kind, self.get(metric, model)) for kind, metric in CORRECTION_METRICS.items())
        return next(((kind, row) for kind, row in rows if row.value and (kind, row.value) != ("factor", 1)), None)

    def slices_judged_by(self, model: str) -> str:
        """Gives the metric that tells a weak slice: the scaled error, if errors grow with the model's prediction."""
        is_built_in = self.setting.facts.predicts_quantity and "scaled_error" not in self.setting.own_metrics
        is_scaled = is_built_in and self.get("scaled_error", model).value is not None
        return "scaled_error" if is_scaled else self.setting.slices_judged_by

    @property
    def has_a_fair_baseline(self) -> bool:
        """Whether a gain over using no model means anything. It does not for forecasts with no past to go by."""
        return not any(each.code == "no_history" for each in self.findings)

    def price_of(self, model: str) -> float:
        """Gives the model's price for all the cases of the totals."""
        return self.model(model).price * self.number("population")

    def budgeted(self, metric: str) -> str:
        return self.setting.budgeted(metric)

    def has_operating_point(self, name: str) -> bool:
        """Says whether anything settles how far the model acts: costs, a pinned threshold, a requirement or a rate."""
        setting = self.setting
        model = self.model(name)
        if model.threshold_rule is None or not setting.facts.acts_at_threshold:
            return False
        rule = setting.catalogue.rules[model.threshold_rule]
        is_given = rule.is_pinned or rule.follows_model or not model.ranks or bool(setting.required)
        return setting.has_money or is_given or not setting.define(setting.decide_by).of_scores

    @property
    def rankers(self) -> list[str]:
        """The models and baselines that tell rows apart."""
        return [model.name for model in self.setting.models if model.ranks and not model.is_twin]

    @property
    def contenders(self) -> list[str]:
        """The options that the verdict may choose: the models, the baselines and the champion's twin."""
        setting = self.setting
        # A twin may stand for the champion as it runs.
        redundant = {*setting.facts.redundant_baselines(setting), *({setting.champion} - {setting.today})}
        return [model.name for model in setting.models if model.name not in redundant]
