"""The rows that say at which scores a policy changes its action."""

from reportgen.measure.eval_set import Measured
from reportgen.stats.intervals import undefined
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.policy import Band

WITHIN_CAPACITY = ("threshold_review_within_capacity", "threshold_within_capacity")


def threshold_rows(sample: BinarySet, model: str) -> Measured:
    policy = sample.policies[model]
    note = "from all rows; counts and money are from held-out folds" if policy.refit else ""
    yield sample.threshold_row("threshold", model, policy.threshold, note)
    if sample.review is None:
        return
    if policy.band is None:
        reason = "it depends on each row's amounts" if policy.reviews_by_row else "no row is reviewed"
        yield sample.row("threshold_review", undefined(reason), model)
        return
    yield sample.threshold_row("threshold_review", model, policy.band.start, note)
    if sample.review.capacity is not None:
        yield sample.threshold_row("threshold_overflow", model, policy.band.overflow, note)
        yield from _within_capacity(sample, model, policy.band)


def _within_capacity(sample: BinarySet, model: str, band: Band) -> Measured:
    """The lowest score that gets a review, and the lowest that is acted on without one."""
    assert sample.review is not None
    assert sample.review.capacity is not None
    part = sample.reviewed(model)
    assert part is not None
    reviewed = part()
    values = sample.scores[model].values
    turned_away = sample.claims(model).wanted & (reviewed < 1)
    if not turned_away.any():
        cuts = [band.start, sample.policies[model].threshold]
    elif not reviewed.any():
        cuts = [band.overflow, band.overflow]
    elif sample.review.capacity.per_day or sample.cross_fits(model):
        varying = undefined(f"it differs from {'day to day' if sample.review.capacity.per_day else 'fold to fold'}")
        yield from (sample.row(metric, varying, model) for metric in WITHIN_CAPACITY)
        return
    else:
        overflowing = values[turned_away & sample.eligible[model]]
        cuts = [values[reviewed > 0].min(), overflowing.min(initial=sample.policies[model].threshold)]
    splits_tie = sample.entries(model).splits_a_tie(part)
    for metric, cut in zip(WITHIN_CAPACITY, cuts, strict=True):
        yield sample.threshold_row(metric, model, float(cut), splits_tie=splits_tie)
