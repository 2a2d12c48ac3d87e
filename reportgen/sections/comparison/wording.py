"""How the verdict's model stands against each of the others."""

from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.pooling import Pool

STANDINGS = {
    "better": "clearly better than",
    "worse": "clearly worse than",
    "too_close_to_call": "too close to call against",
}


def answer(audit: Audit) -> Sentences:
    deciding = [each for each in audit.verdict.comparisons if each.metric == audit.setting.decide_by]
    clauses = []
    for standing, phrase in STANDINGS.items():
        names = [each.versus for each in deciding if each.standing == standing]
        if names:
            clauses.append(f"{phrase} {audit.names(names)}")
    summary = "; ".join(clauses) or "the only one with a value"
    yield f"In {audit.criterion_in_words}, {audit.name(audit.verdict.about)} is {summary}."
    yield from _how_chosen(audit)


def _how_chosen(audit: Audit) -> Sentences:
    verdict = audit.verdict
    if verdict.model is None:
        return
    if verdict.missing_requirement:
        yield f"The requirement rules out {audit.names(verdict.missing_requirement)}."
    failing = [name for name in verdict.failing_gates if name not in (verdict.model, *verdict.missing_requirement)]
    if failing and not verdict.nothing_passes:
        yield f"The gates rule out {audit.names(failing)}."
    if verdict.nights > 1:
        yield f"These figures are tonight's, and the choice weighs {verdict.nights} nights."
    else:
        yield f"The choice weighs {verdict.picked_on} {'together' if verdict.used_dev else 'alone'}."
    rival = verdict.runner_up
    if verdict.close_call:
        yield from _merits(audit)
    if verdict.close_call and rival and audit.evidence.model(rival).ranks and not verdict.keeps_champion:
        yield "The winner of a close call has had some luck, so expect its figure to be a few per cent too good."


def _merits(audit: Audit) -> Sentences:
    """The figures that settled a close call, since no table has them."""
    verdict = audit.verdict
    allowed = [name for name in audit.evidence.rankers if name not in verdict.failing_gates]
    close = [name for name in allowed if name == verdict.model or audit.standing(name) == "too_close_to_call"]
    if len(close) < 2 or not (verdict.used_dev and audit.setting.has_money):
        return
    pool = Pool.of(audit.evidence, close)
    if audit.figures.unit(audit.setting.decide_by) != "money" or not pool.uses_dev:
        return
    merits = [
        f"{audit.name(name)} {audit.figures.money(float(f'{pool.merit(name):.3g}'))}" for name in pool.best_first(close)
    ]
    yield f"On the two, they come to: {', '.join(merits)}."
    if pool.is_modelled:
        yield "Those are estimates that even out the luck of single rows, so they can differ from either set's count."
