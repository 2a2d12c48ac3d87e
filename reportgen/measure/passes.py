"""A pass over a dataset: each task reads a piece, summarises its parts, and sends back only the merged summaries."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeVar, cast

import cloudpickle

from reportgen.data.ids import MOST_NUMBERED
from reportgen.data.partitions import Batch, Partition
from reportgen.data.sample import row_hashes
from reportgen.measure.turns import ask
from reportgen.memory import release_memory, reusing_memory
from reportgen.models.workers import Workers
from reportgen.stats.merging import merged

S = TypeVar("S")
# Fewer leave too little behind to be worth the time that releasing it takes.
MANY_ROWS = 500_000


@dataclass
class Part(Batch):
    # What measures have worked out for these rows.
    memory: dict[Any, Any] = field(default_factory=dict)


def _parts(partition: Partition, *, all_columns: bool = False) -> Iterator[Part]:
    for batch in partition.batches(all_columns=all_columns):
        part = Part(tables=batch.tables)
        for key, data in batch.sets.items():
            group = None if data.cases.group is None else data.cases.group % MOST_NUMBERED
            lots = row_hashes(data.table, partition.reader.loaded.spec.seed)
            part.sets[key] = replace(data, cases=replace(data.cases, lots=lots, group=group, cluster=None))
        yield part


# None for a part that has no rows for it.
Summarise = Callable[[Part], Any]


@dataclass(eq=False)
class Passes:
    """All the passes over one dataset."""

    dataset: str
    pieces: Sequence[Partition]
    workers: Workers
    # Whether any tally had to put different values in one bin.
    has_coarsened: bool = False
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def summed(self, summarise: Callable[[Part], S | None]) -> S:
        request = _Request(self, summarise)
        ask([request])
        if isinstance(request.summary, _Failure):
            raise request.summary.error
        return cast(S, request.summary)

    def parts(self) -> Iterator[Part]:
        """Here and in order, for what is written row by row."""
        for piece in self.pieces:
            yield from _parts(piece, all_columns=True)

    def run(self, summarisers: list[Summarise]) -> list[Any]:
        # Packed once, and together, so that what they share is still shared on a worker.
        packed = cloudpickle.dumps(summarisers, pickle.HIGHEST_PROTOCOL)
        title = f"Pass {next(self._numbers)} over {self.dataset}"
        summaries: list[Any] = [None] * len(summarisers)
        for of_piece in self.workers.map_partitions(title, partial(_of_piece, packed), self.pieces):
            for place, summary in enumerate(of_piece):
                summaries[place] = _merged(summaries[place], summary)
        if sum(piece.size for piece in self.pieces) > MANY_ROWS:
            del packed
            release_memory()
        return summaries

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes no passes."""
        return {}


@dataclass
class _Request:
    passes: Passes
    summarise: Summarise
    summary: Any = None

    @staticmethod
    def answer(requests: Sequence["_Request"]) -> None:
        for passes in dict.fromkeys(each.passes for each in requests):
            own = [each for each in requests if each.passes is passes]
            for request, summary in zip(own, passes.run([each.summarise for each in own]), strict=True):
                request.summary = summary


class _Failure(NamedTuple):
    """In place of one summary, so that an error costs only the measure that raised it."""

    error: Exception


def _merged(first: Any, second: Any) -> Any:
    return next((each for each in (first, second) if isinstance(each, _Failure)), None) or merged(first, second)


@reusing_memory()
def _of_piece(packed: bytes, piece: Partition) -> list[Any]:
    summarisers = pickle.loads(packed)
    summaries: list[Any] = [None] * len(summarisers)
    for part in _parts(piece):
        for place, summarise in enumerate(summarisers):
            try:
                summary = summarise(part)
            except Exception as error:
                summary = _Failure(error)
            summaries[place] = _merged(summaries[place], summary)
        # Its entries refer back to it, and would otherwise wait for the garbage collector.
        part.memory.clear()
    if piece.size > MANY_ROWS:
        del summarisers
        release_memory()
    return summaries
