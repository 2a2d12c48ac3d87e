"""From evidence to the results that are stored and rendered."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reportgen.judge import changes, drift, estimates, scenarios, slices, summary
from reportgen.judge.answers import answers
from reportgen.judge.brief import Brief
from reportgen.judge.findings import findings
from reportgen.judge.gates import Gatekeeper
from reportgen.judge.verdict import decide
from reportgen.results.judged import FORMAT, GateRule, PastRun, Results
from reportgen.results.records import Evidence, Finding, Provenance


@dataclass(frozen=True)
class Occasion:
    """`history` is newest first, and None when there is no site."""

    name: str
    title: str
    date: datetime.date
    provenance: Provenance
    rules: Sequence[GateRule]
    history: Sequence[PastRun] | None


def conclude(measured: Evidence, others: Mapping[str, Evidence], occasion: Occasion) -> Results:
    """`others` holds each scenario's evidence."""
    last = next((results for run in occasion.history or () if (results := run.load())), None)
    evidence = _against_others(measured, last, others)
    if evidence.has_labels:
        brief = Brief(evidence, decide(evidence))
        wording = {"headline": summary.headline(brief), "text": tuple(summary.explanation(brief))}
        said = answers(brief)
    else:
        brief = Brief(evidence, estimates.awaiting_labels(evidence))
        wording, said = {"text": tuple(estimates.answer(brief)) or ("Only drift and the checks could be judged.",)}, {}
    moves = tuple(changes.moves(evidence, last)) if last else ()
    said |= {"estimate": tuple(estimates.answer(brief)), "checks": tuple(drift.checks_answer(brief))}
    said |= {"changes": tuple(changes.answer(brief, last, moves, occasion.provenance))} if last else {}
    alternatives = scenarios.judged(brief, others)
    said["scenarios"] = tuple(scenarios.answer(alternatives))
    keeper = Gatekeeper(evidence, occasion.date, occasion.history)
    gates = tuple(keeper.judge(occasion.rules))
    flagged = (
        Finding(level="warning", code=each.code, text=each.text) for each in evidence.checks if each.status == "flagged"
    )
    return Results(
        format=FORMAT,
        name=occasion.name,
        title=occasion.title,
        date=occasion.date,
        verdict=brief.verdict.model_copy(update=wording),
        next_steps=tuple(summary.next_steps(brief)) if evidence.has_labels else (),
        answers={section: text for section, text in said.items() if text},
        provenance=occasion.provenance,
        subject=brief.subject if brief.verdict.model else "",
        setting=evidence.setting,
        metrics=evidence.metrics,
        curves=evidence.curves,
        leads=evidence.leads,
        findings=(
            *evidence.findings,
            *keeper.blind_spots(gates, last),
            *flagged,
            *(findings(brief) if evidence.has_labels else ()),
        ),
        skipped=evidence.skipped,
        checks=evidence.checks,
        profiles=tuple(each for each in evidence.profiles if each.dataset == evidence.setting.headline),
        gates=gates,
        weaknesses=slices.weaknesses(brief),
        explorer=evidence.explorer,
        scenarios=alternatives,
        last_run=last.date if last else None,
        moves=moves,
    )


def _against_others(evidence: Evidence, last: Results | None, others: Mapping[str, Evidence]) -> Evidence:
    """With the rows and checks that come from the other sets, the last run and the scenarios."""
    fields = {name: getattr(evidence, name) for name in Evidence.model_fields}
    fields["metrics"] += (*drift.drift_rows(evidence, last), *scenarios.scenario_rows(others))
    fields["checks"] += (changes.same_data_check(evidence, last), drift.drift_check(Evidence(**fields)))
    return Evidence(**fields)
