"""Which rows a person should review (Chow 1970).

With the regrets D0 of a false alarm and D1 of a miss, a price c and a reviewer who errs at the rate e, a row that is
positive with the probability p costs

    p D1 if it is left,    (1 - p) D0 if it is acted on,    c + e (p D1 + (1 - p) D0) if it is reviewed.

So what review saves is a tent: it rises in a straight line from where review starts, peaks where deciding alone turns
from leaving to acting, and falls to nothing where acting starts.
"""

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.ranking import best_cut

# Savings that are equal on paper differ in their last bits.
PLACES = 10
# A side of the tent that never ends is taken to be this many times as wide as the other.
ENDLESS = 10


class Tent(NamedTuple):
    """Where review starts, where it saves most, and where acting starts."""

    start: float
    peak: float
    end: float

    @property
    def _widths(self) -> tuple[float, float]:
        left = self.peak - self.start
        right = self.end - self.peak
        endless = ENDLESS * max([each for each in (left, right) if 0 < each < np.inf], default=1.0)
        return (left if np.isfinite(left) else endless), (right if np.isfinite(right) else endless)

    def height(self, values: Floats) -> Floats:
        """From 0 at the ends to 1 at the peak.

        >>> Tent(0.0, 0.2, 1.0).height(np.array([0.1, 0.2, 0.8])).tolist()
        [0.5, 1.0, 0.25]
        """
        if np.isinf(self.peak):
            return values if self.peak > 0 else -values
        left, right = self._widths
        distance = values - self.peak
        heights: Floats = np.where(distance < 0, 1 + distance / (left or 1), 1 - distance / (right or 1))
        return heights.round(PLACES)


def saving(missed: Floats, false_alarm: Floats, price: float, error_rate: float, acts: Bools) -> Floats:
    """Over leaving the row, or where it `acts` over acting on it. `missed` is p D1, and `false_alarm` (1 - p) D0."""
    alone = np.where(acts, false_alarm, missed)
    return alone - price - error_rate * (missed + false_alarm)


def paying_probabilities(false_alarm: float, miss: float, price: float, error_rate: float) -> Tent | None:
    """None if review never pays.

    >>> [round(each, 4) for each in paying_probabilities(10, 100, 2, 0)]
    [0.02, 0.0909, 0.8]
    """
    peak = false_alarm / (false_alarm + miss)
    if peak * miss * (1 - 2 * error_rate) <= price:
        return None
    end = ((1 - error_rate) * false_alarm - price) / ((1 - error_rate) * false_alarm + error_rate * miss)
    return Tent(start_of_review(false_alarm, miss, price, error_rate), peak, end)


def start_of_review(false_alarm: float, miss: float, price: float, error_rate: float) -> float:
    """The probability from which reviewing a row costs less than leaving it."""
    return (price + error_rate * false_alarm) / ((1 - error_rate) * miss + error_rate * false_alarm)


def paying_cuts(
    saved: Floats, lost: Floats, price: Floats, error_rate: float, acted: int | None = None
) -> tuple[int, int, int]:
    """By counting: the cuts at which review, deciding alone and acting stop. The last may be given, as `acted`.

    The arguments are running totals down a ranking: of the misses' regrets, the false alarms' and the price of review.
    Acting down to a and reviewing down to r gains by_acting[a] + by_reviewing[r], so each is found by itself.
    """
    by_reviewing = (1 - error_rate) * saved - error_rate * lost - price
    if acted is not None:
        return acted + best_cut(by_reviewing[acted:]), acted, acted
    by_acting = saved - lost - by_reviewing
    reviewed = best_cut(np.maximum.accumulate(by_acting) + by_reviewing)
    # Among equals, the one that reviews least.
    acted = reviewed - best_cut(by_acting[: reviewed + 1][::-1])
    alone = acted + best_cut((saved - lost)[acted : reviewed + 1])
    return reviewed, alone, acted
