"""Whether rebalancing beats moving the threshold, and what it does to the probabilities."""

from reportgen.phrases import Sentences
from reportgen.sections.imbalance.terms import AT_DEFAULT, BALANCES, UNBALANCED, WAY_OF_VARIANT
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import significant


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("imbalance_gain")
    yield _best_way(audit, model)

    moved = audit.evidence.get("imbalance_gain", model, variant=UNBALANCED)
    default = audit.evidence.get("imbalance_gain", model, variant=UNBALANCED + AT_DEFAULT)
    yield (
        f"Without rebalancing it gains {audit.gain_in_words(moved)} at a moved threshold and "
        f"{audit.gain_in_words(default)} at the default one."
    )
    yield from _worst_bias(audit, model)


def _best_way(audit: Audit, model: str) -> str:
    leads = [row for row in audit.evidence.every("imbalance_lead", model) if WAY_OF_VARIANT[row.variant] != UNBALANCED]
    clear = [row for row, is_clear in zip(leads, significant(leads), strict=True) if is_clear]
    winners = [row for row in clear if row.is_clearly_above(0)]
    if not winners:
        return f"No: for {audit.name(model)}, no way of rebalancing clearly beats simply moving the threshold."
    best = max(winners, key=lambda row: row.number)
    way = BALANCES[WAY_OF_VARIANT[best.variant]].lower()
    return f"Yes: for {audit.name(model)}, {way} beats moving the threshold by {audit.figures.full(best)}."


def _worst_bias(audit: Audit, model: str) -> Sentences:
    biases = audit.evidence.every("imbalance_bias", model)
    clear = [row for row in biases if row.variant != UNBALANCED and row.excludes_zero]
    if not clear:
        return
    worst = max(clear, key=lambda row: abs(row.number))
    side = "high" if worst.number > 0 else "low"
    yield (
        f"With {BALANCES[worst.variant].lower()} the probabilities are too {side} by "
        f"{audit.figures.size(worst)} on average."
    )
