"""How a column's values relate to the outcome, whatever the column is called."""

from typing import Literal

import numpy as np
import pandas as pd

from reportgen.starter.profile import MOST_CLASSES, Column
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.leaks import explained_share

# In fewer rows, a column may agree with the outcome by chance.
ENOUGH_ROWS = 20
# A direction counts when the AUC is this far from a half, and this many standard errors too.
LEAST_LEAD = 0.1
STANDARD_ERRORS = 3
# A column restates the outcome when it explains this share of it.
RESTATING = 0.95
RESTATING_A_QUANTITY = 0.999


def direction_of(scores: Floats, is_positive: Floats) -> Literal["higher", "lower"] | None:
    """Whether positives clearly have the higher or the lower scores, by the Mann-Whitney test.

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
    """Whether, read as probabilities, they have a better Brier score than the share of positives. Few features do."""
    known = ~np.isnan(fractions) & ~np.isnan(is_positive)
    label = is_positive[known]
    return len(label) >= ENOUGH_ROWS and bool(np.mean((fractions[known] - label) ** 2) < label.var())


def restates(column: Column, target: Column) -> bool:
    """Whether it is the outcome in another form: recoded, rescaled, cut into classes, or filled for one class only."""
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
    """The values in as many ranges as there are classes, each with as many rows as the class that lies there."""
    ranks = pd.Series(values).rank(na_option="top")
    rows = ranks.groupby(classes).agg(["mean", "size"]).sort_values("mean")["size"]
    return np.searchsorted(rows.cumsum().to_numpy(), ranks.to_numpy())


def _follows_quantity(column: Column, target: Column, labelled: Bools) -> bool:
    """Whether it rises or falls with the outcome without exception, as its logarithm or its bands do."""
    truth = pd.Series(target.values[labelled])
    if len(column.rows) <= MOST_CLASSES or column.numbers is None:
        bands = truth.groupby(column.codes[labelled]).agg(["min", "max"]).sort_values("min").to_numpy()
        return 1 < len(bands) <= MOST_CLASSES and bool((bands[1:, 0] > bands[:-1, 1]).all())
    ranks = pd.DataFrame({"truth": truth, "column": column.numbers[labelled]}).corr("spearman", ENOUGH_ROWS)
    return bool(ranks.to_numpy()[0, 1] ** 2 >= RESTATING_A_QUANTITY)
