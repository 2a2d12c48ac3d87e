"""Where the error comes from: Andrew Ng's gaps between reference, training and held-out error."""

from itertools import pairwise

import numpy as np

from reportgen.data.cases import Cases
from reportgen.measure.study import Measured, Sample, Study
from reportgen.results.catalogue import NOT_SEPARABLE
from reportgen.results.records import Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import (
    Estimate,
    independent_difference,
    normal,
    proportion,
    standard_error,
    undefined,
)


def measure(study: Study) -> Measured:
    headline, loss = study.headline, study.spec.breakdown.loss
    # A human error rate is not in the unit of a cost.
    reference = study.spec.reference.human_error if study.spec.reference and loss != "cost" else None
    limits = []
    for model in study.rankers:
        chain = [
            sample
            for name in dict.fromkeys(["train", "train_dev", "dev", headline.name])
            if (sample := study.samples.get(name)) and model in sample.scores
        ]
        if loss == "balanced_error" and not all(sample.cases.smaller_class for sample in chain):
            yield Skipped(section="breakdown", model=model, reason="Balanced error needs both classes in every set.")
            continue
        errors = _errors(study, model, chain)
        for sample in chain if errors else []:
            yield sample.row("breakdown_error", errors[sample.name], model)
        limits += [errors[headline.name].high or 0.0] if errors else []
        if reference is not None:
            yield headline.row("unavoidable_error", reference, model)
        if "train" in errors:
            yield from _parts(study, model, errors, reference)
        else:
            reason = "It has no predictions on training rows. Add a train set with this model's predictions."
            yield Skipped(section="breakdown", model=model, reason=reason)
    if limits:
        yield headline.row("bayes_error_bound", min(limits))


def _errors(study: Study, model: str, chain: list[Sample]) -> dict[str, Estimate]:
    """One loss at one threshold on every set. Empty when raw scores have no training rows to set it."""
    predictor, loss, first = study.lineup.predictors[model], study.spec.breakdown.loss, chain[0]
    if predictor.has_probabilities:
        cut = {"error": 0.5, "balanced_error": first.cases.mean(first.cases.label)}
        threshold = cut.get(loss, study.costs.bayes_threshold or 0.5)
    elif predictor.kind == "label":
        threshold = 1.0 if predictor.sign == 1 else 0.0
    elif first.name == "train":
        stakes = np.where(first.cases.label, 1, -1) * _stakes(first.cases, loss) * first.cases.weight
        threshold = first.scores[model].ranking.best_threshold(stakes)
    else:
        return {}
    errors = {}
    for sample in chain:
        scores = sample.scores[model]
        acts = (scores.values if scores.probability is None else scores.probability) >= threshold
        errors[sample.name] = _loss(sample.cases, acts != sample.cases.label, loss)
    return errors


def _stakes(cases: Cases, loss: str) -> Floats:
    """What a mistake on each row counts for."""
    if loss == "cost":
        return np.where(cases.label, cases.gain, -cases.gain)
    if loss == "balanced_error":
        prevalence = cases.mean(cases.label)
        return np.where(cases.label, 0.5 / prevalence, 0.5 / (1 - prevalence))
    return np.ones(len(cases))


def _loss(cases: Cases, wrong: Bools, loss: str) -> Estimate:
    if loss != "cost":
        return proportion(wrong * 1.0, cases.weight * _stakes(cases, loss), cases.group)
    regret = scoring.mean(wrong * _stakes(cases, loss), cases.weight)
    return normal(regret.value, standard_error(regret.influence, cases.group))


def _parts(study: Study, model: str, errors: dict[str, Estimate], reference: float | None) -> Measured:
    headline, sets = study.headline, study.data.sets
    if reference is None:
        yield headline.row("bias", errors["train"], model)
        yield headline.row("avoidable_bias", undefined("not available: there is no reference error"), model)
    else:
        yield headline.row("avoidable_bias", independent_difference(errors["train"], Estimate(reference)), model)
    for earlier, later in pairwise(errors):
        gap = independent_difference(errors[later], errors[earlier])
        if earlier == "train" and later != "train_dev":
            gap = gap.noting(NOT_SEPARABLE if sets[earlier].source != sets[later].source else "")
        part = {"train": "variance", "train_dev": "data_mismatch", "dev": "dev_overfit"}[earlier]
        yield headline.row(part, gap, model)
