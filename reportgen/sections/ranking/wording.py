"""How well the model ranks, and how rich the top of its ranking is."""

from reportgen.numerals import plain
from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import how_well_it_ranks


def answer(audit: Audit) -> Sentences:
    rankers = audit.evidence.rankers
    # Decisions are not ranked against scores.
    scoring = [name for name in rankers if audit.evidence.model(name).kind != "label"]
    first, *others = how_well_it_ranks(audit, scoring or rankers)
    yield first
    lift = audit.evidence.number("lift_at_10", audit.subject)
    yield f"Its top 10% holds {plain(lift, 2)} times as many positives as a random 10%."
    yield from others
