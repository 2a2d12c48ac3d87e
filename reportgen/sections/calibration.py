"""Can the probabilities be trusted? A binary task's reliability, calibration line and decision curve."""

from collections.abc import Callable
from math import isclose
from typing import Any, NamedTuple

import altair as alt
import numpy as np

from reportgen.measure.curves import curve, outline
from reportgen.measure.eval_set import Measured, Scored, Summed, of_headline
from reportgen.numerals import Sentences, listed, percent, plain
from reportgen.render.charts.plot import HALF, Axis, Chart, Plot, extent, share_axis
from reportgen.render.frame import SOLID, Look, looks, models_drawn
from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.results.judged import Results
from reportgen.results.records import NOT_PROBABILITIES, Skipped
from reportgen.sections.section import Section
from reportgen.stats import curves
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import normal, undefined
from reportgen.stats.logistic import Binomial, MaximumLikelihood, maximum_likelihood
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary import scores
from reportgen.tasks.binary.eval_set import BinarySet, probability_of
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import calibration_faults

THRESHOLDS = np.arange(1, 100) / 100
LINE = ("calibration_intercept", "calibration_slope")
BINS = np.arange(20) / 20


class _Totals(NamedTuple):
    # The sums of each row's error, and of its log-likelihood's gradient in the two coefficients of the line.
    errors: Sums
    gradients: Sums
    # The rows at probability 0 or 1.
    certain: int


def declare_totals(_: BinaryStudy, eval_set: BinarySet) -> Callable[[ScoredRows], dict[str, _Totals]]:
    fits = {model: _fit(eval_set, model) for model in _with_probabilities(eval_set) if eval_set.labels.smaller_class}
    predictors = {model: eval_set.predictors[model] for model in fits}

    def totals_of(model: str, rows: ScoredRows) -> _Totals:
        probability = probability_of(predictors[model], rows)
        label = rows.binary.label
        log_odds, usable = _log_odds(probability)
        gradients = {}
        if fit := fits[model]:
            intercept, slope = fit.coefficients
            # The fitted chance is (1 + tanh(x / 2)) / 2, which is three times as fast as SciPy's logistic function.
            residual = (label - 0.5) - 0.5 * np.tanh(slope / 2 * log_odds + intercept / 2)
            residual[~usable] = 0
            gradients = {"intercept": residual, "slope": residual * log_odds}
        errors = Sums.of(rows, {"error": probability - label})
        return _Totals(errors, Sums.of(rows, gradients), len(rows) - int(np.count_nonzero(usable)))

    return lambda rows: {model: totals_of(model, rows) for model in fits}


TOTALS = Summed(declare_totals, of_headline)


def _with_probabilities(eval_set: BinarySet) -> list[str]:
    return [model for model in eval_set.rankers if eval_set.predictors[model].has_probabilities]


def measure(study: BinaryStudy) -> Measured:
    eval_set = study.headline
    cases = eval_set.labels
    probabilities = _with_probabilities(eval_set)
    reason = f"{NOT_PROBABILITIES.capitalize()}. Supply probabilities, or set kind to logit for log-odds."
    if not probabilities or not cases.smaller_class:
        lacking = f"The set has {eval_set.missing_class.note}. Calibration needs both classes."
        yield Skipped(section="calibration", reason=lacking if probabilities else reason)
        return
    for model in study.rankers:
        if model not in probabilities:
            yield Skipped(section="calibration", model=model, reason=reason)

    for model in probabilities:
        yield from _reliability(eval_set, model)
        yield eval_set.row(
            "calibration_bias", Scored.of(eval_set.totals(TOTALS)[model].errors.mean("error")).estimate, model
        )
        yield from _line(eval_set, model)
    for model in [*probabilities, "all_positive"]:
        yield curve(
            "net_benefit",
            model,
            THRESHOLDS,
            curves.net_benefit(eval_set.by_probability(model).tally, THRESHOLDS),
        )


def _reliability(eval_set: BinarySet, model: str) -> Measured:
    tally = eval_set.by_probability(model).tally
    cuts = outline(tally, *tally.corners + 1)[0][:0:-1]
    yield curve("reliability", model, tally.ranking.thresholds(cuts), curves.reliability(tally, cuts))
    brier = eval_set.totals(scores.TOTALS)["brier"].mean(model).value
    for name, value in curves.brier_parts(tally, brier)._asdict().items():
        yield eval_set.row(f"brier_{name}", value, model)
    from_edge_up = tally.at(np.append(tally.ranking.cuts(BINS), 0))
    for kind, mass in zip(("scores_of_positives", "scores_of_negatives"), from_edge_up, strict=True):
        yield curve(kind, model, BINS, -np.diff(mass) / mass[0])


def _line(eval_set: BinarySet, model: str) -> Measured:
    """Gives the logistic regression of the label on logit(p), with both coefficients fitted together."""
    _, sums, certain = eval_set.totals(TOTALS)[model]
    note = f"without the {plain(certain)} of {plain(eval_set.sizes.rows)} rows at probability 0 or 1"
    fit = _fit(eval_set, model)
    for place, metric in enumerate(LINE):
        estimate = undefined("the classes' scores do not overlap")
        if fit is not None:
            # The summed influences are one more Newton step, from the fit on binned scores to the fit on rows.
            of_intercept, of_slope = fit.inverse_information[place].tolist()
            step = sums.total("intercept") * of_intercept + sums.total("slope") * of_slope
            estimate = normal(float(fit.coefficients[place]) + step.value, step.se)
        yield eval_set.row(metric, estimate.marked("omitted", note) if certain else estimate, model)


def _fit(eval_set: BinarySet, model: str) -> MaximumLikelihood | None:
    def work() -> MaximumLikelihood | None:
        counts = eval_set.by_probability(model)
        log_odds, usable = _log_odds(counts.values)
        weight = counts.weight * usable
        design = np.array([np.ones(len(counts)), log_odds]).T
        return maximum_likelihood(design, Binomial(weight * counts.label, weight * ~counts.label))

    return eval_set.remembered((_fit, model), work)


def _log_odds(probability: Floats) -> tuple[Floats, Bools]:
    """Gives logit(p), and marks the rows that have one. The others get 0."""
    usable = (probability > 0) & (probability < 1)
    if not usable.all():
        probability = np.where(usable, probability, 0.5)
    return np.log(probability / (1 - probability)), usable


def answer(audit: Audit) -> Sentences:
    candidates = [audit.subject, *audit.setting.models_of(audit.verdict.leaderboard)]
    model = next(name for name in candidates if audit.get("calibration_bias", name).value is not None)
    slope = audit.get("calibration_slope", model)
    faults = calibration_faults(audit, audit.get("calibration_bias", model), slope)
    if faults:
        yield f"Not as they stand: the probabilities of {audit.name(model)} are {listed(faults)}."
    elif slope.value is None:
        yield f"These rows cannot tell for {audit.name(model)}: {slope.note}."
    else:
        size = audit.figures.full(slope)
        yield f"No clear fault shows for {audit.name(model)}: its slope is {size}, where 1 is right."

    cost = audit.get("miscalibration_cost", model)
    decision = audit.decision_for(model)
    if cost.value is None or not decision.has_operating_point:
        return
    if not decision.rule.trusts_probabilities:
        yield "The decision does not rest on them: it needs only the order of the scores."
        return
    if cost.value == 0:
        result = "does as well as any"
    else:
        result = f"costs at most {audit.loss_in_words(cost)} more than the best one"
    aside = audit.setting.set_aside
    own = audit.get("threshold_bayes", model)
    plain_bayes = audit.evidence.bayes_threshold
    is_moved = decision.info.kind == "probability" and not isclose(own.value or 0, plain_bayes or 0, rel_tol=0.01)
    how = f"moved to {own.printed} for the mix of classes that it learnt from" if is_moved and own.printed else ""
    yield f"The Bayes threshold, {how or 'which trusts its probabilities'}, {result}{aside}."


def view(results: Results) -> dict[str, Any]:
    return {"names": models_drawn(results, "reliability")}


def reliability(results: Results) -> alt.LayerChart:
    plot = Plot(results, share_axis("Predicted probability"), share_axis("Observed share of positives"), height=200)
    return plot.guide((0, 1), (0, 1)).lines("reliability").chart()


def net_benefit(results: Results) -> alt.LayerChart:
    _, highest = extent(curve.y for curve in results.drawn("net_benefit"))
    y = Axis("Net benefit per case", (-0.15 * abs(highest), 1.05 * abs(highest)))
    plot = Plot(results, share_axis("Threshold probability"), y, height=200)
    plot.guide((0, 1), (0, 0))
    bayes = results.bayes_threshold
    if results.setting.has_money and bayes is not None:
        plot.marker(bayes, "Stated costs")
    return plot.lines("net_benefit").chart()


def scores_by_class(results: Results, model: str) -> alt.LayerChart:
    """Draws the histograms of the probabilities, with positives above the line and negatives below it."""
    (positives,) = results.drawn("scores_of_positives", model)
    (negatives,) = results.drawn("scores_of_negatives", model)
    tallest = max(*positives.y, *negatives.y)
    plot = Plot(results, share_axis(""), Axis("", (-tallest, tallest), hidden=True), HALF // 2 - 4, 110)
    for name, bars in (("negatives", negatives), ("positives", positives)):
        commonest = bars.x[bars.y.index(max(bars.y))]
        plot.remarks.append(f"The commonest probability of the {name} is about {percent(commonest)}.")

    def histogram(heights: list[float], colour: str) -> None:
        edges = [0, *positives.x, 1, 1]
        plot.line(edges, [0, *heights, 0, 0], Look(colour, SOLID), 0.5, interpolate="step-after", fill=colour)

    histogram(list(positives.y), looks(results.setting)[model].colour)
    histogram([-height for height in negatives.y], "#B4BBC3")
    return plot.chart()


METRICS = {
    "calibration_intercept": Definition("Calibration intercept", "score"),
    "calibration_bias": Definition("Predicted minus observed share", "rate", span="gap"),
    "brier_miscalibration": Definition("Miscalibration", "score", LOWER),
    "brier_discrimination": Definition("Discrimination", "score", HIGHER),
    "brier_uncertainty": Definition("Uncertainty", "score"),
}

SECTION = Section(
    key="calibration",
    question="Can the probabilities be trusted?",
    tasks=BINARY,
    has_details=True,
    metrics=METRICS,
    curves=("reliability", "net_benefit", "scores_of_positives", "scores_of_negatives"),
    summaries=(TOTALS,),
    measure=measure,
    answer=answer,
    view=view,
    charts={
        "reliability": Chart(reliability, "Reliability curves"),
        "net_benefit": Chart(net_benefit, "Decision curves"),
        "scores_by_class": Chart(scores_by_class, "Probabilities by true class"),
    },
)
