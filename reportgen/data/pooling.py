"""Slices and tags as they may be published: none has under five rows, and none can be subtracted to leave so few."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from reportgen.data.slices import Sliced
from reportgen.data.table import Table
from reportgen.errors import Caveat
from reportgen.phrases import AND_OTHERS, listed
from reportgen.spec.monitoring import CROSS
from reportgen.stats.arrays import Bools
from reportgen.stats.disclosure import FEWEST_ROWS, Partition, is_few, pooled_by_counts, to_pool

OTHER = "(other)"
WHY = f"so that none has under {FEWEST_ROWS} rows, or can be subtracted to leave so few"


def without_small_groups(
    table: Table, slices: dict[str, Sliced], tags: dict[str, Bools], measured: Bools
) -> tuple[dict[str, Sliced], dict[str, Bools], list[Caveat]]:
    """The slices with the small ones pooled, the tags without the rare ones, and what a reader must be told of that."""
    if table.is_sample or not (slices or tags):
        # The sample of a table in parts does not show which groups are small.
        return slices, tags, []
    rows = slice(None) if measured.all() else measured
    published: list[Partition] = []
    safe = {}
    # A finer column gives way to a coarser one.
    for column, sliced in sorted(slices.items(), key=lambda each: len(each[1].names)):
        is_pooled = to_pool(Partition(sliced.codes[rows], len(sliced.names)), published)
        safe[column] = _pooled(column, sliced, is_pooled, measured)
        published.append(Partition(safe[column].codes[rows], len(safe[column].names)))
    hidden_tags = set(_rare_tags({name: has_tag[rows] for name, has_tag in tags.items()}, published))
    slices = {column: safe[column] for column in slices}
    tags = {name: has_tag for name, has_tag in tags.items() if name not in hidden_tags}
    return slices, tags, list(_caveats(slices, len(hidden_tags)))


def _pooled(column: str, sliced: Sliced, is_pooled: Bools, measured: Bools) -> Sliced:
    """The pool comes last. If it holds just one slice with rows enough, it is named after that one."""
    if not is_pooled.any():
        return sliced
    other = CROSS.join(f"{name}={OTHER}" for name in column.split(CROSS))
    is_pooled = is_pooled | (np.array(sliced.names) == other)
    sizes = np.bincount(sliced.codes[measured], minlength=len(sliced.names))
    large = tuple(compress(sliced.names, is_pooled & (sizes >= FEWEST_ROWS)))
    is_nearly_one = len(large) == 1 and sizes[is_few(sizes)].sum() < FEWEST_ROWS
    names = [*compress(sliced.names, ~is_pooled), large[0] + AND_OTHERS if is_nearly_one else other]
    new_code = np.where(is_pooled, len(names) - 1, np.cumsum(~is_pooled) - 1).astype(sliced.codes.dtype)
    return replace(sliced, codes=new_code[sliced.codes], names=names, pooled=large, has_pool=True)


def _rare_tags(tags: Mapping[str, Bools], published: list[Partition]) -> Iterator[str]:
    """Tags that share no row can be added up, so each such set is a partition whose pool is the rows without them."""
    layers: list[tuple[list[str], Partition]] = []
    for name, has_tag in sorted(tags.items(), key=lambda each: -np.count_nonzero(each[1])):
        layer = next((each for each in layers if not each[1].codes[has_tag].any()), None)
        if layer is None:
            layers.append(layer := ([], Partition(np.zeros(len(has_tag), np.int16), 0)))
        names, partition = layer
        names.append(name)
        partition.codes[has_tag] = len(names)
    for names, (codes, _) in layers:
        is_hidden = to_pool(Partition(codes, len(names) + 1), published, np.arange(len(names) + 1) == 0)
        published = [*published, Partition(np.where(is_hidden[codes], 0, codes), len(names) + 1)]
        yield from compress(names, is_hidden[1:])


def publishable(sizes: Mapping[str, int]) -> dict[str, int]:
    """Of the groups that make up a table in parts, those that may be published. The others are left out."""
    rows = np.array(list(sizes.values()), np.intp)
    return dict(compress(sizes.items(), ~pooled_by_counts([rows[:, None]], is_few(rows))))


def _caveats(slices: Mapping[str, Sliced], hidden_tags: int) -> Iterator[Caveat]:
    pooled = {column: each.names for column, each in slices.items() if each.has_pool}
    if pools := [names[-1] for names in pooled.values() if len(names) > 1]:
        yield Caveat("pooled_slices", f"Small slices are pooled in {listed(pools)}, {WHY}.", "note")
    if lost := [column for column, names in pooled.items() if len(names) == 1]:
        text = f"No slice of {listed(lost)} is shown, since some have under {FEWEST_ROWS} rows or would leave so few."
        yield Caveat("no_slices", text)
    if hidden_tags:
        yield Caveat("rare_tags", f"Tags are left out ({hidden_tags} in all), {WHY}.", "note")
