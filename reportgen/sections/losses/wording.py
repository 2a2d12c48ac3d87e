"""Where the loss is, what can be won back, and what changes against the champion."""

from collections.abc import Iterator

from reportgen.numerals import count, percent, plain
from reportgen.results.mistakes import Segment
from reportgen.results.records import Metric
from reportgen.sections.losses.terms import category, challenger, costliest_first, direction
from reportgen.verdict.audit import Audit
from reportgen.verdict.phrases import Option, Sentences

MOST_STEPS = 3
# A fix that wins back a smaller share of the loss is not worth a place on page one.
SMALLEST_STEP = 0.005


def answer(audit: Audit) -> Sentences:
    sentences = [*_segments(audit), *_ceilings(audit), *_swaps(audit)]
    yield from sentences or [f"{audit.label(audit.subject)} loses {_total(audit)} in all."]


def _total(audit: Audit) -> str:
    total = audit.get("total_loss", audit.subject)
    return _amount(audit, total.with_value(float(f"{total.number:.3g}")))


def _amount(audit: Audit, row: Metric, *, with_interval: bool = False) -> str:
    figure = audit.figures.full(row) if with_interval else audit.figures.value(row)
    if audit.setting.has_money:
        return figure
    return f"{figure} in absolute error" if audit.setting.facts.predicts_quantity else f"{figure} in mistakes"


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
    share = percent(float(f"{category(audit.evidence, model, first.slice).share:.2g}"))
    where = f"where {first.in_words} ({share} of the {audit.setting.cases})"
    if found[1:]:
        which = "most worth fixing" if clear else "clearest"
        yield f"{audit.label(model)} has {len(found)} weak segments. The {which} is {where}."
    else:
        yield f"{audit.label(model)} is weak {where}."
    yield f"There, {direction(audit.evidence, first)}."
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
    loses = f"Against a right answer on every row, {audit.name(audit.subject)} loses {_total(audit)}"
    # The largest slice usually loses most, which says nothing.
    heavy = next((each for each in categories if each.ceiling.is_clearly_above(each.share)), None)
    if heavy is None:
        yield f"{loses}. No slice or tag clearly has more than its share of that."
        return
    of_rows = audit.figures.value(heavy.ceiling.with_value(heavy.share))
    yield (
        f"{loses}. Of that, {audit.figures.value(heavy.ceiling)} is in {heavy.name}, "
        f"which has {of_rows} of the {audit.setting.cases}."
    )


def _swaps(audit: Audit) -> Sentences:
    model = challenger(audit.evidence, audit.verdict)
    champion = audit.setting.champion
    if model is None or champion is None:
        return
    swapped_in, swapped_out = (plain(round(audit.evidence.number(f"swapped_{side}", model))) for side in ("in", "out"))
    cases = audit.setting.cases
    if audit.setting.facts.acts_at_threshold:
        yield (
            f"{audit.label(model)} acts on {swapped_in} {cases} that {audit.name(champion)} leaves, "
            f"and leaves {swapped_out} that it acts on."
        )
    else:
        yield (
            f"{audit.label(model)} does better than {audit.name(champion)} on {swapped_in} {cases}, "
            f"and worse on {swapped_out}."
        )


def options(audit: Audit) -> Iterator[Option]:
    for segment in _worth_fixing(audit)[:MOST_STEPS]:
        gain = _gain(audit, segment)
        verb = "earn" if audit.setting.has_money else "save"
        amount = _amount(audit, gain, with_interval=True)
        step = f"Fix {audit.name(segment.model)} where {segment.in_words}"
        yield Option(f"{step}: correcting its scores there would {verb} {amount}.", gain.number)
