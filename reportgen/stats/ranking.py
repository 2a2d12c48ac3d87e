"""One sort of a model's scores, from which every curve and confusion matrix is read."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Floats, Ints, sum_by


@dataclass(frozen=True)
class Ranking:
    """Rows grouped by score, highest first. Tied rows share a level, so they always move together.

    Cut k acts on the first k levels; cut 0 acts on nobody.

    >>> ranking = Ranking.of(np.array([0.5, 0.9, 0.5]))
    >>> ranking.cumulative(np.array([5.0, 5.0, -2.0])).tolist()
    [0.0, 5.0, 8.0]
    """

    levels: Floats
    level_of: Ints

    @classmethod
    def of(cls, scores: Floats) -> "Ranking":
        negated, level_of = np.unique(-scores, return_inverse=True)
        return cls(-negated, level_of)

    def totals(self, values: Floats) -> Floats:
        return sum_by(self.level_of, values, len(self.levels))

    def cumulative(self, values: Floats) -> Floats:
        """The sum of `values` over the rows acted on, at every cut."""
        return np.concatenate([[0.0], np.cumsum(self.totals(values))])

    def threshold(self, cut: int) -> float:
        return float(self.levels[cut - 1]) if cut else np.inf

    def cuts(self, thresholds: Floats) -> Ints:
        """The cut that acts on every score >= each threshold."""
        return np.searchsorted(-self.levels, -thresholds, side="right")

    def cut(self, threshold: float) -> int:
        return int(self.cuts(np.array([threshold]))[0])

    def best_threshold(self, gains: Floats) -> float:
        """The threshold that earns most, given what acting on each row earns."""
        return self.threshold(best_cut(self.cumulative(gains)))


def best_cut(gains: Floats) -> int:
    """The most profitable cut; among equals, the one that acts least."""
    # Sums that are equal on paper differ in their last bits.
    rounding = 1e-12 * np.abs(gains).max()
    return int(np.argmax(gains >= gains.max() - rounding))
