"""Can the probabilities be trusted? Reliability, slope and intercept, and the decision curve."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.measure.curves import curve, outline
from reportgen.measure.eval_set import NOT_PROBABILITIES, Measured, Scored, Summed, of_headline
from reportgen.numerals import plain
from reportgen.results.records import Skipped
from reportgen.stats import calibration
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import undefined
from reportgen.stats.logistic import Binomial, MaximumLikelihood, maximum_likelihood
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary import scores
from reportgen.tasks.binary.eval_set import BinarySet, probability_of
from reportgen.tasks.binary.study import BinaryStudy

THRESHOLDS = np.arange(1, 100) / 100
LINE = ("calibration_intercept", "calibration_slope")
BINS = np.arange(20) / 20


class _Totals(NamedTuple):
    # Of each row's error, and of its influence on the two coefficients of the line.
    sums: Sums
    # The rows at probability 0 or 1.
    certain: int


def declare_totals(_: BinaryStudy, sample: BinarySet) -> Callable[[ScoredRows], dict[str, _Totals]]:
    fits = {model: _fit(sample, model) for model in _with_probabilities(sample) if sample.labels.smaller_class}
    predictors = {model: sample.predictors[model] for model in fits}

    def totals_of(model: str, rows: ScoredRows) -> _Totals:
        probability = probability_of(predictors[model], rows)
        label = rows.binary.label
        log_odds, usable = _log_odds(probability)
        quantities = {"error": probability - label}
        if fit := fits[model]:
            intercept, slope = fit.coefficients
            # This is the logistic function, and three times as fast as SciPy's.
            fitted = (1 + np.tanh((intercept + slope * log_odds) / 2)) / 2
            residual = (label - fitted) * usable
            # A row's influence is inverse(information) @ (1, log-odds) * residual.
            for metric, (constant, factor) in zip(LINE, fit.inverse_information, strict=True):
                quantities[metric] = (constant + factor * log_odds) * residual
        return _Totals(Sums.of(rows, quantities), len(rows) - int(np.count_nonzero(usable)))

    return lambda rows: {model: totals_of(model, rows) for model in fits}


TOTALS = Summed(declare_totals, of_headline)


def _with_probabilities(sample: BinarySet) -> list[str]:
    return [model for model in sample.rankers if sample.predictors[model].has_probabilities]


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    cases = sample.labels
    probabilities = _with_probabilities(sample)
    reason = f"{NOT_PROBABILITIES.capitalize()}. Supply probabilities, or set kind to logit for log-odds."
    if not probabilities or not cases.smaller_class:
        lacking = f"The set has {sample.missing_class.note}. Calibration needs both classes."
        yield Skipped(section="calibration", reason=lacking if probabilities else reason)
        return
    for model in study.rankers:
        if model not in probabilities:
            yield Skipped(section="calibration", model=model, reason=reason)

    for model in probabilities:
        yield from _reliability(sample, model)
        yield sample.row("calibration_bias", Scored.of(sample.totals(TOTALS)[model].sums.mean("error")).estimate, model)
        yield from _line(sample, model)
    for model in [*probabilities, "all_positive"]:
        yield curve(
            "net_benefit",
            model,
            THRESHOLDS,
            calibration.net_benefit(sample.by_probability(model).tally, THRESHOLDS),
        )


def _reliability(sample: BinarySet, model: str) -> Measured:
    tally = sample.by_probability(model).tally
    cuts = outline(tally, *tally.corners + 1)[0][:0:-1]
    yield curve("reliability", model, tally.ranking.thresholds(cuts), calibration.reliability(tally, cuts))
    brier = sample.totals(scores.TOTALS)["brier"].mean(model).value
    for name, value in calibration.brier_parts(tally, brier)._asdict().items():
        yield sample.row(f"brier_{name}", value, model)
    from_edge_up = tally.at(np.array([*map(tally.ranking.cut, BINS), 0]))
    for kind, mass in zip(("scores_of_positives", "scores_of_negatives"), from_edge_up, strict=True):
        yield curve(kind, model, BINS, -np.diff(mass) / mass[0])


def _line(sample: BinarySet, model: str) -> Measured:
    """Gives the logistic regression of the label on logit(p), with both coefficients fitted together."""
    sums, certain = sample.totals(TOTALS)[model]
    note = f"without the {plain(certain)} of {plain(sample.sizes.rows)} rows at probability 0 or 1"
    fit = _fit(sample, model)
    for place, metric in enumerate(LINE):
        estimate = undefined("the classes' scores do not overlap")
        if fit is not None:
            # The summed influences are one more of Newton's steps, which leads from a fit to bins to that to the rows.
            value = float(fit.coefficients[place]) + sums.total(metric).value
            estimate = Scored.of(sums.from_influence(metric, value)).estimate
        yield sample.row(metric, estimate.marked("omitted", note) if certain else estimate, model)


def _fit(sample: BinarySet, model: str) -> MaximumLikelihood | None:
    def work() -> MaximumLikelihood | None:
        counts = sample.by_probability(model)
        log_odds, usable = _log_odds(counts.values)
        weight = counts.weight * usable
        design = np.array([np.ones(len(counts)), log_odds]).T
        return maximum_likelihood(design, Binomial(weight * counts.label, weight * ~counts.label))

    return sample.remembered((_fit, model), work)


def _log_odds(probability: Floats) -> tuple[Floats, Bools]:
    """Gives logit(p), and marks the rows that have one. The others get 0."""
    usable = (probability > 0) & (probability < 1)
    if not usable.all():
        probability = np.where(usable, probability, 0.5)
    return np.log(probability / (1 - probability)), usable
