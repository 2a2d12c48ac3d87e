"""The evidence and the verdict together, with the phrases that several sections share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reportgen.judge.verdict import ranked
from reportgen.results.catalogue import METRICS
from reportgen.results.figures import Figures, percent, plain
from reportgen.results.records import Evidence, Metric, Setting, Verdict

Sentences = Iterator[str]


def listed(names: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def in_words(metric: str) -> str:
    label = METRICS[metric].label
    return label if label.isupper() or label.startswith("Brier") else label[0].lower() + label[1:]


@dataclass(frozen=True)
class Brief:
    evidence: Evidence
    verdict: Verdict

    @property
    def setting(self) -> Setting:
        return self.evidence.setting

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.setting)

    @cached_property
    def subject(self) -> str:
        """The model that the sections speak of: the verdict's, or the best real one if a constant won."""
        candidates = [self.verdict.model, *self.verdict.leaderboard]
        return next((name for name in candidates if self.evidence.model(name).ranks), self.verdict.model)

    def get(self, metric: str, model: str = "", versus: str = "") -> Metric:
        return self.evidence.get(metric, model, versus)

    def value(self, metric: str, model: str = "", versus: str = "") -> str:
        return self.figures.value(self.get(metric, model, versus))

    def full(self, metric: str, model: str = "", versus: str = "") -> str:
        return self.figures.full(self.get(metric, model, versus))

    def best(self, metric: str, among: list[str] | None = None) -> str:
        return ranked(self.evidence, metric, self.evidence.rankers if among is None else among)[0]

    def amount(self, row: Metric) -> str:
        """A gain in words: money, or without costs the errors that it spares."""
        return self.figures.value(row) + ("" if self.setting.has_money else " errors avoided")

    def advantage(self, metric: str, model: str, versus: str) -> Metric:
        """The paired difference, turned so that a positive value favours `model`."""
        return self.get(metric, *((model, versus) if METRICS[metric].better > 0 else (versus, model)))

    def budget_level(self, limit: float) -> str:
        budget = self.setting.budget
        if budget is not None and budget.unit == "actions":
            return f"{plain(limit)} a day"
        if budget is not None and budget.per_action and not budget.per_day:
            spend = float(f"{limit * self.evidence.number('population') * budget.per_action:.3g}")
            return f"{percent(limit)} ({self.figures.money(spend)})"
        return percent(limit)

    def skipped(self, section: str) -> bool:
        return any(each.section == section and not each.model for each in self.evidence.skipped)
