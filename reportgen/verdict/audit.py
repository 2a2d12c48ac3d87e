"""The evidence and the verdict together, as the code that words them needs them."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from reportgen.monitor.gates import status_of
from reportgen.monitor.history import History
from reportgen.monitor.versions import Releases
from reportgen.numerals import agreeing, listed, percent, rough
from reportgen.results.figures import Figures
from reportgen.results.judged import LEAST_SHARE, Gate, GateRule, Incident, PastRun, Results, Standing, Status, Verdict
from reportgen.results.records import Evidence, Metric, Provenance, Setting
from reportgen.verdict.decision import Decision
from reportgen.verdict.standing import ranked

# Where a model's predictions come from: one column, a column for each class, a saved model, a fit in this run,
# or other models.
Origin = Literal["column", "columns", "saved", "fitted", "cascade"]


@dataclass(frozen=True)
class RunContext:
    name: str
    title: str
    date: datetime.date
    provenance: Provenance
    gates: Sequence[GateRule] = ()
    # The earlier runs, newest first, or None for a single night without a site.
    history: Sequence[PastRun] | None = None
    # What was measured under each scenario.
    scenarios: Mapping[str, Evidence] = field(default_factory=dict)
    # The origin of each model. A constant baseline has none.
    origins: Mapping[str, Origin] = field(default_factory=dict)
    # Gives an option's money with each of the evidence's `tried` amounts at one of its values.
    kept_at: Callable[[Sequence[int], str], float] | None = None
    # Whether anyone will read its report. A replay shows only its last night.
    is_shown: bool = True

    @cached_property
    def last(self) -> Results | None:
        """The newest earlier run that can still be read."""
        return next(filter(None, (run.load() for run in self.history or ())), None)

    def history_of(self, tonight: Evidence) -> History | None:
        return None if self.history is None else History(tonight, self.date, self.provenance.spec, self.history)


@dataclass(frozen=True)
class Audit:
    evidence: Evidence
    verdict: Verdict
    context: RunContext
    gates: Sequence[Gate] = ()
    history: History | None = None
    incident: Incident | None = None

    @property
    def status(self) -> Status:
        return status_of(self.evidence, self.gates)

    @property
    def setting(self) -> Setting:
        return self.evidence.setting

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.setting)

    @cached_property
    def releases(self) -> dict[str, Releases]:
        """The versions over the nights, for each model that has some tonight."""
        models = (each.model for each in self.evidence.versions)
        found = (Releases.of(self.evidence, self.context.date, self.history, model) for model in models)
        return {each.model: each for each in found if each}

    @property
    def decision(self) -> Decision:
        """What the verdict recommends."""
        return self.decision_for(self.verdict.option)

    def decision_for(self, model: str) -> Decision:
        return Decision(self.evidence, model)

    @cached_property
    def subject(self) -> str:
        """The model that the sections speak of: the verdict's, or the best real one if a constant won."""
        return self.setting.model_of(self.subject_as_decided)

    @cached_property
    def subject_as_decided(self) -> str:
        """The `subject` at the threshold or shift that the verdict would give it."""
        return next((name for name in self.verdict.leaderboard if self.evidence.model(name).ranks), self.verdict.option)

    @cached_property
    def own_subject(self) -> str:
        """The model that advice on improving is for: the user's best, also where a baseline beats it."""
        return next((name for name in self._own_first if self.evidence.model(name).ranks), self.verdict.option)

    @property
    def _own_first(self) -> list[str]:
        models = self.setting.models_of(self.verdict.leaderboard)
        return sorted(models, key=lambda name: self.evidence.model(name).role == "baseline")

    def label(self, model: str) -> str:
        """Gives a model's name for the start of a sentence."""
        return self.setting.label(model)

    def name(self, model: str) -> str:
        """Gives a model's name for the middle of a sentence."""
        return self.setting.phrase(model)

    def names(self, models: Iterable[str]) -> str:
        return listed([self.name(model) for model in models])

    def opening(self, models: Sequence[str], singular: str, plural: str) -> str:
        """Opens a sentence with some models' names and the verb that agrees with them."""
        first, *others = models
        return agreeing([self.label(first), *map(self.name, others)], singular, plural)

    def as_with(self, versus: str) -> str:
        """Names what the decision is held against, to follow "than"."""
        if versus == self.setting.today:
            return "today"
        if self.evidence.model(versus).ranks or (self.setting.is_forecast and self.decision.uses_model):
            return f"with {self.name(versus)}"
        return "with no model" if self.decision.uses_model else self.name(versus)

    @property
    def verb(self) -> str:
        """What the headline says to do with the verdict's model."""
        if self.verdict.keeps_champion:
            return "Keep"
        return "Switch to" if self.setting.champion else "Use"

    def subject_with(self, metric: str) -> str:
        """Picks the model to speak of among those with this metric: a baseline only if none of the user's has it."""
        having = self.evidence.having(metric)
        return next(name for name in [*self._own_first, *having] if name in having)

    def get(self, metric: str, model: str = "", versus: str = "") -> Metric:
        return self.evidence.get(metric, model, versus)

    def value(self, metric: str, model: str = "", versus: str = "") -> str:
        """Gives a metric's value as it is printed."""
        return self.figures.value(self.get(metric, model, versus))

    def full(self, metric: str, model: str = "", versus: str = "") -> str:
        """Gives a metric's value as it is printed, with its interval."""
        return self.figures.full(self.get(metric, model, versus))

    def best(self, metric: str, among: list[str] | None = None) -> str:
        return ranked(self.evidence, metric, self.evidence.rankers if among is None else among)[0]

    def advantage(self, metric: str, model: str, versus: str) -> Metric:
        """Gives the paired difference, signed so that a positive value favours `model`."""
        if self.setting.define(metric).better > 0:
            return self.evidence.get(metric, model, versus)
        return self.evidence.get(metric, versus, model)

    def standing(self, versus: str) -> Standing | None:
        """Says how the verdict's model stands against another in the deciding metric."""
        compared = (each for each in self.verdict.comparisons if each.metric == self.setting.decide_by)
        return next((each.standing for each in compared if each.versus == versus), None)

    def in_words(self, metric: str) -> str:
        """Gives a metric's label, as it is written inside a sentence."""
        label = self.figures.label(metric)
        if self.setting.define(metric).keeps_capital:
            return label
        return label[0].lower() + label[1:]

    @property
    def criterion_in_words(self) -> str:
        """What the verdict is decided in."""
        metric = self.setting.decide_by
        if metric not in ("gain", "gain_within_budget", "average_cost_shifted"):
            return self.in_words(metric)
        return "money" if self.setting.has_money else "errors avoided"

    @property
    def has_one_outcome(self) -> bool:
        return any(
            each.code == "one_class" and each.dataset == self.setting.headline for each in self.evidence.findings
        )

    @property
    def days(self) -> int:
        """The days that the headline set covers, or 0 if that is unknown or if other sets have some of their rows."""
        judged = self.setting.set_named(self.setting.headline)
        if judged.days is None:
            return 0
        first, last = judged.days
        others = (each.days for each in self.setting.sets if each.source == judged.source and each is not judged)
        is_shared = any(days and days[0] < last and days[1] > first for days in others)
        return 0 if is_shared and not judged.folds else (last - first).days + 1

    def in_rough_words(self, amount: float) -> str:
        """Writes an amount of the deciding metric as a total of money, or else as a share of the best option's gain."""
        if self.setting.is_decided_in_money and self.setting.currency:
            is_total = self.figures.unit(self.setting.decide_by) == "money"
            return self.figures.money(rough(amount * (1 if is_total else self.evidence.number("population"))))
        gain = self.verdict.least_lead / LEAST_SHARE
        return f"{percent(rough(amount / gain, 1))} of what a model gains" if gain else ""

    def loss_in_words(self, row: Metric) -> str:
        """Writes a loss as money, or without costs as a number of errors."""
        number = self.figures.value(row)
        if self.setting.has_money:
            return number
        return "1 error" if number == "1" else f"{number} errors"

    def gain_in_words(self, row: Metric) -> str:
        """Writes a gain as money, or without costs as a number of errors avoided."""
        amount = self.loss_in_words(row)
        return amount if self.setting.has_money else f"{amount} avoided"
