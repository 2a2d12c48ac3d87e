"""The walk down the pipeline: spec, data, models, measure, judge."""

import datetime
import logging
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.data.load import Data, load_data
from reportgen.errors import Problems
from reportgen.judge.conclude import conclude
from reportgen.measure.evidence import gather_evidence
from reportgen.measure.study import Study
from reportgen.models.estimators import build_estimator
from reportgen.models.lineup import column_predictors, line_up
from reportgen.report import Report
from reportgen.results.records import Provenance
from reportgen.spec.load import LoadedSpec, SpecSource, load_spec
from reportgen.spec.rules import Supplied

LIBRARIES = ("reportgen", "numpy", "pandas", "scipy", "scikit-learn")

progress = logging.getLogger("reportgen")


def run(
    spec: SpecSource,
    *,
    datasets: Mapping[str, pd.DataFrame] | None = None,
    models: Mapping[str, Any] | None = None,
    date: datetime.date | None = None,
) -> Report:
    """Audit the models of `spec`, a path or a dict. Nothing is written until `Report.save`.

    `datasets` adds frames or replaces the spec's files of the same names, `models` adds fitted models, and
    `date` is the date on the report. Raises `Refused` when the spec or the data cannot be used.
    """
    frames, fitted = datasets or {}, models or {}
    return audit(load_spec(spec, Supplied(frozenset(frames), frozenset(fitted))), frames, fitted, date)


def prepare(loaded: LoadedSpec, frames: Mapping[str, pd.DataFrame]) -> tuple[Data, dict[str, Any]]:
    """Everything that can be refused without computing. Returns the data and the unfitted estimators."""
    problems, estimators = Problems(loaded.problems), {}
    for name, model in loaded.spec.models.items():
        if model.estimator is not None:
            with problems.gather():
                estimators[name] = build_estimator(loaded, name)
    data = load_data(loaded, frames, problems)
    column_predictors(loaded, data)
    return data, estimators


def audit(
    loaded: LoadedSpec,
    frames: Mapping[str, pd.DataFrame],
    fitted: Mapping[str, Any],
    date: datetime.date | None,
) -> Report:
    spec = loaded.spec
    data, estimators = prepare(loaded, frames)
    progress.info("%s: %s", spec.name, "fitting and measuring" if estimators else "measuring")
    evidence = gather_evidence(Study(spec, data, line_up(loaded, data, estimators, fitted)))
    provenance = Provenance(
        spec_file=Path(loaded.origin.file).name,
        spec=loaded.text,
        seed=spec.seed,
        versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    )
    return Report(conclude(evidence, spec.name, spec.title or spec.name, date or datetime.date.today(), provenance))
