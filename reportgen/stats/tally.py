"""The confusion matrix at every cut of a ranking, and the metrics that are areas under it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportgen.stats.arrays import BLOCK, Bools, Floats, Ints, Positions, Totals, blocks, dot, is_ones, repeated, take
from reportgen.stats.hull import concave_corners
from reportgen.stats.influence import Linearised, empty_influence, sample_correction
from reportgen.stats.ranking import Ranking, reached
from reportgen.stats.threads import cached

# A chart of a long curve is thinned from this many cuts, and as many again where the curve climbs.
OUTLINE = 2000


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

    @classmethod
    def of(cls, ranking: Ranking, label: Bools, weight: Floats) -> "Tally":
        if is_ones(weight):
            return cls(ranking, label, weight, ranking.cumulative(label), ranking.bounds, None)
        tp = ranking.cumulative(lambda rows: weight[rows] * label[rows])
        fp = ranking.cumulative(lambda rows: weight[rows] * ~label[rows])
        return cls(ranking, label, weight, tp, tp + fp, fp)

    def at(self, cuts: Positions) -> tuple[Floats, Floats]:
        """The true and the false positives."""
        tp = self.tp[cuts].astype(np.float64)
        return tp, self.acted[cuts] - tp if self.weighted_fp is None else self.weighted_fp[cuts]

    @cached
    def totals(self) -> tuple[float, float]:
        tp, fp = self.at(slice(-1, None))
        return float(tp[0]), float(fp[0])

    def _runs(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Blocks of runs from the bottom up, with the tally before and after each run."""
        for runs in reversed(list(blocks(self.ranking.last_cut))):
            yield runs, *self.at(slice(runs.start, runs.stop + 1))

    @cached
    def merged(self) -> "Tally":
        """With neighbouring runs of only negatives joined, which changes no area, influence or corner."""
        finds = self.tp[1:] > self.tp[:-1]
        cuts = np.flatnonzero(np.concatenate([[True], finds[:-1] | finds[1:], [True]]))
        ranking, fp = replace(self.ranking, bounds=self.ranking.bounds[cuts]), self.weighted_fp
        acted = ranking.bounds if fp is None else self.acted[cuts]
        return replace(
            self, ranking=ranking, tp=self.tp[cuts], acted=acted, weighted_fp=None if fp is None else fp[cuts]
        )

    @cached
    def corners(self) -> Ints:
        """The cuts on the ROC curve's convex hull, both ends among them."""
        merged = self.merged
        # A corner of the whole is a corner of its own block.
        cuts = np.unique(np.concatenate([runs.start + concave_corners(fp, tp) for runs, tp, fp in merged._runs()]))
        tp, fp = merged.at(cuts)
        corners: Ints = self.ranking.bounds.searchsorted(merged.ranking.bounds[cuts[concave_corners(fp, tp)]])
        return corners

    @cached
    def outline(self) -> Ints:
        """Enough cuts to draw any curve from: every one, unless there are very many."""
        last = self.ranking.last_cut
        if last <= 3 * OUTLINE:
            return np.arange(last + 1)
        even = np.linspace(0, 1, OUTLINE)
        spread = [reached(running, even * running[-1]) for running in (self.acted, self.tp)]
        ends = [*spread, *(cuts + 1 for cuts in spread), np.arange(OUTLINE // 10), self.corners]
        return np.unique(np.minimum(np.concatenate(ends), last))

    def _influence(self, effects: Callable[[Floats, Floats], tuple[Floats, Floats]], condensed: bool) -> Floats:
        """`effects` gives, from a block's tally, the effect of a positive and of a negative in each of its runs."""
        if condensed and self.weighted_fp is None:
            pairs = (pair for _, tp, fp in self._runs() for pair in zip((tp, fp), effects(tp, fp), strict=True))
            return np.sqrt([sum(dot(np.diff(rows), effect * effect) for rows, effect in pairs)])
        influence, bounds = empty_influence(len(self.label)), self.ranking.bounds
        for runs, tp, fp in self._runs():
            (of_positive, of_negative), ends = effects(tp, fp), bounds[runs.start : runs.stop + 1]
            has_positives = tp[1:] > tp[:-1]
            mixed = self.weighted_fp is not None or (has_positives & (fp[1:] > fp[:-1])).any()
            for block in blocks(int(ends[-1] - ends[0]), 8 * BLOCK):
                places = slice(ends[0] + block.start, ends[0] + block.stop)
                rows, sizes = self.ranking.rows(places), np.diff(ends.clip(places.start, places.stop))
                if mixed:
                    effect = np.where(self.label[rows], of_positive.repeat(sizes), of_negative.repeat(sizes))
                    influence[rows] = effect * take(self.weight, rows)
                else:
                    influence[rows] = (
                        np.where(has_positives, of_positive, of_negative).astype(influence.dtype).repeat(sizes)
                    )
        return influence

    def roc_auc(self, condensed: bool = False) -> Linearised:
        """P(a positive outscores a negative), ties counting half. The variance is DeLong's (1988)."""
        size, (positives, negatives) = len(self.label), self.totals
        if self.ranking.last_cut == 1:
            return Linearised(0.5, repeated(0.0, size))
        below = sum((np.diff(tp) * (2 * negatives - fp[:-1] - fp[1:])).sum() for _, tp, fp in self._runs())
        auc, count = float(below / (2 * positives * negatives)), int(np.count_nonzero(self.label))
        per_positive, per_negative = sample_correction(count) / positives, sample_correction(size - count) / negatives

        def effects(tp: Floats, fp: Floats) -> tuple[Floats, Floats]:
            negatives_below, positives_above = (
                1 - (fp[:-1] + fp[1:]) / (2 * negatives),
                (tp[:-1] + tp[1:]) / (2 * positives),
            )
            return (negatives_below - auc) * per_positive, (positives_above - auc) * per_negative

        return Linearised(auc, self._influence(effects, condensed))

    def average_precision(self, condensed: bool = False) -> Linearised:
        """The precision at each run, averaged over the positives: a step sum, not a trapezoid."""
        positives, _ = self.totals
        value = float(sum((np.diff(tp) * tp[1:] / (tp + fp)[1:]).sum() for _, tp, fp in self._runs()) / positives)
        lower_blocks = np.zeros((2, 1))

        def effects(tp: Floats, fp: Floats) -> tuple[Floats, Floats]:
            acted = (tp + fp)[1:]
            precision, found = tp[1:] / acted, np.diff(tp) / acted
            # A row also moves the precision of every positive at or below it.
            moved = np.cumsum([found[::-1], (found * precision)[::-1]], axis=1) + lower_blocks
            lower_blocks[:] = moved[:, -1:]
            reach, dilution = moved[:, ::-1]
            return (precision - value + reach - dilution) / positives, -dilution / positives

        return Linearised(value, self._influence(effects, condensed))
