"""How far the rates of a column's groups lie apart."""

from functools import partial
from math import comb, hypot

import numpy as np
from scipy.special import ndtri

from reportgen.measure.eval_set import EvalSet, Measured
from reportgen.results.records import Metric
from reportgen.sections.slices.terms import SLICE_GAPS
from reportgen.stats.arrays import Floats
from reportgen.stats.bisection import first_true
from reportgen.stats.intervals import Estimate, Z, undefined

# A group counts towards a gap when its rate is among at least this many rows.
FEWEST_ROWS = 10
TOO_FEW_GROUPS = undefined(f"under two groups have {FEWEST_ROWS} rows for it")


def of_column(sample: EvalSet, column: str, rows: list[Metric]) -> Measured:
    """The highest group's rate minus the lowest's, for the decisions that the budget allows."""
    own = {(row.slice, row.model, row.metric): row for row in rows if not row.versus}
    names = dict.fromkeys(row.slice for row in rows)
    suffix = "_within_budget" if sample.spec.budget else ""
    row = partial(sample.row, variant=column, is_from_rows=True)

    def among(name: str, rate: str) -> float:
        size = own[name, "", "rows"].number
        positives = own[name, "", "positives"].number
        return {"share": size, "recall": positives, "false_positive_rate": size - positives}[rate]

    for model in sample.rankers:
        for gap, rate in SLICE_GAPS.items():
            groups = [own[name, model, rate + suffix] for name in names if among(name, rate) >= FEWEST_ROWS]
            yield row(gap, _spread(groups, column), model)
            if rate == "share":
                yield row("selection_rate_ratio", _ratio(groups, column, "acted on"), model)
                left_alone = [_complement(each) for each in groups]
                yield row("left_alone_ratio", _ratio(left_alone, column, "left alone"), model)


def _complement(share: Metric) -> Metric:
    low, high = (None if end is None else 1 - end for end in (share.high, share.low))
    return share.model_copy(update={"value": 1 - share.number, "low": low, "high": high})


def _spread(groups: list[Metric], column: str) -> Estimate:
    if len(groups) < 2:
        return TOO_FEW_GROUPS
    value, down, up = _arms(groups)
    gaps = value[:, None] - value
    others = ~np.eye(len(groups), dtype=bool)
    least = (gaps - np.hypot(down[:, None], up))[others].max()
    most = (gaps + np.hypot(up[:, None], down))[others].max()
    lowest, highest = _extremes(groups)
    estimate = Estimate(
        float(gaps.max()), max(0.0, float(least)), min(1.0, float(most)), hypot(highest.noise, lowest.noise)
    )
    return _naming_extremes(estimate, groups, column)


def _ratio(groups: list[Metric], column: str, outcome: str) -> Estimate:
    """The lowest group's rate over the highest's.

    A pair's ratio is within the interval if, for that ratio r, the interval of first - r * second holds zero.
    """
    if len(groups) < 2:
        return TOO_FEW_GROUPS
    lowest, highest = _extremes(groups)
    if not highest.number:
        return undefined(f"no row is {outcome}")
    ratio = lowest.number / highest.number
    value, down, up = _arms(groups)
    others = ~np.eye(len(groups), dtype=bool)

    def gaps(r: float) -> Floats:
        return value[:, None] - r * value

    low = first_true(lambda r: bool((gaps(r) - np.hypot(down[:, None], r * up))[others].min() <= 0), 0, ratio)
    high = first_true(lambda r: bool((gaps(r) + np.hypot(up[:, None], r * down))[others].min() < 0), ratio, 1)
    se = hypot(lowest.noise, ratio * highest.noise) / highest.number
    return _naming_extremes(Estimate(ratio, low, high, se), groups, column)


def _arms(groups: list[Metric]) -> tuple[Floats, Floats, Floats]:
    """Each value, and how far down and up it may lie. A pair is picked by looking, so Bonferroni allows for all."""
    widening = float(ndtri(1 - 0.025 / comb(len(groups), 2))) / Z
    value, low, high = np.array([[row.value, row.low, row.high] for row in groups], dtype=np.float64).T
    return value, np.nan_to_num(value - low) * widening, np.nan_to_num(high - value) * widening


def _extremes(groups: list[Metric]) -> tuple[Metric, Metric]:
    lowest, *_, highest = sorted(groups, key=lambda row: row.number)
    return lowest, highest


def _naming_extremes(estimate: Estimate, groups: list[Metric], column: str) -> Estimate:
    """By their values. Crossed slices keep their whole names."""
    lowest, highest = (row.slice.removeprefix(f"{column}=") for row in _extremes(groups))
    return estimate.marked("extremes", f"highest in {highest}, lowest in {lowest}")
