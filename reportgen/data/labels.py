"""Matching and counting labels, however they are spelt."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from reportgen.data.table import MISSING, Table, name_key
from reportgen.errors import Refused
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Bools, Floats


def class_key(label: str) -> str:
    """
    >>> [class_key(label) for label in ["1.0", "TRUE", "False.", " Churn", "010"]]
    ['1', '1', '0', 'churn', '010']
    """
    key = re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", name_key(label))
    return {"true": "1", "false": "0"}.get(key.removesuffix("."), key)


def matching(table: Table, name: str, *keys: str | None) -> Bools:
    codes, cells = table.codes(name)
    return np.array([class_key(cell) in keys for cell in cells], dtype=bool).take(codes)


def class_numbers(table: Table, name: str, labels: Sequence[str]) -> Floats:
    """Each row's place among the labels, or NaN."""
    place = {class_key(label): number for number, label in enumerate(labels)}
    codes, cells = table.codes(name)
    return np.array([place.get(class_key(cell), np.nan) for cell in cells], dtype=np.float64).take(codes)


def commonest_first(table: Table, name: str) -> list[tuple[str, int]]:
    """Each distinct cell, with its number of rows."""
    cells = table.distinct(name)[1].tolist()
    counts = table.rows_by_code(name)
    return sorted(zip(cells, counts.tolist(), strict=True), key=lambda each: -each[1])


def count_labels(
    tables: Sequence[Table], loaded: LoadedSpec, named: Collection[str | None]
) -> tuple[Counter[str], dict[str, str]]:
    """Each class's rows and its spelling, by key. "NA" and its like are classes only when the spec names them."""
    spec = loaded.spec
    rows: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for table in tables:
        for cell, number in commonest_first(table, spec.target):
            key = class_key(cell)
            if key not in MISSING or key in named:
                rows[key] += number
                spelling.setdefault(key, cell)
    if not rows:
        cause = f'column "{spec.target}" holds no labels'
        raise Refused(loaded.origin.problem(("target",), cause, "name the column with the true outcomes"))
    return rows, spelling
