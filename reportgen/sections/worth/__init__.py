"""What is it worth? For a binary task."""

from reportgen.render.charts.money import profit_curves
from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import BINARY, HIGHER, Definition
from reportgen.sections.section import Section
from reportgen.sections.worth import charts, measure, view, wording

METRICS = {
    "gain_by_expected_gain": Definition("Gain if ranked by expected gain", "money", HIGHER, needs="costs"),
    "extra_gain_by_expected_gain": Definition("Extra gain from ranking by expected gain", "money", needs="costs"),
}

SECTION = Section(
    key="worth",
    question="What is it worth?",
    tasks=BINARY,
    has_details=True,
    metrics=METRICS,
    refit=measure.measure,
    answer=wording.answer,
    options=wording.options,
    view=view.view,
    charts={
        "profit": Chart(profit_curves, "Profit curves"),
        "cost_by_probability": Chart(charts.cost_by_probability, "Cost against threshold"),
        "cost_by_score": Chart(charts.cost_by_score, "Cost against threshold"),
    },
)
