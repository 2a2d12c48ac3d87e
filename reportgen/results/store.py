"""Reading and writing `results.json`, and bringing that of an earlier format up to the present one."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from reportgen.errors import Problem, Refused
from reportgen.results.definitions import Catalogue
from reportgen.results.judged import FORMAT, Results

# Migrations add fields and never change one. Only they read old wording for its facts.


Content = dict[str, Any]

# The parts of format 1's notes that stated a fact. A group is the fact's detail.
FORMAT_1_FACTS = {
    "approximate": r"approximate: (.*)",
    "clipped": r"(.* give the true class probability 0, .*)",
    "drifted": r"drifted",
    "estimated": r"an estimate: (.*)",
    "everybody": r"act on everybody",
    "method": r"(lasso|k_best|forward|backward|forward_backward)",
    "no_negatives": r"no negative rows",
    "no_positives": r"no positive rows",
    "nobody": r"act on nobody",
    "not_separable": r"variance and data mismatch, not separable",
    "omitted": r"(without the .* at probability 0 or 1)",
    "optimistic": r"optimistic: (the spread is from these rows)",
    "prevalence_shift": r"(.* against .* positive)",
    "reference": r"(the labelers' mean error against .*)",
    "same_decisions": r"the same decision on every row",
    "stated": r"stated",
    "tie_split": r"a tie was split",
    "extremes": r"(highest in .*)",
}


def migrated(content: Content, catalogue: Catalogue) -> Content:
    while content["format"] in MIGRATIONS:
        MIGRATIONS[content["format"]](content, catalogue)
        content["format"] += 1
    return content


def _to_format_2(content: Content, catalogue: Catalogue) -> None:
    _add_facts(content, catalogue)
    _widen_verdict(content)
    for model in content["setting"]["models"]:
        acts_when = model["acts_when"]
        model["ranks_by_gain"] = acts_when.startswith("expected gain")
        model["acts_below"] = acts_when.endswith("≤")
    for scenario in content.get("scenarios", ()):
        scenario["is_open"] = scenario["outcome"] == "dev_and_test_disagree"


def _widen_verdict(content: Content) -> None:
    """Adds the verdict's thresholds from the metrics table. Format 1 stored no fact about the use of more data."""
    verdict = content["verdict"]
    setting = content["setting"]
    place = (setting["headline"], verdict["model"])
    values = {
        row["metric"]: row["value"]
        for row in content["metrics"]
        if (row["dataset"], row.get("model")) == place and not row.keys() & {"slice", "versus", "variant"}
    }
    verdict["threshold"] = values.get("threshold")
    verdict["cut"] = values.get("threshold_within_budget" if setting["budget"] else "threshold")
    verdict["more_data"] = "unknown"
    verdict["used_dev"] = verdict["picked_on"] != setting["headline"]


def _add_facts(content: Content, catalogue: Catalogue) -> None:
    """Adds each row's `facts`, which were in its note, and its `basis`, which was in its variant."""
    moved = [row for move in content.get("moves", ()) for row in (move["before"], move["change"])]
    for row in content["metrics"] + moved:
        if facts := _facts_in(row.get("note", "")):
            row["facts"] = dict(facts)
        definition = catalogue.metrics.get(row["metric"])
        if row.get("variant") and not (definition and definition.variant):
            row["basis"] = "estimate" if row["variant"] == "estimate" else "scenario"


# A table has thousands of rows and a handful of distinct notes.
@lru_cache(maxsize=1024)
def _facts_in(note: str) -> tuple[tuple[str, str], ...]:
    found = []
    for part in note.split("; "):
        for fact, pattern in FORMAT_1_FACTS.items():
            if match := re.fullmatch(pattern, part):
                found.append((fact, "".join(match.groups())))
    return tuple(found)


def _to_format_3(content: Content, _: Catalogue) -> None:
    _add_action(content["verdict"], content["setting"])
    _add_status(content)


def _add_action(verdict: Content, setting: Content) -> None:
    """Format 2 never adjusted the champion, so each option was a model."""
    model = verdict["model"]
    champion = setting["champion"]
    verdict["option"] = verdict["picked"] if model is None else model
    if model is None or verdict["outcome"] == "awaiting_labels":
        verdict["action"] = None
    elif model == champion:
        verdict["action"] = "keep"
    elif not any(each["ranks"] for each in setting["models"] if each["name"] == model):
        verdict["action"] = "use_none"
    else:
        verdict["action"] = "switch" if champion else "adopt"


def _add_status(content: Content) -> None:
    """Takes it from that night's gates alone, since format 2 did not check the data."""
    outcomes = {gate["outcome"] for gate in content.get("gates", ())}
    has_labels = content["verdict"]["outcome"] != "awaiting_labels"
    applies = {
        "failing": "failed" in outcomes,
        "pending": "pending" in outcomes or not has_labels,
        "watch": "warned" in outcomes,
        "unchecked": not outcomes,
    }
    content["status"] = next((status for status, does in applies.items() if does), "healthy")
    if incident := content.get("incident"):
        incident["rows_since"] = incident.get("began") or incident["since"]


# By the format that each starts from.
MIGRATIONS: dict[int, Callable[[Content, Catalogue], None]] = {1: _to_format_2, 2: _to_format_3}


def dump_results(results: Results) -> bytes:
    """Gives `results.json`, which begins with the keys that most readers want."""
    first = ("format", "name", "title", "date", "status", "verdict", "incident")
    content = results.model_dump(mode="json", include=set(first), exclude_defaults=True, by_alias=True)
    head = json.dumps({key: content.get(key) for key in first}, ensure_ascii=False, allow_nan=False)
    # Pydantic writes the many rows several times as fast.
    rest = TypeAdapter(Results).dump_json(results, exclude=set(first), exclude_defaults=True, by_alias=True)
    # The two objects become one without the braces between them.
    return b"".join([head[:-1].encode(), b", ", memoryview(rest)[1:], b"\n"])


def results_of(content: Content, catalogue: Catalogue, trim: Callable[[Content], None] | None = None) -> Results:
    """Migrates, trims and validates the content of a `results.json`."""
    content = migrated(content, catalogue)
    content["setting"]["catalogue"] = catalogue
    if trim is not None:
        trim(content)
    return Results.model_validate(content)


def load_results(path: Path, catalogue: Catalogue, trim: Callable[[dict[str, Any]], None] | None = None) -> Results:
    """Reads and migrates a `results.json`, or refuses it.

    `trim` may drop parts of the content before it is validated, which takes most of the time and memory.
    """

    def refusal(place: str, cause: str, fix: str = "give a results.json written by `reportgen run`") -> Refused:
        return Refused(Problem(str(path), None, place, cause, fix))

    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise refusal("", str(error.strerror)) from None
    except ValueError as error:
        raise refusal("", f"not JSON: {error}") from None
    stored = content.get("format") if isinstance(content, dict) else None
    if isinstance(stored, int) and stored > FORMAT:
        raise refusal("format", f"format {stored} is newer than this release reads ({FORMAT})", "upgrade reportgen")
    try:
        return results_of(content, catalogue, trim) if isinstance(stored, int) else Results.model_validate(content)
    except (KeyError, TypeError, AttributeError):
        raise refusal("", "not a stored report: a part of it is missing or of the wrong kind") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        raise refusal(".".join(map(str, first["loc"])), f"not a stored report: {first['msg']}") from None
