"""What the parts around the sections show: the contents, the warnings and the appendix."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from reportgen.results.judged import Results

TRAINING_SETS = ("train", "train_dev")
# A note names this many models, and counts any more.
MOST_NAMED = 3
OUTCOMES = {
    "clear": "Clear result",
    "dev_and_test_disagree": "The evidence has changed",
    "champion_stays": "The model in use stays",
    "no_decision": "No decision",
    "in_doubt": "Check this first",
    "awaiting_labels": "Awaiting labels",
}


class Titled(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def question(self) -> str: ...


class Entry(NamedTuple):
    key: str
    title: str
    number: str = ""


class Skip(NamedTuple):
    subject: str
    reason: str


def contents(results: Results, panels: Sequence[Titled], body: Sequence[Titled], *, on_screen: bool) -> list[Entry]:
    appearance = results.setting.appearance
    entries = [Entry("summary", "Summary")] if on_screen else []
    entries += [Entry(section.key, section.question) for section in panels]
    entries += [Entry(section.key, section.question, str(number)) for number, section in enumerate(body, 1)]
    if appearance.sign_off:
        entries.append(Entry("sign_off", "Sign-off"))
    entries += [Entry(key, key.title()) for key in ("glossary", "appendix") if appearance.shows(key)]
    return entries


def outcome_in_words(results: Results) -> str:
    """The line above the headline. A close call between two good models casts no doubt on acting."""
    verdict = results.verdict
    if verdict.outcome != "in_doubt" and any(each.code.startswith("fairness_") for each in results.findings):
        return "Settle the gaps between groups before you sign"
    if verdict.outcome == "dev_and_test_disagree" and results.setting.champion and verdict.recommended:
        return "The model in use has fallen behind"
    if verdict.outcome != "too_close_to_call":
        return OUTCOMES[verdict.outcome]
    if not results.model(verdict.about).ranks:
        return "Nothing does clearly better"
    deciding = (each for each in verdict.comparisons if each.metric == results.setting.decide_by)
    close = [each.versus for each in deciding if each.standing != "better" and each.versus not in verdict.failing_gates]
    if close and all(results.model(name).ranks for name in close):
        return "A model clearly helps; which one is a close call"
    return "The lead is too close to call"


def appendix(results: Results) -> dict[str, Any]:
    sets = results.setting.sets
    return {
        "labelled_rows": {each.name: _labelled_rows(results, each.name) for each in sets},
        "held_out": [each.name for each in sets if each.name not in TRAINING_SETS],
        "skips": _skips(results),
        "notes": [finding for finding in results.findings if finding.level == "note"],
    }


def _labelled_rows(results: Results, name: str) -> float:
    """A set that awaits all its labels has no such row."""
    rows = results.get("rows", on=name).value
    return 0 if rows is None else rows


def _skips(results: Results) -> list[Skip]:
    """One for each section and reason, in alphabetical order."""
    models: dict[tuple[str, str], list[str]] = {}
    for each in sorted(results.skipped, key=lambda each: (each.section.lower(), each.reason.lower())):
        models.setdefault((each.section, each.reason), []).extend(filter(None, [results.setting.phrase(each.model)]))
    skips = []
    for (section, reason), names in models.items():
        who = names if len(names) <= MOST_NAMED else [f"{len(names)} models"]
        skips.append(Skip(", ".join([section.replace("_", " ").capitalize(), *who]), reason))
    return skips
