"""Slices and tags as they may be published: none has under five cases, and none can be subtracted to leave so few."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.cells import combined, first_of_each
from reportgen.data.long_tables import occurrence
from reportgen.data.slices import Sliced
from reportgen.errors import Caveat
from reportgen.numerals import AND_OTHERS, OTHER, listed
from reportgen.spec.monitoring import CROSS
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.disclosure import FEWEST_ROWS, Published, is_few, pooled_alone

WHY = f"so that none has under {FEWEST_ROWS} rows, or can be subtracted to leave so few"


class _Publisher:
    """Keeps what has been published of the measured rows. The arguments are those of `without_small_groups`."""

    def __init__(self, measured: Bools, case: Ints | None, counts: Ints | None) -> None:
        self.rows = slice(None) if measured.all() else np.flatnonzero(measured)
        self.counts = None if counts is None else counts[self.rows]
        self.of_rows = Published.total_of(int(measured.sum()), self.counts)
        # For each measured row, the first of its case.
        self.first = None
        if case is not None:
            _, firsts, place = np.unique(case[self.rows], return_index=True, return_inverse=True)
            self.first, self.firsts, self.of_cases = firsts[place], firsts, Published.total_of(len(firsts))

    def _is_of_cases(self, codes: Ints) -> bool:
        """Says whether all the rows of a case are in one group."""
        return self.first is not None and np.array_equal(codes, codes[self.first])

    def sizes(self, sliced: Sliced) -> Ints:
        """Counts the cases in each slice."""
        codes = sliced.codes[self.rows]
        if self._is_of_cases(codes):
            return np.bincount(codes[self.firsts], minlength=len(sliced.names))
        return np.bincount(codes, self.counts, len(sliced.names)).astype(np.intp)

    def publish(self, codes: Ints, pooled: Bools) -> Bools:
        """Marks the groups to pool, and records the grouping as published with those as one."""
        codes = codes[self.rows]
        is_of_cases = self._is_of_cases(codes)
        if is_of_cases:
            pooled = self.of_cases.beside(codes[self.firsts]).to_pool(pooled)
        with_these = self.of_rows.beside(codes)
        pooled = with_these.to_pool(pooled)
        if pooled.any():
            codes = np.where(pooled[codes], pooled.argmax(), codes)
            with_these = self.of_rows.beside(codes)
        self.of_rows = with_these
        if is_of_cases:
            self.of_cases = self.of_cases.beside(codes[self.firsts])
        return pooled


def without_small_groups(
    slices: dict[str, Sliced],
    tags: dict[str, Bools],
    measured: Bools,
    case: Ints | None = None,
    counts: Ints | None = None,
) -> tuple[dict[str, Sliced], dict[str, Bools]]:
    """Gives the slices with the small ones pooled, and the tags without the rare ones.

    `case` numbers the rows, if several are one case. With `counts`, each entry stands for that many rows.
    """
    if not (slices or tags):
        return slices, tags
    publisher = _Publisher(measured, case, counts)
    safe = {}
    # A finer column gives way to a coarser one.
    for column, sliced in sorted(slices.items(), key=lambda each: len(each[1].names)):
        is_pooled = publisher.publish(sliced.codes, np.zeros(len(sliced.names), bool))
        safe[column] = with_pool(column, sliced, publisher.sizes(sliced), is_pooled) if is_pooled.any() else sliced
    slices = {column: safe[column] for column in slices}
    shown = {
        name
        for name, has_tag in sorted(
            tags.items(), key=lambda each: -int(np.sum(each[1] if counts is None else counts[each[1]]))
        )
        if not publisher.publish(has_tag.view(np.int8), np.zeros(2, bool)).any()
    }
    return slices, {name: has_tag for name, has_tag in tags.items() if name in shown}


class Combinations(NamedTuple):
    """The distinct combinations of some columns of codes, and the number of rows with each. Pooling needs no more.

    With a `case_bound`, the last column is the hash of each row's case. Cases above the bound are not told apart,
    except that a combination keeps enough of them to show whether it has only a few.
    """

    columns: list[Ints]
    counts: Ints
    case_bound: int | None

    @classmethod
    def of(cls, columns: list[Ints], counts: Ints | None, case_bound: int | None) -> "Combinations":
        firsts, counts = first_of_each(columns, counts)
        columns = [column[firsts] for column in columns]
        *codes, case = columns
        if case_bound is None or case.max() <= case_bound:
            return cls(columns, counts, case_bound)
        by_combination = pd.Series(case).groupby(combined(codes))
        order = np.argsort(case, kind="stable")
        is_told_apart = case <= case_bound
        is_told_apart[order] |= occurrence(combined(codes)[order]) < FEWEST_ROWS
        case = np.where(is_told_apart, case, by_combination.transform("min"))
        return cls.of([*codes, case], counts, None)._replace(case_bound=case_bound)

    def merge(self, other: "Combinations") -> "Combinations":
        columns = [np.append(*pair) for pair in zip(self.columns, other.columns, strict=True)]
        return self.of(columns, np.append(self.counts, other.counts), self.case_bound)


def with_pool(column: str, sliced: Sliced, sizes: Ints, is_pooled: Bools | None = None) -> Sliced:
    """Merges the slices that `is_pooled` marks into one, which comes last. By default they are the column's small ones.

    If the pool is one large enough slice and only a few rows more, it is named after that slice.
    """
    is_pooled = pooled_alone(sizes) if is_pooled is None else is_pooled
    if not is_pooled.any():
        return sliced
    other = CROSS.join(f"{name}={OTHER}" for name in column.split(CROSS))
    is_pooled = is_pooled | (np.array(sliced.names) == other)
    large = list(compress(sliced.names, is_pooled & (sizes >= FEWEST_ROWS)))
    is_nearly_one = len(large) == 1 and is_few(int(sizes[is_few(sizes)].sum()))
    names = [*compress(sliced.names, ~is_pooled), large[0] + AND_OTHERS if is_nearly_one else other]
    return replace(renamed(sliced, names), pooled=tuple(large), has_pool=True)


def renamed(sliced: Sliced, names: list[str]) -> Sliced:
    """Recodes the slices to these names. Any slice that is not among them joins the last, which is the pool."""
    place = {name: code for code, name in enumerate(names)}
    new_code = np.array([place.get(name, len(names) - 1) for name in sliced.names], np.int16)
    is_same = np.array_equal(new_code, np.arange(len(new_code)))
    return replace(sliced, codes=sliced.codes if is_same else new_code[sliced.codes], names=names)


def caveats_of(slices: Mapping[str, Sliced], hidden_tags: int) -> Iterator[Caveat]:
    pooled = {column: each.names for column, each in slices.items() if each.has_pool}
    # A canary's first rows, or an old version's last, are no cause for a warning.
    lost = [column for column, names in pooled.items() if len(names) == 1 and not slices[column].is_of_versions]
    if pools := [names[-1] for column, names in pooled.items() if column not in lost]:
        yield Caveat("pooled_slices", f"Small slices are pooled in {listed(pools)}, {WHY}.", "note")
    if lost:
        text = f"No slice of {listed(lost)} is shown, since some have under {FEWEST_ROWS} rows or would leave so few."
        yield Caveat("no_slices", text)
    if hidden_tags:
        yield Caveat("rare_tags", f"Tags are left out ({hidden_tags} in all), {WHY}.", "note")
