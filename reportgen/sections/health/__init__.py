"""How is the model in use, and if it is failing, since when, where and at what cost?"""

from reportgen.monitor.usual import usual_ranges
from reportgen.sections.health import view, wording
from reportgen.sections.section import Section
from reportgen.verdict.audit import Audit


def _conclude(audit: Audit) -> dict[str, object]:
    if audit.history is None:
        return {}
    return {"health": tuple(wording.health(audit, audit.history)), "usual": usual_ranges(audit.history, audit.gates)}


SECTION = Section(
    key="incident",
    question="What went wrong?",
    template="health",
    needs_labels=False,
    conclude=_conclude,
    answer=wording.answer,
    steps=wording.steps,
    view=view.view,
)
