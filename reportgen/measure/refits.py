"""Refitting on part of the training rows and predicting the headline rows, with or without folds."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.errors import redacted
from reportgen.measure.study import Study
from reportgen.models.fitting import training_rows
from reportgen.models.recipe import Fitted, Recipe
from reportgen.models.training_rows import Training
from reportgen.models.workers import Workers
from reportgen.results.records import Evidence, Skipped
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.summary.rows import ScoredRows

CANNOT_REFIT = "It cannot be refitted. Give it as an estimator, with a train set."


@dataclass(frozen=True)
class Trial:
    """`fold` is that of each training row and `held_fold` that of each headline row, if they are the same rows."""

    training: Training
    features: pd.DataFrame
    fold: Ints | None = None
    held_fold: Ints | None = None

    def splits(self) -> Iterator[tuple[Training, Bools]]:
        """Training rows, with the headline rows that they may predict."""
        if self.fold is None or self.held_fold is None:
            yield self.training, np.full(len(self.features), True)
        else:
            yield from ((self.training.take(self.fold != k), self.held_fold == k) for k in np.unique(self.held_fold))

    @property
    def parts(self) -> int:
        return 1 if self.held_fold is None else len(np.unique(self.held_fold))

    def predict(self, fits: list[Fitted]) -> Floats:
        """Every headline row, from one fit for each split."""
        if self.held_fold is None:
            return fits[0].predict(self.features)
        folds = np.unique(self.held_fold)
        parts = [fit.predict(self.features[self.held_fold == k]) for fit, k in zip(fits, folds, strict=True)]
        return np.concatenate(parts)[np.argsort(np.argsort(self.held_fold, kind="stable"))]

    def bootstrap(self, recipe: Recipe, number: int) -> Floats:
        rng, fits = np.random.default_rng([recipe.seed, 6, number]), []
        for training, _ in self.splits():
            unit = np.arange(len(training)) if training.rows.group is None else training.rows.group
            times = np.bincount(rng.integers(0, unit.max() + 1, unit.max() + 1), minlength=unit.max() + 1)
            fits.append(recipe.fit(training.take(np.repeat(np.arange(len(training)), times[unit]))))
        return self.predict(fits)


@dataclass(frozen=True)
class Refits:
    """What an analysis works with. `preference` lists the models that tell rows apart, the verdict's first."""

    study: Study
    preference: list[str]
    workers: Workers
    # What was measured before the verdict.
    evidence: Evidence

    @property
    def rows(self) -> ScoredRows:
        """The headline rows that are in hand."""
        return self.study.rows_of(self.study.headline)

    @cached_property
    def trial(self) -> Trial:
        study, headline = self.study, self.study.headline
        features = study.data.sets[headline.name].features
        assert features is not None
        kept = features[study.lineup.sets[headline.name].kept]
        return Trial(training_rows(study.data), kept, study.data.fold, self.rows.cases.fold)

    def recipe(self, model: str) -> Recipe:
        recipe = self.study.lineup.predictors[model].recipe
        assert recipe is not None
        return recipe

    def refittable(self, section: str) -> Generator[Skipped, None, list[str]]:
        """Says why the others are skipped, and returns the models that can be refitted, in order of preference."""
        models = [name for name in self.preference if self.study.lineup.predictors[name].recipe is not None]
        if not models:
            yield Skipped(
                section=section, reason="No model can be refitted. Give one as an estimator, with a train set."
            )
        for name in self.preference if models else ():
            if name not in models:
                yield Skipped(section=section, model=name, reason=CANNOT_REFIT)
        return models

    def own_first(self, models: list[str]) -> str:
        """The one model that an analysis is about: a baseline only if the user has none that qualifies."""
        return min(models, key=lambda name: self.study.lineup.predictors[name].role == "baseline")


def failed(section: str, model: str, error: Exception) -> Skipped:
    return Skipped(section=section, model=model, reason=f"A refit failed: {redacted(error)}")
