"""Whether the model beats the baselines, and whether its accuracy means anything."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.baselines import against_baselines

# The commonest class hides the others when it has this many times an even share.
UNEVEN = 1.5


def answer(audit: Audit) -> Sentences:
    yield from against_baselines(audit)
    yield from _accuracy_trap(audit)


def _accuracy_trap(audit: Audit) -> Sentences:
    commonest = max(audit.evidence.every("prevalence"), key=lambda row: row.number)
    share = commonest.number
    is_unproven = not audit.get("accuracy", audit.subject).is_clearly_above(share)
    if is_unproven or share * len(audit.setting.classes) > UNEVEN:
        yield f"Beware the accuracy trap: always answering {commonest.of_class} is {percent(share)} accurate."
    if is_unproven:
        yield f"The accuracy of {audit.name(audit.subject)} is not clearly above that."
