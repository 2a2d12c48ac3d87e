"""What every group of keys is built from: its base class, the scalar types, and the error that validators raise."""

import os
import re
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic_core import PydanticCustomError

from reportgen.spec.forms import DAYS, PERCENT, TEXT, OneOrList, Schema, Shorthand

# The schema's keyword for a default that is not one fixed value.
DEFAULT_IN_WORDS = "defaultDescription"


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def optional(meaning: str, *, default: Any = None, otherwise: str | None = None, **options: Any) -> Any:
    """A key that may be left out. `otherwise` says what then holds, where `default` does not show it."""
    extra: Schema | None = {DEFAULT_IN_WORDS: otherwise} if otherwise else None
    return Field(default=default, description=meaning, json_schema_extra=extra, **options)


def required(meaning: str) -> Any:
    return Field(description=meaning)


def invalid(cause: str, fix: str) -> PydanticCustomError:
    return PydanticCustomError("spec", "{cause}", {"cause": cause, "fix": fix})


def as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def as_text(value: Any) -> Any:
    """A spec given as a dict may hold `positive: 1` or a `Path`."""
    return str(value) if isinstance(value, int | float | os.PathLike) else value


def from_percent(value: Any) -> Any:
    if isinstance(value, str) and value.endswith("%") and as_number(value[:-1]) is not None:
        # Shifting the exponent gives the nearest float, which dividing by 100 may not.
        return as_number(value[:-1].strip() + "e-2")
    return value


class Percentage(float):
    """A share that was written with a percent sign, where that changes what it means."""


def _keeping_percent_sign(value: Any, handler: ValidatorFunctionWrapHandler) -> float:
    number: float = handler(value)
    is_percentage = isinstance(value, Percentage) or (isinstance(value, str) and value.endswith("%"))
    return Percentage(number) if is_percentage else number


def _with_percent_sign(value: float) -> float | str:
    return f"{100 * value:.12g}%" if isinstance(value, Percentage) else value


def _from_exponent(value: Any) -> Any:
    """Lets `1e4` count as a whole number."""
    if isinstance(value, str) and "e" in value.lower():
        return as_number(value) or value
    return value


def _from_days_or_weeks(value: Any) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        match = re.fullmatch(r"(?P<count>\d+) ?(?P<unit>d|days?|w|weeks?|)", value.strip().lower())
        if match:
            days_in_unit = 7 if match["unit"].startswith("w") else 1
            return int(match["count"]) * days_in_unit
    raise invalid(f'"{value}" is not a number of days', "write 30d or 4w")


Text = Annotated[str, BeforeValidator(as_text), StringConstraints(min_length=1), WithJsonSchema(TEXT)]
Texts = Annotated[tuple[Text, ...], OneOrList()]
Whole = Annotated[int, BeforeValidator(_from_exponent), Field(ge=0)]
Limit = Annotated[float, Shorthand(from_percent, PERCENT)]
Drop = Annotated[Limit, Field(ge=0), WrapValidator(_keeping_percent_sign), PlainSerializer(_with_percent_sign)]
Fraction = Annotated[Limit, Field(ge=0, le=1)]
Days = Annotated[int, Shorthand(_from_days_or_weeks, DAYS), Field(ge=0, le=36_500)]
