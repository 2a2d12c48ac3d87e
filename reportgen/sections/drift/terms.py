"""What counts as drift, the metric for each kind of column, and the words for those that drifted."""

from reportgen.numerals import plain
from reportgen.phrases import listed
from reportgen.results.records import Metric, Setting

DRIFTS = {"target": "target_drift", "score": "score_drift", "feature": "feature_drift"}
# Drift is notable when this share of the rows has moved.
NOTABLE_SHIFT = 0.1
MOST_NAMED = 4
MOST_SLICES_NAMED = 2


def drifted_columns(setting: Setting, rows: list[Metric]) -> str:
    columns = list(dict.fromkeys(_described(setting, row, rows) for row in rows))
    shown = columns[:MOST_NAMED]
    if len(columns) > MOST_NAMED:
        shown.append(f"{plain(len(columns) - MOST_NAMED)} more")
    return listed(shown)


def _described(setting: Setting, row: Metric, drifted: list[Metric]) -> str:
    if "prevalence_shift" in row.facts:
        return f"the outcome ({row.facts['prevalence_shift']})"
    if row.metric == DRIFTS["target"]:
        return "the outcome"
    if not row.model:
        return row.of_class
    slices = [each.slice for each in drifted if each.model == row.model and each.slice]
    is_everywhere = any(each.model == row.model and not each.slice for each in drifted)
    most = "most " if is_everywhere or len(slices) > MOST_SLICES_NAMED else ""
    where = f" ({most}in {listed(slices[:MOST_SLICES_NAMED])})" if slices else ""
    return f"the scores of {setting.phrase(row.model)}{where}"
