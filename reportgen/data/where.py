"""The rows that a `where` chooses: those whose cells have the values that it lists."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen.data.table import Table, class_key
from reportgen.errors import Caveat, Problem, Refused, suggest
from reportgen.numerals import count, plain
from reportgen.spec.document import KeyPath
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Bools

Where = Mapping[str, Sequence[str]]


def _key(cell: str) -> str:
    """Gives the key by which cells match: a label's, but a tuning parameter may have an exponent or a decimal comma.

    >>> [_key(cell) for cell in ["Forest ", "1.0", "1e-04", "2,5E-01", "1.0E+00", "0,5", "1.10"]]
    ['forest', '1', '0.0001', '0.25', '1', '0.5', '1.10']
    """
    key = re.sub(r"^(-?\d+),(?=\d+(e[+-]\d+)?$)", r"\1.", class_key(cell))
    has_exponent = re.fullmatch(r"-?\d(\.\d+)?e[+-]\d{1,3}", key)
    return np.format_float_positional(float(key), trim="-") if has_exponent else key


def rows_where(table: Table, where: Where) -> Bools:
    """Marks the rows that `where` chooses. No row matches in a column that is not there."""
    chosen = np.full(len(table), all(map(table.has, where)))
    for name in filter(table.has, where):
        wanted = set(map(_key, where[name]))
        codes, cells = table.codes(name)
        chosen &= np.array([_key(cell) in wanted for cell in cells], dtype=bool)[codes]
    return chosen


def where_problems(loaded: LoadedSpec, key: KeyPath, table: Table, where: Where) -> list[Problem]:
    """Lists the faults of a `where`: it names a column or a value that the table lacks, or it chooses no row."""
    problems = []
    for name in where:
        if not table.has(name):
            fix = suggest(name, filter(None, table.headers))
            problems.append(loaded.origin.problem((*key, name), f'column "{name}" is not in {table.source}', fix))
    for name, value in _absent_values(table, where):
        cause = f'no row of {table.source} has "{value}" in column "{name}"'
        cells = list(filter(None, table.codes(name)[1]))
        fix = suggest(value, cells) if cells else "name another column, since this one is empty"
        problems.append(replace(loaded.origin.problem((*key, name), cause, fix), quotes_data=True))
    if not problems and not rows_where(table, where).any():
        cause = f"no row of {table.source} has all of these values at once"
        problems.append(loaded.origin.problem(key, cause, "list values that occur together in a row"))
    return problems


def _absent_values(table: Table, where: Where) -> Iterator[tuple[str, str]]:
    for name in filter(table.has, where):
        present = set(map(_key, table.codes(name)[1]))
        yield from ((name, value) for value in where[name] if _key(value) not in present)


def within_where(loaded: LoadedSpec, name: str, table: Table) -> Table:
    """Gives the rows that a dataset's `where` keeps, with a note that counts the others."""
    where = loaded.spec.datasets[name].where
    if where is None:
        return table
    key = ("datasets", name, "where")
    kept = rows_where(table, where)
    # One day may well lack one of several values, and its audit must still run.
    is_of_a_day = any(path[:2] == ("datasets", name) for path in loaded.dated)
    if not (is_of_a_day and kept.any()) and (problems := where_problems(loaded, key, table, where)):
        raise Refused(*problems)
    caveats = [
        Caveat("absent_value", f'No row of {name} has "{value}" in the column "{column}", though the spec lists it.')
        for column, value in _absent_values(table, where)
    ]
    rows = table.rows_in_all
    if left_out := rows - table.rows(kept).rows_in_all:
        wanted = " and ".join(f"{column} is {' or '.join(values)}" for column, values in where.items())
        text = f"Left out of {name}: {plain(left_out)} of {count(rows, 'row')}. Only those where {wanted} count."
        caveats.append(Caveat("other_rows", text, "note"))
    return replace(table.rows(kept), caveats=(*table.caveats, *caveats))
