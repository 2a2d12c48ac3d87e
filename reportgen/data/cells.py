"""A column's cells as text, or as codes into its distinct cells, whatever type it was stored in."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray
from pyarrow import compute

from reportgen.stats.arrays import BLOCK, Ints, blocks

Codes = NDArray[np.signedinteger[Any]]
# Text in Arrow's memory, with NaN for a gap. pandas 2.2 has another name for it.
TEXT: Any = "string[pyarrow_numpy]" if pd.__version__.startswith("2.2.") else pd.StringDtype("pyarrow", np.nan)
CODED_TEXT = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())

# Whole numbers that span less than this are coded by subtraction, which needs no hashing.
NARROW_RANGE = 2**15
FIRST_ROWS = 2000


def is_dictionary(column: pd.Series) -> bool:
    """Says whether the column is dictionary-encoded, which stores each distinct cell once."""
    return isinstance(column.dtype, pd.ArrowDtype) and pyarrow.types.is_dictionary(column.dtype.pyarrow_dtype)


def is_arrow_text(kind: Any) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def from_arrow(column: Any) -> pd.Series:
    """Converts a chunked Arrow array to a series of the plainest type that loses nothing."""
    kind = column.type
    if pyarrow.types.is_decimal(kind):
        column = _from_decimals(column)
    elif kind in (pyarrow.binary(), pyarrow.large_binary()):
        # Older writers store text as bytes. Bytes that are not text stay as they are.
        with suppress(pyarrow.ArrowInvalid):
            column = column.cast(pyarrow.string())
    if is_arrow_text(column.type):
        column = column.cast(pyarrow.string()).dictionary_encode()
    # As floats, whole numbers with gaps would lose digits.
    if column.type == CODED_TEXT or (pyarrow.types.is_integer(column.type) and column.null_count):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    series: pd.Series = column.to_pandas(date_as_object=False)
    return series


def _from_decimals(column: Any) -> Any:
    with suppress(pyarrow.ArrowInvalid):
        return column.cast(pyarrow.int64())
    text = column.cast(pyarrow.string())
    # Whole numbers too long for 64 bits are ids. Through its text, a fraction becomes the nearest float.
    return text if column.type.scale == 0 else text.cast(pyarrow.float64())


def repeated_text(cell: str, rows: int) -> pd.Series:
    return from_arrow(pyarrow.chunked_array([pyarrow.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [cell])]))


def as_strings(column: pd.Series) -> pd.Series:
    if is_dictionary(column):
        return pd.Series(pyarrow.array(column).cast(pyarrow.large_string()), dtype=TEXT)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == TEXT:
        # pandas would make a Python string of every row.
        return pd.Series(column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True), column.index)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return pd.Series(pyarrow.array(column.to_numpy()).cast(pyarrow.large_string()), column.index, dtype=TEXT)
    if column.dtype == object:
        # pandas would decode bytes, and fail on those that are not text.
        column = column.map(lambda cell: cell.hex() if isinstance(cell, bytes) else str(cell), na_action="ignore")
    return column.astype(TEXT)


def as_text(column: pd.Series) -> pd.Series:
    return as_strings(column).fillna("").str.strip()


def fully_match(cells: pd.Series, pattern: str) -> NDArray[np.bool_]:
    """Marks the cells that match in full. The pattern is grouped: pandas 2.2 anchors only the outer ends of a|b."""
    return cells.str.fullmatch(f"(?:{pattern})", na=False).to_numpy(dtype=bool)


def encode(column: pd.Series) -> tuple[Codes, pd.Series]:
    """Gives each row's code and the sorted distinct cells, as stripped text.

    >>> codes, cells = encode(pd.Series(["b", " a", None, "a"]))
    >>> codes.tolist(), cells.tolist()
    ([2, 1, 0, 1], ['', 'a', 'b'])
    """
    raw, values = raw_codes(column)
    # In Arrow, since every batch comes here and pandas takes a millisecond however few the values are.
    text = compute.utf8_trim_whitespace(pyarrow.array(as_strings(values), pyarrow.large_string()).fill_null(""))
    distinct = text.unique().sort()
    merged = compute.index_in(text, distinct).to_numpy()
    is_in_order = np.array_equal(merged, np.arange(len(merged)))
    kind = _code_type(len(distinct))
    codes = raw.astype(kind) if is_in_order else _looked_up(merged.astype(kind), raw)
    return without_unused(codes, pd.Series(distinct, dtype=TEXT))


def _looked_up(table: Codes, codes: Codes) -> Codes:
    """Gives `table[codes]`. It goes a block at a time, since NumPy first widens the codes."""
    found = np.empty(len(codes), table.dtype)
    for rows in blocks(len(codes)):
        found[rows] = table.take(codes[rows])
    return found


def without_unused(codes: Codes, cells: pd.Series) -> tuple[Codes, pd.Series]:
    used = np.zeros(len(cells), dtype=bool)
    for rows in blocks(len(codes), max(BLOCK, len(cells))):
        used[codes[rows]] = True
        if used.all():
            return codes, cells
    return _looked_up((used.cumsum() - 1).astype(_code_type(used.sum())), codes), cells[used].reset_index(drop=True)


def combined(columns: Sequence[NDArray[Any]]) -> Ints:
    """Gives one code for each row, from several columns of codes. Rows share it if they agree in every column.

    The codes are small enough to count with `bincount`.
    """
    most = max(len(columns[0]), NARROW_RANGE)
    codes = None
    for column in columns:
        own = column.astype(np.intp, copy=False) if int(column.max()) < most else pd.factorize(column)[0]
        codes = own if codes is None else codes * (int(own.max()) + 1) + own
        if codes is not own and codes.max() >= most:
            codes = pd.factorize(codes)[0]
    assert codes is not None
    return codes


def first_of_each(columns: Sequence[NDArray[Any]], rows: Ints | None = None) -> tuple[Ints, Ints]:
    """Gives the first row with each combination of the columns' codes, in order, and how many rows have it.

    With `rows`, each row counts as that many.

    >>> first_of_each([np.array([5, 2, 5, 5]), np.array([0, 0, 0, 1])])
    (array([0, 1, 3]), array([2, 1, 1]))
    """
    codes = combined(columns)
    counts = np.bincount(codes, rows).astype(np.int64)
    # Where there are few combinations, the first rows nearly always have them all.
    firsts = np.sort(np.unique(codes[:FIRST_ROWS], return_index=True)[1])
    if len(firsts) < np.count_nonzero(counts):
        first = np.full(len(counts), len(codes))
        np.minimum.at(first, codes, np.arange(len(codes)))
        firsts = np.sort(first[counts > 0])
    return firsts, counts[codes[firsts]]


def _code_type(size: int) -> np.dtype[Any]:
    return np.min_scalar_type(-int(size) - 1)


def raw_codes(column: pd.Series) -> tuple[Codes, pd.Series]:
    """Gives each row's code and the values that the codes index, which are in no order and may be unused."""
    if is_dictionary(column) and len(column):
        chunks = pyarrow.chunked_array(pyarrow.array(column)).unify_dictionaries().chunks
        values = pd.Series(chunks[0].dictionary.cast(pyarrow.large_string()), dtype=TEXT)
        small = _code_type(len(values))
        codes = np.concatenate([chunk.indices.fill_null(len(values)).to_numpy().astype(small) for chunk in chunks])
        return codes, pd.concat([values, pd.Series([""])]) if any(chunk.null_count for chunk in chunks) else values
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu" and len(column):
        numbers = column.to_numpy()
        low = int(numbers.min())
        high = int(numbers.max())
        if high - low < NARROW_RANGE and max(-low, high) < 2**62:
            codes = np.empty(len(numbers), _code_type(high - low))
            np.subtract(numbers, low, out=codes, dtype=np.int64, casting="unsafe")
            return codes, pd.Series(np.arange(low, high + 1).astype(numbers.dtype))
    codes, distinct = pd.factorize(as_strings(column) if column.dtype == object else column, use_na_sentinel=False)
    return codes, pd.Series(distinct)
