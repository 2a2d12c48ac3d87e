"""Running a task's measures, and those of its sections, into evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

from reportgen.measure import data_checks, own_metrics
from reportgen.measure.eval_set import Measured
from reportgen.measure.passes import summarise
from reportgen.measure.refits import Refits
from reportgen.measure.setting import setting_of
from reportgen.measure.study import Study
from reportgen.monitor.gates import Gatekeeper
from reportgen.numerals import count
from reportgen.results.details import Example, Panel, Segment, SpendTable, TriedAmount, Versions
from reportgen.results.judged import GateRule
from reportgen.results.records import Check, Curve, Evidence, Finding, Metric, Profile, Setting, Skipped
from reportgen.sections.section import Guard, Section
from reportgen.tasks.task import Task

T = TypeVar("T")
Measure = Callable[[Any], Measured]


def gather_evidence(study: Study, task: Task, sections: Sequence[Section]) -> Evidence:
    """Runs the measures of the task and the sections on a study that `summarised` has prepared."""
    # The verdict cannot be given without these, so they are not guarded.
    records = _built_in(study, task.measures if study.has_labels else task.measures_without_labels)
    records += _records(study, data_checks.measure_completeness)
    if study.has_labels:
        records += own_metrics.measure(study)
    guard = Guard()
    for section in _measured(study, sections):
        if section.measure:
            with guard.around(section.key):
                records += _records(study, section.measure)
    return collected(setting_of(study), [*records, *notes_on_size(study), *guard.skipped, *guard.findings])


def summarised(study: Study, task: Task, sections: Sequence[Section]) -> Study:
    """Makes the summaries that the task and the sections declare."""
    of_sections = [each for section in _measured(study, sections) for each in section.summaries]
    declared = [*task.summaries, *task.slice_summaries, *of_sections]
    return summarise(study, declared, with_slices=study.has_labels)


def _measured(study: Study, sections: Sequence[Section]) -> list[Section]:
    return [section for section in sections if study.has_labels or not section.needs_labels]


def deciding_evidence(study: Study, task: Task) -> Evidence:
    """Measures only what a verdict needs, for a scenario. The study needs only the task's own summaries."""
    records = _built_in(study, task.deciding_measures)
    if study.spec.decide_by in study.functions:
        records += own_metrics.measure(study)
    return collected(setting_of(study), records)


def _built_in(study: Study, measures: Sequence[Measure]) -> list[Any]:
    return [record for measure in [data_checks.measure, *measures] for record in _records(study, measure)]


def notes_on_size(study: Study) -> Measured:
    """Says in the appendix which figures of a large table are not from every single row."""
    spec = study.spec
    rows = len(study.rows_of(study.headline))
    if study.data.is_streamed:
        slices = study.data.scored[study.headline_key].slices.values()
        is_sampled = {
            "weak segments": True,
            "drift in scores and features": True,
            "the shares of empty cells and the check for a leaked target": any(
                each.features is not None for each in study.data.scored.values()
            ),
            "the gain from recalibrating": spec.has_money and study.data.target.names,
            "the charts of residuals and the doubts about labels": not study.data.target.names,
            "how errors grow, and whether a correction pays": not study.data.target.names,
            "the baseline's quantile": spec.quantile,
            "the edges of slices by quantile": any(
                isinstance(cut, tuple) for each in slices if not each.is_lasting for cut in each.cuts
            ),
        }
        sampled = "; ".join(name for name, applies in is_sampled.items() if applies)
        text = (
            f"Figures are from every row, except these, which are from a seeded sample of {count(rows, 'row')} in "
            f"{study.data.headline}: {sampled}."
        )
        yield Finding(level="note", code="read_in_parts", text=text)
    if not all(map(study.batches.is_whole, study.keys)):
        text = (
            "With so many rows, what depends on their order is counted in narrow bins. "
            "That moves AUC by about 0.000001 at most, and money by under a hundredth of its standard error."
        )
        yield Finding(level="note", code="coarsened", text=text)


def _records(study: Study, measure: Measure) -> list[Any]:
    return list(own_metrics.without_replaced(measure(study), study.spec.metrics))


def lacks_a_followed_figure(evidence: Evidence, rules: Sequence[GateRule]) -> bool:
    """Says whether a figure that is gated, or watched over the nights, may be still to come from the refits.

    If none is, they change nothing but the night's own report.
    """
    setting = evidence.setting
    gated = (gate.rule.row_in(evidence) for gate in Gatekeeper(evidence).judge(rules))
    watched = (evidence.get(metric, model) for metric in setting.watched for model in evidence.rankers)
    missing = (row for row in chain(gated, watched) if row.basis == "missing")
    # Drift comes later still, from the results alone.
    return any(setting.define(row.metric).variant != "reference" for row in missing)


def with_refits(evidence: Evidence, refits: Refits, sections: Sequence[Section]) -> Evidence:
    records: list[Any] = []
    guard = Guard()
    for section in sorted(sections, key=lambda section: not section.is_analysis):
        if section.refit and section.applies(evidence.setting) and not evidence.skips(section.key):
            with guard.around(section.key):
                records += list(own_metrics.without_replaced(section.refit(refits), refits.study.spec.metrics))
    records += [*guard.skipped, *guard.findings]
    return collected(evidence.setting, [*evidence.records, *records]) if records else evidence


def collected(setting: Setting, records: Sequence[Any]) -> Evidence:
    by_type: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        by_type[type(record)].append(record)

    def of_type(kind: type[T]) -> tuple[T, ...]:
        return tuple(by_type[kind])

    # The champion's twin has the champion's curves, and only a point of its own on them.
    twins = {each.name for each in setting.models if each.is_twin}
    curves = tuple(each for each in of_type(Curve) if each.model not in twins or each.kind.endswith("_point"))
    sets = _places(each.name for each in setting.sets)
    slices = _places(["", *chain(*setting.slices.values())])
    models = _places(["", *(each.name for each in setting.models)])

    def table_order(row: Metric) -> tuple[int, ...]:
        return sets[row.dataset], slices.get(row.slice, len(slices)), models[row.model], models[row.versus]

    return Evidence(
        setting=setting,
        metrics=tuple(sorted(of_type(Metric), key=table_order)),
        curves=curves,
        findings=of_type(Finding),
        skipped=tuple(each for each in of_type(Skipped) if each.model not in twins),
        checks=of_type(Check),
        profiles=of_type(Profile),
        tried=of_type(TriedAmount),
        spends=of_type(SpendTable),
        panel=next(iter(of_type(Panel)), None),
        segments=of_type(Segment),
        examples=of_type(Example),
        versions=of_type(Versions),
    )


def _places(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}
