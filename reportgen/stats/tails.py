"""Intervals for a sum in which a few large terms count for much.

A sample from a heavy tail usually lacks the largest terms, so both its sum and its variance come out too small, and
resampling cannot invent them. Each end of the interval is therefore moved out by an allowance for terms not yet seen.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Floats, dot
from reportgen.stats.intervals import Estimate, normal_difference

# The allowance is ALLOWANCE * index² * (the largest term - the `USUAL_RANK`th), with Hill's index held under 1.
ALLOWANCE = 6.0
USUAL_RANK = 10
# From an index of 1/2, the terms have no variance.
UNBOUNDED_INDEX = 0.5
# However heavy the tail, it does no harm once its largest term has less than this share of the variance.
HARMLESS_SHARE = 0.03
FEWEST_TERMS = 40


class Tails(NamedTuple):
    """How much further an interval reaches down and up, and whether even that cannot be relied on."""

    down: float = 0.0
    up: float = 0.0
    is_unbounded: bool = False

    @classmethod
    def of(cls, terms: Floats) -> "Tails":
        """From what each independent unit adds to the sum."""
        return Terms.of(terms, len(terms)).tails

    def times(self, factor: float) -> "Tails":
        down, up = (self.down, self.up) if factor >= 0 else (self.up, self.down)
        return Tails(down * abs(factor), up * abs(factor), self.is_unbounded)

    def widen(self, estimate: Estimate) -> Estimate:
        if estimate.low is None or estimate.high is None:
            return estimate
        low = estimate.low - self.down
        high = estimate.high + self.up
        wider = replace(estimate, low=low, high=high)
        return wider.marked("unbounded") if self.is_unbounded else wider


class Largest(NamedTuple):
    """Of so many positive `terms`, the `most` largest in falling order."""

    terms: int
    values: Floats
    most: int

    @classmethod
    def of(cls, values: Floats, most: int) -> "Largest":
        kept = values if len(values) <= most else np.partition(values, len(values) - most)[-most:]
        return cls(len(values), -np.sort(-kept), most)

    def merge(self, other: "Largest") -> "Largest":
        return Largest.of(np.append(self.values, other.values), self.most)._replace(terms=self.terms + other.terms)


class Terms(NamedTuple):
    """What `Tails` needs of a sum's terms."""

    variance: float
    below: Largest
    above: Largest

    @classmethod
    def of(cls, terms: Floats, rows: int) -> "Terms":
        """For some or all of a sum of so many `rows`."""
        most = max(USUAL_RANK, int(2 * np.sqrt(rows)))
        return cls(dot(terms, terms), Largest.of(-terms[terms < 0], most), Largest.of(terms[terms > 0], most))

    @property
    def tails(self) -> Tails:
        down, heavy_below = _tail(self.below, self.variance)
        up, heavy_above = _tail(self.above, self.variance)
        return Tails(down, up, heavy_below or heavy_above)


def _tail(side: Largest, variance: float) -> tuple[float, bool]:
    """The allowance for one side, and whether that side has no bound."""
    if side.terms < 2:
        return 0.0, False
    in_the_tail = min(int(2 * np.sqrt(side.terms)), side.terms // 6)
    largest = side.values[: max(USUAL_RANK, in_the_tail)]
    index = hill_index(largest)
    allowance = ALLOWANCE * min(index, 1) ** 2 * float(largest[0] - largest[:USUAL_RANK][-1])
    if side.terms < FEWEST_TERMS or largest[0] ** 2 < HARMLESS_SHARE * variance:
        return allowance, False
    return allowance, index > UNBOUNDED_INDEX + 1 / len(largest) ** 0.5


def hill_index(largest: Floats) -> float:
    """Hill's (1975) estimate of how heavy a tail is, from its largest terms in falling order: mean log(term / last).

    >>> round(hill_index(np.exp([3.0, 1.0, 0.0])), 6)
    2.0
    """
    return float(np.log(largest[:-1] / largest[-1]).mean())


def studentised(difference: Estimate) -> Estimate:
    """A bootstrap difference that must pass the z test too.

    Where one large term decides the sign, no draw crosses zero, though the standard error is as large as the term.
    """
    if difference.value is None or difference.low is None or difference.high is None or not difference.se:
        return difference
    by_z = normal_difference(difference.value, difference.se)
    if by_z.low is None or by_z.high is None or by_z.p is None or difference.p is None:
        return difference
    low = min(difference.low, by_z.low)
    high = max(difference.high, by_z.high)
    return replace(difference, low=low, high=high, p=max(difference.p, by_z.p))
