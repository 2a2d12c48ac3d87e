"""What the template shows."""

from functools import partial
from typing import Any, NamedTuple

from reportgen.numerals import percent, plain, rough
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.mistakes import Example
from reportgen.results.records import Metric
from reportgen.sections.losses.terms import category, challenger, costliest_first, direction, heaviest_slice, unit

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
    shown = [each for place, each in enumerate(categories) if place < MOST_CEILINGS or each is heavy]
    segments = [
        (number, each, category(results, model, each.slice), results.get("recoverable_gain", model, within=each.slice))
        for number, each in enumerate(results.segments, 1)
    ]
    rival = challenger(results, results.verdict)
    return {
        "unit": unit(results.setting),
        "segments": sorted(segments, key=lambda each: -each[-1].number),
        "direction": partial(direction, results),
        "ceilings": [(each, _rounded(figures, total, each.ceiling.number * total.number)) for each in shown],
        "more_ceilings": len(categories) - len(shown),
        "rival": rival,
        "swaps": _swaps(results, rival) if rival else [],
        "shows_actions": any(each.action not in ("", each.score) for each in results.examples),
        "examples": {
            "The costliest mistakes": ("Loss", _examples(results, "mistake")),
            "The most doubtful labels": ("Doubt", _examples(results, "doubt")),
        },
    }


def _rounded(figures: Figures, like: Metric, amount: float) -> str:
    return figures.value(like.with_value(rough(amount, 3)))


def _swaps(results: Results, model: str) -> list[Swap]:
    """Without intervals, so that the lead has only the one on page one."""
    setting = results.setting
    figures = Figures(setting)
    headings = {"in": "Does better", "out": "Does worse"}
    if setting.facts.acts_at_threshold:
        headings = {"in": "Newly acted on", "out": "No longer acted on", "review": "The same outcome, reviewed or not"}
    gains = {side: results.get(f"swapped_{side}_gain", model) for side in headings}
    swaps = []
    for side, gain in gains.items():
        if side != "review":
            positive = results.get(f"swapped_{side}_positive", model) if setting.facts.acts_at_threshold else None
            share = figures.value(positive) if positive is not None and positive.value is not None else ""
            cases = plain(round(results.number(f"swapped_{side}", model)))
            swaps.append(Swap(headings[side], cases, share, _rounded(figures, gain, gain.number)))
        elif gain.value:
            swaps.append(Swap(headings[side], "", "", _rounded(figures, gain, gain.number)))
    total = sum(gain.value or 0 for gain in gains.values())
    return [*swaps, Swap("In all", "", "", _rounded(figures, gains["in"], total))]


def _examples(results: Results, kind: str) -> list[tuple[Example, str]]:
    figures = Figures(results.setting)
    written = figures.money if kind == "mistake" else percent
    return [(each, written(each.figure)) for each in results.examples if each.kind == kind]
