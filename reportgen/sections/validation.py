"""What would a validator check? A binary task's Gini, KS, PSI and table of deciles."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from reportgen.measure.eval_set import Measured, Scored, Summed, of_headline, rounded
from reportgen.numerals import Sentences, plain, rough
from reportgen.results.definitions import BINARY, Definition, Unit
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import USUAL, Metric, Skipped
from reportgen.sections.section import Section
from reportgen.stats.arrays import Ints
from reportgen.stats.disclosure import with_a_cover
from reportgen.stats.intervals import Estimate, LargestTerms
from reportgen.summary.counts import ScoreCounts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.eval_set import BinarySet, few_pay, probability_of
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.audit import Audit

TENTHS = np.arange(11) / 10


class _Totals(NamedTuple):
    # By decile: the predicted probabilities and the gains, and the largest of those gains.
    sums: Sums
    terms: list[LargestTerms]


def _cuts(scores: ScoreCounts) -> Ints:
    """Gives the cuts between the deciles. Ties stay together, so a decile may be too large and the next one empty."""
    acted = scores.tally.acted
    cuts: Ints = np.searchsorted(acted, TENTHS * acted[-1] * (1 - 1e-12))
    return cuts


def _deciles(scores: ScoreCounts) -> Ints:
    """Gives each entry's decile, from 0 for the highest scores."""
    lowest = scores.ranking.thresholds(_cuts(scores)[1:])
    deciles: Ints = np.searchsorted(-lowest, -scores.values)
    return deciles


def declare_totals(_: BinaryStudy, eval_set: BinarySet) -> Callable[[ScoredRows], dict[str, _Totals]]:
    deciles = {model: _deciles(eval_set.scores[model]) for model in eval_set.rankers}
    has_tails = eval_set.spec.has_money and not eval_set.labels.fixed_costs

    def totals_of(model: str, rows: ScoredRows) -> _Totals:
        predictor = eval_set.predictors[model]
        decile = deciles[model][eval_set.scores[model].places(rows)]
        quantities = {"gain": rows.binary.gain}
        if predictor.has_probabilities:
            quantities["predicted"] = predictor.as_deployed(probability_of(predictor, rows))
        gains = rows.binary.gain * rows.cases.weight
        terms = [LargestTerms.of(gains[decile == each], eval_set.sizes.rows) for each in range(10) if has_tails]
        return _Totals(Sums.of(rows, quantities, by=(decile, 10)), terms)

    return lambda rows: {model: totals_of(model, rows) for model in deciles}


TOTALS = Summed(declare_totals, of_headline)


def measure(study: BinaryStudy) -> Measured:
    eval_set = study.headline
    if not eval_set.labels.smaller_class:
        yield Skipped(section="validation", reason=f"The set has {eval_set.missing_class.note}. It needs both classes.")
        return
    for model in study.rankers:
        deciles = _deciles(eval_set.scores[model])
        rows = [row for number in np.unique(deciles).tolist() for row in _decile(eval_set, model, deciles, number)]
        gains = {row.variant: row for row in rows if row.metric == "decile_gain"}
        hidden = {name for name, row in gains.items() if "rounded" in row.facts}
        for name in with_a_cover(hidden, {name: abs(row.number) for name, row in gains.items()}) - hidden:
            rows[rows.index(gains[name])] = rounded(gains[name])
        yield from rows


def _decile(eval_set: BinarySet, model: str, deciles: Ints, number: int) -> Iterator[Metric]:
    scores = eval_set.scores[model]
    totals = eval_set.totals(TOTALS)[model]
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
    if eval_set.predictors[model].has_probabilities:
        estimates["decile_predicted"] = totals.sums.mean("predicted", number).value
    if eval_set.spec.has_money:
        estimates["decile_gain"] = _gain(eval_set, totals, number, is_rough=few_pay(scores, is_in))
    variant = f"decile={number + 1}"
    threshold = eval_set.threshold_row("decile_threshold", model, scores.ranking.threshold(stop))
    yield replace(threshold, variant=variant)
    for metric, estimate in estimates.items():
        yield eval_set.row(metric, estimate, model, variant=variant)


def _gain(eval_set: BinarySet, totals: _Totals, number: int, *, is_rough: bool) -> Estimate:
    gain = totals.sums.per_weight("gain", number) * eval_set.population
    if is_rough:
        return Estimate(rough(gain.value)).marked("rounded")
    estimate = Scored.of(gain).estimate
    return totals.terms[number].tails.times(eval_set.scale).widen(estimate) if totals.terms else estimate


# The customary limits of a small and of a large shift.
STABLE_PSI = 0.1
SHIFTED_PSI = 0.25


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    own = audit.setting.own_metrics
    if not own.keys() & {"gini", "ks"}:
        yield f"{audit.label(model)} has a Gini of {audit.full('gini', model)} and a KS of {audit.full('ks', model)}."
    psi = audit.evidence.one("psi", model)
    if psi.value is not None and "psi" not in own:
        reference = "the usual nights" if psi.variant == USUAL else psi.variant
        yield f"Against {reference}, the PSI of its scores is {audit.figures.value(psi)}: {_size_of_shift(psi)}."
    # Only `fairness` says which outcome people want, so both are given.
    for metric, outcome in (("selection_rate_ratio", "acted on"), ("left_alone_ratio", "left alone")):
        ratio = audit.evidence.one(metric, model)
        if ratio.value is not None and metric not in own:
            yield f"By {ratio.variant}, the lowest share {outcome} is {audit.figures.full(ratio)} of the highest."
    observed = [audit.figures.value(row) for row in audit.evidence.every("decile_observed", model)]
    yield f"Of its top decile {observed[0]} are positive, and of its bottom one {observed[-1]}."


def _size_of_shift(psi: Metric) -> str:
    if psi.number < STABLE_PSI:
        return f"under the customary {plain(STABLE_PSI)}"
    return f"over the customary {plain(SHIFTED_PSI if psi.number > SHIFTED_PSI else STABLE_PSI)}"


OF_SCORES = ("gini", "ks", "psi")
OF_DECISIONS = ("balanced_accuracy", "kappa", "selection_rate_ratio", "left_alone_ratio")
OF_DECILES = {
    "decile_threshold": "Last score",
    "decile_share": "Share",
    "decile_predicted": "Predicted",
    "decile_observed": "Observed",
    "decile_lift": "Lift",
    "decile_recall": "Positives so far",
    "decile_gain": "Gain if acted on",
}


def view(results: Results) -> dict[str, Any]:
    setting = results.setting
    figures = Figures(setting)
    metrics = OF_SCORES + OF_DECISIONS if results.has_operating_point(results.subject) else OF_SCORES
    measured = [each for each in metrics if any(results.one(each, name).value is not None for name in results.rankers)]
    aside = ", budget aside" if setting.budget else ""
    # Beside the model in use, its challenger; or the other way round.
    other = results.verdict.runner_up if results.verdict.keeps_champion else setting.champion
    shown = dict.fromkeys(name for name in (results.subject, other) if name in results.rankers)
    return {
        "columns": [(each, figures.label(each) + aside * setting.define(each).ignores_budget) for each in measured],
        "deciles": {name: _decile_table(results, name) for name in shown if name},
    }


def _decile_table(results: Results, model: str) -> dict[str, Any]:
    variants = [row.variant for row in results.every("decile_share", model)]
    return {
        "rows": [(variant, variant.removeprefix("decile=")) for variant in variants],
        "columns": [(metric, heading) for metric, heading in OF_DECILES.items() if results.every(metric, model)],
    }


def _of_decile(label: str, unit: Unit) -> Definition:
    return Definition(label, unit, span="share" if unit == "rate" else "any", variant="decile")


METRICS = {
    "decile_threshold": _of_decile("Lowest score of the decile", "threshold"),
    "decile_share": _of_decile("Share in the decile", "rate"),
    "decile_predicted": _of_decile("Predicted share of positives", "rate"),
    "decile_observed": _of_decile("Observed share of positives", "rate"),
    "decile_lift": _of_decile("Lift of the decile", "ratio"),
    "decile_recall": _of_decile("Recall down to the decile", "rate"),
    "decile_gain": _of_decile("Gain from acting on the decile", "money"),
}

SECTION = Section(
    key="validation",
    question="What would a validator check?",
    tasks=BINARY,
    is_analysis=True,
    metrics=METRICS,
    summaries=(TOTALS,),
    measure=measure,
    answer=answer,
    view=view,
)
