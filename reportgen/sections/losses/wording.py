"""What the section says of the losses, and what its template shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from reportgen.numerals import Option, Sentences, count, percent, plain, rough
from reportgen.results.details import Example, Segment
from reportgen.results.figures import Figures
from reportgen.results.judged import Results, Verdict
from reportgen.results.records import Evidence, Metric, Setting
from reportgen.verdict.audit import Audit


class Category(NamedTuple):
    """A slice, a tag or a segment, with its shares of the loss and of the rows."""

    name: str
    ceiling: Metric
    share: float
    is_tag: bool


def category(evidence: Evidence, model: str, name: str) -> Category:
    size = evidence.get("population", within=name).value or 0.0
    is_tag = name.startswith("tag=") and "tag" not in evidence.setting.slices
    return Category(name, evidence.get("ceiling", model, within=name), size / evidence.number("population"), is_tag)


def costliest_first(evidence: Evidence, model: str) -> list[Category]:
    """Lists the slices and tags that lose anything, costliest first, leaving out any that holds all the rows."""
    setting = evidence.setting
    # Segments, series, horizons and versions have tables of their own.
    elsewhere = {each.slice for each in evidence.segments}
    columns = (setting.series, setting.horizon, *setting.version_slices.values())
    elsewhere.update(*(setting.slices.get(column, ()) for column in columns if column))
    rows = [
        row for row in evidence.metrics if row.metric == "ceiling" and row.model == model and row.slice and row.value
    ]
    named = [category(evidence, model, row.slice) for row in rows if row.slice not in elsewhere]
    return sorted((each for each in named if each.share < 1 - 1e-9), key=lambda each: -each.ceiling.number)


def heaviest_slice(categories: list[Category]) -> Category | None:
    """Picks the slice whose share of the loss most exceeds its share of the rows, if any clearly does."""
    heavy = (each for each in categories if not each.is_tag and each.ceiling.is_clearly_above(each.share))
    return max(heavy, key=lambda each: each.ceiling.number - each.share, default=None)


def unit(setting: Setting) -> str:
    """Gives the words that follow an amount of loss."""
    if setting.has_money:
        return ""
    if not setting.facts.predicts_quantity:
        return " in mistakes"
    return " in pinball loss" if setting.decide_by == "pinball_loss" else " in absolute error"


def challenger(evidence: Evidence, verdict: Verdict) -> str | None:
    """Picks the model to compare with the champion: the verdict's, or if that is the champion the best other one."""
    champion = evidence.setting.today
    names = [name for name in verdict.leaderboard if name == verdict.option or evidence.model(name).ranks]
    # Page one has the counts of an adjustment.
    rival = next((name for name in names if name not in (champion, evidence.setting.adjusted)), None)
    return rival if rival and evidence.get("swapped_in", rival).value is not None else None


def direction(evidence: Evidence, segment: Segment) -> str:
    """Describes a segment's error, as in "45% are positive, against 12% of other rows with the same scores"."""
    if evidence.setting.facts.predicts_quantity:
        gap = segment.observed - segment.expected
        side = "higher" if gap > 0 else "lower"
        return f"outcomes are {plain(rough(abs(gap)))} {side} than in other rows with the same prediction"
    observed, expected = (percent(rough(each)) for each in (segment.observed, segment.expected))
    return f"{observed} are {segment.of_class or 'positive'}, against {expected} of other rows with the same scores"


# Where the loss is, what can be won back, and what changes against the champion.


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
        what = "mistakes and reviews" if audit.decision_for(audit.subject).reviews else "mistakes"
        return f"The {what} of {name} cost {amount} in all, compared with a right answer on every row."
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
    # A model can lean one way even where it does best, so a segment is weak only if something can be won there.
    if not any(_gain(audit, each).number > 0 for each in found):
        yield f"{audit.label(model)} leans one way {where}."
    elif found[1:]:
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
    """Lists the segments whose correction clearly gains enough, the largest gain first."""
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
        own = audit.evidence.get(audit.evidence.slices_judged_by(audit.subject), audit.subject, within=heavy.name)
        if own.metric == "scaled_error" and not own.is_clearly_above(1):
            yield "For their size, its predictions do not clearly miss by more than others."
    elif not all(each.is_tag for each in categories):
        yield "No slice clearly has more than its share of that."
    # Often only the mistakes are tagged, so a tag's share of the rows says little.
    if tag := next((each for each in categories if each.is_tag), None):
        yield f"The costliest tag is {tag.name.partition('=')[2]}, with {audit.figures.value(tag.ceiling)} of the loss."


def _swaps(audit: Audit) -> Sentences:
    model = challenger(audit.evidence, audit.verdict)
    champion = audit.setting.today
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
    # The gains are measured as the model runs today.
    overlap = ", partly the same money as the change above" if audit.verdict.action == "adjust" else ""
    for segment in _worth_fixing(audit)[:MOST_STEPS]:
        gain = _gain(audit, segment)
        amount = audit.figures.full(gain)
        worth = f"earn {amount}" if setting.has_money else f"save {amount}{unit(setting)}"
        step = f"Fix {audit.name(segment.model)} where {segment.in_words}: the model {_fault(audit, segment)} there."
        doubt = f" {LEAK}" if _is_nearly_pure(audit, segment) else ""
        yield Option(f"{step} Correcting that would {worth}{overlap}.{doubt}", gain.number)


def _fault(audit: Audit, segment: Segment) -> str:
    is_low = segment.observed > segment.expected
    if audit.setting.facts.predicts_quantity:
        return f"predicts too {'low' if is_low else 'high'}"
    return f"{'underrates' if is_low else 'overrates'} {segment.of_class or 'the ' + audit.setting.cases}"


def _is_nearly_pure(audit: Audit, segment: Segment) -> bool:
    is_pure = min(segment.observed, 1 - segment.observed) < 1 - PURE
    return is_pure and abs(segment.observed - segment.expected) > 0.5 and not audit.setting.facts.predicts_quantity


# What the template shows.


MOST_CEILINGS = 8


class Swap(NamedTuple):
    heading: str
    cases: str
    positive: str
    gain: str


def view(results: Results) -> dict[str, Any]:
    model = results.subject
    figures = Figures(results.setting)
    total = results.get("total_loss", model)
    categories = costliest_first(results, model)
    heavy = heaviest_slice(categories)
    # Any other slice's ceiling only follows its size.
    categories = [each for each in categories if each.is_tag or each.ceiling.is_clearly_above(each.share)]
    shown = [each for place, each in enumerate(categories) if place < MOST_CEILINGS or each is heavy]
    segments = [
        (number, each, category(results, model, each.slice), results.get("recoverable_gain", model, within=each.slice))
        for number, each in enumerate(results.segments, 1)
    ]
    # With review, a swap's money is mixed with the price of reviews that changed no outcome.
    rival = None if results.setting.review else challenger(results, results.verdict)
    return {
        "unit": unit(results.setting),
        "segments": sorted(segments, key=lambda each: -each[-1].number),
        "direction": partial(direction, results),
        "ceilings": [(each, _rounded(figures, total, each.ceiling.number * total.number)) for each in shown],
        "more_ceilings": len(categories) - len(shown),
        "rival": rival,
        "swaps": _swap_table(results, rival) if rival else [],
        "shows_actions": any(each.action not in ("", each.score) for each in results.examples),
        "examples": {
            "The costliest mistakes": ("Loss", _examples(results, "mistake")),
            "The most doubtful labels": ("Doubt", _examples(results, "doubt")),
        },
    }


def _rounded(figures: Figures, like: Metric, amount: float) -> str:
    return figures.value(like.with_value(rough(amount, 3)))


def _swap_table(results: Results, model: str) -> list[Swap]:
    """Builds the table of swaps. It has no total and no intervals, so that the lead has one value: page one's."""
    setting = results.setting
    figures = Figures(setting)
    headings = {"in": "Does better", "out": "Does worse"}
    if setting.facts.acts_at_threshold:
        headings = {"in": "Newly acted on", "out": "No longer acted on"}
    gains = {side: results.get(f"swapped_{side}_gain", model) for side in headings}
    swaps = []
    for side, gain in gains.items():
        positive = results.get(f"swapped_{side}_positive", model) if setting.facts.acts_at_threshold else None
        share = figures.value(positive) if positive is not None and positive.value is not None else ""
        cases = plain(round(results.number(f"swapped_{side}", model)))
        swaps.append(Swap(headings[side], cases, share, figures.money(rough(gain.number, 3))))
    return swaps


def _examples(results: Results, kind: str) -> list[tuple[Example, str]]:
    figures = Figures(results.setting)
    written = figures.money if kind == "mistake" else percent
    listed = {each.row for each in results.examples if each.kind == "mistake"} if kind == "doubt" else set()
    return [(each, written(each.figure)) for each in results.examples if each.kind == kind and each.row not in listed]
