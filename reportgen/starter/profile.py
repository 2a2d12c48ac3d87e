"""What a column's name and cells say about it, and how its values relate to the outcome."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.data.cells import Codes
from reportgen.data.numbers import try_numbers
from reportgen.data.score_cells import CellScores, holds_score_cells, read_score_cells
from reportgen.data.table import MISSING, Table, class_key, commonest_first, words_of
from reportgen.errors import Refused
from reportgen.spec.values import as_number
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.dependence import explained_share

# With more distinct values, numbers are a quantity and not classes.
FEW_VALUES = 12
# The words of a model's output, and those that may as well name a feature.
SURELY_PREDICTED = r"\b(preds?|predict(?!or)\w*|forecast|y ?hat|fitted|probs?|proba|probabilit(y|ies)|logits?)\b"
PREDICTED = rf"{SURELY_PREDICTED}|\b(estimate|confidence)\b|^(model )?scores?\b|^p \w"
PREDICTED += r"|^y scores?$|^decision (function|value)s?$"
IDENTIFIER = r"\b(id|uuid|key|index|idx)$|^row ?(number|names?|ids)?$|^inst$"


@dataclass(frozen=True, eq=False)
class Column:
    """A column's profile. `rows` and `spelling` are keyed by class, without gaps. `numbers` is None for text."""

    name: str
    rows: Counter[str] = field(default_factory=Counter)
    spelling: dict[str, str] = field(default_factory=dict)
    numbers: Floats | None = None
    # Each row's place among the distinct cells, and the class of each of those.
    codes: Codes = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    keys: tuple[str, ...] = ()
    # Only for a column of lists or records, of which nothing else is known.
    scores: CellScores | None = None
    # What the name stands for, where the tool that wrote it has a word of its own.
    meaning: str | None = None

    @cached_property
    def words(self) -> str:
        return self.meaning or words_of(self.name)

    def is_named(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words))

    def places(self, keys: list[str]) -> Floats:
        """Gives each row's place among these classes, or NaN."""
        place = {key: number for number, key in enumerate(keys)}
        return np.array([place.get(key, np.nan) for key in self.keys], dtype=np.float64)[self.codes]

    @property
    def values(self) -> Floats:
        """The numbers, or NaN throughout."""
        return np.full(len(self.codes), np.nan) if self.numbers is None else self.numbers

    @property
    def is_within_0_and_1(self) -> bool:
        return self.numbers is not None and not ((self.numbers < 0) | (self.numbers > 1)).any()

    @property
    def is_fraction(self) -> bool:
        return self.is_within_0_and_1 and not set(self.rows) <= {"0", "1"}

    @property
    def is_whole(self) -> bool:
        return all(key.lstrip("-").isdigit() for key in self.rows)

    @property
    def is_quantity(self) -> bool:
        if self.numbers is None or len(self.rows) <= 2:
            return False
        return len(self.rows) > FEW_VALUES or not self.is_whole

    @property
    def is_date(self) -> bool:
        is_text = self.numbers is None and self.scores is None
        return is_text and all(re.match(r"\d+[-/.]\w+[-/.]\d+", key) for key in self.rows)

    @property
    def has_stray_text(self) -> bool:
        """Whether it has many numbers and a little text, such as 136A or <5, which `run` refuses in a feature."""
        if self.numbers is not None:
            return False
        numbers = [rows for key, rows in self.rows.items() if as_number(key) is not None]
        return len(numbers) > 20 and sum(numbers) > 0.8 * self.rows.total()

    @property
    def names_rows(self) -> bool:
        """Whether it names single rows, as an id, a phone number or a remark does."""
        if self.numbers is not None:
            return self.is_named(IDENTIFIER) and len(self.rows) > 2
        return len(self.rows) > max(FEW_VALUES, self.rows.total() / 2)


def profile(table: Table, name: str, *, may_hold_scores: bool = True) -> Column:
    if may_hold_scores and holds_score_cells(table, name):
        try:
            return Column(name, scores=read_score_cells(table, name))
        except Refused:
            # Lists of any length may be a feature. In a model's output they are a fault.
            if Column(name).is_named(SURELY_PREDICTED):
                raise
    rows: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    keys = {}
    for cell, number in commonest_first(table, name):
        keys[cell] = key = class_key(cell)
        if key not in MISSING:
            rows[key] += number
            spelling.setdefault(key, cell)
    codes, cells = table.codes(name)
    # Beside `truth`, mlr3 calls a prediction the `response`. Elsewhere that is the outcome.
    meaning = "predicted response" if name == "response" and table.has("truth") else None
    classes = tuple(keys[cell] for cell in cells)
    return Column(name, rows, spelling, _numbers(table, name), codes, classes, meaning=meaning)


def _numbers(table: Table, name: str) -> Floats | None:
    try:
        values, is_text = try_numbers(table, name)
    except Refused:
        # Numbers such as 1,234, whose size the spec has yet to settle.
        return np.full(len(table), np.inf)
    return None if is_text.any() else values


# How a column's values relate to the outcome, whatever the column is called.


# In fewer rows, a column may agree with the outcome by chance.
ENOUGH_ROWS = 20
# A direction counts when the AUC is this far from a half, and this many standard errors too.
LEAST_LEAD = 0.1
STANDARD_ERRORS = 3
# A column restates the outcome when it explains this share of it.
RESTATING = 0.95
RESTATING_A_QUANTITY = 0.999


def direction_of(scores: Floats, is_positive: Floats) -> Literal["higher", "lower"] | None:
    """Says whether positives clearly have the higher or the lower scores, by the Mann-Whitney test.

    >>> direction_of(np.arange(40.0), np.repeat([1.0, 0.0], 20)), direction_of(np.arange(4.0), np.array([1, 1, 0, 0]))
    ('lower', None)
    """
    known = ~np.isnan(scores) & ~np.isnan(is_positive)
    label = is_positive[known] == 1
    positives, negatives = int(label.sum()), int((~label).sum())
    if not positives or not negatives:
        return None
    ranks = pd.Series(scores[known]).rank().to_numpy()
    lead = (ranks[label].mean() - ranks[~label].mean()) / len(ranks)
    error = ranks.std() / len(ranks) * np.sqrt(1 / positives + 1 / negatives)
    if abs(lead) < max(LEAST_LEAD, STANDARD_ERRORS * error):
        return None
    return "higher" if lead > 0 else "lower"


def beats_base_rate(fractions: Floats, is_positive: Floats) -> bool:
    """Says whether, read as probabilities, they have a better Brier score than the base rate. Few features do."""
    known = ~np.isnan(fractions) & ~np.isnan(is_positive)
    label = is_positive[known]
    return len(label) >= ENOUGH_ROWS and bool(np.mean((fractions[known] - label) ** 2) < label.var())


def restates(column: Column, target: Column) -> bool:
    """Says whether it is the outcome in another form: recoded, rescaled, cut into classes, or filled for one class."""
    labelled = ~np.isnan(target.places(list(target.rows)))
    if column.scores is not None or labelled.sum() < ENOUGH_ROWS or len(column.keys) < 2:
        return False
    if target.is_quantity:
        return _follows_quantity(column, target, labelled)
    classes = target.places(list(target.rows))[labelled].astype(np.intp)
    if np.ptp(classes) == 0:
        return False
    indicators = np.equal(classes[:, None], np.unique(classes)) * 1.0
    forms = [column.codes[labelled].astype(np.intp), np.isnan(column.places(list(column.rows)))[labelled] * 1]
    if column.numbers is not None:
        forms.append(_cut_like(column.numbers[labelled], classes))
    if any(explained_share(codes, indicators) >= RESTATING for codes in forms):
        return True
    # An indicator of one of several classes gives only that one, but the outcome gives all of it.
    cells = forms[0]
    is_flag = len(np.unique(cells)) == 2
    return is_flag and explained_share(classes, (cells == cells[0])[:, None] * 1.0) >= RESTATING


def _cut_like(values: Floats, classes: Ints) -> Ints:
    """Cuts the values into as many ranges as there are classes, each with as many rows as the class that lies there."""
    ranks = pd.Series(values).rank(na_option="top")
    rows = ranks.groupby(classes).agg(["mean", "size"]).sort_values("mean")["size"]
    return np.searchsorted(rows.cumsum().to_numpy(), ranks.to_numpy())


def _follows_quantity(column: Column, target: Column, labelled: Bools) -> bool:
    """Says whether it rises or falls with the outcome without exception, as its logarithm or its bands do."""
    truth = pd.Series(target.values[labelled])
    if len(column.rows) <= FEW_VALUES or column.numbers is None:
        bands = truth.groupby(column.codes[labelled]).agg(["min", "max"]).sort_values("min").to_numpy()
        return 1 < len(bands) <= FEW_VALUES and bool((bands[1:, 0] > bands[:-1, 1]).all())
    ranks = pd.DataFrame({"truth": truth, "column": column.numbers[labelled]}).corr("spearman", ENOUGH_ROWS)
    return bool(ranks.to_numpy()[0, 1] ** 2 >= RESTATING_A_QUANTITY)
