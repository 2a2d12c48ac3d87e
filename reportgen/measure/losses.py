"""Each row's loss under the breakdown's measure of error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.sample import Sample
from reportgen.results.records import LossKind
from reportgen.stats.arrays import Floats, repeated, sum_by
from reportgen.stats.intervals import Estimate, normal, on_log_scale


@dataclass(frozen=True)
class Loss:
    """One model's loss at one rule of decision, on any rows."""

    kind: LossKind
    # From the model's output on some rows.
    of_rows: Callable[[Floats, Rows], Floats]

    def estimate(self, sample: Sample, output_of: Callable[[Sample], Floats]) -> Estimate:
        def losses(part: Sample) -> Floats:
            return self.of_rows(output_of(part), part.cases)

        if self.kind in ("error", "balanced_error"):
            is_wrong, rows = sample.tallied(lambda part: losses(part) > 0, 2)
            return rows.proportion(is_wrong > 0, error_weights(self.kind, rows))
        return sample.estimate(
            sample.mean(sample.once(losses), on_log_scale if self.kind == "squared_error" else normal)
        )


def class_shares(rows: Rows, classes: int = 0) -> Floats:
    return sum_by(rows.classes, rows.weight, classes) / rows.total


def error_weights(kind: LossKind, rows: Rows) -> Floats:
    """What a mistake on each row counts for in an error rate. Balanced, every class counts the same in all."""
    if kind != "balanced_error":
        return repeated(1.0, len(rows))
    shares = class_shares(rows)
    return 1 / (np.count_nonzero(shares) * shares[rows.classes])
