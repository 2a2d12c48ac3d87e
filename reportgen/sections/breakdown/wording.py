"""Where the error comes from, and how much of it could be avoided."""

from collections.abc import Iterator
from math import sqrt

from reportgen.numerals import percent, plain
from reportgen.phrases import Option, Sentences
from reportgen.results.judged import MoreData
from reportgen.sections.breakdown.advice import advise
from reportgen.sections.breakdown.judging import has_a_rare_class
from reportgen.sections.breakdown.terms import qualifier
from reportgen.verdict.audit import Audit


def more_data(audit: Audit) -> dict[str, MoreData]:
    return {"more_data": advise(audit, audit.own_subject).more_data}


def options(audit: Audit) -> Iterator[Option]:
    """More data has a price only where a learning curve measured one."""
    advised = advise(audit, audit.own_subject)
    saved = audit.get("money_from_doubling", audit.own_subject)
    if advised.more_data == "helps" and saved.is_clearly_above(0):
        yield Option(f"{advised.text} The last doubling of its rows saved {audit.figures.full(saved)}.", saved.number)


def advice(audit: Audit) -> Sentences:
    if any(options(audit)):
        return
    found = advise(audit, audit.own_subject)
    if found.is_step:
        yield found.text


def answer(audit: Audit) -> Sentences:
    model = audit.own_subject
    found = advise(audit, model)
    yield from filter(None, [found.text, found.grounds])
    if audit.get("avoidable_bias", model).is_clearly_below(0):
        yield "On its training rows it beats the reference, so its avoidable bias is negative."
    yield from _room_to_improve(audit, model)
    if audit.get("variance", model).value is not None and has_a_rare_class(audit.evidence):
        yield (
            f"With {percent(audit.evidence.number('prevalence'))} positives the plain error rate says little: "
            "set breakdown.loss to balanced_error or cost."
        )


def _written(audit: Audit, error: float) -> str:
    """A squared error is given by its root, in the target's unit."""
    if audit.setting.breakdown_loss == "squared_error":
        return f"an RMSE of {plain(sqrt(error))}"
    return audit.figures.value(audit.get("bayes_error_bound").with_value(error))


def _room_to_improve(audit: Audit, model: str) -> Sentences:
    """How much of the held-out error could be avoided."""
    reference = audit.get("unavoidable_error", model).value
    error = audit.get("breakdown_error", model)
    if reference is None or error.value is None:
        yield from _without_reference(audit)
        return
    is_squared = audit.setting.breakdown_loss == "squared_error"
    floor = _written(audit, reference) if is_squared else percent(reference)
    own = _written(audit, error.value) if is_squared else f"an error of {percent(error.value)}"
    has = f"On {audit.setting.headline} it has {own}{qualifier(audit.setting)}"
    avoidable = error.value - reference
    if avoidable <= 0:
        yield f"{has}, which {'beats' if error.is_clearly_below(reference) else 'matches'} the reference, {floor}."
    elif not error.is_clearly_above(reference):
        yield f"{has}, which cannot be told from the reference, {floor}."
    elif is_squared:
        yield f"{has}, where the noise alone (the Bayes risk) would give {floor}."
    else:
        yield (
            f"{has}. The Bayes error is at most the reference, {floor}, so at least "
            f"{plain(100 * avoidable)} points are avoidable, bias and variance together."
        )


def _without_reference(audit: Audit) -> Sentences:
    bound = audit.get("bayes_error_bound").value
    if bound is None:
        return
    loss = audit.setting.breakdown_loss
    key = "noise_variance" if loss == "squared_error" else "human_error"
    how = "" if loss == "cost" else f"; set reference.{key} to split it off"
    yield (
        f"With no reference, the unavoidable part is at most {_written(audit, bound)}, "
        f"the top of the best model's interval{qualifier(audit.setting)}{how}."
    )
