"""Can the data be trusted?"""

from reportgen.render.charts.plot import Chart
from reportgen.sections.checks import charts, measure, view, wording
from reportgen.sections.section import Section

SECTION = Section(
    key="checks",
    question="Can the data be trusted?",
    has_details=True,
    needs_labels=False,
    summaries=(measure.RANGES,),
    measure=measure.measure,
    answer=wording.answer,
    view=view.view,
    charts={"drift": Chart(charts.drift, "The largest shifts in distribution")},
)
