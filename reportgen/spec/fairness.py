"""The keys of a fairness review."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reportgen.spec.forms import TEXT, OneOrList, short_for
from reportgen.spec.monitoring import Slicing
from reportgen.spec.values import Keys, Text, Whole, optional, required


class Attribute(Keys):
    reference: Text = required(
        "The group that the others are compared with: a value such as `male`, or a range such as `25 and over`."
    )
    by: Literal["value", "quantile", "day", "week", "month", "quarter", "year"] | None = optional(
        "How the column is cut.", otherwise="As in `slices`"
    )
    bins: Annotated[Whole, Field(ge=2, le=100)] | None = optional("Cuts numbers into this many quantiles.")
    edges: Annotated[tuple[float, ...], OneOrList()] = optional(
        "Cuts numbers at these values, from the lowest up.", default=()
    )

    @model_validator(mode="after")
    def _is_cut_as_a_slice_can_be(self) -> Self:
        self.slicing("any")
        return self

    @property
    def is_cut(self) -> bool:
        return bool(self.by or self.bins or self.edges)

    def slicing(self, column: str) -> Slicing:
        return Slicing(column=column, by=self.by, bins=self.bins, edges=self.edges)


class Fairness(Keys):
    attributes: Annotated[
        dict[Text, Annotated[Attribute, short_for("reference", TEXT)]], Field(min_length=1, max_length=50)
    ] = required("The columns whose groups are compared. Each is a slice too. Text is short for `reference`.")
    favourable: Literal["act", "leave"] = required(
        "What a person would want: `act`, as for an offer, or `leave`, where acting is to decline or to investigate."
    )
