"""Each slice's and tag's share of all the loss, which is the most that fixing it could gain (Ng 2018)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from math import sqrt
from typing import NamedTuple

import numpy as np

from reportgen.measure.eval_set import EvalSet
from reportgen.numerals import rough
from reportgen.results.records import Metric
from reportgen.stats.arrays import Bools, Floats, Ints, sum_by, take
from reportgen.stats.disclosure import is_few, with_a_cover
from reportgen.stats.intervals import Estimate, on_logit_scale, undefined
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums

# Each row's code, and the code of each category.
Partition = tuple[Ints, dict[str, int]]


class _Lost(NamedTuple):
    """The number of rows that lose anything, the sum of their weighted losses, and the sum of the squares of those."""

    rows: int
    total: float
    squares: float


class Losses(NamedTuple):
    """One model's losses in all and by category. Where rows depend on each other, each partition has `Sums` too."""

    in_all: _Lost
    by_name: dict[str, _Lost]
    sums: list[Sums]

    @classmethod
    def of(cls, rows: ScoredRows, regrets: Floats, partitions: Sequence[Partition]) -> "Losses":
        cases = rows.cases
        losing = np.flatnonzero(regrets != 0)
        losses = regrets[losing] * take(cases.weight, losing)
        squares = np.square(losses)
        by_name: dict[str, _Lost] = {}
        sums = []
        for codes, named in partitions:
            size = max(named.values()) + 1
            own = codes[losing].astype(np.intp)
            by_code = np.bincount(own, minlength=size), sum_by(own, losses, size), sum_by(own, squares, size)
            by_name |= {name: _Lost(*(each[code].item() for each in by_code)) for name, code in named.items()}
            if cases.group is not None or cases.fixed_shares:
                sums.append(Sums.of(rows, {"loss": regrets}, by=(codes, size)))
        return cls(_Lost(len(losing), float(losses.sum()), float(squares.sum())), by_name, sums)


def partitions_of(rows: ScoredRows) -> list[Partition]:
    """Lists the partitions of the rows: one for each slice column, and a two-way one for each tag."""
    slices = rows.source.slices.items()
    of_slices = [(rows.slice_codes(column), dict(zip(each.names, count(), strict=False))) for column, each in slices]
    return [*of_slices, *((rows.tag(name).view(np.uint8), {name: 1}) for name in rows.source.tags)]


def size_of(rows: ScoredRows, is_in: Bools) -> tuple[int, float]:
    """Gives the number and the weight of some rows."""
    return int(is_in.sum()), float(rows.cases.weight.sum(where=is_in))


def size_rows(eval_set: EvalSet, name: str, rows: int, population: float) -> Iterator[Metric]:
    if rows:
        yield within(eval_set.row("rows", rows), name)
        yield within(eval_set.row("population", population), name)


def within(row: Metric, name: str) -> Metric:
    return replace(row, slice=name)


@dataclass(frozen=True)
class Ceilings:
    """One model's ceilings. `named` has each partition's codes by category, and `columns` each column's slices."""

    eval_set: EvalSet
    model: str
    losses: Losses
    named: list[dict[str, int]]
    columns: Iterable[list[str]] = ()

    @cached_property
    def _too_exact(self) -> set[str]:
        """The categories whose share could give an amount away, by itself or as what the others leave."""
        rows = {name: lost.rows for name, lost in self.losses.by_name.items() if lost.rows}
        hidden = {name for name in rows if could_show_an_amount(self.eval_set, rows[name])}
        for names in self.columns:
            hidden |= with_a_cover(hidden.intersection(names), {name: rows[name] for name in names if name in rows})
        return hidden

    def total(self) -> Metric:
        return self.eval_set.row("total_loss", self.losses.in_all.total * self.eval_set.scale, self.model)

    def row(self, name: str) -> Metric:
        return within(self.eval_set.row("ceiling", self._share(name), self.model), name)

    def _share(self, name: str) -> Estimate:
        """Estimates a category's share of the loss.

        A row's influence is its loss * (whether it is inside - the share) / the total.
        """
        lost, by_name, sums = self.losses
        if lost.total <= 0:
            return undefined("nothing is lost")
        inside = by_name[name]
        share = inside.total / lost.total
        if name in self._too_exact or could_show_an_amount(self.eval_set, lost.rows - inside.rows):
            return Estimate(rough(share)).marked("rounded")
        # An amount that is negative on some rows can take a share out of its range.
        if not 0 <= share <= 1 + 1e-12:
            return Estimate(share)
        if sums:
            own, code = next((each, named[name]) for each, named in zip(sums, self.named, strict=True) if name in named)
            se = (own.total("loss", code) / own.total("loss")).se
        else:
            outside = max(lost.squares - inside.squares, 0)
            se = sqrt(inside.squares * (1 - share) ** 2 + outside * share**2) / lost.total
        return on_logit_scale(share, se, lost.rows)


def could_show_an_amount(eval_set: EvalSet, rows: int) -> bool:
    """Says whether a sum of the losses of so many rows could give one row's own amount or target away."""
    return bool(is_few(rows) and (eval_set.spec.amount_columns or not eval_set.target.names))
