"""A binary model's one channel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtri

from reportgen.measure.lens import Lens, log_odds
from reportgen.stats.arrays import Floats
from reportgen.stats.residuals import Channel


@dataclass(frozen=True)
class BinaryLens(Lens):
    def channels(self) -> list[Channel]:
        truth = self.cases.truth.astype(np.float64)
        is_literal = self.predictor.has_probabilities
        return [Channel("", truth, self.score(self.output), True, self.no_extras, self.cases.weight, is_literal)]

    @property
    def _sign(self) -> int:
        return -1 if self.predictor.options.direction == "lower" else 1

    @cached_property
    def _normal_scores(self) -> tuple[Floats, Floats]:
        """The distinct raw scores, and the normal quantile of each one's mid-rank."""
        values, counts = np.unique(self.output, return_counts=True)
        return values, ndtri((np.cumsum(counts) - counts / 2) / len(self.output))

    def score(self, output: Floats) -> Floats:
        if self.predictor.kind == "probability":
            return self._sign * log_odds(output)
        return self._sign * (np.interp(output, *self._normal_scores) if self.predictor.kind == "raw" else output)

    def _output(self, score: Floats) -> Floats:
        if self.predictor.kind == "probability":
            probability: Floats = expit(self._sign * score)
            return probability
        if self.predictor.kind == "raw":
            values, normal_scores = self._normal_scores
            return np.interp(self._sign * score, normal_scores, values)
        return self._sign * score

    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        if self.predictor.kind == "label":
            # A decision cannot be moved by degrees.
            return np.full(len(output), float(self._sign * step > 0))
        return self._output(self.score(output) + step)

    def recalibrated(self, output: Floats, lines: dict[str, tuple[float, float]]) -> Floats:
        intercept, slope = lines[""]
        return self._output(intercept + slope * self.score(output))
