"""Correcting a model on some of the headline rows, and measuring what that earns on the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.measure.lens import Lens
from reportgen.measure.study import Study
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, take
from reportgen.stats.intervals import Estimate, normal
from reportgen.stats.resample import BUNDLES
from reportgen.stats.tails import Tails
from reportgen.summary.rows import ScoredRows


@dataclass(frozen=True)
class Halves:
    """A seeded sample of at most `most` rows, in two halves that share no group."""

    study: Study
    model: str
    most: int

    @property
    def rows(self) -> ScoredRows:
        """The headline rows that are in hand."""
        return self.study.rows_of(self.study.headline)

    @cached_property
    def sampled(self) -> Bools:
        """With groups too it is rows that are drawn, since a few rows of every group say more than a few groups."""
        size = len(self.rows)
        sampled = np.full(size, size <= self.most)
        if size > self.most:
            sampled[self._rng.choice(size, self.most, replace=False)] = True
        return sampled

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.study.spec.seed, 15])

    @cached_property
    def _is_held_back(self) -> Bools:
        """For every headline row: whether it plays no part in finding a correction."""
        if self.rows.cases.group is None and not self.sampled.all():
            is_held_back = ~self.sampled
            is_held_back[self.sampled] = self._rng.random(self.most) < 0.5
            return is_held_back
        output = self.rows.output(self.model).reshape(len(self.rows), -1)
        # Rows that agree in these are told apart by their order.
        return np.equal(self.rows.shuffled(lambda: [output[:, 0], output[:, -1]], BUNDLES) % 2, 1)

    @cached_property
    def is_first(self) -> Bools:
        """For each sampled row: whether it is in the half on which a correction is found."""
        return ~self._is_held_back[self.sampled]

    @cached_property
    def fitting_rows(self) -> Bools:
        """The first half, among all the headline rows."""
        return self.sampled & ~self._is_held_back

    @cached_property
    def lens(self) -> Lens:
        output = self.rows.output(self.model)[self.sampled]
        return self.study.lens(self.model, output, self.rows.cases.rows(self.sampled))

    @cached_property
    def _before(self) -> Floats:
        return self.study.regrets_with(self.model, self.rows.output(self.model))

    def gain(self, output: Floats) -> Estimate:
        """What these outputs would earn over the model's own, on all rows but the first half, for the population."""
        is_fresh = self._is_held_back
        cases = self.rows.cases.rows(is_fresh)
        saved = (
            take(self._before - self.study.regrets_with(self.model, output), is_fresh) * self.study.headline.population
        )
        total = scoring.mean(saved, cases.weight)
        estimate = normal(total.value, cases.standard_error(total.influence))
        return Tails.of(saved * cases.weight / cases.total).widen(estimate) if saved.any() else estimate
