"""What does the requirement cost? For a binary task."""

from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.sections.requirement import measure, view, wording
from reportgen.sections.section import Section

METRICS = {
    "requirement_cost": Definition("Cost of the requirement", "money", LOWER, needs="require"),
    "gain_without_requirement": Definition("Gain without the requirement", "money", HIGHER, needs="require"),
}

SECTION = Section(
    key="requirement",
    question="What does the requirement cost?",
    part_of="worth",
    tasks=BINARY,
    applies=lambda setting: bool(setting.required),
    metrics=METRICS,
    summaries=(measure.TOTALS,),
    measure=measure.measure,
    answer=wording.answer,
    view=view.view,
)
