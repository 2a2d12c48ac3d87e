"""Would recalibrating pay? It has no place of its own, and adds a step to page one."""

from collections.abc import Iterator

from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Halves, Refits
from reportgen.numerals import Option
from reportgen.results.definitions import BINARY, MULTICLASS, Definition
from reportgen.results.records import Evidence
from reportgen.sections.section import Section
from reportgen.verdict.audit import Audit
from reportgen.verdict.decision import Decision

FEWEST_ROWS = 200
MOST_ROWS = 40_000


def measure(refits: Refits) -> Measured:
    """Fits a straight line in the log-odds on half the rows, and prices the recalibration on the others."""
    study = refits.study
    eval_set = study.headline
    for model in refits.preference[:1]:
        predictor = study.lineup.predictors[model]
        can_be_fitted = (
            predictor.has_probabilities and predictor.prior_ratio is None and len(refits.rows) >= FEWEST_ROWS
        )
        if can_be_fitted and (eval_set.sizes.groups or FEWEST_ROWS) > 1 and _could_pay(refits.evidence, model):
            halves = Halves(study, model, MOST_ROWS)
            lines = {each.name: each.rows(halves.is_first).line() for each in halves.link_scale.channels()}
            gain = halves.gain(halves.link_scale.recalibrated(refits.rows.output(model), lines))
            yield from study.from_rows_in_hand([eval_set.row("recalibration_gain", gain, model)], eval_set)


def _could_pay(evidence: Evidence, model: str) -> bool:
    """Says whether recalibrating could earn anything.

    There must be costs. With a threshold, the decision must also trust probabilities that are clearly off.
    """
    if not evidence.setting.has_money:
        return False
    if not evidence.setting.facts.acts_at_threshold:
        return True
    slope = evidence.get("calibration_slope", model)
    is_off = (
        slope.is_clearly_above(1) or slope.is_clearly_below(1) or evidence.get("calibration_bias", model).excludes_zero
    )
    return is_off and Decision(evidence, model).rule.trusts_probabilities and not evidence.setting.required


def options(audit: Audit) -> Iterator[Option]:
    gain = audit.get("recalibration_gain", audit.subject)
    # An adjustment wins back the same money.
    if gain.is_clearly_above(0) and audit.verdict.action != "adjust" and gain.metric not in audit.setting.own_metrics:
        name = audit.name(audit.subject)
        yield Option(
            f"Recalibrate the probabilities of {name}: that would earn {audit.figures.full(gain)}.", gain.number
        )


SECTION = Section(
    key="recalibration",
    question="Would recalibrating pay?",
    tasks=BINARY + MULTICLASS,
    place="nowhere",
    metrics={"recalibration_gain": Definition("Gain from recalibrating", "money", needs="costs")},
    refit=measure,
    options=options,
)
