"""Which rows go to a reviewer, within the team's capacity, and what then becomes of each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.data.cases import numbered
from reportgen.models.scores import Predictor
from reportgen.results.records import BudgetInfo, ReviewInfo
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.budget import Acted, Queue
from reportgen.stats.ranking import Ranking
from reportgen.stats.review import PLACES, Tent, saving
from reportgen.summary.counts import ScoreCounts
from reportgen.tasks.binary.policy import PROBABILITY, Policy


class Claims(NamedTuple):
    """The rows that are worth reviewing, and what puts them in order: the highest goes first."""

    wanted: Bools
    priority: Floats


def claims_of(predictor: Predictor, scores: ScoreCounts, policy: Policy, review: ReviewInfo) -> Claims:
    values = scores.values
    if policy.reviews_by_row:
        return _by_row(predictor, scores, policy.threshold, review)
    if policy.band is None:
        return Claims(np.zeros(len(values), bool), np.zeros(len(values)))
    wanted = (values >= policy.band.start) & (values < policy.threshold)
    priority = np.zeros(len(values))
    if review.capacity is not None:
        priority[wanted] = _tent(predictor, policy).height(_on_straight_scale(predictor, values[wanted]))
    return Claims(wanted, priority)


def _tent(predictor: Predictor, policy: Policy) -> Tent:
    assert policy.band is not None
    return Tent(*_on_straight_scale(predictor, np.array([*policy.band, policy.threshold])).tolist())


def _on_straight_scale(predictor: Predictor, values: Floats) -> Floats:
    """What review saves is a straight line in the probability. A raw score has to stand in for that."""
    return predictor.probability_at(values) if predictor.has_probabilities else values


def _by_row(predictor: Predictor, scores: ScoreCounts, threshold: float, review: ReviewInfo) -> Claims:
    """A threshold on the expected gain is a charge on each action, which a reviewer's actions bear too."""
    chance = predictor.as_deployed(scores.sums[PROBABILITY] / scores.weight)
    missed = chance * (scores.miss_regret - threshold)
    false_alarm = (1 - chance) * (scores.false_alarm_regret + threshold)
    saved = saving(missed, false_alarm, review.cost, review.error_rate, scores.values >= threshold)
    # A row whose amount is not yet known saves nothing.
    saved = np.nan_to_num(saved).round(PLACES)
    return Claims(saved > 0, np.maximum(saved, 0))


def reviewed_rows(claims: Sequence[Claims], parts: Sequence[ScoreCounts], capacity: BudgetInfo | None) -> Acted:
    """The part of each row that is reviewed, when the rows of several `parts` share one team."""
    wanted = np.concatenate([each.wanted for each in claims])
    if capacity is None or not wanted.any():
        return Acted.of(wanted)
    ranking = Ranking.of(np.concatenate([each.priority for each in claims]))
    weight = np.concatenate([each.weight for each in parts])
    period = _period(parts) if capacity.per_day else None
    return Queue.of(ranking, weight, wanted, period, relative=capacity.unit == "share").acted(capacity.limit)


def _period(parts: Sequence[ScoreCounts]) -> Ints:
    return numbered(np.concatenate([each.day for each in parts if each.day is not None]))


def after_review(unreviewed: Bools, reviewed: Acted, label: Bools, error_rate: float) -> Acted:
    """The part of each row that ends up acted on. A reviewed row counts at the reviewer's rates."""
    part = reviewed.fraction[:, None, None]
    # By the part that is reviewed, by what is done without review, and by class.
    fraction = (1 - part) * np.array([[0.0], [1.0]]) + part * np.array([error_rate, 1 - error_rate])
    code = 4 * reviewed.code.astype(np.int32) + 2 * unreviewed.view(np.uint8) + label.view(np.uint8)
    return Acted(code, fraction.ravel())
