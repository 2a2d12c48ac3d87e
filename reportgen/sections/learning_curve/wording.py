"""Whether the learning curves are still falling."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.results.judged import MoreData
from reportgen.sections.breakdown.advice import advise
from reportgen.sections.breakdown.judging import is_one_lucky_fit, learning_trend
from reportgen.verdict.audit import Audit

OPENINGS: dict[MoreData, str] = {"helps": "Probably", "does_not_help": "Not much", "unknown": "These rows cannot tell"}


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("gain_from_doubling")
    trend = learning_trend(audit.evidence, model)
    advice = advise(audit, model)
    advised = advice.more_data
    doubling = f"the last doubling of the training rows of {audit.name(model)} {_effect(audit, model)}"
    is_lucky = is_one_lucky_fit(audit.evidence, model)
    if is_lucky:
        doubling += ", but that is one fit, and the doubling before it gave little"
    shows_no_fall = is_lucky or not audit.get("gain_from_doubling", model).is_clearly_above(0)
    if trend == advised:
        yield f"{OPENINGS[trend]}: {doubling}."
    elif advised == "does_not_help" and shows_no_fall:
        yield f"{OPENINGS[advised]}. The curve is flat within its noise: {doubling}."
    else:
        yield f"{OPENINGS[advised]}, for the reason that the breakdown gives."
        yield f"As for the curve, {doubling}."
    if advised == "does_not_help" and advice.grounds:
        yield advice.text
    if advised == "helps":
        yield "The next doubling will usually give less."
    yield from _other_models(audit, model)


def _effect(audit: Audit, model: str) -> str:
    money = audit.get("money_from_doubling", model)
    if money.value is not None:
        amount = audit.figures.unsigned(money, "losing {}", "saving {}")
        return f"saved {amount}" if money.value >= 0 else f"lost {amount}"
    gain = audit.get("gain_from_doubling", model)
    if audit.setting.breakdown_loss == "squared_error":
        before = audit.evidence.every("learning_error", model)[-2].number
        amount = percent(round(abs(gain.number) / before, 3) if before else 0)
    else:
        amount = audit.figures.unsigned(gain, "adding {}", "taking off {}")
    return f"took {amount} off its error" if gain.number >= 0 else f"added {amount} to its error"


def _other_models(audit: Audit, model: str) -> Sentences:
    others = [name for name in audit.evidence.having("gain_from_doubling") if name != model]
    falling = [name for name in others if learning_trend(audit.evidence, name) == "helps"]
    flat = [name for name in others if learning_trend(audit.evidence, name) == "does_not_help"]
    if falling:
        yield f"{audit.opening(falling, 'is', 'are')} still improving."
    if flat:
        yield f"{audit.opening(flat, 'has', 'have')} little to gain."
