"""The rows that say at which scores a policy changes its action."""

import numpy as np

from reportgen.measure.sample import Measured
from reportgen.stats.intervals import undefined
from reportgen.tasks.binary.policy import Band, Policy
from reportgen.tasks.binary.routing import claims_of, reviewed_rows, tent_of
from reportgen.tasks.binary.sample import BinarySample


def threshold_rows(sample: BinarySample, model: str) -> Measured:
    policy = sample.policies[model]
    note = "from all rows; counts and money are from held-out folds" if policy.refit else ""
    band, threshold = _within_capacity(sample, model, policy)
    yield sample.threshold_row("threshold", model, threshold, note)
    if sample.review is None:
        return
    if band is None:
        reason = "it depends on each row's amounts" if policy.reviews_by_row else "no row is reviewed"
        yield sample.row("threshold_review", undefined(reason), model)
        return
    yield sample.threshold_row("threshold_review", model, band.start, note)
    if sample.review.capacity is not None:
        yield sample.threshold_row("threshold_overflow", model, band.overflow, note)


def _within_capacity(sample: BinarySample, model: str, policy: Policy) -> tuple[Band | None, float]:
    """The band and its end, narrowed to the scores for which there is capacity. Pinned, they decide alike."""
    predictor = sample.predictors[model]
    review = sample.review
    as_chosen = policy.band, policy.threshold
    is_pinned = predictor.options.threshold_review is not None
    if policy.band is None or review is None or review.capacity is None or is_pinned:
        return as_chosen
    parts = [sample.scores[model], *([sample.unlabelled.scores[model]] if sample.unlabelled else [])]
    claims = [claims_of(predictor, each, policy, review) for each in parts]
    is_reviewed = reviewed_rows(claims, [each.cases for each in parts], review.capacity)() > 0
    wanted, priority = (np.concatenate(each) for each in zip(*claims, strict=True))
    last = priority[is_reviewed].min(initial=1)
    turned_away = priority[wanted & (priority < last)]
    tent = tent_of(predictor, policy)
    if not (is_reviewed.any() and len(turned_away) and turned_away.max() >= 0 and np.isfinite(tent.peak)):
        return as_chosen
    start, _, end = tent.above(float(last + turned_away.max()) / 2)
    if predictor.has_probabilities:
        start, end = map(predictor.threshold_at, (start, end))
    overflow = policy.band.overflow
    # A side of no width stays exactly where it is.
    start = overflow if policy.band.start == overflow else start
    return Band(start, overflow), overflow if policy.threshold == overflow else end
