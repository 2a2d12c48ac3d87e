"""How few features will do: five methods, judged by cross-validation within the training rows."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from reportgen.measure.curves import series
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Refits, Trial
from reportgen.models.estimators import gives_margins
from reportgen.models.recipe import Recipe, squared_loss
from reportgen.models.selection import candidate_sizes, choose_subsets, design_of, lasso_order, lasso_path
from reportgen.models.training_rows import Training
from reportgen.models.workers import all_of
from reportgen.results.records import Skipped
from reportgen.spec.models import Method, Selection
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import Estimate, normal

SECTION = "feature_selection"
METHODS: list[Method] = list(get_args(Method))
STABILITY_HALVES = 20
MOST_PATHS = 30


def _on_half(training: Training, sizes: list[int], seed: list[int]) -> list[tuple[int, ...]]:
    half = training.take(training.deal(0.5, seed))
    return [choose_subsets(half, method, [size])[0] for method, size in zip(METHODS, sizes, strict=True)]


def _held_out(trial: Trial, recipe: Recipe) -> Floats:
    return trial.predict([recipe.fit(training) for training, _ in trial.splits()])


def measure(refits: Refits) -> Measured:
    if not (models := (yield from refits.refittable(SECTION))):
        return
    sample, training, model = refits.study.headline, refits.trial.training, refits.own_first(models)
    if training.features.shape[1] < 2:
        yield Skipped(section=SECTION, reason="There is one feature, so there is nothing to choose.")
        return
    recipe = replace(refits.recipe(model), select=None, balance=None)
    sizes, folds = candidate_sizes(training.features.shape[1]), recipe.inner_folds(training)
    calls = [partial(recipe.fold_losses, training, held_out, METHODS, sizes) for held_out in folds]
    losses = np.zeros((len(METHODS), len(sizes), len(training)))
    for held_out, result in zip(folds, all_of(refits.workers.run("Feature selection", calls)), strict=True):
        losses[:, :, held_out] = result
    means, enough = losses @ training.rows.weight / training.rows.total, _as_good_as_the_best(training, losses)
    # A method that never comes close is shown at its own best size.
    smallest = np.where(enough.any(axis=1), enough.argmax(axis=1), means.argmin(axis=1)).tolist()
    for method, mean, size in zip(METHODS, means, smallest, strict=True):
        yield series("selection", model, sizes, mean, label=method)
        yield sample.row("selection_size", sizes[size], model, variant=method)
        loss = Estimate(float(mean[size]), note="cross-validated on train")
        yield sample.row("selection_loss", loss, model, variant=method)
    best = min(
        np.flatnonzero(enough.any(axis=1)).tolist(), key=lambda each: (smallest[each], means[each, smallest[each]])
    )
    yield from _confirmed(refits, model, recipe, Selection(method=METHODS[best], k=sizes[smallest[best]]))
    yield from _stability(refits, model, [sizes[each] for each in smallest], best)

    fractions, path = lasso_path(design_of(training))
    for feature in lasso_order(path)[:MOST_PATHS]:
        yield series("lasso_path", model, fractions, path[feature], label=training.features.columns[feature], digits=4)


def _as_good_as_the_best(training: Training, losses: Floats) -> Bools:
    """By method and size: whether the loss is within one paired standard error of the lowest.

    Not of the loss with every feature, which can be so overfitted that any one feature matches it.
    """
    rows, tried = training.rows, losses.reshape(-1, len(training))
    lowest = tried[(tried @ rows.weight).argmin()]
    excess = (scoring.mean(each - lowest, rows.weight) for each in tried)
    rounding = 1e-12 * float(losses.mean())
    close = [each.value <= rows.standard_error(each.influence) + rounding for each in excess]
    return np.reshape(close, losses.shape[:2])


def _confirmed(refits: Refits, model: str, recipe: Recipe, selection: Selection) -> Measured:
    """The choice was made on the training rows, so the headline rows can judge it."""
    sample, cases = refits.study.headline, refits.rows.cases
    calls = [partial(_held_out, refits.trial, each) for each in (recipe, replace(recipe, select=selection))]
    outputs = all_of(refits.workers.run("The smallest set", calls))
    every, few = (squared_loss(each, cases.truth, gives_margins(recipe.estimator)) for each in outputs)
    for metric, values in (("loss_with_all_features", every), ("selection_excess_loss", few - every)):
        mean = scoring.mean(values, cases.weight)
        yield sample.row(metric, normal(mean.value, cases.standard_error(mean.influence)), model)
    yield sample.row("smallest_set", Estimate(selection.k).marked("method", selection.method), model)


def _stability(refits: Refits, model: str, sizes: list[int], best: int) -> Measured:
    sample, training = refits.study.headline, refits.trial.training
    calls = [partial(_on_half, training, sizes, [refits.study.spec.seed, 9, n]) for n in range(STABILITY_HALVES)]
    halves = all_of(refits.workers.run("Stability of the choice", calls))
    chosen = choose_subsets(training, METHODS[best], [sizes[best]])[0]
    for feature in chosen:
        yield sample.row("in_smallest_set", 1, model, variant=training.features.columns[feature])
    for number, method in enumerate(METHODS):
        kept = Counter(dict.fromkeys(chosen, 0))
        kept.update(feature for half in halves for feature in half[number])
        for feature, times in sorted(kept.items()):
            yield sample.row(
                f"kept_by_{method}", times / len(halves), model, variant=training.features.columns[feature]
            )
