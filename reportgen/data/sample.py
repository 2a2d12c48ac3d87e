"""Hashes of rows, ids and groups that are the same however a table is read, and the seeded sample."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from reportgen.data.cells import Codes, as_text, fully_match, raw_codes
from reportgen.data.table import MISSING, Table
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Ints, blocks

SAMPLE_ROWS = 200_000
HASHES = 2**32


def row_hashes(table: Table, seed: int) -> Ints:
    """Gives each row a random number under `HASHES`, from the seed and the row's place in its dataset."""
    start = np.random.default_rng([seed, 17]).integers(2**62)
    positions = table.positions_in_dataset
    hashes = np.empty(len(positions), np.int64)
    for rows in blocks(len(positions)):
        hashes[rows] = pd.util.hash_array(positions[rows] + start) >> np.uint64(32)
    return hashes


def sampled_below(rows: Ints | int) -> Ints:
    """Gives the row hash under which the rows of a set of this size are in its sample."""
    bound: Ints = HASHES * SAMPLE_ROWS // np.maximum(rows, 1)
    return bound


def in_sample(table: Table, seed: int) -> Bools:
    """Marks about `SAMPLE_ROWS` of the rows of a `DataSet`'s table, or all of them if it has no more."""
    rows = table.rows_in_all
    if rows <= SAMPLE_ROWS:
        return np.full(len(table), True)
    return row_hashes(table, seed) < sampled_below(rows)


# Ids and groups by their hashes, which mean the same in every batch and in every dataset.


Hashes = NDArray[np.uint64]

HIGHEST_HASH = 2**64 - 1
LONGEST_NUMBER = 18
# Of more ids than this, only those with the lowest hashes are compared.
MOST_IDS = 4_000_000
# Up to this many groups are numbered from 0. Any more are known by their hashes.
MOST_NUMBERED = 8192


def hashes_of(cells: pd.Series) -> Hashes:
    return pd.util.hash_array(cells.to_numpy(object), categorize=False)


def coded_text(table: Table, name: str) -> tuple[Codes, pd.Series]:
    """Does what `Table.distinct` does, but quicker: the cells are unsorted, and some may be unused or alike."""
    codes, values = raw_codes(table.column(name))
    return codes, as_text(values).reset_index(drop=True)


def as_stored_anywhere(cells: pd.Series) -> Hashes:
    """Hashes the cells, so that a whole number has the same hash whether a file stores it as text or as a number."""
    is_number = fully_match(cells, rf"0|-?[1-9][0-9]{{0,{LONGEST_NUMBER - 1}}}")
    hashes = np.empty(len(cells), np.uint64)
    hashes[is_number] = pd.util.hash_array(pyarrow.array(cells[is_number].array).cast("int64").to_numpy())
    hashes[~is_number] = hashes_of(cells[~is_number])
    return hashes


class Distinct(NamedTuple):
    """The sorted hashes of a column's filled cells, up to `bound`, and the number of rows that have each."""

    hashes: Hashes
    rows: Ints
    bound: int = HIGHEST_HASH

    @classmethod
    def of(cls, table: Table, name: str, blanks: Collection[str]) -> "Distinct":
        column = table.column(name)
        if column.dtype.kind == "i" and not column.hasnans and column.abs().max() < 10**LONGEST_NUMBER:
            hashes, rows = np.unique(pd.util.hash_array(column.to_numpy(np.int64)), return_counts=True)
            return cls._summed(hashes, rows, HIGHEST_HASH)
        codes, cells = coded_text(table, name)
        rows = np.bincount(codes, minlength=len(cells))
        is_kept = (rows > 0) & ~cells.str.lower().isin(blanks).to_numpy()
        return cls._summed(as_stored_anywhere(cells[is_kept]), rows[is_kept], HIGHEST_HASH)

    @classmethod
    def _summed(cls, hashes: Hashes, rows: Ints, bound: int) -> "Distinct":
        # This sort is quick on runs that are sorted already.
        order = np.argsort(hashes, kind="stable")
        hashes, rows = hashes[order], rows[order]
        starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)])
        if len(starts) > MOST_IDS:
            bound = int(hashes[starts[MOST_IDS]]) - 1
        return cls(hashes[starts], np.add.reduceat(rows, starts)).up_to(bound)

    def up_to(self, bound: int) -> "Distinct":
        end = np.searchsorted(self.hashes, np.uint64(bound), side="right")
        return Distinct(self.hashes[:end], self.rows[:end], min(bound, self.bound))

    def merge(self, other: "Distinct") -> "Distinct":
        first, second = self.up_to(other.bound), other.up_to(self.bound)
        return self._summed(np.append(first.hashes, second.hashes), np.append(first.rows, second.rows), first.bound)

    @property
    def share(self) -> float:
        """The share of the distinct cells that it holds."""
        return self.bound / HIGHEST_HASH

    @property
    def size(self) -> int:
        """The number of distinct cells, which is an estimate if `share` is under 1."""
        return round(len(self.hashes) / self.share)

    @property
    def repeats(self) -> int:
        """The number of rows whose cell an earlier row has, which is an estimate if `share` is under 1."""
        return round((int(self.rows.sum()) - len(self.hashes)) / self.share)

    def shared_with(self, other: "Distinct") -> "Distinct":
        """Gives the cells that the other has too."""
        own = self.up_to(other.bound)
        is_shared = np.isin(own.hashes, other.hashes, assume_unique=True)
        return Distinct(own.hashes[is_shared], own.rows[is_shared], own.bound)


def distinct_cells(table: Table, spec: Spec) -> dict[str, Distinct]:
    """Gives the ids and the groups of some rows, under the keys "id" and "group". "NA" is no id, but may be a group."""
    columns = {"id": (spec.id, MISSING), "group": (spec.group, ("",))}
    return {key: Distinct.of(table, name, blanks) for key, (name, blanks) in columns.items() if name}


def group_cells(table: Table, spec: Spec) -> tuple[Codes | Ints, pd.Series]:
    """Gives the text that names each row's group, coded as by `coded_text`. Without `group` that is its id."""
    if spec.group is not None:
        return coded_text(table, spec.group)
    return id_cells(table, str(spec.id))


def id_cells(table: Table, name: str) -> tuple[Codes | Ints, pd.Series]:
    """Gives the ids as coded text. Rows that lack one are not one case, so each gets its own, which sorts last."""
    codes, cells = coded_text(table, name)
    blank = np.flatnonzero(cells.str.lower().isin(MISSING).to_numpy()[codes])
    if not len(blank):
        return codes, cells
    own = "\U0010ffff" + as_text(pd.Series(table.positions_in_dataset[blank])).str.zfill(15)
    wide = codes.astype(np.intp)
    wide[blank] = len(cells) + np.arange(len(blank))
    return wide, pd.concat([cells, own], ignore_index=True)


class Groups(NamedTuple):
    """The sorted names of a set's groups, or None if there are too many to number."""

    names: tuple[str, ...] | None

    @classmethod
    def of(cls, table: Table, spec: Spec) -> "Groups":
        first_rows = table.rows(np.arange(len(table)) < 2 * MOST_NUMBERED)
        if len(first_rows) < len(table) and cls.of(first_rows, spec).names is None:
            # The first rows are nearly always enough to show that ids are too many.
            return cls(None)
        codes, cells = group_cells(table, spec)
        names = cells[np.bincount(codes, minlength=len(cells)) > 0].unique()
        return cls(tuple(sorted(names)) if len(names) <= MOST_NUMBERED else None)

    def merge(self, other: "Groups") -> "Groups":
        if self.names is None or other.names is None:
            return Groups(None)
        names = {*self.names, *other.names}
        return Groups(tuple(sorted(names)) if len(names) <= MOST_NUMBERED else None)

    def numbers(self, codes: Codes | Ints, cells: pd.Series) -> Ints:
        """Numbers each row's group. A row that some model did not score may be of no known group, and then gets 0."""
        if self.names is None:
            return (hashes_of(cells) >> np.uint64(1)).view(np.int64)[codes]
        numbers: Ints = np.maximum(pd.Index(self.names, dtype=cells.dtype).get_indexer(pd.Index(cells)), 0)[codes]
        return numbers
