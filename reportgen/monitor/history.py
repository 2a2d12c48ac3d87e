"""The earlier nights of an audit, read in tonight's names and at tonight's prices."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice, takewhile
from typing import NamedTuple

import numpy as np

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
from reportgen.results.judged import Gate, PastRun, Results
from reportgen.results.records import Evidence, Metric
from reportgen.stats.nights import Usual

USUAL_NIGHTS = 56
USUAL_WINDOWS = 8
# No more runs than this are opened, however long the audit has been failing.
MOST_OPENED = 400
# While little was known of them, a run of this many nights may have failed only for being weekdays or a weekend.
LONGEST_FORGIVEN = 5
TRIPPED = ("failed", "warned")
# All that is read of an earlier night's slices, besides what is gated.
READ_BY_SLICE = frozenset(
    [
        *CELLS,
        *(
            "rows",
            "population",
            "share",
            "average_cost",
            "roc_auc",
            "error_rate",
            "mae",
            "score_drift",
            "share_reviewed",
        ),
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
        return self._names.get(model, model)

    def stored(self, like: Metric) -> Metric:
        """This night's row for one of tonight's, as it was measured."""
        is_headline = like.dataset == self.tonight.setting.headline
        if (like.metric in self.tonight.setting.own_metrics) != (like.metric in self.results.setting.own_metrics):
            return like.model_copy(update={"value": None, "basis": "missing"})
        return self.results.get(
            like.metric,
            self.name_of(like.model),
            self.name_of(like.versus),
            on=self.results.setting.headline if is_headline else like.dataset,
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
    def _gates_by_row(self) -> dict[int, list[Gate]]:
        """By the identity of their row. A night that was judged before a level was accepted has none."""
        by_row: dict[int, list[Gate]] = {}
        then = self.results.setting.accepted
        now = self.tonight.setting.accepted
        if now is None or (then is not None and then.since == now.since):
            for gate in self.results.gates:
                row = gate.rule.row_in(self.results)
                if row.value is not None:
                    by_row.setdefault(id(row), []).append(gate)
        return by_row

    def drop_gates(self, like: Metric) -> list[Gate]:
        gates = self._gates_by_row.get(id(self.stored(like)), [])
        return [gate for gate in gates if gate.rule.condition == "max_drop"]

    def alarms(self, like: Metric) -> list[Gate]:
        """The gates that found this row unusual: its own `max_drop`, or else its others and any fall of its model."""
        if own := self.drop_gates(like):
            return [gate for gate in own if gate.outcome in TRIPPED]
        on_row = self._gates_by_row.get(id(self.stored(like)), [])
        falls = [gate for gate in self._falls if gate.rule.model == self.name_of(like.model)]
        return [gate for gate in on_row if gate.outcome in TRIPPED] + falls

    @cached_property
    def _falls(self) -> list[Gate]:
        gates = (gate for each in self._gates_by_row.values() for gate in each)
        return [gate for gate in gates if gate.outcome == "failed" and gate.rule.condition == "max_drop"]


class Point(NamedTuple):
    night: Night
    row: Metric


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

    def recent(self) -> Iterator[Night]:
        """Since the accepted level, and without those that only repeated the night before."""
        accepted = self.tonight.setting.accepted
        start = accepted.since if accepted else datetime.date.min
        nights = takewhile(lambda night: night.date >= start, self.nights())
        return (night for night in nights if not night.results.is_stuck)

    def points(self, like: Metric) -> Iterator[Point]:
        return (Point(night, row) for night in self.recent() if (row := night.row(like)))

    @property
    def span(self) -> int:
        """How many nights show what is usual."""
        return max(USUAL_NIGHTS, USUAL_WINDOWS * self.tonight.setting.window)

    def usual_points(self, like: Metric) -> list[Point]:
        return list(islice(_without_alarms(self.points(like), like), self.span))

    def usual(self, like: Metric, *, by_weekday: bool = True) -> Usual | None:
        points = self.usual_points(like)
        if not points:
            return None
        values = np.array([point.row.number for point in points])
        se = np.array([point.row.noise for point in points])
        days_ago = np.array([(self.date - point.night.date).days for point in points]) if by_weekday else None
        return Usual.of(values, se, self.tonight.setting.window, days_ago)

    def last_drop_gates(self, like: Metric) -> list[Gate]:
        """The `max_drop` gates on this row, on the last night that had it."""
        last = next(self.points(like), None)
        return last.night.drop_gates(like) if last else []


def _without_alarms(points: Iterable[Point], like: Metric) -> Iterator[Point]:
    """A short run of alarms from the early nights counts as usual, once it has ended."""
    runs = groupby(points, key=lambda point: bool(point.night.alarms(like)))
    for place, (has_alarms, run) in enumerate(runs):
        if not has_alarms:
            yield from run
            continue
        alarmed = list(run)
        gates = [gate for point in alarmed for gate in point.night.alarms(like)]
        falls = [gate for gate in gates if gate.rule.condition == "max_drop"]
        was_early = bool(falls) and not any(gate.knew_usual for gate in falls)
        if place > 0 and was_early and len(alarmed) <= LONGEST_FORGIVEN:
            yield from alarmed
