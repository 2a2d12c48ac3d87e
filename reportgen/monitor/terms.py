"""What must be the same on two nights for their figures to be compared, and money at tonight's prices."""

import json
import re
from functools import lru_cache
from math import sqrt
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from reportgen.results.records import Evidence, Metric, Setting
from reportgen.stats.intervals import Z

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
    """Some keys of a spec, as one text."""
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
    """What is predicted: the task, the target and, in a binary task, the two classes."""
    classes = setting.classes if setting.facts.acts_at_threshold else ()
    return setting.task, setting.target.casefold(), *classes


def is_same_problem(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Classes may be spelt anew, but not swapped."""
    are_swapped = len(first) > 2 and first[2:] == second[:1:-1]
    return first[:2] == second[:2] and not are_swapped


def meaningful_lines(spec: str) -> list[str]:
    lines = [line.strip() for line in spec.splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def former_name(model: str, tonight: dict[str, str], earlier: dict[str, str]) -> str:
    """A model is known by its source, and else by its name. Both arguments give each model's source.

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


def repriced(row: Metric, earlier: Evidence, tonight: Evidence) -> Metric | None:
    """Money from the earlier night's counts at tonight's prices. It is exact for like decisions and fixed costs."""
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
    return row.model_copy(update={"value": value, "se": se, "low": value - Z * se, "high": value + Z * se})


def total_weight(evidence: Evidence, row: Metric) -> float:
    return sum(evidence.number(cell, row.model, on=row.dataset) for cell in CELLS)


def cells_behind(row: Metric, evidence: Evidence) -> dict[str, float] | None:
    """The confusion cells behind a row."""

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
    """The mean and the standard deviation of what a case earns."""
    earns = {cell: -prices.number(f"cost_{cell}") for cell in CELLS}
    if is_gain:
        earns = {"tp": earns["tp"] - earns["fn"], "fp": earns["fp"] - earns["tn"], "fn": 0, "tn": 0}
    total = sum(cells.values())
    mean = sum(cells[cell] * earns[cell] for cell in CELLS) / total
    return mean, sqrt(sum(cells[cell] * (earns[cell] - mean) ** 2 for cell in CELLS) / total)
