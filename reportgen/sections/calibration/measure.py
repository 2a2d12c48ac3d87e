"""Can the probabilities be trusted? Reliability, slope and intercept, and the decision curve."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import expit, logit

from reportgen.measure.curves import curve, outline
from reportgen.measure.sample import NOT_PROBABILITIES, Measured
from reportgen.measure.spread import Scored
from reportgen.numerals import plain
from reportgen.results.records import Skipped
from reportgen.stats import calibration, scoring
from reportgen.stats.arrays import Bools, Floats, OfRows, sizes_or_ones
from reportgen.stats.intervals import Estimate, normal, undefined
from reportgen.stats.logistic import Counts, MaximumLikelihood, maximum_likelihood
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy

THRESHOLDS = np.arange(1, 100) / 100
BINS = np.arange(20) / 20


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.cases
    probabilities = [model for model in study.rankers if sample.scores[model].probability is not None]
    reason = f"{NOT_PROBABILITIES.capitalize()}. Supply probabilities, or set kind to logit for log-odds."
    if not probabilities or not cases.smaller_class:
        lacking = f"The set has {sample.missing_class.note}. Calibration needs both classes."
        yield Skipped(section="calibration", reason=lacking if probabilities else reason)
        return
    for model in study.rankers:
        if model not in probabilities:
            yield Skipped(section="calibration", model=model, reason=reason)

    def of_model(model: str) -> list[Any]:
        return list(sample.gathered(lambda step: step(sample, model), [_reliability, _bias, _line]))

    yield from chain(*sample.each(of_model, probabilities))
    for model in [*probabilities, "all_positive"]:
        yield curve(
            "net_benefit",
            model,
            THRESHOLDS,
            calibration.net_benefit(sample.scores[model].by_probability.tally, THRESHOLDS),
        )


def _reliability(sample: BinarySample, model: str) -> Measured:
    tally = sample.scores[model].by_probability.tally
    cuts = outline(tally, *tally.corners + 1)[0][:0:-1]
    yield curve("reliability", model, tally.ranking.thresholds(cuts), calibration.reliability(tally, cuts))
    brier = sample.average(lambda part: scoring.squared_errors(part.probability(model), part.cases.label))
    for name, value in calibration.brier_parts(tally, brier)._asdict().items():
        yield sample.row(f"brier_{name}", value, model)
    from_edge_up = tally.at(np.array([*map(tally.ranking.cut, BINS), 0]))
    for kind, mass in zip(("scores_of_positives", "scores_of_negatives"), from_edge_up, strict=True):
        yield curve(kind, model, BINS, -np.diff(mass) / mass[0])


def _bias(sample: BinarySample, model: str) -> Measured:
    def errors(part: BinarySample) -> OfRows:
        probability = part.probability(model)
        return lambda rows: probability[rows] - part.cases.label[rows]

    yield sample.row("calibration_bias", sample.estimate(sample.mean(errors)), model)


def _line(sample: BinarySample, model: str) -> Measured:
    """Logistic regression of the label on logit(p), with both coefficients fitted together."""

    def certain_in(part: BinarySample) -> int:
        probability = part.probability(model)
        return int(np.count_nonzero((probability == 0) | (probability == 1)))

    fit, certain = sample.both(lambda: _fit(sample, model), lambda: sample.summed(certain_in))
    note = f"without the {plain(certain)} of {plain(sample.cases.size)} rows at probability 0 or 1" if certain else ""
    estimates = sample.together(partial(_coefficient, sample, model, fit), range(2))
    for metric, estimate in zip(["calibration_intercept", "calibration_slope"], estimates, strict=True):
        yield sample.row(metric, estimate.marked("omitted", note) if note else estimate, model)


def _fit(sample: BinarySample, model: str) -> tuple[MaximumLikelihood, Floats] | None:
    """The fit, and its standard errors for independent rows."""
    scores = sample.scores[model].by_probability
    label = scores.cases.label
    design, usable = _design(scores.probability_or_value)
    weight = scores.cases.weight * usable
    fit = maximum_likelihood(design, Counts(weight * label, weight * ~label))
    if fit is None:
        return None
    squares = sizes_or_ones(scores.cases.sizes, weight).squares * usable
    errors = fit.standard_errors(design, squares * label, squares * ~label)
    if scores.cases.bins is not None:
        # The fit to the bins is so near that to the rows that one step gets there.
        step = sample.summed(lambda part: _influence(fit, *_columns(part, model)).sum(axis=1))
        return fit._replace(coefficients=fit.coefficients + step), errors
    return fit, errors


def _design(probability: Floats) -> tuple[Floats, Bools]:
    """The columns 1 and logit(p), and which rows have a logit."""
    usable = (probability > 0) & (probability < 1)
    return np.array([np.ones(len(usable)), logit(np.where(usable, probability, 0.5))]).T, usable


def _influence(fit: MaximumLikelihood, probability: Floats, label: Bools, weight: Floats) -> Floats:
    """Each row's influence on each coefficient: inverse(information) @ x * residual."""
    design, usable = _design(probability)
    residual = weight * usable * (label - expit(design @ fit.coefficients))
    influence: Floats = fit.inverse_information @ design.T * residual
    return influence


def _coefficient(
    sample: BinarySample, model: str, found: tuple[MaximumLikelihood, Floats] | None, index: int
) -> Estimate:
    if found is None:
        return undefined("the classes' scores do not overlap")
    fit, errors = found
    value = float(fit.coefficients[index])
    if sample.cases.independent:
        return normal(value, float(errors[index]))
    return sample.estimate(Scored(value, lambda part: _influence(fit, *_columns(part, model))[index]))


def _columns(part: BinarySample, model: str) -> tuple[Floats, Bools, Floats]:
    return part.probability(model), part.cases.label, part.cases.weight
