"""Which spec an audit on the site belongs to."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from reportgen.results.record import Record

FILE = ".spec"


class Holder(Record):
    """Where the spec was. The names are hashed, so that the site shows nothing of the machine."""

    file: str
    folder: str
    # Its whole path and its text, which earlier releases did not keep.
    path: str = ""
    text: str = ""
    # The spec's `notify`, for a night on which the spec cannot be read.
    notify: dict[str, str | None] | None = None

    @classmethod
    def of(cls, spec: Path, text: str = "", notify: dict[str, str | None] | None = None) -> "Holder":
        path = spec.resolve()
        parts = {"file": path.name, "folder": path.parent.name, "path": str(path), "text": text}
        return cls(**{key: _hashed(part) for key, part in parts.items()}, notify=notify)


class Subject(NamedTuple):
    """What a spec audits, as it is written there. `data` are its datasets' paths and queries."""

    file: str = ""
    target: str = ""
    data: tuple[str, ...] = ()


@lru_cache(maxsize=64)
def subject_of(file: str, spec: str) -> Subject:
    """From the spec's text, which every stored run holds."""
    try:
        keys = YAML(typ="base", pure=True).load(spec) or {}
    except (YAMLError, TypeError, RecursionError):
        # Such a spec is refused for its own faults.
        return Subject(file)
    target = keys.get("target")
    datasets = keys.get("datasets")
    written = datasets.values() if isinstance(datasets, dict) else ()
    data = (each.get("path") or each.get("sql") if isinstance(each, dict) else each for each in written)
    paths = tuple(each for each in data if isinstance(each, str))
    return Subject(file, target.casefold() if isinstance(target, str) else "", paths)


def differences(spec: Path, now: Subject, holder: Holder | None, before: Subject) -> list[str]:
    """Of the three things that tell one audit from another, those that differ from the last run's."""
    own = Holder.of(spec)
    has_other_target = bool(now.target and before.target) and now.target != before.target
    is_renamed = now.file != before.file or (holder is not None and holder.folder != own.folder)
    # Every checkout has a new path, so that says something only together with a new target.
    is_elsewhere = holder is not None and holder.path not in ("", own.path)
    differs = {
        "file or folder": is_renamed or (is_elsewhere and has_other_target),
        "target": has_other_target,
        "data": not (_are_among(now.data, before.data) or _are_among(before.data, now.data)),
    }
    return [what for what, does in differs.items() if does]


def _are_among(paths: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return all(any(_may_be_the_same(path, other) for other in others) for path in paths)


def _may_be_the_same(first: str, second: str) -> bool:
    """A spec that moves reaches the same files by other relative paths.

    >>> _may_be_the_same("{date}.csv", "../scores/{date}.csv"), _may_be_the_same("a/{date}.csv", "b/{date}.csv")
    (True, False)
    """
    backwards = (reversed(PurePosixPath(path).parts) for path in (first, second))
    return all(one == other or ".." in (one, other) for one, other in zip(*backwards, strict=False))


def holder_of(audit: Path) -> Holder | None:
    """None where an earlier release, or nothing, left the mark."""
    with suppress(OSError, ValueError):
        return Holder.model_validate_json((audit / FILE).read_bytes())
    return None


def audit_of(spec: Path, root: Path) -> str | None:
    """The audit that a spec of this file name last ran as, by preference from the same path or folder name."""
    own = Holder.of(spec)
    found = []
    for mark in root.glob(f"*/{FILE}"):
        holder = holder_of(mark.parent)
        if holder is not None and holder.file == own.file:
            likeness = (holder.folder == own.folder) + (holder.path == own.path)
            found.append((likeness, mark.stat().st_mtime_ns, mark.parent.name))
    if not found:
        return None
    likeness, _, name = max(found)
    return name if likeness or len(found) == 1 else None


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()
