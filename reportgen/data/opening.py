"""Opening every dataset of a spec."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from reportgen.data.columns import expected_headers
from reportgen.data.drawing import with_dates_settled
from reportgen.data.joining import join_predictions
from reportgen.data.labels import join_to_held, join_to_streamed
from reportgen.data.long_tables import unknown_models, with_a_row_a_case
from reportgen.data.partitions import Opened, Run, Stretch, divided, spans_of, whole_file
from reportgen.data.records import from_frame, read_query
from reportgen.data.sources import PathReader, Reader, combine_parts, files_at, read_file, with_rows
from reportgen.data.table import Table
from reportgen.data.totals import note_on_totals
from reportgen.data.where import within_where
from reportgen.data.window import open_days, within_window
from reportgen.errors import Problems
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.document import KeyPath, Origin
from reportgen.spec.load import LoadedSpec
from reportgen.storage import StoredFile


def open_tables(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems) -> dict[str, Table]:
    tables = with_rows_chosen(loaded, read_tables(loaded, frames, problems, read_file), problems)
    with problems.gather():
        return join_to_held(loaded, tables)
    return tables


def open_streamed(loaded: LoadedSpec, run: Run) -> dict[str, Opened]:
    """Does what `open_tables` does for streamed tables, whose rows are chosen a batch at a time."""
    opened = {name: with_dates_settled(loaded, name, each, run) for name, each in _open_spans(loaded, run).items()}
    return join_to_streamed(loaded, opened)


def _open_spans(loaded: LoadedSpec, run: Run) -> dict[str, Opened]:
    stretches: dict[str, list[Stretch]] = {name: [] for name in loaded.spec.datasets}

    def open_path(key: KeyPath, options: DatasetSpec, origin: Origin, expected: Collection[str]) -> Table:
        files, read = files_at(key, options, origin)
        tables = []
        for whole, sha256 in run(f"Opening {key[1]}", partial(_with_digest, read, options, expected), files):
            table = whole.source.table(whole.size, _no_cells, sha256)
            notes = (note_on_totals(table.source, whole.totals),) if whole.totals else ()
            tables.append(replace(table, caveats=table.caveats + notes))
            stretches[str(key[1])] += divided(whole)
        return combine_parts(origin.location(str(options.path)), files, tables)

    problems = Problems()
    tables = read_tables(loaded, {}, problems, open_path)
    problems.refuse_if_any()
    return {name: Opened(table, list(spans_of(stretches[name], table.headers))) for name, table in tables.items()}


def _with_digest(
    read: Reader, options: DatasetSpec, expected: Collection[str], file: StoredFile
) -> tuple[Stretch, str]:
    return whole_file(read, options, expected, file), file.sha256()


def _no_cells(position: int) -> pd.Series:
    raise TypeError("the cells of a streamed table are read in batches")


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
