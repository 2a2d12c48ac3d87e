"""Where the error comes from: Andrew Ng's gaps between reference, training and held-out error."""

from functools import partial
from itertools import pairwise

from reportgen.measure.losses import class_shares
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.results.records import Skipped
from reportgen.sections.breakdown.reference import reference_error
from reportgen.stats.intervals import Estimate, independent_difference, undefined


def measure(study: Study) -> Measured:
    headline = study.headline
    reference = yield from reference_error(study)
    limits = []
    by_model = study.together(partial(_errors, study), study.rankers)
    for model, errors in zip(study.rankers, by_model, strict=True):
        chain = _chain(study, model)
        if errors is None:
            yield Skipped(section="breakdown", model=model, reason="Balanced error needs every class in every set.")
            continue
        for sample in chain if errors else []:
            yield sample.row("breakdown_error", errors[sample.name], model)
        if errors and (highest := headline.row("breakdown_error", errors[headline.name], model).high) is not None:
            limits.append(highest)
        if reference is not None:
            yield headline.row("unavoidable_error", reference, model)
        if "train" in errors:
            yield from _parts(study, model, errors, reference)
        else:
            reason = "It has no predictions on training rows. Add a train set with this model's predictions."
            yield Skipped(section="breakdown", model=model, reason=reason)
    if limits:
        yield headline.row("bayes_error_bound", min(limits))


def _chain(study: Study, model: str) -> list[Sample]:
    samples = map(study.samples.get, dict.fromkeys(["train", "train_dev", "dev", study.headline.name]))
    return [sample for sample in samples if sample and model in sample.outputs]


def _errors(study: Study, model: str) -> dict[str, Estimate] | None:
    """One loss at one threshold on every set. Empty when raw scores have no training rows to set it.

    None when a balanced error lacks a class.
    """
    chain = _chain(study, model)
    classes = len(study.data.target.names)
    if study.loss_kind == "balanced_error" and not all(class_shares(each.cases, classes).all() for each in chain):
        return None
    loss = study.loss_on(model, chain[0])
    if loss is None:
        return {}
    errors = study.together(lambda sample: loss.estimate(sample, lambda part: part.outputs[model]), chain)
    return {sample.name: error for sample, error in zip(chain, errors, strict=True)}


def _parts(study: Study, model: str, errors: dict[str, Estimate], reference: Estimate | None) -> Measured:
    headline, sets = study.headline, study.data.sets
    if reference is None:
        yield headline.row("bias", errors["train"], model)
        yield headline.row("avoidable_bias", undefined("not available: there is no reference error"), model)
    else:
        yield headline.row("avoidable_bias", independent_difference(errors["train"], reference), model)
    for earlier, later in pairwise(errors):
        gap = independent_difference(errors[later], errors[earlier])
        if earlier == "train" and later != "train_dev" and sets[earlier].source != sets[later].source:
            gap = gap.marked("not_separable")
        part = {"train": "variance", "train_dev": "data_mismatch", "dev": "dev_overfit"}[earlier]
        yield headline.row(part, gap, model)
