"""Running a task's measures, and those of its sections, into evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from reportgen.measure import completeness, data_checks, own_metrics
from reportgen.measure.in_parts import note_on_parts
from reportgen.measure.refits import Refits
from reportgen.measure.sample import Measured
from reportgen.measure.setting import setting_of
from reportgen.measure.study import Study
from reportgen.results.explorer import Explorer
from reportgen.results.mistakes import Example, Segment
from reportgen.results.records import Check, Curve, Evidence, Finding, Lead, Metric, Profile, Setting, Skipped
from reportgen.sections.guard import Guard
from reportgen.sections.section import Section
from reportgen.tasks.task import Task

T = TypeVar("T")
Measure = Callable[[Any], Measured]
Step = Callable[[], list[Any]]


def gather_evidence(study: Study, task: Task, sections: Sequence[Section]) -> Evidence:
    # The verdict cannot be given without these, so they are not guarded.
    steps = _built_in(study, task.measures if study.has_labels else task.measures_without_labels)
    steps.append(partial(_records, study, completeness.measure))
    if study.has_labels:
        steps.append(lambda: list(own_metrics.measure(study)))
    guard = Guard()
    for section in sections:
        if section.measure and (study.has_labels or not section.needs_labels):
            steps.append(partial(_guarded, study, guard, section.key, section.measure))
    records = [*_results_of(study, steps), *note_on_parts(study)]
    return collected(setting_of(study), [*records, *guard.skipped, *guard.findings])


def deciding_evidence(study: Study, task: Task) -> Evidence:
    """Only what a verdict needs, for a scenario."""
    records = _results_of(study, _built_in(study, task.deciding_measures))
    if study.spec.decide_by in study.functions:
        records += own_metrics.measure(study)
    return collected(setting_of(study), records)


def _built_in(study: Study, measures: Sequence[Measure]) -> list[Step]:
    return [partial(_records, study, measure) for measure in [data_checks.measure, *measures]]


def _records(study: Study, measure: Measure) -> list[Any]:
    return list(own_metrics.without_replaced(measure(study), study.spec.metrics))


def _guarded(study: Study, guard: Guard, key: str, measure: Measure) -> list[Any]:
    with guard.around(key):
        return _records(study, measure)
    return []


def _results_of(study: Study, steps: Sequence[Step]) -> list[Any]:
    # Made here, so that steps which run side by side do not each make their own.
    _ = study.samples, study.waiting
    return list(chain.from_iterable(study.headline.each(lambda step: step(), steps)))


def with_refits(evidence: Evidence, refits: Refits, sections: Sequence[Section]) -> Evidence:
    records: list[Any] = []
    guard = Guard()
    for section in sorted(sections, key=lambda section: not section.is_analysis):
        if section.refit and not evidence.skips(section.key):
            with guard.around(section.key):
                of_section = refits.study.as_from_sample(section.refit(refits))
                records += list(own_metrics.without_replaced(of_section, refits.study.spec.metrics))
    records += [*guard.skipped, *guard.findings]
    return collected(evidence.setting, [*evidence.records, *records]) if records else evidence


def collected(setting: Setting, records: Sequence[Any]) -> Evidence:
    by_type: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        by_type[type(record)].append(record)

    def of_type(kind: type[T]) -> tuple[T, ...]:
        return tuple(by_type[kind])

    sets = _places(each.name for each in setting.sets)
    slices = _places(["", *chain(*setting.slices.values())])
    models = _places(["", *(each.name for each in setting.models)])

    def table_order(row: Metric) -> tuple[int, ...]:
        return sets[row.dataset], slices.get(row.slice, len(slices)), models[row.model], models[row.versus]

    return Evidence(
        setting=setting,
        metrics=tuple(sorted(of_type(Metric), key=table_order)),
        curves=of_type(Curve),
        leads=of_type(Lead),
        findings=of_type(Finding),
        skipped=of_type(Skipped),
        checks=of_type(Check),
        profiles=of_type(Profile),
        explorer=next(iter(of_type(Explorer)), None),
        segments=of_type(Segment),
        examples=of_type(Example),
    )


def _places(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}
