"""Every slice under the whole set's policy, and the gaps between groups."""

import logging
import time
from itertools import count
from typing import NamedTuple

from reportgen.measure import own_metrics
from reportgen.measure.eval_set import EvalSet, Measured, rounded
from reportgen.measure.study import Study
from reportgen.results.records import Metric
from reportgen.sections.slices import gaps
from reportgen.stats.disclosure import with_a_cover
from reportgen.tasks.registry import TASKS

# An own metric is called hundreds of times on each slice, which can take minutes.
SECONDS_BETWEEN_PROGRESS = 2.0

progress = logging.getLogger("reportgen")


class _Slice(NamedTuple):
    rows: list[Metric]
    size: int
    exposes_amounts: bool


class _Progress:
    """Says how many slices are done, but only when they are slow."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = count(1)
        self.last_said = time.monotonic()

    def advance(self) -> None:
        done = next(self.done)
        if time.monotonic() - self.last_said >= SECONDS_BETWEEN_PROGRESS:
            self.last_said = time.monotonic()
            progress.info("  Slices: %d of %d", done, self.total)


def measure(study: Study) -> Measured:
    counter = _Progress(len(study.slice_places()))
    by_column: dict[tuple[str, str], dict[str, _Slice]] = {}
    for sliced in study.slices():
        by_column.setdefault((sliced.name, sliced.slice_column), {})[sliced.slice_name] = _of_slice(study, sliced)
        counter.advance()
    for (name, column), slices in by_column.items():
        exposed = {name for name, each in slices.items() if each.exposes_amounts}
        rough_ones = with_a_cover(exposed, {name: each.size for name, each in slices.items()})
        rows = [row for each in slices.values() for row in each.rows]
        rows = [rounded(row) if row.slice in rough_ones and _is_amount(study, row) else row for row in rows]
        yield from rows
        if TASKS[study.spec.task].facts.acts_at_threshold:
            yield from gaps.of_column(study.samples[name], column, rows)


def _of_slice(study: Study, sliced: EvalSet) -> _Slice:
    of_task = (record for each in TASKS[study.spec.task].slice_measures for record in each(sliced))
    records = [
        sliced.row("rows", sliced.sizes.rows),
        sliced.row("population", sliced.population),
        *own_metrics.without_replaced(of_task, study.spec.metrics, sliced.slice_name),
        *own_metrics.of_set(study, sliced),
    ]
    return _Slice([each for each in records if isinstance(each, Metric)], sliced.sizes.rows, sliced.exposes_amounts())


def _is_amount(study: Study, row: Metric) -> bool:
    definition = study.catalogue.metrics.get(row.metric)
    return definition is not None and definition.unit in ("money", "money_per_case", "quantity")
