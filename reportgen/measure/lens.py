"""How a task's outputs are compared with the outcomes, and how they are corrected."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from reportgen.data.cases import Rows
from reportgen.models.scores import Predictor
from reportgen.stats.arrays import Floats
from reportgen.stats.residuals import Channel

# Certainty has no log-odds.
NEARLY_NEVER = 1e-6


@dataclass(frozen=True)
class Lens(ABC):
    """For one model. `output` and `cases` are a sample of the headline rows."""

    predictor: Predictor
    output: Floats
    cases: Rows

    @abstractmethod
    def channels(self) -> list[Channel]: ...

    @abstractmethod
    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        """Any rows' outputs, with this added to their scores on the channel's scale."""

    def score(self, output: Floats) -> Floats:
        """On the scale of the one channel."""
        return output

    def recalibrated(self, output: Floats, lines: dict[str, tuple[float, float]]) -> Floats:
        """Probabilities, after each channel's intercept and slope."""
        raise NotImplementedError

    @property
    def no_extras(self) -> Floats:
        return np.empty((len(self.cases), 0))


def log_odds(probability: Floats) -> Floats:
    clipped: Floats = logit(probability.clip(NEARLY_NEVER, 1 - NEARLY_NEVER))
    return clipped
