"""Which slice each row is in, by a column's values, ranges or periods, and which tags it has."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from unicodedata import normalize

import numpy as np
import pandas as pd

from reportgen.data.cells import fully_match
from reportgen.data.numbers import read_numbers, try_numbers
from reportgen.data.sample import in_sample
from reportgen.data.table import MISSING, Table, commonest_first, matching, name_key
from reportgen.data.times import read_dates
from reportgen.errors import Refused
from reportgen.numerals import EMPTY, value_key
from reportgen.spec.load import LoadedSpec
from reportgen.spec.monitoring import CROSS, Slicing
from reportgen.spec.reporting import TAG
from reportgen.stats.arrays import Bools, Floats, Ints

MOST_SLICES = 1000
MOST_SPELLINGS = 10 * MOST_SLICES
# A column names rows when nearly all its filled cells are unlike any other. In a small set, so are those of a column
# such as the state, so it must also have this many values, or hold email addresses.
FEWEST_NAMES = 60
NEARLY_ALL = 0.9
# A column of numbers with more values than this is cut into ranges.
FEW_NUMBERS = 12
QUANTILE_BINS = 4
# Each period, with its pandas code and the longest span in days for which it is chosen.
PERIODS = {"day": ("D", 14), "week": ("W", 91), "month": ("M", 731), "quarter": ("Q", 1827), "year": ("Y", np.inf)}
DATE_SHAPE = r"\d{4}([-/.])\d\d?[-/.]\d\d?([T ].*)?|\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?|"


# How a column is cut: at these edges, by a period, or by value, with each value's spelling under its key.
Cut = tuple[float, ...] | str | dict[str, str]


@dataclass(frozen=True)
class Sliced:
    """The slices of one slicing. `codes` has each row's index into `names`."""

    codes: Ints
    names: list[str]
    # Whether the slices are the same from night to night.
    is_lasting: bool = False
    # How each of the slicing's columns is cut.
    cuts: tuple[Cut, ...] = ()
    # The slices that have rows enough, and were pooled only so that smaller ones cannot be found by subtraction.
    pooled: tuple[str, ...] = ()
    has_pool: bool = False
    is_of_versions: bool = False


def read_slices(loaded: LoadedSpec, table: Table) -> dict[str, Sliced]:
    """Gives the slices by each slicing's key. They are named as region=north, or region=north & plan=basic."""
    spec = loaded.spec
    slicings = spec.slicings
    alone = {name_key(each.column): each for each in slicings if not each.crossed_with}
    found = {}
    for slicing in (each for each in slicings if all(map(table.has, map(spec.in_table, each.columns)))):
        parts = []
        for name in slicing.columns:
            own = slicing if name == slicing.column else Slicing(column=name)
            is_cut = own.by or own.bins or own.edges
            part = _sliced(loaded, table, own if is_cut else alone.get(name_key(name), own))
            parts.append(_named(name, part))
        found[slicing.key] = crossed(loaded, slicing.key, parts)
    return found


def cut_columns(loaded: LoadedSpec, table: Table, cuts: Mapping[str, tuple[Cut, ...]]) -> dict[str, list[Sliced]]:
    """Cuts each column of each slicing as other rows of the same set were, so that a name means the same in both."""
    found = {}
    for slicing in (each for each in loaded.spec.slicings if each.key in cuts):
        columns = zip(slicing.columns, cuts[slicing.key], strict=True)
        found[slicing.key] = [_named(name, cut_as(table, loaded.spec.in_table(name), cut)) for name, cut in columns]
    return found


def crossed(loaded: LoadedSpec, key: str, columns: list[Sliced]) -> Sliced:
    """Gives the slices of a slicing, by crossing those of its columns."""
    sliced = reduce(_crossed, columns)
    if len(sliced.names) > MOST_SLICES:
        cause = f'"{key}" gives over {MOST_SLICES:,} slices'
        raise Refused(loaded.origin.problem(("slices",), cause, "cross fewer or coarser columns"))
    return sliced


def _named(column: str, sliced: Sliced) -> Sliced:
    return replace(sliced, names=[f"{column}={value}" for value in sliced.names])


def cut_as(table: Table, name: str, cut: Cut) -> Sliced:
    if isinstance(cut, tuple):
        return _at_edges(read_numbers(table, name), np.array(cut))
    return _by_value(table, name, cut) if isinstance(cut, dict) else _by_period(table, name, cut)


def _by_value(table: Table, name: str, spelling: dict[str, str] | None = None) -> Sliced:
    """Slices by value. Cells that are one value, such as East and EAST or 1 and 1.0, take their commonest spelling."""
    codes, cells = table.distinct(name)
    if len(cells) > MOST_SPELLINGS:
        return Sliced(codes, cells[: MOST_SLICES + 1].tolist())
    if spelling is None:
        spelling = {value_key(cell): normalize("NFC", cell) for cell, _ in reversed(commonest_first(table, name))}
    spelt = np.array([spelling.get(key, key) for key in map(value_key, cells)], object)
    of_cell, names = pd.factorize(spelt, sort=True)
    if not np.array_equal(of_cell, np.arange(len(cells))):
        codes = of_cell.astype(codes.dtype)[codes]
    return Sliced(codes, [each or EMPTY for each in names], is_lasting=True, cuts=(spelling,))


def _crossed(first: Sliced, second: Sliced) -> Sliced:
    width = len(second.names)
    codes, pairs = pd.factorize(first.codes.astype(np.int64) * width + second.codes, sort=True)
    names = [first.names[pair // width] + CROSS + second.names[pair % width] for pair in pairs[: MOST_SLICES + 1]]
    return Sliced(codes, names, first.is_lasting and second.is_lasting, first.cuts + second.cuts)


def _sliced(loaded: LoadedSpec, table: Table, slicing: Slicing) -> Sliced:
    name = slicing.column
    spec = loaded.spec

    def refusal(cause: str, fix: str) -> Refused:
        return Refused(loaded.origin.problem(("fairness" if name in spec.attributes else "slices",), cause, fix))

    if model := spec.model_versioned_by(name):
        return _by_version(loaded, table, model, spec.in_table(name))
    by = _method(table, slicing, spec.time)
    is_id = spec.id is not None and name_key(name) == name_key(spec.id) != name_key(spec.group or "")
    if is_id or (by == "value" and _names_rows(table, name)):
        raise refusal(f'"{name}" names single rows, which a report never shows', "slice by another column")
    if by == "quantile":
        sliced = _by_range(read_numbers(table, name), slicing, in_sample(table, spec.seed))
    elif by == "value":
        sliced = _by_value(table, name)
    else:
        sliced = _by_period(table, name, slicing.by)
    if len(sliced.names) > MOST_SLICES:
        raise refusal(f'"{name}" gives over {MOST_SLICES:,} slices', "slice by a coarser column, or set `by` or `bins`")
    return sliced


def _by_version(loaded: LoadedSpec, table: Table, model: str, name: str) -> Sliced:
    """Slices by value. Versions come and go by design, so nothing is made of one that is new or gone."""
    sliced = _by_value(table, name)
    if len(sliced.names) > MOST_SLICES or _names_rows(table, name):
        cause = f'"{name}" has too many different values to hold versions'
        raise Refused(
            loaded.origin.problem(("models", model, "version"), cause, "name the column with each row's version")
        )
    return replace(sliced, is_lasting=False, is_of_versions=True)


def _names_rows(table: Table, name: str) -> bool:
    _, cells = table.distinct(name)
    if len(cells) < FEWEST_NAMES and not fully_match(cells, r"\S+@\S+|").all():
        return False
    sizes = table.rows_by_code(name)[(cells != "").to_numpy()]
    return bool(np.count_nonzero(sizes == 1) > NEARLY_ALL * sizes.sum())


def _method(table: Table, slicing: Slicing, time: str | None) -> str:
    """Chooses "value", "quantile" or a period: what the spec asks for, or else what suits the column."""
    if slicing.by:
        return slicing.by
    if slicing.bins or slicing.edges:
        return "quantile"
    name = slicing.column
    kind = table.column(name).dtype.kind
    if kind == "M":
        return "period"
    if kind == "f":
        return "quantile" if table.column(name).nunique() > FEW_NUMBERS else "value"
    _, cells = table.distinct(name)
    # Leading zeros mark codes, such as 007.
    if len(cells) > FEW_NUMBERS and not cells.str.match(r"0\d").any() and not _has_text(table, name):
        return "quantile"
    if time is not None and name_key(name) == name_key(time) and _has_text(table, name):
        return "period"
    looks_like_dates = fully_match(cells, DATE_SHAPE).all() and (cells != "").any()
    return "period" if looks_like_dates else "value"


def _has_text(table: Table, name: str) -> bool:
    _, is_text = try_numbers(table, name)
    return bool(is_text.any())


def _by_range(numbers: Floats, slicing: Slicing, is_sampled: Bools) -> Sliced:
    known = numbers[~np.isnan(numbers) & is_sampled]
    edges = np.array(slicing.edges)
    if not slicing.edges and len(known):
        edges = _quantile_edges(known, slicing.bins or QUANTILE_BINS)
    return replace(_at_edges(numbers, edges), is_lasting=bool(slicing.edges))


def _at_edges(numbers: Floats, edges: Floats) -> Sliced:
    names = _range_names(edges)
    codes = np.where(np.isnan(numbers), len(names), np.searchsorted(edges, numbers, side="right"))
    return Sliced(codes.astype(np.int32), [*names, EMPTY], cuts=(tuple(edges.tolist()),))


def _quantile_edges(numbers: Floats, bins: int) -> Floats:
    shares = np.linspace(0, 1, bins + 1)[1:-1]
    quantiles = np.quantile(numbers, shares, method="higher")
    # A lowest value that most rows share gets a range of its own.
    second_lowest = numbers[numbers > numbers.min()].min(initial=np.inf)
    edges = np.unique(np.maximum(quantiles, second_lowest))
    return _rounded_edges(edges[np.isfinite(edges)], numbers)


def _rounded_edges(edges: Floats, numbers: Floats) -> Floats:
    """Rounds the edges to the fewest digits that leave each range within a hundredth of its rows."""
    may_move = len(numbers) / (len(edges) + 1) / 100
    for digits in range(2, 16):
        rounded = np.array([float(f"{edge:.{digits}g}") for edge in edges])
        if len(set(rounded)) < len(edges):
            continue
        pairs = zip(edges, rounded, strict=True)
        if all(np.count_nonzero((numbers < exact) != (numbers < short)) <= may_move for exact, short in pairs):
            return rounded
    return edges


def _range_names(edges: Floats) -> list[str]:
    written = [np.format_float_positional(edge, trim="-") for edge in edges]
    if not written:
        return ["any"]
    inner = [f"{low} to under {high}" for low, high in pairwise(written)]
    return [f"under {written[0]}", *inner, f"{written[-1]} and over"]


def _by_period(table: Table, name: str, period: str | None) -> Sliced:
    column = table.column(name)
    dated = (column.notna() if column.dtype.kind == "M" else table.text(name) != "").to_numpy()
    if not dated.any():
        return Sliced(np.zeros(len(table), np.int32), [EMPTY], cuts=(period or "month",))
    day_of_row, days = pd.factorize(read_dates(table.rows(dated), name).view(np.int64), sort=True)
    if period is None:
        span = days[-1] - days[0]
        period = next(each for each, (_, longest) in PERIODS.items() if span < longest)
    frequency, _ = PERIODS[period]
    periods = pd.to_datetime(days, unit="D").to_period(frequency)
    names = "week of " + periods.start_time.strftime("%Y-%m-%d") if period == "week" else periods.astype(str)
    period_of_day, values = pd.factorize(names)
    codes = np.full(len(table), len(values), np.int32)
    codes[dated] = period_of_day[day_of_row]
    return Sliced(codes, [*values, EMPTY], cuts=(period,))


MOST_TAGS = 200


def read_tags(loaded: LoadedSpec, table: Table) -> dict[str, Bools]:
    """Marks the rows that have each tag, by its name, such as tag=blurry."""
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
    """Gives each row's code, and the tags for each code. Parquet, JSON and a DataFrame can hold real lists."""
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
