"""Measures the losses: of every model before the verdict, and of the verdict's own model after it."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.table import Table
from reportgen.measure.eval_set import EvalSet, Measured, Summed, of_headline
from reportgen.measure.refits import Refits
from reportgen.measure.study import Study
from reportgen.numerals import plain
from reportgen.results.details import Example
from reportgen.results.records import Evidence, Skipped
from reportgen.sections.losses import ceilings, segments, swaps
from reportgen.stats.arrays import Floats, Ints
from reportgen.summary.rows import ScoredRows

# The costliest mistakes and the most doubtful labels, for a spec that asks to see rows.


LONGEST_CELL = 200
# A label is doubtful when the model finds it less likely than not.
DOUBTFUL = 0.5


def of_model(study: Study, model: str, evidence: Evidence) -> Measured:
    asked = study.spec.report.examples
    if asked is None:
        return
    # A spec that asks for examples has its tables held, so every row is in hand.
    eval_set = study.headline
    rows = study.rows_of(eval_set)
    score, action, loss, _ = study.actions(eval_set, model, evidence)(rows)
    doubts = study.label_doubts(eval_set, model, rows)
    table = rows.table
    texts = {name: _cells(table, name) for name in asked.columns}
    numbers = table.positions_in_source + 1

    def examples(kind: Literal["mistake", "doubt"], figures: Floats, least: float) -> Iterator[Example]:
        for row in _highest(figures, doubts, least)[: asked.rows].tolist():
            yield Example(
                kind=kind,
                row=numbers[row],
                label=_label(eval_set, rows.cases.truth[row]),
                score="" if score is None or np.isnan(score[row]) else plain(score[row], 4),
                action="" if action is None else _as_text(action[row]),
                figure=figures[row],
                cells={name: _shortened(column.iloc[row]) for name, column in texts.items()},
            )

    if loss is not None:
        yield from examples("mistake", loss, 0.0)
    if doubts is not None:
        yield from examples("doubt", doubts, DOUBTFUL)


def _cells(table: Table, name: str) -> pd.Series:
    """Gives a column as text, without the ".0" that whole numbers get in a column with gaps."""
    cells = table.text(name)
    return cells.str.removesuffix(".0") if table.column(name).dtype.kind == "f" else cells


def _highest(figures: Floats, doubts: Floats | None, least: float) -> Ints:
    """Lists the rows whose figure is over `least`, highest first. Among equals, the most doubtful label comes first."""
    rows = np.flatnonzero(figures > least)
    return rows[np.lexsort([-(figures if doubts is None else doubts)[rows], -figures[rows]])]


def _label(eval_set: EvalSet, truth: float) -> str:
    return eval_set.target.names[int(truth)] if eval_set.target.names else plain(float(truth), 6)


def _as_text(action: Any) -> str:
    return action if isinstance(action, str) else plain(float(action), 4)


def _shortened(cell: str) -> str:
    return cell if len(cell) <= LONGEST_CELL else cell[: LONGEST_CELL - 1] + "…"


SECTION = "losses"
# The section reads these back, so it cannot do without them.
NEEDED = frozenset({"total_loss", "ceiling", "recoverable_gain", "swapped_in", "swapped_out"})


class _Totals(NamedTuple):
    # The number and the weight of the rows with each tag.
    tags: dict[str, tuple[int, float]]
    losses: dict[str, ceilings.Losses]


def declare_totals(study: Study, _: EvalSet) -> Callable[[ScoredRows], _Totals] | None:
    if _why_not(study):
        return None
    regrets = {model: study.regrets(model) for model in study.rankers}

    def summarise(rows: ScoredRows) -> _Totals:
        partitions = ceilings.partitions_of(rows)
        return _Totals(
            {name: ceilings.size_of(rows, rows.tag(name)) for name in rows.source.tags},
            {model: ceilings.Losses.of(rows, of(rows), partitions) for model, of in regrets.items()},
        )

    return summarise


TOTALS = Summed(declare_totals, of_headline)


def _why_not(study: Study) -> str:
    spec = study.spec
    if taken := sorted(NEEDED & spec.metrics.keys()):
        return f"One of your own metrics has the name {taken[0]}. Give it another."
    source = study.data.sets[study.data.headline]
    has_columns = any(segments.searched_columns(study, model) for model in study.rankers)
    has_slices = source.slices.keys() - spec.version_slices.values()
    if has_slices or source.tags or has_columns or swaps.rivals_of_champion(study) or spec.report.examples:
        return ""
    return "Error analysis needs columns to look in. Name some in segments, slices or tags."


def measure(study: Study) -> Measured:
    if reason := _why_not(study):
        yield Skipped(section=SECTION, reason=reason)
        return
    eval_set = study.headline
    totals = eval_set.totals(TOTALS)
    for name, (rows, weight) in totals.tags.items():
        yield from ceilings.size_rows(eval_set, name, rows, weight * eval_set.scale)
    columns = list(study.slice_names(eval_set.key).values())
    names = [*chain(*columns), *(name for name, (rows, _) in totals.tags.items() if rows)]
    named = [codes for _, codes in ceilings.partitions_of(study.rows_of(eval_set))]
    for model, losses in totals.losses.items():
        of_model = ceilings.Ceilings(eval_set, model, losses, named, columns)
        yield of_model.total()
        yield from map(of_model.row, names)
    yield from swaps.against_champion(study)


def of_the_subject(refits: Refits) -> Measured:
    for model in refits.preference[:1]:
        yield from refits.study.from_rows_in_hand(segments.weak_segments(refits.study, model), refits.study.headline)
        yield from of_model(refits.study, model, refits.evidence)
