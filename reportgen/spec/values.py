"""The scalar types of a spec, and the error that their validators raise."""

import os
import re
from math import isfinite
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator
from pydantic_core import PydanticCustomError


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def invalid(cause: str, fix: str) -> PydanticCustomError:
    return PydanticCustomError("spec", "{cause}", {"cause": cause, "fix": fix})


def as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _as_text(value: Any) -> Any:
    """A spec given as a dict may hold `positive: 1` or a `Path`."""
    return str(value) if isinstance(value, int | float | os.PathLike) else value


def _as_whole(value: Any) -> Any:
    """Lets `1e4` count as a whole number."""
    return as_number(value) if isinstance(value, str) and "e" in value.lower() and as_number(value) else value


def _as_fraction(value: Any) -> Any:
    if isinstance(value, str) and value.endswith("%") and as_number(value[:-1]) is not None:
        return as_number(value[:-1].strip() + "e-2")
    return value


def _as_threshold(value: Any) -> Any:
    if value in ("auto", "bayes", "tuned"):
        return value
    number = as_number(_as_fraction(value))
    if number is None or not isfinite(number):
        raise invalid(f'"{value}" is not a threshold', "use auto, bayes, tuned or a number")
    return number


def _as_days(value: Any) -> Any:
    if isinstance(value, str) and (match := re.fullmatch(r"(\d+) ?(d|days?|w|weeks?|)", value.strip().lower())):
        return int(match[1]) * (7 if match[2].startswith("w") else 1)
    if not isinstance(value, int):
        raise invalid(f'"{value}" is not a number of days', "write 30d or 4w")
    return value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_predictions(value: Any) -> Any:
    columns = value if isinstance(value, dict) else {"": value}
    if not columns or not all(isinstance(_as_text(each), str) and each != "" for each in columns.values()):
        raise invalid("no column is named", "name a column, or one for each class: {low: p_low, high: p_high}")
    return {str(label): str(column) for label, column in value.items()} if isinstance(value, dict) else str(value)


Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Whole = Annotated[int, BeforeValidator(_as_whole), Field(ge=0)]
Fraction = Annotated[float, BeforeValidator(_as_fraction), Field(ge=0, le=1)]
Limit = Annotated[float, BeforeValidator(_as_fraction)]
Days = Annotated[int, BeforeValidator(_as_days), Field(ge=0, le=36_500)]
Threshold = Annotated[Literal["auto", "bayes", "tuned"] | float, PlainValidator(_as_threshold)]
Predictions = Annotated[str | dict[str, str], PlainValidator(_as_predictions)]
