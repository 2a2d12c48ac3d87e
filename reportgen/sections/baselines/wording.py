"""Whether the model beats the baselines, and whether its accuracy means anything."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.baselines import against_baselines

# Accuracy misleads when the rarer class has less than this share.
UNEVEN = 0.25


def answer(audit: Audit) -> Sentences:
    yield from against_baselines(audit)
    yield from _accuracy_trap(audit)


def _accuracy_trap(audit: Audit) -> Sentences:
    evidence = audit.evidence
    cases = audit.setting.cases
    prevalence = evidence.number("prevalence")
    constant = "all_negative" if prevalence <= 0.5 else "all_positive"
    accuracy = percent(evidence.number("accuracy", constant))
    blind = "acting on nobody" if constant == "all_negative" else "acting on everybody"
    is_unproven = not audit.get("accuracy", audit.subject, constant).is_clearly_above(0)
    if min(prevalence, 1 - prevalence) < UNEVEN:
        share = percent(prevalence)
        yield f"Beware the accuracy trap: {share} of the {cases} are positive, so {blind} is {accuracy} accurate."
    elif is_unproven:
        yield f"Beware the accuracy trap: {blind} is {accuracy} accurate without looking at the {cases}."
    if is_unproven and not audit.setting.budget:
        why = ", but its threshold is set for money" if audit.setting.has_money else ""
        yield f"The accuracy of {audit.name(audit.subject)} is not clearly above that{why}."
