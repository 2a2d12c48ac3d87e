"""The sentences of a binary verdict: its action, its worth, and what review and a requirement add."""

from collections.abc import Iterator

from reportgen.numerals import Option, Sentences, count, listed, percent, plain
from reportgen.results.records import Metric
from reportgen.tasks.binary import steps
from reportgen.tasks.binary.steps import scores_from, so_many, unpinning
from reportgen.verdict.audit import Audit
from reportgen.verdict.decision import Decision
from reportgen.verdict.remarks import all_cases
from reportgen.verdict.requirement import demands
from reportgen.verdict.wording import Suspicion, TaskWording, Warnings

# Page one's words for a decision that has a requirement or review.


def action_with_review(audit: Audit, decision: Decision) -> str:
    """Gives e.g. "block 1% (100 payments, score 0.8 and up) and send 3% to review (300, from score 0.02)"."""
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
    """Says what review earns and what the requirement costs. Their sections say more."""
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
    model = audit.subject_as_decided
    cost = audit.get("requirement_cost", model)
    free = audit.get("gain_without_requirement", model)
    if model != audit.verdict.option:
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
    """States the recall and the false positive rate, for an audit without costs."""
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


# The verdict's headline and worth.


DO_NOTHING = "all_negative"
# Names of a positive class that say nothing of what it is.
BARE_CLASSES = ("1", "1.0", "true", "t", "yes", "y", "positive", "pos")


class BinaryWording(TaskWording):
    money_keys = "costs or benefits"

    def headline(self, audit: Audit) -> str:
        decision = audit.decision
        name = audit.name(decision.model)
        if steps.spends_the_budget(audit):
            return f"{audit.verb} {name} and {_top_of_the_budget(audit)}."
        if not decision.has_operating_point:
            auc = audit.value("roc_auc", decision.model)
            return f"{audit.verb} {name} to rank the {audit.setting.cases}: its AUC is {auc}."
        action = action_of(audit, decision)
        if steps.leads_at_a_loss(audit):
            where = " at its threshold" if decision.uses_model else ""
            return f"{audit.label(decision.model)} leads in {audit.criterion_in_words}, but loses money{where}."
        if not decision.uses_model:
            return f"Use no model: {action}."
        if audit.verdict.action == "adjust":
            return _adjusting(audit, action)
        if decision.treats_all_alike:
            return f"{audit.verb} {name}, though at its threshold the decision is to {action}."
        return f"{audit.verb} {name}{':' if decision.reviews else ' and'} {action}."

    def worth(self, audit: Audit) -> Sentences:
        setting = audit.setting
        decision = audit.decision
        if steps.spends_the_budget(audit):
            precision = audit.full("precision_at_budget", decision.model)
            yield f"Of those, {precision} are positive, against {percent(audit.evidence.number('prevalence'))} of all."
        elif not decision.has_operating_point:
            yield from _top_of_the_ranking(audit)
        elif setting.budget_buys_nothing:
            yield "The budget buys no action, so no model can gain anything within it."
        elif not setting.has_money and setting.required:
            yield from rates(audit)
        elif not setting.has_money:
            yield from _without_money(audit)
        elif decision.share > 0 or decision.reviews:
            who = "It" if steps.leads_at_a_loss(audit) else "That"
            yield f"{who} {against_doing_nothing(audit, decision)}."
            yield from _against_acting_blindly(audit)
            yield from on_page_one(audit)
        elif setting.decide_by == decision.gain.metric and audit.get("positives").value:
            which = "no model that passes the gates" if audit.verdict.gates_had_a_say else "no model"
            which = "no model that meets the requirement" if setting.required else which
            where = " at the thresholds given" if steps.better_threshold(audit) else ""
            yield f"At these costs {which} is shown to do better than doing nothing{where}."

    def alternatives(self, audit: Audit) -> Sentences:
        if better := steps.better_threshold(audit):
            yield f"At threshold {better.threshold}, {better.name} would {better.saving}."

    def spoken_metrics(self, audit: Audit) -> tuple[str, ...]:
        if not audit.decision.has_operating_point:
            return ("precision_at_budget",) if steps.spends_the_budget(audit) else ("roc_auc",)
        if audit.setting.required and not audit.setting.has_money:
            return tuple(map(audit.setting.budgeted, ("recall", "false_positive_rate")))
        return (audit.setting.budgeted("gain" if audit.setting.has_money else "error_rate"),)

    def has_given_lead_over(self, audit: Audit, rival: str) -> bool:
        setting = audit.setting
        return rival == DO_NOTHING and setting.has_money and setting.decide_by in self.spoken_metrics(audit)

    def first_steps(self, audit: Audit) -> Sentences:
        return first_steps(audit) if audit.decision.reviews else steps.first_steps(audit)

    def steps_to_requirement(self, audit: Audit) -> Sentences:
        return steps_to_requirement(audit)

    def options(self, audit: Audit) -> Iterator[Option]:
        return steps.options(audit)

    def further_steps(self, audit: Audit) -> Sentences:
        return steps.further_steps(audit)

    def suspicions(self, audit: Audit) -> Iterator[Suspicion]:
        return steps.suspicions(audit)

    def warnings(self) -> Warnings:
        return steps.WARNINGS


def _adjusting(audit: Audit, action: str) -> str:
    today = audit.decision_for(str(audit.setting.today))
    name = audit.name(today.model)
    if audit.setting.review:
        return f"Keep {name} and change its thresholds: {action}."
    acts_more = audit.decision.share > today.share
    move = "lower" if acts_more != today.info.acts_below else "raise"
    return (
        f"Keep {name} and {move} its threshold: {action}, {'up' if acts_more else 'down'} from {percent(today.share)}."
    )


def action_of(audit: Audit, decision: Decision) -> str:
    """Gives words such as "contact the top 8% (8,000 customers, score 0.76 and up)"."""
    if decision.reviews:
        return action_with_review(audit, decision)
    verb = audit.setting.action
    budget = audit.setting.budget
    share = percent(decision.share)
    cases = steps.so_many(decision.cases, audit.setting.cases)
    if decision.acts_on == "nobody":
        return f"{verb} nobody"
    if decision.acts_on == "everybody":
        return f"{verb} all {cases}"
    if not decision.uses_model:
        return f"{verb} {share} at random ({cases})"
    if budget is not None and budget.per_day and decision.budget_binds:
        limit = steps.scores_from(decision, decision.threshold)
        return f"{verb} up to the top {budget.printed_limit} each day" + (f" ({limit})" if limit else "")
    if decision.info.kind == "label":
        return f"{verb} {share} ({cases}), as it flags them"
    details = [cases] if decision.splits_a_tie else [cases, steps.scores_from(decision, decision.cut)]
    return f"{verb} {_top(audit, decision, share)} ({', '.join(filter(None, details))})"


def _top_of_the_budget(audit: Audit) -> str:
    setting = audit.setting
    if setting.budget is not None and setting.budget.per_day:
        return f"{setting.action} the top {setting.budget.printed_limit} each day"
    top = _top(audit, audit.decision, percent(audit.evidence.number("budget_share")))
    return f"{setting.action} {top} ({steps.so_many(audit.evidence.number('budget_actions'), setting.cases)})"


def _top(audit: Audit, decision: Decision, share: str) -> str:
    """Names the rows to act on by their class, since "decline the top 20%" sounds like turning the best away."""
    positive = audit.setting.classes[1]
    if positive.casefold() in BARE_CLASSES or decision.info.ranks_by_gain:
        return f"the top {share}"
    return f'the {share} most likely to be "{positive}"'


def _top_of_the_ranking(audit: Audit) -> Sentences:
    model = audit.decision.model
    yield f"An AUC of {plain(0.5)} is guessing and 1 is perfect; this one is {audit.full('roc_auc', model)}."
    if audit.decision.info.acts_below:
        yield f'A low score means "{audit.setting.classes[1]}", so its ranking starts at the lowest.'
    shares = audit.evidence.every("top_share", model)
    if not shares:
        return
    # Nearest to the share of positives, where precision and recall are both worth a look.
    prevalence = audit.evidence.number("prevalence")
    share = min(shares, key=lambda row: abs(row.number - prevalence))

    def of_top(metric: str) -> Metric:
        return audit.evidence.get(metric, model, variant=share.variant)

    yield (
        f"Its top {percent(share.number)} holds {audit.figures.value(of_top('top_recall'))} of the positives: "
        f"{audit.figures.value(of_top('top_precision'))} of those rows are positive, against {percent(prevalence)} "
        "of all."
    )


def _without_money(audit: Audit) -> Sentences:
    decision = audit.decision
    figures = audit.figures
    text = f"That gets {figures.full(decision.row('error_rate'))} of {audit.setting.cases} wrong"
    if decision.model != DO_NOTHING:
        text += f", against {figures.value(audit.decision_for(DO_NOTHING).row('error_rate'))} for doing nothing"
    yield f"{text}."


def against_doing_nothing(audit: Audit, decision: Decision) -> str:
    """Gives words such as "gains $350,000 (95%: ...) over doing nothing, across 100,000 customers"."""
    amount = audit.figures.unsigned(decision.gain, "a loss of {}", "a gain of {}")
    result = f"loses {amount} against" if decision.gain.number < 0 else f"gains {amount} over"
    return f"{result} doing nothing, across {all_cases(audit)}{_period(audit)}"


def _period(audit: Audit) -> str:
    if audit.get("days").value is None:
        return ""
    days = round(audit.evidence.number("days_in_totals"))
    measured = round(audit.evidence.number("days"))
    scaled = f", scaled up from the {plain(measured)} measured" if days > measured else ""
    return f" in {count(days, 'day')}{scaled}"


def _against_acting_blindly(audit: Audit) -> Sentences:
    """Says how much of the gain is the model's, where acting with no model pays too."""
    decision = audit.decision
    blind = audit.decision_for("all_positive")
    lead = audit.advantage(decision.gain.metric, decision.model, blind.model)
    is_open = blind.model not in audit.verdict.missing_requirement
    if decision.uses_model and is_open and blind.gain.number > 0 and lead.value is not None and lead.value > 0:
        gain = audit.figures.value(blind.gain)
        added = audit.figures.value(lead) if lead.excludes_zero else audit.figures.full(lead)
        yield f"Simply {audit.name(blind.model)} would gain {gain}, so the model adds {added}."
