"""A table as it was read, which can say where each of its cells came from, and matching its labels however spelt."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow

from reportgen.data.cells import TEXT, Codes, as_text, encode, repeated_text, without_unused
from reportgen.errors import Caveat, Problem, Refused
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Bools, Floats, Ints

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
MOST_ROWS_KEPT = 1_000_000


def name_key(name: str) -> str:
    """Gives the key by which headers match, whatever their letter case, spacing and encoding of accents."""
    return " ".join(normalize("NFC", name).split()).casefold()


def words_of(name: str) -> str:
    """Splits a header into lower-case words.

    >>> words_of(".rawPrediction_1")
    'raw prediction 1'
    """
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()


@lru_cache(maxsize=16)
def _positions_by_name(headers: tuple[str, ...]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        positions.setdefault(name_key(header), []).append(position)
    return positions


def positions_among(headers: tuple[str, ...], name: str) -> list[int]:
    """Finds the columns with exactly this header or, if there are none, with one that matches it."""
    alike = _positions_by_name(headers).get(name_key(name), [])
    return [position for position in alike if headers[position] == name] or alike


class Place(NamedTuple):
    """Where a row is. `within` is its sheet, or its number in a file that has no lines."""

    file: str
    line: int | None
    within: str = ""


class Joined(NamedTuple):
    """A column of another file, or of one model's rows in this one. `match` is its row for each of ours, or -1."""

    table: "Table"
    name: str
    match: Ints


class Drawn(NamedTuple):
    """Where each of some rows is in their dataset, and how many of the dataset's rows it stands for.

    The first row of each kind stands for all the rows of that kind, and the others for none. In `rows` a kind is a
    stratum (see `data.drawing`), and in `rows_by_cell`, which is keyed by `name_key`, a stratum and a column's cell.
    """

    positions: Ints
    rows: Ints
    rows_by_cell: Mapping[str, Ints]


class JoinedLabels(NamedTuple):
    """How a dataset got its target `column` from the spec's `labels`."""

    column: str
    # The rows whose labels are due, those of them that have an outcome, and those that were refused `absent`.
    due: int
    found: int
    withheld: int
    # The digest of the labels that the audit uses. Outcomes of other rows do not change it.
    sha256: str
    # A checksum of the name of each file that gave an outcome, and of each that was read.
    files: tuple[int, ...]
    files_read: frozenset[int]
    # Where a label is first written, if it is a class.
    places: Callable[[str], Place] | None


@dataclass(frozen=True, eq=False)
class Table:
    """Some or all of a source's `size` rows. `read` gives a whole column of the source, by its position."""

    source: str
    headers: tuple[str, ...]
    size: int
    read: Callable[[int], pd.Series] = field(repr=False)
    options: DatasetSpec
    sha256: str
    # For delimited text: how it was decoded and split.
    encoding: str | None = None
    separator: str | None = None
    # Where the source's row at a position is in its file.
    locate: Callable[[int], Place] | None = field(default=None, repr=False)
    # Which of the source's rows it holds. None for all.
    kept: Bools | None = field(default=None, repr=False)
    # Predictions from other files or rows. They are not among the headers, so never features.
    joined: Mapping[str, tuple[Joined, ...]] = field(default_factory=dict, repr=False)
    labels: JoinedLabels | None = field(default=None, repr=False)
    caveats: tuple[Caveat, ...] = ()
    # For a batch of a streamed dataset: the number of the dataset's rows before it.
    rows_before: int | None = None
    # For rows that were drawn from all over a streamed dataset.
    drawn: Drawn | None = field(default=None, repr=False)
    # How the source's cells are written, such as a column's decimal mark. It is filled in as columns are read, and
    # shared by every selection of the rows. A batch starts with all that its dataset's sample settled.
    notation: dict[tuple[str, str], Any] = field(default_factory=dict, repr=False)
    # These caches cover the whole source too. `parsed` has the times in a column's distinct cells, in each likely form.
    parsed: dict[tuple[str, str], list[Any]] = field(default_factory=dict, repr=False)
    _encoded: dict[str, tuple[Codes, pd.Series]] = field(default_factory=dict, repr=False)

    @cached_property
    def _length(self) -> int:
        return self.size if self.kept is None else int(np.count_nonzero(self.kept))

    def __len__(self) -> int:
        return self._length

    @property
    def positions_in_source(self) -> Ints:
        return np.arange(self.size) if self.kept is None else np.flatnonzero(self.kept)

    @property
    def whole(self) -> "Table":
        return self if self.kept is None else replace(self, kept=None)

    @property
    def is_batch(self) -> bool:
        """Whether it is one batch of a streamed dataset, so that what holds for its rows may not hold for all."""
        return self.rows_before is not None

    @property
    def is_sample(self) -> bool:
        return self.drawn is not None

    @property
    def rows_in_all(self) -> int:
        """The number of its rows or, for a sample, of the rows that it was drawn from."""
        return len(self) if self.drawn is None else int(self.drawn.rows[self.positions_in_source].sum())

    @property
    def positions_in_dataset(self) -> Ints:
        if self.drawn is not None:
            return self.drawn.positions[self.positions_in_source]
        return self.positions_in_source + (self.rows_before or 0)

    def with_column(self, name: str) -> "Table":
        """Gives the table with an empty column of this name, if it has none."""
        if self.has(name):
            return self

        def read(position: int) -> pd.Series:
            return self.read(position) if position < len(self.headers) else repeated_text("", self.size)

        return replace(self, headers=(*self.headers, name), read=read)

    def positions(self, name: str) -> list[int]:
        return positions_among(self.headers, name)

    def has(self, name: str) -> bool:
        return name in self.joined or bool(self.positions(name))

    def column(self, name: str) -> pd.Series:
        """Gives a column in the type that the source gave it, with rows numbered from 0. It is read anew each time."""
        if name in self.joined:
            text = pd.Series("", index=range(len(self)), dtype=TEXT)
            for other, own_name, match in self.parts(name):
                text = text.mask(match >= 0, other.text(own_name).iloc[match].reset_index(drop=True))
            return text
        self.refuse_if_repeated(name)
        column = self.read(self.positions(name)[0])
        return column if self.kept is None else pd.Series(column.array[self.kept], dtype=column.dtype, copy=False)

    def refuse_if_repeated(self, name: str) -> None:
        positions = self.positions(name)
        if len(positions) > 1:
            cause = f'column "{name}" occurs twice (columns {positions[0] + 1} and {positions[1] + 1})'
            raise Refused(Problem(self.source, None, "", cause, "rename or remove one of them"))

    def parts(self, name: str) -> Iterator[Joined]:
        """Yields the files behind a joined column, matched to these rows."""
        for part in self.joined.get(name, ()):
            yield part if self.kept is None else part._replace(match=part.match[self.kept])

    def text(self, name: str) -> pd.Series:
        """Gives a column's cells as typed, without the spaces around them. An empty cell is ""."""
        return as_text(self.column(name))

    def codes(self, name: str) -> tuple[Codes, list[str]]:
        """Gives each row's code, in the smallest signed type, and the sorted distinct cells of `text` that it indexes.

        In a batch, a model's answers are followed by those of the other batches, since they are read together.
        """
        codes, cells = self.distinct(name)
        return codes, list(dict.fromkeys([*cells.tolist(), *self.notation.get(("answers", name_key(name)), ())]))

    def is_filled(self, name: str) -> Bools:
        codes, cells = self.distinct(name)
        return np.asarray((cells != "").to_numpy()[codes])

    def rows_by_code(self, name: str) -> Ints:
        """Counts the rows with each of the `distinct` cells. A sample counts the rows that it was drawn from."""
        codes, cells = self.distinct(name)
        stands_for = self.drawn.rows_by_cell.get(name_key(name)) if self.drawn else None
        counts = np.zeros(len(cells), dtype=np.intp)
        # `bincount` would first widen every code to eight bytes.
        np.add.at(counts, codes, 1 if stands_for is None else stands_for[self.positions_in_source])
        return counts

    def distinct(self, name: str) -> tuple[Codes, pd.Series]:
        """Gives codes and cells as `codes` does, but with the cells in a series, since there may be millions."""
        if name not in self._encoded:
            codes, cells = encode(self.whole.column(name))
            codes.setflags(write=False)
            self._encoded[name] = (codes, cells)
            if not self.is_batch:
                # Arrow would keep the column's memory for itself, where NumPy cannot use it.
                pyarrow.default_memory_pool().release_unused()
        codes, cells = self._encoded[name]
        return (codes, cells) if self.kept is None else without_unused(codes[self.kept], cells)

    def rows(self, keep: Bools) -> "Table":
        if keep.all():
            return self
        if self.kept is None:
            return replace(self, kept=keep.copy())
        kept = np.zeros(self.size, dtype=bool)
        kept[self.kept] = keep
        return replace(self, kept=kept)

    def cell(self, name: str, row: int) -> str:
        return str(as_text(self.column(name).iloc[row : row + 1]).iloc[0])

    def place(self, row: int) -> Place:
        position = row if self.kept is None else int(self.positions_in_source[row])
        return self.locate(position) if self.locate else Place(self.source, None, f"row {position + 1}")

    def refusal(self, name: str, bad: Bools, cause: str, fix: str) -> Refused:
        """Makes a column's refusal, at the first row where `bad` holds. `{cell}` in the cause is that row's text."""
        first = int(np.argmax(bad))
        for other, own_name, match in self.parts(name):
            if match[first] >= 0:
                return other.refusal(own_name, np.arange(len(other)) == match[first], cause, fix)
        cause = cause.replace("{cell}", f'"{self.cell(name, first)[:60]}"')
        places = self.labels.places if self.labels and name == self.labels.column else None
        file, line, within = places(self.cell(name, first)) if places else self.place(first)
        where = f'{within}, column "{name}"' if within else f'column "{name}"'
        return Refused(Problem(file, line, where, cause, fix, quotes_data=True))


def reading_once(read: Callable[[int], pd.Series], rows: int) -> Callable[[int], pd.Series]:
    """Keeps each column that has been read, unless the table is so long that memory matters more than time."""
    return cache(read) if rows <= MOST_ROWS_KEPT else read


def class_key(label: str) -> str:
    """Gives the key that all the spellings of one class label share.

    >>> [class_key(label) for label in ["1.0", "TRUE", "False.", " Churn", "010"]]
    ['1', '1', '0', 'churn', '010']
    """
    key = re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", name_key(label))
    return {"true": "1", "false": "0"}.get(key.removesuffix("."), key)


def matching(table: Table, name: str, *keys: str | None) -> Bools:
    codes, cells = table.codes(name)
    return np.array([class_key(cell) in keys for cell in cells], dtype=bool).take(codes)


def class_numbers(table: Table, name: str, labels: Sequence[str]) -> Floats:
    """Gives each row's place among the labels, or NaN."""
    place = {class_key(label): number for number, label in enumerate(labels)}
    codes, cells = table.codes(name)
    return np.array([place.get(class_key(cell), np.nan) for cell in cells], dtype=np.float64).take(codes)


def commonest_first(table: Table, name: str) -> list[tuple[str, int]]:
    """Lists each distinct cell, with its number of rows."""
    cells = table.distinct(name)[1].tolist()
    counts = table.rows_by_code(name)
    return sorted(zip(cells, counts.tolist(), strict=True), key=lambda each: -each[1])


def count_labels(
    tables: Sequence[Table], loaded: LoadedSpec, named: Collection[str | None]
) -> tuple[Counter[str], dict[str, str]]:
    """Gives each class's number of rows and its spelling, by key. "NA" and its like are classes only if `named`."""
    spec = loaded.spec
    rows: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for table in tables:
        for cell, number in commonest_first(table, spec.target):
            key = class_key(cell)
            if key not in MISSING or key in named:
                rows[key] += number
                spelling.setdefault(key, cell)
    if not rows and spec.labels:
        fix = "check the job that exports them, and that ids are written alike in both tables"
        raise Refused(loaded.origin.problem(("labels",), "no row has an outcome, so the classes are unknown", fix))
    if not rows:
        cause = f'column "{spec.target}" holds no labels'
        raise Refused(loaded.origin.problem(("target",), cause, "name the column with the true outcomes"))
    return rows, spelling
