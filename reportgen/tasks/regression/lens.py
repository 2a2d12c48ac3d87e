"""A regression's one channel."""

from dataclasses import dataclass

from reportgen.measure.lens import Lens
from reportgen.stats.arrays import Floats
from reportgen.stats.residuals import Channel


@dataclass(frozen=True)
class RegressionLens(Lens):
    def channels(self) -> list[Channel]:
        return [Channel("", self.cases.truth, self.output, False, self.no_extras, self.cases.weight)]

    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        return output + step
