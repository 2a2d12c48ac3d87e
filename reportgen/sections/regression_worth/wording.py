"""What the model's errors cost."""

from reportgen.phrases import Sentences
from reportgen.tasks.regression.summary import shift_in_words
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import per_case, risks_disagree, total


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    if audit.setting.has_money:
        yield f"{audit.label(model)}: {total(audit, model)}."
        yield f"That {per_case(audit, model)}."
        yield from _shift(audit, model)
    else:
        rmse = audit.full("rmse", model)
        yield f"The spec has no costs, so errors count by their square: the RMSE of {audit.name(model)} is {rmse}."
    yield from risks_disagree(audit, "gaussian_nll")


def _shift(audit: Audit, model: str) -> Sentences:
    shift = shift_in_words(audit, model)
    if not shift:
        return
    gain = audit.get("gain_from_shift", model)
    amount = audit.figures.unsigned(gain, "losing {}", "saving {}")
    effect = f"saves {amount}" if gain.number >= 0 else f"loses {amount}"
    if audit.setting.shifts_predictions:
        yield f"That is after its cheapest shift, to {shift}, which on {audit.setting.headline} {effect}."
    elif gain.is_clearly_above(0):
        yield f"To {shift} {effect}."
