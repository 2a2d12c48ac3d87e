"""`rows.csv`: what the recommended decision does with each row."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.sets import DataSet
from reportgen.data.table import Table
from reportgen.handover.sources import Sources
from reportgen.handover.spare import with_spare_rows
from reportgen.measure.conditions import first_segments
from reportgen.measure.passes import Part
from reportgen.measure.sample import Sample
from reportgen.measure.study import Study
from reportgen.numerals import count
from reportgen.render.exports import as_inert_text
from reportgen.results.judged import Results
from reportgen.stats.arrays import Ints

COLUMNS = ["dataset", "row", "id", "label", "score", "action", "champion_action", "loss", "segment", "label_doubt"]

NO_ACTION = "a row needs a score, a weight, a threshold and its part of any daily limit, and must be untreated"

progress = logging.getLogger("reportgen")


@dataclass(frozen=True)
class RowsInParts:
    """The rows of tables that are read in parts. They are made as they are written, and never all held."""

    study: Study
    results: Results

    def frames(self) -> Iterator[pd.DataFrame]:
        study = self.study
        names = _listed_sets(study)
        undecided: Counter[str] = Counter()
        for dataset in study.spec.datasets:
            own = [name for name in names if study.data.scored[name].source == dataset]
            for part in study.streams[own[0]].passes.parts() if own else ():
                frames = [self._of_set(part, name) for name in own if name in part.tables]
                part.memory.clear()
                if frames:
                    frame = pd.concat(frames).sort_values("row")
                    undecided.update(_undecided(frame))
                    yield frame
        _warn_of(undecided, self.results, f"{NO_ACTION}; in parts, it must not be a training row")

    def _of_set(self, part: Part, name: str) -> pd.DataFrame:
        study = self.study
        samples = filter(None, [study.samples.get(name), study.waiting.get(name)])
        scored = [(study, sample, rows) for sample in samples if (rows := sample.part_in(part))]
        labelled = part.sets.get(name) if name in study.samples else None
        return _of_table(study, self.results, name, part.tables[name], labelled, scored)


def rows_of(sources: Sources, results: Results) -> pd.DataFrame | RowsInParts:
    """In the order of the spec's datasets, and of each one's own rows."""
    study = sources.study
    if study.streams:
        return RowsInParts(study, results)
    datasets = list(study.spec.datasets)
    widened = with_spare_rows(sources)
    parts = [
        _of_set(study, widened, results, name).assign(source=datasets.index(study.data.scored[name].source))
        for name in _listed_sets(study)
    ]
    frame = pd.concat(parts).sort_values(["source", "row"], ignore_index=True)[COLUMNS]
    _warn_of(_undecided(frame), results, NO_ACTION)
    return frame


def frames_of(rows: pd.DataFrame | RowsInParts) -> Iterator[pd.DataFrame]:
    return rows.frames() if isinstance(rows, RowsInParts) else iter([rows])


def _listed_sets(study: Study) -> list[str]:
    data = study.data
    with_unlabelled = [name for name in {**data.sets, **data.waiting} if data.scored[name].left_out.unlabelled]
    # With folds, the training rows are another set's too.
    return [name for name in dict.fromkeys([data.headline, *with_unlabelled]) if name != "train" or data.fold is None]


def _of_set(study: Study, widened: Study, results: Results, name: str) -> pd.DataFrame:
    # The labelled rows are always those of the audit itself, so that their money is the report's.
    samples = (study, study.samples.get(name)), _waiting(study, widened, name)
    scored = [(owner, sample, sample) for owner, sample in samples if sample is not None]
    return _of_table(study, results, name, study.data.tables[name], study.data.sets.get(name), scored)


def _of_table(
    study: Study,
    results: Results,
    name: str,
    table: Table,
    labelled: DataSet | None,
    scored: list[tuple[Study, Sample, Sample]],
) -> pd.DataFrame:
    """`scored` has each sample that decides on some of these rows, with its study and its part of them."""
    positions = table.positions_in_source
    text = object if study.data.target.names else np.float64
    kinds = {"id": object, "label": text, "action": text, "champion_action": text}
    columns: dict[str, Any] = {each: np.full(len(table), np.nan, kinds.get(each, np.float64)) for each in COLUMNS}
    columns |= {
        "dataset": name,
        "row": table.positions_in_dataset + 1,
        "segment": pd.Series(first_segments(table, results.segments)).astype("Int64"),
    }
    if study.spec.id is not None:
        codes, cells = table.distinct(study.spec.id)
        columns["id"] = cells.to_numpy(object)[codes]
    if labelled is not None:
        columns["label"][_places(labelled, positions)] = _labels(study, labelled)
    for owner, sample, part in scored:
        places = _places(part.source, positions)[part.kept]
        for column, values in _decided(owner, results, sample, part):
            if values is not None:
                columns[column][places] = values
    return pd.DataFrame(columns)


def _undecided(rows: pd.DataFrame) -> Counter[str]:
    """By set."""
    return Counter(rows["dataset"][rows["action"].isna()].tolist())


def _warn_of(undecided: Counter[str], results: Results, reason: str) -> None:
    for name, rows in undecided.items() if results.verdict.model_to_act_on else ():
        progress.warning("%s: no action for %s of %s: %s", results.name, count(rows, "row"), name, reason)


def _places(part: DataSet, positions: Ints) -> Ints:
    """Where a part's rows stand among all those of its set."""
    return np.searchsorted(positions, part.table.positions_in_source)


def _labels(study: Study, labelled: DataSet) -> Any:
    names = study.data.target.names
    return np.array(names, object)[labelled.cases.classes] if names else labelled.cases.truth


def _waiting(study: Study, widened: Study, name: str) -> tuple[Study, Sample | None]:
    owner = widened if name in study.data.spare else study
    return owner, owner.waiting.get(name)


def _decided(study: Study, results: Results, sample: Sample, part: Sample) -> Iterator[tuple[str, Any]]:
    model = results.verdict.model_to_act_on
    if model in sample.outputs:
        yield from study.actions(sample, part, str(model), results)._asdict().items()
    is_judged = sample.held_out and not np.isnan(sample.cases.truth).any()
    if is_judged and results.subject in sample.rankers:
        yield "label_doubt", study.label_doubts(sample, part, results.subject)
    champion = results.setting.champion
    if champion in sample.outputs:
        yield "champion_action", study.actions(sample, part, str(champion), results).action


def rows_csv(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for number, rows in enumerate(frames):
        texts = {
            column: as_inert_text(rows[column]) for column in COLUMNS if not pd.api.types.is_numeric_dtype(rows[column])
        }
        # With this line ending, a cell that holds either character is quoted.
        yield (
            rows.assign(**texts).to_csv(index=False, header=number == 0, lineterminator="\r\n").encode(errors="replace")
        )
