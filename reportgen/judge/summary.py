"""The verdict in words, and what to do next."""

from reportgen.judge.advice import advise
from reportgen.judge.brief import Brief, Sentences, in_words
from reportgen.judge.verdict import excludes_zero
from reportgen.results.catalogue import SAME_DECISIONS, TIE_SPLIT
from reportgen.results.figures import percent, plain

NEAR_PERFECT = 0.95


def headline(brief: Brief) -> str:
    verdict, setting = brief.verdict, brief.setting
    if verdict.outcome == "dev_and_test_disagree":
        return f"No winner: dev picks {verdict.model}, but {verdict.runner_up} is better on {setting.headline}."
    action = _action(brief, verdict.model)
    if verdict.outcome == "champion_stays":
        return f"Keep {verdict.model} and {action}."
    if not brief.evidence.model(verdict.model).ranks:
        return f"Use no model: {action}."
    return f"Use {verdict.model} and {action}."


def _action(brief: Brief, model: str) -> str:
    setting, evidence, budget = brief.setting, brief.evidence, brief.setting.budget
    share = evidence.number(evidence.budgeted("share"), model)
    number = share * evidence.number("population")
    cases = f"{plain(round(number) or number)} {setting.cases}"
    if share == 0:
        return f"{setting.action} nobody"
    if share > 1 - 1e-9:
        return f"{setting.action} all {cases}"
    if not evidence.model(model).ranks:
        return f"{setting.action} {percent(share)} at random ({cases})"
    if budget is not None and budget.per_day and budget_binds(brief, model):
        limit = plain(budget.limit) if budget.unit == "actions" else percent(budget.limit)
        return f"{setting.action} up to the top {limit} each day"
    if evidence.model(model).kind == "label":
        return f"{setting.action} {percent(share)} ({cases}), as it flags them"
    return f"{setting.action} the top {percent(share)} ({cases})"


def budget_binds(brief: Brief, model: str) -> bool:
    """Whether the budget stops the model before its threshold does."""
    evidence = brief.evidence
    return evidence.number(evidence.budgeted("share"), model) < evidence.number("share", model) - 1e-9


def explanation(brief: Brief) -> Sentences:
    yield from _worth(brief)
    yield from _lead(brief)
    yield from _how_chosen(brief)


def _worth(brief: Brief) -> Sentences:
    setting, verdict, evidence = brief.setting, brief.verdict, brief.evidence
    model, gain = verdict.model, evidence.budgeted("gain")
    who = model if verdict.outcome == "dev_and_test_disagree" else "That"
    baselines = [name for name in verdict.leaderboard if evidence.model(name).role == "baseline" and name != model]
    baseline = next(iter(baselines), "all_negative")
    best_baseline = f"the {'next' if evidence.model(model).role == 'baseline' else 'best'} baseline, {baseline}"
    if not setting.has_money and not setting.budget:
        yield (
            f"{who} gets {brief.full('error_rate', model)} of {setting.cases} wrong, "
            f"against {brief.value('error_rate', baseline)} for {best_baseline}."
        )
    elif evidence.number(evidence.budgeted("share"), model) > 0:
        verb, noun = ("gains", "") if setting.has_money else ("avoids", " errors")
        text = f"{who} {verb} {brief.full(gain, model)}{noun} over doing nothing"
        if baseline not in ("all_negative", verdict.runner_up):
            lead = brief.get(gain, model, baseline)
            side = "more" if (lead.value or 0) >= 0 else "less"
            text += f", and {brief.figures.size(lead)} {side} than {best_baseline}"
        yield text + "."
    if setting.decide_by not in (gain, "error_rate"):
        yield f"Models are ranked by {in_words(setting.decide_by)}: {brief.full(setting.decide_by, model)} for {model}."


def _lead(brief: Brief) -> Sentences:
    verdict, metric = brief.verdict, brief.setting.decide_by
    model, rival = verdict.model, verdict.runner_up
    if rival is None:
        return
    lead = brief.advantage(metric, model, rival)
    ahead = (lead.value or 0) >= 0
    margin = brief.figures.full(lead if ahead else brief.advantage(metric, rival, model))
    standing = next(each.standing for each in verdict.comparisons if (each.metric, each.versus) == (metric, rival))
    if verdict.outcome == "dev_and_test_disagree":
        yield f"But {rival} beats it by {margin}."
    elif standing == "better":
        yield f"It clearly beats the runner-up, {rival}, by {margin}."
    elif SAME_DECISIONS in lead.note:
        yield f"{rival} makes the same decision on every row."
    elif lead.value is None:
        yield f"It cannot be compared with {rival}: {in_words(metric)} is undefined."
    else:
        allowance = " once all the comparisons are allowed for" if excludes_zero(lead) else ""
        who = f"Its lead over {rival}" if ahead else f"On {brief.setting.headline} {rival} is ahead, but its lead"
        yield f"{who}, {margin}, is too close to call{allowance}."


def _how_chosen(brief: Brief) -> Sentences:
    verdict, headline_set = brief.verdict, brief.setting.headline
    if verdict.outcome == "champion_stays":
        yield "No challenger clearly beats the model in use."
    elif verdict.picked_on == headline_set:
        yield "The choice was made on the evaluated rows, which flatters the winner a little."
    elif verdict.model != verdict.picked:
        yield f"The dev set preferred {verdict.picked}, which does not clearly beat {brief.setting.champion}."
    elif verdict.outcome != "dev_and_test_disagree":
        yield f"The choice was made on dev and measured on {headline_set}."


def next_steps(brief: Brief) -> Sentences:
    verdict, evidence, setting = brief.verdict, brief.evidence, brief.setting
    model = verdict.model
    if verdict.outcome == "dev_and_test_disagree":
        yield f"Find out how dev and {setting.headline} differ before choosing, then compare on fresh rows."
    elif evidence.model(model).ranks:
        yield from _operating_rule(brief, model)
    if verdict.rows_to_settle:
        yield (
            f"To settle {model} against {verdict.runner_up}, evaluate on about {verdict.rows_to_settle:,} rows; "
            f"there are {plain(evidence.number('rows'))} now."
        )
    elif verdict.outcome == "too_close_to_call":
        yield f"No practical test would separate {model} from {verdict.runner_up}: take the one that is cheaper to run."
    extra = brief.get("extra_gain_at_double_budget", model)
    if setting.budget and (extra.value or 0) > 0:
        yield f"Consider a larger budget: twice as much would add about {brief.amount(extra)}."
    perfect = evidence.get("perfect_gain_within_budget").value
    if perfect and evidence.number("gain_within_budget", model) >= NEAR_PERFECT * perfect:
        ceiling = brief.amount(brief.get("perfect_gain_within_budget"))
        yield f"Do not pay for a better model: within this budget even a perfect one would gain only {ceiling}."
    elif advice := advise(brief, brief.subject):
        yield advice[0]
    if not setting.has_money:
        yield "Add costs or benefits to the spec to get this decision in money."


def _operating_rule(brief: Brief, model: str) -> Sentences:
    info, setting = brief.evidence.model(model), brief.setting
    threshold, cut = brief.get("threshold", model), brief.get("threshold_within_budget", model)
    if threshold.printed == "nobody":
        return
    if info.threshold_rule == "decisions":
        text = f"Follow the decisions of {model}"
    elif threshold.value is None:
        text = f"Go down the ranking of {model}"
    else:
        text = f"Run {model} and act when {info.acts_when} {threshold.printed}"
    if budget_binds(brief, model):
        text += ", best scores first, until the budget is spent"
        text += f" (here at {cut.printed})" if cut.value is not None and TIE_SPLIT not in cut.note else ""
    elif setting.budget and brief.evidence.number("share", model) < brief.evidence.number("budget_share") - 1e-9:
        text += "; that leaves part of the budget unspent"
    yield text + "."
