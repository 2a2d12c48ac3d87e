"""Choosing where review starts and where acting does, in the way that the model's threshold was chosen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from reportgen.results.records import ReviewInfo
from reportgen.stats.review import Tent, paying_cuts, paying_probabilities, start_of_review
from reportgen.summary.counts import ScoreCounts
from reportgen.tasks.binary.policy import Band, Choice, Policy
from reportgen.tasks.binary.trial import Trial


def review_levels(costs: ScoreCounts, review: ReviewInfo | None) -> tuple[float, ...]:
    """The log-odds at which review starts and ends."""
    if review is None or costs.bayes_threshold is None:
        return ()
    tent = paying_probabilities(*costs.regrets, review.cost, review.error_rate)
    return () if tent is None else tuple(float(logit(each)) for each in (tent.start, tent.end) if 0 < each < 1)


@dataclass(frozen=True)
class Reviewing:
    """`alone` is the model's policy without review, and the rule of `reading` turns a probability into a score."""

    alone: Policy
    reading: Policy
    choice: Choice
    trial: Trial
    review: ReviewInfo

    def priced(self, on_miss: float, on_false_alarm: float) -> Policy:
        """The best policy if each mistake cost this much more."""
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
        return replace(self.alone, threshold=end, band=Band(start, float(np.clip(peak, start, end))))

    def _below_pinned_threshold(self, on_miss: float, on_false_alarm: float) -> Policy:
        predictor = self.choice.predictor
        options = predictor.options
        threshold = self.alone.threshold
        if options.threshold_review is None:
            start, _, _ = self._thresholds(on_miss, on_false_alarm, below=threshold)
        else:
            start = predictor.pinned(options.threshold_review)
        overflow = threshold if options.threshold_overflow is None else predictor.pinned(options.threshold_overflow)
        return replace(self.alone, band=Band(start, overflow)) if start < threshold else self.alone

    def _thresholds(self, on_miss: float, on_false_alarm: float, below: float | None = None) -> Tent:
        """With `below`, acting is fixed to start there, and review has only to beat leaving a row."""
        if self.reading.score_map is None and not self.reading.rule.trusts_probabilities:
            return self._counted(on_miss, on_false_alarm, below)
        false_alarm, miss = np.add(self.choice.costs.regrets, [on_false_alarm, on_miss]).tolist()
        price = self.review.cost
        error_rate = self.review.error_rate
        peak = false_alarm / (false_alarm + miss)
        if below is not None:
            chances = Tent(start_of_review(false_alarm, miss, price, error_rate), peak, 1.0)
        else:
            chances = paying_probabilities(false_alarm, miss, price, error_rate) or Tent(peak, peak, peak)
        return Tent(*map(self._score_at, chances))

    def _score_at(self, chance: float) -> float:
        if not 0 < chance < 1:
            return -np.inf if chance <= 0 else np.inf
        if self.reading.score_map is not None:
            return self.reading.score_map.threshold(float(logit(chance)))
        return self.choice.predictor.threshold_at(float(f"{chance:.15g}"))

    def _counted(self, on_miss: float, on_false_alarm: float, below: float | None) -> Tent:
        ranking = self.trial.scores.ranking
        tp, fp, saved, lost = self.trial.ladder
        totals = (saved + on_miss * tp, lost + on_false_alarm * fp, self.review.cost * (tp + fp))
        acted = None if below is None else ranking.cut(below)
        return Tent(*map(ranking.threshold, paying_cuts(*totals, self.review.error_rate, acted)))
