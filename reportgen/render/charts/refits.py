"""Charts of the analyses that refit or rescore a model."""

from dataclasses import replace

import altair as alt

from reportgen.numerals import percent
from reportgen.render.charts.plot import FULL, HALF, INK, Axis, Plot, extent, metric_axis, number_axis, share_axis
from reportgen.render.looks import PALETTE, PART_COLOURS, SOLID, Look, highlighted, looks, shade
from reportgen.results.catalogue import BALANCES, REFIT_PARTS, SELECTION_METHODS
from reportgen.results.figures import Figures
from reportgen.results.judged import Results

NEGATIVE, POSITIVE = "#5B6470", "#C2500A"


def _panel_width(panels: int) -> int:
    return 160 if panels % 4 == 0 else 212


def learning(results: Results, model: str) -> alt.LayerChart:
    """Every model's panel has the same scale."""
    (held_out,), (training,) = results.drawn("learning", model), results.drawn("learning_training", model)
    floor = results.get("unavoidable_error", model).value
    errors = [each.y for kind in ("learning", "learning_training") for each in results.drawn(kind)]
    _, high = extent([*errors, [floor or 0]])
    # A flexible model on a handful of rows can be off by any amount.
    high = min(high, 2.5 * max(floor or 0, *(each[-1] for each in errors)))
    x = Axis("Training rows", (held_out.x[0] / 1.2, held_out.x[-1] * 1.2), ",d", log=True, ticks=held_out.x[::-2])
    y = metric_axis(results, "learning_error", Figures(results.setting).loss_name, 0, high)
    plot, colour = (
        Plot(results, x, y, _panel_width(len(results.drawn("learning"))), 175),
        looks(results.setting)[model].colour,
    )
    if floor is not None:
        plot.line(x.domain, (floor, floor), Look(INK, SOLID), 0.9)
    # A PDF viewer lays out a line even where it is clipped, and may run out of memory on a wild one.
    on_training, on_held_out = ([min(each, 20 * high) for each in line.y] for line in (training, held_out))
    plot.line(training.x, on_training, Look(colour, (2, 2)), 1.4, "Training rows")
    plot.line(held_out.x, on_held_out, Look(colour, SOLID), 2, "Held-out rows")
    plot.dots(held_out.x, held_out.y, colour, 28, fillOpacity=1)
    return plot.chart()


def bundle(results: Results, model: str) -> alt.LayerChart:
    (mean,), colour = results.drawn("refit_mean", model), looks(results.setting)[model].colour
    # From most of the values, since a wild fit's ends would flatten the others.
    values = sorted(y for kind in ("refit_line", "refit_truth") for each in results.drawn(kind) for y in each.y)
    low, high = values[len(values) // 200], values[-1 - len(values) // 200]
    y = share_axis("Probability") if results.setting.task == "binary" else number_axis("Prediction", low, high)
    plot = Plot(
        results,
        number_axis("", mean.x[0], mean.x[-1], nice=False),
        y,
        _panel_width(len(results.drawn("refit_mean"))),
        165,
    )
    for each in results.drawn("refit_line", model):
        plot.line(each.x, each.y, Look(shade(colour, 0.4), SOLID), 0.7)
    plot.line(mean.x, mean.y, Look(colour, SOLID), 2, "Mean of the fits")
    for each in results.drawn("refit_truth"):
        plot.line(each.x, each.y, Look(INK, (4, 3)), 1.1, "True curve")
    return plot.chart()


def sweep(results: Results) -> alt.LayerChart:
    members = results.drawn("refit_sweep")
    places, (parameter, _, _) = [each.x[0] for each in members], members[0].label.partition("=")
    metrics = [*REFIT_PARTS[bool(results.having("refit_noise"))], "refit_loss"]
    values = {metric: [results.number(metric, each.model) for each in members] for metric in metrics}
    names = [each.label.partition("=")[2] for each in members]
    x = Axis(parameter, (-0.2, places[-1] + 0.2), ticks=places, names=names)
    y = number_axis(Figures(results.setting).squared_name, *extent([*values.values(), [0]]))
    plot = Plot(results, x, y, FULL, 200)
    for metric, heights in values.items():
        label = Figures(results.setting).label(metric)
        plot.line(places, heights, Look(PART_COLOURS.get(metric, INK), SOLID if metric in PART_COLOURS else (4, 3)), 2)
        plot.dots(places, heights, PART_COLOURS.get(metric, INK), 36, label, fillOpacity=1)
        plot.remarks.append(f"{label}: {', '.join(map(y.text, heights))}.")
    return plot.chart()


def selection(results: Results) -> alt.LayerChart:
    lines = results.drawn("selection")
    x = Axis("Features kept", (lines[0].x[0], lines[0].x[-1]), ",d", log=True, ticks=lines[0].x)
    y = number_axis(Figures(results.setting).squared_name, *extent(each.y for each in lines))
    return Plot(results, x, y).labelled(lines, highlighted(SELECTION_METHODS)).chart()


def lasso_path(results: Results) -> alt.LayerChart:
    lines = results.drawn("lasso_path")
    x = Axis("Penalty, as a share of the strongest", (0.01, 1), "~%", log=True, ticks=(0.01, 0.03, 0.1, 0.3, 1))
    y = number_axis("Standardised coefficient", *extent([*(each.y for each in lines), [0]]))
    return Plot(results, x, y).labelled(lines, highlighted(each.label for each in lines)).chart()


def imbalance_reliability(results: Results) -> alt.LayerChart:
    plot = Plot(results, share_axis("Predicted probability"), share_axis("Observed share"), height=212)
    return plot.guide((0, 1), (0, 1)).labelled(results.drawn("imbalance_reliability"), highlighted(BALANCES)).chart()


def along(results: Results, model: str) -> alt.LayerChart:
    """The output along one feature. Under it, where the rows lie: with two classes, the second above the first."""
    (line,), rows, classes = results.drawn("shape", model), results.drawn("shape_rows"), results.drawn("shape_of_class")
    is_quantity = results.setting.task == "regression"
    low, high = extent([line.y]) if is_quantity else (0.0, 1.0)
    strip = 0.16 * ((high - low) or 1)
    y = (
        number_axis("Prediction", low, high, nice=False)
        if is_quantity
        else replace(share_axis("Probability"), ticks=(0, 0.25, 0.5, 0.75, 1))
    )
    y = replace(y, domain=(low - 1.1 * strip * len(rows), high))
    x = number_axis(line.label, rows[0].x[0], rows[0].z[-1], nice=False)
    plot = Plot(results, x, y, HALF if results.drawn("surface") else FULL, 270)
    for number, bars in enumerate(rows):
        base, scale = y.domain[0] + 1.05 * strip * number, strip / (max(bars.y) or 1)
        colour = shade((NEGATIVE, POSITIVE)[number], 0.55)
        plot.boxes(
            (a, b, base, base + h * scale, colour, f"{percent(h)} of the {bars.label} rows")
            for a, h, b in zip(bars.x, bars.y, bars.z, strict=True)
            if h
        )
    plot.line(line.x, line.y, Look(looks(results.setting)[model].colour, SOLID), 2.2, model)
    return plot.labelled(classes, highlighted(each.label for each in classes)).chart()


def surface(results: Results, model: str) -> alt.LayerChart:
    (grid,), (line,) = results.drawn("surface", model), results.drawn("shape", model)
    xs, ys = sorted(set(grid.x)), sorted(set(grid.y))
    dx, dy = ((each[-1] - each[0]) / max(len(each) - 1, 1) / 2 for each in (xs, ys))
    x, y = number_axis(line.label, xs[0], xs[-1], nice=False), number_axis(grid.label, ys[0], ys[-1], nice=False)
    plot = Plot(results, x, y, HALF, 270)
    cells = zip(grid.x, grid.y, grid.z, strict=True)
    plot.boxes(
        (a - dx, a + dx, b - dy, b + dy, shade("#F0A35E", 0.04 + 0.96 * chance), percent(round(chance, 2)))
        for a, b, chance in cells
    )
    for dots, colour, shape in zip(
        results.drawn("surface_rows"), (NEGATIVE, POSITIVE), ("circle", "triangle"), strict=True
    ):
        plot.dots(dots.x, dots.y, colour, 13, fillOpacity=0.75, shape=shape)
    for each in results.drawn("boundary"):
        plot.line(each.x, each.y, PALETTE[0] if each.label == "even" else Look("#14497A", (5, 3)))
    return plot.chart()
