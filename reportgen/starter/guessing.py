"""What each column of a table is likely to be, from its name and its cells."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.data.features import INDEX_HEADERS
from reportgen.data.labels import class_key, commonest_first
from reportgen.data.numbers import try_numbers
from reportgen.data.table import MISSING, Table, fold
from reportgen.errors import Problem, Refused, suggest
from reportgen.spec.schema import ROLES, Task
from reportgen.stats.arrays import Floats

SAMPLE_ROWS = 200_000
# With more distinct values, numbers are a quantity and not classes.
MOST_CLASSES = 12
TARGET = r"\b(labels?|target|y|true|truth|actual|obs|observed|outcome|class)\b"
EVENT = r"\b(churn\w*|default\w*|fraud|converted|response|responded|clicked|survived|exited|attrition)\b"
PREDICTED = r"\b(pred|preds|predict\w+|forecast|y ?hat|estimate|prob|proba|probability|logit)\b|^(model )?score\b|^p \w"
BAND_END = r"\b(lower|upper|lo|hi|lwr|upr)\b"
IDENTIFIER = r"\b(id|uuid|key|index)$|^row ?(number|names?)?$"
SPLIT_VALUES = {role: role for role in ROLES} | {"training": "train", "testing": "test", "holdout": "test"}
SPLIT_VALUES |= dict.fromkeys(["val", "valid", "validation"], "dev")


@dataclass(frozen=True)
class Column:
    """`rows` and `spelling` are keyed by class, and leave out gaps. `numbers` is None if it holds text."""

    name: str
    rows: Counter[str]
    spelling: dict[str, str]
    numbers: Floats | None

    def is_named(self, pattern: str) -> bool:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", self.name)
        return bool(re.search(pattern, words.strip().lower()))

    @property
    def is_fraction(self) -> bool:
        if self.numbers is None or len(self.rows) <= 2:
            return False
        return not ((self.numbers < 0) | (self.numbers > 1)).any()

    @property
    def is_date(self) -> bool:
        return self.numbers is None and all(re.match(r"\d+[-/.]\w+[-/.]\d+", key) for key in self.rows)

    @property
    def names_rows(self) -> bool:
        """As an id, a phone number or a remark does."""
        if self.numbers is not None:
            return self.is_named(IDENTIFIER) and len(self.rows) > 2
        return len(self.rows) > max(MOST_CLASSES, self.rows.total() / 2)


@dataclass(frozen=True)
class Guesses:
    rows: int
    target: str
    task: Task
    positive: str | None
    id: str | None
    date: str | None
    # The column, and the values in it for each set.
    split: tuple[str, dict[str, list[str]]] | None
    predictions: list[str | dict[str, str]]
    has_unscored_rows: bool
    not_features: list[str]


def guess(table: Table, target_name: str | None) -> Guesses:
    sample = table
    if len(table) > SAMPLE_ROWS:
        sample = table.rows(np.random.default_rng(0).random(len(table)) < SAMPLE_ROWS / len(table))
    columns = [_profile(sample, name) for name in table.headers if fold(name) not in INDEX_HEADERS]
    columns = [each for each in columns if each.rows]
    split = next((each for each in columns if set(each.rows) <= set(SPLIT_VALUES) and len(each.rows) > 1), None)
    target = _target([each for each in columns if each is not split], target_name, table)
    others = [each for each in columns if each is not target and each is not split]
    is_quantity = target.numbers is not None and len(target.rows) > 2
    is_quantity &= len(target.rows) > MOST_CLASSES or not all(key.lstrip("-").isdigit() for key in target.rows)
    task: Task = "regression" if is_quantity else "binary" if len(target.rows) <= 2 else "multiclass"
    unique = [each for each in others if len(each.rows) == len(sample) and not each.is_date]
    ids = [each for each in unique if each.is_named(f"{IDENTIFIER}|id$") and not each.is_fraction] + [
        each for each in unique if each.names_rows
    ]
    identifier = next((each.name for each in ids), None)
    others = [each for each in others if each.name != identifier]
    scores = _scores(others, target, task)
    by_class = _by_class(others, target) if task == "multiclass" else {}
    return Guesses(
        rows=len(table),
        target=target.name,
        task=task,
        positive=_positive(target) if task == "binary" else None,
        id=identifier,
        date=next((each.name for each in others if each.is_date), None),
        split=None if split is None else (split.name, _sets(split)),
        predictions=[by_class] if by_class else [each.name for each in scores],
        has_unscored_rows=any(each.rows.total() < target.rows.total() for each in scores),
        not_features=[each.name for each in others if each.names_rows or each.is_date],
    )


def _profile(table: Table, name: str) -> Column:
    rows: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for cell, number in commonest_first(table, name):
        if (key := class_key(cell)) not in MISSING:
            rows[key] += number
            spelling.setdefault(key, cell)
    try:
        values, is_text = try_numbers(table, name)
    except Refused:
        # Numbers such as 1,234, whose size the spec has yet to settle.
        return Column(name, rows, spelling, np.array([np.inf]))
    return Column(name, rows, spelling, None if is_text.any() else values)


def _target(columns: list[Column], name: str | None, table: Table) -> Column:
    if name is not None:
        if found := next((each for each in columns if fold(each.name) == fold(name)), None):
            return found
        fix = suggest(name, [each.name for each in columns])
        raise Refused(Problem(table.source, None, "", f'column "{name}" is not there, or is empty', fix))
    if not (candidates := [each for each in columns if not each.names_rows and not each.is_named(PREDICTED)]):
        raise Refused(Problem(table.source, None, "", "no column looks like an outcome", "name it with --target"))

    def likeness(each: Column) -> tuple[bool, ...]:
        is_pair, is_event = len(each.rows) == 2, each.is_named(EVENT) or each.name.endswith("?")
        is_named = each.is_named(TARGET)
        is_last = each is candidates[-1] and not each.is_fraction and len(each.rows) > 1
        return each.is_named(f"^{TARGET}$"), is_pair and (is_named or is_event), is_named, is_last, is_pair

    return max(reversed(candidates), key=likeness)


def _positive(target: Column) -> str:
    usual = next((key for key in ("1", "yes", "y") if key in target.rows and set(target.rows) != {"1", "2"}), None)
    return target.spelling[usual or min(target.rows, key=target.rows.__getitem__)]


def _sets(split: Column) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for key, cell in split.spelling.items():
        sets.setdefault(SPLIT_VALUES[key], []).append(cell)
    return sets


def _scores(columns: list[Column], target: Column, task: Task) -> list[Column]:
    named = [each for each in columns if each.is_named(PREDICTED)]
    decisions = [each for each in named if set(each.rows) <= set(target.rows)]
    if task == "multiclass":
        return decisions
    if task == "regression":
        return [each for each in named if each.numbers is not None and not each.is_named(BAND_END)]
    fractions = [each for each in columns if each.is_fraction]
    # A table of little else than fractions is an export of scores, whatever they are called.
    if fractions and len(fractions) == sum(each.numbers is not None and len(each.rows) > 2 for each in columns) <= 5:
        named += [] if named else fractions
    named += [each for each in fractions if each.is_named(r"\b(score|model)\b") or each.name == _positive(target)]
    usable = {each.name for each in named if each.numbers is not None} | {each.name for each in decisions}
    scores = [each for each in columns if each.name in usable]
    return [each for each in scores if not _is_for_negatives(each, scores, target)]


def _is_for_negatives(column: Column, scores: list[Column], target: Column) -> bool:
    """Of two columns that sum to 1, the one that is named after the negative class."""
    own = column.numbers
    paired = own is not None and any(
        each.numbers is not None and len(each.numbers) == len(own) and np.allclose(each.numbers + own, 1, atol=0.011)
        for each in scores
    )
    negatives = [key for key, cell in target.spelling.items() if cell != _positive(target)]
    return paired and any(re.search(rf"(^|[\W_]){re.escape(key)}$", fold(column.name)) for key in negatives)


def _by_class(columns: list[Column], target: Column) -> dict[str, str]:
    found = {}
    for key, label in target.spelling.items():
        alike = [
            each for each in columns if each.is_fraction and re.search(rf"(^|[\W_]){re.escape(key)}$", fold(each.name))
        ]
        if len(alike) != 1:
            return {}
        found[label] = alike[0].name
    return found
