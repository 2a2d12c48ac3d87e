"""Which features does it need? Five selection methods, judged by cross-validation within the training rows."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import altair as alt
import numpy as np

from reportgen.measure.curves import series
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Holdout, Refits
from reportgen.models.estimators import gives_margins
from reportgen.models.recipe import (
    Recipe,
    Training,
    candidate_sizes,
    choose_subsets,
    design_of,
    lasso_order,
    lasso_path,
    squared_loss,
)
from reportgen.models.workers import all_of
from reportgen.numerals import Sentences, count, listed, percent, plain
from reportgen.render.charts.plot import Axis, Chart, Plot, extent, number_axis
from reportgen.render.frame import highlighted
from reportgen.results.definitions import LOWER, Definition
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Metric, Skipped
from reportgen.sections.section import Section
from reportgen.spec.models import Method, Selection
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import Estimate, normal
from reportgen.verdict.audit import Audit

SELECTION_METHODS = {
    "lasso": "Lasso",
    "k_best": "k-best",
    "forward": "Forward",
    "backward": "Backward",
    "forward_backward": "Forward-backward",
}


KEY = "feature_selection"
METHODS: list[Method] = list(get_args(Method))
STABILITY_HALVES = 20
MOST_PATHS = 30


def _on_half(training: Training, sizes: list[int], seed: list[int]) -> list[tuple[int, ...]]:
    half = training.take(training.deal(0.5, seed))
    return [choose_subsets(half, method, [size])[0] for method, size in zip(METHODS, sizes, strict=True)]


def _held_out(holdout: Holdout, recipe: Recipe) -> Floats:
    return holdout.predict([recipe.fit(training) for training, _ in holdout.splits()])


def measure(refits: Refits) -> Measured:
    if not (models := (yield from refits.refittable(KEY))):
        return
    eval_set, training, model = refits.study.headline, refits.holdout.training, refits.own_first(models)
    if training.features.shape[1] < 2:
        yield Skipped(section=KEY, reason="There is one feature, so there is nothing to choose.")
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
        yield eval_set.row("selection_size", sizes[size], model, variant=method)
        loss = Estimate(float(mean[size]), note="cross-validated on train")
        yield eval_set.row("selection_loss", loss, model, variant=method)
    best = min(
        np.flatnonzero(enough.any(axis=1)).tolist(), key=lambda each: (smallest[each], means[each, smallest[each]])
    )
    yield from _confirmed(refits, model, recipe, Selection(method=METHODS[best], k=sizes[smallest[best]]))
    yield from _stability(refits, model, [sizes[each] for each in smallest], best)

    fractions, path = lasso_path(design_of(training))
    for feature in lasso_order(path)[:MOST_PATHS]:
        yield series("lasso_path", model, fractions, path[feature], label=training.features.columns[feature], digits=4)


def _as_good_as_the_best(training: Training, losses: Floats) -> Bools:
    """Marks, by method and size, the losses that are within one paired standard error of the lowest.

    Not of the loss with every feature, which can be so overfitted that any one feature matches it.
    """
    rows, tried = training.rows, losses.reshape(-1, len(training))
    lowest = tried[(tried @ rows.weight).argmin()]
    excess = (scoring.mean(each - lowest, rows.weight) for each in tried)
    rounding = 1e-12 * float(losses.mean())
    close = [each.value <= rows.standard_error(each.influence) + rounding for each in excess]
    return np.reshape(close, losses.shape[:2])


def _confirmed(refits: Refits, model: str, recipe: Recipe, selection: Selection) -> Measured:
    """Measures the chosen features on the headline rows, which had no part in the choice."""
    eval_set, cases = refits.study.headline, refits.rows.cases
    calls = [partial(_held_out, refits.holdout, each) for each in (recipe, replace(recipe, select=selection))]
    outputs = all_of(refits.workers.run("The smallest set", calls))
    every, few = (squared_loss(each, cases.truth, gives_margins(recipe.estimator)) for each in outputs)
    for metric, values in (("loss_with_all_features", every), ("selection_excess_loss", few - every)):
        mean = scoring.mean(values, cases.weight)
        yield eval_set.row(metric, normal(mean.value, cases.standard_error(mean.influence)), model)
    yield eval_set.row("smallest_set", Estimate(selection.k).marked("method", selection.method), model)


def _stability(refits: Refits, model: str, sizes: list[int], best: int) -> Measured:
    eval_set, training = refits.study.headline, refits.holdout.training
    calls = [partial(_on_half, training, sizes, [refits.study.spec.seed, 9, n]) for n in range(STABILITY_HALVES)]
    halves = all_of(refits.workers.run("Stability of the choice", calls))
    chosen = choose_subsets(training, METHODS[best], [sizes[best]])[0]
    for feature in chosen:
        yield eval_set.row("in_smallest_set", 1, model, variant=training.features.columns[feature])
    for number, method in enumerate(METHODS):
        kept = Counter(dict.fromkeys(chosen, 0))
        kept.update(feature for half in halves for feature in half[number])
        for feature, times in sorted(kept.items()):
            yield eval_set.row(
                f"kept_by_{method}", times / len(halves), model, variant=training.features.columns[feature]
            )


MOST_NAMED = 8
# A feature is a stable choice when this share of the halves keeps it.
STABLE = 0.8


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("smallest_set")
    chosen = [row.variant for row in audit.evidence.every("in_smallest_set", model)]
    total = len(audit.setting.features)
    if len(chosen) == total:
        yield f"All {plain(total)}: no smaller set that was tried serves {audit.name(model)} as well."
        return
    names = f": {listed(chosen)}" if len(chosen) <= MOST_NAMED else ""
    yield (
        f"{audit.label(model)} can do with {plain(len(chosen))} of the {plain(total)} features, going by "
        f"cross-validation on train{names}."
    )

    method = audit.get("smallest_set", model).facts["method"]
    excess = audit.get("selection_excess_loss", model)
    loss = audit.evidence.number("loss_with_all_features", model)
    change = excess.number / loss if loss else 0.0
    yield (
        f"On {audit.setting.headline} that set, chosen by {SELECTION_METHODS[method].lower()} selection, "
        f"{'raises' if change >= 0 else 'lowers'} the loss by {percent(round(abs(change), 3))}, "
        f"which {_effect(excess)}."
    )
    stable = {row.variant for row in audit.evidence.every(f"kept_by_{method}", model) if row.number >= STABLE}
    unstable = [name for name in chosen if name not in stable]
    if unstable:
        which = listed(unstable) if len(unstable) <= MOST_NAMED else count(len(unstable), "feature")
        yield f"The choice of {which} is unstable: other rows often pick others."


def _effect(excess_loss: Metric) -> str:
    if not excess_loss.excludes_zero:
        return "is too small to measure"
    return "is a clear gain" if excess_loss.number < 0 else "is a clear loss, so keep more"


RUNNERS_UP = 3
MOST_FEATURES = 20


def view(results: Results) -> dict[str, Any]:
    model = results.having("smallest_set")[0]
    chosen = [row.variant for row in results.every("in_smallest_set", model)]
    method = results.get("smallest_set", model).facts["method"]
    most_kept = sorted(results.every(f"kept_by_{method}", model), key=lambda row: row.number, reverse=True)
    runners_up = [row.variant for row in most_kept if row.variant not in chosen][:RUNNERS_UP]
    # A feature that a method never kept has no row.
    kept = {
        each: {row.variant: row.number for row in results.every(f"kept_by_{each}", model)} for each in SELECTION_METHODS
    }
    features = [*chosen, *runners_up][:MOST_FEATURES]
    return {
        "name": model,
        "methods": SELECTION_METHODS,
        "chosen": chosen,
        "on_the_path": [curve.label for curve in results.drawn("lasso_path")],
        "shares": {feature: [kept[each].get(feature, 0) for each in SELECTION_METHODS] for feature in features},
    }


def selection(results: Results) -> alt.LayerChart:
    lines = results.drawn("selection")
    x = Axis("Features kept", (lines[0].x[0], lines[0].x[-1]), ",d", log=True, ticks=lines[0].x)
    y = number_axis(Figures(results.setting).squared_name, *extent(each.y for each in lines))
    return Plot(results, x, y).labelled(lines, highlighted(SELECTION_METHODS)).chart()


def lasso_chart(results: Results) -> alt.LayerChart:
    lines = results.drawn("lasso_path")
    x = Axis("Penalty, as a share of the strongest", (0.01, 1), "~%", log=True, ticks=(0.01, 0.03, 0.1, 0.3, 1))
    y = number_axis("Standardised coefficient", *extent([*(each.y for each in lines), [0]]))
    return Plot(results, x, y).labelled(lines, highlighted(each.label for each in lines)).chart()


METRICS = {
    "selection_size": Definition("Features needed", "count", variant="method"),
    "selection_loss": Definition("Loss with those features", "quantity", LOWER, variant="method"),
    "smallest_set": Definition("Features in the smallest set", "count"),
    "in_smallest_set": Definition("In the smallest set", "count", variant="feature"),
    "loss_with_all_features": Definition("Loss with every feature", "quantity", LOWER),
    "selection_excess_loss": Definition("Extra loss with the smallest set", "quantity", LOWER),
    "kept_by_lasso": Definition("Lasso", "rate", span="share", variant="feature"),
    "kept_by_k_best": Definition("k-best", "rate", span="share", variant="feature"),
    "kept_by_forward": Definition("Forward", "rate", span="share", variant="feature"),
    "kept_by_backward": Definition("Backward", "rate", span="share", variant="feature"),
    "kept_by_forward_backward": Definition("Forward-backward", "rate", span="share", variant="feature"),
}

SECTION = Section(
    key="feature_selection",
    question="Which features does it need?",
    metrics=METRICS,
    curves=("selection", "lasso_path"),
    is_analysis=True,
    refit=measure,
    answer=answer,
    view=view,
    charts={
        "selection": Chart(selection, "Cross-validated loss against the number of features"),
        "lasso_path": Chart(lasso_chart, "Lasso coefficients against the penalty"),
    },
)
