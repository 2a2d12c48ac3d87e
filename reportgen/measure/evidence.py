"""Running every measure. They are listed here and nowhere else."""

import logging
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from reportgen.data.load import Data
from reportgen.measure import (
    bands,
    breakdown,
    checks,
    data_checks,
    multiclass,
    own_metrics,
    profiles,
    regression,
    slices,
)
from reportgen.measure.binary import (
    calibration,
    cost_curves,
    decisions,
    estimates,
    profit,
    ranking,
    scores,
    sets,
    thresholds,
)
from reportgen.measure.binary.study import BinaryStudy
from reportgen.measure.refits import bias_variance, feature_selection, imbalance, learning_curve, model_shape
from reportgen.measure.refits.trial import Refits
from reportgen.measure.study import Measured, Study
from reportgen.models.lineup import Lineup
from reportgen.results.catalogue import Definition
from reportgen.results.records import (
    Check,
    Curve,
    Evidence,
    Finding,
    Lead,
    Metric,
    ModelInfo,
    Profile,
    SetInfo,
    Setting,
    Skipped,
)
from reportgen.spec.schema import Spec

# The verdict cannot be given without these.
ESSENTIAL: dict[str, tuple[ModuleType, ...]] = {
    "binary": (sets, scores, decisions, thresholds, profit),
    "multiclass": (multiclass,),
    "regression": (regression,),
}
# What the labelled sets can show on a night when the headline set has no labels.
WITHOUT_LABELS = {"binary": (sets, scores, decisions)}
# One of these that raises costs the report only its own section.
SECTIONS: dict[str, dict[str, ModuleType]] = {
    "binary": {"ranking": ranking, "costs": cost_curves, "calibration": calibration, "breakdown": breakdown},
    "multiclass": {"breakdown": breakdown},
    "regression": {"bands": bands, "breakdown": breakdown},
}
# These come after the verdict, whose model they are about.
ANALYSES = (learning_curve, bias_variance, feature_selection, imbalance, model_shape)

T = TypeVar("T")


def study_of(
    spec: Spec, data: Data, lineup: Lineup, functions: Mapping[str, Callable[..., float]] | None = None
) -> Study:
    return (BinaryStudy if spec.task == "binary" else Study)(spec, data, lineup, functions or {})


def gather_evidence(study: Study) -> Evidence:
    task = study.spec.task
    essential = (*ESSENTIAL[task], own_metrics) if study.has_labels else WITHOUT_LABELS.get(task, ())
    records = [record for module in (data_checks, *essential) for record in module.measure(study)]
    sections = SECTIONS[task] | {"slices": slices} if study.has_labels else {}
    sections |= {"checks": checks, "drift": profiles} | ({"estimate": estimates} if task == "binary" else {})
    for section, module in sections.items():
        records += _surviving(section, module.measure, study)
    return _collected(study, records)


def with_analyses(evidence: Evidence, refits: Refits) -> Evidence:
    spec = refits.study.spec
    steps = {module.SECTION: module.measure for module in ANALYSES if module.SECTION in spec.analyses}
    if spec.task == "regression" and not evidence.skips("bands"):
        steps["bands"] = bands.draw
    records = [record for section, measure in steps.items() for record in _surviving(section, measure, refits)]
    earlier = [*evidence.metrics, *evidence.curves, *evidence.leads, *evidence.findings, *evidence.skipped]
    earlier += [*evidence.checks, *evidence.profiles]
    return _collected(refits.study, earlier + records) if records else evidence


def _surviving(section: str, measure: Callable[[T], Measured], subject: T) -> list[Any]:
    try:
        return list(measure(subject))
    except Exception as error:
        logging.getLogger("reportgen").debug("section %s failed", section, exc_info=True)
        reason = f"It failed: {type(error).__name__}: {error}"
        text = f"The {section} section is missing. {reason}"
        return [Skipped(section=section, reason=reason), Finding(level="error", code="section_failed", text=text)]


def _collected(study: Study, records: Iterable[Any]) -> Evidence:
    def of_type(kind: type[T]) -> tuple[T, ...]:
        return tuple(record for record in records if isinstance(record, kind))

    setting = _setting(study)
    names = (
        [each.name for each in setting.sets],
        ["", *chain(*setting.slices.values())],
        ["", *study.lineup.predictors],
    )
    sets_, parts, models = ({name: place for place, name in enumerate(each)} for each in names)

    def table_order(row: Metric) -> tuple[int, ...]:
        return sets_[row.dataset], parts.get(row.slice, len(parts)), models[row.model], models[row.versus]

    return Evidence(
        setting=setting,
        metrics=tuple(sorted(of_type(Metric), key=table_order)),
        curves=of_type(Curve),
        leads=of_type(Lead),
        findings=of_type(Finding),
        skipped=of_type(Skipped),
        checks=of_type(Check),
        profiles=of_type(Profile),
    )


def _setting(study: Study) -> Setting:
    spec, data = study.spec, study.data
    features = data.scored[data.headline].features
    with_money = "gain" if spec.task == "binary" else "average_cost"
    without = "rmse" if spec.task == "regression" else "error_rate"
    default_metric = "gain_within_budget" if spec.budget else with_money if spec.has_money else without
    return Setting(
        target=spec.target,
        task=spec.task,
        classes=data.target.names,
        headline=data.headline,
        has_money=spec.has_money,
        currency=spec.currency,
        per_row_costs=any(amount.column for _, _, amount in spec.amounts()),
        weighted=spec.weight is not None,
        scaled=study.headline.scale != 1,
        budget=study.budget if isinstance(study, BinaryStudy) else None,
        analyses=spec.analyses,
        champion=spec.champion,
        decide_by=spec.decide_by or default_metric,
        breakdown_loss="squared_error" if spec.task == "regression" else spec.breakdown.loss,
        cases=spec.report.cases,
        action=spec.report.action,
        notes=spec.report.notes,
        features=() if features is None else tuple(features.columns),
        sets=tuple(_set_info(study, name) for name in dict.fromkeys([*data.sets, *data.waiting])),
        models=tuple(_model_info(study, name) for name in study.lineup.predictors),
        slices={column: tuple(each) for column, each in slices.slices_of(study.headline).items()}
        if study.has_labels
        else {},
        own_metrics={
            name: Definition(each.label or name, "quantity", 1 if each.better == "higher" else -1)
            for name, each in spec.metrics.items()
        },
    )


def _set_info(study: Study, name: str) -> SetInfo:
    data = study.data.scored[name]
    return SetInfo(
        name=name,
        source=data.source,
        file=Path(data.table.source).name,
        sha256=data.table.sha256,
        encoding=data.table.encoding,
        unlabelled=data.left_out.unlabelled,
        not_due=data.left_out.not_due,
        weightless=data.left_out.weightless,
        folds=0 if data.cases.fold is None else int(data.cases.fold.max()) + 1,
        unscored=len(data.cases) - len(study.lineup.sets[name].cases),
    )


def _model_info(study: Study, name: str) -> ModelInfo:
    predictor = study.lineup.predictors[name]
    quantity = "expected gain" if predictor.ranks_by_gain else "score"
    return ModelInfo(
        name=name,
        role=predictor.role,
        source=predictor.source,
        kind=predictor.kind,
        threshold_rule=study.policies[name].rule if isinstance(study, BinaryStudy) else None,
        acts_when=f"{quantity} {'≥' if predictor.sign == 1 else '≤'}",
        ranks=not predictor.constant,
        selected=predictor.selected,
    )
