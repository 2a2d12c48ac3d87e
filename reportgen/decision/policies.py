"""A model's whole policy: its threshold, and then what review and the requirement make of that."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from reportgen.decision import requirements, thresholds
from reportgen.decision.requirements import PolicyTrial
from reportgen.decision.review import ReviewBenefit, paying_cuts, paying_probabilities, start_of_review
from reportgen.decision.thresholds import DEFAULT, Choice, Policy, ReviewBand, choose_policy
from reportgen.results.records import ReviewInfo
from reportgen.stats import money
from reportgen.stats.arrays import Bools
from reportgen.summary.counts import ScoreCounts


def review_levels(costs: ScoreCounts, review: ReviewInfo | None) -> tuple[float, ...]:
    """Gives the log-odds at which review starts and ends."""
    if review is None or costs.bayes_threshold is None:
        return ()
    tent = paying_probabilities(*costs.regrets, review.cost, review.error_rate)
    return () if tent is None else tuple(float(logit(each)) for each in (tent.start, tent.end) if 0 < each < 1)


@dataclass(frozen=True)
class Reviewing:
    """Chooses where review starts and where acting does, in the way that the model's threshold was chosen.

    `alone` is the model's policy without review, and the rule of `reading` turns a probability into a score.
    """

    alone: Policy
    reading: Policy
    choice: Choice
    trial: PolicyTrial
    review: ReviewInfo

    def priced(self, on_miss: float, on_false_alarm: float) -> Policy:
        """Gives the best policy if each mistake cost this much more."""
        predictor = self.choice.predictor
        is_pinned = self.alone.rule.is_pinned
        if predictor.ranks_by_gain:
            threshold = self.alone.threshold + (0.0 if is_pinned else on_false_alarm - on_miss)
            return replace(self.alone, threshold=threshold, reviews_by_row=bool(np.isfinite(threshold)))
        if is_pinned:
            return self._below_pinned_threshold(on_miss, on_false_alarm)
        start, peak, end = self._thresholds(on_miss, on_false_alarm)
        if start >= end:
            return replace(self.alone, threshold=peak) if on_miss or on_false_alarm else self.alone
        return replace(self.alone, threshold=end, band=ReviewBand(start, float(np.clip(peak, start, end))))

    def _below_pinned_threshold(self, on_miss: float, on_false_alarm: float) -> Policy:
        predictor = self.choice.predictor
        options = predictor.options
        threshold = self.alone.threshold
        if options.threshold_review is None:
            start, _, _ = self._thresholds(on_miss, on_false_alarm, below=threshold)
        else:
            start = predictor.pinned(options.threshold_review)
        overflow = threshold if options.threshold_overflow is None else predictor.pinned(options.threshold_overflow)
        return replace(self.alone, band=ReviewBand(start, overflow)) if start < threshold else self.alone

    def _thresholds(self, on_miss: float, on_false_alarm: float, below: float | None = None) -> ReviewBenefit:
        """Gives the scores at which review starts, saves most and ends. `below` fixes where acting starts."""
        if self.reading.score_map is None and not self.reading.rule.trusts_probabilities:
            return self._counted(on_miss, on_false_alarm, below)
        false_alarm, miss = np.add(self.choice.costs.regrets, [on_false_alarm, on_miss]).tolist()
        price = self.review.cost
        error_rate = self.review.error_rate
        peak = money.bayes_threshold(false_alarm, miss)
        if below is not None:
            chances = ReviewBenefit(start_of_review(false_alarm, miss, price, error_rate), peak, 1.0)
        else:
            chances = paying_probabilities(false_alarm, miss, price, error_rate) or ReviewBenefit(peak, peak, peak)
        return ReviewBenefit(*map(self._score_at, chances))

    def _score_at(self, chance: float) -> float:
        if not 0 < chance < 1:
            return -np.inf if chance <= 0 else np.inf
        if self.reading.score_map is not None:
            return self.reading.score_map.threshold(float(logit(chance)))
        return self.choice.predictor.threshold_at(float(f"{chance:.15g}"))

    def _counted(self, on_miss: float, on_false_alarm: float, below: float | None) -> ReviewBenefit:
        ranking = self.trial.scores.ranking
        tp, fp, saved, lost = self.trial.ladder
        totals = (saved + on_miss * tp, lost + on_false_alarm * fp, self.review.cost * (tp + fp))
        acted = None if below is None else ranking.cut(below)
        return ReviewBenefit(*map(ranking.threshold, paying_cuts(*totals, self.review.error_rate, acted)))


# Gives a set's trial from a mask of the rows that count, or from None for all of them.
PolicyTrials = Callable[[Bools | None], PolicyTrial]


def operating_policy(choice: Choice, on_dev: PolicyTrials | None, on_headline: PolicyTrials) -> Policy:
    """Chooses a policy on dev, or on the headline set if there is no dev or its choice misses the requirement."""
    rules = on_headline(None).rules
    if choice.predictor.constant or not (rules.required or rules.review):
        return choose_policy(choice)
    if on_dev is not None:
        policy = _under_rules(*_bases(choice, on_dev(None)), choice, on_dev(None))
        if not (rules.required and policy.rule.is_chosen_here and on_headline(None).refutes(policy)):
            return policy
    return _chosen_on_headline(replace(choice, dev=None), on_headline)


def _bases(choice: Choice, trial: PolicyTrial) -> tuple[Policy, Policy]:
    """Gives the policy without review, and the one that interprets the scores. They differ if the first is pinned."""
    alone = choose_policy(choice)
    needs_meaning = alone.rule.is_pinned and _chooses_review(choice, trial)
    return alone, choose_policy(replace(choice, asked=DEFAULT)) if needs_meaning else alone


def _chosen_on_headline(choice: Choice, trials: PolicyTrials) -> Policy:
    """Cross-fits a policy, unless the requirement set its threshold: an order statistic hardly overfits."""
    alone, reading = _bases(choice, trials(None))
    policy = _under_rules(alone, reading, choice, trials(None))
    is_counted = policy.reviews and reading.score_map is None
    if reading.refit is None or (policy.rule is requirements.REQUIRED and not is_counted):
        return replace(policy, refit=None)
    refit = reading.refit

    def on_fold(rows: Bools) -> Policy:
        refitted = refit(rows)
        return _under_rules(alone if alone.rule.is_pinned else refitted, refitted, choice, trials(rows))

    return replace(policy, rule=alone.rule if alone.rule.is_pinned else thresholds.CROSS_FITTED, refit=on_fold)


def _chooses_review(choice: Choice, trial: PolicyTrial) -> bool:
    """Says whether any threshold of review is left to choose."""
    predictor = choice.predictor
    return _reviews(choice, trial) and predictor.options.threshold_review is None and not predictor.ranks_by_gain


def _reviews(choice: Choice, trial: PolicyTrial) -> bool:
    """Says whether review applies. A model of decisions has no doubtful cases, and a free mistake needs no review."""
    predictor = choice.predictor
    can_pay = predictor.kind != "label" and choice.costs.bayes_threshold is not None
    return trial.rules.review is not None and (can_pay or predictor.options.threshold_review is not None)


def _under_rules(alone: Policy, reading: Policy, choice: Choice, trial: PolicyTrial) -> Policy:
    review = trial.rules.review
    is_checked = bool(trial.rules.required) and trial.has_both_classes
    is_given = alone.rule.follows_model or (alone.rule.is_pinned and not _chooses_review(choice, trial))
    moves = is_checked and not is_given
    if review is not None and _reviews(choice, trial):
        priced = Reviewing(alone, reading, choice, trial, review).priced
        policy = requirements.at_least_surcharge(priced, trial) if moves else priced(0.0, 0.0)
    else:
        policy = requirements.at_cheapest_cut(alone, trial, has_money=choice.has_money) if moves else alone
    return replace(policy, shown=trial.shown(policy, as_estimated=is_given)) if is_checked else policy
