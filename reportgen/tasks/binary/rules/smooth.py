"""The score at which a smooth map of the scores reaches the Bayes threshold, unless the rows speak against the map."""

from functools import partial

import numpy as np
from scipy.special import logit

from reportgen.models.scores import Predictor
from reportgen.results.definitions import RuleInfo
from reportgen.stats.arrays import Bools, Floats, dot
from reportgen.stats.ranking import best_cut
from reportgen.stats.score_map import FittedMap, Scale
from reportgen.stats.tally import Tally
from reportgen.summary.counts import ScoreCounts
from reportgen.tasks.binary.policy import GAIN_SQUARES, Choice, Policy
from reportgen.tasks.binary.rules import cross_fitted, tuned

RULE = RuleInfo("smooth", "fitted on dev", is_chosen_here=True, is_retuned=True)
LEVEL = 0.01
# The cheapest threshold was chosen for earning more, so it must do so by this many standard errors.
CLEARLY_MORE = 2.5
# A model's own probabilities are kept unless that loses this share of its gain over the best constant.
NOTABLE_LOSS = 0.1


def choose(choice: Choice) -> Policy:
    if choice.dev is not None:
        return _fitted(choice, choice.dev, None)
    return cross_fitted.across_folds(choice, partial(_fitted, choice, choice.headline))


def _fitted(choice: Choice, scores: ScoreCounts, rows: Bools | None) -> Policy:
    if rows is None:
        tally = scores.tally
        cheapest = scores.best_cut
    else:
        tally = Tally.of(scores.ranking, scores.label, scores.weight * rows, scores.sizes)
        cheapest = best_cut(scores.ranking.cumulative(scores.gain * tally.weight))
    as_tuned = Policy(tuned.RULE, scores.ranking.threshold(cheapest))
    if min(tally.totals) == 0:
        return as_tuned
    fitted = FittedMap.of(tally, _scales(choice.predictor, scores))
    log_odds = _bayes_log_odds(choice)
    score_map = fitted.thinned
    threshold = score_map.threshold(log_odds)
    bends = any(fitted.p_of_bending(each) < LEVEL for each in (log_odds, *choice.other_levels))
    if bends or earns_clearly_more(scores, as_tuned.threshold, threshold, rows):
        return as_tuned
    return Policy(RULE, threshold, score_map=score_map)


def _bayes_log_odds(choice: Choice) -> float:
    false_alarm, miss = choice.costs.regrets
    return float(np.log(false_alarm / miss))


def earns_clearly_more(scores: ScoreCounts, threshold: float, other: float, rows: Bools | None = None) -> bool:
    """A paired test, on the rows that lie between the two thresholds."""
    ranking = scores.ranking
    start, stop = sorted(int(ranking.bounds[ranking.cut(each)]) for each in (threshold, other))
    is_between = np.zeros(len(scores), bool)
    is_between[ranking.rows(slice(start, stop))] = True
    if rows is not None:
        is_between &= rows
    if not is_between.any():
        return False
    gains = scores.gain * scores.weight * is_between
    extra = gains.sum() if threshold < other else -gains.sum()
    by_unit = scores.by_unit(gains)
    variance = dot(by_unit, by_unit)
    if GAIN_SQUARES in scores.sums:
        # The rows of a bin differ in their amounts too.
        variance += (scores.sums[GAIN_SQUARES] - np.square(scores.gain) * scores.sizes.squares).sum(where=is_between)
    observed = np.sqrt(max(variance, 0))
    # If acting on a row breaks even, its gain has the variance miss * false alarm. A run of one class hides that.
    false_alarm, miss = scores.regrets
    at_break_even = np.sqrt(max(false_alarm * miss, 0) * scores.sizes.squares.sum(where=is_between))
    return bool(extra > CLEARLY_MORE * max(observed, at_break_even))


def probabilities_are_off(choice: Choice, bayes: float) -> bool:
    """Whether the headline rows show that trusting the model's probabilities loses a part of its gain."""
    scores = choice.headline
    predictor = choice.predictor
    if not scores.smaller_class:
        return False
    fitted = FittedMap.of(scores.tally, _scales(predictor, scores))
    if fitted.p_against(lambda values: _own_log_odds(predictor, values) + predictor.prior_shift) >= LEVEL:
        return False
    thresholds = (fitted.thinned.threshold(_bayes_log_odds(choice)), bayes)
    mapped, trusted = scores.gain_at(np.array([scores.ranking.cut(each) for each in thresholds]))
    without_model = scores.gain_at(np.array([0, scores.ranking.last_cut])).max()
    return bool(mapped - trusted > NOTABLE_LOSS * abs(mapped - without_model))


def _scales(predictor: Predictor, scores: ScoreCounts) -> list[Scale]:
    """The scales on which the log-odds might be a straight line."""
    if predictor.has_probabilities:
        return [partial(_own_log_odds, predictor)]
    ranking = scores.ranking
    has_one_sign = ranking.threshold(ranking.last_cut) > 0 or ranking.threshold(1) < 0
    return [np.asarray, _signed_log] if has_one_sign else [np.asarray]


def _signed_log(values: Floats) -> Floats:
    logs: Floats = np.sign(values) * np.log(np.abs(values))
    return logs


def _own_log_odds(predictor: Predictor, values: Floats) -> Floats:
    if predictor.kind == "logit":
        return values
    probability = values if predictor.sign == 1 else 1 + values
    # Certainty has no log-odds, so it is put half-way from the nearest other probability.
    unsure = probability[(probability > 0) & (probability < 1)]
    lowest = unsure.min(initial=0.02) / 2
    highest = min((1 + unsure.max(initial=0.98)) / 2, 1 - 1e-15)
    log_odds: Floats = logit(probability.clip(max(lowest, 1e-300), highest))
    return log_odds
