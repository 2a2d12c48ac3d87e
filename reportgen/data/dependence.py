"""What counts as one independent observation of a held-out set: a row, a group, or a period of time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from reportgen.data.cases import Rows, Unit
from reportgen.data.long_tables import FOLD
from reportgen.data.table import Table, words_of
from reportgen.data.target import Target
from reportgen.data.times import read_dates, read_period_numbers
from reportgen.errors import Refused
from reportgen.spec.schema import Spec
from reportgen.stats import dependence
from reportgen.stats.arrays import Floats, Ints, centred_within, is_level

R = TypeVar("R", bound=Rows)

# Nobody cross-validates again and again on more rows than this.
MOST_ROWS_WITH_COPIES = 1_000_000
REPEAT = re.compile(r"(cv.?)?rep(eat|etition)?(.?(id|no|number))?", re.IGNORECASE)
LEVEL_WITH_FOLDS = 0.01
LEVEL_WITHOUT_FOLDS = 1e-5
MOST_CLASSES_TESTED = 10
RANKS = 64


def with_unit(cases: R, outputs: Sequence[Floats], table: Table, spec: Spec, target: Target) -> R:
    """The same rows, with the unit and the allowance that their intervals need. `outputs` are those of the models."""
    if cases.group is not None and spec.group is None:
        cases = replace(cases, unit=Unit("id"))
    if cases.group is None and outputs and len(cases) <= MOST_ROWS_WITH_COPIES:
        copies = _copies(cases, outputs[0], table, target)
        cases = replace(cases, unit=Unit("row", inflation=copies, copies=copies))
    if spec.time is None or not table.has(spec.time):
        return cases
    with suppress(Refused):
        # A column that nothing else reads as time must not stop the audit here.
        return _with_periods(cases, outputs, *_times(table, spec.time), target)
    return cases


def _copies(cases: Rows, output: Floats, table: Table, target: Target) -> int:
    """A class says far less of which case a row is than a quantity does, so the table's other columns must help."""
    if not target.names:
        return dependence.copies_of_quantity(cases.truth, output - cases.truth)
    for header in filter(REPEAT.fullmatch, table.headers):
        rows = pd.crosstab(table.distinct(header)[0], cases.classes)
        if len(rows) > 1 and (rows.nunique() == 1).all():
            return len(rows)
    has_folds = any(re.search(FOLD, words_of(header)) for header in table.headers)
    level = LEVEL_WITH_FOLDS if has_folds else LEVEL_WITHOUT_FOLDS
    scores = output if output.ndim == 1 else _chance_of_truth(cases, output)
    return dependence.copies_of_classes(cases.classes, scores, level)


def _times(table: Table, time: str) -> tuple[Floats, str]:
    """Each row's day as a number, or else its own number, and what one such period is called."""
    numbers = read_period_numbers(table, time)
    return (read_dates(table, time).astype(np.float64), "day") if numbers is None else (numbers, "period")


def groups_of_time(table: Table, time: str, unit: Unit) -> Ints:
    """For more rows of a set whose unit is a period, or a run of periods."""
    return np.searchsorted(unit.starts, _times(table, time)[0], side="right")


def _with_periods(cases: R, outputs: Sequence[Floats], times: Floats, noun: str, target: Target) -> R:
    """The longest clusters of time that differ become the unit, unless the groups hold more of the variance."""
    period, _ = pd.factorize(times, sort=True)
    for clustering in reversed(dependence.clusterings(period)):
        crossing = dependence.Crossing(clustering, cases.group)
        spreads = [crossing.spread(_influence(cases, signal)) for signal in _signals(cases, outputs, target)]
        if not spreads or not crossing.differs(spreads):
            continue
        with_clusters = dependence.shortfall((each.by_cluster, each.by_both) for each in spreads)
        with_groups = dependence.shortfall((each.by_group, each.by_both) for each in spreads)
        if cases.group is not None and with_groups < with_clusters:
            return replace(cases, unit=cases.unit._replace(inflation=with_groups, period=noun))
        # Copies of a case share its period, and so need no allowance of their own.
        starts = tuple(pd.Series(times).groupby(clustering.cluster).min()[1:])
        unit = Unit(noun, with_clusters, period=noun, periods_in_a_run=clustering.length, starts=starts)
        return replace(cases, group=clustering.cluster.astype(np.intp), unit=unit)
    return cases


def _influence(cases: Rows, signal: Floats) -> Floats:
    return (signal - cases.mean(signal)) * cases.weight


def _signals(cases: Rows, outputs: Sequence[Floats], target: Target) -> Iterator[Floats]:
    """The values by row whose means drive the report: outcomes, amounts, each model's level and skill, and its lead."""
    yield from _varying(*_outcomes(cases, target), *cases.cost.values())
    first_skill = None
    for output in outputs:
        level, skill = _level_and_skill(cases, output, target)
        yield from _varying(level, skill)
        if first_skill is None:
            first_skill = skill
        else:
            yield from _varying(skill - first_skill)


def _varying(*signals: Floats) -> Iterator[Floats]:
    return (signal for signal in signals if not is_level(signal))


def _outcomes(cases: Rows, target: Target) -> list[Floats]:
    if len(target.names) <= 2:
        return [cases.truth]
    commonest = np.argsort(-np.bincount(cases.classes), kind="stable")[:MOST_CLASSES_TESTED]
    return [(cases.classes == each).astype(np.float32) for each in commonest]


def _level_and_skill(cases: Rows, output: Floats, target: Target) -> tuple[Floats, Floats]:
    if not target.names:
        errors = output - cases.truth
        return errors, np.abs(errors)
    if output.ndim == 2:
        return _chance_of_truth(cases, output), (output.argmax(axis=1) == cases.classes) * 1.0
    edges = np.quantile(output, np.arange(1, RANKS) / RANKS)
    rank = (np.searchsorted(edges, output) + np.searchsorted(edges, output, side="right")) / 2
    # Nearly each row's influence on the AUC.
    within_class = centred_within(cases.classes, rank * cases.weight, cases.weight) / cases.weight
    return rank, within_class * (cases.truth - cases.mean(cases.truth))


def _chance_of_truth(cases: Rows, output: Floats) -> Floats:
    return output[np.arange(len(cases)), cases.classes]
