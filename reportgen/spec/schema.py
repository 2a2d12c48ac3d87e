"""The keys of a spec. Rules that span several top-level keys are in `rules.py`."""

import re
from codecs import lookup
from decimal import Decimal
from math import isclose
from typing import Annotated, Any, Literal, Self

from babel.numbers import is_currency
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from reportgen.spec.values import Fraction, Text, Texts, Threshold, Whole, as_number, invalid

TRAINING_ROLES = ("train", "train_dev")
ROLES = (*TRAINING_ROLES, "dev", "test")
OUTCOMES = ("tp", "fp", "fn", "tn")
RESERVED_MODELS = (
    "all_negative",
    "all_positive",
    "logistic_baseline",
    "majority_baseline",
    "mean_baseline",
    "linear_baseline",
)

Kind = Literal["probability", "logit", "raw", "label"]
DecidingMetric = Literal[
    "gain",
    "gain_per_case",
    "profit",
    "average_cost",
    "gain_within_budget",
    "gain_per_case_within_budget",
    "profit_within_budget",
    "precision_within_budget",
    "recall_within_budget",
    "profit_at_budget",
    "accuracy",
    "error_rate",
    "precision",
    "recall",
    "specificity",
    "f1",
    "mcc",
    "roc_auc",
    "average_precision",
    "brier",
    "log_loss",
]


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ShareSplit(Keys):
    shares: dict[Text, Fraction]

    @model_validator(mode="after")
    def _sums_to_one(self) -> Self:
        total = sum(self.shares.values())
        if not isclose(total, 1, abs_tol=1e-6) or 0 in self.shares.values():
            raise invalid(f"the shares sum to {total:g}", "give each set a share above 0, summing to 1")
        return self


class ColumnSplit(Keys):
    column: Text
    values: dict[Text, Texts]


class Dataset(Keys):
    path: Text | None = None
    split: Annotated[ShareSplit | ColumnSplit | None, Field(default=None)]
    encoding: Text | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    date_format: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"path": value}

    @field_validator("split", mode="plain")
    @classmethod
    def _by_share_or_column(cls, value: Any) -> ShareSplit | ColumnSplit:
        if not isinstance(value, dict) or not value:
            raise invalid("not a split", "write {train: 0.6, dev: 0.2, test: 0.2} or {column: fold}")
        if "folds" in value:
            raise invalid("cross-validation folds are not supported", "give each set's share, or a column")
        if "column" not in value:
            return ShareSplit(shares=value)
        return ColumnSplit(column=value["column"], values={k: v for k, v in value.items() if k != "column"})

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            return value and lookup(value).name
        except LookupError:
            raise invalid(f'unknown encoding "{value}"', "use a name such as utf-8 or cp1252") from None


class Model(Keys):
    predictions: Text | None = None
    kind: Kind | None = None
    direction: Literal["higher", "lower"] = "higher"
    estimator: Text | None = None
    params: dict[str, Any] = {}
    threshold: Threshold | None = None
    rank_by: Literal["score", "expected_gain"] = "score"


class Amount(Keys):
    """`times` alone is a fixed amount; with `column`, it multiplies each row's value."""

    column: Text | None = None
    times: float = 1.0


def _as_amount(value: Any) -> Any:
    if isinstance(value, dict):
        if "column" not in value and set(value) <= {"times"}:
            raise invalid("no column is named", "write a number, a column, or {column: amount, times: 0.3}")
        return value
    return {"column": value} if as_number(value) is None and value is not None else {"times": value}


AnyAmount = Annotated[Amount, BeforeValidator(_as_amount)]


class Amounts(Keys):
    tp: AnyAmount = Amount(times=0)
    fp: AnyAmount = Amount(times=0)
    fn: AnyAmount = Amount(times=0)
    tn: AnyAmount = Amount(times=0)


class Budget(Keys):
    total: Annotated[Decimal, Field(ge=0, lt=1e18)] | None = None
    per_action: Annotated[Decimal, Field(gt=0)] | None = None
    actions: Whole | None = None
    share: Fraction | None = None
    per: Literal["day"] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = {key for key, value in self if value is not None} - {"per"}
        if given not in ({"total", "per_action"}, {"actions"}, {"share"}):
            raise invalid(
                f"{' with '.join(sorted(given)) or 'nothing'} does not set a limit",
                "write {total: 40000, per_action: 5}, {actions: 8000} or {share: 0.08}",
            )
        return self

    @property
    def allowed_actions(self) -> int | None:
        if self.total is None or self.per_action is None:
            return self.actions
        # Decimal, because in binary 0.3 / 0.1 is just under 3.
        return int(self.total / self.per_action)


class Features(Keys):
    include: Texts | None = None
    exclude: Texts = ()
    categorical: Texts = ()

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"include": value}


class Reference(Keys):
    human_error: Fraction


class Breakdown(Keys):
    loss: Literal["error", "balanced_error", "cost"] = "error"


class Wording(Keys):
    cases: Text = "cases"
    action: Text = "act on"
    notes: Texts = ()


class Spec(Keys):
    name: Text = "audit"
    title: Text | None = None
    task: Literal["binary"] = "binary"
    target: Text
    positive: Text | None = None
    id: Text | None = None
    weight: Text | None = None
    group: Text | None = None
    time: Text | None = None
    features: Features | None = None
    seed: Annotated[Whole, Field(lt=2**32)] = 0
    datasets: dict[Text, Dataset] = {}
    headline: Text | None = None
    models: dict[Text, Model] = {}
    champion: Text | None = None
    missing_predictions: Literal["refuse", "drop"] = "refuse"
    costs: Amounts | None = None
    benefits: Amounts | None = None
    currency: Text | None = None
    population: Annotated[float, Field(gt=0)] | None = None
    budget: Budget | None = None
    threshold: Threshold = "auto"
    decide_by: DecidingMetric | None = None
    reference: Reference | None = None
    breakdown: Breakdown = Breakdown()
    report: Wording = Wording()

    @field_validator("name")
    @classmethod
    def _names_one_folder(cls, value: str) -> str:
        if re.search(r'[/\\:*?"<>|\x00-\x1f]', value) or not value.strip(". ") or len(value.encode()) > 200:
            raise invalid(f'"{value}" cannot name a folder', "use letters, digits, spaces, - and _")
        return value

    @field_validator("currency")
    @classmethod
    def _known_currency(cls, value: str | None) -> str | None:
        if value is not None and not is_currency(value.upper()):
            raise invalid(f'"{value}" is not a currency code', "use an ISO code such as USD, EUR or GBP")
        return value and value.upper()

    @property
    def has_money(self) -> bool:
        return self.costs is not None or self.benefits is not None

    @property
    def per_day(self) -> bool:
        return self.budget is not None and self.budget.per == "day"

    def amounts(self) -> list[tuple[str, str, Amount]]:
        """Every (`costs` or `benefits`, outcome, amount)."""
        sides = {"costs": self.costs, "benefits": self.benefits}
        return [(key, outcome, amount) for key, side in sides.items() if side for outcome, amount in side]
