"""From evidence to the results that are stored and rendered."""

import datetime

from reportgen.judge import summary
from reportgen.judge.answers import answers
from reportgen.judge.brief import Brief
from reportgen.judge.findings import findings
from reportgen.judge.verdict import decide
from reportgen.results.records import FORMAT, Evidence, Provenance, Results


def conclude(evidence: Evidence, name: str, title: str, date: datetime.date, provenance: Provenance) -> Results:
    brief = Brief(evidence, decide(evidence))
    wording = {"headline": summary.headline(brief), "text": tuple(summary.explanation(brief))}
    return Results(
        format=FORMAT,
        name=name,
        title=title,
        date=date,
        verdict=brief.verdict.model_copy(update=wording),
        next_steps=tuple(summary.next_steps(brief)),
        answers=answers(brief),
        provenance=provenance,
        subject=brief.subject,
        setting=evidence.setting,
        metrics=evidence.metrics,
        curves=evidence.curves,
        leads=evidence.leads,
        findings=(*evidence.findings, *findings(brief)),
        skipped=evidence.skipped,
    )
