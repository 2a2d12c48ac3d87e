"""Warnings about a binary task's scores, costs and thresholds."""

from collections.abc import Iterator

from reportgen.numerals import plain
from reportgen.phrases import Sentences
from reportgen.results.prices import regrets, uncharged_price
from reportgen.results.records import Metric, ModelInfo
from reportgen.tasks.binary.steps import NOTABLE_GAIN
from reportgen.verdict.audit import Audit
from reportgen.verdict.requirement import demands
from reportgen.verdict.suspicions import Suspicion, choice_hangs_on, earns_its_place, given_models, leak
from reportgen.verdict.wording import Warnings

CHANCE_AUC = 0.5
# So far below chance that it is worth a word even when few rows leave the interval wide.
SUSPECT_AUC = 0.35
# A model that has merely stopped working stays above this.
FAR_WORSE_AUC = 0.42
NEARLY_PERFECT_AUC = 0.998


def suspicions(audit: Audit) -> Iterator[Suspicion]:
    yield from leak(audit, "roc_auc", NEARLY_PERFECT_AUC)
    for model in given_models(audit):
        auc = audit.get("roc_auc", model)
        if auc.value is not None and (auc.value < SUSPECT_AUC or auc.is_clearly_below(CHANCE_AUC)):
            yield _reversed_scores(audit, audit.evidence.model(model), auc)


def _reversed_scores(audit: Audit, model: ModelInfo, auc: Metric) -> Suspicion:
    negative, positive = audit.setting.classes
    name = audit.name(model.name)
    if audit.context.origins[model.name] == "saved":
        other_fix = f'If the model has "{positive}" as its first class, set its `classes: [{positive}, {negative}]`.'
    else:
        other_fix = f'If "{negative}" is the class to act on, set `positive: {negative}` instead.'
    fix = f'If a low score means "{positive}", set `direction: lower` for {name}. {other_fix}'
    if model.acts_below:
        fix = f'If a high score means "{positive}", set `direction: higher` for {name}.'
    is_far_worse = auc.is_clearly_below(CHANCE_AUC) and auc.number < FAR_WORSE_AUC
    is_far_worse = is_far_worse and not earns_its_place(audit, model.name)
    would_rank_best = 1 - auc.number > (audit.get("roc_auc", audit.verdict.about).value or 0)
    return Suspicion(
        code="reversed_scores",
        headline=f"Check the direction of the scores of {name}: they seem to be the wrong way round.",
        evidence=(
            f"AUC is below {plain(CHANCE_AUC)} for {name} ({model.source}): it is {audit.figures.value(auc)}, "
            f"and would be {audit.figures.value(auc.with_value(1 - auc.number))} with the scores turned round."
        ),
        fix=fix,
        leads=is_far_worse and (would_rank_best or choice_hangs_on(audit, model.name)),
    )


def _odd_costs(audit: Audit) -> Sentences:
    regret = regrets(audit.evidence)
    if regret.false_alarm == 0 and regret.miss == 0:
        yield "With these costs decisions do not matter: acting and not acting pay the same."
        return
    if regret.false_alarm <= 0:
        yield _mistake_pays("false alarm", "true negative", regret.false_alarm)
    if regret.miss <= 0:
        yield _mistake_pays("miss", "true positive", regret.miss)


def _mistake_pays(mistake: str, right_decision: str, regret: float) -> str:
    comparison = "more than" if regret < 0 else "as much as"
    return (
        f"A {mistake} pays {comparison} a {right_decision}, so one action always wins. "
        "Check costs and benefits: money lost is a positive cost."
    )


def _empty_budget(audit: Audit) -> Sentences:
    budget = audit.setting.budget
    if budget is None or not audit.setting.budget_buys_nothing:
        return
    if budget.total is None or budget.per_action is None:
        yield "The budget is 0, so it buys no action."
    else:
        total = audit.figures.money(budget.total)
        price = audit.figures.money(budget.per_action)
        yield f"The budget's total of {total} buys no action at {price} each. Check total and per_action."


def _uncharged_price(audit: Audit) -> Sentences:
    price = uncharged_price(audit.evidence)
    if price is not None:
        yield (
            f"The budget's {audit.figures.money(price)} an action only sets the limit, and the costs leave it out, "
            "so the gains are before that spend. Add it to the costs of tp and fp."
        )


def _miscalibrated(audit: Audit) -> Sentences:
    has_one_threshold = audit.decision.has_operating_point and not (audit.setting.required or audit.setting.review)
    for model in audit.setting.models if has_one_threshold else ():
        name = model.name
        lost = audit.get("miscalibration_cost", name)
        if model.role == "baseline" or lost.value is None or not audit.decision_for(name).rule.trusts_probabilities:
            continue
        slope = audit.get("calibration_slope", name)
        slope_is_off = slope.is_clearly_above(1) or slope.is_clearly_below(1)
        is_off = slope_is_off or audit.get("calibration_bias", name).excludes_zero
        notable = max(2 * NOTABLE_GAIN * audit.evidence.number("best_gain", name), audit.get("gain", name).noise)
        if is_off and lost.value > notable:
            yield (
                f"{audit.label(name)} is judged at the Bayes threshold, but its probabilities are off, which "
                f"costs it up to {audit.loss_in_words(lost)}. Set its threshold to tuned before you rule it out."
            )


def _retuned_champion(audit: Audit) -> Sentences:
    for model in audit.setting.models:
        decision = audit.decision_for(model.name)
        if model.name == audit.setting.champion and decision.has_operating_point and decision.rule.is_chosen_here:
            yield (
                f"{audit.label(model.name)} is measured at a threshold chosen here, which may not be the one in use. "
                "To measure it as it runs, pin its threshold."
            )


def _few_for_requirement(audit: Audit) -> Sentences:
    for demand in demands(audit.evidence, audit.verdict.about):
        if "plain_estimate" in demand.shown.facts:
            rows = "positives" if demand.metric in ("recall", "precision") else "negatives"
            yield (
                f"There are too few {rows} in {demand.chosen_on} to be 95% sure of the required "
                f"{audit.in_words(demand.metric)}. The threshold goes by the plain estimate, which new rows miss about "
                "half the time."
            )


def _chosen_again(audit: Audit) -> Sentences:
    headline = audit.setting.headline
    decision = audit.decision
    on_dev = audit.evidence.get("threshold_tuned", decision.model).basis != "missing"
    if on_dev and any(
        each.shown.facts.get("chosen_on") == headline for each in demands(audit.evidence, decision.model)
    ):
        yield (
            f"The threshold of {audit.name(decision.model)} that dev gave misses the requirement on {headline}, so it "
            f"was chosen again on {headline}. If the rows keep changing, it may not hold either."
        )


WARNINGS: Warnings = {
    "requirement_moved": _chosen_again,
    "few_for_requirement": _few_for_requirement,
    "odd_costs": _odd_costs,
    "empty_budget": _empty_budget,
    "uncharged_price": _uncharged_price,
    "miscalibrated": _miscalibrated,
    "retuned_champion": _retuned_champion,
}
