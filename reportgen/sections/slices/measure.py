"""Every slice under the whole set's policy, and the gaps between groups."""

import logging
import time
from functools import partial
from itertools import chain, count

import numpy as np

from reportgen.facts import worded
from reportgen.measure import own_metrics
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.numerals import rough
from reportgen.results.records import Metric
from reportgen.sections.slices import gaps
from reportgen.stats.arrays import Ints
from reportgen.tasks.registry import TASKS

# An own metric is called hundreds of times on each slice, which can take minutes.
SECONDS_BETWEEN_PROGRESS = 2.0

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
    has_gaps = TASKS[study.spec.task].facts.acts_at_threshold
    for sample in study.samples.values():
        columns = sample.slices()
        counter = _Progress(sample.name, sum(map(len, columns.values())))
        for column, slices in columns.items():
            rows = list(chain(*sample.each(partial(_of_slice, study, sample, counter), slices.items())))
            yield from rows
            if has_gaps:
                yield from gaps.of_column(sample, column, rows)


def _of_slice(study: Study, sample: Sample, counter: _Progress, named: tuple[str, tuple[Ints, int]]) -> list[Metric]:
    name, (codes, code) = named
    part = sample.sliced(name, np.flatnonzero(codes == code))
    of_task = chain.from_iterable(each(part) for each in TASKS[study.spec.task].slice_measures)
    records = [
        part.row("rows", len(part.cases)),
        part.row("population", part.population),
        *own_metrics.without_replaced(of_task, study.spec.metrics, name),
        *own_metrics.of_sample(study, part),
    ]
    counter.advance()
    rows = [record for record in records if isinstance(record, Metric)]
    if not part.exposes_amounts:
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
