"""Page one's words for a decision that has a requirement or review."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences, listed
from reportgen.tasks.binary.steps import scores_from, so_many, unpinning
from reportgen.verdict.audit import Audit
from reportgen.verdict.decision import Decision
from reportgen.verdict.requirement import demands


def action_with_review(audit: Audit, decision: Decision) -> str:
    """Such as "block 1% (100 payments, score 0.8 and up) and send 3% to review (300, from score 0.02)"."""
    setting = audit.setting
    assert setting.review is not None
    population = audit.evidence.number("population")
    unreviewed = decision.row("share_unreviewed").number
    reviewed = decision.row("share_reviewed").number
    acted = [so_many(unreviewed * population, setting.cases)]
    sent = [so_many(reviewed * population, setting.cases)]
    capacity = setting.review.capacity
    if capacity is not None and capacity.per_day:
        sent.append(f"up to {capacity.printed_limit} a day")
    if decision.review_cut.value is not None and not decision.splits_a_tie:
        acted.append(scores_from(decision, decision.cut))
        sent.append(f"from score {decision.review_cut.printed}")
    review = f"send {percent(reviewed)} to review ({', '.join(sent)})"
    if not unreviewed:
        return f"{review}, and {setting.action} none without it"
    return f"{setting.action} {percent(unreviewed)} outright ({', '.join(filter(None, acted))}) and {review}"


def first_steps(audit: Audit) -> Sentences:
    decision = audit.decision
    setting = audit.setting
    name = audit.name(decision.model)
    if decision.info.ranks_by_gain:
        yield (
            f"Run {name} and give each of the {setting.cases} the action of least expected cost, by its own amounts. "
            "`--rows` lists them."
        )
        return
    start = decision.row("threshold_review")
    outright = []
    if acting := scores_from(decision, decision.threshold):
        outright.append(f"{setting.action} those with {acting}")
    if start.value is not None:
        outright.append(f"leave those {'over' if decision.info.acts_below else 'under'} {start.printed}")
    yield f"Run {name} on the {setting.cases}: {listed([*outright, 'review the rest' if outright else 'review all'])}."
    yield from _when_full(audit)


def _when_full(audit: Audit) -> Sentences:
    decision = audit.decision
    overflow = decision.row("threshold_overflow")
    if overflow.basis == "missing":
        return
    opening = "When the reviewers cannot take them all, start with"
    action = audit.setting.action
    if overflow.printed == decision.threshold.printed:
        yield f"{opening} the likeliest, and leave any that are left over."
    elif overflow.value is None:
        yield f"{opening} the least likely, and {action} any that are left over."
    else:
        yield (
            f"{opening} the scores nearest {overflow.printed}, where a review saves most. "
            f"Of any that are left over, {action} those with {scores_from(decision, overflow)}."
        )


def on_page_one(audit: Audit) -> Sentences:
    """What each rule costs or earns. Their sections say more."""
    model = audit.decision.model
    earned = audit.get("gain_from_review", model)
    if audit.decision.reviews and earned.value is not None:
        yield f"After its price, review {earning(audit, model)}."
    if audit.setting.required:
        yield from cost_of_requirement(audit)


def earning(audit: Audit, model: str) -> str:
    earned = audit.get("gain_from_review", model)
    amount = audit.figures.unsigned(earned, "losing {}", "earning {}")
    alone = "deciding alone at the same required rates" if audit.setting.required else "deciding alone"
    return f"earns {amount} over {alone}" if earned.number >= 0 else f"loses {amount} against {alone}"


def _rules_out_a_better_model(audit: Audit) -> bool:
    gains = (audit.decision_for(name).gain.value for name in audit.verdict.missing_requirement)
    return audit.decision.rule.is_chosen_here and any((gain or 0) > audit.decision.gain.number for gain in gains)


def has_a_margin(audit: Audit) -> bool:
    shown = [each.shown for each in demands(audit.evidence, audit.decision.model)]
    return audit.decision.rule.is_chosen_here and all(
        each.value and "plain_estimate" not in each.facts for each in shown
    )


def cost_of_requirement(audit: Audit) -> Sentences:
    model = audit.subject
    cost = audit.get("requirement_cost", model)
    free = audit.get("gain_without_requirement", model)
    if model != audit.verdict.about:
        if free.value is not None and free.value > audit.decision.gain.number:
            yield f"Without the requirement, {audit.name(model)} would gain {audit.figures.full(free)}."
    elif cost.value is None:
        return
    elif "same_decisions" in cost.facts:
        if _rules_out_a_better_model(audit):
            yield "The requirement leaves its threshold where it pays most."
        elif audit.decision.rule.is_chosen_here:
            yield "The requirement costs nothing: the most valuable threshold meets it."
    elif cost.value > 0:
        margin = ", with the margin that makes it hold on new rows" if has_a_margin(audit) else ""
        yield f"The requirement costs {audit.figures.unsigned(cost, 'saving {}', 'costing {}')}{margin}."
    else:
        yield f"On {audit.setting.headline} the requirement costs nothing, though it moves the threshold."


def rates(audit: Audit) -> Sentences:
    """With no costs to speak of."""
    recall = audit.decision.row("recall")
    false_alarms = audit.decision.row("false_positive_rate")
    if recall.value is not None and false_alarms.value is not None:
        full = audit.figures.full
        yield f"That reaches {full(recall)} of the positives, and acts on {full(false_alarms)} of the negatives."


def steps_to_requirement(audit: Audit) -> Sentences:
    remedy = _remedy(audit)
    if remedy:
        yield remedy
    yield f"{'Otherwise ease' if remedy else 'Ease'} the requirement, or find a better model."


def _remedy(audit: Audit) -> str:
    setting = audit.setting
    decision = audit.decision
    name = audit.name(decision.model)
    missed = [each for each in demands(audit.evidence, decision.model) if not each.is_met]
    if decision.uses_model and not decision.rule.is_chosen_here:
        return unpinning(audit, decision)
    if any(each.shown.value for each in missed):
        return f"Find out how {setting.headline} differs from {missed[0].chosen_on}, where {name} met the requirement."
    if not any(each.shortfall for each in missed):
        return f"Add labelled rows to {missed[0].chosen_on}: with more, a narrow margin can be shown to hold."
    if setting.budget:
        return (
            "Raise the budget, which stops the model short of the recall."
            if set(setting.required) == {"recall"}
            else ""
        )
    if setting.review is None:
        return "If a person can decide the doubtful cases, add `review` to the spec."
    return "Try a larger capacity for review." if setting.review.capacity else ""
