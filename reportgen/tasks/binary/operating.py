"""A model's whole policy: its threshold, and then what review and the requirement make of that."""

from collections.abc import Callable
from dataclasses import replace

from reportgen.stats.arrays import Bools
from reportgen.tasks.binary import requiring
from reportgen.tasks.binary.policy import Choice, Policy
from reportgen.tasks.binary.reviewing import Reviewing
from reportgen.tasks.binary.rules import DEFAULT, choose_policy, cross_fitted
from reportgen.tasks.binary.trial import Trial

# A set's trial, from the rows that count, or from None for all of them.
Trials = Callable[[Bools | None], Trial]


def operating_policy(choice: Choice, on_dev: Trials | None, on_headline: Trials) -> Policy:
    """Chosen on dev, unless there is none or the headline set shows that its choice misses the requirement."""
    rules = on_headline(None).rules
    if choice.predictor.constant or not (rules.required or rules.review):
        return choose_policy(choice)
    if on_dev is not None:
        policy = _under_rules(*_bases(choice, on_dev(None)), choice, on_dev(None))
        if not (rules.required and policy.rule.is_chosen_here and on_headline(None).refutes(policy)):
            return policy
    return _chosen_on_headline(replace(choice, dev=None), on_headline)


def _bases(choice: Choice, trial: Trial) -> tuple[Policy, Policy]:
    """The policy for deciding alone, and the one that says what the scores mean. They differ if the first is pinned."""
    alone = choose_policy(choice)
    needs_meaning = alone.rule.is_pinned and _chooses_review(choice, trial)
    return alone, choose_policy(replace(choice, asked=DEFAULT)) if needs_meaning else alone


def _chosen_on_headline(choice: Choice, trials: Trials) -> Policy:
    """Cross-fitted, unless the requirement set the threshold: an order statistic has next to no luck in it."""
    alone, reading = _bases(choice, trials(None))
    policy = _under_rules(alone, reading, choice, trials(None))
    is_counted = policy.reviews and reading.score_map is None
    if reading.refit is None or (policy.rule is requiring.RULE and not is_counted):
        return replace(policy, refit=None)
    refit = reading.refit

    def on_fold(rows: Bools) -> Policy:
        refitted = refit(rows)
        return _under_rules(alone if alone.rule.is_pinned else refitted, refitted, choice, trials(rows))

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


def _under_rules(alone: Policy, reading: Policy, choice: Choice, trial: Trial) -> Policy:
    review = trial.rules.review
    is_checked = bool(trial.rules.required) and trial.has_both_classes
    is_given = alone.rule.follows_model or (alone.rule.is_pinned and not _chooses_review(choice, trial))
    moves = is_checked and not is_given
    if review is not None and _reviews(choice, trial):
        priced = Reviewing(alone, reading, choice, trial, review).priced
        policy = requiring.at_least_surcharge(priced, trial) if moves else priced(0.0, 0.0)
    else:
        policy = requiring.at_cheapest_cut(alone, trial, has_money=choice.has_money) if moves else alone
    return replace(policy, shown=trial.shown(policy, as_estimated=is_given)) if is_checked else policy
