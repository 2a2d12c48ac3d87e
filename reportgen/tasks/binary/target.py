"""The target of a binary task: a negative class and a positive one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from reportgen.data.cases import Cases, Rows
from reportgen.data.labels import class_key, count_labels, matching
from reportgen.data.numbers import read_numbers
from reportgen.data.predictions import holds_lists
from reportgen.data.score_cells import CellScores
from reportgen.data.table import MISSING, Table
from reportgen.data.target import Target, cost_refusal
from reportgen.errors import Caveat, Refused
from reportgen.numerals import count
from reportgen.spec.load import LoadedSpec
from reportgen.spec.models import Model
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats
from reportgen.tasks.binary.doubts import confidence_doubts
from reportgen.tasks.binary.predictions import check_decisions, check_probabilities, positive_scores, read_decisions

# With one of these pairs, a set that lacks a class is a quiet night and not a misspelt `positive`.
OPPOSITE = {"1": "0", "0": "1", "yes": "no", "no": "yes"}


@dataclass(frozen=True)
class Classes(Target):
    """`names` are the negative class, whose truth is 0, and the positive one, whose truth is 1."""

    @classmethod
    def of(cls, positive: str, negative: str | None) -> Self:
        """`negative` is None while no label has shown it."""
        return cls((_unseen_negative(positive) if negative is None else negative, positive))

    @classmethod
    def find(cls, tables: Sequence[Table], loaded: LoadedSpec) -> Self:
        spec = loaded.spec
        named = spec.positive or "1"
        has_no_labels = all(matching(table, spec.target, *MISSING).all() for table in tables)
        if has_no_labels and class_key(named) not in MISSING:
            return cls.of(named, OPPOSITE.get(class_key(named)))
        positive, spelling = _find_positive(tables, loaded)
        others = [label for key, label in spelling.items() if key != positive]
        negative = others[0] if others else OPPOSITE.get(positive)
        return cls.of(spelling.get(positive, spec.positive or positive), negative)

    @property
    def unseen_class(self) -> int | None:
        negative, positive = self.names
        return 0 if negative == _unseen_negative(positive) else None

    @property
    def lasting_names(self) -> tuple[str, ...]:
        # The spelling of a class can change from night to night.
        return ("0", "1")

    def rows(self, read: Rows) -> Cases:
        return Cases(read.compact_truth, read.weight, read.cost, read.group, read.day)

    def as_deployed(self, rows: Rows, spec: Spec) -> Rows:
        assert isinstance(rows, Cases)
        return rows.at_prevalence(spec.prevalence) if spec.prevalence else rows

    def check_true_values(self, table: Table, name: str, values: Floats) -> None:
        outside = (values < 0) | (values > 1)
        if outside.any():
            raise table.refusal(name, outside, "{cell} is not a probability", "give each row's true probability")

    def default_costs(self, spec: Spec) -> dict[str, float]:
        # Without money, the cost is the number of mistakes.
        mistake = 0.0 if spec.has_money else 1.0
        return {"tp": 0.0, "fp": mistake, "fn": mistake, "tn": 0.0}

    def check_costs(self, rows: Rows, loaded: LoadedSpec) -> None:
        assert isinstance(rows, Cases)
        if max(rows.regrets) < 0:
            fix = "check whether `costs` and `benefits` are swapped; write money lost as a positive cost"
            raise cost_refusal(loaded, "both kinds of mistake pay better than the right answers", fix)

    def with_known_kind(self, model: Model, tables: Iterable[Table]) -> Model:
        """A column that spells the classes holds decisions, even if the positive class is spelt "0".

        It must do so everywhere: on its training rows alone, a model's probabilities may well be all 0 and 1.
        """
        if model.kind or model.of or not isinstance(model.predictions, str):
            return model
        name = model.in_table(model.predictions)
        for table in tables:
            if not table.has(name):
                continue
            if holds_lists(table, name, self) or read_decisions(table, name, model, self.names) is None:
                return model
        return model.model_copy(update={"kind": "label"})

    def read_column(self, table: Table, name: str, model: Model) -> Floats:
        if model.kind == "label":
            decisions = read_decisions(table, name, model, self.names)
            if decisions is not None:
                return decisions
        return read_numbers(table, name)

    def from_score_cells(self, table: Table, name: str, cells: CellScores, model: Model) -> Floats:
        return positive_scores(table, name, cells, model, self)

    def from_class_probabilities(self, probabilities: Floats) -> Floats:
        return probabilities[:, 1]

    def check_predictions(self, table: Table, name: str, values: Floats, model: Model) -> None:
        if model.kind == "probability":
            check_probabilities(table, name, values)
        elif model.kind == "label":
            check_decisions(table, name, values, self.names)

    def doubts(self, table: Table, name: str, model: Model, values: Floats, truth: Floats) -> Iterable[Caveat]:
        return confidence_doubts(table, name, model, values, truth, self.names)


def _unseen_negative(positive: str) -> str:
    return f"not {positive}"


def _find_positive(tables: Sequence[Table], loaded: LoadedSpec) -> tuple[str, dict[str, str]]:
    """The key of the positive class, and the spelling of each class that the labels show, by key."""
    spec = loaded.spec
    positive = None if spec.positive is None else class_key(spec.positive)
    rows, spelling = count_labels(tables, loaded, [positive])
    found = ", ".join(f"{spelling[key]} ({count(rows[key], 'row')})" for key in sorted(rows)[:10])
    if len(rows) > 2:
        raise _too_many_classes(tables, spec.target, rows, found)
    if positive is None:
        if not set(rows) <= {"0", "1"}:
            cause = "labels are " + " and ".join(f'"{spelling[key]}"' for key in sorted(rows))
            raise Refused(loaded.origin.problem(("target",), cause, 'set "positive" to one of them'))
        positive = "1"
    if positive not in rows and set(rows) != {OPPOSITE.get(positive)}:
        cause = f'positive class "{spec.positive}" is not in column "{spec.target}"; found {found}'
        raise Refused(loaded.origin.problem(("positive",), cause, 'set "positive" to one of those'))
    return positive, spelling


def _too_many_classes(tables: Sequence[Table], column: str, rows: Counter[str], found: str) -> Refused:
    rarest = min(rows, key=rows.__getitem__)
    table = next(table for table in tables if matching(table, column, rarest).any())
    cause = f"{len(rows):,} classes where a binary task has two: {found}; this row holds {{cell}}"
    fix = "set `task` to multiclass or regression, or recode the labels and remove any row of totals or notes"
    return table.refusal(column, matching(table, column, rarest), cause, fix)
