"""Everything that is learnt from training rows, in one place, so that a refit repeats it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cases import Labels
from reportgen.data.table import class_key
from reportgen.data.target import Target
from reportgen.errors import message_of
from reportgen.models.estimators import Modelling, gives_margins
from reportgen.models.weights import Weighting, weighting_of
from reportgen.spec.models import Balance, Method, Selection
from reportgen.stats.arrays import Bools, Floats, Ints, sum_by
from reportgen.stats.dealing import deal_at_random, deal_folds
from reportgen.stats.selection import Design, backward, forward

# Training rows, and their encoding as numbers.


MOST_CATEGORIES = 100


class Encoder:
    """Imputes and scales numbers, and one-hot encodes the other columns.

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
        """Gives a training row for each level of a category: those that have a column, in order, and the rare."""
        keys = pd.Series(_keys(features.iloc[:, ~self.is_number].iloc[:, number]), dtype=object).drop_duplicates()
        levels = pd.Index(self.one_hot.categories_[number], dtype=object)
        rows = keys.index[pd.Index(keys, dtype=object).get_indexer(levels)]
        infrequent = self.one_hot.infrequent_categories_[number]
        is_rare = levels.isin([] if infrequent is None else infrequent)
        return rows[~is_rare].tolist(), rows[is_rare].tolist()


def _keys(column: pd.Series) -> Any:
    """Gives the cells' canonical keys, so that the encoded columns' order, and so a seeded fit, ignores spelling."""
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
    rows: Labels
    target: Target

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def classes(self) -> int:
        """The number of classes in the task, which these rows may not all show."""
        return len(self.target.names)

    @property
    def strata(self) -> Ints:
        return self.target.strata(self.rows.truth)

    def take(self, keep: Bools | Ints) -> "Training":
        return Training(self.features.iloc[keep], self.rows.rows(keep), self.target)

    def deal(self, share: float, seed: list[int]) -> Bools:
        """Marks a random share of the rows, with classes in proportion and groups whole."""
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


def is_pipeline(estimator: Any) -> bool:
    """Says whether it is a pipeline, or a search, a calibration or an ensemble around one."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(hasattr(each, "steps") for each in (estimator, *nested))


@dataclass(frozen=True)
class OwnColumns:
    """Takes an encoder's place for a pipeline. That names its columns, so one that is left out is held constant."""

    constants: dict[str, Any]

    @classmethod
    def keeping(cls, features: pd.DataFrame, kept: tuple[int, ...]) -> "OwnColumns":
        left_out = features.drop(columns=features.columns[list(kept)])
        return cls({str(name): next(iter(column.mode()), np.nan) for name, column in left_out.items()})

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        frame = features.reset_index(drop=True)
        for name, value in self.constants.items():
            frame[name] = value
        return frame.infer_objects()


# Feature selection on training rows, in the user's own features.


PATH_STEPS = 60
# The path ends at this fraction of the penalty that keeps every feature out.
PATH_DEPTH = 0.01


def candidate_sizes(features: int) -> list[int]:
    """Gives the numbers of features to try, spaced geometrically up to all of them.

    >>> candidate_sizes(19), candidate_sizes(2000)
    ([1, 2, 3, 4, 6, 9, 13, 19], [1, 2, 5, 13, 29, 68, 159, 369, 860, 2000])
    """
    if features <= 8:
        return list(range(1, features + 1))
    return sorted(set(np.geomspace(1, features, 9 if features < 30 else 10).round().astype(int).tolist()))


def design_of(training: Training) -> Design:
    targets = training.target.as_columns(training.rows.truth)
    return Design.of(training.encoded.x, targets, training.rows.weight, training.encoded.feature_of)


def lasso_path(design: Design) -> tuple[Floats, Floats]:
    """Gives falling penalties, as fractions of the first, and each feature's coefficient at each.

    A feature of several columns, or for several classes, shows the size of its largest coefficient.
    """
    from sklearn import linear_model
    from sklearn.exceptions import ConvergenceWarning

    y = design.y[:, 0] if design.y.shape[1] == 1 else design.y
    with warnings.catch_warnings():
        # The end of the path converges slowly, and only the order of entry matters.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fractions = np.geomspace(1, PATH_DEPTH, PATH_STEPS)
        strongest = max(float(np.linalg.norm(design.x.T @ design.y, axis=1).max()), 1e-12) / len(y)
        _, path, _ = linear_model.lasso_path(design.x, y, alphas=strongest * fractions, max_iter=200)
    path = path.reshape(-1, design.x.shape[1], PATH_STEPS)
    blocks = [path[:, columns].reshape(-1, PATH_STEPS) for columns in design.columns]
    return fractions, np.array([np.abs(block).max(axis=0) if len(block) > 1 else block[0] for block in blocks])


def lasso_order(path: Floats) -> list[int]:
    """Gives the features that enter the path, in order of entry."""
    active = np.abs(path) > 1e-12
    entry = active.argmax(axis=1)
    order = np.lexsort((-np.abs(path[np.arange(len(path)), entry]), entry))
    return [int(each) for each in order if active[each].any()]


def choose_subsets(training: Training, method: Method, sizes: Sequence[int]) -> list[tuple[int, ...]]:
    """Gives the positions of the features that the method keeps at each size."""
    design = design_of(training)
    orders: dict[int, Sequence[int]] = {}
    if method == "lasso":
        order = lasso_order(lasso_path(design)[1])
        orders = {size: order[:size] for size in range(1, len(order) + 1)}
    elif method == "backward":
        orders = backward(design)
    elif method != "k_best":
        orders = forward(design, floating=method == "forward_backward")
    return design.subsets(orders, sizes)


# The recipe itself, which every fold and refit repeats.


INNER_FOLDS = 5


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder | OwnColumns
    # Which encoded columns it uses. None if it takes the user's own columns.
    columns: Bools | None
    # The user's names for the features that it uses.
    features: tuple[str, ...]
    estimator: Any
    modelling: Modelling
    classes: int

    def predict(self, features: pd.DataFrame) -> Floats:
        return self.predict_encoded(self.encoder.transform(features))

    def predict_encoded(self, x: Any) -> Floats:
        """Predicts from `x`, which is the output of this fit's own `encoder`."""
        x = x if self.columns is None else x[:, self.columns]
        return self.modelling.predict(self.estimator, x, list(range(self.classes)))

    def decide(self, features: pd.DataFrame) -> Any:
        """Gives the classes that the estimator itself answers with."""
        x: Any = self.encoder.transform(features)
        return self.estimator.predict(x if self.columns is None else x[:, self.columns])


@dataclass(frozen=True)
class Recipe:
    """Encode, select, balance, then fit a fresh copy of `estimator`."""

    estimator: Any
    modelling: Modelling
    seed: int
    select: Selection | None = None
    balance: Balance | None = None
    preprocess: bool | None = None

    @property
    def encodes(self) -> bool:
        return not is_pipeline(self.estimator) if self.preprocess is None else self.preprocess

    def reseeded(self, number: int) -> "Recipe":
        return replace(self, seed=(self.seed + 1 + number) % 2**32)

    def fit(self, training: Training) -> Fitted:
        if self.select is None:
            return self.fit_on(training, tuple(range(training.features.shape[1])))
        size = self.select.k or self._best_size(training, self.select.method)
        return self.fit_on(training, choose_subsets(training, self.select.method, [size])[0])

    def fit_on(self, training: Training, features: tuple[int, ...]) -> Fitted:
        """Fit on the features at these positions, with no selection."""
        estimator = self._seeded_copy()
        rows, weight = self._balanced(training)
        weighting = self._weighting(estimator) if np.ptp(weight) > 0 else Weighting()
        threaded = [key for key, value in _parameters_named(estimator, "n_jobs").items() if value is not None]
        x: Floats | pd.DataFrame
        encoder: Encoder | OwnColumns
        if self.encodes:
            encoder = training.encoded.encoder
            columns = np.isin(training.encoded.feature_of, features)
            x = training.encoded.x[np.ix_(rows, columns)]
        else:
            encoder = OwnColumns.keeping(training.features, features)
            columns = None
            x = encoder.transform(training.features.iloc[rows])
        y = training.target.as_fitted(training.rows)[rows]
        try:
            # Scaled, since regularisation would otherwise depend on the weights' unit.
            weighting.fit(estimator, x, y, weight / weight.mean())
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            hint = self._hint(training, error)
            if hint is None:
                raise
            first_line = message_of(error).strip().partition("\n")[0]
            raise ValueError(f"{first_line} ({hint})") from error
        for key in threaded:
            # Threads add up trees in any order, which changes the last bits and so the ties.
            estimator.set_params(**{key: 1})
        names = tuple(training.features.columns[list(features)])
        return Fitted(encoder, columns, names, estimator, self.modelling, training.classes)

    def _seeded_copy(self) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        for key, value in _parameters_named(estimator, "random_state").items():
            if value is None:
                estimator.set_params(**{key: self.seed})
        return estimator

    def _weighting(self, estimator: Any) -> Weighting:
        weighting = weighting_of(estimator)
        if weighting.parameter and not weighting.left_out:
            return weighting
        subject = " and ".join(weighting.left_out) or "it"
        if self.balance == "class_weight" and not weighting.parameter:
            raise ValueError(f"{subject} takes no sample weights; use `balance: upsample`")
        warnings.warn(f"{subject} takes no sample weights, so it was fitted without them", stacklevel=1)
        return weighting

    def _hint(self, training: Training, error: Exception) -> str | None:
        """Suggests a fix for a failure that may come from the form in which the features were given."""
        if self.encodes:
            wants_names = isinstance(error, IndexError | AttributeError) or "dataframe" in str(error).lower()
            return "if it needs the columns by name, set `preprocess: false`" if wants_names else None
        is_clean = (training.features.dtypes == np.float64).all() and training.features.notna().all(axis=None)
        return None if is_clean else "it is given text and gaps as they are; `preprocess: true` turns them into numbers"

    def _balanced(self, training: Training) -> tuple[Ints, Floats]:
        """Gives the rows to fit on and their weights. Balanced, every class has the same total weight."""
        rows: Ints = np.arange(len(training))
        if self.balance is None:
            return rows, training.rows.weight
        if self.balance != "class_weight":
            rows = self._resampled(training.strata)
        classes = training.strata[rows]
        weight = training.rows.weight[rows]
        return rows, weight / sum_by(classes, weight)[classes]

    def _resampled(self, classes: Ints) -> Ints:
        """Draws as many rows of each class as the largest has or, to down-sample, as the smallest has."""
        rng = np.random.default_rng([self.seed, 3])
        members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
        sizes = [len(rows) for rows in members]
        size = max(sizes) if self.balance == "upsample" else min(sizes)
        return np.sort(np.concatenate([np.resize(rng.permutation(rows), size) for rows in members]))

    def inner_folds(self, training: Training) -> list[Bools]:
        """Gives the held-out rows of each fold within the training rows."""
        fold = deal_folds(training.strata, training.rows.group, INNER_FOLDS, np.random.default_rng([self.seed, 4]))
        return [fold == each for each in np.unique(fold)]

    def fold_losses(self, training: Training, held_out: Bools, methods: list[Method], sizes: list[int]) -> Floats:
        """Gives each held-out row's loss, by method and size, with the features chosen on the other rows."""
        rest = training.take(~held_out)
        judged = training.take(held_out)
        x = rest.encoded.encoder.transform(judged.features)
        subsets = [choose_subsets(rest, method, sizes) for method in methods]
        # Balancing shifts the probabilities, which would blur what the features add.
        unbalanced = replace(self, balance=None)
        losses = {}
        for subset in {subset for each in subsets for subset in each}:
            fitted = unbalanced.fit_on(rest, subset)
            output = fitted.predict_encoded(x) if self.encodes else fitted.predict(judged.features)
            losses[subset] = squared_loss(output, judged.rows.truth, gives_margins(fitted.estimator))
        return np.array([[losses[subset] for subset in each] for each in subsets])

    def _best_size(self, training: Training, method: Method) -> int:
        sizes = candidate_sizes(training.features.shape[1])
        totals = [
            self.fold_losses(training, held_out, [method], sizes)[0] @ training.rows.weight[held_out]
            for held_out in self.inner_folds(training)
        ]
        return sizes[int(np.sum(totals, axis=0).argmin())]


def _parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """Gives the parameter of this name in the estimator and in each one nested in it, by its full key."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {key: value for key, value in parameters.items() if key.rpartition("__")[2] == name}


def squared_loss(output: Floats, truth: Floats, margins: bool) -> Floats:
    """Gives each row's squared error, or Brier score. Margins count as the decisions that they imply."""
    if output.ndim == 2:
        one_hot = truth[:, None] == np.arange(output.shape[1])
        summed: Floats = np.square(output - one_hot).sum(axis=1)
        return summed
    predicted = output >= 0 if margins else output
    return np.square(predicted - truth)
