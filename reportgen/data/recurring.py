"""Whether ids are scored on several days, so that an id alone does not say which row an outcome is for."""

import datetime
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from reportgen.data.outcomes import KEY, Ids, batches_of_file, days_in, places_in
from reportgen.data.sample import Hashes
from reportgen.data.sources import files_at, has_files
from reportgen.data.table import Table
from reportgen.data.window import days_of, has_a_file_a_day
from reportgen.errors import Refused
from reportgen.numerals import count
from reportgen.spec.load import LoadedSpec, offset_of, with_date
from reportgen.stats.arrays import Bools, Ints

# Up to this share of the ids or outcomes are strays, such as a case that was scored again after midnight.
STRAYS = 0.01
# The nearest of a dataset's other files is sought this many days away.
FARTHEST_FILE = 31
# An odd number that spreads days over all the bits of a hash.
SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Dated(NamedTuple):
    """Rows or outcomes, each as the place of its id among the wanted ones, and its day."""

    places: Ints
    days: Ints

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        places, days = zip(*parts, strict=True)
        return cls(np.concatenate(places), np.concatenate(days))

    def only(self, chosen: Bools) -> Self:
        return type(self)(self.places[chosen], self.days[chosen])

    def keys(self, wanted: Hashes) -> Hashes:
        """Gives a hash of each one's id and day."""
        return wanted[self.places] + self.days.astype(np.uint64) * SPREAD


def other_rows(
    loaded: LoadedSpec, name: str, source: Iterable[Table], wanted: Hashes, has_dates: bool
) -> Iterator[Dated]:
    """Yields the rows of the wanted ids in the dataset's whole `source`, and in its files before and after."""
    spec = loaded.spec
    if not has_dates and not (spec.labels and spec.labels.absent is not None):
        # This may be one fixed set that is scored anew. If its labels did change, they would be in conflict.
        return
    has_others = has_dates and (spec.datasets[name].window or spec.datasets[name].where)
    for batches in (
        source if has_others else (),
        *(_batches_at(loaded, name, path) for path in _nearest(loaded, name)),
    ):
        # A fault in rows that are not judged stops nothing.
        with suppress(Refused):
            for batch in (each for each in batches if each.has(str(spec.id))):
                places = places_in(wanted, Ids.of(batch, str(spec.id)).exact)
                found = places[places >= 0]
                # Without dates, tonight's rows are of day 0 and any other file's are of day 1.
                days = days_in(batch.rows(places >= 0), spec.time) if has_dates else np.ones(len(found), np.int32)
                if days is not None:
                    yield Dated(found, days)


def _nearest(loaded: LoadedSpec, name: str) -> Iterator[str]:
    """Yields the path of the last file before a dataset's dated ones, and of the first after them."""
    written = loaded.dated.get(("datasets", name)) or loaded.dated.get(("datasets", name, "path"))
    if not (written and has_a_file_a_day(loaded, written)):
        return
    window = loaded.spec.datasets[name].window
    offset = offset_of(written) or datetime.timedelta()
    dates = [day - offset for day in days_of(loaded, written, window)] if window else [loaded.date]
    for start, step in ((dates[0], -1), (dates[-1], 1)):
        paths = (with_date(written, start + datetime.timedelta(step * away)) for away in range(1, FARTHEST_FILE + 1))
        if path := next((each for each in paths if has_files(loaded.origin.location(each))), None):
            yield path


def _batches_at(loaded: LoadedSpec, name: str, path: str) -> Iterator[Table]:
    options = loaded.spec.datasets[name].model_copy(update={"path": path})
    files, read = files_at(("datasets", name), options, loaded.origin)
    for file in files:
        yield from batches_of_file(file, read, options, [str(loaded.spec.id)], loaded.spec.time)


def is_joined_by_day(loaded: LoadedSpec, wanted: Hashes, rows: Dated, of_outcomes: Ints, days: Ints | None) -> bool:
    """Says whether outcomes must match on their day too, and refuses ids that recur where no day tells them apart.

    `rows` are all that are known of the ids that have outcomes. `days` are those of the outcomes, if they have any.
    """
    first = np.full(len(wanted), np.iinfo(np.int32).max, np.int32)
    np.minimum.at(first, rows.places, rows.days)
    recurs = np.zeros(len(wanted), bool)
    recurs[rows.places[rows.days > first[rows.places]]] = True
    if days is not None:
        # No outcome comes before its case, so this one is of an earlier case.
        recurs[of_outcomes[days < first[of_outcomes]]] = True
    if not recurs.any():
        return False
    if days is not None and _are_days_of_rows(wanted, rows, Dated(of_outcomes, days), recurs):
        return True
    recurring = int(np.count_nonzero(recurs))
    if recurring <= STRAYS * len(np.unique(of_outcomes)):
        return False
    column = f'column "{loaded.spec.time}"' if loaded.spec.time else "a column of dates"
    fault = "nothing says" if days is None else f"their {column} has days with no such row, so it does not say"
    cause = f"there are outcomes for {count(recurring, 'id')} scored on several days, and {fault} which row each is for"
    fix = f"give each case an id of its own, or give each outcome the day of its row in {column}"
    raise Refused(
        loaded.origin.problem(KEY, cause, fix if loaded.spec.time else f"{fix} that the spec names as its time")
    )


def _are_days_of_rows(wanted: Hashes, rows: Dated, outcomes: Dated, recurs: Bools) -> bool:
    """Says whether the outcomes have their rows' days, and not the days on which they arrived."""
    has_row = places_in(np.sort(rows.keys(wanted)), outcomes.keys(wanted)) >= 0
    is_out_of_sight = (outcomes.days < rows.days.min()) | (outcomes.days > rows.days.max())
    may_have_row = has_row | (is_out_of_sight & recurs[outcomes.places])
    return bool(np.mean(~may_have_row) <= STRAYS)
