"""How wide the prediction band is, and whether it keeps its promise."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.tasks.regression.summary import band_falls_short
from reportgen.verdict.audit import Audit


def answer(audit: Audit) -> Sentences:
    banded = audit.evidence.having("interval_coverage")
    drawn = [each.model for each in audit.evidence.drawn("prediction_band")]
    model = next(name for name in [*drawn, *audit.verdict.leaderboard] if name in banded)
    promise = percent(audit.evidence.number("interval_level", model))
    shortfall = ", which falls short" if band_falls_short(audit, model) else ""
    yield (
        f"The {promise} prediction band of {audit.name(model)} is {audit.value('interval_width', model)} wide "
        f"and holds {audit.full('interval_coverage', model)} of the outcomes{shortfall}."
    )
    if audit.get("mean_interval_width", model).value is not None:
        yield (
            f"The band of its mean is {audit.value('mean_interval_width', model)} wide: that is how far other "
            "training rows could move the prediction, and says nothing of a single outcome."
        )
