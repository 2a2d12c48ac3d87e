"""The earlier nights of an audit, read in tonight's names and prices."""

import datetime
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from math import sqrt
from statistics import median
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from reportgen.numerals import slice_key
from reportgen.results.figures import regrets
from reportgen.results.judged import Gate, PastRun, Results
from reportgen.results.records import Evidence, Metric, Setting
from reportgen.stats.intervals import Z
from reportgen.stats.money import gain_by_class

# What must be the same on two nights for their figures to be compared, and money at tonight's prices.


CELLS = ("tp", "fp", "fn", "tn")
DATE = re.compile(r"\d{4}[-/_]?\d\d[-/_]?\d\d")
REPRICED = ("gain", "gain_per_case", "profit", "average_cost")


class Terms(NamedTuple):
    """Parts of a spec, each as one text. They are read from the spec itself, which every stored format holds."""

    money: str
    budget: str
    population: str
    rules: str


@lru_cache(maxsize=256)
def part_of(spec: str, *names: str) -> str:
    """Gives some keys of a spec, as one text."""
    keys = _keys_of(spec)
    return json.dumps([keys.get(name) for name in names], sort_keys=True)


@lru_cache(maxsize=64)
def _keys_of(spec: str) -> dict[str, Any]:
    return YAML(typ="base", pure=True).load(spec) or {}


def terms_of(spec: str) -> Terms:
    return Terms(
        money=part_of(spec, "costs", "benefits", "currency"),
        budget=part_of(spec, "budget"),
        population=part_of(spec, "population"),
        rules=part_of(spec, "require", "review"),
    )


def problem_of(setting: Setting) -> tuple[str, ...]:
    """Identifies what is predicted: the task, the target and, in a binary task, the two classes."""
    classes = setting.classes if setting.facts.acts_at_threshold else ()
    return setting.task, setting.target.casefold(), *classes


def is_same_problem(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Says whether two runs predict the same thing. Classes may be spelt anew, but not swapped."""
    are_swapped = len(first) > 2 and first[2:] == second[:1:-1]
    return first[:2] == second[:2] and not are_swapped


def meaningful_lines(spec: str) -> list[str]:
    lines = [line.strip() for line in spec.splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def former_name(model: str, tonight: dict[str, str], earlier: dict[str, str]) -> str:
    """Finds a model's earlier name, by its source or else by its name. Both dicts give each model's source.

    >>> former_name("live", {"live": "column b"}, {"live": "column a", "trial": "column b"})
    'trial'
    >>> former_name("live", {"live": "column b", "retired": "column a"}, {"live": "column a"})
    ''
    """
    if model not in tonight or earlier.get(model) == tonight[model]:
        return model
    if tonight[model] not in earlier.values() and DATE.search(tonight[model]):
        # A file with the night's date in its name is the same source on every night.
        return former_name(model, _undated(tonight), _undated(earlier))
    # One that still has its name and its source is not this one's former self.
    same = [name for name, source in earlier.items() if source == tonight[model] and tonight.get(name) != source]
    if len(same) == 1:
        return same[0]
    name_has_passed_on = any(source == earlier.get(model) != earlier.get(name) for name, source in tonight.items())
    return "" if name_has_passed_on else model


def _undated(sources: dict[str, str]) -> dict[str, str]:
    return {name: DATE.sub("", source) for name, source in sources.items()}


def sources_of(setting: Setting) -> dict[str, str]:
    return {model.name: model.source for model in setting.models}


def _price_in(evidence: Evidence, row: Metric) -> float:
    """Gives the price for a case of a row's model, less that of any model that it is compared with."""
    prices = {model.name: model.price for model in evidence.setting.models}
    return prices.get(row.model, 0.0) - prices.get(row.versus, 0.0)


def repriced(row: Metric, earlier: Evidence, tonight: Evidence) -> Metric | None:
    """Recomputes an earlier night's money from its counts at tonight's prices.

    It is exact for like decisions and fixed costs.
    """
    metric = row.metric.removesuffix("_within_budget")
    has_fixed_costs = not (tonight.setting.per_row_costs or earlier.setting.per_row_costs)
    if metric not in REPRICED or row.versus or row.variant or not has_fixed_costs or tonight.setting.review:
        return None
    cells = cells_behind(row, earlier)
    if cells is None or tonight.get("cost_tp").value is None:
        return None
    is_gain = metric.startswith("gain")
    _, old_spread = _per_case(cells, earlier, is_gain)
    mean, spread = _per_case(cells, tonight, is_gain)
    scale = earlier.number("population", on=row.dataset) / total_weight(earlier, row)
    factor = {"gain_per_case": 1, "average_cost": -1}.get(metric, sum(cells.values()) * scale)
    se = row.noise * spread / old_spread if old_spread else 0.0
    value = mean * factor
    return replace(row, value=value, se=se, low=value - Z * se, high=value + Z * se)


def total_weight(evidence: Evidence, row: Metric) -> float:
    return sum(evidence.number(cell, row.model, on=row.dataset) for cell in CELLS)


def cells_behind(row: Metric, evidence: Evidence) -> dict[str, float] | None:
    """Gives the confusion cells behind a row."""

    def value(metric: str) -> float | None:
        return evidence.get(metric, row.model, on=row.dataset, within=row.slice).value

    tp, fp, fn, tn = map(value, CELLS)
    if tp is None or fp is None or fn is None or tn is None:
        return None
    positives = tp + fn
    negatives = fp + tn
    if row.metric.endswith("_within_budget"):
        # A rate has no value where its class has no rows.
        tp = positives * (value("recall_within_budget") or 0)
        fp = negatives * (value("false_positive_rate_within_budget") or 0)
    return {"tp": tp, "fp": fp, "fn": positives - tp, "tn": negatives - fp}


def _per_case(cells: dict[str, float], prices: Evidence, is_gain: bool) -> tuple[float, float]:
    """Gives the mean and the standard deviation of what a case earns."""
    earns = {cell: -prices.number(f"cost_{cell}") for cell in CELLS}
    if is_gain:
        regret = regrets(prices)
        on_negative, on_positive = gain_by_class(regret.false_alarm, regret.miss)
        earns = {"tp": on_positive, "fp": on_negative, "fn": 0, "tn": 0}
    total = sum(cells.values())
    mean = sum(cells[cell] * earns[cell] for cell in CELLS) / total
    return mean, sqrt(sum(cells[cell] * (earns[cell] - mean) ** 2 for cell in CELLS) / total)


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
        """Gives this night's name for one of tonight's models, or "" if it did not have that model."""
        return self._names.get(model, model)

    def set_of(self, dataset: str) -> str:
        return self.results.setting.headline if dataset == self.tonight.setting.headline else dataset

    def stored(self, like: Metric) -> Metric:
        """Gives this night's counterpart of one of tonight's rows, as it was measured."""
        is_new = any(model and not self.name_of(model) for model in (like.model, like.versus))
        is_own = like.metric in self.tonight.setting.own_metrics
        if is_new or is_own != (like.metric in self.results.setting.own_metrics):
            return replace(like, value=None, basis="missing", facts={})
        row = self.results.get(
            like.metric,
            self.name_of(like.model),
            self.name_of(like.versus),
            on=self.set_of(like.dataset),
            of=like.of_class,
            variant=like.variant,
            within=like.slice,
        )
        setting = self.tonight.setting
        is_of_one_version = setting.is_of_versions(like.slice) and " & " not in like.slice
        if row.basis == "missing" and is_of_one_version and setting.define(like.metric).unit not in ("money", "count"):
            # A version inherits the model's history from the nights on which it did not run.
            return self.stored(replace(like, slice=""))
        return row

    def row(self, like: Metric) -> Metric | None:
        """Gives this night's counterpart of a row, repriced if need be, or None if the two cannot be compared."""
        row = self.stored(like)
        if row.value is None:
            return None
        definition = self.tonight.setting.define(like.metric)
        prices = _price_in(self.results, row), _price_in(self.tonight, like)
        if not (definition.is_net and any(prices)):
            return self._at_tonights_costs(row, like)
        cases = self.results.get("population", on=row.dataset, within=row.slice).value or 0.0
        then, now = (definition.moved_by(price, cases) for price in prices)
        gross = self._at_tonights_costs(row.plus(-then), like)
        return gross and gross.plus(now)

    def _at_tonights_costs(self, row: Metric, like: Metric) -> Metric | None:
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
        """Says whether the model had tonight's thresholds."""
        metrics = ["threshold", "threshold_review"] if self.tonight.setting.review else ["threshold"]
        pairs = [(self.results.get(each, self.name_of(model)), self.tonight.get(each, model)) for each in metrics]
        are_same = all((then.value, then.facts) == (now.value, now.facts) for then, now in pairs)
        return are_same and not self.tonight.model(model).ranks_by_gain

    @cached_property
    def gates(self) -> Sequence[Gate]:
        """The night's gates, or none if a new level has been accepted since."""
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
        """The gates, keyed by the `id` of the row that each judged."""
        by_row: dict[int, list[Gate]] = {}
        for gate in self.gates:
            row = gate.rule.row_in(self.results)
            if row.basis != "missing":
                by_row.setdefault(id(row), []).append(gate)
        return by_row

    def gates_on(self, like: Metric) -> list[Gate]:
        """Gives the gates that judged this night's counterpart of one of tonight's rows."""
        return self._gates_by_row.get(id(self.stored(like)), [])

    @cached_property
    def _failures(self) -> dict[tuple[str, str], list[Gate]]:
        """The failed gates, by model and slice."""
        found: dict[tuple[str, str], list[Gate]] = {}
        for gate in self.alarms:
            if gate.outcome == "failed" and gate.rule.model:
                found.setdefault((gate.rule.model, slice_key(gate.rule.slice)), []).append(gate)
        return found

    def failures_in(self, model: str, within: str = "") -> list[Gate]:
        """Gives the model's failed gates on the whole set, and in this slice."""
        name = self.name_of(model)
        places = dict.fromkeys(["", slice_key(within)])
        return [gate for place in places for gate in self._failures.get((name, place), ())]

    def failures_of(self, model: str) -> list[Gate]:
        name = self.name_of(model)
        return [gate for gate in self.alarms if name and gate.outcome == "failed" and gate.rule.model == name]


@dataclass(frozen=True)
class History:
    """An audit's earlier runs, which are opened only as needed. `runs` and every list of nights are newest first."""

    tonight: Evidence
    date: datetime.date
    spec: str
    runs: Sequence[PastRun]
    _opened: dict[datetime.date, Night | None] = field(default_factory=dict)

    def nights(self) -> Iterator[Night]:
        """Yields the earlier nights that had tonight's target."""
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
        """Yields the nights whose whole window is at the accepted level, unless they repeat the night before."""
        accepted = self.tonight.setting.accepted
        start = accepted.since + datetime.timedelta(self.tonight.setting.window - 1) if accepted else datetime.date.min
        nights = takewhile(lambda night: night.date >= start, self.nights())
        return (night for night in nights if not night.results.is_stuck)

    @property
    def span(self) -> int:
        """How many nights show what is usual."""
        return max(USUAL_NIGHTS, USUAL_WINDOWS * self.tonight.setting.window)

    def first_rows_of(self, date: datetime.date, dataset: str) -> datetime.date:
        """Gives the date of the first rows that were new in the run of `date`, which is tonight or an earlier night."""
        first, _ = self.days_of(date, dataset)
        before = next((night for night in self.nights() if night.date < date), None)
        if before is None:
            return first
        _, seen = self.days_of(before.date, dataset)
        return min(max(first, seen + datetime.timedelta(1)), date)

    def days_of(self, date: datetime.date, dataset: str) -> tuple[datetime.date, datetime.date]:
        """Gives the first and last day of a run's rows. A night that stored none is taken to lag as tonight does."""
        night = self._opened.get(date)
        sets = night.results.setting.sets if night else ()
        stored = next((each.days for each in sets if night and each.name == night.set_of(dataset)), None)
        if stored:
            return stored
        first, last = self.tonight.setting.set_named(dataset).days or (self.date, self.date)
        return first - (self.date - date), last - (self.date - date)


# What a model that knows nothing scores. The first of these that a model has is its skill.
AT_CHANCE = {"roc_auc": 0.5, "r2": 0.0, "kappa": 0.0}
# A model is near chance when it has lost this share of its usual lead over it.
LOST = 2 / 3


def skill_of(tonight: Evidence, model: str, dataset: str) -> Metric | None:
    built_in = (metric for metric in AT_CHANCE if metric not in tonight.setting.own_metrics)
    rows = (tonight.get(metric, model, on=dataset) for metric in built_in)
    return next((row for row in rows if row.value is not None), None)


def lead_over_chance(skill: Metric, nights: Iterable[Night]) -> float:
    """Gives the median lead over chance on these nights, or 0 if none had the figure."""
    leads = [then.number - AT_CHANCE[skill.metric] for night in nights if (then := night.row(skill))]
    return median(leads) if leads else 0.0


def is_near_chance(lead: float, usual_lead: float) -> bool:
    return usual_lead > 0 and lead < (1 - LOST) * usual_lead
