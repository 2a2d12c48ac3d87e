"""Does it treat groups alike? For a binary task."""

from dataclasses import replace

from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.sections.fairness import measure, wording
from reportgen.sections.section import Section

DEFINITIONS = {
    "favourable_share": Definition("Share with the favourable outcome", "rate", HIGHER, span="share"),
    "impact_ratio": Definition("Impact ratio", "score", HIGHER, paired=True),
    "wrongly_denied": Definition("Share wrongly denied", "rate", LOWER, span="share"),
    "wrongly_denied_gap": Definition("Gap in the share wrongly denied", "rate", LOWER, span="gap"),
    "wrongly_favoured": Definition("Share wrongly favoured", "rate", LOWER, span="share"),
    "wrongly_favoured_gap": Definition("Gap in the share wrongly favoured", "rate", LOWER, span="gap"),
}

SECTION = Section(
    key="fairness",
    question="Does it treat groups alike?",
    tasks=BINARY,
    needs_labels=False,
    metrics={name: replace(each, needs="fairness") for name, each in DEFINITIONS.items()},
    summaries=(measure.TOTALS,),
    measure=measure.measure,
    answer=wording.answer,
    findings=wording.findings,
    steps=wording.steps,
    view=wording.view,
)
