"""The keys that say what a report shows: its look, its error analysis, its breakdown and its fairness review."""

import re
from typing import Annotated, Any, Literal, Self

from babel import Locale, UnknownLocaleError
from pydantic import Field, PlainValidator, WithJsonSchema, field_validator, model_validator

from reportgen.numerals import DEFAULT_LOCALE
from reportgen.spec.monitoring import Slicing
from reportgen.spec.values import (
    SECTION_KEY,
    TEXT,
    TEXTS,
    Fraction,
    Keys,
    OneOrList,
    SectionKey,
    Shorthand,
    Text,
    Texts,
    Whole,
    as_text,
    invalid,
    one_or_list_of,
    optional,
    required,
    short_for,
)

TAG = "tag"


class Tags(Keys):
    column: Text | None = optional("A column that lists each row's tags.")
    separator: Annotated[str, Field(min_length=1)] = optional("What stands between two tags in it.", default=";")
    columns: Texts = optional("In place of `column`, a column of 0 and 1 for each tag.", default=())

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.column is None) == (not self.columns):
            raise invalid("tags come from one column, or from a column each", "write {column: tags}, or [blurry, dark]")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns that hold the tags."""
        return (self.column,) if self.column else self.columns


def _as_tags(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    return {"columns" if isinstance(value, list | tuple) else "column": value}


def _as_searched(value: Any) -> tuple[str, ...] | None:
    """Reads `segments` as a tuple of columns, which is empty for `false`. None stands for the default columns."""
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


# The keys under `report`: its wording and its look.


SectionKeys = Annotated[tuple[SectionKey, ...], OneOrList()]


class Sections(Keys):
    include: SectionKeys | None = optional("The sections to show, in order.", otherwise="All that apply")
    exclude: SectionKeys = optional("The sections to hide.", default=())


class Report(Keys):
    cases: Text = optional("The verdict's plural noun, such as `customers`.", default="cases")
    action: Text = optional("The verdict's verb, such as `contact`.", default="act on")
    metrics: Annotated[Texts, Field(max_length=6)] = optional(
        "Further columns for page one's table of options, your own included. Trends follow them too.",
        default=(),
        otherwise="None",
    )
    examples: Examples | None = optional(
        "Lists the costliest mistakes and the most doubtful labels. This puts cells of your data in the report."
    )
    notes: Texts = optional("Sentences for the foot of page one, such as which figures are assumptions.", default=())
    owner: Text | None = optional("Who answers for the models. It is shown under the title.")
    intended_use: Text | None = optional("What the models are for. It is shown under the title.")
    sign_off: Annotated[Texts, Field(max_length=12)] = optional(
        "The roles that sign the report. Each gets a line.", default=()
    )
    logo: Text | None = optional("A PNG, JPEG or SVG file of up to 200 KB.")
    accent: str | None = optional(
        "The accent colour, in hex and in quotes.",
        otherwise='`"#14497A"`',
    )
    locale: Text = optional(
        "How the report writes numbers and money. Its language stays English.",
        default=DEFAULT_LOCALE,
    )
    paper: Text = optional("The PDF's paper size: `A4` or `Letter`.", default="A4")
    sections: Annotated[Sections, short_for("include", one_or_list_of(SECTION_KEY))] = optional(
        "Which sections are shown. A list is short for `include`. Hidden ones are still measured.",
        default=Sections(),
        otherwise="All that apply",
    )
    templates: Text | None = optional("A folder of your own templates.")

    @field_validator("accent")
    @classmethod
    def _as_six_digit_colour(cls, value: str | None) -> str:
        fix = 'write it in quotes, as in "#14497A"'
        if not value:
            raise invalid("the value is empty: a bare # begins a comment", fix)
        digits = value.upper().removeprefix("#")
        if re.fullmatch(r"[0-9A-F]{3}", digits):
            digits = "".join(digit + digit for digit in digits)
        if not re.fullmatch(r"[0-9A-F]{6}", digits):
            raise invalid(f'"{value}" is not a colour', fix)
        return f"#{digits}"

    @field_validator("locale")
    @classmethod
    def _known_locale(cls, value: str) -> str:
        try:
            return str(Locale.parse(value.replace("-", "_")))
        except (UnknownLocaleError, ValueError):
            raise invalid(f'"{value}" is not a locale', "use a name such as en_GB, de_DE or fr") from None

    @field_validator("paper")
    @classmethod
    def _known_paper(cls, value: str) -> str:
        if value.title() not in ("A4", "Letter"):
            raise invalid(f'"{value}" is not a paper size', "use A4 or Letter")
        return value.title()


class Reference(Keys):
    human_error: Fraction | None = optional(
        "The best possible error rate, in the breakdown's loss. It is not used with `loss: cost`."
    )
    labelers: Texts = optional(
        "Columns of people's answers, from which that error is measured. Gaps are allowed.", default=()
    )
    noise_variance: Annotated[float, Field(ge=0)] | None = optional("The variance that no model can remove.")
    truth: Text | None = optional("For simulated data, the column with each row's true mean or probability.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [key for key, value in self if value not in (None, ())]
        if len(sources) != 1:
            raise invalid("a reference has one source", "give one of human_error, labelers, noise_variance or truth")
        return self


class Breakdown(Keys):
    loss: Literal["error", "balanced_error", "cost"] = optional("The loss that is broken down.", default="error")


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
        "The outcome that a person would want: `act` for an offer, `leave` for a fraud check."
    )
