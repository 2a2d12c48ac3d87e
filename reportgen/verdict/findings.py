"""Warnings that follow from the numbers."""

from collections.abc import Iterator

from reportgen.phrases import Sentences
from reportgen.results.records import Finding
from reportgen.verdict.audit import Audit
from reportgen.verdict.wording import TaskWording, Warnings

# A lead of this many standard errors stays clear even if its interval is half as wide again.
SAFE_LEAD = 3.0


def findings(audit: Audit, wording: TaskWording) -> Iterator[Finding]:
    yield from (each.finding for each in wording.suspicions(audit))
    warnings: Warnings = {
        **wording.warnings(),
        "beaten_by_baseline": _beaten_by_baseline,
        "unbounded_interval": _unbounded,
        "thin_data": _thin_data,
    }
    for code, check in warnings.items():
        for text in check(audit):
            yield Finding(level="warning", code=code, text=text)
    for model in audit.setting.models:
        if model.kind == "raw":
            text = f"The scores of {audit.name(model.name)} are read as raw scores, not probabilities."
            yield Finding(level="note", code="raw_scores", text=text)


def _beaten_by_baseline(audit: Audit) -> Sentences:
    """When the verdict takes a baseline because none of the user's models gains more."""
    verdict = audit.verdict
    setting = audit.setting
    if verdict.model is None or audit.decision.info.role != "baseline" or setting.budget_buys_nothing:
        return
    own = [name for name in verdict.leaderboard if audit.evidence.model(name).role == "model"]
    leads = {name: audit.advantage(setting.decide_by, name, verdict.model).value for name in own}
    behind = [name for name, lead in leads.items() if lead is not None and lead <= 0]
    if behind:
        rival = audit.name(verdict.model)
        yield f"{audit.opening(behind, 'does', 'do')} not beat {rival} in {audit.criterion_in_words}."


def _unbounded(audit: Audit) -> Sentences:
    if "unbounded" in audit.get(audit.setting.decide_by, audit.subject).facts:
        yield (
            "The interval cannot be bounded: a few large amounts, weights or errors decide the result, and new rows "
            "may hold larger ones still."
        )


def _thin_data(audit: Audit) -> Sentences:
    """Only where a somewhat wider interval would turn a clear result into a close call."""
    verdict = audit.verdict
    already_said = any(each.code == "few_positives" and each.status == "flagged" for each in audit.evidence.checks)
    if already_said or verdict.model is None or verdict.runner_up is None:
        return
    lead = audit.get(audit.setting.decide_by, verdict.model, verdict.runner_up)
    reason = lead.facts.get("approximate")
    if reason and audit.standing(verdict.runner_up) == "better" and abs(lead.number) < SAFE_LEAD * lead.noise:
        yield f"The lead is only just clear, and its interval is rough ({reason}). Confirm it on more rows."
