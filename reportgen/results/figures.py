"""Printing numbers with no more digits than their uncertainty supports, and the prices that reports quote."""

from dataclasses import dataclass
from typing import NamedTuple

from babel.numbers import get_currency_precision

from reportgen.numerals import MINUS, currency_affixes, digits, magnitude, marks, plain, rough
from reportgen.results.definitions import Unit
from reportgen.results.records import Evidence, Metric, Setting
from reportgen.stats.money import regret

LOSS_NAMES = {
    "error": "Error rate",
    "balanced_error": "Balanced error rate",
    "cost": "Cost of errors per case",
    "squared_error": "Mean squared error",
}
PLAIN_LABELS = {"rmse": "Typical miss", "mae": "Average miss"}
LOSS_UNITS: dict[str, Unit] = {"cost": "money_per_case", "squared_error": "quantity"}
# An interval narrower than this is only rounding error.
NEGLIGIBLE = 1e-12


def _vast(amount: float, places: int) -> str:
    """Abbreviates billions and more, which would not fit a table in full. It gives "" for less.

    >>> _vast(16_140_000_000_000, -11), _vast(-2.5e9, -6)
    ('16.1tn', '−2.5bn')
    """
    if abs(amount) < 1e9:
        return ""
    rounded = round(amount, places)
    if abs(amount) >= 1e12:
        return plain(rounded / 10**12, 9) + "tn"
    return plain(rounded / 10**9, 9) + "bn"


class _Precision(NamedTuple):
    """What settles how many decimal places a row's numbers get."""

    # The size of its value, and half the width of its interval.
    size: float
    spread: float

    @classmethod
    def of(cls, row: Metric) -> "_Precision":
        size = 0.0 if row.value is None else abs(row.value)
        spread = 0.0 if row.low is None or row.high is None else (row.high - row.low) / 2
        return cls(size, spread)

    @property
    def earned(self) -> int | None:
        """The places that give two digits of the spread, if there is one."""
        return 1 - magnitude(self.spread) if self.spread > NEGLIGIBLE else None

    @property
    def three_digits(self) -> int:
        """The places that give three significant digits."""
        return 2 - magnitude(self.size or self.spread)

    @property
    def percent_places(self) -> int:
        """The decimal places of a percentage: one, or up to four within 1% of none or of all."""
        is_extreme = 0 < min(self.size, 1 - self.size) < 0.01
        if not is_extreme or self.earned is None:
            return 1
        return min(max(self.earned - 3, 1), 4)

    @property
    def score_places(self) -> int:
        if self.spread > 0.2:
            return 2
        return 4 if 0 < self.spread < 0.001 else 3

    @property
    def quantity_places(self) -> int:
        if self.earned is None:
            return self.three_digits
        wanted = max(self.earned, self.three_digits)
        return min(wanted, self.earned + 1, self.three_digits + 2)

    def money_places(self, *, is_total: bool, has_cents: bool, is_scaled: bool) -> int | None:
        if self.earned is None:
            return None
        if (is_total and self.spread >= 2) or (not has_cents and self.size >= 10):
            # Small totals stay whole, so that they can be checked against the counts by hand.
            places = min(0, max(self.earned, self.three_digits))
            return min(places, self.earned + 1) if is_scaled else places
        places = max(self.earned, min(self.three_digits, self.earned + 1))
        # Money is written to the cent, not to the dime.
        return 2 if places == 1 and has_cents else places


@dataclass(frozen=True)
class Figures:
    """Writes a metric's value and interval in its unit, and in the audit's currency."""

    setting: Setting

    def value(self, row: Metric, *, signed: bool = False) -> str:
        if row.printed:
            return row.printed
        if row.value is None:
            return "undefined" if row.is_undefined else ""
        text = self._number(row, row.value)
        if self._in_points(row):
            text += " points"
        return "+" + text if signed and row.value > 0 else text

    def size(self, row: Metric) -> str:
        """Gives the value without its sign, for a sentence that gives the direction in words."""
        return self.value(row if row.value is None else row.with_value(abs(row.value)))

    def interval(self, row: Metric) -> str:
        if row.low is None or row.high is None or row.high - row.low < NEGLIGIBLE:
            return ""
        return f"{self._number(row, row.low)} to {self._number(row, row.high)}{_beyond(row)}"

    def full(self, row: Metric) -> str:
        interval = self.interval(row)
        return f"{self.value(row)} (95%: {interval})" if interval else self.value(row)

    def unsigned(self, row: Metric, below: str, above: str) -> str:
        """Gives the size and its interval, for a sentence that gives the direction in words."""
        span = self.span(row, below, above)
        return f"{self.size(row)} (95%: {span})" if span else self.size(row)

    def span(self, row: Metric, below: str, above: str) -> str:
        """Gives the interval without signs. One that crosses zero has its ends put into `below` and `above`."""
        if row.low is None or row.high is None or not self.interval(row):
            return ""
        low = self._number(row, abs(row.low))
        high = self._number(row, abs(row.high))
        if row.low >= 0:
            return f"{low} to {high}{_beyond(row)}"
        if row.high <= 0:
            return f"{high} to {low}{_beyond(row)}"
        return f"from {below.format(low)} to {above.format(high)}{_beyond(row)}"

    def rounded(self, row: Metric) -> float:
        """Gives the number that `value` prints."""
        places = self._places(row)
        return row.number if places is None else round(row.number, places)

    def about(self, row: Metric) -> str:
        return "" if row.value is None else self.exact(row, rough(row.value))

    def exact(self, row: Metric, number: float, figures: int = 8) -> str:
        """Writes a number in the row's unit, such as a limit, to so many significant figures."""
        unit = self.unit(row.metric)
        if unit == "rate":
            return plain(100 * number, figures) + (" points" if self._in_points(row) else "%")
        return self.money(number, figures) if unit in ("money", "money_per_case") else plain(number, figures)

    def money(self, amount: float, figures: int = 4) -> str:
        """Writes an amount of money that has no uncertainty."""
        if not self.has_cents and abs(amount) >= 10:
            amount = round(amount)
        text = _vast(amount, figures - 1 - magnitude(amount)) or plain(amount, figures)
        has_one_decimal = text[-2:-1] == marks().decimal
        if has_one_decimal and any(self.affixes) and self.has_cents:
            text += "0"
        return self._with_currency(text)

    @property
    def has_cents(self) -> bool:
        """Whether the currency has decimals, which the yen does not."""
        return self.setting.currency is None or get_currency_precision(self.setting.currency) > 0

    @property
    def affixes(self) -> tuple[str, str]:
        currency = self.setting.currency if self.setting.has_money else None
        return currency_affixes(currency, self.setting.appearance.locale)

    def label(self, metric: str) -> str:
        definition = self.setting.define(metric)
        if self.setting.has_money:
            return definition.label
        return definition.label_without_costs or definition.label

    def plain_label(self, metric: str) -> str:
        """Gives a label for a reader with no statistics, where there is one."""
        is_own = metric in self.setting.own_metrics
        return PLAIN_LABELS[metric] if metric in PLAIN_LABELS and not is_own else self.label(metric)

    @property
    def loss_name(self) -> str:
        """The breakdown's measure of error."""
        return LOSS_NAMES[self.setting.breakdown_loss]

    @property
    def squared_name(self) -> str:
        return self.setting.facts.squared_loss_name

    def unit(self, metric: str) -> Unit:
        unit = self.setting.define(metric).unit
        if unit == "breakdown":
            return LOSS_UNITS.get(self.setting.breakdown_loss, "rate")
        return unit

    def _in_points(self, row: Metric) -> bool:
        return self.unit(row.metric) == "rate" and (bool(row.versus) or self.setting.define(row.metric).span == "gap")

    def _with_currency(self, text: str) -> str:
        before, after = self.affixes
        sign = MINUS if text.startswith(MINUS) else ""
        return sign + before + text.removeprefix(MINUS) + after

    def _places(self, row: Metric) -> int | None:
        """Gives the decimal places of the value as it is stored, or None for one that is printed as it is."""
        unit = self.unit(row.metric)
        precision = _Precision.of(row)
        if unit == "rate":
            return precision.percent_places + 2
        if unit == "score":
            return precision.score_places
        if unit == "quantity":
            return precision.quantity_places
        if unit in ("money", "money_per_case"):
            return precision.money_places(
                is_total=unit == "money", has_cents=self.has_cents, is_scaled=self.setting.scaled
            )
        return None

    def _number(self, row: Metric, number: float) -> str:
        """Writes the row's value or an end of its interval."""
        # Figures that are equal on paper must round alike, whatever their last bits.
        number = float(f"{number:.12g}")
        unit = self.unit(row.metric)
        places = self._places(row)
        is_money = unit in ("money", "money_per_case")
        if places is None:
            return self._certain_amount(row, number) if is_money else plain(number)
        if unit == "rate":
            return digits(100 * number, places - 2) + ("" if self._in_points(row) else "%")
        if is_money:
            return self._with_currency(_vast(number, places) or digits(number, places))
        return digits(number, places)

    def _certain_amount(self, row: Metric, amount: float) -> str:
        """Writes an amount with no interval. A total over the rows is exact; one scaled to a population is rounded."""
        is_of_the_rows = self.unit(row.metric) == "money" and not self.setting.scaled
        is_exact = self.setting.define(row.metric).is_exact or is_of_the_rows
        return self.money(amount if is_exact else round(amount, _Precision.of(row).three_digits))


def _beyond(row: Metric) -> str:
    return " or beyond" if "unbounded" in row.facts else ""


class Regrets(NamedTuple):
    """What each mistake costs beyond the right decision on the same case."""

    miss: float
    false_alarm: float


def regrets(evidence: Evidence) -> Regrets:
    def cost_of(outcome: str) -> float:
        return evidence.number(f"cost_{outcome}")

    return Regrets(miss=regret("fn", cost_of), false_alarm=regret("fp", cost_of))


def uncharged_price(evidence: Evidence) -> float | None:
    """Gives the budget's price of an action, if the costs leave it out."""
    budget = evidence.setting.budget
    if budget is None or not budget.per_action or not evidence.setting.has_money:
        return None
    is_charged = regrets(evidence).false_alarm >= budget.per_action * (1 - 1e-9)
    return None if is_charged else budget.per_action
