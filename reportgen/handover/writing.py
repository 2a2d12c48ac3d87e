"""A handed-over spec as YAML, with its paths made to work from where it lies."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from reportgen.render.notices import printable
from reportgen.spec.values import as_number

FOLDER = "handoff"
SPEC = "audit.yaml"


@dataclass(frozen=True)
class Beside:
    """A path as the audited spec wrote it, relative to that spec."""

    path: str


@dataclass(frozen=True)
class Handoff:
    """`home` is the audited spec's folder, and `files` are those that go beside the new one."""

    comments: list[str]
    keys: dict[str, Any]
    gates: list[dict[str, Any]]
    suggested_gates: list[dict[str, Any]]
    home: Path
    files: dict[str, bytes]

    def files_for(self, report_folder: Path) -> dict[str, bytes]:
        """By their names in that folder. The spec comes last, so that it never names a file that is not there."""
        files = self.files | {SPEC: self._text((report_folder / FOLDER).resolve()).encode()}
        return {f"{FOLDER}/{name}": content for name, content in files.items()}

    def _text(self, folder: Path) -> str:
        lines = [f"# {' '.join(printable(comment).split())}\n" for comment in self.comments]
        lines += ["\n", _yaml(self._plain(self.keys, folder))]
        if self.gates or self.suggested_gates:
            lines.append("\ngates:\n")
        if self.gates:
            lines.append(_yaml(self.gates))
        if self.suggested_gates:
            lines += [
                "# Starting points: a min or max lies well beyond today's noise. `max_drop` needs --site.\n",
                _yaml(self.suggested_gates),
            ]
        return "".join(lines)

    def _plain(self, value: Any, folder: Path, *, is_typed: bool = False) -> Any:
        """An estimator's `params` keep their types. Any other text that is a number is written without quotes."""
        if isinstance(value, Beside):
            return self._moved(value.path, folder)
        if isinstance(value, Mapping):
            return {key: self._plain(each, folder, is_typed=is_typed or key == "params") for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(each, folder, is_typed=is_typed) for each in value]
        if value is None or type(value) in (bool, int, float):
            return value
        return str(value) if is_typed and isinstance(value, str) else _unquoted(str(value))

    def _moved(self, path: str, folder: Path) -> str:
        is_address = "://" in path or path.startswith(("models:/", "runs:/"))
        if is_address or path.startswith("~/") or Path(path).is_absolute():
            return path
        return os.path.normpath(Path(os.path.relpath(self.home, folder), path)).replace(os.sep, "/")


def _unquoted(text: str) -> Any:
    """The value that YAML writes as this very text."""
    number = as_number(text)
    values = [True, False] if number is None or not abs(number) < 1e15 else [int(number), number]
    return next((each for each in values if str(each).lower() == text), text)


def _yaml(content: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 120
    text = StringIO()
    yaml.dump(content, text)
    return text.getvalue()
