"""The short outputs: `junit.xml` for CI systems, `summary.md` for chat, and the lines for a terminal."""

import datetime
import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from reportgen.errors import Line, Tone
from reportgen.numerals import count, day_and_month, period, plain
from reportgen.results.judged import Gate, Results
from reportgen.verdict.decision import Decision

STATUS_WORDS = {
    "bad_data": "Bad data",
    "failing": "Failing",
    "pending": "Pending",
    "watch": "Watch",
    "unchecked": "No gates",
    "healthy": "Healthy",
    "broken": "Broke",
    "refused": "Refused",
    "unfinished": "Did not finish",
    "damaged": "Damaged",
}
GATE_WORDS = {"failed": "Failed", "warned": "Warning", "pending": "Pending", "passed": "Passed"}
GATE_TONES: dict[str, Tone] = {"failed": "bad", "warned": "doubtful", "pending": "plain", "passed": "good"}
MOST_GATES_SHOWN = 8
ON_HOLD = "Do not sign yet: the decision may treat some groups unfairly."


def badge_of(results: Results) -> str:
    """Gives a key of `STATUS_WORDS`: the night's status, or "broken" if a part of the report broke."""
    return "broken" if results.is_broken else results.status


def worst_first(results: Results) -> list[Gate]:
    """Sorts the gates by outcome, the worst first. Bad data leads, since it may be what fails the other gates."""

    def place(gate: Gate) -> tuple[bool, int]:
        return not gate.finds_bad_data, list(GATE_WORDS).index(gate.outcome)

    return sorted(results.gates, key=place)


def days_judged(results: Results) -> str:
    """Gives words such as " of 6 March", to follow a number of rows, or "" if the data has no dates."""
    days = results.setting.set_named(results.setting.headline).days
    return f" of {period(*days, results.date)}" if days else ""


def same_advice(results: Results) -> str:
    """Writes the sentence that replaces the verdict while the advice stays the same."""
    if results.advice_since is None:
        return ""
    model = results.model(results.verdict.option)
    name = results.setting.phrase(model.name)
    if results.incident and results.incident.model in (model.name, results.setting.model_in_use):
        # The incident's own lead names any better choice, and to say "keep it" would reassure.
        return ""
    if any(gate.is_watched and gate.rule.model == model.name for gate in results.gates):
        return ""
    if not model.ranks:
        advice = f"no model is shown to beat {name}"
    elif results.setting.model_in_use is None:
        advice = f"use {name}"
    elif results.verdict.action == "adjust":
        advice = f"run {name}"
    else:
        advice = f"keep {name}" if results.verdict.model == results.setting.model_in_use else f"switch to {name}"
    return (
        f"The advice on models has been the same since {day_and_month(results.advice_since, results.date)}: {advice}."
    )


def _advice(results: Results) -> list[str]:
    if results.advice_since is None:
        hold = [ON_HOLD] if results.has_gaps_to_settle else []
        return [*hold, results.verdict.headline, *results.verdict.text]
    return list(filter(None, [same_advice(results)]))


def _four_lines(results: Results) -> list[tuple[str, str]]:
    return [] if results.advice_since else [(each.label, each.text) for each in results.verdict.lines]


def _flagged(results: Results) -> list[tuple[str, str]]:
    return [(each.level.title(), each.text) for each in results.warnings]


def terminal_lines(results: Results) -> list[Line]:
    labelled = [] if results.advice_since else [*_four_lines(results), *_thresholds(results)]
    sentences = [*results.health, *_advice(results), *(f"{label}: {text}" for label, text in labelled)]
    first, *others = sentences
    flagged = [Line(f"{level}: {text}", "bad" if level == "Error" else "doubtful") for level, text in _flagged(results)]
    lines = [Line(f"{results.name}: {first}", "headline"), *map(Line, others), *_gate_lines(results), *flagged]
    return [Line(printable(text), tone) for text, tone in lines]


def _gate_lines(results: Results) -> Iterator[Line]:
    gates = worst_first(results)
    passed = sum(gate.outcome == "passed" for gate in gates)
    listed = gates[:-passed] if passed > 1 else gates
    for gate in listed[:MOST_GATES_SHOWN]:
        yield Line(f"Gate {gate.outcome}: {gate.text}", GATE_TONES[gate.outcome])
    counted = Counter(gate.outcome for gate in gates[min(len(listed), MOST_GATES_SHOWN) :])
    for outcome, number in counted.items():
        yield Line(f"{count(number, 'more gate' if listed else 'gate')} {outcome}.", GATE_TONES[outcome])


def printable(text: str) -> str:
    """Replaces the characters that steer a terminal, or that XML cannot hold, with spaces."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+", " ", text)


def _markdown(text: str) -> str:
    """Escapes text for Markdown, so that it cannot format, link, embed or mention."""
    text = re.sub(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", text.strip()).replace("@", "@\u200b")


def summary_md(results: Results) -> str:
    gates = worst_first(results)
    items = [*_four_lines(results), *_thresholds(results)]
    items += [(GATE_WORDS[gate.outcome], gate.text) for gate in gates[:MOST_GATES_SHOWN]]
    if len(gates) > MOST_GATES_SHOWN:
        items.append(("More", f"{plain(len(gates) - MOST_GATES_SHOWN)} further gates are in the report."))
    items += _flagged(results)
    if results.health and (days := days_judged(results)):
        items.append(("Judged", f"The rows{days}."))
    if changes := results.answers.get("changes"):
        items.append(("Changed", changes[0]))
    badge = badge_of(results)
    status = "" if badge == "unchecked" else f": {STATUS_WORDS[badge].lower()}"
    parts = [
        f"### {_markdown(results.title)}, {results.date}{status}",
        _paragraph(*results.health) if results.health else "",
        _markdown(same_advice(results)) if results.advice_since else _paragraph(*_advice(results)),
        "\n".join(f"- **{label}:** {_markdown(text)}" for label, text in items),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _thresholds(results: Results) -> list[tuple[str, str]]:
    return [("Threshold", text)] if (text := threshold_in_words(results)) else []


def threshold_in_words(results: Results) -> str:
    verdict = results.verdict
    if verdict.threshold is None:
        return ""
    info = results.model(verdict.option)
    decision = Decision(results, info.name)
    acts_when = "confidence ≥" if info.stages else info.acts_when
    parts = [f"{acts_when} {decision.threshold.printed}"]
    if decision.reviews and (start := decision.row("threshold_review")).value is not None:
        parts.append(f"review from {start.printed}")
    if results.setting.review and (overflow := decision.row("threshold_overflow")).value is not None:
        parts.append(f"{overflow.printed} where there is no capacity to review")
    elif verdict.cut is not None and verdict.cut != verdict.threshold:
        parts.append(f"the budget ends at {decision.cut.printed}")
    return "; ".join(parts)


def _paragraph(headline: str, *text: str) -> str:
    return f"**{_markdown(headline)}** {_markdown(' '.join(text))}".rstrip()


def failure_md(name: str, date: datetime.date, message: str) -> str:
    return f"### {_markdown(name)}, {date}: no report\n\n{_markdown(message)}\n"


def junit_xml(results: Results) -> str:
    """Writes a test for the report itself and one for each gate. A warning passes, with its sentence as output."""
    errors = " ".join(each.text for each in results.findings if each.level == "error")
    tags = {"failed": "failure", "pending": "skipped", "warned": "system-out", "passed": "system-out"}
    cases = [("report", "error" if errors else "system-out", errors or results.verdict.headline)]
    cases += [(gate.name, tags[gate.outcome], f"{GATE_WORDS[gate.outcome]}: {gate.text}") for gate in results.gates]
    return _suite(results.name, results.date, cases)


def failure_xml(name: str, date: datetime.date, message: str) -> str:
    return _suite(name, date, [("report", "error", message)])


def _suite(name: str, date: datetime.date, cases: list[tuple[str, str, str]]) -> str:
    tags = [tag for _, tag, _ in cases]
    root = ElementTree.Element("testsuites")
    counts = {
        "tests": len(cases),
        "failures": tags.count("failure"),
        "errors": tags.count("error"),
        "skipped": tags.count("skipped"),
    }
    attributes = {"name": printable(name), "timestamp": f"{date}T00:00:00"} | {key: str(n) for key, n in counts.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for case, tag, text in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=attributes["name"], name=printable(case))
        message = {} if tag == "system-out" else {"message": printable(text)}
        ElementTree.SubElement(element, tag, message).text = printable(text)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
