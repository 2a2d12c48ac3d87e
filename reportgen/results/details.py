"""The base of everything that is stored, and the records of the what-if panel and of error analysis."""

import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from reportgen.numerals import plain


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


# The what-if panel's records, from which it redoes a binary audit's decisions under other costs and budgets.


class Term(Record):
    """One amount of the spec: `times`, or `times` a column whose `mean` is over the class that pays it."""

    side: Literal["costs", "benefits"]
    outcome: Literal["tp", "fp", "fn", "tn"]
    times: float
    column: str = ""
    # Those that the column is multiplied by.
    other_columns: tuple[str, ...] = ()
    mean: float = 1.0

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.other_columns)


class RunningTotals(Record):
    """Running totals down a ranking, from acting on nobody. `amounts` follow the terms that have a column."""

    # The lowest score taken at each rung but the first. Empty where they are those of the model's first part.
    scores: tuple[float, ...]
    tp: tuple[int | float, ...]
    fp: tuple[int | float, ...]
    amounts: tuple[tuple[float, ...], ...] = ()


class Calibration(Record):
    """Rising scores and their log-odds of a positive, joined by straight lines."""

    scores: tuple[float, ...]
    log_odds: tuple[float, ...]


class PanelModel(Record):
    """A model. Each of `parts` is a fold of the headline set, or all of it, with its own `tuning` rows."""

    name: str
    rule: str
    # None acts on nobody. Thresholds and scores are turned by `sign`, so that higher means "act".
    threshold: float | None
    sign: int
    logit: bool
    prior_shift: float
    parts: tuple[RunningTotals, ...]
    tuning: tuple[RunningTotals, ...]
    # By part: the map that its threshold is read from. Where there is none, it is the cheapest on `tuning`.
    maps: tuple[Calibration | None, ...] = ()
    # The most by which tp, fp and each amount can be off: over all the parts, and in each of `tuning`.
    slack: tuple[float, ...]
    tuning_slack: tuple[tuple[float, ...], ...] = ()
    # Where the budget cannot be read off the ranking: what each of the preset budgets reaches.
    afforded: tuple[RunningTotals, ...] = ()
    # Where the panel holds the decisions fixed: their totals, in the last rung, and what their reviews cost.
    held: RunningTotals | None = None
    review_price: float = 0.0
    # The model's own price for a case.
    price: float = 0.0


class Explorer(Record):
    terms: tuple[Term, ...]
    models: tuple[PanelModel, ...]
    # The spec's own key for the budget, its value, and the values on offer if they are preset.
    budget_key: Literal["total", "actions", "share"]
    budget: float | None
    presets: tuple[float, ...]
    per_action: float | None
    per_day: bool
    population: float
    # False when a ranking depends on the costs.
    costs_vary: bool
    # Whether the spec names a metric that needs a budget, so that the panel may not offer to remove it.
    needs_budget: bool = False
    # Whether every case keeps its audited action, so that only the prices can be changed.
    holds_decisions: bool = False
    # Format 1's one bound for all models, from which their `slack` is worked out.
    coarseness: float | None = None


# What error analysis finds, beyond rows of the metrics table.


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
        """The condition as a phrase.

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
