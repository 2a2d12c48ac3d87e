"""Runs an audit through the pipeline: load the spec and the data, score the models, measure and judge."""

import datetime
import logging
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reportgen.catalogue import CATALOGUE
from reportgen.concluding import conclude
from reportgen.data.load import Data, load_data, repriced
from reportgen.data.opening import open_tables
from reportgen.data.profile import profile
from reportgen.data.sizing import is_streamed
from reportgen.errors import Problems
from reportgen.gate_rules import (
    column_problems,
    fairness_problems,
    gate_problems,
    gate_rules,
    name_problems,
    unknown_sets,
)
from reportgen.gathering import deciding_evidence, gather_evidence, lacks_a_followed_figure, summarised, with_refits
from reportgen.handover.sources import Sources
from reportgen.measure.own_metrics import load_function
from reportgen.measure.passes import summarise
from reportgen.measure.refits import Refits
from reportgen.measure.setting import appearance_of, templates_of
from reportgen.measure.study import Study
from reportgen.models.lineup import ModelObjects, build_models, check_options, column_predictors, line_up
from reportgen.models.saved.scoring import check_fitted, try_fitted
from reportgen.models.scores import Predictor
from reportgen.models.stand_ins import find_stand_ins, with_stand_ins
from reportgen.models.workers import Workers
from reportgen.monitor.history import READ_BY_SLICE
from reportgen.numerals import written_for
from reportgen.report import Report
from reportgen.results.figures import Figures
from reportgen.results.judged import PastRun
from reportgen.results.records import Appearance, Provenance
from reportgen.sections.fairness.measure import unknown_references
from reportgen.sections.registry import sections_of
from reportgen.spec.load import LoadedSpec, SpecSource
from reportgen.spec.rules import Supplied
from reportgen.spec.schema import Spec
from reportgen.summary.batches import Batches, within_memory
from reportgen.tasks.registry import TASKS
from reportgen.verdict.audit import Origin, RunContext
from reportgen.verdict.pick import decide, preference
from reportgen.vocabulary import load_spec

LIBRARIES = ("reportgen", "numpy", "pandas", "scipy", "scikit-learn")

progress = logging.getLogger("reportgen")


def run(
    spec: SpecSource,
    *,
    datasets: Mapping[str, pd.DataFrame] | None = None,
    models: Mapping[str, Any] | None = None,
    date: datetime.date | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Report:
    """Audits the models of a spec. No report is written until `Report.save`.

    Parameters
    ----------
    spec : str, path or mapping
        The path of a YAML spec, or the spec's content.
    datasets : mapping of str to pandas.DataFrame, optional
        Tables by name. Each adds a dataset, or replaces the file of the spec's dataset of that name.
    models : mapping of str to fitted model, optional
        Models by name. They are scored as they are, and never refitted.
    date : datetime.date, optional
        The date on the report, which also fills `{date}` in the spec. The default is today.
    jobs : int, optional
        The number of cores to use, by default all. As in joblib, -1 is all and -2 is all but one.
    scheduler : str, optional
        The address of a Dask cluster for refits, and for scoring and measuring large tables.

    Returns
    -------
    Report
        The finished audit. A failed gate, or a model or a section that breaks, sets `Report.passed` to False.

    Raises
    ------
    Refused
        If the spec, its data, a model's file or the cluster cannot be used.
    RuntimeError
        If the cluster fails during work that the audit cannot do without.
    """
    frames, fitted = datasets or {}, models or {}
    loaded = load_spec(spec, Supplied(frozenset(frames), frozenset(fitted)), date)
    with Workers.open(jobs, scheduler) as workers:
        return audit(loaded, frames, fitted, workers)


class Prepared(NamedTuple):
    """The data and the objects that a spec names, loaded and checked."""

    data: Data
    built: ModelObjects
    functions: dict[str, Callable[..., float]]
    appearance: Appearance
    scenarios: dict[str, LoadedSpec]


def prepare(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], fitted: Mapping[str, Any]) -> Prepared:
    """Does the work of `reportgen check`: refuses all that it can without measuring, and tries each fitted model."""
    prepared = _load(loaded, frames, fitted, Workers())
    Problems(unknown_references(loaded, prepared.data.with_witnesses or prepared.data)).refuse_if_any()
    check_options(loaded, try_fitted(loaded, prepared.built.fitted, prepared.data), prepared.data)
    return prepared


def _load(
    loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame], fitted: Mapping[str, Any], workers: Workers
) -> Prepared:
    problems = Problems(
        [
            *loaded.problems,
            *gate_problems(loaded),
            *column_problems(loaded),
            *name_problems(loaded),
            *fairness_problems(loaded),
        ]
    )
    functions = {}
    task = TASKS[loaded.spec.task]
    built = build_models(loaded, fitted, task.modelling, problems)
    for name in loaded.spec.metrics:
        with problems.gather():
            functions[name] = load_function(loaded, name)
    with problems.gather():
        appearance = appearance_of(loaded)
    with problems.gather():
        templates_of(loaded)
    if frames or fitted or loaded.problems or not is_streamed(loaded):
        data = load_data(loaded, open_tables(loaded, frames, problems), task.target, problems)
    else:
        problems.refuse_if_any()
        readers = within_memory(workers, loaded.origin.file)
        data = profile(loaded, task.target, readers.map_partitions, has_classes=not task.facts.predicts_quantity)
    problems += unknown_sets(loaded, data)
    scenarios = {name: loaded.under(name) for name in loaded.spec.scenarios}
    for other in (*scenarios.values(), *loaded.at_the_ends()):
        with problems.gather():
            repriced(other, data)
    problems.refuse_if_any()
    column_predictors(loaded, data.with_witnesses or data, task.modelling)
    check_fitted(loaded, built.fitted, data)
    return Prepared(data, built, functions, appearance, scenarios)


def audit(
    loaded: LoadedSpec,
    frames: Mapping[str, pd.DataFrame],
    fitted: Mapping[str, Any],
    workers: Workers,
    history: Sequence[PastRun] | None = None,
    *,
    is_shown: bool = True,
) -> Report:
    """Audits one night. One that is not shown is judged all the same, but lacks what only its report would say."""
    if history is not None:
        loaded = replace(loaded, spec=TASKS[loaded.spec.task].as_it_runs(loaded.spec))
    spec = loaded.spec
    # No trial here: a model that raises is left out of the report, and the others are still judged.
    data, built, functions, appearance, scenarios = _load(loaded, frames, fitted, workers)
    if not history:
        # After a first night, a reference that is missing is news for the report, and no slip in the spec.
        Problems(unknown_references(loaded, data.with_witnesses or data)).refuse_if_any()
    progress.info("%s: %s", spec.name, "fitting and measuring" if built.estimators else "measuring")
    with written_for(appearance.locale):
        task = TASKS[spec.task]
        readers = within_memory(workers, loaded.origin.file) if data.is_streamed else workers
        scored = line_up(loaded, data, built, task.study.baselines, workers)
        stand_ins = find_stand_ins(data, scored)
        as_read = data
        data, lineup = with_stand_ins(spec, data, scored, stand_ins) if stand_ins else (data, scored)

        def study_of(other: LoadedSpec) -> Study:
            """Gives the study of the same scores under other costs or limits."""
            weighted, aligned = with_stand_ins(other.spec, repriced(other, as_read), scored, stand_ins)
            return task.study(Batches(other.spec, weighted, aligned, readers), CATALOGUE, functions, appearance)

        sections = sections_of(task.name, spec.analyses)
        needed = None if is_shown else _needed_in_slices(spec)
        study = task.study(Batches(spec, data, lineup, readers), CATALOGUE, functions, appearance, needed)
        study = summarised(study, task, sections)
        evidence = gather_evidence(study, task, sections)
        gates = list(gate_rules(spec, data.headline))
        by_scenario = {}
        trials = task.trials(study, loaded, Figures(evidence.setting), task.summaries, study_of)
        if study.has_labels and (is_shown or lacks_a_followed_figure(evidence, gates)):
            refits = Refits(study, preference(evidence, decide(evidence, gates)), workers, evidence, trials)
            evidence = with_refits(evidence, refits, sections)
        if study.has_labels:
            for name, other in scenarios.items():
                by_scenario[name] = deciding_evidence(summarise(study_of(other), task.summaries), task)
        context = RunContext(
            name=spec.name,
            title=spec.title or spec.name,
            date=loaded.date,
            provenance=_provenance(loaded, data, built),
            gates=gates,
            history=history,
            scenarios=by_scenario,
            origins={name: _origin(each) for name, each in lineup.predictors.items() if not each.constant},
            kept_at=trials.kept_at,
            is_shown=is_shown,
        )
        sources = Sources(loaded, study, loaded.origin.folder.resolve(), frames, fitted, built.fitted)
        return Report(conclude(evidence, sections, task.wording, context), templates_of(loaded), sources)


def _needed_in_slices(spec: Spec) -> frozenset[str] | None:
    """Names the metrics of slices that the gates and later nights read, or gives None if that may be any of them."""
    named = {*(gate.metric for gate in spec.gates), *spec.report.metrics, spec.decide_by or ""}
    # A comparison, such as a gap between slices, is worked out from other metrics.
    has_comparison = any(CATALOGUE.metrics[name].variant for name in named & CATALOGUE.metrics.keys())
    return None if has_comparison else READ_BY_SLICE | named


def _origin(predictor: Predictor) -> Origin:
    if predictor.recipe is not None:
        return "fitted"
    if predictor.options.cascade:
        return "cascade"
    if predictor.options.predictions is None:
        return "saved"
    return "columns" if isinstance(predictor.options.predictions, dict) else "column"


def _provenance(loaded: LoadedSpec, data: Data, built: ModelObjects) -> Provenance:
    joined = (part.table for each in data.scored.values() for parts in each.table.joined.values() for part in parts)
    files = {Path(table.source).name: table.sha256 for table in joined}
    files |= {f"Outcomes of {each.source}": own.sha256 for each in data.scored.values() if (own := each.table.labels)}
    files |= {saved.file: saved.sha256 for saved in built.fitted.values() if saved.file}
    return Provenance(
        spec_file=Path(loaded.origin.file).name,
        spec=loaded.text,
        seed=loaded.spec.seed,
        versions=_versions(),
        files=files,
    )


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
