"""The spec's JSON Schema. Pydantic derives the long form of every key, and the shorthands are added here."""

from collections.abc import Callable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from reportgen.spec.datasets import MOST_FOLDS
from reportgen.spec.schema import Spec

Schema = dict[str, Any]


def any_of(*forms: Schema) -> Schema:
    return {"anyOf": list(forms)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def mapping_of(value: Schema, **required: Schema) -> Schema:
    keys = {"properties": required, "required": list(required)} if required else {"minProperties": 1}
    return {"type": "object", "additionalProperties": value} | keys


# To an editor, `positive: 1` is a number, where we read text; and `"0.3"` is text, where we read a number.
TEXT: Schema = {"type": ["string", "number", "boolean"], "minLength": 1}
TEXTS = any_of(TEXT, list_of(TEXT))
DIGITS = r"^\s*[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?\s*"
NUMBER_AS_TEXT: Schema = {"type": "string", "pattern": DIGITS + "$"}
PERCENT: Schema = {"type": "string", "pattern": DIGITS + "%$"}
NUMBER = any_of({"type": "number"}, NUMBER_AS_TEXT)
SPLIT = any_of(
    mapping_of({"not": {}}, folds=any_of({"type": "integer", "minimum": 2, "maximum": MOST_FOLDS}, NUMBER_AS_TEXT)),
    mapping_of(TEXTS, column=TEXT),
    mapping_of(any_of({"type": "number", "exclusiveMinimum": 0, "maximum": 1}, NUMBER_AS_TEXT, PERCENT)),
)
LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}

# By the name of each validator that runs before a field's type, or in its place: all that it accepts,
# given the schema of the long form, which comes first.
SHORTHANDS: dict[str, Callable[[Schema], Schema]] = {
    "_as_text": lambda long: long | TEXT,
    "_as_whole": lambda long: long,
    "_as_fraction": lambda long: any_of(long, PERCENT),
    "as_list": lambda long: any_of(long, long["items"]),
    "_as_threshold": lambda _: any_of({"enum": ["auto", "bayes", "tuned"]}, NUMBER, PERCENT),
    "_as_predictions": lambda _: any_of(TEXT, mapping_of(TEXT)),
    "_as_paths": lambda _: any_of(TEXT, mapping_of(TEXT)),
    "_as_amount": lambda long: any_of(long, TEXT),
    "Amounts._from_list": lambda long: any_of(long, long["properties"]["matrix"]),
    "Features._from_list": lambda long: any_of(long, TEXTS),
    "Sections._from_list": lambda long: any_of(long, long["properties"]["exclude"]),
    "Selection._from_method": lambda long: any_of(long, long["properties"]["method"]),
    "_as_days": lambda long: any_of(long, {"type": "string", "pattern": r"^\s*\d+ ?(d|days?|w|weeks?)\s*$"}),
    "Slicing._from_column": lambda long: any_of(long, TEXT),
    "OwnMetric._from_function": lambda long: any_of(long, TEXT),
    "Dataset._from_path": lambda long: any_of(long, TEXT),
    "Dataset._kind_of_split": lambda _: SPLIT,
}


class _WithShorthands(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> Schema:
        # Pydantic leaves its own names on the limits of a type that has a validator.
        found = super().generate_inner(schema)
        if "anyOf" in found:
            # That of a list, which here would be taken for the length of a text.
            found.pop("maxLength", None)
        return {LIMITS.get(key, key): value for key, value in found.items()}

    def model_schema(self, schema: Any) -> Schema:
        found = super().model_schema(schema)
        if "anyOf" in found and "additionalProperties" in found:
            # Beside `anyOf`, it would refuse every key of the long form.
            found["anyOf"][0]["additionalProperties"] = found.pop("additionalProperties")
        return found

    def function_before_schema(self, schema: Any) -> Schema:
        return _shorthand(schema)(self.generate_inner(schema["schema"]))

    def function_plain_schema(self, schema: Any) -> Schema:
        return _shorthand(schema)({})

    def float_schema(self, schema: Any) -> Schema:
        return any_of(super().float_schema(schema), NUMBER_AS_TEXT)

    def int_schema(self, schema: Any) -> Schema:
        return any_of(super().int_schema(schema), NUMBER_AS_TEXT)

    def bool_schema(self, schema: Any) -> Schema:
        return any_of(super().bool_schema(schema), {"enum": ["true", "false", "yes", "no", "on", "off", 0, 1]})

    def default_schema(self, schema: Any) -> Schema:
        # A default in its long form may hold keys that the task refuses.
        plain = isinstance(schema.get("default"), str | int | float)
        return super().default_schema(schema) if plain else self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _shorthand(schema: Any) -> Callable[[Schema], Schema]:
    name = schema["function"]["function"].__qualname__
    if name not in SHORTHANDS:
        raise LookupError(f"add what {name} accepts to SHORTHANDS in {__name__}")
    return SHORTHANDS[name]


def json_schema() -> Schema:
    schema = Spec.model_json_schema(schema_generator=_WithShorthands)
    return {"$schema": _WithShorthands.schema_dialect} | schema | {"title": "reportgen spec"}
