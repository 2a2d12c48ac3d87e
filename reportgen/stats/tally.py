"""The confusion matrix at every cut of a ranking, and the metrics that are areas under it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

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
from reportgen.stats.hull import concave_corners
from reportgen.stats.influence import Linearised, sample_correction
from reportgen.stats.ranking import Ranking, reached

# A chart of a long curve is thinned from this many cuts, and as many again where the curve climbs.
OUTLINE = 2000
# From the true and false positives at a block's cuts: the influence of a positive, and of a negative, in each run.
Effects = Callable[[Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Tally:
    """`tp` and `acted` hold the weight of the positives, and of all rows, that each cut takes."""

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
        """Without `sizes`, each entry is one row."""
        sizes = sizes or EntrySizes.of_rows(weight)
        if is_ones(weight):
            return cls(ranking, label, weight, ranking.cumulative(label), ranking.bounds, None, sizes)
        tp = ranking.cumulative(lambda rows: weight[rows] * label[rows])
        fp = ranking.cumulative(lambda rows: weight[rows] * ~label[rows])
        return cls(ranking, label, weight, tp, tp + fp, fp, sizes)

    def at(self, cuts: Positions) -> tuple[Floats, Floats]:
        """The true and the false positives."""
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
        """Blocks of runs from the lowest scores up, each with tp and fp at the cuts before and after its runs."""
        for runs in reversed(list(blocks(self.ranking.last_cut))):
            tp, fp = self.at(slice(runs.start, runs.stop + 1))
            yield runs, tp, fp

    @cached_property
    def merged(self) -> "Tally":
        """With neighbouring runs of only negatives joined, which changes no area, influence or corner."""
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
        """P(a positive outscores a negative), ties counting half.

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
        """AP = sum over runs of (the run's positives * the precision after it) / P: a step sum, not a trapezoid.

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
        """The widest gap between the classes' cumulative distributions of scores (Kolmogorov and Smirnov).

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
