"""Can the probabilities be trusted? Reliability, slope and intercept, and the decision curve."""

import numpy as np

from reportgen.measure.binary.study import BinarySample, BinaryStudy
from reportgen.measure.curves import curve
from reportgen.measure.study import NOT_PROBABILITIES, Measured
from reportgen.results.records import Skipped
from reportgen.stats import calibration, scoring
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import normal, undefined

THRESHOLDS = np.arange(1, 100) / 100
BINS = np.linspace(0, 1, 21)


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.cases
    probabilities = {model: p for model in study.rankers if (p := sample.scores[model].probability) is not None}
    reason = f"{NOT_PROBABILITIES.capitalize()}. Supply probabilities, or set kind to logit for log-odds."
    if not probabilities or not cases.smaller_class:
        lacking = f"The set has {sample.missing_class.note}. Calibration needs both classes."
        yield Skipped(section="calibration", reason=lacking if probabilities else reason)
        return
    for model in study.rankers:
        if model in probabilities:
            yield from _reliability(sample, model, probabilities[model])
            yield from _line(sample, model, probabilities[model])
        else:
            yield Skipped(section="calibration", model=model, reason=reason)
    for model in [*probabilities, "all_positive"]:
        scores = sample.scores[model]
        ranking = scores.by_probability if model in probabilities else scores.ranking
        benefit = calibration.net_benefit(ranking, cases.label, cases.weight, THRESHOLDS)
        yield curve("net_benefit", model, THRESHOLDS, benefit)


def _reliability(sample: BinarySample, model: str, probability: Floats) -> Measured:
    cases, ranking = sample.cases, sample.scores[model].by_probability
    observed = calibration.reliability(ranking, cases.label, cases.weight)
    yield curve("reliability", model, ranking.levels[::-1], observed[::-1])
    parts = calibration.brier_parts(probability, observed[ranking.level_of], cases.label, cases.weight)
    for name, value in parts._asdict().items():
        yield sample.row(f"brier_{name}", value, model)
    for kind, rows in (("scores_of_positives", cases.label), ("scores_of_negatives", ~cases.label)):
        mass, _ = np.histogram(probability[rows], BINS, weights=cases.weight[rows])
        yield curve(kind, model, BINS[:-1], mass / mass.sum())


def _line(sample: BinarySample, model: str, probability: Floats) -> Measured:
    cases = sample.cases
    bias = scoring.mean(probability - cases.label, cases.weight)
    yield sample.row("calibration_bias", normal(bias.value, cases.standard_error(bias.influence)), model)
    fit = calibration.intercept_and_slope(probability, cases.label, cases.weight)
    certain = np.count_nonzero((probability == 0) | (probability == 1))
    note = f"without the {certain:,} of {len(cases):,} rows at probability 0 or 1" if certain else ""
    for index, metric in enumerate(["calibration_intercept", "calibration_slope"]):
        if fit is None:
            estimate = undefined("the classes' scores do not overlap")
        else:
            estimate = normal(fit[index].value, cases.standard_error(fit[index].influence))
        yield sample.row(metric, estimate.noting(note), model)
