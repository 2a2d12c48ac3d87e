"""What the scores suggest about the rows that await labels."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit

CAVEAT = "It holds only if the scores still mean what they did, so it cannot show that a model has decayed."


def answer(audit: Audit) -> Sentences:
    setting = audit.setting
    estimates = [row for row in audit.evidence.metrics if row.basis == "estimate"]
    shares = [row for row in estimates if row.metric == setting.budgeted("share")]
    if not shares:
        return
    # The headline set if it has an estimate, and then the report's subject if it has one.
    share = min(shares, key=lambda row: (row.dataset != setting.headline, row.model != audit.subject))

    def roughly(metric: str) -> str:
        row = audit.evidence.get(metric, share.model, on=share.dataset, variant=share.variant)
        return audit.figures.about(row)

    gain = roughly(setting.budgeted("gain")) if setting.has_money else ""
    result = f"gain about {gain}" if gain else f"get about {roughly('error_rate')} wrong"
    yield (
        f"An estimate, not a measurement: on the rows of {share.dataset} that await labels, "
        f"{audit.name(share.model)} acts on {percent(share.number)} and should {result}."
    )
    yield f"That is from its {share.facts['estimated']}."
    yield CAVEAT
