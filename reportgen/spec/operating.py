"""The keys that bind a binary decision: what it must meet, and a person who can review a case."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from reportgen.spec.money import Budget
from reportgen.spec.values import Fraction, Keys, invalid, optional, required

Floor = Annotated[Fraction, Field(gt=0)]


class Require(Keys):
    """In the order in which they are kept when not all of them can be."""

    false_positive_rate: Annotated[Fraction, Field(lt=1)] | None = optional(
        "The largest share of the negatives that may be acted on."
    )
    specificity: Floor | None = optional("The least share of the negatives that must be left alone.")
    precision: Floor | None = optional("The least share of those acted on that must be positive.")
    recall: Floor | None = optional("The least share of the positives that must be acted on.")

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.limits:
            raise invalid("nothing is required", "write {recall: 90%}, or remove the key")
        return self

    @property
    def limits(self) -> dict[str, float]:
        return {metric: limit for metric, limit in self if limit is not None}


class Review(Keys):
    cost: Annotated[float, Field(ge=0, lt=1e18)] = required("The price of reviewing one case.")
    error_rate: Annotated[Fraction, Field(lt=0.5)] = optional(
        "The share of the reviewed cases, of either class, that the reviewer gets wrong.", default=0.0
    )
    capacity: Budget | None = optional(
        "The most cases that can be reviewed, written as `budget` is.", otherwise="No limit"
    )
