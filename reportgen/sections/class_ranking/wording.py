"""How well the model ranks, and which class it finds hardest."""

from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import how_well_it_ranks


def answer(audit: Audit) -> Sentences:
    models = [name for name in audit.evidence.rankers if audit.get("roc_auc", name).value is not None]
    if not models:
        yield "These rows cannot tell: they hold one class."
        return
    yield from how_well_it_ranks(audit, models, ", averaged over pairs of classes")
    by_class = audit.evidence.every("roc_auc", audit.subject)
    if by_class:
        hardest = min(by_class, key=lambda row: row.number)
        yield f"The hardest class to tell from the rest is {hardest.of_class}, at {audit.figures.value(hardest)}."
