"""The keys that fix a model's decision as the audit found it."""

from typing import Any

from reportgen.results.judged import Results
from reportgen.results.records import Metric
from reportgen.spec.models import NEVER

THRESHOLDS = ("threshold", "threshold_review", "threshold_overflow")


def pins(results: Results) -> dict[str, Any]:
    model = results.verdict.about
    info = results.model(model)
    if results.setting.shifts_predictions:
        shift = results.get("cheapest_shift", model).value
        return {} if shift is None else {"shift": shift}
    if not results.has_operating_point(model) or info.kind == "label" or info.own_threshold:
        return {}
    names = THRESHOLDS if results.setting.review else THRESHOLDS[:1]
    rows = [row for row in (results.get(name, model) for name in names) if row.printed]
    numbers = {row.metric: _as_number(results, row) for row in rows}
    if results.setting.review and not info.ranks_by_gain:
        # Where review does not pay, it starts and ends at the threshold.
        numbers.setdefault("threshold_review", numbers["threshold"])
    return numbers


def _as_number(results: Results, row: Metric) -> float:
    if row.value is not None:
        return row.value
    is_high = ("nobody" in row.facts) != results.model(row.model).acts_below
    return NEVER if is_high else -NEVER
