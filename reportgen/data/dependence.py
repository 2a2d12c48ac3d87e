"""What counts as one independent observation of a held-out set: a row, a group, or a period of time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from reportgen.data.cases import Rows, Unit, numbered
from reportgen.data.long_tables import FOLD, REPEAT
from reportgen.data.row_reading import repeated_ids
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
LEVEL_FOR_RUNS = 0.04
# Groups are nested in time if only this share of them reach into another cluster.
STRAY_GROUPS = 0.1
LEVEL_WITH_FOLDS = 0.01
LEVEL_WITHOUT_FOLDS = 1e-5
MOST_CLASSES_TESTED = 10
RANKS = 64
MOST_ROWS_FOR_RANKS = 50_000


def with_unit(cases: R, outputs: Sequence[Floats], table: Table, spec: Spec, target: Target) -> R:
    """The same rows, with the units that their intervals need. `outputs` are those of the models."""
    if cases.group is not None and spec.group is None:
        cases = replace(cases, unit=Unit("ids"))
    if cases.group is None and outputs and _is_labelled(cases) and len(cases) <= MOST_ROWS_WITH_COPIES:
        cases = replace(cases, unit=Unit(copies=_copies(cases, outputs[0], table, target)))
    if spec.time is None or not table.has(spec.time):
        return cases
    with suppress(Refused):
        # A column that nothing else reads as time must not stop the audit here.
        return _with_periods(cases, outputs, *_times(table, spec.time), target)
    return cases


def case_numbers(table: Table, spec: Spec, cases: Rows, outputs: Sequence[Floats], target: Target) -> Ints | None:
    """Which rows are one case, where an id or a repeated quantity tells that some are."""
    ids = repeated_ids(table, spec.id)
    if ids is not None or target.names or len(cases) > MOST_ROWS_WITH_COPIES:
        return ids
    has_copies = any(dependence.copies_of_quantity(cases.truth, each) > 1 for each in outputs[:1])
    return pd.factorize(cases.truth)[0] if has_copies else None


def _is_labelled(cases: Rows) -> bool:
    return not np.isnan(cases.truth[0])


def _copies(cases: Rows, output: Floats, table: Table, target: Target) -> int:
    """A class says far less of which case a row is than a quantity does, so the table's other columns must help."""
    if not target.names:
        return dependence.copies_of_quantity(cases.truth, output)
    names = {header: words_of(header) for header in table.headers}
    has_folds = any(re.search(FOLD, name) for name in names.values())
    for header, name in names.items():
        # Without folds, a "rep" or a "state" may be anything.
        if re.search(REPEAT, name) and (has_folds or name.startswith("repe")):
            rows = pd.crosstab(table.distinct(header)[0], cases.classes)
            if len(rows) > 1 and (rows.nunique() == 1).all():
                return len(rows)
    scores = output if output.ndim == 1 else _chance_of_truth(cases, output)
    return dependence.copies_of_classes(cases.classes, scores, LEVEL_WITH_FOLDS if has_folds else LEVEL_WITHOUT_FOLDS)


def _times(table: Table, time: str) -> tuple[Floats, str]:
    """Each row's day as a number, or else its own number, and what such periods are called."""
    numbers = read_period_numbers(table, time)
    return (read_dates(table, time).astype(np.float64), "days") if numbers is None else (numbers, "periods")


def groups_of_time(table: Table, time: str, unit: Unit) -> Ints:
    """For more rows of a set whose groups are periods."""
    return np.searchsorted(unit.starts, _times(table, time)[0], side="right")


def _with_periods(cases: R, outputs: Sequence[Floats], times: Floats, noun: str, target: Target) -> R:
    """Periods that differ become the groups, or clusters across the groups. Runs of periods that differ are clusters.

    The fewer the periods, the more a missed difference costs, so G of them are tested at the level 1 / G.
    """
    period, values = pd.factorize(times, sort=True)
    if len(values) < dependence.FEWEST_PERIODS:
        return cases
    runs = dependence.runs_of(period)
    cell = None if cases.group is None else numbered(cases.group * len(values) + period)
    tests = [dependence.Nesting.of(cell, period), *([] if runs is None else [dependence.Nesting.of(period, runs)])]
    influences = (_influence(cases, signal) for signal in _signals(cases, outputs, target))
    p = np.array([[test.p_of_alike(each) for test in tests] for each in influences]).reshape(-1, len(tests))
    cluster: Ints = period
    called = noun
    if runs is not None and dependence.any_below(p[:, 1].tolist(), LEVEL_FOR_RUNS):
        cluster, called = runs, f"runs of {noun}"
    elif not dependence.any_below(p[:, 0].tolist(), 1 / len(values)):
        return cases
    if cases.group is not None and _reach_across(cases.group, period):
        unit = Unit(cases.unit.groups, called, not _reach_across(cases.group, cluster), noun)
        return replace(cases, cluster=cluster, unit=unit)
    # Copies of a case share its period, and so need no allowance of their own.
    unit = Unit(noun, called, is_nested=True, periods=noun, starts=tuple(values[1:]))
    return replace(cases, group=period, cluster=None if cluster is period else cluster, unit=unit)


def _reach_across(group: Ints, cluster: Ints) -> bool:
    """Whether more than a few stray groups lie in several clusters."""
    cells = len(pd.unique(group * (int(cluster.max()) + 1) + cluster))
    return bool(cells > (1 + STRAY_GROUPS) * (group.max() + 1))


def _influence(cases: Rows, signal: Floats) -> Floats:
    return (signal - cases.mean(signal)) * cases.weight


def _signals(cases: Rows, outputs: Sequence[Floats], target: Target) -> Iterator[Floats]:
    """The values by row whose means drive the report: outcomes, amounts, each model's level and skill, and its lead."""
    if not _is_labelled(cases):
        yield from _varying(*(_ranks(each) if each.ndim == 1 else each.max(axis=1) for each in outputs))
        return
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
    rank = _ranks(output)
    # Nearly each row's influence on the AUC.
    within_class = centred_within(cases.classes, rank * cases.weight, cases.weight) / cases.weight
    return rank, within_class * (cases.truth - cases.mean(cases.truth))


def _ranks(values: Floats) -> Floats:
    """Rough ones, which need no sort of all the rows."""
    edges = np.quantile(values[:: 1 + len(values) // MOST_ROWS_FOR_RANKS], np.arange(1, RANKS) / RANKS)
    return np.searchsorted(edges, values, side="right") * 1.0


def _chance_of_truth(cases: Rows, output: Floats) -> Floats:
    return output[np.arange(len(cases)), cases.classes]
