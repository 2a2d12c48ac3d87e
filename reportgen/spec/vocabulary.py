"""The names that a spec may use. They are defined by the tasks, sections and metrics, which are passed in as this."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TaskKeys:
    """What a spec may say in one task."""

    name: str
    # Keys such as "budget" or "models.kind". One that no task lists applies to them all.
    own_keys: frozenset[str]
    # What `costs` and `benefits` may price. With none, they are a list of mistakes between classes.
    outcomes: tuple[str, ...]
    # How costs are written, as the end of the sentence "write ...".
    cost_form: str
    # The baselines that may be the champion, and the rest.
    constant_baselines: tuple[str, ...]
    other_baselines: tuple[str, ...]
    # The least that an audit was measured to hold for each row: in bytes, and then more for each model.
    bytes_per_row: tuple[int, int]
    # For a starting spec: what money it needs, its commented lines for that, and the estimators that it fits.
    money_in_words: str
    starter_money: tuple[str, ...]
    starter_estimators: Mapping[str, str]
    # The values of a model's `kind`, where that key applies.
    score_kinds: tuple[str, ...] = ()
    # Whether `predictions` may name a column for each class, or else just two columns of logits.
    takes_class_columns: bool = False
    takes_logit_pair: bool = False
    # For each deciding metric that needs a budget, the one that decides in a scenario that has none.
    without_budget: Mapping[str, str] = field(default_factory=dict)

    @property
    def cost_keys(self) -> tuple[str, ...]:
        """The keys that may stand under `costs` and `benefits`."""
        return self.outcomes or ("matrix",)


@dataclass(frozen=True)
class DecidingMetric:
    """A metric that `decide_by` may name."""

    needs_costs: bool = False
    needs_budget: bool = False


@dataclass(frozen=True)
class SectionName:
    key: str
    question: str
    tasks: tuple[str, ...]
    is_analysis: bool = False


@dataclass(frozen=True)
class Vocabulary:
    """The first task and the first threshold rule are the defaults."""

    tasks: Mapping[str, TaskKeys]
    # In the order of the report.
    sections: tuple[SectionName, ...]
    threshold_rules: tuple[str, ...]
    # By task, then by the metric's name.
    deciding_metrics: Mapping[str, Mapping[str, DecidingMetric]]

    @property
    def default_task(self) -> str:
        return next(iter(self.tasks))

    @property
    def default_threshold_rule(self) -> str:
        return self.threshold_rules[0]

    @property
    def section_keys(self) -> list[str]:
        return list(dict.fromkeys(section.key for section in self.sections))

    @property
    def analyses(self) -> list[str]:
        return list(dict.fromkeys(section.key for section in self.sections if section.is_analysis))

    @property
    def reserved_models(self) -> list[str]:
        """The names of every task's baselines, which no model of the user's may have."""
        names: list[str] = []
        for task in self.tasks.values():
            names += task.constant_baselines
            names += task.other_baselines
        return list(dict.fromkeys(names))

    def tasks_taking(self, key: str) -> list[str]:
        """The tasks to which a key such as "models.kind" applies."""
        owners = [name for name, task in self.tasks.items() if key in task.own_keys]
        return owners or list(self.tasks)
