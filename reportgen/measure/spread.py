"""Standard errors from influences, which are worked out a part at a time."""

from collections.abc import Callable, Mapping, Sequence
from math import sqrt
from typing import Any, NamedTuple

from reportgen.data.cases import Rows
from reportgen.measure.rows import RowSet
from reportgen.measure.tallying import Tallying
from reportgen.stats.arrays import Floats, dot, is_stored_once, per_weight, repeated, sum_by
from reportgen.stats.intervals import Estimate, normal, paired_error

# Each row's first-order effect on an estimate, for any part.
Influence = Callable[[Any], Floats]
Pair = tuple[str, str]


class Scored(NamedTuple):
    """An estimate that still lacks its standard error. `interval` takes the value and that error."""

    value: float
    influence: Influence
    interval: Callable[[float, float], Estimate] = normal
    # Given where it is known without the influences, which then serve only to pair it with another.
    se: float | None = None


def by_row(cases: Rows, influence: Floats) -> Influence:
    """From the influence of each entry of `cases`. A bin's is shared out by weight."""
    if cases.bins is None:
        return lambda _: influence
    if is_stored_once(influence):
        return lambda part: repeated(0.0, len(part.cases))
    effect = influence / cases.weight
    tallying: Tallying = cases.bins.source
    return lambda part: effect[tallying.places(part)] * tallying.cases_of(part).weight


def centred(rows: RowSet, influence: Influence, weight_of: Callable[[Any], Floats]) -> Influence:
    """For a sample in which each class's total weight is fixed, as in `centred_within`."""

    def by_class(part: RowSet) -> tuple[Floats, Floats]:
        return sum_by(part.cases.classes, influence(part)), sum_by(part.cases.classes, weight_of(part))

    means = per_weight(*rows.summed(by_class))
    return lambda part: influence(part) - weight_of(part) * means[part.cases.classes]


def standard_errors(
    rows: RowSet, estimates: Mapping[str, Scored], pairs: Sequence[Pair] = ()
) -> dict[str | Pair, float]:
    """Of each estimate, and of the difference within each pair."""
    known: dict[str | Pair, float] = {name: each.se for name, each in estimates.items() if each.se is not None}
    influences = {name: each.influence for name, each in estimates.items() if pairs or name not in known}
    if not influences:
        return known
    if rows.cases.fixed_shares:
        at_fixed_shares = rows.together(lambda each: centred(rows, each, _weight), influences.values())
        influences = dict(zip(influences, at_fixed_shares, strict=True))

    def by_unit(part: RowSet) -> dict[str, Floats]:
        units = part.each(lambda influence: part.cases.by_unit(influence(part)), influences.values())
        return dict(zip(influences, units, strict=True))

    if rows.cases.groups is None:
        variances = rows.summed(lambda part: _variances(by_unit(part), pairs))
    else:
        # A group may have rows in several parts, so nothing is squared until all are merged.
        variances = _variances(rows.summed(by_unit), pairs)
    return {key: sqrt(variance) for key, variance in variances.items()} | known


def _weight(part: RowSet) -> Floats:
    return part.cases.weight


def _variances(units: dict[str, Floats], pairs: Sequence[Pair]) -> dict[str | Pair, float]:
    variances: dict[str | Pair, float] = {name: dot(each, each) for name, each in units.items()}
    for first, second in pairs:
        variances[first, second] = paired_error(units[first], units[second], variances[first] + variances[second]) ** 2
    return variances
