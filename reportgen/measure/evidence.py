"""Running every measure. They are listed here and nowhere else."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from reportgen.data.load import Data
from reportgen.measure import bands, breakdown, data_checks, multiclass, regression
from reportgen.measure.binary import calibration, cost_curves, decisions, profit, ranking, scores, sets, thresholds
from reportgen.measure.binary.study import BinaryStudy
from reportgen.measure.refits import bias_variance, feature_selection, imbalance, learning_curve, model_shape
from reportgen.measure.refits.trial import Refits
from reportgen.measure.study import Measured, Study
from reportgen.models.lineup import Lineup
from reportgen.results.records import Curve, Evidence, Finding, Lead, Metric, ModelInfo, SetInfo, Setting, Skipped
from reportgen.spec.schema import Spec

# The verdict cannot be given without these.
ESSENTIAL: dict[str, tuple[ModuleType, ...]] = {
    "binary": (sets, scores, decisions, thresholds, profit),
    "multiclass": (multiclass,),
    "regression": (regression,),
}
# One of these that raises costs the report only its own section.
SECTIONS: dict[str, dict[str, ModuleType]] = {
    "binary": {"ranking": ranking, "costs": cost_curves, "calibration": calibration, "breakdown": breakdown},
    "multiclass": {"breakdown": breakdown},
    "regression": {"bands": bands, "breakdown": breakdown},
}
# These come after the verdict, whose model they are about.
ANALYSES = (learning_curve, bias_variance, feature_selection, imbalance, model_shape)

T = TypeVar("T")


def study_of(spec: Spec, data: Data, lineup: Lineup) -> Study:
    return (BinaryStudy if spec.task == "binary" else Study)(spec, data, lineup)


def gather_evidence(study: Study) -> Evidence:
    records = [record for module in (data_checks, *ESSENTIAL[study.spec.task]) for record in module.measure(study)]
    for section, module in SECTIONS[study.spec.task].items():
        records += _surviving(section, module.measure, study)
    return _collected(study, records)


def with_analyses(evidence: Evidence, refits: Refits) -> Evidence:
    spec = refits.study.spec
    steps = {module.SECTION: module.measure for module in ANALYSES if module.SECTION in spec.analyses}
    if spec.task == "regression" and not evidence.skips("bands"):
        steps["bands"] = bands.draw
    records = [record for section, measure in steps.items() for record in _surviving(section, measure, refits)]
    earlier = [*evidence.metrics, *evidence.curves, *evidence.leads, *evidence.findings, *evidence.skipped]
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

    set_order, model_order = list(study.samples), ["", *study.lineup.predictors]

    def table_order(row: Metric) -> tuple[int, ...]:
        return set_order.index(row.dataset), model_order.index(row.model), model_order.index(row.versus)

    return Evidence(
        setting=_setting(study),
        metrics=tuple(sorted(of_type(Metric), key=table_order)),
        curves=of_type(Curve),
        leads=of_type(Lead),
        findings=of_type(Finding),
        skipped=of_type(Skipped),
    )


def _setting(study: Study) -> Setting:
    spec, data = study.spec, study.data
    features = data.sets[data.headline].features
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
        sets=tuple(_set_info(study, name) for name in data.sets),
        models=tuple(_model_info(study, name) for name in study.lineup.predictors),
    )


def _set_info(study: Study, name: str) -> SetInfo:
    data = study.data.sets[name]
    return SetInfo(
        name=name,
        source=data.source,
        file=Path(data.table.source).name,
        sha256=data.table.sha256,
        encoding=data.table.encoding,
        unlabelled=data.unlabelled,
        weightless=data.weightless,
        folds=0 if data.cases.fold is None else int(data.cases.fold.max()) + 1,
        unscored=len(data.cases) - len(study.samples[name].cases),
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
