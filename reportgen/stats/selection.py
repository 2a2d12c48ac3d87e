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
    """Centred and weighted so that products of columns are correlations."""

    x: Floats
    y: Floats
    feature_of: Ints

    @classmethod
    def of(cls, x: Floats, y: Floats, weight: Floats, feature_of: Ints) -> "Design":
        def standardised(columns: Floats) -> Floats:
            centred = (columns - np.average(columns, axis=0, weights=weight)) * np.sqrt(weight / weight.sum())[:, None]
            norm = np.linalg.norm(centred, axis=0)
            scaled: Floats = centred / np.where(norm > 1e-12 * np.abs(columns).max(axis=0), norm, np.inf)
            return scaled

        return cls(standardised(x), standardised(y), feature_of)

    @cached_property
    def columns(self) -> list[Ints]:
        return np.split(np.argsort(self.feature_of, kind="stable"), np.cumsum(np.bincount(self.feature_of))[:-1])

    @cached_property
    def by_own_merit(self) -> Ints:
        """Features by how much each explains alone, beyond what its number of columns would by chance."""
        cross = self.x.T @ self.y
        merit = np.square(cross).sum(axis=1)[[each[0] for each in self.columns]]
        for feature, each in enumerate(self.columns):
            if len(each) > 1:
                gram = self.x[:, each].T @ self.x[:, each] + RIDGE * np.eye(len(each))
                merit[feature] = _explained(gram, cross[each]) - (len(each) - 1) * self.y.shape[1] / len(self.x)
        return np.argsort(-merit.round(12), kind="stable")

    def subsets(self, orders: dict[int, Sequence[int]], sizes: Sequence[int]) -> list[tuple[int, ...]]:
        """`orders` holds the choice at sizes 1, 2, ... Larger sizes add the features that do best alone."""
        widest = list(orders[max(orders)]) if orders else []
        extended = list(dict.fromkeys([*widest, *self.by_own_merit.tolist()]))
        return [tuple(sorted(orders.get(size, extended[:size]))) for size in sizes]


def _explained(gram: Floats, cross: Floats) -> float:
    return abs(float((cross * np.linalg.solve(gram, cross)).sum()))


class _Fit:
    """A least-squares fit that features enter and leave by the sweep operator (Goodnight 1979)."""

    def __init__(self, design: Design, most_columns: float) -> None:
        ranked = design.by_own_merit[:MOST_SEARCHED]
        widths = np.array([len(design.columns[each]) for each in ranked])
        count = max(1, int(np.searchsorted(np.cumsum(widths), most_columns, side="right")))
        self.features, self.widths, self.rows = ranked[:count], widths[:count], len(design.x)
        self.starts = np.cumsum(self.widths) - self.widths
        both = np.hstack([design.x[:, np.concatenate([design.columns[each] for each in self.features])], design.y])
        self.gram = both.T @ both + RIDGE * np.eye(both.shape[1])
        self.targets = slice(int(self.widths.sum()), None)
        self.inside = np.zeros(count, dtype=bool)

    @property
    def loss(self) -> float:
        return float(self.gram[self.targets, self.targets].trace())

    @property
    def kept(self) -> list[int]:
        return list(map(int, self.features[self.inside]))

    def merits(self) -> Floats:
        """What each feature would take off the loss by entering, or add to it by leaving, beyond chance."""
        cross = self.gram[: self.targets.start, self.targets]
        merit: Floats = (np.square(cross).sum(axis=1) / np.abs(self.gram.diagonal()[: self.targets.start]))[self.starts]
        for each in np.flatnonzero(self.widths > 1):
            block = slice(self.starts[each], self.starts[each] + self.widths[each])
            merit[each] = _explained(self.gram[block, block], cross[block])
        merit -= (self.widths - 1) * self.loss / self.rows
        return merit

    def toggle(self, feature: int) -> None:
        sign = -1 if self.inside[feature] else 1
        for pivot in range(self.starts[feature], self.starts[feature] + self.widths[feature]):
            column, diagonal = self.gram[:, pivot].copy(), self.gram[pivot, pivot]
            self.gram -= np.outer(column, column / diagonal)
            self.gram[pivot] = self.gram[:, pivot] = sign * column / diagonal
            self.gram[pivot, pivot] = -1 / diagonal
        self.inside[feature] ^= True

    def best_outside(self) -> int:
        return int(np.where(self.inside, -np.inf, self.merits()).argmax())

    def worst_inside(self) -> int:
        return int(np.where(self.inside, self.merits(), np.inf).argmin())


def forward(design: Design, *, floating: bool) -> dict[int, Sequence[int]]:
    """Add the most useful feature at each step. Floating, drop any whose loss gives a best-yet smaller set."""
    fit = _Fit(design, np.inf)
    best: dict[int, tuple[float, list[int]]] = {}

    def improves() -> bool:
        size, score = len(fit.kept), fit.loss * np.exp(fit.widths[fit.inside].sum() / fit.rows)
        if better := size not in best or score < best[size][0] * (1 - 1e-9):
            best[size] = score, fit.kept
        return bool(better)

    while not fit.inside.all() and (not best or fit.widths[fit.inside].sum() < fit.rows / 2):
        fit.toggle(fit.best_outside())
        improves()
        while floating and len(fit.kept) > 2:
            fit.toggle(dropped := fit.worst_inside())
            if not improves():
                fit.toggle(dropped)
                break
    return {size: kept for size, (_, kept) in best.items()}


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
