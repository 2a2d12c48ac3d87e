"""Numbers as the report's locale writes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from math import floor, log10
from typing import NamedTuple

from babel import Locale
from babel.numbers import get_currency_symbol, get_decimal_symbol, get_group_symbol

MINUS = "−"
DEFAULT_LOCALE = "en_US"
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


@cache
def _marks(locale: str) -> Marks:
    return Marks(
        get_decimal_symbol(locale), get_group_symbol(locale), Locale.parse(locale).decimal_formats[None].grouping
    )


def marks() -> Marks:
    return _marks(_locale.get())


@cache
def currency_affixes(currency: str | None, locale: str) -> tuple[str, str]:
    """What goes before an amount, and after it.

    >>> currency_affixes("EUR", "en_US"), currency_affixes("EUR", "de_DE")
    (('€', ''), ('', '\\xa0€'))
    """
    if currency is None:
        return "", ""
    symbol, pattern = get_currency_symbol(currency, locale), Locale.parse(locale).currency_formats["standard"]
    before, after = (each[0].replace("¤", symbol).strip("\u200e\u200f") for each in (pattern.prefix, pattern.suffix))
    return before + "\u00a0" * before[-1:].isalpha(), after


def magnitude(value: float) -> int:
    return floor(log10(abs(value))) if value else 0


def digits(value: float, places: int) -> str:
    """
    >>> digits(-312_450.0, -3), digits(-0.001, 2)
    ('−312,000', '0.00')
    >>> with written_for("en_IN"):
    ...     digits(12345678.9, 1)
    '1,23,45,678.9'
    """
    rounded, (decimal, thousands, (last, earlier)) = round(value, places), marks()
    whole, _, fraction = f"{abs(rounded):.{max(places, 0)}f}".partition(".")
    starts = sorted({0, *range(len(whole) - last, 0, -earlier)})
    grouped = thousands.join(whole[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return MINUS * bool(rounded < 0) + grouped + decimal * bool(fraction) + fraction


def plain(value: float, figures: int = 3) -> str:
    """A number with no uncertainty, without trailing zeros.

    >>> plain(8000), plain(1 / 6), plain(0.5)
    ('8,000', '0.167', '0.5')
    """
    text = digits(value, max(0, figures - 1 - magnitude(value)))
    return text.rstrip("0").rstrip(marks().decimal) if marks().decimal in text else text


def percent(share: float) -> str:
    """
    >>> percent(0.08), percent(0.2549), percent(0.9996)
    ('8%', '25.5%', '99.96%')
    """
    return plain(100 * share, 3 if share < 0.999 else 5) + "%"


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{digits(number, 0)} {noun}{'' if number == 1 else 's'}"
