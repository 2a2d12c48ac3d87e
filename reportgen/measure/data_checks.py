"""What a reader should know about the rows and the models before trusting the numbers."""

from itertools import combinations

from reportgen.errors import count
from reportgen.measure.study import Measured, Study
from reportgen.results.records import Finding, Skipped


def measure(study: Study) -> Measured:
    yield from _left_out(study)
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
        if not cases.smaller_class:
            text = f"The set {name} has {study.samples[name].missing_class.note}, so it cannot tell models apart."
            yield Finding(level="warning", code="one_class", text=text)


def _shared(study: Study, column: str | None, noun: str) -> Measured:
    if column is None:
        return
    values = {name: data.table.text(column) for name, data in study.data.sets.items()}
    values = {name: text[text != ""] for name, text in values.items()}
    for (first, earlier), (second, later) in combinations(values.items(), 2):
        # Two evaluation sets may overlap freely: nothing is learnt from either.
        if first in ("train", "train_dev", "dev") and (shared := later[later.isin(earlier)].nunique()):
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
    if "logistic_baseline" not in {*study.lineup.predictors, *study.lineup.failures}:
        reason = "It needs a train set with both classes, and features if no estimator is fitted."
        yield Skipped(section="baselines", model="logistic_baseline", reason=reason)
