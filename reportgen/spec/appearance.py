"""The keys under `report`: its wording and its look."""

import re
from typing import Annotated, Any, Literal

from babel import Locale, UnknownLocaleError
from pydantic import BeforeValidator, Field, field_validator, model_validator

from reportgen.numerals import DEFAULT_LOCALE
from reportgen.spec.values import Keys, Text, Texts, as_list, invalid

Section = Literal[
    "baselines",
    "comparison",
    "classes",
    "residuals",
    "bands",
    "ranking",
    "worth",
    "budget",
    "costs",
    "scenarios",
    "what_if",
    "calibration",
    "breakdown",
    "learning_curve",
    "bias_variance",
    "feature_selection",
    "imbalance",
    "model_shape",
    "slices",
    "estimate",
    "checks",
    "changes",
    "glossary",
    "appendix",
]
SectionList = Annotated[tuple[Section, ...], BeforeValidator(as_list)]


class Sections(Keys):
    include: SectionList | None = None
    exclude: SectionList = ()

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"include": value}


class Report(Keys):
    cases: Text = "cases"
    action: Text = "act on"
    notes: Texts = ()
    owner: Text | None = None
    intended_use: Text | None = None
    sign_off: Annotated[Texts, Field(max_length=12)] = ()
    logo: Text | None = None
    accent: str | None = None
    locale: Text = DEFAULT_LOCALE
    paper: Text = "A4"
    sections: Sections = Sections()
    templates: Text | None = None

    @field_validator("accent")
    @classmethod
    def _a_colour(cls, value: str | None) -> str:
        if not (match := re.fullmatch(r"#?([0-9A-F]{6}|[0-9A-F]{3})", (value or "").upper())):
            cause = f'"{value}" is not a colour' if value else "the value is empty: a bare # begins a comment"
            raise invalid(cause, 'write it in quotes, as in "#14497A"')
        return "#" + "".join(digit * (6 // len(match[1])) for digit in match[1])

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
