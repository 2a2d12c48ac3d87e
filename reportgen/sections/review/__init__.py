"""What does review earn? For a binary task."""

from reportgen.results.definitions import BINARY, HIGHER, Definition
from reportgen.sections.review import measure, wording
from reportgen.sections.section import Section

METRICS = {
    "gain_from_review": Definition("Gain from review", "money", HIGHER, needs="review"),
    "review_price": Definition("Price of the reviews", "money", needs="review"),
    "share_worth_reviewing": Definition("Share worth reviewing", "rate", span="share", needs="review"),
    "gain_per_extra_review": Definition("Gain from one more review", "money_per_case", needs="review"),
}

SECTION = Section(
    key="review",
    question="What does review earn?",
    part_of="worth",
    tasks=BINARY,
    applies=lambda setting: setting.review is not None,
    metrics=METRICS,
    summaries=(measure.TOTALS,),
    measure=measure.measure,
    answer=wording.answer,
    advice=wording.advice,
)
