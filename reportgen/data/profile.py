"""The profile of streamed tables: all that must be settled before their batches can be measured.

These passes are made in order, each only where the spec or an earlier pass calls for it:

1. Sampling draws each set's sample and a witness of each kind of cell, which are then read as a held table is.
2. Naming finds repeated ids, groups and copies of rows.
3. Counting gives the sizes of the sets, their days, and the combinations of slices and tags that pooling needs.
4. Dating tests whether periods differ, and counts the rows that are older than training rows.

In the usual case only the first reads the scores.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from reportgen.data import dependence, sample
from reportgen.data.cases import Labels, Unit
from reportgen.data.cells import as_text
from reportgen.data.columns import input_columns, prediction_columns
from reportgen.data.dependence import PeriodSums, PeriodTest, Units, copies_in, repeats_quantities
from reportgen.data.drawing import MOST_ANSWERS, draw, fetched, table_at, with_notation
from reportgen.data.features import feature_hashes
from reportgen.data.load import Data, load_data, with_known_kinds
from reportgen.data.long_tables import (
    LEAST_ROWS_WITHOUT_ID,
    is_named_as_model,
    plain_headers,
    pooled_problem,
    refuse_pooled_models,
)
from reportgen.data.opening import open_streamed, with_rows_chosen
from reportgen.data.partitions import (
    Batch,
    BatchReader,
    Layout,
    Opened,
    Partition,
    Run,
    Span,
    counted_in,
    tags_named,
    within_where_and_window,
)
from reportgen.data.pooling import Combinations, caveats_of, renamed, without_small_groups
from reportgen.data.predictions import BandCounts, odd_bands
from reportgen.data.sample import Distinct, Groups, coded_text, distinct_cells, hashes_of, id_cells, in_sample
from reportgen.data.sets import DataSet, LeftOut, SetProfile, shared_rows
from reportgen.data.slices import Cut, Sliced, crossed, cut_columns
from reportgen.data.split import refuse_divided_days, rows_by_day
from reportgen.data.table import Table, class_key, name_key
from reportgen.data.target import Target
from reportgen.data.times import TimeUnit, read_dates, read_moments
from reportgen.data.window import Days
from reportgen.errors import Problems, Refused
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, Ints, Range, is_stored_once, merged, sum_by
from reportgen.stats.dependence import hashes_of_rows

S = TypeVar("S")

# In a set of more rows, slicings are pooled against each other only in lots of at most this many combinations.
MOST_COMBINATIONS = 4_000_000
# About this many of a set's cases are told apart when its slices are pooled.
MOST_CASES = 1_000_000
# The rows of this many ids of each class are compared, to see whether they are those of several models.
IDS_OF_A_CLASS = 500
NO_ROWS = np.zeros(0, np.intp)


def profile(loaded: LoadedSpec, target_type: type[Target], run: Run, *, has_classes: bool) -> Data:
    """Does what `load_data` does, for tables that are streamed. `run` maps a pass over the partitions."""
    opened = open_streamed(loaded, run)
    drawn = {}
    for name, each in opened.items():
        drawn[name], spans = draw(loaded, name, each, run, has_classes=has_classes)
        opened[name] = each._replace(spans=spans)
    problems = Problems()
    with counted_in("a sample of the table"):
        tables = with_rows_chosen(loaded, drawn, problems)
        data = load_data(loaded, tables, target_type, problems)
    sets = {key: _Set.of(loaded, key, each, data) for key, each in data.scored.items()}
    opened = {
        name: each._replace(spans=with_notation(loaded, drawn[name], each.spans)) for name, each in opened.items()
    }
    profiler = _Profiler(with_known_kinds(loaded, tables, data.target), data, tables, opened, sets, run)
    profiler.name_cases()
    profiler.refuse_pooled_models()
    profiler.count()
    profiler.date()
    return profiler.result()


@dataclass
class _Set:
    """One `DataSet` of `Data.scored`, and what the passes have found in all its rows so far."""

    name: str
    # Its sample with the witnesses.
    drawn: DataSet
    is_labelled: bool
    layout: Layout
    # What `time` counts in, if it can be read.
    time_unit: TimeUnit | None
    distinct: dict[str, Distinct] = field(default_factory=dict)
    hashed_rows: tuple[list[Ints], float] | None = None
    first_ids: dict[int, "_FirstIds"] = field(default_factory=dict)
    # What tells which rows are one case: "id", "truth" or nothing.
    case_by: str = ""
    counts: "_Counts" = field(init=False)
    scored_by_slice: dict[str, Ints] = field(default_factory=dict)
    hidden_tags: int = 0
    early_rows: int = 0

    @classmethod
    def of(cls, loaded: LoadedSpec, key: str, drawn: DataSet, data: Data) -> "_Set":
        name = key if key in data.sets else next(each for each in data.waiting if data.waiting_key(each) == key)
        time_unit = None
        if loaded.spec.time is not None:
            # A column that nothing else reads as time must not stop the audit here.
            with suppress(Refused):
                _, time_unit = read_moments(drawn.table, loaded.spec.time)
        return cls(name, drawn, key in data.sets, _first_layout(loaded.spec, key, drawn), time_unit)

    @property
    def rows(self) -> int:
        return self.drawn.table.rows_in_all

    @property
    def needs_scores(self) -> bool:
        """Whether only its scores tell which rows are measured, or its bands must be counted."""
        return bool(self.drawn.bands) or not shared_rows(self.drawn.predictions, len(self.drawn.cases)).all()


def _first_layout(spec: Spec, key: str, drawn: DataSet) -> Layout:
    """Gives the set's layout before any pass, which has no slices, tags or groups yet."""
    answers = {}
    for column in (column for name in drawn.predictions for _, column in spec.models[name].columns):
        cells = drawn.table.column(column)
        if cells.dtype != object and cells.nunique() <= MOST_ANSWERS:
            answers["answers", name_key(column)] = drawn.table.codes(column)[1]
    return Layout(key, tuple(drawn.predictions), tuple(drawn.bands), answers)


@dataclass
class _Profiler:
    loaded: LoadedSpec
    # `data` and `tables` hold only the drawn rows.
    data: Data
    tables: dict[str, Table]
    opened: dict[str, Opened]
    sets: dict[str, _Set]
    run: Run
    # By a set's name.
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    rows_by_day: dict[str, dict[int, int]] = field(default_factory=dict)

    @property
    def spec(self) -> Spec:
        return self.loaded.spec

    def _partitions(self, dataset: str, scored: Collection[str]) -> list[Partition]:
        """Gives the dataset's partitions, which read predictions only for the sets whose keys are among `scored`."""
        labelled: dict[str, Layout] = {}
        waiting: dict[str, Layout] = {}
        for key, each in self.sets.items():
            if each.drawn.source == dataset:
                layout = each.layout if key in scored else each.layout.without_predictions()
                (labelled if each.is_labelled else waiting)[each.name] = layout
        spare = {name: _first_layout(self.spec, name, each) for name, each in self.data.spare.items()}
        reader = BatchReader(self.loaded, dataset, self.data.target, labelled, waiting, spare)
        return [Partition(span, reader) for span in self.opened[dataset].spans]

    def _pass(
        self,
        title: str,
        summarisers: Mapping[str, Callable[[DataSet], Any]],
        scored: Collection[str],
        columns: Collection[str | None] = (),
        of_batch: Callable[[Batch], Any] | None = None,
    ) -> tuple[dict[str, Any], Any]:
        """Runs one pass. Gives each summariser's merged summary of the set with its key, and that of `of_batch`."""
        summary: tuple[dict[str, Any], Any] = ({}, None)
        for dataset in dict.fromkeys(self.sets[key].drawn.source for key in summarisers):
            partitions = self._partitions(dataset, scored)
            needed = {*input_columns(self.spec), *(self.spec.datasets[dataset].where or ()), *filter(None, columns)}
            if any(self.sets[key].drawn.source == dataset for key in scored):
                needed |= partitions[0].reader.columns
            summarise = partial(_summarised, needed, summarisers, of_batch)
            summary = reduce(merged, self.run(f"{title} {dataset}", summarise, partitions), summary)
        return summary

    # Naming.

    def name_cases(self) -> None:
        spec = self.spec
        target = self.data.target
        train = self.data.sets.get("train")
        features = train.features if train is not None and len(self.data.sets) > 1 else None
        holds_numbers = (
            {} if features is None else {str(name): each.dtype == np.float64 for name, each in features.items()}
        )
        share = min(sample.SAMPLE_ROWS / max(each.rows for each in self.sets.values()), 1)
        namers = {}
        for key, each in self.sets.items():
            is_tested = key != "train" or bool(each.drawn.slices)
            may_have_copies = each.is_labelled and is_tested and bool(each.layout.models)
            may_have_copies &= each.rows <= dependence.MOST_ROWS_WITH_COPIES
            if spec.id or spec.group or may_have_copies or (holds_numbers and each.is_labelled):
                namers[key] = _Namer(spec, target, each.is_labelled, may_have_copies, holds_numbers, share)
        scored = [key for key, namer in namers.items() if namer.keeps_rows or self.sets[key].needs_scores]
        columns = [spec.id, *holds_numbers]
        found: dict[str, _Names] = self._pass("Naming the cases of", namers, scored, columns)[0]
        for key, names in found.items():
            each = self.sets[key]
            each.distinct = names.distinct
            each.first_ids = names.first_ids
            each.hashed_rows = (names.hashed_rows.joined(), share) if names.hashed_rows else None
            has_repeats = each.is_labelled and "id" in names.distinct and names.distinct["id"].repeats > 0
            each.case_by = "id" if has_repeats else ""
            groups = names.groups if spec.group or has_repeats else None
            unit = Unit("ids") if groups is not None and spec.group is None and key != "train" else Unit()
            if names.rows is not None:
                positions, truth, output, is_scored = names.rows.joined()
                if not has_repeats and repeats_quantities(truth, [output], target):
                    each.case_by = "truth"
                if groups is None and key != "train":
                    table = table_at(self.opened[each.drawn.source], positions[is_scored])
                    cases = Labels(truth[is_scored], np.ones(len(table)), {})
                    unit = Unit(copies=copies_in(cases, output[is_scored], table, target))
            each.layout = replace(each.layout, groups=groups, units=Units(unit))

    def refuse_pooled_models(self) -> None:
        spec = self.spec
        for dataset, table in self.tables.items():
            own = [each for each in self.sets.values() if each.drawn.source == dataset]
            if spec.id is None:
                self._refuse_models_with_the_same_outcomes(dataset, table)
            elif any(each.distinct["id"].repeats for each in own):
                # Every row of some ids of each class is enough to show the table's layout.
                ids = [text for each in own for texts in each.first_ids.values() for text in texts.ids]
                choose = partial(_rows_with_ids, self.loaded, dataset, ids)
                title = f"Comparing the rows of an id in {dataset}"
                refuse_pooled_models(self.loaded, fetched(self.opened[dataset], title, table.headers, choose, self.run))

    def _refuse_models_with_the_same_outcomes(self, dataset: str, table: Table) -> None:
        """Checks as `long_tables.model_columns_without_id` does, but with a sum of hashes for each model's outcomes."""
        spec = self.spec
        named = [name for name in plain_headers(table) if is_named_as_model(name) and len(table.distinct(name)[1]) > 1]
        if not named or len(table.distinct(spec.target)[1]) < 2:
            return
        outputs = [name for _, name in prediction_columns(spec)]
        columns = [name for name in dict.fromkeys([spec.target, *outputs]) if len(table.positions(name)) == 1]
        summarise = partial(_sums_by_model, self.loaded, dataset, named, columns)
        of_spans = self.run(f"Comparing the models in {dataset}", summarise, self.opened[dataset].spans)
        sums = np.array(list(reduce(merged, of_spans).values()))
        rows = sums[0, 0]
        same = {name: len(set(sums[:, number])) == 1 for number, name in enumerate(columns, 1)}
        if len(sums) < 2 or rows < LEAST_ROWS_WITHOUT_ID or not same[spec.target]:
            return
        for name, model in spec.models.items():
            if not all(same.get(column, True) for _, column in model.columns):
                raise Refused(pooled_problem(self.loaded, name, table, named))

    # Counting.

    def count(self) -> None:
        spec = self.spec
        classes = len(self.data.target.names)
        counters = {key: _Counter.of(self.loaded, each, classes) for key, each in self.sets.items()}
        scored = [key for key, each in self.sets.items() if each.needs_scores or not _has_plain_scores(spec, each)]
        has_dates = {each.name for each in self.sets.values() if _has_dates(spec, self.data.tables[each.name])}
        columns = [spec.id if any(each.case_by == "id" for each in self.sets.values()) else None]
        counts, of_sets = self._pass("Counting", counters, scored, columns, partial(_count_sets, spec.time, has_dates))
        self.left_out, self.rows_by_day = of_sets
        for key, each in self.sets.items():
            each.counts = counts[key]
            slices, each.scored_by_slice, tags = counters[key].pooled(each.counts.combinations)
            each.hidden_tags = len(each.drawn.tags) - len(tags)
            each.layout = replace(each.layout, slices=slices, tags=tags)
        for dataset, table in self.tables.items():
            own = {each.name for each in self.sets.values() if each.drawn.source == dataset}
            if len(own) > 1:
                refuse_divided_days(spec, table.source, {n: days for n, days in self.rows_by_day.items() if n in own})

    # Dating.

    def date(self) -> None:
        train = self.sets.get("train")
        last_trained = train.counts.moments.high if train is not None and train.counts.moments else -np.inf
        daters = {
            key: self._dater(each, last_trained) for key, each in self.sets.items() if each.time_unit and key != "train"
        }
        for key, (sums, early_rows) in self._pass("Dating", daters, daters)[0].items():
            each = self.sets[key]
            each.early_rows = early_rows
            units = daters[key].test.units(sums, each.layout.units.unit, daters[key].time_unit)
            each.layout = replace(each.layout, units=units)

    def _dater(self, each: _Set, last_trained: float) -> "_Dater":
        spec = self.spec
        target = self.data.target
        assert each.time_unit is not None
        factors = None
        if spec.prevalence and each.is_labelled:
            weights = each.counts.scored_class_weights
            by_class = target.rows(Labels(np.arange(len(weights)) * 1.0, weights, {}))
            factors = target.as_deployed(by_class, spec).weight / weights
        sampled = _measured(each.drawn.rows(in_sample(each.drawn.table, spec.seed)), factors)
        times = read_moments(each.drawn.table, str(spec.time), each.time_unit)[0]
        times = times[np.isin(each.drawn.table.positions_in_source, sampled.table.positions_in_source)]
        outputs = list(sampled.predictions.values())
        test = PeriodTest.fitted(sampled.cases, outputs, times, each.counts.scored, each.is_labelled, target)
        return _Dater(str(spec.time), each.time_unit, test, factors, last_trained)

    # The result.

    def result(self) -> Data:
        data = self.data
        whole = {key: self._with_profile(key, each) for key, each in self.sets.items()}
        sampled = {key: each.rows(in_sample(each.table, self.spec.seed)) for key, each in whole.items()}
        days = {name: self._days(name) for name in data.days}
        newest = {name: self._newest_rows(name, days[name]) for name in days}

        def holding(sets: dict[str, DataSet]) -> Data:
            labelled = {name: sets[name] for name in data.sets}
            waiting = {name: sets[data.waiting_key(name)] for name in data.waiting}
            return replace(data, sets=labelled, waiting=waiting, days=days, newest_rows=newest)

        partitions = {dataset: self._partitions(dataset, self.sets) for dataset in self.opened}
        return replace(holding(sampled), partitions=partitions, with_witnesses=holding(whole))

    def _with_profile(self, key: str, each: _Set) -> DataSet:
        counts = each.counts
        layout = each.layout
        caveats = [caveat for model, bands in counts.bands.items() for caveat in odd_bands(model, key, bands)]
        if key == self.data.headline and each.is_labelled:
            caveats += caveats_of(layout.slices, each.hidden_tags)
        left_out = self.left_out[each.name]
        found = SetProfile(
            rows_read=counts.rows,
            rows_scored=counts.scored,
            class_weights=counts.class_weights,
            scored_class_weights=counts.scored_class_weights,
            groups=self._groups(each),
            scored_by_slice=each.scored_by_slice,
            scored_by_day=dict(sorted(counts.scored_by_day.items())),
            early_rows=each.early_rows,
            distinct=each.distinct,
            hashed_rows=each.hashed_rows,
        )
        return replace(
            layout.applied(self.loaded, each.drawn),
            left_out=left_out if each.is_labelled else left_out._replace(weightless=0),
            caveats=(*caveats, *each.drawn.caveats),
            profile=found,
        )

    def _groups(self, each: _Set) -> int | None:
        groups = each.layout.groups
        if starts := each.layout.units.unit.starts:
            return len(starts) + 1
        if groups is None or groups.names is not None:
            return None if groups is None else len(groups.names or ())
        return each.distinct["group"].size if self.spec.group else each.counts.rows - each.distinct["id"].repeats

    def _days(self, name: str) -> Days | None:
        """Gives the days of the set's labelled rows, or of all if none has a label."""
        days = self.sets[name].counts.days
        if days is None:
            return self.data.days[name]
        return np.datetime64(int(days.low), "D").item(), np.datetime64(int(days.high), "D").item()

    def _newest_rows(self, name: str, days: Days | None) -> int | None:
        if days is None or self.data.newest_rows[name] is None:
            return None
        return self.rows_by_day[name][int(np.datetime64(days[1]).view(np.int64))]


def _summarised(
    columns: Collection[str],
    summarisers: Mapping[str, Callable[[DataSet], Any]],
    of_batch: Callable[[Batch], Any] | None,
    partition: Partition,
) -> tuple[dict[str, Any], Any]:
    summary: tuple[dict[str, Any], Any] = ({}, None)
    for batch in partition.batches_of(columns):
        with counted_in("one batch of the table"):
            of_sets = {key: summarisers[key](data) for key, data in batch.sets.items() if key in summarisers}
            summary = merged(summary, (of_sets, of_batch(batch) if of_batch else None))
    return summary


# What naming finds.


class _Stack(NamedTuple):
    """Some arrays from each of several batches, in order."""

    arrays: list[list[Any]]

    def merge(self, later: "_Stack") -> "_Stack":
        return _Stack(self.arrays + later.arrays)

    def joined(self) -> list[Any]:
        return [np.concatenate(each) for each in zip(*self.arrays, strict=True)]


class _FirstIds(NamedTuple):
    ids: list[str]

    def merge(self, later: "_FirstIds") -> "_FirstIds":
        return _FirstIds((self.ids + later.ids)[:IDS_OF_A_CLASS])


class _Names(NamedTuple):
    distinct: dict[str, Distinct]
    # By class.
    first_ids: dict[int, _FirstIds]
    groups: Groups | None
    # Each row's position, truth, output of the first model, and whether every model scored it.
    rows: _Stack | None
    hashed_rows: _Stack | None


@dataclass(frozen=True)
class _Namer:
    spec: Spec
    target: Target
    is_labelled: bool
    # Whether the set is small enough to be searched for copies.
    keeps_rows: bool
    # By feature, if training rows are to be looked for in other sets, and the share of the rows that is compared.
    holds_numbers: dict[str, bool]
    share: float

    def __call__(self, data: DataSet) -> _Names:
        table = data.table
        is_scored = shared_rows(data.predictions, len(table))
        groups = rows = hashed_rows = None
        if self.is_labelled and (self.spec.group or self.spec.id):
            groups = Groups.of(table.rows(is_scored), self.spec)
        if self.keeps_rows:
            output = next(iter(data.predictions.values()))
            if output.ndim == 2:
                output = output[np.arange(len(table)), data.cases.classes]
            rows = _Stack([[table.positions_in_dataset, data.cases.truth, output, is_scored]])
        if self.is_labelled and self.holds_numbers:
            hashes = [feature_hashes(table, name, is_number) for name, is_number in self.holds_numbers.items()]
            is_compared = pd.util.hash_array(hashes_of_rows(hashes)) <= self.share * 2**64
            hashed_rows = _Stack([[each[is_compared] for each in (*hashes, pd.util.hash_array(data.cases.truth))]])
        return _Names(distinct_cells(table, self.spec), self._first_ids(data), groups, rows, hashed_rows)

    def _first_ids(self, data: DataSet) -> dict[int, _FirstIds]:
        if self.spec.id is None:
            return {}
        classes = self.target.strata(np.nan_to_num(data.cases.truth))
        ids = data.table.column(self.spec.id)
        found = {}
        for number in np.flatnonzero(np.bincount(classes)).tolist():
            rows = np.flatnonzero(classes == number)[:IDS_OF_A_CLASS]
            found[number] = _FirstIds(list(filter(None, as_text(ids.iloc[rows]))))
        return found


def _rows_with_ids(loaded: LoadedSpec, dataset: str, ids: list[str], batch: Table) -> Ints:
    table = within_where_and_window(loaded, dataset, batch)
    return table.positions_in_dataset[table.text(str(loaded.spec.id)).isin(ids).to_numpy()]


def _sums_by_model(
    loaded: LoadedSpec, dataset: str, named: list[str], columns: list[str], span: Span
) -> dict[int, Any]:
    """Gives, for each combination of the `named` columns' cells, its rows and each of the `columns`' sum of hashes."""

    def hashed(table: Table, name: str) -> Any:
        codes, cells = coded_text(table, name)
        is_label = name in named or name == loaded.spec.target
        return hashes_of(cells.map(class_key) if is_label else cells)[codes]

    sums: dict[int, Any] = {}
    for block in span.blocks(
        [*named, *columns, *input_columns(loaded.spec), *(loaded.spec.datasets[dataset].where or ())]
    ):
        table = within_where_and_window(loaded, dataset, span.table(block))
        if len(table):
            frame = pd.DataFrame([np.ones(len(table), np.uint64), *(hashed(table, name) for name in columns)]).T
            by_model = frame.groupby(hashes_of_rows([hashed(table, name) for name in named])).sum()
            sums = merged(sums, dict(zip(by_model.index.tolist(), by_model.to_numpy(np.uint64), strict=True)))
    return sums


# What counting finds.


class _Counts(NamedTuple):
    rows: int
    scored: int
    class_weights: Floats
    scored_class_weights: Floats
    bands: dict[str, BandCounts]
    days: Range | None
    scored_by_day: dict[int, int]
    moments: Range | None
    # For each of `_Counter.lots`.
    combinations: list[Combinations]


def _has_plain_scores(spec: Spec, each: _Set) -> bool:
    """Says whether the scores are stored as numbers, so that the witnesses are sure to show any that is missing."""
    columns = (column for name in each.layout.models for _, column in spec.models[name].columns)
    return all(each.drawn.table.column(column).dtype.kind in "biuf" for column in columns)


def _has_dates(spec: Spec, table: Table) -> bool:
    with suppress(Refused):
        return spec.time is not None and len(read_dates(table, spec.time)) > 0
    return False


def _count_sets(time: str | None, dated: Collection[str], batch: Batch) -> tuple[Any, Any]:
    """Counts, by each set's name, the rows that are left out of it, and all its rows by their day."""
    tables = {name: table for name, table in batch.tables.items() if name in dated}
    days = {name: rows_by_day(read_dates(table, str(time)).view(np.int64)) for name, table in tables.items()}
    return batch.left_out, days


@dataclass(frozen=True)
class _Counter:
    loaded: LoadedSpec
    # 0 for a quantity, or while labels are awaited.
    classes: int
    has_dates: bool
    time_unit: TimeUnit | None
    # By slicing: how its columns are cut, and each column's slices, without codes.
    cuts: dict[str, tuple[Cut, ...]]
    columns: dict[str, list[Sliced]]
    tags: tuple[str, ...]
    # The slicings and tags that are pooled against each other.
    lots: list[list[str]]
    case_by: str
    case_bound: int | None

    @classmethod
    def of(cls, loaded: LoadedSpec, each: _Set, classes: int) -> "_Counter":
        drawn = each.drawn
        cuts = {key: sliced.cuts for key, sliced in drawn.slices.items()}
        columns = {
            key: [replace(drawn.slices[key], codes=NO_ROWS, names=column.names, cuts=column.cuts) for column in own]
            for key, own in cut_columns(loaded, drawn.table, cuts).items()
        }
        widths = {key: prod(len(column.names) for column in own) for key, own in columns.items()}
        lots = list(
            _lots(dict(sorted(widths.items(), key=lambda item: item[1])) | dict.fromkeys(drawn.tags, 2), each.rows)
        )
        case_bound = min(2**63 * MOST_CASES // each.rows, 2**63 - 1) if each.case_by else None
        has_dates = _has_dates(loaded.spec, drawn.table)
        classes = classes if each.is_labelled else 0
        return cls(
            loaded, classes, has_dates, each.time_unit, cuts, columns, tuple(drawn.tags), lots, each.case_by, case_bound
        )

    def __call__(self, data: DataSet) -> _Counts:
        table = data.table
        time = str(self.loaded.spec.time)
        is_scored = shared_rows(data.predictions, len(table))
        scored = int(np.count_nonzero(is_scored))
        weights = self._class_weights(data.cases)
        days = read_dates(table, time).view(np.int64) if self.has_dates else None
        return _Counts(
            rows=len(table),
            scored=scored,
            class_weights=weights,
            scored_class_weights=weights if scored == len(table) else self._class_weights(data.cases.rows(is_scored)),
            bands={model: BandCounts.of(ends) for model, ends in data.bands.items()},
            days=None if days is None else Range.of(days),
            scored_by_day={} if days is None else rows_by_day(days[is_scored]),
            moments=Range.of(read_moments(table, time, self.time_unit)[0]) if self.time_unit else None,
            combinations=list(self._combinations(data, is_scored)),
        )

    def _class_weights(self, cases: Labels) -> Floats:
        if not self.classes or not len(cases):
            return np.zeros(self.classes)
        if is_stored_once(cases.weight) and self.classes == 2:
            positives = np.count_nonzero(cases.truth == 1)
            return np.array([len(cases) - positives, positives]) * float(cases.weight[0])
        return sum_by(cases.classes, cases.weight, self.classes)

    def _combinations(self, data: DataSet, is_scored: Any) -> Iterator[Combinations]:
        codes: dict[str, list[Any]] = {
            tag: [rows] for tag, rows in tags_named(self.loaded, data.table, self.tags).items()
        }
        for key, own in cut_columns(self.loaded, data.table, self.cuts).items():
            codes[key] = [
                renamed(column, known.names).codes for column, known in zip(own, self.columns[key], strict=True)
            ]
        case = []
        if self.case_by and self.lots:
            if self.case_by == "id":
                of_row, cells = id_cells(data.table, str(self.loaded.spec.id))
                hashes = hashes_of(cells)[of_row]
            else:
                hashes = pd.util.hash_array(data.cases.truth + 0.0)
            case = [(hashes >> np.uint64(1)).view(np.int64)]
        for lot in self.lots:
            columns = [column for key in lot for column in codes[key]]
            yield Combinations.of([*columns, is_scored, *case], None, self.case_bound)

    def pooled(self, combinations: list[Combinations]) -> tuple[dict[str, Sliced], dict[str, Ints], tuple[str, ...]]:
        """Gives the final slices without their codes, their scored rows, and the tags that may be shown."""
        sizes: dict[str, Ints] = {}
        pooled: dict[str, Sliced] = {}
        shown: set[str] = set()
        for lot, found in zip(self.lots, combinations, strict=True):
            columns = iter(found.columns)
            slices = {
                key: crossed(self.loaded, key, [replace(each, codes=next(columns)) for each in self.columns[key]])
                for key in lot
                if key in self.columns
            }
            slices = {key: slices[key] for key in self.columns if key in slices}
            tags = {tag: np.asarray(next(columns), bool) for tag in lot if tag not in self.columns}
            is_scored = np.asarray(next(columns), bool)
            slices, tags = without_small_groups(slices, tags, is_scored, next(columns, None), found.counts)
            for key, sliced in slices.items():
                pooled[key] = replace(sliced, codes=NO_ROWS)
                sizes[key] = np.bincount(sliced.codes, found.counts * is_scored, len(sliced.names)).astype(np.int64)
            shown.update(tags)
        return {key: pooled[key] for key in self.columns}, sizes, tuple(tag for tag in self.tags if tag in shown)


def _lots(widths: dict[str, int], rows: int) -> Iterator[list[str]]:
    """Divides the keys, in order, into lots that cannot have more than `MOST_COMBINATIONS` combinations."""
    lot: list[str] = []
    for key in widths:
        if lot and min(prod(widths[each] for each in [*lot, key]), rows) > MOST_COMBINATIONS:
            yield lot
            lot = []
        lot.append(key)
    if lot:
        yield lot


# What dating finds.


def _measured(data: DataSet, class_factors: Floats | None) -> DataSet:
    """Gives the rows that every model scored, weighted to the stated prevalence."""
    data = data.rows(shared_rows(data.predictions, len(data.cases)))
    if class_factors is None:
        return data
    return replace(data, cases=replace(data.cases, weight=data.cases.weight * class_factors[data.cases.classes]))


@dataclass(frozen=True)
class _Dater:
    time: str
    time_unit: TimeUnit
    test: PeriodTest
    class_factors: Floats | None
    last_trained: float

    def __call__(self, data: DataSet) -> tuple[PeriodSums | None, int]:
        times, _ = read_moments(data.table, self.time, self.time_unit)
        early_rows = int(np.count_nonzero(times < self.last_trained))
        times = times[shared_rows(data.predictions, len(times))]
        if not len(times):
            return None, early_rows
        measured = _measured(data, self.class_factors)
        return self.test.sums(measured.cases, list(measured.predictions.values()), times), early_rows
