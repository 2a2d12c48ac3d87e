"""The sentences that open a binary report's own sections."""

from reportgen.judge.binary.summary import budget_binds
from reportgen.judge.brief import Brief, Sentences, listed
from reportgen.judge.verdict import excludes_zero, standings
from reportgen.numerals import percent, plain
from reportgen.results.catalogue import TIE_SPLIT

UNEVEN = 0.25


def accuracy_trap(brief: Brief) -> Sentences:
    evidence, prevalence = brief.evidence, brief.evidence.number("prevalence")
    constant = "all_negative" if prevalence <= 0.5 else "all_positive"
    unproven = [name for name in evidence.rankers if (brief.get("accuracy", name, constant).low or 0) <= 0]
    accuracy = percent(evidence.number("accuracy", constant))
    if min(prevalence, 1 - prevalence) < UNEVEN:
        yield (
            f"Beware the accuracy trap: {percent(prevalence)} of the {brief.setting.cases} are positive, so "
            f"{constant} is {accuracy} accurate without looking at them."
        )
    elif unproven:
        yield (
            f"Beware the accuracy trap: {constant} is {accuracy} accurate without looking at the {brief.setting.cases}."
        )
    if unproven:
        why = ", but thresholds here are set for money" if brief.setting.has_money else ""
        yield f"The accuracy of {listed(unproven)} is not clearly above that{why}."


def ranking(brief: Brief) -> Sentences:
    best = brief.best("roc_auc")
    others = [name for name in brief.evidence.rankers if name != best]
    yield f"{best} {'ranks best, with' if others else 'has'} an AUC of {brief.full('roc_auc', best)}."
    standing = standings(brief.evidence, "roc_auc", best, others)
    if close := [name for name in others if standing[name] != "better"]:
        yield f"Its lead over {listed(close)} is too close to call."
    lift = plain(brief.evidence.number("lift_at_10", best), 2)
    yield f"Its top 10% holds {lift} times as many positives as a random 10%."


def worth(brief: Brief) -> Sentences:
    evidence, setting, model = brief.evidence, brief.setting, brief.subject
    who = f"Budget aside, {model}" if setting.budget else model
    if setting.has_money and not evidence.number("share", model):
        yield f"{who} acts on nobody, so it gains nothing."
    elif setting.has_money:
        loses = evidence.number("gain", model) < 0
        result = (
            f"loses {brief.full('gain', 'all_negative', model)} against"
            if loses
            else f"gains {brief.full('gain', model)} over"
        )
        each = brief.figures.size(brief.get("gain_per_case", model))
        yield (
            f"{who} {result} doing nothing, across {plain(evidence.number('population'))} {setting.cases}: {each} each."
        )
    else:
        yield f"The spec has no costs, so every error counts 1. {who} errs on {brief.full('error_rate', model)}."
    bayes = brief.get("bayes_threshold").value
    if bayes is not None and setting.has_money:
        yield (
            f"A miss costs {plain(evidence.number('miss_to_false_alarm'))} times as much as a false alarm, so "
            f"acting pays from a probability of {plain(bayes)}, the Bayes threshold."
        )
    if evidence.model(model).threshold_rule == "cross_fitted":
        yield (
            "With no separate dev set its threshold is cross-fitted: the one shown comes from all rows, "
            "and the counts and money from held-out folds."
        )
    yield from brief.risks_disagree("log_loss", "average_cost")


def budget(brief: Brief) -> Sentences:
    evidence, model = brief.evidence, brief.subject
    within, without = brief.best("gain_within_budget", evidence.contenders), brief.best("gain", evidence.contenders)
    gain_without = brief.amount(brief.get("gain", without))
    most = f"{within} gains most, {brief.amount(brief.get('gain_within_budget', within))}"
    yield (
        f"The budget covers {plain(evidence.number('budget_actions'))} {brief.setting.cases}, "
        f"{percent(evidence.number('budget_share'))} of all; within it "
        f"{'no model gains anything' if within == 'all_negative' else most}."
    )
    if within not in (model, "all_negative") and not excludes_zero(brief.get("gain_within_budget", within, model)):
        yield f"Its lead over {model} is too close to call."
    if any(budget_binds(brief, name) for name in {*evidence.rankers, within, without}):
        share = percent(evidence.number("share", without))
        who = f"{without} would {'still lead' if without == within else 'lead instead'}, and gain"
        yield f"With no budget {who} {gain_without}, acting on {share}."
    else:
        yield "The budget does not bind: every model reaches its threshold first."
    yield f"A perfect model would gain {brief.amount(brief.get('perfect_gain_within_budget'))} within the budget."
    leads = [lead for lead in evidence.leads if lead.kind == "budget"]
    if changes := [f"to {lead.model} at {brief.budget_level(lead.start)}" for lead in leads[1:]]:
        yield f"As the budget grows, the lead passes from {leads[0].model} {', then '.join(changes)}."
    if TIE_SPLIT in brief.get("threshold_within_budget", model).note:
        text = f"For {model} {TIE_SPLIT} at the budget's edge, so its figures are the average over random picks."
        plain_threshold = brief.get("best_unsplit_threshold_within_budget", model)
        if plain_threshold.value is not None:
            profit = brief.value("best_unsplit_profit_within_budget", model)
            text += f" The best plain threshold within it, in hindsight, is {plain_threshold.printed}: profit {profit}."
        yield text


def costs(brief: Brief) -> Sentences:
    evidence, budget = brief.evidence, brief.setting.budget
    stated = evidence.number("miss_to_false_alarm")
    leads = [lead for lead in evidence.leads if lead.kind == ("costs_within_budget" if budget else "costs")]
    index = next(i for i, lead in enumerate(leads) if lead.end is None or stated <= lead.end)
    lead = leads[index]
    who = lead.model if lead.model == brief.verdict.model else f"In hindsight, {lead.model}"
    span = (
        f"while a miss costs {brief.figures.span(lead)} times as much as a false alarm" if leads[1:] else "at any costs"
    )
    yield f"{who} is cheapest{' within the budget' if budget else ''} {span}."
    neighbours = [each.model for each in leads[max(index - 1, 0) : index + 2] if each is not lead]
    if neighbours:
        yield (
            f"The audit's ratio is {plain(stated)}; outside that range the lead passes to "
            f"{' or '.join(dict.fromkeys(neighbours))}."
        )
    if lead.model != brief.verdict.model:
        yield f"The verdict for {brief.verdict.model} does not use hindsight."


def calibration(brief: Brief) -> Sentences:
    candidates = [brief.subject, *brief.verdict.leaderboard]
    model = next(name for name in candidates if brief.get("calibration_bias", name).value is not None)
    slope, bias = brief.get("calibration_slope", model), brief.get("calibration_bias", model)
    faults = []
    if excludes_zero(bias):
        faults.append(f"too {'high' if (bias.value or 0) > 0 else 'low'} by {brief.figures.size(bias)} on average")
    if slope.low is not None and slope.high is not None and not slope.low <= 1 <= slope.high:
        faults.append(
            f"too {'extreme' if slope.high < 1 else 'timid'} (slope {brief.figures.value(slope)}, where 1 is right)"
        )
    if faults:
        yield f"Not as they stand: the probabilities of {model} are {listed(faults)}."
    elif slope.value is None:
        yield f"These rows cannot tell for {model}: {slope.note}."
    else:
        yield f"No clear fault shows for {model}: its slope is {brief.figures.full(slope)}, where 1 is right."
    cost = brief.get("miscalibration_cost", model)
    if cost.value is not None:
        aside = ", budget aside" if brief.setting.budget else ""
        result = f"costs at most {brief.lost(cost)} more than the best one" if cost.value else "does as well as any"
        yield f"The Bayes threshold, which trusts its probabilities, {result}{aside}."
