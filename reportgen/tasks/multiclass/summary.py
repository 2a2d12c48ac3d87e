"""The sentences of a multiclass task."""

from collections.abc import Iterator

from reportgen.phrases import Sentences
from reportgen.results.records import Metric
from reportgen.tasks.multiclass.doubts import class_order
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import beside_baseline, cost_against_baseline, total, use_or_keep
from reportgen.verdict.suspicions import Suspicion, leak
from reportgen.verdict.wording import TaskWording

NEARLY_PERFECT_ACCURACY = 0.995


class MulticlassWording(TaskWording):
    def headline(self, audit: Audit) -> str:
        model = audit.decision.model
        if audit.setting.has_money:
            return use_or_keep(audit, total(audit, model))
        return use_or_keep(audit, f"it gets {audit.value('accuracy', model)} of {audit.setting.cases} right")

    def worth(self, audit: Audit) -> Sentences:
        if audit.setting.has_money:
            yield from cost_against_baseline(audit)
            yield from _less_accurate(audit)
        else:
            error = audit.full("error_rate", audit.decision.model)
            yield f"It gets {error} wrong{beside_baseline(audit, 'error_rate')}."

    def spoken_metrics(self, audit: Audit) -> tuple[str, ...]:
        return ("average_cost", "profit") if audit.setting.has_money else ("accuracy", "error_rate")

    def suspicions(self, audit: Audit) -> Iterator[Suspicion]:
        yield from leak(audit, "balanced_accuracy", NEARLY_PERFECT_ACCURACY)
        yield from class_order(audit)

    def first_steps(self, audit: Audit) -> Sentences:
        decision = audit.decision
        name = audit.name(decision.model)
        if not decision.uses_model:
            yield f"Go on {name} until a model beats that."
        elif audit.setting.has_money and decision.info.kind == "probability":
            yield f"Run {name} and give each case the class with the lowest expected cost, not the likeliest one."
        else:
            yield f"Run {name} and give each case the class that it finds likeliest."

    def further_steps(self, audit: Audit) -> Sentences:
        worst = worst_confusion(audit, audit.subject)
        if worst is not None:
            kind = "costs most in total" if audit.setting.has_money else "is commonest"
            name = audit.name(audit.subject)
            yield f"Look at the mistake of {name} that {kind}: answering {worst.variant} when it is {worst.of_class}."


def _less_accurate(audit: Audit) -> Sentences:
    """Otherwise the table beside the verdict seems to favour the runner-up."""
    rival = audit.verdict.runner_up
    if rival is None or audit.standing(rival) != "better" or audit.setting.decide_by != "average_cost":
        return
    if audit.get("accuracy", audit.decision.model, rival).is_clearly_below(0):
        yield f"It makes more mistakes than {audit.name(rival)}, but cheaper ones."


def worst_confusion(audit: Audit, model: str) -> Metric | None:
    """The mistake that costs most in all, or without costs the commonest. Its `variant` is the answer given."""

    def cost(actual: str, answer: str) -> float:
        row = audit.evidence.get("class_cost", of=actual, variant=answer)
        # Only the answers that cost something have a row.
        return 0.0 if row.value is None else row.value

    def harm(cell: Metric) -> float:
        if not audit.setting.has_money:
            return cell.number
        regret = cost(cell.of_class, cell.variant) - cost(cell.of_class, cell.of_class)
        return cell.number * regret

    mistakes = [cell for cell in audit.evidence.every("confusion", model) if cell.of_class != cell.variant]
    return max(mistakes, key=harm, default=None)
