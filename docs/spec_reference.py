"""Writes spec-reference.md from the spec's JSON Schema: `python docs/spec_reference.py`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.json_schema import json_schema
from reportgen.spec.values import BOOLEAN_AS_TEXT, DEFAULT_IN_WORDS, NUMBER_AS_TEXT, Schema
from reportgen.vocabulary import VOCABULARY

PAGE = Path(__file__).with_name("spec-reference.md")
SCHEMA = json_schema(VOCABULARY)
RANGE = SCHEMA["$defs"]["Between"]

INTRODUCTION = """\
# Spec reference

<!-- Written by `python docs/spec_reference.py`. To change it, change the keys' descriptions in reportgen/spec/. -->

Every key of a spec, as `reportgen schema` describes it. [The spec](spec.md) says how values are read.
A key with no tasks listed applies wherever the key above it does.
"""
# The page with a group's examples, reasons and limits.
GUIDES = {
    "features": "[Features](saved-models.md#features)",
    "datasets.<name>": "[Datasets](data.md)",
    "models.<name>": "[Models](models.md) and [Saved models](saved-models.md)",
    "costs": "[Money](spec.md#money)",
    "budget": "[Budgets](methods.md#budgets)",
    "require": "[A requirement](deciding.md#a-requirement)",
    "tags": "[Ceilings](losses.md#ceilings)",
    "review": "[Review](deciding.md#review)",
    "models.<name>.price": "[A model's price](deciding.md#a-models-price)",
    "reference": "[Diagnosis](diagnosis.md#where-the-error-comes-from)",
    "metrics.<name>": "[Your own metrics](spec.md#your-own-metrics)",
    "slices": "[Slices](losses.md#slices)",
    "fairness": "[Fairness](fairness.md)",
    "gates": "[Gates](nightly.md#gates) and [the metrics table](outputs.md#metrics)",
    "accept": "[When a gate fails](nightly.md#when-a-gate-fails)",
    "notify": "[Messages](nightly.md#messages)",
    "scenarios.<name>": "[Scenarios](report.md#scenarios)",
    "report": "[The report](report.md#making-it-yours)",
}
TYPES = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "`true`, `false`"}
LIMITS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
    "maxItems": "entries: at most",
    "maxProperties": "entries: at most",
}


@dataclass
class Group:
    """Keys that are written side by side, and every place in a spec where they may stand."""

    keys: Schema
    required: Sequence[str]
    places: list[str]


def reference() -> str:
    tables = [describe_group(group) for group in key_groups()]
    return "\n".join([INTRODUCTION, *tables, describe_sections()])


def key_groups() -> list[Group]:
    groups: list[Group] = []

    def visit(schema: Schema, place: str) -> None:
        value_forms = list(alternatives(schema))
        # A list beside a mapping holds that mapping, or is short for one of its keys, so it adds no keys.
        has_keys = any("properties" in form for form in value_forms)
        for form in value_forms:
            if "properties" in form:
                add(form, place)
            elif "items" in form and not has_keys:
                visit(form["items"], place)
            elif isinstance(form.get("additionalProperties"), dict):
                visit(form["additionalProperties"], f"{place}.<name>")

    def add(mapping: Schema, place: str) -> None:
        for group in groups:
            if group.keys == mapping["properties"]:
                group.places.append(place)
                return
            if group.places == [place]:
                # The forms of one value, as of a split, share a table, and no key is required in them all.
                group.keys = group.keys | mapping["properties"]
                group.required = ()
                return
        groups.append(Group(mapping["properties"], mapping.get("required", ()), [place]))
        for key, schema in mapping["properties"].items():
            visit(schema, f"{place}.{key}" if place else key)

    visit(SCHEMA, "")
    return groups


def alternatives(schema: Schema) -> Iterator[Schema]:
    """Each form of a value, with references followed. The forms that only an editor needs are left out."""
    if "$ref" in schema:
        yield SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")]
    elif "anyOf" in schema:
        for form in schema["anyOf"]:
            yield from alternatives(form)
    elif schema not in (NUMBER_AS_TEXT, BOOLEAN_AS_TEXT, {"type": "null"}):
        yield schema


def describe_group(group: Group) -> str:
    place, *other_places = group.places
    lines = [f"## `{place}`" if place else "## The top level", ""]
    if group.keys == RANGE["properties"]:
        lines = [
            "## A range",
            "",
            "See [Amounts that nobody knows exactly](deciding.md#amounts-that-nobody-knows-exactly).",
            "",
        ]
        place = "between"
    elif other_places:
        lines += [f"The same keys go under {codes(other_places)}.", ""]
    if place in GUIDES:
        lines += [f"See {GUIDES[place]}.", ""]
    keys = group.keys
    if place == "labels":
        keys = {key: schema for key, schema in keys.items() if key not in DatasetSpec.model_fields}
        lines += ["It takes the keys of a dataset too, except `split`.", ""]
    rows = [
        [f"`{key}`", forms(schema), default(schema, key in group.required), tasks(place, key), schema["description"]]
        for key, schema in keys.items()
    ]
    return "\n".join([*lines, table(["Key", "Forms", "Default", "Tasks", "Meaning"], rows)])


def forms(schema: Schema) -> str:
    names = dict.fromkeys(form_name(form) for form in alternatives(schema))
    bounds = dict.fromkeys(limits(schema))
    if bounds:
        return f"{', '.join(names)} ({', '.join(bounds)})"
    return ", ".join(names)


def form_name(form: Schema) -> str:
    if form.get("enum") == VOCABULARY.section_keys:
        return "a [section](#sections)"
    if "enum" in form:
        return codes(form["enum"])
    if "const" in form:
        return codes([form["const"]])
    if form["type"] == "object":
        return "[a range](#a-range)" if form == RANGE else "a mapping"
    if form["type"] == "array":
        return "a list"
    if form.get("format") == "date":
        return "a date"
    if isinstance(form["type"], list):
        return "text"
    return form.get("title", TYPES[form["type"]])


def limits(schema: Schema) -> Iterator[str]:
    for keyword, words in LIMITS.items():
        # Where a value has both, the exclusive limit is the tighter.
        if keyword in schema and f"exclusive{keyword.title()}" not in schema:
            yield f"{words} {schema[keyword]:,.10g}"
    for form in schema.get("anyOf", ()):
        yield from limits(form)


def default(schema: Schema, is_required: bool) -> str:
    if is_required:
        return "Required"
    if DEFAULT_IN_WORDS in schema:
        return schema[DEFAULT_IN_WORDS]
    if "default" not in schema:
        return ""
    value = schema["default"]
    return codes([value if isinstance(value, str) else json.dumps(value)])


def tasks(place: str, key: str) -> str:
    if place == "costs":
        return task_names([name for name, task in VOCABULARY.tasks.items() if key in task.cost_keys])
    path = f"{place.removesuffix('.<name>')}.{key}" if place else key
    # A scenario's keys are the audit's own.
    return task_names(VOCABULARY.tasks_taking(path.removeprefix("scenarios.")))


def task_names(names: Sequence[str]) -> str:
    return "" if set(names) == set(VOCABULARY.tasks) else ", ".join(names)


def describe_sections() -> str:
    rows = []
    for key in VOCABULARY.section_keys:
        sections = [section for section in VOCABULARY.sections if section.key == key]
        questions = dict.fromkeys(section.question for section in sections)
        served = [task for section in sections for task in section.tasks]
        analysis = "Yes" if key in VOCABULARY.analyses else ""
        rows.append([f"`{key}`", " / ".join(questions), task_names(served), analysis])
    introduction = "The names for `report.sections`, in the report's order. An analysis runs if `analyses` lists it."
    return f"## Sections\n\n{introduction}\n\n" + table(["Section", "Question", "Tasks", "Analysis"], rows)


def codes(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [table_row(header), "|---" * len(header) + "|"]
    lines += [table_row(row) for row in rows]
    return "\n".join(lines) + "\n"


def table_row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
