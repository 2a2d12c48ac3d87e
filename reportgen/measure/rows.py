"""A set or a slice with each model's output on it, whether it is held in memory or read in parts.

A measure reaches the rows through `summed`, or through what is built on it. In memory, the one part is the set itself.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.numbers import read_numbers
from reportgen.data.sets import DataSet, shared_rows
from reportgen.data.target import Target
from reportgen.measure.passes import Part, Passes
from reportgen.measure.tallying import Tallying
from reportgen.measure.turns import in_turns
from reportgen.models.scores import Predictor
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, Positions, repeated, take, total_of
from reportgen.stats.binning import Glimpse
from reportgen.stats.dealing import shuffled_units
from reportgen.stats.grid import Grid
from reportgen.stats.threads import side_by_side

S = TypeVar("S")
T = TypeVar("T")

# The bins of a tally on which decisions are made, and of any other.
MOST_BINS = 2**14
MOST_OTHER_BINS = 2**12
FEWEST_BINS = 2**7


@dataclass(frozen=True)
class Stream:
    """Where the parts of a set come from."""

    passes: Passes
    # As in `Data.scored`.
    key: str
    is_labelled: bool
    # Every day that the set has, under a daily limit.
    days: Ints | None
    # Where a quantity's range is cut for the set's own entries.
    truth_edges: Floats
    # By class, what brings the weights to a stated prevalence.
    class_factors: Floats | None = None
    # Whether rows that some model did not score are among the parts.
    keeps_unscored: bool = False


@dataclass(frozen=True)
class Subset:
    """A slice's name, such as region=north, the set that it is of, and its rows there."""

    name: str
    whole: Any
    rows: Positions
    # For a set in parts, whose slices have no rows in hand: those of any part.
    rows_of: Callable[[Any], Ints] | None = None


@dataclass(frozen=True, kw_only=True)
class RowSet:
    """With a `stream`, `cases` is a tally, `source` has no rows, and only a constant has anything in `outputs`."""

    name: str
    cases: Rows
    outputs: dict[str, Floats]
    # The set as it was read, and which of its rows every model scored.
    source: DataSet
    kept: Bools
    spec: Spec
    target: Target
    predictors: Mapping[str, Predictor]
    cores: int
    subset: Subset | None = None
    stream: Stream | None = None
    # For a part: what has been worked out for its rows.
    memory: dict[Any, Any] | None = None

    # Reaching the rows.

    def summed(self, summarise: Callable[[Self], S]) -> S:
        """The merged summaries of the parts, none of which is empty. `stats.merging` says what can be merged."""
        if self.stream is None:
            return summarise(self)

        def of_part(read: Part) -> S | None:
            part = self.part_in(read)
            return None if part is None else summarise(part)

        return self.stream.passes.summed(of_part)

    def together(self, function: Callable[[S], T], items: Iterable[S]) -> list[T]:
        """`function` of each item. For a set in parts, the calls share their passes."""
        return list(map(function, items)) if self.stream is None else in_turns(function, items)

    def both(self, first: Callable[[], S], second: Callable[[], T]) -> tuple[S, T]:
        """As `together`, for two different calls."""
        calls: list[Callable[[], Any]] = [first, second]
        of_first, of_second = self.together(lambda call: call(), calls)
        return of_first, of_second

    def each(self, function: Callable[[S], T], items: Iterable[S]) -> list[T]:
        """As `together`, and on several cores for a long set in memory."""
        if self.stream is None:
            return side_by_side(function, items, len(self.cases), self.cores)
        return in_turns(function, items)

    def once(self, of_part: Callable[[Self], T]) -> Callable[[Self], T]:
        """The same function, which does its work for each part only once."""
        if self.stream is None:
            result = of_part(self)
            return lambda _: result
        return lambda part: part.remembered(of_part, lambda: of_part(part))

    def remembered(self, key: object, work: Callable[[], T]) -> T:
        assert self.memory is not None
        if key not in self.memory:
            self.memory[key] = work()
        result: T = self.memory[key]
        return result

    def total(self, values_of: Callable[[Self], Floats | OfRows]) -> float:
        """sum(value * weight)."""

        def of_part(part: Self) -> float:
            values = values_of(part)
            return total_of(values if callable(values) else values.__getitem__, part.cases.weight)

        return self.summed(of_part)

    def average(self, values_of: Callable[[Self], Floats | OfRows]) -> float:
        return self.total(values_of) / self.cases.total

    # Tallies.

    def tallied(
        self,
        values_of: Callable[[Self], Any],
        grid: Grid | int | None = None,
        *,
        by_day: bool = False,
        by_fold: bool = False,
        as_two_classes: Callable[[Self], Rows] | None = None,
    ) -> tuple[Any, Rows]:
        """Values with their rows, for what needs them in order or by kind. In parts, rows are summed by bin of value.

        If the values are codes from 0, give their number as `grid`.
        `as_two_classes` gives a part's rows with other labels and weights.
        """
        cases_of = as_two_classes or _own_cases
        if self.stream is None:
            return values_of(self), cases_of(self)
        days = self.stream.days if by_day else None
        periods = 1 if days is None else len(days)
        if grid is None:
            most = self.most_bins(periods)
            grid = Grid(self.summed(lambda part: Glimpse.of(values_of(part), part.lots, most)).edges, periods)
        elif isinstance(grid, int):
            grid = Grid(grid, periods)
        classes = 2 if as_two_classes else len(self.target.names) * self.stream.is_labelled
        values, cases = Tallying(self, values_of, cases_of, grid, classes, days, by_fold).tally()
        assert cases.bins is not None
        self.stream.passes.has_coarsened |= not cases.bins.is_tied.all()
        return values, cases

    def most_bins(self, days: int) -> int:
        """Fewer where there are many tallies, or many days."""
        most = MOST_BINS if self.subset is None else MOST_OTHER_BINS
        return max(most // max(min(len(self.target.names) // 2, 8), days // 4, 1), FEWEST_BINS)

    def own_tally(self) -> Rows:
        """By class, or by bin of a quantity, and by day."""
        assert self.stream is not None
        if self.target.names or not self.stream.is_labelled:
            return self.tallied(lambda part: repeated(0, len(part.cases)), 1, by_day=True)[1]
        lowest, cases = self.tallied(lambda part: part.cases.truth, Grid(self.stream.truth_edges))
        assert cases.bins is not None
        return replace(cases, truth=np.where(cases.bins.is_tied, lowest, cases.truth))

    @property
    def lots(self) -> Ints:
        assert self.cases.lots is not None
        return self.cases.lots

    @property
    def is_unweighted(self) -> bool:
        """Of a set in parts, whichever part is looked at."""
        return self.spec.weight is None and not self.spec.prevalence

    # Parts and slices.

    def part_in(self, read: Part) -> Self | None:
        """This set's or slice's rows in a part of its dataset, if it has any."""
        if id(self) not in read.memory:
            read.memory[id(self)] = self._part_in(read)
        part: Self | None = read.memory[id(self)]
        return part

    def _part_in(self, read: Part) -> Self | None:
        assert self.stream is not None
        if self.subset is not None:
            whole: Self | None = self.subset.whole.part_in(read)
            assert self.subset.rows_of is not None
            rows = () if whole is None else self.subset.rows_of(whole)
            return whole.of_rows(self.subset.name, np.asarray(rows)) if whole is not None and len(rows) else None
        source = read.sets.get(self.stream.key)
        if source is None:
            return None
        predictions = {} if self.stream.keeps_unscored else source.predictions
        kept = shared_rows(predictions, len(source.cases))
        return self.as_part(source, kept, read.memory.setdefault(self.stream.key, {})) if kept.any() else None

    def as_part(self, source: DataSet, kept: Bools, memory: dict[Any, Any]) -> Self:
        assert self.stream is not None
        cases = source.cases.rows(kept)
        if self.stream.class_factors is not None:
            cases = replace(cases, weight=cases.weight * self.stream.class_factors[cases.classes], fixed_shares=True)
        outputs = {}
        for model, output in self.outputs.items():
            predictor = self.predictors[model]
            if predictor.constant:
                outputs[model] = repeated(output[0], len(cases))
            else:
                outputs[model] = source.predictions[predictor.twin_of or model][slice(None) if kept.all() else kept]
        return replace(
            self, cases=cases, outputs=outputs, source=source, kept=kept, stream=None, memory=memory, cores=1
        )

    def sliced(self, name: str, rows_of: Callable[[Self], Ints]) -> Self:
        """`rows_of` gives the slice's rows in any part. There must be some."""
        if self.stream is None:
            return self.of_rows(name, rows_of(self))
        subset = Subset(name, self, slice(None), rows_of)
        return replace(self, subset=subset, cases=replace(self.cases, fixed_shares=False)).with_tallies()

    def with_tallies(self) -> Self:
        """For a set in parts: tallied afresh, as a new slice must be."""
        return replace(self, cases=self.own_tally())

    def of_rows(self, name: str, rows: Ints) -> Self:
        outputs = {model: take(output, rows) for model, output in self.outputs.items()}
        cases = self.cases.rows(rows).as_slice()
        # A slice is already one of several that are measured side by side.
        return replace(self, cases=cases, outputs=outputs, cores=1, subset=Subset(name, self, rows), memory={})

    def slices(self) -> dict[str, list[str]]:
        """By column, the names of the slices that have rows."""
        found = {}
        for column, sliced in self.source.slices.items():
            is_filled = np.full(len(sliced.names), False)
            is_filled[self.slice_codes(column)] = True
            if self.stream and self.source.profile:
                is_filled = self.source.profile.scored_by_slice[column] > 0
            names = list(compress(sliced.names, is_filled))
            # A pool of all the rows says nothing that the total does not.
            found[column] = [] if sliced.has_pool and len(names) == 1 else names
        return found

    def slice_codes(self, column: str) -> Ints:
        """Each row's place in the names of `source.slices[column]`."""
        codes = self.source.slices[column].codes
        return codes if len(codes) == len(self.cases) or self.stream else codes[self.kept]

    def rows_in_slice(self, column: str, name: str) -> Ints:
        names = self.source.slices[column].names
        return np.flatnonzero(self.slice_codes(column) == names.index(name)) if name in names else np.arange(0)

    # The columns of a part.

    @property
    def reference(self) -> dict[str, Floats]:
        return {column: values[self.kept] for column, values in self.source.reference.items()}

    def column(self, name: str) -> Floats:
        return read_numbers(self.source.table, name)[self.kept]

    def product(self, names: Sequence[str]) -> Floats:
        """Of these columns, row by row."""
        return reduce(np.multiply, map(self.column, names))

    def units(self, columns: Callable[[], list[Floats]], most: int | None = None) -> Ints:
        """The rows or groups in a seeded order, or with `most`, dealt to that many numbers.

        In memory it depends on these columns, and not on the order of the rows. In parts it goes by their lots.
        """
        cases = self.cases
        if cases.lots is not None:
            unit = cases.lots if cases.group is None else cases.group
            return unit if most is None else unit % most
        keys: list[Floats | Ints] = [cases.truth, *columns()]
        if self.spec.weight:
            # Only the order of the weights, so that their scale changes no interval.
            keys.append(np.unique(cases.weight, return_inverse=True)[1])
        if cases.period is not None:
            keys.append(cases.period)
        return shuffled_units(keys, cases.group, self.spec.seed, most)


def _own_cases(part: RowSet) -> Rows:
    return part.cases


def places_in(cases: Rows) -> Callable[[RowSet], Positions]:
    """For any part, where its rows stand among these entries."""
    if cases.bins is None:
        return lambda _: slice(None)
    tallying: Tallying = cases.bins.source
    return tallying.places
