"""Correcting a model on some of the headline rows, and measuring what that earns on the others."""

from dataclasses import dataclass

import numpy as np

from reportgen.measure.lens import Lens
from reportgen.measure.study import Study
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, take
from reportgen.stats.intervals import Estimate, normal
from reportgen.stats.tails import Tails
from reportgen.stats.threads import cached

BUNDLES = 2000


@dataclass(frozen=True)
class Halves:
    """A seeded sample of at most `most` rows, in two halves that share no group."""

    study: Study
    model: str
    most: int

    @cached
    def sampled(self) -> Bools:
        """With groups too it is rows that are drawn, since a few rows of every group say more than a few groups."""
        size = len(self.study.headline.cases)
        sampled = np.full(size, size <= self.most)
        if size > self.most:
            sampled[self._rng.choice(size, self.most, replace=False)] = True
        return sampled

    @cached
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.study.spec.seed, 15])

    @cached
    def _is_held_back(self) -> Bools:
        """For every headline row: whether it plays no part in finding a correction."""
        sample = self.study.headline
        if sample.groups is None and not self.sampled.all():
            is_held_back = ~self.sampled
            is_held_back[self.sampled] = self._rng.random(self.most) < 0.5
            return is_held_back
        output = sample.outputs[self.model].reshape(len(sample.cases), -1)
        # Rows that agree in these are told apart by their order.
        return np.equal(sample.units(lambda: [output[:, 0], output[:, -1]], BUNDLES) % 2, 1)

    @cached
    def is_first(self) -> Bools:
        """For each sampled row: whether it is in the half on which a correction is found."""
        return ~self._is_held_back[self.sampled]

    @cached
    def fitting_rows(self) -> Bools:
        """The first half, among all the headline rows."""
        return self.sampled & ~self._is_held_back

    @cached
    def lens(self) -> Lens:
        sample = self.study.headline
        return self.study.lens(self.model, sample.outputs[self.model][self.sampled], sample.cases.rows(self.sampled))

    @cached
    def _before(self) -> Floats:
        return self._regrets(self.study.headline.outputs[self.model])

    def _regrets(self, output: Floats) -> Floats:
        return self.study.regrets(self.model, output)(self.study.headline)(slice(None))

    def gain(self, output: Floats) -> Estimate:
        """What these outputs would earn over the model's own, on all rows but the first half, for the population."""
        sample = self.study.headline
        is_fresh = self._is_held_back
        cases = sample.cases.rows(is_fresh)
        saved = take(self._before - self._regrets(output), is_fresh) * sample.population
        total = scoring.mean(saved, cases.weight)
        estimate = normal(total.value, cases.standard_error(total.influence))
        return Tails.of(saved * cases.weight / cases.total).widen(estimate) if saved.any() else estimate
