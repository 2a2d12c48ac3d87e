"""The keys of a nightly audit: gates, accepted changes, notifications, slices and metrics of the user's own."""

import datetime
import re
from itertools import pairwise
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, model_validator

from reportgen.spec.datasets import VariableName
from reportgen.spec.values import (
    TEXT,
    TEXTS,
    Drop,
    Keys,
    Limit,
    OneOrList,
    Shorthand,
    Text,
    Texts,
    Whole,
    invalid,
    optional,
    required,
    short_for,
)

CONDITIONS: Final = ("min", "max", "beats", "max_drop")
CROSS = " & "


class Gate(Keys):
    metric: Text = required("The metric's name.")
    model: Text | None = optional(
        "The model that is judged. A metric of the set, such as `rows`, takes none.", otherwise="Each of yours"
    )
    versus: Text | None = optional(
        "The row's `versus` in `metrics.csv`. Without `versus`, `class` or `variant`, every comparison of a "
        "drift or a gap is gated."
    )
    dataset: Text | None = optional("The set that is judged.", otherwise="The headline set")
    slice: Text | None = optional("One slice, such as `region=north`, or `region` for each of its slices.")
    of_class: Text | None = optional("The row's `class` in `metrics.csv`.", alias="class")
    variant: Text | None = optional("The row's `variant` in `metrics.csv`.")
    min: Limit | None = optional("The lowest value that passes.")
    max: Limit | None = optional("The highest value that passes.")
    beats: Text | None = optional(
        "A model or baseline to beat. The whole 95% interval of the difference must be on the better side."
    )
    max_drop: Drop | None = optional(
        "The largest worsening allowed, in the metric's own unit. It needs a history, from `--site` or a range of "
        "dates. For money, counts and errors, a percentage is a share of the usual level."
    )
    against: datetime.date | None = optional(
        "The date of the run that `max_drop` compares with.", otherwise="The usual nights"
    )
    level: Literal["fail", "warn"] = optional("`warn` leaves the exit status at 0.", default="fail")

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if all(getattr(self, condition) is None for condition in CONDITIONS):
            raise invalid("the gate has no condition", "add min, max, beats or max_drop")
        if self.against and self.max_drop is None:
            raise invalid("`against` is the date that `max_drop` compares with", "add `max_drop`, or remove it")
        if self.beats and self.versus:
            raise invalid("`beats` already names the other model", "remove `versus`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise invalid("`min` is above `max`, so the gate cannot pass", "swap them")
        return self


class Accept(Keys):
    since: datetime.date = required("The first night of the new level.")
    reason: Text = required("Why the level changed. The site shows it.")


class Notify(Keys):
    url_env: VariableName = required("The environment variable that holds one or more Apprise addresses.")
    site_url: Annotated[Text, Field(pattern=r"^https?://\S+$")] | None = optional(
        "The address at which the site is served, for a link in the message."
    )


class Slicing(Keys):
    column: Text = required("The column to slice by.")
    crossed_with: Texts = optional(
        "Further columns that split every slice again. A list of columns is short for this. To cut one of "
        "them another way, list it by itself too.",
        default=(),
    )
    by: Literal["value", "quantile", "day", "week", "month", "quarter", "year"] | None = optional(
        "How the column is cut.",
        otherwise="By value for text, codes with leading zeros and up to 12 distinct numbers; quartiles for other "
        "numbers; a suitable period for dates",
    )
    bins: Annotated[Whole, Field(ge=2, le=100)] | None = optional("Cuts numbers into this many quantiles.")
    edges: Annotated[tuple[float, ...], OneOrList()] = optional(
        "Cuts numbers at these values, from the lowest up.", default=()
    )

    @model_validator(mode="after")
    def _is_cut_one_way(self) -> Self:
        edges_clash = self.edges and (self.by or self.bins)
        bins_clash = self.bins and self.by not in (None, "quantile")
        if edges_clash or bins_clash:
            raise invalid("a column is sliced in one way", "give one of by, bins or edges")
        if any(low >= high for low, high in pairwise(self.edges)):
            raise invalid("the edges do not rise", "list them from the lowest up")
        if len({name.casefold() for name in self.columns}) < len(self.columns):
            raise invalid("a column cannot be crossed with itself", "name each column once")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.crossed_with)

    @property
    def key(self) -> str:
        return CROSS.join(self.columns)

    def named(self, text: str) -> str | None:
        """Respells `text` as this slicing does, if it is its key or the name of one of its slices. Else gives None."""
        # A column's own name may hold = or &, so the text is matched against the names and not split.
        pattern = r"\s*&\s*".join(rf"{re.escape(name)}\s*(?:=\s*(.*?))?" for name in self.columns)
        match = re.fullmatch(pattern, text.strip(), re.IGNORECASE)
        if match is None:
            return None
        values = zip(self.columns, match.groups(), strict=True)
        return CROSS.join(name if value is None else f"{name}={value}" for name, value in values)


def _as_slicing(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if not isinstance(value, list | tuple):
        return {"column": value}
    if not value or any(isinstance(each, dict | list | tuple) for each in value):
        raise invalid(
            "columns are crossed by name", "write [region, plan]; to cut one another way, list it by itself too"
        )
    return {"column": value[0], "crossed_with": value[1:]}


class OwnMetric(Keys):
    function: Text = required(
        "A function of `(truth, predicted)`. It also gets `sample_weight` if the spec has `weight`, "
        "`prevalence` or `treated`."
    )
    better: Literal["higher", "lower"] = optional("Which direction is better.", default="higher")
    input: Literal["scores", "decisions"] = optional(
        "What the function gets. `scores` are probabilities of the positive class, or else scores with the "
        "positives high. `decisions` are 0 or 1 at the threshold, ignoring any budget. A multiclass task "
        "passes labels, or probabilities in the labels' sorted order.",
        default="scores",
    )
    label: Text | None = optional("Its name in the report.")


AnySlicing = Annotated[Slicing, Shorthand(_as_slicing, TEXTS)]
AnyOwnMetric = Annotated[OwnMetric, short_for("function", TEXT)]
