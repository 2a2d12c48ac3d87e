"""A YAML file as plain dicts, lists and text, with the line of every key; and such content as YAML again.

Scalars stay text, so that the field's type decides the reading: `no`, `010` and `1.10` arrive as typed.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from reportgen.errors import Problem, Refused
from reportgen.spec.values import as_number

KeyPath = tuple[str | int, ...]

MAX_VALUES = 100_000
MAX_DEPTH = 40
MAX_BYTES = 250_000
MAX_MODELS = 100
MAX_DATASETS = 50
# Encodings that are never guessed: nobody saves files in them, and they would garble plain text such as TV+Internet.
LOOK_LIKE_ASCII = ("utf-7", "hz")
PLAIN_ASCII = re.compile(rb"[\t\n\r -~]*")


class Fault(NamedTuple):
    """What is wrong with a key. `Origin.problem` adds the file and the line."""

    path: KeyPath
    cause: str
    fix: str


Faults = Iterator[Fault]


@dataclass(frozen=True)
class Origin:
    """Where a spec came from, for resolving its paths and placing its problems."""

    file: str = "spec"
    folder: Path = Path()
    lines: Mapping[KeyPath, int] = field(default_factory=dict)
    modules: str = "."

    @property
    def modules_folder(self) -> Path:
        return self.beside(self.modules)

    def beside(self, path: str) -> Path:
        # `Path.expanduser` fails on a name such as ~old.csv.
        return self.folder / os.path.expanduser(path)  # noqa: PTH111

    def location(self, path: str) -> str:
        """Resolves a path as `beside` does, but leaves an address as it is."""
        return path if "://" in path else self.beside(path).as_posix()

    def problem(self, path: KeyPath, cause: str, fix: str) -> Problem:
        return Problem(self.file, self._line_of(path), _dotted(path), cause, fix)

    def _line_of(self, path: KeyPath) -> int | None:
        """Gives the line of a key or, if it was not written, of the nearest key above it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path)


@dataclass
class Document:
    text: str
    content: Any
    origin: Origin
    problems: list[Problem]

    def __post_init__(self) -> None:
        if isinstance(self.content, dict):
            self._refuse_over("models", MAX_MODELS)
            self._refuse_over("datasets", MAX_DATASETS)

    def _refuse_over(self, key: str, most: int) -> None:
        entries = self.content.get(key)
        if isinstance(entries, dict) and len(entries) > most:
            cause = f"a spec may have {most} {key}, and this one has {len(entries):,}"
            raise Refused(self.origin.problem((key,), cause, "divide them among several specs"))


def from_mapping(content: Mapping[str, Any]) -> Document:
    text = json.dumps(dict(content), indent=2, default=str, ensure_ascii=False)
    return Document(text, dict(content), Origin(), problems=[])


def read_document(path: Path) -> Document:
    try:
        text = _read_text(path)
        yaml, root = _composed(text)
        reader = _NodeReader(str(path), yaml)
        content = None if root is None else reader.value(root, ())
    except OSError as error:
        raise Refused(Problem(str(path), None, "", f"{error.strerror}", "give the path of a spec")) from None
    except MarkedYAMLError as error:
        raise Refused(_syntax_problem(path, error)) from None
    except (YAMLError, ValueError, LookupError, RecursionError) as error:
        cause = f"not readable as YAML: {str(error).splitlines()[0]}"
        raise Refused(Problem(str(path), None, "", cause, "save the spec as UTF-8 text")) from None
    return Document(text, content, Origin(str(path), path.parent, reader.lines), reader.problems)


# A range of dates reads the same spec for every night.
@lru_cache(maxsize=32)
def _composed(text: str) -> tuple[YAML, Any]:
    yaml = YAML(typ="safe", pure=True)
    return yaml, yaml.compose(text)


def _read_text(path: Path) -> str:
    size = path.stat().st_size
    if size > MAX_BYTES:
        cause = f"a spec may have {MAX_BYTES:,} bytes, and this file has {size:,}"
        raise Refused(Problem(str(path), None, "", cause, "give the path of a spec, not of the data"))
    content = path.read_bytes()
    # chardet also guesses the language, which takes as long as the measuring of a small table.
    if PLAIN_ASCII.fullmatch(content):
        return path.read_text(encoding="ascii")
    import chardet

    encoding = chardet.detect(content, prefer_superset=True, exclude_encodings=LOOK_LIKE_ASCII)["encoding"]
    return path.read_text(encoding=encoding)


def _syntax_problem(path: Path, error: MarkedYAMLError) -> Problem:
    mark = error.problem_mark or error.context_mark
    cause = f"not YAML: {error.problem}"
    if error.context_mark:
        cause += f" ({error.context}, line {error.context_mark.line + 1})"
    fix = "indent with spaces, close every bracket, and quote text that holds : # { or ["
    return Problem(str(path), mark.line + 1, "", cause, fix)


class _Entry(NamedTuple):
    line: int
    value: Node


@dataclass
class _NodeReader:
    """Turns YAML's nodes into plain values, noting each key's line and each faulty key."""

    file: str
    yaml: YAML
    lines: dict[KeyPath, int] = field(default_factory=lambda: {(): 1})
    problems: list[Problem] = field(default_factory=list)
    visited: int = 0

    def value(self, node: Node, path: KeyPath) -> Any:
        self._count(node, len(path))
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return self._list(node, path)
        # An estimator's parameters have no field types of ours, so YAML's own apply.
        if _in_params(path) or str(node.tag).endswith(":null"):
            return self.yaml.constructor.construct_object(node)
        return node.value

    def _mapping(self, node: MappingNode, path: KeyPath) -> dict[Any, Any]:
        content = {}
        for key, entry in self._entries(node, path, len(path)).items():
            self.lines[*path, key] = entry.line
            content[key] = self.value(entry.value, (*path, key))
        if _in_params(path[:-1]):
            return self._with_typed_keys(content, node)
        return content

    def _list(self, node: SequenceNode, path: KeyPath) -> list[Any]:
        items = []
        for index, child in enumerate(node.value):
            self.lines[*path, index] = _line(child)
            items.append(self.value(child, (*path, index)))
        return items

    def _entries(self, node: MappingNode, path: KeyPath, depth: int) -> dict[str, _Entry]:
        """Gives a mapping's own entries, over those that `<<` merges in."""
        self._count(node, depth)
        merged: dict[str, _Entry] = {}
        own: dict[str, _Entry] = {}
        for key_node, child in node.value:
            key = key_node.value
            line = _line(key_node)
            sources = child.value if isinstance(child, SequenceNode) else [child]
            if not isinstance(key, str):
                fix = 'put quotes around text that begins with a brace, such as "{date}.csv"'
                self.problems.append(Problem(self.file, line, "", "a key must be plain text", fix))
            elif key == "<<" and all(isinstance(source, MappingNode) for source in sources):
                for source in reversed(sources):
                    merged |= self._entries(source, path, depth + 1)
            elif key in own:
                cause = f'key "{key}" repeats line {own[key].line}'
                self.problems.append(Problem(self.file, line, _dotted((*path, key)), cause, "keep one of the two"))
            else:
                own[key] = _Entry(line, child)
        return merged | own

    def _with_typed_keys(self, content: dict[str, Any], node: MappingNode) -> dict[Any, Any]:
        """Turns whole-number keys into ints, so that `class_weight: {0: 1, 1: 5}` has numbers for keys."""
        numbers = {key.value for key, _ in node.value if str(key.tag).endswith(":int")}
        return {self.yaml.load(key) if key in numbers else key: value for key, value in content.items()}

    def _count(self, node: Node, depth: int) -> None:
        self.visited += 1
        if self.visited > MAX_VALUES or depth > MAX_DEPTH:
            cause = f"with its aliases expanded, the spec passes {MAX_VALUES:,} values or {MAX_DEPTH} levels"
            fix = "remove aliases that hold themselves or each other"
            raise Refused(Problem(self.file, _line(node), "", cause, fix))


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _dotted(path: KeyPath) -> str:
    return ".".join(str(step) for step in path)


def _in_params(path: KeyPath) -> bool:
    return len(path) >= 3 and path[0] == "models" and path[2] == "params"


# Writing a spec.


def as_plain(value: Any, convert: Callable[[Any], Any] = lambda each: each, *, is_typed: bool = False) -> Any:
    """Turns a spec's content into the types that YAML writes, after `convert` has seen each value.

    An estimator's `params` keep their types. Any other text that is a number is written without quotes.
    """
    value = convert(value)
    if isinstance(value, Mapping):
        return {key: as_plain(each, convert, is_typed=is_typed or key == "params") for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(each, convert, is_typed=is_typed) for each in value]
    if value is None or type(value) in (bool, int, float):
        return value
    return str(value) if is_typed and isinstance(value, str) else _unquoted(str(value))


def _unquoted(text: str) -> Any:
    """Gives the value that YAML writes as this very text."""
    number = as_number(text)
    values = [True, False] if number is None or not abs(number) < 1e15 else [int(number), number]
    return next((each for each in values if str(each).lower() == text), text)


def as_yaml(content: Any, *, in_one_line: bool = False) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = in_one_line or None
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = MAX_BYTES if in_one_line else 120
    text = StringIO()
    yaml.dump(content, text)
    return text.getvalue()


def as_flow(value: Any) -> str:
    """Writes a value so that it can stand after any key.

    >>> as_flow({"column": "a, b"}), as_flow(None)
    ("{column: 'a, b'}", 'null')
    """
    return as_yaml({"key": value}, in_one_line=True).removeprefix("{key: ").removesuffix("}\n")
