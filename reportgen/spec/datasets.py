"""The keys of a dataset."""

from codecs import lookup
from math import isclose
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema

from reportgen.spec.document import MAX_DATASETS
from reportgen.spec.values import (
    NUMBER_AS_TEXT,
    PERCENT,
    TEXT,
    TEXTS,
    Days,
    Fraction,
    Keys,
    Schema,
    Text,
    Texts,
    Whole,
    any_of,
    invalid,
    mapping_of,
    optional,
    short_for,
)

MAX_FOLDS = 20


class ShareSplit(Keys):
    shares: Annotated[dict[Text, Fraction], Field(max_length=MAX_DATASETS)]

    @model_validator(mode="after")
    def _sums_to_one(self) -> Self:
        total = sum(self.shares.values())
        if not isclose(total, 1, abs_tol=1e-6) or 0 in self.shares.values():
            raise invalid(f"the shares sum to {total:g}", "give each set a share above 0, summing to 1")
        return self


class ColumnSplit(Keys):
    column: Text
    values: Annotated[dict[Text, Texts], Field(max_length=MAX_DATASETS)]


class FoldSplit(Keys):
    folds: Annotated[Whole, Field(ge=2, le=MAX_FOLDS)]


Split = FoldSplit | ShareSplit | ColumnSplit


def _as_split(value: Any) -> Split:
    if not isinstance(value, dict) or not value:
        raise invalid("not a split", "write {train: 0.6, dev: 0.2, test: 0.2}, {column: set} or {folds: 5}")
    if "folds" in value:
        return FoldSplit.model_validate(value)
    if "column" in value:
        values_by_set = {name: values for name, values in value.items() if name != "column"}
        return ColumnSplit(column=value["column"], values=values_by_set)
    return ShareSplit(shares=value)


# The names of sets are keys in a split as it is written, so its forms are not those of the classes above.
_BY_FOLDS: Schema = {
    "type": "object",
    "properties": {
        "folds": any_of({"type": "integer", "minimum": 2, "maximum": MAX_FOLDS}, NUMBER_AS_TEXT)
        | {"description": "The number of folds for cross-validation."}
    },
    "required": ["folds"],
    "additionalProperties": False,
}
_BY_COLUMN: Schema = {
    "type": "object",
    "properties": {
        "column": TEXT
        | {
            "description": "The column that names each row's set. Values other than `train`, `train_dev`, `dev` "
            "and `test` need a key beside this one, such as `dev: [val, valid]`."
        }
    },
    "required": ["column"],
    "additionalProperties": TEXTS,
}
_BY_SHARES = mapping_of(any_of({"type": "number", "exclusiveMinimum": 0, "maximum": 1}, NUMBER_AS_TEXT, PERCENT))
AnySplit = Annotated[Split | None, PlainValidator(_as_split), WithJsonSchema(any_of(_BY_FOLDS, _BY_COLUMN, _BY_SHARES))]


def _known_encoding(value: str) -> str:
    try:
        return lookup(value).name
    except (LookupError, ValueError):
        raise invalid(f'unknown encoding "{value}"', "use a name such as utf-8 or cp1252") from None


def _one_character(value: str) -> str:
    if value in ("tab", "\\t"):
        return "\t"
    if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
        raise invalid(f'"{value}" cannot separate cells', 'give one character, such as ";", or tab')
    return value


def _variable_name(value: str) -> str:
    # The value is not shown: it may be the address itself, with its password.
    if not (value.isidentifier() and value.isascii()):
        raise invalid("not the name of an environment variable", "put the address in one, and write its name here")
    return value


def _known_zone(value: str) -> str:
    if value not in available_timezones():
        raise invalid(f'"{value}" is not a time zone', "use a name such as Europe/Rome or UTC")
    return value


Zone = Annotated[Text, AfterValidator(_known_zone)]
VariableName = Annotated[Text, AfterValidator(_variable_name)]
Encoding = Annotated[Text, AfterValidator(_known_encoding)]
Separator = Annotated[str, AfterValidator(_one_character)]
DecimalMark = Literal[".", ","]
Totals = Literal["drop", "keep"]
Where = Annotated[dict[Text, Annotated[Texts, Field(min_length=1)]], Field(min_length=1)]


class DatasetSpec(Keys):
    path: Text | None = optional("A file, a folder, a pattern or an address in an object store. It may hold `{date}`.")
    sql: Text | None = optional("In place of `path`, one statement that only reads. It may hold `{date}`.")
    url_env: VariableName | None = optional(
        "With `sql`, the environment variable that holds the database's SQLAlchemy address."
    )
    window: Annotated[Days, Field(ge=1, le=366)] | None = optional(
        "Keeps this many days, such as `7d`, ending at the report's date minus `label_delay`. It needs "
        "`time`, or `{date}` in `path`."
    )
    where: Where | None = optional("Keeps the rows whose cells have these values, such as `{result: [0, 1]}`.")
    split: AnySplit = optional(
        "Divides the table into sets: by shares, such as `{train: 0.8, test: 0.2}`, by `folds` or by `column`."
    )
    sheet: Text | None = optional(
        "The sheet of a workbook.",
        otherwise="The visible one with the most of the spec's columns",
    )
    columns: Texts | None = optional("The column names, for a file with no header.")
    encoding: Encoding | None = optional(
        "The encoding of a file that is not Unicode, such as `cp1252`.",
        otherwise="A guess, with a warning",
    )
    separator: Separator | None = optional(
        'The character between cells, such as `";"` or `tab`.',
        otherwise="Detected among tab, `;`, `|` and `,`",
    )
    quoted: bool | None = optional(
        "Whether quotes enclose cells or are plain text, where the file leaves that unclear."
    )
    decimal: DecimalMark | None = optional("The decimal mark, in quotes, for ambiguous numbers such as `1,234`.")
    date_format: Text | None = optional('The format of ambiguous or unusual dates, such as `"%d/%m/%Y"`.')
    totals: Totals | None = optional("Whether rows that look like totals are dropped, or kept as data.")
    _timezone: str | None = None

    @property
    def timezone(self) -> str | None:
        """The spec's `timezone`, which goes with each dataset's keys to whatever reads its dates."""
        return self._timezone

    def in_zone(self, timezone: str | None) -> Self:
        copy = self.model_copy()
        copy._timezone = timezone
        return copy


class LabelsSpec(DatasetSpec):
    # A rule refuses it, so no editor should offer it.
    split: SkipJsonSchema[AnySplit] = None
    absent: Text | None = optional(
        "The label of a row that is due and has no outcome.", otherwise="Such a row is unlabelled"
    )


AnyDataset = Annotated[DatasetSpec, short_for("path", TEXT)]
AnyLabels = Annotated[LabelsSpec, short_for("path", TEXT)]
