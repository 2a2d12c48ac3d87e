"""`rows.csv`: what the recommended decision does with each row."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.sets import DataSet
from reportgen.handover.sources import Sources
from reportgen.handover.spare import with_spare_rows
from reportgen.measure.conditions import first_segments
from reportgen.measure.sample import Sample
from reportgen.measure.study import Study
from reportgen.numerals import count
from reportgen.render.exports import as_inert_text
from reportgen.results.judged import Results
from reportgen.stats.arrays import Ints

COLUMNS = ["dataset", "row", "id", "label", "score", "action", "champion_action", "loss", "segment", "label_doubt"]

NO_ACTION = "a row needs a score, a weight, a threshold and its part of any daily limit, and must be untreated"

progress = logging.getLogger("reportgen")


def rows_of(sources: Sources, results: Results) -> pd.DataFrame:
    """In the order of the spec's datasets, and of each one's own rows."""
    study = sources.study
    datasets = list(study.spec.datasets)
    widened = with_spare_rows(sources)
    parts = [
        _of_set(study, widened, results, name).assign(source=datasets.index(study.data.scored[name].source))
        for name in _listed_sets(study)
    ]
    return pd.concat(parts).sort_values(["source", "row"], ignore_index=True)[COLUMNS]


def _listed_sets(study: Study) -> list[str]:
    data = study.data
    with_unlabelled = [name for name in data.tables if data.scored[name].left_out.unlabelled]
    # With folds, the training rows are another set's too.
    return [name for name in dict.fromkeys([data.headline, *with_unlabelled]) if name != "train" or data.fold is None]


def _of_set(study: Study, widened: Study, results: Results, name: str) -> pd.DataFrame:
    table = study.data.tables[name]
    positions = table.positions_in_source
    text = object if study.data.target.names else np.float64
    kinds = {"id": object, "label": text, "action": text, "champion_action": text}
    columns: dict[str, Any] = {each: np.full(len(table), np.nan, kinds.get(each, np.float64)) for each in COLUMNS}
    columns |= {
        "dataset": name,
        "row": positions + 1,
        "segment": pd.Series(first_segments(table, results.segments)).astype("Int64"),
    }
    if study.spec.id is not None:
        codes, cells = table.distinct(study.spec.id)
        columns["id"] = cells.to_numpy(object)[codes]
    if labelled := study.data.sets.get(name):
        columns["label"][_places(labelled, positions)] = _labels(study, labelled)
    # The labelled rows are always those of the audit itself, so that their money is the report's.
    for owner, sample in ((study, study.samples.get(name)), _waiting(study, widened, name)):
        if sample is None:
            continue
        places = _places(sample.source, positions)[sample.kept]
        for column, values in _decided(owner, results, sample):
            if values is not None:
                columns[column][places] = values
    frame = pd.DataFrame(columns)
    if results.verdict.model and (undecided := int(frame["action"].isna().sum())):
        progress.warning("%s: no action for %s of %s: %s", results.name, count(undecided, "row"), name, NO_ACTION)
    return frame


def _places(part: DataSet, positions: Ints) -> Ints:
    """Where a part's rows stand among all those of its set."""
    return np.searchsorted(positions, part.table.positions_in_source)


def _labels(study: Study, labelled: DataSet) -> Any:
    names = study.data.target.names
    return np.array(names, object)[labelled.cases.classes] if names else labelled.cases.truth


def _waiting(study: Study, widened: Study, name: str) -> tuple[Study, Sample | None]:
    owner = widened if name in study.data.spare else study
    return owner, owner.waiting.get(name)


def _decided(study: Study, results: Results, sample: Sample) -> Iterator[tuple[str, Any]]:
    model = results.verdict.model
    if model in sample.outputs:
        yield from study.actions(sample, str(model), results)._asdict().items()
    is_judged = sample.held_out and not np.isnan(sample.cases.truth).any()
    if is_judged and results.subject in sample.rankers:
        yield "label_doubt", study.label_doubts(sample, results.subject)
    champion = results.setting.champion
    if champion in sample.outputs:
        yield "champion_action", study.actions(sample, str(champion), results).action


def rows_csv(rows: pd.DataFrame) -> bytes:
    texts = {
        column: as_inert_text(rows[column]) for column in COLUMNS if not pd.api.types.is_numeric_dtype(rows[column])
    }
    # With this line ending, a cell that holds either character is quoted.
    return rows.assign(**texts).to_csv(index=False, lineterminator="\r\n").encode(errors="replace")
