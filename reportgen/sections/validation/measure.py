"""The headline set by decile of each model's score."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from reportgen.measure.eval_set import Measured, Scored, Summed, of_headline, rounded
from reportgen.numerals import rough
from reportgen.results.records import Metric, Skipped
from reportgen.stats.arrays import Ints
from reportgen.stats.disclosure import with_a_cover
from reportgen.stats.intervals import Estimate
from reportgen.stats.tails import Terms
from reportgen.summary.counts import ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.eval_set import BinarySet, few_pay, probability_of
from reportgen.tasks.binary.study import BinaryStudy

TENTHS = np.arange(11) / 10


class _Totals(NamedTuple):
    # By decile: the predicted probabilities and the gains, and the largest of those gains.
    sums: Sums
    terms: list[Terms]


def _cuts(scores: ScoreCounts) -> Ints:
    """Tied scores stay together, so a decile may be larger than a tenth, and the next one empty."""
    acted = scores.tally.acted
    cuts: Ints = np.searchsorted(acted, TENTHS * acted[-1] * (1 - 1e-12))
    return cuts


def _deciles(scores: ScoreCounts) -> Ints:
    """Gives each entry's decile, from 0 for the highest scores."""
    lowest = scores.ranking.thresholds(_cuts(scores)[1:])
    deciles: Ints = np.searchsorted(-lowest, -scores.values)
    return deciles


def declare_totals(_: BinaryStudy, sample: BinarySet) -> Callable[[ScoredRows], dict[str, _Totals]]:
    deciles = {model: _deciles(sample.scores[model]) for model in sample.rankers}
    has_tails = sample.spec.has_money and not sample.labels.fixed_costs

    def totals_of(model: str, rows: ScoredRows) -> _Totals:
        predictor = sample.predictors[model]
        decile = deciles[model][sample.scores[model].places(rows)]
        quantities = {"gain": rows.binary.gain}
        if predictor.has_probabilities:
            quantities["predicted"] = predictor.as_deployed(probability_of(predictor, rows))
        gains = rows.binary.gain * rows.cases.weight
        terms = [Terms.of(gains[decile == each], sample.sizes.rows) for each in range(10) if has_tails]
        return _Totals(Sums.of(rows, quantities, by=(decile, 10)), terms)

    return lambda rows: {model: totals_of(model, rows) for model in deciles}


TOTALS = Summed(declare_totals, of_headline)


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    if not sample.labels.smaller_class:
        yield Skipped(section="validation", reason=f"The set has {sample.missing_class.note}. It needs both classes.")
        return
    for model in study.rankers:
        deciles = _deciles(sample.scores[model])
        rows = [row for number in np.unique(deciles).tolist() for row in _decile(sample, model, deciles, number)]
        gains = {row.variant: row for row in rows if row.metric == "decile_gain"}
        hidden = {name for name, row in gains.items() if "rounded" in row.facts}
        for name in with_a_cover(hidden, {name: abs(row.number) for name, row in gains.items()}) - hidden:
            rows[rows.index(gains[name])] = rounded(gains[name])
        yield from rows


def _decile(sample: BinarySet, model: str, deciles: Ints, number: int) -> Iterator[Metric]:
    scores = sample.scores[model]
    totals = sample.totals(TOTALS)[model]
    is_in = deciles == number
    stop = int(_cuts(scores)[number + 1])
    observed = scores.proportion(scores.label, is_in)
    assert observed.value is not None
    estimates: dict[str, Estimate | float] = {
        "decile_share": float(scores.weight.sum(where=is_in)) / scores.total,
        "decile_observed": observed,
        "decile_lift": observed.value / scores.mean(scores.label),
        "decile_recall": float(scores.tally.tp[stop] / scores.tally.tp[-1]),
    }
    if sample.predictors[model].has_probabilities:
        estimates["decile_predicted"] = totals.sums.mean("predicted", number).value
    if sample.spec.has_money:
        estimates["decile_gain"] = _gain(sample, totals, number, is_rough=few_pay(scores, is_in))
    variant = f"decile={number + 1}"
    threshold = sample.threshold_row("decile_threshold", model, scores.ranking.threshold(stop))
    yield threshold.model_copy(update={"variant": variant})
    for metric, estimate in estimates.items():
        yield sample.row(metric, estimate, model, variant=variant)


def _gain(sample: BinarySet, totals: _Totals, number: int, *, is_rough: bool) -> Estimate:
    gain = totals.sums.per_weight("gain", number) * sample.population
    if is_rough:
        return Estimate(rough(gain.value)).marked("rounded")
    estimate = Scored.of(gain).estimate
    return totals.terms[number].tails.times(sample.scale).widen(estimate) if totals.terms else estimate
