"""The next steps that follow from a binary task's thresholds and budget."""

from collections.abc import Iterator
from typing import NamedTuple

from reportgen.numerals import plain, rough
from reportgen.phrases import Option, Sentences, listed
from reportgen.results.prices import regrets, uncharged_price
from reportgen.results.records import Metric
from reportgen.verdict.audit import Audit
from reportgen.verdict.decision import Decision

# A threshold or a model is worth changing for this share of the gain.
NOTABLE_GAIN = 0.1
NEGLIGIBLE_GAIN = 0.02
REQUIRABLE = ("recall", "precision", "specificity", "false_positive_rate")
# What a pinned threshold is held against, the preferred first: its cost, its threshold, and what it is called.
OTHER_THRESHOLDS = (
    ("average_cost_tuned", "threshold_tuned", "tuned on dev"),
    ("average_cost_bayes", "threshold_bayes", "the Bayes threshold"),
)


class BetterThreshold(NamedTuple):
    """In words, but for `gain`."""

    name: str
    threshold: str
    source: str
    saving: str
    gain: float


def spends_the_budget(audit: Audit) -> bool:
    """With a budget and no costs, nothing says to stop before it runs out."""
    return audit.setting.decide_by == "precision_at_budget" and not audit.decision.has_operating_point


def leads_at_a_loss(audit: Audit) -> bool:
    """Whether a metric that ignores costs has picked a model that is worse than doing nothing."""
    gain = audit.decision.gain
    return audit.setting.has_money and audit.setting.decide_by != gain.metric and gain.number < 0


def scores_from(decision: Decision, threshold: Metric) -> str:
    """Such as "score 0.76 and up", or nothing where no number marks the threshold."""
    if threshold.value is None:
        return ""
    side = "and under" if decision.info.acts_below else "and up"
    return f"{decision.info.quantity} {threshold.printed} {side}"


def so_many(number: float, plural_noun: str) -> str:
    whole = round(number)
    if whole == 1:
        return f"{plain(whole)} of the {plural_noun}"
    # Less than half a case is not rounded to none.
    return f"{plain(whole or number)} {plural_noun}"


def first_steps(audit: Audit) -> Sentences:
    decision = audit.decision
    name = audit.name(decision.model)
    if spends_the_budget(audit):
        yield f"Run {name} and go down its ranking as far as the budget goes."
    elif not decision.has_operating_point:
        yield f"Run {name}, and choose from the table above how far down its ranking to act."
    elif audit.setting.budget_buys_nothing:
        yield "Raise the budget until it buys at least one action, or remove it."
    elif leads_at_a_loss(audit):
        what = f"on {name} at this threshold" if decision.uses_model else "on this result"
        yield f"Do not act {what}. To choose by money, remove `decide_by` from the spec."
    elif decision.uses_model and not decision.treats_all_alike:
        yield _how_to_act(audit)
        if audit.setting.has_money and decision.gain.number < 0 and not audit.setting.required:
            yield f"It is not shown to pay: review the threshold of {name}, and stop it if the loss repeats."
    else:
        action = audit.setting.action
        whom = decision.acts_on if decision.treats_all_alike else f"{audit.setting.cases} at random"
        yield f"For now, {action} {whom}."
        yield from _why_no_model(audit)


def _how_to_act(audit: Audit) -> str:
    """With one cut-off: the one at which acting stops."""
    decision = audit.decision
    setting = audit.setting
    name = audit.name(decision.model)
    has_plain_cut = decision.cut.value is not None and not decision.splits_a_tie
    limit = scores_from(decision, decision.cut if has_plain_cut else decision.threshold)
    ends_in_a_tie = decision.budget_binds and decision.splits_a_tie and decision.cut.value is not None
    if ends_in_a_tie and not decision.rule.follows_model:
        edge = f"{decision.info.quantity} {decision.cut.printed}"
        return f"Run {name} and go down its ranking until the budget ends, at {edge}."
    if decision.rule.follows_model:
        text = f"Follow the decisions of {name}"
    elif limit:
        text = f"Run {name} and {setting.action} the {setting.cases} with {limit}"
    else:
        text = f"Go down the ranking of {name}"
    if decision.budget_binds and has_plain_cut and not decision.rule.follows_model:
        return f"{text}, which spends the budget."
    # A cross-fitted share is that of the folds' thresholds, which says little about this one.
    if decision.budget_binds or (setting.budget and decision.rule.is_cross_fitted):
        return f"{text}, best scores first, as far as the budget goes."
    return f"{text}; that leaves part of the budget unspent." if decision.leaves_budget_unspent else f"{text}."


def _why_no_model(audit: Audit) -> Sentences:
    if not (audit.setting.has_money and audit.evidence.rankers and audit.get("positives").value):
        return
    if min(regrets(audit.evidence)) <= 0:
        yield "Check the costs: with these, one action always pays best, and no model can help."
    elif not (audit.verdict.gates_had_a_say or audit.setting.required) and not better_threshold(audit):
        yield "Check the costs. If they are right, it takes a better model to beat this rule."


def further_steps(audit: Audit) -> Sentences:
    if not audit.decision.has_operating_point or audit.setting.budget_buys_nothing:
        return
    verdict = audit.verdict
    if _threshold_is_gated(audit) and audit.subject in set(verdict.failing_gates) - set(verdict.missing_requirement):
        yield from _to_pass_the_gates(audit)
    subject = audit.decision_for(audit.subject)
    if subject.model in verdict.missing_requirement and not subject.rule.is_chosen_here:
        yield unpinning(audit, subject)


def options(audit: Audit) -> Iterator[Option]:
    if not audit.decision.has_operating_point or audit.setting.budget_buys_nothing:
        return
    if better := better_threshold(audit):
        text = (
            f"Try {better.name} at another threshold, {better.threshold} ({better.source}): it would {better.saving}."
        )
        yield Option(text, better.gain)
    yield from _larger_budget(audit)


def unpinning(audit: Audit, decision: Decision) -> str:
    how = "Remove the pinned threshold of" if decision.rule.is_pinned else "Supply the scores of"
    return f"{how} {audit.name(decision.model)}, so that a threshold can be chosen to meet the requirement."


def _to_pass_the_gates(audit: Audit) -> Sentences:
    name = audit.name(audit.subject)
    binding = [rule for rule in audit.context.gates if rule.binds and not rule.slice]
    gated = [rule.metric.removesuffix("_within_budget") for rule in binding]
    rates = [metric for metric in dict.fromkeys(gated) if metric in REQUIRABLE]
    if rates and not audit.decision_for(audit.subject).rule.is_pinned:
        yield f"Put the limit on {listed(rates)} under `require`, so that the threshold of {name} moves to meet it."
    else:
        yield f"Pin a threshold for {name} that meets the gates, and run the audit again."


def _threshold_is_gated(audit: Audit) -> bool:
    return any(rule.binds and not audit.setting.define(rule.metric).of_scores for rule in audit.context.gates)


def better_threshold(audit: Audit) -> BetterThreshold | None:
    """For a pinned threshold: one that was chosen without the headline rows, if it beats the verdict's choice."""
    evidence = audit.evidence
    model = audit.subject
    pinned = audit.decision_for(model)
    if not audit.decision.has_operating_point or audit.setting.budget_buys_nothing:
        return None
    if not pinned.rule.is_pinned or (pinned.budget_binds and pinned.gain.number > 0):
        return None
    # Another threshold could fail a gate that this one was pinned to pass, and knows no other rule.
    if _threshold_is_gated(audit) or audit.setting.required or audit.setting.review:
        return None
    measured = [other for other in OTHER_THRESHOLDS if audit.get(other[0], model).value is not None]
    if not measured:
        return None
    cost_metric, threshold_metric, source = measured[0]
    threshold = audit.get(threshold_metric, model)
    saved_per_case = evidence.number("average_cost", audit.decision.model) - evidence.number(cost_metric, model)
    saved = saved_per_case * evidence.number("population")
    notable = max(NOTABLE_GAIN * evidence.number("best_gain", model), audit.get("gain", model).noise)
    # To act on nobody or on everybody is a baseline, which the verdict has already weighed.
    if saved <= notable or threshold.value is None:
        return None
    amount = audit.figures.money(rough(saved))
    unit = "" if audit.setting.has_money else " errors"
    aside = ", budget aside" if audit.setting.budget else ""
    return BetterThreshold(
        audit.name(model), threshold.printed, source, f"do better by about {amount}{unit}{aside}", saved
    )


def _larger_budget(audit: Audit) -> Iterator[Option]:
    decision = audit.decision
    extra = audit.get("extra_gain_at_double_budget", decision.model)
    if extra.value is None or uncharged_price(audit.evidence) is not None:
        return
    notable = NEGLIGIBLE_GAIN * abs(decision.gain.number)
    if extra.value <= notable or not extra.is_clearly_above(0):
        return
    text = f"Consider a larger budget: with the same model, twice as much would add {audit.gain_in_words(extra)}"
    text += " after costs" if audit.setting.has_money else ""
    totals = _gains_at_double_budget(audit)
    best = max(totals, key=totals.__getitem__)
    if totals[best] > totals[decision.model] + max(notable, decision.gain.noise):
        total = audit.gain_in_words(decision.gain.with_value(totals[best]))
        text += f"; {audit.name(best)} would then do better still, and gain {total} in all"
    yield Option(f"{text}.", extra.value)


def _gains_at_double_budget(audit: Audit) -> dict[str, float]:
    """By model that could be chosen."""
    ruled_out = set(audit.verdict.failing_gates) - {audit.decision.model}
    return {
        name: audit.decision_for(name).gain.number + audit.evidence.number("extra_gain_at_double_budget", name)
        for name in audit.evidence.having("extra_gain_at_double_budget")
        if name not in ruled_out
    }
