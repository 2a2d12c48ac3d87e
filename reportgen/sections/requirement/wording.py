"""How the requirement was met, and what it costs."""

from reportgen.phrases import Sentences
from reportgen.tasks.binary.rule_wording import cost_of_requirement, has_a_margin
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import required_in_words
from reportgen.verdict.requirement import demands


def answer(audit: Audit) -> Sentences:
    yield f"The spec requires {required_in_words(audit)}."
    if audit.verdict.nothing_meets:
        yield "Nothing is shown to meet that, so each model is given at the threshold that comes nearest."
        return
    yield from _how_it_is_met(audit)
    if not audit.setting.has_money:
        yield "With no costs, there is no sum to put on that."
        return
    yield from cost_of_requirement(audit)
    cost = audit.get("requirement_cost", audit.decision.model)
    if cost.value is not None and cost.value > 0:
        gain = audit.get("gain_without_requirement", audit.decision.model)
        yield f"Without it, {audit.name(audit.decision.model)} would gain {audit.figures.value(gain)}."


def _how_it_is_met(audit: Audit) -> Sentences:
    decision = audit.decision
    if not decision.uses_model:
        return
    name = audit.name(decision.model)
    shown = [each.shown for each in demands(audit.evidence, decision.model)]
    if not decision.rule.is_chosen_here:
        yield f"The threshold of {name} is its own, so it was checked and not moved."
    elif has_a_margin(audit):
        yield (
            f"The threshold of {name} leaves a margin, so that {shown[0].facts['chosen_on']} shows with 95% confidence "
            "that each rate holds on new rows. More labelled rows would narrow the margin."
        )
