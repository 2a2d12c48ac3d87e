"""Charts that several sections share: a row for each model, class or feature, and gain against cases acted on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt

from reportgen.numerals import percent, plain
from reportgen.render.charts.plot import (
    COLOUR,
    FULL,
    INK,
    Axis,
    Layer,
    Plot,
    chart,
    extent,
    layer,
    metric_axis,
    money_axis,
    number,
    share_axis,
)
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Metric

# Charts with one row for each model, class or feature.


ROW_HEIGHT = 21
AXIS_HEIGHT = 44
MOST_ROWS = 10
# Long names often differ only at their ends, so the middle goes.
SHORTENED = "length(datum.value) > 40 ? slice(datum.value, 0, 22) + '…' + slice(datum.value, -16) : datum.value"
NAME_AXIS = {
    "title": None,
    "grid": False,
    "labelExpr": SHORTENED,
    "labelColor": INK,
    "labelFontSize": 12,
    "labelPadding": 8,
}


class Whisker(NamedTuple):
    name: str
    row: Metric
    colour: str


def whisker_chart(
    results: Results,
    title: str,
    whiskers: Sequence[Whisker],
    width: int = FULL,
    *,
    rule: float = 0,
    reach: float | None = None,
) -> alt.LayerChart:
    """Draws a dot and an interval for each whisker that has a value. The axis includes `rule` and `reach`."""
    figures = Figures(results.setting)
    shown = [each for each in whiskers if each.row.value is not None]
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "x": row.value,
            "low": row.low,
            "high": row.high,
            "colour": colour,
            "tip": f"{name}: {figures.full(row)}",
        }
        for name, row, colour in shown
    ]
    values = [rule, reach, *(row[key] for row in rows for key in ("x", "low", "high"))]
    axis = _value_axis(results, whiskers[0].row.metric, title, [each for each in values if each is not None], width)
    place = {"y": _name_axis([each.name for each in shown]), "color": COLOUR}
    intervals = layer("rule", rows, place | {"x": number("low", **axis), "x2": {"field": "high"}}, strokeWidth=2)
    dots = layer("circle", rows, place | {"x": number("x", **axis)}, size=60, opacity=1)
    return _with_rule([intervals, dots], axis, rows, width, rule)


def stacked_chart(
    results: Results, models: list[str], colours: Mapping[str, str], total: str, title: str
) -> alt.LayerChart:
    """Draws each model's parts as a stacked bar, with a diamond at their sum.

    `colours` names the parts. They stack from zero, negative ones to the left.
    """
    bars = [bar for model in models for bar in _stack(results, model, colours)]
    label = results.setting.label
    totals = [{"name": label(model), "x": results.number(total, model)} for model in models]
    axis = _value_axis(results, total, title, [0.0, *(bar["end"] for bar in bars)])
    place = {"x": number("x", **axis), "y": _name_axis([label(model) for model in models])}
    stacks = layer("bar", bars, place | {"x2": {"field": "end"}, "color": COLOUR}, height=15)
    sums = layer("point", totals, place, shape="diamond", size=70, fill="white", stroke=INK, strokeWidth=1.2, opacity=1)
    return _with_rule([stacks, sums], axis, bars)


def _stack(results: Results, model: str, colours: Mapping[str, str]) -> list[dict[str, Any]]:
    figures = Figures(results.setting)
    reached = {"left": 0.0, "right": 0.0}
    name = results.setting.label(model)
    bars = []
    for part, colour in colours.items():
        row = results.get(part, model)
        if row.value is None:
            continue
        side = "right" if row.value > 0 else "left"
        start = reached[side]
        reached[side] += row.value
        tip = f"{name}, {figures.label(part).lower()}: {figures.full(row)}"
        bars.append({"name": name, "x": start, "end": reached[side], "colour": colour, "tip": tip})
    return bars


def _name_axis(names: Sequence[str]) -> dict[str, Any]:
    return {"field": "name", "type": "nominal", "scale": {"domain": list(names)}, "axis": NAME_AXIS}


def _value_axis(results: Results, metric: str, title: str, values: list[float], width: int = FULL) -> dict[str, Any]:
    return metric_axis(results, metric, title, *extent([values])).options(width // 90)


def _with_rule(
    layers: list[Layer], axis: dict[str, Any], rows: list[dict[str, Any]], width: int = FULL, at: float = 0
) -> alt.LayerChart:
    rule = layer("rule", [{"x": at}], {"x": number("x", **axis)}, color=INK)
    height = AXIS_HEIGHT + ROW_HEIGHT * len({row["name"] for row in rows})
    return chart([rule, *layers], width, height, " ".join(f"{row['tip']}." for row in rows))


# Deep losses far down the ranking would flatten the part that matters, so the axis ends at this share of its top.
DEEPEST_LOSS = 0.4
# The profit curves are drawn this many times as far as any model acts.
REACH = 3


class Origin(NamedTuple):
    """The gain that a chart takes for zero, and the title of its axis."""

    gain: float = 0.0
    title: str = ""


def profit_curves(results: Results) -> alt.LayerChart:
    among = [*results.front_runners, *results.setting.models_of(results.front_runners), "all_positive"]
    return profit_plot(results, among, Origin()).lines("profit", among).chart()


def profit_plot(results: Results, among: Sequence[str], origin: Origin) -> Plot:
    """Makes an empty plot that goes well past the budget and every model's stop, but not so far as to crowd those."""
    _, furthest = extent(curve.x for curve in results.drawn("profit"))
    stops = [dot.x[0] for dot in results.drawn("profit_point") if dot.model in among]
    if results.setting.budget:
        stops.append(results.setting.budget.limit)
    reach = min(furthest, REACH * max(stops, default=0)) or furthest
    return gain_plot(results, "profit", reach_axis(results, "{} acted on, best scores first", reach), 185, origin)


def gain_plot(results: Results, kind: str, x: Axis, height: int, origin: Origin) -> Plot:
    """Makes an empty plot that fits the curves of a kind, with the budget marked."""
    in_view = [[y for at, y in zip(each.x, each.y, strict=True) if at <= x.domain[1]] for each in results.drawn(kind)]
    dots = [each.y for each in results.points_on(kind)]
    low, high = extent([*in_view, *dots])
    if high > 0:
        lowest_dot, _ = extent(dots)
        low = min(max(low, -DEEPEST_LOSS * high), lowest_dot)
    title = origin.title or ("Gain over doing nothing" if results.setting.has_money else "Errors avoided")
    curves = (*results.drawn(kind), *results.points_on(kind))
    moved = tuple(each.model_copy(update={"y": tuple(y - origin.gain for y in each.y)}) for each in curves)
    y = money_axis(results, title, low - origin.gain, high - origin.gain)
    plot = Plot(results.model_copy(update={"curves": moved}), x, y, FULL, height)
    plot.guide(x.domain, (0, 0))
    if budget := results.setting.budget:
        size = f"{plain(budget.limit)} a day" if budget.unit == "actions" else percent(budget.limit)
        plot.marker(budget.limit, f"Budget: {size}")
    return plot


def reach_axis(results: Results, title: str, high: float) -> Axis:
    """Makes an axis of the cases acted on, in the budget's own unit. {} in the title stands for that unit."""
    budget = results.setting.budget
    cases = results.setting.cases
    if budget and budget.unit == "actions":
        return Axis(title.format(f"Number of {cases} a day"), (0, high), ",~g")
    unit = f"Share of {cases} each day" if budget and budget.per_day else f"Share of {cases}"
    return share_axis(title.format(unit), high)
