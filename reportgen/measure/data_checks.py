"""What a reader should know about the rows and the models before trusting the numbers."""

from itertools import combinations

import numpy as np

from reportgen.data.numbers import read_numbers
from reportgen.data.table import fold
from reportgen.errors import count
from reportgen.measure.binary.study import BinaryStudy
from reportgen.measure.study import Measured, Study
from reportgen.models.lineup import linear_baseline_name
from reportgen.results.records import Finding, Skipped

LEARNT_FROM = ("train", "train_dev", "dev")
ENOUGH_TO_TELL = 10


def measure(study: Study) -> Measured:
    for sample in study.samples.values():
        yield sample.row("rows", len(sample.cases))
        yield sample.row("population", sample.population)
    yield from _left_out(study)
    yield from _same_files(study)
    if isinstance(study, BinaryStudy):
        yield from _telling_amounts(study)
        yield from _daily_budget(study)
    yield from _shared(study, study.spec.id, "id")
    yield from _shared(study, study.spec.group, "group")
    yield from _models(study)


def _left_out(study: Study) -> Measured:
    for name, data in study.data.sets.items():
        cases = study.samples[name].cases
        if data.unlabelled:
            text = f"Left out of {name}: {count(data.unlabelled, 'row')} with no label."
            yield Finding(
                level="warning" if data.unlabelled > len(cases) / 20 else "note",
                code="unlabelled_rows",
                text=text,
            )
        if dropped := len(data.cases) - len(cases):
            text = (
                f"Left out of {name}: {count(dropped, 'row')} with a missing prediction. "
                f"All models are compared on the {count(len(cases), 'shared row')}."
            )
            yield Finding(level="warning", code="dropped_rows", text=text)
        if not np.ptp(cases.truth):
            lacks = study.samples[name].missing_class.note if isinstance(study, BinaryStudy) else "only one outcome"
            text = f"The set {name} has {lacks}, so it cannot tell models apart."
            yield Finding(level="warning", code="one_class", text=text)


def _same_files(study: Study) -> Measured:
    for (first, earlier), (second, later) in combinations(study.data.sets.items(), 2):
        same = earlier.table.sha256 == later.table.sha256 and earlier.source != later.source
        learnt = same and first in LEARNT_FROM
        if learnt and np.isin(earlier.table.positions_in_source, later.table.positions_in_source).any():
            text = f"The sets {first} and {second} come from the same rows, so results on {second} may be too good."
            yield Finding(level="warning", code="same_rows", text=text)


def _telling_amounts(study: BinaryStudy) -> Measured:
    """An amount that is 0 for all of one class, and hardly ever for the other, is known only after the outcome."""
    data, models = study.data.sets[study.headline.name], study.lineup.predictors.values()
    features = set() if data.features is None else set(map(fold, data.features.columns))
    for column in dict.fromkeys(amount.column for _, _, amount in study.spec.amounts() if amount.column):
        zero, positive = read_numbers(data.table, column) == 0, data.cases.truth == 1
        classes = [zero[rows].mean() for rows in (positive, ~positive) if rows.sum() >= ENOUGH_TO_TELL]
        uses = ["a feature"] * (fold(column) in features) + ["ranked by"] * any(each.ranks_by_gain for each in models)
        if uses and len(classes) == 2 and max(classes) == 1 and min(classes) < 0.5:
            text = (
                f'The amount "{column}" is 0 for one whole class, so it gives away the answer, and it is '
                f"{' and '.join(uses)}. If it is known only after the outcome, these results are not real."
            )
            yield Finding(level="warning", code="telling_amount", text=text)


def _daily_budget(study: BinaryStudy) -> Measured:
    budget, cases, data = study.budget, study.headline.cases, study.data.sets[study.headline.name]
    if budget is None or cases.period is None:
        return
    unseen = 1 - len(cases) / (len(data.cases) + data.unlabelled)
    if budget.unit == "actions" and unseen > 0.02:
        text = (
            f"Each day's actions all go to the rows that were measured, though {unseen:.0%} were left out, so the "
            "gain is off."
        )
        yield Finding(level="warning", code="daily_budget", text=text)
    elif budget.unit == "share" and 0 < (each := budget.limit * cases.total / (cases.period.max() + 1)) < 1:
        text = f"The budget allows {each:.2g} of an action on an average day. The figures count such fractions."
        yield Finding(level="warning", code="daily_budget", text=text)


def _shared(study: Study, column: str | None, noun: str) -> Measured:
    if column is None:
        return
    values = {name: data.table.text(column) for name, data in study.data.sets.items()}
    values = {name: text[text != ""] for name, text in values.items()}
    for (first, earlier), (second, later) in combinations(values.items(), 2):
        # Two evaluation sets may overlap freely: nothing is learnt from either.
        cross_validated = first == "train" and study.samples[second].cases.fold is not None
        if first in LEARNT_FROM and not cross_validated and (shared := later[later.isin(earlier)].nunique()):
            text = f"The sets {first} and {second} share {count(shared, noun)}, so results on {second} may be too good."
            yield Finding(level="warning", code=f"shared_{noun}s", text=text)
    if noun == "id" and study.spec.group is None and (repeats := values[study.headline.name].duplicated().sum()):
        text = (
            f"In {study.headline.name}, the id of {count(repeats, 'row')} repeats an earlier row's, so the "
            "intervals may be too narrow. Remove the copies, or name the column in group."
        )
        yield Finding(level="warning", code="repeated_ids", text=text)


def _models(study: Study) -> Measured:
    for name, error in study.lineup.failures.items():
        yield Finding(level="error", code="model_failed", text=f"{name} failed and is left out: {error}")
    for name in study.rankers:
        predictor = study.lineup.predictors[name]
        for warning in predictor.warnings:
            yield Finding(level="note", code="fit_warning", text=f"While fitting {name}: {warning}")
        for absent in (each for each in study.samples if each not in predictor.outputs):
            yield Skipped(section="sets", model=name, reason=f"It has no predictions on {absent}. Add them there.")
    if (baseline := linear_baseline_name(study.spec)) not in {*study.lineup.predictors, *study.lineup.failures}:
        reason = "It needs a train set with more than one outcome, and features if no estimator is fitted."
        yield Skipped(section="baselines", model=baseline, reason=reason)
