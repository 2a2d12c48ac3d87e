"""Slices and tags as they may be published: none has under five cases, and none can be subtracted to leave so few."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from reportgen.data.slices import Sliced
from reportgen.errors import Caveat
from reportgen.phrases import AND_OTHERS, listed
from reportgen.spec.monitoring import CROSS
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.disclosure import FEWEST_ROWS, Published, is_few, pooled_alone

OTHER = "(other)"
WHY = f"so that none has under {FEWEST_ROWS} rows, or can be subtracted to leave so few"


class _Publisher:
    """Keeps what has been published of the measured rows. `case` numbers them, if several rows are one case."""

    def __init__(self, measured: Bools, case: Ints | None) -> None:
        self.rows = slice(None) if measured.all() else np.flatnonzero(measured)
        self.of_rows = Published.total_of(int(measured.sum()))
        # For each measured row, the first of its case.
        self.first = None
        if case is not None:
            _, firsts, place = np.unique(case[self.rows], return_index=True, return_inverse=True)
            self.first, self.firsts, self.of_cases = firsts[place], firsts, Published.total_of(len(firsts))

    def _is_of_cases(self, codes: Ints) -> bool:
        """Whether all the rows of a case are in one group."""
        return self.first is not None and np.array_equal(codes, codes[self.first])

    def sizes(self, sliced: Sliced) -> Ints:
        """Each slice's cases."""
        codes = sliced.codes[self.rows]
        return np.bincount(codes[self.firsts] if self._is_of_cases(codes) else codes, minlength=len(sliced.names))

    def publish(self, codes: Ints, pooled: Bools) -> Bools:
        """The groups to pool. The partition then counts as published, with those as one."""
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
    slices: dict[str, Sliced], tags: dict[str, Bools], measured: Bools, case: Ints | None = None
) -> tuple[dict[str, Sliced], dict[str, Bools], list[Caveat]]:
    """The slices with the small ones pooled, the tags without the rare ones, and what a reader must be told of that."""
    if not (slices or tags):
        return slices, tags, []
    publisher = _Publisher(measured, case)
    safe = {}
    # A finer column gives way to a coarser one.
    for column, sliced in sorted(slices.items(), key=lambda each: len(each[1].names)):
        is_pooled = publisher.publish(sliced.codes, np.zeros(len(sliced.names), bool))
        safe[column] = with_pool(column, sliced, publisher.sizes(sliced), is_pooled) if is_pooled.any() else sliced
    slices = {column: safe[column] for column in slices}
    shown = {
        name
        for name, has_tag in sorted(tags.items(), key=lambda each: -np.count_nonzero(each[1]))
        if not publisher.publish(has_tag.view(np.int8), np.zeros(2, bool)).any()
    }
    caveats = list(caveats_of(slices, len(tags) - len(shown)))
    return slices, {name: has_tag for name, has_tag in tags.items() if name in shown}, caveats


def with_pool(column: str, sliced: Sliced, sizes: Ints, is_pooled: Bools | None = None) -> Sliced:
    """The pool comes last. If it is one slice with rows enough and a few rows more, it is named after that slice.

    By default it has what the column needs by itself.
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
    """With these names, of which the last is the pool of all the others."""
    place = {name: code for code, name in enumerate(names)}
    new_code = np.array([place.get(name, len(names) - 1) for name in sliced.names], np.int16)
    return replace(sliced, codes=new_code[sliced.codes], names=names)


def caveats_of(slices: Mapping[str, Sliced], hidden_tags: int) -> Iterator[Caveat]:
    pooled = {column: each.names for column, each in slices.items() if each.has_pool}
    if pools := [names[-1] for names in pooled.values() if len(names) > 1]:
        yield Caveat("pooled_slices", f"Small slices are pooled in {listed(pools)}, {WHY}.", "note")
    if lost := [column for column, names in pooled.items() if len(names) == 1]:
        text = f"No slice of {listed(lost)} is shown, since some have under {FEWEST_ROWS} rows or would leave so few."
        yield Caveat("no_slices", text)
    if hidden_tags:
        yield Caveat("rare_tags", f"Tags are left out ({hidden_tags} in all), {WHY}.", "note")
