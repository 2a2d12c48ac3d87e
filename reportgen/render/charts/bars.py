"""Charts with one row a model."""

from typing import Any

import altair as alt

from reportgen.render.charts.plot import FULL, INK, Axis, extent, money_axis, table
from reportgen.render.looks import PART_COLOURS, looks
from reportgen.results.catalogue import BREAKDOWN_PARTS, METRICS
from reportgen.results.figures import Figures
from reportgen.results.records import Results

ROW_HEIGHT, AXIS_HEIGHT = 21, 44


def _axis(results: Results, metric: str, title: str, values: list[float]) -> dict[str, Any]:
    low, high = extent([values, [0]])
    unit = Figures(results.setting).unit(metric)
    if unit.startswith("money"):
        return money_axis(results, title, low, high).options(7)
    return Axis(title, (low, high), "~%" if unit == "rate" else "~g", nice=True).options(7)


def _rows(names: list[str]) -> alt.Y:
    axis = alt.Axis(title=None, grid=False, labelLimit=240, labelColor=INK, labelFontSize=12, labelPadding=8)
    return alt.Y("model:N", scale=alt.Scale(domain=names), axis=axis)


def _with_zero(layers: list[alt.Chart], x: alt.X, rows: int) -> alt.LayerChart:
    zero = table([{"x": 0}]).mark_rule(color=INK).encode(x=x)
    return alt.LayerChart(layer=[*layers, zero], width=FULL, height=AXIS_HEIGHT + ROW_HEIGHT * rows)


def leads(results: Results) -> alt.LayerChart:
    metric, model, look = results.setting.decide_by, results.verdict.model, looks(results.setting)
    differences = [results.get(metric, model, other) for other in results.verdict.leaderboard]
    rows = [
        {
            "model": row.versus,
            "x": row.value,
            "low": row.low,
            "high": row.high,
            "colour": look[row.versus].colour,
        }
        for row in differences
        if row.value is not None
    ]
    values = [value for row in differences for value in (row.value, row.low, row.high) if value is not None]
    axis = _axis(results, metric, f"Difference in {METRICS[metric].label.lower()}", values)
    base = table(rows).encode(y=_rows([str(row["model"]) for row in rows]), color=alt.Color("colour:N", scale=None))
    whiskers = base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", **axis), x2="high:Q")
    dots = base.mark_circle(size=60, opacity=1).encode(x=alt.X("x:Q", **axis))
    return _with_zero([whiskers, dots], alt.X("x:Q", **axis), len(rows))


def breakdown(results: Results) -> alt.LayerChart:
    """Parts stack to the right of zero, and negative ones to the left. A diamond marks their sum."""
    models = [name for name in results.rankers if results.get("variance", name).value is not None]
    bars, edges = [], [0.0]
    for model in models:
        reached = {True: 0.0, False: 0.0}
        for part in BREAKDOWN_PARTS:
            if (value := results.get(part, model).value) is not None:
                start = reached[value > 0]
                reached[value > 0] += value
                bars.append({"model": model, "x": start, "end": start + value, "colour": PART_COLOURS[part]})
        edges += reached.values()
    totals = [{"model": model, "x": results.number("breakdown_error", model)} for model in models]
    title = {
        "error": "Error rate",
        "balanced_error": "Balanced error rate",
        "cost": "Cost of errors per case",
    }
    x, y = (
        alt.X("x:Q", **_axis(results, "breakdown_error", title[results.setting.breakdown_loss], edges)),
        _rows(models),
    )
    parts = table(bars).mark_bar(height=15).encode(x=x, x2="end:Q", y=y, color=alt.Color("colour:N", scale=None))
    sums = table(totals).mark_point(shape="diamond", size=70, fill="white", stroke=INK, strokeWidth=1.2, opacity=1)
    return _with_zero([parts, sums.encode(x=x, y=y)], x, len(models))
