"""How many of the checks found something."""

from reportgen.numerals import count
from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit


def answer(audit: Audit) -> Sentences:
    made = [each for each in audit.evidence.checks if each.status != "not_applicable"]
    flagged = [each for each in made if each.status == "flagged"]
    checks = count(len(made), "check")
    if flagged:
        yield f"Not without a look: {len(flagged)} of the {checks} that could be made found something."
    elif known := [each.text for each in made if each.status == "known"]:
        yield f"The {checks} that could be made found nothing new."
        yield from known
    else:
        yield f"The {checks} that could be made found nothing."
    if not_made := len(audit.evidence.checks) - len(made):
        yield f"The other {not_made} could not be made."
    yield from (each.text for each in audit.evidence.findings if each.code in ("repeated_ids", "repeated_cases"))
