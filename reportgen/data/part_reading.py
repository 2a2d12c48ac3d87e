"""Reading one part of a dataset into its sets, as the sample of that dataset was read."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.bands import read_band
from reportgen.data.cases import Unit
from reportgen.data.dependence import groups_of_time
from reportgen.data.drawing import Groups
from reportgen.data.load import Data
from reportgen.data.numbers import read_numbers
from reportgen.data.pieces import Piece, counted_in, hashes_of, lots_of, rows_in_a_part
from reportgen.data.predictions import read_predictions
from reportgen.data.reference import read_reference
from reportgen.data.row_reading import read_rows, read_weights
from reportgen.data.sets import DataSet, LeftOut, SetReader
from reportgen.data.sizing import least_bytes_per_row
from reportgen.data.slices import Cut, read_slices_as
from reportgen.data.split import rows_by_column
from reportgen.data.table import Table, name_key
from reportgen.data.tags import read_tags
from reportgen.data.target import Target
from reportgen.data.window import part_within_window
from reportgen.spec.datasets import ColumnSplit
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec


class Expected(NamedTuple):
    """What the sample showed of a set's labelled rows, or of those that await their labels."""

    key: str
    models: tuple[str, ...]
    cuts: dict[str, tuple[Cut, ...]]
    # The spelling of each tag, by its key.
    tags: dict[str, str]

    @classmethod
    def of(cls, key: str, sample: DataSet) -> "Expected":
        cuts = {column: sliced.cuts for column, sliced in sample.slices.items()}
        return cls(key, tuple(sample.predictions), cuts, {name_key(name): name for name in sample.tags})


@dataclass
class Part:
    """`sets` has the rows that models score, keyed as in `Data.scored`. The others are by a set's name."""

    sets: dict[str, DataSet] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    # What measures have worked out for these rows.
    memory: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PartReader:
    """`loaded` holds each model to the kind of score that the sample has."""

    loaded: LoadedSpec
    dataset: str
    target: Target
    headline: str
    labelled: Mapping[str, Expected]
    waiting: Mapping[str, Expected]
    groups: Groups | None
    # By set, as the sample settled them.
    units: Mapping[str, Unit]

    @classmethod
    def of(
        cls, loaded: LoadedSpec, dataset: str, sample: Data, groups: Groups | None, units: Mapping[str, Unit]
    ) -> "PartReader":
        labelled = {name: Expected.of(name, each) for name, each in sample.sets.items()}
        waiting = {name: Expected.of(sample.waiting_key(name), each) for name, each in sample.waiting.items()}
        return cls(loaded, dataset, sample.target, sample.headline, labelled, waiting, groups, units)

    def parts(self, piece: Piece, columns: Collection[str]) -> Iterator[Part]:
        spec = self.loaded.spec
        outputs = max(len(self.target.names) - 1, 1) * len(spec.models)
        rows = rows_in_a_part(least_bytes_per_row(spec) + 16 * outputs)
        for table in piece.parts(columns, rows):
            with counted_in("one part of the table"):
                part = self._read(part_within_window(self.loaded, self.dataset, table.with_column(spec.target)))
            yield part

    def _read(self, table: Table) -> Part:
        split = self.loaded.spec.datasets[self.dataset].split
        part = Part()
        if not len(table):
            return part
        sets = rows_by_column(table, split) if isinstance(split, ColumnSplit) else {self.dataset: np.True_}
        for name, rows in sets.items():
            if rows.any():
                self._add_set(part, name, table.rows(np.asarray(rows)))
        return part

    def _add_set(self, part: Part, name: str, table: Table) -> None:
        spec = self.loaded.spec
        reader = SetReader(self.loaded, name, self.dataset, self.target, is_headline=name == self.headline)
        is_labelled, _, left_out = reader.sort_rows(table)
        labelled = table.rows(is_labelled)
        weighted = labelled.rows(read_weights(labelled, spec) > 0) if spec.weight and len(labelled) else labelled
        part.tables[name] = table
        part.left_out[name] = left_out._replace(weightless=len(labelled) - len(weighted))
        if len(weighted):
            part.sets[name] = self._labelled(name, weighted)
        if left_out.unlabelled and name in self.waiting:
            waiting = table.rows(~is_labelled)
            if name in self.labelled:
                # Beside labelled rows, one that lacks a weight or a score is only left out.
                spec = spec.model_copy(update={"missing_predictions": "drop"})
            if spec.weight is not None:
                weight = read_numbers(waiting, spec.weight) if name in self.labelled else read_weights(waiting, spec)
                waiting = waiting.rows(weight > 0)
            if len(waiting):
                part.sets[self.waiting[name].key] = self._scored(waiting, spec, self.waiting[name], labelled=False)

    def _labelled(self, name: str, table: Table) -> DataSet:
        spec = self.loaded.spec
        expected = self.labelled[name]
        data = self._scored(table, spec, expected, labelled=True)
        if self.groups is not None and spec.group is not None and not self.units[name].starts:
            data = replace(data, cases=replace(data.cases, group=self.groups.numbers(hashes_of(table, spec.group))))
        bands = {model: read_band(table, spec.models[model], values) for model, values in data.predictions.items()}
        tags = read_tags(self.loaded, table) if name == self.headline else {}
        return replace(
            data,
            bands={model: ends for model, ends in bands.items() if ends is not None},
            reference=read_reference(table, spec, self.target),
            tags={expected.tags.get(name_key(tag), name_key(tag)): rows for tag, rows in tags.items()},
        )

    def _scored(self, table: Table, spec: Spec, expected: Expected, *, labelled: bool) -> DataSet:
        predictions = {}
        for model in expected.models:
            values = read_predictions(table, spec, spec.models[model], self.target, required=True)
            assert values is not None
            predictions[model] = values
        cases = replace(read_rows(table, spec, self.target, labelled=labelled), lots=lots_of(table, spec.seed))
        if (unit := self.units[expected.key]).starts and spec.time is not None:
            cases = replace(cases, group=groups_of_time(table, spec.time, unit))
        slices = read_slices_as(self.loaded, table, expected.cuts)
        return DataSet(self.dataset, table, cases, predictions, LeftOut(0, 0), slices=slices)
