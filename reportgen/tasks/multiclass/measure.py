"""The measures of a multiclass task: decisions of least risk, what they cost, and each class's share of the errors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.spread import Pair, Scored, by_row
from reportgen.measure.study import Study
from reportgen.numerals import plain
from reportgen.results.records import Finding, Metric, Skipped
from reportgen.stats.arrays import Floats, Ints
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
from reportgen.stats.scoring import Linearised
from reportgen.tasks.multiclass import scores
from reportgen.tasks.multiclass.answers import answers
from reportgen.tasks.multiclass.scores import share_interval, smallest_class


class _Decided(NamedTuple):
    """A model's answer for each row of any part, and for each entry of `cases`."""

    of_part: Callable[[Sample], Ints]
    given: Ints
    cases: Rows


def measure(study: Study) -> Measured:
    yield from study.on_each_set(of_sample)
    yield from _costs(study)
    if not any(study.lineup.predictors[model].has_probabilities for model in study.rankers):
        yield Skipped(section="ranking", reason="It needs probabilities. Give a column for each class.")


def of_sample(sample: Sample) -> Measured:
    cases = sample.cases
    models = list(sample.outputs)

    def prevalence(number: int) -> Metric:
        return sample.row("prevalence", cases.proportion(cases.classes == number), of_class=sample.target.names[number])

    decided = dict(zip(models, sample.together(partial(_decided, sample), models), strict=True))

    def of_answers(metric: str) -> list[Metric]:
        return sample.compared(
            metric, lambda model: OF_ANSWERS[metric](decided[model], len(sample.target.names)), models
        )

    by_class = sample.subset is None or any(gate.slice and gate.of_class for gate in sample.spec.gates)
    detailed = sample.rankers if sample.held_out and by_class else []
    return sample.all_of(
        lambda: sample.together(prevalence, range(len(sample.target.names))),
        lambda: _decisions(sample, decided),
        lambda: sample.gathered(of_answers, filter(sample.wants, OF_ANSWERS)),
        lambda: scores.of_sample(sample),
        lambda: sample.gathered(lambda model: _by_class(sample, model, decided[model]), detailed),
    )


def _decided(sample: Sample, model: str) -> _Decided:
    of_part = sample.once(lambda part: answers(part.target, part.predictors[model], part.outputs[model]))
    given, cases = sample.tallied(of_part, len(sample.target.names))
    return _Decided(of_part, given, cases)


class _Totals(NamedTuple):
    """The `cost_tables` of each model's errors and costs, and what each pair disagrees on."""

    # One for each way in which rows depend on each other.
    errors: dict[str, list[Floats]]
    costs: dict[str, list[Floats]]
    differing: dict[Pair, int]
    only_one_right: dict[Pair, tuple[int, int]]


def _totals(answers_of: dict[str, Callable[[Sample], Ints]], pairs: list[Pair], part: Sample) -> _Totals:
    cases = part.cases
    given = {model: of_part(part) for model, of_part in answers_of.items()}
    right = {model: each == cases.classes for model, each in given.items()}
    units = [] if cases.cluster is None else [bundles_of_clusters(cases.cluster)]
    if cases.cluster is None or not cases.unit.is_nested:
        units.append(part.units(lambda: [given[name] * 1.0 for name in sorted(given)]))

    def tables(cost: Floats) -> list[Floats]:
        return [cost_tables(cost, cases.weight, unit) for unit in units]

    return _Totals(
        {model: tables(~each * 1.0) for model, each in right.items()},
        {model: tables(part.target.cost[cases.classes, each]) for model, each in given.items()},
        {(model, versus): int(np.count_nonzero(given[model] != given[versus])) for model, versus in pairs},
        {(model, versus): only_one_right(right[model], right[versus]) for model, versus in pairs},
    )


def _decisions(sample: Sample, decided: dict[str, _Decided]) -> Measured:
    """Error and cost are both the mean of a table's cell for each row, so one bootstrap serves them."""
    target = sample.target
    pairs = list(sample.pairs(decided))
    totals = sample.summed(partial(_totals, {model: each.of_part for model, each in decided.items()}, pairs))

    def resampled(table: Floats, tables: dict[str, list[Floats]]) -> dict[str, Floats]:
        draws = {}
        for model, each in decided.items():
            reachable = table[:, np.unique(each.given)] if sample.predictors[model].constant else table
            drawn = partial(mean_cost, possible=np.unique(reachable), rows=sample.cases.size, seed=sample.spec.seed)
            draws[model] = in_every_way([drawn(way, name=model) for way in tables[model]])
        return draws

    errors = resampled(1 - np.eye(len(target.names)), totals.errors)
    costs = resampled(target.cost, totals.costs)
    yield from sample.gathered(lambda model: _of_model(sample, model, decided[model], costs[model]), decided)
    for model, versus in pairs:
        error = _difference(errors[model] - errors[versus])
        cost = _difference(costs[model] - costs[versus])
        if not totals.differing[model, versus]:
            error = error.marked("same_decisions")
            cost = cost.marked("same_decisions")
        if sample.cases.plain:
            error = replace(error, p=mcnemar(*totals.only_one_right[model, versus]))
        yield from sample.pair("error_rate", error, model, versus)
        yield from sample.pair("accuracy", error.times(-1), model, versus)
        yield from sample.pair("average_cost", cost, model, versus)
        yield from sample.pair("profit", cost.times(-sample.population), model, versus)


def _of_model(sample: Sample, model: str, decided: _Decided, costs: Floats) -> Measured:
    right = decided.given == decided.cases.classes
    accuracy, error_rate = sample.together(decided.cases.proportion, [right, ~right])
    yield sample.row("accuracy", accuracy, model)
    yield sample.row("error_rate", error_rate, model)
    cost = percentile(float(costs[0]), costs[1:])
    yield sample.row("average_cost", cost, model)
    yield sample.row("profit", cost.times(-sample.population), model)

    def cost_of_likeliest(part: Sample) -> Floats:
        likeliest = answers(part.target, part.predictors[model], part.outputs[model], "error")
        return part.target.cost[part.cases.classes, likeliest]

    if sample.spec.has_money:
        yield sample.row("average_cost_likeliest", sample.average(cost_of_likeliest), model)


def _difference(draws: Floats) -> Estimate:
    tied = abs(draws[0]) <= 1e-12 * np.abs(draws).max()
    return percentile_difference(0.0 if tied else float(draws[0]), draws[1:])


def _scored(cases: Rows, result: Linearised, rows: int) -> Scored:
    """A score in [0, 1] that rests on a class of this many rows."""
    return Scored(result.value, by_row(cases, result.influence), partial(share_interval, rows=rows))


def _macro_f1(decided: _Decided, classes: int) -> Scored:
    _, given, cases = decided
    result = mean_f1(cases.classes, given, cases.weight, classes, np.union1d(cases.classes, given))
    return _scored(cases, result, smallest_class(cases))


def _balanced_accuracy(decided: _Decided, classes: int) -> Scored:
    _, given, cases = decided
    return _scored(cases, balanced_accuracy(cases.classes, given, cases.weight), smallest_class(cases))


def _kappa(decided: _Decided, classes: int) -> Scored | Estimate:
    _, given, cases = decided
    result = kappa(cases.classes, given, cases.weight, classes)
    if result is None:
        return undefined("one class and one answer")
    scored = _scored(cases, result, cases.size)
    # Near 1, a symmetric interval would pass it.
    return scored if result.value > 0.5 else scored._replace(interval=normal)


OF_ANSWERS: dict[str, Callable[[_Decided, int], Scored | Estimate]] = {
    "macro_f1": _macro_f1,
    "balanced_accuracy": _balanced_accuracy,
    "kappa": _kappa,
}


def _by_class(sample: Sample, model: str, decided: _Decided) -> Measured:
    names = sample.target.names
    yield from sample.gathered(partial(_of_class, sample, model, decided), range(len(names)))
    table = confusion(decided.cases.classes, decided.given, decided.cases.weight, len(names))
    for row, column in np.argwhere(table) if sample.is_headline else ():
        yield sample.row("confusion", float(table[row, column]), model, of_class=names[row], variant=names[column])


def _of_class(sample: Sample, model: str, decided: _Decided, number: int) -> Measured:
    _, given, cases = decided
    names = sample.target.names
    actual, chosen = cases.classes == number, given == number
    estimates = {
        "precision": cases.proportion(actual, chosen) if chosen.any() else undefined("never predicted"),
        "recall": cases.proportion(chosen, actual) if actual.any() else undefined("no rows of this class"),
        "f1": undefined("no rows of this class, and never predicted"),
    }
    if actual.any() or chosen.any():
        result = mean_f1(cases.classes, given, cases.weight, len(names), np.array([number]))
        estimates["f1"] = share_interval(result.value, cases.standard_error(result.influence), cases.count(actual))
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
