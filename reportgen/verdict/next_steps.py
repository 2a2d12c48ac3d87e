"""What to do next, most pressing first."""

from reportgen.phrases import Option, Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.pick import can_decide
from reportgen.verdict.standing import ranked
from reportgen.verdict.wording import TaskWording


def next_steps(
    audit: Audit, wording: TaskWording, urgent: list[str], options: list[Option], advice: list[str]
) -> Sentences:
    """The three lists are the sections'. What has a price comes in the order of its money, and before what has none."""
    setting = audit.setting
    if suspicion := wording.leading_suspicion(audit):
        # All other advice would rest on the figures that are in doubt.
        yield f"{suspicion.fix} Then run the audit again."
        yield from urgent
        return
    if audit.verdict.model is None and can_decide(audit.evidence):
        yield from wording.steps_to_requirement(audit)
        yield from advice
        return
    if audit.verdict.model is None:
        yield "Mend the error above, and run the audit again."
        return
    yield from urgent
    yield from wording.first_steps(audit)
    if audit.verdict.challenger_is_likelier and audit.verdict.runner_up:
        rival = audit.name(audit.verdict.runner_up)
        yield f"Keep measuring {rival} beside it, and switch if the lead holds on new rows."
    # An incident has a step of its own, with the date.
    if audit.verdict.outcome == "dev_and_test_disagree" and not (audit.incident and urgent):
        yield _what_changed(audit)
    if any(each.code == "one_class" and each.dataset == setting.headline for each in audit.evidence.findings):
        yield f"Evaluate on rows with more than one outcome: {setting.headline} cannot tell models apart."
    yield from (each.text for each in sorted([*wording.options(audit), *options], key=lambda each: -each.gain))
    yield from wording.further_steps(audit)
    yield from advice
    if not setting.has_money:
        yield f"Add {wording.money_keys} to the spec to get this decision in money."


def _what_changed(audit: Audit) -> str:
    champion = audit.setting.champion
    headline = audit.setting.headline
    best_on_dev, *_ = ranked(audit.evidence, audit.setting.decide_by, audit.evidence.contenders, "dev")
    if best_on_dev == champion:
        return f"Find out why {audit.name(best_on_dev)} led on dev and has fallen behind on {headline}."
    return f"Find out what changed between dev and {headline}."
