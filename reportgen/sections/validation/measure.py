"""The headline set by decile of each model's score."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np

from reportgen.measure.rows import places_in
from reportgen.measure.sample import Measured, rounded
from reportgen.numerals import rough
from reportgen.results.records import Metric, Skipped
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.disclosure import with_a_cover
from reportgen.stats.intervals import Estimate
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy

TENTHS = np.arange(11) / 10


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    if not sample.cases.smaller_class:
        yield Skipped(section="validation", reason=f"The set has {sample.missing_class.note}. It needs both classes.")
        return
    deciles = []
    for model in study.rankers:
        tally = sample.scores[model].tally
        # Tied scores stay together, so a decile may be larger than a tenth, and the next one empty.
        cuts = np.searchsorted(tally.acted, TENTHS * tally.acted[-1] * (1 - 1e-12))
        for number, (start, stop) in enumerate(pairwise(cuts.tolist()), 1):
            if start < stop:
                deciles.append((model, f"decile={number}", start, stop))
    rows = list(chain.from_iterable(sample.together(lambda decile: list(_decile(sample, *decile)), deciles)))
    for model in study.rankers:
        gains = {row.variant: row for row in rows if (row.model, row.metric) == (model, "decile_gain")}
        hidden = {name for name, row in gains.items() if "rounded" in row.facts}
        for name in with_a_cover(hidden, {name: abs(row.number) for name, row in gains.items()}) - hidden:
            rows[rows.index(gains[name])] = rounded(gains[name])
    yield from rows


def _decile(sample: BinarySample, model: str, variant: str, start: int, stop: int) -> Iterator[Metric]:
    scores = sample.scores[model]
    cases = scores.cases
    ranking = scores.ranking
    is_in = (scores.values >= ranking.threshold(stop)) & (scores.values < ranking.threshold(start))
    places = places_in(cases)
    weight = float(cases.weight.sum(where=is_in))

    def rows_in(part: BinarySample) -> Bools:
        return is_in[places(part)]

    observed = cases.proportion(cases.label, is_in)
    assert observed.value is not None
    estimates: dict[str, Estimate | float] = {
        "decile_share": weight / cases.total,
        "decile_observed": observed,
        "decile_lift": observed.value / cases.mean(cases.label),
        "decile_recall": float(scores.tally.tp[stop] / scores.tally.tp[-1]),
    }
    if scores.probability is not None:
        as_deployed = sample.predictors[model].as_deployed
        estimates["decile_predicted"] = (
            sample.total(lambda part: as_deployed(part.probability(model)) * rows_in(part)) / weight
        )
    if sample.spec.has_money:
        estimates["decile_gain"] = _gain(sample, rows_in)
    yield sample.threshold_row("decile_threshold", model, ranking.threshold(stop)).model_copy(
        update={"variant": variant}
    )
    for metric, estimate in estimates.items():
        yield sample.row(metric, estimate, model, variant=variant)


def _gain(sample: BinarySample, rows_in: Callable[[BinarySample], Bools]) -> Estimate:
    population = sample.population

    def gains(part: BinarySample) -> Floats:
        return part.cases.gain * rows_in(part) * population

    total, is_rough = sample.both(lambda: sample.mean(gains), lambda: sample.exposes_amounts(rows_in))
    if is_rough:
        return Estimate(rough(total.value)).marked("rounded")
    estimate = sample.estimate(total)
    return estimate if sample.cases.fixed_costs else sample.tails(gains).widen(estimate)
