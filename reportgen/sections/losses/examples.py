"""The costliest mistakes and the most doubtful labels, for a spec that asks to see rows."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.data.table import Table
from reportgen.measure.eval_set import EvalSet, Measured
from reportgen.measure.study import Study
from reportgen.numerals import plain
from reportgen.results.mistakes import Example
from reportgen.results.records import Evidence
from reportgen.stats.arrays import Floats, Ints

LONGEST_CELL = 200
# A label is doubtful when the model finds it less likely than not.
DOUBTFUL = 0.5


def of_model(study: Study, model: str, evidence: Evidence) -> Measured:
    asked = study.spec.report.examples
    if asked is None:
        return
    # A spec that asks for examples has its tables held, so every row is in hand.
    sample = study.headline
    rows = study.rows_of(sample)
    score, action, loss = study.actions(sample, model, evidence)(rows)
    doubts = study.label_doubts(sample, model, rows)
    table = rows.table
    texts = {name: _cells(table, name) for name in asked.columns}
    numbers = table.positions_in_source + 1

    def examples(kind: Literal["mistake", "doubt"], figures: Floats, least: float) -> Iterator[Example]:
        for row in _highest(figures, doubts, least)[: asked.rows].tolist():
            yield Example(
                kind=kind,
                row=numbers[row],
                label=_label(sample, rows.cases.truth[row]),
                score="" if score is None else plain(score[row], 4),
                action="" if action is None else _as_text(action[row]),
                figure=figures[row],
                cells={name: _shortened(column.iloc[row]) for name, column in texts.items()},
            )

    if loss is not None:
        yield from examples("mistake", loss, 0.0)
    if doubts is not None:
        yield from examples("doubt", doubts, DOUBTFUL)


def _cells(table: Table, name: str) -> pd.Series:
    """Whole numbers are stored as floats in a column with gaps."""
    cells = table.text(name)
    return cells.str.removesuffix(".0") if table.column(name).dtype.kind == "f" else cells


def _highest(figures: Floats, doubts: Floats | None, least: float) -> Ints:
    """Among equals, the rows of which the model was surest come first."""
    rows = np.flatnonzero(figures > least)
    return rows[np.lexsort([-(figures if doubts is None else doubts)[rows], -figures[rows]])]


def _label(sample: EvalSet, truth: float) -> str:
    return sample.target.names[int(truth)] if sample.target.names else plain(float(truth), 6)


def _as_text(action: Any) -> str:
    return action if isinstance(action, str) else plain(float(action), 4)


def _shortened(cell: str) -> str:
    return cell if len(cell) <= LONGEST_CELL else cell[: LONGEST_CELL - 1] + "…"
