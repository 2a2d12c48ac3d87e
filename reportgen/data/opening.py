"""Opening every dataset of a spec."""

from collections.abc import Callable, Mapping

import pandas as pd

from reportgen.data.columns import expected_headers
from reportgen.data.joining import join_predictions
from reportgen.data.long_tables import unknown_models, with_a_row_a_case
from reportgen.data.records import from_frame, read_query
from reportgen.data.sources import PathReader, read_file, with_rows
from reportgen.data.table import Table
from reportgen.data.where import within_where
from reportgen.data.window import open_days, within_window
from reportgen.errors import Problems
from reportgen.spec.load import LoadedSpec


def open_tables(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems) -> dict[str, Table]:
    return with_rows_chosen(loaded, read_tables(loaded, frames, problems, read_file), problems)


def read_tables(
    loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems, read: PathReader
) -> dict[str, Table]:
    """Reads each dataset as its source has it, before any rows are chosen."""
    expected = expected_headers(loaded.spec)
    tables = {}
    for name, options in loaded.spec.datasets.items():
        with problems.gather():
            if name in frames:
                tables[name] = with_rows(from_frame(name, frames[name], options))
            elif options.window and (written := loaded.dated.get(("datasets", name, "path"))):
                tables[name] = open_days(loaded, ("datasets", name), written, options.window, options, expected, read)
            elif options.path is not None:
                tables[name] = with_rows(read(("datasets", name), options, loaded.origin, expected))
            elif options.sql and options.url_env:
                tables[name] = with_rows(read_query(name, options, loaded.origin))
    return tables


def with_rows_chosen(loaded: LoadedSpec, tables: dict[str, Table], problems: Problems) -> dict[str, Table]:
    """Applies each dataset's `where` and window, leaves one row for each case, and joins the models' predictions."""
    chosen = _each(within_where, loaded, tables, problems)
    if chosen.keys() == loaded.spec.datasets.keys():
        problems.extend(unknown_models(loaded, chosen))
    cases = _each(with_a_row_a_case, loaded, chosen, problems)
    return _each(within_window, loaded, join_predictions(loaded, cases, problems), problems)


def _each(
    step: Callable[[LoadedSpec, str, Table], Table], loaded: LoadedSpec, tables: dict[str, Table], problems: Problems
) -> dict[str, Table]:
    """Applies a step to each table, and leaves out those that it refuses."""
    done = {}
    for name, table in tables.items():
        with problems.gather():
            done[name] = step(loaded, name, table)
    return done
