"""The metrics of a multiclass model's probabilities: AUC, Brier score and log loss."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.cases import BinaryLabels, Labels
from reportgen.measure.curves import curve
from reportgen.measure.eval_set import Counted, EvalSet, Measured, Scored, Summed, of_sets_and_slices
from reportgen.measure.study import Study
from reportgen.models.recipe import squared_loss
from reportgen.results.records import NOT_PROBABILITIES
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, repeated
from reportgen.stats.intervals import Estimate, Linearised, on_logit_scale, undefined
from reportgen.summary.counts import Count, Counts, ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums

ENOUGH_OF_A_CLASS = 30
THIN_CLASS = f"under {ENOUGH_OF_A_CLASS} rows of a class"


LOSSES = ("brier", "log_loss")
CLIPPED = "clipped"
# The counts of all classes have about this many bins in all.
MOST_BINS = 2**19


def has_classes_apart(eval_set: EvalSet) -> bool:
    """Says whether each class gets figures of its own here."""
    is_asked = not eval_set.is_slice or any(gate.slice and gate.of_class for gate in eval_set.spec.gates)
    return eval_set.held_out and is_asked


def _with_probabilities(eval_set: EvalSet) -> list[str]:
    return [model for model in eval_set.models if eval_set.predictors[model].has_probabilities]


def declare_by_class(_: Study, eval_set: EvalSet) -> dict[Hashable, Count]:
    """Counts each class against the rest: with every class weighing the same, and as the rows weigh."""
    class_weights = eval_set.sizes.class_weights
    classes = class_weights.shape[1]
    counts: dict[Hashable, Count] = {}
    for model in _with_probabilities(eval_set):
        ways = [True, False] if has_classes_apart(eval_set) and model in eval_set.rankers else [True]
        for number, is_balanced in product(np.flatnonzero(eval_set.sizes.class_rows).tolist(), ways):
            counts[model, number, is_balanced] = Count(
                partial(_chance_of, model, number),
                cases_of=partial(_against_the_rest, number, class_weights if is_balanced else None),
                gives_auc=model in eval_set.rankers,
                most_bins=min(Count.most_bins, MOST_BINS // classes),
            )
    return counts


def _chance_of(model: str, number: int, rows: ScoredRows) -> Floats:
    return rows.output(model)[:, number]


def _against_the_rest(number: int, class_weights: Floats | None, rows: ScoredRows) -> Labels:
    """Labels one class against the rest. With `class_weights`, by fold and class, all classes weigh the same."""
    cases = rows.cases
    weight = cases.weight
    if class_weights is not None:
        fold = 0 if cases.fold is None else cases.fold
        weight = rows.remembered("balanced", lambda: cases.weight / class_weights[fold, cases.classes])
    truth = rows.remembered(("is of class", number), lambda: (cases.classes == number).astype(np.float32))
    return BinaryLabels(truth, weight, {}, cases.group, fold=cases.fold, cluster=cases.cluster, unit=cases.unit)


def declare_totals(_: Study, eval_set: EvalSet) -> Callable[[ScoredRows], dict[str, Any]]:
    models = _with_probabilities(eval_set)
    effects = {model: _hand_till(eval_set, model).effects for model in models if model in eval_set.rankers}
    folds, classes = eval_set.sizes.class_weights.shape

    def summarise(rows: ScoredRows) -> dict[str, Any]:
        cases = rows.cases
        balanced = 1 / eval_set.sizes.class_weights[0 if cases.fold is None else cases.fold, cases.classes]
        of_aucs = {
            model: balanced * sum(effect[counts.places(rows)] for counts, effect in own)
            for model, own in effects.items()
        }
        strata = cases.classes if cases.fold is None else cases.fold * classes + cases.classes
        given = {model: rows.output(model)[np.arange(len(rows)), cases.classes] for model in models}
        return {
            "roc_auc": Sums.of(rows, of_aucs, fixed=(strata, folds * classes)),
            "brier": Sums.of(rows, {model: squared_loss(rows.output(model), cases.truth, False) for model in models}),
            "log_loss": Sums.of(rows, {model: scoring.log_losses(each) for model, each in given.items()}),
            CLIPPED: {model: int(np.count_nonzero(each < scoring.LOG_LOSS_CLIP)) for model, each in given.items()},
        }

    return summarise


BY_CLASS = Counted(declare_by_class, of_sets_and_slices)
TOTALS = Summed(declare_totals, of_sets_and_slices)


def of_eval_set(eval_set: EvalSet) -> Measured:
    for metric in ("roc_auc", *LOSSES):
        yield from eval_set.compared(metric, {model: _scored(eval_set, model, metric) for model in eval_set.models})


def _scored(eval_set: EvalSet, model: str, metric: str) -> Scored | Estimate:
    if not eval_set.predictors[model].has_probabilities:
        return undefined(NOT_PROBABILITIES)
    totals = eval_set.totals(TOTALS)
    if metric in LOSSES:
        clipped = totals[CLIPPED][model] if metric == "log_loss" else 0
        interval = partial(scoring.loss_interval, clipped=clipped, rows=eval_set.sizes.rows)
        return Scored.of(totals[metric].mean(model), interval)
    auc = _hand_till(eval_set, model).value
    if auc is None:
        return undefined("one class")
    return Scored.of(totals[metric].from_influence(model, auc), partial(share_interval, rows=smallest_class(eval_set)))


def share_interval(value: float, se: float, rows: int) -> Estimate:
    """Gives the interval of a score in [0, 1] that rests on a class of this many rows."""
    return on_logit_scale(value, se, max(rows, 1)).approximate(THIN_CLASS if rows < ENOUGH_OF_A_CLASS else "")


def smallest_class(eval_set: EvalSet) -> int:
    rows = eval_set.sizes.class_rows
    return int(rows[rows > 0].min())


class _HandTill(NamedTuple):
    value: float | None
    # For each class: its counts, and each entry's influence for a unit of its weight.
    effects: list[tuple[Counts, Floats]]


def _hand_till(eval_set: EvalSet, model: str) -> _HandTill:
    """Gives the mean AUC over ordered pairs of the classes that occur (Hand and Till 2001).

    Once every class has the same total weight, the AUC of one class against the rest is its mean over the pairs. Each
    fold has a model of its own, whose probabilities need not be on the others' scale, so folds are averaged too.
    """

    def work() -> _HandTill:
        occurring = np.count_nonzero(eval_set.sizes.class_weights, axis=1)
        # What each class's AUC in each fold counts for in the mean.
        shares = (occurring > 1) / np.maximum(occurring * np.count_nonzero(occurring > 1), 1)
        value = 0.0
        effects = []
        for (name, _, is_balanced), counts in eval_set.counts(BY_CLASS).items():
            if name != model or not is_balanced:
                continue
            influence = np.zeros(len(counts))
            for fold, entries, auc in _aucs_by_fold(counts):
                value += shares[fold] * auc.value
                influence[entries] = shares[fold] * auc.influence
            effects.append((counts, influence / counts.weight))
        return _HandTill(float(value) if shares.any() else None, effects)

    return eval_set.remembered((_hand_till, model), work)


def _aucs_by_fold(counts: ScoreCounts) -> Iterator[tuple[int, Bools, Linearised]]:
    """Yields the number, the entries and the AUC of each fold that has rows in and out of the class."""
    fold = repeated(0, len(counts)) if counts.fold is None else counts.fold
    for number in range(int(fold.max()) + 1):
        entries = fold == number
        # A copy, so that the sorted scores of every class are not all kept.
        own = replace(counts) if entries.all() else counts.take(entries)
        if len(own) and own.smaller_class:
            yield number, entries, own.tally.roc_auc()


def against_the_rest(eval_set: EvalSet, model: str, number: int) -> Measured:
    name = eval_set.target.names[number]
    counts = eval_set.counts(BY_CLASS).get((model, number, False))
    estimate = undefined("it needs rows in and out of the class")
    if counts is not None and counts.smaller_class:
        if eval_set.is_headline:
            tp, fp = replace(counts).tally.at(slice(None))
            yield curve("class_roc", model, fp / fp[-1], tp / tp[-1], label=name)
        if aucs := list(_aucs_by_fold(counts)):
            influence = np.zeros(len(counts))
            for _, entries, auc in aucs:
                influence[entries] = auc.influence / len(aucs)
            value = float(np.mean([auc.value for _, _, auc in aucs]))
            estimate = share_interval(value, counts.standard_error(influence), counts.positives)
    yield eval_set.row("roc_auc", estimate, model, of_class=name)
