"""Reading a spec, filling in its dates, and finding all that is wrong with it at once."""

import datetime
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reportgen.errors import Problem, Refused, suggest
from reportgen.spec.document import KeyPath, Origin, from_mapping, read_document
from reportgen.spec.rules import Supplied, rules
from reportgen.spec.schema import Spec
from reportgen.spec.values import Keys, Vocabulary

# Filling `{date}` and `{date-30d}` into a spec's paths and queries.


PLACEHOLDER = re.compile(r"\{date(?:(?P<days>[+-]\d{1,5})d)?(?::(?P<format>[^{}]+))?\}")


def fill_dates(content: dict[str, Any], date: datetime.date) -> dict[KeyPath, str]:
    """Fills the date into `content` in place. Returns each text that held one as it was written, by its key.

    >>> content = {"datasets": {"test": "{date}/{date-30d:%Y%m%d}.csv"}}
    >>> list(fill_dates(content, datetime.date(2026, 3, 31)))
    [('datasets', 'test')]
    >>> content["datasets"]["test"]
    '2026-03-31/20260301.csv'
    """
    written: dict[KeyPath, str] = {}

    def filled(value: Any, *path: str) -> Any:
        if isinstance(value, dict):
            return {key: filled(each, *path, key) for key, each in value.items()}
        if not isinstance(value, str | os.PathLike):
            return value
        if PLACEHOLDER.search(str(value)):
            written[path] = str(value)
        return with_date(str(value), date)

    def with_sources_filled(entry: Any, *path: str) -> Any:
        if not isinstance(entry, dict):
            return filled(entry, *path)
        return entry | {key: filled(entry[key], *path, key) for key in ("path", "sql", "file") if key in entry}

    for section in ("datasets", "models"):
        entries = content.get(section)
        if isinstance(entries, dict):
            content[section] = {name: with_sources_filled(entry, section, name) for name, entry in entries.items()}
    if "labels" in content:
        content["labels"] = with_sources_filled(content["labels"], "labels")
    return written


def with_date(text: str, date: datetime.date) -> str:
    return PLACEHOLDER.sub(lambda placeholder: _written_date(placeholder, date), text)


def differs_each_day(text: str, date: datetime.date) -> bool:
    """Says whether a dated text is new each day. Three days tell, since two of them share a week or a month."""
    return len({with_date(text, date - datetime.timedelta(ago)) for ago in range(3)}) == 3


def offset_of(text: str) -> datetime.timedelta | None:
    """Gives the offset of the first placeholder that has one, as {date-7d} does, or None."""
    days = (int(placeholder["days"]) for placeholder in PLACEHOLDER.finditer(text) if placeholder["days"])
    return next(map(datetime.timedelta, days), None)


def _written_date(placeholder: re.Match[str], date: datetime.date) -> str:
    if placeholder["days"]:
        date += datetime.timedelta(days=int(placeholder["days"]))
    return date.strftime(placeholder["format"] or "%Y-%m-%d")


# Pydantic's errors, in the words of a spec.


def explain(error: ErrorDetails) -> tuple[str, str]:
    """Gives the cause and the fix for one of pydantic's errors."""
    match error["type"]:
        case "spec":
            return error["ctx"]["cause"], error["ctx"]["fix"]
        case "extra_forbidden":
            return f'unknown key "{error["loc"][-1]}"', _fix_for_unknown_key(error)
        case "missing":
            return f'the key "{error["loc"][-1]}" is missing', "add it"
        case "too_long":
            most = error["ctx"]["max_length"]
            return f"at most {most:,} are allowed, and there are {len(error['input']):,}", f"keep {most:,} or fewer"
        case _ if isinstance(error["input"], dict) and "between" in error["input"]:
            return "a range is not allowed here", "write one number: only costs, benefits and prices may be ranges"
        case _:
            return _wrong_value(error["input"]), _fix_for_wrong_value(error)


def keys_meant(error: ErrorDetails) -> list[str]:
    """Gives the key, if there is one, that an unknown key is a misspelling of."""
    *parent, key = error["loc"]
    return get_close_matches(str(key).lower(), _keys_at(tuple(parent)), n=1)


def _fix_for_unknown_key(error: ErrorDetails) -> str:
    *parent, key = error["loc"]
    if error["input"] is None and str(key).isdigit():
        return "write numbers without thousands separators or decimal commas: a comma starts a new key"
    return suggest(str(key).lower(), _keys_at(tuple(parent)))


def _wrong_value(value: Any) -> str:
    if value in (None, ""):
        return "the value is empty"
    if isinstance(value, dict):
        return "a mapping is not allowed here"
    if isinstance(value, list):
        return "a list is not allowed here"
    return f'"{value}" is not allowed here'


def _fix_for_wrong_value(error: ErrorDetails) -> str:
    match error["type"]:
        case "model_type":
            return f"write a mapping, with keys from: {', '.join(_keys_at(error['loc']))}"
        case "int_parsing":
            return "write a plain whole number, without a currency sign or thousands separators"
        case "float_parsing" | "float_type" | "decimal_parsing" | "decimal_type":
            return "write a plain number, without a currency sign or thousands separators"
        case _:
            return error["msg"].replace("Input should", "it should").replace("a valid string", "text")


def _keys_at(location: KeyPath) -> list[str]:
    """Lists the keys that are allowed in the mapping at this location."""
    keys: type[Keys] = Spec
    steps = (step for step in location if isinstance(step, str))
    for step in steps:
        annotation = keys.model_fields[step].annotation
        keys = next(_key_classes_in(annotation))
        if get_origin(annotation) is dict:
            # The next step is a name of the user's, such as a model's.
            next(steps)
    return [field.alias or name for name, field in keys.model_fields.items()]


def _key_classes_in(annotation: Any) -> Iterator[type[Keys]]:
    if isinstance(annotation, type) and issubclass(annotation, Keys):
        yield annotation
    for argument in get_args(annotation):
        yield from _key_classes_in(argument)


SpecSource = str | PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class LoadedSpec:
    """A spec with its origin. With `problems`, `spec` holds only the valid keys, so the data can still be checked."""

    spec: Spec
    origin: Origin
    text: str
    problems: tuple[Problem, ...]
    refused_keys: frozenset[KeyPath]
    date: datetime.date
    # The paths and queries that hold a date, as they were written.
    dated: Mapping[KeyPath, str]
    # Every key, as it was written.
    written: Mapping[str, Any]

    def under(self, scenario: str) -> "LoadedSpec":
        """Gives the spec as a scenario changes it, with the changed keys' problems placed there."""
        lines = dict(self.origin.lines)
        for path, line in self.origin.lines.items():
            if len(path) > 2 and path[:2] == ("scenarios", scenario):
                lines[path[2:]] = line
        spec = _decided_without_missing_budget(self.spec.under(scenario))
        return replace(self, spec=spec, origin=replace(self.origin, lines=lines))

    def at_the_ends(self) -> list["LoadedSpec"]:
        """Gives the spec with each range at each of its ends, which must make sense too."""
        ends = ({path: end} for path, amount in self.spec.ranges.items() for end in amount.ends)
        return [replace(self, spec=self.spec.changed(change)) for change in ends]

    def intact(self, *path: str | int) -> bool:
        """Says whether nothing at, under or above this key was refused."""
        return not any(path[: len(key)] == key[: len(path)] for key in self.refused_keys)


def _decided_without_missing_budget(spec: Spec) -> Spec:
    """Replaces `decide_by` with its counterpart, if a scenario removes the budget that the metric needs."""
    if spec.has_budget or spec.decide_by is None or spec.decide_by in spec.metrics:
        return spec
    counterpart = spec.task_keys.without_budget.get(spec.decide_by, spec.decide_by)
    return spec.model_copy(update={"decide_by": counterpart})


def read_spec(source: SpecSource, vocabulary: Vocabulary, supplied: Supplied, date: datetime.date) -> LoadedSpec:
    """Reads a spec. Its problems are in the result: `Refused` is raised only if no spec at all can be made."""
    document = from_mapping(source) if isinstance(source, Mapping) else read_document(Path(source))
    origin = document.origin
    if not isinstance(document.content, dict):
        fix = "write `target:`, `datasets:` and `models:`, each on a line of its own"
        raise Refused(origin.problem((), "this is not a spec: it holds no keys", fix))

    content = deepcopy(document.content)
    if not isinstance(source, Mapping):
        content.setdefault("name", Path(source).stem)
    dated = fill_dates(content, date)
    _add_entries(content, "datasets", supplied.datasets)
    _add_entries(content, "models", supplied.models)

    problems = list(document.problems)
    spec, refused_keys = _validate(content, vocabulary, origin, problems)
    if spec is None:
        raise Refused(*_by_line(problems))
    if spec.accept and spec.accept.since > date:
        # A night that is back-filled is judged as it would have been then.
        spec = spec.model_copy(update={"accept": None})
    datasets = {name: dataset.in_zone(spec.timezone) for name, dataset in spec.datasets.items()}
    labels = spec.labels and spec.labels.in_zone(spec.timezone)
    spec = spec.model_copy(update={"datasets": datasets, "labels": labels})
    origin = replace(origin, modules=spec.modules or ".")
    loaded = LoadedSpec(
        spec, origin, document.text, (), frozenset(refused_keys), date, dated, deepcopy(document.content)
    )
    problems += _broken_rules(loaded, supplied)
    return replace(loaded, problems=_by_line(problems))


def _add_entries(content: dict[str, Any], key: str, names: frozenset[str]) -> None:
    """Adds an empty entry for each name that was passed from Python, so that the spec need not list it."""
    entries = content.get(key, {})
    if names and isinstance(entries, dict):
        unlisted = sorted(names - set(entries))
        content[key] = entries | {name: {} for name in unlisted}


def _by_line(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Sorts the problems by line. Those that have none come first."""
    return tuple(sorted(problems, key=lambda problem: (problem.line is not None, problem.line)))


def _broken_rules(loaded: LoadedSpec, supplied: Supplied) -> list[Problem]:
    problems = []
    for rule in rules(supplied):
        if not all(loaded.intact(key) for key in rule.relies_on):
            continue
        for fault in rule.check(loaded.spec):
            if loaded.intact(*fault.path):
                problems.append(loaded.origin.problem(fault.path, fault.cause, fault.fix))
    return problems


def _validate(
    content: dict[str, Any], vocabulary: Vocabulary, origin: Origin, problems: list[Problem]
) -> tuple[Spec | None, set[KeyPath]]:
    """Adds the faulty keys to `problems`, then drops them until what remains is a spec. Also returns those keys."""
    refused: set[KeyPath] = set()
    while True:
        try:
            return Spec.model_validate(content, context=vocabulary), refused
        except ValidationError as failure:
            errors = [(_written_path(content, error["loc"]), error) for error in failure.errors()]
        # The errors of later rounds come from our dropping of keys, and are not the user's.
        if not refused:
            problems += [origin.problem(path, *explain(error)) for path, error in errors]
        paths = {path for path, _ in errors}
        if () in paths:
            return None, refused
        for path, error in errors:
            if error["type"] == "extra_forbidden":
                # What a misspelt key was meant to set is unknown too.
                refused |= {(*path[:-1], key) for key in keys_meant(error)}
        # Keys go before their parents.
        for path in sorted(paths, key=len, reverse=True):
            refused.add(path)
            _drop(content, path)


def _written_path(content: Any, location: KeyPath) -> KeyPath:
    """Gives the part of pydantic's location that the user wrote. Shorthand forms add steps of our own."""
    path: list[str | int] = []
    for step in location:
        in_list = isinstance(content, list) and isinstance(step, int)
        in_mapping = isinstance(content, dict) and step in content
        if in_list or in_mapping:
            content = content[step]
            path.append(step)
    return tuple(path)


def _drop(content: dict[Any, Any], path: KeyPath) -> None:
    """Removes a key. A path into a list removes the whole list."""
    child = content.get(path[0])
    if len(path) > 1 and isinstance(child, dict):
        _drop(child, path[1:])
    else:
        content.pop(path[0], None)
