"""The model's worst mistake, and its weakest and strongest classes."""

from reportgen.phrases import Sentences
from reportgen.tasks.multiclass.summary import worst_confusion
from reportgen.verdict.audit import Audit


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    figures = audit.figures
    worst = worst_confusion(audit, model)
    if worst is None:
        yield f"None: {audit.name(model)} gets every row right."
        return
    kind = "costliest" if audit.setting.has_money else "commonest"
    size = figures.value(worst)
    rows = f"rows with a total weight of {size}" if audit.setting.weighted else f"{size} of the rows"
    mistake = f"answering {worst.variant} when it is {worst.of_class}"
    yield f"The {kind} mistake of {audit.name(model)} is {mistake}, on {rows}."

    recalls = sorted(audit.evidence.every("recall", model), key=lambda row: row.number)
    if len(recalls) > 1:
        weakest, *_, strongest = recalls
        yield (
            f"It finds {figures.full(weakest)} of {weakest.of_class}, its weakest class, "
            f"and {figures.value(strongest)} of {strongest.of_class}, its strongest."
        )
