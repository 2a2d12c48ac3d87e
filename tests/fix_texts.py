"""Finding the texts in the source that tell a user to mend something with a key of the spec."""

import ast
import re
from collections import Counter
from functools import cache

from helpers import ROOT

from reportgen.spec.json_schema import json_schema
from reportgen.vocabulary import VOCABULARY

# These calls describe keys, metrics and options. They give no advice.
DESCRIPTIONS = {"optional", "required", "Field", "Definition", "_as_for_a_dataset"}
# These write comments into new specs, and help for the command line.
NO_MESSAGES = ("starter/", "handover/handoff.py", "cli/__init__.py")
VERBS = "add|check|correct|confirm|give|go from|list|map|move|name|pin|put|remove|rename|set|shorten|swap|use|write"


def spec_keys():
    schema = json_schema(VOCABULARY)
    return {key for each in (schema, *schema["$defs"].values()) for key in each.get("properties", ())}


def _fix_pattern():
    """A clause that starts with an instruction, and then a key that is written as one."""
    keys = spec_keys()
    key = f"(?:{'|'.join(keys)})"
    long_key = f"(?:{'|'.join(each for each in keys if '_' in each)})"
    as_a_key = [rf"`{{?{key}\b", rf'"{key}[":]', rf"\b{key}\.(?:{key}\b|…)", rf"\b{long_key}\b", rf"[{{(]{key}: "]
    as_a_key.append(rf" in {key}[.,]")
    instruction = rf"(?:^|[.,;:] |\bor |\band |`path` )(?i:{VERBS})\b"
    plainly = rf"(?:^|[.,;:] )(?i:set|pin|name) (?:its )?{key}\b(?: to| in|\.)"
    return re.compile(rf"{instruction}.*(?:{'|'.join(as_a_key)})|{plainly}")


def _texts(node):
    """Every string under a node, with "…" for what is filled in."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or (isinstance(node, ast.Call) and getattr(node.func, "id", "") in DESCRIPTIONS):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)


@cache
def fix_texts():
    """Each such text, with the number of places in which it is written."""
    pattern = _fix_pattern()
    found = Counter()
    for path in sorted((ROOT / "reportgen").rglob("*.py")):
        if not path.relative_to(ROOT / "reportgen").as_posix().startswith(NO_MESSAGES):
            found.update(filter(pattern.search, _texts(ast.parse(path.read_text(encoding="utf-8")))))
    return Counter({text: places for text, places in found.items() if not text.startswith("#")})


def text_with(words):
    """The shortest that holds these words, or else the words themselves."""
    return min((text for text in fix_texts() if words in text), key=len, default=words)


def is_in(text, message):
    return bool(re.search(".*".join(map(re.escape, text.split("…"))), message, re.DOTALL))
