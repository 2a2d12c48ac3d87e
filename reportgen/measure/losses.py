"""Each row's loss under the breakdown's measure of error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.data.cases import Rows, Weighted
from reportgen.measure.eval_set import Scored
from reportgen.results.records import LossKind
from reportgen.stats.arrays import Floats, repeated, sum_by
from reportgen.stats.intervals import Estimate, normal, on_log_scale
from reportgen.summary.counts import Cells
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums


@dataclass(frozen=True)
class Loss:
    """One model's loss at one rule of decision, on any rows."""

    kind: LossKind
    # From the model's output on some rows.
    of_rows: Callable[[Floats, Rows], Floats]

    def totals(self, rows: ScoredRows, output: Floats) -> Cells | Sums:
        losses = self.of_rows(output, rows.cases)
        if self.kind in ("error", "balanced_error"):
            return Cells.of(rows, losses > 0, 2)
        return Sums.of(rows, {"loss": losses})

    def estimate(self, totals: Cells | Sums) -> Estimate:
        """Takes the merged `totals` of a set."""
        if isinstance(totals, Cells):
            counts = totals.counts
            return counts.proportion(counts.values > 0, error_weights(self.kind, counts))
        return Scored.of(totals.mean("loss"), on_log_scale if self.kind == "squared_error" else normal).estimate


def class_shares(rows: Weighted, classes: int = 0) -> Floats:
    return sum_by(rows.classes, rows.weight, classes) / rows.total


def error_weights(kind: LossKind, rows: Weighted) -> Floats:
    """Gives what a mistake on each row counts for in an error rate. Balanced, every class counts the same in all."""
    if kind != "balanced_error":
        return repeated(1.0, len(rows))
    shares = class_shares(rows)
    return 1 / (np.count_nonzero(shares) * shares[rows.classes])
