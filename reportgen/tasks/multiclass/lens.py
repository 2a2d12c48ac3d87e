"""A multiclass model's channels: each of the commonest classes against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from reportgen.measure.lens import NEARLY_NEVER, Lens, log_odds
from reportgen.stats.arrays import Floats
from reportgen.stats.residuals import Channel

MOST_CHANNELS = 10
# A model that is too sure, or too timid, is off by an amount that depends on all its probabilities.
TEMPERATURES = (0.5, 2.0)


@dataclass(frozen=True)
class MulticlassLens(Lens):
    names: tuple[str, ...]

    def channels(self) -> list[Channel]:
        sizes = np.bincount(self.cases.classes, minlength=len(self.names))
        commonest = [each for each in np.argsort(-sizes, kind="stable")[:MOST_CHANNELS] if sizes[each]]
        tempered = [softmax(self._logs(self.output) / each, axis=1) for each in TEMPERATURES]
        is_literal = self.predictor.has_probabilities
        channels = []
        for number in commonest:
            extras = np.column_stack([*(log_odds(each[:, number]) / 4 for each in tempered), self.output[:, commonest]])
            truth = np.equal(self.cases.classes, number).astype(np.float64)
            score = log_odds(self.output[:, number])
            channels.append(Channel(self.names[number], truth, score, True, extras, self.cases.weight, is_literal))
        return channels

    @staticmethod
    def _logs(output: Floats) -> Floats:
        return np.log(np.maximum(output, NEARLY_NEVER))

    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        is_own = np.arange(len(self.names)) == self.names.index(channel)
        if not self.predictor.has_probabilities:
            # An answer cannot be moved by degrees, and it is not known what to give in its place.
            return np.broadcast_to(is_own * 1.0, output.shape) if step > 0 else output
        moved: Floats = softmax(self._logs(output) + step * is_own, axis=1)
        return moved

    def recalibrated(self, output: Floats, lines: dict[str, tuple[float, float]]) -> Floats:
        chances = np.array(output)
        for name, (intercept, slope) in lines.items():
            number = self.names.index(name)
            chances[:, number] = expit(intercept + slope * log_odds(output[:, number]))
        normalised: Floats = chances / chances.sum(axis=1, keepdims=True)
        return normalised
