"""The keys of a dataset."""

from codecs import lookup
from math import isclose
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from reportgen.spec.values import Fraction, Keys, Text, Texts, Whole, invalid

MOST_FOLDS = 20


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


class FoldSplit(Keys):
    folds: Annotated[Whole, Field(ge=2, le=MOST_FOLDS)]


class Dataset(Keys):
    path: Text | None = None
    split: Annotated[FoldSplit | ShareSplit | ColumnSplit | None, Field(default=None)]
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
    def _kind_of_split(cls, value: Any) -> FoldSplit | ShareSplit | ColumnSplit:
        if not isinstance(value, dict) or not value:
            raise invalid("not a split", "write {train: 0.6, dev: 0.2, test: 0.2}, {column: set} or {folds: 5}")
        if "folds" in value:
            return FoldSplit.model_validate(value)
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
