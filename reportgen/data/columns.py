"""The columns that a spec names, and whether each table has them."""

from collections.abc import Iterator

from reportgen.data.table import Table
from reportgen.errors import Problem, suggest
from reportgen.spec.datasets import ColumnSplit
from reportgen.spec.document import KeyPath
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec

Named = list[tuple[KeyPath, str]]


def role_columns(spec: Spec) -> Named:
    return [((key,), name) for key in ("target", "id", "weight", "group", "time") if (name := getattr(spec, key))]


def amount_columns(spec: Spec) -> Named:
    own: Named = [((key, outcome), amount.column) for key, outcome, amount in spec.amounts() if amount.column]
    others = ((name, each) for name in spec.scenarios for each in amount_columns(spec.under(name)) if each not in own)
    return own + [(("scenarios", name, *path), column) for name, (path, column) in others]


def prediction_columns(spec: Spec) -> Named:
    return [(("models", name, key), column) for name, model in spec.models.items() for key, column in model.columns]


def reference_columns(spec: Spec) -> Named:
    if spec.reference is None:
        return []
    truth: Named = [(("reference", "truth"), spec.reference.truth)] if spec.reference.truth else []
    return truth + [(("reference", "labelers"), name) for name in spec.reference.labelers]


def split_columns(spec: Spec) -> Named:
    splits = {name: dataset.split for name, dataset in spec.datasets.items()}
    return [(("datasets", n, "split"), s.column) for n, s in splits.items() if isinstance(s, ColumnSplit)]


def feature_columns(spec: Spec) -> Named:
    return [(("features", key), name) for key, names in spec.features or () for name in names or ()]


def plotted_columns(spec: Spec) -> Named:
    return [(("plot_features",), name) for name in spec.plot_features]


def slice_columns(spec: Spec) -> Named:
    return [(("slices" if each in spec.slices else "gates",), each.column) for each in spec.slicings]


def expected_headers(spec: Spec) -> set[str]:
    kinds = (
        role_columns,
        amount_columns,
        prediction_columns,
        reference_columns,
        split_columns,
        feature_columns,
        slice_columns,
    )
    return {name for kind in kinds for _, name in kind(spec)}


def missing_columns(loaded: LoadedSpec, tables: dict[str, Table], headline_source: str | None) -> Iterator[Problem]:
    spec = loaded.spec

    def missing(path: KeyPath, name: str, table: Table) -> Problem:
        fix = suggest(name, filter(None, table.headers))
        return loaded.origin.problem(path, f'column "{name}" is not in {table.source}', fix)

    for source, table in tables.items():
        needed = role_columns(spec) + amount_columns(spec)
        needed += [(path, name) for path, name in split_columns(spec) if path[1] == source]
        # Elsewhere, a model without predictions loses only what needs that set.
        needed += prediction_columns(spec) + slice_columns(spec) if source == headline_source else []
        needed += [each for each in reference_columns(spec) if each[0][1] == "truth" and source == headline_source]
        yield from (missing(path, name, table) for path, name in needed if not table.has(name))
    if tables.keys() == spec.datasets.keys():
        for path, name in feature_columns(spec) + reference_columns(spec) + plotted_columns(spec):
            if tables and not any(table.has(name) for table in tables.values()):
                yield missing(path, name, next(iter(tables.values())))
