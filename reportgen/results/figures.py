"""Numbers as they are printed, with no more digits than their uncertainty earns."""

from dataclasses import dataclass
from math import floor, log10

from babel.numbers import get_currency_symbol

from reportgen.results.catalogue import GAPS, Unit
from reportgen.results.records import Lead, Metric, Setting

MINUS = "−"
LOSS_NAMES = {
    "error": "Error rate",
    "balanced_error": "Balanced error rate",
    "cost": "Cost of errors per case",
    "squared_error": "Mean squared error",
}
LOSS_UNITS: dict[str, Unit] = {"cost": "money_per_case", "squared_error": "quantity"}


def _magnitude(value: float) -> int:
    return floor(log10(abs(value))) if value else 0


def digits(value: float, places: int) -> str:
    """
    >>> digits(-312_450.0, -3), digits(-0.001, 2)
    ('−312,000', '0.00')
    """
    return f"{round(value, places) + 0.0:,.{max(places, 0)}f}".replace("-", MINUS)


def plain(value: float, figures: int = 3) -> str:
    """A number with no uncertainty, without trailing zeros.

    >>> plain(8000), plain(1 / 6), plain(0.5)
    ('8,000', '0.167', '0.5')
    """
    text = digits(value, max(0, figures - 1 - _magnitude(value)))
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float) -> str:
    """
    >>> percent(0.08), percent(0.2549), percent(0.9996)
    ('8%', '25.5%', '99.96%')
    """
    return plain(100 * share, 3 if share < 0.999 else 5) + "%"


@dataclass(frozen=True)
class Figures:
    setting: Setting

    def value(self, row: Metric, *, signed: bool = False) -> str:
        if row.printed:
            return row.printed
        if row.value is None:
            return "undefined" if row.note else ""
        text = self._number(row, row.value)
        text += " points" if self._in_points(row) else ""
        return "+" + text if signed and row.value > 0 else text

    def size(self, row: Metric) -> str:
        """The value without its sign, for a sentence that gives the direction in words."""
        return self.value(row).removeprefix(MINUS)

    def interval(self, row: Metric) -> str:
        if row.low is None or row.high is None or row.high - row.low < 1e-12:
            return ""
        return f"{self._number(row, row.low)} to {self._number(row, row.high)}"

    def full(self, row: Metric) -> str:
        interval = self.interval(row)
        return f"{self.value(row)} (95%: {interval})" if interval else self.value(row)

    def about(self, row: Metric) -> str:
        return "" if row.value is None else self.exact(row, float(f"{row.value:.2g}"))

    def exact(self, row: Metric, number: float, figures: int = 8) -> str:
        """A number in the row's unit, such as a limit, to so many significant figures."""
        unit = self.unit(row.metric)
        if unit == "rate":
            return plain(100 * number, figures) + (" points" if self._in_points(row) else "%")
        return self.money(number, figures) if unit.startswith("money") else plain(number, figures)

    def money(self, amount: float, figures: int = 4) -> str:
        """An amount with no uncertainty."""
        text = plain(amount, figures)
        # Money is written to the cent, not to the dime.
        return self._with_currency(text + "0" if self.symbol and text[-2:-1] == "." else text)

    @property
    def symbol(self) -> str:
        currency = self.setting.currency if self.setting.has_money else None
        symbol = get_currency_symbol(currency, "en_US") if currency else ""
        return symbol + "\u00a0" if symbol[-1:].isalpha() else symbol

    def label(self, metric: str) -> str:
        label = self.setting.define(metric).label
        if self.setting.has_money:
            return label
        return label.replace("Gain", "Errors avoided").replace("Cost per case", "Errors per case")

    @property
    def loss_name(self) -> str:
        """The breakdown's measure of error."""
        return LOSS_NAMES[self.setting.breakdown_loss]

    @property
    def squared_name(self) -> str:
        return "Mean squared error" if self.setting.task == "regression" else "Brier score"

    @staticmethod
    def span(lead: Lead) -> str:
        """A range of cost ratios."""
        if lead.end is None:
            return f"over {plain(lead.start)}" if lead.start else "any"
        return f"{plain(lead.start)} to {plain(lead.end)}" if lead.start else f"up to {plain(lead.end)}"

    def unit(self, metric: str) -> Unit:
        unit = self.setting.define(metric).unit
        if unit == "breakdown":
            return LOSS_UNITS.get(self.setting.breakdown_loss, "rate")
        return unit

    def _in_points(self, row: Metric) -> bool:
        return self.unit(row.metric) == "rate" and (bool(row.versus) or row.metric in GAPS)

    def _with_currency(self, text: str) -> str:
        return MINUS + self.symbol + text[1:] if text.startswith(MINUS) else self.symbol + text

    def _number(self, row: Metric, number: float) -> str:
        # Figures that are equal on paper must round alike, whatever their last bits.
        unit, number = self.unit(row.metric), float(f"{number:.12g}")
        spread = (row.high - row.low) / 2 if row.low is not None and row.high is not None else 0
        # The decimal places that give two digits of the interval's half-width.
        earned = 1 - _magnitude(spread) if spread > 1e-12 else None
        three_digits = 2 - _magnitude(row.value or spread)
        if unit == "rate":
            extreme = 0 < min(abs(row.value or 0), 1 - abs(row.value or 0)) < 0.01
            places = min(max((earned or 4) - 3, 1), 4) if extreme else 1
            return digits(100 * number, places) + ("" if self._in_points(row) else "%")
        if unit == "score":
            return digits(number, 2 if spread > 0.2 else 4 if 0 < spread < 0.001 else 3)
        if unit in ("count", "ratio", "threshold"):
            return plain(number)
        if unit == "quantity":
            return digits(
                number, three_digits if earned is None else min(max(earned, three_digits), earned + 1, three_digits + 2)
            )
        if earned is None:
            # A total over the rows themselves is exact; one scaled to a population is not.
            exact = row.metric.startswith("cost_") or (unit == "money" and not self.setting.scaled)
            return self.money(number if exact else round(number, three_digits))
        if unit == "money" and spread >= 2:
            # Small totals stay whole, so that they can be checked against the counts by hand.
            return self._with_currency(digits(number, min(0, max(earned, three_digits))))
        places = max(earned, min(three_digits, earned + 1))
        return self._with_currency(digits(number, places if places <= 0 else max(places, 2)))
