"""How far can one prediction be trusted? For a regression."""

from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import HIGHER, LOWER, REGRESSION, Definition
from reportgen.sections.bands import charts, measure, view, wording
from reportgen.sections.section import Section

METRICS = {
    "gaussian_nll": Definition("Gaussian log loss", "score", LOWER, paired=True, keeps_capital=True),
    "interval_level": Definition("Promised coverage", "rate", span="share"),
    "interval_coverage": Definition("Coverage", "rate", HIGHER, span="share"),
    "interval_width": Definition("Width of the prediction band", "quantity", LOWER),
    "interval_score": Definition("Interval score", "quantity", LOWER, paired=True),
    "mean_interval_width": Definition("Width of the band of the mean", "quantity", LOWER),
}

SECTION = Section(
    key="bands",
    question="How far can one prediction be trusted?",
    tasks=REGRESSION,
    metrics=METRICS,
    curves=("prediction_band", "mean_band", "band_rows"),
    summaries=(
        measure.ERRORS,
        measure.TOTALS,
    ),
    measure=measure.measure,
    refit=measure.draw,
    answer=wording.answer,
    view=view.view,
    charts={"bands": Chart(charts.bands, "The band of the mean inside the prediction band")},
)
