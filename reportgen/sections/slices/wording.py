"""The slices in which the model is weak, and the widest gap between slices."""

from reportgen.numerals import count, plain
from reportgen.phrases import Sentences
from reportgen.results.judged import Weakness
from reportgen.sections.slices.judging import FEWEST_ROWS, weaknesses
from reportgen.sections.slices.terms import SLICE_GAPS
from reportgen.verdict.audit import Audit

MOST_NAMED = 3


def answer(audit: Audit) -> Sentences:
    yield from _weak_slices(audit)
    yield from _widest_gap(audit)


def advice(audit: Audit) -> Sentences:
    clear = _clearly_weak(weaknesses(audit))
    if clear:
        yield f"Look at why {audit.name(audit.subject)} is weak in {_described(audit, clear[0])}."


def _weak_slices(audit: Audit) -> Sentences:
    model = audit.subject
    looked_at = count(sum(len(names) for names in audit.setting.slices.values()), "slice")
    found = weaknesses(audit)
    clear = _clearly_weak(found)
    if clear:
        yield f"{audit.label(model)} is clearly weak in {_described(audit, clear[0])}."
        for weakness in clear[1:MOST_NAMED]:
            yield f"It is also weak in {_described(audit, weakness)}."
        yield f"That is {plain(len(clear))} of {looked_at}, after allowing for how many were looked at."
    elif found:
        yield f"No slice is clearly weak for {audit.name(model)}, allowing for the {looked_at} looked at."
    else:
        yield (
            f"No weak slice shows for {audit.name(model)} among the {looked_at}; "
            f"a comparison needs {FEWEST_ROWS} rows of each outcome."
        )


def _clearly_weak(found: tuple[Weakness, ...]) -> list[Weakness]:
    """Each slice's worst clear weakness."""
    by_slice: dict[str, Weakness] = {}
    for weakness in found:
        if weakness.clear:
            by_slice.setdefault(weakness.slice, weakness)
    return list(by_slice.values())


def _described(audit: Audit, weakness: Weakness) -> str:
    figures = audit.figures
    row = audit.evidence.get(weakness.metric, audit.subject, within=weakness.slice)
    if figures.unit(weakness.metric) == "money":
        return f"{weakness.slice}, where acting loses {figures.size(row)}"
    return (
        f"{weakness.slice}, where its {audit.in_words(weakness.metric)} is {figures.value(row)} against "
        f"{figures.value(row.with_value(weakness.others))} in the other slices"
    )


def _widest_gap(audit: Audit) -> Sentences:
    """The gap whose interval starts highest, if that is above zero."""
    widest = None
    highest_start = 0.0
    for metric in SLICE_GAPS:
        for gap in audit.evidence.every(metric, audit.subject):
            if gap.low is not None and gap.low > highest_start:
                widest = gap
                highest_start = gap.low
    if widest is not None:
        groups = widest.facts["extremes"]
        yield f"By {widest.variant}, the {audit.in_words(widest.metric)} is {audit.figures.full(widest)}: {groups}."
