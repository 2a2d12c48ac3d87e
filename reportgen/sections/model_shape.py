"""What does it rely on? Permutation importance, and partial dependence on one feature and on two."""

from dataclasses import replace
from functools import partial
from math import hypot, sqrt
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy.special import expit

from reportgen.measure.curves import as_drawn, series, some_rows
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Refits, plottable, span, varied
from reportgen.measure.study import Study
from reportgen.models.recipe import squared_loss
from reportgen.models.scores import Rescorer
from reportgen.models.workers import all_of
from reportgen.numerals import Sentences, listed, percent, plain
from reportgen.render.charts.bars import MOST_ROWS, Whisker, whisker_chart
from reportgen.render.charts.plot import FULL, HALF, Box, Chart, Plot, extent, number_axis, share_axis
from reportgen.render.frame import PALETTE, SOLID, Look, highlighted, looks, shade
from reportgen.results.definitions import Definition
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Curve, Metric, Skipped
from reportgen.sections.section import Section
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.intervals import normal
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.audit import Audit

KEY = "model_shape"
SHUFFLES = 3
LINE_POINTS, SURFACE_POINTS, HISTOGRAM_BINS = 40, 25, 24
# The rows whose other features are averaged over, and those drawn on the surface for each class.
LINE_ROWS, SURFACE_ROWS, DOTS = 200, 40, 150
MOST_CLASS_LINES = 7
# A worker is sent the model once for each batch of features.
MOST_BATCHES = 16


def _shuffled(
    rescorer: Rescorer, fold: Ints | None, truth: Floats, margins: bool, seed: int, names: list[str]
) -> Floats:
    """Gives each row's loss with one feature shuffled, by feature and shuffle."""
    orders = [np.random.default_rng([seed, 10, n]).permutation(len(truth)) for n in range(SHUFFLES)]

    def loss(name: str, order: Ints) -> Floats:
        frame = rescorer.features.copy()
        frame[name] = frame[name].iloc[order].set_axis(frame.index)
        return squared_loss(rescorer.predict(frame, fold), truth, margins)

    return np.array([[loss(name, order) for order in orders] for name in names])


def measure(refits: Refits) -> Measured:
    study, eval_set, predictors = refits.study, refits.study.headline, refits.study.lineup.predictors
    models = [name for name in refits.preference if predictors[name].rescorer is not None]
    if not models:
        yield Skipped(section=KEY, reason="A column cannot score altered rows. Give a model as an estimator.")
        return
    model, cases = refits.own_first(models), refits.rows.cases
    whole, margins = predictors[model].rescorer, predictors[model].kind == "raw"
    assert whole is not None
    rescorer = Rescorer(whole.features.iloc[refits.rows.kept], whole.predict)
    names = list(rescorer.features.columns)
    size = -(-len(names) // MOST_BATCHES)
    shuffled = partial(_shuffled, rescorer, cases.fold, cases.truth, margins, study.spec.seed)
    calls = [partial(shuffled, names[start : start + size]) for start in range(0, len(names), size)]
    losses = np.concatenate(all_of(refits.workers.run("Permutation importance", calls)))
    importance = {}
    for name, rise in zip(names, losses - squared_loss(refits.rows.output(model), cases.truth, margins), strict=True):
        mean = scoring.mean(rise.mean(axis=0), cases.weight)
        between = float(np.std(rise @ cases.weight / cases.total, ddof=1)) / sqrt(SHUFFLES)
        importance[name] = mean.value
        estimate = normal(mean.value, hypot(cases.standard_error(mean.influence), between))
        yield eval_set.row("importance", estimate, model, variant=name)

    usable = plottable(study.spec, rescorer.features, sorted(names, key=lambda name: -importance[name]))
    if not usable or margins:
        yield Skipped(section=KEY, model=model, reason="Its shape needs probabilities and a numeric feature.")
        return
    yield from _along(study, model, rescorer, usable[0])
    if isinstance(study, BinaryStudy) and usable[1:]:
        yield from _surface(study, model, rescorer, usable[0], usable[1])


def _averaged(study: Study, rescorer: Rescorer, values: dict[str, Floats], most: int) -> Floats:
    """Gives the partial dependence: the mean output over some rows, with these features set to each of the values."""
    others = len(rescorer.features.columns) > len(values)
    rows = rescorer.features.iloc[
        some_rows(study.rows_of(study.headline).cases.weight, most if others else 1, study.spec.seed)
    ]
    output = rescorer.predict(varied(rows, values), None)
    mean: Floats = output.reshape(-1, len(rows), *output.shape[1:]).mean(axis=1)
    return mean


def _numbers(column: pd.Series) -> Floats:
    return column.to_numpy(np.float64, na_value=np.nan)


def _along(study: Study, model: str, rescorer: Rescorer, feature: str) -> Measured:
    cases, names, x = (
        study.rows_of(study.headline).cases,
        study.data.target.names,
        span(rescorer.features[feature], LINE_POINTS),
    )
    output = _averaged(study, rescorer, {feature: x}, LINE_ROWS)
    if output.ndim == 1:
        yield series("shape", model, x, output, label=feature)
    else:
        yield series("shape", model, x[:0], x[:0], label=feature)
        for each in np.sort(np.argsort(-np.ptp(output, axis=0), kind="stable")[:MOST_CLASS_LINES]):
            yield series("shape_of_class", model, x, output[:, each], label=names[each])
    edges, values = np.linspace(x[0], x[-1], HISTOGRAM_BINS + 1), _numbers(rescorer.features[feature])
    parts = {name: cases.classes == k for k, name in enumerate(names)} if len(names) == 2 else {"": ~np.isnan(values)}
    for name, rows in parts.items():
        mass, _ = np.histogram(values[rows], edges, weights=cases.weight[rows])
        yield series("shape_rows", model, edges[:-1], mass / (mass.sum() or 1), edges[1:], label=name)


def _surface(study: BinaryStudy, model: str, rescorer: Rescorer, first: str, second: str) -> Measured:
    from contourpy import contour_generator

    cases, predictor = study.rows_of(study.headline).cases, study.lineup.predictors[model]
    x, y = np.meshgrid(span(rescorer.features[first], SURFACE_POINTS), span(rescorer.features[second], SURFACE_POINTS))
    z = _averaged(study, rescorer, {first: x.ravel(), second: y.ravel()}, SURFACE_ROWS)
    yield series("surface", model, x.ravel(), y.ravel(), z, label=second, digits=5)
    levels = {"even": 0.5}
    if study.spec.has_money and (bayes := study.costs.bayes_threshold) is not None:
        levels["cheapest"] = float(expit(np.log(bayes / (1 - bayes)) - predictor.prior_shift))
    contours = contour_generator(x, y, z.reshape(x.shape), line_type="Separate")
    for label, level in levels.items():
        for line in contours.lines(level):
            yield series("boundary", model, *np.asarray(line).T, label=label, digits=5)
    both = np.column_stack([_numbers(rescorer.features[first]), _numbers(rescorer.features[second])])
    inside = ((both >= [x.min(), y.min()]) & (both <= [x.max(), y.max()])).all(axis=1)
    for number, name in enumerate(study.data.target.names):
        rows = np.flatnonzero(inside & (cases.classes == number))
        dots = both[rows[some_rows(cases.weight[rows], DOTS, study.spec.seed)]]
        yield series("surface_rows", model, *map(as_drawn, dots.T), label=name)


MOST_NAMED = 3


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("importance")
    yield from _importance(audit, model)
    for line in audit.evidence.drawn("shape", model):
        if line.y and min(line.y) < max(line.y):
            yield _range_along(audit, line)


def _importance(audit: Audit, model: str) -> Sentences:
    features = sorted(audit.evidence.every("importance", model), key=lambda row: -row.number)
    important = [row.variant for row in features if row.is_clearly_above(0)]
    leading = [row.variant for row in features[: min(MOST_NAMED, len(important))]]
    if not important:
        yield f"No single feature clearly matters to {audit.name(model)}: shuffling one leaves its loss within noise."
        return
    yield f"{audit.label(model)} relies most on {listed(leading)}."
    unsure = [name for name in leading if name not in important]
    if unsure:
        yield f"The figure for {listed(unsure)} could be chance."
    idle = len(features) - len(important)
    if idle:
        yield f"Shuffling does no clear harm for {plain(idle)} of the {plain(len(features))} features."


def _range_along(audit: Audit, line: Curve) -> str:
    is_quantity = audit.setting.facts.predicts_quantity

    def point(y: float) -> str:
        height = plain(y) if is_quantity else percent(round(y, 3))
        return f"{height} at {plain(line.x[line.y.index(y)])}"

    output = "prediction" if is_quantity else "probability"
    return f"Along {line.label}, its average {output} runs from {point(min(line.y))} to {point(max(line.y))}."


# Charts.


# The colours of the negative class and of the positive one.
CLASS_COLOURS = ("#5B6470", "#C2500A")
CLASS_SHAPES = ("circle", "triangle")


def most_important(results: Results, model: str) -> list[Metric]:
    return sorted(results.every("importance", model), key=lambda row: -row.number)


def importance(results: Results, model: str) -> alt.LayerChart:
    colour = looks(results.setting)[model].colour
    whiskers = [Whisker(row.variant, row, colour) for row in most_important(results, model)[:MOST_ROWS]]
    return whisker_chart(results, "Rise in loss when it is shuffled", whiskers)


def along(results: Results, model: str) -> alt.LayerChart:
    """Draws the output along one feature, over histograms of the rows. Of two classes, the second is on top."""
    (line,) = results.drawn("shape", model)
    histograms = results.drawn("shape_rows")
    classes = results.drawn("shape_of_class")
    if results.model(model).kind == "quantity":
        y = number_axis("Prediction", *extent([line.y]), nice=False)
    else:
        y = replace(share_axis("Probability"), ticks=(0, 0.25, 0.5, 0.75, 1))
    low, high = y.domain
    strip = 0.16 * ((high - low) or 1)
    y = replace(y, domain=(low - 1.1 * strip * len(histograms), high))
    x = number_axis(line.label, histograms[0].x[0], histograms[0].z[-1], nice=False)
    plot = Plot(results, x, y, HALF if results.drawn("surface") else FULL, 270)

    for number, bars in enumerate(histograms):
        base = y.domain[0] + 1.05 * strip * number
        scale = strip / (max(bars.y) or 1)
        colour = shade(CLASS_COLOURS[number], 0.55)
        plot.boxes(
            Box(left, right, base, base + share * scale, colour, f"{percent(share)} of the {bars.label} rows")
            for left, share, right in zip(bars.x, bars.y, bars.z, strict=True)
            if share
        )
    plot.line(line.x, line.y, Look(looks(results.setting)[model].colour, SOLID), 2.2, results.setting.label(model))
    plot.labelled(classes, highlighted(curve.label for curve in classes))
    return plot.chart()


def surface(results: Results, model: str) -> alt.LayerChart:
    (grid,) = results.drawn("surface", model)
    (line,) = results.drawn("shape", model)
    x = number_axis(line.label, min(grid.x), max(grid.x), nice=False)
    y = number_axis(grid.label, min(grid.y), max(grid.y), nice=False)
    half_width = _half_step(grid.x)
    half_height = _half_step(grid.y)

    def cell(across: float, up: float, chance: float) -> Box:
        colour = shade("#F0A35E", 0.04 + 0.96 * chance)
        tip = percent(round(chance, 2))
        return Box(across - half_width, across + half_width, up - half_height, up + half_height, colour, tip)

    plot = Plot(results, x, y, HALF, 270)
    plot.boxes(map(cell, grid.x, grid.y, grid.z))
    for dots, colour, shape in zip(results.drawn("surface_rows"), CLASS_COLOURS, CLASS_SHAPES, strict=True):
        plot.dots(dots.x, dots.y, colour, 13, fillOpacity=0.75, shape=shape)
    for boundary in results.drawn("boundary"):
        plot.line(boundary.x, boundary.y, PALETTE[0] if boundary.label == "even" else Look("#14497A", (5, 3)))
    return plot.chart()


def _half_step(values: tuple[float, ...]) -> float:
    steps = max(len(set(values)) - 1, 1)
    return (max(values) - min(values)) / steps / 2


MOST_TABLED = 4


def view(results: Results) -> dict[str, Any]:
    model = results.having("importance")[0]
    loss = Figures(results.setting).squared_name.replace("Mean", "mean")
    return {
        "name": model,
        "line": results.drawn("shape"),
        "classes": [curve.label for curve in results.drawn("shape_of_class")],
        "boundaries": [curve.label for curve in results.drawn("boundary")],
        "top": [(row.variant, row.variant) for row in most_important(results, model)[:MOST_TABLED]],
        "loss": "error rate" if results.model(model).kind == "raw" else loss,
    }


METRICS = {"importance": Definition("Rise in loss when shuffled", "quantity", variant="feature")}

SECTION = Section(
    key="model_shape",
    question="What does it rely on?",
    metrics=METRICS,
    curves=("shape", "shape_of_class", "shape_rows", "surface", "surface_rows", "boundary"),
    is_analysis=True,
    refit=measure,
    answer=answer,
    view=view,
    charts={
        "importance": Chart(importance, "Permutation importance"),
        "along": Chart(along, "The model's output along one feature"),
        "surface": Chart(surface, "The model's probability over two features"),
    },
)
