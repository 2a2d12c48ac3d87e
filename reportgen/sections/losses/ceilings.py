"""Each slice's and tag's share of all the loss, which is the most that fixing it could gain (Ng 2018)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.measure.sample import FEWEST_IN_A_SUM, Measured, Sample
from reportgen.numerals import rough
from reportgen.results.records import Metric
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, sum_by
from reportgen.stats.intervals import Estimate, on_logit_scale, undefined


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


@dataclass(frozen=True)
class Categories:
    sample: Sample

    @cached_property
    def _tags(self) -> dict[str, Bools]:
        tags = {name: rows[self.sample.kept] for name, rows in self.sample.source.tags.items()}
        return {name: rows for name, rows in tags.items() if rows.any()}

    @cached_property
    def _partitions(self) -> list[tuple[Ints, dict[str, int]]]:
        """Each row's code, and the code of each category. A tag parts the rows in two."""
        partitions: list[tuple[Ints, dict[str, int]]] = []
        for slices in self.sample.slices().values():
            codes, _ = next(iter(slices.values()))
            partitions.append((codes, {name: code for name, (_, code) in slices.items()}))
        return partitions + [(rows.view(np.uint8), {name: 1}) for name, rows in self._tags.items()]

    def sizes_of_tags(self) -> Measured:
        for name, rows in self._tags.items():
            yield from sizes(self.sample, name, rows)

    def ceilings(self, model: str, regrets: OfRows) -> Measured:
        sample = self.sample
        losing = Losing.of(sample, regrets)
        yield sample.row("total_loss", float(losing.losses.sum()) * sample.scale, model)
        for codes, named in self._partitions:
            yield from shares_of_loss(sample, model, losing, codes, named)


def sizes(sample: Sample, name: str, rows: Bools) -> Measured:
    yield within(sample.row("rows", int(rows.sum())), name)
    yield within(sample.row("population", float(sample.cases.weight.sum(where=rows)) * sample.scale), name)


def within(row: Metric, name: str) -> Metric:
    return row.model_copy(update={"slice": name})


def shares_of_loss(sample: Sample, model: str, losing: Losing, codes: Ints, named: dict[str, int]) -> Measured:
    """A row's influence is its loss * (whether it is inside - the share) / the total."""
    losses = losing.losses
    total = float(losses.sum())
    if total <= 0:
        yield from (within(sample.row("ceiling", undefined("nothing is lost"), model), name) for name in named)
        return
    size = max(named.values()) + 1
    codes_losing = codes[losing.rows].astype(np.intp)
    inside = sum_by(codes_losing, losses, size)
    squares = sum_by(codes_losing, np.square(losses), size)
    counts = np.bincount(codes_losing, minlength=size)
    for name, code in named.items():
        share = float(inside[code]) / total
        if sample.cases.independent:
            outside = max(squares.sum() - squares[code], 0)
            se = float(np.sqrt(squares[code] * (1 - share) ** 2 + outside * share**2)) / total
        else:
            influence = np.zeros(len(codes))
            influence[losing.rows] = losses * ((codes_losing == code) - share) / total
            se = sample.cases.standard_error(influence)
        # An amount that is negative on some rows can take a share out of its range.
        estimate = on_logit_scale(share, se, len(losses)) if 0 <= share <= 1 + 1e-12 else Estimate(share)
        if could_show_an_amount(sample, counts[code]):
            estimate = Estimate(rough(share)).marked("rounded")
        yield within(sample.row("ceiling", estimate, model), name)


def could_show_an_amount(sample: Sample, rows: int) -> bool:
    """Whether a sum of the losses of so many rows could give one row's own amount or target away."""
    has_own_amounts = bool(sample.spec.amount_columns) or not sample.target.names
    return has_own_amounts and 0 < rows < FEWEST_IN_A_SUM
