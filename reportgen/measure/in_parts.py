"""The study of tables that are read in parts, made from the study of their sample and a count of all their rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.cases import Rows
from reportgen.data.load import Data
from reportgen.data.sets import DataSet
from reportgen.data.table import Table
from reportgen.measure.passes import Passes
from reportgen.measure.rows import MOST_BINS, Stream
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.memory import current_limit, in_use, require_room
from reportgen.models.baselines import Baselines
from reportgen.models.lineup import ScoredSet, with_prior_ratios
from reportgen.models.workers import Workers
from reportgen.numerals import count
from reportgen.results.records import Finding
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, Ints, sum_by
from reportgen.stats.binning import quantile_edges

# What one process takes to measure a part, and what the main one needs besides.
WORKER_BYTES = 450_000_000
MAIN_BYTES = 600_000_000
NO_ROWS = np.zeros(0, bool)


def with_every_kind(data: Data) -> Data:
    """The study of a sample needs a row of each class and day."""
    return replace(data.with_witnesses, partitions=data.partitions) if data.with_witnesses else data


def within_memory(workers: Workers, file: str) -> Workers:
    """With no more local processes than the limit has room for."""
    require_room(MAIN_BYTES, file, "an audit in parts")
    room = current_limit() - in_use() - MAIN_BYTES
    return replace(workers, jobs=max(min(workers.cores, room // WORKER_BYTES), 1))


def study_in_parts(sampled: Study, baselines: Baselines, workers: Workers) -> Study:
    streams = _streams(sampled, workers)
    bare = _without_rows(sampled, streams)
    samples = {key: bare.plain_sample(key, key) for key in streams}
    counted = dict(zip(streams, bare.together(lambda key: _counted(samples[key]), streams), strict=True))
    data = replace(
        bare.data,
        sets={name: counted[name][0] for name in bare.data.sets},
        waiting={name: counted[bare.data.waiting_key(name)][0] for name in bare.data.waiting},
    )
    for name in data.sets if sampled.spec.prevalence else ():
        streams[name] = replace(streams[name], class_factors=_class_factors(data, sampled.spec, counted[name][1]))

    def as_measured(key: str) -> Rows:
        _, scored = counted[key]
        if streams[key].class_factors is None:
            return scored
        return replace(samples[key], stream=streams[key], cases=replace(scored, fixed_shares=True)).own_tally()

    models = (each for each in bare.lineup.predictors.values() if not each.constant)
    predictors = with_prior_ratios(sampled.spec, data, [*models, *baselines.constants(sampled.spec, data)])
    sets = {
        key: ScoredSet(
            cases, {name: each.outputs[key] for name, each in predictors.items() if key in each.outputs}, NO_ROWS
        )
        for key, cases in zip(streams, bare.together(as_measured, streams), strict=True)
    }
    lineup = replace(bare.lineup, predictors=predictors, sets=sets)
    return replace(sampled, data=data, lineup=lineup, streams=streams, sample_study=sampled).settled()


def _streams(sampled: Study, workers: Workers) -> dict[str, Stream]:
    data = sampled.data
    passes = {name: Passes(name, partitions, workers) for name, partitions in data.partitions.items()}
    streams = {}
    for key, each in data.scored.items():
        is_labelled = key in data.sets
        has_quantity = is_labelled and not data.target.names
        edges = quantile_edges(each.cases.truth, MOST_BINS) if has_quantity else np.zeros(1)
        streams[key] = Stream(passes[each.source], key, is_labelled, _days(each), edges)
    return streams


def _days(data: DataSet) -> Ints | None:
    return None if data.cases.day is None else np.unique(data.cases.day)


def _without_rows(sampled: Study, streams: dict[str, Stream]) -> Study:
    """It has all the names and none of the sample's rows, which no measure can then take for the table's."""
    nothing = np.arange(0)

    def emptied(each: DataSet) -> DataSet:
        table = each.table
        return DataSet(
            each.source,
            Table(table.source, (), 0, _no_column, table.options, table.sha256, table.encoding, caveats=table.caveats),
            each.cases.rows(nothing),
            {},
            each.left_out,
            slices={column: replace(sliced, codes=nothing) for column, sliced in each.slices.items()},
            features=None if each.features is None else each.features.iloc[:0].copy(),
            caveats=each.caveats,
            tags=dict.fromkeys(each.tags, NO_ROWS),
            bands={model: np.zeros((0, 2)) for model in each.bands},
            profile=each.profile,
        )

    sets = {name: emptied(each) for name, each in sampled.data.sets.items()}
    waiting = {name: emptied(each) for name, each in sampled.data.waiting.items()}
    data = Data(sets, waiting, sampled.data.headline, sampled.data.target)
    data = replace(data, days=sampled.data.days, newest_rows=sampled.data.newest_rows)
    predictors = {
        name: replace(each, outputs={key: output[nothing] for key, output in each.outputs.items()})
        for name, each in sampled.lineup.predictors.items()
        if not each.constant
    }
    scored = {
        key: ScoredSet(replace(each.cases, unit=sampled.lineup.sets[key].cases.unit), {}, NO_ROWS)
        for key, each in data.scored.items()
    }
    lineup = replace(sampled.lineup, predictors=predictors, sets=scored)
    return replace(sampled, data=data, lineup=lineup, streams=streams)


def _no_column(position: int) -> pd.Series:
    raise IndexError("a table in parts has no rows in hand")


def _counted(sample: Sample) -> tuple[DataSet, Rows]:
    """The set as it was read, and the tally of the rows that every model scored."""
    assert sample.stream is not None
    cases = replace(sample, stream=replace(sample.stream, keeps_unscored=True)).own_tally()
    return replace(sample.source, cases=cases), cases if sample.source.rows_scored == cases.size else sample.own_tally()


def _class_factors(data: Data, spec: Spec, scored: Rows) -> Floats:
    deployed = data.target.as_deployed(scored, spec)
    return sum_by(scored.classes, deployed.weight) / sum_by(scored.classes, scored.weight)


def note_on_parts(study: Study) -> Measured:
    """For the appendix."""
    if not study.streams:
        return
    spec = study.spec
    has_quantiles = any(
        isinstance(cut, tuple)
        for each in study.headline.source.slices.values()
        if not each.is_lasting
        for cut in each.cuts
    )
    is_sampled = {
        "weak segments": True,
        "drift in scores and features": True,
        "the gain from recalibrating": spec.has_money and study.data.target.names,
        "the charts of residuals": not study.data.target.names,
        "the edges of slices by quantile": has_quantiles,
        "your own metrics": spec.metrics,
    }
    rows = count(study.sampled.headline.cases.size, "row")
    sampled = "; ".join(name for name, applies in is_sampled.items() if applies)
    text = (
        f"The data was read in parts. Figures are from every row, except these, which are from a seeded sample "
        f"of {rows} in {study.data.headline}: {sampled}."
    )
    yield Finding(level="note", code="read_in_parts", text=text)
    if any(each.passes.has_coarsened for each in study.streams.values()):
        text = (
            "There were too many distinct values to keep, so what depends on their order is from narrow bins. "
            "That moves AUC and money by under a hundredth of their standard error."
        )
        yield Finding(level="note", code="coarsened", text=text)
