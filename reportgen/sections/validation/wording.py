"""The figures that a model's validation opens with."""

from reportgen.numerals import plain
from reportgen.phrases import Sentences
from reportgen.results.records import USUAL, Metric
from reportgen.verdict.audit import Audit

# The customary limits of a small and of a large shift.
STABLE_PSI = 0.1
SHIFTED_PSI = 0.25


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    own = audit.setting.own_metrics
    if not own.keys() & {"gini", "ks"}:
        yield f"{audit.label(model)} has a Gini of {audit.full('gini', model)} and a KS of {audit.full('ks', model)}."
    psi = audit.evidence.one("psi", model)
    if psi.value is not None and "psi" not in own:
        reference = "the usual nights" if psi.variant == USUAL else psi.variant
        yield f"Against {reference}, the PSI of its scores is {audit.figures.value(psi)}: {_size_of_shift(psi)}."
    # Only `fairness` says which outcome people want, so both are given.
    for metric, outcome in (("selection_rate_ratio", "acted on"), ("left_alone_ratio", "left alone")):
        ratio = audit.evidence.one(metric, model)
        if ratio.value is not None and metric not in own:
            yield f"By {ratio.variant}, the lowest share {outcome} is {audit.figures.full(ratio)} of the highest."
    observed = [audit.figures.value(row) for row in audit.evidence.every("decile_observed", model)]
    yield f"Of its top decile {observed[0]} are positive, and of its bottom one {observed[-1]}."


def _size_of_shift(psi: Metric) -> str:
    if psi.number < STABLE_PSI:
        return f"under the customary {plain(STABLE_PSI)}"
    return f"over the customary {plain(SHIFTED_PSI if psi.number > SHIFTED_PSI else STABLE_PSI)}"
