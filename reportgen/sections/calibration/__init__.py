"""Can the probabilities be trusted? For a binary task."""

from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.sections.calibration import charts, measure, view, wording
from reportgen.sections.section import Section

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
    summaries=(measure.TOTALS,),
    measure=measure.measure,
    answer=wording.answer,
    view=view.view,
    charts={
        "reliability": Chart(charts.reliability, "Reliability curves"),
        "net_benefit": Chart(charts.net_benefit, "Decision curves"),
        "scores_by_class": Chart(charts.scores_by_class, "Probabilities by true class"),
    },
)
