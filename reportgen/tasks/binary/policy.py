"""A model's threshold, and what a rule may use to choose one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

from reportgen.models.scores import Predictor
from reportgen.results.definitions import RuleInfo
from reportgen.stats.arrays import Bools
from reportgen.stats.ranking import Ranking
from reportgen.stats.score_map import ScoreMap
from reportgen.summary.counts import ScoreCounts

# The names of further sums in a model's counts: of its probabilities by weight, and of the squared gains by weight.
PROBABILITY = "probability"
GAIN_SQUARES = "gain squares"


class Band(NamedTuple):
    start: float
    # The rows nearest this score are reviewed first. Those for which there is no capacity are acted on from it.
    overflow: float


class Shown(NamedTuple):
    dataset: str
    holds: bool
    # Whether that is only the plain estimate, for want of rows.
    is_plain: bool


@dataclass(frozen=True)
class Policy:
    """Act when score >= threshold. +inf acts on nobody, -inf on everybody."""

    rule: RuleInfo
    threshold: float
    # For a threshold that was fitted to the headline rows: the same rule, fitted to only some of them.
    refit: Callable[[Bools], "Policy"] | None = None
    # The map that the threshold was read from, if it was.
    score_map: ScoreMap | None = None
    # With review: the scores that a person sees, up to `threshold`. See `routing`.
    band: Band | None = None
    # Whether each row's own amounts say if it is reviewed.
    reviews_by_row: bool = False
    # By required metric: what the rows that it was chosen on show.
    shown: Mapping[str, Shown] = field(default_factory=dict)

    @property
    def reviews(self) -> bool:
        return self.band is not None or self.reviews_by_row

    @property
    def unreviewed_threshold(self) -> float:
        """The score from which a row that nobody reviews is acted on."""
        return self.band.overflow if self.band else self.threshold


@dataclass(frozen=True)
class Choice:
    """What a rule has to go on."""

    predictor: Predictor
    # The model's `threshold` or else the audit's: a rule's name, or a number.
    asked: str | float
    # The rows whose average costs give the Bayes threshold.
    costs: ScoreCounts
    # None unless a threshold can be fitted on dev and then judged elsewhere.
    dev: ScoreCounts | None
    # A rule that uses these labels must give `refit`.
    headline: ScoreCounts
    headline_is_dev: bool
    has_money: bool
    # The log-odds, besides the Bayes threshold's, at which a threshold will be read from a map.
    other_levels: tuple[float, ...] = ()
    # The share of the headline rows that a model of decisions acts on, where nothing else says how far to act.
    share_to_match: float | None = None


def printed_threshold(threshold: float, sign: int, rankings: Iterable[Ranking]) -> str:
    """The threshold on the user's scale, in the fewest digits that select the same rows in every set.

    >>> import numpy as np
    >>> printed_threshold(0.4123456, 1, [Ranking.of(np.array([0.4123456, 0.41225, 0.1]))])
    '0.4123'
    >>> printed_threshold(5 / 12, 1, [Ranking.of(np.array([5 / 12, 0.3]))])
    '0.416'
    """
    cuts = [(ranking, ranking.cut(threshold)) for ranking in rankings]
    exact = Decimal(repr(threshold)).normalize()
    length = len(exact.as_tuple().digits)
    # One digit more is worth it when it gives the exact value.
    shorter = (
        Context(places, way).create_decimal(exact)
        for places in range(3, length - 1)
        for way in (ROUND_HALF_EVEN, ROUND_FLOOR)
    )
    same = (each for each in shorter if all(ranking.cut(float(each)) == cut for ranking, cut in cuts))
    chosen = (sign * next(same, exact) + 0).normalize()
    return f"{chosen:f}" if -7 < chosen.adjusted() < 16 else f"{chosen:e}"
