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
from reportgen.stats.multiclass import balanced_accuracy, confusion, kappa, mean_f1
from reportgen.stats.resample import bundles_of_clusters, cost_tables, in_every_way, mean_cost
from reportgen.summary.counts import Count, Counts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.multiclass import scores
from reportgen.tasks.multiclass.answers import answers
from reportgen.tasks.multiclass.scores import share_interval, smallest_class


def _answers(predictor: Predictor, target: Target, rows: ScoredRows) -> Ints:
    name = predictor.name
    return rows.inherited((_answers, name), lambda batch: answers(target, predictor, batch.output(name)))


def declare_answers(_: Study, sample: EvalSet) -> dict[str, Count]:
    """Counts the rows by the class that each model answers with."""
    classes = len(sample.target.names)
    return {
        model: Count(partial(_answers, sample.predictors[model], sample.target), classes) for model in sample.models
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


def declare_totals(_: Study, sample: EvalSet) -> Callable[[ScoredRows], _Totals]:
    target = sample.target
    predictors = {model: sample.predictors[model] for model in sample.models}
    pairs = sample.pairs(sample.models)
    paired = filter(sample.wants, OF_ANSWERS if pairs else ())
    of_answers = {metric: influences(_of_answers(sample, metric)) for metric in paired}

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
    for sample in study.samples.values():
        yield from of_sample(sample)
    yield from _costs(study)
    if not any(study.lineup.predictors[model].has_probabilities for model in study.rankers):
        yield Skipped(section="ranking", reason="It needs probabilities. Give a column for each class.")


def of_sample(sample: EvalSet) -> Measured:
    labels = sample.labels
    for number, name in enumerate(sample.target.names):
        yield sample.row("prevalence", labels.proportion(labels.classes == number), of_class=name)
    yield from _decisions(sample)
    for metric in filter(sample.wants, OF_ANSWERS):
        sums = sample.totals(TOTALS).influences.get(metric)
        by_model = _of_answers(sample, metric).items()
        scored = {model: each.scored(sums, model) if isinstance(each, OnCounts) else each for model, each in by_model}
        yield from sample.compared(metric, scored)
    yield from scores.of_sample(sample)
    for model in sample.rankers if scores.has_classes_apart(sample) else ():
        yield from _by_class(sample, model, sample.counts(ANSWERS)[model])


def _decisions(sample: EvalSet) -> Measured:
    """Error and cost are both the mean of a table's cell for each row, so one bootstrap serves them."""
    target = sample.target
    answered = sample.counts(ANSWERS)
    totals = sample.totals(TOTALS)

    def resampled(table: Floats, tables: dict[str, list[Floats]]) -> dict[str, Floats]:
        draws = {}
        for model, counts in answered.items():
            reachable = table[:, np.unique(counts.values)] if sample.predictors[model].constant else table
            drawn = partial(mean_cost, possible=np.unique(reachable), rows=sample.sizes.rows, seed=sample.spec.seed)
            draws[model] = in_every_way([drawn(way, name=model) for way in tables[model]])
        return draws

    errors = resampled(1 - np.eye(len(target.names)), totals.errors)
    costs = resampled(target.cost, totals.costs)
    for model, counts in answered.items():
        right = counts.values == counts.classes
        yield sample.row("accuracy", counts.proportion(right), model)
        yield sample.row("error_rate", counts.proportion(~right), model)
        cost = percentile(float(costs[model][0]), costs[model][1:])
        yield sample.row("average_cost", cost, model)
        yield sample.row("profit", cost.times(-sample.population), model)
        if sample.spec.has_money:
            yield sample.row("average_cost_likeliest", totals.cost_of_likeliest[model] / counts.total, model)
    for model, versus in sample.pairs(answered):
        error = _difference(errors[model] - errors[versus])
        cost = _difference(costs[model] - costs[versus])
        if not totals.differing[model, versus]:
            error = error.marked("same_decisions")
            cost = cost.marked("same_decisions")
        if sample.labels.plain:
            error = replace(error, p=mcnemar(*totals.only_one_right[model, versus]))
        yield from sample.pair("error_rate", error, model, versus)
        yield from sample.pair("accuracy", error.times(-1), model, versus)
        yield from sample.pair("average_cost", cost, model, versus)
        yield from sample.pair("profit", cost.times(-sample.population), model, versus)


def _difference(draws: Floats) -> Estimate:
    tied = abs(draws[0]) <= 1e-12 * np.abs(draws).max()
    return percentile_difference(0.0 if tied else float(draws[0]), draws[1:])


OF_ANSWERS = ("macro_f1", "balanced_accuracy", "kappa")


def _of_answers(sample: EvalSet, metric: str) -> dict[str, OnCounts | Estimate]:
    by_model = sample.counts(ANSWERS).items()
    return sample.remembered(metric, lambda: {model: _of_counts(sample, counts, metric) for model, counts in by_model})


def _of_counts(sample: EvalSet, counts: Counts, metric: str) -> OnCounts | Estimate:
    actual, given, classes = counts.classes, counts.values, len(sample.target.names)
    interval = partial(share_interval, rows=smallest_class(sample))
    if metric == "macro_f1":
        return OnCounts(counts, mean_f1(actual, given, counts.weight, classes, np.union1d(actual, given)), interval)
    if metric == "balanced_accuracy":
        return OnCounts(counts, balanced_accuracy(actual, given, counts.weight), interval)
    result = kappa(actual, given, counts.weight, classes)
    if result is None:
        return undefined("one class and one answer")
    # Near 1, a symmetric interval would pass it.
    return OnCounts(counts, result, partial(share_interval, rows=counts.size) if result.value > 0.5 else normal)


def _by_class(sample: EvalSet, model: str, counts: Counts) -> Measured:
    names = sample.target.names
    for number in range(len(names)):
        yield from _of_class(sample, model, counts, number)
    table = confusion(counts.classes, counts.values, counts.weight, len(names))
    for row, column in np.argwhere(table) if sample.is_headline else ():
        yield sample.row("confusion", float(table[row, column]), model, of_class=names[row], variant=names[column])


def _of_class(sample: EvalSet, model: str, counts: Counts, number: int) -> Measured:
    names = sample.target.names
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
        yield sample.row(metric, estimate, model, of_class=names[number])
    if sample.predictors[model].has_probabilities:
        yield from scores.against_the_rest(sample, model, number)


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
