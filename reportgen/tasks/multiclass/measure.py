"""The measures of a multiclass task: decisions of least risk, what they cost, and each class's share of the errors."""

from dataclasses import replace

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.curves import curve
from reportgen.measure.sample import NOT_PROBABILITIES, Measured, Sample, Scored
from reportgen.measure.study import Study
from reportgen.models.recipe import squared_loss
from reportgen.numerals import plain
from reportgen.results.records import Finding, Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.intervals import (
    Estimate,
    mcnemar,
    normal,
    on_logit_scale,
    percentile,
    percentile_difference,
    undefined,
)
from reportgen.stats.multiclass import balanced_accuracy, confusion, hand_till_auc, kappa, mean_f1
from reportgen.stats.ranking import Ranking
from reportgen.stats.resample import mean_cost
from reportgen.stats.scoring import LOG_LOSS_CLIP, Linearised
from reportgen.tasks.multiclass.answers import answers

ENOUGH_OF_A_CLASS = 30
THIN_CLASS = f"under {ENOUGH_OF_A_CLASS} rows of a class"


def measure(study: Study) -> Measured:
    for sample in study.samples.values():
        yield from of_sample(sample)
    yield from _costs(study)
    if not any(study.lineup.predictors[model].has_probabilities for model in study.rankers):
        yield Skipped(section="ranking", reason="It needs probabilities. Give a column for each class.")


def of_sample(sample: Sample) -> Measured:
    cases = sample.cases
    decided = {model: answers(sample.target, sample.predictors[model], each) for model, each in sample.outputs.items()}
    for number, name in enumerate(sample.target.names):
        yield sample.row("prevalence", cases.proportion(cases.classes == number), of_class=name)
    yield from _decisions(sample, decided)
    for metric, score in {"macro_f1": _macro_f1, "balanced_accuracy": _balanced_accuracy, "kappa": _kappa}.items():
        if sample.wants(metric):
            yield from sample.compared(metric, {model: score(sample, each) for model, each in decided.items()})
    yield from sample.compared("roc_auc", {model: _auc(sample, model) for model in decided})
    for metric in ("brier", "log_loss"):
        yield from sample.compared(metric, {model: _of_probabilities(sample, model, metric) for model in decided})
    by_class = sample.part is None or any(gate.slice and gate.of_class for gate in sample.spec.gates)
    if sample.held_out and by_class:
        for model in sample.rankers:
            yield from _by_class(sample, model, decided[model])


def _decisions(sample: Sample, decided: dict[str, Ints]) -> Measured:
    """Error and cost are both the mean of a table's cell for each row, so one bootstrap serves them."""
    cases = sample.cases
    target = sample.target
    unit = sample.units([decided[name] * 1.0 for name in sorted(decided)])

    def resampled(table: Floats) -> dict[str, Floats]:
        draws = {}
        for model, chosen in decided.items():
            reachable = table[:, np.unique(chosen)] if sample.predictors[model].constant else table
            costs = table[cases.classes, chosen]
            draws[model] = mean_cost(costs, np.unique(reachable), cases.weight, unit, sample.spec.seed, model)
        return draws

    errors = resampled(1 - np.eye(len(target.names)))
    costs = resampled(target.cost)
    right = {model: chosen == cases.classes for model, chosen in decided.items()}
    for model in decided:
        yield sample.row("accuracy", cases.proportion(right[model]), model)
        yield sample.row("error_rate", cases.proportion(~right[model]), model)
        cost = percentile(float(costs[model][0]), costs[model][1:])
        yield sample.row("average_cost", cost, model)
        yield sample.row("profit", cost.times(-sample.population), model)
        if sample.spec.has_money:
            likeliest = answers(target, sample.predictors[model], sample.outputs[model], "error")
            yield sample.row("average_cost_likeliest", cases.mean(target.cost[cases.classes, likeliest]), model)
    for model, versus in sample.pairs(decided):
        error = _difference(errors[model] - errors[versus])
        cost = _difference(costs[model] - costs[versus])
        if np.array_equal(decided[model], decided[versus]):
            error = error.marked("same_decisions")
            cost = cost.marked("same_decisions")
        if cases.plain:
            only = [int((right[a] & ~right[b]).sum()) for a, b in ((model, versus), (versus, model))]
            error = replace(error, p=mcnemar(*only))
        yield from sample.pair("error_rate", error, model, versus)
        yield from sample.pair("accuracy", error.times(-1), model, versus)
        yield from sample.pair("average_cost", cost, model, versus)
        yield from sample.pair("profit", cost.times(-sample.population), model, versus)


def _difference(draws: Floats) -> Estimate:
    tied = abs(draws[0]) <= 1e-12 * np.abs(draws).max()
    return percentile_difference(0.0 if tied else float(draws[0]), draws[1:])


def _share(cases: Rows, result: Linearised, rows: int) -> Estimate:
    """For a score in [0, 1] that rests on a class of this many rows."""
    estimate = on_logit_scale(result.value, cases.standard_error(result.influence), max(rows, 1))
    return estimate.approximate(THIN_CLASS if rows < ENOUGH_OF_A_CLASS else "")


def _smallest_class(cases: Rows) -> int:
    return int(np.unique(cases.classes, return_counts=True)[1].min())


def _macro_f1(sample: Sample, decided: Ints) -> Scored:
    cases, classes = sample.cases, len(sample.target.names)
    result = mean_f1(cases.classes, decided, cases.weight, classes, np.union1d(cases.classes, decided))
    return _share(cases, result, _smallest_class(cases)), result


def _balanced_accuracy(sample: Sample, decided: Ints) -> Scored:
    cases = sample.cases
    result = balanced_accuracy(cases.classes, decided, cases.weight)
    return _share(cases, result, _smallest_class(cases)), result


def _kappa(sample: Sample, decided: Ints) -> Scored:
    cases = sample.cases
    result = kappa(cases.classes, decided, cases.weight, len(sample.target.names))
    if result is None:
        return undefined("one class and one answer"), None
    if result.value > 0.5:
        # Near 1, a symmetric interval would pass it.
        return _share(cases, result, len(cases)), result
    return normal(result.value, cases.standard_error(result.influence)), result


def _auc(sample: Sample, model: str) -> Scored:
    cases, output = sample.cases, sample.outputs[model]
    if not sample.predictors[model].has_probabilities:
        return undefined(NOT_PROBABILITIES), None

    def score(part: Rows, columns: Floats) -> Linearised | None:
        rankings = [Ranking.of(column) for column in columns.T]
        return hand_till_auc(rankings, part.classes, part.weight) if np.ptp(part.classes) else None

    fold = np.zeros(len(cases), dtype=np.intp) if cases.fold is None else cases.fold
    result = scoring.within_folds(fold, lambda rows: score(cases.rows(rows), output[rows]))
    return (undefined("one class"), None) if result is None else (_share(cases, result, _smallest_class(cases)), result)


def _of_probabilities(sample: Sample, model: str, metric: str) -> Scored:
    cases, output = sample.cases, sample.outputs[model]
    if not sample.predictors[model].has_probabilities:
        return undefined(NOT_PROBABILITIES), None
    given = output[np.arange(len(cases)), cases.classes]
    losses = squared_loss(output, cases.truth, False) if metric == "brier" else -np.log(given.clip(LOG_LOSS_CLIP))
    result = scoring.mean(losses, cases.weight)
    estimate = normal(result.value, cases.standard_error(result.influence), floor=0)
    if metric == "log_loss" and (clipped := scoring.clipping_note(given.__getitem__, len(given))):
        estimate = estimate.marked("clipped", clipped)
    return estimate, result


def _by_class(sample: Sample, model: str, decided: Ints) -> Measured:
    cases, names, on_headline = sample.cases, sample.target.names, sample.is_headline
    for number, name in enumerate(names):
        actual, chosen = cases.classes == number, decided == number
        estimates = {
            "precision": cases.proportion(actual, chosen) if chosen.any() else undefined("never predicted"),
            "recall": cases.proportion(chosen, actual) if actual.any() else undefined("no rows of this class"),
            "f1": undefined("no rows of this class, and never predicted"),
        }
        if actual.any() or chosen.any():
            result = mean_f1(cases.classes, decided, cases.weight, len(names), np.array([number]))
            estimates["f1"] = _share(cases, result, int(actual.sum()))
        if sample.predictors[model].has_probabilities:
            estimates["roc_auc"] = _against_rest(cases, sample.outputs[model][:, number], actual)
            if on_headline and actual.any() and not actual.all():
                ranking = Ranking.of(sample.outputs[model][:, number])
                tp, fp = ranking.cumulative(cases.weight * actual), ranking.cumulative(cases.weight * ~actual)
                yield curve("class_roc", model, fp / fp[-1], tp / tp[-1], label=name)
        for metric, estimate in estimates.items():
            yield sample.row(metric, estimate, model, of_class=name)
    table = confusion(cases.classes, decided, cases.weight, len(names))
    for row, column in np.argwhere(table) if on_headline else ():
        yield sample.row("confusion", float(table[row, column]), model, of_class=names[row], variant=names[column])


def _against_rest(cases: Rows, probability: Floats, actual: Bools) -> Estimate:
    def score(rows: Bools) -> Linearised | None:
        both = actual[rows].any() and not actual[rows].all()
        return scoring.roc_auc(Ranking.of(probability[rows]), actual[rows], cases.weight[rows]) if both else None

    result = scoring.within_folds(np.zeros(len(cases), dtype=np.intp) if cases.fold is None else cases.fold, score)
    return (
        undefined("it needs rows in and out of the class")
        if result is None
        else _share(cases, result, int(actual.sum()))
    )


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
