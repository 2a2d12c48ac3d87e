"""From a spec to its sets, with every problem of spec and data reported together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from reportgen.data.cases import Cases, read_cases, read_weights
from reportgen.data.columns import expected_headers, missing_columns, split_columns
from reportgen.data.features import choose_features, read_features
from reportgen.data.labels import Classes, find_classes
from reportgen.data.predictions import read_predictions
from reportgen.data.sources import open_file, open_frame
from reportgen.data.split import choose_headline, set_sources, split_rows
from reportgen.data.table import Table
from reportgen.errors import Problems, Refused
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Floats


@dataclass(frozen=True)
class DataSet:
    """The labelled rows of one set that carry weight. `predictions` is keyed by model."""

    source: str
    table: Table
    cases: Cases
    predictions: dict[str, Floats]
    unlabelled: int
    weightless: int
    features: pd.DataFrame | None = None


@dataclass(frozen=True)
class Data:
    sets: dict[str, DataSet]
    headline: str
    classes: Classes


def load_data(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems) -> Data:
    """`problems` holds what is already known to be wrong with the spec."""
    spec = loaded.spec
    tables = _open_tables(loaded, frames, problems)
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
    if tables and all(table.has(spec.target) for table in tables.values()) and loaded.intact("positive"):
        with problems.gather():
            classes = find_classes(list(tables.values()), loaded)
    problems.refuse_if_any()

    sets = {}
    for source, table in tables.items():
        with problems.gather():
            for name, rows in split_rows(spec, source, table, classes).items():
                sets[name] = _read_set(loaded, name, source, table.rows(rows), classes, name == headline)
    problems.refuse_if_any()
    _check_costs(loaded, sets[headline].cases)
    return Data(_with_features(loaded, {name: sets[name] for name in sources}), headline, classes)


def _open_tables(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems) -> dict[str, Table]:
    tables = {}
    for name, options in loaded.spec.datasets.items():
        with problems.gather():
            if name in frames:
                tables[name] = open_frame(name, frames[name], options)
            elif options.path is not None:
                tables[name] = open_file(name, options, loaded.origin, expected_headers(loaded.spec))
    return tables


def _read_set(loaded: LoadedSpec, name: str, source: str, table: Table, classes: Classes, is_headline: bool) -> DataSet:
    spec = loaded.spec
    labelled = table.rows(classes.is_known(table, spec.target))
    if not len(labelled):
        cause = f'set "{name}" has no labelled rows'
        raise Refused(loaded.origin.problem(("datasets", source), cause, "add rows, or change the split"))
    used = labelled.rows(read_weights(labelled, spec) > 0)
    problems, predictions = Problems(), {}
    for model_name, model in spec.models.items():
        with problems.gather():
            values = read_predictions(used, spec, model, classes, required=is_headline)
            if values is not None:
                predictions[model_name] = values
    with problems.gather():
        cases = read_cases(used, spec, classes)
    if predictions and pd.DataFrame(predictions).isna().any(axis="columns").all():
        cause = f'no row of set "{name}" is scored by every model'
        problems.append(loaded.origin.problem(("models",), cause, "score the same rows with each model"))
    problems.refuse_if_any()
    return DataSet(source, used, cases, predictions, len(table) - len(labelled), len(labelled) - len(used))


def _check_costs(loaded: LoadedSpec, cases: Cases) -> None:
    if max(cases.regrets) < 0:
        cause = "both kinds of mistake pay better than the right answers"
        fix = "check whether `costs` and `benefits` are swapped; write money lost as a positive cost"
        raise Refused(loaded.origin.problem(("costs" if loaded.spec.costs else "benefits",), cause, fix))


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
    if fits_models and not train.cases.smaller_class:
        cause = "the training rows hold only one class, so nothing can be fitted"
        raise Refused(loaded.origin.problem(("datasets", train.source), cause, "add rows of the other class"))
    if not names:
        return sets
    frames = read_features(loaded, names, {name: data.table for name, data in sets.items()}, train.table)
    return {name: replace(data, features=frames[name]) for name, data in sets.items()}
