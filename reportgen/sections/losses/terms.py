"""What the section's sentences and tables share."""

from typing import NamedTuple

from reportgen.numerals import percent, plain, rough
from reportgen.results.judged import Verdict
from reportgen.results.mistakes import Segment
from reportgen.results.records import Evidence, Metric, Setting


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
    """The slices and tags that lose anything, and that are not all the rows."""
    segments = {each.slice for each in evidence.segments}
    rows = [
        row for row in evidence.metrics if row.metric == "ceiling" and row.model == model and row.slice and row.value
    ]
    named = [category(evidence, model, row.slice) for row in rows if row.slice not in segments]
    return sorted((each for each in named if each.share < 1 - 1e-9), key=lambda each: -each.ceiling.number)


def heaviest_slice(categories: list[Category]) -> Category | None:
    """The one furthest beyond its share of the rows. That the largest loses most says nothing."""
    heavy = (each for each in categories if not each.is_tag and each.ceiling.is_clearly_above(each.share))
    return max(heavy, key=lambda each: each.ceiling.number - each.share, default=None)


def unit(setting: Setting) -> str:
    """What follows an amount of loss."""
    if setting.has_money:
        return ""
    if not setting.facts.predicts_quantity:
        return " in mistakes"
    return " in pinball loss" if setting.decide_by == "pinball_loss" else " in absolute error"


def challenger(evidence: Evidence, verdict: Verdict) -> str | None:
    """The one to hold against the champion: the verdict's, or if that is the champion the best other model."""
    champion = evidence.setting.champion
    names = [name for name in verdict.leaderboard if name == verdict.about or evidence.model(name).ranks]
    rival = next((name for name in names if name != champion), None)
    return rival if rival and evidence.get("swapped_in", rival).value is not None else None


def direction(evidence: Evidence, segment: Segment) -> str:
    """Such as "45% are positive, against 12% of other rows with the same scores"."""
    if evidence.setting.facts.predicts_quantity:
        gap = segment.observed - segment.expected
        side = "higher" if gap > 0 else "lower"
        return f"outcomes are {plain(rough(abs(gap)))} {side} than in other rows with the same prediction"
    observed, expected = (percent(rough(each)) for each in (segment.observed, segment.expected))
    return f"{observed} are {segment.of_class or 'positive'}, against {expected} of other rows with the same scores"
