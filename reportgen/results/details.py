"""The base of everything that is stored, and the records of other amounts, of the panel and of error analysis."""

import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from reportgen.numerals import plain


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


# The decision at other amounts.


class Payoff(NamedTuple):
    """An option's money at some amounts, from a zero that all the options share."""

    # With the decisions that it makes in the audit, and with those that a new run would give it.
    kept: float
    chosen: float
    # The share that it would then act on, in a task that acts on some rows only.
    share: float | None = None
    meets_requirement: bool = True


class AmountInDoubt(Record):
    """`clause` is completed by a value and the `unit`, as in "a hit earns" $60. `stated` is the audit's place."""

    clause: str
    unit: str
    stated: int


class TriedAmount(AmountInDoubt):
    """Every option's payoff at each value. It is never stored, since a row's amount could be worked out from it."""

    numbers: tuple[float, ...]
    values: tuple[str, ...]
    payoffs: tuple[dict[str, Payoff], ...]


class Trial(Record):
    """The verdict's own decisions, if an amount had this value."""

    value: str
    # Its worth, against what page one holds it against.
    lead: float
    # The option that a new run would count most for, the share that it acts on, and at most how much more it gains.
    best: str
    share: float | None
    shortfall: float
    holds: bool


class Sensitivity(AmountInDoubt):
    trials: tuple[Trial, ...]
    # The most that another action adds where the decision holds, with a margin for the values in between.
    at_most: float
    # The value at which the decision's worth turns into a loss, as printed, if it does.
    break_even: str


class Spend(Record):
    """What a spend gains at each value of an amount, and with every range at its worst end."""

    amount: float
    gains: tuple[float, ...]
    at_worst: float


class SpendTable(AmountInDoubt):
    """One model's spend against the values of a hit or a miss."""

    model: str
    values: tuple[str, ...]
    best_spends: tuple[float, ...]
    best_gains: tuple[float, ...]
    # Whether the worst end is that of other ranges, or of others too.
    has_other_ranges: bool
    # The best at the stated value, a smaller one that does not lose at the worst end, and the spec's own.
    asked: Spend
    safer: Spend | None
    budgeted: Spend | None


# The what-if panel, with every figure as it is printed.


class Step(Record):
    text: str
    group: str = ""
    # By slot of the panel's spec: the YAML that goes there.
    writes: dict[int, str] = {}


class Control(Record):
    """Its first step is the audit's own setting."""

    label: str
    steps: tuple[Step, ...]


class Panel(Record):
    # For the amounts, the limit, and the threshold of the model that is `pinnable`.
    controls: tuple[Control, Control, Control]
    options: tuple[str, ...]
    pinnable: str
    # What an option does, in distinct rows of cells under these headings.
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    # By amount and limit: the row and the gain of each option, and then of each threshold that can be pinned.
    cells: tuple[tuple[tuple[tuple[int, str], ...], ...], ...]
    # The spec, with the number of each slot between two U+FDD0, and what the audit has in each.
    spec: str
    as_written: tuple[str, ...]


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


# The versions of a model.


class Gap(NamedTuple):
    """One version's figure minus another's on one day. `weight` grows with the rows of both, as its precision does."""

    value: float
    se: float
    weight: float


class Contrast(Record):
    """How two versions' rows differed on a day on which both ran: in the model's result, and in what they were."""

    version: str
    versus: str
    result: Gap
    # By the trait in words, such as "the share of positives".
    traits: dict[str, Gap] = {}


class VersionDay(Record):
    """The versions that scored one day's labelled rows. Without a day, it is of all the run's rows."""

    day: datetime.date | None
    # Each version's share of the rows. One with too few rows to be shown is left out.
    shares: dict[str, float]
    contrasts: tuple[Contrast, ...] = ()


class WaitingDay(Record):
    """The versions that scored one day's rows of a set, among those that have no labels yet."""

    day: datetime.date
    versions: tuple[str, ...]
    # The rows that show any other version to be gone. There are none if it may be hidden in a pool or an empty cell.
    rows: int


class Versions(Record):
    """A model's versions in the headline set. They are compared in `metric`."""

    model: str
    metric: str
    days: tuple[VersionDay, ...]
    # From every held-out set. Where labels are late, only these say what runs now.
    waiting: tuple[WaitingDay, ...] = ()
