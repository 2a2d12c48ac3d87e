"""What the breakdown says and advises, and what its template and chart show."""

from collections.abc import Iterator
from math import sqrt
from typing import Any, NamedTuple

import altair as alt

from reportgen.numerals import Option, Sentences, percent, plain
from reportgen.render.charts.bars import stacked_chart
from reportgen.results.figures import Figures
from reportgen.results.judged import MoreData, Results
from reportgen.results.records import Metric
from reportgen.sections.breakdown import judging
from reportgen.sections.breakdown.judging import has_a_rare_class, qualifier
from reportgen.verdict.audit import Audit

# A gap between training and held-out error shows overfitting, not room to gain. So a gain from more data is promised
# only from a reference or a learning curve, and is ruled out only when the gap is small in the deciding metric.


# A training error under this fraction of the held-out error means that the model recalls its training rows.
MEMORISED = 0.1
# A doubling of the rows wins back about a quarter of the gap, so a gap under this share of the lead is not worth it.
SMALL_PAID_GAP = 0.2
# With no reference, variance is ruled out when it is clearly under this share of the error.
SMALL_VARIANCE = 0.1
SETTLE = "A learning curve (analyses: [learning_curve]) would show it."


class Advice(NamedTuple):
    more_data: MoreData
    text: str
    grounds: str
    # An unknown is a next step only when it says what to do.
    is_step: bool = True


def advise(audit: Audit, model: str) -> Advice:
    """Says whether more data would help a model, and why.

    A budget that leaves nothing to gain comes first. A learning curve that shows something overrules the gaps.
    """
    if audit.decision_for(model).is_near_perfect:
        gain = audit.decision_for(model).gain
        earned = gain.number + audit.evidence.price_of(model)
        room = audit.gain_in_words(gain.with_value(audit.evidence.number("perfect_gain_within_budget") - earned))
        text = f"Do not pay for more data or a better model: within this budget a perfect one would add only {room}."
        return Advice("does_not_help", text, "")
    from_gaps = _from_gaps(audit, model)
    trend = judging.learning_trend(audit.evidence, model)
    if trend in ("unknown", from_gaps.more_data):
        return from_gaps
    name = audit.name(model)
    if trend == "helps":
        text = f"More data is likely to help {name}, going by its learning curve."
    else:
        text = f"More of the same data is unlikely to help {name} much, going by its learning curve."
    return Advice(trend, text, "")


def _unknown(audit: Audit, model: str, why: str, remedy: str = SETTLE) -> Advice:
    has_curve = audit.get("gain_from_doubling", model).value is not None
    grounds = why if has_curve and remedy == SETTLE else f"{why} {remedy}"
    return Advice("unknown", f"Whether more data would help {audit.name(model)} is unknown.", grounds, is_step=False)


def _from_gaps(audit: Audit, model: str) -> Advice:
    variance = audit.get("variance", model)
    if variance.value is None:
        return _unknown(
            audit, model, "Its error on the training rows is missing.", "Add a train set with its predictions."
        )
    if shift := judging.shifted_prevalence(audit.evidence):
        return _unknown(audit, model, _not_comparable(*shift))
    bias = audit.get("avoidable_bias", model)
    parts = [bias, variance, audit.get("data_mismatch", model), audit.get("dev_overfit", model)]
    largest = max((part for part in parts if part.value is not None), key=lambda part: part.number)
    if largest.is_clearly_above(0) and largest.metric == "data_mismatch":
        return _on_mismatch(audit, largest, variance)
    if largest.is_clearly_above(0) and largest.metric == "dev_overfit":
        text = f"More training data is not the first need of {audit.name(model)}: get a larger or fresher dev set."
        grounds = f"The largest part is the gap from dev to {audit.setting.headline}, {_size(audit, largest)}."
        return Advice("unknown", text, grounds)
    if largest.is_clearly_above(0) and "not_separable" in largest.facts:
        text = (
            f"Add a train_dev set: {audit.name(model)} does worse on new rows, which may be unlike its training rows."
        )
        return Advice(
            "unknown", text, f"That gap, {_size(audit, largest)}, is variance and data mismatch, not separable."
        )
    error = audit.get("breakdown_error", model)
    reference = audit.get("unavoidable_error", model).value
    if reference is None or error.is_clearly_below(reference):
        return _advice_without_reference(audit, variance, error)
    if not error.is_clearly_above(reference):
        return _unknown(audit, model, "Its error is too near the reference to show any room to gain.")
    return _on_bias_and_variance(audit, bias, variance, error)


def _not_comparable(first: Metric, second: Metric) -> str:
    who = first.of_class or "The positive class"
    return (
        f"{who} is {percent(first.number)} of {first.dataset} and {percent(second.number)} of "
        f"{second.dataset}, so the sets' errors are not comparable."
    )


def _size(audit: Audit, part: Metric) -> str:
    """Writes the size of a part of the error. A squared error is given as a share of the whole."""
    if audit.setting.breakdown_loss != "squared_error":
        return audit.figures.full(part)
    whole = audit.evidence.number("breakdown_error", part.model)
    return f"{percent(round(part.number / whole, 2) if whole else 0)} of the error"


def _costs_little(audit: Audit, model: str) -> bool:
    if judging.error_is_what_is_paid(audit.evidence):
        return True
    gap = judging.paid_gap(audit.evidence, model)
    return gap is not None and gap.at_most <= SMALL_PAID_GAP


def _costs_something(audit: Audit, model: str) -> bool:
    return judging.error_is_what_is_paid(audit.evidence) or _overfits_in_what_is_paid(audit, model)


def _on_mismatch(audit: Audit, mismatch: Metric, variance: Metric) -> Advice:
    model = mismatch.model
    grounds = f"The largest gap is data mismatch, {_size(audit, mismatch)}."
    if mismatch.is_clearly_above(2 * variance.number) and _costs_little(audit, model):
        text = f"More of the same data will not help {audit.name(model)}: train on rows more like the held-out ones."
        return Advice("does_not_help", text, grounds)
    return Advice("unknown", f"Train {audit.name(model)} on rows more like the held-out ones.", grounds)


def _advice_without_reference(audit: Audit, variance: Metric, error: Metric) -> Advice:
    """Advises from the variance alone, since the training error includes an unknown unavoidable part."""
    model = variance.model
    if variance.is_clearly_below(SMALL_VARIANCE * error.number) and _costs_little(audit, model):
        text = f"More data is unlikely to help {audit.name(model)} much: it does as well on new rows as on its own."
        return Advice("does_not_help", text, f"Variance is only {_size(audit, variance)}.")
    is_notable = variance.number > SMALL_VARIANCE * error.number or not judging.error_is_what_is_paid(audit.evidence)
    if is_notable and (variance.is_clearly_above(0) or _overfits_in_what_is_paid(audit, model)):
        return _unknown(audit, model, f"{_overfitting(audit, model)}, which shows overfitting but not room to gain.")
    return _unknown(audit, model, "Sampling noise hides how much it overfits.")


def _overfits_in_what_is_paid(audit: Audit, model: str) -> bool:
    gap = judging.paid_gap(audit.evidence, model)
    return gap is not None and gap.at_least > 0


def _overfitting(audit: Audit, model: str) -> str:
    evidence = audit.evidence
    headline = audit.setting.headline
    if audit.setting.breakdown_loss == "squared_error":
        metric = "RMSE"
        own, new = (plain(sqrt(evidence.number("breakdown_error", model, on=on))) for on in ("train", headline))
    elif judging.error_is_what_is_paid(evidence) or evidence.get("roc_auc", model, on="train").value is None:
        return f"Its error rises by {audit.value('variance', model)} on new rows"
    else:
        metric = "AUC"
        own, new = (audit.figures.value(evidence.get("roc_auc", model, on=on)) for on in ("train", headline))
    return f"Its {metric} is {own} on its training rows and {new} on {headline}"


def _on_bias_and_variance(audit: Audit, bias: Metric, variance: Metric, error: Metric) -> Advice:
    model = bias.model
    name = audit.name(model)
    parts = f"Avoidable bias is {_size(audit, bias)}, and variance {_size(audit, variance)}."
    memorises = audit.evidence.number("breakdown_error", model, on="train") < MEMORISED * error.number
    if memorises or bias.is_clearly_below(0):
        return _unknown(audit, model, f"{_overfitting(audit, model)}: it fits its training rows too closely to tell.")
    if bias.is_clearly_above(max(2 * variance.number, 0)):
        if not _costs_little(audit, model):
            return _unknown(audit, model, f"{parts} That is in plain errors, and the decision pays for something else.")
        text = f"More data will not help {name}: reduce bias with better features or a more flexible model."
        return Advice("does_not_help", text, parts)
    if not variance.is_clearly_above(0) or not _costs_something(audit, model):
        return _unknown(audit, model, "Sampling noise hides which part is largest.")
    if variance.number > bias.number:
        return Advice("helps", f"More data is likely to help {name}, and so is stronger regularisation.", parts)
    text = f"More data may help {name}, but only in part: its bias needs better features or a more flexible model."
    return Advice("unknown", text, parts)


# The section's sentences, chart and view.


def more_data(audit: Audit) -> dict[str, MoreData]:
    return {"more_data": advise(audit, audit.own_subject).more_data}


def options(audit: Audit) -> Iterator[Option]:
    """Offers more data as a step with a known gain, if a learning curve measured what it saves."""
    advised = advise(audit, audit.own_subject)
    saved = audit.get("money_from_doubling", audit.own_subject)
    if advised.more_data == "helps" and saved.is_clearly_above(0):
        step = f"Retrain {audit.name(audit.own_subject)} as more data comes in"
        yield Option(f"{step}: going from half its data to all of it saved {audit.figures.full(saved)}.", saved.number)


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
    has_finding = found.is_step or audit.get("variance", model).is_clearly_above(0)
    if has_finding or audit.get("unavoidable_error", model).value is not None:
        yield from _room_to_improve(audit, model)
    if audit.get("variance", model).value is not None and has_a_rare_class(audit.evidence):
        yield (
            f"With {percent(audit.evidence.number('prevalence'))} positives the plain error rate says little: "
            "set breakdown.loss to balanced_error or cost."
        )


def _written(audit: Audit, error: float) -> str:
    """Formats an error. A squared error is given by its root, in the target's unit."""
    if audit.setting.breakdown_loss == "squared_error":
        return f"an RMSE of {plain(sqrt(error))}"
    return audit.figures.value(audit.get("bayes_error_bound").with_value(error))


def _room_to_improve(audit: Audit, model: str) -> Sentences:
    """Says how much of the held-out error could be avoided."""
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


COLOURS = {
    "unavoidable_error": "#CDD2D8",
    "avoidable_bias": "#3B4A6B",
    "bias": "#3B4A6B",
    "variance": "#DDAA33",
    "data_mismatch": "#BB5566",
    "dev_overfit": "#5FA3C7",
}


def with_parts(results: Results) -> list[str]:
    return sorted(results.having("variance"), key=lambda name: name != results.subject)


def breakdown(results: Results) -> alt.LayerChart:
    title = Figures(results.setting).loss_name + qualifier(results.setting)
    return stacked_chart(results, with_parts(results), COLOURS, "breakdown_error", title)


def view(results: Results) -> dict[str, Any]:
    return {
        "names": with_parts(results),
        "parts": [part for part in COLOURS if results.having(part)],
        "part_colours": COLOURS,
        "qualifier": qualifier(results.setting),
    }
