"""What was audited, as the report records it."""

from pathlib import Path

from reportgen.measure.study import Study, Words
from reportgen.results.records import Acceptance, ModelInfo, OwnMetric, SetInfo, Setting


def setting_of(study: Study) -> Setting:
    spec, data = study.spec, study.data
    features = data.scored[data.headline].features
    slices = study.slice_names(data.headline) if study.has_labels else {}
    return Setting(
        target=spec.target,
        task=spec.task,
        classes=data.target.names,
        headline=data.headline,
        has_money=spec.has_money,
        currency=spec.currency,
        per_row_costs=bool(spec.amount_columns),
        weighted=spec.weight is not None or data.scored[data.headline].left_out.treated > 0,
        scaled=study.headline.scale != 1,
        budget=study.budget,
        analyses=spec.analyses,
        champion=spec.champion,
        decide_by=study.deciding_metric,
        breakdown_loss=study.loss_kind,
        cases=spec.report.cases,
        action=spec.report.action,
        notes=spec.report.notes,
        features=() if features is None else tuple(features.columns),
        sets=tuple(_set_info(study, name) for name in dict.fromkeys([*data.sets, *data.waiting])),
        models=tuple(_model_info(study, name) for name in study.lineup.predictors),
        slices={column: tuple(names) for column, names in slices.items()},
        lasting_slices=tuple(name for name, each in data.scored[data.headline].slices.items() if each.is_lasting),
        pooled_slices={name: each.pooled for name, each in data.scored[data.headline].slices.items() if each.has_pool},
        cost_set=study.cost_set,
        window=spec.datasets[data.scored[data.headline].source].window or 1,
        accepted=Acceptance(**dict(spec.accept)) if spec.accept else None,
        required=spec.require.limits if spec.require else {},
        review=study.review,
        catalogue=study.catalogue,
        appearance=study.appearance,
        own_metrics={
            name: OwnMetric(each.label or name, "quantity", 1 if each.better == "higher" else -1)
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
        treated=data.left_out.treated,
        unmatched=data.left_out.unmatched,
        days=study.data.days.get(name),
        newest_rows=study.data.newest_rows.get(name),
        weightless=data.left_out.weightless,
        folds=0 if data.cases.fold is None else int(data.cases.fold.max()) + 1,
        unscored=data.rows_read - data.rows_scored,
    )


def _model_info(study: Study, name: str) -> ModelInfo:
    predictor = study.lineup.predictors[name]
    quantity = "expected gain" if predictor.ranks_by_gain else "score"
    words = study.baseline_words(name) if predictor.role == "baseline" else Words(predictor.options.label or "", "")
    return ModelInfo(
        name=name,
        label=words.label,
        phrase=words.phrase,
        role=predictor.role,
        source=predictor.source,
        kind=predictor.kind,
        threshold_rule=study.threshold_rule(name),
        own_threshold=predictor.own_threshold,
        acts_when=f"{quantity} {'≥' if predictor.sign == 1 else '≤'}",
        ranks_by_gain=predictor.ranks_by_gain,
        acts_below=predictor.sign == -1,
        ranks=not predictor.constant,
        selected=predictor.selected,
        quantile=predictor.options.quantile,
    )
