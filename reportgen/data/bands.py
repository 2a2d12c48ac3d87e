"""Reading the two columns of a regression's prediction band."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reportgen.data.numbers import read_numbers
from reportgen.data.table import Table
from reportgen.errors import Caveat
from reportgen.spec.models import Model
from reportgen.stats.arrays import Floats


def read_band(table: Table, model: Model, predicted: Floats) -> Floats | None:
    """Each row's lower and upper end. A few may be crossed or infinite."""
    names = [column for key, column in model.columns if key in ("lower", "upper")]
    if len(names) < 2 or not all(map(table.has, names)):
        return None
    ends = np.column_stack([read_numbers(table, name) for name in names])
    if np.isnan(ends).all() and not table.is_batch:
        return None
    scored = ~np.isnan(predicted)
    for name, values in zip(names, ends.T, strict=True):
        missing = np.isnan(values) & scored
        if missing.any():
            raise table.refusal(name, missing, "the end of the band is missing", "give every prediction its band")
        infinite = np.isinf(values) & scored
        if infinite.any() and infinite.sum() >= scored.sum() / 2 and not table.is_batch:
            raise table.refusal(
                name, infinite, "half or more of the bands have no end", "give bands with two finite ends"
            )
    crossed = (ends[:, 0] > ends[:, 1]) & scored
    if crossed.any() and crossed.sum() >= scored.sum() / 2 and not table.is_batch:
        raise table.refusal(names[0], crossed, f'{{cell}} is above "{model.upper}"', "swap `lower` and `upper`")
    return ends


class BandCounts(NamedTuple):
    rows: int
    crossed: int
    infinite: int

    @classmethod
    def of(cls, ends: Floats) -> "BandCounts":
        crossed = ends[:, 0] > ends[:, 1]
        return cls(len(ends), int(crossed.sum()), int((np.isinf(ends).any(axis=1) & ~crossed).sum()))


def odd_bands(model: str, set_name: str, counts: BandCounts) -> Iterator[Caveat]:
    where = f"of {counts.rows:,} rows of {set_name}, the band of {model}"
    if counts.crossed:
        text = f"In {counts.crossed:,} {where} has its lower end above its upper end. Such a band counts as a miss"
        yield Caveat("crossed_band", f"{text}, and is left out of the width.")
    if counts.infinite:
        text = f"In {counts.infinite:,} {where} is infinite. Such a band counts towards coverage"
        yield Caveat("infinite_band", f"{text}, and is left out of the width.")
