"""What the template shows."""

from typing import Any, NamedTuple

from reportgen.numerals import percent, plain
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.mistakes import Example
from reportgen.results.records import Metric
from reportgen.sections.losses.terms import category, challenger, costliest_first, direction

MOST_CEILINGS = 8


class Swap(NamedTuple):
    heading: str
    cases: str
    positive: Metric | None
    gain: Metric


def view(results: Results) -> dict[str, Any]:
    model = results.subject
    figures = Figures(results.setting)
    total = results.get("total_loss", model)
    categories = costliest_first(results, model)

    def lost(ceiling: Metric) -> str:
        return figures.value(total.with_value(float(f"{ceiling.number * total.number:.3g}")))

    rival = challenger(results, results.verdict)
    return {
        "unit": _unit(results),
        "segments": [
            (each, category(results, model, each.slice), direction(results, each)) for each in results.segments
        ],
        "ceilings": [(each, lost(each.ceiling)) for each in categories[:MOST_CEILINGS]],
        "more_ceilings": len(categories[MOST_CEILINGS:]),
        "rival": rival,
        "swaps": _swaps(results, rival) if rival else [],
        "examples": {
            "The costliest mistakes": ("Loss", _examples(results, "mistake")),
            "The most doubtful labels": ("Doubt", _examples(results, "doubt")),
        },
    }


def _unit(results: Results) -> str:
    if results.setting.has_money:
        return ""
    return ", in absolute error" if results.setting.facts.predicts_quantity else ", in mistakes"


def _swaps(results: Results, model: str) -> list[Swap]:
    setting = results.setting
    name = setting.phrase(model)
    headings = {"in": f"{name} does better", "out": f"{name} does worse"}
    if setting.facts.acts_at_threshold:
        headings = {"in": f"Only {name} acts", "out": f"Only {setting.phrase(str(setting.champion))} acts"}
    swaps = [
        Swap(
            heading,
            plain(round(results.number(f"swapped_{side}", model))),
            results.get(f"swapped_{side}_positive", model) if setting.facts.acts_at_threshold else None,
            results.get(f"swapped_{side}_gain", model),
        )
        for side, heading in headings.items()
    ]
    reviews = results.get("swapped_review_gain", model)
    if reviews.value:
        swaps.append(Swap("The same outcome, but only one reviews", "", results.get("swapped_in_positive"), reviews))
    return swaps


def _examples(results: Results, kind: str) -> list[tuple[Example, str]]:
    figures = Figures(results.setting)
    written = figures.money if kind == "mistake" else percent
    return [(each, written(each.figure)) for each in results.examples if each.kind == kind]
