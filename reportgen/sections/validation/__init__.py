"""What would a validator check? For a binary task."""

from reportgen.results.definitions import BINARY, Definition, Unit
from reportgen.sections.section import Section
from reportgen.sections.validation import measure, view, wording


def _of_decile(label: str, unit: Unit) -> Definition:
    return Definition(label, unit, span="share" if unit == "rate" else "any", variant="decile")


METRICS = {
    "decile_threshold": _of_decile("Lowest score of the decile", "threshold"),
    "decile_share": _of_decile("Share in the decile", "rate"),
    "decile_predicted": _of_decile("Predicted share of positives", "rate"),
    "decile_observed": _of_decile("Observed share of positives", "rate"),
    "decile_lift": _of_decile("Lift of the decile", "ratio"),
    "decile_recall": _of_decile("Recall down to the decile", "rate"),
    "decile_gain": _of_decile("Gain from acting on the decile", "money"),
}

SECTION = Section(
    key="validation",
    question="What would a validator check?",
    tasks=BINARY,
    is_analysis=True,
    metrics=METRICS,
    summaries=(measure.TOTALS,),
    measure=measure.measure,
    answer=wording.answer,
    view=view.view,
)
