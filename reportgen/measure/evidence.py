"""Running every measure. They are listed here and nowhere else."""

import logging
from pathlib import Path
from typing import TypeVar

from reportgen.measure import (
    breakdown,
    calibration,
    cost_curves,
    data_checks,
    decisions,
    profit,
    ranking,
    scores,
    sets,
    thresholds,
)
from reportgen.measure.study import Study
from reportgen.results.records import (
    Curve,
    Evidence,
    Finding,
    Lead,
    Metric,
    ModelInfo,
    SetInfo,
    Setting,
    Skipped,
)

# The verdict cannot be given without these.
ESSENTIAL = (sets, data_checks, scores, decisions, thresholds, profit)
# One of these that raises costs the report only its own section.
SECTIONS = {"ranking": ranking, "costs": cost_curves, "calibration": calibration, "breakdown": breakdown}

T = TypeVar("T")


def gather_evidence(study: Study) -> Evidence:
    records = [record for module in ESSENTIAL for record in module.measure(study)]
    for section, module in SECTIONS.items():
        try:
            records += list(module.measure(study))
        except Exception as error:
            logging.getLogger("reportgen").debug("section %s failed", section, exc_info=True)
            reason = f"It failed: {type(error).__name__}: {error}"
            records.append(Skipped(section=section, reason=reason))
            records.append(
                Finding(level="error", code="section_failed", text=f"The {section} section is missing. {reason}")
            )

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
    default_metric = "gain_within_budget" if spec.budget else "gain" if spec.has_money else "error_rate"
    return Setting(
        target=spec.target,
        positive=data.classes.positive,
        negative=data.classes.negative,
        headline=data.headline,
        has_money=spec.has_money,
        currency=spec.currency,
        per_row_costs=any(amount.column for _, _, amount in spec.amounts()),
        weighted=spec.weight is not None,
        scaled=study.headline.scale != 1,
        budget=study.budget,
        champion=spec.champion,
        decide_by=spec.decide_by or default_metric,
        breakdown_loss=spec.breakdown.loss,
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
        threshold_rule=study.policies[name].rule,
        acts_when=f"{quantity} {'≥' if predictor.sign == 1 else '≤'}",
        ranks=predictor.always_acts is None,
    )
