"""Has the data moved?"""

from reportgen.results.definitions import LOWER, Definition
from reportgen.sections.drift import compare, measure
from reportgen.sections.section import Section

METRICS = {
    "feature_drift": Definition("Feature drift", "rate", LOWER, span="gap", of_a_set=True, variant="reference"),
    "score_drift": Definition("Score drift", "rate", LOWER, span="gap", variant="reference"),
    "psi": Definition("PSI", "score", LOWER, of_scores=True, variant="reference", keeps_capital=True),
    "target_drift": Definition("Drift of the outcome", "rate", LOWER, span="gap", of_a_set=True, variant="reference"),
}

SECTION = Section(
    key="drift",
    question="Has the data moved?",
    metrics=METRICS,
    place="nowhere",
    needs_labels=False,
    measure=measure.measure,
    compare=compare.compare,
)
