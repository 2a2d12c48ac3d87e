"""The keys under `report`: its wording and its look."""

import re
from typing import Annotated

from babel import Locale, UnknownLocaleError
from pydantic import Field, field_validator

from reportgen.numerals import DEFAULT_LOCALE
from reportgen.spec.error_analysis import Examples
from reportgen.spec.forms import OneOrList, one_or_list_of, short_for
from reportgen.spec.names import SECTION_KEY, SectionKey
from reportgen.spec.values import Keys, Text, Texts, invalid, optional

SectionKeys = Annotated[tuple[SectionKey, ...], OneOrList()]


class Sections(Keys):
    include: SectionKeys | None = optional("The sections to show, in order.", otherwise="All that apply")
    exclude: SectionKeys = optional("The sections to hide.", default=())


class Report(Keys):
    cases: Text = optional("The verdict's plural noun, such as `customers`.", default="cases")
    action: Text = optional("The verdict's verb, such as `contact`.", default="act on")
    metrics: Annotated[Texts, Field(max_length=6)] = optional(
        "The columns of page one's table after the deciding metric, your own included. Trends follow them too.",
        default=(),
        otherwise="The usual ones of the task",
    )
    examples: Examples | None = optional(
        "Lists the costliest mistakes and the most doubtful labels. Their cells go wherever the report goes."
    )
    notes: Texts = optional("Sentences for the foot of page one, such as which figures are assumptions.", default=())
    owner: Text | None = optional("Who answers for the models. It is shown under the title.")
    intended_use: Text | None = optional("What the models are for. It is shown under the title.")
    sign_off: Annotated[Texts, Field(max_length=12)] = optional("Roles, each with a line to sign on.", default=())
    logo: Text | None = optional("A PNG, JPEG or SVG file of up to 200 KB.")
    accent: str | None = optional(
        "A hex colour, in quotes. It is darkened where it colours text. Models keep their colour-blind-safe colours.",
        otherwise='`"#14497A"`',
    )
    locale: Text = optional(
        "How numbers and money are written. The language stays English, "
        "and the numbers in `metrics.csv` stay as they are.",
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
