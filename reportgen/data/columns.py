"""The columns that a spec names, and whether each table has them."""

from collections.abc import Iterator

from reportgen.data.table import Table
from reportgen.errors import Problem, suggest
from reportgen.spec.datasets import ColumnSplit
from reportgen.spec.document import KeyPath
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec

# Columns, each with the key of the spec that names it.
Named = list[tuple[KeyPath, str]]


def role_columns(spec: Spec) -> Named:
    roles = {"target": spec.target, "id": spec.id, "weight": spec.weight, "group": spec.group, "time": spec.time}
    roles["treated"] = spec.treated
    return [((key,), name) for key, name in roles.items() if name]


def series_columns(spec: Spec) -> Named:
    return [(("series",), name) for name in spec.series]


def horizon_columns(spec: Spec) -> Named:
    """Lists the column that says how far ahead a forecast was made. A table of past outcomes needs none."""
    named = {"horizon": spec.horizon_column, "cutoff": spec.cutoff}
    return [((key,), name) for key, name in named.items() if name]


def amount_columns(spec: Spec) -> Named:
    """Lists the columns of the spec's own costs and benefits, and any more that its scenarios need."""
    own: Named = [((key, outcome), name) for key, outcome, amount in spec.amounts() for name in amount.columns]
    of_scenarios: Named = []
    for scenario in spec.scenarios:
        for path, column in amount_columns(spec.under(scenario)):
            if (path, column) not in own:
                of_scenarios.append((("scenarios", scenario, *path), column))
    return own + of_scenarios


def prediction_columns(spec: Spec) -> Named:
    return [(("models", name, key), column) for name, model in spec.models.items() for key, column in model.columns]


def version_columns(spec: Spec) -> Named:
    return [(("models", name, "version"), spec.in_table(key)) for name, key in spec.version_slices.items()]


def where_columns(spec: Spec) -> Named:
    """Lists the columns that choose a model's rows in a long dataset, and those that hold its output there."""
    return [
        (("models", name, "where"), column)
        for name, model in spec.models.items()
        if model.where and model.path is None
        for column in (*model.where, *(column for _, column in model.read_columns))
    ]


def true_function_columns(spec: Spec) -> Named:
    if spec.reference is None or not spec.reference.truth:
        return []
    return [(("reference", "truth"), spec.reference.truth)]


def reference_columns(spec: Spec) -> Named:
    if spec.reference is None:
        return []
    return true_function_columns(spec) + [(("reference", "labelers"), name) for name in spec.reference.labelers]


def split_columns(spec: Spec) -> Named:
    return [
        (("datasets", name, "split"), dataset.split.column)
        for name, dataset in spec.datasets.items()
        if isinstance(dataset.split, ColumnSplit)
    ]


def feature_columns(spec: Spec) -> Named:
    if spec.features is None:
        return []
    return [(("features", key), name) for key, names in spec.features if names for name in names]


def plotted_columns(spec: Spec) -> Named:
    return [(("plot_features",), name) for name in spec.plot_features]


def slice_columns(spec: Spec) -> Named:
    return [(spec.key_of_slicing(each), spec.in_table(name)) for each in spec.slicings for name in each.columns]


def tag_columns(spec: Spec) -> Named:
    return [(("tags",), name) for name in (spec.tags.names if spec.tags else ())]


def inspected_columns(spec: Spec) -> Named:
    """Lists the columns that are searched for weak segments, or shown with examples."""
    shown = spec.report.examples.columns if spec.report.examples else ()
    searched: Named = [(("segments",), name) for name in spec.segments or ()]
    return searched + [(("report", "examples", "columns"), name) for name in shown]


def input_columns(spec: Spec) -> set[str]:
    """Gives the columns that the figures need from every row, besides the predictions."""
    kinds = (
        amount_columns,
        reference_columns,
        split_columns,
        slice_columns,
        tag_columns,
        series_columns,
        horizon_columns,
    )
    roles = {name for key, name in role_columns(spec) if key != ("id",)}
    return roles | {name for kind in kinds for _, name in kind(spec)}


def measured_columns(spec: Spec) -> set[str]:
    return input_columns(spec) | {name for _, name in prediction_columns(spec)}


def case_columns(spec: Spec) -> list[str]:
    """Lists the columns that describe a case, whichever model's row they are read from. The target comes first."""
    outputs = {name for _, name in prediction_columns(spec) + version_columns(spec)}
    return [spec.target, *sorted(measured_columns(spec) - outputs - {spec.target})]


def expected_headers(spec: Spec) -> set[str]:
    kinds = (role_columns, feature_columns, inspected_columns, where_columns)
    filters = {name for dataset in spec.datasets.values() for name in dataset.where or ()}
    return measured_columns(spec) | filters | {name for kind in kinds for _, name in kind(spec)}


def missing_columns(loaded: LoadedSpec, tables: dict[str, Table], headline_source: str | None) -> Iterator[Problem]:
    spec = loaded.spec

    def missing(path: KeyPath, name: str, table: Table) -> Problem:
        fix = suggest(name, filter(None, table.headers))
        return loaded.origin.problem(path, f'column "{name}" is not in {table.source}', fix)

    for source, table in tables.items():
        # A set from before the model acted needs no column of treated rows.
        roles = [each for each in role_columns(spec) if each[0] != ("treated",) or source == headline_source]
        if spec.labels or not loaded.intact("labels"):
            # A table lacks its target only if the join was refused, which says why.
            roles = [each for each in roles if each[0] != ("target",)]
        needed = roles + amount_columns(spec) + series_columns(spec)
        needed += [(path, name) for path, name in split_columns(spec) if path[1] == source]
        if source == headline_source:
            # Elsewhere, a model without predictions loses only what needs that set.
            needed += prediction_columns(spec) + slice_columns(spec) + true_function_columns(spec)
            needed += tag_columns(spec) + inspected_columns(spec) + horizon_columns(spec)
        yield from (missing(path, name, table) for path, name in needed if not table.has(name))
    if tables and tables.keys() == spec.datasets.keys():
        # These need be in only one table.
        for path, name in feature_columns(spec) + reference_columns(spec) + plotted_columns(spec):
            if not any(table.has(name) for table in tables.values()):
                yield missing(path, name, next(iter(tables.values())))
