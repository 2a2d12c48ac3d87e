"""Which features to keep at each size, by least squares on standardised columns.

A feature may span several columns (a category's indicators), which enter and leave together. Targets are
columns too: a quantity, or one indicator for each class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Floats, Ints

# Stepwise methods search among this many features, those that do best alone.
MOST_SEARCHED = 200
# Keeps collinear columns, such as a full set of indicators, solvable.
RIDGE = 1e-6


@dataclass(frozen=True)
class Design:
    """Features and targets, centred and weighted so that products of columns are correlations."""

    x: Floats
    y: Floats
    # The feature that each column of `x` belongs to.
    feature_of: Ints

    @classmethod
    def of(cls, x: Floats, y: Floats, weight: Floats, feature_of: Ints) -> "Design":
        return cls(_standardised(x, weight), _standardised(y, weight), feature_of)

    @cached_property
    def columns(self) -> list[Ints]:
        """Each feature's columns of `x`."""
        by_feature = np.argsort(self.feature_of, kind="stable")
        ends = np.cumsum(np.bincount(self.feature_of))
        return np.split(by_feature, ends[:-1])

    @cached_property
    def by_own_merit(self) -> Ints:
        """Features by the R² of each alone, summed over targets, less what its extra columns would get by chance."""
        rows, targets = self.y.shape
        cross = self.x.T @ self.y
        first_columns = [columns[0] for columns in self.columns]
        merit = np.square(cross).sum(axis=1)[first_columns]
        for feature, columns in enumerate(self.columns):
            if len(columns) > 1:
                gram = self.x[:, columns].T @ self.x[:, columns] + RIDGE * np.eye(len(columns))
                by_chance = (len(columns) - 1) * targets / rows
                merit[feature] = _explained(gram, cross[columns]) - by_chance
        return np.argsort(-merit.round(12), kind="stable")

    def subsets(self, orders: dict[int, Sequence[int]], sizes: Sequence[int]) -> list[tuple[int, ...]]:
        """Gives the features at each size. `orders` holds sizes 1, 2, ..., and larger ones add those best alone."""
        widest = list(orders[max(orders)]) if orders else []
        extended = list(dict.fromkeys([*widest, *self.by_own_merit.tolist()]))
        return [tuple(sorted(orders.get(size, extended[:size]))) for size in sizes]


def _standardised(columns: Floats, weight: Floats) -> Floats:
    """Centres each column, weights it by the root of each row's share, and scales it to length 1, or 0 if constant."""
    centred = columns - np.average(columns, axis=0, weights=weight)
    centred = centred * np.sqrt(weight / weight.sum())[:, None]
    norm = np.linalg.norm(centred, axis=0)
    varies = norm > 1e-12 * np.abs(columns).max(axis=0)
    scaled: Floats = centred / np.where(varies, norm, np.inf)
    return scaled


def _explained(gram: Floats, cross: Floats) -> float:
    """Gives the explained sum of squares, trace(Y'X inverse(X'X) X'Y). Sweeping flips its sign, hence the `abs`."""
    return abs(float((cross * np.linalg.solve(gram, cross)).sum()))


class _Fit:
    """A least-squares fit that features enter and leave by the sweep operator (Goodnight 1979).

    `gram` starts as [X Y]'[X Y]. With some columns of X swept, its corner for Y holds the residual sums of squares
    of the fit on those columns. Methods number a feature by its place in `features`.
    """

    def __init__(self, design: Design, most_columns: float) -> None:
        ranked = design.by_own_merit[:MOST_SEARCHED]
        widths = np.array([len(design.columns[feature]) for feature in ranked])
        count = max(1, int(np.searchsorted(np.cumsum(widths), most_columns, side="right")))
        self.features = ranked[:count]
        self.widths = widths[:count]
        self.starts = np.cumsum(self.widths) - self.widths
        self.rows = len(design.x)
        columns = np.concatenate([design.columns[feature] for feature in self.features])
        both = np.hstack([design.x[:, columns], design.y])
        self.gram = both.T @ both + RIDGE * np.eye(both.shape[1])
        self.predictors = slice(0, len(columns))
        self.targets = slice(len(columns), None)
        self.inside = np.zeros(count, dtype=bool)

    @property
    def loss(self) -> float:
        """The residual sum of squares, over all targets."""
        return float(self.gram[self.targets, self.targets].trace())

    @property
    def kept(self) -> list[int]:
        return [int(feature) for feature in self.features[self.inside]]

    @property
    def kept_columns(self) -> int:
        return int(self.widths[self.inside].sum())

    def merits(self) -> Floats:
        """Gives what each feature would take off the loss by entering, or add to it by leaving, beyond chance."""
        cross = self.gram[self.predictors, self.targets]
        by_column = np.square(cross).sum(axis=1) / np.abs(self.gram.diagonal()[self.predictors])
        merit: Floats = by_column[self.starts]
        for feature in np.flatnonzero(self.widths > 1):
            block = slice(self.starts[feature], self.starts[feature] + self.widths[feature])
            merit[feature] = _explained(self.gram[block, block], cross[block])
        merit -= (self.widths - 1) * self.loss / self.rows
        return merit

    def toggle(self, feature: int) -> None:
        """Sweep a feature's columns into the fit, or out of it if they are in."""
        sign = -1 if self.inside[feature] else 1
        for pivot in range(self.starts[feature], self.starts[feature] + self.widths[feature]):
            column = self.gram[:, pivot].copy()
            diagonal = column[pivot]
            self.gram -= np.outer(column, column / diagonal)
            swept = sign * column / diagonal
            self.gram[pivot, :] = swept
            self.gram[:, pivot] = swept
            self.gram[pivot, pivot] = -1 / diagonal
        self.inside[feature] = not self.inside[feature]

    def best_outside(self) -> int:
        return int(np.where(self.inside, -np.inf, self.merits()).argmax())

    def worst_inside(self) -> int:
        return int(np.where(self.inside, self.merits(), np.inf).argmin())


def forward(design: Design, *, floating: bool) -> dict[int, Sequence[int]]:
    """Gives the features at each size, adding the most useful one at each step, until the columns are half the rows.

    If `floating` (Pudil, Novovičová and Kittler 1994), each step then drops features for as long as that gives the
    best set yet of its size. Sets are compared by loss * exp(columns / rows).
    """
    fit = _Fit(design, np.inf)
    best_score: dict[int, float] = {}
    best_features: dict[int, Sequence[int]] = {}

    def record_if_best() -> bool:
        size = len(fit.kept)
        score = fit.loss * np.exp(fit.kept_columns / fit.rows)
        is_best = size not in best_score or score < best_score[size] * (1 - 1e-9)
        if is_best:
            best_score[size] = score
            best_features[size] = fit.kept
        return bool(is_best)

    while not fit.inside.all() and fit.kept_columns < fit.rows / 2:
        fit.toggle(fit.best_outside())
        record_if_best()
        while floating and len(fit.kept) > 2:
            dropped = fit.worst_inside()
            fit.toggle(dropped)
            if not record_if_best():
                fit.toggle(dropped)
                break
    return best_features


def backward(design: Design) -> dict[int, Sequence[int]]:
    """Drop the least useful feature at each step, from as many as half the rows can support."""
    fit = _Fit(design, len(design.x) / 2)
    for feature in range(len(fit.features)):
        fit.toggle(feature)
    orders: dict[int, Sequence[int]] = {}
    while fit.inside.any():
        orders[len(fit.kept)] = fit.kept
        fit.toggle(fit.worst_inside())
    return orders
