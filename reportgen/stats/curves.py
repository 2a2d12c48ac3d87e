"""The confusion matrix at every cut of a ranking, and the curves, hulls and areas that are read from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import (
    BLOCK,
    Bools,
    EntrySizes,
    Floats,
    Ints,
    Positions,
    Totals,
    blocks,
    is_ones,
    repeated,
    take,
)
from reportgen.stats.intervals import Linearised, sample_correction
from reportgen.stats.ranking import Ranking, reached

# Convex hulls of operating points, and the cost curves that are their duals.


# Up to this many points are sorted even if they come in order. Sorting keeps the first of equal points, which
# matters only among the few of several models.
SORTED_ANYWAY = 10_000


def upper_hull(x: Floats, y: Floats) -> Ints:
    """Gives the indices, by rising x, of the points that maximise k*y - x for some k > 0. Equal points give the first.

    >>> upper_hull(np.array([0, 0, 0.5, 0.5, 1]), np.array([0, 0.5, 0.6, 1, 1])).tolist()
    [1, 3]
    """
    is_rising = bool((x[1:] >= x[:-1]).all() and (y[1:] >= y[:-1]).all())
    if is_rising and len(x) > SORTED_ANYWAY:
        is_highest_at_its_x = np.append(x[1:] > x[:-1], True)
        order = np.flatnonzero(is_highest_at_its_x)
    else:
        order = np.lexsort((-y, x))
    best_so_far = np.maximum.accumulate(y[order])
    is_new_best = np.concatenate([[True], np.diff(best_so_far) > 0])
    frontier: Ints = order[is_new_best]
    return frontier.take(concave_corners(x[frontier], y[frontier]))


class _Point(NamedTuple):
    place: int
    x: float
    y: float


def concave_corners(x: Floats, y: Floats) -> Ints:
    """Finds the points on the least concave line above them all, by Andrew's (1979) monotone chain. `x` must rise."""
    candidates = _possible_corners(x, y)
    corners: list[_Point] = []
    for point in map(_Point, candidates.tolist(), x[candidates].tolist(), y[candidates].tolist()):
        while len(corners) >= 2 and not _bends_down(corners[-2], corners[-1], point):
            corners.pop()
        corners.append(point)
    return np.array([corner.place for corner in corners])


def _bends_down(first: _Point, middle: _Point, last: _Point) -> bool:
    """Says whether the slope falls at the middle point. Cross-multiplied, since a segment may be vertical."""
    return (middle.y - first.y) * (last.x - middle.x) > (last.y - middle.y) * (middle.x - first.x)


def _possible_corners(x: Floats, y: Floats) -> Ints:
    """Spare the chain most of its work, by dropping the points on or under the line between their neighbours."""
    kept: Ints = np.arange(len(x))
    # A pass usually halves the points. Once one drops under a tenth, the chain is faster.
    while len(kept) > 2:
        before = len(kept)
        run = np.diff(x[kept])
        rise = np.diff(y[kept])
        bends_down = rise[:-1] * run[1:] > rise[1:] * run[:-1]
        kept = kept[np.concatenate([[True], bends_down, [True]])]
        if len(kept) > 0.9 * before:
            break
    return kept


def cost_curve(fpr: Floats, tpr: Floats) -> tuple[Floats, Floats]:
    """Gives the vertices of Drummond and Holte's (2006) lower envelope, from the points of an upper hull.

    At probability cost x, a point costs (1 - tpr) x + fpr (1 - x). Hull point i is the cheapest between
    vertices i and i + 1.
    """
    run = np.diff(fpr)
    rise = np.diff(tpr)
    x = np.concatenate([[0.0], run / (run + rise), [1.0]])
    # The last hull point also gives the cost at x = 1.
    fpr = np.append(fpr, fpr[-1])
    tpr = np.append(tpr, tpr[-1])
    return x, (1 - tpr) * x + fpr * (1 - x)


# The confusion matrix at every cut of a ranking, and the metrics that are areas under it.


# A chart of a long curve is thinned from this many cuts, and as many again where the curve climbs.
OUTLINE = 2000
# From the true and false positives at a block's cuts: the influence of a positive, and of a negative, in each run.
Effects = Callable[[Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Tally:
    """The confusion matrix at every cut. `tp` and `acted` are the weight of the positives, and of all rows, taken."""

    ranking: Ranking
    label: Bools
    weight: Floats
    tp: Totals
    acted: Totals
    # With weights, `acted - tp` would wobble in its last bits where it should be flat.
    weighted_fp: Floats | None
    sizes: EntrySizes

    @classmethod
    def of(cls, ranking: Ranking, label: Bools, weight: Floats, sizes: EntrySizes | None = None) -> "Tally":
        """Adds up the weights down the ranking. Without `sizes`, each entry is one row."""
        sizes = sizes or EntrySizes.of_rows(weight)
        if is_ones(weight):
            return cls(ranking, label, weight, ranking.cumulative(label), ranking.bounds, None, sizes)
        tp = ranking.cumulative(lambda rows: weight[rows] * label[rows])
        fp = ranking.cumulative(lambda rows: weight[rows] * ~label[rows])
        return cls(ranking, label, weight, tp, tp + fp, fp, sizes)

    def at(self, cuts: Positions) -> tuple[Floats, Floats]:
        """Gives the true and the false positives at these cuts."""
        tp = self.tp[cuts].astype(np.float64)
        if self.weighted_fp is None:
            return tp, self.acted[cuts] - tp
        return tp, self.weighted_fp[cuts]

    @cached_property
    def totals(self) -> tuple[float, float]:
        """The weight of all positives, and of all negatives."""
        tp, fp = self.at(slice(-1, None))
        return float(tp[0]), float(fp[0])

    def _runs(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yields blocks of runs from the lowest scores up, with tp and fp at the cuts before and after each run."""
        for runs in reversed(list(blocks(self.ranking.last_cut))):
            tp, fp = self.at(slice(runs.start, runs.stop + 1))
            yield runs, tp, fp

    @cached_property
    def merged(self) -> "Tally":
        """This tally with neighbouring runs of only negatives joined, which changes no area, influence or corner."""
        has_positives = self.tp[1:] > self.tp[:-1]
        borders_positives = has_positives[:-1] | has_positives[1:]
        cuts = np.flatnonzero(np.concatenate([[True], borders_positives, [True]]))
        ranking = replace(self.ranking, bounds=self.ranking.bounds[cuts])
        if self.weighted_fp is None:
            return replace(self, ranking=ranking, tp=self.tp[cuts], acted=ranking.bounds)
        return replace(
            self, ranking=ranking, tp=self.tp[cuts], acted=self.acted[cuts], weighted_fp=self.weighted_fp[cuts]
        )

    @cached_property
    def corners(self) -> Ints:
        """The cuts on the ROC curve's convex hull, both ends among them."""
        merged = self.merged
        # A corner of the whole is a corner of its own block.
        by_block = [runs.start + concave_corners(fp, tp) for runs, tp, fp in merged._runs()]
        candidates = np.unique(np.concatenate(by_block))
        tp, fp = merged.at(candidates)
        merged_cuts = candidates[concave_corners(fp, tp)]
        corners: Ints = self.ranking.bounds.searchsorted(merged.ranking.bounds[merged_cuts])
        return corners

    @cached_property
    def outline(self) -> Ints:
        """Enough cuts to draw any curve from: every one, unless there are very many."""
        last = self.ranking.last_cut
        if last <= 3 * OUTLINE:
            return np.arange(last + 1)
        chosen = [np.arange(OUTLINE // 10), self.corners]
        for running in (self.acted, self.tp):
            evenly_spaced = reached(running, np.linspace(0, 1, OUTLINE) * running[-1])
            chosen += [evenly_spaced, evenly_spaced + 1]
        return np.unique(np.minimum(np.concatenate(chosen), last))

    def roc_auc(self) -> Linearised:
        """Gives P(a positive outscores a negative), with ties counting half.

        With P and N the classes' weights, a row's influence is its weight times
            (the share of negatives below it - AUC) / P    for a positive,
            (the share of positives above it - AUC) / N    for a negative.
        With each class's sample correction, their squares sum to the variance of DeLong, DeLong and
        Clarke-Pearson (1988).
        """
        size = len(self.label)
        if self.ranking.last_cut == 1:
            return Linearised(0.5, repeated(0.0, size))
        positives, negatives = self.totals
        twice_area = sum((np.diff(tp) * (2 * negatives - fp[:-1] - fp[1:])).sum() for _, tp, fp in self._runs())
        auc = float(twice_area / (2 * positives * negatives))
        per_positive = sample_correction(self.sizes.rows_where(self.label)) / positives
        per_negative = sample_correction(self.sizes.rows_where(~self.label)) / negatives

        def effects(tp: Floats, fp: Floats) -> tuple[Floats, Floats]:
            negatives_below = 1 - (fp[:-1] + fp[1:]) / (2 * negatives)
            positives_above = (tp[:-1] + tp[1:]) / (2 * positives)
            return (negatives_below - auc) * per_positive, (positives_above - auc) * per_negative

        return Linearised(auc, self._influence(effects))

    def average_precision(self) -> Linearised:
        """Gives AP = sum over runs of (the run's positives * the precision after it) / P: a step sum, not a trapezoid.

        A row also moves the precision of every run at or below its own. Summing over those runs,
            lift = sum(positives / acted),    dilution = sum(precision * positives / acted),
        and a row's influence is its weight times
            (precision - AP + lift - dilution) / P    for a positive,
            -dilution / P                             for a negative.
        """
        positives, _ = self.totals
        summed = sum((np.diff(tp) * tp[1:] / (tp + fp)[1:]).sum() for _, tp, fp in self._runs())
        value = float(summed / positives)
        # The lift and dilution of the blocks seen so far, which are those with lower scores.
        carried = np.zeros((2, 1))

        def effects(tp: Floats, fp: Floats) -> tuple[Floats, Floats]:
            acted = (tp + fp)[1:]
            precision = tp[1:] / acted
            found = np.diff(tp) / acted
            from_bottom = np.cumsum([found[::-1], (found * precision)[::-1]], axis=1) + carried
            carried[:] = from_bottom[:, -1:]
            lift, dilution = from_bottom[:, ::-1]
            return (precision - value + lift - dilution) / positives, -dilution / positives

        return Linearised(value, self._influence(effects))

    def ks(self) -> Linearised:
        """Gives the widest gap between the classes' cumulative distributions of scores (Kolmogorov and Smirnov).

        To first order the place of that gap is fixed, so the influences are those of two proportions.
        """
        size = len(self.label)
        if self.ranking.last_cut == 1:
            return Linearised(0.0, repeated(0.0, size))
        positives, negatives = self.totals
        tp, fp = self.at(slice(None))
        gaps = tp / positives - fp / negatives
        widest = int(np.argmax(np.abs(gaps)))
        # By class, and then by whether the row is above the cut.
        of_negative = (fp[widest] / negatives - np.array([0, 1])) / negatives
        of_positive = (np.array([0, 1]) - tp[widest] / positives) / positives
        effects = np.sign(gaps[widest]) * np.concatenate([of_negative, of_positive])
        threshold = self.ranking.threshold(widest)
        influence = np.empty(size)
        for rows in blocks(size):
            is_above = self.ranking.scores[rows] >= threshold
            influence[rows] = effects.take(2 * self.label[rows].view(np.uint8) + is_above) * self.weight[rows]
        return Linearised(float(abs(gaps[widest])), influence)

    def _influence(self, effects: Effects) -> Floats:
        influence = np.empty(len(self.label))
        for runs, tp, fp in self._runs():
            of_positive, of_negative = effects(tp, fp)
            bounds = self.ranking.bounds[runs.start : runs.stop + 1]
            has_positives = tp[1:] > tp[:-1]
            # Unweighted rows in runs of one class take their run's effect, with no need to look each row up.
            rows_differ = self.weighted_fp is not None or (has_positives & (fp[1:] > fp[:-1])).any()
            for block in blocks(int(bounds[-1] - bounds[0]), 8 * BLOCK):
                places = slice(bounds[0] + block.start, bounds[0] + block.stop)
                rows = self.ranking.rows(places)
                run_sizes = np.diff(bounds.clip(places.start, places.stop))
                if rows_differ:
                    effect = np.where(self.label[rows], of_positive.repeat(run_sizes), of_negative.repeat(run_sizes))
                    influence[rows] = effect * take(self.weight, rows)
                else:
                    of_run = np.where(has_positives, of_positive, of_negative).astype(influence.dtype)
                    influence[rows] = of_run.repeat(run_sizes)
        return influence


POINTS = 240


def thin(x: Floats, y: Floats, keep: Sequence[int] = ()) -> Ints:
    """Gives the indices of at most about `POINTS` points, evenly spaced along the line.

    Both ends, the highest and lowest points and those in `keep` are always among them.
    """
    if len(x) <= POINTS:
        return np.arange(len(x))
    steps = _relative_steps(x) + _relative_steps(y)
    length = np.concatenate([[0.0], np.cumsum(steps)])
    evenly_spaced = np.searchsorted(length, np.linspace(0, length[-1], POINTS // 2))
    always = [0, len(x) - 1, y.argmax(), y.argmin(), *keep]
    # The point before each is kept too, so that a long step across tied scores has both its ends.
    chosen = np.concatenate([evenly_spaced, evenly_spaced - 1, always])
    return np.unique(np.clip(chosen, 0, len(x) - 1))


def _relative_steps(values: Floats) -> Floats:
    """Gives the distance from each value to the next, as a share of their range."""
    steps: Floats = np.abs(np.diff(values))
    extent = np.ptp(values)
    return steps / extent if extent else steps


class BrierParts(NamedTuple):
    """brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan 2021)."""

    miscalibration: float
    discrimination: float
    uncertainty: float


def reliability(tally: Tally, cuts: Ints) -> Floats:
    """Gives the isotonic fit of the share of positives in the run that ends at each cut: the convex hull's slope."""
    tp, fp = tally.at(tally.corners)
    rates: Floats = np.diff(tp) / np.diff(tp + fp)
    segment = np.maximum(np.searchsorted(tally.corners, cuts), 1) - 1
    return rates.take(segment)


def recalibrated(tally: Tally, scores: Floats) -> Floats:
    """Gives the isotonic fit at new scores: flat along each segment of the hull, and linear between segments."""
    first_cuts = tally.corners[:-1] + 1
    last_cuts = tally.corners[1:]
    by_rising_score = np.column_stack([first_cuts, last_cuts]).ravel()[::-1]
    return np.interp(scores, tally.ranking.thresholds(by_rising_score), reliability(tally, by_rising_score))


def brier_parts(tally: Tally, brier: float) -> BrierParts:
    """Split a Brier score by those of two other forecasts: the isotonic fit, and the share of positives.

    miscalibration = brier - isotonic,    discrimination = uncertainty - isotonic
    """
    tp, fp = tally.at(tally.corners)
    segment_positives = np.diff(tp)
    segment_negatives = np.diff(fp)
    positives, negatives = tally.totals
    squared_errors = segment_positives * segment_negatives / (segment_positives + segment_negatives)
    isotonic = float(squared_errors.sum() / (positives + negatives))
    uncertainty = positives * negatives / (positives + negatives) ** 2
    return BrierParts(brier - isotonic, uncertainty - isotonic, uncertainty)


def net_benefit(tally: Tally, thresholds: Floats) -> Floats:
    """Gives TP/N - FP/N * t / (1 - t), acting on probabilities >= t (Vickers and Elkin 2006)."""
    cuts = tally.ranking.cuts(thresholds)
    tp, fp = tally.at(cuts)
    return (tp - fp * thresholds / (1 - thresholds)) / sum(tally.totals)
