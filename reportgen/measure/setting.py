"""What was audited and how the report is to look, as the results record it."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

from reportgen.data.table import JoinedLabels, class_key
from reportgen.errors import Refused
from reportgen.measure.study import Study, Words
from reportgen.results.records import Acceptance, Appearance, ModelInfo, OutcomesInfo, OwnMetric, SetInfo, Setting
from reportgen.spec.load import LoadedSpec

# What was audited, as the report records it.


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
        action_price=None if spec.per_day else spec.action_price,
        has_ranges=bool(spec.ranges),
        horizon=spec.horizon_slicing.key if spec.is_forecast else None,
        series=spec.series_slicing.key if spec.series_slicing else None,
        version_slices=spec.version_slices,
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
        outcomes=_outcomes_info(study, data.table.labels),
    )


def _outcomes_info(study: Study, joined: JoinedLabels | None) -> OutcomesInfo | None:
    if joined is None or study.spec.labels is None:
        return None
    absent = study.spec.labels.absent
    as_class = (name for name in study.data.target.names if absent is not None and class_key(name) == class_key(absent))
    return OutcomesInfo(
        due=joined.due,
        found=joined.found,
        withheld=joined.withheld,
        absent=next(as_class, absent),
        sha256=joined.sha256,
        files=joined.files,
    )


def _model_info(study: Study, name: str) -> ModelInfo:
    predictor = study.lineup.predictors[name]
    quantity = "expected gain" if predictor.ranks_by_gain else "score"
    words = _words(study, name)
    price = study.price_of(name)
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
        quantiles=tuple(sorted(predictor.options.quantiles or ())),
        price=study.prices.get(name, 0.0),
        price_per_case=price.per_case if price else 0.0,
        stages=study.routes[name].stages if name in study.routes else (),
    )


def _words(study: Study, name: str) -> Words:
    predictor = study.lineup.predictors[name]
    if predictor.constant and name in study.routes:
        has_room = study.headline.routed[name].reviewed().min() == 1
        words = "people alone" if has_room else "people (a fixed answer past their capacity)"
        return Words(words.capitalize(), words)
    if predictor.role == "baseline":
        return study.baseline_words(name)
    if not predictor.is_twin:
        return Words(predictor.options.label or "", "")
    champion = _words(study, predictor.twin_of).label or predictor.twin_of
    if predictor.role == "as_it_runs":
        return Words(champion, "")
    return Words(f"{champion} {'at a new threshold' if study.threshold_rule(name) else 'with a new correction'}", "")


LARGEST_LOGO = 200_000


def appearance_of(loaded: LoadedSpec) -> Appearance:
    report = loaded.spec.report
    given = report.model_dump(
        include={"metrics", "owner", "intended_use", "sign_off", "accent", "locale", "paper"}, exclude_none=True
    )
    logo = _logo(loaded, loaded.origin.beside(report.logo)) if report.logo else ""
    return Appearance(**given, logo=logo, sections=report.sections.include, hidden=report.sections.exclude)


def templates_of(loaded: LoadedSpec) -> Path | None:
    if loaded.spec.report.templates is None:
        return None
    if not (folder := loaded.origin.beside(loaded.spec.report.templates)).is_dir():
        raise Refused(
            loaded.origin.problem(
                ("report", "templates"), f"folder not found: {folder}", "give a folder, relative to the spec"
            )
        )
    return folder.resolve()


def _logo(loaded: LoadedSpec, path: Path) -> str:
    from PIL import Image

    def refusal(cause: str, fix: str = "give a PNG, JPEG or SVG file, relative to the spec") -> Refused:
        return Refused(loaded.origin.problem(("report", "logo"), f"{cause}: {path}", fix))

    try:
        if path.stat().st_size > LARGEST_LOGO:
            raise refusal(f"it is over {LARGEST_LOGO // 1000} KB", "scale it down to about 600 pixels across")
        content = path.read_bytes()
        if path.suffix.lower() == ".svg":
            kind = "image/svg+xml" if ElementTree.fromstring(content).tag.endswith("svg") else None
        else:
            kind = Image.open(BytesIO(content), formats=["PNG", "JPEG"]).get_format_mimetype()
    except FileNotFoundError:
        raise refusal("file not found") from None
    except (OSError, ValueError, ElementTree.ParseError):
        kind = None
    if kind is None:
        raise refusal("it is not an image")
    return f"data:{kind};base64,{b64encode(content).decode()}"
