"""The spec's JSON Schema. Each type declares its own shorthands; what holds for every key is added here."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from reportgen.spec.schema import Spec
from reportgen.spec.values import (
    BOOLEAN_AS_TEXT,
    DEFAULT_IN_WORDS,
    NAMES_FROM,
    NUMBER_AS_TEXT,
    Schema,
    Vocabulary,
    any_of,
)

# Pydantic leaves its own names on the limits of a type that has a validator.
LIMIT_KEYWORDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def json_schema(vocabulary: Vocabulary) -> Schema:
    schema: Schema = _finished(Spec.model_json_schema(schema_generator=_Generator), vocabulary)
    keys = schema["properties"]
    keys["task"]["default"] = vocabulary.default_task
    keys["threshold"]["default"] = vocabulary.default_threshold_rule
    return {"$schema": _Generator.schema_dialect} | schema | {"title": "reportgen spec"}


def _finished(part: Any, vocabulary: Vocabulary) -> Any:
    """Copies part of a schema, with limits under their standard keywords and the vocabulary's names filled in."""
    if isinstance(part, list):
        return [_finished(item, vocabulary) for item in part]
    if not isinstance(part, dict):
        return part
    schema = {LIMIT_KEYWORDS.get(keyword, keyword): _finished(value, vocabulary) for keyword, value in part.items()}
    may_be_list = "anyOf" in schema or schema.get("type") == "array"
    if may_be_list and "maxLength" in schema:
        # The limit of a list with a shorthand, which would be taken for the length of a text.
        schema["maxItems"] = schema.pop("maxLength")
    if DEFAULT_IN_WORDS in schema:
        schema.pop("default", None)
    if NAMES_FROM in schema:
        attribute = schema.pop(NAMES_FROM)
        schema["enum"] = list(getattr(vocabulary, attribute))
    return schema


class _Generator(GenerateJsonSchema):
    def float_schema(self, schema: Any) -> Schema:
        return any_of(super().float_schema(schema), NUMBER_AS_TEXT)

    def int_schema(self, schema: Any) -> Schema:
        return any_of(super().int_schema(schema), NUMBER_AS_TEXT)

    def bool_schema(self, schema: Any) -> Schema:
        return any_of(super().bool_schema(schema), BOOLEAN_AS_TEXT)

    def default_schema(self, schema: Any) -> Schema:
        if isinstance(schema.get("default"), str | int | float):
            return super().default_schema(schema)
        # Any other default is left out: in its long form it may hold keys that the task refuses.
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
