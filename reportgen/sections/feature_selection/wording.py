"""The smallest set of features that serves, what it costs, and how stable the choice is."""

from reportgen.numerals import count, percent, plain
from reportgen.phrases import Sentences, listed
from reportgen.results.records import Metric
from reportgen.sections.feature_selection.terms import SELECTION_METHODS
from reportgen.verdict.audit import Audit

MOST_NAMED = 8
# A feature is a stable choice when this share of the halves keeps it.
STABLE = 0.8


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("smallest_set")
    chosen = [row.variant for row in audit.evidence.every("in_smallest_set", model)]
    total = len(audit.setting.features)
    if len(chosen) == total:
        yield f"All {plain(total)}: no smaller set that was tried serves {audit.name(model)} as well."
        return
    names = f": {listed(chosen)}" if len(chosen) <= MOST_NAMED else ""
    yield (
        f"{audit.label(model)} can do with {plain(len(chosen))} of the {plain(total)} features, going by "
        f"cross-validation on train{names}."
    )

    method = audit.get("smallest_set", model).facts["method"]
    excess = audit.get("selection_excess_loss", model)
    loss = audit.evidence.number("loss_with_all_features", model)
    change = excess.number / loss if loss else 0.0
    yield (
        f"On {audit.setting.headline} that set, chosen by {SELECTION_METHODS[method].lower()} selection, "
        f"{'raises' if change >= 0 else 'lowers'} the loss by {percent(round(abs(change), 3))}, "
        f"which {_effect(excess)}."
    )
    stable = {row.variant for row in audit.evidence.every(f"kept_by_{method}", model) if row.number >= STABLE}
    unstable = [name for name in chosen if name not in stable]
    if unstable:
        which = listed(unstable) if len(unstable) <= MOST_NAMED else count(len(unstable), "feature")
        yield f"The choice of {which} is unstable: other rows often pick others."


def _effect(excess_loss: Metric) -> str:
    if not excess_loss.excludes_zero:
        return "is too small to measure"
    return "is a clear gain" if excess_loss.number < 0 else "is a clear loss, so keep more"
