"""Where does it lose most?"""

from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition
from reportgen.sections.losses import measure, swaps, wording
from reportgen.sections.section import Section


def _amount(label: str, better: int = 0) -> Definition:
    return Definition(label, "money", better)


def _positive(label: str) -> Definition:
    return Definition(label, "rate", tasks=BINARY, span="share")


METRICS = {
    "total_loss": _amount("Lost to mistakes", LOWER),
    "ceiling": Definition("Share of the loss", "rate", LOWER, span="share"),
    "recoverable_gain": _amount("Recoverable gain"),
    "columns_searched": Definition("Columns searched", "count"),
    "swapped_in": Definition("Swapped in", "count"),
    "swapped_out": Definition("Swapped out", "count"),
    "swapped_in_positive": _positive("Positive among those swapped in"),
    "swapped_out_positive": _positive("Positive among those swapped out"),
    "swapped_in_gain": _amount("Gain on those swapped in", HIGHER),
    "swapped_out_gain": _amount("Gain on those swapped out", HIGHER),
    "swapped_review_gain": _amount("Gain from reviewing other rows", HIGHER),
}

SECTION = Section(
    key="losses",
    question="Where does it lose most?",
    metrics=METRICS,
    summaries=(
        measure.TOTALS,
        swaps.TOTALS,
    ),
    measure=measure.measure,
    refit=measure.of_the_subject,
    answer=wording.answer,
    options=wording.options,
    view=wording.view,
)
