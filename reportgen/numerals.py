"""Numbers as the report's locale writes them, the facts that qualify them, and phrases that many sentences share."""

import datetime
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import localcontext
from functools import cache, lru_cache
from math import floor, log10
from typing import Literal, NamedTuple
from unicodedata import normalize

from babel import Locale
from babel.numbers import NumberPattern, format_decimal, get_currency_symbol, get_decimal_symbol, get_group_symbol

MINUS = "−"
NO_BREAK_SPACE = "\u00a0"
DIRECTION_MARKS = "\u200e\u200f"
DEFAULT_LOCALE = "en_US"
_COMMA_LOCALE = Locale("en")
# Held here, and not passed along, because nearly every sentence of a report has a number in it.
_locale = ContextVar("locale", default=DEFAULT_LOCALE)


class Marks(NamedTuple):
    decimal: str
    thousands: str
    # The digits in the last group, and in each one before it.
    grouping: tuple[int, int]


@contextmanager
def written_for(locale: str) -> Iterator[None]:
    token = _locale.set(locale)
    try:
        yield
    finally:
        _locale.reset(token)


def current_locale() -> str:
    return _locale.get()


@cache
def _decimal_pattern(locale: str) -> NumberPattern:
    pattern: NumberPattern = Locale.parse(locale).decimal_formats[None]
    return pattern


@cache
def _marks(locale: str) -> Marks:
    grouping = _decimal_pattern(locale).grouping
    return Marks(get_decimal_symbol(locale), get_group_symbol(locale), grouping)


def marks() -> Marks:
    return _marks(_locale.get())


@cache
def currency_affixes(currency: str | None, locale: str) -> tuple[str, str]:
    """Gives the text that goes before an amount, and the text that goes after it.

    >>> currency_affixes("EUR", "en_US"), currency_affixes("EUR", "de_DE")
    (('€', ''), ('', '\\xa0€'))
    """
    if currency is None:
        return "", ""
    symbol = get_currency_symbol(currency, locale)
    pattern = Locale.parse(locale).currency_formats["standard"]
    before = pattern.prefix[0].replace("¤", symbol).strip(DIRECTION_MARKS)
    after = pattern.suffix[0].replace("¤", symbol).strip(DIRECTION_MARKS)
    if before[-1:].isalpha():
        before += NO_BREAK_SPACE
    return before, after


def rough(value: float, figures: int = 2) -> float:
    """Rounds to this many significant digits.

    >>> rough(123_456), rough(0.04567, 3)
    (120000.0, 0.0457)
    """
    return float(f"{value:.{figures}g}")


def adding_up(parts: Sequence[float], total: int) -> list[int]:
    """Rounds the parts, and lets the largest take up what is left of the total, so that what is shown adds up.

    >>> adding_up([1.3, 0.0, 1.4, 1.3], 4)
    [1, 0, 2, 1]
    """
    whole = [round(rough(part, 12)) for part in parts]
    whole[max(range(len(parts)), key=lambda place: abs(parts[place]))] += total - sum(whole)
    return whole


def magnitude(value: float) -> int:
    """Gives the power of ten of the first digit."""
    return floor(log10(abs(value))) if value else 0


@lru_cache(maxsize=4096)
def _grouped(whole: str, locale: str) -> str:
    """Groups a whole number's digits as the locale does. It is cached, since a report repeats the same few."""
    if whole in ("inf", "nan"):
        return whole
    # Babel works in decimals, whose default precision is too short for the largest floats.
    with localcontext(prec=len(whole) + 10):
        with_commas = format_decimal(whole, _decimal_pattern(locale), locale=_COMMA_LOCALE)
    # Babel would take the Swiss group mark, an apostrophe, for a pattern's quotation mark and drop it.
    return with_commas.replace(",", _marks(locale).thousands)


def digits(value: float, places: int) -> str:
    """Writes a number rounded to this many decimal places. Negative places round to tens, hundreds and so on.

    >>> digits(-312_450.0, -3), digits(-0.001, 2)
    ('−312,000', '0.00')
    >>> with written_for("en_IN"):
    ...     digits(12345678.9, 1)
    '1,23,45,678.9'
    """
    rounded = round(value, places)
    whole, _, fraction = f"{abs(rounded):.{max(places, 0)}f}".partition(".")
    text = _grouped(whole, _locale.get())
    if fraction:
        text += marks().decimal + fraction
    return MINUS + text if rounded < 0 else text


def plain(value: float, figures: int = 3) -> str:
    """Writes a number that has no uncertainty, without trailing zeros.

    >>> plain(8000), plain(1 / 6), plain(0.5)
    ('8,000', '0.167', '0.5')
    """
    places = max(0, figures - 1 - magnitude(value))
    text = digits(value, places)
    decimal = marks().decimal
    if decimal not in text:
        return text
    return text.rstrip("0").rstrip(decimal)


def percent(share: float) -> str:
    """Writes a share as a percentage.

    >>> percent(0.08), percent(0.2549), percent(0.9996)
    ('8%', '25.5%', '99.96%')
    """
    figures = 3 if share < 0.999 else 5
    return plain(100 * share, figures) + "%"


def count(number: int, noun: str) -> str:
    """Writes a number with its noun, in the singular or the plural.

    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    ending = "" if number == 1 else "s"
    return f"{digits(number, 0)} {noun}{ending}"


# Small pieces of English that many sentences share.


Sentences = Iterator[str]
# In characters. The rest of a longer list is counted.
LONGEST_LIST = 160
# Ends the name of a slice that has taken in the few rows of smaller ones.
AND_OTHERS = " (and others)"
# The values that name the slice of empty cells, and a pool of small slices.
EMPTY = "(empty)"
OTHER = "(other)"


class Option(NamedTuple):
    """A next step with a known gain. The text gives the estimate."""

    text: str
    gain: float


@lru_cache(maxsize=2**14)
def slice_key(name: str) -> str:
    """Gives the part of a slice's name that stays the same from run to run.

    >>> slice_key("region=North  East (and others)")
    'region=north east'
    """
    return value_key(name.removesuffix(AND_OTHERS))


def value_key(text: str) -> str:
    """Gives what all spellings of a slice's value, or of its name, have in common.

    >>> value_key("Tier=2.0 & version=1.2.0")
    'tier=2 & version=1.2.0'
    """
    key = " ".join(normalize("NFC", text).split()).casefold()
    # An export writes whole numbers as floats when their column has a gap.
    return re.sub(r"(^|=)(-?\d+)\.0(?=$| & )", r"\1\2", key)


def listed(names: Sequence[str], joining: str = "and") -> str:
    """Joins names as in a sentence. The end of a long list is only counted.

    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *first, last = _shortened(names)
    return f"{', '.join(first)} {joining} {last}" if first else last


def _shortened(names: Sequence[str]) -> Sequence[str]:
    for kept in range(1, len(names) - 1):
        if len(", ".join(names[: kept + 1])) > LONGEST_LIST:
            return [*names[:kept], f"{plain(len(names) - kept)} more"]
    return names


def agreeing(names: Sequence[str], singular: str, plural: str) -> str:
    """Joins names, and adds the form of the verb that agrees with them.

    >>> agreeing(["a"], "is", "are"), agreeing(["a", "b"], "is", "are")
    ('a is', 'a and b are')
    """
    return f"{listed(names)} {plural if len(names) > 1 else singular}"


def in_full(date: datetime.date) -> str:
    return f"{date.day} {date:%B %Y}"


def day_and_month(date: datetime.date, today: datetime.date | None = None) -> str:
    """Writes a day and its month, with the year if that is not today's.

    >>> day_and_month(datetime.date(2026, 3, 6)), day_and_month(datetime.date(2026, 3, 6), datetime.date(2027, 1, 1))
    ('6 March', '6 March 2026')
    """
    year = f" {date.year}" if today and today.year != date.year else ""
    return f"{date.day} {date:%B}{year}"


def period(first: datetime.date, last: datetime.date, today: datetime.date) -> str:
    """Writes a range of days.

    >>> period(datetime.date(2026, 2, 27), datetime.date(2026, 3, 5), today=datetime.date(2026, 3, 12))
    '27 February to 5 March'
    """
    end = day_and_month(last, today)
    return end if first == last else f"{day_and_month(first, today)} to {end}"


# The facts that can qualify a number. Code reads the fact; the note beside the number is only its wording.


Fact = Literal[
    "against",
    "all_reviewed",
    "approximate",
    "chosen_on",
    "clipped",
    "drifted",
    "estimated",
    "everybody",
    "extremes",
    "favourable",
    "method",
    "no_negatives",
    "no_positives",
    "nobody",
    "not_separable",
    "omitted",
    "optimistic",
    "plain_estimate",
    "prevalence_shift",
    "reference",
    "same_decisions",
    "rounded",
    "stated",
    "tie_split",
    "unbounded",
    "with_dev",
]

# {} stands for the fact's detail.
WORDING: dict[Fact, str] = {
    "against": "against {}",
    "all_reviewed": "people decide every case",
    "approximate": "approximate: {}",
    "chosen_on": "on {}",
    "clipped": "{}",
    "drifted": "drifted",
    "estimated": "an estimate: {}",
    "everybody": "act on everybody",
    "extremes": "{}",
    "favourable": "favourable: {}",
    "method": "{}",
    "no_negatives": "no negative rows",
    "no_positives": "no positive rows",
    "nobody": "act on nobody",
    "not_separable": "variance and data mismatch, not separable",
    "omitted": "{}",
    "optimistic": "optimistic: {}",
    "plain_estimate": "the plain estimate, since the rows are too few for 95% confidence",
    "prevalence_shift": "{}",
    "reference": "{}",
    "same_decisions": "the same decision on every row",
    "rounded": "rounded, since under 5 rows are behind it",
    "stated": "stated",
    "tie_split": "a tie was split",
    "unbounded": "the interval cannot be bounded: a few large amounts, weights or errors dominate",
    "with_dev": "with the rows of dev",
}


def worded(fact: Fact, detail: str = "") -> str:
    """Gives the wording of a fact, with its detail filled in.

    >>> worded("approximate", "under 100 rows")
    'approximate: under 100 rows'
    """
    return WORDING[fact].format(detail)
