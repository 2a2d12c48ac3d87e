"""Whom the model fails: each slice against its column's others, allowing for how many were looked at."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from scipy.special import ndtr

from reportgen.results.judged import Weakness
from reportgen.results.records import Evidence, Metric
from reportgen.stats.intervals import Z, holm
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import LEVEL

# With fewer rows than this, or of a class, the normal approximation names slices by chance.
FEWEST_ROWS = 10


class _Shortfall(NamedTuple):
    row: Metric
    # The value that it is held against, and the standard errors by which it is worse.
    others: float
    z: float


def conclude(audit: Audit) -> dict[str, tuple[Weakness, ...]]:
    return {"weaknesses": weaknesses(audit)}


def weaknesses(audit: Audit) -> tuple[Weakness, ...]:
    """The slices that are behind, furthest first."""
    shortfalls: list[_Shortfall] = []
    # A slice of the outcome is no place to look for a cause.
    for names in (names for column, names in audit.setting.slices.items() if column != audit.setting.target):
        shortfalls += _against_other_slices(audit, names)
        shortfalls += _against_doing_nothing(audit, names)
    shortfalls.sort(key=lambda each: -each.z)
    adjusted = holm([2 * float(ndtr(-each.z)) for each in shortfalls])
    return tuple(
        Weakness(slice=each.row.slice, metric=each.row.metric, others=each.others, clear=p < LEVEL)
        for each, p in zip(shortfalls, adjusted, strict=True)
        if each.z > 0
    )


def _effective_rows(evidence: Evidence, name: str) -> float:
    """The rows that a slice's figure is worth, or 0 if it has too few."""
    rows = evidence.get("rows", within=name).value
    positives = evidence.get("positives", within=name).value
    if rows is None or rows < FEWEST_ROWS:
        return 0.0
    if positives is None:
        return rows
    negatives = rows - positives
    if min(positives, negatives) < FEWEST_ROWS:
        return 0.0
    # The variance of an AUC goes as 1 / positives + 1 / negatives.
    return positives * negatives / rows


def _against_other_slices(audit: Audit, names: tuple[str, ...]) -> Iterator[_Shortfall]:
    """Each slice against the mean of the column's others, which are weighted by their effective rows."""
    metric = audit.setting.slices_judged_by
    better = audit.setting.define(metric).better
    judged = []
    for name in names:
        row = audit.evidence.get(metric, audit.subject, within=name)
        size = _effective_rows(audit.evidence, name)
        if size and row.value is not None:
            judged.append((row, size))
    if len(judged) < 2:
        return

    total_size = sum(size for _, size in judged)
    weighted_sum = sum(row.number * size for row, size in judged)
    variance_of_sum = sum((row.noise * size) ** 2 for row, size in judged)
    pooled_variance = variance_of_sum / total_size
    for row, size in judged:
        rest_size = total_size - size
        rest_mean = (weighted_sum - row.number * size) / rest_size
        own_variance = row.noise**2
        rest_variance = (variance_of_sum - own_variance * size**2) / rest_size**2
        # A small slice's standard error can be tiny by luck, so each side gets at least the pooled one at its size.
        variance = max(own_variance, pooled_variance / size) + max(rest_variance, pooled_variance / rest_size)
        if variance:
            yield _Shortfall(row, rest_mean, (rest_mean - row.number) * better / sqrt(variance))


def _against_doing_nothing(audit: Audit, names: tuple[str, ...]) -> Iterator[_Shortfall]:
    """Each slice's gain against 0, where acting gains money over the whole set."""
    decision = audit.decision_for(audit.subject)
    overall = decision.gain.value
    if not audit.setting.has_money or overall is None or overall <= 0:
        return
    for name in names:
        gain = decision.row("gain", within=name)
        if gain.value is None or gain.high is None or not gain.se:
            continue
        # The interval leans upwards where one more positive would change everything.
        se = max(gain.se, (gain.high - gain.value) / Z)
        yield _Shortfall(gain, 0.0, -gain.value / se)
