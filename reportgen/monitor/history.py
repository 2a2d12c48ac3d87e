"""The earlier nights of an audit, read in tonight's names and at tonight's prices."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from reportgen.monitor.terms import (
    CELLS,
    Terms,
    former_name,
    is_same_problem,
    problem_of,
    repriced,
    sources_of,
    terms_of,
)
from reportgen.phrases import slice_key
from reportgen.results.judged import Gate, PastRun, Results
from reportgen.results.records import Evidence, Metric

USUAL_NIGHTS = 56
USUAL_WINDOWS = 8
# No more runs than this are opened, however long the audit has been failing.
MOST_OPENED = 400
# All that is read of an earlier night's slices, besides what is gated.
READ_BY_SLICE = frozenset(
    [
        *CELLS,
        *("rows", "population", "prevalence", "empty_share", "score_drift"),
        *("average_cost", "roc_auc", "error_rate", "mae", "share", "share_reviewed"),
        *("share_within_budget", "recall_within_budget", "false_positive_rate_within_budget"),
    ]
)


@dataclass(frozen=True)
class Night:
    results: Results
    tonight: Evidence
    tonights_terms: Terms

    @property
    def date(self) -> datetime.date:
        return self.results.date

    @cached_property
    def _names(self) -> dict[str, str]:
        sources = sources_of(self.tonight.setting)
        earlier = sources_of(self.results.setting)
        return {model: former_name(model, sources, earlier) for model in sources}

    def name_of(self, model: str) -> str:
        """It is empty for a model that this night did not have, whatever its name."""
        return self._names.get(model, model)

    def set_of(self, dataset: str) -> str:
        return self.results.setting.headline if dataset == self.tonight.setting.headline else dataset

    def stored(self, like: Metric) -> Metric:
        """This night's row for one of tonight's, as it was measured."""
        is_new = any(model and not self.name_of(model) for model in (like.model, like.versus))
        is_own = like.metric in self.tonight.setting.own_metrics
        if is_new or is_own != (like.metric in self.results.setting.own_metrics):
            return like.model_copy(update={"value": None, "basis": "missing", "facts": {}})
        return self.results.get(
            like.metric,
            self.name_of(like.model),
            self.name_of(like.versus),
            on=self.set_of(like.dataset),
            of=like.of_class,
            variant=like.variant,
            within=like.slice,
        )

    def row(self, like: Metric) -> Metric | None:
        """The same, if it has a value that can be held against tonight's."""
        row = self.stored(like)
        if row.value is None:
            return None
        before = terms_of(self.results.provenance.spec)
        now = self.tonights_terms
        if before == now:
            return row
        definition = self.tonight.setting.define(like.metric)
        is_budget_changed = definition.needs == "budget" and before.budget != now.budget
        if is_budget_changed or (definition.unit == "money" and before.population != now.population):
            return None
        if definition.of_scores or (before.money, before.rules) == (now.money, now.rules):
            return row
        if like.model and self.results.setting.review != self.tonight.setting.review:
            return None
        is_money = definition.unit in ("money", "money_per_case")
        if not self.tonight.setting.facts.acts_at_threshold or not like.model:
            return None if is_money else row
        if not self.decides_alike(like.model):
            return None
        return repriced(row, self.results, self.tonight) if is_money else row

    def decides_alike(self, model: str) -> bool:
        """Whether the model had tonight's thresholds."""
        metrics = ["threshold", "threshold_review"] if self.tonight.setting.review else ["threshold"]
        pairs = [(self.results.get(each, self.name_of(model)), self.tonight.get(each, model)) for each in metrics]
        are_same = all((then.value, then.facts) == (now.value, now.facts) for then, now in pairs)
        return are_same and not self.tonight.model(model).ranks_by_gain

    @cached_property
    def gates(self) -> Sequence[Gate]:
        """What a night's gates said no longer counts once a new level is accepted."""
        then = self.results.setting.accepted
        now = self.tonight.setting.accepted
        still_count = now is None or (then is not None and then.since == now.since)
        return self.results.gates if still_count else ()

    @cached_property
    def alarms(self) -> list[Gate]:
        return [gate for gate in self.gates if gate.has_tripped or gate.is_watched]

    @cached_property
    def has_bad_data(self) -> bool:
        return any(gate.finds_bad_data for gate in self.alarms)

    @cached_property
    def drifted(self) -> list[Metric]:
        return [row for row in self.results.metrics if "drifted" in row.facts]

    @cached_property
    def _gates_by_row(self) -> dict[int, list[Gate]]:
        """By the identity of their row."""
        by_row: dict[int, list[Gate]] = {}
        for gate in self.gates:
            row = gate.rule.row_in(self.results)
            if row.basis != "missing":
                by_row.setdefault(id(row), []).append(gate)
        return by_row

    def gates_on(self, like: Metric) -> list[Gate]:
        """Those that judged this night's row for one of tonight's."""
        return self._gates_by_row.get(id(self.stored(like)), [])

    @cached_property
    def _failures(self) -> dict[tuple[str, str], list[Gate]]:
        """By model and slice."""
        found: dict[tuple[str, str], list[Gate]] = {}
        for gate in self.alarms:
            if gate.outcome == "failed" and gate.rule.model:
                found.setdefault((gate.rule.model, slice_key(gate.rule.slice)), []).append(gate)
        return found

    def failures_in(self, model: str, within: str = "") -> list[Gate]:
        """The model's failed gates on the whole set, and in this slice."""
        name = self.name_of(model)
        places = dict.fromkeys(["", slice_key(within)])
        return [gate for place in places for gate in self._failures.get((name, place), ())]

    def failures_of(self, model: str) -> list[Gate]:
        name = self.name_of(model)
        return [gate for gate in self.alarms if name and gate.outcome == "failed" and gate.rule.model == name]


@dataclass(frozen=True)
class History:
    """`runs` and all that is given are newest first. Runs are opened only as they are needed."""

    tonight: Evidence
    date: datetime.date
    spec: str
    runs: Sequence[PastRun]
    _opened: dict[datetime.date, Night | None] = field(default_factory=dict)

    def nights(self) -> Iterator[Night]:
        """Those with tonight's target."""
        for run in self.runs[:MOST_OPENED]:
            if run.date not in self._opened:
                self._opened[run.date] = self._open(run)
            if night := self._opened[run.date]:
                yield night

    def night_of(self, date: datetime.date) -> Night | None:
        return next((self._open(run) for run in self.runs if run.date == date), None)

    def _open(self, run: PastRun) -> Night | None:
        results = run.load()
        if results is None or not is_same_problem(problem_of(self.tonight.setting), problem_of(results.setting)):
            return None
        return Night(results, self.tonight, terms_of(self.spec))

    def since_accepted(self) -> Iterator[Night]:
        accepted = self.tonight.setting.accepted
        start = accepted.since if accepted else datetime.date.min
        return takewhile(lambda night: night.date >= start, self.nights())

    def recent(self) -> Iterator[Night]:
        """Those whose whole window is at the accepted level, without any that only repeated the night before."""
        accepted = self.tonight.setting.accepted
        start = accepted.since + datetime.timedelta(self.tonight.setting.window - 1) if accepted else datetime.date.min
        nights = takewhile(lambda night: night.date >= start, self.nights())
        return (night for night in nights if not night.results.is_stuck)

    @property
    def span(self) -> int:
        """How many nights show what is usual."""
        return max(USUAL_NIGHTS, USUAL_WINDOWS * self.tonight.setting.window)

    def first_rows_of(self, date: datetime.date, dataset: str) -> datetime.date:
        """The date of the first rows that were new in the run of `date`, which is tonight or an earlier night."""
        first, _ = self.days_of(date, dataset)
        before = next((night for night in self.nights() if night.date < date), None)
        if before is None:
            return first
        _, seen = self.days_of(before.date, dataset)
        return min(max(first, seen + datetime.timedelta(1)), date)

    def days_of(self, date: datetime.date, dataset: str) -> tuple[datetime.date, datetime.date]:
        """A night that did not store its days is taken to have lagged behind its rows as tonight does."""
        night = self._opened.get(date)
        sets = night.results.setting.sets if night else ()
        stored = next((each.days for each in sets if night and each.name == night.set_of(dataset)), None)
        if stored:
            return stored
        first, last = self.tonight.setting.set_named(dataset).days or (self.date, self.date)
        return first - (self.date - date), last - (self.date - date)
