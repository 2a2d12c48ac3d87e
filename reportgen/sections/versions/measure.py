"""Which versions scored each day's rows, and how those that ran on the same day differ."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from math import sqrt
from typing import NamedTuple, cast

import numpy as np

from reportgen.data.times import read_dates
from reportgen.errors import Refused
from reportgen.measure.eval_set import EvalSet, Measured, Summed, of_headline
from reportgen.measure.study import Study
from reportgen.numerals import AND_OTHERS, EMPTY, OTHER, rough
from reportgen.results.details import Contrast, Gap, VersionDay, Versions, WaitingDay
from reportgen.stats.arrays import Floats, Ints, sum_by
from reportgen.stats.disclosure import FEWEST_ROWS
from reportgen.stats.unpaired import Group, auc_of, difference, mean_of
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums
from reportgen.tasks.binary.actions import expected_regrets
from reportgen.tasks.binary.eval_set import BinarySet, scores_of

# Only the last days of a long table are looked at, and on each only the largest versions are compared.
MOST_DAYS = 90
MOST_COMPARED = 4
# The largest classes and slices, in whose shares two versions' rows are compared.
MOST_CLASSES = 8
MOST_SLICES = 24
# A version's AUC is counted in this many bins of its own scores.
BINS = 500
# The column that stands for the target among a cell's weights by category.
CLASSES = ""


class _Cell(NamedTuple):
    """The totals of one version's rows on one day. A pair is a weighted sum, and that of the squares."""

    rows: int
    weight: float
    squared_weight: float
    loss: tuple[float, float]
    truth: tuple[float, float]
    # For an AUC: the weight by class and bin.
    by_score: Floats | None
    # By column: the weight in each of its slices.
    by_category: dict[str, Floats]

    def mean(self, total: float, squares: float) -> Group:
        return mean_of(total, squares, self.weight, self.squared_weight)

    @property
    def result(self) -> Group | None:
        if self.by_score is None:
            return self.mean(*self.loss)
        return auc_of(self.by_score[0], self.by_score[1], self.weight**2 / self.squared_weight)


class _Totals(NamedTuple):
    # By the day's number, and the version's code.
    cells: dict[tuple[int, int], _Cell]
    # The losses by version, which show how far rows depend on each other.
    sums: Sums


def _is_binary(study: Study) -> bool:
    return study.catalogue.tasks[study.spec.task].acts_at_threshold


def _metric(study: Study) -> str:
    """Names what versions are compared in. Mistakes alone would favour a version that never acts on a rare class."""
    if study.spec.has_money:
        return "average_cost"
    if _is_binary(study):
        return "roc_auc"
    if study.data.target.names:
        return "error_rate"
    return "pinball_loss" if study.deciding_metric == "pinball_loss" else "mae"


def _dates(study: Study, eval_set: EvalSet) -> str | None:
    """Gives the column with each row's day, if there is one. `time` may hold numbers that only put rows in order."""
    table = study.sample_of(eval_set).table
    if not (study.spec.time and table.has(study.spec.time)):
        return None
    try:
        read_dates(table, study.spec.time)
    except Refused:
        return None
    return study.spec.time


def _versioned(study: Study, eval_set: EvalSet) -> dict[str, str]:
    slices = study.data.scored[eval_set.key].slices
    return {name: key for name, key in study.spec.version_slices.items() if name in study.rankers and key in slices}


def _regrets(study: Study, model: str) -> Callable[[ScoredRows], Floats]:
    """Leaves any budget aside, since the version with the higher scores would take it from the other."""
    if study.budget is None:
        return study.regrets(model)
    eval_set = cast(BinarySet, study.headline)
    return expected_regrets(eval_set, model, eval_set.acted_budget_aside(model))


def _bins(study: Study, model: str, column: str) -> Callable[[ScoredRows], Floats]:
    """Puts each row in a bin of its own version's scores, since two versions need not share a scale."""
    predictor = study.lineup.predictors[model]
    sample = study.sample_of(study.headline)
    scores, codes = scores_of(predictor, sample), sample.slice_codes(column)
    shares = np.arange(1, BINS) / BINS
    for_any = np.quantile(scores, shares, method="lower")
    edges = {code: np.quantile(scores[codes == code], shares, method="lower") for code in np.unique(codes).tolist()}

    def of_rows(rows: ScoredRows) -> Floats:
        scores, codes = scores_of(predictor, rows), rows.slice_codes(column)
        bins = np.zeros(len(rows))
        for code in np.unique(codes).tolist():
            bins[codes == code] = np.searchsorted(edges.get(code, for_any), scores[codes == code])
        return bins

    return of_rows


def _day_numbers(rows: ScoredRows, dates: str) -> Ints:
    return rows.from_source("days", lambda: read_dates(rows.source.table, dates).view(np.int64))


def _cells(
    rows: ScoredRows, column: str, dates: str | None, loss: Floats, bins: Floats | None
) -> Iterator[tuple[tuple[int, int], _Cell]]:
    slices = rows.source.slices
    width = len(slices[column].names)
    keys = rows.slice_codes(column).astype(np.int64)
    if dates:
        keys = keys + width * _day_numbers(rows, dates)
    categories = {key: (rows.slice_codes(key), len(each.names)) for key, each in slices.items()}
    if rows.classes:
        categories[CLASSES] = rows.cases.classes, rows.classes
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, own in zip(distinct.tolist(), np.split(order, starts[1:]), strict=True):
        weight = rows.cases.weight[own]
        truth = rows.cases.truth[own].astype(np.float64)
        by_score = None
        if bins is not None:
            by_score = sum_by((truth * BINS + bins[own]).astype(np.intp), weight, 2 * BINS).reshape(2, BINS)
        cell = _Cell(
            rows=len(own),
            weight=float(weight.sum()),
            squared_weight=float(weight @ weight),
            loss=(float(weight @ loss[own]), float(weight @ loss[own] ** 2)),
            truth=(float(weight @ truth), float(weight @ truth**2)),
            by_score=by_score,
            by_category={name: sum_by(codes[own], weight, size) for name, (codes, size) in categories.items()},
        )
        yield divmod(key, width), cell


def declare_totals(study: Study, _: EvalSet) -> Callable[[ScoredRows], dict[str, _Totals]] | None:
    columns = _versioned(study, study.headline)
    if not columns:
        return None
    dates = _dates(study, study.headline)
    regrets = {model: _regrets(study, model) for model in columns}
    bins = {model: _bins(study, model, key) for model, key in columns.items() if _metric(study) == "roc_auc"}

    def of_model(rows: ScoredRows, model: str) -> _Totals:
        column = columns[model]
        loss = regrets[model](rows)
        cells = dict(_cells(rows, column, dates, loss, bins[model](rows) if bins else None))
        by_version = rows.slice_codes(column), len(rows.source.slices[column].names)
        return _Totals(cells, Sums.of(rows, {"loss": loss}, by=by_version))

    return lambda rows: {model: of_model(rows, model) for model in columns}


TOTALS = Summed(declare_totals, of_headline)

# By the model, the day's number and the version's code.
_Counts = dict[tuple[str, int, int], int]


def declare_waiting(study: Study, eval_set: EvalSet) -> Callable[[ScoredRows], _Counts] | None:
    columns = _waiting_columns(study, eval_set)
    if not columns:
        return None
    dates = _dates(study, eval_set)
    # Rows without dates are at least as new as their set's first day.
    first, _ = study.data.days[eval_set.name] or (datetime.date.min, None)
    first_number = np.datetime64(first, "D").astype(np.int64)

    def of_rows(rows: ScoredRows) -> _Counts:
        days = _day_numbers(rows, dates) if dates else np.full(len(rows), first_number)
        found: _Counts = {}
        for model, column in columns.items():
            width = len(rows.source.slices[column].names)
            keys, counts = np.unique(days * width + rows.slice_codes(column), return_counts=True)
            found |= {(model, *divmod(int(key), width)): int(size) for key, size in zip(keys, counts, strict=True)}
        return found

    return of_rows


def _waiting_columns(study: Study, eval_set: EvalSet) -> dict[str, str]:
    """Gives the columns of versions in a held-out set whose days are known."""
    return _versioned(study, eval_set) if study.data.days.get(eval_set.name) else {}


def _of_waiting_sets(eval_set: EvalSet) -> bool:
    return not (eval_set.is_labelled or eval_set.is_slice)


WAITING = Summed(declare_waiting, _of_waiting_sets)


@dataclass(frozen=True)
class _Comparer:
    study: Study
    totals: _Totals
    # By code, without the empty cells and any pool of small versions.
    names: dict[int, str]
    # In words, each with its column and its code there.
    traits: dict[str, tuple[str, int]]

    def day(self, day: datetime.date | None, cells: dict[int, _Cell]) -> VersionDay:
        rows = sum(cell.rows for cell in cells.values())
        shown = [code for code, cell in cells.items() if code in self.names and cell.rows >= FEWEST_ROWS]
        shown.sort(key=lambda code: (-cells[code].rows, code))
        pairs = combinations(shown[:MOST_COMPARED], 2)
        return VersionDay(
            day=day,
            shares={self.names[code]: rough(cells[code].rows / rows) for code in shown},
            contrasts=tuple(filter(None, (self._contrast(cells, *pair) for pair in pairs))),
        )

    def _contrast(self, cells: dict[int, _Cell], code: int, other: int) -> Contrast | None:
        ours, theirs = cells[code].result, cells[other].result
        if ours is None or theirs is None:
            return None
        our_traits, their_traits = self._traits(cells[code]), self._traits(cells[other])
        dependence = self._dependence(code, other)
        # A trait such as the region is often the same in all of a group's rows.
        sizes, spec = self.study.headline.sizes, self.study.spec
        group_size = sizes.rows / sizes.groups if sizes.groups and (spec.group or spec.series) else 1.0
        return Contrast(
            version=self.names[code],
            versus=self.names[other],
            result=_gap(ours, theirs, dependence),
            traits={
                name: _gap(each, their_traits[name], max(dependence, group_size)) for name, each in our_traits.items()
            },
        )

    def _traits(self, cell: _Cell) -> dict[str, Group]:
        weights = {name: float(cell.by_category[column][code]) for name, (column, code) in self.traits.items()}
        outcome = (
            {} if CLASSES in cell.by_category else {f"the average {self.study.spec.target}": cell.mean(*cell.truth)}
        )
        return outcome | {name: cell.mean(weight, weight) for name, weight in weights.items()}

    def _dependence(self, code: int, other: int) -> float:
        """Gives the design effect: the factor by which groups of rows raise the variance of the difference."""
        sizes = self.study.headline.sizes
        if sizes.groups is None:
            return sizes.unit.copies
        independent = 0.0
        for version in (code, other):
            cells = (cell for (_, each), cell in self.totals.cells.items() if each == version)
            mean = mean_of(*np.sum([(*cell.loss, cell.weight, cell.squared_weight) for cell in cells], axis=0))
            independent += mean.spread / mean.size
        gap = self.totals.sums.mean("loss", code) - self.totals.sums.mean("loss", other)
        return max(gap.se**2 / independent if independent else 1.0, 1.0) * sizes.unit.copies


def _gap(ours: Group, theirs: Group, dependence: float) -> Gap:
    """Only the difference is stored, and roughly, so that no few rows can be worked out from the slices' figures."""
    value, se, weight = difference(ours, theirs)
    # Sums that are equal on paper differ in their last bits, which must not pass for a difference without noise.
    return Gap(rough(value) if se else 0.0, rough(se * sqrt(dependence)), rough(weight))


def _traits(study: Study, totals: _Totals) -> dict[str, tuple[str, int]]:
    """Chooses the classes and the slices in whose shares the versions' rows are compared."""
    weights: Counter[tuple[str, int]] = Counter()
    for cell in totals.cells.values():
        for column, by_code in cell.by_category.items():
            weights.update({(column, int(code)): by_code[code] for code in np.flatnonzero(by_code)})
    largest = sorted(weights, key=lambda each: (-rough(weights[each], 9), each))
    classes = study.data.target.names
    traits = {f"the share of {classes[code]}": (column, code) for column, code in largest if column == CLASSES}
    traits = dict(list(traits.items())[:MOST_CLASSES])
    if _is_binary(study):
        traits = {"the share of positives": (CLASSES, 1)}
    slices = study.data.scored[study.headline_key].slices
    of_cases = [each.key for each in study.spec.slicings if not any(map(study.spec.model_versioned_by, each.columns))]
    of_slices = [(column, code) for column, code in largest if column in of_cases][:MOST_SLICES]
    return traits | {f"the share of {slices[column].names[code]}": (column, code) for column, code in of_slices}


def _names(study: Study, eval_set: EvalSet, column: str) -> dict[int, str]:
    slices = study.data.scored[eval_set.key].slices[column].names
    versions = (name.removeprefix(f"{column}=").removesuffix(AND_OTHERS) for name in slices)
    return {code: name for code, name in enumerate(versions) if name not in (EMPTY, OTHER)}


def _waiting_days(study: Study, model: str) -> Iterator[WaitingDay]:
    for eval_set in study.waiting.values():
        column = _waiting_columns(study, eval_set).get(model)
        if column is None:
            continue
        names = _names(study, eval_set, column)
        by_day: dict[int, dict[int, int]] = {}
        for (of_model, number, code), rows in eval_set.totals(WAITING).items():
            if of_model == model:
                by_day.setdefault(number, {})[code] = rows
        for number in sorted(by_day)[-MOST_DAYS:]:
            counts = by_day[number]
            shown = {names[code]: rows for code, rows in counts.items() if code in names and rows >= FEWEST_ROWS}
            unnamed = sum(rows for code, rows in counts.items() if code not in names)
            rows = int(rough(sum(shown.values()))) if unnamed < FEWEST_ROWS else 0
            if shown:
                yield WaitingDay(day=np.datetime64(number, "D").item(), versions=tuple(sorted(shown)), rows=rows)


def measure(study: Study) -> Measured:
    for model, column in _versioned(study, study.headline).items():
        totals = study.headline.totals(TOTALS)[model]
        comparer = _Comparer(study, totals, _names(study, study.headline, column), _traits(study, totals))
        by_day: dict[int, dict[int, _Cell]] = {}
        for (number, code), cell in totals.cells.items():
            by_day.setdefault(number, {})[code] = cell
        has_dates = _dates(study, study.headline) is not None
        days = (
            comparer.day(np.datetime64(number, "D").item() if has_dates else None, by_day[number])
            for number in sorted(by_day)[-MOST_DAYS:]
        )
        yield Versions(
            model=model,
            metric=_metric(study),
            days=tuple(day for day in days if day.shares),
            waiting=tuple(_waiting_days(study, model)),
        )
