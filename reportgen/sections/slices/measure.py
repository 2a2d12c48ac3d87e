"""Every slice under the whole set's policy, and the gaps between groups."""

import logging
import time
from functools import partial
from itertools import count
from typing import NamedTuple

from reportgen.measure import own_metrics
from reportgen.measure.sample import Measured, Sample, rounded
from reportgen.measure.study import Study
from reportgen.results.records import Metric
from reportgen.sections.slices import gaps
from reportgen.stats.arrays import blocks
from reportgen.stats.disclosure import with_a_cover
from reportgen.tasks.registry import TASKS

# An own metric is called hundreds of times on each slice, which can take minutes.
SECONDS_BETWEEN_PROGRESS = 2.0
# For a set in parts, this bounds the memory that their summaries take.
SLICES_AT_ONCE = 64

progress = logging.getLogger("reportgen")


class _Slice(NamedTuple):
    rows: list[Metric]
    size: int
    exposes_amounts: bool


class _Progress:
    """Says how many slices are done, but only when they are slow."""

    def __init__(self, name: str, total: int) -> None:
        self.name = name
        self.total = total
        self.done = count(1)
        self.last_said = time.monotonic()

    def advance(self) -> None:
        done = next(self.done)
        if time.monotonic() - self.last_said >= SECONDS_BETWEEN_PROGRESS:
            self.last_said = time.monotonic()
            progress.info("  Slices of %s: %d of %d", self.name, done, self.total)


def measure(study: Study) -> Measured:
    return study.on_each_set(partial(_of_set, study))


def _of_set(study: Study, sample: Sample) -> Measured:
    places = [(column, name) for column, names in sample.slices().items() for name in names]
    counter = _Progress(sample.name, len(places))
    by_column: dict[str, dict[str, _Slice]] = {}
    for some in blocks(len(places), SLICES_AT_ONCE):
        measured = sample.each(partial(_of_slice, study, sample, counter), places[some])
        for (column, name), each in zip(places[some], measured, strict=True):
            by_column.setdefault(column, {})[name] = each
    for column, slices in by_column.items():
        exposed = {name for name, each in slices.items() if each.exposes_amounts}
        rough_ones = with_a_cover(exposed, {name: each.size for name, each in slices.items()})
        rows = [row for each in slices.values() for row in each.rows]
        rows = [rounded(row) if row.slice in rough_ones and _is_amount(study, row) else row for row in rows]
        yield from rows
        if TASKS[study.spec.task].facts.acts_at_threshold:
            yield from gaps.of_column(sample, column, rows)


def _of_slice(study: Study, sample: Sample, counter: _Progress, place: tuple[str, str]) -> _Slice:
    column, name = place
    sliced = sample.sliced(name, lambda part: part.rows_in_slice(column, name))
    of_task, exposes_amounts = sliced.both(
        lambda: list(sliced.gathered(lambda each: each(sliced), TASKS[study.spec.task].slice_measures)),
        sliced.exposes_amounts,
    )
    records = [
        sliced.row("rows", sliced.cases.size),
        sliced.row("population", sliced.population),
        *own_metrics.without_replaced(iter(of_task), study.spec.metrics, name),
        *own_metrics.of_slice(study, sliced, column),
    ]
    counter.advance()
    return _Slice([record for record in records if isinstance(record, Metric)], sliced.cases.size, exposes_amounts)


def _is_amount(study: Study, row: Metric) -> bool:
    definition = study.catalogue.metrics.get(row.metric)
    return definition is not None and definition.unit in ("money", "money_per_case", "quantity")
