"""Whether the predictions lean one way, and where they miss by most."""

from reportgen.phrases import Sentences, listed
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import calibration_faults

# A perfect model's slope has no interval, and differs from 1 only by rounding.
ROUNDING = 1e-9


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    figures = audit.figures
    bias = audit.get("mean_error", model)
    faults = calibration_faults(audit, bias, audit.get("calibration_slope", model), ROUNDING)
    if faults:
        which = "Before the shift, the" if audit.setting.shifts_predictions else "The"
        yield f"{which} predictions of {audit.name(model)} are {listed(faults)}."
    else:
        yield f"No clear lean shows for {audit.name(model)}: its mean error is {figures.full(bias)}."

    halves = sorted(audit.evidence.every("rmse_in_half", model), key=lambda row: row.number)
    if len(halves) < 2:
        return
    better, worse = halves
    if better.high is not None and worse.is_clearly_above(better.high):
        yield (
            f"It misses by more on its {worse.variant}: "
            f"an RMSE of {figures.value(worse)} against {figures.value(better)}."
        )
