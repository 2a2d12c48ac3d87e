"""Which rows have each tag."""

from collections import defaultdict

import numpy as np

from reportgen.data.labels import matching
from reportgen.data.table import MISSING, Table, name_key
from reportgen.errors import Refused
from reportgen.spec.error_analysis import TAG
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Bools, Ints

MOST_TAGS = 200


def read_tags(loaded: LoadedSpec, table: Table) -> dict[str, Bools]:
    """By name, such as tag=blurry."""
    tags = loaded.spec.tags
    if tags is None:
        return {}
    if tags.column is None:
        return {f"{TAG}={name}": _flags(table, name) for name in tags.columns}
    codes, cells = _as_lists(table, tags.column, tags.separator)
    spelling: dict[str, str] = {}
    cells_with = defaultdict(list)
    for code, cell in enumerate(cells):
        for tag in (each.strip() for each in cell if name_key(each) not in MISSING):
            cells_with[spelling.setdefault(name_key(tag), tag)].append(code)
    if len(cells_with) > MOST_TAGS:
        cause = f'"{tags.column}" holds {len(cells_with):,} tags, and at most {MOST_TAGS} are read'
        raise Refused(loaded.origin.problem(("tags",), cause, "check the `separator`, or merge the rare tags"))
    return {f"{TAG}={tag}": np.isin(codes, cells_with[tag]) for tag in sorted(cells_with, key=name_key)}


def _as_lists(table: Table, name: str, separator: str) -> tuple[Ints, list[list[str]]]:
    """Each row's place among the cells, and each cell's tags. Parquet, JSON and a DataFrame can hold real lists."""
    column = table.column(name)
    filled = column.dropna()
    if len(filled) and isinstance(filled.iloc[0], list | tuple | np.ndarray):
        lists = [[str(tag) for tag in cell] if np.ndim(cell) else [] for cell in column]
        return np.arange(len(lists)), lists
    codes, cells = table.codes(name)
    return codes, [cell.split(separator) for cell in cells]


def _flags(table: Table, name: str) -> Bools:
    has_tag = matching(table, name, "1", "yes", "x")
    is_odd = ~(has_tag | matching(table, name, "0", "no", *MISSING))
    if is_odd.any():
        fix = "write 0 or 1, or name a column of tags as `tags: {column: ...}`"
        raise table.refusal(name, is_odd, "{cell} does not say whether the row has the tag", fix)
    return has_tag
