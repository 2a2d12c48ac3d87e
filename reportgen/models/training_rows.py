"""Training rows, and their encoding as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cases import Rows
from reportgen.data.labels import class_key
from reportgen.data.target import Target
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.dealing import deal_at_random

MOST_CATEGORIES = 100


class Encoder:
    """Numbers are imputed and scaled, and the rest are one-hot.

    It passes arrays on: given DataFrames, scikit-learn spends more time checking them than a small fit takes.
    """

    def __init__(self, is_number: Bools) -> None:
        from sklearn.impute import SimpleImputer
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        self.is_number = is_number
        self.scaler = StandardScaler()
        self.imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        self.one_hot = OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=MOST_CATEGORIES, sparse_output=False
        )

    def transform(self, features: pd.DataFrame, *, fit: bool = False) -> Floats:
        def through(step: Any, values: Any) -> Any:
            return step.fit_transform(values) if fit else step.transform(values)

        parts = []
        if self.is_number.any():
            numbers = features.iloc[:, self.is_number].to_numpy(np.float64)
            parts.append(through(self.scaler, through(self.imputer, numbers)))
        keys = [_keys(column) for _, column in features.iloc[:, ~self.is_number].items()]
        if keys:
            parts.append(through(self.one_hot, np.column_stack(keys)))
        return np.hstack(parts)

    def rows_by_level(self, features: pd.DataFrame, number: int) -> tuple[list[int], list[int]]:
        """A training row for each level of this category: of those that have a column, in order, and of the rare."""
        keys = pd.Series(_keys(features.iloc[:, ~self.is_number].iloc[:, number]), dtype=object).drop_duplicates()
        levels = pd.Index(self.one_hot.categories_[number], dtype=object)
        rows = keys.index[pd.Index(keys, dtype=object).get_indexer(levels)]
        infrequent = self.one_hot.infrequent_categories_[number]
        is_rare = levels.isin([] if infrequent is None else infrequent)
        return rows[~is_rare].tolist(), rows[is_rare].tolist()


def _keys(column: pd.Series) -> Any:
    """So that the order of the encoded columns, and with it a seeded fit, does not depend on spelling."""
    codes, cells = pd.factorize(column)
    return np.array([*(class_key(str(cell)) for cell in cells), np.nan], object)[codes]


@dataclass(frozen=True)
class Encoded:
    """The fitted encoder, the rows that it was fitted on, and the feature behind each column."""

    encoder: Encoder
    x: Floats
    feature_of: Ints


@dataclass(frozen=True)
class Training:
    features: pd.DataFrame
    rows: Rows
    target: Target

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def classes(self) -> int:
        """How many the task has, which these rows may not all show."""
        return len(self.target.names)

    @property
    def strata(self) -> Ints:
        return self.target.strata(self.rows.truth)

    def take(self, keep: Bools | Ints) -> "Training":
        return Training(self.features.iloc[keep], self.rows.rows(keep), self.target)

    def deal(self, share: float, seed: list[int]) -> Bools:
        """A random share of the rows, with classes in proportion and groups whole."""
        part = deal_at_random(self.strata, self.rows.group, [share, 1 - share], np.random.default_rng(seed))
        return np.equal(part, 0)

    @cached_property
    def encoded(self) -> Encoded:
        is_number = (self.features.dtypes == np.float64).to_numpy()
        encoder = Encoder(is_number)
        x = encoder.transform(self.features, fit=True)
        numbers = np.flatnonzero(is_number)
        categories = np.flatnonzero(~is_number)
        gaps = self.features.iloc[:, numbers].isna().any().to_numpy(dtype=bool)
        levels = self.features.iloc[:, categories].nunique(dropna=False).to_numpy(dtype=np.intp)
        # The encoder gives the numbers, then an indicator for each that has gaps, then each category's levels.
        feature_of = np.concatenate([numbers, numbers[gaps], np.repeat(categories, levels.clip(max=MOST_CATEGORIES))])
        assert len(feature_of) == x.shape[1]
        return Encoded(encoder, x, feature_of)
