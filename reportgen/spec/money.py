"""The keys that put a price on outcomes and a limit on actions, and those that bind a decision."""

from collections.abc import Callable
from decimal import Decimal
from math import isfinite, prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema, WrapValidator, model_validator

from reportgen.spec.values import (
    NUMBER,
    Fraction,
    Keys,
    Limit,
    Text,
    Whole,
    as_number,
    from_percent,
    invalid,
    optional,
    required,
)

RANGE = "{between: [60, 200], likely: 120}"
# The sign with which each amount adds to what a mistake loses against the right decision.
OF_A_MISS = {("costs", "fn"): 1, ("benefits", "tp"): 1, ("costs", "tp"): -1, ("benefits", "fn"): -1}
OF_A_FALSE_ALARM = {("costs", "fp"): 1, ("benefits", "tn"): 1, ("costs", "tn"): -1, ("benefits", "fp"): -1}


class Between(Keys):
    """A range, which may stand for any fixed amount."""

    between: tuple[Limit, ...] = required("The lowest and the highest that the amount may be.")
    likely: Limit | None = optional("The value that the report's figures are for.", otherwise="The middle")

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if len(self.between) != 2 or self.between[0] >= self.between[1]:
            raise invalid("a range has a low end and then a higher one", f"write {RANGE}, with no thousands separators")
        if self.likely is not None and not self.between[0] <= self.likely <= self.between[1]:
            raise invalid("`likely` is outside the range", "widen `between`, or remove `likely`")
        return self


class Ranged(float):
    """An amount that is known only to lie between two ends. As a number, it is its likely value."""

    ends: tuple[float, float]


def _as_ranged(value: Any, as_float: Callable[[Any], float]) -> float:
    if not isinstance(value, dict):
        return as_float(value)
    if unknown := [key for key in value if key not in Between.model_fields]:
        fix = f"write {RANGE}, or for a column, {{column: amount, times: {{between: [0.3, 0.9]}}}}"
        raise invalid(f'unknown key "{unknown[0]}" in a range', fix)
    if not isinstance(value.get("between"), list | tuple):
        raise invalid("a range needs a list of its two ends in `between`", f"write {RANGE}")
    written = Between.model_validate(value)
    low, high = map(as_float, written.between)
    # Rounded, so that the middle of 0.1 and 0.2 is 0.15.
    amount = Ranged(f"{(low + high) / 2:.15g}" if written.likely is None else written.likely)
    amount.ends = low, high
    return amount


_Price = Annotated[float, Field(ge=0, lt=1e18)]
Money = Annotated[_Price, WrapValidator(_as_ranged, json_schema_input_type=_Price | Between)]
SignedMoney = Annotated[float, WrapValidator(_as_ranged, json_schema_input_type=float | Between)]


def _as_factors(value: Any) -> tuple[float | str, ...]:
    if value is None:
        raise invalid("the value is empty", "write a number, or remove the key")
    written = value if isinstance(value, list | tuple) else [value]
    factors = [_as_ranged(each, float) if isinstance(each, dict) else from_percent(each) for each in written]
    if sum(isinstance(each, Ranged) for each in factors) > 1:
        raise invalid("an amount has more than one range", "multiply them into one")
    if not factors or not all(isinstance(each, str | int | float) and each != "" for each in factors):
        raise invalid("not a number or a column", "write 0.3, a column, or several such as [rate, 0.01]")
    numbers = [each if isinstance(each, Ranged) else as_number(each) for each in factors]
    if not all(number is None or isfinite(number) for number in numbers):
        raise invalid("not a finite number", "write a number such as 0.3")
    return tuple(each if number is None else number for each, number in zip(factors, numbers, strict=True))


Factors = Annotated[
    tuple[float | str, ...], PlainValidator(_as_factors, json_schema_input_type=Text | Between | list[Text | Between])
]


class Amount(Keys):
    """A number in `times` alone is a fixed amount; with `column`, it multiplies each row's value."""

    column: Text | None = optional("The column that holds each row's amount.")
    times: Factors = optional(
        "What the column is multiplied by: a number, another column, or several of them.", default=(1.0,), otherwise="1"
    )

    @property
    def columns(self) -> list[str]:
        """The columns whose product, times `factor`, is each row's amount."""
        return [each for each in (self.column, *self.times) if isinstance(each, str)]

    @property
    def factor(self) -> float:
        return prod(each for each in self.times if not isinstance(each, str))


def _from_number_or_column(value: Any) -> Any:
    fix = "write one number, a range such as {between: [60, 200]}, a column, or {column: amount, times: 0.3}"
    if isinstance(value, list | tuple):
        raise invalid("an amount cannot be a list", fix)
    if isinstance(value, dict):
        if set(value) & set(Between.model_fields):
            return {"times": value}
        has_only_numbers = all(key == "times" or as_number(each) is not None for key, each in value.items())
        if has_only_numbers and "column" not in value:
            raise invalid("no column is named", fix)
        return value
    if value is None or as_number(value) is not None:
        return {"times": value}
    return {"column": value}


AnyAmount = Annotated[
    Amount, BeforeValidator(_from_number_or_column, json_schema_input_type=Amount | Between | float | Text)
]


def _amount(meaning: str) -> Any:
    return optional(f"{meaning} Text names a column.", default=Amount(times=(0,)), otherwise="0")


class ClassCost(Keys):
    """Without `actual` or `predicted`, it covers every mistake that fits the rest."""

    actual: Text | None = optional("The true class.", otherwise="Every class")
    predicted: Text | None = optional("The predicted class.", otherwise="Every class")
    cost: SignedMoney = required("The money lost on each such mistake.")


class Amounts(Keys):
    tp: AnyAmount = _amount("A positive case that is acted on.")
    fp: AnyAmount = _amount("A negative case that is acted on.")
    fn: AnyAmount = _amount("A positive case that is left alone.")
    tn: AnyAmount = _amount("A negative case that is left alone.")
    over: AnyAmount = _amount("For each unit by which a prediction is too high. It cannot be negative.")
    under: AnyAmount = _amount("For each unit by which a prediction is too low. It cannot be negative.")
    matrix: tuple[ClassCost, ...] = optional(
        "The costs of mistakes between classes, usually listed directly under `costs`. A mistake that no "
        "entry covers costs 0, with a warning.",
        default=(),
    )

    def updated_by(self, changes: "Amounts") -> "Amounts":
        """Gives these amounts, except where `changes` gives another."""
        given = {outcome: getattr(changes, outcome) for outcome in changes.model_fields_set}
        if changes.matrix:
            repriced = {(entry.actual, entry.predicted) for entry in changes.matrix}
            kept = [entry for entry in self.matrix if (entry.actual, entry.predicted) not in repriced]
            given["matrix"] = (*changes.matrix, *kept)
        return self.model_copy(update=given)


def _from_list_of_mistakes(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    if not value or not all(isinstance(entry, dict) for entry in value):
        raise invalid("a list is not allowed here", "name each outcome, as in {fp: 1, fn: 5}")
    return {"matrix": value}


AnyAmounts = Annotated[
    Amounts, BeforeValidator(_from_list_of_mistakes, json_schema_input_type=Amounts | list[ClassCost])
]


class Budget(Keys):
    total: Annotated[Decimal, Field(ge=0, lt=1e18), WithJsonSchema(NUMBER | {"minimum": 0})] | None = optional(
        "The money that may be spent."
    )
    per_action: Annotated[Decimal, Field(gt=0), WithJsonSchema(NUMBER | {"exclusiveMinimum": 0})] | None = optional(
        "The price of one action, which must be in `costs` too. Given alone, it asks the report what to spend."
    )
    actions: Whole | None = optional("The most cases that may be acted on.")
    share: Fraction | None = optional("The largest share of cases that may be acted on.")
    per: Literal["day"] | None = optional("Makes the limit a daily one. It needs `time`.")

    @model_validator(mode="after")
    def _sets_one_limit(self) -> Self:
        given = {key for key, value in self if value is not None} - {"per"}
        asks_what_to_spend = given == {"per_action"} and self.per is None
        if given not in ({"total", "per_action"}, {"actions"}, {"share"}) and not asks_what_to_spend:
            named = " with ".join(sorted(given)) or "nothing"
            fix = "write {total: 40000, per_action: 5}, {actions: 8000} or {share: 0.08}"
            raise invalid(f"{named} does not set a limit", fix)
        return self

    @property
    def has_limit(self) -> bool:
        return any(each is not None for each in (self.total, self.actions, self.share))

    @property
    def allowed_actions(self) -> int | None:
        if self.total is None or self.per_action is None:
            return self.actions
        # Decimal, because in binary 0.3 / 0.1 is just under 3.
        return int(self.total / self.per_action)


class Scenario(Keys):
    """Outcomes that it does not price keep their amounts. An empty `budget` removes the budget."""

    costs: AnyAmounts | None = optional("Replaces the costs that it names.", otherwise="The audit's")
    benefits: AnyAmounts | None = optional("Replaces the benefits that it names.", otherwise="The audit's")
    budget: Budget | None = optional("Replaces the whole budget. `null` removes it.", otherwise="The audit's")


AUTOMATIC_ACCURACY = "automatic_accuracy"
Floor = Annotated[Fraction, Field(gt=0)]


class Require(Keys):
    """In the order in which they are kept when not all of them can be."""

    false_positive_rate: Annotated[Fraction, Field(lt=1)] | None = optional(
        "The largest share of the negatives that may be acted on."
    )
    specificity: Floor | None = optional("The least share of the negatives that must be left alone.")
    precision: Floor | None = optional("The least share of those acted on that must be positive.")
    recall: Floor | None = optional("The least share of the positives that must be acted on.")
    accuracy: Floor | None = optional("The least accuracy on the cases that no person decides.")

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.limits:
            raise invalid("nothing is required", "write {recall: 90%}, or remove the key")
        return self

    @property
    def limits(self) -> dict[str, float]:
        """The limits by the names of their metrics."""
        return {AUTOMATIC_ACCURACY if key == "accuracy" else key: limit for key, limit in self if limit is not None}


class Price(Keys):
    per_case: Money = optional("What the model charges for each case that it scores.", default=0.0)
    fixed: Money = optional(
        "A fixed price, such as a licence, for the cases that the report's totals cover.", default=0.0
    )

    def for_all(self, cases: float) -> float:
        return self.per_case * cases + self.fixed


class Review(Keys):
    cost: Money = required("The price of reviewing one case.")
    error_rate: Annotated[Fraction, Field(lt=0.5)] = optional(
        "The share of reviewed cases that the reviewer gets wrong.", default=0.0
    )
    capacity: Budget | None = optional(
        "The most cases that can be reviewed, written as `budget` is.", otherwise="No limit"
    )

    @model_validator(mode="after")
    def _capacity_is_a_limit(self) -> Self:
        if self.capacity is not None and not self.capacity.has_limit:
            raise invalid("`capacity` does not set a limit", "write {actions: 40} or {share: 0.05}")
        return self
