"""Turns evidence into the results that are stored and rendered: the verdict, the sections' answers and the gates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from reportgen.monitor.advice import advice_since, choice_over_nights
from reportgen.monitor.data_checks import data_check
from reportgen.monitor.gates import Gatekeeper
from reportgen.monitor.history import History
from reportgen.monitor.incidents import incident_of
from reportgen.numerals import Option
from reportgen.results.judged import FORMAT, Gate, Results, Verdict
from reportgen.results.records import Check, Evidence, Finding, Metric
from reportgen.sections.section import Guard, Section
from reportgen.verdict import brief
from reportgen.verdict.audit import Audit, RunContext
from reportgen.verdict.pick import decide
from reportgen.verdict.requirement import requirement_gates
from reportgen.verdict.standing import awaiting_labels
from reportgen.verdict.summary import findings, next_steps
from reportgen.verdict.wording import TaskWording


@dataclass
class _Said:
    """What the sections add to the results."""

    fields: dict[str, Any] = field(default_factory=dict)
    verdict_fields: dict[str, Any] = field(default_factory=dict)
    answers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


def conclude(measured: Evidence, sections: Sequence[Section], wording: TaskWording, context: RunContext) -> Results:
    guard = Guard()
    evidence = _with_comparisons(measured, sections, context, guard)
    history = context.history_of(evidence)
    keeper = Gatekeeper(evidence, history)
    gates = keeper.all_gates(context.gates)
    evidence = evidence.model_copy(update={"checks": (*evidence.checks, data_check(evidence, history, gates))})
    verdict = _verdict(evidence, context, history, gates)
    all_gates = (*map(keeper.if_labels_allow, requirement_gates(evidence, verdict)), *gates)
    incident = None
    with guard.around("incident"):
        incident = incident_of(evidence, context.date, all_gates, history)
    audit = Audit(evidence, verdict, context, all_gates, history, incident)
    # No later night reads what the sections say, or the findings and steps that follow from the verdict.
    said = _ask_sections(audit, sections, guard) if context.is_shown else _Said()
    gives_advice = evidence.has_labels and context.is_shown

    found = [*evidence.findings, *guard.findings, *keeper.blind_spots(gates, context.last), *_flagged(evidence)]
    # A suspicion is news every night, until it is settled.
    is_in_doubt = evidence.has_labels and wording.leading_suspicion(audit) is not None
    same_since = advice_since(history, verdict) if history and not is_in_doubt else None
    steps = tuple(said.steps)
    if gives_advice:
        found += keeper.turned_by_budget(gates, verdict.model)
        found += keeper.tripped_by_advice(context.gates, verdict.option) if verdict.model else ()
        found += findings(audit, wording)
    if gives_advice and same_since is None:
        steps = tuple(next_steps(audit, wording, said.steps, said.options, said.advice))
    return Results(
        format=FORMAT,
        name=context.name,
        title=context.title,
        date=context.date,
        status=audit.status,
        verdict=_in_words(audit, wording, said),
        next_steps=steps,
        answers=said.answers,
        provenance=context.provenance,
        subject=audit.subject,
        setting=evidence.setting,
        metrics=evidence.metrics,
        curves=evidence.curves,
        findings=(*said.findings, *found),
        skipped=(*evidence.skipped, *guard.skipped),
        checks=evidence.checks,
        profiles=evidence.headline_profiles,
        gates=all_gates,
        spends=evidence.spends,
        panel=evidence.panel,
        segments=evidence.segments,
        examples=evidence.examples,
        versions=evidence.versions,
        last_run=context.last.date if context.last else None,
        incident=incident,
        advice_since=same_since,
        **said.fields,
    )


def _verdict(evidence: Evidence, context: RunContext, history: History | None, gates: Sequence[Gate]) -> Verdict:
    if not evidence.has_labels:
        return awaiting_labels(evidence)
    if history is None:
        return decide(evidence, context.gates)
    return decide(evidence, context.gates, partial(choice_over_nights, history, gates))


def _with_comparisons(evidence: Evidence, sections: Sequence[Section], context: RunContext, guard: Guard) -> Evidence:
    records: list[Metric | Check] = []
    for section in sections:
        if section.compare and not evidence.skips(section.key):
            with guard.around(section.key):
                records += list(section.compare(evidence, context))
    checks = tuple(each for each in records if isinstance(each, Check))
    metrics = tuple(each for each in records if isinstance(each, Metric))
    if not metrics:
        # A copy keeps the index of the rows, which takes a while to make.
        return evidence.model_copy(update={"checks": evidence.checks + checks})
    fields = {name: getattr(evidence, name) for name in Evidence.model_fields}
    return Evidence(**fields | {"metrics": evidence.metrics + metrics, "checks": evidence.checks + checks})


def _ask_sections(audit: Audit, sections: Sequence[Section], guard: Guard) -> _Said:
    evidence = audit.evidence
    has_models_to_judge = evidence.has_labels and bool(evidence.rankers)
    said = _Said()
    for section in sections:
        if evidence.skips(section.key) or guard.has_failed(section.key) or not section.applies(evidence.setting):
            continue
        if section.needs_labels and not has_models_to_judge:
            continue
        with guard.around(section.key):
            fields = section.conclude(audit) if section.conclude else {}
            verdict_fields = section.add_to_verdict(audit) if section.add_to_verdict else {}
            answer = tuple(section.answer(audit)) if section.answer else ()
            found = list(section.findings(audit)) if section.findings else []
            steps = list(section.steps(audit)) if section.steps else []
            options = list(section.options(audit)) if section.options else []
            advice = list(section.advice(audit)) if section.advice else []
            # Kept only now, so that a section which fails leaves nothing behind.
            said.fields |= fields
            said.verdict_fields |= verdict_fields
            said.findings += found
            said.steps += steps
            said.options += options
            said.advice += advice
            if answer:
                said.answers[section.key] = answer
    return said


def _in_words(audit: Audit, wording: TaskWording, said: _Said) -> Verdict:
    if not audit.evidence.has_labels:
        text = said.answers.get("estimate", ("Only drift and the checks could be judged.",))
        return audit.verdict.model_copy(update={"text": text})
    words: dict[str, Any] = {"headline": brief.headline(audit, wording)}
    if suspicion := wording.leading_suspicion(audit):
        text = tuple(brief.in_doubt(audit, wording, suspicion))
        words = {"outcome": "in_doubt", "headline": suspicion.headline, "text": text}
        words["is_withheld"] = not suspicion.may_stand
    elif audit.verdict.model is None:
        words["text"] = tuple(brief.undecided(audit))
    elif audit.context.is_shown:
        words["lines"] = brief.four_lines(audit, wording, said.findings)
    return audit.verdict.model_copy(update=words | said.verdict_fields)


def _flagged(evidence: Evidence) -> list[Finding]:
    """Gives a warning for each flagged check. Incomplete data is left out, since its gates report it."""
    flagged = (each for each in evidence.checks if each.status == "flagged" and each.code != "whole_data")
    return [Finding(level="warning", code=each.code, text=each.text) for each in flagged]
