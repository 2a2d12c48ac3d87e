"""The measures of a multiclass task: decisions of least risk, what they cost, and each class's share of the errors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.data.target import Target
from reportgen.measure.eval_set import (
    Counted,
    EvalSet,
    Measured,
    OnCounts,
    Pair,
    Summed,
    influences,
    of_sets_and_slices,
)
from reportgen.measure.study import Study
from reportgen.models.scores import Predictor
from reportgen.numerals import plain
from reportgen.results.records import Finding, Skipped
from reportgen.stats.arrays import Floats, Ints, dot
from reportgen.stats.intervals import (
    Estimate,
    mcnemar,
    normal,
    only_one_right,
    percentile,
    percentile_difference,
    undefined,
)
from reportgen.stats.resample import bundles_of_clusters, cost_tables, in_every_way, mean_cost
from reportgen.stats.scoring import balanced_accuracy, confusion, kappa, mean_f1
from reportgen.summary.counts import Count, Counts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.multiclass import scores
from reportgen.tasks.multiclass.scores import share_interval, smallest_class
from reportgen.tasks.multiclass.study import answers


def _answers(predictor: Predictor, target: Target, rows: ScoredRows) -> Ints:
    name = predictor.name
    return rows.inherited((_answers, name), lambda batch: answers(target, predictor, batch.output(name)))


def declare_answers(_: Study, eval_set: EvalSet) -> dict[str, Count]:
    """Counts the rows by the class that each model answers with."""
    classes = len(eval_set.target.names)
    return {
        model: Count(partial(_answers, eval_set.predictors[model], eval_set.target), classes)
        for model in eval_set.models
    }


class _Totals(NamedTuple):
    # By model, and then for each way in which rows depend on each other: the `cost_tables` of its errors and costs.
    errors: dict[str, list[Floats]]
    costs: dict[str, list[Floats]]
    # By model: the total cost if it always gave the likeliest class.
    cost_of_likeliest: dict[str, float]
    differing: dict[Pair, int]
    only_one_right: dict[Pair, tuple[int, int]]
    # By metric, where models are paired.
    influences: dict[str, Sums]


def declare_totals(_: Study, eval_set: EvalSet) -> Callable[[ScoredRows], _Totals]:
    target = eval_set.target
    predictors = {model: eval_set.predictors[model] for model in eval_set.models}
    pairs = eval_set.pairs(eval_set.models)
    paired = filter(eval_set.wants, OF_ANSWERS if pairs else ())
    of_answers = {metric: influences(_of_answers(eval_set, metric)) for metric in paired}

    def summarise(rows: ScoredRows) -> _Totals:
        cases = rows.cases
        given = {model: _answers(predictor, target, rows) for model, predictor in predictors.items()}
        right = {model: each == cases.classes for model, each in given.items()}
        units = [] if cases.cluster is None else [bundles_of_clusters(cases.cluster)]
        if cases.cluster is None or not cases.unit.is_nested:
            units.append(rows.bundles(lambda: [given[name] * 1.0 for name in sorted(given)]))

        def tables(cost: Floats) -> list[Floats]:
            return [cost_tables(cost, cases.weight, unit) for unit in units]

        def cost_of_likeliest(model: str) -> float:
            likeliest = answers(target, predictors[model], rows.output(model), "error")
            return dot(target.cost[cases.classes, likeliest], cases.weight)

        return _Totals(
            errors={model: tables(~each * 1.0) for model, each in right.items()},
            costs={model: tables(target.cost[cases.classes, each]) for model, each in given.items()},
            cost_of_likeliest={model: cost_of_likeliest(model) for model in given if rows.spec.has_money},
            differing={
                (model, versus): int(np.count_nonzero(given[model] != given[versus])) for model, versus in pairs
            },
            only_one_right={(model, versus): only_one_right(right[model], right[versus]) for model, versus in pairs},
            influences={metric: summed(rows) for metric, summed in of_answers.items()},
        )

    return summarise


ANSWERS = Counted(declare_answers, of_sets_and_slices)
TOTALS = Summed(declare_totals, of_sets_and_slices)


def measure(study: Study) -> Measured:
    for eval_set in study.eval_sets.values():
        yield from of_eval_set(eval_set)
    yield from _costs(study)
    if not any(study.lineup.predictors[model].has_probabilities for model in study.rankers):
        yield Skipped(section="ranking", reason="It needs probabilities. Give a column for each class.")


def of_eval_set(eval_set: EvalSet) -> Measured:
    labels = eval_set.labels
    for number, name in enumerate(eval_set.target.names):
        yield eval_set.row("prevalence", labels.proportion(labels.classes == number), of_class=name)
    yield from _decisions(eval_set)
    for metric in filter(eval_set.wants, OF_ANSWERS):
        sums = eval_set.totals(TOTALS).influences.get(metric)
        by_model = _of_answers(eval_set, metric).items()
        scored = {model: each.scored(sums, model) if isinstance(each, OnCounts) else each for model, each in by_model}
        yield from eval_set.compared(metric, scored)
    yield from scores.of_eval_set(eval_set)
    for model in eval_set.rankers if scores.has_classes_apart(eval_set) else ():
        yield from _by_class(eval_set, model, eval_set.counts(ANSWERS)[model])


def _decisions(eval_set: EvalSet) -> Measured:
    """Yields the error rates and the costs. Each is the mean of a matrix's cell by row, so they share a bootstrap."""
    target = eval_set.target
    answered = eval_set.counts(ANSWERS)
    totals = eval_set.totals(TOTALS)

    def resampled(table: Floats, tables: dict[str, list[Floats]]) -> dict[str, Floats]:
        draws = {}
        for model, counts in answered.items():
            reachable = table[:, np.unique(counts.values)] if eval_set.predictors[model].constant else table
            drawn = partial(mean_cost, possible=np.unique(reachable), rows=eval_set.sizes.rows, seed=eval_set.spec.seed)
            draws[model] = in_every_way([drawn(way, name=model) for way in tables[model]])
        return draws

    errors = resampled(1 - np.eye(len(target.names)), totals.errors)
    costs = resampled(target.cost, totals.costs)
    for model, counts in answered.items():
        right = counts.values == counts.classes
        yield eval_set.row("accuracy", counts.proportion(right), model)
        yield eval_set.row("error_rate", counts.proportion(~right), model)
        cost = percentile(float(costs[model][0]), costs[model][1:])
        yield eval_set.row("average_cost", cost, model)
        yield eval_set.row("profit", cost.times(-eval_set.population), model)
        if eval_set.spec.has_money:
            yield eval_set.row("average_cost_likeliest", totals.cost_of_likeliest[model] / counts.total, model)
    for model, versus in eval_set.pairs(answered):
        error = _difference(errors[model] - errors[versus])
        cost = _difference(costs[model] - costs[versus])
        if not totals.differing[model, versus]:
            error = error.marked("same_decisions")
            cost = cost.marked("same_decisions")
        if eval_set.labels.plain:
            error = replace(error, p=mcnemar(*totals.only_one_right[model, versus]))
        yield from eval_set.pair("error_rate", error, model, versus)
        yield from eval_set.pair("accuracy", error.times(-1), model, versus)
        yield from eval_set.pair("average_cost", cost, model, versus)
        yield from eval_set.pair("profit", cost.times(-eval_set.population), model, versus)


def _difference(draws: Floats) -> Estimate:
    tied = abs(draws[0]) <= 1e-12 * np.abs(draws).max()
    return percentile_difference(0.0 if tied else float(draws[0]), draws[1:])


OF_ANSWERS = ("macro_f1", "balanced_accuracy", "kappa")


def _of_answers(eval_set: EvalSet, metric: str) -> dict[str, OnCounts | Estimate]:
    by_model = eval_set.counts(ANSWERS).items()
    return eval_set.remembered(
        metric, lambda: {model: _of_counts(eval_set, counts, metric) for model, counts in by_model}
    )


def _of_counts(eval_set: EvalSet, counts: Counts, metric: str) -> OnCounts | Estimate:
    actual, given, classes = counts.classes, counts.values, len(eval_set.target.names)
    interval = partial(share_interval, rows=smallest_class(eval_set))
    if metric == "macro_f1":
        return OnCounts(counts, mean_f1(actual, given, counts.weight, classes, np.union1d(actual, given)), interval)
    if metric == "balanced_accuracy":
        return OnCounts(counts, balanced_accuracy(actual, given, counts.weight), interval)
    result = kappa(actual, given, counts.weight, classes)
    if result is None:
        return undefined("one class and one answer")
    # Near 1, a symmetric interval would pass it.
    return OnCounts(counts, result, partial(share_interval, rows=counts.size) if result.value > 0.5 else normal)


def _by_class(eval_set: EvalSet, model: str, counts: Counts) -> Measured:
    names = eval_set.target.names
    for number in range(len(names)):
        yield from _of_class(eval_set, model, counts, number)
    table = confusion(counts.classes, counts.values, counts.weight, len(names))
    for row, column in np.argwhere(table) if eval_set.is_headline else ():
        yield eval_set.row("confusion", float(table[row, column]), model, of_class=names[row], variant=names[column])


def _of_class(eval_set: EvalSet, model: str, counts: Counts, number: int) -> Measured:
    names = eval_set.target.names
    actual, chosen = counts.classes == number, counts.values == number
    estimates = {
        "precision": counts.proportion(actual, chosen) if chosen.any() else undefined("never predicted"),
        "recall": counts.proportion(chosen, actual) if actual.any() else undefined("no rows of this class"),
        "f1": undefined("no rows of this class, and never predicted"),
    }
    if actual.any() or chosen.any():
        result = mean_f1(counts.classes, counts.values, counts.weight, len(names), np.array([number]))
        estimates["f1"] = share_interval(result.value, counts.standard_error(result.influence), counts.count(actual))
    for metric, estimate in estimates.items():
        yield eval_set.row(metric, estimate, model, of_class=names[number])
    if eval_set.predictors[model].has_probabilities:
        yield from scores.against_the_rest(eval_set, model, number)


def _costs(study: Study) -> Measured:
    if not study.spec.has_money:
        return
    cost = study.data.target.cost
    names = study.data.target.names
    for row, column in np.argwhere(cost):
        yield study.headline.row("class_cost", float(cost[row, column]), of_class=names[row], variant=names[column])
    free = np.argwhere((cost <= cost.diagonal()[:, None]) & ~np.eye(len(names), dtype=bool))
    if len(free):
        actual, predicted = (names[each] for each in free[0])
        text = (
            f"{plain(len(free))} of the {plain(cost.size - len(names))} kinds of mistake cost no more than the "
            "right answer, "
            f"such as calling {actual} {predicted}. To price every unlisted one, add {{cost: 1}} to costs."
        )
        yield Finding(level="warning", code="odd_costs", text=text)
