"""A model's whole policy: its threshold, and then what review and the requirement make of that."""

from collections.abc import Callable
from dataclasses import replace

from reportgen.stats.arrays import Bools
from reportgen.tasks.binary import requiring
from reportgen.tasks.binary.policy import Choice, Policy
from reportgen.tasks.binary.reviewing import Reviewing
from reportgen.tasks.binary.rules import DEFAULT, choose_policy, cross_fitted
from reportgen.tasks.binary.trial import Trial

# Of the rows that count, or of all: the trial on dev if there is one, and else on the headline set.
Trials = Callable[[Bools | None], Trial]


def operating_policy(choice: Choice, trials: Trials) -> Policy:
    alone = choose_policy(choice)
    trial = trials(None)
    rules = trial.rules
    if choice.predictor.constant or not (rules.required or rules.review):
        return alone
    free = alone
    if alone.rule.is_pinned and _chooses_review(choice, trial):
        free = choose_policy(replace(choice, asked=DEFAULT))

    def on_fold(rows: Bools) -> Policy:
        refitted = free.refit(rows) if free.refit else free
        return _under_rules(refitted if free is alone else alone, refitted, choice, trials(rows))

    policy = _under_rules(alone, free, choice, trial)
    if choice.dev is not None:
        return policy
    unbound = _under_rules(alone, free, choice, replace(trial, rules=replace(rules, required={})))
    if free.refit is None and (policy.threshold, policy.band) == (unbound.threshold, unbound.band):
        return policy
    return replace(policy, rule=alone.rule if alone.rule.is_pinned else cross_fitted.RULE, refit=on_fold)


def _chooses_review(choice: Choice, trial: Trial) -> bool:
    """Whether any threshold of review is left to choose."""
    predictor = choice.predictor
    return _reviews(choice, trial) and predictor.options.threshold_review is None and not predictor.ranks_by_gain


def _reviews(choice: Choice, trial: Trial) -> bool:
    """A model that gives decisions has no doubtful cases, and review cannot pay if a mistake is free."""
    predictor = choice.predictor
    can_pay = predictor.kind != "label" and choice.costs.bayes_threshold is not None
    return trial.rules.review is not None and (can_pay or predictor.options.threshold_review is not None)


def _under_rules(alone: Policy, free: Policy, choice: Choice, trial: Trial) -> Policy:
    review = trial.rules.review
    is_checked = bool(trial.rules.required) and trial.has_both_classes
    is_given = alone.rule.follows_model or (alone.rule.is_pinned and not _chooses_review(choice, trial))
    moves = is_checked and not is_given
    if review is not None and _reviews(choice, trial):
        priced = Reviewing(alone, free, choice, trial, review).priced
        policy = requiring.at_least_surcharge(priced, trial) if moves else priced(0.0, 0.0)
    else:
        policy = requiring.at_cheapest_cut(alone, trial, has_money=choice.has_money) if moves else alone
    return replace(policy, shown=trial.shown(policy, as_estimated=is_given)) if is_checked else policy
