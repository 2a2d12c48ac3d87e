"""The top-level keys of a spec. Rules that span several of them are in `rules.py`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from babel.numbers import is_currency
from pydantic import Field, PrivateAttr, field_validator

from reportgen.spec.datasets import AnyDataset, AnyLabels, Zone
from reportgen.spec.document import KeyPath
from reportgen.spec.models import ALL_REVIEW, Model
from reportgen.spec.money import Amount, Amounts, AnyAmounts, Budget, Ranged, Require, Review, Scenario
from reportgen.spec.monitoring import Accept, AnyOwnMetric, AnySlicing, Gate, Notify, Slicing
from reportgen.spec.reporting import TAG, AnyTags, Attribute, Breakdown, Fairness, Reference, Report, Searched
from reportgen.spec.values import (
    TEXTS,
    AnalysisName,
    Days,
    Default,
    Fraction,
    Keys,
    OneOrList,
    TaskKeys,
    TaskName,
    Text,
    Texts,
    Threshold,
    Vocabulary,
    Whole,
    invalid,
    optional,
    required,
    short_for,
    vocabulary_in,
)

TRAINING_ROLES = ("train", "train_dev")
ROLES = (*TRAINING_ROLES, "dev", "test")
NAIVE = "naive_baseline"
SEASONAL = "seasonal_baseline"


def names_a_folder(name: str) -> bool:
    has_forbidden_character = re.search(r'[/\\:*?"<>|\x00-\x1f]', name)
    is_hidden_or_taken = re.match(r"\s*(\.|$|index\.html$)", name)
    is_too_long = len(name.encode(errors="replace")) > 200
    return not (has_forbidden_character or is_hidden_or_taken or is_too_long)


class Features(Keys):
    include: Texts | None = optional("The columns to use.", otherwise="Every column that has no other role")
    exclude: Texts = optional("Columns to leave out.", default=())
    categorical: Texts = optional("Columns of numbers to treat as categories.", default=())


class Spec(Keys):
    """One prediction problem: its data, its models and what their mistakes cost."""

    name: Text = optional("The name of the output folder.", default="audit", otherwise="The spec file's stem")
    title: Text | None = optional("The report's title.", otherwise="`name`")
    task: TaskName = optional(
        "What is predicted. A multiclass task may have 200 classes.",
        default=Default.FROM_VOCABULARY,
        validate_default=True,
    )
    target: Text = required("The column of true outcomes.")
    positive: Text | None = optional("The class that is acted on.", otherwise="1 or true, if the labels have it")
    id: Text | None = optional("The column that identifies each case, across sets and files.")
    weight: Text | None = optional("A column of weights, 0 or more.")
    group: Text | None = optional(
        "A column, such as the customer, whose rows are not independent. Splits and intervals keep each group whole.",
        otherwise="A repeated `id`, or the periods of `time` if results differ between them",
    )
    time: Text | None = optional("A column of dates or ordered numbers. Splits follow its order.")
    series: Annotated[Texts, Field(max_length=8)] = optional(
        "The columns that name each forecast's series, such as the store.", default=()
    )
    horizon: Text | None = optional(
        "How many steps ahead each forecast was made: a column, or one number for all.",
        otherwise="Counted from `cutoff`, or else from just before the set's first time",
    )
    cutoff: Text | None = optional("The column with the last time whose outcome each forecast knew.")
    season: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = optional(
        "The steps in a forecast's season, such as 7 for daily data.", otherwise="1"
    )
    timezone: Zone | None = optional(
        "The time zone that decides each row's day, such as `Europe/Rome`.",
        otherwise="Each time's own offset or zone, or else UTC",
    )
    features: Annotated[Features, short_for("include", TEXTS)] | None = optional(
        "The columns that models are given. A list is short for `include`.",
        otherwise="Every column that has no other role",
    )
    seed: Annotated[Whole, Field(lt=2**32)] = optional(
        "Seeds splits, resampling and any estimator without a `random_state`.", default=0
    )
    datasets: dict[Text, AnyDataset] = optional(
        "The tables, by name. Required, unless passed from Python. Text is short for `path`.",
        default={},
    )
    labels: AnyLabels | None = optional("A table of outcomes, joined by `id`. Text is short for `path`.")
    headline: Text | None = optional(
        "The set that the report is about.", otherwise="The only evaluation set, or `dev` if there is none"
    )
    models: dict[Text, Model] = optional(
        "The models, by name. Required, unless passed from Python.",
        default={},
    )
    champion: Text | None = optional("The model in use today. It stays unless another option is likely to be better.")
    missing_predictions: Literal["refuse", "drop"] = optional(
        "With `drop`, a row with a missing or infinite prediction is left out for every model.", default="refuse"
    )
    costs: AnyAmounts | None = optional(
        "The money lost in each outcome.", otherwise="1 for each error, unless there are `benefits`"
    )
    benefits: AnyAmounts | None = optional("The money gained in each outcome.")
    currency: Text | None = optional("An ISO code such as `USD`.")
    population: Annotated[float, Field(gt=0)] | None = optional(
        "The number of cases that the decision applies to.", otherwise="Each set's own size"
    )
    budget: Budget | None = optional("A limit on actions. Give `total` with `per_action`, or `actions`, or `share`.")
    require: Require | None = optional("Rates that the decision must meet on new rows.")
    review: Review | None = optional("People who decide the cases that a model is unsure of.")
    threshold: Threshold = optional(
        "The score at which a case is acted on, or the rule that chooses it.",
        default=Default.FROM_VOCABULARY,
        validate_default=True,
    )
    prevalence: Annotated[Fraction, Field(gt=0, lt=1)] | None = optional(
        "The share of positives in deployment, to which down-sampled data is reweighted.",
        otherwise="As in the data",
    )
    decide_by: Text | None = optional(
        "The metric that picks the model: one of your `metrics`, or a built-in one with paired differences.",
        otherwise="Money if there are costs, and otherwise usually `roc_auc`, `error_rate` or `rmse`, by task",
    )
    reference: Reference | None = optional("The least error that is possible, from exactly one source.")
    breakdown: Breakdown = optional("How the error is split into its causes.", default=Breakdown())
    analyses: Annotated[tuple[AnalysisName, ...], OneOrList()] = optional(
        "The sections that run only when asked for.", default=()
    )
    plot_features: Annotated[Texts, Field(max_length=2)] = optional(
        "Numeric features for the axes of the analyses' charts.", default=(), otherwise="The most important"
    )
    metrics: dict[Text, AnyOwnMetric] = optional("Your own metrics, by name. Text is short for `function`.", default={})
    modules: Text | None = optional(
        "The folder of your own Python modules, for metrics, estimators and saved models.",
        otherwise="The spec's folder",
    )
    slices: Annotated[tuple[AnySlicing, ...], OneOrList(), Field(max_length=50)] = optional(
        "The columns by which results are broken out. Text is short for `column`.", default=()
    )
    fairness: Fairness | None = optional("Compares how the decision treats groups of people.")
    tags: AnyTags | None = optional(
        "Categories of rows, of which a row may have many. Text is short for `column`, and a list for `columns`."
    )
    segments: Searched = optional(
        "The columns in which to search for weak segments, or `false` for no search.",
        otherwise="The features and slices, except amounts and weights",
    )
    gates: Annotated[tuple[Gate, ...], OneOrList(), Field(max_length=1000)] = optional(
        "Conditions that a run must meet, each on a row of `metrics.csv`.", default=()
    )
    label_delay: Days | None = optional("How long a label takes to arrive, such as `30d` or `4w`.")
    treated: Text | None = optional(
        "A column that is 1 where an action may have changed or hidden the outcome, and 0 elsewhere."
    )
    accept: Accept | None = optional("Accepts a lasting change as the usual level, for `max_drop` and drift.")
    notify: Notify | None = optional(
        "Sends a message when an incident begins or ends, or a run gives no report. It needs `--site`."
    )
    retention: Days | None = optional(
        "How long the site keeps this audit's runs, such as `400d`.", otherwise="Nothing is deleted"
    )
    scenarios: Annotated[dict[Text, Scenario], Field(max_length=12)] = optional(
        "Other costs, benefits or budgets to decide under, by name.", default={}
    )
    report: Report = optional("The report's wording and look.", default=Report())

    _vocabulary: Vocabulary = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        self._vocabulary = vocabulary_in(context)

    @field_validator("name")
    @classmethod
    def _names_one_folder(cls, value: str) -> str:
        if not names_a_folder(value):
            raise invalid(f'"{value}" cannot name a folder', "use letters, digits, spaces, - and _")
        return value

    @field_validator("currency")
    @classmethod
    def _known_currency(cls, value: str | None) -> str | None:
        if value is None:
            return None
        if not is_currency(value.upper()):
            raise invalid(f'"{value}" is not a currency code', "use an ISO code such as USD, EUR or GBP")
        return value.upper()

    @property
    def vocabulary(self) -> Vocabulary:
        """The names that this spec was checked against."""
        return self._vocabulary

    @property
    def task_keys(self) -> TaskKeys:
        return self.vocabulary.tasks[self.task]

    def takes(self, key: str) -> bool:
        """Says whether a key such as "models.kind" applies to this spec's task."""
        return self.task in self.vocabulary.tasks_taking(key)

    @property
    def money(self) -> dict[str, Amounts]:
        """`costs` and `benefits` by their keys, without one that is not given."""
        sides = {"costs": self.costs, "benefits": self.benefits}
        return {key: amounts for key, amounts in sides.items() if amounts is not None}

    @property
    def has_money(self) -> bool:
        return bool(self.money)

    @property
    def has_budget(self) -> bool:
        """Whether a budget limits the actions. One that only prices them does not."""
        return self.budget is not None and self.budget.has_limit

    @property
    def action_price(self) -> float | None:
        return None if self.budget is None or self.budget.per_action is None else float(self.budget.per_action)

    @property
    def per_day(self) -> bool:
        return self.budget is not None and self.budget.per == "day"

    @property
    def capacity(self) -> Budget | None:
        return self.review.capacity if self.review else None

    @property
    def routes_every_model(self) -> bool:
        """Whether a multiclass audit has review or a requirement, so that each model has thresholds to choose."""
        return self.task_keys.goes_by_confidence and bool(self.review or self.require)

    @property
    def has_routes(self) -> bool:
        """Whether any option's cases are routed one by one: from model to model, or past an abstention."""
        return self.routes_every_model or any(
            each.cascade or each.abstains is not None for each in self.models.values()
        )

    @property
    def constant_baselines(self) -> tuple[str, ...]:
        people = [ALL_REVIEW] if self.review and self.has_routes else []
        return (*self.task_keys.constant_baselines, *people, *self.forecast_baselines)

    @property
    def is_forecast(self) -> bool:
        return bool(self.series or self.horizon or self.cutoff or self.season) and self.takes("series")

    @property
    def forecast_baselines(self) -> tuple[str, ...]:
        if not self.is_forecast:
            return ()
        return (NAIVE, SEASONAL) if (self.season or 1) > 1 else (NAIVE,)

    @property
    def horizon_column(self) -> str | None:
        """The column of horizons, unless the spec gives one number for all."""
        return None if self.horizon is None or self.horizon.isdecimal() else self.horizon

    @property
    def series_slicing(self) -> Slicing | None:
        return Slicing(column=self.series[0], crossed_with=self.series[1:]) if self.series else None

    @property
    def horizon_slicing(self) -> Slicing:
        return Slicing(column=self.horizon_column or "horizon")

    @property
    def forecast_slicings(self) -> list[Slicing]:
        """The slicings that every audit of forecasts has, whatever `slices` says."""
        return list(filter(None, [self.series_slicing, self.horizon_slicing])) if self.is_forecast else []

    @property
    def has_daily_limit(self) -> bool:
        """Whether actions or reviews are limited by the day."""
        return self.per_day or (self.capacity is not None and self.capacity.per == "day")

    @property
    def quantile(self) -> float | None:
        """The quantile that every model predicts, if there is one."""
        quantiles = {model.quantile for model in self.models.values()}
        return quantiles.pop() if len(quantiles) == 1 else None

    @property
    def quantile_sets(self) -> set[tuple[float, ...]]:
        """The distinct sets of quantiles that the models have."""
        return {tuple(sorted(model.quantiles)) for model in self.models.values() if model.quantiles}

    @property
    def attributes(self) -> dict[str, Attribute]:
        """The attributes of the fairness review, each by the key of its slicing."""
        spelling = {slicing.key.casefold(): slicing.key for slicing in self.slices}
        attributes = self.fairness.attributes if self.fairness else {}
        return {spelling.get(column.casefold(), column): each for column, each in attributes.items()}

    def place_of_attribute(self, key: str) -> KeyPath:
        """Gives the path at which an attribute is written, which may be in other letter case than its slicing."""
        written = self.fairness.attributes if self.fairness else {}
        return "fairness", "attributes", next(column for column in written if column.casefold() == key.casefold())

    @property
    def version_slices(self) -> dict[str, str]:
        """For each model that has a `version`: the name by which that column is sliced.

        Where several files or `where`s each have a column of one name, the models' names tell those apart.
        """
        spelling = {slicing.key.casefold(): slicing.key for slicing in self.slices}
        columns = {
            name: (each.version, each.in_table(each.version)) for name, each in self.models.items() if each.version
        }
        found = {}
        for name, (column, _) in columns.items():
            sources = {source.casefold() for other, source in columns.values() if other.casefold() == column.casefold()}
            key = column if len(sources) == 1 else f"{name}.{column}"
            found[name] = spelling.setdefault(key.casefold(), key)
        return found

    def model_versioned_by(self, column: str) -> str | None:
        """Gives the first model whose versions are in this column of a slicing, if there is one."""
        return next((name for name, key in self.version_slices.items() if key.casefold() == column.casefold()), None)

    def in_table(self, column: str) -> str:
        """Gives the name in the dataset's table of a slicing's column. Versions may be joined with the predictions."""
        name = self.model_versioned_by(column)
        return column if name is None else self.models[name].in_table(str(self.models[name].version))

    @property
    def slicings(self) -> list[Slicing]:
        """The slicings in `slices`, the attributes of `fairness`, the versions, and any other column that a gate names.

        The `forecast_slicings` are not among them, unless they are cut into ranges.
        """
        by_key = {slicing.key.casefold(): slicing for slicing in self.slices}
        for column, attribute in self.attributes.items():
            if attribute.is_cut or column.casefold() not in by_key:
                by_key[column.casefold()] = attribute.slicing(column)
        by_key |= {key.casefold(): Slicing(column=key, by="value") for key in self.version_slices.values()}
        listed = [*by_key.values(), *self.forecast_slicings]
        for name in filter(None, (gate.slice for gate in self.gates)):
            # The sign in a column such as age>=65 does not end its name.
            column = re.split(r"(?<![<>!])=", name)[0].strip()
            is_tag = self.tags is not None and column.casefold() == TAG
            if not is_tag and not any(each.named(name) for each in listed):
                # A slice such as "=north" has no column, and is refused as one that the data lacks.
                by_key.setdefault(column.casefold(), Slicing(column=column or "="))
        given = {each.key.casefold() for each in self.forecast_slicings}
        return [each for key, each in by_key.items() if key not in given or each.by or each.bins or each.edges]

    def gates_a_slice_of(self, dataset: str) -> bool:
        return any(gate.slice and gate.dataset == dataset for gate in self.gates)

    def key_of_slicing(self, slicing: Slicing) -> KeyPath:
        """Gives the key of the spec that asks for this slicing."""
        if model := self.model_versioned_by(slicing.key):
            return "models", model, "version"
        return ("fairness" if slicing.key in self.attributes else "slices" if slicing in self.slices else "gates",)

    def under(self, scenario: str) -> "Spec":
        """Gives the spec as one of its scenarios changes it."""
        changed = self.scenarios[scenario]
        changes: dict[str, Any] = {key: getattr(changed, key) for key in changed.model_fields_set}
        for key, amounts in self.money.items():
            if changes.get(key) is not None:
                changes[key] = amounts.updated_by(changes[key])
        if self.budget and self.budget.per_action and changes.get("budget", ...) is None and "costs" not in changes:
            # The limit goes, but an action costs what it did.
            changes["budget"] = Budget(per_action=self.budget.per_action)
        return self.model_copy(update=changes | {"scenarios": {}})

    def changed(self, changes: Mapping[KeyPath, Any]) -> "Spec":
        """Gives the spec with other values at these paths. They are not validated."""
        spec = self
        for path, value in changes.items():
            spec = _with_value(spec, path, value)
        return spec

    def numbers(self) -> dict[KeyPath, float]:
        """Gives every number that an amount of money is made of, by its path."""
        found: dict[KeyPath, float] = {}
        for key, outcome, amount in self.amounts():
            numbered = enumerate(amount.times)
            found |= {(key, outcome, "times", place): each for place, each in numbered if not isinstance(each, str)}
        for place, entry in enumerate(self.costs.matrix if self.costs else ()):
            found["costs", "matrix", place, "cost"] = entry.cost
        if self.review:
            found["review", "cost"] = self.review.cost
        for name, model in self.models.items():
            found |= {("models", name, "price", part): amount for part, amount in model.price or ()}
        return found

    @property
    def ranges(self) -> dict[KeyPath, Ranged]:
        return {path: number for path, number in self.numbers().items() if isinstance(number, Ranged)}

    @property
    def amount_columns(self) -> list[str]:
        return list(dict.fromkeys(column for _, _, amount in self.amounts() for column in amount.columns))

    def amounts(self) -> list[tuple[str, str, Amount]]:
        """Lists every (`costs` or `benefits`, outcome, amount)."""
        return [
            (key, outcome, getattr(amounts, outcome))
            for key, amounts in self.money.items()
            for outcome in self.task_keys.outcomes
        ]


def _with_value(whole: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(whole, Keys):
        return whole.model_copy(update={str(step): _with_value(getattr(whole, str(step)), rest, value)})
    part = _with_value(whole[step], rest, value)
    if isinstance(whole, dict):
        return whole | {step: part}
    return tuple(part if place == step else each for place, each in enumerate(whole))
