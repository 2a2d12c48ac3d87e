"""Each group's share of favourable outcomes and its error rates, against those of its attribute's reference.

A share has Wilson's interval at its effective size. Ratios and differences combine two such intervals, with the
correlation of their estimates, by the method of variance estimates recovery (Zou and Donner 2008).
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations, compress
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from reportgen.data.labels import class_key, matching
from reportgen.data.load import Data
from reportgen.data.pooling import with_pool
from reportgen.data.slices import Cut, Sliced, cut_as
from reportgen.data.table import name_key
from reportgen.errors import Problem
from reportgen.measure.sample import Measured
from reportgen.measure.spread import Influence, Scored, standard_errors
from reportgen.numerals import count
from reportgen.phrases import AND_OTHERS, listed
from reportgen.results.records import Finding, Metric, Skipped
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, dot
from reportgen.stats.bisection import first_true
from reportgen.stats.disclosure import FEWEST_ROWS
from reportgen.stats.intervals import Estimate, undefined, wilson
from reportgen.stats.threads import cached
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy

SHARE = "favourable_share"
ERRORS = ("wrongly_denied", "wrongly_favoured")
# A standard error under this is only rounding.
NEGLIGIBLE = 1e-12

OfPart = Callable[[BinarySample], Floats]


def measure(study: BinaryStudy) -> Measured:
    if study.spec.fairness is None:
        return
    yield from _attributes_as_features(study)
    models = []
    for model in study.headline.rankers:
        if study.has_labels or _is_decided_without_labels(study, model):
            models.append(model)
        else:
            reason = "Without labels, its threshold or its reviewers' answers are not known."
            yield Skipped(section="fairness", model=model, reason=reason)
    if models:
        reviews = [_Review(study, models, column) for column in study.spec.attributes]
        yield from study.headline.gathered(_Review.records, reviews)


def _is_decided_without_labels(study: BinaryStudy, model: str) -> bool:
    return study.review is None and not study.threshold_needs_labels(model)


def _attributes_as_features(study: BinaryStudy) -> Measured:
    """Like any slice, an attribute stays a feature. That is seldom meant, so it is said."""
    spec = study.spec
    features = study.headline.source.features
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
    """The slice that a reference means, however either is spelt."""
    prefix = f"{column}="
    wanted = {class_key(value), class_key(value.removeprefix(prefix))}
    return next(
        (name for name in names if class_key(name.removeprefix(prefix).removesuffix(AND_OTHERS)) in wanted), None
    )


def _values(column: str, names: list[str]) -> str:
    return listed([f'"{name.removeprefix(f"{column}=")}"' for name in names] or ["none"])


def unknown_references(loaded: LoadedSpec, data: Data) -> Iterator[Problem]:
    """A reference that no row has. One that only has too few rows in the headline set is a warning."""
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
    """An estimate, with each row's influence on it for each of the samples that it is from."""

    value: float
    low: float
    high: float
    se: float
    influences: list[Influence]

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, self.se)


def _weighted_share(
    samples: list[BinarySample], weights: list[OfPart], hits: list[OfPart], units: float
) -> _Figure | None:
    """`weights` are 0 outside the rows that it is among. None if there are no such rows."""

    def sums(weight_of: OfPart, hit_of: OfPart, part: BinarySample) -> Floats:
        weight = weight_of(part)
        hit = hit_of(part)
        return np.array([dot(weight, hit), dot(weight, 1 - hit), dot(weight, weight)])

    def influence(weight_of: OfPart, hit_of: OfPart, part: BinarySample) -> Floats:
        effects: Floats = weight_of(part) * (hit_of(part) - share) / total
        return effects

    by_sample = [each.summed(partial(sums, weights[place], hits[place])) for place, each in enumerate(samples)]
    hit, missed, squares = np.sum(by_sample, axis=0).tolist()
    total = hit + missed
    if not total:
        return None
    share = hit / total
    influences: list[Influence] = [partial(influence, *own) for own in zip(weights, hits, strict=True)]
    errors = [
        standard_errors(each, {"": Scored(share, own)})[""] for each, own in zip(samples, influences, strict=True)
    ]
    # A customer may have rows both with and without labels. The sum holds however those are related.
    se = sum(errors) if any(each.groups for each in samples) else hypot(*errors)
    # As many equal, independent rows as would give that error, and no more than Kish's size.
    size = min(total**2 / squares, share * (1 - share) / se**2 if se > NEGLIGIBLE else units)
    interval = wilson(share, size)
    assert interval.low is not None
    assert interval.high is not None
    return _Figure(share, interval.low, interval.high, sqrt(share * (1 - share) / size), influences)


def _correlation(samples: list[BinarySample], first: _Figure, second: _Figure) -> float:
    variances = np.zeros(3)
    for sample, *influences in zip(samples, first.influences, second.influences, strict=True):
        both = {name: Scored(0.0, each) for name, each in zip("ab", influences, strict=True)}
        errors = standard_errors(sample, both, [("a", "b")])
        variances += np.square([errors["a"], errors["b"], errors["a", "b"]])
    of_first, of_second, of_difference = variances.tolist()
    if min(of_first, of_second) < NEGLIGIBLE**2:
        return 0.0
    return float(np.clip((of_first + of_second - of_difference) / (2 * sqrt(of_first * of_second)), -1, 1))


def _less(first: _Figure, second: _Figure, correlation: float, times: float = 1.0) -> Estimate:
    """first - times * second."""

    def combined(one: float, other: float) -> float:
        return sqrt(max(one**2 + (times * other) ** 2 - 2 * correlation * one * times * other, 0.0))

    value = first.value - times * second.value
    down = combined(first.value - first.low, second.high - second.value)
    up = combined(first.high - first.value, second.value - second.low)
    return Estimate(value, value - down, value + up, combined(first.se, second.se))


def _ratio(first: _Figure, second: _Figure, correlation: float) -> _Figure:
    """Its interval holds each r for which that of first - r * second holds zero."""
    ratio = first.value / second.value
    less = partial(_less, first, second, correlation)
    low = first_true(lambda r: (less(r).low or 0) <= 0, first.low / second.high, ratio, steps=50)
    high = first_true(lambda r: (less(r).high or 0) < 0, ratio, first.high / second.low, steps=50)

    def influence(of_first: Influence, of_second: Influence, part: BinarySample) -> Floats:
        return (of_first(part) - ratio * of_second(part)) / second.value

    influences: list[Influence] = [
        partial(influence, *own) for own in zip(first.influences, second.influences, strict=True)
    ]
    return _Figure(ratio, low, high, (less(ratio).se or 0) / second.value, influences)


# One attribute.


class _Group(NamedTuple):
    name: str
    # Its rows as a slice, which knows how few independent units they are.
    sample: BinarySample
    # By metric and model. A rate that is among no rows is left out.
    rates: Mapping[tuple[str, str], _Figure]


def _sizes(column: str, cut: Cut, part: BinarySample) -> dict[str, int]:
    """The rows with each of the attribute's values."""
    sliced = cut_as(part.source.table, column, cut)
    sizes = np.bincount(sliced.codes[part.kept], minlength=len(sliced.names))
    return {f"{column}={value}": int(size) for value, size in zip(sliced.names, sizes, strict=True)}


def _rows_with(column: str, cut: Cut, names: list[str], part: BinarySample) -> Bools:
    sliced = cut_as(part.source.table, column, cut)
    is_wanted = np.array([f"{column}={value}" in names for value in sliced.names])
    wanted: Bools = is_wanted[sliced.codes[part.kept]]
    return wanted


def _weights(is_in: Callable[[BinarySample], Bools], label: bool | None, part: BinarySample) -> Floats:
    """Those of a group's rows, or of the ones with this label."""
    among = is_in(part) if label is None else is_in(part) & (part.cases.label == label)
    return part.cases.weight * among


def _outcome(acted: OfPart, acts: bool, part: BinarySample) -> Floats:
    return acted(part) if acts else 1 - acted(part)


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

    @cached
    def waiting(self) -> BinarySample | None:
        """The rows without labels, beside some that have them."""
        return self.study.waiting.get(self.study.data.headline) if self.study.has_labels else None

    @cached
    def samples(self) -> list[BinarySample]:
        """Those whose decisions count. Who is declined often never gets a label, so rows without one are among them."""
        labelled = self.study.headline
        waiting = self.waiting
        # They cannot be reweighted to a stated prevalence.
        if waiting is None or labelled.cases.fixed_shares:
            return [labelled]
        is_decided = all(
            each in waiting.rankers and _is_decided_without_labels(self.study, each) for each in self.models
        )
        return [labelled, waiting] if is_decided else [labelled]

    @cached
    def acted(self) -> dict[str, list[OfPart]]:
        """By model and sample, how much of each row the decision acts on."""
        return {model: [each.once(self.study.acted(model, each)) for each in self.samples] for model in self.models}

    @property
    def cut(self) -> Cut:
        return self.study.headline.source.slices[self.column].cuts[0]

    @cached
    def sizes(self) -> list[dict[str, int]]:
        return [each.summed(partial(_sizes, self.column, self.cut)) for each in self.samples]

    @cached
    def groups(self) -> dict[str, list[str]]:
        """The values in each group. They are pooled by all their rows, since a group may have hardly any labels."""
        sizes: Counter[str] = sum(map(Counter, self.sizes), Counter())
        values = Sliced(np.arange(len(sizes)), list(sizes))
        pooled = with_pool(self.column, values, np.array(list(sizes.values())))
        return {name: list(compress(sizes, pooled.codes == code)) for code, name in enumerate(pooled.names)}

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
                yield from (row.model_copy(update={"slice": name}) for row in rows)
            return
        reference = self._group(name)
        yield from self.study.headline.gathered(partial(self._of_group, reference), names)

    def _group(self, name: str) -> _Group:
        values = self.groups[name]
        rows_in = partial(_rows_with, self.column, self.cut, values)
        sizes = [sum(each.get(value, 0) for value in values) for each in self.sizes]
        has_labels = self.study.has_labels and sizes[0] >= FEWEST_ROWS
        having = self.samples[0 if has_labels else int(np.argmax(sizes))]
        sliced = having.sliced(name, lambda part: np.flatnonzero(rows_in(part)))
        members = [sample.once(rows_in) for sample in self.samples]
        acts = self.favourable == "act"
        # For each rate: the label of the rows that it is among, and whether it counts those that are acted on.
        kinds = {SHARE: (None, acts), "wrongly_denied": (acts, not acts), "wrongly_favoured": (not acts, acts)}

        def rate(of: tuple[str, str]) -> _Figure | None:
            metric, model = of
            label, counts_acted = kinds[metric]
            samples = self._samples_for(metric)
            weights: list[OfPart] = [partial(_weights, each, label) for each in members[: len(samples)]]
            hits: list[OfPart] = [partial(_outcome, each, counts_acted) for each in self.acted[model][: len(samples)]]
            return _weighted_share(samples, weights, hits, sliced.groups or np.inf)

        metrics = (SHARE, *ERRORS) if has_labels else (SHARE,)
        keys = [(metric, model) for metric in metrics for model in self.models]
        rates = zip(keys, sliced.together(rate, keys), strict=True)
        return _Group(name, sliced, {key: each for key, each in rates if each})

    def _samples_for(self, metric: str) -> list[BinarySample]:
        return self.samples[:1] if metric.startswith(ERRORS) else self.samples

    def _of_group(self, reference: _Group, name: str) -> Measured:
        group = reference if name == reference.name else self._group(name)
        # A comparison is no surer than the side with fewer independent units.
        thinner = min(group.sample, reference.sample, key=lambda each: each.groups or each.cases.size)
        own_row = partial(self._row, group.sample, name, reference.name)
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
            change = _less(ratios[model], ratios[versus], _correlation(self.samples, ratios[model], ratios[versus]))
            yield compared_row("impact_ratio", change, model, versus)
            yield compared_row("impact_ratio", change.times(-1), versus, model)

    def _between_groups(self, metric: str, first: _Figure, second: _Figure) -> float:
        """Two groups share no row, but they may share days or customers."""
        samples = self._samples_for(metric)
        return 0.0 if all(each.cases.independent for each in samples) else _correlation(samples, first, second)

    def _row(
        self,
        sample: BinarySample,
        name: str,
        reference: str,
        metric: str,
        estimate: Estimate,
        model: str,
        versus: str = "",
    ) -> Metric:
        if estimate.value is not None:
            estimate = estimate.marked("favourable", self.favourable).marked("against", reference)
        if self.waiting and len(self._samples_for(metric)) == 1:
            estimate = estimate.marked("omitted", f"without the {count(self.waiting.cases.size, 'row')} with no label")
        row = sample.row(metric, estimate, model, versus)
        # Widening for few units can carry a ratio's interval under zero.
        is_negative = metric == "impact_ratio" and not versus and row.low is not None and row.low < 0
        return row.model_copy(update={"slice": name, "low": 0.0 if is_negative else row.low})
