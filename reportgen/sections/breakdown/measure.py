"""Where the error comes from: Andrew Ng's gaps between reference, training and held-out error."""

from collections.abc import Callable
from itertools import pairwise

from reportgen.measure.eval_set import EvalSet, Measured, Summed, of_sets
from reportgen.measure.losses import Loss, class_shares
from reportgen.measure.study import Study
from reportgen.results.records import Skipped
from reportgen.sections.breakdown.reference import reference_error
from reportgen.stats.intervals import Estimate, independent_difference, undefined
from reportgen.summary.counts import Cells
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums


def _loss(study: Study, model: str) -> Loss | None:
    """One loss at one threshold serves every set. Raw scores have none without training rows to set it."""
    first = _chain(study, model)[0]
    return first.remembered((_loss, model), lambda: study.loss_on(model, first))


def declare_totals(study: Study, sample: EvalSet) -> Callable[[ScoredRows], dict[str, Cells | Sums]]:
    found = {model: _loss(study, model) for model in study.rankers if sample in _chain(study, model)}
    losses = {model: loss for model, loss in found.items() if loss}
    return lambda rows: {model: loss.totals(rows, rows.output(model)) for model, loss in losses.items()}


TOTALS = Summed(declare_totals, of_sets)


def measure(study: Study) -> Measured:
    headline = study.headline
    reference = yield from reference_error(study)
    limits = []
    for model in study.rankers:
        errors = _errors(study, model)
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


def _chain(study: Study, model: str) -> list[EvalSet]:
    samples = map(study.samples.get, dict.fromkeys(["train", "train_dev", "dev", study.headline.name]))
    return [sample for sample in samples if sample and model in sample.models]


def _errors(study: Study, model: str) -> dict[str, Estimate] | None:
    """Gives the error on each set, or None when a balanced error lacks a class."""
    chain = _chain(study, model)
    classes = len(study.data.target.names)
    if study.loss_kind == "balanced_error" and not all(class_shares(each.labels, classes).all() for each in chain):
        return None
    loss = _loss(study, model)
    return {sample.name: loss.estimate(sample.totals(TOTALS)[model]) for sample in chain} if loss else {}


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
