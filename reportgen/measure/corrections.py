"""Correcting a model on some of the headline rows, and measuring what that earns on the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.measure.lens import Lens
from reportgen.measure.study import Study
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, Ints, take
from reportgen.stats.intervals import Estimate, normal
from reportgen.stats.tails import Tails

BUNDLES = 2000


@dataclass(frozen=True)
class Halves:
    """A seeded sample of at most about `most` rows, in two halves that share no group."""

    study: Study
    model: str
    most: int

    @cached_property
    def _bundle(self) -> Ints:
        sample = self.study.headline
        output = sample.outputs[self.model].reshape(len(sample.cases), -1)
        # Rows that agree in these are told apart by their order.
        return sample.units([output[:, 0], output[:, -1]], BUNDLES)

    @cached_property
    def sampled(self) -> Bools:
        if self.study.headline.groups:
            # A few rows of every group say more than all the rows of a few.
            luck = np.random.default_rng([self.study.spec.seed, 15]).random(len(self._bundle))
            return luck < self.most / len(self._bundle)
        bundles = max(2, round(BUNDLES * self.most / len(self._bundle)))
        return self._bundle < min(bundles, BUNDLES)

    @cached_property
    def is_first(self) -> Bools:
        """For each sampled row: whether it is in the half on which a correction is found."""
        return np.equal(self._bundle[self.sampled] % 2, 0)

    @cached_property
    def fitting_rows(self) -> Bools:
        """The first half, among all the headline rows."""
        rows: Bools = self.sampled & (self._bundle % 2 == 0)
        return rows

    @cached_property
    def lens(self) -> Lens:
        sample = self.study.headline
        return self.study.lens(self.model, sample.outputs[self.model][self.sampled], sample.cases.rows(self.sampled))

    @cached_property
    def _before(self) -> Floats:
        return self.study.regrets(self.model, self.study.headline.outputs[self.model])

    def gain(self, output: Floats) -> Estimate:
        """What these outputs would earn over the model's own, on all rows but the first half, for the population."""
        sample = self.study.headline
        is_fresh = self._bundle % 2 == 1 if sample.groups else ~self.fitting_rows
        cases = sample.cases.rows(is_fresh)
        saved = take(self._before - self.study.regrets(self.model, output), is_fresh) * sample.population
        total = scoring.mean(saved, cases.weight)
        estimate = normal(total.value, cases.standard_error(total.influence))
        return Tails.of(saved * cases.weight / cases.total).widen(estimate) if saved.any() else estimate
