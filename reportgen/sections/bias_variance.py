"""Is it too rigid or too flexible? Squared loss is split into variance, bias² and noise by refitting on halves.

The intervals allow for the headline rows, the choice of halves and the luck of the one training set.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import hypot, sqrt
from typing import Any, Literal

import altair as alt
import numpy as np
import pandas as pd

from reportgen.measure.curves import as_drawn, series
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Holdout, Refits, failed, plottable, span, typical_row, varied
from reportgen.measure.study import Study
from reportgen.models.recipe import Recipe, design_of, squared_loss
from reportgen.models.workers import all_of
from reportgen.numerals import Sentences, percent
from reportgen.render.charts.bars import stacked_chart
from reportgen.render.charts.plot import FULL, INK, Axis, Chart, Plot, extent, number_axis, panel_width, share_axis
from reportgen.render.frame import SOLID, Look, looks, shade
from reportgen.results.definitions import LOWER, Definition
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Curve, Evidence, Metric, Skipped
from reportgen.sections.section import Section
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate, normal
from reportgen.verdict.audit import Audit

# Measuring: each refit is on one of a pair of disjoint halves of the training rows.


KEY = "bias_variance"
PAIRS = 10
GRID_POINTS, BUNDLE_LINES = 48, 12


@dataclass(frozen=True)
class _Pair:
    rows: int
    outputs: list[Floats]
    along: list[Floats]


def _pair(holdout: Holdout, recipe: Recipe, grid: pd.DataFrame | None, number: int) -> _Pair:
    halves = []
    for training, _ in holdout.splits():
        first = training.deal(0.5, [recipe.seed, 8, number])
        halves.append([training.take(first), training.take(~first)])
    # An estimator's own randomness is part of its variance, so each half gets a seed of its own.
    fits = [[recipe.reseeded(2 * number + side).fit(pair[side]) for pair in halves] for side in (0, 1)]
    along = [] if grid is None else [each[0].predict(grid) for each in fits]
    return _Pair(sum(map(len, halves[0])) // 2, [holdout.predict(each) for each in fits], along)


def measure(refits: Refits) -> Measured:
    study, models = refits.study, []
    refittable = yield from refits.refittable(KEY)
    for model in refittable:
        if study.lineup.predictors[model].kind == "raw":
            yield Skipped(section=KEY, model=model, reason="The Brier score needs probabilities or decisions.")
        else:
            models.append(model)
    decomposed = []
    if models:
        holdout, (feature, grid) = refits.holdout, _grid(refits)
        pairs = max(3, PAIRS // holdout.parts)
        calls = [partial(_pair, holdout, refits.recipe(model), grid, n) for model in models for n in range(pairs)]
        results = refits.workers.run("Bias and variance", calls)
        for number, model in enumerate(models):
            try:
                runs = all_of(results[number * pairs : (number + 1) * pairs])
            except Exception as error:
                yield failed(KEY, model, error)
                continue
            decomposed.append(model)
            yield from _parts(study, model, runs)
            if grid is not None:
                yield from _bundle(model, feature, grid[feature].to_numpy(), runs)
    if decomposed:
        yield from _true_curve(refits, feature)
        yield from _sweep(study, [name for name in study.rankers if name in decomposed])
    elif refittable:
        yield Skipped(section=KEY, reason="No model could be decomposed.")


def _grid(refits: Refits) -> tuple[str, pd.DataFrame | None]:
    """Gives the feature that says most about the target, and copies of a typical row that vary along it."""
    features = refits.holdout.training.features
    ranked = list(features.columns[design_of(refits.holdout.training).by_own_merit])
    usable = plottable(refits.study.spec, features, ranked)
    has_a_column_for_each_class = any(each.ndim == 2 for each in refits.rows.source_outputs.values())
    if not usable or has_a_column_for_each_class:
        return "", None
    return usable[0], varied(typical_row(features), {usable[0]: span(features[usable[0]], GRID_POINTS)})


def _parts(study: Study, model: str, runs: list[_Pair]) -> Measured:
    eval_set, reference = study.headline, study.spec.reference
    rows = study.rows_of(eval_set)
    cases = rows.cases
    outputs = [[_as_deployed(study, model, each) for each in run.outputs] for run in runs]
    # Each array has a row for each pair and a column for each headline row.
    first, second = (np.array([squared_loss(pair[side], cases.truth, False) for pair in outputs]) for side in (0, 1))
    loss = (first + second) / 2
    variance = np.array([np.square(np.subtract(*pair)).reshape(len(cases), -1).sum(axis=1) / 2 for pair in outputs])
    # Every pair is cut from one training set, whose own luck is half the gap between its halves' losses.
    luck = float(np.sqrt(np.mean(np.square((first - second) @ cases.weight / cases.total / 2))))

    def estimate(metric: str, values: Floats) -> Estimate:
        mean = scoring.mean(values.mean(axis=0), cases.weight)
        between = float(np.std(values @ cases.weight / cases.total, ddof=1)) / sqrt(len(values))
        error = hypot(cases.standard_error(mean.influence), between, 0 if metric == "refit_noise" else luck)
        # Only a difference can be negative.
        return normal(mean.value, error) if "bias2" in metric else normal(mean.value, error, floor=0)

    parts = {"refit_loss": loss, "refit_variance": variance, "refit_bias2_plus_noise": loss - variance}
    if reference is not None and reference.truth is not None:
        noise = np.broadcast_to(np.square(rows.reference(reference.truth) - cases.truth), loss.shape)
        parts |= {"refit_bias2": loss - variance - noise, "refit_noise": noise}
    elif reference is not None and reference.noise_variance is not None:
        parts["refit_bias2"] = loss - variance - reference.noise_variance
        yield eval_set.row("refit_noise", reference.noise_variance, model)
    for metric, values in parts.items():
        yield eval_set.row(metric, estimate(metric, values), model)
    yield eval_set.row("refit_rows", runs[0].rows, model)


def _as_deployed(study: Study, model: str, output: Floats) -> Floats:
    """Undoes the shift that `balance` or `prevalence` puts in the probabilities, which would pass for bias."""
    predictor = study.lineup.predictors[model]
    if predictor.prior_ratio is None or not predictor.has_probabilities:
        return output
    odds = (output if output.ndim == 2 else np.column_stack([1 - output, output])) * predictor.prior_ratio
    chances: Floats = odds / odds.sum(axis=1, keepdims=True)
    return chances if output.ndim == 2 else chances[:, 1]


def _bundle(model: str, feature: str, x: Floats, runs: list[_Pair]) -> Iterator[Curve]:
    lines = [line for run in runs for line in run.along]
    for line in lines[:BUNDLE_LINES]:
        yield series("refit_line", model, x, line, label=feature, digits=5)
    yield series("refit_mean", model, x, np.mean(lines, axis=0), label=feature, digits=5)


def _true_curve(refits: Refits, feature: str) -> Iterator[Curve]:
    """Yields the true curve if there is one feature. With several, the true values do not lie on one curve."""
    reference, features = refits.study.spec.reference, refits.holdout.features
    if reference is not None and reference.truth is not None and list(features.columns) == [feature]:
        x = features[feature].to_numpy()
        order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
        rows = order[np.unique(np.linspace(0, len(order) - 1, 2 * GRID_POINTS).astype(int))]
        truth = refits.rows.reference(reference.truth)
        yield series("refit_truth", "", as_drawn(x[rows]), as_drawn(truth[rows]))


def _sweep(study: Study, models: list[str]) -> Iterator[Curve]:
    """Yields the place and value of each model in the largest family that differs in one parameter."""
    families: dict[tuple[str, str], list[str]] = {}
    options = {name: study.lineup.predictors[name].options for name in models}
    for name, each in options.items():
        for parameter in each.params:
            others = sorted((key, value) for key, value in each.params.items() if key != parameter)
            families.setdefault((parameter, repr([each.estimator, each.select, each.balance, others])), []).append(name)
    varying = {
        key: names for key, names in families.items() if len({repr(options[n].params[key[0]]) for n in names}) > 1
    }
    if not varying:
        return
    (parameter, _), names = max(varying.items(), key=lambda family: len(family[1]))

    def size(name: str) -> float:
        value = options[name].params[parameter]
        return float(value) if isinstance(value, int | float) else np.inf

    for place, name in enumerate(sorted(names, key=size)):
        yield series("refit_sweep", name, [place], [0], label=f"{parameter}={options[name].params[parameter]}")


Diagnosis = Literal["bias", "variance", "noise", "unclear"]
# Even the right model has some variance, so a part is a fault only from this share of the loss.
NOTABLE_PART = 0.1


def diagnosis(evidence: Evidence, model: str) -> Diagnosis:
    """Names the part of the loss that clearly outweighs the other, or gives "noise" if both are small."""
    variance = evidence.get("refit_variance", model)
    bias = evidence.get("refit_bias2", model)
    if bias.value is None:
        rest = evidence.get("refit_bias2_plus_noise", model)
        return "variance" if _outweighs(variance, rest) else "unclear"
    if max(bias.number, variance.number) <= NOTABLE_PART * evidence.number("refit_loss", model):
        return "noise"
    if _outweighs(variance, bias):
        return "variance"
    return "bias" if _outweighs(bias, variance) else "unclear"


def _outweighs(larger: Metric, smaller: Metric) -> bool:
    """Says whether each value lies clearly beyond the other, going by its own interval.

    Both intervals include the same training set's noise, so asking them not to overlap would count it twice.
    """
    return larger.is_clearly_above(smaller.number) and smaller.is_clearly_below(larger.number)


# Wording.


# Where noise cannot be split off, variance is worth acting on from this share of the loss.
NOTABLE_VARIANCE = 0.2
OPENINGS: dict[Diagnosis, str] = {
    "bias": "{label} is too rigid",
    "variance": "{label} is too flexible",
    "noise": "Neither matters much for {name}",
    "unclear": "Neither clearly dominates for {name}",
}


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("refit_loss")
    if audit.get("refit_bias2", model).value is None:
        yield from _with_unknown_noise(audit, model)
    else:
        yield _with_known_noise(audit, model)
    yield from _other_models(audit, model)

    sweep = audit.evidence.drawn("refit_sweep")
    if sweep:
        best = min(sweep, key=lambda each: audit.evidence.number("refit_loss", each.model))
        yield f"At this size the loss is lowest at {best.label}."


def _share_of_loss(audit: Audit, part: str, model: str) -> str:
    """Writes a part as a percentage of the loss, since its squared units mean little to a reader."""
    loss = audit.evidence.number("refit_loss", model)
    return percent(round(max(audit.evidence.number(part, model), 0) / loss, 2) if loss else 0)


def _with_known_noise(audit: Audit, model: str) -> str:
    variance = _share_of_loss(audit, "refit_variance", model)
    noise = _share_of_loss(audit, "refit_noise", model)
    if audit.get("refit_bias2", model).is_clearly_below(0):
        return (
            f"The stated noise looks too high: it would be {noise} of the loss of {audit.name(model)}, "
            f"and variance is {variance}."
        )
    opening = OPENINGS[diagnosis(audit.evidence, model)].format(label=audit.label(model), name=audit.name(model))
    bias = _share_of_loss(audit, "refit_bias2", model)
    return f"{opening}: bias is {bias} of its loss, variance {variance} and noise {noise}."


def _with_unknown_noise(audit: Audit, model: str) -> Sentences:
    loss = audit.evidence.number("refit_loss", model)
    share = audit.evidence.number("refit_variance", model) / loss if loss else 0.0
    yield f"Variance is {percent(round(share, 2))} of the loss of {audit.name(model)}."
    if share >= NOTABLE_VARIANCE:
        remedy = "Averaging or regularisation would cut it"
    else:
        remedy = "Steadying it can gain no more than that"
    yield f"{remedy}; the rest is bias² and noise, which cannot be told apart unless the noise is known."


def _other_models(audit: Audit, model: str) -> Sentences:
    others = [name for name in audit.evidence.having("refit_loss") if name != model]
    rigid = [name for name in others if diagnosis(audit.evidence, name) == "bias"]
    flexible = [name for name in others if diagnosis(audit.evidence, name) == "variance"]
    if rigid:
        yield f"{audit.opening(rigid, 'is', 'are')} too rigid: bias outweighs the variance."
    if flexible:
        yield f"{audit.opening(flexible, 'is', 'are')} too flexible: variance outweighs the bias."


# Charts.


COLOURS = {
    "refit_noise": "#CDD2D8",
    "refit_bias2": "#3B4A6B",
    "refit_bias2_plus_noise": "#3B4A6B",
    "refit_variance": "#DDAA33",
}


def parts_of_the_loss(results: Results) -> list[str]:
    if results.having("refit_noise"):
        return ["refit_noise", "refit_bias2", "refit_variance"]
    return ["refit_bias2_plus_noise", "refit_variance"]


def swept_parameter(results: Results) -> str:
    """Names the parameter in which a family of the models differs, or gives "" if there is none."""
    members = results.drawn("refit_sweep")
    return members[0].label.partition("=")[0] if members else ""


def refit_parts(results: Results) -> alt.LayerChart:
    colours = {part: COLOURS[part] for part in parts_of_the_loss(results)}
    title = Figures(results.setting).squared_name
    return stacked_chart(results, results.having("refit_loss"), colours, "refit_loss", title)


def bundle(results: Results, model: str) -> alt.LayerChart:
    (mean,) = results.drawn("refit_mean", model)
    colour = looks(results.setting)[model].colour
    x = number_axis("", mean.x[0], mean.x[-1], nice=False)
    plot = Plot(results, x, _output_axis(results, model), panel_width(len(results.drawn("refit_mean"))), 165)
    for fit in results.drawn("refit_line", model):
        plot.line(fit.x, fit.y, Look(shade(colour, 0.4), SOLID), 0.7)
    plot.line(mean.x, mean.y, Look(colour, SOLID), 2, "Mean of the fits")
    for truth in results.drawn("refit_truth"):
        plot.line(truth.x, truth.y, Look(INK, (4, 3)), 1.1, "True curve")
    return plot.chart()


def _output_axis(results: Results, model: str) -> Axis:
    if results.model(model).kind != "quantity":
        return share_axis("Probability")
    # The extremes are trimmed, since one wild fit would flatten the others.
    values = sorted(y for curve in results.drawn("refit_line") + results.drawn("refit_truth") for y in curve.y)
    trimmed = len(values) // 200
    return number_axis("Prediction", values[trimmed], values[-1 - trimmed])


def sweep(results: Results) -> alt.LayerChart:
    figures = Figures(results.setting)
    members = results.drawn("refit_sweep")
    parameter = swept_parameter(results)
    places = [member.x[0] for member in members]
    names = [member.label.removeprefix(f"{parameter}=") for member in members]
    metrics = [*parts_of_the_loss(results), "refit_loss"]
    heights = {metric: [results.number(metric, member.model) for member in members] for metric in metrics}

    x = Axis(parameter, (-0.2, places[-1] + 0.2), ticks=places, names=names)
    y = number_axis(figures.squared_name, *extent([*heights.values(), [0]]))
    plot = Plot(results, x, y, FULL, 200)
    for metric, line in heights.items():
        look = Look(COLOURS[metric], SOLID) if metric in COLOURS else Look(INK, (4, 3))
        plot.line(places, line, look, 2)
        plot.dots(places, line, look.colour, 36, figures.label(metric), fillOpacity=1)
        plot.remarks.append(f"{figures.label(metric)}: {', '.join(map(y.text, line))}.")
    return plot.chart()


def view(results: Results) -> dict[str, Any]:
    return {
        "names": results.having("refit_loss"),
        "parts": parts_of_the_loss(results),
        "part_colours": COLOURS,
        "swept": swept_parameter(results),
    }


METRICS = {
    "refit_rows": Definition("Rows in a half", "count"),
    "refit_loss": Definition("Loss", "quantity", LOWER),
    "refit_variance": Definition("Variance", "quantity", LOWER),
    "refit_bias2_plus_noise": Definition("Bias² + noise", "quantity", LOWER),
    "refit_bias2": Definition("Bias²", "quantity", LOWER),
    "refit_noise": Definition("Noise", "quantity"),
}

SECTION = Section(
    key="bias_variance",
    question="Is it too rigid or too flexible?",
    metrics=METRICS,
    curves=("refit_line", "refit_mean", "refit_truth", "refit_sweep"),
    is_analysis=True,
    refit=measure,
    answer=answer,
    view=view,
    charts={
        "refit_parts": Chart(refit_parts, "Each model's loss as noise, bias squared and variance"),
        "bundle": Chart(bundle, "Fits on different training rows around their mean"),
        "sweep": Chart(sweep, "Bias and variance against a parameter"),
    },
)
