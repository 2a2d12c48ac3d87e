"""Every slice under the whole set's policy, and the gaps between groups."""

import logging
import time
from functools import partial
from itertools import count

from reportgen.facts import worded
from reportgen.measure import own_metrics
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.numerals import rough
from reportgen.results.records import Metric
from reportgen.sections.slices import gaps
from reportgen.stats.arrays import blocks
from reportgen.tasks.registry import TASKS

# An own metric is called hundreds of times on each slice, which can take minutes.
SECONDS_BETWEEN_PROGRESS = 2.0
# For a set in parts, this bounds the memory that their summaries take.
SLICES_AT_ONCE = 64

progress = logging.getLogger("reportgen")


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
    by_column: dict[str, list[Metric]] = {}
    for some in blocks(len(places), SLICES_AT_ONCE):
        measured = sample.each(partial(_of_slice, study, sample, counter), places[some])
        for (column, _), rows in zip(places[some], measured, strict=True):
            by_column.setdefault(column, []).extend(rows)
    for column, rows in by_column.items():
        yield from rows
        if TASKS[study.spec.task].facts.acts_at_threshold:
            yield from gaps.of_column(sample, column, rows)


def _of_slice(study: Study, sample: Sample, counter: _Progress, place: tuple[str, str]) -> list[Metric]:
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
    rows = [record for record in records if isinstance(record, Metric)]
    if not exposes_amounts:
        return rows
    return [_rounded(row) if _is_amount(study, row) else row for row in rows]


def _is_amount(study: Study, row: Metric) -> bool:
    definition = study.catalogue.metrics.get(row.metric)
    return definition is not None and definition.unit in ("money", "money_per_case", "quantity")


def _rounded(row: Metric) -> Metric:
    """To two digits, so that a published figure is no one row's own amount."""
    if row.value is None:
        return row
    numbers = {name: getattr(row, name) for name in ("value", "low", "high", "se")}
    rounded = {name: rough(number) for name, number in numbers.items() if number is not None}
    note = "; ".join(filter(None, [row.note, worded("rounded")]))
    return row.model_copy(update=rounded | {"note": note, "facts": row.facts | {"rounded": ""}})
