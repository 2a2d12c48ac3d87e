"""Whether the probabilities are right, and what it costs if they are not."""

from math import isclose

from reportgen.phrases import Sentences, listed
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import calibration_faults


def answer(audit: Audit) -> Sentences:
    candidates = [audit.subject, *audit.verdict.leaderboard]
    model = next(name for name in candidates if audit.get("calibration_bias", name).value is not None)
    slope = audit.get("calibration_slope", model)
    faults = calibration_faults(audit, audit.get("calibration_bias", model), slope)
    if faults:
        yield f"Not as they stand: the probabilities of {audit.name(model)} are {listed(faults)}."
    elif slope.value is None:
        yield f"These rows cannot tell for {audit.name(model)}: {slope.note}."
    else:
        size = audit.figures.full(slope)
        yield f"No clear fault shows for {audit.name(model)}: its slope is {size}, where 1 is right."

    cost = audit.get("miscalibration_cost", model)
    decision = audit.decision_for(model)
    if cost.value is None or not decision.has_operating_point:
        return
    if not decision.rule.trusts_probabilities:
        yield "The decision does not rest on them: it needs only the order of the scores."
        return
    if cost.value == 0:
        result = "does as well as any"
    else:
        result = f"costs at most {audit.loss_in_words(cost)} more than the best one"
    aside = audit.setting.set_aside
    own = audit.get("threshold_bayes", model)
    plain_bayes = audit.evidence.bayes_threshold
    is_moved = decision.info.kind == "probability" and not isclose(own.value or 0, plain_bayes or 0, rel_tol=0.01)
    how = f"moved to {own.printed} for the mix of classes that it learnt from" if is_moved and own.printed else ""
    yield f"The Bayes threshold, {how or 'which trusts its probabilities'}, {result}{aside}."
