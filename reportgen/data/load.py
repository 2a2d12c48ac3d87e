"""From a spec to its sets, with every problem of spec and data reported together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.cases import Cases, Rows, read_rows, read_weights
from reportgen.data.columns import missing_columns, split_columns
from reportgen.data.features import choose_features, read_features
from reportgen.data.opening import open_tables
from reportgen.data.predictions import read_band, read_predictions, with_known_kind
from reportgen.data.reference import read_reference
from reportgen.data.split import assign_folds, choose_headline, set_sources, split_rows
from reportgen.data.table import Table
from reportgen.data.target import ManyClasses, Target, find_target
from reportgen.errors import Problems, Refused
from reportgen.spec.datasets import FoldSplit
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class DataSet:
    """The labelled rows of one set that carry weight. `predictions` and `bands` are keyed by model."""

    source: str
    table: Table
    cases: Rows
    predictions: dict[str, Floats]
    bands: dict[str, Floats]
    reference: dict[str, Floats]
    unlabelled: int
    weightless: int
    features: pd.DataFrame | None = None


@dataclass(frozen=True)
class Data:
    sets: dict[str, DataSet]
    headline: str
    target: Target

    @property
    def fold(self) -> Ints | None:
        """Each training row's fold, if they are cross-validated."""
        return next((each.cases.fold for each in self.sets.values() if each.cases.fold is not None), None)


def load_data(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems) -> Data:
    """`problems` holds what is already known to be wrong with the spec."""
    spec = loaded.spec
    tables = open_tables(loaded, frames, problems)
    sources, headline = {}, ""
    can_split = all(source in tables and tables[source].has(name) for (_, source, _), name in split_columns(spec))
    if spec.datasets and can_split and loaded.intact("datasets") and loaded.intact("headline"):
        with problems.gather():
            sources = set_sources(loaded, tables)
            headline = choose_headline(loaded, list(sources))
    only_source = next(iter(spec.datasets)) if len(spec.datasets) == 1 else None
    problems += missing_columns(loaded, tables, sources.get(headline, only_source))
    if sources and "train" not in sources:
        for name in (name for name, model in spec.models.items() if model.estimator):
            fix = "add a `train` set, or a `split` that gives one"
            problems.append(loaded.origin.problem(("models", name), "an estimator needs training rows", fix))
    has_target = tables and all(table.has(spec.target) for table in tables.values())
    if has_target and loaded.intact("positive") and loaded.intact("task"):
        with problems.gather():
            target = find_target(list(tables.values()), loaded)
    problems.refuse_if_any()

    models = {name: with_known_kind(model, tables.values(), target) for name, model in spec.models.items()}
    as_read, sets = replace(loaded, spec=spec.model_copy(update={"models": models})), {}
    for source, table in tables.items():
        with problems.gather():
            for name, rows in split_rows(spec, source, table, target).items():
                sets[name] = _read_set(as_read, name, source, table.rows(rows), target, name == headline)
    problems.refuse_if_any()
    _check_costs(loaded, sets[headline].cases, target)
    _check_prevalence(loaded, sets)
    return Data(_with_features(loaded, {name: sets[name] for name in sources}), headline, target)


def _read_set(loaded: LoadedSpec, name: str, source: str, table: Table, target: Target, is_headline: bool) -> DataSet:
    spec = loaded.spec
    labelled = table.rows(~np.isnan(target.truth(table, spec.target)))
    if not len(labelled):
        cause = f'set "{name}" has no labelled rows'
        raise Refused(loaded.origin.problem(("datasets", source), cause, "add rows, or change the split"))
    used = labelled.rows(read_weights(labelled, spec) > 0)
    problems, predictions, bands, split = Problems(), {}, {}, spec.datasets[source].split
    folds = split.folds if isinstance(split, FoldSplit) else 0
    # The columns of a cross-validated file are out-of-fold predictions, not training ones.
    for model_name, model in spec.models.items() if not (folds and name == "train") else ():
        with problems.gather():
            values = read_predictions(used, spec, model, target, required=is_headline)
            if values is not None:
                predictions[model_name] = values
                if (band := read_band(used, model, values)) is not None:
                    bands[model_name] = band
    with problems.gather():
        cases = read_rows(used, spec, target)
        if folds and name != "train":
            cases = replace(cases, fold=assign_folds(loaded, source, used, cases, folds))
    with problems.gather():
        reference = read_reference(used, spec, target)
    if not shared_rows(predictions, len(used)).any():
        cause = f'no row of set "{name}" is scored by every model'
        problems.append(loaded.origin.problem(("models",), cause, "score the same rows with each model"))
    problems.refuse_if_any()
    left_out = len(table) - len(labelled), len(labelled) - len(used)
    return DataSet(source, used, cases, predictions, bands, reference, *left_out)


def shared_rows(predictions: dict[str, Floats], rows: int) -> Bools:
    """The rows that every model scored."""
    shared = np.full(rows, True)
    for values in predictions.values():
        shared &= ~np.isnan(values).reshape(rows, -1).any(axis=1)
    return shared


def _check_costs(loaded: LoadedSpec, cases: Rows, target: Target) -> None:
    cause, fix = "", "write money lost as a positive cost"
    if isinstance(cases, Cases):
        cause = "both kinds of mistake pay better than the right answers" if max(cases.regrets) < 0 else ""
        fix = f"check whether `costs` and `benefits` are swapped; {fix}"
    elif isinstance(target, ManyClasses):
        cause = "" if (target.cost.diagonal() < target.cost.T).any() else "no mistake costs more than the right answer"
    elif loaded.spec.costs and (min(map(np.min, cases.cost.values())) < 0 or not np.any(list(cases.cost.values()))):
        cause = "an error must cost something, and cannot earn money"
    if cause:
        raise Refused(loaded.origin.problem(("costs" if loaded.spec.costs else "benefits",), cause, fix))


def _check_prevalence(loaded: LoadedSpec, sets: dict[str, DataSet]) -> None:
    for name, data in sets.items() if loaded.spec.prevalence else ():
        if not np.ptp(data.cases.truth[shared_rows(data.predictions, len(data.cases))]):
            cause = f'set "{name}" holds one class, so it cannot be reweighted'
            raise Refused(loaded.origin.problem(("prevalence",), cause, "add rows of the other class"))


def _with_features(loaded: LoadedSpec, sets: dict[str, DataSet]) -> dict[str, DataSet]:
    spec = loaded.spec
    fits_models = any(model.estimator for model in spec.models.values())
    # Without an estimator the file is an export of scores, whose stray columns must not feed a baseline.
    if "train" not in sets or not (fits_models or spec.features):
        return sets
    train = sets["train"]
    names = choose_features(loaded, train.table)
    if fits_models and not names:
        raise Refused(loaded.origin.problem(("features",), "no column is left as a feature", "list some"))
    if fits_models and not np.ptp(train.cases.truth):
        noun = "value" if spec.task == "regression" else "class"
        cause = f"the training rows hold only one {noun}, so nothing can be fitted"
        raise Refused(loaded.origin.problem(("datasets", train.source), cause, f"add rows of another {noun}"))
    if not names:
        return sets
    frames = read_features(loaded, names, {name: data.table for name, data in sets.items()}, train.table)
    return {name: replace(data, features=frames[name]) for name, data in sets.items()}
