"""What error analysis finds, beyond rows of the metrics table."""

import datetime
from typing import Literal

from reportgen.numerals import plain
from reportgen.results.record import Record

EPOCH = datetime.date(1970, 1, 1)


class Condition(Record):
    """A number, or a date in days since 1970, from `low` and under `high`; a category's `value`; or else a gap."""

    column: str
    kind: Literal["number", "date", "category"]
    low: float | None = None
    high: float | None = None
    value: str | None = None
    is_negated: bool = False

    @property
    def in_words(self) -> str:
        """
        >>> Condition(column="tenure", kind="number", high=6).in_words
        'tenure under 6'
        """
        if self.value is not None:
            return f"{self.column} {'is not' if self.is_negated else '='} {self.value}"
        if self.low is None and self.high is None:
            return f"{self.column} is {'given' if self.is_negated else 'empty'}"
        if self.kind == "date":
            edges = {"from": self.low, "before": self.high}
            said = [f"{word} {EPOCH + datetime.timedelta(day)}" for word, day in edges.items() if day is not None]
            return f"{self.column} {' and '.join(said)}"
        if self.low is None or self.high is None:
            side = f"under {_edge(self.high)}" if self.low is None else f"{_edge(self.low)} or more"
            return f"{self.column} {side}"
        return f"{self.column} from {_edge(self.low)} to under {_edge(self.high)}"


def _edge(number: float | None) -> str:
    assert number is not None
    # A year has no separator of thousands.
    return f"{number:.0f}" if number.is_integer() and 1000 <= number < 10_000 else plain(number, 12)


class Segment(Record):
    """Rows on which a model is wrong about its own scores. Its rows in the table have `slice` for their slice.

    `observed` is their mean outcome, or their share of the class `of_class`, and `expected` is that of other rows with
    the same scores. Both are from rows that played no part in finding it.
    """

    slice: str
    model: str
    conditions: tuple[Condition, ...]
    of_class: str = ""
    observed: float
    expected: float
    # What is added to the scores inside it: to their log-odds, or to a predicted quantity.
    correction: float

    @property
    def in_words(self) -> str:
        return " and ".join(each.in_words for each in self.conditions)


class Example(Record):
    """One row of the data, which is stored only under `report.examples`. `cells` are those of the named columns."""

    kind: Literal["mistake", "doubt"]
    row: int
    label: str
    score: str
    action: str
    # Its loss, or the doubt of its label.
    figure: float
    cells: dict[str, str] = {}
