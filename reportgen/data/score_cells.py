"""Reading cells that each hold several scores: a list, a Spark vector, or a record for each class."""

import ast
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import as_text
from reportgen.data.table import MISSING, Table
from reportgen.stats.arrays import Floats

# Scores by position, or by the name of their class.
Cell = list[float] | dict[str, float]

MOST_SCORES = 200
CELLS_TO_SAMPLE = 50
LABEL_KEYS = ("label", "class")
SCORE_KEYS = ("prob", "score", "probability")
# What Python prints around a list or a number: array([0.1]), np.float32(0.1), DenseVector([0.1]).
PRINTED_TYPE = re.compile(r"\b(?:array|tensor|np\.\w+|DenseVector|SparseVector)(?=\()|,\s*dtype=\w+")
NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
PLAIN_LIST = re.compile(rf"[\[{{]?\s*({NUMBER}(?:(?:\s*,\s*|\s+){NUMBER})*)\s*[\]}}]?")
# Without brackets it takes two decimal points to tell a list from 0,5 or 1 234.5.
LIST_MARK = re.compile(r"^[\[{]|^\(\d+,\s*\[|^\w+\(|\.\d*[,\s]+[+-]?\d*\.")


@dataclass(frozen=True)
class CellScores:
    """A row of `values` for each cell, with NaN for a score that it lacks. Lists have no `labels`."""

    values: Floats
    labels: tuple[str, ...] | None


def holds_score_cells(table: Table, name: str) -> bool:
    """Says whether the column holds lists or records of scores, judging by its first filled cells."""
    if name in table.joined:
        return any(holds_score_cells(part.table, part.name) for part in table.parts(name))
    column = table.column(name)
    if column.dtype.kind in "biufmM":
        return False
    filled = _filled(column.iloc[:CELLS_TO_SAMPLE])
    if filled.empty:
        filled = _filled(column).iloc[:CELLS_TO_SAMPLE]
    return any(_is_score_cell(cell) for cell in filled)


def _filled(column: pd.Series) -> pd.Series:
    present = column.dropna()
    if present.dtype == object:
        return present
    return present[~as_text(present).str.lower().isin(MISSING).to_numpy()]


def _is_score_cell(cell: Any) -> bool:
    if isinstance(cell, str) and not LIST_MARK.search(cell.strip()):
        return False
    try:
        return parse_cell(cell) is not None
    except ValueError:
        return False


def read_score_cells(table: Table, name: str) -> CellScores:
    cells: list[Cell | None] = []
    for row, stored in enumerate(_stored_cells(table, name)):
        try:
            cells.append(parse_cell(stored))
        except ValueError:
            fix = "write a list of numbers, or a record with `label` and `prob` for each class"
            raise table.refusal(name, np.arange(len(table)) == row, "{cell} is not a list of scores", fix) from None
    first = next((cell for cell in cells if cell is not None), [])
    unlike = np.array([cell is not None and _form(cell) != _form(first) for cell in cells], dtype=bool)
    if unlike.any():
        cause = f"{{cell}} holds {_form(cells[int(unlike.argmax())] or [])}, and earlier rows hold {_form(first)}"
        raise table.refusal(name, unlike, cause, "give every row a score for each class")
    if isinstance(first, list):
        gap = [np.nan] * len(first)
        return CellScores(np.array([cell or gap for cell in cells], dtype=np.float64), None)
    records = pd.DataFrame([cell or {} for cell in cells], dtype=np.float64)
    return CellScores(records.to_numpy(), tuple(records.columns))


def _form(cell: Cell) -> str:
    return "records" if isinstance(cell, dict) else f"a list of {len(cell)}"


def _stored_cells(table: Table, name: str) -> list[Any]:
    if name not in table.joined:
        return table.column(name).tolist()
    cells: list[Any] = [None] * len(table)
    for other, own_name, match in table.parts(name):
        theirs = other.column(own_name).tolist()
        for row in np.flatnonzero(match >= 0):
            cells[row] = theirs[match[row]]
    return cells


def parse_cell(cell: Any) -> Cell | None:
    """Reads a cell's scores, or gives None if it is empty. Raises ValueError for one that holds something else.

    >>> parse_cell("[0.25 0.75]"), parse_cell("(3,[1],[1.0])"), parse_cell("[{'label': 'a', 'prob': 0.5}]")
    ([0.25, 0.75], [0.0, 1.0, 0.0], {'a': 0.5})
    """
    if isinstance(cell, str):
        if cell.strip().lower() in (*MISSING, "none"):
            return None
    elif pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    try:
        scores = _scores(_from_text(cell.strip()) if isinstance(cell, str) else cell)
    except (TypeError, LookupError, SyntaxError, OverflowError, RecursionError, MemoryError) as error:
        raise ValueError("not scores") from error
    if len(scores) > MOST_SCORES:
        raise ValueError("too many scores")
    return scores or None


def _from_text(text: str) -> Any:
    if plain := PLAIN_LIST.fullmatch(text):
        return plain[1].replace(",", " ").split()
    try:
        return json.loads(text)
    except ValueError:
        value = ast.literal_eval(PRINTED_TYPE.sub("", text))
    # Spark prints a sparse vector as (size, indices, values), or as (size, {index: value}).
    match value:
        case tuple([int(size), list(indices), list(values)]):
            return _dense(size, indices, values)
        case tuple([int(size), dict(entries)]):
            return _dense(size, list(entries), list(entries.values()))
    return value


def _scores(value: Any) -> Cell:
    if hasattr(value, "toArray"):
        # A Spark vector in a DataFrame.
        value = value.toArray()
    if isinstance(value, Mapping):
        return _from_mapping(value)
    if not isinstance(value, list | tuple | np.ndarray):
        raise TypeError("not a list")
    items = list(value)
    if items and isinstance(items[0], Mapping):
        return _by_label([(_field(item, LABEL_KEYS), _field(item, SCORE_KEYS)) for item in items])
    if items and isinstance(items[0], tuple):
        # Parquet's map type.
        return _by_label(items)
    if len(items) == 1 and isinstance(items[0], list | np.ndarray):
        # A batch of one row.
        return _scores(items[0])
    return [_number(item) for item in items]


def _from_mapping(value: Mapping[Any, Any]) -> Cell:
    if "values" in value:
        # Spark's vector, in which type 0 is sparse and type 1 is dense.
        if value.get("type") == 0:
            return _dense(int(value["size"]), value["indices"], value["values"])
        return _scores(value["values"])
    if any(key in value for key in LABEL_KEYS):
        return _scores([value])
    if "score" in value:
        # SageMaker's record: one score, or a list in the order of the classes.
        return _scores(np.atleast_1d(value["score"]))
    return _by_label(list(value.items()))


def _dense(size: int, indices: Any, values: Any) -> list[float]:
    if size > MOST_SCORES:
        raise ValueError("too many scores")
    dense = [0.0] * size
    for index, value in zip(indices, values, strict=True):
        dense[int(index)] = _number(value)
    return dense


def _by_label(pairs: list[tuple[Any, Any]]) -> dict[str, float]:
    scores = {str(label): _number(score) for label, score in pairs}
    if len(scores) < len(pairs):
        raise ValueError("a class occurs twice")
    return scores


def _field(record: Mapping[Any, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in record:
            return record[key]
    raise KeyError(keys[0])


def _number(value: Any) -> float:
    if value is None:
        return np.nan
    # Single precision goes through its text, so that its 0.7 reaches a threshold of 0.7.
    return float(str(value)) if isinstance(value, np.float32) else float(value)
