"""What should be done? For a binary task."""

from reportgen.render.charts.money import profit_curves
from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import BINARY
from reportgen.sections.overview import measure, view
from reportgen.sections.ranking.charts import gain
from reportgen.sections.section import Section

SECTION = Section(
    key="overview",
    question="What should be done?",
    tasks=BINARY,
    place="page_one",
    metrics=measure.METRICS,
    measure=measure.measure,
    view=view.view,
    charts={"profit": Chart(profit_curves, "Profit curves"), "gain": Chart(gain, "Cumulative gain curves")},
)
