"""Writes spec-reference.md from the spec's JSON Schema: `python docs/spec_reference.py`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.json_schema import json_schema
from reportgen.spec.values import BOOLEAN_AS_TEXT, DAYS, DEFAULT_IN_WORDS, NUMBER_AS_TEXT, Schema
from reportgen.vocabulary import VOCABULARY

PAGE = Path(__file__).with_name("spec-reference.md")
SCHEMA = json_schema(VOCABULARY)
RANGE = SCHEMA["$defs"]["Between"]

INTRODUCTION = """\
# Spec reference

<!-- Written by `python docs/spec_reference.py`. To change it, change the keys' descriptions in reportgen/spec/. -->

Each key is followed by the types that it takes. Tasks are named where it applies to only some of them.
[The spec](spec.md) says how values are read.
"""
SECTIONS_INTRODUCTION = (
    "These are the names for `report.sections`, in the report's order. An analysis runs only if `analyses` lists it."
)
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
TYPES = {"string": "text", "integer": "integer", "number": "number", "boolean": "boolean"}
LIMITS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}
LIMITS_ON_ENTRIES = ("maxItems", "maxProperties")


@dataclass
class Group:
    """Keys that are written side by side, and every place in a spec where they may stand."""

    keys: Schema
    required: Sequence[str]
    places: list[str]


def reference() -> str:
    groups = [describe_group(group) for group in key_groups()]
    return "\n".join([INTRODUCTION, *groups, describe_sections()])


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
                # The forms of one value, as of a split, share a list, and no key is required in them all.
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
    lines += [describe_key(place, key, schema, key in group.required) for key, schema in keys.items()]
    return "\n".join(lines) + "\n"


def describe_key(place: str, key: str, schema: Schema, is_required: bool) -> str:
    facts = ["required" if is_required else "", forms(schema), tasks(place, key)]
    line = f"- **`{key}`** ({'; '.join(filter(None, facts))}): {schema['description']}"
    if value := default(schema):
        return f"{line} Default: {value}."
    return line


def forms(schema: Schema) -> str:
    names = dict.fromkeys(name for form in alternatives(schema) for name in form_names(form))
    bounds = dict.fromkeys(limits(schema))
    return ", ".join([joined(list(names), "or"), *bounds])


def form_names(form: Schema) -> list[str]:
    if form.get("enum") == VOCABULARY.section_keys:
        return ["[section](#sections)"]
    if "enum" in form:
        return [f"`{name}`" for name in form["enum"]]
    if "const" in form:
        return [f"`{form['const']}`"]
    return [type_name(form)]


def type_name(form: Schema) -> str:
    if form["type"] == "object":
        return "[range](#a-range)" if form == RANGE else "mapping"
    if form["type"] == "array":
        return "list"
    if form.get("format") == "date":
        return "date"
    if isinstance(form["type"], list):
        return "text"
    if form == DAYS:
        return "duration"
    return form.get("title", TYPES[form["type"]]).removeprefix("a ")


def limits(schema: Schema) -> Iterator[str]:
    for keyword, words in LIMITS.items():
        # Where a value has both, the exclusive limit is the tighter.
        if keyword in schema and f"exclusive{keyword.title()}" not in schema:
            yield f"{words} {schema[keyword]:,.10g}"
    for keyword in LIMITS_ON_ENTRIES:
        if keyword in schema:
            yield f"up to {schema[keyword]:,} entries"
    for form in schema.get("anyOf", ()):
        yield from limits(form)


def default(schema: Schema) -> str:
    if words := schema.get(DEFAULT_IN_WORDS):
        return words[0].lower() + words[1:]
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
    return "" if set(names) == set(VOCABULARY.tasks) else joined(names, "and")


def describe_sections() -> str:
    lines = ["## Sections", "", SECTIONS_INTRODUCTION, ""]
    for key in VOCABULARY.section_keys:
        sections = [section for section in VOCABULARY.sections if section.key == key]
        questions = dict.fromkeys(section.question for section in sections)
        served = [task for section in sections for task in section.tasks]
        facts = "; ".join(filter(None, ["analysis" if key in VOCABULARY.analyses else "", task_names(served)]))
        name = f"**`{key}`** ({facts})" if facts else f"**`{key}`**"
        lines.append(f"- {name}: {' / '.join(questions)}")
    return "\n".join(lines) + "\n"


def codes(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def joined(names: Sequence[str], conjunction: str) -> str:
    *others, last = names
    return f"{', '.join(others)} {conjunction} {last}" if others else last


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
