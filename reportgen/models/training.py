"""Training rows, and their encoding as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cases import Rows
from reportgen.data.labels import class_key
from reportgen.data.split import strata
from reportgen.spec.schema import Task
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.dealing import deal_at_random

MOST_CATEGORIES = 100


def _keyed(categories: pd.DataFrame) -> pd.DataFrame:
    """So that the order of the encoded columns, and with it a seeded fit, does not depend on spelling."""

    def keys(column: pd.Series) -> pd.Series:
        codes, cells = pd.factorize(column)
        return pd.Series(np.array([*(class_key(str(cell)) for cell in cells), np.nan], object)[codes], dtype=object)

    return pd.DataFrame({name: keys(column) for name, column in categories.items()})


@dataclass(frozen=True)
class Encoded:
    """The fitted encoder, the rows that it was fitted on, and the feature behind each column."""

    encoder: Any
    x: Floats
    feature_of: Ints


@dataclass(frozen=True)
class Training:
    features: pd.DataFrame
    rows: Rows
    task: Task
    # How many the task has, which these rows may not all show.
    classes: int

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def strata(self) -> Ints:
        return strata(self.rows.truth, self.task)

    def take(self, keep: Bools | Ints) -> "Training":
        return Training(self.features.iloc[keep], self.rows.rows(keep), self.task, self.classes)

    def deal(self, share: float, seed: list[int]) -> Bools:
        """A random share of the rows, with classes in proportion and groups whole."""
        part = deal_at_random(self.strata, self.rows.group, [share, 1 - share], np.random.default_rng(seed))
        return np.equal(part, 0)

    @cached_property
    def encoded(self) -> Encoded:
        from sklearn.compose import ColumnTransformer
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

        is_number = (self.features.dtypes == np.float64).to_numpy()
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        one_hot = OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=MOST_CATEGORIES, sparse_output=False
        )
        keyed_one_hot = make_pipeline(FunctionTransformer(_keyed), one_hot)
        encoder = ColumnTransformer(
            [
                ("numbers", make_pipeline(imputer, StandardScaler()), is_number),
                ("categories", keyed_one_hot, ~is_number),
            ]
        )
        x = encoder.fit_transform(self.features)
        numbers, categories = np.flatnonzero(is_number), np.flatnonzero(~is_number)
        gaps = self.features.iloc[:, numbers].isna().any().to_numpy(dtype=bool)
        levels = self.features.iloc[:, categories].nunique(dropna=False).to_numpy(dtype=np.intp)
        feature_of = np.concatenate([numbers, numbers[gaps], np.repeat(categories, levels.clip(max=MOST_CATEGORIES))])
        assert len(feature_of) == x.shape[1]
        return Encoded(encoder, x, feature_of)
