"""Giving the datasets' rows their labels from the spec's table of outcomes, and counting the join.

Held and streamed tables are joined by the same code, before any set is read, so the target is then a column like any
other. Only hashes of the rows' ids are kept in memory, and only the outcomes that match them.
"""

import datetime
import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow

from reportgen.data.cells import encode, first_of_each, from_arrow
from reportgen.data.long_tables import read_ids, refuse_missing_ids
from reportgen.data.numbers import NO_NUMBER, parse_number, read_numbers
from reportgen.data.outcomes import (
    KEY,
    Ids,
    Outcomes,
    id_with_hash,
    named_day,
    paths_of_outcomes,
    paths_to_read,
    places_in,
)
from reportgen.data.partitions import Opened, Span, within_where_and_window
from reportgen.data.recurring import Dated, is_joined_by_day, other_rows
from reportgen.data.sample import Hashes, hashes_of
from reportgen.data.sources import has_files
from reportgen.data.table import MISSING, JoinedLabels, Place, Table, class_key
from reportgen.data.times import read_dates
from reportgen.data.window import Days, first_and_last_day, gaps, paths_by_day
from reportgen.errors import Caveat, Refused
from reportgen.memory import require_room
from reportgen.numerals import count, listed, plain
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.nights import SURELY_SOME

# Ids are written unlike when more rows than this share of those with an outcome match one only loosely.
STRAY_NEAR_MISSES = 0.01
# Beyond its id's hashes, the join holds at least this much for each row that wants a label.
BYTES_PER_ROW = 40

# Reads some columns of the rows that a dataset's `where` and window choose, as one or more tables.
Batches = Callable[[Collection[str]], Iterable[Table]]


def join_to_held(loaded: LoadedSpec, tables: dict[str, Table]) -> dict[str, Table]:
    if not _can_join(loaded, tables):
        return tables
    batches = {name: partial(_one_batch, table) for name, table in tables.items()}
    sources = {name: [table.whole] for name, table in tables.items()}
    return {name: table for name, table, _ in _join(loaded, tables, batches, sources)}


def join_to_streamed(loaded: LoadedSpec, opened: dict[str, Opened]) -> dict[str, Opened]:
    tables = {name: each.table for name, each in opened.items()}
    if not _can_join(loaded, tables):
        return opened
    batches = {name: partial(_streamed_batches, loaded, name, each) for name, each in opened.items()}
    dated_ids = list(filter(None, [loaded.spec.id, loaded.spec.time]))
    sources = {name: _whole_batches(each, dated_ids) for name, each in opened.items()}
    joined = {}
    for name, table, column in _join(loaded, tables, batches, sources):
        spans = opened[name].spans
        if column is not None:
            header = table.headers[table.positions(loaded.spec.target)[0]]
            spans = [replace(span, headers=table.headers, added={header: _rows_of(span, column)}) for span in spans]
        joined[name] = Opened(table, spans)
    pyarrow.default_memory_pool().release_unused()
    return joined


def _rows_of(span: Span, column: Any) -> Any:
    """Copies the span's part of a column. A mere slice would take the whole column with it to a worker."""
    return column.take(np.arange(span.size) + span.rows_before)


def _one_batch(table: Table, columns: Collection[str]) -> list[Table]:
    return [table]


def _streamed_batches(loaded: LoadedSpec, name: str, opened: Opened, columns: Collection[str]) -> Iterator[Table]:
    spec = loaded.spec
    needed = [*columns, *filter(None, [spec.time]), *(spec.datasets[name].where or ())]
    return filter(len, (within_where_and_window(loaded, name, table) for table in _whole_batches(opened, needed)))


def _whole_batches(opened: Opened, columns: Collection[str]) -> Iterator[Table]:
    return (span.table(block) for span in opened.spans for block in span.blocks(columns))


def _can_join(loaded: LoadedSpec, tables: Mapping[str, Table]) -> bool:
    """Says whether there is a join to make. If something that it needs is at fault, that is reported elsewhere."""
    spec = loaded.spec
    if not (spec.labels and spec.id and all(map(loaded.intact, ("labels", "datasets", "target", "task")))):
        return False
    has_source = bool(spec.labels.path) != bool(spec.labels.sql and spec.labels.url_env)
    named = list(filter(None, [spec.id, spec.time]))
    has_columns = all(table.has(name) for table in tables.values() for name in named)
    return has_source and has_columns and bool(tables) and tables.keys() == spec.datasets.keys()


def _join(
    loaded: LoadedSpec,
    tables: Mapping[str, Table],
    batches: Mapping[str, Batches],
    sources: Mapping[str, Iterable[Table]],
) -> Iterator[tuple[str, Table, Any]]:
    """Yields each dataset's name and its table with the target, and that column if it was joined.

    `sources` have the ids and times of all rows, whatever the `where` and the window.
    """
    spec = loaded.spec
    for table in tables.values():
        for column in filter(None, [spec.id, spec.time, spec.target]):
            table.refuse_if_repeated(column)
    unlabelled = [name for name, table in tables.items() if not _has_own_labels(spec, table, batches[name])]
    if not unlabelled:
        cause = f'every dataset has labels of its own in column "{spec.target}", so no outcome would be used'
        raise Refused(loaded.origin.problem(KEY, cause, "export the scored rows without that column"))
    rows = {name: _Rows.of(loaded, name, tables[name], batches[name]) for name in unlabelled}
    matches = _Matches.of(loaded, rows, sources)
    for name, table in tables.items():
        if name in rows:
            yield name, *_with_labels(loaded, name, table, rows[name], matches)
        else:
            note = Caveat("joined_outcomes", f"No outcomes are joined to {name}, which has labels of its own.", "note")
            yield name, replace(table, caveats=(*table.caveats, note)), None


def _has_own_labels(spec: Spec, table: Table, batches: Batches) -> bool:
    if not table.has(spec.target):
        return False
    cells = (encode(batch.column(spec.target))[1] for batch in batches([spec.target]))
    return any(not each.str.lower().isin(NO_NUMBER).all() for each in cells)


class _Rows(NamedTuple):
    """The rows of a dataset that want a label."""

    # Which of the source's rows they are. The other arrays have only these rows.
    is_wanted: Bools
    exact: Hashes
    loose: Hashes
    # Each row's day as a number, if `time` holds dates.
    days: Ints | None
    is_due: Bools
    # Whether the row's outcome counts tonight. Where rows have no dates, it counts as soon as it is there.
    is_used: Bools
    # The first and the last day of the rows that are used.
    period: Days

    @classmethod
    def of(cls, loaded: LoadedSpec, name: str, table: Table, batches: Batches) -> Self:
        id_column = str(loaded.spec.id)
        is_wanted = np.zeros(table.size, bool)
        # Only the part of these that is filled takes memory.
        exact, loose = np.empty(table.size, np.uint64), np.empty(table.size, np.uint64)
        days = np.empty(table.size, np.int32)
        has_dates = True
        size = 0
        for batch in batches([id_column]):
            own = slice(size, size + len(batch))
            size = own.stop
            require_room(size * BYTES_PER_ROW, table.source, f"joining outcomes to its first {size:,} rows")
            exact[own], loose[own], is_missing = Ids.of(batch, id_column)
            if is_missing.any():
                refuse_missing_ids(batch, id_column, read_ids(batch, id_column), "row")
            is_wanted[batch.positions_in_dataset] = True
            if (of_batch := _days(loaded.spec, batch)) is None:
                has_dates = False
            else:
                days[own] = of_batch
        is_due = is_used = np.full(size, True)
        if not has_dates:
            is_due = np.full(size, _is_all_due(loaded, name, table))
        elif loaded.spec.label_delay is not None:
            is_due = is_used = days[:size] <= _number_of(_last_due(loaded))
        if not has_dates:
            period = first_and_last_day(loaded, name, table)
        elif len(used := days[:size][is_used]):
            period = _day_of(used.min()), _day_of(used.max())
        else:
            period = None
        period = period or (_last_due(loaded), _last_due(loaded))
        return cls(is_wanted, exact[:size], loose[:size], days[:size] if has_dates else None, is_due, is_used, period)

    def dated(self, places: Ints) -> Dated:
        return Dated(places, np.zeros(len(places), np.int32) if self.days is None else self.days)


def _days(spec: Spec, batch: Table) -> Ints | None:
    if spec.time is None:
        return None
    try:
        return read_dates(batch, spec.time).view(np.int64)
    except Refused:
        if spec.label_delay is not None:
            raise
        # The column may hold numbers that only put the rows in order.
        return None


def _number_of(day: datetime.date) -> int:
    return int(np.datetime64(day).view(np.int64))


def _day_of(number: int) -> datetime.date:
    return datetime.date(1970, 1, 1) + datetime.timedelta(int(number))


def _last_due(loaded: LoadedSpec) -> datetime.date:
    return loaded.date - datetime.timedelta(loaded.spec.label_delay or 0)


def _is_all_due(loaded: LoadedSpec, name: str, table: Table) -> bool:
    """Says whether the labels of rows without dates are due, by the date in their path."""
    if loaded.spec.label_delay is None:
        return True
    days = first_and_last_day(loaded, name, table)
    if days is None and _absent(loaded.spec) is not None:
        cause = f"nothing says how old the rows of {name} are, so none would ever be due"
        fix = "name their column of dates in `time`, or remove `label_delay` if all are due"
        raise Refused(loaded.origin.problem((*KEY, "absent"), cause, fix))
    return days is not None and days[1] <= _last_due(loaded)


def _absent(spec: Spec) -> str | None:
    return spec.labels.absent if spec.labels else None


class _Values(NamedTuple):
    """The matched outcomes as numbers: each one's quantity, or its place among the `cells`. An empty one is NaN."""

    numbers: Floats
    absent: float
    # For classes: every spelling, and a number for each that is the same for two spellings of one class.
    cells: list[str] | None = None
    classes: Floats | None = None

    @classmethod
    def of(cls, loaded: LoadedSpec, table: Table) -> Self:
        spec = loaded.spec
        if spec.task == "regression":
            return cls(_quantities(table, spec.target), _absent_quantity(loaded))
        codes, distinct = table.distinct(spec.target)
        cells = list(dict.fromkeys([*distinct.tolist(), _absent(spec) or ""]))
        keys = pd.Series([class_key(cell) for cell in cells], dtype=object)
        is_empty = keys.isin(set(MISSING) - _named_classes(spec)).to_numpy()
        numbers = np.where(is_empty, np.nan, np.arange(len(cells)))
        # A float holds 53 bits exactly.
        classes = (hashes_of(keys) >> np.uint64(11)).astype(np.float64)
        return cls(numbers[codes], numbers[cells.index(_absent(spec) or "")], cells, classes)

    def meaning(self, numbers: Floats) -> Floats:
        """Gives numbers that are equal for equal labels, however those are written, and on every night."""
        if self.classes is None:
            return numbers + 0.0
        return np.append(self.classes, np.nan)[np.nan_to_num(numbers, nan=-1).astype(np.int32)]

    def as_column(self, numbers: Floats) -> Any:
        if self.cells is None:
            return pyarrow.array(numbers)
        codes = pyarrow.array(np.nan_to_num(numbers).astype(np.int32), mask=np.isnan(numbers))
        return pyarrow.DictionaryArray.from_arrays(codes, pyarrow.array(self.cells, pyarrow.string()))


def _quantities(table: Table, name: str) -> Floats:
    values = read_numbers(table, name) if len(table) else np.zeros(0)
    if np.isinf(values).any():
        raise table.refusal(name, np.isinf(values), "{cell} is not a finite number", "correct or empty the cell")
    return values


def _absent_quantity(loaded: LoadedSpec) -> float:
    absent = _absent(loaded.spec)
    number = np.nan if absent is None else parse_number(absent, ".")
    if absent is not None and not np.isfinite(number):
        raise Refused(loaded.origin.problem((*KEY, "absent"), f'"{absent}" is not a number', "write one, such as 0"))
    return number


def _named_classes(spec: Spec) -> set[str]:
    """Gives the classes that the spec names. Only for those is a cell such as "NA" a label."""
    named = [spec.positive, _absent(spec)]
    for model in spec.models.values():
        named += [*(model.classes or ()), *(model.predictions if isinstance(model.predictions, dict) else ())]
    return {class_key(name) for name in named if name}


@dataclass(frozen=True)
class _Matches:
    """The outcome of each wanted id."""

    outcomes: Outcomes
    table: Table
    values: _Values
    # By dataset: each row's outcome as its place in `table`, or -1.
    by_dataset: Mapping[str, Ints]
    caveats: tuple[Caveat, ...]

    @classmethod
    def of(cls, loaded: LoadedSpec, rows: Mapping[str, _Rows], sources: Mapping[str, Iterable[Table]]) -> Self:
        wanted = _sorted_once([each.exact for each in rows.values()])
        paths = paths_to_read(loaded, min(each.period[0] for each in rows.values()))
        outcomes = Outcomes.read(loaded, paths, wanted, _sorted_once([each.loose for each in rows.values()]))
        of_rows = {name: places_in(wanted, each.exact) for name, each in rows.items()}
        table = outcomes.as_table()
        values = _Values.of(loaded, table)
        filled = np.flatnonzero(~np.isnan(values.numbers)).astype(np.int32)
        of_id = np.concatenate(outcomes.places)
        days = outcomes.all_days() if all(each.days is not None for each in rows.values()) else None
        scored = _rows_with_outcomes(loaded, rows, sources, wanted, of_rows, of_id[filled])
        # A case is an id, or an id on a day.
        cases, of_case = wanted, of_id
        if is_joined_by_day(loaded, wanted, scored, of_id[filled], None if days is None else days[filled]):
            assert days is not None
            keys = {name: each.dated(of_rows[name]).keys(wanted) for name, each in rows.items()}
            cases = _sorted_once(list(keys.values()))
            of_rows = {name: places_in(cases, each) for name, each in keys.items()}
            of_case = places_in(cases, Dated(of_id, days).keys(wanted))
        without_label = len(table) - len(filled)
        filled = filled[of_case[filled] >= 0]
        of_outcome = of_case[filled]

        first = np.full(len(cases), len(table), np.int32)
        np.minimum.at(first, of_outcome, filled)
        is_later = first[of_outcome] != filled
        later, of_later = filled[is_later], of_outcome[is_later]
        differs = values.meaning(values.numbers[later]) != values.meaning(values.numbers[first[of_later]])
        is_used = np.zeros(len(cases), bool)
        for name, each in rows.items():
            is_used[of_rows[name][each.is_used]] = True
        # A label that is not yet due may still change, so a conflict there stops nothing.
        if (conflicts := np.flatnonzero(differs & is_used[of_later])).size:
            place = of_later[conflicts[0]]
            ids = len(np.unique(of_later[conflicts]))
            cell = id_with_hash(loaded, paths, int(wanted[of_id[first[place]]]))
            raise _conflict(loaded, table, int(first[place]), int(later[conflicts[0]]), cell, ids)
        first[first == len(table)] = -1

        by_dataset = {name: first[places] for name, places in of_rows.items()}
        near_misses = _near_misses(loaded, outcomes, rows, by_dataset)
        others = {
            "for other ids": outcomes.rows_read - outcomes.without_id - len(table) - near_misses,
            "for ids that are written nearly like a row's": near_misses,
            "without an id": outcomes.without_id,
            "for other days": len(table) - without_label - len(filled),
            "without a label": without_label,
            "repeated": int(np.count_nonzero(~differs)),
            "in conflict but not yet due": int(np.count_nonzero(differs)),
        }
        unused = [f"{plain(number)} {words}" for words, number in others.items() if number > 0]
        text = f"Of {count(outcomes.rows_read, 'outcome')} read, {plain(len(filled) - len(later))} matched a row"
        text += f". Left out: {listed(unused)}." if unused else "."
        giving = {outcomes.paths[part] for part in outcomes.parts_with(first[is_used & (first >= 0)])}
        caveats = (*outcomes.caveats, *_missing_files(loaded, rows, giving), Caveat("joined_outcomes", text, "note"))
        return cls(outcomes, table, values, by_dataset, caveats)

    def first_places(self, spec: Spec) -> dict[str, Callable[[], Place]]:
        """Gives, for each label, a function that finds its first outcome. They hold no column in memory."""
        places: dict[str, Callable[[], Place]] = {}
        for part in filter(len, self.outcomes.parts):
            assert part.locate is not None
            codes, cells = part.codes(spec.target)
            for row in first_of_each([codes])[0].tolist():
                places.setdefault(cells[codes[row]], partial(part.locate, row))
        return places

    def files_of(self, places: Ints) -> tuple[int, ...]:
        """Gives the files that hold the outcomes at these places."""
        return tuple(sorted({self.outcomes.files[part] for part in self.outcomes.parts_with(places)}))


def _rows_with_outcomes(
    loaded: LoadedSpec,
    rows: Mapping[str, _Rows],
    sources: Mapping[str, Iterable[Table]],
    wanted: Hashes,
    of_rows: Mapping[str, Ints],
    of_outcomes: Ints,
) -> Dated:
    """Gives the rows of the ids that have outcomes, with those of other days as far as they can be seen."""
    has_outcome = np.zeros(len(wanted), bool)
    has_outcome[of_outcomes] = True
    parts = []
    for name, each in rows.items():
        others = other_rows(loaded, name, sources[name], wanted, each.days is not None)
        parts += [part.only(has_outcome[part.places]) for part in chain([each.dated(of_rows[name])], others)]
    return Dated.joined(parts)


def _sorted_once(hashes: list[Hashes]) -> Hashes:
    """Does what `np.unique` does, in half the memory."""
    ordered = np.concatenate(hashes)
    ordered.sort()
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    return ordered if is_first.all() else ordered[is_first]


def _conflict(loaded: LoadedSpec, table: Table, first: int, later: int, id_cell: str, ids: int) -> Refused:
    target = loaded.spec.target
    file, line, within = table.place(first)
    other = f"{file}:{line}" if line else f"{file}, {within}"
    cause = f'id "{id_cell[:60]}" has conflicting outcomes: {{cell}} here, '
    cause += f'and "{table.cell(target, first)[:60]}" at {other}'
    if ids > 1:
        cause += f" ({plain(ids)} ids conflict in all)"
    fix = "keep only the final outcome of each id; if an id recurs with new outcomes, give each case an id of its own"
    return table.refusal(target, np.arange(len(table)) == later, cause, fix)


def _near_misses(loaded: LoadedSpec, outcomes: Outcomes, rows: Mapping[str, _Rows], found: Mapping[str, Ints]) -> int:
    """Counts the ids that have an outcome only under another spelling, and refuses more than chance would give."""
    if outcomes.first_near_miss is None:
        return 0
    without = np.concatenate([each.loose[found[name] < 0] for name, each in rows.items()])
    missed = len(np.intersect1d(without, np.concatenate(outcomes.near_misses)))
    if missed <= STRAY_NEAR_MISSES * sum(np.count_nonzero(each >= 0) for each in found.values()):
        return missed
    batch, is_near = outcomes.first_near_miss
    cause = (
        "id {cell} differs from a scored row's only in its leading zeros, separators or letter case, "
        f"and {count(missed, 'id')} would go without an outcome for that"
    )
    raise batch.refusal(str(loaded.spec.id), is_near, cause, "write the ids alike in both: they are compared as text")


def _missing_files(loaded: LoadedSpec, rows: Mapping[str, _Rows], giving: set[str]) -> tuple[Caveat, ...]:
    """Warns of the days that have no file of outcomes. With `absent`, a day that may have outcomes must have one.

    `giving` has the paths that gave an outcome. If one is later than the rows, the files are dated by arrival.
    """
    first = min(each.period[0] for each in rows.values())
    last = min(max(each.period[1] for each in rows.values()), named_day(loaded))
    of_rows = paths_of_outcomes(loaded, first, last)
    until_tonight = paths_of_outcomes(loaded, first, named_day(loaded))
    is_by_arrival = bool(giving & (until_tonight.keys() - of_rows.keys()))
    expected = until_tonight if is_by_arrival else of_rows
    missing = {path: day for path, day in expected.items() if not _exists(loaded, path)}
    for path, day in missing.items() if _absent(loaded.spec) is not None else ():
        if is_by_arrival or day is None or any(_may_have_rows(loaded, name, each, day) for name, each in rows.items()):
            cause = f"{path} is missing or empty, so rows that have an outcome in it would be taken to have none"
            raise Refused(loaded.origin.problem(KEY, cause, "export it, with only its header if there were none"))
    return gaps("labels", [day for day in missing.values() if day])


def _exists(loaded: LoadedSpec, path: str) -> bool:
    return has_files(loaded.origin.location(path))


def _may_have_rows(loaded: LoadedSpec, name: str, rows: _Rows, day: datetime.date) -> bool:
    if rows.days is not None:
        return bool((rows.days == _number_of(day)).any())
    written = loaded.dated.get(("datasets", name, "path"), "")
    paths = paths_by_day(loaded, written, loaded.spec.datasets[name].window or 1) if written else {}
    return all(_exists(loaded, path) for path, own in paths.items() if own == day)


def _with_labels(loaded: LoadedSpec, name: str, table: Table, rows: _Rows, matches: _Matches) -> tuple[Table, Any]:
    """Gives the table with its target column, and that column as an Arrow array."""
    spec = loaded.spec
    values = matches.values
    places = matches.by_dataset[name]
    has_outcome = places >= 0
    numbers = np.append(values.numbers, np.nan)[places]
    is_silent = _silent_rows(rows, has_outcome)
    gets_absent = np.zeros(len(numbers), bool)
    if _absent(spec) is not None:
        gets_absent = rows.is_due & ~has_outcome & ~is_silent
        numbers[gets_absent] = values.absent
        # Until the others are given `absent`, the rows that have an outcome are no fair sample.
        numbers[rows.is_used & ~rows.is_due] = np.nan
    is_counted = rows.is_used if _absent(spec) is None else rows.is_due
    joined = JoinedLabels(
        column=spec.target,
        due=_count(is_counted),
        found=_count(is_counted & has_outcome),
        withheld=0 if _absent(spec) is None else _count(is_silent),
        sha256=hashlib.sha256(values.meaning(numbers[rows.is_used]).data).hexdigest(),
        files=matches.files_of(places[is_counted & has_outcome]),
        files_read=frozenset(matches.outcomes.files),
        places=None if values.cells is None else partial(_place_of_label, loaded, matches.first_places(spec)),
    )
    note = _note_on_join(spec, name, places, gets_absent)
    caveats = (note, *_silence_caveats(spec, name, rows, is_silent), *matches.caveats)
    in_source = np.full(table.size, np.nan)
    in_source[rows.is_wanted] = numbers
    column = values.as_column(in_source)
    return replace(_with_column(table, spec.target, column), labels=joined, caveats=table.caveats + caveats), column


def _silent_rows(rows: _Rows, has_outcome: Bools) -> Bools:
    """Marks the due rows whose outcomes seem not to have arrived.

    That is all of them if none has an outcome. Otherwise it is those of each run of days that has none, where the
    other days' rate says that it surely should.
    """
    is_found = rows.is_due & has_outcome
    if not is_found.any():
        return rows.is_due
    is_silent = np.zeros(len(has_outcome), bool)
    if rows.days is None:
        return is_silent
    day, _ = pd.factorize(rows.days[rows.is_due], sort=True)
    due = np.bincount(day)
    found = np.bincount(day[is_found[rows.is_due]], minlength=len(due))
    has_some = found > 0
    # The days without any share a number until a day with some ends their run.
    run = np.cumsum(has_some)
    in_run = np.bincount(run, due * ~has_some)[run]
    # The median keeps one day's burst from being expected of every day.
    rate = np.minimum(found.sum() / (due.sum() - in_run), np.median((found / due)[has_some]))
    is_silent[rows.is_due] = (~has_some & (rate * in_run >= SURELY_SOME))[day]
    return is_silent


def _note_on_join(spec: Spec, name: str, places: Ints, gets_absent: Bools) -> Caveat:
    has_outcome = places >= 0
    absent = _absent(spec)
    text = f"Outcomes were found for {plain(_count(has_outcome))} of the {count(len(has_outcome), 'row')} of {name}."
    if given := _count(gets_absent):
        text += f' The label "{absent}" was given to {count(given, "due row")} without one.'
    if unlabelled := _count(~has_outcome & ~gets_absent):
        text += f" That leaves {count(unlabelled, 'row')} without a label."
    if shared := _count(np.bincount(places[has_outcome]) > 1):
        text += f" For {count(shared, 'id')} with several rows, every row has the id's one outcome."
    return Caveat("joined_outcomes", text, "note")


def _silence_caveats(spec: Spec, name: str, rows: _Rows, is_silent: Bools) -> Iterator[Caveat]:
    if not is_silent.any():
        return
    text = f"There is no outcome at all for {count(_count(is_silent), 'due row')} of {name}"
    if rows.days is not None:
        text += f", of which the first is from {np.datetime64(int(rows.days[is_silent].min()), 'D')}"
    text += ". The feed may have stopped, or its ids may be written differently."
    if _absent(spec) is not None:
        text += f' So those rows are left unlabelled, and not taken for "{_absent(spec)}".'
    yield Caveat("missing_outcomes", text)


def _with_column(table: Table, name: str, column: Any) -> Table:
    """Adds a column to the table, or fills in its empty one."""
    table = table.with_column(name)
    own = table.positions(name)[0]
    series = from_arrow(pyarrow.chunked_array([column]))
    read = table.read
    return replace(table, read=lambda position: series if position == own else read(position), _encoded={})


def _place_of_label(loaded: LoadedSpec, first_places: Mapping[str, Callable[[], Place]], cell: str) -> Place:
    """Gives the first outcome with this label, or else the spec's `absent`."""
    if cell in first_places:
        return first_places[cell]()
    problem = loaded.origin.problem((*KEY, "absent"), "", "")
    return Place(problem.file, problem.line, problem.place)


def _count(rows: Bools) -> int:
    return int(np.count_nonzero(rows))
