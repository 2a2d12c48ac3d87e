"""The keys of a nightly audit: gates, slices and metrics of the user's own."""

import datetime
from itertools import pairwise
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reportgen.spec.values import Keys, Limit, Text, Whole, as_list, invalid

CONDITIONS: Final = ("min", "max", "beats", "max_drop")


class Gate(Keys):
    metric: Text
    model: Text | None = None
    versus: Text | None = None
    dataset: Text | None = None
    slice: Text | None = None
    of_class: Annotated[Text | None, Field(alias="class")] = None
    variant: Text | None = None
    min: Limit | None = None
    max: Limit | None = None
    beats: Text | None = None
    max_drop: Annotated[Limit, Field(ge=0)] | None = None
    against: datetime.date | None = None
    level: Literal["fail", "warn"] = "fail"

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if all(getattr(self, each) is None for each in CONDITIONS):
            raise invalid("the gate has no condition", "add min, max, beats or max_drop")
        if self.against and self.max_drop is None:
            raise invalid("`against` is the date that `max_drop` compares with", "add `max_drop`, or remove it")
        if self.beats and self.versus:
            raise invalid("`beats` already names the other model", "remove `versus`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise invalid("`min` is above `max`, so the gate cannot pass", "swap them")
        return self


class Slicing(Keys):
    column: Text
    by: Literal["value", "quantile", "day", "week", "month", "quarter", "year"] | None = None
    bins: Annotated[Whole, Field(ge=2, le=100)] | None = None
    edges: Annotated[tuple[float, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_column(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Slicing) else {"column": value}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.edges and (self.by or self.bins)) or (self.bins and self.by not in (None, "quantile")):
            raise invalid("a column is sliced in one way", "give one of by, bins or edges")
        if any(low >= high for low, high in pairwise(self.edges)):
            raise invalid("the edges do not rise", "list them from the lowest up")
        return self


class OwnMetric(Keys):
    function: Text
    better: Literal["higher", "lower"] = "higher"
    input: Literal["scores", "decisions"] = "scores"
    label: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_function(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"function": value}
