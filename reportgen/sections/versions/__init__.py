"""How does the new version do?"""

from reportgen.sections.section import Section
from reportgen.sections.versions import measure, wording

SECTION = Section(
    key="versions",
    question="How does the new version do?",
    applies=lambda setting: bool(setting.version_slices),
    summaries=(measure.TOTALS, measure.WAITING),
    measure=measure.measure,
    conclude=wording.conclude,
    answer=wording.answer,
    findings=wording.findings,
    view=wording.view,
)
