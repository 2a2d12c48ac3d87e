"""What review earns over deciding alone, and what one more review would."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from reportgen.measure.eval_set import Measured, Summed, of_headline
from reportgen.results.records import BudgetInfo, ReviewInfo
from reportgen.stats.arrays import Floats
from reportgen.stats.calibration import recalibrated
from reportgen.stats.intervals import Estimate, undefined
from reportgen.stats.review import saving
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary.decisions import Bootstrap, contest, declare_contests, gains_in
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.plans import Totals
from reportgen.tasks.binary.study import BinaryStudy


def _contests(study: BinaryStudy) -> dict[str, Bootstrap]:
    alone = study.without_review
    return {model: contest(study.headline, model, alone, model) for model in study.rankers} if alone else {}


def declare_totals(study: BinaryStudy, _: BinarySet) -> Callable[[ScoredRows], dict[str, Totals]]:
    return declare_contests(_contests(study))


TOTALS = Summed(declare_totals, of_headline)


def measure(study: BinaryStudy) -> Measured:
    review = study.review
    alone = study.without_review
    if review is None or alone is None:
        return
    sample = study.headline
    for model, of_two in _contests(study).items():
        earned = gains_in(of_two, sample.totals(TOTALS)[model]).lead
        if not all(each.holds for each in alone.policies[model].shown.values()):
            earned = undefined("deciding alone misses the requirement")
        yield sample.row("gain_from_review", earned, model)
        yield sample.row("review_price", sample.price_of_review(model), model)
        if review.capacity is not None:
            yield sample.row("share_worth_reviewing", sample.entries(model).mean(sample.claims(model).wanted), model)
            yield sample.row("gain_per_extra_review", _one_more(sample, model, review, review.capacity), model)


def _one_more(sample: BinarySet, model: str, review: ReviewInfo, capacity: BudgetInfo) -> Estimate:
    """With a daily capacity, a day's gain from one more each day. It is modelled, since so few labels are all luck."""
    cases = sample.entries(model)
    days = 1 if cases.period is None else int(cases.period.max()) + 1
    scale = 1.0 if capacity.per_day else sample.scale
    step = 1.0 if capacity.unit == "actions" else days / (sample.spending.total * scale)
    larger = capacity.model_copy(update={"limit": capacity.limit + step})
    added = (sample.reviewed_within(model, larger)() - sample.reviewed_within(model, capacity)())[: len(cases)]
    if sample.unlabelled is not None:
        # The labelled rows get only their part of the added reviews.
        scale *= sample.spending.total / cases.total

    chance = _chance(sample, model)
    by_row = sample.predictors[model].ranks_by_gain
    false_alarm, miss = (cases.false_alarm_regret, cases.miss_regret) if by_row else cases.regrets
    saved = saving(chance * miss, (1 - chance) * false_alarm, review.cost, review.error_rate, sample.eligible[model])
    return Estimate(float((added * cases.weight) @ saved) * scale / days).marked("estimated", "from the scores")


def _chance(sample: BinarySet, model: str) -> Floats:
    """Each row's probability of being positive, as the policy has it, or else as the set's own labels do."""
    policy = sample.policies[model]
    predictor = sample.predictors[model]
    scores = sample.scores[model]
    if policy.score_map is not None:
        chance: Floats = expit(np.interp(scores.values, *policy.score_map))
        return chance
    probability = sample.probabilities(model)
    if probability is not None and (policy.rule.trusts_probabilities or predictor.ranks_by_gain):
        return predictor.as_deployed(probability)
    return recalibrated(sample.by_probability(model).tally, scores.values if probability is None else probability)
