"""What an analysis works with: refits on part of the training rows, and corrections that are priced on fresh rows."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.table import name_key
from reportgen.errors import redacted
from reportgen.measure.study import LinkScale, Study
from reportgen.measure.trials import Trials
from reportgen.models.fitting import training_rows
from reportgen.models.recipe import Fitted, Recipe, Training
from reportgen.models.workers import Workers
from reportgen.results.records import Evidence, Skipped
from reportgen.spec.schema import Spec
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, Ints, take
from reportgen.stats.intervals import Estimate, Tails, normal
from reportgen.stats.resample import BUNDLES
from reportgen.summary.rows import ScoredRows

# Refitting on part of the training rows and predicting the headline rows, with or without folds.


CANNOT_REFIT = "It cannot be refitted. Give it as an estimator, with a train set."


@dataclass(frozen=True)
class Holdout:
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
    trials: Trials

    @property
    def rows(self) -> ScoredRows:
        """The headline rows that are in hand."""
        return self.study.rows_of(self.study.headline)

    @cached_property
    def holdout(self) -> Holdout:
        study, headline = self.study, self.study.headline
        features = study.data.sets[headline.name].features
        assert features is not None
        kept = features[study.lineup.sets[headline.name].kept]
        return Holdout(training_rows(study.data), kept, study.data.fold, self.rows.cases.fold)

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


def plottable(spec: Spec, features: pd.DataFrame, ranked: list[str]) -> list[str]:
    """The numeric features that vary: those in `plot_features` first, then the others as ranked."""
    asked = [name for wanted in spec.plot_features for name in ranked if name_key(name) == name_key(wanted)]
    numeric = features.select_dtypes("number")
    return [name for name in dict.fromkeys(asked + ranked) if name in numeric and numeric[name].nunique() > 1]


def span(values: pd.Series, points: int) -> Floats:
    """Evenly spaced, without the outermost values if there are enough to tell them from the rest."""
    low, high = values.quantile([0.005, 0.995], interpolation="nearest").to_numpy(np.float64)
    return np.linspace(*((low, high) if high > low else (values.min(), values.max())), points)


def typical_row(features: pd.DataFrame) -> pd.DataFrame:
    def typical(column: pd.Series) -> Any:
        return column.median() if column.dtype == np.float64 else column.mode(dropna=False).iloc[0]

    return pd.DataFrame({name: pd.Series([typical(column)], dtype=column.dtype) for name, column in features.items()})


def varied(rows: pd.DataFrame, values: dict[str, Floats]) -> pd.DataFrame:
    """All the rows at the first values, then all of them at the second, and so on."""
    points = len(next(iter(values.values())))
    frame = rows.iloc[np.tile(np.arange(len(rows)), points)].reset_index(drop=True)
    for name, grid in values.items():
        frame[name] = np.repeat(grid, len(rows))
    return frame


# Correcting a model on some of the headline rows, and measuring what that earns on the others.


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
    def link_scale(self) -> LinkScale:
        output = self.rows.output(self.model)[self.sampled]
        return self.study.link_scale(self.model, output, self.rows.cases.rows(self.sampled))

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
