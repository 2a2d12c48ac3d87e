"""The headline set by decile of each model's score."""

from itertools import pairwise

import numpy as np

from reportgen.measure.sample import Measured
from reportgen.numerals import rough
from reportgen.results.records import Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate, normal
from reportgen.stats.tails import Tails
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy

TENTHS = np.arange(11) / 10


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    if not sample.cases.smaller_class:
        yield Skipped(section="validation", reason=f"The set has {sample.missing_class.note}. It needs both classes.")
        return
    for model in study.rankers:
        tally = sample.scores[model].tally
        # Tied scores stay together, so a decile may be larger than a tenth, and the next one empty.
        cuts = np.searchsorted(tally.acted, TENTHS * tally.acted[-1] * (1 - 1e-12))
        for number, (start, stop) in enumerate(pairwise(cuts.tolist()), 1):
            if start < stop:
                yield from _decile(sample, model, f"decile={number}", start, stop)


def _decile(sample: BinarySample, model: str, variant: str, start: int, stop: int) -> Measured:
    cases = sample.cases
    scores = sample.scores[model]
    ranking = scores.ranking
    is_in = (scores.values >= ranking.threshold(stop)) & (scores.values < ranking.threshold(start))
    part = sample.sliced(variant, np.flatnonzero(is_in))
    observed = cases.proportion(cases.label, is_in)
    assert observed.value is not None
    estimates: dict[str, Estimate | float] = {
        "decile_share": part.cases.total / cases.total,
        "decile_observed": observed,
        "decile_lift": observed.value / cases.mean(cases.label),
        "decile_recall": float(scores.tally.tp[stop] / scores.tally.tp[-1]),
    }
    if scores.probability is not None:
        estimates["decile_predicted"] = part.cases.mean(sample.predictors[model].as_deployed(scores.probability[is_in]))
    if sample.spec.has_money:
        estimates["decile_gain"] = _gain(sample, cases.gain * is_in * sample.population, is_rough=part.exposes_amounts)
    yield sample.threshold_row("decile_threshold", model, ranking.threshold(stop)).model_copy(
        update={"variant": variant}
    )
    for metric, estimate in estimates.items():
        yield sample.row(metric, estimate, model, variant=variant)


def _gain(sample: BinarySample, gains: Floats, *, is_rough: bool) -> Estimate:
    cases = sample.cases
    total = scoring.mean(gains, cases.weight)
    if is_rough:
        return Estimate(rough(total.value)).marked("rounded")
    estimate = normal(total.value, cases.standard_error(total.influence))
    return estimate if cases.fixed_costs else Tails.of(gains * cases.weight / cases.total).widen(estimate)
