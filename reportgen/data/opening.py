"""Opening every dataset of a spec."""

from collections.abc import Mapping

import pandas as pd

from reportgen.data.columns import expected_headers
from reportgen.data.sources import open_file, open_frame
from reportgen.data.table import Table
from reportgen.errors import Problems
from reportgen.spec.load import LoadedSpec


def open_tables(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], problems: Problems) -> dict[str, Table]:
    tables = {}
    for name, options in loaded.spec.datasets.items():
        with problems.gather():
            if name in frames:
                tables[name] = open_frame(name, frames[name], options)
            elif options.path is not None:
                tables[name] = open_file(name, options, loaded.origin, expected_headers(loaded.spec))
    return tables
