"""Whom does it fail?"""

from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.sections.section import Section
from reportgen.sections.slices import charts, judging, measure, view, wording

METRICS = {
    "selection_rate_gap": Definition(
        "Gap in the share acted on", "rate", LOWER, tasks=BINARY, span="gap", needs="slices", variant="column"
    ),
    "selection_rate_ratio": Definition(
        "Ratio of the shares acted on", "score", HIGHER, tasks=BINARY, span="share", needs="slices", variant="column"
    ),
    "left_alone_ratio": Definition(
        "Ratio of the shares left alone", "score", HIGHER, tasks=BINARY, span="share", needs="slices", variant="column"
    ),
    "recall_gap": Definition(
        "Gap in recall", "rate", LOWER, tasks=BINARY, span="gap", needs="slices", variant="column"
    ),
    "false_positive_rate_gap": Definition(
        "Gap in false positive rate", "rate", LOWER, tasks=BINARY, span="gap", needs="slices", variant="column"
    ),
}

SECTION = Section(
    key="slices",
    question="Whom does it fail?",
    metrics=METRICS,
    applies=lambda setting: bool(setting.slices),
    measure=measure.measure,
    conclude=judging.conclude,
    answer=wording.answer,
    advice=wording.advice,
    view=view.view,
    charts={"slices": Chart(charts.slices, "The weakest slices against the whole set")},
)
