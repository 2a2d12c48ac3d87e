"""What the model's answers cost."""

from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import per_case, risks_disagree, total


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    who = audit.label(model)
    if not audit.setting.has_money:
        yield f"The spec has no costs, so every error counts 1. {who} errs on {audit.full('error_rate', model)}."
    else:
        yield f"{who}: {total(audit, model)}."
        yield f"That {per_case(audit, model)}."
        if audit.evidence.model(model).kind == "probability":
            cost = audit.get("average_cost_likeliest", model)
            verb = "cost" if cost.number >= 0 else "earn"
            yield f"Answering with its likeliest class instead would {verb} {audit.figures.size(cost)} a case."
    yield from risks_disagree(audit, "log_loss")
