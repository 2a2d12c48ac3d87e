"""Squared loss as variance, bias² and noise, by refitting on pairs of disjoint halves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import hypot, sqrt

import numpy as np
import pandas as pd

from reportgen.measure.curves import as_drawn, series
from reportgen.measure.eval_set import Measured
from reportgen.measure.grid import plottable, span, typical_row, varied
from reportgen.measure.refits import Refits, Trial, failed
from reportgen.measure.study import Study
from reportgen.models.recipe import Recipe, squared_loss
from reportgen.models.selection import design_of
from reportgen.models.workers import all_of
from reportgen.results.records import Curve, Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate, normal

SECTION = "bias_variance"
PAIRS = 10
GRID_POINTS, BUNDLE_LINES = 48, 12


@dataclass(frozen=True)
class _Pair:
    rows: int
    outputs: list[Floats]
    along: list[Floats]


def _pair(trial: Trial, recipe: Recipe, grid: pd.DataFrame | None, number: int) -> _Pair:
    halves = []
    for training, _ in trial.splits():
        first = training.deal(0.5, [recipe.seed, 8, number])
        halves.append([training.take(first), training.take(~first)])
    # An estimator's own randomness is part of its variance, so each half gets a seed of its own.
    fits = [[recipe.reseeded(2 * number + side).fit(pair[side]) for pair in halves] for side in (0, 1)]
    along = [] if grid is None else [each[0].predict(grid) for each in fits]
    return _Pair(sum(map(len, halves[0])) // 2, [trial.predict(each) for each in fits], along)


def measure(refits: Refits) -> Measured:
    study, models = refits.study, []
    refittable = yield from refits.refittable(SECTION)
    for model in refittable:
        if study.lineup.predictors[model].kind == "raw":
            yield Skipped(section=SECTION, model=model, reason="The Brier score needs probabilities or decisions.")
        else:
            models.append(model)
    decomposed = []
    if models:
        trial, (feature, grid) = refits.trial, _grid(refits)
        pairs = max(3, PAIRS // trial.parts)
        calls = [partial(_pair, trial, refits.recipe(model), grid, n) for model in models for n in range(pairs)]
        results = refits.workers.run("Bias and variance", calls)
        for number, model in enumerate(models):
            try:
                runs = all_of(results[number * pairs : (number + 1) * pairs])
            except Exception as error:
                yield failed(SECTION, model, error)
                continue
            decomposed.append(model)
            yield from _parts(study, model, runs)
            if grid is not None:
                yield from _bundle(model, feature, grid[feature].to_numpy(), runs)
    if decomposed:
        yield from _true_curve(refits, feature)
        yield from _sweep(study, [name for name in study.rankers if name in decomposed])
    elif refittable:
        yield Skipped(section=SECTION, reason="No model could be decomposed.")


def _grid(refits: Refits) -> tuple[str, pd.DataFrame | None]:
    """A typical row, moved along the feature that says most about the target."""
    features = refits.trial.training.features
    ranked = list(features.columns[design_of(refits.trial.training).by_own_merit])
    usable = plottable(refits.study.spec, features, ranked)
    has_a_column_for_each_class = any(each.ndim == 2 for each in refits.rows.source_outputs.values())
    if not usable or has_a_column_for_each_class:
        return "", None
    return usable[0], varied(typical_row(features), {usable[0]: span(features[usable[0]], GRID_POINTS)})


def _parts(study: Study, model: str, runs: list[_Pair]) -> Measured:
    sample, reference = study.headline, study.spec.reference
    rows = study.rows_of(sample)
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
        yield sample.row("refit_noise", reference.noise_variance, model)
    for metric, values in parts.items():
        yield sample.row(metric, estimate(metric, values), model)
    yield sample.row("refit_rows", runs[0].rows, model)


def _as_deployed(study: Study, model: str, output: Floats) -> Floats:
    """Without the shift that `balance` or `prevalence` puts in the probabilities, which would pass for bias."""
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
    """With several features, the true values of the rows do not lie on one curve."""
    reference, features = refits.study.spec.reference, refits.trial.features
    if reference is not None and reference.truth is not None and list(features.columns) == [feature]:
        x = features[feature].to_numpy()
        order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
        rows = order[np.unique(np.linspace(0, len(order) - 1, 2 * GRID_POINTS).astype(int))]
        truth = refits.rows.reference(reference.truth)
        yield series("refit_truth", "", as_drawn(x[rows]), as_drawn(truth[rows]))


def _sweep(study: Study, models: list[str]) -> Iterator[Curve]:
    """The largest family of models that differ in one parameter: a record for each, with its place and value."""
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
