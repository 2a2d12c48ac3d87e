"""Each slice's and tag's share of all the loss, which is the most that fixing it could gain (Ng 2018)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import sqrt
from typing import NamedTuple

import numpy as np

from reportgen.measure.sample import Measured, Sample
from reportgen.measure.spread import Scored
from reportgen.numerals import rough
from reportgen.results.records import Metric
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, sum_by
from reportgen.stats.disclosure import is_few, with_a_cover
from reportgen.stats.intervals import Estimate, on_logit_scale, undefined
from reportgen.stats.threads import cached

# For a set in parts, this bounds the memory that their summaries take.
CATEGORIES_AT_ONCE = 256


class Losing(NamedTuple):
    """The rows that lose anything, and their weighted losses."""

    rows: Ints
    losses: Floats

    @classmethod
    def of(cls, sample: Sample, regrets: OfRows) -> "Losing":
        rows, losses = [], []
        for block in blocks(len(sample.cases)):
            values = regrets(block)
            found = np.flatnonzero(values != 0)
            rows.append(found + block.start)
            losses.append(values[found] * sample.cases.weight[block][found])
        return cls(np.concatenate(rows), np.concatenate(losses))


# Each row's code, and the code of each category.
Partition = tuple[Ints, dict[str, int]]


class _Lost(NamedTuple):
    """Of some rows: how many lose anything, the sum of their weighted losses, and that of the squares."""

    rows: int
    total: float
    squares: float


def categories_of(sample: Sample) -> list[str]:
    """The slices and the tags."""
    tags = (name for name, rows in sample.source.tags.items() if sample.stream or rows[sample.kept].any())
    return [*chain(*sample.slices().values()), *tags]


def partitions_of(part: Sample) -> Iterator[Partition]:
    """A tag parts the rows in two."""
    for column, sliced in part.source.slices.items():
        yield part.slice_codes(column), {name: code for code, name in enumerate(sliced.names)}
    for name, rows in part.source.tags.items():
        yield rows[part.kept].view(np.uint8), {name: 1}


def sizes_of_tags(sample: Sample) -> Measured:
    def of_tag(name: str) -> Measured:
        return sizes(sample, name, lambda part: part.source.tags.get(name, np.zeros_like(part.kept))[part.kept])

    return sample.gathered(of_tag, (name for name in categories_of(sample) if name in sample.source.tags))


def sizes(sample: Sample, name: str, rows_of: Callable[[Sample], Bools]) -> Iterator[Metric]:
    def summarise(part: Sample) -> tuple[int, float]:
        rows = rows_of(part)
        return int(rows.sum()), float(part.cases.weight.sum(where=rows))

    rows, weight = sample.summed(summarise)
    if rows:
        yield within(sample.row("rows", rows), name)
        yield within(sample.row("population", weight * sample.scale), name)


def within(row: Metric, name: str) -> Metric:
    return row.model_copy(update={"slice": name})


@dataclass(frozen=True)
class Ceilings:
    """One model's, for the categories `names`, which the partitions of any part tell apart."""

    sample: Sample
    model: str
    losing_in: Callable[[Sample], Losing]
    partitions_in: Callable[[Sample], Iterable[Partition]]
    names: list[str]

    @cached
    def _lost(self) -> tuple[_Lost, dict[str, _Lost]]:
        """In all, and by category."""
        return self.sample.summed(self._lost_in)

    def _lost_in(self, part: Sample) -> tuple[_Lost, dict[str, _Lost]]:
        rows, losses = self.losing_in(part)
        squares = np.square(losses)
        by_name: dict[str, _Lost] = {}
        for codes, named in self.partitions_in(part):
            size = max(named.values()) + 1
            losing = codes[rows].astype(np.intp)
            sums = np.bincount(losing, minlength=size), sum_by(losing, losses, size), sum_by(losing, squares, size)
            by_name |= {name: _Lost(*(each[code].item() for each in sums)) for name, code in named.items()}
        return _Lost(len(rows), float(losses.sum()), float(squares.sum())), by_name

    @cached
    def _too_exact(self) -> set[str]:
        """The categories whose share could give an amount away, by itself or as what the others leave."""
        rows = {name: lost.rows for name, lost in self._lost[1].items() if lost.rows}
        hidden = {name for name in rows if could_show_an_amount(self.sample, rows[name])}
        for names in self.sample.slices().values():
            hidden |= with_a_cover(hidden.intersection(names), {name: rows[name] for name in names if name in rows})
        return hidden

    def total(self) -> Metric:
        return self.sample.row("total_loss", self._lost[0].total * self.sample.scale, self.model)

    def shares(self) -> Iterator[Metric]:
        _ = self._lost
        for some in blocks(len(self.names), CATEGORIES_AT_ONCE):
            yield from self.sample.together(self._row, self.names[some])

    def _row(self, name: str) -> Metric:
        return within(self.sample.row("ceiling", self._share(name), self.model), name)

    def _share(self, name: str) -> Estimate:
        """A row's influence is its loss * (whether it is inside - the share) / the total."""
        lost, by_name = self._lost
        if lost.total <= 0:
            return undefined("nothing is lost")
        inside = by_name[name]
        share = inside.total / lost.total
        if name in self._too_exact or could_show_an_amount(self.sample, lost.rows - inside.rows):
            return Estimate(rough(share)).marked("rounded")
        # An amount that is negative on some rows can take a share out of its range.
        if not 0 <= share <= 1 + 1e-12:
            return Estimate(share)
        interval = partial(on_logit_scale, size=lost.rows)
        if self.sample.cases.independent:
            outside = max(lost.squares - inside.squares, 0)
            return interval(share, sqrt(inside.squares * (1 - share) ** 2 + outside * share**2) / lost.total)

        def influence(part: Sample) -> Floats:
            rows, losses = self.losing_in(part)
            found = (codes[rows] == named[name] for codes, named in self.partitions_in(part) if name in named)
            by_row = np.zeros(len(part.cases))
            by_row[rows] = losses * (next(found, 0) - share) / lost.total
            return by_row

        return self.sample.estimate(Scored(share, influence, interval))


def could_show_an_amount(sample: Sample, rows: int) -> bool:
    """Whether a sum of the losses of so many rows could give one row's own amount or target away."""
    has_own_amounts = bool(sample.spec.amount_columns) or not sample.target.names
    return has_own_amounts and bool(is_few(rows))
