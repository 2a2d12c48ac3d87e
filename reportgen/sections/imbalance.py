"""Does rebalancing the classes help? Rebalancing the training rows is compared with moving the threshold."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, get_args

import altair as alt

from reportgen.measure.eval_set import Measured
from reportgen.measure.passes import summarise
from reportgen.measure.refits import Refits, failed
from reportgen.models.fitting import FittingData, train_predictor
from reportgen.models.lineup import Lineup, align
from reportgen.models.scores import Predictor
from reportgen.numerals import Sentences
from reportgen.render.charts.bars import Whisker, whisker_chart
from reportgen.render.charts.plot import HALF, Chart, Plot, share_axis
from reportgen.render.frame import highlighted, looks
from reportgen.results.definitions import HIGHER, LOWER, Definition
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Curve, Metric, Skipped
from reportgen.sections import calibration
from reportgen.sections.section import Section
from reportgen.spec.models import Balance, Model
from reportgen.tasks.binary import decisions, scores
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.tasks.binary.task import TASK
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import significant

UNBALANCED = "unbalanced"
BALANCES = {
    UNBALANCED: "No rebalancing",
    "upsample": "Up-sampling",
    "downsample": "Down-sampling",
    "class_weight": "Class weights",
}
# Each way is measured at a moved threshold under its own name, and at the default one with this after it.
AT_DEFAULT = " at the default threshold"
WAY_OF_VARIANT = {way + ending: way for way in BALANCES for ending in ("", AT_DEFAULT)}


KEY = "imbalance"
SHOWN = {"roc_auc": "imbalance_auc", "brier": "imbalance_brier", "calibration_bias": "imbalance_bias"}


def measure(refits: Refits) -> Measured:
    study, spec = refits.study, refits.study.spec
    if not isinstance(study, BinaryStudy):
        yield Skipped(section=KEY, reason="It compares thresholds, so it is for binary tasks.")
        return
    if not (models := (yield from refits.refittable(KEY))):
        return
    model = refits.own_first(models)
    ways: dict[str, Balance | None] = {UNBALANCED: None} | {each: each for each in get_args(Balance)}
    options = {
        name: Model(balance=way, price=study.lineup.predictors[model].options.price) for name, way in ways.items()
    }
    data = FittingData.of(study.data)
    calls = [
        partial(train_predictor, name, replace(refits.recipe(model), balance=way), options[name], data)
        for name, way in ways.items()
    ]
    lineup = Lineup()
    for name, result in zip(ways, refits.workers.run("Imbalance", calls), strict=True):
        if isinstance(result, Predictor):
            usual = 0.0 if result.kind == "raw" else 0.5
            lineup.add(result)
            at_default = options[name].model_copy(update={"threshold": usual})
            lineup.add(replace(result, name=name + AT_DEFAULT, options=at_default))
        elif name == UNBALANCED:
            raise result
        else:
            yield failed(KEY, f"{model} with {name}", result)
    lineup.add(study.lineup.predictors["all_positive"])
    # A number in the spec was meant for the model as it is, not for its rebalanced copies.
    moving = spec if isinstance(spec.threshold, str) else spec.model_copy(update={"threshold": "auto"})
    of_ways = study.varied(spec=moving, lineup=align(spec, study.data, lineup))
    yield from _compared(summarise(of_ways, [*TASK.summaries, calibration.TOTALS]), model)


def _compared(ways: BinaryStudy, model: str) -> Measured:
    """Measures each way of rebalancing as a model of its own, and reports it as a variant of the real one."""
    gain = "gain_within_budget" if ways.spec.has_budget else "gain"
    # The name to report, keyed by a row's metric and what it is compared with.
    at_default = {(gain, ""): "imbalance_gain", (gain, UNBALANCED): "imbalance_lead"}
    when_moved = at_default | {(metric, ""): name for metric, name in SHOWN.items()}
    for record in chain(scores.measure(ways), decisions.measure(ways), calibration.measure(ways)):
        if not isinstance(record, Metric | Curve) or record.model not in WAY_OF_VARIANT:
            continue
        is_moved = record.model in BALANCES
        if isinstance(record, Curve):
            if record.kind == "reliability" and is_moved:
                yield record.model_copy(update={"kind": "imbalance_reliability", "model": model, "label": record.model})
        elif record.dataset == ways.headline.name:
            names = when_moved if is_moved else at_default
            if name := names.get((record.metric, record.versus)):
                yield replace(record, metric=name, model=model, versus="", variant=record.model)


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("imbalance_gain")
    yield _best_way(audit, model)

    moved = audit.evidence.get("imbalance_gain", model, variant=UNBALANCED)
    default = audit.evidence.get("imbalance_gain", model, variant=UNBALANCED + AT_DEFAULT)
    yield (
        f"Without rebalancing it gains {audit.gain_in_words(moved)} at a moved threshold and "
        f"{audit.gain_in_words(default)} at the default one."
    )
    yield from _worst_bias(audit, model)


def _best_way(audit: Audit, model: str) -> str:
    leads = [row for row in audit.evidence.every("imbalance_lead", model) if WAY_OF_VARIANT[row.variant] != UNBALANCED]
    clear = [row for row, is_clear in zip(leads, significant(leads), strict=True) if is_clear]
    winners = [row for row in clear if row.is_clearly_above(0)]
    if not winners:
        return f"No: for {audit.name(model)}, no way of rebalancing clearly beats simply moving the threshold."
    best = max(winners, key=lambda row: row.number)
    way = BALANCES[WAY_OF_VARIANT[best.variant]].lower()
    return f"Yes: for {audit.name(model)}, {way} beats moving the threshold by {audit.figures.full(best)}."


def _worst_bias(audit: Audit, model: str) -> Sentences:
    biases = audit.evidence.every("imbalance_bias", model)
    clear = [row for row in biases if row.variant != UNBALANCED and row.excludes_zero]
    if not clear:
        return
    worst = max(clear, key=lambda row: abs(row.number))
    side = "high" if worst.number > 0 else "low"
    yield (
        f"With {BALANCES[worst.variant].lower()} the probabilities are too {side} by "
        f"{audit.figures.size(worst)} on average."
    )


def view(results: Results) -> dict[str, Any]:
    return {"name": results.having("imbalance_gain")[0], "ways": BALANCES, "at_default": AT_DEFAULT}


def imbalance(results: Results, model: str) -> alt.LayerChart:
    colour = looks(results.setting)[model].colour
    whiskers = []
    for way, label in BALANCES.items():
        at_default = results.get("imbalance_gain", model, variant=way + AT_DEFAULT)
        moved = results.get("imbalance_gain", model, variant=way)
        whiskers += [Whisker(f"{label}, default", at_default, "#8D96A1"), Whisker(f"{label}, moved", moved, colour)]
    return whisker_chart(results, Figures(results.setting).label("gain"), whiskers, HALF)


def imbalance_reliability(results: Results) -> alt.LayerChart:
    plot = Plot(results, share_axis("Predicted probability"), share_axis("Observed share"), height=212)
    plot.guide((0, 1), (0, 1))
    plot.labelled(results.drawn("imbalance_reliability"), highlighted(BALANCES))
    return plot.chart()


METRICS = {
    "imbalance_gain": Definition("Gain", "money", HIGHER, variant="rebalancing", label_without_costs="Errors avoided"),
    "imbalance_lead": Definition("Lead over moving the threshold", "money", HIGHER, variant="rebalancing"),
    "imbalance_auc": Definition("AUC", "score", HIGHER, variant="rebalancing", keeps_capital=True),
    "imbalance_brier": Definition("Brier score", "score", LOWER, variant="rebalancing", keeps_capital=True),
    "imbalance_bias": Definition("Predicted minus observed share", "rate", span="gap", variant="rebalancing"),
}

SECTION = Section(
    key="imbalance",
    question="Does rebalancing the classes help?",
    metrics=METRICS,
    curves=("imbalance_reliability",),
    is_analysis=True,
    refit=measure,
    answer=answer,
    view=view,
    charts={
        "imbalance": Chart(imbalance, "Gain with each way of rebalancing"),
        "imbalance_reliability": Chart(imbalance_reliability, "Reliability with each way of rebalancing"),
    },
)
