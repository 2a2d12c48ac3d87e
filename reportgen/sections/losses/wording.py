"""Where the loss is, what can be won back, and what changes against the champion."""

from collections.abc import Iterator

from reportgen.numerals import count, percent, plain, rough
from reportgen.phrases import Option, Sentences
from reportgen.results.mistakes import Segment
from reportgen.results.records import Metric
from reportgen.sections.losses.terms import category, challenger, costliest_first, direction, heaviest_slice, unit
from reportgen.verdict.audit import Audit

MOST_STEPS = 3
# A fix that wins back a smaller share of the loss is not worth a place on page one.
SMALLEST_STEP = 0.005
PURE = 0.98
LEAK = "Check first that the columns are known before the outcome, since they all but give it away."


def answer(audit: Audit) -> Sentences:
    sentences = [*_segments(audit), *_ceilings(audit), *_swaps(audit)]
    yield from sentences or [_total(audit)]


def _total(audit: Audit) -> str:
    total = audit.get("total_loss", audit.subject)
    amount = audit.figures.value(total.with_value(rough(total.number, 3)))
    if audit.setting.has_money:
        name = audit.name(audit.subject)
        return f"The mistakes of {name} cost {amount} in all, compared with a right answer on every row."
    return f"{audit.label(audit.subject)} loses {amount}{unit(audit.setting)}."


def _gain(audit: Audit, segment: Segment) -> Metric:
    return audit.evidence.get("recoverable_gain", segment.model, within=segment.slice)


def _segments(audit: Audit) -> Sentences:
    model = audit.subject
    searched = audit.get("columns_searched", model).value
    if searched is None:
        return
    found = audit.evidence.segments
    if not found:
        yield f"A search of {count(round(searched), 'column')} found no weak segment of {audit.name(model)}."
        return
    clear = _worth_fixing(audit)
    first = (clear or found)[0]
    share = percent(rough(category(audit.evidence, model, first.slice).share))
    where = f"where {first.in_words} ({share} of the {audit.setting.cases})"
    if found[1:]:
        which = "most worth fixing" if clear else "clearest"
        yield f"{audit.label(model)} has {len(found)} weak segments. The {which} is {where}."
    else:
        yield f"{audit.label(model)} is weak {where}."
    yield f"There, {direction(audit.evidence, first)}."
    if any(_is_nearly_pure(audit, each) for each in found):
        yield LEAK
    if not clear:
        yield f"Correcting {'these' if found[1:] else 'that'} is not shown to gain much."


def _worth_fixing(audit: Audit) -> list[Segment]:
    """The largest gain first."""
    least = SMALLEST_STEP * (audit.get("total_loss", audit.subject).value or 0)
    gains = {each: _gain(audit, each) for each in audit.evidence.segments}
    clear = [each for each, gain in gains.items() if gain.is_clearly_above(0) and gain.number >= least]
    return sorted(clear, key=lambda each: -gains[each].number)


def _ceilings(audit: Audit) -> Sentences:
    categories = costliest_first(audit.evidence, audit.subject)
    if not categories:
        return
    yield _total(audit)
    if heavy := heaviest_slice(categories):
        of_loss = audit.figures.value(heavy.ceiling)
        of_rows = audit.figures.value(heavy.ceiling.with_value(heavy.share))
        yield f"The slice {heavy.name} has {of_loss} of that, with only {of_rows} of the {audit.setting.cases}."
    elif not all(each.is_tag for each in categories):
        yield "No slice clearly has more than its share of that."
    # Often only the mistakes are tagged, so a tag's share of the rows says little.
    if tag := next((each for each in categories if each.is_tag), None):
        yield f"The costliest tag is {tag.name.partition('=')[2]}, with {audit.figures.value(tag.ceiling)} of the loss."


def _swaps(audit: Audit) -> Sentences:
    model = challenger(audit.evidence, audit.verdict)
    champion = audit.setting.champion
    if model is None or champion is None:
        return
    swapped_in, swapped_out = (plain(round(audit.evidence.number(f"swapped_{side}", model))) for side in ("in", "out"))
    cases = audit.setting.cases
    switching = f"Switching from {audit.name(champion)} to {audit.name(model)}"
    if audit.setting.facts.acts_at_threshold:
        after_review = ", once the reviewers have decided" if audit.setting.review else ""
        yield f"{switching} adds {swapped_in} {cases} to those acted on and drops {swapped_out}{after_review}."
    else:
        yield f"{switching} does better on {swapped_in} {cases} and worse on {swapped_out}."


def options(audit: Audit) -> Iterator[Option]:
    setting = audit.setting
    for segment in _worth_fixing(audit)[:MOST_STEPS]:
        gain = _gain(audit, segment)
        amount = audit.figures.full(gain)
        worth = f"earn {amount}" if setting.has_money else f"save {amount}{unit(setting)}"
        step = f"Fix {audit.name(segment.model)} where {segment.in_words}: it {_fault(audit, segment)} there."
        doubt = f" {LEAK}" if _is_nearly_pure(audit, segment) else ""
        yield Option(f"{step} Correcting that would {worth}.{doubt}", gain.number)


def _fault(audit: Audit, segment: Segment) -> str:
    is_low = segment.observed > segment.expected
    if audit.setting.facts.predicts_quantity:
        return f"predicts too {'low' if is_low else 'high'}"
    return f"{'underrates' if is_low else 'overrates'} {segment.of_class or 'the ' + audit.setting.cases}"


def _is_nearly_pure(audit: Audit, segment: Segment) -> bool:
    is_pure = min(segment.observed, 1 - segment.observed) < 1 - PURE
    return is_pure and abs(segment.observed - segment.expected) > 0.5 and not audit.setting.facts.predicts_quantity
