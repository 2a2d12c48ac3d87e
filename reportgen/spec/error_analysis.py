"""The keys of error analysis: tags, the columns to search, and examples."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from reportgen.spec.forms import TEXTS, Shorthand
from reportgen.spec.values import Keys, Text, Texts, Whole, as_text, invalid, optional

TAG = "tag"


class Tags(Keys):
    column: Text | None = optional("A column that lists each row's tags.")
    separator: Annotated[str, Field(min_length=1)] = optional("What stands between two tags in it.", default=";")
    columns: Texts = optional("In its place, a column of 0 and 1 for each tag.", default=())

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.column is None) == (not self.columns):
            raise invalid("tags come from one column, or from a column each", "write {column: tags}, or [blurry, dark]")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """Of its columns."""
        return (self.column,) if self.column else self.columns


def _as_tags(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    return {"columns" if isinstance(value, list | tuple) else "column": value}


def _as_searched(value: Any) -> tuple[str, ...] | None:
    """None stands for the default columns."""
    switch = str(value).lower()
    if value is None or switch in ("true", "false"):
        return () if switch == "false" else None
    names = [as_text(each) for each in (value if isinstance(value, list | tuple) else [value])]
    if not all(isinstance(name, str) and name for name in names):
        raise invalid("not a list of columns", "write [age, region], or false")
    return tuple(names)


AnyTags = Annotated[Tags, Shorthand(_as_tags, TEXTS)]
Searched = Annotated[tuple[str, ...] | None, PlainValidator(_as_searched), WithJsonSchema(TEXTS)]


class Examples(Keys):
    rows: Annotated[Whole, Field(ge=1, le=200)] = optional("How many rows each of the two lists has.", default=10)
    columns: Annotated[Texts, Field(max_length=8)] = optional("The columns of your data to show.", default=())
