"""The seeded sample of a set. It goes by each row's place in its dataset, so it is the same however that is read."""

import numpy as np
import pandas as pd

from reportgen.data.table import Table
from reportgen.stats.arrays import Bools, Ints

SAMPLE_ROWS = 200_000
HASHES = 2**32


def row_hashes(table: Table, seed: int) -> Ints:
    """A random number under `HASHES` for each row, from the seed and the row's place in its dataset."""
    start = np.random.default_rng([seed, 17]).integers(2**62)
    hashes: Ints = (pd.util.hash_array(table.positions_in_dataset + start) >> np.uint64(32)).view(np.int64)
    return hashes


def sampled_below(rows: Ints | int) -> Ints:
    """The row hash under which the rows of a set of this size are in its sample."""
    bound: Ints = HASHES * SAMPLE_ROWS // np.maximum(rows, 1)
    return bound


def in_sample(table: Table, seed: int) -> Bools:
    """Marks about `SAMPLE_ROWS` of the rows of a `DataSet`'s table, or all of them if it has no more."""
    rows = table.rows_in_all
    if rows <= SAMPLE_ROWS:
        return np.full(len(table), True)
    return row_hashes(table, seed) < sampled_below(rows)
