"""What a model relies on, and how its output moves along one feature and over two."""

from functools import partial
from math import hypot, sqrt

import numpy as np
import pandas as pd
from scipy.special import expit

from reportgen.measure.curves import as_drawn, series, some_rows
from reportgen.measure.eval_set import Measured
from reportgen.measure.grid import plottable, span, varied
from reportgen.measure.refits import Refits
from reportgen.measure.study import Study
from reportgen.models.recipe import squared_loss
from reportgen.models.scores import Rescorer
from reportgen.models.workers import all_of
from reportgen.results.records import Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.intervals import normal
from reportgen.tasks.binary.study import BinaryStudy

SECTION = "model_shape"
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
    """Each row's loss, by feature and shuffle."""
    orders = [np.random.default_rng([seed, 10, n]).permutation(len(truth)) for n in range(SHUFFLES)]

    def loss(name: str, order: Ints) -> Floats:
        frame = rescorer.features.copy()
        frame[name] = frame[name].iloc[order].set_axis(frame.index)
        return squared_loss(rescorer.predict(frame, fold), truth, margins)

    return np.array([[loss(name, order) for order in orders] for name in names])


def measure(refits: Refits) -> Measured:
    study, sample, predictors = refits.study, refits.study.headline, refits.study.lineup.predictors
    models = [name for name in refits.preference if predictors[name].rescorer is not None]
    if not models:
        yield Skipped(section=SECTION, reason="A column cannot score altered rows. Give a model as an estimator.")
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
        yield sample.row("importance", estimate, model, variant=name)

    usable = plottable(study.spec, rescorer.features, sorted(names, key=lambda name: -importance[name]))
    if not usable or margins:
        yield Skipped(section=SECTION, model=model, reason="Its shape needs probabilities and a numeric feature.")
        return
    yield from _along(study, model, rescorer, usable[0])
    if isinstance(study, BinaryStudy) and usable[1:]:
        yield from _surface(study, model, rescorer, usable[0], usable[1])


def _averaged(study: Study, rescorer: Rescorer, values: dict[str, Floats], most: int) -> Floats:
    """Partial dependence: the mean output over some rows, with these features set to each of the values."""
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
