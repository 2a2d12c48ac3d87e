"""One model's ranking of one set, thinned and blurred until it is small and safe enough to publish."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from reportgen.numerals import magnitude, rough
from reportgen.results.explorer import RunningTotals, Term
from reportgen.stats import disclosure
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, Positions, take
from reportgen.stats.hull import concave_corners
from reportgen.stats.ranking import reached
from reportgen.tasks.binary.eval_set import BinarySet

# A ranking with more distinct scores than are kept is thinned to about this many rungs.
MOST_KEPT = 1000
RUNGS = 400


@dataclass(frozen=True)
class Rungs:
    """In every method, `part` is the fraction of each entry that counts."""

    sample: BinarySet
    model: str
    # Those that have a column.
    terms: tuple[Term, ...]

    @cached_property
    def cuts(self) -> Ints:
        """Every cut, or else an even spread with those that the audit itself stops at."""
        scores = self.sample.scores[self.model]
        budget = self.sample.budget
        acted = scores.tally.acted
        last = scores.ranking.last_cut
        if last <= MOST_KEPT:
            return np.arange(last + 1)
        even = reached(acted, np.linspace(0, acted[-1], RUNGS + 1))
        # Both ends of a long tie, so that the line across it is exact.
        tied = even[acted[np.minimum(even + 1, last)] - acted[even] > acted[-1] / RUNGS / 4]
        edge = reached(acted, np.array([budget.limit * acted[-1]]))[0] if budget else 0
        used = np.unique(self.sample.thresholds(self.model))
        stops = [scores.best_cut, edge, edge + 1, *map(scores.ranking.cut, used)]
        return np.unique(np.minimum(np.concatenate([even, tied + 1, stops]), last))

    def _payers(self, term: Term) -> Bools:
        payers: Bools = self.sample.entries(self.model).label == (term.outcome in ("tp", "fn"))
        return payers

    def _summed(self, term: Term, name: str) -> Floats:
        """Gives one of the `sums_of_amounts` of a term, which are 0 for the class that does not pay it."""
        return self.sample.scores[self.model].sums[term.side, term.outcome, name]

    @cached_property
    def _amounts(self) -> list[Floats]:
        """By term, the mean amount in each entry."""
        return [self._summed(term, "sum") / self.sample.scores[self.model].weight for term in self.terms]

    @cached_property
    def _blurred(self) -> list[Floats]:
        """Each amount is replaced by the mean of a stretch of the ranking in which several rows have one."""
        scores = self.sample.scores[self.model]
        weight = self.sample.entries(self.model).weight
        blurred: list[Floats] = []
        for term, amounts in zip(self.terms, self._amounts, strict=True):
            paying = scores.ranking.cumulative(self._summed(term, "rows"))[self.cuts]
            lowest = scores.ranking.thresholds(self.cuts[_stretch_ends(paying)])
            stretch = np.searchsorted(-lowest, -scores.values)
            payers = self._payers(term)
            sizes = np.bincount(stretch, weight * payers)
            means = np.bincount(stretch, weight * amounts) / np.where(sizes > 0, sizes, 1)
            if paying[-1] < disclosure.FEWEST_ROWS:
                means = np.array([rough(mean) for mean in means])
            blurred.append(means[stretch] * payers)
        return blurred

    def _running(self, values: Floats | Bools, cuts: Ints, part: OfRows | None) -> Floats:
        weight = self.sample.entries(self.model).weight

        def of_rows(rows: Positions) -> Floats:
            terms: Floats = take(weight, rows) * values[rows] * (part(rows) if part else 1)
            return terms

        return self.sample.scores[self.model].ranking.cumulative(of_rows)[cuts]

    def _counts(self, cuts: Ints, part: OfRows | None) -> tuple[Floats, Floats]:
        if part is None:
            return self.sample.scores[self.model].tally.at(cuts)
        label = self.sample.entries(self.model).label
        return self._running(label, cuts, part), self._running(~label, cuts, part)

    def totals(self, part: OfRows | None = None, cuts: Ints | None = None) -> RunningTotals:
        cuts = self.cuts if cuts is None else cuts
        tp, fp = self._counts(cuts, part)
        amounts = tuple(_short(self._running(each, cuts, part)) for each in self._blurred)
        lowest = self.sample.scores[self.model].ranking.thresholds(cuts[1:]).tolist()
        return RunningTotals(scores=lowest, tp=_short(tp), fp=_short(fp), amounts=amounts)

    def slack(self, part: OfRows | None = None) -> tuple[float, ...]:
        """The most by which `totals` can be off at any threshold: its blur at a rung, plus a step that was thinned."""
        is_thinned = np.diff(self.cuts) > 1

        def largest_step(running: Floats) -> float:
            return float(np.diff(running)[is_thinned].max(initial=0))

        slack = [largest_step(each) for each in self._counts(self.cuts, part)]
        weight = self.sample.scores[self.model].weight
        for term, amounts, blurred in zip(self.terms, self._amounts, self._blurred, strict=True):
            blur = float(np.abs(self._running(amounts - blurred, self.cuts, part)).max())
            step = largest_step(
                self._running(np.maximum(self._summed(term, "size") / weight, np.abs(blurred)), self.cuts, part)
            )
            slack.append(_rounded_up(blur + step))
        return tuple(slack)

    def for_tuning(self, part: OfRows | None = None) -> RunningTotals:
        """With fixed costs, only a corner of the convex hull can be the cheapest."""
        if self.terms:
            return self.totals(part)
        scores = self.sample.scores[self.model]
        if part is None:
            return self.totals(cuts=scores.tally.corners)
        weight = self.sample.entries(self.model).weight * part(slice(None))
        acted = scores.ranking.cumulative(weight)
        tp = scores.ranking.cumulative(weight * self.sample.entries(self.model).label)
        cuts = np.flatnonzero(np.append(True, np.diff(acted) > 0))
        return self.totals(part, cuts[concave_corners(acted[cuts], tp[cuts])])


def _stretch_ends(paying: Floats | Ints) -> list[int]:
    """The rungs at which stretches end, from the running count of rows that have an amount.

    >>> _stretch_ends(np.array([0, 2, 5, 6, 11, 12, 14]))
    [2, 6]
    """
    ends = []
    before = 0
    for rung, so_far in enumerate(paying.tolist()):
        if min(so_far - before, paying[-1] - so_far) >= disclosure.FEWEST_ROWS:
            ends.append(rung)
            before = so_far
    return [*ends, len(paying) - 1]


def _rounded_up(amount: float) -> float:
    """To two digits, since it may be little more than one row's amount."""
    step = 10.0 ** (magnitude(amount) - 1)
    return rough(ceil(amount / step) * step)


def _short(values: Floats) -> tuple[float, ...]:
    return tuple(int(value) if value.is_integer() else float(f"{value:.13g}") for value in values.tolist())
