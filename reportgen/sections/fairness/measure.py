"""Each group's share of favourable outcomes and its error rates, against those of its attribute's reference.

A share has Wilson's interval at its effective size. Ratios and differences combine two such intervals, with the
correlation of their estimates, by the method of variance estimates recovery (Zou and Donner 2008).
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import combinations, compress, product
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from reportgen.data.load import Data
from reportgen.data.pooling import with_pool
from reportgen.data.slices import Cut, Sliced, cut_as
from reportgen.data.table import Table, class_key, matching, name_key
from reportgen.errors import Problem
from reportgen.measure.eval_set import Measured, Summed, of_all_sets
from reportgen.numerals import AND_OTHERS, count, listed
from reportgen.results.records import Finding, Metric, Skipped
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, Ints, first_true, merged
from reportgen.stats.disclosure import FEWEST_ROWS
from reportgen.stats.intervals import Estimate, undefined, wilson
from reportgen.summary.rows import Numbering, ScoredRows, Sizes
from reportgen.summary.sums import Linear, Sums
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy

SHARE = "favourable_share"
ERRORS = ("wrongly_denied", "wrongly_favoured")
# A standard error under this is only rounding.
NEGLIGIBLE = 1e-12
SQUARES = "squares"


class _Totals(NamedTuple):
    """One attribute's totals on a set."""

    # By each of the attribute's values that has rows.
    sizes: dict[str, Sizes]
    # By value and class: how much each model acts on and leaves, and the rows' weights once more, for their squares.
    sums: Sums


def _models(study: BinaryStudy) -> list[str]:
    return [model for model in study.headline.rankers if study.has_labels or _is_decided_without_labels(study, model)]


def _samples(study: BinaryStudy) -> list[BinarySet]:
    """Gives the rows whose decisions count. Who is declined often never gets a label, so those are among them."""
    headline = study.headline
    waiting = _waiting(study)
    # They cannot be reweighted to a stated prevalence.
    if waiting is None or headline.sizes.fixed_shares:
        return [headline]
    is_decided = all(each in waiting.rankers and _is_decided_without_labels(study, each) for each in _models(study))
    return [headline, waiting] if is_decided else [headline]


def _waiting(study: BinaryStudy) -> BinarySet | None:
    """Gives the rows without labels, beside some that have them."""
    return study.waiting.get(study.data.headline) if study.has_labels else None


def _cut_of(study: BinaryStudy, column: str) -> Cut:
    return study.data.scored[study.headline_key].slices[column].cuts[0]


def _values_of(study: BinaryStudy, column: str) -> list[str]:
    """Lists an attribute's values before any is pooled, as they are spelt in the headline set."""

    def work() -> list[str]:
        shown = (study.data.with_witnesses or study.data).scored
        sliced = (cut_as(shown[each.key].table, column, _cut_of(study, column)) for each in _samples(study))
        return list(dict.fromkeys(name for each in sliced for name in each.names))

    return study.headline.remembered((_values_of, column), work)


def declare_totals(study: BinaryStudy, eval_set: BinarySet) -> Callable[[ScoredRows], dict[str, _Totals]] | None:
    if study.spec.fairness is None or eval_set not in _samples(study):
        return None
    acted = {model: study.acted(model, eval_set) for model in _models(study)}
    cuts = {column: (_cut_of(study, column), _values_of(study, column)) for column in study.spec.attributes}

    def totals_of(column: str, rows: ScoredRows, quantities: dict[Hashable, Floats]) -> _Totals:
        cut, values = cuts[column]
        sliced = rows.from_source(("attribute", column), lambda: _numbered(rows.source.table, column, cut, values))
        sizes = {values[code]: Sizes.of(rows.take(np.flatnonzero(sliced == code))) for code in np.unique(sliced)}
        return _Totals(sizes, Sums.of(rows, quantities, by=(2 * sliced + rows.binary.label, 2 * len(values))))

    def summarise(rows: ScoredRows) -> dict[str, _Totals]:
        quantities: dict[Hashable, Floats] = {SQUARES: rows.cases.weight}
        for model, acted_in in acted.items():
            parts = acted_in(rows)
            quantities |= {(model, True): parts, (model, False): 1 - parts}
        return {column: totals_of(column, rows, quantities) for column in cuts}

    return summarise


TOTALS = Summed(declare_totals, of_all_sets)


def _numbered(table: Table, column: str, cut: Cut, values: list[str]) -> Ints:
    sliced = cut_as(table, column, cut)
    place = {value: number for number, value in enumerate(values)}
    # A name that no row has, such as that of empty cells, need not be among the values.
    return np.array([place.get(name, 0) for name in sliced.names])[sliced.codes]


def measure(study: BinaryStudy) -> Measured:
    if study.spec.fairness is None:
        return
    yield from _attributes_as_features(study)
    models = _models(study)
    for model in study.headline.rankers:
        if model not in models:
            reason = "Without labels, its threshold or its reviewers' answers are not known."
            yield Skipped(section="fairness", model=model, reason=reason)
    for column in study.spec.attributes if models else ():
        yield from _Review(study, models, column).records()


def _is_decided_without_labels(study: BinaryStudy, model: str) -> bool:
    return study.review is None and not study.threshold_needs_labels(model)


def _attributes_as_features(study: BinaryStudy) -> Measured:
    """Warns when models fitted here read a fairness attribute as a feature, which is seldom meant."""
    spec = study.spec
    features = study.data.scored[study.headline_key].features
    is_fitted_here = any(each.recipe is not None for each in study.lineup.predictors.values())
    if features is None or not is_fitted_here or (spec.features and spec.features.include is not None):
        return
    attributes = set(map(name_key, spec.attributes))
    if used := [f'"{name}"' for name in features.columns if name_key(name) in attributes]:
        text = (
            f"The models fitted here read {listed(used)}, from the fairness review. "
            "Put any that must not decide in features.exclude, or confirm them in features.include."
        )
        yield Finding(level="warning", code="attribute_as_feature", text=text)


# The reference.


def _group_named(column: str, value: str, names: list[str]) -> str | None:
    """Gives the slice that a reference means, however either is spelt."""
    prefix = f"{column}="
    wanted = {class_key(value), class_key(value.removeprefix(prefix))}
    return next(
        (name for name in names if class_key(name.removeprefix(prefix).removesuffix(AND_OTHERS)) in wanted), None
    )


def _values(column: str, names: list[str]) -> str:
    return listed([f'"{name.removeprefix(f"{column}=")}"' for name in names] or ["none"])


def unknown_references(loaded: LoadedSpec, data: Data) -> Iterator[Problem]:
    """Reports each reference group that no row has.

    One that only has too few headline rows gets a warning elsewhere.
    """
    for column, attribute in loaded.spec.attributes.items():
        sliced = [each.slices[column] for each in data.scored.values() if column in each.slices]
        names = list(dict.fromkeys(each.names[code] for each in sliced for code in np.unique(each.codes)))
        if _group_named(column, attribute.reference, names):
            continue
        is_by_value = all(isinstance(each.cuts[0], dict) for each in sliced)
        tables = (table for table in data.tables.values() if table.has(column))
        if is_by_value and any(matching(table, column, class_key(attribute.reference)).any() for table in tables):
            continue
        cause = f'"{attribute.reference}" is not a group of {column}, which has {_values(column, names)}'
        fix = "name one of those" if is_by_value else "name one of those, or cut the column with `edges` or `by`"
        yield loaded.origin.problem(loaded.spec.place_of_attribute(column), cause, fix)


# Shares, ratios and differences.


class _Figure(NamedTuple):
    """An estimate, with its linear form in the sums of each of the sets that it is from."""

    value: float
    low: float
    high: float
    se: float
    forms: list[Linear]

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, self.se)


def _weighted_share(totals: list[tuple[Sums, list[int]]], model: str, acts: bool, units: float) -> _Figure | None:
    """Gives the share that is acted on, or left, in some categories of each set's sums. None if they have no rows."""
    hit, missed, squares = (
        sum(sums.total(name, among).value for sums, among in totals)
        for name in ((model, acts), (model, not acts), SQUARES)
    )
    total = hit + missed
    if not total:
        return None
    share = hit / total
    forms = [
        (sums.total((model, acts), among) - sums.total(among=among) * share) * (1 / total) for sums, among in totals
    ]
    errors = [each.se for each in forms]
    # A customer may have rows both with and without labels. The sum holds however those are related.
    se = sum(errors) if any(sums.unit_tables for sums, _ in totals) else hypot(*errors)
    # As many equal, independent rows as would give that error, and no more than Kish's size.
    size = min(total**2 / squares, share * (1 - share) / se**2 if se > NEGLIGIBLE else units)
    interval = wilson(share, size)
    assert interval.low is not None
    assert interval.high is not None
    return _Figure(share, interval.low, interval.high, sqrt(share * (1 - share) / size), forms)


def _correlation(first: _Figure, second: _Figure) -> float:
    errors = [(one.se, other.se, (one - other).se) for one, other in zip(first.forms, second.forms, strict=True)]
    of_first, of_second, of_difference = np.square(errors).sum(axis=0).tolist()
    if min(of_first, of_second) < NEGLIGIBLE**2:
        return 0.0
    return float(np.clip((of_first + of_second - of_difference) / (2 * sqrt(of_first * of_second)), -1, 1))


def _less(first: _Figure, second: _Figure, correlation: float, times: float = 1.0) -> Estimate:
    """Estimates first - times * second, with its interval."""

    def combined(one: float, other: float) -> float:
        return sqrt(max(one**2 + (times * other) ** 2 - 2 * correlation * one * times * other, 0.0))

    value = first.value - times * second.value
    down = combined(first.value - first.low, second.high - second.value)
    up = combined(first.high - first.value, second.value - second.low)
    return Estimate(value, value - down, value + up, combined(first.se, second.se))


def _ratio(first: _Figure, second: _Figure, correlation: float) -> _Figure:
    """Estimates first / second. Its interval holds each r for which that of first - r * second holds zero."""
    ratio = first.value / second.value
    less = partial(_less, first, second, correlation)
    low = first_true(lambda r: (less(r).low or 0) <= 0, first.low / second.high, ratio, steps=50)
    high = first_true(lambda r: (less(r).high or 0) < 0, ratio, first.high / second.low, steps=50)

    forms = [(one - other * ratio) * (1 / second.value) for one, other in zip(first.forms, second.forms, strict=True)]
    return _Figure(ratio, low, high, (less(ratio).se or 0) / second.value, forms)


# One attribute.


class _Group(NamedTuple):
    name: str
    # Its rows as a slice, which knows how few independent units they are.
    eval_set: BinarySet
    # By metric and model. A rate that is among no rows is left out.
    rates: Mapping[tuple[str, str], _Figure]


@dataclass(frozen=True)
class _Review:
    study: BinaryStudy
    models: list[str]
    column: str

    @property
    def spec(self) -> Spec:
        return self.study.spec

    @property
    def favourable(self) -> str:
        assert self.spec.fairness is not None
        return self.spec.fairness.favourable

    @cached_property
    def eval_sets(self) -> list[BinarySet]:
        return _samples(self.study)

    @cached_property
    def totals(self) -> list[_Totals]:
        return [each.totals(TOTALS)[self.column] for each in self.eval_sets]

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The values in each group. They are pooled by all their rows, since a group may have hardly any labels."""
        found = [value for each in self.totals for value in _values_of(self.study, self.column) if value in each.sizes]
        rows = {value: sum(each.sizes[value].rows for each in self.totals if value in each.sizes) for value in found}
        values = Sliced(np.arange(len(rows)), [f"{self.column}={value}" for value in rows])
        pooled = with_pool(self.column, values, np.array(list(rows.values())))
        return {name: list(compress(rows, pooled.codes == code)) for code, name in enumerate(pooled.names)}

    def records(self) -> Measured:
        is_all_pooled = len(self.groups) == 1 and len(*self.groups.values()) > 1
        names = [] if is_all_pooled else list(self.groups)
        value = self.spec.attributes[self.column].reference
        name = _group_named(self.column, value, names)
        if name is None:
            text = (
                f'Fairness by {self.column} was not compared: its reference, "{value}", has no rows here or was pooled '
                f"with groups of under {FEWEST_ROWS} rows. Its groups here: {_values(self.column, names)}."
            )
            yield Finding(level="warning", code="no_reference", text=text)
            reason = undefined("its reference has too few rows")
            for name in names:
                rows = (self.study.headline.row("impact_ratio", reason, model) for model in self.models)
                yield from (replace(row, slice=name) for row in rows)
            return
        reference = self._group(name)
        for name in names:
            yield from self._of_group(reference, name)

    def _group(self, name: str) -> _Group:
        values = self.groups[name]
        sizes = [reduce(merged, map(each.sizes.get, values), None) for each in self.totals]
        rows = [each.rows if each else 0 for each in sizes]
        has_labels = self.study.has_labels and rows[0] >= FEWEST_ROWS
        having = 0 if has_labels else int(np.argmax(rows))
        own_sizes = sizes[having]
        assert own_sizes is not None
        eval_set = self.eval_sets[having]
        sliced = replace(eval_set, sizes=Numbering.of_slice(own_sizes).sizes, whole=eval_set, slice_name=name)
        numbers = list(map(_values_of(self.study, self.column).index, values))
        acts = self.favourable == "act"
        # For each rate: the labels of the rows that it is among, and whether it counts those that are acted on.
        kinds = {
            SHARE: ([0, 1], acts),
            "wrongly_denied": ([int(acts)], not acts),
            "wrongly_favoured": ([int(not acts)], acts),
        }
        rates = {}
        for metric, model in product((SHARE, *ERRORS) if has_labels else (SHARE,), self.models):
            labels, counts_acted = kinds[metric]
            among = [2 * number + label for number in numbers for label in labels]
            totals = [(each.sums, among) for each in self.totals[: len(self._samples_for(metric))]]
            if rate := _weighted_share(totals, model, counts_acted, sliced.sizes.groups or np.inf):
                rates[metric, model] = rate
        return _Group(name, sliced, rates)

    def _samples_for(self, metric: str) -> list[BinarySet]:
        return self.eval_sets[:1] if metric.startswith(ERRORS) else self.eval_sets

    def _of_group(self, reference: _Group, name: str) -> Measured:
        group = reference if name == reference.name else self._group(name)
        # A comparison is no surer than the side with fewer independent units.
        thinner = min(group.eval_set, reference.eval_set, key=lambda each: each.sizes.groups or each.sizes.rows)
        own_row = partial(self._row, group.eval_set, name, reference.name)
        compared_row = partial(self._row, thinner, name, reference.name)
        ratios = {}
        for model in self.models:
            share, of_reference = group.rates[SHARE, model], reference.rates[SHARE, model]
            yield own_row(SHARE, share.estimate, model)
            if not of_reference.value:
                yield own_row("impact_ratio", undefined("nobody in the reference gets the favourable outcome"), model)
            elif group is reference:
                yield own_row("impact_ratio", Estimate(1.0), model)
            else:
                ratios[model] = _ratio(share, of_reference, self._between_groups(SHARE, share, of_reference))
                yield compared_row("impact_ratio", ratios[model].estimate, model)
            for metric in ERRORS if self.study.has_labels else ():
                rate, usual = group.rates.get((metric, model)), reference.rates.get((metric, model))
                no_rows = undefined("too few labelled rows")
                yield own_row(metric, rate.estimate if rate else no_rows, model)
                if group is not reference:
                    gap = _less(rate, usual, self._between_groups(metric, rate, usual)) if rate and usual else no_rows
                    yield compared_row(f"{metric}_gap", gap, model)

        rivals = {self.spec.champion, *(gate.beats or gate.versus for gate in self.spec.gates)}
        for model, versus in (pair for pair in combinations(ratios, 2) if not rivals.isdisjoint(pair)):
            change = _less(ratios[model], ratios[versus], _correlation(ratios[model], ratios[versus]))
            yield compared_row("impact_ratio", change, model, versus)
            yield compared_row("impact_ratio", change.times(-1), versus, model)

    def _between_groups(self, metric: str, first: _Figure, second: _Figure) -> float:
        """Gives the correlation of two groups' estimates. The groups share no row, but may share days or customers."""
        eval_sets = self._samples_for(metric)
        return 0.0 if all(each.sizes.independent for each in eval_sets) else _correlation(first, second)

    def _row(
        self,
        eval_set: BinarySet,
        name: str,
        reference: str,
        metric: str,
        estimate: Estimate,
        model: str,
        versus: str = "",
    ) -> Metric:
        if estimate.value is not None:
            estimate = estimate.marked("favourable", self.favourable).marked("against", reference)
        waiting = _waiting(self.study)
        if waiting and len(self._samples_for(metric)) == 1:
            estimate = estimate.marked("omitted", f"without the {count(waiting.sizes.rows, 'row')} with no label")
        row = eval_set.row(metric, estimate, model, versus)
        # Widening for few units can carry a ratio's interval under zero.
        is_negative = metric == "impact_ratio" and not versus and row.low is not None and row.low < 0
        return replace(row, slice=name, low=0.0 if is_negative else row.low)
